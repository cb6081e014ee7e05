package vars

import "strings"

// yamlCursor skips the tokens of a YAML text, and ends each where the library does.
// It finds no faults: a text that is not valid only makes the cursor stop early or end a token elsewhere.
type yamlCursor struct {
	// text has \n for each line break.
	text                    string
	offset, line, lineStart int
}

// lineBreaks has the other characters at which YAML ends a line.
var lineBreaks = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\u0085", "\n", "\u2028", "\n", "\u2029", "\n")

// outside is the column of whatever ends a document, and the indent of a document's own value.
const outside = -1

func (c *yamlCursor) atEnd() bool { return c.offset == len(c.text) }

func (c *yamlCursor) column() int { return c.offset - c.lineStart }

// peek returns the byte that is so many ahead. After the text there are only line breaks.
func (c *yamlCursor) peek(ahead int) byte {
	if c.offset+ahead >= len(c.text) {
		return '\n'
	}
	return c.text[c.offset+ahead]
}

func (c *yamlCursor) advance() {
	if c.atEnd() {
		return
	}
	if c.text[c.offset] == '\n' {
		c.line, c.lineStart = c.line+1, c.offset+1
	}
	c.offset++
}

// take skips b if it comes next.
func (c *yamlCursor) take(b byte) bool {
	if c.peek(0) != b {
		return false
	}
	c.advance()
	return true
}

func (c *yamlCursor) skipWhile(matches func(byte) bool) {
	for !c.atEnd() && matches(c.peek(0)) {
		c.advance()
	}
}

func isBlank(b byte) bool    { return b == ' ' || b == '\t' }
func isSpace(b byte) bool    { return isBlank(b) || b == '\n' }
func isInWord(b byte) bool   { return !isSpace(b) }
func isInLine(b byte) bool   { return b != '\n' }
func isInAnchor(b byte) bool { return isLetter(b) || isDigit(b) || b == '-' }

// atIndicator reports whether b comes next, and is not the start of a word.
func (c *yamlCursor) atIndicator(b byte) bool { return c.peek(0) == b && isSpace(c.peek(1)) }

func (c *yamlCursor) atDocumentMarker() bool {
	rest := c.text[c.offset:]
	return c.column() == 0 && (strings.HasPrefix(rest, "---") || strings.HasPrefix(rest, "...")) && isSpace(c.peek(3))
}

func (c *yamlCursor) atDirective() bool { return c.column() == 0 && c.peek(0) == '%' }

// toToken skips white space and comments, and returns the column of what follows.
func (c *yamlCursor) toToken() (column int) {
	c.skipWhile(isSpace)
	for c.peek(0) == '#' {
		c.skipWhile(isInLine)
		c.skipWhile(isSpace)
	}
	if c.atEnd() || c.atDocumentMarker() || c.atDirective() {
		return outside
	}
	return c.column()
}

func (c *yamlCursor) atProperty() bool { return c.peek(0) == '&' || c.peek(0) == '!' }

// properties skips the anchor and the tag on this line, and returns the anchor's name.
func (c *yamlCursor) properties() (anchor string) {
	for c.atProperty() {
		if c.take('&') {
			anchor = c.name()
		} else {
			c.skipWhile(isInWord)
		}
		c.skipWhile(isBlank)
	}
	return anchor
}

// atOnlyProperties reports whether the rest of the line is an anchor, a tag or both.
func (c *yamlCursor) atOnlyProperties() bool {
	ahead := *c
	ahead.properties()
	return c.atProperty() && (ahead.peek(0) == '\n' || ahead.peek(0) == '#')
}

func (c *yamlCursor) name() string {
	start := c.offset
	c.skipWhile(isInAnchor)
	return c.text[start:c.offset]
}

// The functions for scalars stop on the scalar's last line, and return the least length of its value.

// plain skips a scalar without quotes. It goes on over the lines that are indented by more than indent.
func (c *yamlCursor) plain(indent int, endsAt string) int {
	start, end := c.offset, *c
	for c.peek(0) != '#' && c.column() > indent && !c.atDocumentMarker() || c.offset == start {
		wordStart := c.offset
		for isInWord(c.peek(0)) && !c.atIndicator(':') && strings.IndexByte(endsAt, c.peek(0)) < 0 {
			c.advance()
		}
		if c.offset == wordStart {
			break
		}
		end = *c
		c.skipWhile(isSpace)
	}
	*c = end
	return trimmedLength(c.text[start:c.offset])
}

// escapeDigits has the escapes of a double-quoted scalar that go on after their letter.
var escapeDigits = [256]int{'x': 2, 'u': 4, 'U': 8}

func (c *yamlCursor) quoted() int {
	quote := c.peek(0)
	c.advance()
	start, escaping := c.offset, 0
	for ; !c.atEnd(); c.advance() {
		switch {
		case quote == '"' && c.take('\\'):
			escaping += 1 + escapeDigits[c.peek(0)]
		case quote == '\'' && c.peek(0) == quote && c.peek(1) == quote:
			c.advance()
			escaping++
		case c.take(quote):
			return trimmedLength(c.text[start:c.offset-1]) - escaping
		}
	}
	return 0
}

// blockScalar skips a scalar that starts with | or >, inside a list or a map at the column parent.
func (c *yamlCursor) blockScalar(parent int) int {
	least := max(parent+1, 1)
	known := false
	for c.advance(); strings.IndexByte("+-123456789", c.peek(0)) >= 0; c.advance() {
		if isDigit(c.peek(0)) {
			least, known = max(parent, 0)+int(c.peek(0)-'0'), true
		}
	}
	c.skipWhile(isInLine)
	start, end := c.offset, *c
	for c.take('\n') && !c.atEnd() {
		c.skipWhile(func(b byte) bool { return b == ' ' })
		indent := c.column()
		if !known { // the first line with text sets the indent, unless an empty one above it is longer
			least = max(least, indent)
		}
		c.skipWhile(isBlank)
		if c.peek(0) == '\n' {
			continue
		}
		if indent < least {
			break
		}
		c.skipWhile(isInLine)
		end, known = *c, true
	}
	*c = end
	return trimmedLength(c.text[start:c.offset])
}

// trimmedLength leaves out the white space round each line, of which YAML keeps only some.
func trimmedLength(text string) (length int) {
	for line := range strings.Lines(text) {
		length += len(strings.TrimSpace(line))
	}
	return length
}
