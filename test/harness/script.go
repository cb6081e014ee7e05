package harness

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/rogpeppe/go-internal/txtar"

	"terraform-resource/internal/testenv"
	"terraform-resource/pkg/resource"
)

// Command is a command of a script. neg is set if it is expected to fail.
type Command func(s *Script, neg bool, args []string)

// Script is one run of a script, on one engine. It is a testenv.T.
type Script struct {
	*testscript.TestScript
	*Resource
	// Version is what the last put or check answered, and what get asks for.
	Version resource.Version
	// Values is for the state of further commands.
	Values map[string]any

	started []*Run
}

// Helper does nothing: a script reports its own line.
func (s *Script) Helper() {}

// Cleanup runs undo when the script ends.
func (s *Script) Cleanup(undo func()) { s.Defer(undo) }

// TempDir returns a new directory outside the script's files.
func (s *Script) TempDir() string { return ShortTempDir(s) }

var engineLine = regexp.MustCompile(`(?m)^# engines: (.*)$`)

// Engines are the names that scripts know engines by.
var Engines = map[string]testenv.Engine{
	"0.11": testenv.Terraform011, "0.12": testenv.Terraform012, "0.13": testenv.Terraform013,
	"1.5": testenv.Terraform15, "1.10": testenv.Terraform110, "1.15": testenv.Terraform,
	"tofu1.9": testenv.OpenTofu19, "tofu": testenv.OpenTofu,
}

// Scripts runs each script in dir, with the usual commands and the extra ones.
// A line "# engines: all" or "# engines: 0.13 tofu" runs it once on each; without one it runs on 1.15.
// `make test` runs it on one of those, unless its second line is "# never sampled".
// A first line "# only in test-all" keeps a slow script, or one about a rare case, out of `make test`.
// The files of dir/shared.txt, if there is one, are unpacked before the script's own.
func Scripts(t *testing.T, dir string, extra map[string]Command) {
	files, err := filepath.Glob(filepath.Join(dir, "*.txtar"))
	if err != nil || len(files) == 0 {
		t.Fatalf("no scripts in %s: %v", dir, err)
	}
	byEngine := map[string][]string{}
	for _, file := range files {
		for _, name := range enginesOf(file, ReadFile(t, file)) {
			byEngine[name] = append(byEngine[name], file)
		}
	}
	Each(t, byEngine, func(t *testing.T, files []string) {
		engine := path.Base(t.Name())
		testscript.Run(t, params(t, engine, dir, files, extra))
	})
}

func enginesOf(file, script string) []string {
	if testenv.Sampled() && strings.HasPrefix(script, "# only in test-all\n") {
		return nil
	}
	match := engineLine.FindStringSubmatch(script)
	if match == nil {
		return []string{"1.15"}
	}
	names := strings.Fields(strings.ReplaceAll(match[1], "all", "0.13 1.5 1.15 tofu"))
	if strings.Contains(script, "\n# never sampled\n") {
		return names
	}
	return testenv.Sample(file, names)
}

func params(t *testing.T, engine, dir string, files []string, extra map[string]Command) testscript.Params {
	type key struct{}
	commands := map[string]func(*testscript.TestScript, bool, []string){}
	for _, set := range []map[string]Command{usual, extra} {
		for name, command := range set {
			commands[name] = func(ts *testscript.TestScript, neg bool, args []string) {
				s := ts.Value(key{}).(*Script)
				if s.TestScript == nil {
					s.TestScript = ts
					s.Resource = New(s, Engines[engine])
					s.Setenv("S3_URL", s.Proxy.URL)
				}
				s.Inputs = s.MkAbs(".")
				s.Plant = neg || name == "start"
				command(s, neg, args)
			}
		}
	}
	return testscript.Params{
		Files: files, Cmds: commands, RequireExplicitExec: true,
		Condition: func(name string) (bool, error) {
			if _, known := Engines[name]; !known {
				return false, fmt.Errorf("unknown condition %q", name)
			}
			return name == engine, nil
		},
		Setup: func(env *testscript.Env) error {
			env.Values[key{}] = &Script{Values: map[string]any{}}
			// So that `exec $TF_0_12 apply` is offline too.
			for name, value := range testenv.Offline(t) {
				env.Setenv(name, value)
			}
			for name, e := range Engines {
				env.Setenv("TF_"+strings.ToUpper(strings.ReplaceAll(name, ".", "_")), e.Path(t))
			}
			env.Setenv("ENGINE", Engines[engine].Path(t))
			env.Setenv("ENGINE_VERSION", Engines[engine].Version)
			env.Setenv("TOOLS", testenv.Tool(t))
			env.Setenv("S3_ACCESS_KEY", testenv.S3AccessKey)
			env.Setenv("S3_SECRET_KEY", testenv.S3SecretKey)
			return unpackShared(t, filepath.Join(dir, "shared.txt"), env.WorkDir)
		},
	}
}

// unpackShared writes the files of an archive that the script does not have itself.
func unpackShared(t *testing.T, archive, dir string) error {
	shared, err := txtar.ParseFile(archive)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	for _, file := range shared.Files {
		target := filepath.Join(dir, file.Name)
		if _, err := os.Stat(target); err != nil {
			WriteFile(t, target, string(file.Data))
		}
	}
	return nil
}
