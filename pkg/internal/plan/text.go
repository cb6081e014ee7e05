package plan

import (
	"bufio"
	"errors"
	"io"
	"strings"

	"terraform-resource/internal/lazy"
)

// Text is what a review takes from the engine's own text for a plan.
type Text struct {
	// start is more than a comment can hold, if there is that much.
	start string
	// changedOutside has the addresses that the text shows as changed or deleted outside the engine.
	changedOutside map[string]bool
}

// Terraform 0.15.4 to 1.0 say "has been changed".
var changedOutsideLine = lazy.Regexp(`^  # (.+) has (?:changed|been changed|been deleted)\n`)

// ReadText reads a text of any length. The JSON plan lists all that a refresh has altered, even a null that became
// an empty map. The text shows only what bears on the plan, by rules that differ between releases, so we ask it.
func ReadText(planText io.Reader) (Text, error) {
	var start []byte
	changedOutside := map[string]bool{}
	lines := bufio.NewReaderSize(planText, 64<<10)
	for {
		line, err := lines.ReadSlice('\n')
		if len(start) <= markdownLimit {
			start = append(start, line...)
		}
		if match := changedOutsideLine().FindSubmatch(line); match != nil {
			changedOutside[strings.Replace(string(match[1]), deposedMark+"object ", deposedMark, 1)] = true
		}
		switch {
		case errors.Is(err, io.EOF):
			return Text{start: string(start), changedOutside: changedOutside}, nil
		case err != nil && !errors.Is(err, bufio.ErrBufferFull):
			return Text{}, err
		}
	}
}
