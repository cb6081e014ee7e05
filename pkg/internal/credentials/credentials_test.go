package credentials

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"terraform-resource/internal/testenv"
	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/environ"
)

// start returns the whole environment for c. Its directory has an awkward name.
func start(t *testing.T, c Config) environ.Environ {
	t.Helper()
	c.Env = environ.Of(testenv.Offline(t)).With(maps.Collect(c.Env.All()))
	c.Dir = filepath.Join(t.TempDir(), `it's 100% $private`, c.Dir)
	if err := os.MkdirAll(c.Dir, 0o700); err != nil {
		t.Fatal(err)
	}
	env, stop, err := Start(c)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(stop)
	if strings.Contains(fmt.Sprint(env.List()), "canary") {
		t.Errorf("a secret is in the environment: %v", env.List())
	}
	return env
}

func run(dir string, env environ.Environ, program string, args ...string) (string, error) {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = dir, env.List()
	out, err := cmd.CombinedOutput()
	return string(out), err
}

// wantListing asks git for the repository's tags, and looks for want in whatever it prints.
func wantListing(t *testing.T, env environ.Environ, url, want string) {
	t.Helper()
	if out, _ := run(env.Get("HOME"), env, "git", "ls-remote", url); !strings.Contains(out, want) {
		t.Errorf("want %q, got:\n%s", want, out)
	}
}

const listed = "refs/tags/v1.0.0"

func files(t *testing.T, dir string) map[string]string {
	all := map[string]string{}
	if err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			text, readErr := os.ReadFile(path)
			all[path], err = string(text), readErr
		}
		return err
	}); err != nil {
		t.Fatal(err)
	}
	return all
}

func wantProblem(t *testing.T, c Config, want string) {
	t.Helper()
	c.Dir = t.TempDir()
	_, stop, err := Start(c)
	stop()
	if _, ok := errors.AsType[*diagnose.Problem](err); !ok || !strings.Contains(err.Error(), want) {
		t.Fatalf("want a problem with %q, got %v", want, err)
	}
	for _, word := range append(strings.Fields(c.PrivateKey), "canary") {
		if (word == "canary" || len(word) > 20) && strings.Contains(err.Error(), word) {
			t.Errorf("the message shows a secret: %v", err)
		}
	}
}

func TestNothingConfiguredCostsNothing(t *testing.T) {
	dir := t.TempDir()
	env, stop, err := Start(Config{Dir: dir})
	defer stop()
	if entries, _ := os.ReadDir(dir); err != nil || len(env.List()) > 0 || len(entries) > 0 {
		t.Errorf("got %v, %v, files %v", env, err, entries)
	}
}

func TestEnginesFetchPrivateModulesAndLeaveNoSecret(t *testing.T) {
	ssh, https := testenv.StartSSH(t), testenv.StartGit(t)
	for _, engine := range testenv.Sample(t.Name(), testenv.Supported) {
		t.Run(engine.String(), func(t *testing.T) {
			t.Parallel()
			env := start(t, Config{
				PrivateKey: ssh.PrivateKey, KnownHosts: ssh.KnownHosts, Env: environ.Of(https.Env),
				Git: []Git{{https.Host, testenv.GitUsername, testenv.GitPassword}},
			})
			module := t.TempDir()
			text := fmt.Sprintf("module \"a\" { source = %q }\nmodule \"b\" { source = %q }\n", ssh.Source, https.Source)
			// The user's helper would store our password in the home directory.
			if err := errors.Join(
				os.WriteFile(module+"/main.tf", []byte(text), 0o600),
				os.WriteFile(env.Get("HOME")+"/.gitconfig", []byte("[credential]\nhelper = store\n"), 0o600),
			); err != nil {
				t.Fatal(err)
			}
			home := files(t, env.Get("HOME"))
			if out := engine.Run(t, module, env.List(), "init"); strings.Contains(out, "canary") {
				t.Fatal(out)
			}
			fetched := files(t, module)
			for _, name := range []string{"a", "b"} {
				if fetched[module+"/.terraform/modules/"+name+"/main.tf"] != testenv.PrivateModule {
					t.Errorf("module %s is missing", name)
				}
			}
			for path, content := range fetched {
				if strings.Contains(content, "canary") {
					t.Errorf("%s holds a secret", path)
				}
			}
			if after := files(t, env.Get("HOME")); !maps.Equal(home, after) {
				t.Errorf("the home directory changed: %v", after)
			}
		})
	}
}
