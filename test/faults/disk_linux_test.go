package faults

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"filippo.io/age"
	"filippo.io/age/armor"
	"golang.org/x/sys/unix"

	"terraform-resource/test/harness"
)

const passphrase = "canary rescue passphrase"

// startWithoutRoom starts a put whose state, once every thing exists, fits in
// no file. A limit on the size of files needs no privilege, and like a full
// disk it cuts a write short. The backend refuses everything from then on.
func (w *world) startWithoutRoom(params Map) *harness.Run {
	w.T.Helper()
	const room = 32 << 10
	w.write("padding.tf", `output "padding" {
  value     = format("%065536d", length(terraform_data.afterwards[0].id))
  sensitive = true
}`)
	run := w.startHolding(params)
	for _, p := range survivors(run) {
		_ = unix.Prlimit(p.pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: room, Max: room}, nil) // a `sleep` may have ended
	}
	w.fail(".", "refused", 0)
	w.raise("go")
	return run
}

// leavesNoState demands that no file with a state, or part of one, remains.
func (w *world) leavesNoState(result *harness.Result) {
	w.T.Helper()
	for _, dir := range []string{result.Dir, result.TempDir} {
		harness.Must(w.T, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() && strings.HasSuffix(path, ".tfstate") {
				w.T.Fatalf("%s remains:\n%s", path, result.Log)
			}
			return err
		}))

	}
}

func TestFullDiskDuringAnOutage(t *testing.T) {
	cases := outages()
	delete(cases, "encrypted") // to decrypt a state, the engine needs it in a file
	delete(cases, "0.13")      // each of its commands needs a file for its debug log
	cases["storage-tofu"] = func(t *testing.T) *world { w := setUps["tofu"](t); w.UseStorage(); return w }
	cases["json"] = func(t *testing.T) *world {
		w := setUps["terraform"](t)
		w.Env["TF_CLI_ARGS_apply"] = "-json"
		return w
	}
	each(t, "terraform 1.5 json storage-tofu", cases, func(t *testing.T, setUp func(*testing.T) *world) {
		w := setUp(t)
		w.Env["TF_RESOURCE_RECOVERY_TIMEOUT"] = "1m"
		// A destroy must not work from the torn local copy of `storage`.
		run := w.startWithoutRoom(Map{"delete_on_failure": w.Source["storage"] != nil})
		run.WaitFor(`(Saving|Uploading) the state failed; trying again`)
		w.heal()
		result := run.Wait()
		switch {
		case w.Source["storage"] != nil:
			result.Fails("is saved in the bucket")
		default:
			result.Succeeds()
		}
		w.printsNoState(result)
		w.leavesNoState(result)
		w.has(result, "a", "b")
	})
}

// block puts a file in the place of a directory. Permissions would not stop root.
func (w *world) block(dir string) {
	harness.Must(w.T, os.RemoveAll(dir))
	harness.WriteFile(w.T, dir, "")
}

// The put's own temporary directory takes nothing more, and the engine has printed the state.
func TestRecoveryWithoutATemporaryDirectory(t *testing.T) {
	each(t, "encrypted", map[string]string{"terraform": "terraform", "encrypted": "encrypted"}, func(t *testing.T, name string) {
		w := outages()[name](t).dumping()
		run := w.startHolding(nil)
		own, err := filepath.Glob(filepath.Join(run.TempDir, "terraform-resource-*"))
		harness.Must(w.T, err)
		w.block(own[0])
		w.fail(".", "refused", 0)
		w.raise("go")
		run.WaitFor("Saving the state failed; trying again")
		w.heal()
		result := run.Wait().Succeeds()
		w.printsNoState(result)
		w.has(result, "a", "b")
		// It held the backend's credentials.
		spare := regexp.MustCompile(`goes on in (/dev/shm/\S+)\.`).FindStringSubmatch(result.Log)
		if _, err := os.Stat(spare[1]); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%s remains", spare[1])
		}
	})
}

func TestStateIsKeptInMemoryForTheRescue(t *testing.T) {
	t.Parallel()
	w := setUps["tofu"](t).dumping()
	w.impatient()
	w.inConcourse()
	run := w.startHolding(nil)
	w.block(run.TempDir)
	w.fail(".", "refused", 0)
	w.raise("go")
	const kept = `/dev/shm/\S+\.tfstate`
	result := run.Wait().Fails("could not be saved", "-- cat "+kept, "age --decrypt")
	defer os.Remove(regexp.MustCompile(kept).FindString(result.Verdict()))
	w.printsNoState(result)
	w.heal()
	w.followSteps(result)
	w.has(result, "a", "b")
}

func TestNeitherBackendNorDiskTakesTheState(t *testing.T) {
	type last struct {
		setUp string
		key   bool
	}
	each(t, "terraform storage-without-key", map[string]last{
		"terraform":           {"terraform", true},
		"tofu":                {"tofu", true},
		"storage":             {"storage", true},
		"tofu-without-key":    {"tofu", false},
		"storage-without-key": {"storage", false},
	}, func(t *testing.T, c last) {
		w := setUps[c.setUp](t)
		w.MustPut(things("a"))
		w.impatient()
		w.Plant = false
		if c.key {
			w.Source["plan_encryption_key"] = passphrase
			// Every age file starts with these letters, so masking them would damage it.
			w.Source["env"] = Map{"API_TOKEN": "YWdlLWVuY3J5cHRpb24"}
		}
		result := w.startWithoutRoom(nil).Wait().Fails("^Error: the new state of .* could not be saved")
		w.printsNoState(result)
		w.leavesNoState(result)
		result.LogsTimes(0, `fly intercept|  cp `)
		_, id, _ := strings.Cut(w.existing()[1], ".")
		result.LogsTimes(1, `(?m)^ *terraform_data.thing\["b"\] +id `+id+`$`)
		result.LogsTimes(0, `(?m)^ *terraform_data.thing\["a"\] +id `)

		block := regexp.MustCompile(`(?ms)^` + armor.Header + `$.*^` + armor.Footer + `$`).FindString(result.Log)
		if !c.key {
			result.Fails("Import or delete", "plan_encryption_key")
			result.LogsTimes(0, armor.Header+"|errored.tfstate$")
			return
		}
		result.Fails("age --decrypt -o errored.tfstate errored.tfstate.age")
		identity, err := age.NewScryptIdentity(passphrase)
		harness.Must(w.T, err)
		opened, err := age.Decrypt(armor.NewReader(strings.NewReader(block)), identity)
		harness.Must(w.T, err)
		text, err := io.ReadAll(opened)
		harness.Must(w.T, err)
		if !slices.Equal(thingsIn(t, text), w.existing()) {
			t.Fatalf("the printed state has %v, but %v exist", thingsIn(t, text), w.existing())
		}
		w.heal()
		dir := t.TempDir()
		harness.WriteFile(t, filepath.Join(dir, "errored.tfstate"), string(text))
		w.followStepsIn(dir, result)
		w.has(result, "a", "b")
	})
}

// With `storage`, an import rewrites the local file in place, and prints no state when that fails.
func TestTornStateIsNeverUploaded(t *testing.T) {
	t.Parallel()
	w := setUps["storage"](t)
	w.MustPut(nil)
	before := w.objects()
	w.write("adopted.tf", `resource "terraform_data" "adopted" {}`)
	w.write("imports.yml", `terraform_data.adopted: x`)
	// A stand-in for the engine's import, which cannot be held at the right moment.
	wrapper := t.TempDir()
	harness.WriteProgram(t, filepath.Join(wrapper, "terraform"), `[ "$1" = import ] || exec `+w.Engine.Path(t)+` "$@"
truncate -s 100 .terraform/resource-storage/terraform.tfstate; exit 1`)
	w.Env["PATH"] = wrapper + ":/usr/bin:/bin"
	result := w.Put(Map{"import_files": []string{"repo/imports.yml"}}).Fails("stopped half way")
	if key := "old/staging.tfstate"; w.objects()[key] != before[key] {
		t.Fatalf("the stored state has changed:\n%s", result.Log)
	}
}

func TestAbortLeavesTimeToPrintTheState(t *testing.T) {
	t.Parallel()
	w := setUps["terraform"](t)
	w.Plant = false
	w.Source["plan_encryption_key"] = passphrase
	run := w.startWithoutRoom(nil)
	run.WaitFor("Saving the state failed")
	result := w.abort(run, containerd).Logs(armor.Footer)
	if result.Took > 9*time.Second {
		t.Errorf("it went on retrying until %s, which leaves a large state no time to reach the log", result.Took)
	}
}
