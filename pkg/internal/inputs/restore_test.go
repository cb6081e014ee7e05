package inputs

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"terraform-resource/internal/assert"
	"terraform-resource/pkg/internal/module"
	"terraform-resource/pkg/internal/plan"
	"terraform-resource/pkg/internal/plan/plantest"
)

func changes(t *testing.T, build, moduleDir string, in plan.Inputs) []Change {
	t.Helper()
	found, err := Compare(build, moduleDir, module.Terraform, in, nil)
	assert.Must(t, err)
	return found.Inputs
}

func TestChangesAndRestoring(t *testing.T) {
	main := fileMap{"repo/tf/main.tf": `
		provider "p" { key = file("key.json") }
		output "o" { value = [file("a.txt"), fileset("t", "*.tpl"), fileexists("flag"), file("../shared/${r.x.id}")] }`}
	planned, w := watch(t, checkout, main, fileMap{"repo/tf/a.txt": "planned"})
	in := finish(t, w, plan.Summary{})

	build := checkout.Write(t, main.Write(t, t.TempDir()))
	fileMap{
		"repo/tf/a.txt": "edited", "repo/tf/t/new.tpl": "", "repo/tf/new.tf": "", "repo/tf/flag": "",
		"repo/tf/README.md": "edited", "repo/tf/key.json": "rotated", "repo/tf/t/new.txt": "", "repo/shared/new": "",
		"repo/tf/" + lockFile: "", "repo/tf/zz_terraform_resource_backend_override.tf": "",
	}.Write(t, build)
	assert.Must(t, os.Remove(filepath.Join(build, "repo/tf/t/x.tpl")))
	found := changes(t, build, "repo/tf", in)
	lists(t, found, "changed  repo/tf/a.txt", "added    repo/tf/flag", "added    repo/tf/new.tf", "added    repo/tf/t/new.tpl", "removed  repo/tf/t/x.tpl")
	assert.Must(t, RestoreInputs(build, found))
	assert.Equal(t, changes(t, build, "repo/tf", in), nil)

	assert.Must(t, RestoreGenerated(build, "repo/tf", in))
	if _, err := os.Stat(filepath.Join(build, "repo/tf", lockFile)); err == nil {
		t.Error("a lock file that the plan did not have is still there")
	}

	// The apply job may call its input something else.
	assert.Must(t, os.Rename(filepath.Join(planned, "repo"), filepath.Join(planned, "merged")))
	fileMap{"merged/tf/a.txt": "edited"}.Write(t, planned)
	found = changes(t, planned, filepath.Join(planned, "merged/tf"), in)
	lists(t, found, "changed  merged/tf/a.txt")
	assert.Must(t, RestoreInputs(planned, found))
	assert.Equal(t, string(plantest.Read(t, planned, "merged/tf/a.txt")), "planned")
}

func TestGeneratedFiles(t *testing.T) {
	build, w := watch(t, checkout, fileMap{"repo/tf/main.tf": `provider "p" { config = "kubeconfig" }`, "repo/tf/" + lockFile: "lock"})
	fileMap{
		"out/app.zip": "zip", "repo/tf/a.txt": "rewritten", "repo/tf/build/run": "script",
		"repo/tf/kubeconfig": "secret", "repo/tf/terraform.tfstate": "", "repo/tf/.terraform/x": "", "other/unrelated": "",
	}.Write(t, build)
	assert.Must(t, os.Chmod(filepath.Join(build, "repo/tf/build/run"), 0o751))
	outside := filepath.Join(fileMap{"far.zip": ""}.Write(t, t.TempDir()), "far.zip")
	in, notices, err := w.Finish(plan.Summary{Paths: []string{"../../out/app.zip", "t/y.txt", "absent", outside}})
	assert.Must(t, err)

	var names []string
	for _, f := range in.Generated {
		names = append(names, f.Path)
	}
	assert.Equal(t, names, []string{"out/app.zip", "repo/tf/a.txt", "repo/tf/build/run"})
	if len(notices) != 1 || !strings.Contains(notices[0], outside) {
		t.Errorf("notices: %q", notices)
	}

	fresh := t.TempDir()
	for range 2 {
		assert.Must(t, RestoreGenerated(fresh, "repo/tf", in))
	}
	assert.Equal(t, string(plantest.Read(t, fresh, "out/app.zip"))+string(plantest.Read(t, fresh, "repo/tf", lockFile)), "ziplock")
	info, err := os.Stat(filepath.Join(fresh, "repo/tf/build/run"))
	assert.Must(t, err)
	assert.Equal(t, info.Mode(), 0o751)
}

func TestGeneratedFilesHaveALimit(t *testing.T) {
	build, w := watch(t, fileMap{"repo/tf/main.tf": ""})
	fileMap{"repo/tf/huge.zip": ""}.Write(t, build)
	assert.Must(t, os.Truncate(filepath.Join(build, "repo/tf/huge.zip"), generatedLimit+1))
	_, _, err := w.Finish(plan.Summary{Paths: []string{"huge.zip"}})
	assert.Mentions(t, err, "repo/tf/huge.zip", "64 MiB")

	in, notices, err := w.Finish(plan.Summary{})
	assert.Must(t, err)
	assert.Equal(t, in.Generated, nil)
	assert.Equal(t, len(notices), 1)
}

func TestRestoringStaysInTheBuildDirectory(t *testing.T) {
	top := fileMap{"build/repo/main.tf": "", "outside/file": "untouched"}.Write(t, t.TempDir())
	build := filepath.Join(top, "build")
	for link, target := range map[string]string{"away": "../../outside", "link": "../../outside/file", "near": filepath.Join(build, "repo")} {
		assert.Must(t, os.Symlink(target, filepath.Join(build, "repo", link)))
	}
	restore := func(path string) error {
		return RestoreGenerated(build, "repo", plan.Inputs{Root: "repo", Generated: []plan.File{{Path: path, Mode: 0o644, Content: []byte("new")}}})
	}
	for _, path := range []string{"../outside/file", filepath.Join(top, "outside/file"), "repo/away/file", "repo/away/new/file"} {
		assert.Mentions(t, restore(path), "leads out of the build directory")
		assert.Mentions(t, RestoreInputs(build, []Change{{Added, plan.File{Path: path}}}), "leads out of the build directory")
	}
	assert.Must(t, restore("repo/link"))
	assert.Must(t, restore("repo/near/inside"))
	assert.Equal(t, string(plantest.Read(t, build, "repo/link"))+string(plantest.Read(t, build, "repo/inside")), "newnew")
	assert.Equal(t, string(plantest.Read(t, top, "outside/file")), "untouched")
}
