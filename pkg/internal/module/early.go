package module

import (
	"bytes"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
)

// needs collects the variables and locals of one module that some expressions
// depend on.
type needs struct {
	dir       *directory
	variables map[string]bool
	locals    map[string]bool
}

func newNeeds(dir *directory) *needs {
	return &needs{dir: dir, variables: map[string]bool{}, locals: map[string]bool{}}
}

func (n *needs) add(node hclsyntax.Node) {
	if node == nil {
		return
	}
	_ = hclsyntax.VisitAll(node, func(node hclsyntax.Node) hcl.Diagnostics {
		reference, ok := node.(*hclsyntax.ScopeTraversalExpr)
		if !ok {
			return nil
		}
		name, ok := stepName(reference.Traversal, 1)
		switch root := reference.Traversal.RootName(); {
		case ok && root == "var":
			n.variables[name] = true
		case ok && root == "local" && !n.locals[name]:
			n.locals[name] = true
			if _, expr := n.dir.local(name); expr != nil {
				n.add(expr)
			}
		}
		return nil
	})
}

// stepName returns the attribute name or string key at one step of a reference.
func stepName(traversal hcl.Traversal, i int) (string, bool) {
	if i >= len(traversal) {
		return "", false
	}
	switch step := traversal[i].(type) {
	case hcl.TraverseAttr:
		return step.Name, true
	case hcl.TraverseIndex:
		return literal(hcl.StaticExpr(step.Key, step.SrcRange))
	}
	return "", false
}

func (d *directory) local(name string) (*file, hclsyntax.Expression) {
	for _, f := range slices.Backward(d.files) {
		for _, block := range f.blocks("locals", name) {
			if expr := argument(block.Body, name); expr != nil {
				return f, expr
			}
		}
	}
	return nil, nil
}

func encryptionBlocks(f *file) hclsyntax.Blocks {
	var found hclsyntax.Blocks
	for _, settings := range f.blocks("terraform", "encryption") {
		found = append(found, ofType(settings.Body.Blocks, "encryption")...)
	}
	return found
}

// EarlyVariables returns the root variables that the engine needs before it
// reads a plan: those behind encryption blocks and module sources and versions.
func (m *Module) EarlyVariables() []string {
	early := m.sourceNeeds(m.root, map[*directory]*needs{})
	for _, f := range m.root.files {
		for _, block := range encryptionBlocks(f) {
			early.add(block)
		}
	}
	return slices.Sorted(maps.Keys(early.variables))
}

func (m *Module) sourceNeeds(dir *directory, seen map[*directory]*needs) *needs {
	if seen[dir] != nil {
		return seen[dir]
	}
	n := newNeeds(dir)
	seen[dir] = n
	for _, call := range dir.declarations("module", "") {
		n.add(call.arguments["source"])
		n.add(call.arguments["version"])
		if source, ok := localSource(call); ok {
			child := m.sourceNeeds(m.directory(filepath.Join(dir.path, source)), seen)
			for _, name := range slices.Collect(maps.Keys(child.variables)) {
				n.add(call.arguments[name])
			}
		}
	}
	return n
}

// Encryption returns a configuration for a scratch directory that has the
// module's OpenTofu encryption settings with the variables and locals that they
// need, or nil if there are none.
func (m *Module) Encryption() []byte {
	if !m.openTofu {
		return nil
	}
	var settings mergedBody
	n := newNeeds(m.root)
	found := false
	for _, f := range m.root.files {
		for _, block := range encryptionBlocks(f) {
			found = true
			settings.merge(m, f, block.Body)
			n.add(block)
		}
	}
	if !found {
		return nil
	}

	var out bytes.Buffer
	out.WriteString("terraform {\nencryption {\n")
	settings.write(&out)
	out.WriteString("}\n}\n")
	for _, name := range slices.Sorted(maps.Keys(n.variables)) {
		m.writeVariable(&out, name)
	}
	for _, name := range slices.Sorted(maps.Keys(n.locals)) {
		if f, expr := m.root.local(name); expr != nil {
			fmt.Fprintf(&out, "locals {\n%s = %s\n}\n", name, m.portable(f, expr))
		}
	}
	return hclwrite.Format(out.Bytes())
}

// writeVariable leaves out validations, which may refer to anything.
func (m *Module) writeVariable(out *bytes.Buffer, name string) {
	var variable mergedBody
	declared := false
	for _, f := range m.root.files {
		for _, block := range f.blocks("variable", name) {
			if slices.Equal(block.Labels, []string{name}) {
				declared = true
				variable.merge(m, f, &hclsyntax.Body{Attributes: block.Body.Attributes})
			}
		}
	}
	if declared {
		fmt.Fprintf(out, "variable %s {\n", quoteLiteral(name))
		variable.write(out)
		out.WriteString("}\n")
	}
}

// portable returns the text of an expression, changed so that it finds the same
// files when it is evaluated in another directory.
func (m *Module) portable(f *file, expr hclsyntax.Expression) string {
	type edit struct {
		start, end int
		text       string
	}
	var edits []edit
	dir := quoteLiteral(m.root.path)
	_ = hclsyntax.VisitAll(expr, func(node hclsyntax.Node) hcl.Diagnostics {
		switch node := node.(type) {
		case *hclsyntax.ScopeTraversalExpr:
			if node.Traversal.RootName() == "path" {
				edits = append(edits, edit{node.SrcRange.Start.Byte, node.SrcRange.End.Byte, dir})
			}
		case *hclsyntax.FunctionCallExpr:
			if _, reads := fileFunctions[node.Name]; reads && len(node.Args) > 0 {
				r := node.Args[0].Range()
				anchored := fmt.Sprintf(`] : length(regexall("^[/~]", p)) > 0 ? p : format("%%s/%%s", %s, p)][0]`, dir)
				edits = append(edits, edit{r.Start.Byte, r.Start.Byte, "[for p in ["}, edit{r.End.Byte, r.End.Byte, anchored})
			}
		}
		return nil
	})
	slices.SortStableFunc(edits, func(a, b edit) int { return a.start - b.start })

	var out bytes.Buffer
	copied := expr.Range().Start.Byte
	for _, e := range edits {
		out.Write(f.native[copied:e.start])
		out.WriteString(e.text)
		copied = e.end
	}
	out.Write(f.native[copied:expr.Range().End.Byte])
	return out.String()
}

// mergedBody applies override files in advance, since the result is one file.
type mergedBody struct {
	arguments map[string]string
	blocks    map[string]*mergedBody // by header, such as `method "aes_gcm" "main"`
}

func (b *mergedBody) merge(m *Module, f *file, body *hclsyntax.Body) {
	if b.arguments == nil {
		b.arguments, b.blocks = map[string]string{}, map[string]*mergedBody{}
	}
	for name, attribute := range body.Attributes {
		// An override can turn enforcement on, but not off.
		if name != "enforced" || b.arguments[name] != "true" {
			b.arguments[name] = m.portable(f, attribute.Expr)
		}
	}
	for _, block := range body.Blocks {
		header := block.Type
		for _, label := range block.Labels {
			header += " " + quoteLiteral(label)
		}
		if b.blocks[header] == nil || block.Type == "fallback" {
			b.blocks[header] = &mergedBody{}
		}
		if block.Body != nil {
			b.blocks[header].merge(m, f, block.Body)
		}
	}
}

func (b *mergedBody) write(out *bytes.Buffer) {
	for _, name := range slices.Sorted(maps.Keys(b.arguments)) {
		fmt.Fprintf(out, "%s = %s\n", name, b.arguments[name])
	}
	for _, header := range slices.Sorted(maps.Keys(b.blocks)) {
		out.WriteString(header + " {\n")
		b.blocks[header].write(out)
		out.WriteString("}\n")
	}
}
