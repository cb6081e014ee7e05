package plan

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"

	"filippo.io/age"

	"terraform-resource/pkg/internal/diagnose"
)

// The causes of the Problems that Decode returns, for errors.Is.
var (
	ErrNoPlan      = errors.New("the state holds no plan")
	ErrMissingKey  = errors.New("the plan is encrypted")
	ErrWrongKey    = errors.New("the key does not open the plan")
	ErrNewerFormat = errors.New("the plan has a newer format")
	ErrDamaged     = errors.New("the plan is damaged")
)

// Saved is a stored plan. It refers to the bytes that it was decoded from.
type Saved struct {
	// Manifest is nil for a plan that the predecessor saved.
	Manifest *Manifest
	// Checksum is the SHA-256 of the plan file, in hex.
	Checksum string
	// Encrypted is false for a plan stored in clear, whatever passphrase was given.
	Encrypted bool

	plan, json []byte
	bare       bool // plan is the file itself, and not base64
	key        age.Identity
}

// Raw wraps a bare plan file, as the predecessor stores it in `storage` mode.
func Raw(planFile []byte) *Saved {
	sum := sha256.Sum256(planFile)
	return &Saved{Checksum: hex.EncodeToString(sum[:]), plan: planFile, bare: true}
}

// Decode opens a saved plan, ours or the predecessor's, and verifies its
// checksum. The caller must not change stateJSON afterwards.
func Decode(stateJSON []byte, passphrase string) (*Saved, error) {
	outputs, err := planOutputs(stateJSON)
	if err != nil {
		return nil, damaged("the state that holds it", err)
	}
	saved := &Saved{plan: outputs[planOutput], json: outputs[jsonOutput]}
	if manifest, ok := outputs[manifestOutput]; ok {
		if err := saved.openManifest(manifest, passphrase); err != nil {
			return nil, err
		}
	} else if saved.plan == nil {
		return nil, &diagnose.Problem{
			Summary: "there is no saved plan in the state that should hold one",
			Advice:  "Save one with `plan_only: true`.",
			Err:     ErrNoPlan,
		}
	}
	if len(saved.plan) == 0 && saved.Manifest == nil {
		return nil, damaged(planOutput, errors.New("it is empty"))
	}

	hash := sha256.New()
	if err := saved.WritePlan(hash); err != nil {
		return nil, err
	}
	saved.Checksum = hex.EncodeToString(hash.Sum(nil))
	if saved.Manifest != nil && saved.Manifest.Checksum != saved.Checksum {
		return nil, damaged(planOutput, errors.New("it does not have the checksum that was saved with it"))
	}
	return saved, nil
}

// planOutputs returns the values of the three outputs as slices of stateJSON.
func planOutputs(stateJSON []byte) (map[string][]byte, error) {
	outputs := map[string][]byte{}
	s := newScanner(bytes.NewReader(stateJSON))
	err := s.object(func(key string) error {
		if key != "outputs" {
			return s.skip()
		}
		return s.object(func(name string) error {
			if name != planOutput && name != jsonOutput && name != manifestOutput {
				return s.skip()
			}
			return s.object(func(key string) error {
				if key != "value" {
					return s.skip()
				}
				if c, _ := s.peek(); c != '"' {
					return fmt.Errorf("%s is not a string", name)
				}
				start := s.offset
				err := s.skip()
				if err == nil {
					outputs[name], err = unquote(stateJSON[start:s.offset])
				}
				return err
			})
		})
	})
	return outputs, err
}

// unquote copies only if a backend has escaped the text, which engines do not.
func unquote(quoted []byte) ([]byte, error) {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1], nil
	}
	var text string
	if json.Unmarshal(quoted, &text) != nil {
		return nil, errSyntax
	}
	return []byte(text), nil
}

func (s *Saved) openManifest(value []byte, passphrase string) error {
	prefix, rest, _ := bytes.Cut(value, []byte(":"))
	protection, body, _ := bytes.Cut(rest, []byte(":"))
	format, err := strconv.Atoi(string(prefix[:min(len(prefix), 10)]))
	if err == nil && format > Format {
		return &diagnose.Problem{
			Summary: fmt.Sprintf("the saved plan has format %d, and this release of the resource reads formats up to %d", format, Format),
			Advice:  "Use the same release of the resource in both jobs, or run the plan job again with this one.",
			Err:     ErrNewerFormat,
		}
	}
	s.Encrypted = string(protection) == ageProtection
	if format < 1 || !s.Encrypted && string(protection) != plainProtection {
		return damaged(manifestOutput, errors.New("it does not start with a known format"))
	}

	var key age.Identity
	if s.Encrypted {
		if key, err = passphraseKey(passphrase); err != nil {
			return err
		}
	}
	r, err := unseal(body, key)
	if errors.As(err, new(*age.NoIdentityMatchError)) {
		return &diagnose.Problem{
			Summary: "`plan_encryption_key` is not the key that the saved plan was encrypted with",
			Advice:  "Give every step the same `plan_encryption_key`. If the key has changed, run the plan job again.",
			Err:     ErrWrongKey,
		}
	}
	if err != nil {
		return damaged(manifestOutput, err)
	}
	h, err := readManifest(r, len(body))
	if err != nil {
		return damaged(manifestOutput, err)
	}
	s.Manifest = &h.Manifest
	if s.Encrypted {
		if s.key, err = age.ParseX25519Identity(h.Identity); err != nil {
			return damaged(manifestOutput, errors.New("it has no valid key for the other outputs"))
		}
	}
	return nil
}

func passphraseKey(passphrase string) (age.Identity, error) {
	if passphrase == "" {
		return nil, &diagnose.Problem{
			Summary: "the saved plan is encrypted, and `plan_encryption_key` is not set",
			Advice:  "Set `plan_encryption_key` under `source`, so that the plan, the get and the apply all have it.",
			Err:     ErrMissingKey,
		}
	}
	key, err := age.NewScryptIdentity(passphrase)
	if err != nil {
		return nil, err
	}
	// A damaged header must not be able to ask for gigabytes.
	key.SetMaxWorkFactor(workFactor + 3)
	return key, nil
}

func unseal(value []byte, key age.Identity) (io.Reader, error) {
	r := base64.NewDecoder(base64.StdEncoding, bytes.NewReader(value))
	if key == nil {
		return r, nil
	}
	decrypted, err := age.Decrypt(r, key)
	if err != nil && !errors.As(err, new(*age.NoIdentityMatchError)) {
		// age quotes what it could not parse, which may be a plan in clear.
		return nil, errors.New("it has no valid age header")
	}
	return decrypted, err
}

// HasJSON reports whether the plan was saved with its JSON form.
func (s *Saved) HasJSON() bool { return len(s.json) > 0 }

// WritePlan writes the engine's plan file.
func (s *Saved) WritePlan(w io.Writer) error {
	if s.bare {
		_, err := w.Write(s.plan)
		return err
	}
	r, err := unseal(s.plan, s.key)
	if err != nil {
		return damaged(planOutput, err)
	}
	_, err = io.Copy(w, outputReader{planOutput, r})
	return err
}

// WriteJSON writes the engine's JSON form of the plan.
func (s *Saved) WriteJSON(w io.Writer) error {
	if !s.HasJSON() {
		return &diagnose.Problem{
			Summary: "the plan was saved without its JSON form",
			Advice:  "Run the plan job again with this release of the resource.",
		}
	}
	r, err := unseal(s.json, s.key)
	if err == nil {
		r, err = gzip.NewReader(r)
	}
	if err != nil {
		return damaged(jsonOutput, err)
	}
	_, err = io.Copy(w, outputReader{jsonOutput, r})
	return err
}

// outputReader tells damage apart from a failure of the writer that it is copied to.
type outputReader struct {
	name string
	r    io.Reader
}

func (o outputReader) Read(p []byte) (int, error) {
	n, err := o.r.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = damaged(o.name, err)
	}
	return n, err
}

func damaged(part string, cause error) error {
	return &diagnose.Problem{
		Summary: "the saved plan is damaged",
		Details: []string{fmt.Sprintf("%s: %v", part, cause)},
		Advice:  "Run the plan job again to replace it.",
		Err:     ErrDamaged,
	}
}
