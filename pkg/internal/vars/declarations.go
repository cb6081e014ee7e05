package vars

import (
	"bytes"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	hcljson "github.com/hashicorp/hcl/v2/json"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
)

// variable is a `variable` block, with its overrides applied.
type variable struct {
	file string
	line int
	// typ is cty.DynamicPseudoType if the block has no type that we can read.
	typ      cty.Type
	defaults *typeexpr.Defaults
	// unsure says that an override replaced a type that has attribute defaults.
	// Engines differ on which defaults then apply.
	unsure bool
	// fallbacks holds every `default`, overridden ones too. A required variable has none.
	fallbacks                     []*node
	sensitive, ephemeral, notNull bool
}

// declarations are the variables of a root module.
type declarations struct {
	variables map[string]*variable
	// partial says that some file could not be read.
	partial bool
}

// Ephemeral returns the sorted names of the root variables declared ephemeral.
func Ephemeral(moduleDir string, openTofu bool) []string {
	var names []string
	for name, v := range readDeclarations(moduleDir, openTofu).variables {
		if v.ephemeral {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// unset lists the required variables that have no value.
func (d declarations) unset(in Input, final map[string]assignment) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(d.variables)), func(name string) bool {
		_, set := final[name]
		return set || !in.wants(name) || len(d.variables[name].fallbacks) > 0
	})
}

// readDeclarations never fails: faults in the module are the engine's to report.
func readDeclarations(dir string, openTofu bool) declarations {
	files, err := configFiles(dir, openTofu)
	d := declarations{variables: map[string]*variable{}, partial: err != nil}
	for _, name := range files {
		if !d.readFile(filepath.Join(dir, name)) {
			d.partial = true
		}
	}
	return d
}

// configFiles lists the files that the engine reads, with override files last.
func configFiles(dir string, openTofu bool) ([]string, error) {
	listing, err := os.ReadDir(dir)
	var names, primary, overrides []string
	for _, file := range listing {
		if !file.IsDir() && !strings.HasPrefix(file.Name(), ".") {
			names = append(names, file.Name())
		}
	}
	for _, name := range names {
		native := strings.TrimSuffix(name, ".json")
		extension := filepath.Ext(native)
		stem := strings.TrimSuffix(native, extension)
		shadowed := openTofu && slices.Contains(names, stem+".tofu"+name[len(native):])
		read := extension == ".tf" && !shadowed || extension == ".tofu" && openTofu
		switch {
		case read && (stem == "override" || strings.HasSuffix(stem, "_override")):
			overrides = append(overrides, name)
		case read:
			primary = append(primary, name)
		}
	}
	return append(primary, overrides...), err
}

var (
	fileSchema     = &hcl.BodySchema{Blocks: []hcl.BlockHeaderSchema{{Type: "variable", LabelNames: []string{"name"}}}}
	variableSchema = &hcl.BodySchema{Attributes: []hcl.AttributeSchema{
		{Name: "type"}, {Name: "default"}, {Name: "sensitive"}, {Name: "ephemeral"}, {Name: "nullable"},
	}}
)

// readFile takes what it can from one file, and reports whether that was all.
func (d declarations) readFile(path string) bool {
	src, err := os.ReadFile(path)
	if err != nil || wideEncoding(src) != nil {
		return false
	}
	if !bytes.Contains(src, []byte("variable")) {
		return true
	}
	var file *hcl.File
	var diags hcl.Diagnostics
	if strings.HasSuffix(path, ".json") {
		file, diags = hcljson.Parse(src, path)
	} else {
		file, diags = hclsyntax.ParseConfig(src, path, hcl.InitialPos)
	}
	content, _, more := file.Body.PartialContent(fileSchema)
	diags = diags.Extend(more)
	for _, block := range content.Blocks {
		name := block.Labels[0]
		if d.variables[name] == nil {
			d.variables[name] = &variable{file: path, line: block.DefRange.Start.Line, typ: cty.DynamicPseudoType}
		}
		body, _, more := block.Body.PartialContent(variableSchema)
		diags = diags.Extend(more)
		d.variables[name].apply(body.Attributes, src)
	}
	return !diags.HasErrors()
}

func (v *variable) apply(attributes hcl.Attributes, src []byte) {
	for name, attribute := range attributes {
		switch expr := attribute.Expr; name {
		case "type":
			v.unsure = v.unsure || v.defaults != nil
			v.typ, v.defaults = readType(expr)
		case "default":
			v.fallbacks = append(v.fallbacks, readDefault(expr, src))
		case "sensitive":
			v.sensitive = !isFalse(expr)
		case "ephemeral":
			v.ephemeral = !isFalse(expr)
		case "nullable":
			v.notNull = isFalse(expr)
		}
	}
}

func readType(expr hcl.Expression) (cty.Type, *typeexpr.Defaults) {
	keyword := hcl.ExprAsKeyword(expr)
	// Terraform 0.13 still takes the quoted types of 0.11.
	if quoted, ok := expr.(*hclsyntax.TemplateExpr); ok {
		_, keyword = hclLiteral(quoted, nil)
	}
	switch keyword {
	case "string":
		return cty.String, nil
	case "list":
		return cty.List(cty.DynamicPseudoType), nil
	case "map":
		return cty.Map(cty.DynamicPseudoType), nil
	}
	typ, defaults, diags := typeexpr.TypeConstraintWithDefaults(expr)
	if diags.HasErrors() {
		return cty.DynamicPseudoType, nil
	}
	return typ, defaults
}

func readDefault(expr hcl.Expression, src []byte) *node {
	if native, ok := expr.(hclsyntax.Expression); ok {
		return hclValue(native, src)
	}
	value, err := parsePipelineValue(expr.Range().SliceBytes(src))
	if err != nil {
		return &node{kind: kindComputed}
	}
	return value
}

func isFalse(expr hcl.Expression) bool {
	value, diags := expr.Value(nil)
	if diags.HasErrors() {
		return false
	}
	value, err := convert.Convert(value, cty.Bool)
	return err == nil && value.RawEquals(cty.False)
}
