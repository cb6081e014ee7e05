package engine

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func progressOf(stdout string) Progress {
	var o output
	for line := range strings.SplitSeq(stdout, "\n") {
		o.stdoutLine(line)
	}
	return o.progress
}

func TestProgressIsOnlyTheEnginesOwn(t *testing.T) {
	got := progressOf(`      + text = "x.diff: Creating..."
x.a["b c"]: Creating...
x.a["b c"] (local-exec): Creating...
x.a["b c"] (local-exec): x.forged: Creation complete after 0s
x.a["b c"]: Creation complete after 1s [id=1]
Apply complete! Resources: 9 from a line of an id.
x.b (deposed object 0123abcd): Destroying... [id=2]
Apply complete! Resources: 1 added, 0 changed, 0 destroyed.
Outputs:
x.output: Creating...`)
	want := Progress{Began: true, Created: []string{`x.a["b c"]`}, Unfinished: []string{"x.b"}, summary: "1 added, 0 changed, 0 destroyed"}
	if diff := cmp.Diff(want, got, cmp.AllowUnexported(Progress{})); diff != "" {
		t.Error(diff)
	}
}

func TestCountsAddUpAllImports(t *testing.T) {
	apply := progressOf("Apply complete! Resources: 2 imported, 0 added, 0 changed, 0 destroyed.")
	if got := (Progress{importCommands: 1}).then(apply).Counts(); got != "3 imported, 0 added, 0 changed, 0 destroyed" {
		t.Error(got)
	}
}
