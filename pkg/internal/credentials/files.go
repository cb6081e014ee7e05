package credentials

import (
	"fmt"
	"os"
	"path/filepath"

	"terraform-resource/pkg/internal/environ"
)

// WithFiles writes each entry of env_files into dir, and returns env with variables that hold their paths.
// dir is private, lies outside the inputs, and is removed by the caller.
func WithFiles(env environ.Environ, contents map[string]string, dir string) (environ.Environ, error) {
	paths := map[string]string{}
	for name, content := range contents {
		paths[name] = filepath.Join(dir, "env-"+name)
		if err := os.WriteFile(paths[name], []byte(content), 0o600); err != nil {
			return env, fmt.Errorf("storing `env_files`: %w", err)
		}
	}
	return env.With(paths), nil
}
