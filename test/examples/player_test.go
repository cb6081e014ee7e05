package examples

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"terraform-resource/internal/testenv"
	"terraform-resource/pkg/resource"
	"terraform-resource/test/harness"
)

// player runs the jobs of one pipeline as Concourse would.
type player struct {
	*harness.Resource
	pipeline
	others
	// vars is the credential manager. It makes up any value that it does not hold.
	vars harness.Map
	// passed holds the last version of each resource that went through each job.
	passed map[[2]string]resource.Version
	played map[string]bool
}

// build is one run of a job.
type build struct {
	*player
	job       string
	artifacts map[string]string
	locals    harness.Map
	ok        bool
	log       string
}

func newPlayer(t *testing.T, text string) *player {
	r := harness.New(t, testenv.Terraform)
	r.Use(testenv.Terraform, testenv.OpenTofu)
	r.Plant = false // an example must work as it is written
	return &player{Resource: r, pipeline: parse(t, text), vars: harness.Map{}, passed: map[[2]string]resource.Version{}, played: map[string]bool{}}
}

// play runs a job that must succeed.
func (p *player) play(name string) *build {
	p.T.Helper()
	b := p.attempt(name)
	if !b.ok || strings.Contains(b.log, "Warning: ") {
		p.T.Fatalf("job %s failed or warned:\n%s", name, b.log)
	}
	return b
}

func (p *player) attempt(name string) *build {
	p.T.Helper()
	at := slices.IndexFunc(p.Jobs, func(j job) bool { return j.Name == name })
	if at < 0 {
		p.T.Fatalf("there is no job %q", name)
	}
	p.played[name] = true
	maps.Copy(p.Env, map[string]string{
		"BUILD_ID": strconv.Itoa(len(p.played)), "BUILD_NAME": "1", "BUILD_JOB_NAME": name,
		"BUILD_PIPELINE_NAME": "example", "BUILD_TEAM_NAME": "main", "ATC_EXTERNAL_URL": "https://ci.example.com",
	})
	b := &build{player: p, job: name, artifacts: map[string]string{}, locals: harness.Map{}}
	b.ok = b.run(step{Do: p.Jobs[at].Plan})
	return b
}

func (b *build) run(s step) (ok bool) {
	switch {
	case s.Get != "":
		ok = b.get(s)
	case s.Put != "":
		ok = b.put(s)
	case s.Task != "":
		ok = b.task(s.Config)
	case s.LoadVar != "":
		ok, b.locals[s.LoadVar] = true, strings.TrimSpace(b.read(s.File))
		if filepath.Ext(s.File) == ".json" {
			b.locals[s.LoadVar] = harness.DecodeJSON[any](b.T, b.read(s.File))
		}
	default:
		ok = !slices.ContainsFunc(slices.Concat(s.Do, s.InParallel), func(inner step) bool { return !b.run(inner) })
	}
	if !ok && s.OnFailure != nil {
		b.run(*s.OnFailure)
	}
	return (s.Ensure == nil || b.run(*s.Ensure)) && ok
}

func (b *build) get(s step) bool {
	declared := named(b.T, b.Resources, s.Get)
	if !b.use(declared) {
		b.artifacts[s.Get] = b.getOther(b.T, declared.Type, s.Params)
		return true
	}
	if len(s.Passed) > 0 {
		return b.fetch(s.Get, b.passed[[2]string{s.Passed[0], s.Get}], s.Params)
	}
	checked := b.Check(resource.Version{})
	return b.note(checked) && len(checked.Versions) > 0 && b.fetch(s.Get, checked.Versions[len(checked.Versions)-1], s.Params)
}

func (b *build) fetch(name string, version resource.Version, params harness.Map) bool {
	b.passed[[2]string{b.job, name}], b.artifacts[name] = version, b.T.TempDir()
	return b.note(b.Get(version, b.checked("get_params", params), b.artifacts[name]))
}

func (b *build) put(s step) bool {
	names := s.Inputs
	if names == nil {
		names = slices.DeleteFunc(detect(s.Params), func(name string) bool { return b.artifacts[name] == "" })
	}
	inputs, declared := b.mount(names), named(b.T, b.Resources, s.Put)
	if !b.use(declared) {
		if fetched := b.putOther(b.T, declared.Type, s.Params, inputs); !s.NoGet {
			b.artifacts[s.Put] = fetched
		}
		return true
	}
	b.Inputs = inputs
	result := b.Put(b.checked("params", s.Params))
	b.passed[[2]string{b.job, s.Put}] = result.Version
	// The get after a put sees none of the put's params.
	return b.note(result) && (s.NoGet || b.fetch(s.Put, result.Version, s.GetParams))
}

func (b *build) task(config task) bool {
	var names []string
	for _, input := range config.Inputs {
		names = append(names, input.Name)
	}
	cmd := exec.Command(config.Run.Path, config.Run.Args...)
	// A task is given no build variables.
	cmd.Dir, cmd.Env = b.mount(names), []string{"PATH=" + os.Getenv("PATH")}
	for name, value := range config.Params {
		cmd.Env = append(cmd.Env, fmt.Sprintf("%s=%v", name, fill(value, b.lookUp)))
	}
	output, err := cmd.CombinedOutput()
	b.log += string(output)
	return err == nil
}

func (b *build) mount(names []string) string {
	dir := b.T.TempDir()
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		harness.Must(b.T, os.CopyFS(filepath.Join(dir, name), os.DirFS(b.artifact(name))))
	}
	return dir
}

func (b *build) artifact(name string) string {
	if b.artifacts[name] == "" {
		b.T.Fatalf("job %s has no input %q at this point", b.job, name)
	}
	return b.artifacts[name]
}

// read returns a file of one of the build's artifacts.
func (b *build) read(path string) string {
	b.T.Helper()
	name, rest, _ := strings.Cut(path, "/")
	return harness.ReadFile(b.T, b.artifact(name), rest)
}

func (b *build) note(result *harness.Result) bool {
	b.log += result.Log
	return result.OK
}

// use reports whether a resource is of our type, and if so makes it the one that the next steps call.
func (b *build) use(declared declaration) bool {
	if declared.Type != "terraform" {
		return false
	}
	named(b.T, b.ResourceTypes, declared.Type)
	source := b.checked("source", declared.Source)
	// The pipeline's own settings stay where they can, so that the engine judges them.
	backend := testenv.S3BackendConfig(b.Proxy.URL, testenv.Terraform)
	if given, ok := source["backend_config"].(harness.Map); ok && source["backend_type"] == "s3" {
		backend["key"] = given["key"]
		delete(backend, "use_lockfile") // a pipeline without a lock of its own must get the warning
		maps.Copy(given, backend)
		backend = given
	}
	source["backend_type"], source["backend_config"] = "s3", backend
	source["engine_mirror"] = cmp.Or(source["engine_mirror"], any(b.S3.URL))
	b.Source = source
	return true
}

// checked holds a section against the schema, as written and with its variables filled in.
func (b *build) checked(section string, written harness.Map) harness.Map {
	filled := fill(written, b.lookUp).(harness.Map)
	if written != nil {
		harness.Must(b.T, conforms(b.T, harness.Map{section: written}))
		harness.Must(b.T, conforms(b.T, harness.Map{section: filled}))
	}
	return filled
}

var secretName = regexp.MustCompile(`key|pass|secret|token`)

func (b *build) lookUp(name string) any {
	if path, local := strings.CutPrefix(name, ".:"); local {
		var value any = b.locals
		for field := range strings.SplitSeq(path, ".") {
			object, _ := value.(harness.Map)
			if value = object[field]; value == nil {
				b.T.Fatalf("job %s has not loaded ((%s))", b.job, name)
			}
		}
		return value
	}
	if value, ok := b.vars[name]; ok {
		return value
	}
	if secretName.MatchString(name) {
		return "canary-value-of-" + name
	}
	return "some-" + name
}

// The player must be able to fail an example in the ways that Concourse and an editor would.
func TestPlayerFindsFaults(t *testing.T) {
	t.Parallel()
	const inParams = "        params:\n          terraform_source: repo/examples/drift\n"
	text := strings.NewReplacer(inParams, "", "      env_name:", "      terraform_source: repo/examples/drift\n      env_name:").
		Replace(harness.ReadFile(t, testenv.Root(), "examples", "drift", "pipeline.yml"))
	harness.Contains(t, newPlayer(t, text).attempt("apply").log, "inputs:")

	if conforms(t, harness.Map{"params": harness.Map{"plan_onyl": true}}) == nil {
		t.Error("the schema accepts a misspelt key")
	}
}
