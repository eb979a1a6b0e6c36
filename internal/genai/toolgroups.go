package genai

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spanmend/spanmend/internal/lazy"
	"github.com/spanmend/spanmend/internal/rawjson"
)

var (
	// singleTools matches the type, or on Gemini the key, of an entry that is one tool although it has no schema.
	singleTools = lazy.Regexp(`^(function|custom|web_?search\w*|web_fetch|file_?search|x_search|code_?(interpreter|execution)|image_generation|` +
		`(local_)?shell|bash|apply_patch|text_editor|memory|advisor|computer|computer_use_preview|` +
		`google_?(search\w*|maps)|url_?context|retrieval|enterprise_?web_?search)(_[\d_]+)?$`)
	// toolSearches matches the name of a tool through which the model loads others.
	toolSearches = lazy.Regexp(`(?i)^tool_?search`)
)

// hidesTools reports whether an entry of a tool list, other than a group with its members, may stand for
// tools that the list does not name: an MCP server, a toolset, a search for tools, or something unknown.
func hidesTools(entry, function rawjson.Value, hasSchema bool) bool {
	name, kind := function.Get("name").Str(), entry.Get("type").Str()
	if strings.HasPrefix(kind, "provider") {
		_, kind, _ = strings.Cut(entry.Get("id").Str(), ".") // Vercel names a provider's tool as in "openai.mcp".
	}
	switch {
	case entry.Get("defer_loading").True() || function.Get("defer_loading").True() || toolSearches().MatchString(cmp.Or(name, kind)):
		return true
	case name != "" && (hasSchema || kind == "" && !entry.Get("id").Set()):
		return false
	case kind != "":
		return !singleTools().MatchString(strings.ToLower(kind))
	}
	return hasUnknownKey(entry)
}

// hasUnknownKey reports whether one of Gemini's entries, whose keys name its tools, has one that may stand for several.
func hasUnknownKey(entry rawjson.Value) bool {
	for key, member := range entry.Members() {
		if member.Set() && !slices.Contains(declarationKeys, key) && !singleTools().MatchString(strings.ToLower(key)) {
			return true
		}
	}
	return false
}

// foundTools returns the tools that an item of a history adds to those on offer, or nil if it is no such item.
func foundTools(r *Reader, item rawjson.Value) []*ToolSet {
	if kind := item.Get("type").Str(); kind != "tool_search_output" && kind != "additional_tools" {
		return nil
	}
	return []*ToolSet{cmp.Or(parseTools(r, item.Get("tools")), &ToolSet{})}
}

// Callable returns the tools that a reply's calls can mean, one for each name, and whether there may be others.
// offered is nil if no list was recorded. groups has the Group of each call.
func Callable(offered *ToolSet, found []*ToolSet, groups []string) (tools []Tool, partial bool) {
	var all []Tool
	if offered != nil {
		all = slices.Clone(offered.Tools)
	}
	for _, set := range found {
		all = append(all, set.Tools...)
	}
	partial = offered == nil || offered.Partial || len(found) > 0
	unlisted := slices.ContainsFunc(groups, func(group string) bool {
		return group != "" && !slices.ContainsFunc(all, func(t Tool) bool { return t.Group == group })
	})
	// A call with no group can mean any tool, since most instrumentations drop the group. Some drop it from the list.
	if len(groups) > 0 && !slices.Contains(groups, "") && (partial || !unlisted) {
		all = slices.DeleteFunc(all, func(t Tool) bool { return !slices.Contains(groups, t.Group) })
	}
	return oneForEachName(all), partial || unlisted
}

// oneForEachName lists a group's member under its own name and as GROUP.NAME. A name that has different schemas
// in different groups is left with none. Within a group the latest schema counts.
func oneForEachName(all []Tool) (tools []Tool) {
	index, shared := map[string]int{}, map[string]bool{}
	add := func(t Tool) {
		at, seen := index[t.Name]
		switch {
		case !seen:
			index[t.Name], tools = len(tools), append(tools, t)
		case shared[t.Name] || tools[at].Group != t.Group && tools[at].Schema != t.Schema:
			shared[t.Name], tools[at].Schema = true, ""
		default:
			tools[at].Schema = cmp.Or(t.Schema, tools[at].Schema)
		}
	}
	for _, t := range all {
		if add(t); t.Group != "" {
			t.Name = t.Group + "." + t.Name
			add(t)
		}
	}
	return tools
}
