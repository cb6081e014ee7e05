package examples

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"terraform-resource/internal/testenv"
	"terraform-resource/test/harness"
)

// player stands in for a Concourse with one team, and for the world around it.
type player struct {
	t *testing.T
	// worker runs the real binaries, and has the S3 server.
	worker      *harness.Resource
	credentials harness.Map

	// pipelines starts with the one that fly has set.
	pipelines []*pipeline
	// builds are in the order in which they started.
	builds []*build
	// mishaps befall the next run of a step, which is named as in "put pool".
	mishaps map[string]outcome

	repo         *repository
	pullRequests *pullRequests
	pool         *pool
	clock        *clock
}

func newPlayer(t *testing.T, text string) *player {
	worker := harness.New(t, testenv.Terraform)
	worker.Use(testenv.Terraform, testenv.OpenTofu)
	worker.Plant = false // an example must work as it is written
	worker.UseAWS()
	repo := newRepository(t)
	p := &player{
		t: t, worker: worker, credentials: maps.Clone(secrets), mishaps: map[string]outcome{},
		repo: repo, pullRequests: &pullRequests{t: t, repo: repo}, pool: &pool{t: t}, clock: &clock{t: t},
	}
	p.set("main", text, flyVars)
	return p
}

// install adds one of the pinned tools to the images.
func (p *player) install(tool string) {
	dir := p.t.TempDir()
	harness.Must(p.t, os.Symlink(testenv.Tool(p.t, "bin", tool), filepath.Join(dir, tool)))
	p.worker.Env["PATH"] = dir + ":" + p.worker.Env["PATH"]
}

// expect runs builds until nothing more is triggered, and demands that they are
// exactly these, as in "apply succeeded". It returns them.
func (p *player) expect(want ...string) []*build {
	p.t.Helper()
	var ran []*build
	var got []string
	var logs strings.Builder
	// One build too many is enough to fail, and a job that triggers itself would never end.
	for len(ran) <= len(want) {
		b := p.runNext()
		if b == nil {
			break
		}
		ran = append(ran, b)
		got = append(got, b.String()+" "+string(b.outcome))
		logs.WriteString("\n=== " + b.String() + "\n" + b.log)
		if b.outcome == succeeded && strings.Contains(b.log, "Warning: ") {
			p.t.Errorf("%s warned:\n%s", b, b.log)
		}
	}
	if !slices.Equal(got, want) {
		p.t.Fatalf("the builds were %q, want %q\n%s", got, want, &logs)
	}
	return ran
}

// expectOne is expect for a single build.
func (p *player) expectOne(want string) *build {
	p.t.Helper()
	return p.expect(want)[0]
}

// state returns an object of a bucket, which must exist.
func (p *player) state(bucket *testenv.S3, key string) string {
	p.t.Helper()
	content, exists := bucket.Get(key)
	if !exists {
		p.t.Fatalf("the bucket lacks %s, and holds %q", key, bucket.Keys())
	}
	return string(content)
}

// lacks demands that text does not contain unwanted.
func lacks(t *testing.T, text, unwanted string) {
	t.Helper()
	if strings.Contains(text, unwanted) {
		t.Fatalf("found %q in:\n%s", unwanted, text)
	}
}
