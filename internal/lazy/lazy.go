// Package lazy compiles regular expressions on first use. Most programs never meet the input that most patterns are for.
package lazy

import (
	"regexp"
	"sync"
)

// Regexp returns the function that gives the compiled pattern. That panics if the pattern is invalid.
func Regexp(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}
