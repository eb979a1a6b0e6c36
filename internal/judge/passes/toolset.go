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
	request := &s.Record.Request
	schemas := s.Supplied(func(schemas *pass.Schemas) bool { return len(schemas.Tools) > 0 })
	if request.Tools == nil && request.FoundTools == nil && schemas == nil {
		return nil
	}
	groups := calledGroups(&s.Record.Reply)
	key := toolSetKey(request, schemas, groups)
	cache := timeline.Keep(s.Caches, func() *toolSets { return &toolSets{byKey: map[uint64]*tool.Set{}} })
	if set := cache.byKey[key]; set != nil {
		return set
	}
	tools, partial := genai.Callable(request.Tools, request.FoundTools, groups)
	if schemas != nil {
		tools = withSupplied(tools, schemas.Tools, partial)
		partial = partial && (request.Tools != nil || !schemas.AllTools)
	}
	for _, t := range tools {
		cache.bytes += digest.EntryBytes + len(t.Name) + len(t.Schema)
	}
	cache.byKey[key] = NewToolSet(tools, partial)
	return cache.byKey[key]
}

// NewToolSet returns the tool layer's set for what genai.Callable returned. It shares no memory with the tools.
func NewToolSet(tools []genai.Tool, partial bool) *tool.Set {
	definitions := make([]tool.Definition, len(tools))
	for i, t := range tools {
		definitions[i] = tool.Definition{Name: strings.Clone(t.Name), Schema: strings.Clone(t.Schema)}
	}
	if partial {
		return tool.NewPartialSet(definitions)
	}
	return tool.NewSet(definitions)
}

// calledGroups returns the distinct groups that a reply's calls name, or nil if none names one.
func calledGroups(reply *genai.Message) (groups []string) {
	if !slices.ContainsFunc(reply.Parts, func(p genai.Part) bool { return p.Group != "" }) {
		return nil
	}
	for i := range reply.Parts {
		if part := &reply.Parts[i]; part.Type == genai.PartToolCall {
			groups = append(groups, part.Group)
		}
	}
	slices.Sort(groups)
	return slices.Compact(groups)
}

func toolSetKey(request *genai.Request, schemas *pass.Schemas, groups []string) (key uint64) {
	if schemas != nil {
		key = uint64(schemas.Index + 1)
	}
	if request.Tools != nil {
		key = digest.Mix(key, request.Tools.Hash+1)
	}
	for _, found := range request.FoundTools {
		key = digest.Mix(key, found.Hash+2)
	}
	for _, group := range groups {
		key = digest.Mix(key, digest.Hash(group))
	}
	return key
}

// withSupplied gives a supplied schema to each tool that has none. A partial list also gains the supplied tools that it lacks.
func withSupplied(tools []genai.Tool, supplied []tool.Definition, partial bool) []genai.Tool {
	for _, d := range supplied {
		if at := slices.IndexFunc(tools, func(t genai.Tool) bool { return t.Name == d.Name }); at >= 0 {
			tools[at].Schema = cmp.Or(tools[at].Schema, d.Schema)
		} else if partial {
			tools = append(tools, genai.Tool{Name: d.Name, Schema: d.Schema})
		}
	}
	return tools
}
