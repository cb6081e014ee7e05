package toolchain

import (
	"github.com/hashicorp/go-version"

	"terraform-resource/pkg/internal/module"
	"terraform-resource/pkg/internal/state"
)

// Features is what differs between releases of the engines. Other packages ask it and compare no
// versions, except that package plan recognises a plan of 0.13 by the version in the plan's own text.
type Features struct {
	// Registry is the host of providers whose address names none.
	Registry string

	// LockFile is the dependency lock file, and ReadonlyLockFile the flag -lockfile=readonly.
	LockFile, ReadonlyLockFile bool
	// OutputChangesInJSON means that the JSON of a plan can show a change to outputs alone.
	OutputChangesInJSON bool
	// LogLevels means that terraform-exec accepts a level for the debug log.
	LogLevels bool
	// DumpsStateOnStderr says where the engine prints a state that it can save nowhere. Older ones use stdout.
	DumpsStateOnStderr bool
	// FailsWhenInterrupted means that an apply which a signal cut short never exits 0.
	FailsWhenInterrupted bool
	// PgHasDefault means that the pg backend has a default workspace without a row for it.
	PgHasDefault bool
	// Replace and RefreshOnly are the flags -replace and -refresh-only.
	Replace, RefreshOnly bool
	// ReportsEveryError means that a failure to save the state does not hide an apply's other errors.
	ReportsEveryError bool
	// HearsSIGINT is false for an engine inside a wrapper process, which forwards only SIGTERM.
	HearsSIGINT bool
	// ImportBlocks means that a plan can hold imports.
	ImportBlocks bool
	// TestFiles means that validate reads test files unless it is told not to.
	TestFiles bool
	// S3LockFile is the s3 backend's use_lockfile.
	S3LockFile bool
	// CountsErroredWrite means that writing errored.tfstate raises the serial once more.
	CountsErroredWrite bool
	// TofuFiles means that the engine reads .tofu files.
	TofuFiles bool
	// EarlyVariables means that init and its kin take -var-file, for encryption blocks and module sources.
	EarlyVariables bool
	// EarlyVariablesBesidePlan means that applying a plan file needs those variables again.
	EarlyVariablesBesidePlan bool
	// ComparesVariables means that a plan file is refused when any source gives a variable another
	// value, even a source that planning overrode. Earlier releases of OpenTofu refuse any variable beside a plan file.
	ComparesVariables bool
}

// Features says what this release can do. While its version is unknown, it counts as the oldest of its kind.
func (e Engine) Features() Features {
	release := e.Kind.oldest()
	if e.Version != nil {
		release = e.Version.Core()
	}
	since := func(first string) bool { return release.GreaterThanOrEqual(version.Must(version.NewVersion(first))) }
	openTofu := e.Kind == OpenTofu
	registry := state.TerraformRegistry
	if openTofu {
		registry = state.OpenTofuRegistry
	}
	return Features{
		Registry:                 registry,
		LockFile:                 since("0.14"),
		OutputChangesInJSON:      since("0.14"),
		ReadonlyLockFile:         since("0.15"),
		LogLevels:                since("0.15"),
		DumpsStateOnStderr:       since("0.15"),
		PgHasDefault:             since("0.15"),
		Replace:                  since("0.15.2"),
		RefreshOnly:              since("0.15.4"),
		FailsWhenInterrupted:     since("1.0"),
		ReportsEveryError:        since("1.0"),
		HearsSIGINT:              since("1.1"),
		ImportBlocks:             since("1.5"),
		TestFiles:                since("1.6"),
		S3LockFile:               since("1.10"),
		CountsErroredWrite:       openTofu && since("1.7"),
		TofuFiles:                openTofu && since("1.8"),
		EarlyVariables:           since("1.15") || openTofu && since("1.8"),
		EarlyVariablesBesidePlan: openTofu,
		ComparesVariables:        openTofu && since("1.11"),
	}
}

// Dialect returns the rules by which this release picks its files.
func (e Engine) Dialect() module.Dialect {
	if e.Features().TofuFiles {
		return module.OpenTofu
	}
	return module.Terraform
}
