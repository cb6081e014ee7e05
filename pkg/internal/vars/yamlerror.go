package vars

import (
	"regexp"
	"strconv"
	"strings"

	"terraform-resource/internal/lazy"
)

var (
	yamlMessage   = lazy.Regexp(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)$`)
	unknownAnchor = lazy.Regexp(`unknown anchor '(.*)' referenced`)
	// countsFromZero matches the errors of the library's parser, whose line numbers
	// are one lower than those of its scanner.
	countsFromZero = lazy.Regexp(`^did not find expected (key|node content|<document start>|'-' indicator|',' or)`)
)

// yamlError rewords the parser's message. Only that of an unknown anchor quotes
// the input, and what it quotes may be a password that starts with a star.
func yamlError(text string, err error) error {
	if anchor := unknownAnchor().FindStringSubmatch(err.Error()); anchor != nil {
		before, _, _ := strings.Cut(text, "*"+anchor[1])
		return errorAt(1+strings.Count(before, "\n"), "an alias has no anchor; put quotes round a value that starts with `*`")
	}
	parts := yamlMessage().FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(parts[1]) // the library gives none for the first line
	if line > 0 && countsFromZero().MatchString(parts[2]) {
		line++
	}
	line, cause := max(line, 1), parts[2]
	if strings.HasPrefix(cause, "exceeded max depth") { // the library's own limit, far above ours
		return errTooDeep(line)
	}
	if lines := strings.Split(text, "\n"); line <= len(lines) && strings.HasPrefix(strings.TrimLeft(lines[line-1], " "), "\t") {
		cause += "; YAML is indented with spaces, not tabs"
	}
	return blameMistake(text, errorAt(line, "not valid YAML or JSON from here on: %s", cause))
}

const noBreakSpace = "a no-break space stands where YAML needs an ordinary one; retype the spaces on this line"

// commonMistakes often lie behind a file that does not parse. They are hard to see,
// and the parser's own words do not name them.
var commonMistakes = []struct {
	pattern func() *regexp.Regexp
	text    string
}{
	{lazy.Regexp("(?m)^```"), "a Markdown fence is not YAML or JSON; remove it"},
	{lazy.Regexp(`(?m)^[ \t]*(//|/\*)`), "JSON has no comments, and those of YAML start with #"},
	{lazy.Regexp(`(?m)^ *\x{A0}|^[^:#\n]*:\x{A0}`), noBreakSpace},
}

// blameMistake replaces err by the mistake that most likely caused it, if there is one.
func blameMistake(text string, err error) error {
	for _, mistake := range commonMistakes {
		if at := mistake.pattern().FindStringIndex(text); at != nil {
			return errorAt(1+strings.Count(text[:at[0]], "\n"), "%s", mistake.text)
		}
	}
	return err
}
