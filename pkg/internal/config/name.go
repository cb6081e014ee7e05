package config

import (
	"errors"
	"net/url"
	"strings"
	"unicode"
)

// maxName leaves room for a suffix in a file name of 255 bytes.
const maxName = 200

// EnvName tidies an environment's name, and refuses one that could leave its
// folder, pass for a flag, or be refused by the engine later. The error
// completes a sentence that starts with the key.
func EnvName(text string) (string, error) {
	name := strings.ReplaceAll(strings.TrimSpace(text), " ", "-")
	switch {
	case name == "":
		return "", errors.New("is blank")
	case strings.ContainsFunc(name, unicode.IsControl):
		return "", errors.New("cannot hold a control character")
	case strings.ContainsAny(name, `/\`):
		return "", errors.New("cannot hold a slash; use a dash")
	case strings.Contains(name, "..") || name == ".":
		return "", errors.New("cannot hold `..` or be a dot")
	case strings.HasPrefix(name, "-"):
		return "", errors.New("cannot start with a dash")
	case len(name) > maxName:
		return "", errors.New("is longer than 200 bytes")
	}
	return name, nil
}

// ValidWorkspace reports whether engines accept name for a workspace.
func ValidWorkspace(name string) bool { return name == url.PathEscape(name) }
