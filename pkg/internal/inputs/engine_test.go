package inputs

import (
	"archive/zip"
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"testing"
	"testing/fstest"

	"terraform-resource/internal/assert"
	"terraform-resource/internal/testenv"
	"terraform-resource/pkg/internal/environ"
	"terraform-resource/pkg/internal/module"
	"terraform-resource/pkg/internal/plan"
	"terraform-resource/pkg/internal/plan/plantest"
)

func TestPlanAppliesInAFreshDirectory(t *testing.T) {
	const archive = `
		variable "source_file" {}
		data "archive_file" "a" {
		  type        = "zip"
		  output_path = "%s"
		  source {
		    filename = "f"
		    content  = file(var.source_file)
		  }
		}
		resource "null_resource" "r" {
		  triggers = { sum = filemd5(data.archive_file.a.output_path) }
		  provisioner "local-exec" { command = "test -s ${data.archive_file.a.output_path}" }
		}
	`
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		packed := zip.NewWriter(w)
		_ = packed.AddFS(fstest.MapFS{"main.tf": {Data: fmt.Appendf(nil, archive, "${path.module}/inner.zip"), Mode: 0o644}})
		_ = packed.Close()
	}))
	t.Cleanup(server.Close)
	source := fileMap{
		"repo/tf/code.js": "1", "repo/tf/inner.js": "2", "repo/tf/README.md": "",
		"repo/tf/main.tf": fmt.Sprintf(archive+"module \"m\" {\n source = %q\n source_file = \"inner.js\"\n}", "../../out/app.zip", server.URL+"/m.zip"),
	}

	plantest.Each(t, testenv.Supported, func(t *testing.T, engine testenv.Engine) {
		build := source.Write(t, t.TempDir())
		dir := filepath.Join(build, "repo/tf")
		env := environ.Of(testenv.Offline(t))
		m := module.Load(dir, env.DataDir(dir), module.Dialect(engine.Kind))
		engine.Run(t, dir, env.List(), "init")
		w, err := Watch(m, build, Pipeline{})
		assert.Must(t, err)
		file, planJSON := plantest.Plan(t, engine, dir, "-var=source_file=code.js")
		summary, err := plan.Summarize(bytes.NewReader(planJSON))
		assert.Must(t, err)
		in := finish(t, w, summary)
		var names []string
		for _, f := range append(in.Files, in.Generated...) {
			names = append(names, f.Path)
		}
		assert.Equal(t, names, []string{"repo/tf/code.js", "repo/tf/inner.js", "repo/tf/main.tf", "out/app.zip", "repo/tf/.terraform/modules/m/inner.zip"})

		build = fileMap{"repo/tf/inner.js": "edited", "repo/tf/README.md": "edited", "plan": string(file)}.Write(t, source.Write(t, t.TempDir()))
		dir = filepath.Join(build, "repo/tf")
		found := changes(t, build, dir, in)
		lists(t, found, "changed  repo/tf/inner.js")
		assert.Must(t, RestoreInputs(build, found))
		assert.Must(t, RestoreGenerated(build, dir, in))
		engine.Run(t, dir, env.List(), "init")
		assert.Must(t, RestoreGenerated(build, dir, in))
		engine.Run(t, dir, env.List(), "apply", filepath.Join(build, "plan"))
	})
}
