package resource

import (
	"errors"
	"io"
	"os"
	"path/filepath"

	"terraform-resource/internal/files"
	"terraform-resource/pkg/internal/buildlog"
	"terraform-resource/pkg/internal/state"
)

// fileMode lets tasks that do not run as root read what get wrote.
const fileMode = 0o644

// outputDir is the directory that get fills.
type outputDir string

func (d outputDir) path(name string) string { return filepath.Join(string(d), name) }

func (d outputDir) write(name string, content []byte) error {
	return d.stream(name, func(w io.Writer) error {
		_, err := w.Write(content)
		return err
	})
}

func (d outputDir) stream(name string, write func(io.Writer) error) error {
	if err := os.MkdirAll(filepath.Dir(d.path(name)), 0o755); err != nil {
		return err
	}
	return files.Write(d.path(name), fileMode, write)
}

func (d outputDir) writeOutputs(s *state.Snapshot, log *buildlog.Log) error {
	if s == nil {
		s = &state.Snapshot{}
	}
	var omitted []string
	errs := []error{
		d.stream("metadata", s.WriteJSON),
		d.stream("metadata.json", s.WriteJSON),
		d.stream("outputs.env", func(w io.Writer) (err error) {
			omitted, err = s.WriteShellScript(w)
			return err
		}),
		os.MkdirAll(d.path("outputs"), 0o755),
	}
	for _, name := range omitted {
		log.Warnf("outputs.env leaves out %q: a shell cannot hold its value, or its name is taken.", name)
	}
	for name, output := range s.Outputs {
		if name != filepath.Base(name) || !filepath.IsLocal(name) || name == "." || len(name) > 255 {
			log.Warnf("outputs/ leaves out %q, which cannot be the name of a file.", name)
			continue
		}
		errs = append(errs, d.stream(filepath.Join("outputs", name), output.WriteText))
	}
	return errors.Join(errs...)
}
