package code

import (
	"slices"
	"strings"

	"github.com/spanmend/spanmend/layers"
)

// applyPatchStart begins the patch format of OpenAI's apply_patch tool.
const applyPatchStart = "*** Begin Patch"

// parseApplyPatch returns the edits of a patch that only updates files. One that adds, deletes or moves
// a file, or has a hunk that tools place differently, gives none: its effect would be known only in part.
func parseApplyPatch(text string) []Edit {
	p := editParser{lines: slices.Collect(strings.Lines(text)), at: 1}
	anchor := ""
	for p.at < len(p.lines) {
		current := p.lines[p.at]
		name, updates := strings.CutPrefix(current, "*** Update File: ")
		switch heading, anchored := strings.CutPrefix(current, "@@"); {
		case strings.HasPrefix(current, "*** End Patch"):
			return mergeByPath(p.edits)
		case updates:
			p.path = strings.TrimSpace(name)
		case anchored && anchor == "":
			anchor = strings.TrimSpace(heading)
		default:
			hunk := hunkOf(withoutEmptyEnd(p.readHunkBody()))
			if hunk.Search == "" || p.path == "" {
				return nil
			}
			hunk.ordered, hunk.anchor, anchor = true, anchor, ""
			p.add(hunk)
			continue
		}
		p.at++
	}
	return nil
}

// applyFrom is apply for a hunk that may be ordered. Such a hunk is sought from line *from on, and moves *from past itself.
func (h Hunk) applyFrom(file string, from *int) Result {
	if !h.ordered {
		return h.apply(file)
	}
	h.Line = h.orderedLine(file, *from)
	*from = h.Line + lineCount(h.Replace)
	if h.Line > 0 && h.Search == h.Replace {
		return edited(file) // A hunk of context alone changes nothing, and only says where the next is sought.
	}
	result := h.apply(file)
	if h.Line == 0 && (result.applied() || result.Reason == reasonAmbiguous) {
		return notApplied(layers.Rejected, reasonNoMatch) // It matches only before the previous hunk.
	}
	return result
}

// orderedLine returns the line of an ordered hunk's first match from the given line on, and after its anchor.
// An exact match is preferred to one that ignores space. It returns 0 if there is none.
func (h Hunk) orderedLine(file string, from int) int {
	offset, ok := lineOffset(file, from)
	if !ok {
		return 0
	}
	rest := file[offset:]
	// Tools differ on an anchor that is not there, so it then sets no bound. The hunk may repeat the anchor's line.
	if at := strings.Index(rest, h.anchor); at > 0 {
		rest = rest[strings.LastIndexByte(rest[:at], '\n')+1:]
	}
	before := strings.Count(file[:len(file)-len(rest)], "\n")
	if at := strings.Index("\n"+rest, "\n"+h.Search); at >= 0 {
		return before + lineOf(rest, at)
	}
	haystack := joinTrimmed(splitLines(rest))
	if at := strings.Index(haystack, joinTrimmed(splitLines(h.Search))); at >= 0 {
		return before + lineOf(haystack, at)
	}
	return 0
}
