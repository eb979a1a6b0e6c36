package passes

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/internal/judge/pass"
	"github.com/spanmend/spanmend/internal/judge/timeline"
	"github.com/spanmend/spanmend/layers/tool"
)

// toolSets caches compiled lists of tools by a hash of all that they were made from.
type toolSets struct {
	byKey map[uint64]*tool.Set
	bytes int
}

func (t *toolSets) Size() int { return t.bytes }

// toolSet returns the tools on offer, with the schemas that the configuration supplies. It is nil if neither names any.
func toolSet(s *pass.Span) *tool.Set {
	offered := s.Record.Request.Tools
	schemas := s.Supplied(func(schemas *pass.Schemas) bool { return len(schemas.Tools) > 0 })
	if offered == nil && schemas == nil {
		return nil
	}
	var key uint64
	var supplied []tool.Definition
	if schemas != nil {
		key, supplied = uint64(schemas.Index+1), schemas.Tools
	}
	var called []string
	if offered != nil {
		key = digest.Mix(key, offered.Hash)
	} else if !schemas.AllTools {
		// The configuration may name only some tools, so any other that is called is taken as known.
		called = calledNames(s)
		for _, name := range called {
			key = digest.Mix(key, digest.Hash(name))
		}
	}
	cache := timeline.Keep(s.Caches, func() *toolSets { return &toolSets{byKey: map[uint64]*tool.Set{}} })
	if set := cache.byKey[key]; set != nil {
		return set
	}
	definitions := define(offered, supplied, called)
	for i, d := range definitions {
		definitions[i] = tool.Definition{Name: strings.Clone(d.Name), Schema: strings.Clone(d.Schema)}
		cache.bytes += digest.EntryBytes + len(d.Name) + len(d.Schema)
	}
	cache.byKey[key] = tool.NewSet(definitions)
	return cache.byKey[key]
}

// calledNames returns the names of the reply's calls, those that were left in its text included.
func calledNames(s *pass.Span) (names []string) {
	for _, call := range s.Calls {
		names = append(names, call.Name)
	}
	if len(names) > 0 {
		return names
	}
	leaked := tool.Check(s.Reply, nil, tool.Config{})
	for _, call := range leaked.Calls {
		names = append(names, call.Name)
	}
	if leaked.Tool != "" {
		names = append(names, leaked.Tool)
	}
	return names
}

// define lists the tools that were offered or, if that is unknown, those that are supplied or called.
func define(offered *genai.ToolSet, supplied []tool.Definition, called []string) (definitions []tool.Definition) {
	schemaOf := func(name string) string {
		if at := slices.IndexFunc(supplied, func(d tool.Definition) bool { return d.Name == name }); at >= 0 {
			return supplied[at].Schema
		}
		return ""
	}
	if offered == nil {
		slices.Sort(called)
		for _, name := range slices.Compact(called) {
			if schemaOf(name) == "" {
				definitions = append(definitions, tool.Definition{Name: name})
			}
		}
		return append(definitions, supplied...)
	}
	for _, t := range offered.Tools {
		definitions = append(definitions, tool.Definition{Name: t.Name, Schema: cmp.Or(t.Schema, schemaOf(t.Name))})
	}
	return definitions
}
