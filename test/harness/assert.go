package harness

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"terraform-resource/internal/testenv"
)

// Must ends the test if there is an error.
func Must(t testenv.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// Matches demands that text matches pattern.
func Matches(t testenv.T, text, pattern string) {
	t.Helper()
	if !regexp.MustCompile(pattern).MatchString(text) {
		t.Fatalf("nothing matches %q in:\n%s", pattern, text)
	}
}

// Contains demands that text contains want.
func Contains(t testenv.T, text, want string) {
	t.Helper()
	if !strings.Contains(text, want) {
		t.Fatalf("missing %q in:\n%s", want, text)
	}
}

// Await demands that done becomes true within a minute.
func Await(t testenv.T, what string, done func() bool) {
	t.Helper()
	if !eventually(done) {
		t.Fatalf("waited in vain for %s", what)
	}
}

func eventually(done func() bool) bool {
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

// Each runs a test for each of the named cases, side by side.
func Each[C any](t *testing.T, cases map[string]C, test func(*testing.T, C)) {
	t.Parallel()
	for _, name := range slices.Sorted(maps.Keys(cases)) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, cases[name])
		})
	}
}

// EachEngine is Each for a list of engines.
func EachEngine(t *testing.T, engines []testenv.Engine, test func(*testing.T, testenv.Engine)) {
	cases := map[string]testenv.Engine{}
	for _, engine := range testenv.Sample(t.Name(), engines) {
		cases[engine.String()] = engine
	}
	Each(t, cases, test)
}
