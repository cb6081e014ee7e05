package resource

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestTheLongestValuesGiveWayToTheTotal(t *testing.T) {
	var outputs []Field
	for i := range 20 {
		outputs = append(outputs, Field{Name: fmt.Sprintf("o%02d", i), Value: strings.Repeat("x", 60_000)})
	}
	outputs[7].Value += "x"
	want := slices.Clone(outputs)
	for _, i := range []int{7, 0, 1} {
		want[i].Value = "<too large: see outputs/" + want[i].Name + ">"
	}
	if !slices.Equal(withinTotal(outputs), want) {
		t.Error("other values gave way than the longest and the first two")
	}
}

func TestOutputsBeyondTheTotalAreCounted(t *testing.T) {
	var outputs []Field
	const size, fitting = 16, maxMetadataTotal / 16
	for i := range fitting + 3 {
		outputs = append(outputs, Field{Name: fmt.Sprintf("%0*d", size-1, i), Value: "x"})
	}
	want := append(slices.Clone(outputs[:fitting]), Field{Name: "outputs_left_out", Value: "3"})
	if got := withinTotal(outputs); !slices.Equal(got, want) {
		t.Errorf("got %d entries, the last being %v", len(got), got[len(got)-1])
	}
}
