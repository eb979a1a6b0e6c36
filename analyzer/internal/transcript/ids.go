package transcript

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/internal/lazy"
	"github.com/spanmend/spanmend/internal/span"
)

// namedIDs is how many ids an error lists.
const namedIDs = 5

// An idKind is what an id names. Where one text is the whole id of two kinds, the lower is meant.
type idKind int

const (
	conversationID idKind = iota
	traceID
	spanID
)

var kindNames = [...]string{"conversation", "trace", "span"}

type id struct {
	kind idKind
	text string
}

// A match is the whole id that the user meant, and the conversations that have it.
type match struct {
	id
	conversations map[conversationKey]bool
	// whole is true if the id only picks the conversation, and does not narrow it.
	whole bool
}

type conversationKey struct{ service, id string }

type matches []*match

func (all matches) has(c *tables.Conversation) bool {
	return !slices.ContainsFunc(all, func(m *match) bool { return !m.conversations[conversationKey{c.Service, c.ID}] })
}

func (all matches) narrow(p *Pick) {
	for _, m := range all {
		if m.kind == traceID && !m.whole {
			p.trace = m.text
		}
		for _, mismatch := range p.Rows.Mismatches {
			if m.kind == spanID && !m.whole && mismatch.Span.String() == m.text {
				p.trace, p.mismatches = mismatch.Trace.String(), append(p.mismatches, mismatch)
			}
		}
		for _, s := range p.run.Timeline {
			if m.kind == spanID && s.SpanID == m.text && cmp.Or(p.trace, s.TraceID) == s.TraceID {
				p.selected[s], p.around = true, !m.whole
			}
		}
	}
}

// resolve finds each id of the selector.
func (a Archive) resolve(selector Selector) (all matches, err error) {
	for kind, text := range []string{conversationID: selector.Conversation, traceID: selector.Trace, spanID: selector.Span} {
		if text == "" {
			continue
		}
		kinds := []idKind{idKind(kind)}
		if idKind(kind) == conversationID {
			kinds = append(kinds, traceID, spanID)
		}
		m, err := a.find(text, kinds)
		if err != nil {
			return nil, err
		}
		m.whole, all = len(kinds) > 1, append(all, m)
	}
	return all, nil
}

var hexadecimal = lazy.Regexp(`^[0-9a-f]+$`)

// find returns the one id of these kinds that is the text or, if none is, that begins with it.
func (a Archive) find(text string, kinds []idKind) (*match, error) {
	hex := span.Digits(strings.TrimSpace(text))
	begins := func(i id) bool {
		if i.kind == conversationID {
			return strings.HasPrefix(i.text, text)
		}
		return hex != "" && strings.HasPrefix(i.text, hex)
	}
	found := a.search(kinds, begins)
	if len(found) == 0 && slices.Contains(kinds, spanID) && a.TracesWithSpan != nil && hexadecimal().MatchString(hex) {
		traces, err := a.TracesWithSpan(hex)
		if err != nil {
			return nil, err
		}
		texts := map[string]bool{}
		for trace := range traces {
			texts[trace.String()] = true
		}
		found = a.search([]idKind{traceID}, func(i id) bool { return texts[i.text] })
	}
	ids := slices.SortedFunc(maps.Keys(found), func(a, b id) int { return cmp.Or(cmp.Compare(a.kind, b.kind), cmp.Compare(a.text, b.text)) })
	var names []string
	for _, i := range ids {
		if i.text == text || i.kind != conversationID && i.text == hex {
			return found[i], nil
		}
		// A conversation with no id of its own has its trace's.
		if i.kind != traceID || found[id{conversationID, i.text}] == nil {
			names = append(names, kindNames[i.kind]+" "+i.text)
		}
	}
	switch len(names) {
	case 0:
		var wanted []string
		for _, kind := range kinds {
			wanted = append(wanted, kindNames[kind])
		}
		return nil, fmt.Errorf("no %s of a GenAI conversation has an id that begins with %q", strings.Join(wanted, " or "), text)
	case 1:
		return found[ids[0]], nil
	}
	return nil, fmt.Errorf("%q begins several ids, so give more of it: %s", text, firstOf(names, namedIDs))
}

// search returns the ids of these kinds that pass a test.
func (a Archive) search(kinds []idKind, test func(id) bool) map[id]*match {
	found, spans := map[id]*match{}, []tables.AnyColumn{tables.SpanColumn}
	columns := tables.Selection{tables.Conversations: tables.Conversations.AllColumns()}
	if slices.Contains(kinds, spanID) {
		columns[tables.Calls], columns[tables.ToolRuns], columns[tables.Verdicts], columns[tables.Mismatches] = spans, spans, spans, spans
	}
	for c := range a.Set.Scan(columns) {
		add := func(kind idKind, text string) {
			if i := (id{kind, text}); slices.Contains(kinds, kind) && test(i) {
				if found[i] == nil {
					found[i] = &match{id: i, conversations: map[conversationKey]bool{}}
				}
				found[i].conversations[conversationKey{c.Service, c.ID}] = true
			}
		}
		add(conversationID, c.ID)
		for _, trace := range c.Traces {
			add(traceID, trace.String())
		}
		for _, s := range spansOf(c) {
			add(spanID, s.String())
		}
	}
	return found
}

func spansOf(c *tables.Conversation) (spans []span.ID) {
	for i := range c.Calls {
		spans = append(spans, c.Calls[i].Span)
	}
	for i := range c.ToolRuns {
		spans = append(spans, c.ToolRuns[i].Span)
	}
	for i := range c.Verdicts {
		spans = append(spans, c.Verdicts[i].Span)
	}
	for i := range c.Mismatches {
		spans = append(spans, c.Mismatches[i].Span)
	}
	return spans
}
