package diagnose

import (
	"errors"

	"terraform-resource/internal/lazy"
)

var pushRefusal = lazy.Regexp(`cannot (import state with (lineage|serial)|overwrite existing state with serial)`)

// PushRefused reports whether a push failed the engine's check of lineage and
// serial, and so wrote nothing. No provider runs in a push, so the words are the engine's own.
func PushRefused(err error) bool {
	failure, ok := errors.AsType[*Failure](err)
	return ok && failure.Command == "state push" && !failure.MayHoldLock() && pushRefusal().MatchString(failure.flat())
}
