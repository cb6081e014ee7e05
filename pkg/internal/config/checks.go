package config

import (
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"
)

// PlanCheck is one entry of plan_checks.
type PlanCheck struct {
	Name string
	// Run is the program and its arguments.
	Run      []string
	WarnOnly bool
}

// Names reports whether the command has the path of this file of the build directory, or of a directory that holds it.
func (c PlanCheck) Names(file string) bool {
	partsWords := func(r rune) bool { return strings.ContainsRune(" \t\n=,;'\"<>|&()", r) }
	for _, word := range slices.Concat(c.Run, strings.FieldsFunc(strings.Join(c.Run, " "), partsWords)) {
		if glob := strings.IndexAny(word, "*?["); glob >= 0 {
			word = path.Dir(word[:glob] + "*")
		}
		word = path.Clean(strings.TrimPrefix(word, "$PWD/"))
		// An input's name alone may be any word, as in `--namespace main`.
		if strings.Contains(word, "/") && strings.HasPrefix(file+"/", word+"/") {
			return true
		}
	}
	return false
}

func planCheckKeys(c *PlanCheck) []key {
	return []key{
		member("name", text(&c.Name), required, "What the log and `plan.md` call the check."),
		member("run", commandLine(&c.Run), required, "The program and its arguments. No shell reads them."),
		member("warn_only", flag(&c.WarnOnly), 0, "If the check fails, the put warns and goes on."),
	}
}

// planChecks adds to what an earlier section set, so that a put cannot drop the checks under source.
// It refuses an unknown member such as `args`, since a program that runs without its arguments may pass any plan.
func planChecks(field *[]PlanCheck) value {
	v := records(field, planCheckKeys)
	v.decode = func(r *report, path string, raw json.RawMessage) {
		added := make([]PlanCheck, len(items(raw)))
		for i, item := range items(raw) {
			at := fmt.Sprintf("%s[%d]", path, i)
			r.strictRecord(at, r.object(at, item), planCheckKeys(&added[i]))
		}
		*field = slices.Concat(*field, added)
	}
	return v
}

// commandLine is a program with its arguments.
func commandLine(field *[]string) value {
	v := textList(field)
	decode := v.decode
	v.decode = func(r *report, path string, raw json.RawMessage) {
		line, isScalar := scalar(raw)
		switch {
		case len(items(raw)) == 0:
			r.fault(path, "is empty; name a program")
		case isScalar && len(strings.Fields(line)) > 1:
			r.fault(path, "must be a list, such as [conftest, test, -]; for a line of shell, write [sh, -c, LINE]")
		default:
			decode(r, path, raw)
		}
	}
	return v
}
