package download

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
)

// tailSize is ample for the table of contents of an archive with a few files.
const tailSize = 128 << 10

// receipt finds out what became of an archive. hc-install drops every error
// that follows the start of the transfer: it reports a wrong checksum only to
// its logger, and a program half written to a full disk not at all.
type receipt struct {
	// failure is what hc-install logged.
	failure error
	size    int64
	tail    []byte
}

// Write takes one line of hc-install's log.
func (r *receipt) Write(p []byte) (int, error) {
	switch line := strings.TrimSpace(string(p)); {
	case strings.HasPrefix(line, "checksum does not match"):
		r.failure = fmt.Errorf("%w: %s", ErrUnverified, line)
	case strings.HasPrefix(line, "failed to calculate hash"):
		r.failure = errors.New(line)
	}
	return len(p), nil
}

// watch keeps the end of an archive as it passes.
func (r *receipt) watch(archive io.ReadCloser) io.ReadCloser { return watched{archive, r} }

type watched struct {
	io.ReadCloser
	receipt *receipt
}

func (w watched) Read(p []byte) (int, error) {
	n, err := w.ReadCloser.Read(p)
	r := w.receipt
	r.size += int64(n)
	r.tail = append(r.tail, p[:n]...)
	if len(r.tail) > 8*tailSize {
		r.tail = append(r.tail[:0], r.tail[len(r.tail)-tailSize:]...)
	}
	return n, err
}

// ReadAt reads the archive, of which only the end is left.
func (r *receipt) ReadAt(p []byte, offset int64) (int, error) {
	return bytes.NewReader(r.tail).ReadAt(p, offset-(r.size-int64(len(r.tail))))
}

// confirm makes sure that every file of the archive is in dir, whole.
func (r *receipt) confirm(dir string) error {
	if r.failure != nil {
		return r.failure
	}
	archive, err := zip.NewReader(r, r.size)
	if err != nil {
		return fmt.Errorf("reading the archive: %w", err)
	}
	for _, file := range archive.File {
		info, err := os.Stat(filepath.Join(dir, file.Name))
		if err != nil || !info.Mode().IsRegular() || uint64(info.Size()) != file.UncompressedSize64 {
			return fmt.Errorf("%s was not unpacked whole; the disk may be full", file.Name)
		}
	}
	return nil
}
