package examples

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"

	"terraform-resource/internal/testenv"
	"terraform-resource/test/harness"
)

// The parts of a pipeline that the examples use. Any other key fails the test,
// so that nothing is taken for tested which the player would pass over.
type (
	pipeline struct {
		ResourceTypes []declaration `yaml:"resource_types"`
		Resources     []declaration
		Jobs          []job
	}
	declaration struct {
		Name, Type, Icon string
		Source           harness.Map
	}
	job struct {
		Name         string
		Serial       bool
		SerialGroups []string `yaml:"serial_groups"`
		Plan         []step
	}
	step struct {
		Get, Put, Task string
		LoadVar        string `yaml:"load_var"`
		Do             []step
		InParallel     []step `yaml:"in_parallel"`

		Params          harness.Map
		GetParams       harness.Map `yaml:"get_params"`
		NoGet           bool        `yaml:"no_get"`
		Inputs, Passed  []string
		Trigger, Reveal bool
		Version, File   string
		Config          task

		Ensure    *step
		OnFailure *step `yaml:"on_failure"`
	}
	task struct {
		Platform      string
		ImageResource declaration `yaml:"image_resource"`
		Inputs        []struct{ Name string }
		Params        harness.Map
		Run           struct {
			Path string
			Args []string
		}
	}
)

func parse(t *testing.T, text string) pipeline {
	t.Helper()
	decoder := yaml.NewDecoder(strings.NewReader(text))
	decoder.KnownFields(true)
	var p pipeline
	harness.Must(t, decoder.Decode(&p))
	return p
}

func named(t testenv.T, list []declaration, name string) declaration {
	t.Helper()
	at := slices.IndexFunc(list, func(d declaration) bool { return d.Name == name })
	if at < 0 {
		t.Fatalf("the pipeline does not declare %q", name)
	}
	return list[at]
}

// detect names the inputs that Concourse 8 looks for in params, before it fills in variables.
func detect(params any) (names []string) {
	switch value := params.(type) {
	case string:
		parts := slices.DeleteFunc(strings.Split(value, "/"), func(part string) bool { return part == "." || part == ".." })
		return parts[:min(1, len(parts))]
	case harness.Map:
		for _, item := range value {
			names = append(names, detect(item)...)
		}
	case []any:
		for _, item := range value {
			names = append(names, detect(item)...)
		}
	}
	return names
}

var reference = regexp.MustCompile(`\(\(([^()]+)\)\)`)

// fill replaces ((variables)). One that is a whole string keeps its type.
func fill(template any, lookUp func(name string) any) any {
	switch value := template.(type) {
	case string:
		if match := reference.FindStringSubmatch(value); match != nil && match[0] == value {
			return lookUp(match[1])
		}
		return reference.ReplaceAllStringFunc(value, func(name string) string { return fmt.Sprint(lookUp(strings.Trim(name, "()"))) })
	case harness.Map:
		filled := harness.Map{}
		for key, item := range value {
			filled[key] = fill(item, lookUp)
		}
		return filled
	case []any:
		filled := []any{}
		for _, item := range value {
			filled = append(filled, fill(item, lookUp))
		}
		return filled
	}
	return template
}

var schema = sync.OnceValues(func() (*jsonschema.Schema, error) {
	return jsonschema.NewCompiler().Compile(filepath.Join(testenv.Root(), "docs", "schema.json"))
})

// conforms holds sections of a pipeline against docs/schema.json.
func conforms(t testenv.T, sections harness.Map) error {
	compiled, err := schema()
	harness.Must(t, err)
	return compiled.Validate(harness.DecodeJSON[any](t, harness.EncodeJSON(t, sections)))
}
