package buildlog

import (
	"strings"

	"terraform-resource/internal/lazy"
)

// style is an ANSI graphic rendition.
type style string

const (
	plain  style = ""
	bold   style = "1"
	faint  style = "2"
	red    style = "31"
	green  style = "32"
	yellow style = "33"
	cyan   style = "36"
)

func (s style) paint(text string) string {
	body := strings.TrimRight(text, "\n")
	if s == plain || body == "" {
		return text
	}
	return "\x1b[" + string(s) + "m" + body + "\x1b[0m" + text[len(body):]
}

var changeMark = lazy.Regexp(`^\s*(-/\+|\+/-|<=|[-+~]) `)

// engineStyle puts back the colour that terraform-exec's -no-color takes away.
func engineStyle(line string) style {
	switch {
	case strings.HasPrefix(line, "- "): // init lists its steps this way
		return plain
	case strings.HasPrefix(line, "Error: "):
		return red
	case strings.HasPrefix(line, "Warning: "):
		return yellow
	case strings.HasPrefix(line, "  # "), strings.HasPrefix(line, "Plan: "), strings.HasPrefix(line, "No changes."),
		strings.HasPrefix(line, "Apply complete!"), strings.HasPrefix(line, "Destroy complete!"):
		return bold
	}
	if mark := changeMark().FindStringSubmatch(line); mark != nil {
		return map[string]style{"+": green, "-": red, "~": yellow, "-/+": red, "+/-": red, "<=": cyan}[mark[1]]
	}
	return plain
}
