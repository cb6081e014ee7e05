package faults

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"terraform-resource/internal/testenv"
	"terraform-resource/test/harness"
)

const (
	firstInterrupt  = `Interrupt received\.`
	secondInterrupt = `Two interrupts received`
)

func TestAbortDuringApply(t *testing.T) {
	each(t, "terraform storage", setUps, func(t *testing.T, setUp func(*testing.T) *world) {
		for _, how := range []runtime{containerd, guardian} {
			w := setUp(t)
			// The daemon stands for what a provisioner leaves running.
			run := w.StartPut(harness.With(Map{"delete_on_failure": true}, afterwards(`setsid sleep 60 >/dev/null 2>&1 & echo now-$((1+1)); exec sleep 60`)))
			run.WaitFor(isHolding)
			result := w.abort(run, how)
			result.Fails(`The saved state, serial \d+, has [23] resource instances`, "No lock of this put remains")
			w.has(result, "a", "b")
			result.LogsTimes(1, firstInterrupt)
			if how == containerd {
				result.LogsTimes(0, secondInterrupt)
			}
		}
	})
}

func TestWeAddNoInterruptToGuardians(t *testing.T) {
	each(t, "tofu", current, func(t *testing.T, engine testenv.Engine) {
		w := newWorld(t, engine)
		run := w.startHolding(nil)
		// One round of signals, while a slow write keeps the engine running past the time for ours.
		arrived, release := w.hold(1, writingState, serve)
		signalBelow(run, "", syscall.SIGTERM)
		run.WaitFor(firstInterrupt)
		harness.Await(w.T, "the write", arrived)
		time.AfterFunc(1500*time.Millisecond, release)
		result := w.abort(run, containerd)
		result.LogsTimes(1, firstInterrupt)
		result.LogsTimes(0, secondInterrupt)
		w.has(result, "a", "b")
	})
}

func TestSecondInterrupt(t *testing.T) {
	t.Parallel()
	w := newWorld(t, testenv.Terraform)
	run := w.startHolding(nil)
	_, release := w.hold(1, writingState, serve)
	result := w.abort(run, containerd, func() {
		run.WaitFor("interrupting it again")
		time.AfterFunc(300*time.Millisecond, release)
	})
	if result.Took < 7*time.Second {
		t.Errorf("the second interrupt came within %s", result.Took)
	}
	result.LogsTimes(1, firstInterrupt)
	result.LogsTimes(1, secondInterrupt)
	w.has(result, "a", "b")
}

// One provider hangs for good, and another finishes its resource after the first interrupt.
func TestAbortWithFrozenProvider(t *testing.T) {
	each(t, "0.13 tofu", setUps, func(t *testing.T, setUp func(*testing.T) *world) {
		w := setUp(t)
		w.module("files")
		// Opening a pipe blocks until the test reads from it.
		pipe := filepath.Join(w.flags, "late.pipe")
		harness.Must(w.T, syscall.Mkfifo(pipe, 0o600))
		w.write("late.tf", fmt.Sprintf("resource \"local_file\" \"late\" {\n  filename = %q\n  source = %q\n}\n", filepath.Join(w.cloud, "late.1"), pipe))
		run := w.StartPut(Map{"vars": Map{"linger": "10m"}})
		run.WaitFor(`linger: Creating`)
		run.WaitFor(`late: Creating`)
		if signalBelow(run, "terraform-provider-time", syscall.SIGSTOP) == 0 {
			t.Fatal("there is no provider to freeze")
		}
		result := w.abort(run, containerd, func() {
			run.WaitFor(firstInterrupt)
			time.Sleep(time.Second) // past the save that the interrupt brings about
			harness.WriteFile(w.T, pipe, "late")
		})
		result.LogsTimes(1, firstInterrupt)
		result.LogsTimes(1, "stopping its providers")
		w.has(result, "a", "b", "late")
	})
}

// Each case is aborted while the backend keeps one request waiting for good.
func TestAbortInEachPhase(t *testing.T) {
	type phase struct {
		scenario, request string
		how               runtime
	}
	each(t, "creating migrating saving", map[string]phase{
		"reading":   {"apply", `GET .*staging/terraform.tfstate$`, containerd},
		"creating":  {"apply", `PUT .*staging/terraform.tfstate$`, guardian},
		"migrating": {"migration", `PUT .*staging/terraform.tfstate$`, containerd},
		"moving":    {"move", `PUT .*migrated$`, guardian},
		"init":      {"plan_only", `LIST`, containerd},
		"saving":    {"plan_only", `PUT .*-plan/terraform.tfstate$`, containerd},
		"deleting":  {"destroy", `DELETE .*staging/terraform.tfstate$`, guardian},
	}, func(t *testing.T, p phase) {
		w, s := newWorld(t, testenv.Terraform), scenarios[p.scenario]
		s.setUp(w)
		arrived, _ := w.hold(1, p.request, drop)
		run := w.StartPut(s.params)
		harness.Await(w.T, p.request, arrived)
		result := w.abort(run, p.how).Fails("No lock of this put remains")
		w.consistent(result.Log)
		w.unlocked(result.Log)
		second := w.MustPut(s.params)
		w.has(second, s.want...)
		s.verify(w, second)
	})
}

// The engine quits five seconds after a second interrupt, even if it is still planning under its lock.
func TestAbortWhilePlanningHangs(t *testing.T) {
	each(t, "guardian", map[string]runtime{"containerd": containerd, "guardian": guardian}, func(t *testing.T, how runtime) {
		w := newWorld(t, testenv.Terraform)
		pipe := filepath.Join(w.flags, "never.pipe")
		harness.Must(w.T, syscall.Mkfifo(pipe, 0o600))
		w.write("hang.tf", fmt.Sprintf("data \"local_file\" \"hang\" {\n  filename = %q\n}\n", pipe))
		run := w.StartPut(nil)
		run.WaitFor(`hang: Reading`)
		signalBelow(run, "terraform-provider-", syscall.SIGSTOP)
		w.has(w.abort(run, how).Fails("Nothing was changed. No lock of this put remains"))
	})
}

// TestAbortAtRandom aborts a put some time after one of its log lines. Every third case also freezes the providers.
func TestAbortAtRandom(t *testing.T) {
	t.Parallel()
	moments := []string{"==> Prepare", "==> Init", "==> Apply", `a: Creating`, `a: Creation complete`, `b: Creating`, `b: Creation complete`}
	names := []string{"0.13", "terraform", "storage", "tofu", "1.5"}
	count := 3
	if *all {
		count = 50
	}
	for i := range count {
		name, how, frozen := names[i%len(names)], []runtime{containerd, guardian}[i%2], i%3 == 1
		t.Run(fmt.Sprintf("%d-%s-%s-frozen-%v", i, name, how, frozen), func(t *testing.T) {
			t.Parallel()
			w, random := setUps[name](t), random(t)
			w.module("files")
			earliest := 0
			if frozen { // there is a provider to freeze from here on
				earliest = 3
			}
			run := w.StartPut(Map{"delete_on_failure": true, "vars": Map{"linger": "10m"}})
			run.WaitFor(moments[earliest+random.IntN(len(moments)-earliest)])
			time.Sleep(time.Duration(random.Int64N(int64(150 * time.Millisecond))))
			if frozen && signalBelow(run, "terraform-provider-", syscall.SIGSTOP) == 0 {
				t.Fatal("there is no provider to freeze")
			}
			result := w.abort(run, how)
			result.LogsTimes(0, "Destroying")
			w.unlocked(result.Log)

			// A provider that is stopped between making an object and reporting it has not finished.
			unfinished, recorded := 0, w.recorded()
			for _, thing := range w.existing() {
				reported := strings.Contains(result.Log, "local_file."+thing[:1]+": Creation complete")
				if (frozen || how == guardian) && !reported && !slices.Contains(recorded, thing) {
					unfinished++
					harness.Must(w.T, os.Remove(filepath.Join(w.cloud, thing)))
				}
			}
			w.consistent(result.Log)
			second := w.Put(nil)
			second.Log = result.Log + "\nThe second put:\n" + second.Log
			w.has(second.Succeeds(), "a", "b")
			t.Logf("figures: ended after %.1f s with %d finished and %d unfinished", result.Took.Seconds(), len(recorded), unfinished)
		})
	}
}
