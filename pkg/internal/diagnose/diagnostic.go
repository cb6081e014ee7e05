package diagnose

import (
	"slices"
	"strings"

	"terraform-resource/internal/lazy"
)

// Diagnostic is one error as the engine prints it.
type Diagnostic struct {
	Title, Detail string
	// Located is set if it names a resource or a source line. Its words may then be a provider's or a provisioner's.
	Located bool
}

var (
	titleStart = lazy.Regexp(`(?m)^Error: `)
	// Before Terraform 0.15 a provisioner's error names no resource, so its title has to tell.
	location = lazy.Regexp(`(?m)^  (with \S.*,|on \S.* line \d+.*:)$|\A(Error running command '|error executing ")`)
)

// Diagnostics splits the engine's output into its errors. A detail is printed
// as it came, so a line in it that looks like a title starts a diagnostic too.
func (f *Failure) Diagnostics() []Diagnostic {
	var all []Diagnostic
	for _, text := range titleStart().Split(f.Output, -1)[1:] {
		title, detail, _ := strings.Cut(text, "\n")
		all = append(all, Diagnostic{Title: title, Detail: strings.TrimSpace(detail), Located: location().MatchString(text)})
	}
	return all
}

// savingTitles are those of an apply whose last write of the state has failed.
var savingTitles = []string{
	"Failed to save state",
	"Failed to create local state file",
	"Failed to persist state to backend",
	"Failed to persist state to backend.", // before Terraform 0.15
}

func (d Diagnostic) aboutSaving() bool { return !d.Located && slices.Contains(savingTitles, d.Title) }

func (d Diagnostic) aboutUnlocking() bool {
	return !d.Located && d.Title == "Error releasing the state lock"
}

// FailedToSave reports whether the engine says that it could not write the state.
// It sorts its own errors before the located ones, so a later title is somebody else's text.
func (f *Failure) FailedToSave() bool {
	for _, d := range f.Diagnostics() {
		if d.Located || d.aboutSaving() {
			return d.aboutSaving()
		}
	}
	return false
}

// failedToUnlock reports whether the engine says that it could not unlock, which is the last thing that it does.
func (f *Failure) failedToUnlock() bool {
	all := f.Diagnostics()
	return len(all) > 0 && all[len(all)-1].aboutUnlocking()
}

// OnlySaving reports whether every error is the engine's own, about writing the state or releasing its lock.
func (f *Failure) OnlySaving() bool {
	all := f.Diagnostics()
	other := func(d Diagnostic) bool { return !d.aboutSaving() && !d.aboutUnlocking() }
	return len(all) > 0 && !slices.ContainsFunc(all, other) && !f.Interrupted && !f.Kind().Died()
}
