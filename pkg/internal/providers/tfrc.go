package providers

import (
	"errors"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl"
	"github.com/hashicorp/hcl/hcl/ast"
	"github.com/hashicorp/hcl/hcl/token"

	"terraform-resource/internal/lazy"
)

// setting is an attribute or a block of a CLI configuration. Settings that
// this package does not know pass through it unchanged.
type setting struct {
	name   string
	labels []string
	source string   // an attribute's value in HCL; empty for a block
	values []string // the strings in that value
	body   settings
}

type settings []setting

func attribute(name, value string) setting {
	return setting{name: name, source: quote(value), values: []string{value}}
}

func (list settings) find(name string) (setting, bool) {
	for _, s := range list {
		if s.name == name {
			return s, true
		}
	}
	return setting{}, false
}

func (list settings) strings(name string) []string {
	s, _ := list.find(name)
	return s.values
}

func (list settings) text(name string) string { return strings.Join(list.strings(name), "") }

var identifier = lazy.Regexp(`^[a-z][a-z0-9]*(_[a-z0-9]+)*$`)

func (list settings) String() string {
	var out strings.Builder
	for _, s := range list {
		if identifier().MatchString(s.name) {
			out.WriteString(s.name)
		} else {
			out.WriteString(quote(s.name))
		}
		for _, label := range s.labels {
			out.WriteString(" " + quote(label))
		}
		if s.source != "" {
			out.WriteString(" = " + s.source + "\n")
		} else {
			out.WriteString(" {\n" + s.body.String() + "}\n")
		}
	}
	return out.String()
}

// quote hides "${" from HCL 1, which stops reading escapes after it.
func quote(text string) string { return strings.ReplaceAll(strconv.Quote(text), "${", `\u0024{`) }

func parseSettings(text []byte) (list settings, err error) {
	defer func() {
		// HCL 1 panics on some malformed literals.
		if recover() != nil {
			err = errors.New("malformed literal")
		}
	}()
	file, err := hcl.Parse(strings.ReplaceAll(strings.TrimPrefix(string(text), "\ufeff"), "\r\n", "\n"))
	if err != nil {
		return nil, err
	}
	return settingsOf(file.Node.(*ast.ObjectList)), nil
}

func settingsOf(object *ast.ObjectList) settings {
	var list settings
	for _, item := range object.Items {
		s := setting{name: item.Keys[0].Token.Value().(string)}
		for _, key := range item.Keys[1:] {
			s.labels = append(s.labels, key.Token.Value().(string))
		}
		if block, ok := item.Val.(*ast.ObjectType); ok {
			s.body = settingsOf(block.List)
		} else {
			s.source, s.values = valueOf(item.Val)
		}
		if s.name == installation && len(s.labels) > 0 {
			// The JSON parser turns nested objects into labels.
			s = setting{name: installation, body: settings{{name: s.labels[0], labels: s.labels[1:], body: s.body}}}
		}
		list = append(list, s)
	}
	return list
}

func valueOf(node ast.Node) (source string, values []string) {
	switch node := node.(type) {
	case *ast.ObjectType:
		return "{\n" + settingsOf(node.List).String() + "}", nil
	case *ast.ListType:
		var elements []string
		for _, element := range node.List {
			source, inner := valueOf(element)
			elements, values = append(elements, source), append(values, inner...)
		}
		return "[" + strings.Join(elements, ", ") + "]", values
	case *ast.LiteralType:
		if node.Token.Type != token.STRING && node.Token.Type != token.HEREDOC {
			return node.Token.Text, nil
		}
		value := node.Token.Value().(string)
		return quote(value), []string{value}
	}
	return `""`, nil
}
