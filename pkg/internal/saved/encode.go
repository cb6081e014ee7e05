package saved

import (
	"bufio"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"strings"

	"filippo.io/age"

	"terraform-resource/pkg/internal/state"
)

const (
	// plan_manifest is FORMAT:PROTECTION:BASE64.
	plainProtection = "plain"
	ageProtection   = "age"
)

// Forms are the three forms in which the engine gives a plan.
type Forms struct {
	File, JSON io.Reader
	Text       Source
}

// Encode streams a state that holds the plan in its outputs. It fills in
// m.Format and m.Checksum, and fails if m has a different checksum already.
//
// With a passphrase, the manifest is encrypted with it and holds a new key for
// the other two outputs, so that scrypt runs once.
func Encode(w io.Writer, m Manifest, forms Forms, passphrase string) error {
	var contentKey, manifestKey age.Recipient
	identity, protection := "", plainProtection
	if passphrase != "" {
		key, err := age.GenerateX25519Identity()
		if err != nil {
			return err
		}
		scrypt, err := age.NewScryptRecipient(passphrase)
		if err != nil {
			return err
		}
		scrypt.SetWorkFactor(workFactor)
		contentKey, manifestKey = key.Recipient(), scrypt
		identity, protection = key.String(), ageProtection
	}

	outputs := []struct {
		name, prefix string
		key          age.Recipient
		write        func(io.Writer) error
	}{
		{planOutput, "", contentKey, func(w io.Writer) error {
			hash := sha256.New()
			if _, err := io.Copy(io.MultiWriter(w, hash), forms.File); err != nil {
				return err
			}
			checksum := hex.EncodeToString(hash.Sum(nil))
			if m.Checksum != "" && m.Checksum != checksum {
				return fmt.Errorf("the plan file has checksum %s, not %s", checksum, m.Checksum)
			}
			m.Format, m.Checksum = Format, checksum
			return nil
		}},
		{jsonOutput, "", contentKey, func(w io.Writer) error { return compress(w, forms.JSON) }},
		{manifestOutput, fmt.Sprintf("%d:%s:", Format, protection), manifestKey, func(w io.Writer) error {
			return writeManifest(w, m, forms.Text, identity)
		}},
	}

	// out remembers a write error until Flush.
	out := bufio.NewWriterSize(w, 64<<10)
	fmt.Fprint(out, head(newLineage(), 1))
	if err := writeLabel(out, m.Label); err != nil {
		return err
	}
	for i, output := range outputs {
		if i > 0 {
			fmt.Fprint(out, ",")
		}
		fmt.Fprintf(out, `%q:{"value":"%s`, output.name, output.prefix)
		if err := seal(out, output.key, output.write); err != nil {
			return fmt.Errorf("writing %s of the saved plan: %w", output.name, err)
		}
		fmt.Fprint(out, `","type":"string","sensitive":true}`)
	}
	fmt.Fprint(out, `},"resources":[]}`+"\n")
	return out.Flush()
}

// head is the start of a saved plan's state, up to and including the brace that opens its outputs.
func head(lineage string, serial uint64) string {
	return fmt.Sprintf(`{"version":4,"terraform_version":"0.13.0","serial":%d,"lineage":%s,"outputs":{`, serial, state.JSON(lineage))
}

// Succeed copies what Encode wrote, with the lineage and the serial that make it the next state after previous.
// Unless it is forced, the engine pushes a state only over an earlier one of the same lineage.
func Succeed(w io.Writer, encoded io.Reader, previous *state.Snapshot) error {
	in := bufio.NewReader(encoded)
	for range 2 { // the head ends at its second brace
		if _, err := in.ReadString('{'); err != nil {
			return err
		}
	}
	_, err := io.Copy(w, io.MultiReader(strings.NewReader(head(previous.Lineage, previous.Serial+1)), in))
	return err
}

func newLineage() string {
	var b [16]byte
	_, _ = rand.Read(b[:]) // documented never to fail
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}
