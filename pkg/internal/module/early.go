package module

import (
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"
)

// EarlyVariables returns the root variables that the engine needs before it
// reads a plan: those behind encryption blocks and module sources and versions.
func (m *Module) EarlyVariables() []string {
	early := m.sourceNeeds(m.Root, map[*Directory]*needs{})
	early.addBlocks(m.Root.settings("encryption"))
	return slices.Sorted(maps.Keys(early.variables))
}

// sourceNeeds returns what the module sources and versions in dir, and in its local children, depend on.
func (m *Module) sourceNeeds(dir *Directory, seen map[*Directory]*needs) *needs {
	if seen[dir] != nil {
		return seen[dir]
	}
	n := newNeeds(dir)
	seen[dir] = n
	for _, call := range Merge(dir.find("module")) {
		early := []string{"source", "version"}
		if child := m.LocalChild(dir, call); child != nil {
			early = slices.AppendSeq(early, maps.Keys(m.sourceNeeds(child, seen).variables))
		}
		for _, name := range early {
			n.add(call.Expr(name))
		}
	}
	return n
}

// needs collects the variables and locals of one module that some expressions depend on.
type needs struct {
	dir       *Directory
	variables map[string]bool
	locals    map[string]Argument
}

func newNeeds(dir *Directory) *needs {
	return &needs{dir: dir, variables: map[string]bool{}, locals: map[string]Argument{}}
}

func (n *needs) add(expr hcl.Expression) {
	if expr == nil {
		return
	}
	for _, reference := range expr.Variables() {
		name := StepName(reference, 1)
		switch root := reference.RootName(); {
		case root == "var" && name != "":
			n.variables[name] = true
		case root == "local" && n.locals[name].Expr == nil:
			for _, locals := range Merge(n.dir.find("locals")) {
				if local, declared := locals.Arguments[name]; declared {
					n.locals[name] = local
					n.add(local.Expr)
				}
			}
		}
	}
}

func (n *needs) addBlocks(blocks []*Block) {
	for _, block := range blocks {
		for _, argument := range block.Arguments {
			n.add(argument.Expr)
		}
		n.addBlocks(block.Blocks)
	}
}

// StepName returns the attribute name or string key at one step of a reference, or "" if there is none.
func StepName(reference hcl.Traversal, i int) string {
	if i >= len(reference) {
		return ""
	}
	var name string
	switch step := reference[i].(type) {
	case hcl.TraverseAttr:
		name = step.Name
	case hcl.TraverseIndex:
		name, _ = literal(hcl.StaticExpr(step.Key, step.SrcRange))
	}
	return name
}
