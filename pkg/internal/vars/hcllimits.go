package vars

import (
	"strings"
	"unicode/utf8"

	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// hclCounter counts what the limits apply to. The library's lexer cannot do that
// cheaply: it returns all tokens at once, at several hundred bytes for each.
// The counter only tells code from text, and leaves syntax to the parser.
// FuzzHCLCounter compares its counts with the library's tokens.
type hclCounter struct {
	// rest is what has not been read yet.
	rest                     string
	depth, operators, values int
	// open holds the strings, heredocs and braces that enclose rest, innermost last.
	open []enclosure
	// noCommentEnd says that rest was searched for a */ in vain.
	noCommentEnd bool
}

// enclosure is a pair of braces, unless it is text.
type enclosure struct {
	isText bool
	// marker ends a heredoc. A quoted string has none.
	marker string
}

// checkHCLLimits runs before the parser, which has no limits of its own.
func checkHCLLimits(text string) error {
	c := &hclCounter{rest: text}
	line := func() int { return 1 + strings.Count(text[:len(text)-len(c.rest)], "\n") }
	for c.rest != "" {
		c.step()
		switch {
		case c.depth > maxDepth:
			return errTooDeep(line())
		case c.operators > maxOperators:
			return pastLimit(line(), "there are more than %d operators", maxOperators)
		case c.values > maxValues:
			return pastLimit(line(), "there are more than %d values", maxValues)
		}
	}
	return nil
}

// step reads at least one byte.
func (c *hclCounter) step() {
	if inner := c.innermost(); inner.isText {
		c.readText(inner.marker)
	} else {
		c.readCode()
	}
}

func (c *hclCounter) readCode() {
	first := c.rest[0]
	switch {
	case first == ' ' || first == '\n':
		c.rest = c.rest[1:]
	case isLetter(first):
		c.rest = afterName(c.rest)
	case isDigit(first):
		c.rest = afterNumber(c.rest)
	case c.take("#"), c.take("//"):
		_, c.rest, _ = strings.Cut(c.rest, "\n")
	case c.takeBlockComment():
	case c.take(`"`):
		c.open = append(c.open, enclosure{isText: true})
	case c.take("{"):
		c.openBrace()
	case c.take("}"):
		c.depth = max(0, c.depth-1)
		c.leave()
	case c.take("["), c.take("("):
		c.depth++
	case c.take("]"), c.take(")"):
		c.depth = max(0, c.depth-1)
	case c.takeHeredocStart(), c.take("::"), c.take("=>"), c.take("..."):
	case c.take("=="), c.take("!="), c.take("<="), c.take(">="), c.take("&&"), c.take("||"):
		c.operators++
	case c.take(","), c.take("="), c.take(":"):
		c.values++
	default:
		if strings.IndexByte("!-+*/%?.<>", first) >= 0 {
			c.operators++
		}
		c.rest = c.rest[1:]
	}
}

// readText reads inside a quoted string or, if there is a marker, a heredoc.
func (c *hclCounter) readText(marker string) {
	quoted := marker == ""
	switch {
	case c.take("$${"), c.take("%%{"):
	case c.take("${"):
		c.openBrace()
	case c.take("%{"):
		c.openBrace()
		c.operators++
	case quoted && c.take(`"`):
		c.leave()
	case quoted && c.take(`\`):
		c.rest = c.rest[min(1, len(c.rest)):]
	case !quoted && c.take("\n"):
		c.takeHeredocEnd(marker)
	default:
		c.rest = c.rest[1:]
	}
}

// takeBlockComment leaves a comment that is never closed, since the parser reads on through it.
func (c *hclCounter) takeBlockComment() bool {
	comment, found := strings.CutPrefix(c.rest, "/*")
	if !found || c.noCommentEnd {
		return false
	}
	_, rest, closed := strings.Cut(comment, "*/")
	if closed {
		c.rest = rest
	}
	c.noCommentEnd = !closed
	return closed
}

// takeHeredocStart stops before the line end, so that the first line too is tested for the marker.
func (c *hclCounter) takeHeredocStart() bool {
	start, found := strings.CutPrefix(c.rest, "<<")
	if !found {
		return false
	}
	start = strings.TrimPrefix(start, "-")
	rest := afterName(start)
	marker := strings.TrimSuffix(start, rest)
	endsLine := strings.HasPrefix(strings.TrimPrefix(rest, "\r"), "\n")
	if !endsLine || !hclsyntax.ValidIdentifier(marker) {
		return false
	}
	c.rest = rest
	c.open = append(c.open, enclosure{isText: true, marker: marker})
	return true
}

func (c *hclCounter) takeHeredocEnd(marker string) {
	line, rest, _ := strings.Cut(c.rest, "\n")
	if strings.TrimSpace(line) == marker {
		c.rest = rest
		c.leave()
	}
}

// take reads prefix if it comes next.
func (c *hclCounter) take(prefix string) (found bool) {
	c.rest, found = strings.CutPrefix(c.rest, prefix)
	return found
}

func (c *hclCounter) openBrace() {
	c.depth++
	c.open = append(c.open, enclosure{})
}

func (c *hclCounter) innermost() enclosure {
	if len(c.open) == 0 {
		return enclosure{}
	}
	return c.open[len(c.open)-1]
}

func (c *hclCounter) leave() { c.open = c.open[:max(0, len(c.open)-1)] }

// afterName skips a name, in which a hyphen is no operator.
func afterName(text string) string {
	for text != "" && (isLetter(text[0]) || isDigit(text[0]) || text[0] == '-') {
		text = text[1:]
	}
	return text
}

// afterNumber skips a number such as 1.5e-3, in which the point and the sign are no operators.
func afterNumber(text string) string {
	for {
		text = strings.TrimLeft(text, "0123456789")
		next := strings.TrimLeft(text, ".")
		if strings.HasPrefix(next, "e") || strings.HasPrefix(next, "E") {
			next = next[1:]
			if strings.HasPrefix(next, "+") || strings.HasPrefix(next, "-") {
				next = next[1:]
			}
		}
		if next == "" || !isDigit(next[0]) {
			return text
		}
		text = next
	}
}

func isDigit(b byte) bool { return '0' <= b && b <= '9' }

// isLetter takes all of Unicode for letters. The parser refuses what is not one.
func isLetter(b byte) bool {
	return 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z' || b == '_' || b >= utf8.RuneSelf
}
