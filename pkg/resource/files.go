package resource

import (
	"errors"
	"io"
	"os"
	"path/filepath"

	"terraform-resource/pkg/internal/state"
)

// fileMode lets tasks that do not run as root read what get wrote.
const fileMode = 0o644

// files is the directory that get fills.
type files string

func (f files) path(name string) string { return filepath.Join(string(f), name) }

func (f files) write(name string, content []byte) error {
	return f.stream(name, func(w io.Writer) error {
		_, err := w.Write(content)
		return err
	})
}

func (f files) stream(name string, write func(io.Writer) error) error {
	if err := os.MkdirAll(filepath.Dir(f.path(name)), 0o755); err != nil {
		return err
	}
	return writeFile(f.path(name), fileMode, write)
}

func writeFile(path string, mode os.FileMode, write func(io.Writer) error) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, mode)
	if err != nil {
		return err
	}
	return errors.Join(write(file), file.Close())
}

func (g *get) writeOutputs(s *state.Snapshot) error {
	if s == nil {
		s = &state.Snapshot{}
	}
	metadata := append(state.JSON(s.OutputValues()), '\n')
	script, omitted := s.ShellScript()
	for _, name := range omitted {
		g.log.Warnf("outputs.env leaves out %q: a shell cannot hold its value, or its name is taken.", name)
	}
	errs := []error{
		g.files.write("metadata", metadata),
		g.files.write("metadata.json", metadata),
		g.files.write("outputs.env", script),
		os.MkdirAll(g.files.path("outputs"), 0o755),
	}
	for name, output := range s.Outputs {
		if name != filepath.Base(name) || !filepath.IsLocal(name) || name == "." || len(name) > 255 {
			g.log.Warnf("outputs/ leaves out %q, which cannot be the name of a file.", name)
			continue
		}
		errs = append(errs, g.files.write(filepath.Join("outputs", name), []byte(state.Text(output.Value))))
	}
	return errors.Join(errs...)
}
