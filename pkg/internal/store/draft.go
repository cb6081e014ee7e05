package store

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"io"
	"os"

	"terraform-resource/pkg/internal/engine"
	"terraform-resource/pkg/internal/jsonscan"
)

// draft is a state on its way to a bucket. It can be tens of megabytes, so one in a file is read from there.
type draft struct {
	content io.ReaderAt
	size    int64
	sum     [sha256.Size]byte
	// file is where the user can find it, or "".
	file  string
	close func()
}

func draftOf(unsaved engine.Unsaved) draft {
	text := unsaved.Text
	return draft{content: bytes.NewReader(text), size: int64(len(text)), sum: sha256.Sum256(text), file: unsaved.File, close: func() {}}
}

// openDraft takes a missing file for an empty one, since both mean "no state".
func openDraft(file string) (draft, error) {
	in, err := os.Open(file)
	if errors.Is(err, os.ErrNotExist) {
		return draftOf(engine.Unsaved{}), nil
	} else if err != nil {
		return draft{}, err
	}
	hash := sha256.New()
	size, err := io.Copy(hash, in)
	if err != nil {
		return draft{}, errors.Join(err, in.Close())
	}
	return draft{content: in, size: size, sum: [sha256.Size]byte(hash.Sum(nil)), file: file, close: func() { in.Close() }}, nil
}

// reader starts from the first byte at each call.
func (d draft) reader() io.ReadSeeker { return io.NewSectionReader(d.content, 0, d.size) }

func (d draft) isCutShort() bool { return jsonscan.New(d.reader()).Skip() != nil }
