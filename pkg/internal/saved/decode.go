// Package saved is the stored form of a plan: a state whose outputs hold the
// engine's plan file, its JSON form and our manifest. It works on readers and
// writers, and touches no file or network.
package saved

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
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

// Source is bytes that are read where they lie, since a plan can be larger than memory allows.
type Source interface {
	io.ReaderAt
	Size() int64
}

func whole(s Source) *io.SectionReader { return io.NewSectionReader(s, 0, s.Size()) }

// Plan is a stored plan. It goes on reading the Source that it was decoded from.
type Plan struct {
	// Manifest is nil for a plan that the predecessor saved.
	Manifest *Manifest
	// Checksum is the SHA-256 of the plan file, in hex.
	Checksum string
	// Encrypted is false for a plan stored in clear, whatever passphrase was given.
	Encrypted bool

	plan, json, manifest Source
	bare                 bool // plan is the file itself, and not base64
	key, manifestKey     age.Identity
}

// Decode opens a saved plan, ours or the predecessor's, and verifies its checksum.
func Decode(stored Source, passphrase string) (*Plan, error) {
	if isArchive(stored) {
		envelope, ok := enclosed(stored)
		if !ok { // the predecessor's `storage` mode keeps the bare file
			return (&Plan{plan: stored, bare: true}).verified()
		}
		stored = envelope
	}
	outputs, err := planOutputs(stored)
	if err != nil {
		return nil, damaged("the state that holds it", err)
	}
	saved := &Plan{plan: outputs[planOutput], json: outputs[jsonOutput]}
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
	if saved.plan == nil || saved.plan.Size() == 0 {
		return nil, damaged(planOutput, errors.New("it is empty"))
	}
	return saved.verified()
}

func (s *Plan) verified() (*Plan, error) {
	hash := sha256.New()
	if err := s.WritePlan(hash); err != nil {
		return nil, err
	}
	s.Checksum = hex.EncodeToString(hash.Sum(nil))
	if s.Manifest != nil && s.Manifest.Checksum != s.Checksum {
		return nil, damaged(planOutput, errors.New("it does not have the checksum that was saved with it"))
	}
	return s, nil
}

func (s *Plan) openManifest(value Source, passphrase string) error {
	start, err := io.ReadAll(io.LimitReader(whole(value), 32))
	if err != nil {
		return err
	}
	prefix, rest, _ := bytes.Cut(start, []byte(":"))
	protection, rest, _ := bytes.Cut(rest, []byte(":"))
	offset := int64(len(start) - len(rest))
	s.manifest = io.NewSectionReader(value, offset, value.Size()-offset)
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

	if s.Encrypted {
		if s.manifestKey, err = passphraseKey(passphrase); err != nil {
			return err
		}
	}
	r, err := unseal(s.manifest, s.manifestKey)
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
	h, err := readManifest(r, s.manifest.Size())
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
	return &onceIdentity{Identity: key}, nil
}

// onceIdentity spares a second reading of one file the time and memory of scrypt.
type onceIdentity struct {
	age.Identity
	fileKey []byte
}

func (o *onceIdentity) Unwrap(stanzas []*age.Stanza) (_ []byte, err error) {
	if o.fileKey == nil {
		o.fileKey, err = o.Identity.Unwrap(stanzas)
	}
	return o.fileKey, err
}

func unseal(value Source, key age.Identity) (io.Reader, error) {
	// The decoder asks for a kilobyte at a time.
	r := base64.NewDecoder(base64.StdEncoding, bufio.NewReaderSize(whole(value), 64<<10))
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
func (s *Plan) HasJSON() bool { return s.json != nil && s.json.Size() > 0 }

// WritePlan writes the engine's plan file.
func (s *Plan) WritePlan(w io.Writer) error {
	if s.bare {
		_, err := io.Copy(w, whole(s.plan))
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
func (s *Plan) WriteJSON(w io.Writer) error {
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

// WriteText writes the engine's text for a plan that has a Manifest.
func (s *Plan) WriteText(w io.Writer) error {
	r, err := unseal(s.manifest, s.manifestKey)
	if err != nil {
		return damaged(manifestOutput, err)
	}
	h, rest, err := readHeader(r)
	if err != nil {
		return damaged(manifestOutput, err)
	}
	_, err = io.CopyN(w, outputReader{manifestOutput, rest}, h.TextSize)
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
