package plan

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"terraform-resource/internal/assert"
)

func TestSummaryOfRareChanges(t *testing.T) {
	s := summarize(t, []byte(`{"format_version": "1.2",
	  "resource_drift": [
	    {"address": "a.undone", "change": {"actions": ["update"], "before": {"size": 1}, "after": {"size": 2}}},
	    {"address": "a.both", "change": {"actions": ["update"], "before": {"size": 1}, "after": {"size": 2}}},
	    {"address": "a.noise", "change": {"actions": ["update"], "before": {"tags": null}, "after": {"tags": {}}}}],
	  "resource_changes": [
	    {"address": "a.undone", "change": {"actions": ["update"], "before": {"size": 2, "etag": 1}, "after": {"size": 1}}},
	    {"address": "a.both", "change": {"actions": ["update"], "before": {"size": 2, "n": 1}, "after": {"size": 1, "n": 2}}},
	    {"address": "a.noise", "change": {"actions": ["update"], "before": {"tags": {}, "n": 1}, "after": {"tags": {}, "n": 2}}},
	    {"address": "a.db", "deposed": "00ab", "change": {"actions": ["delete"]}},
	    {"address": "a.kept", "change": {"actions": ["create", "forget"]}},
	    {"address": "data.a.b", "mode": "data", "change": {"actions": ["delete"]}}]}
	  Warning: text after the plan`))
	got, _ := json.Marshal(s)
	assert.Equal(t, string(got), `{"has_changes":true,"create":["a.kept"],"update":["a.both","a.noise","a.undone"],"replace":[],`+
		`"delete":["a.db (deposed 00ab)"],"import":[],"move":[],"forget":["a.kept"],"drifted":["a.both","a.noise","a.undone"],"outputs":[]}`)
	assert.Equal(t, s.DriftReport(), []string{
		"Changes made outside:",
		"  a.both was changed; an apply would update it",
		"  a.undone was changed; an apply would update it",
		"  a.noise was changed; an apply would only record that",
		"Changes in the configuration:",
		"  create  a.kept", "  update  a.both", "  update  a.noise", "  delete  a.db (deposed 00ab)", "  forget  a.kept",
	})
}

func TestDriftThatChangesNothingIsNoChange(t *testing.T) {
	s := summarize(t, []byte(`{"format_version": "1.2",
	  "resource_drift": [{"address": "a.b", "change": {"actions": ["update"], "before": {"n": 1}, "after": {"n": 2}}}],
	  "resource_changes": [{"address": "a.b", "change": {"actions": ["no-op"]}}]}`))
	assert.Equal(t, s.Counts(), "no changes")
	assert.Equal(t, s.Drifted, []string{"a.b"})
}

func TestLargeNumbersAreNotRounded(t *testing.T) {
	s := summarize(t, []byte(`{"format_version": "1.2", "variables": {"n": {"value": 9007199254740993}},
	  "resource_drift": [{"address": "a.b", "change": {"actions": ["update"], "before": {"n": 9007199254740992}, "after": {"n": 9007199254740993}}}],
	  "output_changes": {"huge": {"actions": ["create"], "before": null, "after": 1e400}}}`))
	assert.Equal(t, s.Drifted, []string{"a.b"})
	assert.Equal(t, s.Outputs, []string{"huge"})
	assert.Equal(t, string(s.Variables["n"]), "9007199254740993")
}

func TestSummarizeRefusesWhatItCannotRead(t *testing.T) {
	for _, text := range []string{
		"", "null", "{}", "Error: s3cret", `{"format_version":"2.0"}`, `{"format_version":"1.0","resource_changes":[{"address":"a.b"`,
		`{"format_version":"1.0","resource_changes":[{"change":{"actions":"s3cret"}}]}`,
	} {
		if _, err := Summarize(strings.NewReader(text)); err == nil || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestAnUnknownActionIsShownAsItIs(t *testing.T) {
	s := summarize(t, []byte(`{"format_version": "1.2", "resource_changes": [
	  {"address": "a.z", "change": {"actions": ["archive"]}},
	  {"address": "a.y", "change": {"actions": ["archive"]}},
	  {"address": "a.x", "change": {"actions": ["create", "archive"]}}]}`))
	assert.Equal(t, s.HasChanges, true)
	assert.Equal(t, s.Counts(), "2 to archive, 1 to create and archive")
	assert.Equal(t, s.DriftReport()[1], "  archive a.y")
	assert.Equal(t, strings.Contains(string(s.Markdown(Heading{}, nil, Text{})), "**`archive` (2)**\n\n- `a.y`\n- `a.z`\n"), true)
	published, _ := json.Marshal(s.Masked(strings.ToUpper).Other)
	assert.Equal(t, string(published), `[{"action":"archive","addresses":["A.Y","A.Z"]},{"action":"create and archive","addresses":["A.X"]}]`)
	assert.Equal(t, s.Other[0].Addresses, []string{"a.y", "a.z"})
}

func TestAnUnknownActionStopsOnlyAGuardThatDependsOnIt(t *testing.T) {
	s := summarize(t, []byte(`{"format_version": "1.2", "resource_changes": [
	  {"address": "a.odd", "change": {"actions": ["archive"]}},
	  {"address": "a.old", "change": {"actions": ["delete"]}}]}`))
	assert.Equal(t, Guards{Protect: []string{"a.db"}, MaxDestroy: new(2)}.Check(s), nil)
	assert.Mentions(t, Guards{Protect: []string{"a.odd"}}.Check(s), "may delete or replace 1 resource that `protect` covers", "archive  a.odd", "does not know")
	assert.Mentions(t, Guards{MaxDestroy: new(1)}.Check(s), "may delete or replace 2 resources where `max_destroy` allows 1")
	assert.Mentions(t, NoLossWhileUnread([]string{"a.tofu"})(t.Context(), Reviewed{Summary: Summary{Other: s.Other}}), "may delete or replace 1 resource", "archive  a.odd")
}

func TestProtect(t *testing.T) {
	for _, c := range []struct {
		entry, address string
		covers         bool
	}{
		{"a.db", "a.db", true},
		{"a.db", `a.db["x"]`, true},
		{"a.db", "a.db (deposed 00ab)", true},
		{"a.db", "a.db2", false},
		{"a.db", "module.m.a.db", false},
		{"a.db[1]", "a.db[10]", false},
		{`a.db["x.y"]`, `a.db["x.y"]`, true},
		{`a.db["x.y"]`, `a.db["x-y"]`, false},
		{"module.m", `module.m["k"].module.n.a.db`, true},
		{"module.m", "module.main.a.db", false},
		{"module.m.a.db", `module.m["k.\"]"].a.db[0]`, true},
		{"module.m[0].a.db", "module.m[1].a.db", false},
		{"*.a.db", "module.m.a.db", true},
		{"aws_db_*", "aws_db_instance.main", true},
		{"a.db[*]", "a.db[3]", true},
		{"a.d?", "a.db", false},
		{"*", "a.db", true},
	} {
		err := Guards{Protect: []string{c.entry}}.Check(Summary{Delete: []string{c.address}})
		if (err != nil) != c.covers {
			t.Errorf("%s on %s: %v", c.entry, c.address, err)
		}
	}
}

func TestIdleEntriesOfProtect(t *testing.T) {
	s := summarize(t, []byte(`{"format_version": "1.2",
	  "resource_changes": [
	    {"address": "a.new", "previous_address": "a.old", "change": {"actions": ["no-op"]}},
	    {"address": "data.a.read", "mode": "data", "change": {"actions": ["read"]}}],
	  "prior_state": {"values": {"root_module": {"child_modules": [{"resources": [
	    {"address": "module.m[0].a.untargeted", "mode": "managed"},
	    {"address": "module.m[0].data.a.b", "mode": "data"}]}]}}}}`))
	g := Guards{Protect: []string{"a.new", "a.old", "module.m.a.*", "a.nwe", "data.a.read", "module.m.data.a.b"}}
	assert.Equal(t, g.Idle(s), []string{"a.nwe", "data.a.read", "module.m.data.a.b"})
}

func TestUnprotected(t *testing.T) {
	g := Guards{Protect: []string{"a.db", `a.q["x.y"]`, "aws_*", "module.m", "b.c[0]", "d.e[*]"}}
	assert.Equal(t, g.Unprotected([]string{" a.db", "a.db[1]", `a.q["x.y"]`, "aws_*", "aws_s3_*", "module.m.a.b", "d.e[*]", "a.*", "b.c"}), []string{"a.*", "b.c"})
}

func TestMaxDestroy(t *testing.T) {
	s := Summary{Delete: []string{"a.x"}, Replace: []string{"a.y"}, Update: []string{"a.z"}, Forget: []string{"a.w"}}
	assert.Equal(t, Guards{MaxDestroy: new(2), Protect: []string{"a.z"}}.Check(s), nil)
	assert.Equal(t, Guards{MaxDestroy: new(1), Protect: []string{"a.y"}}.Check(s).Error(),
		"the plan would delete or replace 1 resource that `protect` covers, and 2 resources where `max_destroy` allows 1\n\n"+
			"  replace  a.y  (`protect`: a.y)\n  delete   a.x\n\n"+
			"If that is intended, take the addresses out of `protect` and raise `max_destroy` to 2 for this put.")
	assert.Equal(t, []bool{Guards{}.Active(), Guards{MaxDestroy: new(0)}.Active()}, []bool{false, true})
}

func TestMarkdown(t *testing.T) {
	s := Summary{HasChanges: true, Create: []string{"a.b[\"`<img>\"]"}, Delete: []string{"a.old"}}
	assert.Equal(t, string(s.Markdown(Heading{EnvName: "<b>\nprod"}, nil, readText(t, "\x1b[1m  + x = \"\n```\n</details>\"\n"))), strings.Join([]string{
		"### Plan for `<b> prod`: 1 to create, 1 to delete", "",
		"> [!CAUTION]", "> This plan destroys **1 existing resource**.", "",
		"**Delete (1)**", "", "- `a.old`", "",
		"**Create (1)**", "", "- `` a.b[\"`<img>\"] ``", "",
		"<details><summary>Full plan</summary>", "",
		"````diff", "+   x = \"", "```", "</details>\"", "````", "", "</details>", "",
	}, "\n"))
}

func TestReportsStayBounded(t *testing.T) {
	var many []string
	for i := range 2000 {
		many = append(many, fmt.Sprintf("a.b[%d]%s", i, strings.Repeat("`é", i%200)))
	}
	s := Summary{
		HasChanges: true, Create: many, Update: many, Replace: many, Delete: many,
		Import: many, Move: many, Forget: many, Drifted: many, Outputs: many,
	}
	var results []CheckResult
	text := ""
	for _, name := range many {
		s.FailedChecks = append(s.FailedChecks, FailedCheck{Address: name, Messages: []string{name}})
		results = append(results, NewCheckResult(name, name, name))
	}
	for _, name := range many[:200] {
		text += "  # " + name + " has changed\n"
	}
	long := many[199]
	heading := Heading{EnvName: long, PlanName: long, Root: long, Build: long}
	assert.Equal(t, len(s.CheckReport()), 11)
	assert.Equal(t, len(s.DriftReport()), 12)
	for _, unit := range []string{"`", "é", "  + line\n"} {
		page := s.Markdown(heading, results, readText(t, text+strings.Repeat(unit, 200_000)))
		if len(page) > markdownLimit || !utf8.Valid(page) || !bytes.HasSuffix(page, []byte("`plan.txt`.\n\n</details>\n")) {
			t.Errorf("%q: %d bytes, ending in %q", unit, len(page), page[len(page)-80:])
		}
	}
}

func TestVariablesAreWhole(t *testing.T) {
	long := `"` + strings.Repeat("x", 1<<20) + `"`
	planJSON := `{"variables":{"long":{"value":` + long + `},"big":{"value":12345678901234567890},"other":{"value":1}}}`
	values, err := Variables(strings.NewReader(planJSON))
	assert.Equal(t, err, nil)
	assert.Equal(t, len(values), 3)
	assert.Equal(t, []string{string(values["long"]), string(values["big"])}, []string{long, "12345678901234567890"})
}
