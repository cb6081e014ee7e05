package backend

import (
	"bytes"
	"io"
	"os"
)

// spool holds what an engine prints in a file, since a state can be large, and
// in memory once the disk is full. An engine that is given the file itself
// ignores a failed write, and its state would look damaged or absent.
type spool struct {
	// file is nil once the content is in memory.
	file   *os.File
	size   int64
	memory bytes.Buffer
}

func newSpool(dir string) *spool {
	file, err := os.CreateTemp(dir, "pulled-*.tfstate")
	if err != nil {
		return &spool{}
	}
	return &spool{file: file}
}

func (s *spool) Write(p []byte) (int, error) {
	if s.file == nil {
		return s.memory.Write(p)
	}
	if n, err := s.file.Write(p); err == nil {
		s.size += int64(n)
		return n, nil
	}
	if _, err := s.memory.ReadFrom(s.content()); err != nil {
		return 0, err
	}
	s.removeFile()
	return s.memory.Write(p)
}

// content reads from the start.
func (s *spool) content() *io.SectionReader {
	if s.file == nil {
		return io.NewSectionReader(bytes.NewReader(s.memory.Bytes()), 0, int64(s.memory.Len()))
	}
	return io.NewSectionReader(s.file, 0, s.size)
}

func (s *spool) removeFile() {
	if s.file != nil {
		_ = s.file.Close() // its content is no longer needed
		_ = os.Remove(s.file.Name())
		s.file = nil
	}
}
