package resource

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	petname "github.com/dustinkirkland/golang-petname"

	"terraform-resource/pkg/internal/backend"
	"terraform-resource/pkg/internal/config"
	"terraform-resource/pkg/internal/credentials"
	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/engine"
	"terraform-resource/pkg/internal/environ"
	"terraform-resource/pkg/internal/module"
	"terraform-resource/pkg/internal/toolchain"
	"terraform-resource/pkg/internal/vars"
)

// prepare does what needs neither an engine nor the backend.
func (p *put) prepare() (err error) {
	p.store = p.open()
	if err := p.readName(); err != nil || p.Action == config.Unlock {
		return err
	}
	p.around.BuildDir, p.around.ModuleDir = p.buildDir, config.Resolve(p.buildDir, p.TerraformSource)
	p.configured = findConfiguration(p.around.ModuleDir)
	if err := p.requireConfiguration(); err != nil {
		return err
	}
	if err := module.RemoveLeftovers(p.around.ModuleDir, environ.Of(p.env)); err != nil {
		return err
	}
	if !p.PlanRun {
		if p.imports, err = vars.ReadImports(p.buildDir, p.ImportFiles); err != nil {
			return err
		}
	}
	var overrides []module.Override
	for _, override := range p.ModuleOverrideFiles {
		overrides = append(overrides, module.Override(override))
	}
	undo, err := module.Overrides(p.buildDir, p.around.ModuleDir, p.OverrideFiles, overrides)
	if err == nil {
		p.finally(undo)
	}
	return err
}

func (p *put) randomName() bool { return p.GenerateRandomName && p.EnvNameFile == "" }

func (p *put) readName() error {
	switch {
	case p.randomName():
		return p.setName(petname.Generate(2, "-"))
	case p.EnvNameFile == "":
		return p.setName(p.EnvName)
	}
	text, err := vars.ReadName(p.buildDir, "env_name_file", p.EnvNameFile)
	if err != nil {
		return err
	}
	name, err := config.EnvName(text)
	if err != nil {
		return &diagnose.Problem{Summary: fmt.Sprintf("the name in env_name_file %s %v", p.EnvNameFile, err)}
	}
	return p.setName(name)
}

// generateName draws again for as long as the random name is taken.
func (p *put) generateName(ctx context.Context) error {
	if !p.randomName() {
		return nil
	}
	taken, err := p.store.Names(ctx)
	for err == nil && (slices.Contains(taken, p.name) || slices.Contains(taken, p.name+backend.PlanSuffix)) {
		err = p.setName(petname.Generate(2, "-"))
	}
	if err == nil {
		p.log.Printf("Environment %q (generate_random_name)", p.name)
	}
	return err
}

var buildVariables = []string{"BUILD_ID", "BUILD_NAME", "BUILD_JOB_NAME", "BUILD_PIPELINE_NAME", "BUILD_TEAM_NAME", "ATC_EXTERNAL_URL"}

func (p *put) setName(name string) error {
	p.name = name
	engine.Identify(p.env, p.store.Location(), name)
	p.env["TF_VAR_env_name"] = name
	for _, variable := range buildVariables {
		p.env["TF_VAR_"+strings.ToLower(variable)] = p.env[variable]
	}
	if workspace := p.env["TF_WORKSPACE"]; workspace != "" && workspace != name {
		return &diagnose.Problem{
			Summary: fmt.Sprintf("env.TF_WORKSPACE is %q, but the environment is %q", workspace, name),
			Advice:  "The environment's name selects the workspace. Remove TF_WORKSPACE, and set `env_name` instead.",
		}
	}
	return p.store.Accepts(name)
}

func (p *put) chooseEngine(ctx context.Context) error {
	dir := p.around.ModuleDir
	input := dir
	if rel, err := filepath.Rel(p.buildDir, dir); err == nil && filepath.IsLocal(rel) {
		input = filepath.Join(p.buildDir, strings.Split(rel, string(filepath.Separator))[0])
	}
	modules := map[toolchain.Kind]*module.Module{}
	load := func(kind toolchain.Kind) *module.Module {
		if modules[kind] == nil {
			modules[kind] = p.loadModule(kind)
		}
		return modules[kind]
	}
	release, err := p.tools.Choose(ctx, toolchain.Request{
		Kind: toolchain.Kind(p.Engine), Version: p.EngineVersion, ModuleDir: dir, InputDir: input,
		Required: func(kind toolchain.Kind) (all []toolchain.Constraint) {
			for _, c := range load(kind).RequiredVersions() {
				all = append(all, toolchain.Constraint(c))
			}
			return all
		},
	})
	if err != nil {
		return err
	}
	return p.useEngine(release, load(release.Kind))
}

func (p *put) loadModule(kind toolchain.Kind) *module.Module {
	return module.Load(p.around.ModuleDir, environ.Of(p.env).DataDir(p.around.ModuleDir), module.Dialect(kind))
}

// useEngine makes release the only engine of this put, in the scratch directory too.
func (p *put) useEngine(release toolchain.Engine, m *module.Module) (err error) {
	p.log.Printf("%s (%s)", release, release.Reason)
	if release.Kind != toolchain.OpenTofu {
		if err := p.requireTerraformConfiguration(); err != nil {
			return err
		}
	}
	if p.engine, err = p.runner(release.Path); err != nil {
		return err
	}
	p.engine.Release, p.module = release, m
	p.engine.EphemeralVariables = m.EphemeralVariables()
	p.warnOfHazards()
	p.around.Engines = func(context.Context) iter.Seq2[toolchain.Engine, error] {
		return func(yield func(toolchain.Engine, error) bool) { yield(release, nil) }
	}
	return p.prepareEarlyVariables(release.Kind)
}

// prepareAccess lets the engine reach private modules, registries and mirrors.
func (p *put) prepareAccess() error {
	c := credentials.Config{PrivateKey: p.PrivateKey, KnownHosts: p.KnownHosts, Env: environ.Of(p.env), Dir: p.tempFile("credentials")}
	for _, login := range p.GitCredentials {
		c.Git = append(c.Git, credentials.Git(login))
	}
	if err := os.Mkdir(c.Dir, 0o700); err != nil {
		return err
	}
	env, stop, err := credentials.Start(c)
	if err != nil {
		return err
	}
	p.finally(stop)
	maps.Insert(p.env, env.All())

	mirror := p.ProviderMirror
	if mirror != "" && !strings.Contains(mirror, "://") {
		mirror = config.Resolve(p.buildDir, mirror)
	}
	return p.configureCLI(p.engine.Release.Kind, mirror)
}
