package saved

import (
	"archive/zip"
	"io"
)

// enclosedName is the entry of a plan file that holds the saved plan. Engines pass over entries that they do not know.
const enclosedName = "terraform-resource/saved-plan.tfstate"

func isArchive(s Source) bool {
	var magic [2]byte
	_, _ = s.ReadAt(magic[:], 0) // what is shorter is no archive
	return string(magic[:]) == "PK"
}

// Enclose writes planFile with the saved plan that encode produces as one more
// entry. The predecessor's `storage` mode hands its object straight to the
// engine, so only a plan file lets a pipeline change back. A plan file that
// OpenTofu has encrypted cannot take an entry; the saved plan then stands alone.
func Enclose(w io.Writer, planFile Source, encode func(io.Writer) error) error {
	if !isArchive(planFile) {
		return encode(w)
	}
	in, err := zip.NewReader(planFile, planFile.Size())
	if err != nil {
		return err
	}
	out := zip.NewWriter(w)
	for _, entry := range in.File {
		if err := out.Copy(entry); err != nil {
			return err
		}
	}
	entry, err := out.CreateHeader(&zip.FileHeader{Name: enclosedName, Method: zip.Store})
	if err != nil {
		return err
	}
	if err := encode(entry); err != nil {
		return err
	}
	return out.Close()
}

// enclosed finds what Enclose added.
func enclosed(planFile Source) (Source, bool) {
	archive, err := zip.NewReader(planFile, planFile.Size())
	if err != nil {
		return nil, false
	}
	for _, entry := range archive.File {
		if entry.Name == enclosedName {
			// A wrong offset shows as damage when the entry is decoded.
			offset, _ := entry.DataOffset()
			return io.NewSectionReader(planFile, offset, int64(entry.CompressedSize64)), true
		}
	}
	return nil, false
}
