package harness

import (
	"regexp"
	"time"

	"terraform-resource/internal/testenv"
	"terraform-resource/pkg/resource"
)

// Result is how a program ended. Its assertions end the test when they fail, and otherwise return the result.
type Result struct {
	resource.Response
	// Versions is the answer of check.
	Versions     []resource.Version
	OK           bool
	Stdout, Log  string
	Dir, TempDir string
	Took         time.Duration

	t testenv.T
}

var errorLine = regexp.MustCompile(`(?m)^(\x1b\[31m)?Error: `)

// Verdict returns the end of the log, from the last "Error: " on.
func (r *Result) Verdict() string {
	all := errorLine.FindAllStringIndex(r.Log, -1)
	if len(all) == 0 {
		return ""
	}
	return r.Log[all[len(all)-1][0]:]
}

// Succeeds demands success.
func (r *Result) Succeeds() *Result {
	r.t.Helper()
	if !r.OK {
		r.t.Fatalf("the step failed:\n%s", r.Log)
	}
	return r
}

// Fails demands a failure whose verdict matches each pattern.
func (r *Result) Fails(patterns ...string) *Result {
	r.t.Helper()
	if r.OK {
		r.t.Fatalf("the step succeeded:\n%s%s", r.Log, r.Stdout)
	}
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(r.Verdict()) {
			r.t.Fatalf("the verdict does not match %q:\n%s", pattern, r.Log)
		}
	}
	return r
}

// Logs demands that the log matches pattern.
func (r *Result) Logs(pattern string) *Result {
	r.t.Helper()
	Matches(r.t, r.Log, pattern)
	return r
}

// LogsTimes demands that the log matches pattern exactly so many times.
func (r *Result) LogsTimes(times int, pattern string) *Result {
	r.t.Helper()
	if n := len(regexp.MustCompile(pattern).FindAllString(r.Log, -1)); n != times {
		r.t.Fatalf("the log matches %q %d times, not %d:\n%s", pattern, n, times, r.Log)
	}
	return r
}

// Wrote demands that a file in the step's directory contains text.
func (r *Result) Wrote(file, text string) *Result {
	r.t.Helper()
	Contains(r.t, ReadFile(r.t, r.Dir, file), text)
	return r
}
