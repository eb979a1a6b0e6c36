package catalog

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// A Match recognises names in lower case. One of its fields is set.
type Match struct {
	Equals     string  `json:"equals,omitempty"`
	StartsWith string  `json:"starts_with,omitempty"`
	EndsWith   string  `json:"ends_with,omitempty"`
	Contains   string  `json:"contains,omitempty"`
	Regex      string  `json:"regex,omitempty"`
	Not        *Match  `json:"not,omitempty"`
	Or         []Match `json:"or,omitempty"`
	And        []Match `json:"and,omitempty"`
}

// compiled keeps the patterns that a look-up has needed so far.
var compiled sync.Map

// Holds reports whether m recognises the name. A nil Match recognises nothing.
// Its patterns must be valid, which Parse makes sure of.
func (m *Match) Holds(name string) bool {
	switch {
	case m == nil:
		return false
	case m.Equals != "":
		return name == m.Equals
	case m.StartsWith != "":
		return strings.HasPrefix(name, m.StartsWith)
	case m.EndsWith != "":
		return strings.HasSuffix(name, m.EndsWith)
	case m.Contains != "":
		return strings.Contains(name, m.Contains)
	case m.Regex != "":
		pattern, ok := compiled.Load(m.Regex)
		if !ok {
			pattern, _ = compiled.LoadOrStore(m.Regex, regexp.MustCompile(m.Regex))
		}
		return pattern.(*regexp.Regexp).MatchString(name)
	case m.Not != nil:
		return !m.Not.Holds(name)
	case m.And != nil:
		return !slices.ContainsFunc(m.And, func(part Match) bool { return !part.Holds(name) })
	}
	return slices.ContainsFunc(m.Or, func(part Match) bool { return part.Holds(name) })
}
