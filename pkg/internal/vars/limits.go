package vars

import "errors"

// Limits on what is read, far above real use. The parsers have none of their own, so
// a runaway file would exhaust memory or the stack. docs/variables.md states them.
const (
	// maxFileSize is the largest var, import or name file, in bytes.
	maxFileSize = 8 << 20
	// maxDepth is how deeply lists and maps may nest.
	maxDepth = 100
	// maxValues is how many values one file may hold, with YAML aliases expanded.
	maxValues = 500_000
	// maxExpandedSize is how much text one file may hold, with YAML aliases expanded.
	maxExpandedSize = 32 << 20
	// maxOperators is how many operators an HCL var file may hold. The parser
	// recurses on each, and running out of stack cannot be recovered from.
	maxOperators = 50_000
)

const (
	// maxListed keeps one wrong type in a long list from flooding the log.
	maxListed = 200
	// maxKeyShown is how many characters of a map key a finding shows.
	maxKeyShown = 80
	// maxUnified is the most values given to go-cty at once. Finding their
	// common type takes it quadratic time.
	maxUnified = 2000
)

// limitError is a text past a limit, which is not worth reading in another way.
type limitError struct{ error }

func (e limitError) Unwrap() error { return e.error }

func pastLimit(line int, format string, args ...any) error {
	return limitError{errorAt(line, format, args...)}
}

func isPastLimit(err error) bool { return errors.As(err, &limitError{}) }

func errTooDeep(line int) error {
	return pastLimit(line, "values are nested more than %d levels deep", maxDepth)
}

// budget counts the values of one text. A file is counted before its nodes are
// kept, since those of a file at the limit take hundreds of megabytes.
type budget struct{ values, bytes int }

// spend accounts for one value, which lies inside depth lists and maps.
func (b *budget) spend(line, depth, bytes int) error {
	b.values++
	b.bytes += bytes
	return b.check(line, depth)
}

func (b *budget) check(line, depth int) error {
	switch {
	case depth > maxDepth:
		return errTooDeep(line)
	case b.values > maxValues:
		return pastLimit(line, "there are more than %d values, counting each use of an alias", maxValues)
	case b.bytes > maxExpandedSize:
		return pastLimit(line, "aliases expand to more than %d MiB", maxExpandedSize>>20)
	}
	return nil
}
