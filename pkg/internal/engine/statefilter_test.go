package engine

import (
	"strings"
	"testing"
)

func filtered(text string) (passed, state string) {
	f := stateFilter{next: func(line string) { passed += line + "\n" }}
	for line := range strings.Lines(text) {
		f.line(strings.TrimSuffix(line, "\n"))
	}
	f.flush()
	return passed, f.state.String()
}

func TestFilterKeepsTheEnginesOwnState(t *testing.T) {
	const title = "Error: Failed to save state\n"
	state := func(name string) string { return "{\n  \"version\": 4,\n  \"lineage\": \"" + name + "\"\n}\n" }
	passed, kept := filtered(state("debug log") + state("own") + title + state("provisioner"))
	if passed != title || kept != state("own") {
		t.Errorf("passed %q and kept %q", passed, kept)
	}
}

func TestFilterKeepsOnlyStatesBack(t *testing.T) {
	const providerError = "Error: refused\n{\n  \"code\": 400\n}\nmore\n{\n"
	for name, state := range map[string]string{
		"none":      "",
		"indented":  "{\n  \"version\": 4,\n  \"outputs\": {\n  }\n}\n",
		"one line":  `{"version":4,"terraform_version":"1.11.5","serial":2}` + "\n",
		"encrypted": `{"serial":2,"lineage":"l","meta":{},"encrypted_data":"AA=="}` + "\n",
	} {
		passed, kept := filtered(providerError + state + providerError)
		if passed != providerError+providerError || kept != state {
			t.Errorf("%s: passed %q and kept %q", name, passed, kept)
		}
	}
}
