package vars

import (
	"encoding/json"
	"errors"
	"strconv"
	"strings"
)

// jsonReader turns JSON into nodes. YAML parsers reject some JSON, such as `\/`
// and surrogate pairs.
type jsonReader struct {
	budget
	decoder *json.Decoder
	text    string
	// line is the line at offset. It is 0 throughout a text that is no file.
	line, offset int
	numbers      kind
	// countOnly drops each value once it is counted.
	countOnly bool
}

var errNotJSON = errors.New("this is not valid JSON")

// checkJSONLimits reads a file for as long as it is JSON.
func checkJSONLimits(text string) error {
	_, err := (&jsonReader{text: text, line: 1, countOnly: true}).parse(0)
	if isPastLimit(err) {
		return err
	}
	return nil
}

// parseJSONFile reads a file. Its numbers keep the typed text, like YAML's.
func parseJSONFile(text string) (*node, error) {
	return (&jsonReader{text: text, line: 1, numbers: kindPlain}).parse(0)
}

// parsePipelineValue reads a value whose typed text Concourse has already lost.
func parsePipelineValue(raw json.RawMessage) (*node, error) {
	if len(raw) == 0 {
		return &node{kind: kindNull}, nil
	}
	return (&jsonReader{text: string(raw), numbers: kindNumber}).parse(1)
}

func (r *jsonReader) parse(depth int) (*node, error) {
	r.decoder = json.NewDecoder(strings.NewReader(r.text))
	r.decoder.UseNumber()
	return r.value(depth)
}

func (r *jsonReader) token() (json.Token, error) {
	token, err := r.decoder.Token()
	if err != nil {
		return nil, errNotJSON // the decoder's message quotes the input
	}
	if end := int(r.decoder.InputOffset()); r.line > 0 {
		r.line += strings.Count(r.text[r.offset:end], "\n")
		r.offset = end
	}
	return token, nil
}

func (r *jsonReader) value(depth int) (*node, error) {
	token, err := r.token()
	if err != nil {
		return nil, err
	}
	if err := r.spend(r.line, depth, 0); err != nil {
		return nil, err
	}
	n := &node{kind: kindNull, line: r.line}
	switch token := token.(type) {
	case bool:
		n.kind, n.text = kindBool, strconv.FormatBool(token)
	case json.Number:
		n.kind, n.text = r.numbers, token.String()
	case string:
		n.kind, n.text = kindString, token
	case json.Delim:
		n.kind = kindList
		if token == '{' {
			n.kind = kindMap
		}
		return n, r.members(n, depth+1)
	}
	return n, nil
}

func (r *jsonReader) members(n *node, depth int) error {
	for r.decoder.More() {
		var e entry
		if n.kind == kindMap {
			token, err := r.token()
			if err != nil {
				return err
			}
			e.key, _ = token.(string) // the decoder allows nothing else here
			e.line = r.line
		}
		var err error
		if e.value, err = r.value(depth); err != nil {
			return err
		}
		switch {
		case r.countOnly:
		case n.kind == kindMap:
			n.entries = append(n.entries, e)
		default:
			n.items = append(n.items, e.value)
		}
	}
	n.entries = foldRepeated(n.entries)
	_, err := r.token()
	return err
}
