package backends

import (
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"terraform-resource/internal/testenv"
	"terraform-resource/pkg/resource"
	"terraform-resource/test/harness"
)

// reading is all that a pipeline can see of one way to read a state.
type reading struct {
	Version  resource.Version
	Metadata []resource.Field
	Verdict  string
	Files    map[string]string
	State    pulledState
}

// pulledState is what `state pull` keeps of terraform.tfstate.
type pulledState struct {
	Serial    int
	Lineage   string
	Outputs   Map
	Resources []struct {
		Type, Name string
		Instances  []struct{ Attributes Map }
	}
}

// ranEngine reports whether a step ran the engine, and demands that it then says why, once.
func ranEngine(p *harness.Resource, r *harness.Result) bool {
	p.T.Helper()
	ran := len(p.Runs()) > 0
	if lines := strings.Count(r.Log, throughEngine); lines > 1 || ran != (lines == 1) {
		p.T.Fatalf("the engine ran: %v, and the log says:\n%s", ran, r.Log)
	}
	return ran
}

// readBothWays runs get through the engine and then directly, and demands that a pipeline sees no difference.
// It returns what was seen, and whether the direct path handed over to the engine.
func readBothWays(p *harness.Resource, name string) (seen reading, usedEngine bool) {
	p.T.Helper()
	p.Source["env_name"], p.Source["direct_read"] = name, false
	engine, _ := read(p, name)
	p.Source["direct_read"] = true
	direct, usedEngine := read(p, name)
	if diff := cmp.Diff(engine, direct); diff != "" {
		p.T.Fatalf("%s: -engine +direct\n%s", name, diff)
	}
	return direct, usedEngine
}

func read(p *harness.Resource, name string) (seen reading, usedEngine bool) {
	p.T.Helper()
	get := p.Get(seeded(name), Map{"output_statefile": true}, p.T.TempDir())
	usedEngine = ranEngine(p, get)
	seen = reading{Version: get.Version, Verdict: get.Verdict(), Files: map[string]string{}}
	// `state pull` replaces the version that wrote the state with its own.
	seen.Metadata = slices.DeleteFunc(get.Metadata, func(f resource.Field) bool { return f.Name == "terraform_version" })
	err := fs.WalkDir(os.DirFS(get.Dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		seen.Files[path] = harness.ReadFile(p.T, get.Dir, path)
		if path == "terraform.tfstate" {
			seen.State = harness.DecodeJSON[pulledState](p.T, seen.Files[path])
			seen.Files[path] = "compared by content"
		}
		return nil
	})
	harness.Must(p.T, err)
	return seen, usedEngine
}

type stateCase struct {
	name  string
	state []byte
	// fails is what get must say; without it, there must be a version.
	fails string
	// needsEngine is set where the direct path must hand over.
	needsEngine bool
}

const absent = "does not exist in the backend"

func compare(p *harness.Resource, c stateCase) {
	p.T.Helper()
	direct, usedEngine := readBothWays(p, c.name)
	found := direct.Version == seeded(c.name) && direct.Files["metadata"] != ""
	if found != (c.fails == "") || !strings.Contains(direct.Verdict, c.fails) || usedEngine != c.needsEngine {
		p.T.Fatalf("%s, %.40q: used the engine: %v, and read %+v", c.name, c.state, usedEngine, direct)
	}
	if c.needsEngine {
		return
	}
	// Check reads only the head, and must still agree.
	var versions []resource.Version
	if found {
		versions = append(versions, direct.Version)
	}
	if ranEngine(p, p.MustCheck(versions...)) {
		p.T.Fatalf("%s: check used the engine", c.name)
	}
}

func TestDirectAndEngineAgree(t *testing.T) {
	t.Parallel()
	for backend, engine := range map[string]testenv.Engine{
		"s3": testenv.Terraform, "gcs": testenv.OpenTofu, "azurerm": testenv.Terraform,
		"pg": testenv.OpenTofu, "http": testenv.Terraform, "local": testenv.OpenTofu,
	} {
		t.Run(backend, func(t *testing.T) {
			t.Parallel()
			p := on(t, backend, engine)
			p.Use(engine, testenv.OpenTofu)
			blank := stateCase{name: "blank", state: []byte{}, fails: absent}
			if backend == "gcs" || backend == "pg" {
				blank.fails, blank.needsEngine = "is damaged", true
			}
			cases := []stateCase{
				{name: "default", fails: absent},
				{name: "absent", fails: absent},
				{name: "default", state: richState},
				{name: "Odd.name_~+=@:$&1", state: legacyState},
				{name: "empty", state: stateWith("", "")},
				blank,
				{name: "format3", state: format3, needsEngine: true},
				{name: "encrypted", state: encryptedState, fails: "is encrypted", needsEngine: true},
			}
			switch backend {
			case "gcs": // init itself writes the default state
				cases = cases[1:]
			case "azurerm": // so it does here, and the engine also fills an empty blob as it reads it
				cases = slices.DeleteFunc(cases[1:], func(c stateCase) bool { return c.name == blank.name })
			case "pg": // without a table, only the engine can tell
				p.Store("bystander", plainState)
			}
			for _, c := range cases {
				if backend == "http" {
					c.name = "default"
				}
				if c.state != nil {
					p.Store(c.name, c.state)
				}
				compare(p, c)
				if after, exists := p.Stored(c.name); exists != (c.state != nil) || string(after) != string(c.state) {
					t.Errorf("reading %s changed it to %q", c.name, after)
				}
			}
		})
	}
}

func TestOnlyTheEngineCreatesTheDefaultStateOnGCS(t *testing.T) {
	t.Parallel()
	p := on(t, "gcs", testenv.OpenTofu)
	p.Source["env_name"] = "default"
	p.MustCheck()
	p.Lacks("default")
	p.Source["direct_read"] = false
	p.MustCheck().Logs("never been applied")
	p.Holds("default")
	p.Source["direct_read"] = true
	p.MustCheck().Logs("never been applied")
}

// The engine writes each state, so both readers must find the place that it chose.
func TestDirectFindsWhatTheEngineWrote(t *testing.T) {
	type place struct {
		backend  string
		settings Map
	}
	harness.Each(t, map[string]place{
		"s3 prefix":       {"s3", Map{"workspace_key_prefix": "team/envs", "key": "a b/ü+.tfstate"}},
		"s3 empty prefix": {"s3", Map{"workspace_key_prefix": ""}},
		"gcs prefix":      {"gcs", Map{"prefix": "/a b/ü/"}},
		"azurerm key":     {"azurerm", Map{"key": "a b/ü+.tfstate"}},
		"pg schema":       {"pg", Map{"schema_name": "team_states"}},
	}, func(t *testing.T, c place) {
		p := on(t, c.backend, testenv.OpenTofu)
		harness.Merge(p.BackendConfig(), c.settings)
		version := p.MustPut(Map{"env_name": "a+b@c"}).Version
		p.Runs()
		direct, usedEngine := readBothWays(p, version.EnvName)
		if usedEngine || direct.Version != version || version.Lineage == "" {
			t.Errorf("used the engine: %v, read %+v for %+v", usedEngine, direct.Version, version)
		}
	})
}

func TestPutSaysOnceWhyItUsesTheEngine(t *testing.T) {
	t.Parallel()
	p := on(t, "s3", testenv.OpenTofu)
	p.Store("staging", format3)
	p.Store("staging-plan", format3)
	p.MustPut(Map{"env_name": "staging"}).LogsTimes(1, throughEngine)
}

// The default engine is too old for these settings, and the next one must do all of the reading.
func TestReadingFallsBackToAnotherEngine(t *testing.T) {
	t.Parallel()
	p := on(t, "s3", testenv.OpenTofu)
	p.Use(testenv.Terraform15, testenv.OpenTofu)
	p.Source["env_name"], p.Source["direct_read"] = "staging", false
	p.Store("staging", plainState)
	p.MustCheck(seeded("staging"))
}
