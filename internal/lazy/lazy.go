// Package lazy puts off work that most runs never need. A check lasts a few
// milliseconds, and compiling every package's patterns at start-up would be a
// large part of them.
package lazy

import (
	"regexp"
	"sync"
)

// Regexp is regexp.MustCompile at the time of first use.
func Regexp(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}
