package saved

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"terraform-resource/pkg/internal/jsonscan"
)

// Label says whose a stored plan is, and how old. It is never encrypted, so that a put can
// tell another root's plan from its own, and remove an old one whose key has been rotated.
// A plan that is unnamed and beside its state has none, since earlier releases read that one too.
type Label struct {
	Name    string    `json:"name"`
	State   string    `json:"state"`
	Created time.Time `json:"created"`
}

// Is reports whether this is the label of the plan with that id.
func (l Label) Is(id ID) bool { return l.Name == id.Name && l.State == id.State }

// writeLabel writes the first output of a saved plan, if it needs one.
func writeLabel(w io.Writer, l Label) error {
	if l.Is(ID{}) {
		return nil
	}
	value, err := json.Marshal(l)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(w, `%q:{"value":%s,"type":["map","string"]},`, labelOutput, value)
	return err
}

// ReadLabel returns the label in a state, or the zero value. It reads no further than
// the label, which the engines store before the plan because they sort outputs by name.
func ReadLabel(state io.Reader) (Label, error) {
	var label Label
	s := jsonscan.New(state)
	read := func() error {
		var value json.RawMessage
		err := s.Member("value", s.Into(&value))
		if json.Unmarshal(value, &label) != nil { // a real environment may have an output of this name
			label = Label{}
		}
		return cmp.Or(err, jsonscan.ErrStop)
	}
	err := s.Member("outputs", func() error { return cmp.Or(s.Member(labelOutput, read), jsonscan.ErrStop) })
	if errors.Is(err, jsonscan.ErrStop) {
		return label, nil
	}
	return Label{}, err
}
