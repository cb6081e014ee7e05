package plan

import (
	"slices"
	"strings"
	"testing"

	"terraform-resource/internal/assert"
)

func readText(t *testing.T, planText string) Text {
	t.Helper()
	text, err := ReadText(strings.NewReader(planText))
	assert.Must(t, err)
	return text
}

func TestMarkdownSaysWhichPlanItIs(t *testing.T) {
	heading := Heading{EnvName: "prod", PlanName: "pr-4", Root: "repo/tf", Build: "a]b #1", BuildURL: "https://ci.test/x)/builds/7"}
	assert.Equal(t, string(Summary{}.Markdown(heading, nil, Text{})),
		"### Plan for `prod`: no changes\n\nModule `repo/tf` · Plan `pr-4` · Build [`a]b #1`](https://ci.test/x%29/builds/7)\n")
}

func TestChangedOutsideFollowsTheWholeText(t *testing.T) {
	s := Summary{Drifted: []string{"a.db (deposed 00ab)", "a.late", "a.noise", "a.old"}}
	text := readText(t, "  # a.db (deposed object 00ab) has been deleted\n      # a.noise has changed\n  # a.invented has changed\n"+
		strings.Repeat("x", 200_000)+"\n  # a.late has changed\n  # a.old has been changed\n")
	page := string(s.Markdown(Heading{}, nil, text))
	if !strings.Contains(page, "**Changed outside (3)**\n\n- `a.db (deposed 00ab)`\n- `a.late`\n- `a.old`\n") {
		t.Errorf("%.300s", page)
	}
}

func TestFailedChecksAreInstancesOfCheckBlocks(t *testing.T) {
	s := summarize(t, []byte(`{"format_version": "1.2", "checks": [
	  {"address": {"kind": "resource"}, "instances": [{"address": {"to_display": "a.b"}, "status": "fail"}]},
	  {"address": {"kind": "check"}, "instances": [
	    {"address": {"to_display": "module.m[0].check.c"}, "status": "pass"},
	    {"address": {"to_display": "module.m[1].check.c"}, "status": "fail", "problems": [{"message": "two\nlines"}, {"message": "more"}]},
	    {"address": {"to_display": "module.m[2].check.c"}, "status": "unknown"},
	    {"address": {"to_display": "module.m[3].check.c"}, "status": "error"}]}]}`))
	assert.Equal(t, s.HasChanges, false)
	assert.Equal(t, s.Masked(strings.ToUpper).FailedChecks[0], FailedCheck{Address: "MODULE.M[1].CHECK.C", Messages: []string{"TWO\nLINES", "MORE"}})
	assert.Equal(t, s.CheckReport(), []string{"Failed checks:", "  module.m[1].check.c: two lines more", "  module.m[3].check.c"})
	rest, _ := s.Ignoring([]string{"module.m.check.c"})
	assert.Equal(t, len(rest.FailedChecks), 0)
}

func TestIgnoring(t *testing.T) {
	s := summarize(t, []byte(`{"format_version": "1.2",
	  "resource_changes": [
	    {"address": "a.new", "previous_address": "a.old", "change": {"actions": ["update"]}},
	    {"address": "a.odd", "deposed": "00ab", "change": {"actions": ["archive"]}}],
	  "action_invocations": [{"lifecycle_action_trigger": {"triggering_resource_address": "b.trigger"}}],
	  "output_changes": {"url": {"actions": ["update"]}}}`))
	all := []string{"a.old", "a.odd", "b.trigger", "output.url"}
	for i := range all {
		rest, _ := s.Ignoring(slices.Delete(slices.Clone(all), i, i+1))
		assert.Equal(t, rest.HasChanges, true)
	}
	rest, ignored := s.Ignoring(all)
	assert.Equal(t, rest.HasChanges, false)
	assert.Equal(t, ignored, []string{"a.new", "a.odd (deposed 00ab)", "output.url"})

	unlisted, _ := Summary{HasChanges: true}.Ignoring([]string{"*"})
	assert.Equal(t, unlisted.HasChanges, true)
}

func TestSecrets(t *testing.T) {
	long := strings.Repeat("x", 20_000)
	found, err := Secrets(strings.NewReader(`{
	  "planned_values": {"outputs": {"a": {"sensitive": true, "value": {"k": "planned output"}}, "b": {"sensitive": false, "value": "shown"}}},
	  "resource_drift": [{"change": {"before": {"k": "drifted"}, "before_sensitive": {"k": true}, "after": null, "after_sensitive": false}}],
	  "resource_changes": [{"change": {
	    "before": {"k": 12345678901234567890}, "before_sensitive": {"k": true},
	    "after": {"name": "shown", "list": ["shown", {"k": "` + long + `"}]}, "after_sensitive": {"unknown": true, "list": [false, {"k": true}, true]}}}],
	  "output_changes": {"c": {"before": "old output", "before_sensitive": true}},
	  "action_invocations": [{"config_values": {"k": "action"}, "config_sensitive": {"k": true}}],
	  "prior_state": {"values": {"root_module": {"child_modules": [{"resources": [
	    {"values": {"k": "{\"password\": \"in a document\"}"}, "sensitive_values": {"k": true}}]}]}}}}`))
	assert.Must(t, err)
	slices.Sort(found)
	assert.Equal(t, found, []string{
		"12345678901234567890", "action", "drifted", "in a document", "old output", "planned output", long, `{"password": "in a document"}`,
	})
}
