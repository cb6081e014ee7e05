package direct

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"terraform-resource/pkg/internal/environ"
)

// libraryPrefixes says, for each backend, which variables its vendor's library
// takes from the environment of this process and from nowhere else.
//
// Proxies and certificates are not among them. The libraries get our HTTP
// clients, and exporting these would also change how `storage` and engine
// downloads connect.
var libraryPrefixes = map[string][]string{
	"s3":  {"AWS_"},
	"gcs": {"GOOGLE_", "GCE_"},
	"pg":  {"PG"},
}

func libraryReads(backend, variable string) bool {
	return variable != "AWS_CA_BUNDLE" &&
		slices.ContainsFunc(libraryPrefixes[backend], func(prefix string) bool { return strings.HasPrefix(variable, prefix) })
}

// Export copies the variables that the vendors' libraries read from the
// engine's environment into this process's. It is for a program that serves one
// request. Without it, Open declines wherever the two differ.
func Export(env environ.Environ) {
	for name, value := range env.All() {
		for backend := range libraryPrefixes {
			if libraryReads(backend, name) {
				_ = os.Setenv(name, value) // If this fails, the two differ and Open declines.
			}
		}
	}
}

// requireExported declines unless the backend's library sees what the engine will.
func (s *settings) requireExported(backend string) {
	for _, env := range []environ.Environ{s.env, environ.Inherited()} {
		for name := range env.All() {
			if libraryReads(backend, name) {
				s.requireSameInProcess(name)
			}
		}
	}
}

func (s *settings) requireSameInProcess(names ...string) {
	for _, name := range names {
		if s.env.Get(name) != os.Getenv(name) {
			s.decline("%s differs between this process and the engine", name)
		}
	}
}

// requireAbsolute is for variables that name a file which a library opens itself.
// It would look in our working directory, and the engine looks in the module.
func (s *settings) requireAbsolute(names ...string) {
	for _, name := range names {
		if isRelative(s.env.Get(name)) {
			s.decline("a relative path in %s is left to the engine", name)
		}
	}
}

func isRelative(path string) bool { return path != "" && !filepath.IsAbs(path) }
