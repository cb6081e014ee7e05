package toolchain

import (
	"strings"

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
	// KeepsInstalledProviders means that init leaves alone an installed provider that matches the lock file.
	KeepsInstalledProviders bool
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
	// LanguageBlock means that the engine reads `language` blocks, and takes a required_version in a .tf file to be about Terraform.
	LanguageBlock bool
	// EarlyVariables means that init, get, validate and show evaluate variables, and take -var and -var-file.
	EarlyVariables bool
	// VariablesBesidePlan means that the apply of a plan file takes -var and -var-file. It refuses values that differ from the plan's.
	VariablesBesidePlan bool
	// ComparesEnvironment and ComparesAutoLoaded mean that it also refuses such a value in TF_VAR_*
	// or in an auto-loaded file, even one that planning overrode.
	ComparesEnvironment, ComparesAutoLoaded bool
	// RepeatsVariables means that it is best given the very flags of the plan: it compares every source, and reads each as planning did.
	RepeatsVariables bool
	// AutoLoadsBesidePlan means that the apply of a plan file needs the variables for encryption, although it refuses those flags.
	AutoLoadsBesidePlan bool
}

const firstWithLanguageBlock = "1.12.0"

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
		Registry:                registry,
		LockFile:                since("0.14"),
		OutputChangesInJSON:     since("0.14"),
		ReadonlyLockFile:        since("0.15"),
		KeepsInstalledProviders: since("0.15"),
		LogLevels:               since("0.15"),
		DumpsStateOnStderr:      since("0.15"),
		PgHasDefault:            since("0.15"),
		Replace:                 since("0.15.2"),
		RefreshOnly:             since("0.15.4"),
		FailsWhenInterrupted:    since("1.0"),
		ReportsEveryError:       since("1.0"),
		HearsSIGINT:             since("1.1"),
		ImportBlocks:            since("1.5"),
		TestFiles:               since("1.6"),
		S3LockFile:              since("1.10"),
		CountsErroredWrite:      openTofu && since("1.7"),
		TofuFiles:               openTofu && since("1.8"),
		LanguageBlock:           openTofu && since(firstWithLanguageBlock),
		EarlyVariables:          (since("1.15") || openTofu && since("1.8")) && !e.isAlphaOf("1.15.0"),
		VariablesBesidePlan:     since("1.11") || !openTofu && since("1.10"),
		ComparesEnvironment:     openTofu && since("1.11") || !openTofu && since("1.10") && !since("1.11"),
		ComparesAutoLoaded:      openTofu && since("1.11") || !openTofu && since("1.10") && !since("1.10.2"),
		RepeatsVariables:        openTofu && since("1.11"),
		AutoLoadsBesidePlan:     openTofu && since("1.8") && !since("1.11"),
	}
}

// isAlphaOf is for a feature that came after a release's alphas, which otherwise count as that release.
func (e Engine) isAlphaOf(release string) bool {
	return e.Version != nil && strings.HasPrefix(e.Version.String(), release+"-alpha")
}

// Dialect returns the rules by which this release picks its files.
func (e Engine) Dialect() module.Dialect {
	if e.Features().TofuFiles {
		return module.OpenTofu
	}
	return module.Terraform
}
