package inputs

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"terraform-resource/pkg/internal/module"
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

// tracer finds the files that a configuration can read, and what for. It
// evaluates every argument of every block, and marks the reads that its value
// derives from with the use of that block.
type tracer struct {
	*Watcher
	variables map[string]json.RawMessage
	workspace string
	installed map[string]*module.Directory

	reads     []read
	templates map[string]hcl.Expression
}

// trace takes the planned values of the root variables.
func (w *Watcher) trace(variables map[string]json.RawMessage) []read {
	workspace, _ := os.ReadFile(filepath.Join(w.module.DataDir, "environment")) // without it, any workspace is possible
	t := &tracer{Watcher: w, variables: variables, workspace: strings.TrimSpace(string(workspace)), templates: map[string]hcl.Expression{}}
	// Parsing downloaded modules is most of the cost. Without a file function
	// anywhere, only the local provider blocks are of interest.
	for _, dir := range w.module.Directories() {
		if slices.ContainsFunc(dir.Files, func(f module.File) bool { return mayReadFiles().Match(f.Content) }) {
			t.installed = w.module.Installed()
			break
		}
	}
	t.newInstance(w.module.Root, "", nil, nil).trace()
	return t.reads
}

// record adds a read, and returns its index.
func (t *tracer) record(how access, paths []string) int {
	t.reads = append(t.reads, read{how: how, paths: paths})
	return len(t.reads) - 1
}

func (t *tracer) mark(v *value, u use) {
	for _, i := range v.all {
		t.reads[i].use = max(t.reads[i].use, u)
	}
}

func (in *instance) trace() {
	for _, block := range in.declared {
		for name := range block.Arguments {
			if block.Type != "variable" && (name != "depends_on" || block.Type == "locals") {
				in.tracer.mark(in.argument(block, name), in.useOf(block, name))
			}
		}
		in.scopeOf(block).traceBlocks(block.Blocks, planned)
	}
	for _, block := range in.dir.Blocks("") {
		if slices.Contains([]string{"provider", "ephemeral", "terraform"}, block.Type) {
			scope{instance: in}.traceBlock(block, credential)
		} else if block.Type != "moved" && !slices.Contains(declaredTypes, block.Type) {
			scope{instance: in}.traceBlock(block, planned)
		}
	}
	for _, child := range in.children {
		child.trace()
	}
}

// useOf judges an argument of a declared block. One that only hands its value
// on counts as unused, since the block that takes the value marks it.
func (in *instance) useOf(block *module.Block, name string) use {
	switch block.Type {
	case "resource", "data":
		return highestUse(name)
	case "output":
		if in.parent == nil {
			return planned
		}
	case "module":
		if name == "count" || name == "for_each" || in.children[block.Name()] == nil {
			return planned
		}
	}
	return unused
}

func highestUse(argument string) use {
	if strings.HasSuffix(argument, "_wo") {
		return writeOnly
	}
	return planned
}

func (s scope) traceBlocks(blocks []*module.Block, u use) {
	for _, block := range blocks {
		if block.Type == "connection" || block.Type == "validation" {
			s.traceBlock(block, credential)
		} else {
			s.traceBlock(block, u)
		}
	}
}

// traceBlock covers a block that no expression can refer to, which may be of a type that is not known here.
func (s scope) traceBlock(block *module.Block, u use) {
	if expr := block.Expr("for_each"); expr != nil {
		over := s.eval(expr)
		s.tracer.mark(over, u)
		s = s.with(iteratorName(block), each(over))
	}
	for name, argument := range block.Arguments {
		if name == "for_each" || name == "depends_on" {
			continue
		}
		v := s.eval(argument.Expr)
		if u == credential {
			// A provider often takes the name of a key file, and opens it itself.
			names := slices.DeleteFunc(slices.Concat(v.texts, v.elements().texts), isPattern)
			v = v.reading(s.tracer.record(readsContent, names))
		}
		s.tracer.mark(v, min(u, highestUse(name)))
	}
	s.traceBlocks(block.Blocks, u)
}

func iteratorName(block *module.Block) string {
	switch {
	case block.Type != "dynamic":
		return "each"
	case block.Expr("iterator") != nil:
		return hcl.ExprAsKeyword(block.Expr("iterator"))
	}
	return block.Name()
}
