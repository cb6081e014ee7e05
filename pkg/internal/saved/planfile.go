package saved

import (
	"archive/zip"
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"io"

	"terraform-resource/pkg/internal/jsonscan"
)

// Prior returns the lineage and serial of the state that a plan file was made
// from: the pair that the engine compares before it applies. The lineage is
// empty if there was no state yet. ok is false if the file cannot be read, as
// under OpenTofu's plan encryption.
func Prior(planFile io.ReaderAt, size int64) (lineage string, serial uint64, ok bool) {
	entry, err := openEntry(planFile, size, "tfstate")
	if err != nil {
		return "", 0, false
	}
	defer entry.Close()

	s := jsonscan.New(entry)
	// Every engine writes the serial and then the lineage, ahead of the resources.
	err = s.Pick(jsonscan.Members{
		"serial":  s.Into(&serial),
		"lineage": func() error { return cmp.Or(s.Decode(&lineage), jsonscan.ErrStop) },
	})
	return lineage, serial, errors.Is(err, jsonscan.ErrStop)
}

// EngineVersion returns the version of the engine that wrote a plan file. The
// file does not say whether that was Terraform or OpenTofu.
func EngineVersion(planFile io.ReaderAt, size int64) (string, bool) {
	version, _ := readPlanMessage(planFile, size)
	return version, version != ""
}

// IsDestroy reports whether a plan file says that it was made with -destroy.
// False proves nothing for an encrypted file, or for Terraform before 0.15,
// which does not record it.
func IsDestroy(planFile io.ReaderAt, size int64) bool {
	const destroyMode = 1
	_, mode := readPlanMessage(planFile, size)
	return mode == destroyMode
}

func openEntry(planFile io.ReaderAt, size int64, name string) (io.ReadCloser, error) {
	archive, err := zip.NewReader(planFile, size)
	if err != nil {
		return nil, err
	}
	return archive.Open(name)
}

// readPlanMessage streams past the changes in the plan's protobuf message to
// pick out two fields, which have the same numbers in all supported engines.
// It returns zero values unless it understands the whole message.
func readPlanMessage(planFile io.ReaderAt, size int64) (version string, mode uint64) {
	const (
		varint, delimited = 0, 2
		versionTag        = 14<<3 | delimited
		modeTag           = 17<<3 | varint
		longestVersion    = 100
	)
	entry, err := openEntry(planFile, size, "tfplan")
	if err != nil {
		return "", 0
	}
	defer entry.Close()

	in := bufio.NewReader(entry)
	for {
		tag, err := binary.ReadUvarint(in)
		if errors.Is(err, io.EOF) {
			return version, mode
		}
		if err != nil {
			return "", 0
		}
		n, err := binary.ReadUvarint(in)
		switch {
		case err != nil:
		case tag == modeTag:
			mode = n
		case tag == versionTag && n <= longestVersion:
			text := make([]byte, n)
			_, err = io.ReadFull(in, text)
			version = string(text)
		case tag&7 == delimited:
			_, err = in.Discard(int(n))
		case tag&7 != varint:
			return "", 0
		}
		if err != nil {
			return "", 0
		}
	}
}
