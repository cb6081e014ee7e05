package resource

import (
	"context"
	"io"
	"iter"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/hashicorp/go-version"

	"terraform-resource/pkg/internal/backend"
	"terraform-resource/pkg/internal/buildlog"
	"terraform-resource/pkg/internal/config"
	"terraform-resource/pkg/internal/direct"
	"terraform-resource/pkg/internal/engine"
	"terraform-resource/pkg/internal/environ"
	"terraform-resource/pkg/internal/providers"
	"terraform-resource/pkg/internal/toolchain"
)

// step is what check, get and put have in common.
type step struct {
	config.Decoded
	log *buildlog.Log
	// env is the engine's environment: ours, then the pipeline's `env`.
	env map[string]string
	// name is the environment, once it is known.
	name string

	around *backend.Surroundings
	tools  *toolchain.Toolchain
	// engines has one runner for each executable, since each asks for its version once.
	engines map[string]*engine.Engine
	undo    []func()
}

// begin decodes and validates a request. Nothing remote is touched until it has passed.
func (s *step) begin(ctx context.Context, verb config.Verb, request Request, buildDir string, out io.Writer) (err error) {
	s.env = map[string]string{}
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		s.env[name] = value
	}
	inherited := maps.Clone(s.env)

	s.Decoded, err = config.Decode(verb, request, buildDir)
	maps.Copy(s.env, s.Env)
	decoded := s.Decoded
	s.log = buildlog.NewMasking(out, func() []string { return append(config.EnvSecrets(inherited), decoded.Secrets()...) })
	s.log.SetColour(s.env["NO_COLOR"] == "")
	s.warn(s.Warnings)
	if err != nil {
		return err
	}
	if err := engine.CheckEnv(s.env); err != nil {
		return err
	}

	if ctx.Value(exportKey{}) != nil {
		direct.Export(environ.Of(s.env))
	}
	s.heedEncryption()

	tempDir, err := os.MkdirTemp("", "terraform-resource-")
	if err != nil {
		return err
	}
	s.finally(func() { _ = os.RemoveAll(tempDir) })
	if tempDir, err = filepath.Abs(tempDir); err != nil {
		return err
	}
	s.engines = map[string]*engine.Engine{}
	s.tools = &toolchain.Toolchain{Env: environ.Of(s.env), Mirror: s.EngineMirror, Log: s.log, Probe: s.probe}
	s.around = &backend.Surroundings{
		Setup:             engine.Setup{Env: s.env, TempDir: tempDir, LockTimeout: s.LockTimeout, Log: s.log},
		Direct:            s.DirectRead,
		KeepInit:          verb == config.Check,
		Engines:           s.readingEngines(toolchain.Kind(s.Engine)),
		InstalledOpenTofu: func() (toolchain.Engine, bool) { return s.tools.Installed(toolchain.OpenTofu) },
	}
	return nil
}

// heedEncryption keeps Terraform, which would store the state in the clear, from being chosen by default.
func (s *step) heedEncryption() {
	switch {
	case s.env["TF_ENCRYPTION"] == "":
	case s.Engine == "":
		s.Engine = string(toolchain.OpenTofu)
	case s.Engine == string(toolchain.Terraform):
		s.log.Warnf("Terraform ignores TF_ENCRYPTION, and stores the state unencrypted. Set `engine: opentofu` to encrypt it.")
	}
}

func (s *step) open() store {
	opened := openStore(s.Settings, s.around)
	s.finally(opened.Close)
	return opened
}

func (s *step) warn(warnings []string) {
	for _, warning := range warnings {
		s.log.Warnf("%s", warning)
	}
}

func (s *step) finally(undo func()) { s.undo = append(s.undo, undo) }

func (s *step) cleanUp() {
	for _, undo := range slices.Backward(s.undo) {
		undo()
	}
	s.undo = nil
}

func (s *step) tempFile(name string) string { return filepath.Join(s.around.TempDir, name) }

// runner returns the one runner of an executable. It works in the module, if there is one.
func (s *step) runner(path string) (*engine.Engine, error) {
	if s.engines[path] == nil {
		dir := s.around.ModuleDir
		if dir == "" {
			dir = s.around.TempDir
		}
		e, err := engine.New(toolchain.Engine{Path: path}, dir, s.around.Setup)
		if err != nil {
			return nil, err
		}
		s.engines[path] = e
	}
	return s.engines[path], nil
}

func (s *step) probe(ctx context.Context, path string) (*version.Version, error) {
	e, err := s.runner(path)
	if err != nil {
		return nil, err
	}
	return e.Version(ctx)
}

// readingEngines yields engines for work that has no module to choose one by.
func (s *step) readingEngines(kind toolchain.Kind) func(context.Context) iter.Seq2[toolchain.Engine, error] {
	var once sync.Once
	return func(ctx context.Context) iter.Seq2[toolchain.Engine, error] {
		return func(yield func(toolchain.Engine, error) bool) {
			for release, err := range s.tools.Readers(ctx, toolchain.Request{Kind: kind, Version: s.EngineVersion}) {
				if err == nil && definition(s.Settings).Hosted() {
					once.Do(func() { err = s.configureCLI(release.Kind, "") })
				}
				if !yield(release, err) {
					return
				}
			}
		}
	}
}

// configureCLI hands the engine its tokens and its provider mirror.
func (s *step) configureCLI(kind toolchain.Kind, mirror string) error {
	tokens := map[string]string{}
	maps.Copy(tokens, s.RegistryTokens)
	maps.Copy(tokens, definition(s.Settings).Tokens(s.env))
	if len(tokens) == 0 && mirror == "" {
		return nil
	}
	dir, err := os.MkdirTemp(s.around.TempDir, "cli-")
	if err != nil {
		return err
	}
	env, err := providers.CLIConfig(providers.CLI{
		Mirror: mirror, Tokens: tokens, Dir: dir, Env: environ.Of(s.env), WorkDir: s.around.ModuleDir, Release: toolchain.Engine{Kind: kind},
	})
	maps.Insert(s.env, env.All())
	return err
}
