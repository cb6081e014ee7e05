package inputs

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"terraform-resource/internal/fspath"
	"terraform-resource/pkg/internal/module"
)

// declaredTypes are the blocks that an expression can refer to.
var declaredTypes = []string{"locals", "variable", "output", "module", "resource", "data"}

// instance is a module as one module block calls it. It evaluates each
// expression once, so that all uses of a read meet in one place.
type instance struct {
	tracer *tracer
	dir    *module.Directory
	// parent and caller are nil for the root module.
	parent *instance
	caller *module.Block

	declared map[string]*module.Block // by address
	children map[string]*instance
	values   map[slot]*value
}

// slot is an argument of a block or, with a name that starts with a dot, a value made from its arguments.
type slot struct {
	block *module.Block
	name  string
}

// newInstance takes the key under which init lists the module, such as "network.subnets".
func (t *tracer) newInstance(dir *module.Directory, key string, parent *instance, caller *module.Block) *instance {
	in := &instance{
		tracer: t, dir: dir, parent: parent, caller: caller,
		declared: map[string]*module.Block{}, children: map[string]*instance{}, values: map[slot]*value{},
	}
	for _, block := range module.Merge(dir.Blocks("")) {
		if slices.Contains(declaredTypes, block.Type) {
			in.declared[block.Address()] = block
		}
		if block.Type != "module" {
			continue
		}
		childKey := strings.TrimPrefix(key+"."+block.Name(), ".")
		child := cmp.Or(t.module.LocalChild(dir, block), t.installed[childKey])
		if child != nil && !in.isInside(child) {
			in.children[block.Name()] = t.newInstance(child, childKey, in, block)
		}
	}
	return in
}

// isInside reports whether calling dir from here would never end.
func (in *instance) isInside(dir *module.Directory) bool {
	return in != nil && (in.dir == dir || in.parent.isInside(dir))
}

func (in *instance) remember(key slot, compute func() *value) *value {
	if in.values[key] == nil {
		in.values[key] = unknown() // what a cycle sees
		in.values[key] = compute()
	}
	return in.values[key]
}

// argument returns the value of an argument of one of the module's blocks.
func (in *instance) argument(block *module.Block, name string) *value {
	if block == nil || block.Expr(name) == nil {
		return unknown()
	}
	return in.remember(slot{block, name}, func() *value {
		if name == "for_each" {
			return scope{instance: in}.eval(block.Expr(name))
		}
		return in.scopeOf(block).eval(block.Expr(name))
	})
}

func (in *instance) scopeOf(block *module.Block) scope {
	s := scope{instance: in}
	if block.Expr("for_each") == nil {
		return s
	}
	return s.with("each", in.remember(slot{block, ".each"}, func() *value { return each(in.argument(block, "for_each")) }))
}

// resolve returns what the start of a reference names, and its length in steps.
func (in *instance) resolve(reference hcl.Traversal) (*value, int) {
	first, second, third := reference.RootName(), module.StepName(reference, 1), module.StepName(reference, 2)
	switch first {
	case "local":
		return in.argument(in.declared["locals"], second), 2
	case "var":
		return in.valueOf("variable."+second, in.variable), 2
	case "path", "terraform", "tofu":
		return in.builtIn(first + "." + second), 2
	case "module":
		child := in.children[second]
		if child == nil {
			return unknown(), 2
		}
		// Modules may feed each other, so one output must not depend on the rest.
		if output := child.declared["output."+third]; output != nil && !isRepeated(child.caller) {
			return child.argument(output, "value"), 3
		}
		return in.valueOf("module."+second, child.outputs), 2
	case "data":
		return in.valueOf("data."+second+"."+third, in.resource), 3
	}
	return in.valueOf("resource."+first+"."+second, in.resource), 2
}

func (in *instance) builtIn(name string) *value {
	root := in.tracer.module.Root.Path
	switch name {
	case "path.module":
		path, _ := fspath.Within(root, in.dir.Path)
		return text(path)
	case "path.root":
		return text(".")
	case "path.cwd":
		return text(root)
	case "terraform.workspace", "tofu.workspace":
		if in.tracer.workspace != "" {
			return text(in.tracer.workspace)
		}
	}
	return unknown()
}

// valueOf returns what the name of a block refers to. one gives a single instance of the block.
func (in *instance) valueOf(address string, one func(*module.Block) *value) *value {
	block := in.declared[address]
	if block == nil {
		return unknown()
	}
	return in.remember(slot{block, ".value"}, func() *value {
		if !isRepeated(block) {
			return one(block)
		}
		return collection([]*entry{{key: unknown(), value: one(block), item: block.Expr("count") != nil}})
	})
}

func isRepeated(block *module.Block) bool {
	return block.Expr("count") != nil || block.Expr("for_each") != nil
}

func (in *instance) variable(block *module.Block) *value {
	var v *value
	switch name := block.Name(); {
	case in.parent == nil:
		// The pipeline may set any root variable, so only the plan knows its value.
		var planned ctyjson.SimpleJSONValue
		if planned.UnmarshalJSON(in.tracer.variables[name]) != nil {
			return unknown()
		}
		v = fromCty(planned.Value)
	case in.caller.Expr(name) != nil:
		v = in.parent.argument(in.caller, name)
	default:
		v = in.argument(block, "default")
	}
	// With `nullable = false`, the default takes the place of a null.
	if block.Expr("nullable") != nil && block.Expr("default") != nil {
		v = union(v, in.argument(block, "default"))
	}
	if block.Expr("type") == nil {
		return v
	}
	_, defaults := module.ReadType(block.Expr("type"))
	return withDefaults(v, defaults)
}

// withDefaults adds the defaults of optional attributes, as further values that those might have.
func withDefaults(v *value, defaults *typeexpr.Defaults) *value {
	if defaults == nil {
		return v
	}
	var given, entries []*entry
	for name, fallback := range defaults.DefaultValues {
		given = append(given, &entry{key: text(name), value: fromCty(fallback)})
	}
	for _, e := range append(given, v.entries...) {
		// The library keeps the defaults for the elements of a collection under "".
		inner := cmp.Or(defaults.Children[""], defaults.Children[strings.Join(e.key.texts, hole)])
		entries = append(entries, &entry{key: e.key, value: withDefaults(e.value, inner), item: e.item})
	}
	return union(&value{texts: v.texts, open: v.open}, collection(entries)).reading(v.own...)
}

func (in *instance) outputs(*module.Block) *value {
	var entries []*entry
	for _, block := range in.declared {
		if block.Type == "output" {
			entries = append(entries, &entry{key: text(block.Name()), value: in.argument(block, "value")})
		}
	}
	return collection(entries)
}

// resource returns the attributes that the configuration sets, such as the
// output_path of an archive. Those that the provider computes are unknown.
func (in *instance) resource(block *module.Block) *value {
	var entries []*entry
	for name := range block.Arguments {
		if name != "depends_on" && highestUse(name) != writeOnly {
			entries = append(entries, &entry{key: text(name), value: in.argument(block, name)})
		}
	}
	object := collection(entries)
	object.open = true
	return object
}
