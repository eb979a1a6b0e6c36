package tool

import (
	"regexp"
	"strings"
	"sync"

	"github.com/spanmend/spanmend/layers/internal/schema"
)

// A Definition is one tool on offer.
type Definition struct {
	Name string
	// Schema is the JSON Schema of the tool's arguments, or "" if it is unknown.
	// That of a string, such as {"type": "string"}, means that the tool takes free text.
	Schema string
}

// A Set is the tools on offer. It is safe for concurrent use. A nil *Set means that no tool list is known.
type Set struct {
	byName map[string]Definition
	// spellings is built when a name first fails to match.
	spellings func() spellings
}

// spellings maps folded names to the tools that have them.
type spellings struct {
	// whole is keyed by a tool's name, and local by its name without a namespace.
	whole, local map[string][]string
}

// NewSet returns the set of the given tools. Of two with one name, the later
// counts. A tool's schema is compiled when the tool is first called.
func NewSet(tools []Definition) *Set {
	set := &Set{byName: make(map[string]Definition, len(tools))}
	for _, tool := range tools {
		set.byName[tool.Name] = tool
	}
	set.spellings = sync.OnceValue(func() spellings {
		index := spellings{map[string][]string{}, map[string][]string{}}
		for name := range set.byName {
			if len(name) > limitName {
				continue
			}
			index.whole[fold(name)] = append(index.whole[fold(name)], name)
			for _, local := range localNames(name) {
				index.local[fold(local)] = append(index.local[fold(local)], name)
			}
		}
		return index
	})
	return set
}

// limitName is the length in bytes past which a name must match exactly.
const limitName = 256

var (
	namespaceEnd = regexp.MustCompile(`__|[./:]+`)
	// nameDebris is what servers leave on a name: Kimi's call number, a Harmony token, or brackets.
	nameDebris = regexp.MustCompile(`(:\d+|<\|.*|\(\))$`)
	identifier = regexp.MustCompile(`^[\w.:/-]{1,64}$`)
)

func fold(name string) string { return schema.Fold(namespaceEnd.ReplaceAllString(name, "_")) }

// localNames returns name without its first namespace, then without its first two, and so on.
func localNames(name string) (locals []string) {
	for _, end := range namespaceEnd.FindAllStringIndex(name, -1) {
		locals = append(locals, name[end[1]:])
	}
	return locals
}

// resolve returns the tool that name stands for, and how many tools it matches.
// It forgives case, separators, and a namespace on one side.
func (s *Set) resolve(name string) (tool Definition, matches int) {
	if tool, ok := s.byName[name]; ok {
		return tool, 1
	}
	if len(name) > limitName {
		return tool, 0
	}
	name = nameDebris.ReplaceAllString(strings.TrimSpace(name), "")
	index := s.spellings()
	for _, spelling := range append([]string{name}, localNames(name)...) {
		if tool, ok := s.byName[spelling]; ok {
			return tool, 1
		}
		found := index.whole[fold(spelling)]
		if len(found) == 0 && spelling == name {
			found = index.local[fold(name)]
		}
		if len(found) > 0 {
			return s.byName[found[0]], len(found)
		}
	}
	return tool, 0
}

func (s *Set) knows(name string) bool {
	_, matches := s.resolve(name)
	return matches > 0
}
