package engine

import (
	"io"
	"strings"
	"testing"
)

func TestSieveKeepsTheEnginesOwnState(t *testing.T) {
	const title = "Error: Failed to save state\n"
	state := func(name string) string { return "{\n  \"version\": 4,\n  \"lineage\": \"" + name + "\"\n}\n" }
	var passed strings.Builder
	s := newSieve(&passed)
	_, _ = io.WriteString(s, state("debug log")+state("own")+title+state("provisioner"))
	if s.close(); passed.String() != title || s.dump.String() != state("own") {
		t.Errorf("passed %q and kept %q", passed.String(), s.dump.String())
	}
}

func TestSieveKeepsOnlyStatesBack(t *testing.T) {
	const providerError = "Error: refused\n{\n  \"code\": 400\n}\nmore\n{\n"
	for name, state := range map[string]string{
		"none":      "",
		"indented":  "{\n  \"version\": 4,\n  \"outputs\": {\n  }\n}\n",
		"one line":  `{"version":4,"terraform_version":"1.11.5","serial":2}` + "\n",
		"encrypted": `{"serial":2,"lineage":"l","meta":{},"encrypted_data":"AA=="}` + "\n",
	} {
		var passed strings.Builder
		s := newSieve(&passed)
		for _, b := range []byte(providerError + state + providerError) {
			_, _ = io.WriteString(s, string(b))
		}
		if s.close(); passed.String() != providerError+providerError || s.dump.String() != state {
			t.Errorf("%s: passed %q and kept %q", name, passed.String(), s.dump.String())
		}
	}
}
