// Package faults puts the binaries through aborts, outages and races, with real
// engines. Its resources are files outside the state, so a test can see one
// that the state has forgotten, or that was created twice.
//
// By default the fault sweep and the random aborts run a seeded sample, and the
// other tests a few engines each; -all runs every case.
package faults

import (
	"flag"
	"hash/fnv"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"terraform-resource/test/harness"
)

var (
	all         = flag.Bool("all", false, "run every injected fault and all 50 aborts")
	seed        = flag.Uint64("seed", 1, "seed of the sample and of the moments of the aborts")
	sweepEngine = flag.String("engine", "1.15", "engine of the fault sweep: 1.15 or tofu")
)

func TestMain(m *testing.M) {
	// Most of these tests wait, so more of them than there are cores can run at once.
	if err := flag.Set("test.parallel", "6"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// random gives each test its own sequence, whichever others run.
func random(t *testing.T) *rand.Rand {
	name := fnv.New64()
	name.Write([]byte(t.Name()))
	return rand.New(rand.NewPCG(*seed, name.Sum64()))
}

// each is harness.Each. Without -all, it runs only the cases that usual lists.
func each[C any](t *testing.T, usual string, cases map[string]C, test func(*testing.T, C)) {
	if !*all {
		sample := map[string]C{}
		for name := range strings.FieldsSeq(usual) {
			c, known := cases[name]
			if !known {
				t.Fatalf("there is no case %q", name)
			}
			sample[name] = c
		}
		cases = sample
	}
	harness.Each(t, cases, test)
}
