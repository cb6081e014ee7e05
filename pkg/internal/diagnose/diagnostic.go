package diagnose

import (
	"slices"
	"strings"

	"terraform-resource/internal/lazy"
)

// This file decides which parts of a run's output are the engine's own. The
// rest comes from providers and provisioners, and can say anything.

// Diagnostic is one error as the engine prints it.
type Diagnostic struct {
	Title, Detail string
	// Located is set if it names a resource or a source line. Its words may then be a provider's or a provisioner's.
	Located bool
}

var (
	titleStart = lazy.Regexp(`(?m)^Error: `)
	// Before Terraform 0.15 a provisioner's error names no resource, so its title has to tell.
	location      = lazy.Regexp(`(?m)^  (with \S.*,|on \S.* line \d+.*:)$|\A(Error running command '|error executing ")`)
	sourceExcerpt = lazy.Regexp(`(?m)^(  on \S.* line \d+.*:| +\d+: .*)$`)

	providerFreeCommand = lazy.Regexp(`^(init|get|state|workspace|force-unlock|providers lock|version)\b`)
)

// Diagnostics returns the run's errors. Without -json a detail is printed as
// it came, so a line in it that looks like a title starts a diagnostic too.
func (f *Failure) Diagnostics() []Diagnostic {
	if len(f.Structured) > 0 {
		return f.Structured
	}
	var all []Diagnostic
	for _, text := range titleStart().Split(f.Output, -1)[1:] {
		title, detail, _ := strings.Cut(text, "\n")
		all = append(all, Diagnostic{Title: title, Detail: strings.TrimSpace(detail), Located: location().MatchString(text)})
	}
	return all
}

// NamesResource reports whether any error names a resource or a source line.
func (f *Failure) NamesResource() bool {
	return slices.ContainsFunc(f.Diagnostics(), func(d Diagnostic) bool { return d.Located })
}

// pointsAtModule reports whether an error is located in the user's files, and not in the backend's settings.
func (f *Failure) pointsAtModule() bool {
	return slices.ContainsFunc(f.Diagnostics(), func(d Diagnostic) bool {
		return d.Located && !matches(`^on \S*(backend_config-\d+\.hcl|backend_override\.tf|backend\.tf) line `, d.Detail)
	})
}

// allOwn reports whether the engine wrote all of the output: the command runs
// no provider, or failed before it got to one.
func (f *Failure) allOwn() bool {
	if providerFreeCommand().MatchString(f.Command) {
		return true
	}
	all := f.Diagnostics()
	return len(all) > 0 && startTitles.match(all[0].Title) && !f.Began && !f.NamesResource()
}

// ownText returns the whole output if the engine wrote all of it, and otherwise
// nothing. It leaves out the lines that the engine quotes from the module.
func (f *Failure) ownText() string {
	if !f.allOwn() {
		return ""
	}
	text := sourceExcerpt().ReplaceAllString(f.Output, "")
	for _, d := range f.Structured {
		text += "\nError: " + d.Title + "\n\n" + d.Detail
	}
	return text
}

// ownWords is ownText without the engine's line wrapping.
func (f *Failure) ownWords() string { return unwrapped(f.ownText()) }

func unwrapped(text string) string { return strings.Join(strings.Fields(text), " ") }

// genuine returns the diagnostics that are certainly not lines of another's
// detail: all up to the first that may quote a provider or a provisioner. That
// is a located one, or one with an unknown title, since a provider's error has
// no location when the resource is being destroyed.
func (f *Failure) genuine() []Diagnostic {
	all := f.Diagnostics()
	if len(f.Structured) > 0 || f.allOwn() {
		return all
	}
	for i, d := range all {
		known := matches(haltTitle, d.Title) || slices.ContainsFunc(titleRules, func(r titleRule) bool { return r.matches(d) })
		if d.Located || !known {
			return all[:i+1]
		}
	}
	return all
}

func (d Diagnostic) aboutSaving() bool { return titleRule{title: savingTitle}.matches(d) }

func (d Diagnostic) aboutUnlocking() bool { return titleRule{title: unlockTitle}.matches(d) }

// FailedToSave reports whether the engine itself says that it could not write the state.
func (f *Failure) FailedToSave() bool {
	return slices.ContainsFunc(f.genuine(), Diagnostic.aboutSaving)
}

// MayHaveFailedToSave is FailedToSave for a caller that must not lose a state.
// It also holds where the title follows a provider's error without a location,
// and so may be either the engine's or a line of that error.
func (f *Failure) MayHaveFailedToSave() bool {
	for _, d := range f.Diagnostics() {
		if d.aboutSaving() {
			return true
		}
		if d.Located { // the engine prints the errors without a location first
			break
		}
	}
	return f.FailedToSave()
}

// OnlySaving reports whether every error is the engine's own, about writing the state or releasing its lock.
func (f *Failure) OnlySaving() bool {
	all := f.Diagnostics()
	other := func(d Diagnostic) bool { return !d.aboutSaving() && !d.aboutUnlocking() }
	return len(all) > 0 && !slices.ContainsFunc(all, other) && !f.Interrupted && !f.Kind().Died()
}
