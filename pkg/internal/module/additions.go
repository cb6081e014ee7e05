package module

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/environ"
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

// Import is an existing object to bring into the state. Its Address is in the form of state.NormalAddress.
type Import struct{ Address, ID string }

// SetImports adds an import block for each of imports.
func (m *Module) SetImports(imports []Import) (undo func(), err error) {
	file := hclwrite.NewEmptyFile()
	for _, i := range imports {
		block := file.Body().AppendNewBlock("import", nil).Body()
		block.SetAttributeRaw("to", hclwrite.TokensForIdentifier(i.Address))
		block.SetAttributeValue("id", cty.StringVal(i.ID))
	}
	return m.add(importsFile, "the import blocks", file.Bytes())
}

// Imported returns the addresses that the root module's own import blocks spell out.
func (m *Module) Imported() map[string]bool {
	addresses := map[string]bool{}
	for _, block := range m.Root.find("import") {
		if block.Expr("to") == nil {
			continue
		}
		if traversal, diags := hcl.AbsTraversalForExpr(block.Expr("to")); !diags.HasErrors() {
			addresses[state.Address(traversal)] = true
		}
	}
	return addresses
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

// RemoveLeftovers keeps what an earlier run left in dir from shaping this one.
func RemoveLeftovers(dir string, env environ.Environ) error {
	// Only a put that was killed leaves this file, and the engine would make its imports.
	leftovers := []string{filepath.Join(dir, importsFile)}
	// Init keeps a downloaded module that this list names, even if its branch or
	// version range now gives another. A pipeline that sets TF_DATA_DIR asks for that.
	if env.Get("TF_DATA_DIR") == "" {
		leftovers = append(leftovers, filepath.Join(env.DataDir(dir), moduleList))
	}
	for _, path := range leftovers {
		err := os.Remove(path)
		if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
			return err
		}
	}
	return nil
}
