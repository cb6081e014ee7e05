// Package diagnose turns failures into messages that say what happened, what
// is safe, and what to do.
package diagnose

import "strings"

// Problem is a failure explained for the person who reads the build log.
type Problem struct {
	// Summary says what happened, in one line without a full stop.
	Summary string
	// Details are printed indented, one per line: the keys, files or addresses concerned.
	Details []string
	// Effect says whether infrastructure or state changed. A put fills it in
	// when it is empty, since only the put knows how far it got.
	Effect string
	// Advice says what to do, naming keys as the user writes them.
	Advice string
	// Err is the cause, for errors.Is and errors.As. It is not printed.
	Err error
}

func (p *Problem) Error() string {
	parts := []string{p.Summary}
	if len(p.Details) > 0 {
		parts = append(parts, "  "+strings.ReplaceAll(strings.Join(p.Details, "\n"), "\n", "\n  "))
	}
	if closing := strings.TrimSpace(p.Effect + "\n" + p.Advice); closing != "" {
		parts = append(parts, closing)
	}
	return strings.Join(parts, "\n\n")
}

func (p *Problem) Unwrap() error { return p.Err }

// MaxLines is the length of the longest verdict.
const MaxLines = 20

// Verdict renders the problem in at most MaxLines lines. What does not fit
// is returned as overflow, to be printed first.
func (p *Problem) Verdict() (overflow, verdict string) {
	fits := func(text string) bool { return strings.Count(text, "\n") < MaxLines }
	if fits(p.Error()) {
		return "", p.Error()
	}
	short := Problem{Summary: p.Summary, Details: []string{"(listed above)"}, Effect: p.Effect, Advice: p.Advice}
	if fits(short.Error()) {
		return strings.Join(p.Details, "\n"), short.Error()
	}
	short.Advice = "What to do is printed above."
	return strings.Join(p.Details, "\n") + "\n\n" + p.Advice, short.Error()
}
