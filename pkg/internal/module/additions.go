package module

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"terraform-resource/internal/files"
	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/state"
)

// The files that a put adds to the root module while it runs.
const (
	backendFile = "zz_terraform_resource_backend_override.tf"
	importsFile = "zz_terraform_resource_imports.tf"
)

// IsAddition reports whether a file of this name is one that a put adds.
func IsAddition(name string) bool { return strings.HasSuffix(name, backendFile) || name == importsFile }

// SetBackend makes block, a complete `terraform { ... }` block for the backend
// type typ, replace any backend or cloud block in the module.
func (m *Module) SetBackend(block, typ string) (undo func(), err error) {
	// The engine applies override files in the order of their names, and the last backend wins.
	name := backendFile
	for _, file := range m.Root.Files {
		if theirs := filepath.Base(file.Path); isOverride(theirs) && theirs > name {
			name = theirs + "_" + backendFile
		}
	}
	return m.add(name, "the "+typ+" backend", []byte(block+"\n"))
}

// SetImports adds an import block for each of imports.
func (m *Module) SetImports(imports []state.Import) (undo func(), err error) {
	file := hclwrite.NewEmptyFile()
	for _, i := range imports {
		block := file.Body().AppendNewBlock("import", nil).Body()
		block.SetAttributeRaw("to", hclwrite.TokensForIdentifier(i.Address))
		block.SetAttributeValue("id", cty.StringVal(i.ID))
	}
	return m.add(importsFile, "the import blocks", file.Bytes())
}

// ImportTargets are what the root module's own import blocks name.
type ImportTargets struct {
	// Addresses are those that a block spells out.
	Addresses map[string]bool
	// computed holds, for each block with an expression in its address, the part before that.
	computed []string
}

// ImportTargets reads the root module's import blocks.
func (m *Module) ImportTargets() ImportTargets {
	targets := ImportTargets{Addresses: map[string]bool{}}
	for _, block := range m.Root.find("import") {
		to := block.Expr("to")
		if to == nil {
			continue
		}
		if traversal, diags := hcl.AbsTraversalForExpr(to); !diags.HasErrors() {
			targets.Addresses[state.Address(traversal)] = true
		} else if references := to.Variables(); len(references) > 0 { // the first is the start of the address itself
			targets.computed = append(targets.computed, state.Address(references[0]))
		}
	}
	return targets
}

// MayCompute reports whether a block with an expression in its address may turn out to name this one.
func (t ImportTargets) MayCompute(address string) bool {
	return slices.ContainsFunc(t.computed, func(start string) bool { return strings.HasPrefix(address, start+"[") })
}

// add writes a file into the root module. what names its content for an error.
func (m *Module) add(name, what string, content []byte) (undo func(), err error) {
	path := filepath.Join(m.Root.Path, name)
	undo = func() { _ = os.Remove(path) }
	undo() // a link of that name must not be followed
	if err := os.WriteFile(path, content, 0o600); err != nil {
		undo()
		return func() {}, &diagnose.Problem{
			Summary: fmt.Sprintf("cannot write %s into `terraform_source`", what),
			Details: []string{err.Error()},
			Advice:  "`terraform_source` must be a directory that the put can write to.",
			Err:     err,
		}
	}
	return undo, nil
}

// RemoveImports removes the import blocks that a put leaves if it is killed, since the engine would make those imports.
func RemoveImports(dir string) error { return files.Remove(filepath.Join(dir, importsFile)) }

// ForgetDownloads makes init download the modules again. It would otherwise keep
// those of an earlier run, even if their branch or version range now gives others.
func ForgetDownloads(dataDir string) error {
	err := files.Remove(filepath.Join(dataDir, moduleList))
	if errors.Is(err, syscall.ENOTDIR) { // a file stands where a directory should, so there is no list
		return nil
	}
	return err
}
