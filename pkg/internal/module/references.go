package module

import "github.com/hashicorp/hcl/v2"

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
