package code

import (
	"slices"
	"strings"

	"github.com/spanmend/spanmend/layers"
)

// envelopeOpener begins the patch format of OpenAI's apply_patch tool.
const envelopeOpener = "*** Begin Patch"

// parseEnvelope returns the edits of a patch that only updates files. One that adds, deletes or moves
// a file, or has a hunk that tools place differently, gives none: its effect would be known only in part.
func parseEnvelope(text string) []Edit {
	p := parsing{lines: slices.Collect(strings.Lines(text)), at: 1}
	anchor := ""
	for p.at < len(p.lines) {
		current := p.lines[p.at]
		name, updates := strings.CutPrefix(current, "*** Update File: ")
		switch heading, anchored := strings.CutPrefix(current, "@@"); {
		case strings.HasPrefix(current, "*** End Patch"):
			return merge(p.edits)
		case updates:
			p.path = strings.TrimSpace(name)
		case anchored && anchor == "":
			anchor = strings.TrimSpace(heading)
		default:
			body := p.hunkBody()
			for len(body) > 0 && isEmpty(body[len(body)-1]) {
				body = body[:len(body)-1]
			}
			hunk := hunkOf(body)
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

// applyFrom is apply for a hunk that may be ordered. Such a hunk is sought from a line on, and moves that line past itself.
func (h Hunk) applyFrom(file string, from *int) Result {
	if !h.ordered {
		return h.apply(file)
	}
	h.Line = h.place(file, *from)
	*from = h.Line + lineCount(h.Replace)
	if h.Line > 0 && h.Search == h.Replace {
		return edited(file) // Context alone only leads to the next hunk.
	}
	result := h.apply(file)
	if h.Line == 0 && (result.applied() || result.Reason == reasonAmbiguous) {
		return refuse(layers.Rejected, reasonNoMatch) // It matches only too early.
	}
	return result
}

// place returns the line of an ordered hunk: its first match from the given line on, and after its
// anchor. Space does not count, unless a match has it right. It returns 0 if there is none.
func (h Hunk) place(file string, from int) int {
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
	haystack := skeleton(splitLines(rest))
	if at := strings.Index(haystack, skeleton(splitLines(h.Search))); at >= 0 {
		return before + lineOf(haystack, at)
	}
	return 0
}
