package promptcache

import (
	"fmt"
	"slices"

	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/internal/count"
	"github.com/spanmend/spanmend/internal/judge/digest"
)

// A Call is a call's digest, with the name of its agent, which the span may have from an ancestor.
type Call struct {
	*digest.Digest
	Agent string
}

// describe returns what a Prefix says of one prompt alone.
func describe(prompt *digest.Prompt) tables.Prefix {
	if prompt == nil {
		return tables.Prefix{}
	}
	size, messages := toolsOf(prompt).Size+prompt.System.Size, int64(0)
	if prompt.Last != nil {
		size, messages = size+prompt.Last.Size, int64(prompt.Last.Index)+1
	}
	return tables.Prefix{PromptBytes: count.Of(size), Messages: count.Of(messages)}
}

// compare finds the first difference, in the order in which providers cache a prompt.
func compare(previous, call Call) tables.Prefix {
	p, c := previous.Call.Prompt, call.Call.Prompt
	prefix := describe(c)
	prefix.Change = tables.NotObservable
	if p == nil || c == nil || call.Gap {
		return prefix
	}
	shared := toolsOf(c).Size
	switch {
	case toolsOf(p).Hash != toolsOf(c).Hash:
		prefix.Change = tables.ToolsChanged
		prefix.Item, shared = firstChangedTool(toolsOf(p), toolsOf(c))
	case p.System.Hash != c.System.Hash:
		prefix.Change = tables.SystemChanged
	case wholePrompt(previous) == nil || wholePrompt(call) == nil:
		return prefix
	default:
		common, differs := divergence(p.Last, c.Last)
		shared += c.System.Size
		if common != nil {
			shared += common.Size
		}
		switch {
		case common == p.Last:
			prefix.Change = tables.Extends
		case differs == noOverlap:
			return prefix
		case differs == differsEarlier:
			prefix.Change = tables.MessagesChanged
			return prefix
		default:
			prefix.Change, prefix.Item = tables.MessagesChanged, fmt.Sprintf("message %d", differs+1)
		}
	}
	prefix.SharedBytes = count.Of(shared)
	return prefix
}

// A span that was judged in the collector keeps only its latest links, so two histories may not reach back to where they diverge.
const (
	// noOverlap: they have no position in common.
	noOverlap = -1
	// differsEarlier: they differ, somewhere before the earliest link that both have.
	differsEarlier = -2
)

// Shared returns the last link of one history with which another begins too, or nil.
func Shared(earlier, later *digest.Link) *digest.Link {
	common, _ := divergence(earlier, later)
	return common
}

// divergence returns p's last link that c shares, or nil, and the index of the first message that differs.
func divergence(p, c *digest.Link) (common *digest.Link, differs int32) {
	if c == nil {
		return nil, 0
	}
	differs = noOverlap
	for p != nil && c != nil {
		switch {
		case p.Index > c.Index:
			p = p.Previous
		case p.Index < c.Index:
			c = c.Previous
		case p.Hash == c.Hash:
			return p, p.Index + 1
		case p.Index == 0:
			return nil, 0
		default:
			p, c, differs = p.Previous, c.Previous, differsEarlier
		}
	}
	return nil, differs
}

// firstChangedTool names the first tool that differs, and gives the bytes of those before it.
func firstChangedTool(p, c *digest.ToolList) (name string, shared int64) {
	// A list that was read back from recorded attributes may have only its hash.
	if p.Hash != 0 && len(p.Each) == 0 || c.Hash != 0 && len(c.Each) == 0 {
		return "", 0
	}
	i := 0
	for ; i < len(p.Each) && i < len(c.Each) && p.Each[i] == c.Each[i]; i++ {
		shared += c.Each[i].Size
	}
	switch {
	case i < len(p.Names) && !slices.Contains(c.Names, p.Names[i]):
		return p.Names[i], shared
	case i < len(c.Names):
		return c.Names[i], shared
	}
	return "", shared
}

var noTools digest.ToolList

func toolsOf(prompt *digest.Prompt) *digest.ToolList {
	if prompt.Tools == nil || prompt.Tools.Size == 0 && len(prompt.Tools.Names) == 0 {
		return &noTools
	}
	return prompt.Tools
}

// wholePrompt returns the call's prompt, or nil if some of it was not recorded or stayed on the provider's server.
func wholePrompt(call Call) *digest.Prompt {
	if call.Call.Flags&digest.HistoryOnServer != 0 {
		return nil
	}
	return call.Call.Prompt
}
