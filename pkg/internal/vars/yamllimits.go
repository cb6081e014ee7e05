package vars

import "strings"

// leastYAMLValues returns how many values a YAML text holds at the least. The library builds a whole
// document before we can count, at about 200 bytes a value, so this spares it a file that is far too large.
//
// It reads only the simple forms in which programs write such files, and stops
// at anything else. A count that is too low is harmless: the library then decides.
func leastYAMLValues(text string) (values int) {
	if strings.ContainsAny(text, "\r\u0085\u2028\u2029") { // YAML ends a line at these too
		return 0
	}
	// Lines that are indented further than a scalar's key or dash are part of that scalar.
	scalarColumn := len(text)
	for text != "" {
		line, rest, _ := strings.Cut(text, "\n")
		body := strings.TrimLeft(line, " ")
		if body == "" || body[0] == '#' || len(line)-len(body) > scalarColumn || line == "---" {
			text = rest
			continue
		}
		value, column, entries := afterYAMLEntries(line)
		if entries == 0 || entries > maxDepth { // the library soon gives up on such nesting
			return values
		}
		values += entries
		scalarColumn = column
		switch {
		case value == "":
			scalarColumn = len(text)
		case value[0] == '[' || value[0] == '{':
			commas, after, closed := countFlow(text[len(line)-len(value):])
			values += commas
			if !closed {
				return values
			}
			_, rest, _ = strings.Cut(after, "\n")
		case value[0] == '"' || value[0] == '\'':
			if _, closed := afterSimpleQuote(value); !closed {
				return values
			}
		case strings.IndexByte("&!#\t", value[0]) >= 0:
			return values
		}
		text = rest
	}
	return values
}

// afterYAMLEntries skips the dashes and the key that start a line. It counts them, and returns the column of the last.
func afterYAMLEntries(line string) (value string, column, entries int) {
	value = strings.TrimLeft(line, " ")
	for strings.HasPrefix(value, "- ") {
		column, entries = len(line)-len(value), entries+1
		value = strings.TrimLeft(value[1:], " ")
	}
	afterKey, quoted := afterSimpleQuote(value)
	if !quoted {
		afterKey = strings.TrimLeftFunc(value, isPlainCharacter)
	}
	if afterKey != value && (afterKey == ":" || strings.HasPrefix(afterKey, ": ")) {
		return strings.TrimLeft(afterKey[1:], " "), len(line) - len(value), entries + 1
	}
	return value, column, entries
}

// countFlow counts the commas of the list or map in brackets that starts text.
func countFlow(text string) (commas int, after string, closed bool) {
	depth := 0
	for text != "" {
		switch first := text[0]; {
		case first == '[' || first == '{':
			depth++
		case first == ']' || first == '}':
			depth--
		case first == ',':
			commas++
		case first == '"' || first == '\'':
			// A quote inside a plain scalar opens nothing, so the text between two quotes must be harmless as code too.
			after, closed := afterSimpleQuote(text)
			if !closed || strings.ContainsAny(text[1:len(text)-len(after)-1], `[]{},#"'`) {
				return commas, "", false
			}
			text = after
			continue
		case first != ' ' && first != '\n' && first != ':' && !isPlainCharacter(rune(first)):
			return commas, "", false
		}
		text = text[1:]
		if depth == 0 {
			return commas, text, true
		}
	}
	return commas, "", false
}

// afterSimpleQuote skips a quoted scalar that has no escape and no line break.
func afterSimpleQuote(text string) (after string, closed bool) {
	if text == "" || text[0] != '"' && text[0] != '\'' {
		return text, false
	}
	content, after, closed := strings.Cut(text[1:], text[:1])
	return after, closed && !strings.ContainsAny(content, "\\\n") && !strings.HasPrefix(after, text[:1])
}

func isPlainCharacter(c rune) bool {
	return c < 0x80 && (isLetter(byte(c)) || isDigit(byte(c)) || strings.ContainsRune("-./", c))
}
