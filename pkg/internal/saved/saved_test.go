package saved

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"terraform-resource/internal/assert"
	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/plan"
	"terraform-resource/pkg/internal/plan/plantest"
)

const (
	fixturePassphrase = "fixture passphrase"
	samplePlan        = "PK\x03\x04 the plan file \xff\x00"
	sampleText        = "Plan: 1 to add, 0 to change, 1 to destroy.\n"
	sampleJSON        = `{"format_version":"1.2", "big":12345678901234567890}` + "\n"
)

// sample is what the fixtures in testdata hold. They are never written again:
// every release must open them.
func sample() Manifest {
	none := []string{}
	return Manifest{
		Format: 1, Checksum: fmt.Sprintf("%x", sha256.Sum256([]byte(samplePlan))),
		Action: "apply", Engine: "terraform", EngineVersion: "1.15.5", Lineage: "the-lineage", Serial: 7,
		Backend: map[string]string{"type": "s3", "bucket": "states"},
		Build:   Build{Team: "main", Pipeline: "infra", Job: "plan", Name: "12", ID: "345", URL: "https://ci.example.com/builds/345"},
		Created: time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC),
		Inputs: plan.Inputs{
			Root: "repo/tf", Modules: []string{"repo/tf"},
			Files: []plan.File{
				{Path: "repo/tf/big.bin", Mode: 0o644, SHA256: "aa", Optional: true},
				{Path: "repo/tf/empty", Mode: 0o600, SHA256: "bb", Kept: true, Content: []byte{}},
				{Path: "repo/tf/main.tf", Mode: 0o644, SHA256: "cc", Kept: true, Content: []byte("# main\n")},
			},
			Absent: []string{"repo/tf/extra.yml"}, Ignored: []string{"repo/tf/key.json"},
			Sets:      []plan.FileSet{{Dir: "repo/tf/files", Pattern: "**/*.txt", Guessed: true}},
			Generated: []plan.File{{Path: "repo/tf/app.zip", Mode: 0o755, SHA256: "dd", Kept: true, Content: []byte{0, 1, 0xff}}},
			Lock:      &plan.File{Path: "repo/tf/.terraform.lock.hcl", Mode: 0o644, SHA256: "ee", Kept: true, Content: []byte("# lock\n")},
		},
		Summary: plan.Summary{
			HasChanges: true, Replace: []string{"a.new"}, Move: []string{"a.new"}, MovedFrom: map[string]string{"a.new": "a.old"},
			Create: none, Update: none, Delete: none, Import: none, Forget: none, Drifted: none, Outputs: none,
		},
	}
}

func forms(file io.Reader) Forms {
	return Forms{File: file, JSON: strings.NewReader(sampleJSON), Text: strings.NewReader(sampleText)}
}

func storedOutputs(state []byte) map[string][]byte {
	found, _ := planOutputs(bytes.NewReader(state))
	values := map[string][]byte{}
	for name, value := range found {
		values[name], _ = io.ReadAll(whole(value))
	}
	return values
}

func encode(t *testing.T, m Manifest, passphrase string) []byte {
	t.Helper()
	var state bytes.Buffer
	if err := Encode(&state, m, forms(strings.NewReader(samplePlan)), passphrase); err != nil {
		t.Fatal(err)
	}
	return state.Bytes()
}

func open(t *testing.T, state []byte, passphrase string) *Plan {
	t.Helper()
	saved, err := Decode(bytes.NewReader(state), passphrase)
	if err != nil {
		t.Fatal(err)
	}
	var file, planJSON strings.Builder
	if err := errors.Join(saved.WritePlan(&file), saved.WriteJSON(&planJSON)); err != nil {
		t.Fatal(err)
	}
	assert.Equal(t, []string{file.String(), planJSON.String(), saved.Checksum}, []string{samplePlan, sampleJSON, sample().Checksum})
	return saved
}

func checkSample(t *testing.T, state []byte, passphrase string) {
	t.Helper()
	saved := open(t, state, passphrase)
	assert.Equal(t, *saved.Manifest, sample())
	var text strings.Builder
	assert.Equal(t, saved.WriteText(&text), nil)
	assert.Equal(t, text.String(), sampleText)
	assert.Equal(t, saved.Encrypted, passphrase != "")
}

func TestFormat1StillOpens(t *testing.T) {
	plain := plantest.Read(t, "testdata/format-1.tfstate")
	checkSample(t, plain, "")
	checkSample(t, plantest.Read(t, "testdata/format-1-encrypted.tfstate"), fixturePassphrase)
	checkSample(t, bytes.ReplaceAll(plain, []byte("/"), []byte(`\/`)), "")
	assert.Equal(t, open(t, plain, "a key that it does not need").Encrypted, false)
}

func predecessorState() []byte {
	var zipped bytes.Buffer
	_ = compress(&zipped, strings.NewReader(sampleJSON))
	return fmt.Appendf(nil, `{"version": 4, "outputs": {
		"plan_content": {"value": %q, "type": "string", "sensitive": true},
		"plan_content_json": {"value": %q, "type": "string", "sensitive": true}},
		"resources": [{"type": "stateful_string", "instances": [{"attributes": {"desired": %[1]q}}]}]}`,
		base64.StdEncoding.EncodeToString([]byte(samplePlan)), base64.StdEncoding.EncodeToString(zipped.Bytes()))
}

func TestPredecessorsPlans(t *testing.T) {
	assert.Equal(t, open(t, predecessorState(), "").Manifest, nil)

	theirs := storedOutputs(predecessorState())
	ours := storedOutputs(encode(t, sample(), ""))
	delete(ours, manifestOutput)
	assert.Equal(t, ours, theirs)

	raw, err := Decode(strings.NewReader(samplePlan), "")
	if err != nil {
		t.Fatal(err)
	}
	var file strings.Builder
	if err := raw.WritePlan(&file); err != nil || raw.HasJSON() || raw.WriteJSON(io.Discard) == nil {
		t.Errorf("WritePlan: %v, HasJSON: %v", err, raw.HasJSON())
	}
	assert.Equal(t, []string{file.String(), raw.Checksum}, []string{samplePlan, sample().Checksum})
	if _, _, ok := Prior(strings.NewReader(samplePlan), int64(len(samplePlan))); ok {
		t.Error("Prior read a file that is no zip")
	}
}

func TestEncryptionCoversEveryOutput(t *testing.T) {
	outputs := storedOutputs(encode(t, sample(), fixturePassphrase))
	for name, stanza := range map[string]string{planOutput: "X25519", jsonOutput: "X25519", manifestOutput: "scrypt"} {
		data, _ := base64.StdEncoding.DecodeString(strings.TrimPrefix(string(outputs[name]), "1:age:"))
		if !bytes.HasPrefix(data, []byte("age-encryption.org/v1\n-> "+stanza)) {
			t.Errorf("%s starts with %.40q", name, data)
		}
	}
}

func TestDecodeNamesEachFault(t *testing.T) {
	plain, encrypted := string(encode(t, sample(), "")), string(encode(t, sample(), fixturePassphrase))
	flip := func(state, output string) string {
		outputs := storedOutputs([]byte(state))
		value := bytes.Clone(outputs[output])
		if i := len(value) - 8; value[i] == 'A' {
			value[i] = 'B'
		} else {
			value[i] = 'A'
		}
		return strings.Replace(state, string(outputs[output]), string(value), 1)
	}
	for name, c := range map[string]struct {
		state, passphrase string
		want              string
	}{
		"missing key":        {encrypted, "", "`plan_encryption_key` is not set"},
		"wrong key":          {encrypted, "another", "is not the key"},
		"newer format":       {strings.Replace(plain, `"1:plain:`, `"2:other:`, 1), "", "has format 2"},
		"no plan":            {`{"version":4,"outputs":{"url":{"value":1}}}`, "", "there is no saved plan"},
		"empty":              {"", "", "is damaged"},
		"cut short":          {plain[:len(plain)/2], "", "is damaged"},
		"not a string":       {`{"outputs":{"plan_content":{"value":[1]}}}`, "", "is damaged"},
		"plan":               {flip(plain, planOutput), "", "is damaged"},
		"JSON":               {flip(plain, jsonOutput), "", "is damaged"},
		"manifest":           {flip(plain, manifestOutput), "", "is damaged"},
		"encrypted plan":     {flip(encrypted, planOutput), fixturePassphrase, "is damaged"},
		"encrypted manifest": {flip(encrypted, manifestOutput), fixturePassphrase, "is damaged"},
	} {
		saved, err := Decode(strings.NewReader(c.state), c.passphrase)
		if err == nil {
			err = saved.WriteJSON(io.Discard)
		}
		problem, ok := errors.AsType[*diagnose.Problem](err)
		if !ok || !strings.Contains(problem.Summary, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}
}

func TestEncodeRefusesAnotherPlansChecksum(t *testing.T) {
	if Encode(io.Discard, sample(), forms(strings.NewReader("another plan")), "") == nil {
		t.Error("no error")
	}
}

func TestHolds(t *testing.T) {
	assert.Equal(t, Holds([]string{planOutput, jsonOutput, manifestOutput}, nil), true)
	assert.Equal(t, Holds([]string{planOutput, jsonOutput}, []string{"stateful_string", "stateful_string"}), true)
	assert.Equal(t, Holds([]string{planOutput}, []string{"aws_instance"}), false)
	assert.Equal(t, Holds([]string{planOutput, "url"}, nil), false)
	assert.Equal(t, Holds(nil, nil), false)
}

func TestLargePlansAreNotCopied(t *testing.T) {
	const size, budget = 50 << 20, 8 << 20
	noise := func() io.Reader { return io.LimitReader(rand.NewChaCha8([32]byte{}), size) }
	planJSON := `{"format_version":"1.2","resource_changes":[{"address":"a.b","change":{"actions":["create"],"after":{"x":"` +
		strings.Repeat("x", size) + `"}}}]}`
	state := bytes.NewBuffer(make([]byte, 0, size*3/2))

	used := assert.Allocated(func() {
		s, err := plan.Summarize(strings.NewReader(planJSON))
		assert.Equal(t, s.Create, []string{"a.b"})
		if err := errors.Join(err, Encode(state, Manifest{}, forms(noise()), "")); err != nil {
			t.Fatal(err)
		}
		saved, err := Decode(bytes.NewReader(state.Bytes()), "")
		if err != nil {
			t.Fatal(err)
		}
		if err := saved.WritePlan(io.Discard); err != nil {
			t.Fatal(err)
		}
	})
	if used > budget {
		t.Errorf("allocated %d MiB for a plan of %d MiB", used>>20, size>>20)
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(plantest.Read(f, "testdata/format-1.tfstate"), "")
	f.Add(plantest.Read(f, "testdata/format-1-encrypted.tfstate"), fixturePassphrase)
	f.Add(predecessorState(), "")
	f.Add([]byte(`{"outputs":{"plan_manifest":{"value":"1:age:"},"plan_content":{"value":"\u0041"}}}`), "k")
	f.Fuzz(func(t *testing.T, state []byte, passphrase string) {
		saved, err := Decode(bytes.NewReader(state), passphrase)
		if err == nil {
			hash := sha256.New()
			if err := saved.WritePlan(hash); err != nil || fmt.Sprintf("%x", hash.Sum(nil)) != saved.Checksum {
				t.Fatalf("Decode passed a plan that does not match its checksum: %v", err)
			}
			err = saved.WriteJSON(io.Discard)
		}
		if err != nil && !errors.As(err, new(*diagnose.Problem)) {
			t.Fatalf("unexplained error: %v", err)
		}
	})
}
