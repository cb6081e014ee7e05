package module

import (
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	ctyjson "github.com/zclconf/go-cty/cty/json"
)

// Backend is the root module's `backend` or `cloud` block.
type Backend struct {
	Type string
	// File is relative to the root module.
	File string
	// Settings holds those that are constants. Computed names the others, which only OpenTofu allows.
	Settings map[string]json.RawMessage
	Computed []string

	block *Block
}

// Backend returns the block that the engine would use, or nil if the module has none.
func (m *Module) Backend() (*Backend, error) {
	var blocks []*Block
	for _, file := range m.Root.Files {
		own := Directory{Files: []File{file}}
		found := slices.Concat(own.settings("backend"), own.settings("cloud"))
		if len(found) == 0 {
			continue
		}
		if err := file.fault(); err != nil { // the parser may have dropped a setting
			return nil, err
		}
		if isOverride(filepath.Base(file.Path)) { // its block replaces the earlier one whole
			blocks = nil
		}
		blocks = append(blocks, found...)
		if len(blocks) > 1 {
			return nil, fmt.Errorf("%s: the module already has a backend, at %s", blocks[1].place(), blocks[0].place())
		}
	}
	if len(blocks) == 0 {
		return nil, nil
	}

	block := blocks[0]
	backend := &Backend{Type: block.Name(), File: filepath.Base(block.File), block: block}
	if block.Type == "cloud" {
		backend.Type = "cloud"
	}
	var err error
	backend.Settings, backend.Computed, err = constants(block)
	return backend, err
}

// SyntaxFault returns the first syntax error in the root module, or nil. Such an error can hide a block.
func (m *Module) SyntaxFault() error {
	for _, file := range m.Root.Files {
		if err := file.fault(); err != nil {
			return err
		}
	}
	return nil
}

// fault returns the file's first syntax error, or nil. It leaves out the parser's detail, which can quote a value.
func (f File) fault() error {
	_, diags := f.parse()
	return firstFault(filepath.Base(f.Path), diags)
}

func firstFault(name string, diags hcl.Diagnostics) error {
	if !diags.HasErrors() {
		return nil
	}
	first := diags[0]
	if first.Subject != nil {
		name = fmt.Sprintf("%s:%d", name, first.Subject.Start.Line)
	}
	return fmt.Errorf("%s: %s", name, strings.ToLower(first.Summary[:1])+first.Summary[1:])
}

func (b *Block) place() string { return fmt.Sprintf("%s:%d", filepath.Base(b.File), b.Line) }

// constants returns a block's settings as `backend_config` would have them, and the names of those that are not constant.
func constants(block *Block) (settings map[string]json.RawMessage, computed []string, err error) {
	settings = map[string]json.RawMessage{}
	for _, name := range slices.Sorted(maps.Keys(block.Arguments)) {
		if value, isConstant := constant(block.Expr(name)); isConstant {
			settings[name] = value
		} else {
			computed = append(computed, name)
		}
	}
	for _, nested := range block.Blocks {
		if len(ofType(block.Blocks, nested.Type)) > 1 || block.Expr(nested.Type) != nil {
			return nil, nil, fmt.Errorf("%s: `%s` is set twice", nested.place(), nested.Type)
		}
		members, computedMembers, err := constants(nested)
		if err != nil {
			return nil, nil, err
		}
		if len(computedMembers) > 0 {
			computed = append(computed, nested.Type)
			continue
		}
		settings[nested.Type], _ = json.Marshal(members) // they are JSON already
	}
	return settings, computed, nil
}

func constant(expr hcl.Expression) (json.RawMessage, bool) {
	value, diags := expr.Value(nil)
	if diags.HasErrors() {
		return nil, false
	}
	text, err := ctyjson.SimpleJSONValue{Value: value}.MarshalJSON()
	return text, err == nil
}

// ComputedBackend returns a configuration for a scratch directory in which OpenTofu can evaluate the named
// settings of the block, as the object `local.`+BackendLocal. It also names the variables that they refer to.
func (m *Module) ComputedBackend(b *Backend, names []string) (configuration []byte, variables []string) {
	wanted := &Block{Arguments: map[string]Argument{}}
	for _, name := range names {
		wanted.Blocks = append(wanted.Blocks, ofType(b.block.Blocks, name)...)
		if argument, isArgument := b.block.Arguments[name]; isArgument {
			wanted.Arguments[name] = argument
		}
	}
	n := newNeeds(m.Root)
	n.addBlocks([]*Block{wanted})
	configuration = fmt.Appendf(m.withNeeds(nil, n, asWritten), "locals {\n%s = %s\n}\n", BackendLocal, asObject(wanted))
	return configuration, slices.Sorted(maps.Keys(n.variables))
}

// BackendLocal is the local value that ComputedBackend defines.
const BackendLocal = "terraform_resource_backend"

// asWritten leaves paths alone, since a setting may be made from one. The scratch directory mirrors the module's.
func asWritten(argument Argument) string {
	return string(argument.Expr.Range().SliceBytes(argument.Source))
}

func asObject(block *Block) string {
	var members []string
	for name, argument := range block.Arguments {
		members = append(members, fmt.Sprintf("%s = %s\n", quoteLiteral(name), asWritten(argument)))
	}
	for _, nested := range block.Blocks {
		members = append(members, fmt.Sprintf("%s = %s\n", quoteLiteral(nested.Type), asObject(nested)))
	}
	return "{\n" + strings.Join(members, "") + "}"
}
