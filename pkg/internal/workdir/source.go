package workdir

import (
	"errors"
	"fmt"
	"slices"

	"terraform-resource/internal/fspath"
	"terraform-resource/pkg/internal/config"
	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/module"
	"terraform-resource/pkg/internal/store/backend"
	"terraform-resource/pkg/internal/toolchain"
)

// Source is the directory that terraform_source names, with the override files in place.
type Source struct {
	Tools
	BuildDir, Path string

	root   config.Root
	action config.Action
	finder *finder
	// onlyTofuFiles was true of the directory before the override files came.
	onlyTofuFiles bool
	// undo reverses what the put has done to the directory, last things first.
	undo []func()
}

// Open checks the directory for a change, and places the override files. Close takes them away.
func Open(tools Tools, buildDir string, root config.Root, change config.Change) (*Source, error) {
	path := fspath.Resolve(buildDir, root.TerraformSource)
	s := &Source{Tools: tools, BuildDir: buildDir, Path: path, root: root, action: change.Action, finder: tools.newFinder(path), onlyTofuFiles: module.OnlyTofuFiles(path)}
	// Engines refuse an empty directory themselves, but not beside our backend file: they then plan to destroy everything.
	if len(module.OwnFiles(path, module.OpenTofu)) == 0 && change.Action != config.ActionDestroy {
		return nil, s.suggestDirectories(module.OpenTofu, &diagnose.Problem{
			Summary: fmt.Sprintf("`terraform_source` names %s, which holds no configuration", root.TerraformSource),
			Advice:  "Name the directory of the root module. Override files alone do not make one.\nTo remove an environment, use `action: destroy`.",
		})
	}
	if err := s.removeLeftovers(); err != nil {
		return nil, err
	}
	var overrides []module.Override
	for _, override := range root.ModuleOverrideFiles {
		overrides = append(overrides, module.Override(override))
	}
	undo, err := module.Overrides(buildDir, path, root.OverrideFiles, overrides)
	if err != nil {
		return nil, err
	}
	s.onClose(undo)
	return s, nil
}

func (s *Source) onClose(undo func()) { s.undo = append(s.undo, undo) }

// Close removes what this and all later stages have put into the directory, and stops what they started.
func (s *Source) Close() {
	for _, undo := range slices.Backward(s.undo) {
		undo()
	}
}

// removeLeftovers keeps what an earlier run left in the directory from shaping this one.
func (s *Source) removeLeftovers() error {
	dataDir := s.Env.DataDir(s.Path)
	// A pipeline asks for the modules that a task has downloaded by naming their directory, or by overriding one of them.
	overridesDownload := slices.ContainsFunc(s.root.ModuleOverrideFiles, func(o config.ModuleOverride) bool {
		_, inside := fspath.Within(dataDir, fspath.Resolve(s.BuildDir, o.Dst))
		return inside
	})
	if s.Env.Get("TF_DATA_DIR") == "" && !overridesDownload {
		if err := module.ForgetDownloads(dataDir); err != nil {
			return err
		}
	}
	return errors.Join(module.RemoveImports(s.Path), module.RemoveOffers(s.Path))
}

// requireConfiguration refuses an engine that reads none of the directory's files.
// It returns the names of those that it leaves unread beside others.
func (s *Source) requireConfiguration(release toolchain.Engine) (unread []string, err error) {
	if release.Features().TofuFiles {
		return nil, nil
	}
	// Even a destroy is refused if all is in .tofu files: it would run without their provider settings.
	if s.onlyTofuFiles {
		return nil, s.suggestDirectories(module.Terraform, &diagnose.Problem{
			Summary: fmt.Sprintf("`terraform_source` names %s, which holds no configuration for %s", s.root.TerraformSource, release),
			Advice:  "Only OpenTofu 1.8 and later read its .tofu files. Set `engine: opentofu` with such a release, or name another directory.",
		})
	}
	return module.UnreadByTerraform(s.Path), nil
}

func (s *Source) suggestDirectories(dialect module.Dialect, problem *diagnose.Problem) error {
	if nearest := module.Nearest(s.BuildDir, s.Path, dialect); len(nearest) > 0 {
		problem.Details = append([]string{"The nearest directories that hold some:"}, nearest...)
	}
	return problem
}

func (s *Source) load(dialect module.Dialect) *module.Module {
	return module.Load(s.Path, s.Env.DataDir(s.Path), dialect)
}

// Access returns the way to the backend before an engine is chosen. A saved
// plan names its engine, but the module may hold the key that opens the plan.
func (s *Source) Access() (backend.Access, error) {
	access := s.access(s.finder, s.kind(), nil)
	if s.kind() != toolchain.Terraform {
		if m := s.load(module.OpenTofu); m.Encryption() != nil {
			keys, err := s.encryptionVarFiles(m)
			if err != nil {
				return access, err
			}
			access = s.access(s.finder, toolchain.OpenTofu, keys)
			access.Encryption = m.Encryption()
		}
	}
	access.BuildDir, access.ModuleDir = s.BuildDir, s.Path
	return access, nil
}
