package saved

import (
	"bufio"
	"compress/gzip"
	"encoding/base64"
	"errors"
	"io"

	"filippo.io/age"

	"terraform-resource/pkg/internal/diagnose"
)

// workFactor makes scrypt take 32 MiB, where age's default takes 256.
const workFactor = 15

// seal writes in base64 what write produces, encrypted unless key is nil.
func seal(w io.Writer, key age.Recipient, write func(io.Writer) error) error {
	encoder := base64.NewEncoder(base64.StdEncoding, w)
	if key == nil {
		if err := write(encoder); err != nil {
			return err
		}
		return encoder.Close()
	}
	encrypter, err := age.Encrypt(encoder, key)
	if err != nil {
		return err
	}
	if err := write(encrypter); err != nil {
		return err
	}
	if err := encrypter.Close(); err != nil {
		return err
	}
	return encoder.Close()
}

func compress(w io.Writer, r io.Reader) error {
	zipper := gzip.NewWriter(w)
	if _, err := io.Copy(zipper, r); err != nil {
		return err
	}
	return zipper.Close()
}

// sealed is an output as seal wrote it. Its key is nil if it is in clear.
type sealed struct {
	name    string
	value   Source
	key     age.Identity
	gzipped bool
}

// open returns the content. Every error, also one of the reader, is a *diagnose.Problem.
func (s sealed) open() (io.Reader, error) {
	// The decoder asks for a kilobyte at a time.
	r := base64.NewDecoder(base64.StdEncoding, bufio.NewReaderSize(whole(s.value), 64<<10))
	var err error
	if s.key != nil {
		r, err = age.Decrypt(r, s.key)
	}
	if errors.As(err, new(*age.NoIdentityMatchError)) && s.name == manifestOutput {
		return nil, &diagnose.Problem{
			Summary: "`plan_encryption_key` is not the key that the saved plan was encrypted with",
			Advice:  "Give every step the same `plan_encryption_key`. If the key has changed, run the plan job again.",
		}
	}
	if err != nil {
		// age quotes what it could not parse, which may be a plan in clear.
		return nil, damaged(s.name, errors.New("it has no valid age header"))
	}
	if s.gzipped {
		if r, err = gzip.NewReader(r); err != nil {
			return nil, damaged(s.name, err)
		}
	}
	return outputReader{name: s.name, r: r}, nil
}

func (s sealed) copyTo(w io.Writer) error {
	r, err := s.open()
	if err != nil {
		return err
	}
	_, err = io.Copy(w, r)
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

func passphraseKey(passphrase string) (age.Identity, error) {
	if passphrase == "" {
		return nil, &diagnose.Problem{
			Summary: "the saved plan is encrypted, and `plan_encryption_key` is not set",
			Advice:  "Set `plan_encryption_key` under `source`, so that the plan, the get and the apply all have it.",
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
