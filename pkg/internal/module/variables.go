package module

import (
	"bytes"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
)

// Variable is a `variable` block of the root module, with its overrides applied.
type Variable struct {
	File string
	Line int
	// Type and AttributeDefaults are as ReadType gives them.
	Type              cty.Type
	AttributeDefaults *typeexpr.Defaults
	// Ambiguous says that an override replaced a type that has attribute
	// defaults. Engines differ on which defaults then apply.
	Ambiguous bool
	// Defaults holds every `default`, overridden ones too. A required variable has none.
	Defaults                      []Argument
	Sensitive, Ephemeral, NotNull bool
	// NotSensitive is set by an explicit `sensitive = false`.
	NotSensitive bool
}

// Variables returns the root module's variables by name. They are complete
// unless a file that may declare some cannot be read or parsed.
func (m *Module) Variables() (variables map[string]*Variable, complete bool) {
	variables = map[string]*Variable{}
	for _, block := range m.Root.find("variable") {
		if len(block.Labels) != 1 {
			return variables, false
		}
		if variables[block.Name()] == nil {
			variables[block.Name()] = &Variable{File: block.File, Line: block.Line, Type: cty.DynamicPseudoType}
		}
		variables[block.Name()].apply(block)
	}
	broken := slices.ContainsFunc(m.Root.Files, func(file File) bool {
		if !bytes.Contains(file.Content, []byte("variable")) {
			return false
		}
		_, diags := file.parse()
		return diags.HasErrors()
	})
	return variables, !broken && !m.Root.unreadable
}

// EphemeralVariables returns the sorted names of the root variables that a plan file does not hold.
func (m *Module) EphemeralVariables() []string {
	var names []string
	variables, _ := m.Variables()
	for name, variable := range variables {
		if variable.Ephemeral {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func (v *Variable) apply(block *Block) {
	for name, argument := range block.Arguments {
		switch name {
		case "type":
			v.Ambiguous = v.Ambiguous || v.AttributeDefaults != nil
			v.Type, v.AttributeDefaults = ReadType(argument.Expr)
		case "default":
			v.Defaults = append(v.Defaults, argument)
		case "sensitive":
			v.NotSensitive = isFalse(argument.Expr)
			v.Sensitive = !v.NotSensitive
		case "ephemeral":
			v.Ephemeral = !isFalse(argument.Expr)
		case "nullable":
			v.NotNull = isFalse(argument.Expr)
		}
	}
}

// ReadType returns a variable's type and the defaults of its optional
// attributes. A type that we cannot read counts as `any`.
func ReadType(expr hcl.Expression) (cty.Type, *typeexpr.Defaults) {
	// Engines take a bare `list` or `map`, and 0.13 also the quoted types of 0.11. The library takes neither.
	keyword, quoted := literal(expr)
	if !quoted {
		keyword = hcl.ExprAsKeyword(expr)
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

func isFalse(expr hcl.Expression) bool {
	value, _ := expr.Value(nil) // what cannot be evaluated is unknown, and so not false
	value, err := convert.Convert(value, cty.Bool)
	return err == nil && value.RawEquals(cty.False)
}
