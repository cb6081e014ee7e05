package vars

import (
	"errors"
	"fmt"

	"terraform-resource/internal/fspath"
	"terraform-resource/pkg/internal/diagnose"
)

// severity says what becomes of a finding.
type severity int

const (
	notice      severity = iota // always a warning
	difference                  // as a notice, about a value that the predecessor read otherwise
	suspicion                   // a warning, or one of the details if the put fails anyway
	strictFault                 // as a suspicion, but fails the put under strict_vars
	fault                       // fails the put
)

type finding struct {
	severity severity
	text     string
}

// report collects findings in the order in which they are shown.
type report struct {
	strict   bool
	findings []finding
	causes   []error
}

func (r *report) add(s severity, text string) { r.findings = append(r.findings, finding{s, text}) }

func (r *report) unreadable(err error) {
	r.add(fault, err.Error())
	r.causes = append(r.causes, err)
}

func (r *report) texts(s severity) []string {
	var texts []string
	for _, f := range r.findings {
		if f.severity == s {
			texts = append(texts, f.text)
		}
	}
	return texts
}

// conclude splits the findings into warnings and, if the put must stop, a problem.
func (r *report) conclude() (warnings []string, err error) {
	faulty := len(r.texts(fault)) > 0
	failed := faulty || r.strict && len(r.texts(strictFault)) > 0
	var details []string
	for _, f := range r.findings {
		if failed && f.severity >= suspicion {
			details = append(details, f.text)
		} else {
			warnings = append(warnings, f.text)
		}
	}
	if !failed {
		return abridged(warnings), nil
	}
	advice := "Correct each where it is set. Variables come from `vars`, `var_files`, `vars_from_files`,\n`TF_VAR_*` in `env`, and the files that the engine loads from `terraform_source`."
	if !faulty {
		advice = "Correct each where it is set, or remove `strict_vars` to make these warnings."
	}
	return abridged(warnings), &diagnose.Problem{
		Summary: "the variables have " + counted(len(details), "problem"),
		Details: abridged(details),
		Advice:  advice,
		Err:     errors.Join(r.causes...),
	}
}

// abridged keeps the first lines of a long list, and counts the rest.
func abridged(lines []string) []string {
	if len(lines) <= maxListed {
		return lines
	}
	return append(lines[:maxListed], fmt.Sprintf("and %d more", len(lines)-maxListed))
}

func counted(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// shown returns a path of the loaded module as the user would write it.
func shown(buildDir, path string) string {
	if short, inside := fspath.Within(fspath.Real(buildDir), path); inside {
		return short
	}
	return path
}

// place names a file and line, or a pipeline key, which has no line.
func place(name string, line int) string {
	if line == 0 {
		return name
	}
	return fmt.Sprintf("%s:%d", name, line)
}

// lineError is a fault in a text, whose name the finder does not know.
type lineError struct {
	line int
	text string
}

func (e *lineError) Error() string { return e.text }

func errorAt(line int, format string, args ...any) error {
	return &lineError{line, fmt.Sprintf(format, args...)}
}

// inFile says where err, unless it is nil, was found: in the file at path, named by a pipeline key.
func inFile(key, path string, err error) error {
	if err == nil {
		return nil
	}
	if at, ok := errors.AsType[*lineError](err); ok {
		path = place(path, at.line)
	}
	return fmt.Errorf("%s: %w (`%s`)", path, err, key)
}
