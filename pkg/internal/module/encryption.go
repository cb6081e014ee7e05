package module

import (
	"bytes"
	"fmt"
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
)

// FileFunctions are the engine's functions whose first argument is a path.
var FileFunctions = []string{
	"file", "filebase64", "templatefile", "fileexists", "fileset",
	"filemd5", "filesha1", "filesha256", "filesha512", "filebase64sha256", "filebase64sha512",
}

// Encryption returns a configuration for a scratch directory that has the
// module's OpenTofu encryption settings with the variables and locals that they
// need, or nil if there are none.
func (m *Module) Encryption() []byte {
	settings, n := m.encryptionSettings()
	if len(settings) == 0 {
		return nil
	}
	return m.withNeeds([]*Block{{Type: "terraform", Blocks: settings}}, n, m.portable)
}

// withNeeds returns a configuration of these blocks, and of the locals and variables in n. spell gives the text of each argument.
func (m *Module) withNeeds(blocks []*Block, n *needs, spell func(Argument) string) []byte {
	blocks = append(blocks, &Block{Type: "locals", Arguments: n.locals})
	for _, variable := range m.Root.find("variable") {
		if n.variables[variable.Name()] {
			// Its validation blocks are left out, because they may refer to anything.
			blocks = append(blocks, &Block{Type: variable.Type, Labels: variable.Labels, Arguments: variable.Arguments})
		}
	}
	var out bytes.Buffer
	write(&out, blocks, spell)
	return hclwrite.Format(out.Bytes())
}

// EncryptionVariables names the variables that the encryption settings refer to.
func (m *Module) EncryptionVariables() []string {
	_, n := m.encryptionSettings()
	return slices.Sorted(maps.Keys(n.variables))
}

func (m *Module) encryptionSettings() ([]*Block, *needs) {
	n := newNeeds(m.Root)
	if m.dialect != OpenTofu {
		return nil, n
	}
	settings := m.Root.settings("encryption")
	n.addBlocks(settings)
	return settings, n
}

// write applies overrides at every depth, since the result is one file.
func write(out *bytes.Buffer, blocks []*Block, spell func(Argument) string) {
	for _, block := range Merge(blocks) {
		versions := ofType(blocks, block.Type)
		if block.Type == "fallback" { // an override replaces it whole
			block = versions[len(versions)-1]
		}
		out.WriteString(block.Type)
		for _, label := range block.Labels {
			out.WriteString(" " + quoteLiteral(label))
		}
		out.WriteString(" {\n")
		for _, name := range slices.Sorted(maps.Keys(block.Arguments)) {
			text := spell(block.Arguments[name])
			// An override can turn enforcement on, but not off.
			if name == "enforced" && slices.ContainsFunc(versions, isEnforced) {
				text = "true"
			}
			fmt.Fprintf(out, "%s = %s\n", name, text)
		}
		write(out, block.Blocks, spell)
		out.WriteString("}\n")
	}
}

func isEnforced(block *Block) bool {
	enforced, set := block.Arguments["enforced"]
	return set && string(enforced.Expr.Range().SliceBytes(enforced.Source)) == "true"
}

// portable returns the text of an expression, changed so that it finds the same
// files when it is evaluated in another directory.
func (m *Module) portable(argument Argument) string {
	type edit struct {
		start, end int
		text       string
	}
	var edits []edit
	dir := quoteLiteral(m.Root.Path)
	_ = hclsyntax.VisitAll(argument.Expr, func(node hclsyntax.Node) hcl.Diagnostics {
		switch node := node.(type) {
		case *hclsyntax.ScopeTraversalExpr:
			if node.Traversal.RootName() == "path" {
				edits = append(edits, edit{node.SrcRange.Start.Byte, node.SrcRange.End.Byte, dir})
			}
		case *hclsyntax.FunctionCallExpr:
			if slices.Contains(FileFunctions, node.Name) && len(node.Args) > 0 {
				// Only the engine knows whether the path is relative, so it gets a `for` that puts dir before one.
				path := node.Args[0].Range()
				anchored := fmt.Sprintf(`] : length(regexall("^[/~]", p)) > 0 ? p : format("%%s/%%s", %s, p)][0]`, dir)
				edits = append(edits, edit{path.Start.Byte, path.Start.Byte, "[for p in ["}, edit{path.End.Byte, path.End.Byte, anchored})
			}
		}
		return nil
	})
	slices.SortStableFunc(edits, func(a, b edit) int { return a.start - b.start })

	var out bytes.Buffer
	copied := argument.Expr.Range().Start.Byte
	for _, e := range edits {
		out.Write(argument.Source[copied:e.start])
		out.WriteString(e.text)
		copied = e.end
	}
	out.Write(argument.Source[copied:argument.Expr.Range().End.Byte])
	return out.String()
}
