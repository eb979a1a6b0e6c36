package tool

import (
	"strings"
	"sync"

	"github.com/spanmend/spanmend/internal/lazy"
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
	// partial is true if the model may have had other tools too.
	partial bool
	// index is built when a name first fails to match.
	index func() nameIndex
}

// A nameIndex maps names, as foldName gives them, to the tools that have them.
type nameIndex struct {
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
	set.index = sync.OnceValue(func() nameIndex {
		index := nameIndex{map[string][]string{}, map[string][]string{}}
		for name := range set.byName {
			if len(name) > limitName {
				continue
			}
			index.whole[foldName(name)] = append(index.whole[foldName(name)], name)
			for _, local := range localNames(name) {
				index.local[foldName(local)] = append(index.local[foldName(local)], name)
			}
		}
		return index
	})
	return set
}

// NewPartialSet is NewSet for a list that may be incomplete, as where tools are loaded by a search. A call of a
// tool that is not in it is judged as if no list were known: its syntax is checked, and its schema is skipped.
func NewPartialSet(tools []Definition) *Set {
	set := NewSet(tools)
	set.partial = true
	return set
}

// limitName is the length in bytes past which a name must match exactly.
const limitName = 256

var (
	namespaceEnd = lazy.Regexp(`__|[./:]+`)
	// straySuffix is what servers leave on a name: Kimi's call number, a Harmony token, or brackets.
	straySuffix = lazy.Regexp(`(:\d+|<\|.*|\(\))$`)
	identifier  = lazy.Regexp(`^[\w.:/-]{1,64}$`)
	// validName is what providers accept as a tool's name.
	validName = lazy.Regexp(`^[\w-]+$`)
)

func mayHaveNamespace(name string) bool {
	return strings.ContainsAny(name, "./:") || strings.Contains(name, "__")
}

func foldName(name string) string {
	if mayHaveNamespace(name) {
		name = namespaceEnd().ReplaceAllString(name, "_")
	}
	return schema.FoldName(name)
}

// localNames returns name without its first namespace, then without its first two, and so on.
func localNames(name string) (locals []string) {
	if !mayHaveNamespace(name) {
		return nil
	}
	for _, end := range namespaceEnd().FindAllStringIndex(name, -1) {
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
	// In a partial set, a valid name that resembles a listed one may be that of another tool.
	if len(name) > limitName || s.partial && validName().MatchString(name) {
		return tool, 0
	}
	name = straySuffix().ReplaceAllString(strings.TrimSpace(name), "")
	index := s.index()
	for _, spelling := range append([]string{name}, localNames(name)...) {
		if tool, ok := s.byName[spelling]; ok {
			return tool, 1
		}
		found := index.whole[foldName(spelling)]
		if len(found) == 0 && spelling == name {
			found = index.local[foldName(name)]
		}
		if len(found) > 0 {
			return s.byName[found[0]], len(found)
		}
	}
	return tool, 0
}

func (s *Set) has(name string) bool {
	_, matches := s.resolve(name)
	return matches > 0
}

// onOffer is a Set as package leak asks about it.
type onOffer struct{ *Set }

func (o onOffer) Lists(name string) bool {
	_, listed := o.byName[name]
	return listed && name != ""
}

func (o onOffer) Matches(name string) bool { return o.has(name) }

func (o onOffer) Takes(name, parameter string) (declared, known bool) {
	tool, _ := o.resolve(name)
	return schema.Compile(tool.Schema).Declares(parameter)
}
