// Package toolchain chooses the engine for a step, and downloads and verifies
// it when it is not installed.
package toolchain

import (
	"context"

	"github.com/hashicorp/go-version"

	"terraform-resource/pkg/internal/buildlog"
	"terraform-resource/pkg/internal/environ"
	"terraform-resource/pkg/internal/module"
)

// The environment variables that this package defines.
const (
	// EnginesDirVar names the directory of installed engines.
	EnginesDirVar = "TF_RESOURCE_ENGINES_DIR"
	// KeyFileVar names an armoured public key that is trusted in place of the vendor's.
	KeyFileVar = "TF_RESOURCE_ENGINE_KEY_FILE"
)

// Kind is a family of engines, spelt as the `engine` key spells it.
type Kind string

// The two families.
const (
	Terraform Kind = "terraform"
	OpenTofu  Kind = "opentofu"
)

// Title is the name for people.
func (k Kind) Title() string {
	if k == OpenTofu {
		return "OpenTofu"
	}
	return "Terraform"
}

// Binary is the name of the program.
func (k Kind) Binary() string {
	if k == OpenTofu {
		return "tofu"
	}
	return "terraform"
}

func (k Kind) other() Kind {
	if k == OpenTofu {
		return Terraform
	}
	return OpenTofu
}

// defaultRelease is what is downloaded when nothing asks for another, so that a
// new release never arrives by itself.
func (k Kind) defaultRelease() *version.Version {
	if k == OpenTofu {
		return version.Must(version.NewVersion("1.11.5"))
	}
	return version.Must(version.NewVersion("1.15.5"))
}

// oldest is the first release that the resource can drive.
func (k Kind) oldest() *version.Version {
	if k == OpenTofu {
		return version.Must(version.NewVersion("1.6.0"))
	}
	return version.Must(version.NewVersion("0.13.0"))
}

func (k Kind) supports(v *version.Version) bool { return !v.Core().LessThan(k.oldest()) }

// defect says why a release should be avoided, and is empty for most.
func (k Kind) defect(v *version.Version) string {
	if k == Terraform && v.Core().String() == "1.6.0" {
		return "crashes on many valid configurations with sensitive values"
	}
	return ""
}

// Engine is a program that is ready to run.
type Engine struct {
	Kind Kind
	// Version is nil only for the first of Readers, when it comes from PATH.
	Version *version.Version
	Path    string
	// Reason says why this one was chosen, for the brackets of the log line.
	Reason string
}

func (e Engine) String() string {
	if e.Version == nil {
		return e.Kind.Title()
	}
	return e.Kind.Title() + " " + e.Version.String()
}

// Toolchain finds and installs engines.
type Toolchain struct {
	// Env is the process environment merged with the pipeline's `env`.
	Env environ.Environ
	// Mirror is engine_mirror.
	Mirror string
	Log    *buildlog.Log
	// Probe asks a program for its version. It is not called where the path tells.
	Probe func(ctx context.Context, path string) (*version.Version, error)
}

// Request is what the pipeline and the module say about the engine.
type Request struct {
	// Kind is empty if the pipeline does not say.
	Kind Kind
	// Version is engine_version.
	Version string
	// Version files are sought from ModuleDir up to InputDir. Both are empty for check and get.
	ModuleDir, InputDir string
	// Required returns the version constraints of the root and local modules, as
	// an engine of that kind reads them. It is nil without a module.
	Required func(Kind) []module.Constraint
}
