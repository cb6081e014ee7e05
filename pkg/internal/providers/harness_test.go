package providers

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/go-version"

	"terraform-resource/internal/testenv"
	"terraform-resource/pkg/internal/buildlog"
	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/environ"
	"terraform-resource/pkg/internal/toolchain"
)

func TestMain(m *testing.M) {
	retryPauses.InitialInterval, retryPauses.MaxInterval = time.Millisecond, time.Millisecond
	os.Exit(m.Run())
}

var (
	lockingEngines = []testenv.Engine{testenv.Terraform15, testenv.Terraform, testenv.OpenTofu}
	currentEngines = []testenv.Engine{testenv.Terraform, testenv.OpenTofu}

	ours     = testenv.StandIn("null", "3.2.4", testenv.Platform)
	theirs   = testenv.StandIn("null", "3.2.4", testenv.OtherPlatform)
	newer    = testenv.StandIn("null", "3.3.0", testenv.Platform)
	replaced = testenv.NewPackage("null", "3.2.4", testenv.Platform, []byte("#!/bin/false\nanother program\n"))
)

type runError struct{ stderr string }

func (e *runError) Error() string  { return e.stderr }
func (e *runError) Stderr() string { return e.stderr }

// build is a module, an Installer for it, and the real engine behind that.
type build struct {
	Installer
	t        *testing.T
	engine   testenv.Engine
	env      map[string]string
	commands []string
	lastErr  error
	afterRun func()
	log      bytes.Buffer
}

func eachEngine(t *testing.T, engines []testenv.Engine, test func(*build)) {
	t.Parallel()
	for _, engine := range testenv.Sample(t.Name(), engines) {
		t.Run(engine.String(), func(t *testing.T) {
			t.Parallel()
			test(newBuild(t, engine))
		})
	}
}

func newBuild(t *testing.T, engine testenv.Engine) *build {
	b := &build{t: t, engine: engine, env: testenv.Offline(t), afterRun: func() {}}
	b.Installer = Installer{
		Engine: b, Release: toolchain.Engine{Kind: toolchain.Kind(engine.Kind), Version: version.Must(version.NewVersion(engine.Version))},
		ModuleDir: t.TempDir(), TempDir: t.TempDir(), Lockfile: "reconcile", Log: buildlog.New(&b.log),
	}
	// These tests replace the mirror-only configuration, so a proxy stops whatever would leave loopback.
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("the engine tried to reach %s", r.Host)
		w.WriteHeader(http.StatusForbidden)
	}))
	t.Cleanup(proxy.Close)
	b.env["HTTPS_PROXY"], b.env["NO_PROXY"] = proxy.URL, "127.0.0.1"
	b.require("hashicorp/null")
	return b
}

func (b *build) Init(ctx context.Context, o InitOptions) error {
	args := []string{"init", "-no-color", "-input=false", fmt.Sprint("-upgrade=", o.Upgrade)}
	if o.ReadonlyLock {
		args = append(args, "-lockfile=readonly")
	}
	if b.PluginDir != "" {
		args = append(args, "-plugin-dir="+b.PluginDir)
	}
	return b.Run(ctx, b.ModuleDir, o.Env, args...)
}

func (b *build) Run(ctx context.Context, dir string, env environ.Environ, args ...string) error {
	defer b.afterRun()
	b.commands = append(b.commands, strings.Join(args, " "))
	_, b.lastErr = b.engine.Try(ctx, b.t, dir, env.List(), args...)
	return b.lastErr
}

func (b *build) host() string {
	if b.Release.Kind == toolchain.OpenTofu {
		return "registry.opentofu.org"
	}
	return "registry.terraform.io"
}

func (b *build) prefix() string  { return b.host() + "/hashicorp" }
func (b *build) address() string { return b.prefix() + "/null" }

func (b *build) write(path, text string) string {
	b.t.Helper()
	if !filepath.IsAbs(path) {
		path = filepath.Join(b.ModuleDir, path)
	}
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
		b.t.Fatal(err)
	}
	return path
}

func (b *build) require(sources ...string) {
	text := "terraform {\n  required_providers {\n"
	for _, source := range sources {
		text += fmt.Sprintf("    %s = { source = %q }\n", filepath.Base(source), source)
	}
	b.write("main.tf", text+"  }\n}\n")
}

func lockEntry(address, version string, hashes ...string) string {
	return fmt.Sprintf("provider %q {\n  version = %q\n  hashes = [\"%s\"]\n}\n", address, version, strings.Join(hashes, `", "`))
}

func (b *build) lock(hashes ...string) { b.write(lockName, lockEntry(b.address(), "3.2.4", hashes...)) }

func (b *build) lockText() string { return string(lockBytes(b.ModuleDir)) }

func (b *build) configure(c CLI) {
	b.t.Helper()
	c.Dir, c.Env, c.WorkDir, c.Release = b.TempDir, environ.Of(b.env), b.ModuleDir, b.Release
	env, err := CLIConfig(c)
	if err != nil {
		b.t.Fatal(err)
	}
	b.env = maps.Collect(env.All())
}

func (b *build) useServer(server *testenv.ProviderServer) *testenv.ProviderServer {
	maps.Copy(b.env, server.Env)
	b.write("cli.tfrc", server.CLIConfig)
	b.env["TF_CLI_CONFIG_FILE"] = "cli.tfrc"
	return server
}

func (b *build) unpacked(packages ...*testenv.Package) string {
	dir := b.t.TempDir()
	for _, p := range packages {
		p.Unpack(b.t, dir, b.prefix())
	}
	return dir
}

func (b *build) useMirror(location string) {
	delete(b.env, "TF_CLI_CONFIG_FILE")
	b.configure(CLI{Mirror: location})
}

// everySource makes each kind of source serve the given packages.
var everySource = map[string]func(*build, ...*testenv.Package){
	"unpacked mirror": func(b *build, packages ...*testenv.Package) { b.useMirror(b.unpacked(packages...)) },
	"plugin_dir":      func(b *build, packages ...*testenv.Package) { b.PluginDir = b.unpacked(packages...) },
	"packed mirror": func(b *build, packages ...*testenv.Package) {
		dir := b.t.TempDir()
		for _, p := range packages {
			p.Pack(b.t, dir, b.prefix())
		}
		b.useMirror(dir)
	},
	"network mirror": func(b *build, packages ...*testenv.Package) {
		server := b.useServer(testenv.StartNetworkMirror(b.t, packages...))
		b.useMirror(strings.TrimSuffix(server.MirrorURL, "/"))
	},
	"registry": func(b *build, packages ...*testenv.Package) {
		b.useServer(testenv.StartProviderRegistry(b.t, packages...))
	},
}

// try runs Install, and keeps the environment that it returns for later runs.
func (b *build) try(ctx context.Context) error {
	b.Env = environ.Of(b.env)
	env, err := b.Install(ctx)
	b.env = maps.Collect(env.All())
	return err
}

func (b *build) install() {
	b.t.Helper()
	if err := b.try(b.t.Context()); err != nil {
		b.t.Fatalf("%v\nengine: %v\nlog: %s", err, b.lastErr, &b.log)
	}
}

func (b *build) wantProblem(parts ...string) {
	b.t.Helper()
	before := b.lockText()
	err := b.try(b.t.Context())
	if _, ok := errors.AsType[*diagnose.Problem](err); !ok {
		b.t.Fatalf("want a problem, got %v", err)
	}
	wantText(b.t, err.Error(), parts...)
	if b.lockText() != before {
		b.t.Errorf("the lock file changed:\n%s", b.lockText())
	}
}

func (b *build) wantRuns(count int) {
	b.t.Helper()
	if len(b.commands) != count {
		b.t.Errorf("want %d engine runs, got %q", count, b.commands)
	}
}

func (b *build) wantInstalled(p *testenv.Package) {
	b.t.Helper()
	if got, err := hashDir(b.packageDir(b.prefix()+"/"+p.Name, p.Version)); got != p.H1() {
		b.t.Errorf("%s %s is not what was installed: %v", p.Name, p.Version, err)
	}
}

// wantWorkingProvider starts the provider, which also makes the engine check it against the lock file.
func (b *build) wantWorkingProvider() {
	b.t.Helper()
	b.write("resource.tf", `resource "null_resource" "a" {}`)
	if err := b.Run(b.t.Context(), b.ModuleDir, environ.Of(b.env), "plan", "-no-color"); err != nil {
		b.t.Error(err)
	}
}

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
	if strings.Contains(text, "canary") {
		t.Errorf("a secret shows in:\n%s", text)
	}
}
