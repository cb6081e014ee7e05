package vars

import (
	"cmp"
	"strings"
)

// yamlCounter counts what the limits apply to, and keeps no value. The library cannot do that: it has no public
// tokens or events, and builds a whole document at about 200 bytes for each key or value.
//
// Counting too little is harmless, since spendYAML then decides. FuzzYAMLCounter compares the two.
type yamlCounter struct {
	yamlCursor
	budget
	err error
	// depth is the number of lists and maps round the cursor, and deepest the most that a value has had.
	depth, deepest int
	anchors        map[string]*extent
}

// extent is what an alias adds to the one value in whose place it stands.
type extent struct {
	budget
	depth int
}

// checkYAMLLimits reads a file for as long as it looks like YAML.
func checkYAMLLimits(text string) error { return countYAML(text).err }

func countYAML(text string) *yamlCounter {
	c := &yamlCounter{yamlCursor: yamlCursor{text: lineBreaks.Replace(text), line: 1}, anchors: map[string]*extent{}}
	if c.toToken() != outside {
		c.document()
	}
	for c.toToken() == outside && !c.atEnd() {
		if c.peek(0) != '-' { // a directive, or the end of a document
			c.skipWhile(isInLine)
			continue
		}
		c.skipWhile(isInWord)
		c.document()
	}
	return c
}

func (c *yamlCounter) document() {
	c.add(oneValue)
	c.blockValue(block{column: outside})
}

var oneValue = extent{budget: budget{values: 1}}

// add accounts for something at the cursor. Past a limit it skips the rest of the text, which ends every loop.
func (c *yamlCounter) add(e extent) {
	c.values += e.values
	c.bytes += e.bytes
	c.deepest = max(c.deepest, c.depth+e.depth)
	if c.err == nil {
		c.err = c.check(c.line, c.deepest)
	}
	if c.err != nil {
		c.offset = len(c.text)
	}
}

func (c *yamlCounter) addText(length int) { c.add(extent{budget: budget{bytes: length}}) }

// anchored gives a name, which may be empty, to all that read counts.
func (c *yamlCounter) anchored(name string, read func()) {
	// Only anchors on keys can outnumber the values. Remembering them all would take 70 MB.
	if name == "" || len(c.anchors) == maxValues && c.anchors[name] == nil {
		read()
		return
	}
	anchor := &extent{depth: maxDepth + 1} // an alias inside its own anchor nests without end
	c.anchors[name] = anchor
	before, deepestBefore := c.budget, c.deepest
	c.deepest = c.depth
	read()
	*anchor = extent{budget{c.values - before.values, c.bytes - before.bytes}, c.deepest - c.depth}
	c.deepest = max(c.deepest, deepestBefore)
}

// block is a list or a map without brackets.
type block struct {
	column int
	isMap  bool
}

// blockValue reads what follows a dash, a question mark or a colon of parent.
func (c *yamlCounter) blockValue(parent block) {
	// An anchor on a line of its own names a whole map, and one before a key names just the key.
	anchor := ""
	for c.goesOn(parent) && c.atOnlyProperties() {
		anchor = cmp.Or(c.properties(), anchor)
	}
	c.anchored(anchor, func() {
		if !c.goesOn(parent) {
			return
		}
		column := c.column()
		switch {
		case c.atIndicator('-'):
			c.blockList(column)
		case c.atIndicator('?'):
			c.blockMap(column)
		default:
			c.node(parent.column)
			if c.takeColon() { // the node was a first key
				c.entry(block{column: column, isMap: true})
				c.blockMap(column)
			}
		}
	})
}

// goesOn reports whether the next token belongs to the current entry of parent.
func (c *yamlCounter) goesOn(parent block) bool {
	column := c.toToken()
	needsNoIndent := c.peek(0) == '|' || c.peek(0) == '>' || parent.isMap && c.atIndicator('-')
	return column > parent.column || column == parent.column && needsNoIndent
}

func (c *yamlCounter) takeColon() bool {
	c.skipWhile(isBlank)
	return c.atIndicator(':') && c.take(':')
}

// entry counts one value of parent, and reads it.
func (c *yamlCounter) entry(parent block) {
	c.depth++
	c.add(oneValue)
	c.blockValue(parent)
	c.depth--
}

func (c *yamlCounter) blockList(column int) {
	for c.toToken() == column && c.atIndicator('-') {
		c.advance()
		c.entry(block{column: column})
	}
}

func (c *yamlCounter) blockMap(column int) {
	self := block{column: column, isMap: true}
	for c.toToken() == column {
		if c.atIndicator('?') {
			c.explicitEntry(self)
			continue
		}
		c.node(column)
		if !c.takeColon() {
			return
		}
		c.entry(self)
	}
}

// explicitEntry reads `? key` and, if there is one, `: value`.
func (c *yamlCounter) explicitEntry(parent block) {
	c.advance()
	c.entry(parent)
	if c.toToken() == parent.column && c.takeColon() {
		c.depth++
		c.blockValue(parent)
		c.depth--
	}
}

// node reads a key or a value that starts on this line, in a block at the column indent.
func (c *yamlCounter) node(indent int) {
	c.anchored(c.properties(), func() {
		switch c.peek(0) {
		case '|', '>':
			c.addText(c.blockScalar(indent))
		case '*', '[', '{', '"', '\'':
			c.delimited()
		default:
			c.addText(c.plain(indent, ""))
		}
	})
}

// flowNode reads a key or a value inside brackets.
func (c *yamlCounter) flowNode() {
	anchor := ""
	for c.toToken(); c.atProperty(); c.toToken() {
		anchor = cmp.Or(c.properties(), anchor)
	}
	c.anchored(anchor, func() {
		switch c.peek(0) {
		case ':': // the key is empty
		case '*', '[', '{', '"', '\'':
			c.delimited()
		default:
			c.addText(c.plain(outside, ",?[]{}"))
		}
	})
}

// delimited reads a node whose end does not depend on what encloses it.
func (c *yamlCounter) delimited() {
	switch {
	case c.take('*'):
		if anchor := c.anchors[c.name()]; anchor != nil {
			c.add(*anchor)
		}
	case c.take('['):
		c.flowEntries(']')
	case c.take('{'):
		c.flowEntries('}')
	default:
		c.addText(c.quoted())
	}
}

func (c *yamlCounter) flowEntries(closing byte) {
	outer := c.depth
	for more := true; more && c.toToken() != outside && c.peek(0) != closing; more = c.take(',') {
		c.depth = outer + 1
		c.add(oneValue)
		isExplicit := c.take('?')
		c.toToken()
		if isExplicit && closing == ']' && strings.IndexByte(",:]", c.peek(0)) >= 0 {
			c.advance() // the library drops the token after an empty key
		} else {
			c.flowNode()
		}
		c.toToken()
		hasValue := c.take(':')
		if closing == ']' && (isExplicit || hasValue) { // a pair in a list is a map of its own
			c.depth++
			c.add(oneValue)
		}
		if hasValue {
			c.flowNode()
		}
		c.toToken()
	}
	c.depth = outer
	if !c.take(closing) {
		c.offset = len(c.text) // the library stops here too
	}
}
