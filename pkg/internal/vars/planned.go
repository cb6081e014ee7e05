package vars

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"terraform-resource/pkg/internal/module"
)

// Unplanned names the variables to which the pipeline gives another value than a plan holds, each with its source.
func Unplanned(in Input, planned map[string]json.RawMessage) []string {
	in.Env = withoutBuild(in.Env) // the build that applies is never the one that planned
	declared, _ := in.Module.Variables()
	silent := &report{} // the request's values are not used, so their faults do not matter
	flags := flagSources(in, in.Env.Flags("apply"), silent)
	final := finalValues(in, slices.Concat(engineSources(in, silent), flags, passedSources(in, silent)))

	var found []string
	for _, name := range slices.Sorted(maps.Keys(final)) {
		given := final[name]
		// These two are there in every put, also when the put that planned has overridden them.
		unasked := given.from.kind == fromAutoFile || given.from.kind == fromOutputs
		if unasked || declared[name] == nil || planned[name] == nil {
			continue
		}
		if value, err := parsePipelineValue(planned[name]); err == nil && given.contradicts(value, declared[name]) {
			found = append(found, fmt.Sprintf("%s, from %s", name, given.from.name))
		}
	}
	return found
}

// contradicts is false for an expression, which only the engine can evaluate.
func (a assignment) contradicts(planned *node, v *module.Variable) bool {
	given := a.value
	if a.isText {
		given = readAs(given.text, planned, v)
	}
	// The checker settles what unquoted YAML scalars are.
	(&checker{report: &report{}, from: a.from, variable: v}).value(a.key, a.line, given, v.Type)
	if given.contains(func(n *node) bool { return n.kind == kindComputed }) || reflect.DeepEqual(jsonValue(given), jsonValue(planned)) {
		return false
	}
	// One value has many spellings, such as 3 and "3" for a number, or a set in another order.
	ours, ourErr := converted(given, v.Type, v.AttributeDefaults)
	theirs, theirErr := converted(planned, v.Type, v.AttributeDefaults)
	return ourErr != nil || theirErr != nil || !ours.RawEquals(theirs)
}

// readAs reads the text of a TF_VAR_* or a -var. The engine takes it for a string if the variable has a primitive
// type or none, and for an expression if the type is `any`. The last two look alike here, so the planned value decides.
func readAs(text string, planned *node, v *module.Variable) *node {
	isString := v.Type.IsPrimitiveType() || planned.kind == kindString && planned.text == text
	parsed := parseHCLValue(text)
	if isString || parsed == nil || parsed.kind == kindComputed && !planned.isCollection() {
		return &node{kind: kindString, text: text}
	}
	return parsed
}
