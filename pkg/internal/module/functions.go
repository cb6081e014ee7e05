package module

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"terraform-resource/internal/lazy"
)

// access is what a function of the engine learns about the files that it names.
type access int

const (
	readsContent access = iota
	readsPresence
	readsNames
)

var fileFunctions = map[string]access{
	"file": readsContent, "filebase64": readsContent, "templatefile": readsContent,
	"filemd5": readsContent, "filesha1": readsContent, "filesha256": readsContent, "filesha512": readsContent,
	"filebase64sha256": readsContent, "filebase64sha512": readsContent,
	"fileexists": readsPresence,
	"fileset":    readsNames,
}

// mayReadFiles spares the evaluation of text that calls none of fileFunctions.
var mayReadFiles = lazy.Regexp(`file[a-z0-9]*\s*\(`)

// stringFunctions are evaluated when all of their arguments are known.
var stringFunctions = map[string]struct {
	arity int
	apply func(args []string) string
}{
	"basename":   {1, func(a []string) string { return path.Base(a[0]) }},
	"dirname":    {1, func(a []string) string { return path.Dir(a[0]) }},
	"lower":      {1, func(a []string) string { return strings.ToLower(a[0]) }},
	"upper":      {1, func(a []string) string { return strings.ToUpper(a[0]) }},
	"trimspace":  {1, func(a []string) string { return strings.TrimSpace(a[0]) }},
	"trimprefix": {2, func(a []string) string { return strings.TrimPrefix(a[0], a[1]) }},
	"trimsuffix": {2, func(a []string) string { return strings.TrimSuffix(a[0], a[1]) }},
	"replace": {3, func(a []string) string {
		if len(a[1]) > 1 && strings.HasPrefix(a[1], "/") && strings.HasSuffix(a[1], "/") {
			return hole // a regular expression
		}
		return strings.ReplaceAll(a[0], a[1], a[2])
	}},
}

// call knows the functions that paths commonly pass through. The result of any
// other is unknown, which can only make more files count as inputs.
func (s scope) call(e *hclsyntax.FunctionCallExpr) *value {
	name, args := strings.TrimPrefix(e.Name, "core::"), s.evalAll(e.Args)
	if len(args) == 0 {
		return unknown()
	}
	if how, ok := fileFunctions[name]; ok {
		return s.readFiles(name, how, args)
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
		return s.absolute(first)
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
	if f, ok := stringFunctions[name]; ok && len(args) == f.arity && !e.ExpandFinal {
		return applyToEach(f.apply, args)
	}
	return unknown(args...)
}

func (s scope) readFiles(name string, how access, args []*value) *value {
	if how != readsNames {
		result := unknown(args...).reading([]int{s.tracer.record(how, args[0].texts)})
		if name == "templatefile" && len(args) == 2 {
			result = result.derived(s.render(args[0], args[1])...)
		}
		return result
	}
	if len(args) != 2 {
		return unknown(args...)
	}
	// The glob itself stands for the names, so a path made from one is a glob too.
	dirs, names := &value{}, &value{}
	for _, dir := range args[0].texts {
		dirs.texts = append(dirs.texts, cmp.Or(dir, "."))
	}
	for _, glob := range args[1].texts {
		names.texts = append(names.texts, markWildcards.Replace(glob))
	}
	read := s.tracer.record(how, concat(dirs, text("/"), names).texts)
	return listOf(names).derived(args...).reading([]int{read})
}

// render evaluates the templates that call file functions themselves.
func (s scope) render(paths, variables *value) []*value {
	var results []*value
	for _, path := range s.tracer.expand(paths.texts) {
		template := s.tracer.template(path)
		if template == nil || slices.Contains(s.tracer.rendering, path) {
			continue
		}
		inner := scope{instance: s.instance, names: map[string]*value{}}
		for _, reference := range template.Variables() {
			inner.names[reference.RootName()] = variables.member(text(reference.RootName()))
		}
		s.tracer.rendering = append(s.tracer.rendering, path)
		results = append(results, inner.eval(template))
		s.tracer.rendering = s.tracer.rendering[:len(s.tracer.rendering)-1]
	}
	return results
}

func (s scope) absolute(v *value) *value {
	result := &value{}
	for _, t := range v.texts {
		switch {
		case !isPattern(t):
			t = from(s.tracer.module.root.path, t)
		case !path.IsAbs(t) && !strings.HasPrefix(t, hole):
			t = s.tracer.module.root.path + "/" + t
		}
		result.texts = append(result.texts, t)
	}
	return result.derived(v)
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

// applyToEach applies a function to each text of its first argument.
func applyToEach(apply func([]string) string, args []*value) *value {
	known := []string{""}
	for _, arg := range args[1:] {
		if len(arg.texts) != 1 || isPattern(arg.texts[0]) {
			return unknown(args...)
		}
		known = append(known, arg.texts[0])
	}
	var texts []string
	for _, known[0] = range args[0].texts {
		if isPattern(known[0]) {
			return unknown(args...)
		}
		texts = append(texts, apply(known))
	}
	return (&value{texts: distinct(texts)}).derived(args...)
}
