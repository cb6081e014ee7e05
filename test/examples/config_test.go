package examples

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"time"

	"go.yaml.in/yaml/v3"

	"terraform-resource/internal/testenv"
	"terraform-resource/test/harness"
)

// The parts of a pipeline that the examples use. Any other key fails the test,
// so that nothing is taken for tested which the player would pass over.
type (
	config struct {
		VarSources    []varSource `yaml:"var_sources"`
		ResourceTypes []image     `yaml:"resource_types"`
		Resources     []declaration
		Jobs          []job
	}
	varSource struct {
		Name, Type string
		Config     struct {
			Audience  []string
			ExpiresIn time.Duration `yaml:"expires_in"`
		}
	}
	image struct {
		Name, Type string
		Source     struct{ Repository, Tag string }
	}
	declaration struct {
		Name, Type string
		Source     harness.Map
		CheckEvery string               `yaml:"check_every"`
		Pinned     struct{ Ref string } `yaml:"version"`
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
		SetPipeline    string `yaml:"set_pipeline"`
		Do             []step
		InParallel     []step `yaml:"in_parallel"`

		Params, Vars    harness.Map
		GetParams       harness.Map `yaml:"get_params"`
		InstanceVars    harness.Map `yaml:"instance_vars"`
		NoGet           bool        `yaml:"no_get"`
		Passed          []string
		Trigger, Reveal bool
		Version, File   string
		Timeout         time.Duration
		Config          task
		Across          []struct {
			Var    string
			Values []string
		}

		OnFailure *step `yaml:"on_failure"`
		OnError   *step `yaml:"on_error"`
		OnAbort   *step `yaml:"on_abort"`
		Ensure    *step
	}
	task struct {
		Platform        string
		ImageResource   image `yaml:"image_resource"`
		Inputs, Outputs []struct{ Name string }
		Params          map[string]string
		Run             struct {
			Path string
			Args []string
		}
	}
)

// stepKeys lists the keys that each kind of step may have, beside its hooks.
var stepKeys = map[string][]string{
	"get":          {"params", "passed", "trigger", "version"},
	"put":          {"params", "get_params", "no_get", "timeout"},
	"task":         {"config", "timeout"},
	"load_var":     {"file", "reveal"},
	"set_pipeline": {"file", "vars", "instance_vars", "across"},
	"do":           nil,
	"in_parallel":  nil,
}

var hookKeys = []string{"on_failure", "on_error", "on_abort", "ensure"}

// UnmarshalYAML has the older of the library's two signatures, since only that one still refuses unknown keys further down.
func (s *step) UnmarshalYAML(unmarshal func(any) error) error {
	var written harness.Map
	if err := unmarshal(&written); err != nil {
		return err
	}
	if keys := slices.Sorted(maps.Keys(written)); !isOneKindOfStep(keys) {
		return fmt.Errorf("the player knows no step with the keys %v", keys)
	}
	type plain step
	if err := unmarshal((*plain)(s)); err != nil {
		return err
	}
	switch {
	case len(s.Passed) > 1, len(s.Across) > 1:
		return fmt.Errorf("the player knows only one entry under passed or across: %v", written)
	case s.Version != "" && (s.Version != "every" || s.Passed != nil):
		return fmt.Errorf("the player knows only `version: every`, and not beside passed: %v", written)
	}
	return nil
}

func isOneKindOfStep(keys []string) bool {
	for kind, own := range stepKeys {
		known := slices.Concat([]string{kind}, own, hookKeys)
		unknown := func(key string) bool { return !slices.Contains(known, key) }
		if slices.Contains(keys, kind) && !slices.ContainsFunc(keys, unknown) {
			return true
		}
	}
	return false
}

// String names a step that does work of its own, as in "put pool". It is empty for one that only holds others.
func (s step) String() string {
	names := map[string]string{"get": s.Get, "put": s.Put, "task": s.Task, "load_var": s.LoadVar, "set_pipeline": s.SetPipeline}
	for kind, name := range names {
		if name != "" {
			return kind + " " + name
		}
	}
	return ""
}

// gets returns the get steps in a plan, however deep.
func gets(plan []step) (found []step) {
	for _, s := range plan {
		if s.Get != "" {
			found = append(found, s)
		}
		found = slices.Concat(found, gets(s.Do), gets(s.InParallel))
	}
	return found
}

// waitsFor reports whether a build of j must wait while one of other is running.
func (j job) waitsFor(other job) bool {
	shared := func(group string) bool { return slices.Contains(other.SerialGroups, group) }
	return j.Serial && j.Name == other.Name || slices.ContainsFunc(j.SerialGroups, shared)
}

// parse fills in the variables that are given when a pipeline is set, and leaves the others for its builds.
func parse(text string, given harness.Map) (config, error) {
	var written any
	if err := yaml.Unmarshal([]byte(text), &written); err != nil {
		return config{}, err
	}
	return decode[config](fill(written, func(name string) any {
		if value, ok := given[name]; ok {
			return value
		}
		return "((" + name + "))"
	}))
}

// decode converts a piece of a pipeline, and refuses a key that V lacks.
func decode[V any](piece any) (value V, err error) {
	text, err := yaml.Marshal(piece)
	if err != nil {
		return value, err
	}
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	decoder.KnownFields(true)
	err = decoder.Decode(&value)
	return value, err
}

func mustDecode[V any](t testenv.T, piece any) V {
	t.Helper()
	value, err := decode[V](piece)
	harness.Must(t, err)
	return value
}

// find returns the first item that matches, and fails the test if there is none.
func find[V any](t testenv.T, what string, list []V, matches func(V) bool) V {
	t.Helper()
	at := slices.IndexFunc(list, matches)
	if at < 0 {
		t.Fatalf("there is no %s", what)
	}
	return list[at]
}
