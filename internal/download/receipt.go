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

// receipt finds out what became of an archive. hc-install drops every error
// that follows the start of the transfer: it reports a wrong checksum only to
// its logger, and a program half written to a full disk not at all.
type receipt struct {
	// failure is what hc-install logged.
	failure error
	archive bytes.Buffer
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

// watch keeps a copy of the archive as it passes.
func (r *receipt) watch(body io.ReadCloser) io.ReadCloser {
	return struct {
		io.Reader
		io.Closer
	}{io.TeeReader(body, &r.archive), body}
}

// confirm makes sure that every file of the archive is in dir, whole.
func (r *receipt) confirm(dir string) error {
	if r.failure != nil {
		return r.failure
	}
	archive, err := zip.NewReader(bytes.NewReader(r.archive.Bytes()), int64(r.archive.Len()))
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
