// Package files writes, reads and removes files, which may be too large to hold in memory.
package files

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"os"
	"path/filepath"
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

// Copy fills a file with all that r holds.
func Copy(path string, mode os.FileMode, r io.Reader) error {
	return Write(path, mode, func(w io.Writer) error {
		_, err := io.Copy(w, r)
		return err
	})
}

// WriteTemp makes a private file that holds all of content, or leaves nothing.
// dir and pattern are as for os.CreateTemp, and the path that it returns is absolute.
func WriteTemp(dir, pattern string, content []byte) (string, error) {
	file, err := os.CreateTemp(dir, pattern)
	if err != nil {
		return "", err
	}
	_, err = file.Write(content)
	if err = errors.Join(err, file.Close()); err != nil {
		return "", errors.Join(err, os.Remove(file.Name()))
	}
	return filepath.Abs(file.Name())
}

// Remove removes a file, and succeeds if there is none.
func Remove(path string) error {
	err := os.Remove(path)
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	return err
}

// SHA256 returns the checksum of a file's content, in hex.
func SHA256(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	hash := sha256.New()
	if _, err := io.Copy(hash, file); err != nil {
		return "", err
	}
	return hex.EncodeToString(hash.Sum(nil)), nil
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
