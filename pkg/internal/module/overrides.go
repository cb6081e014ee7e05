package module

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"terraform-resource/internal/fspath"
	"terraform-resource/pkg/internal/diagnose"
)

// Override is one entry of module_override_files: a file, and the directory to
// place it in.
type Override struct{ Src, Dst string }

type pathKind int

const (
	aFile pathKind = iota
	aDirectory
)

// Overrides links files into moduleDir, and each of moduleFiles into its own
// directory, under their base names. Relative paths start at buildDir. It
// replaces nothing, and leaves nothing behind when it fails.
func Overrides(buildDir, moduleDir string, files []string, moduleFiles []Override) (undo func(), err error) {
	buildDir = fspath.Real(buildDir)
	var links, faults []string
	var causes []error
	fault := func(cause error, format string, args ...any) {
		faults = append(faults, fmt.Sprintf(format, args...))
		causes = append(causes, cause)
	}
	usable := func(key, path string, want pathKind) bool {
		info, err := os.Stat(fspath.Resolve(buildDir, path))
		switch {
		case errors.Is(err, fs.ErrNotExist):
			fault(err, "`%s`: %s does not exist", key, path)
		case err != nil:
			fault(err, "`%s`: %s cannot be read: %v", key, path, errors.Unwrap(err))
		case want == aDirectory && !info.IsDir():
			fault(nil, "`%s`: %s is a file; name the directory to place the override in", key, path)
		case want == aFile && info.IsDir():
			fault(nil, "`%s`: %s is a directory; name each file", key, path)
		default:
			return true
		}
		return false
	}
	place := func(key, src, dir string) {
		target := fspath.Resolve(buildDir, src)
		link := filepath.Join(fspath.Resolve(buildDir, dir), filepath.Base(target))
		shown, _ := fspath.Within(buildDir, link)
		switch err := os.Symlink(target, link); {
		case err == nil:
			links = append(links, link)
		case !errors.Is(err, fs.ErrExist):
			fault(err, "`%s`: %s cannot be placed at %s: %v", key, src, shown, errors.Unwrap(err))
		case fspath.Real(link) != fspath.Real(target):
			fault(err, "`%s`: %s would replace %s; rename one of them", key, src, shown)
		}
	}

	for i, src := range files {
		key := fmt.Sprintf("override_files[%d]", i)
		if usable(key, src, aFile) {
			place(key, src, moduleDir)
		}
	}
	for i, override := range moduleFiles {
		key := fmt.Sprintf("module_override_files[%d]", i)
		hasSrc := usable(key+".src", override.Src, aFile)
		hasDst := usable(key+".dst", override.Dst, aDirectory)
		if hasSrc && hasDst {
			place(key, override.Src, override.Dst)
		}
	}

	undo = func() {
		for _, link := range links {
			_ = os.Remove(link)
		}
		links = nil
	}
	if len(faults) > 0 {
		undo()
		return undo, &diagnose.Problem{
			Summary: "cannot place the override files",
			Details: faults,
			Advice:  "These paths start at the build directory, with the name of an input.",
			Err:     errors.Join(causes...),
		}
	}
	return undo, nil
}
