package buildlog

import (
	"io"
	"strings"
	"testing"
)

func TestAnExcerptIsNotCutInsideASecret(t *testing.T) {
	log := New(io.Discard)
	log.Secret("canary-at-the-edge")
	var excerpt Excerpt
	_, _ = io.WriteString(&excerpt, strings.Repeat(".", excerptLimit-len("canary-at"))+"canary-at-the-edge")
	_, _ = io.WriteString(&excerpt, "more")
	if text := excerpt.Text(log); strings.Contains(text, "canary") || !strings.HasSuffix(text, "It had 1048589 bytes.]") {
		t.Errorf("it ends in %q", text[len(text)-100:])
	}
}
