package harness

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"terraform-resource/internal/testenv"
	"terraform-resource/pkg/resource"
)

// Command is a command of a script. neg is set if it is expected to fail.
type Command func(s *Script, neg bool, args []string)

// Script is one run of a script, on one engine. It is a testenv.T.
type Script struct {
	*testscript.TestScript
	*Resource
	Engine testenv.Engine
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
func (s *Script) TempDir() string {
	dir, err := os.MkdirTemp("", "script")
	s.TestScript.Check(err)
	s.Defer(func() { _ = os.RemoveAll(dir) })
	return dir
}

var engineLine = regexp.MustCompile(`(?m)^# engines: (.*)$`)

// Engines are the names that scripts know engines by.
var Engines = map[string]testenv.Engine{
	"0.11": testenv.Terraform011, "0.12": testenv.Terraform012, "0.13": testenv.Terraform013,
	"1.5": testenv.Terraform15, "1.15": testenv.Terraform, "tofu": testenv.OpenTofu,
}

// Scripts runs each script in dir, with the usual commands and the extra ones.
// A line "# engines: all" or "# engines: 0.13 tofu" runs it once on each; without one it runs on 1.15.
// The files of dir/shared.txt, if there is one, are unpacked before the script's own.
func Scripts(t *testing.T, dir string, extra map[string]Command) {
	t.Parallel()
	files, err := filepath.Glob(filepath.Join(dir, "*.txtar"))
	if err != nil || len(files) == 0 {
		t.Fatalf("no scripts in %s: %v", dir, err)
	}
	byEngine := map[string][]string{}
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		names := "1.15"
		if match := engineLine.FindSubmatch(text); match != nil {
			names = strings.ReplaceAll(string(match[1]), "all", "0.13 1.5 1.15 tofu")
		}
		for name := range strings.FieldsSeq(names) {
			byEngine[name] = append(byEngine[name], file)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(byEngine)) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			testscript.Run(t, params(t, name, dir, byEngine[name], extra))
		})
	}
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
					s.Resource = New(s, s.Engine)
					s.Setenv("S3_URL", s.Proxy.URL)
				}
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
			env.Values[key{}] = &Script{Engine: Engines[engine], Values: map[string]any{}}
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
			return unpackShared(filepath.Join(dir, "shared.txt"), env.WorkDir)
		},
	}
}
