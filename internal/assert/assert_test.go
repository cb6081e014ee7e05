package assert

import (
	"errors"
	"testing"
)

// recorder keeps what an assertion would have done to the test.
type recorder struct {
	testing.TB
	outcome string
}

func (r *recorder) Errorf(string, ...any) { r.outcome = "fails" }
func (r *recorder) Fatal(...any)          { r.outcome = "ends" }

func TestOutcomes(t *testing.T) {
	type private struct{ n int }
	err := errors.New("one two")
	for name, c := range map[string]struct {
		assertion func(testing.TB)
		want      string
	}{
		"equal":                {func(t testing.TB) { Equal(t, private{1}, private{1}) }, "passes"},
		"unexported field":     {func(t testing.TB) { Equal(t, private{1}, private{2}) }, "fails"},
		"empty is not nil":     {func(t testing.TB) { Equal(t, []int{}, nil) }, "fails"},
		"no error":             {func(t testing.TB) { Must(t, nil) }, "passes"},
		"an error":             {func(t testing.TB) { Must(t, err) }, "ends"},
		"every part":           {func(t testing.TB) { Mentions(t, err, "two", "one") }, "passes"},
		"a part is missing":    {func(t testing.TB) { Mentions(t, err, "one", "three") }, "fails"},
		"the error is missing": {func(t testing.TB) { Mentions(t, nil, "nil") }, "fails"},
	} {
		record := &recorder{TB: t, outcome: "passes"}
		c.assertion(record)
		if record.outcome != c.want {
			t.Errorf("%s: the test %s, want that it %s", name, record.outcome, c.want)
		}
	}
}
