package backends

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"terraform-resource/internal/testenv"
	"terraform-resource/pkg/resource"
	"terraform-resource/test/harness"
)

const throughEngine = "Reading the state through the engine: "

var (
	richState = stateWith(`"big":{"value":12345678901234567890123,"type":"number"},`+
		`"text":{"value":"<a&b> \u00e9 'q'\n","type":"string"},"hidden":{"value":"s3cr3t","type":"string","sensitive":true},`+
		`"nested":{"value":{"b":[1.5,2],"a":null},"type":["object",{"a":"string","b":["list","number"]}]}`,
		nullResource(`provider[\"registry.terraform.io/hashicorp/null\"]`))
	legacyState = stateWith(`"greeting":{"value":"old","type":"string"}`, nullResource("provider.null"))
	format3     = []byte(`{"version":3,"terraform_version":"0.11.14","serial":7,"lineage":"` + lineage + `","modules":[{"path":["root"],` +
		`"outputs":{"greeting":{"sensitive":false,"type":"string","value":"older"}},"resources":{},"depends_on":[]}]}`)
	encryptedState = []byte(`{"serial":7,"lineage":"` + lineage + `","meta":{"key_provider.pbkdf2.main":"e30="},"encrypted_data":"AAAA","encryption_version":"v0"}`)
)

func nullResource(provider string) string {
	return `{"mode":"managed","type":"null_resource","name":"a","provider":"` + provider + `","instances":[{"schema_version":0,"attributes":{"id":"1","triggers":null}}]}`
}

// reading is all that a pipeline can see of one way to read a state.
type reading struct {
	Version  resource.Version
	Metadata []resource.Field
	Verdict  string
	Files    map[string]string
	// State is what `state pull` keeps of terraform.tfstate.
	State struct {
		Serial    int
		Lineage   string
		Outputs   Map
		Resources []struct {
			Type, Name string
			Instances  []struct{ Attributes Map }
		}
	}
}

// usedEngine reports whether a step ran the engine, and demands that it then says why, once.
func (p *pipeline) usedEngine(r *harness.Result) bool {
	p.t.Helper()
	ran := len(p.Runs()) > 0
	if lines := strings.Count(r.Log, throughEngine); lines > 1 || ran != (lines == 1) {
		p.t.Errorf("the engine ran: %v, and the log says:\n%s", ran, r.Log)
	}
	return ran
}

// read runs get on one of the two paths.
func (p *pipeline) read(name string, direct bool) (seen reading, usedEngine bool) {
	p.t.Helper()
	p.Source["env_name"], p.Source["direct_read"] = name, direct
	get := p.Get(seeded(name), Map{"output_statefile": true}, p.t.TempDir())
	usedEngine = p.usedEngine(get)
	seen = reading{Version: get.Version, Verdict: get.Verdict(), Files: map[string]string{}}
	// `state pull` replaces the version that wrote the state with its own.
	seen.Metadata = slices.DeleteFunc(get.Metadata, func(f resource.Field) bool { return f.Name == "terraform_version" })
	err := fs.WalkDir(os.DirFS(get.Dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(filepath.Join(get.Dir, path))
		if seen.Files[path] = string(content); path == "terraform.tfstate" {
			seen.Files[path] = "compared by content"
			decodeInto(p.t, content, &seen.State)
		}
		return err
	})
	if err != nil {
		p.t.Fatal(err)
	}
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

func (p *pipeline) compare(c stateCase) {
	p.t.Helper()
	engine, _ := p.read(c.name, false)
	direct, usedEngine := p.read(c.name, true)
	if diff := cmp.Diff(engine, direct); diff != "" {
		p.t.Errorf("%s, %.40q: -engine +direct\n%s", c.name, c.state, diff)
	}
	found := direct.Version == seeded(c.name) && direct.Files["metadata"] != ""
	if found != (c.fails == "") || !strings.Contains(direct.Verdict, c.fails) || usedEngine != c.needsEngine {
		p.t.Errorf("%s, %.40q: used the engine: %v, and read %+v", c.name, c.state, usedEngine, direct)
	}
	if c.needsEngine {
		return
	}
	// Check reads only the head, and must still agree.
	var versions []resource.Version
	if found {
		versions = append(versions, engine.Version)
	}
	if p.usedEngine(p.checks(versions...)) {
		p.t.Errorf("%s: check used the engine", c.name)
	}
}

func TestDirectAndEngineAgree(t *testing.T) {
	t.Parallel()
	for backend, engine := range map[string]testenv.Engine{
		"s3": testenv.Terraform, "gcs": testenv.OpenTofu, "pg": testenv.OpenTofu, "http": testenv.Terraform, "local": testenv.OpenTofu,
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
			case "pg": // without a table, only the engine can tell
				p.store("bystander", plainState)
			}
			for _, c := range cases {
				if backend == "http" {
					c.name = "default"
				}
				if c.state != nil {
					p.store(c.name, c.state)
				}
				p.compare(c)
				if after, exists := p.stored(c.name); exists != (c.state != nil) || string(after) != string(c.state) {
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
	p.checks()
	p.holds("default", false)
	p.Source["direct_read"] = false
	versions := p.ok(p.Check(resource.Version{})).Versions
	p.holds("default", true)
	p.Source["direct_read"] = true
	p.checks(versions...)
}

// The engine writes each state, so both readers must find the place that it chose.
func TestDirectFindsWhatTheEngineWrote(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		backend  string
		settings Map
	}{
		"s3 prefix":       {"s3", Map{"workspace_key_prefix": "team/envs", "key": "a b/ü+.tfstate"}},
		"s3 empty prefix": {"s3", Map{"workspace_key_prefix": ""}},
		"gcs prefix":      {"gcs", Map{"prefix": "/a b/ü/"}},
		"pg schema":       {"pg", Map{"schema_name": "team_states"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := on(t, c.backend, testenv.OpenTofu)
			merge(p.config(), c.settings)
			version := p.put(Map{"env_name": "a+b@c"})
			p.Runs()
			direct, usedEngine := p.read(version.EnvName, true)
			engine, _ := p.read(version.EnvName, false)
			if diff := cmp.Diff(engine, direct); diff != "" || usedEngine || direct.Version != version || version.Lineage == "" {
				t.Errorf("used the engine: %v, read %+v for %+v; -engine +direct\n%s", usedEngine, direct.Version, version, diff)
			}
		})
	}
}

func TestPutSaysOnceWhyItUsesTheEngine(t *testing.T) {
	t.Parallel()
	p := on(t, "s3", testenv.OpenTofu)
	p.store("staging", format3)
	p.store("staging-plan", format3)
	if log := p.ok(p.start(Map{"env_name": "staging"}).Wait()).Log; strings.Count(log, throughEngine) != 1 {
		t.Errorf("the log says:\n%s", log)
	}
}

// The default engine is too old for these settings, and the next one must do all of the reading.
func TestReadingFallsBackToAnotherEngine(t *testing.T) {
	t.Parallel()
	p := on(t, "s3", testenv.OpenTofu)
	p.Use(testenv.Terraform15, testenv.OpenTofu)
	p.Source["env_name"], p.Source["direct_read"] = "staging", false
	p.store("staging", plainState)
	p.checks(seeded("staging"))
}
