package genai

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/spanmend/spanmend/internal/rawjson"
	"github.com/spanmend/spanmend/internal/span"
)

// groupByIndex reads a list that was flattened into keys of the form prefix+"N."+rest. It returns a group for
// each N, in numeric order, whose keys are cut down to rest. It also reports whether an N is missing.
func groupByIndex(list span.Attributes, prefix string) (groups []span.Attributes, gap bool) {
	type place struct{ index, at, rest int }
	var places []place
	for at := range list {
		tail, ok := strings.CutPrefix(list[at].Key, prefix)
		if !ok {
			continue
		}
		digits, rest, _ := strings.Cut(tail, ".")
		if index, err := strconv.Atoi(digits); err == nil {
			places = append(places, place{index, at, len(list[at].Key) - len(rest)})
		}
	}
	slices.SortFunc(places, func(a, b place) int { return cmp.Or(cmp.Compare(a.index, b.index), a.at-b.at) })
	items := make(span.Attributes, len(places))
	start := 0
	for i, p := range places {
		items[i] = span.Attribute{Key: list[p.at].Key[p.rest:], Value: list[p.at].Value}
		if i+1 == len(places) || places[i+1].index != p.index {
			gap = gap || p.index != len(groups)
			groups = append(groups, items[start:i+1])
			start = i + 1
		}
	}
	return groups, gap
}

// flatList returns the items of the list that the span has in flat keys under prefix, and why the list may not be whole.
func (r *Reader) flatList(prefix string) ([]span.Attributes, Loss) {
	groups, gap := groupByIndex(r.attributes.list, prefix)
	switch {
	case len(groups) == 0:
		return nil, r.lossIfAbsent()
	case r.span.DroppedAttributes > 0 && (gap || r.mayLackKeys(prefix)):
		return groups, AttributesDropped
	}
	return groups, ""
}

// flatHistory reads the messages under prefix.
func (r *Reader) flatHistory(prefix string, message func(span.Attributes) draft) *history {
	groups, loss := r.flatList(prefix)
	h := &history{loss: loss}
	for _, keys := range groups {
		h.add(r, new(r.finishMessage(new(message(keys)))))
	}
	return h
}

// addFlatPart adds a part whose text and signature were each an attribute.
func (r *Reader) addFlatPart(d *draft, part Part) {
	d.noteLoss(cmp.Or(r.lossOfText(part.Text), r.lossOfText(part.Signature)))
	d.parts = append(d.parts, part)
}

// addFlatCall adds a tool call whose arguments are under the first of argumentKeys that is present.
// Absent arguments are a Loss; empty ones are what the model wrote.
func (r *Reader) addFlatCall(d *draft, call Part, keys span.Attributes, argumentKeys ...string) {
	for _, key := range argumentKeys {
		if arguments := keys.Get(key); arguments.Type != span.Empty {
			call.Type, call.Text = PartToolCall, arguments.Text()
			r.addFlatPart(d, call)
			return
		}
	}
	d.noteLoss(r.lossIfAbsent())
}

// blockOpenings are how the JSON of a provider's content blocks begins, without its white space.
var blockOpenings = []string{
	`[{"type":"`, `[{"text":`, `[{"toolUse":`, `[{"toolResult":`, `[{"reasoningContent":`, `[{"id":"toolu_`,
	`[{"citations":`, `[{"signature":`, `[{"thinking":`, `[{"tool_use_id":`, `[{"cache_control":`,
}

func startsBlocks(text string) bool {
	if !strings.HasPrefix(text, "[{") {
		return false
	}
	head := strings.ReplaceAll(text[:min(len(text), 32)], " ", "")
	return slices.ContainsFunc(blockOpenings, func(opening string) bool { return strings.HasPrefix(head, opening) })
}

// parseBlocks reads a list of content blocks. A list with no known block, such as a model's own JSON answer, is Unreadable and has no parts.
func parseBlocks(_ *Reader, v rawjson.Value) draft {
	var d draft
	d.addContent(v)
	known := len(d.parts) == 0 || slices.ContainsFunc(d.parts, func(p Part) bool { return p.Type != PartOther })
	if !known {
		return draft{loss: Unreadable}
	}
	return d
}

// addFlatContent adds a message's content from one string, which is plain text or the JSON of content blocks.
// callID is for a tool's message.
func (r *Reader) addFlatContent(d *draft, text, callID string) {
	if startsBlocks(text) {
		blocks, err := r.blocks.parseAll(r, text, parseBlocks)
		switch {
		case err != nil && (d.role != RoleTool && r.lossOfJSON(text, err) != Unreadable):
			d.noteLoss(r.lossOfJSON(text, err))
			return
		case err == nil && (blocks.loss == "" || blocks.parts != nil) && (d.role != RoleTool || hasPart(blocks.parts, PartToolResult)):
			d.noteLoss(blocks.loss)
			d.parts, d.compacted = append(d.parts, blocks.parts...), d.compacted || blocks.compacted
			return
		}
	}
	r.addPlainContent(d, text, callID)
}

// addPlainContent adds text as a text part or, in a tool's message, as the result of the call with callID.
func (r *Reader) addPlainContent(d *draft, text, callID string) {
	d.noteLoss(r.lossOfText(text))
	if d.role != RoleTool && callID == "" || d.role == RoleAssistant {
		d.addText(text)
		return
	}
	result := Part{Type: PartToolResult, ID: callID, Text: text}
	if startsBlocks(text) {
		if v, err := r.json.Parse(text); err == nil {
			result.Text, result.Failed = resultText(v)
		}
	}
	d.parts = append(d.parts, result)
}
