package backends

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bmatcuk/doublestar/v4"

	"terraform-resource/internal/testenv"
	"terraform-resource/test/harness"
)

// withModule returns a resource that calls one private module, and whose git and ssh note their command lines.
func withModule(t *testing.T, engine testenv.Engine, source string) (p *harness.Resource, fetches func()) {
	p = on(t, "s3", engine)
	p.Source["env_name"] = "default"
	p.Write("repo/main.tf", fmt.Sprintf("module \"private\" {\n source = %q\n}\noutput \"greeting\" {\n value = module.private.greeting\n}\n", source))
	spies := t.TempDir()
	log := filepath.Join(spies, "log")
	harness.WriteSpy(t, spies, "/usr/bin/git", log)
	harness.WriteSpy(t, spies, "/usr/bin/ssh", log)
	p.Env["PATH"], p.Env["HOME"] = spies+":"+p.Env["PATH"], t.TempDir()

	return p, func() {
		t.Helper()
		p.MustGet(p.MustPut(nil).Version).Wrote("outputs/greeting", "hello from a private module")
		noSecretOnACommandLine(p)
		commands, _ := os.ReadFile(log) // a registry's module needs neither program
		if text := string(commands); strings.Contains(text, "canary") || strings.Contains(text, "PRIVATE KEY") ||
			strings.HasPrefix(source, "git::") && !strings.Contains(text, "clone") {
			t.Errorf("git and ssh ran as:\n%s", text)
		}
		// OpenTofu makes itself an empty .terraform.d.
		if files, err := doublestar.Glob(os.DirFS(p.Env["HOME"]), "**", doublestar.WithFilesOnly()); err != nil || len(files) > 0 {
			t.Errorf("the home directory holds %v (%v)", files, err)
		}
	}
}

var oldestAndCurrent = []testenv.Engine{testenv.Terraform013, testenv.Terraform, testenv.OpenTofu}

func TestPrivateKey(t *testing.T) {
	harness.EachEngine(t, oldestAndCurrent, func(t *testing.T, engine testenv.Engine) {
		server := testenv.StartSSH(t)
		p, fetches := withModule(t, engine, server.Source)
		p.Source["private_key"] = server.PrivateKey
		fetches()
		p.Source["known_hosts"] = server.KnownHosts
		fetches()
	})
}

func TestGitCredentials(t *testing.T) {
	harness.EachEngine(t, oldestAndCurrent, func(t *testing.T, engine testenv.Engine) {
		server := testenv.StartGit(t)
		p, fetches := withModule(t, engine, server.Source)
		maps.Copy(p.Env, server.Env)
		p.Source["git_credentials"] = []Map{{"host": server.Host, "username": testenv.GitUsername, "password": testenv.GitPassword}}
		fetches()
	})
}

func TestRegistryTokens(t *testing.T) {
	harness.EachEngine(t, oldestAndCurrent, func(t *testing.T, engine testenv.Engine) {
		server := testenv.StartModuleRegistry(t)
		p, fetches := withModule(t, engine, server.Source)
		maps.Copy(p.Env, server.Env)
		p.Source["registry_tokens"] = Map{server.Host: testenv.RegistryToken}
		fetches()
	})
}

func TestPrivateSourceRefusalNamesTheKey(t *testing.T) {
	t.Parallel()
	ssh, git, registry := testenv.StartSSH(t), testenv.StartGit(t), testenv.StartModuleRegistry(t)
	_, stranger := testenv.NewSSHKey(t)
	for key, c := range map[string]struct {
		source string
		keys   Map
	}{
		"known_hosts":     {ssh.Source, Map{"private_key": ssh.PrivateKey, "known_hosts": ssh.WrongKnownHosts}},
		"private_key":     {ssh.Source, Map{"private_key": stranger}},
		"git_credentials": {git.Source, Map{"git_credentials": []Map{{"host": git.Host, "password": "canary-wrong-password"}}}},
		"registry_tokens": {registry.Source, Map{"registry_tokens": Map{registry.Host: "canary-wrong-token"}}},
	} {
		t.Run(key, func(t *testing.T) {
			p, _ := withModule(t, testenv.OpenTofu, c.source)
			maps.Copy(p.Env, git.Env)
			p.Put(c.keys).Fails("a module's (git server|registry) (?s:.*)" + key)
		})
	}
}
