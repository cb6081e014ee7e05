package module

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"terraform-resource/pkg/internal/diagnose"
)

// Override is one entry of module_override_files: a file, and the directory to
// place it in.
type Override struct{ Src, Dst string }

// Overrides links files into moduleDir, and each of moduleFiles into its own
// directory, under their base names. Relative paths start at buildDir. It
// replaces nothing, and leaves nothing behind when it fails.
func Overrides(buildDir, moduleDir string, files []string, moduleFiles []Override) (undo func(), err error) {
	buildDir = physical(buildDir)
	var links, faults []string
	var causes []error
	fault := func(cause error, format string, args ...any) {
		faults = append(faults, fmt.Sprintf(format, args...))
		causes = append(causes, cause)
	}
	usable := func(key, path string, wantDir bool) bool {
		info, err := os.Stat(from(buildDir, path))
		switch {
		case errors.Is(err, fs.ErrNotExist):
			fault(err, "`%s`: %s does not exist", key, path)
		case err != nil:
			fault(err, "`%s`: %s cannot be read: %v", key, path, errors.Unwrap(err))
		case wantDir && !info.IsDir():
			fault(nil, "`%s`: %s is a file; name the directory to place the override in", key, path)
		case !wantDir && info.IsDir():
			fault(nil, "`%s`: %s is a directory; name each file", key, path)
		default:
			return true
		}
		return false
	}
	place := func(key, src, dir string) {
		target := from(buildDir, src)
		link := filepath.Join(from(buildDir, dir), filepath.Base(target))
		shown, _ := within(buildDir, link)
		switch err := os.Symlink(target, link); {
		case err == nil:
			links = append(links, link)
		case !errors.Is(err, fs.ErrExist):
			fault(err, "`%s`: %s cannot be placed at %s: %v", key, src, shown, errors.Unwrap(err))
		case physical(link) != physical(target):
			fault(err, "`%s`: %s would replace %s; rename one of them", key, src, shown)
		}
	}

	for i, src := range files {
		if key := fmt.Sprintf("override_files[%d]", i); usable(key, src, false) {
			place(key, src, moduleDir)
		}
	}
	for i, override := range moduleFiles {
		key := fmt.Sprintf("module_override_files[%d]", i)
		src, dst := usable(key+".src", override.Src, false), usable(key+".dst", override.Dst, true)
		if src && dst {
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
