package faults

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"

	"terraform-resource/internal/testenv"
	"terraform-resource/test/harness"
)

func (w *world) printsNoState(result *harness.Result) {
	w.T.Helper()
	result.LogsTimes(0, `"lineage"|"attributes"|encrypted_data`)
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
		run := w.StartPut(Map{"delete_on_failure": true})
		run.WaitFor(`(Saving|Uploading) the state failed; trying again`)
		w.heal()
		result := run.Wait()
		if w.Engine == testenv.Terraform013 {
			result.Fails("The state is saved and unlocked now")
		} else {
			result.Succeeds()
		}
		if w.Source["storage"] == nil {
			result.LogsTimes(1, `Trying again for up to 5m0s(?s:.*)saved and was read back(?s:.*)Released the lock`)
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
	w.fail(writingState, "500", 2)
	run := w.StartPut(afterwards("exit 3"))
	run.WaitFor(`Saving the state failed`)
	w.heal()
	w.has(run.Wait().Fails("^Error: Terraform .* failed during apply", "has 3 resource instances"), "a", "b")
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
		harness.Must(w.T, os.Mkdir(w.Env["TMPDIR"], 0o700))
		harness.Must(w.T, os.Rename(filepath.Join(w.Inputs, "repo"), filepath.Join(w.Inputs, "my repo")))
		w.Source["env_name"], w.Source["terraform_source"], w.Plant = w.name, "my repo", false
		w.fail(".", "refused", 2)
		result := w.Put(Map{"delete_on_failure": true}).Fails("^Error: the new state of .* could not be saved", "Run no other put first", "fly intercept")
		w.printsNoState(result)
		result.LogsTimes(0, "then run the put again|Destroying")
		w.heal()
		w.followSteps(result)
		w.has(result, "a", "b")
	})
}

func TestAbortDuringAnOutage(t *testing.T) {
	t.Parallel()
	w := newWorld(t, testenv.Terraform)
	w.fail(".", "500", 2)
	run := w.StartPut(nil)
	run.WaitFor("Saving the state failed")
	result := w.abort(run, guardian).Fails("could not be saved")
	result.LogsTimes(0, "No lock of this put remains")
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
		earlier := w.MustPut(things("a"))
		serial, err := strconv.Atoi(earlier.Version.Serial)
		harness.Must(w.T, err)
		theirs := regexp.MustCompile(r.old).ReplaceAllString(w.objects()[w.key()], r.replacement)
		theirs = regexp.MustCompile(`"serial": ?\d+`).ReplaceAllString(theirs, fmt.Sprintf(`"serial": %d`, serial+1))
		w.Proxy.InterceptIf(nth(1, harness.Matching(writingState)), func(reply http.ResponseWriter, r *http.Request, next http.Handler) {
			w.S3.Put(w.key(), []byte(theirs))
			faults["500"](reply, r, next)
		})
		// Only an output changes, so the two states hold the same objects.
		result := w.Put(Map{"vars": Map{"things": []string{"a"}, "note": "ours"}})
		result.Fails("could not be saved", "another (run|lineage)", "merge the backend's state")
		if w.objects()[w.key()] != theirs || w.Locked() {
			t.Fatalf("the rival's state is overwritten or locked:\n%s", result.Log)
		}
		result.Wrote("repo/errored.tfstate", `"ours"`)
	})
}
