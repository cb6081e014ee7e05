package module

import (
	"path/filepath"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	ctyjson "github.com/zclconf/go-cty/cty/json"
)

// instance is a module as one module block calls it. It evaluates each
// expression once, so that all uses of a read meet in one place.
type instance struct {
	tracer *tracer
	dir    *directory
	key    string
	parent *instance
	caller *declaration

	// declared holds blocks by type and labels, such as "data.archive_file.app".
	declared map[string]*declaration
	children map[string]*instance
	values   map[slot]*value
}

// slot is one argument of a block.
type slot struct {
	block *declaration
	name  string
}

// newInstance returns nil for a module that calls itself.
func (t *tracer) newInstance(dir *directory, key string, parent *instance, caller *declaration) *instance {
	for outer := parent; outer != nil; outer = outer.parent {
		if outer.dir == dir {
			return nil
		}
	}
	in := &instance{
		tracer: t, dir: dir, key: key, parent: parent, caller: caller,
		declared: map[string]*declaration{}, children: map[string]*instance{}, values: map[slot]*value{},
	}
	t.instances = append(t.instances, in)
	for _, typ := range []string{"locals", "variable", "output", "module", "resource", "data"} {
		for _, d := range dir.declarations(typ, "") {
			in.declared[strings.Join(append([]string{typ}, d.labels...), ".")] = d
			if typ == "module" && len(d.labels) == 1 {
				in.addChild(d)
			}
		}
	}
	return in
}

func (in *instance) addChild(call *declaration) {
	key := strings.TrimPrefix(in.key+"."+call.labels[0], ".")
	path, found := in.tracer.installed[key]
	if source, ok := localSource(call); ok {
		path, found = filepath.Join(in.dir.path, source), true
	}
	if found {
		in.children[call.labels[0]] = in.tracer.newInstance(in.tracer.module.directory(path), key, in, call)
	}
}

func (in *instance) remember(key slot, compute func() *value) *value {
	if in.values[key] == nil {
		in.values[key] = unknown() // what a cycle sees
		in.values[key] = compute()
	}
	return in.values[key]
}

// argument returns the value of an argument of one of the module's blocks.
func (in *instance) argument(d *declaration, name string) *value {
	if d == nil || d.arguments[name] == nil {
		return unknown()
	}
	return in.remember(slot{d, name}, func() *value {
		if name == "for_each" {
			return scope{instance: in}.eval(d.arguments[name])
		}
		return in.scopeOf(d).eval(d.arguments[name])
	})
}

func (in *instance) scopeOf(d *declaration) scope {
	s := scope{instance: in}
	if d.arguments["for_each"] == nil {
		return s
	}
	return s.with("each", in.remember(slot{d, ".each"}, func() *value {
		return s.iterating("each", in.argument(d, "for_each")).names["each"]
	}))
}

// resolve returns what the start of a reference names, and its length in steps.
func (in *instance) resolve(reference hcl.Traversal) (*value, int) {
	second, _ := stepName(reference, 1)
	third, _ := stepName(reference, 2)
	switch first := reference.RootName(); first {
	case "local":
		return in.argument(in.declared["locals"], second), 2
	case "var":
		return in.variable(in.declared["variable."+second]), 2
	case "path":
		return in.path(second), 2
	case "terraform", "tofu":
		if second == "workspace" && in.tracer.workspace != "" {
			return text(in.tracer.workspace), 2
		}
		return unknown(), 2
	case "module":
		child := in.children[second]
		if child == nil {
			return unknown(), 2
		}
		// Modules may feed each other, so one output must not depend on the rest.
		if output := child.declared["output."+third]; output != nil && !repeated(child.caller) {
			return child.argument(output, "value"), 3
		}
		return instances(child.caller, child.outputs()), 2
	case "data":
		return in.resource(in.declared["data."+second+"."+third]), 3
	default:
		return in.resource(in.declared["resource."+first+"."+second]), 2
	}
}

func (in *instance) path(name string) *value {
	switch name {
	case "module":
		return text(in.tracer.module.relative(in.dir.path))
	case "root":
		return text(".")
	case "cwd":
		return text(in.tracer.module.root.path)
	}
	return unknown()
}

func (in *instance) variable(d *declaration) *value {
	if d == nil {
		return unknown()
	}
	return in.remember(slot{d, ".value"}, func() *value {
		var v *value
		switch name := d.labels[0]; {
		case in.parent == nil:
			// The pipeline may set any root variable, so only the plan knows its value.
			var planned ctyjson.SimpleJSONValue
			if planned.UnmarshalJSON(in.tracer.variables[name]) != nil {
				return unknown()
			}
			v = fromCty(planned.Value)
		case in.caller.arguments[name] != nil:
			v = in.parent.argument(in.caller, name)
		default:
			v = in.argument(d, "default")
		}
		if d.arguments["nullable"] != nil && d.arguments["default"] != nil {
			v = union(v, in.argument(d, "default"))
		}
		return scope{instance: in}.withDefaults(v, d.arguments["type"])
	})
}

func (in *instance) outputs() *value {
	return in.remember(slot{name: ".outputs"}, func() *value {
		var entries []*entry
		for address, d := range in.declared {
			if name, ok := strings.CutPrefix(address, "output."); ok {
				entries = append(entries, &entry{key: text(name), value: in.argument(d, "value")})
			}
		}
		return collection(entries)
	})
}

// resource returns the attributes that the configuration sets, such as the
// output_path of an archive. Those that the provider computes are unknown.
func (in *instance) resource(d *declaration) *value {
	if d == nil {
		return unknown()
	}
	return in.remember(slot{d, ".value"}, func() *value {
		var entries []*entry
		for name := range d.arguments {
			if name != "depends_on" && !isWriteOnly(name) {
				entries = append(entries, &entry{key: text(name), value: in.argument(d, name)})
			}
		}
		object := collection(entries)
		object.open = true
		return instances(d, object)
	})
}

func repeated(d *declaration) bool {
	return d.arguments["count"] != nil || d.arguments["for_each"] != nil
}

// instances returns what the name of a block refers to, given one instance of it.
func instances(d *declaration, one *value) *value {
	if !repeated(d) {
		return one
	}
	return collection([]*entry{{key: unknown(), value: one, item: d.arguments["count"] != nil}})
}

func isWriteOnly(name string) bool { return strings.HasSuffix(name, "_wo") }

func iteratorName(dynamic *hclsyntax.Block) string {
	if expr := argument(dynamic.Body, "iterator"); expr != nil {
		return hcl.ExprAsKeyword(expr)
	}
	return strings.Join(dynamic.Labels, "")
}
