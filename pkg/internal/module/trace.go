package module

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// use says where the result of a read ends up. The highest use wins.
type use int

const (
	// unused results still count as inputs, because the engine evaluates them.
	unused use = iota
	// credential results are never part of a plan, and may change after it.
	credential
	// writeOnly results are applied, but the engine keeps them out of the plan.
	writeOnly
	planned
)

// read is one call of a file function.
type read struct {
	how   access
	paths []string // patterns, absolute or from the root module
	use   use
}

// tracer finds the files that a configuration can read, and what for.
type tracer struct {
	module    *Module
	variables map[string]json.RawMessage
	workspace string
	installed map[string]string
	// expand lists the files that patterns match.
	expand func(patterns []string) []string

	instances []*instance
	reads     []read
	templates map[string]hclsyntax.Expression
	rendering []string
}

// trace takes the planned values of the root variables.
func (m *Module) trace(variables map[string]json.RawMessage, expand func([]string) []string) []read {
	reading := func(dir *directory) bool {
		return slices.ContainsFunc(dir.files, func(f *file) bool { return mayReadFiles().Match(f.content) })
	}
	workspace, _ := os.ReadFile(filepath.Join(m.dataDir(), "environment"))
	t := &tracer{
		module: m, variables: variables, expand: expand,
		workspace: strings.TrimSpace(string(workspace)),
		templates: map[string]hclsyntax.Expression{},
	}
	// Parsing downloaded modules is most of the cost. Without a file function
	// anywhere, only the local provider blocks are of interest.
	if slices.ContainsFunc(m.directories(), reading) {
		t.installed = m.installed()
	}
	t.newInstance(m.root, "", nil, nil)
	for _, in := range t.instances {
		in.traceDeclared()
		in.traceOthers()
	}
	return t.reads
}

func (t *tracer) record(how access, paths []string) int {
	t.reads = append(t.reads, read{how: how, paths: paths})
	return len(t.reads) - 1
}

func (t *tracer) mark(v *value, u use) {
	for _, i := range v.all {
		t.reads[i].use = max(t.reads[i].use, u)
	}
}

// template returns the parsed file if it may call a file function.
func (t *tracer) template(path string) hclsyntax.Expression {
	const largestTemplate = 4 << 20
	template, seen := t.templates[path]
	if seen {
		return template
	}
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Size() <= largestTemplate {
		if content, _ := os.ReadFile(path); mayReadFiles().Match(content) {
			if parsed, diags := hclsyntax.ParseTemplate(content, path, hcl.InitialPos); !diags.HasErrors() {
				template = parsed
			}
		}
	}
	t.templates[path] = template
	return template
}

// traceDeclared covers the blocks that expressions can refer to.
func (in *instance) traceDeclared() {
	for address, d := range in.declared {
		typ, _, _ := strings.Cut(address, ".")
		for name := range d.arguments {
			u := unused
			switch {
			case name == "depends_on" && typ != "locals", typ == "variable":
				continue
			case typ == "resource", typ == "data":
				u = useOf(name, planned)
			case typ == "output" && in.parent == nil, typ == "module" && (name == "count" || name == "for_each"):
				u = planned
			case typ == "module" && in.children[d.labels[0]] == nil:
				u = planned
			}
			in.tracer.mark(in.argument(d, name), u)
		}
		in.scopeOf(d).traceBlocks(d.nested, planned)
	}
}

// traceOthers covers the rest, including block types that are not known here.
func (in *instance) traceOthers() {
	for _, f := range in.dir.files {
		for _, block := range f.allBlocks() {
			switch block.Type {
			case "locals", "variable", "output", "module", "resource", "data", "moved":
			case "provider", "ephemeral", "terraform":
				scope{instance: in}.traceBody(block.Body, "each", credential)
			default:
				scope{instance: in}.traceBody(block.Body, "each", planned)
			}
		}
	}
}

func (s scope) traceBlocks(blocks hclsyntax.Blocks, u use) {
	for _, block := range blocks {
		switch {
		case block.Body == nil:
		case block.Type == "connection", block.Type == "validation":
			s.traceBody(block.Body, "each", credential)
		case block.Type == "dynamic":
			s.traceBody(block.Body, iteratorName(block), u)
		default:
			s.traceBody(block.Body, "each", u)
		}
	}
}

func (s scope) traceBody(body *hclsyntax.Body, iterator string, u use) {
	if expr := argument(body, "for_each"); expr != nil {
		over := s.eval(expr)
		s.tracer.mark(over, u)
		s = s.iterating(iterator, over)
	}
	for name, attribute := range body.Attributes {
		if name == "for_each" || name == "depends_on" {
			continue
		}
		v := s.eval(attribute.Expr)
		if u == credential {
			// A provider often takes the name of a key file, and opens it itself.
			names := slices.DeleteFunc(slices.Concat(v.texts, v.elements().texts), isPattern)
			v = v.reading([]int{s.tracer.record(readsContent, names)})
		}
		s.tracer.mark(v, useOf(name, u))
	}
	s.traceBlocks(body.Blocks, u)
}

func useOf(argument string, block use) use {
	if isWriteOnly(argument) {
		return min(block, writeOnly)
	}
	return block
}
