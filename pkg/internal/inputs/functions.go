package inputs

import (
	"cmp"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"terraform-resource/internal/lazy"
	"terraform-resource/pkg/internal/module"
)

// access is what a function of the engine learns about the files that it names.
type access int

const (
	readsContent access = iota
	readsPresence
	readsNames
)

// mayReadFiles spares the evaluation of text that calls none of module.FileFunctions.
var mayReadFiles = lazy.Regexp(`file[a-z0-9]*\s*\(`)

// call knows the functions that paths commonly pass through. The result of any
// other is unknown, which can only make more files count as inputs.
func (s scope) call(e *hclsyntax.FunctionCallExpr) *value {
	name, args := strings.TrimPrefix(e.Name, "core::"), s.evalAll(e.Args)
	if len(args) == 0 {
		return unknown()
	}
	if slices.Contains(module.FileFunctions, name) {
		return s.readFiles(name, args)
	}
	if e.ExpandFinal {
		args[len(args)-1] = args[len(args)-1].elements()
	}
	first := args[0]

	switch name {
	case "tostring", "tomap", "sensitive", "nonsensitive", "ephemeralasnull", "pathexpand":
		return first
	case "try", "coalesce", "coalescelist", "merge":
		return union(args...)
	case "toset", "tolist", "sort", "distinct", "compact", "reverse", "values", "slice", "setsubtract":
		return listOf(first.elements()).derived(args[1:]...)
	case "concat", "setunion", "setintersection":
		return listOf(union(args...).elements())
	case "flatten":
		return listOf(flatten(first))
	case "keys":
		return listOf(first.keys())
	case "one", "element":
		return first.elements().derived(args[1:]...)
	case "abspath":
		return first.mapTexts(s.tracer.absolute)
	case "lookup":
		if len(args) > 1 {
			return union(append(args[2:], first.member(args[1]))...)
		}
	case "format":
		if !e.ExpandFinal {
			return format(first, args[1:])
		}
	case "join":
		if len(args) == 2 {
			return join(first, args[1], e.Args[1])
		}
	}
	if apply := stringFunction(name, args[1:]); apply != nil && !e.ExpandFinal && !slices.ContainsFunc(first.texts, isPattern) {
		return first.mapTexts(apply).derived(args...)
	}
	return unknown(args...)
}

func (s scope) readFiles(function string, args []*value) *value {
	how := readsContent
	var rendered []*value
	switch {
	case function == "fileset" && len(args) == 2:
		return s.fileset(args[0], args[1])
	case function == "templatefile" && len(args) == 2:
		rendered = s.render(args[0], args[1])
	case function == "fileexists":
		how = readsPresence
	}
	return unknown(args...).derived(rendered...).reading(s.tracer.record(how, args[0].texts))
}

func (s scope) fileset(path, glob *value) *value {
	// The glob itself stands for the names, so a path made from one is a glob too.
	names := glob.mapTexts(markWildcards.Replace)
	dirs := path.mapTexts(func(dir string) string { return cmp.Or(dir, ".") })
	read := s.tracer.record(readsNames, concat(dirs, text("/"), names).texts)
	return listOf(names).derived(path, glob).reading(read)
}

// render evaluates the templates that call file functions themselves.
func (s scope) render(paths, variables *value) []*value {
	var results []*value
	for _, path := range s.tracer.expand(paths.texts) {
		template := s.tracer.template(path)
		if template == nil || slices.Contains(s.rendering, path) {
			continue
		}
		inner := scope{instance: s.instance, names: map[string]*value{}, rendering: append(slices.Clone(s.rendering), path)}
		for _, reference := range template.Variables() {
			inner.names[reference.RootName()] = variables.member(text(reference.RootName()))
		}
		results = append(results, inner.eval(template))
	}
	return results
}

// template returns the parsed file, or nil if it calls no file function or is no template.
func (t *tracer) template(path string) hcl.Expression {
	if template, seen := t.templates[path]; seen {
		return template
	}
	t.templates[path] = nil
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || info.Size() > largestTemplate {
		return nil
	}
	if content, _ := os.ReadFile(path); mayReadFiles().Match(content) {
		if parsed, diags := hclsyntax.ParseTemplate(content, path, hcl.InitialPos); !diags.HasErrors() {
			t.templates[path] = parsed
		}
	}
	return t.templates[path]
}

// absolute is abspath for a pattern. One that starts with a hole may be absolute already.
func (t *tracer) absolute(pattern string) string {
	switch {
	case !isPattern(pattern):
		return t.resolve(pattern)
	case path.IsAbs(pattern) || strings.HasPrefix(pattern, hole):
		return pattern
	}
	return t.module.Root.Path + "/" + pattern
}

func flatten(v *value) *value {
	found := []*value{{texts: v.texts, open: v.open, own: v.own, all: v.own}}
	var members []*entry
	for _, e := range v.entries {
		if e.item {
			found = append(found, flatten(e.value))
		} else {
			members = append(members, e)
		}
	}
	return union(append(found, collection(members))...)
}

var formatVerb = lazy.Regexp(`%[^a-zA-Z%]*[a-zA-Z%]`)

// format knows the verbs that spell a value as it is. Any other leaves a hole.
func format(spec *value, args []*value) *value {
	if len(spec.texts) != 1 || isPattern(spec.texts[0]) || strings.Contains(spec.texts[0], "[") {
		return unknown(append(args, spec)...)
	}
	literals := formatVerb().Split(spec.texts[0], -1)
	parts, rest := []*value{text(literals[0])}, args
	for i, verb := range formatVerb().FindAllString(spec.texts[0], -1) {
		part := unknown()
		if verb == "%%" {
			part = text("%")
		} else if len(rest) > 0 {
			if verb == "%s" || verb == "%v" || verb == "%d" {
				part = rest[0]
			}
			rest = rest[1:]
		}
		parts = append(parts, part, text(literals[i+1]))
	}
	return concat(parts...).derived(args...).derived(spec)
}

// join needs the items written out, since a value does not keep their number.
func join(separator, items *value, written hclsyntax.Expression) *value {
	if _, ok := written.(*hclsyntax.TupleConsExpr); !ok || len(items.entries) == 0 {
		return unknown(separator, items)
	}
	var parts []*value
	for _, e := range items.entries {
		parts = append(parts, separator, e.value)
	}
	return concat(parts[1:]...)
}

var unaryFunctions = map[string]func(string) string{
	"basename": path.Base, "dirname": path.Dir, "lower": strings.ToLower, "upper": strings.ToUpper, "trimspace": strings.TrimSpace,
}

// stringFunction returns what a function does to its first argument, or nil
// unless we know the function and each of its other arguments exactly.
func stringFunction(name string, others []*value) func(string) string {
	var known []string
	for _, other := range others {
		if len(other.texts) != 1 || isPattern(other.texts[0]) {
			return nil
		}
		known = append(known, other.texts[0])
	}
	switch {
	case name == "trimprefix" && len(known) == 1:
		return func(s string) string { return strings.TrimPrefix(s, known[0]) }
	case name == "trimsuffix" && len(known) == 1:
		return func(s string) string { return strings.TrimSuffix(s, known[0]) }
	case name == "replace" && len(known) == 2 && !isRegexp(known[0]):
		return func(s string) string { return strings.ReplaceAll(s, known[0], known[1]) }
	}
	return unaryFunctions[name]
}

// isRegexp reports whether the engine's replace takes search for a regular expression.
func isRegexp(search string) bool {
	return len(search) > 1 && strings.HasPrefix(search, "/") && strings.HasSuffix(search, "/")
}
