package state

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"io"
	"strings"

	"terraform-resource/pkg/internal/jsonscan"
	"terraform-resource/pkg/internal/secret"
)

const (
	// pieceSize is the size from which the log takes a secret for a huge one, and spends little memory on it.
	pieceSize = 1 << 20
	// maxNesting is the limit of encoding/json.
	maxNesting = 10_000
)

// Output is one output's value, as text: a string as it is and anything else as compact JSON.
// That can be tens of megabytes, so it is held once, in pieces, and is written a piece at a time.
type Output struct {
	Sensitive bool
	// Size is the length of the text.
	Size int

	isString bool
	// pieces end between characters. If there are several, each has at least pieceSize bytes.
	pieces []string
	digest [sha256.Size]byte
}

// Text returns the whole text.
func (o Output) Text() string { return strings.Join(o.pieces, "") }

// WriteText writes the text.
func (o Output) WriteText(w io.Writer) error {
	return o.write(w, func(piece string) string { return piece })
}

func (o Output) writeJSON(w io.Writer) error {
	if !o.isString {
		return o.WriteText(w)
	}
	return o.writeQuoted(w, `"`, jsonEscaped)
}

func (o Output) writeQuoted(w io.Writer, quote string, escape func(string) string) error {
	_, opening := io.WriteString(w, quote)
	content := o.write(w, escape)
	_, closing := io.WriteString(w, quote)
	return cmp.Or(opening, content, closing)
}

func (o Output) write(w io.Writer, escape func(string) string) error {
	for _, piece := range o.pieces {
		if _, err := io.WriteString(w, escape(piece)); err != nil {
			return err
		}
	}
	return nil
}

func jsonEscaped(text string) string {
	quoted := JSON(text)
	return string(quoted[1 : len(quoted)-1])
}

func (o Output) isLarge() bool { return o.Size >= pieceSize }

// readOutput consumes one member of a state's outputs.
func readOutput(in *jsonscan.Scanner) (Output, error) {
	var sensitive bool
	value := outputReader{in: in}
	err := in.Pick(jsonscan.Members{"value": value.read, "sensitive": in.Into(&sensitive)})
	if err != nil {
		return Output{}, err
	}
	output := Output{Sensitive: sensitive, isString: value.isString, pieces: value.finish()}
	hash := sha256.New()
	for _, piece := range output.pieces {
		output.Size += len(piece)
		_, _ = io.WriteString(hash, piece) // a hash never fails
	}
	hash.Sum(output.digest[:0])
	return output, nil
}

// outputReader turns a value into the pieces of its text.
type outputReader struct {
	in       *jsonscan.Scanner
	isString bool
	pieces   []string
	last     bytes.Buffer
}

func (r *outputReader) read() error {
	r.isString = r.in.Next() == '"'
	r.pieces = nil // of a repeated key, the last counts
	r.last.Reset()
	if r.isString {
		return r.in.StringPieces(r.add)
	}
	return r.compact(0)
}

func (r *outputReader) add(text string) {
	r.last.WriteString(text)
	if r.last.Len() >= pieceSize {
		r.pieces = append(r.pieces, r.last.String())
		r.last.Reset()
	}
}

func (r *outputReader) compact(depth int) error {
	if depth >= maxNesting {
		return ErrDamaged
	}
	separator := ""
	item := func(label string) error {
		r.add(separator + label)
		separator = ","
		return r.compact(depth + 1)
	}
	switch r.in.Next() {
	case '{':
		r.add("{")
		defer r.add("}")
		return r.in.Object(func(key string) error { return item(string(JSON(key)) + ":") })
	case '[':
		r.add("[")
		defer r.add("]")
		return r.in.Array(func() error { return item("") })
	case '"':
		r.add(`"`)
		defer r.add(`"`)
		return r.in.StringPieces(func(piece string) { r.add(jsonEscaped(piece)) })
	}
	var scalar json.RawMessage
	err := r.in.Decode(&scalar)
	r.add(string(scalar))
	return err
}

func (r *outputReader) finish() []string {
	switch {
	case len(r.pieces) > 0:
		r.pieces[len(r.pieces)-1] += r.last.String()
		return r.pieces
	case r.isString:
		return []string{r.last.String()}
	}
	// Engines sort an object's keys, and other tools may not. A value this small can be decoded to make sure.
	return []string{string(JSON(secret.Decode(r.last.String())))}
}
