package faults

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"

	"terraform-resource/internal/testenv"
	"terraform-resource/pkg/resource"
	"terraform-resource/test/harness"
)

const encryption = `
key_provider "pbkdf2" "k" {
  passphrase = "canary-state-passphrase"
  iterations = 200000
}
method "aes_gcm" "m" { keys = key_provider.pbkdf2.k }
state { method = method.aes_gcm.m }
`

// fail answers the requests that match with a fault, once so many things exist.
func (w *world) fail(pattern, kind string, existing int) {
	wanted := regexp.MustCompile(pattern)
	w.Proxy.Intercept(func(reply http.ResponseWriter, r *http.Request, next http.Handler) {
		if wanted.MatchString(harness.Describe(r)) && len(w.existing()) >= existing {
			faults[kind](reply, r, next)
		} else {
			next.ServeHTTP(reply, r)
		}
	})
}

func failing(kind string) http.HandlerFunc {
	return func(reply http.ResponseWriter, r *http.Request) { faults[kind](reply, r, nil) }
}

func (w *world) heal() { w.Proxy.Intercept(nil) }

func (w *world) impatient() { w.Env["TF_RESOURCE_RECOVERY_TIMEOUT"] = "500ms" }

func (w *world) encrypted() *world {
	w.Source["env"] = Map{"TF_ENCRYPTION": encryption}
	w.stored = func() ([]byte, bool) {
		sealed, ok := w.S3.Get(w.key())
		if !strings.Contains(string(sealed), "encrypted_data") {
			w.t.Fatalf("the state is not encrypted:\n%s", sealed)
		}
		dir := w.t.TempDir()
		w.must(os.WriteFile(filepath.Join(dir, "terraform.tfstate"), sealed, 0o600))
		return w.shell(dir, "tofu state pull"), ok
	}
	return w
}

// dumping leaves the engine no place for errored.tfstate, so that it prints the state.
func (w *world) dumping() *world {
	w.write("errored.tfstate/in-the-way", "")
	return w
}

// shell runs commands as a person would who has the pipeline's `env`.
func (w *world) shell(dir, script string) []byte {
	w.t.Helper()
	env := maps.Clone(w.Env)
	pipeline, _ := w.Source["env"].(Map)
	for name, value := range pipeline {
		env[name] = value.(string)
	}
	env["TF_CLI_ARGS_state_push"] = "-no-color"
	var stderr strings.Builder
	command := exec.Command("/bin/sh", "-ec", script)
	command.Dir, command.Env, command.Stderr = dir, testenv.Environ(env), &stderr
	output, err := command.Output()
	if err != nil {
		w.t.Fatalf("%s\n%v\n%s%s", script, err, output, stderr.String())
	}
	return output
}

func (w *world) printsNoState(result *harness.Result) {
	w.t.Helper()
	w.logged(result, 0, `"lineage"|"attributes"|encrypted_data`)
}

func outages() map[string]func(*testing.T) *world {
	cases := maps.Clone(setUps)
	cases["encrypted"] = func(t *testing.T) *world { return setUps["tofu"](t).encrypted() }
	return cases
}

func TestOutageAtTheLastWrite(t *testing.T) {
	cases := outages()
	for _, name := range []string{"0.13", "terraform", "encrypted"} {
		setUp := cases[name]
		cases[name+"-dumped"] = func(t *testing.T) *world { return setUp(t).dumping() }
	}
	delete(cases, "0.13")
	each(t, "0.13-dumped terraform-dumped tofu storage", cases, func(t *testing.T, setUp func(*testing.T) *world) {
		w := setUp(t)
		w.fail(".", "refused", 2)
		run := w.start(Map{"delete_on_failure": true})
		run.WaitFor(`(Saving|Uploading) the state failed; trying again`)
		w.heal()
		result := run.Wait()
		if w.engine == testenv.Terraform013 {
			w.failed(result, "The state is saved and unlocked now")
		} else {
			w.succeeded(result)
		}
		if w.Source["storage"] == nil {
			w.logged(result, 1, `Trying again for up to 5m0s(?s:.*)saved and was read back(?s:.*)Released the lock`)
		}
		w.printsNoState(result)
		w.has(result, "a", "b")
		if info, err := os.Stat(filepath.Join(result.Dir, "repo", "errored.tfstate")); err == nil && !info.IsDir() {
			t.Error("errored.tfstate remains")
		}
	})
}

func TestOutageAfterAFailedApply(t *testing.T) {
	t.Parallel()
	w := newWorld(t, testenv.Terraform)
	w.fail(`PUT .*tfstate$`, "500", 2)
	run := w.start(afterwards("exit 3"))
	run.WaitFor(`Saving the state failed`)
	w.heal()
	w.has(w.failed(run.Wait(), "^Error: Terraform .* failed during apply", "has 3 resource instances"), "a", "b")
}

// inConcourse gives a put the variables of a build.
func (w *world) inConcourse() {
	w.Env["ATC_EXTERNAL_URL"], w.Env["BUILD_TEAM_NAME"], w.Env["BUILD_ID"] = "https://ci.invalid", "ops", "1234"
}

// fly stands in for the real one, and knows only the build of inConcourse. The
// container is this machine, so it just runs the command that it is given.
const fly = `fly() {
  case "$*" in
    "intercept --url https://ci.invalid/teams/ops/builds/1234 --step-type put -- "*) ;;
    "intercept --url https://ci.invalid/teams/ops/builds/1234 --handle $(uname -n) -- "*) ;;
    *) return 1
  esac
  shift 6; "$@"
}
`

// followSteps runs the commands in a verdict.
func (w *world) followSteps(result *harness.Result) {
	w.t.Helper()
	w.followStepsIn(w.t.TempDir(), result)
}

func (w *world) followStepsIn(dir string, result *harness.Result) {
	w.t.Helper()
	var settings strings.Builder
	config, _ := w.Source["backend_config"].(Map)
	for name, value := range config {
		text, err := json.Marshal(value)
		w.must(err)
		fmt.Fprintf(&settings, "%s = %s\n", name, text)
	}
	w.must(os.WriteFile(filepath.Join(dir, "backend.hcl"), []byte(settings.String()), 0o600))
	steps := regexp.MustCompile(`(?m)^  (fly|cp|mv|echo|terraform|tofu|aws) .*$`).FindAllString(result.Verdict(), -1)
	if unlock := regexp.MustCompile("run `(.* )ID` and push again").FindStringSubmatch(result.Verdict()); unlock != nil {
		push := steps[len(steps)-1]
		steps[len(steps)-1] += ` 2> refusal || { ` + unlock[1] + `$(sed -n 's/.* ID: *//p' refusal | tail -1) && ` + push + `; }`
	}
	w.shell(dir, fly+`aws() { cp "$3" upload; echo "$4 $6" > destination; }`+"\n"+strings.Join(steps, "\n"))
	if w.Source["storage"] != nil {
		key, ok := strings.CutSuffix(w.read(filepath.Join(dir, "destination")), " "+w.Proxy.URL+"\n")
		if !ok {
			w.t.Fatalf("the upload goes elsewhere:\n%s", result.Log)
		}
		w.S3.Put(strings.TrimPrefix(key, "s3://"+testenv.S3Bucket+"/"), []byte(w.read(filepath.Join(dir, "upload"))))
	}
}

func TestOutageThatLasts(t *testing.T) {
	cases := outages()
	delete(cases, "1.5")
	delete(cases, "tofu")
	cases["dumped"] = func(t *testing.T) *world { return setUps["tofu"](t).dumping() }
	each(t, "encrypted storage", cases, func(t *testing.T, setUp func(*testing.T) *world) {
		w := setUp(t)
		w.impatient()
		w.inConcourse()
		// The shell must not get to interpret any of these names.
		w.name, w.Env["TMPDIR"] = "a$b&c", filepath.Join(w.flags, "it's $here")
		w.must(os.Mkdir(w.Env["TMPDIR"], 0o700))
		w.must(os.Rename(filepath.Join(w.inputs, "repo"), filepath.Join(w.inputs, "my repo")))
		w.Source["env_name"], w.Source["terraform_source"], w.Plant = w.name, "my repo", false
		w.fail(".", "refused", 2)
		result := w.failed(w.Put(w.inputs, Map{"delete_on_failure": true}), "^Error: the new state of .* could not be saved", "Run no other put first", "fly intercept")
		w.printsNoState(result)
		w.logged(result, 0, "then run the put again|Destroying")
		w.heal()
		w.followSteps(result)
		w.has(result, "a", "b")
	})
}

func TestAbortDuringAnOutage(t *testing.T) {
	t.Parallel()
	w := newWorld(t, testenv.Terraform)
	w.fail(".", "500", 2)
	run := w.start(nil)
	run.WaitFor("Saving the state failed")
	result := w.failed(w.abort(run, guardian), "could not be saved")
	w.logged(result, 0, "No lock of this put remains")
	w.heal()
	w.followSteps(result)
	w.has(result, "a", "b")
}

// The last write fails, and a rival writes as soon as the engine lets go of the lock.
func TestRecoveryNeverOverwrites(t *testing.T) {
	type rival struct {
		engine           testenv.Engine
		old, replacement string
	}
	each(t, "newer-tofu foreign", map[string]rival{
		"newer":      {testenv.Terraform, `"value": ?"none"`, `"value": "rival"`},
		"newer-tofu": {testenv.OpenTofu, `"value": ?"none"`, `"value": "rival"`},
		"foreign":    {testenv.Terraform, `"lineage": ?"`, `"lineage": "0`},
	}, func(t *testing.T, r rival) {
		w := newWorld(t, r.engine)
		first := w.succeed(things("a"))
		serial, err := strconv.Atoi(first.Version.Serial)
		w.must(err)
		theirs := regexp.MustCompile(r.old).ReplaceAllString(w.objects()[w.key()], r.replacement)
		theirs = regexp.MustCompile(`"serial": ?\d+`).ReplaceAllString(theirs, fmt.Sprintf(`"serial": %d`, serial+1))
		var once sync.Once
		w.Proxy.Intercept(func(reply http.ResponseWriter, r *http.Request, next http.Handler) {
			if r.Method == http.MethodPut && strings.HasSuffix(r.URL.Path, ".tfstate") {
				once.Do(func() {
					w.S3.Put(w.key(), []byte(theirs))
					next = failing("500")
				})
			}
			next.ServeHTTP(reply, r)
		})
		// Only an output changes, so the two states hold the same objects.
		result := w.Put(w.inputs, Map{"vars": Map{"things": []string{"a"}, "note": "ours"}})
		w.failed(result, "could not be saved", "another (run|lineage)", "merge the backend's state")
		if w.objects()[w.key()] != theirs || w.locked() {
			t.Fatalf("the rival's state is overwritten or locked:\n%s", result.Log)
		}
		if kept := w.read(filepath.Join(result.Dir, "repo", "errored.tfstate")); !strings.Contains(kept, `"ours"`) {
			t.Fatalf("the kept file is not this put's state:\n%s", kept)
		}
	})
}

func TestDeniedIsNeverAbsent(t *testing.T) {
	type trouble struct {
		engine        testenv.Engine
		pattern, kind string
		direct        bool
	}
	each(t, "unreachable listing-denied", map[string]trouble{
		"denied":              {testenv.Terraform, `LIST|env:`, "refused", true},
		"unreachable":         {testenv.OpenTofu, `LIST|env:`, "cut", true},
		"object-denied":       {testenv.OpenTofu, `env:`, "refused", true},
		"listing-denied":      {testenv.Terraform, `LIST`, "refused", false},
		"listing-denied-tofu": {testenv.OpenTofu, `LIST`, "refused", false},
		"listing-fails-1.5":   {testenv.Terraform15, `LIST`, "500", false},
	}, func(t *testing.T, c trouble) {
		w := newWorld(t, c.engine)
		applied := w.succeed(nil)
		state, _ := w.stored()
		w.S3.Put("old/staging.tfstate", state)
		before := w.objects()
		w.Source["direct_read"], w.Source["migrated_from_storage"] = c.direct, w.bucket()
		w.fail(c.pattern, c.kind, 0)
		w.Proxy.Requests()

		const cause = "denied|did not answer"
		w.failed(w.Check(resource.Version{}), cause)
		w.failed(w.Get(applied.Version, nil, t.TempDir()), cause)
		result := w.failed(w.Put(w.inputs, destroy), cause, "Nothing was changed")
		if requests := strings.Join(w.Proxy.Requests(), "\n"); strings.Contains(requests, "/old/") || !maps.Equal(before, w.objects()) {
			t.Fatalf("it fell back to the old bucket, or wrote:\n%s", requests)
		}
		w.has(result, "a", "b")
	})
}

func TestDeniedStorageIsNeverAbsent(t *testing.T) {
	t.Parallel()
	w := setUps["storage"](t)
	w.succeed(nil)
	w.fail(".", "refused", 0)
	w.failed(w.Check(resource.Version{}), "could not list")
	w.has(w.failed(w.Put(w.inputs, destroy), "could not read", "Nothing was changed"), "a", "b")
}
