package buildlog

import (
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// model says which bytes of a text without white space to hide, by trying every value at every place.
func model(text string, secrets, public []string) []bool {
	isPublic := func(start, end int) bool {
		for from := range start + 1 {
			for _, value := range public {
				if strings.HasPrefix(text[from:], value) && from+len(value) >= end {
					return true
				}
			}
		}
		return false
	}
	hidden := make([]bool, len(text))
	for start := range len(text) {
		for _, secret := range secrets {
			if strings.HasPrefix(text[start:], secret) && !isPublic(start, start+len(secret)) {
				for i := range len(secret) {
					hidden[start+i] = true
				}
			}
		}
	}
	return hidden
}

// modelLine masks a line, and returns the verdicts that are left.
func modelLine(line string, hidden []bool) (string, []bool) {
	out := ""
	for i := range len(line) {
		switch {
		case !hidden[i]:
			out += line[i : i+1]
		case i == 0 || !hidden[i-1]:
			out += Mask
		}
	}
	return out, hidden[len(line):]
}

// With two letters, secrets overlap themselves, each other and the public values all the time.
func TestMaskingAgreesWithANaiveModel(t *testing.T) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, func(t *rapid.T) {
		secrets := rapid.SliceOfN(rapid.StringMatching(`[AB]{6,10}`), 1, 6).Draw(t, "secrets")
		around := rapid.StringMatching(`[AB]{0,3}`)
		public := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) string {
			return around.Draw(t, "before") + rapid.SampledFrom(secrets).Draw(t, "inside") + around.Draw(t, "after")
		}), 0, 2).Draw(t, "public")
		word := rapid.OneOf(rapid.SampledFrom(slices.Concat(secrets, public)), rapid.StringMatching(`[ABx]{0,8}`))
		text := strings.Join(rapid.SliceOfN(word, 1, 12).Draw(t, "words"), "")
		lines := cutAnywhere(t, text)
		wrapped := strings.Join(lines, "\n") + "\n"

		var out strings.Builder
		log := New(&out)
		early := rapid.IntRange(0, len(secrets)).Draw(t, "early")
		log.Secret(secrets[:early]...)
		log.Public(public...)
		log.Secret(secrets[early:]...)

		var want []string
		hidden := model(text, secrets, public)
		for _, line := range lines {
			line, hidden = modelLine(line, hidden)
			want = append(want, line)
		}
		if got := log.Redact(wrapped); got != strings.Join(want, "\n")+"\n" {
			t.Fatalf("Redact gives %q, want %q", got, want)
		}

		stream := log.Stream()
		writer := Lines{Each: stream.Line}
		for _, write := range cutAnywhere(t, wrapped) {
			_, _ = writer.Write([]byte(write))
		}
		stream.Close()
		got := strings.Split(strings.TrimSuffix(out.String(), "\n"), "\n")
		if len(got) != len(lines) {
			t.Fatalf("the stream gives %q, want %q", got, want)
		}
		hidden = model(text, secrets, public)
		for i, line := range lines {
			if !slices.Contains(allowedInAStream(line, hidden), got[i]) {
				t.Fatalf("the stream gives %q, want %q", got, want)
			}
			hidden = hidden[len(line):]
		}
	})
}

// allowedInAStream returns the line as the model masks it, and with up to holdFrom-1 of its last bytes shown:
// a stream writes those before the next line gives them away.
func allowedInAStream(line string, hidden []bool) []string {
	var allowed []string
	verdicts := slices.Clone(hidden)
	for shown := range min(holdFrom, len(line)+1) {
		if shown > 0 {
			verdicts[len(line)-shown] = false
		}
		masked, _ := modelLine(line, verdicts)
		allowed = append(allowed, masked)
		if len(hidden) == len(line) || !hidden[len(line)] { // no secret goes on in the next line
			break
		}
	}
	return allowed
}

func cutAnywhere(t *rapid.T, text string) []string {
	cuts := rapid.SliceOfN(rapid.IntRange(0, len(text)), 0, 8).Draw(t, "cuts")
	slices.Sort(cuts)
	var parts []string
	start := 0
	for _, end := range append(cuts, len(text)) {
		parts, start = append(parts, text[start:end]), end
	}
	return parts
}

// longText has lines of capitals, with characters that each spelling changes.
func longText(size, lineLength int) string {
	const letters = `ABCDEFGHIJKLMNOPQRSTUVWXYZABCDEFGHIJKLMNOPQRSTUVWXYZ/"`
	random := rand.New(rand.NewPCG(1, 1))
	text := make([]byte, size)
	for i := range text {
		text[i] = letters[random.IntN(len(letters))]
		if i%lineLength == lineLength-1 {
			text[i] = '\n'
		}
	}
	return string(text)
}

func TestLongSecretsAreMaskedWhole(t *testing.T) {
	for _, size := range []int{3 * maxPattern, hugeSecret} {
		secret := longText(size, 64)
		for name, shown := range map[string]string{
			"as it is":  secret,
			"rewrapped": strings.ReplaceAll(squeeze(secret), "A", "A\n  "),
			"quoted":    unquoted(strconv.Quote(secret)),
			"in a URL":  url.QueryEscape(strings.TrimSpace(secret)),
			"in a diff": "+ " + strings.ReplaceAll(secret, "\n", "\n+ "),
		} {
			log := New(io.Discard)
			log.Secret(secret)
			var out strings.Builder
			if err := log.Copy(&out, strings.NewReader("before "+shown+" after")); err != nil {
				t.Fatal(err)
			}
			left := squeeze(strings.NewReplacer(Mask, "", "+", "", `\n`, "").Replace(out.String()))
			if left != "beforeafter" {
				t.Errorf("%d bytes, %s: %d bytes are left: %.80q", size, name, len(left), left)
			}
		}
	}
}

func TestManyLongSecretsAreEachMaskedWhole(t *testing.T) {
	text := longText(2*hugeTotal, longSecret+1)
	log := New(io.Discard)
	secrets := strings.Fields(text)
	log.Secret(secrets...)
	for _, secret := range []string{secrets[0], secrets[len(secrets)-2]} {
		if got := log.Redact("before " + secret + " after"); got != "before "+Mask+" after" {
			t.Errorf("%d bytes are left: %.80q", len(got), got)
		}
	}
	if log.known.speltOut > hugeTotal+longSecret {
		t.Errorf("%d bytes were spelt out before any had turned up", log.known.speltOut)
	}
}

func TestCopyKeepsLongLines(t *testing.T) {
	log := New(io.Discard)
	log.Secret("hunter2-xyz")
	for cut := range len("hunter2-xyz") + 1 {
		start := strings.Repeat(".", maxPart-cut)
		var out strings.Builder
		if err := log.Copy(&out, strings.NewReader(start+"hunter2-xyz")); err != nil {
			t.Fatal(err)
		}
		if rest := strings.TrimPrefix(out.String(), start); rest != Mask+"\n" && rest != Mask+Mask+"\n" {
			t.Errorf("cut after %d bytes: got %.80q", cut, rest)
		}
	}
}

func BenchmarkSecretsAndLines(b *testing.B) {
	for _, count := range []int{1000, 10_000, 100_000} {
		secrets := strings.Fields(longText(33*count, 33))
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			for b.Loop() {
				log := New(io.Discard)
				log.Secret(secrets...)
				stream := log.Stream()
				for _, secret := range secrets {
					stream.Line(`      + input  = "` + secret + `"`)
				}
				stream.Close()
			}
		})
	}
}
