package examples

import (
	"regexp"
	"testing"

	"go.yaml.in/yaml/v3"

	"terraform-resource/internal/testenv"
	"terraform-resource/test/harness"
)

// TestREADME plays each whole pipeline, and holds each fragment against the schema.
func TestREADME(t *testing.T) {
	t.Parallel()
	pipelines := 0
	for _, match := range regexp.MustCompile("(?ms)^```ya?ml\n(.*?)^```").FindAllStringSubmatch(harness.ReadFile(t, testenv.Root(), "README.md"), -1) {
		var snippet any
		harness.Must(t, yaml.Unmarshal([]byte(match[1]), &snippet))
		if top, _ := snippet.(harness.Map); top["jobs"] == nil || top["resources"] == nil {
			checkFragment(t, snippet)
			continue
		}
		pipelines++
		p := newPlayer(t, match[1])
		for _, j := range p.Jobs {
			if !j.Serial && len(j.SerialGroups) == 0 {
				t.Errorf("job %s is not serial, so an older commit could be applied after a newer one", j.Name)
			}
			p.play(j.Name)
		}
		if len(p.Proxy.Requests()) == 0 {
			t.Errorf("this pipeline has no step of a resource of type terraform:\n%s", match[1])
		}
	}
	if pipelines == 0 {
		t.Error("README.md holds no whole pipeline")
	}
}

// checkFragment takes a step, or a source that is not another type's, for ours.
func checkFragment(t *testing.T, fragment any) {
	switch node := fragment.(type) {
	case []any:
		for _, item := range node {
			checkFragment(t, item)
		}
	case harness.Map:
		if node["type"] != nil && node["type"] != "terraform" {
			return
		}
		for key, value := range node {
			switch {
			case key == "params" && node["get"] != nil:
				harness.Must(t, conforms(t, harness.Map{"get_params": value}))
			case key == "params", key == "source", key == "get_params":
				harness.Must(t, conforms(t, harness.Map{key: value}))
			default:
				checkFragment(t, value)
			}
		}
	}
}
