// Package saved is the stored form of a plan: a state whose outputs hold the
// engine's plan file, its JSON form and our manifest. It works on readers and
// writers, and touches no file or network.
package saved

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"filippo.io/age"

	"terraform-resource/pkg/internal/diagnose"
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

	file, json, manifest sealed
	// bareFile is set in place of file if no state surrounds the plan file.
	bareFile Source
}

// Decode opens a saved plan, ours or the predecessor's, and verifies its checksum.
func Decode(stored Source, passphrase string) (*Plan, error) {
	if isArchive(stored) {
		envelope, ok := enclosed(stored)
		if !ok { // the predecessor's `storage` mode keeps the bare file
			return verified(Plan{bareFile: stored})
		}
		stored = envelope
	}
	outputs, err := planOutputs(stored)
	if err != nil {
		return nil, damaged("the state that holds it", err)
	}
	if outputs[planOutput] == nil && outputs[manifestOutput] == nil {
		return nil, &diagnose.Problem{
			Summary: "there is no saved plan in the state that should hold one",
			Advice:  "Save one with `plan_only: true`.",
		}
	}
	var p Plan
	var contentKey age.Identity
	if value := outputs[manifestOutput]; value != nil {
		if p.manifest, err = sealedManifest(value, passphrase); err != nil {
			return nil, err
		}
		if p.Manifest, contentKey, err = readManifest(p.manifest); err != nil {
			return nil, err
		}
	}
	if outputs[planOutput] == nil || outputs[planOutput].Size() == 0 {
		return nil, damaged(planOutput, errors.New("it is empty"))
	}
	p.Encrypted = contentKey != nil
	p.file = sealed{name: planOutput, value: outputs[planOutput], key: contentKey}
	p.json = sealed{name: jsonOutput, value: outputs[jsonOutput], key: contentKey, gzipped: true}
	return verified(p)
}

func verified(p Plan) (*Plan, error) {
	hash := sha256.New()
	if err := p.WritePlan(hash); err != nil {
		return nil, err
	}
	p.Checksum = hex.EncodeToString(hash.Sum(nil))
	if p.Manifest != nil && p.Manifest.Checksum != p.Checksum {
		return nil, damaged(planOutput, errors.New("it does not have the checksum that was saved with it"))
	}
	return &p, nil
}

// sealedManifest reads the prefix of plan_manifest, which says how the rest is to be opened.
func sealedManifest(value Source, passphrase string) (sealed, error) {
	start, err := io.ReadAll(io.LimitReader(whole(value), 32))
	if err != nil {
		return sealed{}, err
	}
	number, rest, _ := strings.Cut(string(start), ":")
	protection, rest, _ := strings.Cut(rest, ":")
	format, err := strconv.Atoi(number)
	if err == nil && format > Format {
		return sealed{}, &diagnose.Problem{
			Summary: fmt.Sprintf("the saved plan has format %d, and this release of the resource reads formats up to %d", format, Format),
			Advice:  "Use the same release of the resource in both jobs, or run the plan job again with this one.",
		}
	}
	if format != Format || protection != ageProtection && protection != plainProtection {
		return sealed{}, damaged(manifestOutput, errors.New("it does not start with a known format"))
	}
	offset := int64(len(start) - len(rest))
	manifest := sealed{name: manifestOutput, value: io.NewSectionReader(value, offset, value.Size()-offset), gzipped: true}
	if protection == ageProtection {
		manifest.key, err = passphraseKey(passphrase)
	}
	return manifest, err
}

// HasJSON reports whether the plan was saved with its JSON form.
func (p *Plan) HasJSON() bool { return p.json.value != nil && p.json.value.Size() > 0 }

// WritePlan writes the engine's plan file.
func (p *Plan) WritePlan(w io.Writer) error {
	if p.bareFile == nil {
		return p.file.copyTo(w)
	}
	_, err := io.Copy(w, whole(p.bareFile))
	return err
}

// WriteJSON writes the engine's JSON form of the plan.
func (p *Plan) WriteJSON(w io.Writer) error {
	if !p.HasJSON() {
		return &diagnose.Problem{
			Summary: "the plan was saved without its JSON form",
			Advice:  "Run the plan job again with this release of the resource.",
		}
	}
	return p.json.copyTo(w)
}

// WriteText writes the engine's text for a plan that has a Manifest.
func (p *Plan) WriteText(w io.Writer) error {
	h, rest, err := readHeader(p.manifest)
	if err != nil {
		return err
	}
	_, err = io.CopyN(w, rest, h.TextSize)
	return err
}

func damaged(part string, cause error) error {
	return &diagnose.Problem{
		Summary: "the saved plan is damaged",
		Details: []string{fmt.Sprintf("%s: %v", part, cause)},
		Advice:  "Run the plan job again to replace it.",
	}
}
