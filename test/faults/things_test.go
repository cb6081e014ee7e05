package faults

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"terraform-resource/internal/testenv"
	"terraform-resource/test/harness"
)

func things(names ...string) Map { return Map{"vars": Map{"things": names}} }

func afterwards(command string) Map { return Map{"vars": Map{"afterwards": command}} }

// The engine prints a command before it runs it, so the command must compute the text that shows it running.
const (
	waitForGo = `echo now-$((1+1)); while [ -d $FLAGS -a ! -e $FLAGS/go ]; do sleep 0.1; done`
	isHolding = `now-2`
)

// startHolding returns a put that has made every thing, and waits in its apply until the test raises the flag "go".
func (w *world) startHolding(params Map) *harness.Run {
	w.T.Helper()
	run := w.StartPut(harness.With(params, afterwards(waitForGo)))
	run.WaitFor(isHolding)
	return run
}

func (w *world) raise(flag string) { harness.WriteFile(w.T, filepath.Join(w.flags, flag), "") }

// existing lists the things in the cloud, each as KEY.ID.
func (w *world) existing() (found []string) {
	entries, err := os.ReadDir(w.cloud)
	harness.Must(w.T, err)
	for _, entry := range entries {
		found = append(found, entry.Name())
	}
	return found
}

func thingsIn(t testenv.T, text []byte) (found []string) {
	var state struct {
		Resources []struct {
			Name      string
			Instances []struct {
				Key        any `json:"index_key"`
				Attributes struct{ ID, Filename string }
			}
		}
	}
	if err := json.Unmarshal(text, &state); err != nil && len(text) > 0 {
		t.Fatalf("the state is damaged: %v", err)
	}
	for _, resource := range state.Resources {
		for _, instance := range resource.Instances {
			if file := instance.Attributes.Filename; file != "" {
				found = append(found, filepath.Base(file))
			} else if resource.Name == "thing" {
				found = append(found, instance.Key.(string)+"."+instance.Attributes.ID)
			}
		}
	}
	slices.Sort(found)
	return found
}

// recorded lists the things in the state.
func (w *world) recorded() []string {
	state, _ := w.Stored(w.name)
	return thingsIn(w.T, state)
}

// consistent demands that the state records exactly what exists.
func (w *world) consistent(log string) {
	w.T.Helper()
	if existing, recorded := w.existing(), w.recorded(); !slices.Equal(existing, recorded) {
		w.T.Fatalf("%v exist, but the state has %v:\n%s", existing, recorded, log)
	}
}

// has demands one of each thing, all in the state, and no lock.
func (w *world) has(result *harness.Result, keys ...string) {
	w.T.Helper()
	w.consistent(result.Log)
	var found []string
	for _, thing := range w.existing() {
		key, _, _ := strings.Cut(thing, ".")
		found = append(found, key)
	}
	if !slices.Equal(found, keys) {
		w.T.Fatalf("%v exist, not %v:\n%s", found, keys, result.Log)
	}
	w.unlocked(result.Log)
}

// unlocked demands that no lock remains.
func (w *world) unlocked(log string) {
	w.T.Helper()
	if w.Locked() {
		w.T.Fatalf("a lock remains among %v:\n%s", w.S3.Keys(), log)
	}
}
