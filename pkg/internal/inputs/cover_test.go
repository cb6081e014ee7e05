package inputs

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"terraform-resource/internal/assert"
	"terraform-resource/pkg/internal/module"
	"terraform-resource/pkg/internal/plan"
)

const runsScript = `data "external" "e" { program = ["./run.sh"] }` + "\n"

func compare(t *testing.T, build string, in plan.Inputs, ignored ...string) Differences {
	t.Helper()
	found, err := Compare(build, "repo/tf", module.Terraform, in, ignored)
	assert.Must(t, err)
	return found
}

func keptPaths(in plan.Inputs) (paths []string) {
	for _, file := range in.Files {
		if file.Kept {
			paths = append(paths, file.Path)
		}
	}
	return paths
}

// crowd fills a directory with entries. Links to one file are the quickest to make.
func crowd(t *testing.T, build, dir string, entries int) {
	t.Helper()
	first := filepath.Join(fileMap{dir + "/0": ""}.Write(t, build), dir, "0")
	for i := 1; i < entries; i++ {
		assert.Must(t, os.Link(first, filepath.Join(build, dir, fmt.Sprint(i))))
	}
}

func TestWhatDiffersBetweenAnyTwoBuilds(t *testing.T) {
	perBuild := []string{"repo/.git/index", "repo/tf/vendor/.git", "repo/tf/gcp.json", "repo/tf/azure/cache", "repo/tf/caf\xe9", "other/file"}
	build := fileMap{"repo/tf/main.tf": runsScript + `output "o" { value = fileset(r.x.dir, "**") }`, "repo/tf/.env": ""}.Write(t, t.TempDir())
	for _, name := range append(perBuild, "repo/tf/apply.json") {
		fileMap{name: "planned"}.Write(t, build)
	}
	assert.Must(t, os.Symlink("gcp.json", filepath.Join(build, "repo/tf/alias")))
	assert.Must(t, os.Symlink("..", filepath.Join(build, "repo/tf/loop")))
	assert.Must(t, os.Symlink("nowhere", filepath.Join(build, "repo/tf/broken")))
	pipeline := Pipeline{Ignored: []string{"repo/tf/gcp.json", "repo/tf/azure"}, Globs: []string{"repo/**"}}
	in := finish(t, watchPipeline(t, build, pipeline), plan.Summary{})
	assert.Equal(t, keptPaths(in)[0], "repo/tf/apply.json")
	for _, name := range keptPaths(in) {
		if base := filepath.Base(name); base != "apply.json" && base != "main.tf" {
			t.Errorf("%s is stored", name)
		}
	}

	for _, name := range append(perBuild, "repo/tf/azure/new") {
		fileMap{name: "rotated"}.Write(t, build)
	}
	assert.Equal(t, compare(t, build, in), Differences{})
}

func TestLikelyCredentialsAreNotStored(t *testing.T) {
	tree := fileMap{"repo/tf/main.tf": runsScript, "repo/tf/serviceaccount.yaml": ""}
	for _, name := range []string{
		".env", ".envrc", "tls.pem", "secrets/db.txt", "apikey.txt", "passwd", "deploy_rsa", ".ssh/config", ".aws/config",
		"service-account.json", ".terraformrc", ".tofurc", "cli.tfrc", "prod.s3.tfbackend",
	} {
		tree["repo/tf/"+name] = "canary"
	}
	_, w := watch(t, tree)
	assert.Equal(t, keptPaths(finish(t, w, plan.Summary{})), []string{"repo/tf/main.tf", "repo/tf/serviceaccount.yaml"})
}

func TestFilesThatOnlyTheApplyNames(t *testing.T) {
	build, w := watch(t, fileMap{"repo/tf/main.tf": runsScript + `output "o" { value = file("read") }`, "repo/tf/read": "", "repo/tf/a": "", "repo/b": ""})
	in := finish(t, w, plan.Summary{})
	named := []string{"repo/tf/read", "repo/tf/a", "repo/tf/new", "repo/b", "repo/new"}
	for _, name := range named {
		fileMap{name: "rotated"}.Write(t, build)
	}
	found := compare(t, build, in, named...)
	lists(t, found.Inputs, "changed  repo/tf/read")
	lists(t, found.Others)
}

func TestGlobsAndOtherFiles(t *testing.T) {
	build := fileMap{
		"repo/tf/main.tf": "", "repo/README.md": "old", "repo/gone": "", "repo/key.json": "old",
		"repo/src/a.py": "", "repo/src/deep/b.py": "", "repo/src/c.txt": "", "site/README.md": "",
	}.Write(t, t.TempDir())
	w := watchPipeline(t, build, Pipeline{Ignored: []string{"repo/key.json"}, Globs: []string{"./repo/src/**/*.py", "site/", "repo/key.json", "later/*"}})
	fileMap{"repo/written": ""}.Write(t, build)
	in, notices, err := w.Finish(plan.Summary{})
	assert.Must(t, err)
	assert.Equal(t, keptPaths(in), []string{"repo/src/a.py", "repo/src/deep/b.py", "repo/tf/main.tf", "site/README.md"})
	assert.Equal(t, notices, []string{"`plan_inputs` has later/*, which matches no file. Globs start at the build directory, with the name of a mounted input."})

	fileMap{"repo/README.md": "new", "repo/key.json": "new", "repo/src/deep/b.py": "new", "repo/src/d.py": "", "repo/src/d.txt": "", "later/x": ""}.Write(t, build)
	for _, name := range []string{"site", "repo/gone", "repo/written"} {
		assert.Must(t, os.RemoveAll(filepath.Join(build, name)))
	}
	found := compare(t, build, in)
	lists(t, found.Inputs, "added    later/x", "changed  repo/key.json", "added    repo/src/d.py", "changed  repo/src/deep/b.py", "removed  site/README.md")
	lists(t, found.Others, "changed  repo/README.md", "removed  repo/gone", "added    repo/src/d.txt")
}

func TestTheNearestGuessesTravelFirst(t *testing.T) {
	_, w := watch(t, fileMap{
		"repo/tf/main.tf": `output "o" { value = file(r.x.path) }`,
		"repo/tf/near":    strings.Repeat("x", guessedLimit-1), "repo/small": "x", "repo/far": "xx",
	})
	assert.Equal(t, keptPaths(finish(t, w, plan.Summary{})), []string{"repo/small", "repo/tf/main.tf", "repo/tf/near"})
}

func TestLargeOtherFilesAreComparedBySize(t *testing.T) {
	build := fileMap{"repo/tf/main.tf": "", "repo/image": "", "repo/small": "old"}.Write(t, t.TempDir())
	assert.Must(t, os.Truncate(filepath.Join(build, "repo/image"), othersLimit))
	in, notices, err := watchPipeline(t, build, Pipeline{}).Finish(plan.Summary{})
	assert.Must(t, err)
	assert.Equal(t, notices, []string{"The other files in repo pass 256 MiB, so `plan_run` will compare 1 file by size alone, of which the largest is repo/image."})
	assert.Equal(t, compare(t, build, in), Differences{})

	fileMap{"repo/image": "", "repo/small": "new"}.Write(t, build)
	lists(t, compare(t, build, in).Others, "changed  repo/image", "changed  repo/small")
}

func TestCrowdedInputs(t *testing.T) {
	build := fileMap{"repo/tf/main.tf": runsScript + `output "o" { value = file(r.x.path) }`, "repo/tf/run.sh": "", "repo/tf/README.md": ""}.Write(t, t.TempDir())
	crowd(t, build, "repo/vendor", mostListed+1)
	in, notices, err := watchPipeline(t, build, Pipeline{}).Finish(plan.Summary{})
	assert.Must(t, err)
	assert.Equal(t, notices, []string{
		"A path that the configuration reads cannot be resolved, and repo has over 50000 entries, so only the files in repo/tf are guarded. Name any other in `plan_inputs`.",
		"repo has over 10000 entries, so `plan_run` will list other files that differ only if they are in repo/tf.",
	})
	_, _, err = watchPipeline(t, build, Pipeline{Globs: []string{"repo/**/*.sh"}}).Finish(plan.Summary{})
	assert.Mentions(t, err, "`plan_inputs` has repo/**/*.sh, which reaches over 50000")

	fileMap{"repo/tf/run.sh": "edited", "repo/tf/README.md": "edited"}.Write(t, build)
	found := compare(t, build, in)
	lists(t, found.Inputs, "changed  repo/tf/run.sh")
	lists(t, found.Others, "changed  repo/tf/README.md")

	assert.Must(t, os.Rename(filepath.Join(build, "repo/vendor"), filepath.Join(build, "repo/tf/vendor")))
	lists(t, compare(t, build, in).Inputs, "changed  repo/tf, which now has over 50000 entries", "changed  repo/tf/run.sh")
	_, notices, err = watchPipeline(t, build, Pipeline{}).Finish(plan.Summary{})
	assert.Must(t, err)
	assert.Equal(t, len(notices), 3)
	assert.Equal(t, notices[1], "The module in repo/tf runs programs, and that directory has over 50000 entries, so its scripts are not guarded. Name them in `plan_inputs`.")
}
