package faults

import (
	"os"
	"path/filepath"
	"testing"

	"terraform-resource/internal/testenv"
	"terraform-resource/test/harness"
)

// children starts one process that leaves its group, and one that clears its environment and loses its parent. Both hold the output open.
const children = `trap "" TERM; setsid sleep 600 & (env -i sleep 600 &); `

func TestAbortEndsAPlanCheckWithItsChildren(t *testing.T) {
	t.Parallel()
	w := newWorld(t, testenv.Terraform)
	started := filepath.Join(w.flags, "started")
	run := w.StartPut(Map{"delete_on_failure": true, "plan_checks": []Map{
		{"name": "hasty", "run": []string{"sh", "-c", children + "exit 0"}},
		{"name": "slow", "warn_only": true, "run": []string{"sh", "-c", children + `echo so far; touch "$0"; sleep 600`, started}},
		{"name": "later", "run": []string{"true"}},
	}})
	harness.Await(t, "the second check", func() bool {
		_, err := os.Stat(started)
		return err == nil
	})
	result := w.abort(run, containerd).Fails("Nothing was changed")
	result.Logs("so far").LogsTimes(0, `"hasty" failed|Check "later"|the put goes on`)
}
