package main

import (
	"archive/tar"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"io"
	"os"
	"time"
)

// file is one member of an archive, and where to read it.
type file struct {
	name, path string
	executable bool
}

// pack writes the files under the folder top, with nothing of the machine that
// packed them, and returns the archive's SHA-256.
func pack(path, top string, files []file, modified time.Time) ([]byte, error) {
	out, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	defer out.Close()
	hash := sha256.New()
	compressed := gzip.NewWriter(io.MultiWriter(out, hash))
	archive := tar.NewWriter(compressed)
	for _, f := range files {
		content, err := os.ReadFile(f.path)
		if err != nil {
			return nil, err
		}
		header := tar.Header{Name: top + "/" + f.name, Size: int64(len(content)), Mode: 0o644, ModTime: modified}
		if f.executable {
			header.Mode = 0o755
		}
		if err := archive.WriteHeader(&header); err != nil {
			return nil, err
		}
		if _, err := archive.Write(content); err != nil {
			return nil, err
		}
	}
	err = errors.Join(archive.Close(), compressed.Close(), out.Close())
	return hash.Sum(nil), err
}
