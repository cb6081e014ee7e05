package inputs

import "strings"

// A pattern is a path in which control characters stand for what is not
// literal, so that patterns can be joined without escaping. A hole is text that
// could not be resolved; the others are the wildcards of a fileset.
const (
	hole      = "\x00"
	wildcards = "\x01\x02\x03\x04\x05\x06\x07"
)

var (
	markWildcards = strings.NewReplacer("*", "\x01", "?", "\x02", "[", "\x03", "]", "\x04", "{", "\x05", "}", "\x06", `\`, "\x07")
	toGlob        = strings.NewReplacer(
		"\x01", "*", "\x02", "?", "\x03", "[", "\x04", "]", "\x05", "{", "\x06", "}", "\x07", `\`,
		"*", `\*`, "?", `\?`, "[", `\[`, "]", `\]`, "{", `\{`, "}", `\}`, `\`, `\\`)
)

func isPattern(text string) bool { return strings.ContainsAny(text, hole+wildcards) }

// literalStart returns the part of a pattern before its first hole or wildcard.
func literalStart(text string) string {
	if i := strings.IndexAny(text, hole+wildcards); i >= 0 {
		return text[:i]
	}
	return text
}

// everything is the glob of a path of which only the directory is known.
const everything = "**/*"

// splitPattern turns a pattern into the directory that is known and a glob below it.
func splitPattern(text string) (dir, glob string) {
	literal := literalStart(text)
	dir = literal[:strings.LastIndex(literal, "/")+1]
	rest := text[len(dir):]
	for strings.Contains(rest, "//") || strings.Contains(rest, "/./") {
		rest = strings.NewReplacer("//", "/", "/./", "/").Replace(rest)
	}
	first := strings.Index(rest, hole)
	if first < 0 {
		return dir, toGlob.Replace(rest)
	}

	// A hole may span directories, so only the ends of the pattern say anything.
	head, tail := rest[:first], rest[strings.LastIndex(rest, hole)+1:]
	if isPattern(head) {
		head = ""
	}
	// A tail that cuts through a pair of braces is no glob.
	if strings.Count(tail, "\x05") != strings.Count(tail, "\x06") || strings.Contains(tail, "\x05") && strings.Contains(tail, "/") {
		tail = ""
	}
	if slash := strings.LastIndex(tail, "/"); slash >= 0 {
		return dir, "**/" + toGlob.Replace(tail[slash+1:])
	}
	head, tail = toGlob.Replace(head), toGlob.Replace(strings.TrimLeft(tail, "\x01"))
	if head == "" || strings.Contains(head+tail, ",") {
		return dir, everything + tail
	}
	return dir, "{" + head + "*" + tail + "," + head + "*/" + everything + tail + "}"
}
