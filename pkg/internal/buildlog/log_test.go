package buildlog

import (
	"encoding/json"
	"flag"
	"io"
	"net/url"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func streamed(secrets []string, writes ...string) string {
	var out strings.Builder
	log := New(&out)
	log.Secret(secrets...)
	stream := log.Stream()
	lines := Lines{Each: stream.Line}
	for _, text := range writes {
		_, _ = lines.Write([]byte(text))
	}
	lines.Flush()
	stream.Close()
	return out.String()
}

func TestRedaction(t *testing.T) {
	const key = "-----BEGIN KEY-----\nMIIEvQIBADANBgkqhkiG9w0B\nAQEFAASCBKcwggSjAgEAAoIB\n-----END KEY-----\n"
	escaped, _ := json.Marshal(`p"a<s>s\word`)
	for name, c := range map[string]struct {
		secret string
		writes []string
		want   string
	}{
		"split across writes": {"hunter2-xyz", []string{"a hun", "ter2-", "xyz b\n"}, "a <redacted> b\n"},
		"wrapped":             {"correct horse battery", []string{"is correct\n  horse battery.\n"}, "is <redacted>\n  <redacted>.\n"},
		"cut by a provisioner": {"hunter2-xyz", []string{"a.b (local-exec): hunte\na.b (local-exec): r2-xyz\n"},
			"a.b (local-exec): <redacted>\na.b (local-exec): <redacted>\n"},
		"lines of a diff":        {key, []string{"+ MIIEvQIBADANBgkqhkiG9w0B\n+ AQEFAASCBKcwggSjAgEAAoIB\n"}, "+ <redacted>\n+ <redacted>\n"},
		"JSON":                   {`p"a<s>s\word`, []string{string(escaped)}, "\"<redacted>\"\n"},
		"URL":                    {"p@ss/word+1", []string{"x://u:" + url.QueryEscape("p@ss/word+1") + "@h"}, "x://u:<redacted>@h\n"},
		"only its start":         {"hunter2-xyz", []string{"a hunter\nb\n"}, "a hunter\nb\n"},
		"short":                  {"abc", []string{"abc\n"}, "abc\n"},
		"ordinary":               {"production", []string{"production\n"}, "production\n"},
		"a region":               {"eu-central-1", []string{"eu-central-1\n"}, "eu-central-1\n"},
		"seven mixed letters":    {"XkQpZwT", []string{"XkQpZwT\n"}, "<redacted>\n"},
		"seven small letters":    {"staging", []string{"staging\n"}, "staging\n"},
		"shaped like a region":   {"my-password1", []string{"my-password1\n"}, "<redacted>\n"},
		"a long word of its own": {"opensesame", []string{"opensesame\n"}, "<redacted>\n"},
	} {
		if got := streamed([]string{c.secret}, c.writes...); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestPublicValuesStayReadable(t *testing.T) {
	const (
		text = "env_name: review-1234-eu, 1234-eu, review-1234-eu:hunter2\n"
		want = "env_name: review-1234-eu, <redacted>, review-1234-<redacted>\n"
	)
	log := New(io.Discard)
	log.Secret("review-1234-eu", "eu:hunter2")
	log.Public("review-1234-eu")
	log.Secret("1234-eu")
	if got := log.Redact(text); got != want {
		t.Errorf("Redact gives %q", got)
	}
	var copied strings.Builder
	if err := log.Copy(&copied, strings.NewReader(text)); err != nil || copied.String() != want {
		t.Errorf("Copy gives %q, %v", copied.String(), err)
	}
}

func TestNoSplitLetsASecretThrough(t *testing.T) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, func(t *rapid.T) {
		secret := rapid.StringMatching(`[A-Z]{4}[0-9/+][A-Z0-9]{4,30}`).Draw(t, "secret")
		around := rapid.StringMatching(`[a-z \n]{0,20}`)
		before, after := around.Draw(t, "before"), around.Draw(t, "after")
		cut := rapid.IntRange(0, len(secret)).Draw(t, "cut")
		gap := rapid.SampledFrom([]string{"", "\n", "\n    "}).Draw(t, "gap")

		got := streamed([]string{secret}, before+secret[:cut], gap, secret[cut:]+after+"\n")
		// Fewer than holdFrom characters may be out before the rest gives them away.
		want := squeeze(before + after)
		if rest := squeeze(strings.ReplaceAll(got, Mask, "")); rest != want && (cut >= holdFrom || rest != squeeze(before+secret[:cut]+after)) {
			t.Fatalf("got %q", got)
		}
	})
}

func TestLinesAreNotHeldWithoutReason(t *testing.T) {
	var out strings.Builder
	log := New(&out)
	log.Secret("hunter2-xyz")
	log.SetColour(true)
	log.Stream().Line("  + create")
	if want := "\x1b[32m  + create\x1b[0m\n"; out.String() != want {
		t.Errorf("got %q, want %q", out.String(), want)
	}
}
