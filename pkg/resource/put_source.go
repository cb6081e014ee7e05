package resource

import (
	"fmt"
	"strings"

	"terraform-resource/pkg/internal/config"
	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/module"
	"terraform-resource/pkg/internal/toolchain"
)

// configured says for which engines terraform_source has a configuration of its own.
// OpenTofu reads every file that Terraform does, and more.
type configured struct{ terraform, openTofu bool }

// findConfiguration must be called before override files are placed in dir.
func findConfiguration(dir string) configured {
	return configured{terraform: len(module.OwnFiles(dir, module.Terraform)) > 0, openTofu: len(module.OwnFiles(dir, module.OpenTofu)) > 0}
}

// requireConfiguration refuses a directory that no engine could run. Engines
// refuse it themselves, but not beside our backend file: they then plan to destroy everything.
func (p *put) requireConfiguration() error {
	if p.configured.openTofu || p.Action == config.Destroy {
		return nil
	}
	problem := &diagnose.Problem{
		Summary: fmt.Sprintf("`terraform_source` names %s, which holds no configuration", p.TerraformSource),
		Advice:  "Name the directory of the root module. Override files alone do not make one.\nTo remove an environment, use `action: destroy`.",
	}
	return p.suggestDirectories(problem, toolchain.OpenTofu)
}

// requireTerraformConfiguration is requireConfiguration once Terraform is the chosen engine.
func (p *put) requireTerraformConfiguration() error {
	unread := strings.Join(module.UnreadByTerraform(p.around.ModuleDir), ", ")
	// Even a destroy is refused if all is in .tofu files: it would run without their provider settings.
	if p.configured.terraform || !p.configured.openTofu {
		if unread != "" {
			p.log.Warnf("Terraform does not read %s in `terraform_source`. If the module is for OpenTofu, set `engine: opentofu`.", unread)
		}
		return nil
	}
	problem := &diagnose.Problem{
		Summary: fmt.Sprintf("`terraform_source` names %s, which holds no configuration for Terraform", p.TerraformSource),
		Advice:  "Only OpenTofu reads its .tofu files. Set `engine: opentofu`, or name another directory.",
	}
	return p.suggestDirectories(problem, toolchain.Terraform)
}

func (p *put) suggestDirectories(problem *diagnose.Problem, kind toolchain.Kind) error {
	if nearest := module.Nearest(p.buildDir, p.around.ModuleDir, module.Dialect(kind)); len(nearest) > 0 {
		problem.Details = append([]string{"The nearest directories that hold some:"}, nearest...)
	}
	return problem
}
