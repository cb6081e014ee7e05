package saved

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"time"

	"filippo.io/age"

	"terraform-resource/pkg/internal/plan"
	"terraform-resource/pkg/internal/state"
)

// Format is the version of the stored form that Encode writes. Adding a field
// that older releases may ignore does not raise it.
const Format = 1

// Manifest says how a saved plan was made and what it depends on.
type Manifest struct {
	// Label is stored apart from the rest, so Decode leaves it empty.
	Label Label `json:"-"`

	Format        int    `json:"format"`
	Checksum      string `json:"checksum"` // SHA-256 of the plan file, in hex
	Action        string `json:"action"`
	Engine        string `json:"engine"`
	EngineVersion string `json:"engine_version"`
	Lineage       string `json:"lineage"`
	Serial        uint64 `json:"serial"`
	// Targets are those of the put, if it had any.
	Targets []string `json:"targets,omitempty"`
	// Backend says where the backend points. It never holds credentials.
	Backend map[string]string `json:"backend"`
	Build   Build             `json:"build"`
	Created time.Time         `json:"created"`
	Inputs  plan.Inputs       `json:"inputs"`
	Summary plan.Summary      `json:"summary"`
	// Tokens are those in the plan's copy of the backend's settings that will expire.
	Tokens []Token `json:"tokens,omitempty"`
	// ImportBlocks are the entries of import_files that the plan makes.
	ImportBlocks []state.Import `json:"import_blocks,omitempty"`
	// PlanChecks are the results of plan_checks in the put that made the plan.
	PlanChecks []plan.CheckResult `json:"plan_checks,omitempty"`
}

// Build identifies the Concourse build that made a plan.
type Build struct {
	Team     string `json:"team"`
	Pipeline string `json:"pipeline"`
	Job      string `json:"job"`
	Name     string `json:"name"`
	ID       string `json:"id"`
	URL      string `json:"url"`
}

// keptFiles returns the files that have content, in the order in which it is stored.
func keptFiles(in plan.Inputs) []*plan.File {
	var files []*plan.File
	for _, list := range [][]plan.File{in.Files, in.Generated} {
		for i := range list {
			if list[i].Kept {
				files = append(files, &list[i])
			}
		}
	}
	if in.Lock != nil && in.Lock.Kept {
		files = append(files, in.Lock)
	}
	return files
}

// header is the first line of a stored manifest. The text and the kept files
// follow it as they are, so that neither is ever held in an encoded form.
type header struct {
	Manifest
	MovedFrom map[string]string `json:"moved_from,omitempty"`
	// Identity is the age key of the other two outputs of an encrypted plan.
	Identity  string  `json:"identity,omitempty"`
	TextSize  int64   `json:"text_size"`
	FileSizes []int64 `json:"file_sizes"`
}

func writeManifest(w io.Writer, m Manifest, text Source, identity string) error {
	h := header{Manifest: m, MovedFrom: m.Summary.MovedFrom, Identity: identity, TextSize: text.Size(), FileSizes: []int64{}}
	parts := []io.Reader{whole(text)}
	for _, f := range keptFiles(m.Inputs) {
		h.FileSizes = append(h.FileSizes, int64(len(f.Content)))
		parts = append(parts, bytes.NewReader(f.Content))
	}
	line, err := json.Marshal(h)
	if err != nil {
		return err
	}
	return compress(w, io.MultiReader(bytes.NewReader(append(line, '\n')), io.MultiReader(parts...)))
}

// readHeader returns the header, and the text and files that follow it.
func readHeader(manifest sealed) (header, io.Reader, error) {
	var h header
	r, err := manifest.open()
	if err != nil {
		return h, nil, err
	}
	in := bufio.NewReader(r)
	line, err := in.ReadBytes('\n')
	if err != nil || json.Unmarshal(line, &h) != nil {
		return h, nil, damaged(manifestOutput, errors.New("its first line cannot be read"))
	}
	h.Summary.MovedFrom = h.MovedFrom
	return h, in, nil
}

// readManifest also returns the key of the other two outputs, which is nil if they are in clear.
func readManifest(manifest sealed) (*Manifest, age.Identity, error) {
	h, rest, err := readHeader(manifest)
	if err != nil {
		return nil, nil, err
	}
	if !readFiles(h, rest, manifest.value.Size()) {
		return nil, nil, damaged(manifestOutput, errors.New("it does not hold what its first line lists"))
	}
	if manifest.key == nil {
		return &h.Manifest, nil, nil
	}
	key, err := age.ParseX25519Identity(h.Identity)
	if err != nil {
		return nil, nil, damaged(manifestOutput, errors.New("it has no valid key for the other outputs"))
	}
	return &h.Manifest, key, nil
}

// readFiles fills in the content of the kept files. It takes storedSize to bound what a damaged header can make it allocate.
func readFiles(h header, rest io.Reader, storedSize int64) bool {
	const bestCompression = 1032 // the limit of DEFLATE
	files, room := keptFiles(h.Inputs), storedSize*bestCompression
	if _, err := io.CopyN(io.Discard, rest, h.TextSize); err != nil || len(files) != len(h.FileSizes) {
		return false
	}
	for i, size := range h.FileSizes {
		room -= size
		if size < 0 || room < 0 {
			return false
		}
		files[i].Content = make([]byte, size)
		if _, err := io.ReadFull(rest, files[i].Content); err != nil {
			return false
		}
	}
	// gzip and age verify the data when they reach its end.
	_, err := io.Copy(io.Discard, rest)
	return err == nil
}
