package state

import (
	"encoding/json"
	"io"
	"slices"
	"strings"

	"terraform-resource/pkg/internal/jsonscan"
	"terraform-resource/pkg/internal/secret"
)

// eachString hands on the strings and numbers at any depth of the value, and a large string in its pieces.
func (o Output) eachString(each func(text string)) {
	if o.isString {
		for _, piece := range o.pieces {
			each(piece)
		}
		return
	}
	var readers []io.Reader
	for _, piece := range o.pieces {
		readers = append(readers, strings.NewReader(piece))
	}
	_ = eachStringIn(jsonscan.New(io.MultiReader(readers...)), each) // we wrote this JSON ourselves
}

// eachStringIn consumes a value, and keeps none of it.
func eachStringIn(in *jsonscan.Scanner, each func(text string)) error {
	switch in.Next() {
	case '{':
		return in.Object(func(string) error { return eachStringIn(in, each) })
	case '[':
		return in.Array(func() error { return eachStringIn(in, each) })
	case '"':
		return eachPieceIn(in, each)
	case 't', 'f', 'n':
		return in.Skip()
	}
	var number json.Number
	err := in.Decode(&number)
	each(number.String())
	return err
}

// eachPieceIn consumes a string. JSON text stays whole, since the secrets among its members are found only there.
func eachPieceIn(in *jsonscan.Scanner, each func(piece string)) error {
	text := outputReader{isString: true}
	isCut := false
	err := in.StringPieces(func(part string) {
		text.add(part)
		// The last piece is held back, as the end of the string is added to it.
		if len(text.pieces) == 2 && (isCut || !secret.MayBeDocument(text.pieces[0])) {
			each(text.pieces[0])
			text.pieces, isCut = slices.Delete(text.pieces, 0, 1), true
		}
	})
	each(strings.Join(text.finish(), ""))
	return err
}
