package faults

import (
	"fmt"
	"testing"
	"time"

	"terraform-resource/internal/testenv"
	"terraform-resource/test/harness"
)

// floodLines is enough to fill every pipe between a provisioner and the reader of the log several times.
const floodLines = 4000

// startFlood starts a put that has made its things and is then held up by a full log.
// The provisioner that fills it goes on with the command next.
func (w *world) startFlood(next string) *harness.Run {
	flood := fmt.Sprintf(`seq -f 'flood %%0100g' %d`, floodLines)
	run := w.StartPut(afterwards(waitForGo + "; " + flood + "; " + next))
	run.WaitFor(isHolding)
	run.StopReadingLog()
	w.raise("go")
	harness.Await(w.T, "a full log", run.LogIsFull)
	return run
}

func TestAbortWhileNobodyReadsTheLog(t *testing.T) {
	type abort struct {
		setUp string
		how   runtime
	}
	each(t, "terraform tofu-guardian storage", map[string]abort{
		"0.13":               {"0.13", containerd},
		"terraform":          {"terraform", containerd},
		"terraform-guardian": {"terraform", guardian},
		"tofu":               {"tofu", containerd},
		"tofu-guardian":      {"tofu", guardian},
		"storage":            {"storage", containerd},
	}, func(t *testing.T, a abort) {
		w := setUps[a.setUp](t)
		result := w.stop(w.startFlood("exec sleep 60"), a.how)
		w.has(result.Fails(), "a", "b")
	})
}

// The reader would need a minute for the whole log.
func TestSlowReaderGetsTheVerdictOfAnAbort(t *testing.T) {
	t.Parallel()
	w := newWorld(t, testenv.Terraform)
	run := w.startFlood("exec sleep 60")
	run.ReadLogSlowly(500 * time.Millisecond)
	result := w.abort(run, containerd).Fails("No lock of this put remains")
	result.LogsTimes(1, `\d+ lines are left out`)
	w.has(result, "a", "b")
}

func TestSlowReaderLosesNoLine(t *testing.T) {
	t.Parallel()
	w := newWorld(t, testenv.OpenTofu)
	run := w.startFlood("true")
	run.ReadLogSlowly(10 * time.Millisecond)
	result := w.wait(run).Succeeds()
	result.LogsTimes(floodLines, `(?m): flood \d{100}$`)
	result.LogsTimes(1, `Applied.*\n$`)
}
