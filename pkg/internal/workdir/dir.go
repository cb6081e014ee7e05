package workdir

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/hashicorp/go-version"

	"terraform-resource/internal/fspath"
	"terraform-resource/pkg/internal/config"
	"terraform-resource/pkg/internal/credentials"
	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/engine"
	"terraform-resource/pkg/internal/environ"
	"terraform-resource/pkg/internal/module"
	"terraform-resource/pkg/internal/providers"
	"terraform-resource/pkg/internal/saved"
	"terraform-resource/pkg/internal/store/backend"
	"terraform-resource/pkg/internal/toolchain"
)

// Dir is a source with the one engine that a put uses, in the scratch directory too.
type Dir struct {
	*Source
	Engine *engine.Engine
	// Unread names the .tofu files that this engine leaves out, if the pipeline did not ask for that.
	Unread []string

	module *module.Module
}

// ChooseEngine goes on with the engine that the pipeline and the module call for.
func (s *Source) ChooseEngine(ctx context.Context) (*Dir, error) {
	release, m, err := s.chooseRelease(ctx)
	if err != nil {
		return nil, err
	}
	keys, err := s.encryptionVarFiles(m)
	if err != nil { // it stops the put here, so it is reported together with the faults of all the other variables
		_, all := s.prepareVariables(s.variableInput(m, nil))
		return nil, cmp.Or(all, err)
	}
	return s.withEngine(release, m, keys)
}

// chooseRelease also returns the module as that release reads it.
func (s *Source) chooseRelease(ctx context.Context) (toolchain.Engine, *module.Module, error) {
	load := map[module.Dialect]func() *module.Module{}
	for _, dialect := range []module.Dialect{module.Terraform, module.OpenTofu} {
		load[dialect] = sync.OnceValue(func() *module.Module { return s.load(dialect) })
	}
	required := func(kind toolchain.Kind) []module.Constraint { return load[module.Dialect(kind)]().RequiredVersions() }
	release, err := s.finder.Choose(ctx, toolchain.Request{
		Kind: s.kind(), Version: s.settings.EngineVersion, ModuleDir: s.Path, InputDir: s.inputDir(), Required: required,
	})
	if err != nil {
		return release, nil, err
	}
	return release, load[release.Dialect()](), nil
}

// inputDir returns the Concourse input that holds the module.
func (s *Source) inputDir() string {
	way, inside := fspath.Within(s.BuildDir, s.Path)
	if !inside {
		return s.Path
	}
	input, _, _ := strings.Cut(way, string(filepath.Separator))
	return filepath.Join(s.BuildDir, input)
}

// EngineOf goes on with the engine that made a saved plan, since no other can apply it.
func (s *Source) EngineOf(ctx context.Context, name string, m saved.Manifest) (*Dir, error) {
	made, err := version.NewVersion(m.EngineVersion)
	if err != nil { // a plan of the predecessor that does not tell; the engine itself will refuse a wrong version
		return s.ChooseEngine(ctx)
	}
	kind := cmp.Or(toolchain.Kind(m.Engine), s.kind(), toolchain.Terraform)
	if s.kind() != "" && s.kind() != kind || !toolchain.Allows(s.settings.EngineVersion, made) {
		return nil, &diagnose.Problem{
			Summary: fmt.Sprintf("the saved plan for %q was made by %s %s, which `engine` and `engine_version` now rule out", name, kind.Title(), made),
			Advice:  "Only the engine that made a plan can apply it. " + saved.PlanAgain + ", or give both puts the same engine.",
		}
	}
	release, err := s.finder.Exact(ctx, kind, m.EngineVersion)
	if err != nil {
		return nil, err
	}
	loaded := s.load(release.Dialect())
	keys, err := s.encryptionVarFiles(loaded)
	if err != nil {
		return nil, err
	}
	return s.withEngine(release, loaded, keys)
}

func (s *Source) withEngine(release toolchain.Engine, m *module.Module, encryptionVarFiles []string) (*Dir, error) {
	s.Log.Printf("%s (%s)", release, release.Reason)
	unread, err := s.requireConfiguration(release)
	if err != nil {
		return nil, err
	}
	if s.action != config.ActionDestroy {
		if err := m.CheckComments(s.BuildDir); err != nil {
			return nil, err
		}
	}
	if len(unread) > 0 {
		s.Log.Warnf("%s does not read %s in `terraform_source`. If the module is for OpenTofu 1.8 or later, set `engine: opentofu`.",
			release.Kind.Title(), strings.Join(unread, ", "))
	}
	if s.kind() == toolchain.Terraform {
		unread = nil
	}
	if m.Encryption() != nil && s.Env.Get("TF_ENCRYPTION") == "" {
		s.Log.Warnf("get and check have no module, so they lack its encryption settings. Repeat those in TF_ENCRYPTION under `source.env`, or give this put `no_get: true`.")
	}
	s.warnOfOverriddenBackend(m)
	s.warnOfMissingLock(release)

	setup := s.setup(release)
	setup.EarlyVarFiles = encryptionVarFiles
	if setup.Env, err = s.withCredentials(release); err != nil {
		return nil, err
	}
	e, err := s.finder.runner(setup)
	return &Dir{Source: s, Engine: e, Unread: unread, module: m}, err
}

func (s *Source) warnOfMissingLock(release toolchain.Engine) {
	if setting := backend.Of(s.state).MissingLock(s.Env, release.Features()); setting != "" {
		s.Log.Warnf("the %s backend has no locking, so two puts at once can lose resources from the state. Set %s in `backend_config`.",
			s.state.BackendType, setting)
	}
	if !s.Env.Flags("apply").Bool("lock", true) {
		s.Log.Warnf("-lock=false in TF_CLI_ARGS* turns locking off, so two puts at once can lose resources from the state.")
	}
}

// withCredentials returns the environment in which the engine reaches private modules, registries and mirrors.
func (s *Source) withCredentials(release toolchain.Engine) (environ.Environ, error) {
	dir, err := os.MkdirTemp(s.Disk.TempDir, "credentials-")
	if err != nil {
		return s.Env, err
	}
	c := credentials.Config{PrivateKey: s.root.PrivateKey, KnownHosts: s.root.KnownHosts, Env: s.Env, Dir: dir}
	for _, login := range s.root.GitCredentials {
		c.Git = append(c.Git, credentials.Git(login))
	}
	env, stop, err := credentials.Start(c)
	if err != nil {
		return s.Env, err
	}
	s.onClose(stop)

	mirror := s.root.ProviderMirror
	if !strings.Contains(mirror, "://") {
		mirror = fspath.Resolve(s.BuildDir, mirror)
	}
	return s.withCLIConfig(providers.CLI{Mirror: mirror, Env: env, WorkDir: s.Path, Release: release})
}

// Access returns the way to the backend with this engine and this module's encryption.
func (d *Dir) Access() backend.Access {
	access := d.access(d.finder, "", nil)
	access.Env, access.BuildDir, access.ModuleDir = d.Engine.Env, d.BuildDir, d.Path
	access.Engines = func(context.Context) iter.Seq2[engine.Setup, error] {
		return func(yield func(engine.Setup, error) bool) { yield(d.Engine.Setup, nil) }
	}
	if d.Engine.Release.Kind == toolchain.OpenTofu {
		access.Encryption = d.module.Encryption()
	}
	return access
}

// AskVersion starts what terraform-exec must do before init, so that it overlaps with
// a read of the state. Call wait before the engine is used. Init asks again if this fails.
func (d *Dir) AskVersion(ctx context.Context) (wait func()) {
	var asking sync.WaitGroup
	asking.Go(func() { _, _ = d.Engine.Version(ctx) })
	return asking.Wait
}
