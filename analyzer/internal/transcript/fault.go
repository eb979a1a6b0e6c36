package transcript

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spanmend/spanmend/analyzer/internal/ingest"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/internal/judge/pass"
	"github.com/spanmend/spanmend/internal/judge/passes"
	"github.com/spanmend/spanmend/internal/span"
	"github.com/spanmend/spanmend/layers"
	"github.com/spanmend/spanmend/layers/tool"
)

// A Fault is a repaired or rejected verdict, with what it is about.
type Fault struct {
	Layer     digest.Layer   `json:"layer"`
	Verdict   layers.Verdict `json:"verdict"`
	Kind      layers.Kind    `json:"kind,omitempty"`
	Reason    string         `json:"reason,omitempty"`
	Operators []string       `json:"operators,omitempty"`
	Sentence  string         `json:"sentence"`
	// Evidence has the facts that quote no content.
	Evidence []layers.Fact `json:"evidence,omitempty"`
	// Diffs has the payload, or for an edit the text to find and the text to put in its place.
	Diffs []*Diff `json:"payloads,omitempty"`
}

// A Diff is a payload as it was written and, if there is one, as it should have been.
type Diff struct {
	// Of is "call", "output", "query", "search" or "replace".
	Of       string `json:"of"`
	Written  Quote  `json:"written"`
	Repaired *Quote `json:"repaired,omitempty"`

	// inPlace is true if it stands for a part of the step.
	inPlace bool
}

type verdictKey struct {
	span.Key
	layer digest.Layer
}

func verdictsOf(spans *ingest.Excerpt) map[verdictKey]*tables.Verdict {
	verdicts := map[verdictKey]*tables.Verdict{}
	if spans == nil {
		return verdicts
	}
	for c := range spans.Set.Conversations {
		for _, v := range c.Verdicts {
			if v.Verdict.Faulty() {
				verdicts[verdictKey{v.Key(), v.Layer}] = &v
			}
		}
	}
	return verdicts
}

func (b *builder) addFaults(s *Step) {
	for _, v := range s.rows.Verdicts {
		if !v.Verdict.Faulty() {
			continue
		}
		fault := &Fault{Layer: v.Layer, Verdict: v.Verdict, Kind: v.Kind, Reason: v.Reason, Operators: v.Operators, Sentence: sentenceFor(v)}
		fault.Evidence = slices.DeleteFunc(slices.Clone(v.Evidence), func(f layers.Fact) bool { return f.Content })
		// The second judging saw only this conversation, and perhaps less content than a processor did.
		if again := b.judged[verdictKey{v.Key(), v.Layer}]; again != nil && again.Verdict == v.Verdict && again.Reason == v.Reason {
			v = again
		}
		switch fact := func(name string) string { return b.factText(v, name) }; v.Layer {
		case passes.Tool, passes.Output:
			fault.Diffs = b.replyDiff(s, v)
		case passes.Code:
			fault.Diffs = slices.Concat(textDiff("search", fact("search"), fact("file_text"), true), textDiff("replace", fact("replace"), fact("value"), true))
		case passes.Retrieval:
			query := &Part{}
			if at := slices.IndexFunc(s.Sent, func(p *Part) bool { return p.Type == partQuery }); at >= 0 {
				query = s.Sent[at]
			}
			if fault.Diffs = textDiff("query", query.Text, fact("query"), false); query.Text != "" {
				query.replaceBy(fault.Diffs[0])
			}
		}
		if faulty, _ := v.Fact("faulty_calls"); faulty.Count > 1 && v.Verdict == layers.Rejected && len(b.faultyCalls(v)) > 0 {
			fault.Sentence += fmt.Sprintf(" That is said of call %d, the worst of those at fault.", b.faultyCalls(v)[0].position+1)
		}
		s.Faults = append(s.Faults, fault)
	}
}

func (p *Part) replaceBy(d *Diff) { p.diff, d.inPlace = d, true }

func (b *builder) factText(v *tables.Verdict, name string) string {
	fact, _ := v.Fact(name)
	return b.label(fact.Text).Text
}

// textDiff returns no Diff if there is no text.
func textDiff(of, written, repaired string, spaceCounts bool) []*Diff {
	d := &Diff{Of: of, Written: Quote{Text: written}}
	switch {
	case written == "" && repaired == "":
		return nil
	case repaired != "" && repaired != written:
		d.Repaired = &Quote{Text: repaired}
		if written != "" {
			markDifferences(&d.Written, d.Repaired, spaceCounts)
		}
	}
	return []*Diff{d}
}

// replyDiff returns the structured output or the tool calls that a verdict is about, the worst first. A call starts with its tool's name.
func (b *builder) replyDiff(s *Step, v *tables.Verdict) []*Diff {
	head, tail, value := b.factText(v, "raw_start"), b.factText(v, "raw_end"), b.factText(v, "value")
	calls, others := slices.DeleteFunc(slices.Clone(s.Reply), func(p *Part) bool { return p.Type != partCall }), b.faultyCalls(v)
	part := payloadOf(s, v, head, tail)
	if len(others) > 0 && others[0].position < len(calls) {
		part, others = calls[others[0].position], others[1:]
	}
	of, name, written := "output", "", head
	if tail != "" {
		written += "…" + tail
	}
	if part != nil {
		written = part.Text
	}
	if v.Layer == passes.Tool {
		if of = "call"; part != nil && part.Type == partCall {
			name = part.Tool + " "
		}
		if value != "" && part != nil {
			value = v.Tool + " " + value
		}
	}
	diffs := textDiff(of, name+written, value, false)
	switch {
	case len(diffs) == 0:
		return nil
	case v.Layer == passes.Tool && part != nil && part.Type != partCall:
		markInText(diffs[0], v, strings.Index(written, head))
	case v.Verdict == layers.Rejected:
		markRejected(&diffs[0].Written, v, len(name), "$")
	}
	if part != nil {
		part.replaceBy(diffs[0])
	}
	for _, other := range others {
		if other.position < len(calls) {
			call := calls[other.position]
			d := textDiff(of, call.Tool+" "+call.Text, other.repaired, false)[0]
			if d.Repaired == nil {
				d.Written.mark(0, len(call.Tool))
			}
			call.replaceBy(d)
			diffs = append(diffs, d)
		}
	}
	return diffs
}

// A faultyCall is one of several calls of a reply. Its position is from 0, and repaired is its name and arguments, or "".
type faultyCall struct {
	position int
	repaired string
}

func (b *builder) faultyCalls(v *tables.Verdict) (calls []faultyCall) {
	fact, _ := v.Fact("faulty")
	for _, item := range fact.List {
		number, repaired, _ := strings.Cut(item, " ")
		if position, err := strconv.Atoi(number); err == nil && position > 0 {
			calls = append(calls, faultyCall{position - 1, b.label(repaired).Text})
		}
	}
	return calls
}

// markRejected marks what is at fault in the payload that starts at an offset. root is the path of the part that the schema is for.
func markRejected(q *Quote, v *tables.Verdict, start int, root string) {
	value := start + max(strings.IndexAny(q.Text[start:], "{["), 0)
	wrong, _ := v.Fact("wrong")
	invalid, _ := v.Fact(pass.FactInvalidValues)
	switch v.Reason {
	case "truncated":
		q.markEnd()
	case "syntax":
		q.markSyntax(value)
	case "unknown-tool", tool.ReasonStorm:
		q.mark(0, start-1)
	default:
		var paths []string
		for _, path := range wrong.List {
			paths = append(paths, root+strings.TrimPrefix(path, "$"))
		}
		q.markFields(value, paths, invalid.List)
	}
}

// markInText marks a call that starts at an offset of the reply's text: its fault, where that can be found, or else its first line.
func markInText(d *Diff, v *tables.Verdict, start int) {
	q := &d.Written
	if q.Marks = nil; d.Repaired != nil {
		d.Repaired.Marks = nil
	}
	format, _ := v.Fact("format")
	calls, _ := v.Fact("calls")
	if v.Reason == "truncated" || format.Text == "json" && calls.Count == 1 && (v.Reason == "syntax" || v.Reason == "schema") {
		markRejected(q, v, start, "$.arguments")
	}
	if line, _, _ := strings.Cut(q.Text[start:], "\n"); q.Marks == nil && (calls.Count == 1 || v.Verdict == layers.Repaired) {
		q.mark(start, start+len(line))
	}
}

// payloadOf finds the part of the reply that holds the text whose ends the evidence quotes. It returns nil if none does.
func payloadOf(s *Step, v *tables.Verdict, head, tail string) *Part {
	_, leaked := v.Fact("found_in")
	var found *Part
	for _, part := range s.Reply {
		fits := part.Type != partCall && head != "" && strings.Contains(part.Text, head) && strings.Contains(part.Text, tail)
		if v.Layer == passes.Tool && !leaked {
			fits = part.Type == partCall && strings.HasPrefix(part.Text, head) && strings.HasSuffix(part.Text, tail) && (head != "" || part.Text == "" || v.Reason == tool.ReasonStorm)
		}
		// A storm's evidence names only its tool.
		if fits && (found == nil || found.Type == partReasoning || found.Tool != v.Tool && part.Tool == v.Tool) {
			found = part
		}
	}
	return found
}
