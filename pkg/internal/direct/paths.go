package direct

import (
	"os/user"
	"path/filepath"
	"strings"

	"terraform-resource/internal/fspath"
)

// path returns the file that the engine would open under this name.
func (s *settings) path(name string) string {
	if isRelative(name) && s.dir == "" {
		s.decline("a relative path in a step without a module is left to the engine")
	}
	return s.resolve(name)
}

// resolve drops "x/.." from a path as text, where the engine would first follow
// x if it is a link. The module's own links have been followed already.
func (s *settings) resolve(name string) string {
	if strings.Contains(strings.TrimLeft(name, "./"), "/../") {
		s.decline("a path with .. in its middle is left to the engine")
	}
	return fspath.Resolve(s.dir, name)
}

// expandHome is for the keys in which the engines expand "~/".
func (s *settings) expandHome(name string) string {
	rest, inHome := strings.CutPrefix(name, "~/")
	if !inHome {
		return name
	}
	home := s.env.Get("HOME")
	if home == "" {
		current, err := user.Current()
		if err != nil {
			s.decline("HOME is not set")
			return name
		}
		home = current.HomeDir
	}
	return filepath.Join(home, rest)
}
