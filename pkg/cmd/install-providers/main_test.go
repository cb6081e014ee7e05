package main

import (
	"bytes"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"terraform-resource/internal/assert"
	"terraform-resource/internal/testenv"
	"terraform-resource/pkg/internal/environ"
	"terraform-resource/pkg/internal/providers"
	"terraform-resource/test/harness"
)

const (
	terraformPrefix = "registry.terraform.io/hashicorp"
	openTofuPrefix  = "registry.opentofu.org/hashicorp"
)

var (
	ours     = testenv.StandIn("null", "3.2.4", testenv.Platform)
	newer    = testenv.StandIn("null", "3.3.0", testenv.Platform)
	mac      = testenv.StandIn("null", "3.2.4", testenv.OtherPlatform)
	replaced = testenv.NewPackage("null", "3.2.4", testenv.Platform, []byte("#!/bin/false\nanother program\n"))
)

// image is an image that is being built, and then the container of its puts.
type image struct {
	*harness.Resource
	t *testing.T
}

func newImage(t *testing.T, engines ...testenv.Engine) image {
	i := image{Resource: harness.New(t, testenv.OpenTofu), t: t}
	i.Use(engines...)
	return i
}

func (i image) cache() string { return i.Env[providers.ImageCacheVar] }

// useServer makes a server the usual source of providers.
func (i image) useServer(server *testenv.ProviderServer) *testenv.ProviderServer {
	maps.Copy(i.Env, server.Env)
	harness.WriteFile(i.t, i.Env["TF_CLI_CONFIG_FILE"], server.CLIConfig)
	return server
}

func lockText(prefix string, p *testenv.Package, hashes ...string) string {
	return fmt.Sprintf("provider %q {\n  version = %q\n  hashes = [\"%s\"]\n}\n", prefix+"/"+p.Name, p.Version, strings.Join(hashes, `", "`))
}

func (i image) file(text string) string {
	path := filepath.Join(i.t.TempDir(), ".terraform.lock.hcl")
	harness.WriteFile(i.t, path, text)
	return path
}

// run returns the log of a run that must end with this status.
func (i image) run(status int, args ...string) string {
	i.t.Helper()
	var log bytes.Buffer
	if got := run(i.t.Context(), args, environ.Of(i.Env), &log); got != status || strings.Contains(log.String(), "canary") {
		i.t.Fatalf("status %d, want %d and no secret:\n%s", got, status, &log)
	}
	return log.String()
}

// holds demands exactly these packages, as plain files that any user can run and none can write.
func (i image) holds(want ...string) {
	i.t.Helper()
	var got []string
	programs, _ := fs.Glob(os.DirFS(i.cache()), "*/*/*/*/*/*")
	for _, program := range programs {
		info, err := os.Lstat(filepath.Join(i.cache(), program))
		assert.Must(i.t, err)
		assert.Equal(i.t, info.Mode(), 0o555)
		got = append(got, filepath.Dir(filepath.Dir(program)))
	}
	assert.Equal(i.t, got, want)
}

func TestPutsUseWhatWasInstalled(t *testing.T) {
	genuine := testenv.RealPackage(t, "null", "3.2.4")
	harness.EachEngine(t, []testenv.Engine{testenv.Terraform, testenv.OpenTofu}, func(t *testing.T, engine testenv.Engine) {
		i := newImage(t, engine)
		prefix := map[testenv.Engine]string{testenv.Terraform: terraformPrefix, testenv.OpenTofu: openTofuPrefix}[engine]
		registry := i.useServer(testenv.StartProviderRegistry(t, genuine, mac))
		i.Source["env_name"], i.Params = "prod", harness.Map{"terraform_source": "repo"}
		i.Write("repo/main.tf", `resource "null_resource" "a" {}`)
		madeOnAMac := lockText(prefix, genuine, mac.H1(), mac.ZH(), genuine.ZH())
		i.Write("repo/.terraform.lock.hcl", madeOnAMac)
		i.run(0, filepath.Join(i.Inputs, "repo/.terraform.lock.hcl"))
		assert.Equal(t, harness.ReadFile(t, i.Inputs, "repo/.terraform.lock.hcl"), madeOnAMac)

		registry.FailNext(99, http.StatusForbidden, "zips")
		plan, other := i.StartPut(harness.Map{"plan_only": true}), i.StartPut(harness.Map{"env_name": "other"})
		plan.Wait().Succeeds().Logs("Using " + prefix + "/null 3.2.4 from " + i.cache())
		other.Wait().Succeeds().Logs(`Applied "other": 1 added`)

		// The plan does not depend on the image that made it.
		registry.FailNext(0, 0, "")
		i.Env[providers.ImageCacheVar] = t.TempDir()
		i.MustPut(harness.Map{"plan_run": true}).Logs(`Applied "prod": 1 added`)
	})
}

func TestSeveralLockFiles(t *testing.T) {
	t.Parallel()
	i := newImage(t, testenv.Terraform, testenv.OpenTofu)
	i.useServer(testenv.StartProviderRegistry(t, ours, newer))
	files := []string{
		i.file(lockText(terraformPrefix, ours, ours.ZH())),
		i.file(lockText(terraformPrefix, newer, newer.H1())),
		i.file(lockText(openTofuPrefix, ours, ours.H1()) + lockText(terraformPrefix, ours, ours.H1())),
	}
	log := i.run(0, files...)
	harness.Contains(t, log, "Installing "+terraformPrefix+"/null 3.3.0 with Terraform 1.15.5")
	harness.Contains(t, log, "Installing "+openTofuPrefix+"/null 3.2.4 with OpenTofu 1.11.5")
	assert.Equal(t, strings.Count(log, "Installing "), 3)

	// Another run mends what is damaged, and leaves the rest.
	damaged := filepath.Join(i.cache(), terraformPrefix, "null/3.2.4", testenv.Platform, "stray")
	harness.WriteFile(t, damaged, "text")
	assert.Equal(t, strings.Count(i.run(0, files[:2]...), "Installing "), 1)
	i.holds(openTofuPrefix+"/null/3.2.4", terraformPrefix+"/null/3.2.4", terraformPrefix+"/null/3.3.0")
}

func TestEngineMustReadLockFiles(t *testing.T) {
	t.Parallel()
	i := newImage(t, testenv.Terraform013)
	i.useServer(testenv.StartNetworkMirror(t, ours))
	file := i.file(lockText(terraformPrefix, ours, ours.H1()))
	harness.Contains(t, i.run(1, file), "no engine that reads lock files")

	i.Use(testenv.Terraform013, testenv.OpenTofu)
	i.run(0, file)
	i.holds(terraformPrefix + "/null/3.2.4")
}

func TestMirrors(t *testing.T) {
	t.Parallel()
	i := newImage(t, testenv.Terraform)
	assert.Must(t, os.Remove(i.Env["TF_CLI_CONFIG_FILE"]))
	server := testenv.StartNetworkMirror(t, newer)
	maps.Copy(i.Env, server.Env)
	private := strings.Replace(server.MirrorURL, "://", "://user:canary-password@", 1)
	file := i.file(lockText(terraformPrefix, newer, newer.H1()))
	server.FailNext(99, http.StatusForbidden, "zips")
	harness.Matches(t, i.run(1, "-mirror", private, file), `(?s)could not install its providers.*403`)
	server.FailNext(0, 0, "")
	i.run(0, "-mirror", private, file)

	// The lock file has a checksum for the Mac alone, and the image will not have the mirror.
	unpacked := t.TempDir()
	ours.Unpack(t, unpacked, terraformPrefix)
	mac.Unpack(t, unpacked, terraformPrefix)
	i.run(0, "-mirror", unpacked, i.file(lockText(terraformPrefix, ours, mac.H1())))
	assert.Must(t, os.RemoveAll(unpacked))
	i.holds(terraformPrefix+"/null/3.2.4", terraformPrefix+"/null/3.3.0")
}

func TestUnverifiedProviderIsNotInstalled(t *testing.T) {
	harness.EachEngine(t, []testenv.Engine{testenv.Terraform, testenv.OpenTofu}, func(t *testing.T, engine testenv.Engine) {
		i := newImage(t, engine)
		assert.Must(t, os.Remove(i.Env["TF_CLI_CONFIG_FILE"]))
		packed, unpacked := t.TempDir(), t.TempDir()
		replaced.Pack(t, packed, terraformPrefix)
		replaced.Unpack(t, unpacked, terraformPrefix)
		onlyZip := i.file(lockText(terraformPrefix, ours, ours.ZH()))
		harness.Contains(t, i.run(1, "-mirror", packed, onlyZip), "possible tampering")
		harness.Contains(t, i.run(1, "-mirror", unpacked, onlyZip), "has only zh: checksums")
		harness.Contains(t, i.run(1, "-mirror", unpacked, i.file(lockText(terraformPrefix, ours, ours.H1()))), "possible tampering")
		i.holds()
	})
}

func TestBadInput(t *testing.T) {
	t.Parallel()
	i := newImage(t, testenv.Terraform)
	good := i.file(lockText(terraformPrefix, ours, ours.H1()))
	for path, want := range map[string]string{
		filepath.Join(t.TempDir(), "missing"):                 "cannot be read",
		t.TempDir():                                           "cannot be read",
		i.file(`{"version": 4}`):                              "is not a lock file",
		i.file(`password = "canary"`):                         "locks no providers",
		i.file(""):                                            "locks no providers",
		i.file(`provider "aws" { version = "5.0.0" }`):        "is not a lock file",
		i.file(lockText("../..", ours, ours.H1())):            "is not a lock file",
		i.file(lockText(terraformPrefix, ours, "h9:unknown")): "has no checksums",
	} {
		harness.Contains(t, i.run(1, good, path), "Error: "+path+" "+want)
	}
	harness.Contains(t, i.run(1, "-mirror", "http://user:canary@127.0.0.1", good), "-mirror is neither")
	harness.Contains(t, i.run(2), "Usage")
	i.Ran()
}
