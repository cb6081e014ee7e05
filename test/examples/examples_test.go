// Package examples plays the pipelines of examples/ and of the manual through the real
// binaries. A story says what happens around a pipeline and what must come of
// it, and the player does what Concourse would.
package examples

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"terraform-resource/internal/testenv"
	"terraform-resource/test/harness"
)

type story func(*testing.T, *player)

var stories = map[string]story{
	"air-gapped":       airGapped,
	"aws-oidc":         awsOIDC,
	"dependent-roots":  dependentRoots,
	"drift":            drift,
	"load-var":         loadVar,
	"many-roots":       manyRoots,
	"one-environment":  oneEnvironment,
	"opentofu":         openTofu,
	"plan-and-approve": planAndApprove,
	"pool":             throwAwayEnvironment,
	"pull-requests":    reviewAndMerge,
	"terragrunt":       terragrunt,
}

func example(t *testing.T, name string) string {
	return harness.ReadFile(t, testenv.Root(), "examples", name, "pipeline.yml")
}

func TestExamples(t *testing.T) {
	t.Parallel()
	for _, path := range glob(t, "examples/*/pipeline.yml") {
		name := filepath.Base(filepath.Dir(path))
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if stories[name] == nil {
				t.Fatal("this example has no story")
			}
			play(t, example(t, name), stories[name])
		})
	}
}

// play tells a story that must take every job to a success.
func play(t *testing.T, text string, tell story) {
	p := newPlayer(t, text)
	tell(t, p)
	for _, set := range p.pipelines {
		for _, j := range set.Jobs {
			if !p.hasSucceeded(set, j) {
				t.Errorf("the story leaves out %s/%s", set.name, j.Name)
			}
		}
		// Concourse also checks resources that only puts use, from whichever version came last.
		for name := range set.versions {
			set.check(name)
		}
	}
}

// hasSucceeded counts the builds in all instances of a pipeline.
func (p *player) hasSucceeded(set *pipeline, j job) bool {
	group := func(instance *pipeline) string { return strings.Split(instance.name, "/")[0] }
	return slices.ContainsFunc(p.builds, func(b *build) bool {
		return group(b.pipeline) == group(set) && b.job.Name == j.Name && b.outcome == succeeded
	})
}

// glob returns the paths in the checkout that match the patterns, each of which must match some.
func glob(t *testing.T, patterns ...string) (paths []string) {
	t.Helper()
	for _, pattern := range patterns {
		matches, err := fs.Glob(os.DirFS(testenv.Root()), pattern)
		if len(matches) == 0 {
			t.Fatalf("nothing matches %s: %v", pattern, err)
		}
		paths = append(paths, matches...)
	}
	return paths
}
