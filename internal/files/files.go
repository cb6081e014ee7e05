// Package files writes and reads files that may be too large to hold in memory.
package files

import (
	"errors"
	"io"
	"os"
)

// Private is the mode of a file that may hold a secret.
const Private = 0o600

// Write fills a file with what write produces.
func Write(path string, mode os.FileMode, write func(io.Writer) error) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, mode)
	if err != nil {
		return err
	}
	return errors.Join(write(file), file.Close())
}

// Sized is an open file that knows its size, as the reader of a zip archive needs.
type Sized struct {
	*io.SectionReader
	file *os.File
}

// Open opens a file for reading.
func Open(path string) (*Sized, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &Sized{io.NewSectionReader(file, 0, info.Size()), file}, nil
}

// Close cannot lose anything, since the file was only read.
func (s *Sized) Close() { _ = s.file.Close() }
