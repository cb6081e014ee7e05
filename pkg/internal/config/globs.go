package config

import (
	"encoding/json"
	"path/filepath"

	"github.com/bmatcuk/doublestar/v4"
)

// globs is a list of globs that stay in the build directory.
func globs(field *[]string) value {
	v := textList(field)
	decode := v.decode
	v.decode = func(r *report, path string, raw json.RawMessage) {
		decode(r, path, raw)
		for _, glob := range *field {
			switch {
			case !filepath.IsLocal(glob):
				r.fault(path, "has %s, which is not in the build directory; start it with the name of an input", glob)
			case !doublestar.ValidatePattern(glob):
				r.fault(path, "has %s, which is not a valid glob; close each [ and {, or put a backslash before it", glob)
			}
		}
	}
	return v
}
