package plan

import "io/fs"

// Inputs are the files that a plan depends on. Paths have slashes and start at
// the build directory.
type Inputs struct {
	// Root is the root module; Modules lists it with the local modules.
	Root    string   `json:"root"`
	Modules []string `json:"modules,omitempty"`
	Files   []File   `json:"files,omitempty"`
	// Absent are paths that the configuration names and that held no file.
	Absent []string `json:"absent,omitempty"`
	// Sets are the fileset calls, of which a new match is a change unless Ignored lists it.
	Sets []FileSet `json:"sets,omitempty"`
	// Covers are further sets of which a new match is a change, such as the globs
	// of plan_inputs. They also leave out what the put that applies the plan ignores.
	Covers  []FileSet `json:"covers,omitempty"`
	Ignored []string  `json:"ignored,omitempty"`
	// Generated are the files that planning wrote.
	Generated []File `json:"generated,omitempty"`
	Lock      *File  `json:"lock,omitempty"`
	// Others is nil if the plan has no record of the files around its inputs.
	Others *Others `json:"others,omitempty"`
}

// Others are the files below Dir that are no inputs, as far as can be told. A change to one gets a warning.
type Others struct {
	Dir   string        `json:"dir"`
	Files []Fingerprint `json:"files,omitempty"`
}

// Fingerprint tells whether a file has changed, and keeps none of its content.
type Fingerprint struct {
	Path string `json:"path"`
	Size int64  `json:"size"`
	// Hash is the start of the file's SHA-256. It is empty if the file is compared by its size alone.
	Hash string `json:"hash,omitempty"`
}

// File is one file as it was when the plan was made.
type File struct {
	Path string      `json:"path"`
	Mode fs.FileMode `json:"mode"`
	// SHA256 is empty if the configuration only asks whether the file exists.
	SHA256 string `json:"sha256,omitempty"`
	// Optional marks a file that is not missed when its whole input is not mounted.
	Optional bool `json:"optional,omitempty"`
	// Covered marks a file that the configuration does not name, and that is an input because of where it lies.
	Covered bool `json:"covered,omitempty"`
	// Kept says whether Content holds the file.
	Kept    bool   `json:"kept,omitempty"`
	Content []byte `json:"-"`
}

// FileSet is a glob below a directory.
type FileSet struct {
	Dir     string `json:"dir"`
	Pattern string `json:"pattern"`
	// Guessed says that Pattern stands for a path that could not be resolved.
	Guessed bool `json:"guessed,omitempty"`
}
