package engine

import (
	"strings"

	"terraform-resource/internal/lazy"
)

// OpenTofu prints a state as one line, and an encrypted one has no format version.
var oneLineState = lazy.Regexp(`^\{"(version":\d+,"terraform_version|serial":\d+,"lineage|meta":.*"encrypted_data)"`)

// stateHeader is the second line of a state that is printed over many.
const stateHeader = `  "version": 4,`

// stateFilter passes lines on, except for the state that an engine prints when it can save it nowhere.
type stateFilter struct {
	next func(line string)
	// state is the last one before the engine's errors. A later one is quoted from a provider or a provisioner.
	state       strings.Builder
	errorsBegan bool
	// braceHeld is set while a line "{" waits for the next to tell what it starts.
	braceHeld bool
	inState   bool
}

func (f *stateFilter) line(line string) {
	if f.braceHeld && line == stateHeader {
		f.braceHeld, f.inState = false, true
		f.startState("{")
	}
	f.flush()
	switch {
	case f.inState:
		f.inState = line != "}"
		if !f.errorsBegan {
			f.state.WriteString(line + "\n")
		}
	case oneLineState().MatchString(line):
		f.startState(line)
	case line == "{":
		f.braceHeld = true
	default:
		f.errorsBegan = f.errorsBegan || line == "Error: Failed to save state"
		f.next(line)
	}
}

func (f *stateFilter) startState(line string) {
	if !f.errorsBegan {
		f.state.Reset()
		f.state.WriteString(line + "\n")
	}
}

// flush passes on a brace that turned out to start no state.
func (f *stateFilter) flush() {
	if f.braceHeld {
		f.braceHeld = false
		f.next("{")
	}
}
