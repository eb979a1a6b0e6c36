package judge

import (
	"cmp"
	"encoding/json"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/spanmend/spanmend/internal/count"
	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/span"
	"github.com/spanmend/spanmend/layers"
)

const (
	// limitListItems is the longest list that is read from a recorded attribute.
	limitListItems = 1024
	// limitFacts is the most facts that are read for one layer.
	limitFacts = 32

	reasonBadRecord = "verdict-unreadable"
)

// asItStands is the note of a digest whose findings were recorded.
type asItStands struct{}

var recordedNote = &note{value: asItStands{}}

func (d *Digest) asRecorded() bool {
	_, recorded := noteOf[asItStands](d)
	return recorded
}

// Recorded rebuilds a digest from the span's repair.* attributes, with their
// verdicts as they stand. Every value may have become a string. Where the facts
// are not among the attributes they come from the span's own, and a span that
// was never judged is unchecked in each layer that applies. It returns nil if
// the span is not GenAI.
func (g *Digester) Recorded(s *span.Span) *Digest {
	g.shared.makeRoom()
	g.recorded = g.recorded[:0]
	for _, attribute := range s.Attributes {
		if strings.HasPrefix(attribute.Key, Prefix) {
			g.recorded = append(g.recorded, attribute)
		}
	}
	defer func() { clear(g.recorded) }()
	a := g.recorded

	var d *Digest
	var unjudged []*Finding
	if kind := slices.Index(kindNames[:], a.Get(attributeKind).Str); kind > 0 {
		d = g.recordedFacts(s, a, genai.Kind(kind))
	} else if d = g.Digest(s); d != nil {
		origin := *d.Origin
		origin.Rules = a.Get(attributeRules).Str
		d.Origin, unjudged, d.Findings = g.shared.originOf(origin), d.Findings, nil
	} else if a.Get(attributeReason).Str != "" {
		// Nothing else is left of a span that was shed, but that it went unchecked must still show.
		d, unjudged = g.start(s, Origin{Rules: a.Get(attributeRules).Str}), []*Finding{{Layer: Tool}}
		d.Kind = genai.Other
	} else {
		return nil
	}
	d.notes = recordedNote
	for _, layer := range Layers {
		if finding := g.recordedFinding(a, layer); finding.Verdict != "" {
			g.shared.add(d, &finding)
		}
	}
	if d.Findings == nil {
		for _, finding := range unjudged {
			g.shared.add(d, &Finding{Layer: finding.Layer, Result: unchecked(cmp.Or(a.Get(attributeReason).Str, reasonNoVerdict))})
		}
	} else if d.Call != nil {
		d.Call.Signs |= HasRecorded
	}
	return d
}

func (g *Digester) recordedFacts(s *span.Span, a span.Attributes, kind genai.Kind) *Digest {
	var origin Origin
	for i, field := range origin.fields() {
		*field = a.Get(originAttributes[i]).Text()
	}
	d := g.start(s, origin)
	d.Kind, d.Conversation = kind, g.shared.text(a.Get(attributeConversation).Text())
	d.Cancelled = a.Get(attributeCancelled).Text() == "true"
	failed := a.Get(attributeFailure).Str
	if d.Failed = s.Failed || failed != ""; d.Failed {
		hash, err := strconv.ParseUint(failed, 16, 64)
		if d.Failure = hash; err != nil || hash == 0 {
			d.Failure = failure("", s.StatusMessage)
		}
	}
	if call := g.recordedCall(a); kind == genai.ModelCall || call.Usage != (genai.Usage{}) {
		d.Call = call
	}
	if kind == genai.ToolRun {
		d.steps = []step{{tool: g.shared.tool(d.Tool), stage: ran, failed: d.Failed}}
	}
	d.decodeThread(a.Get(attributeThread).Str)
	return d
}

func (g *Digester) recordedCall(a span.Attributes) *Call {
	call := &Call{
		ResponseID: strings.Clone(clip(a.Get(attributeResponseID).Text())),
		Finish:     genai.Finish(g.shared.text(a.Get(attributeFinish).Str)),
		ReplyLoss:  genai.Loss(g.shared.text(a.Get(attributeReplyLoss).Str)),
		MaxTokens:  countOf(a.Get(attributeMaxTokens)),
		ToolCalls:  int32(min(countOf(a.Get(attributeToolCalls)).Value(), math.MaxInt32)),
		Prompt:     g.recordedPrompt(a),
	}
	call.Usage.Basis = genai.Basis(g.shared.text(a.Get(attributeBasis).Str))
	for i, counter := range counters(&call.Usage) {
		*counter = countOf(a.Get(usageAttributes[i]))
	}
	for _, name := range listOf(a.Get(attributeSigns)) {
		if bit := slices.Index(signNames[:], name); bit >= 0 {
			call.Signs |= 1 << bit
		}
	}
	if call.Prompt != nil {
		call.offered = call.Prompt.Tools
	}
	return call
}

// recordedPrompt returns nil unless every part that is there can be read.
func (g *Digester) recordedPrompt(a span.Attributes) *Prompt {
	system, ok := decodeBlock(a.Get(attributePromptSystem).Str)
	if !ok {
		return nil
	}
	var first int32
	if g.blocks, first, ok = decodeChain(g.blocks[:0], a.Get(attributePromptMessages).Str); !ok {
		return nil
	}
	prompt := &Prompt{System: system, Last: g.link(g.blocks, first)}
	if text := a.Get(attributePromptTools).Str; text != "" {
		if prompt.Tools, ok = g.shared.decodeToolList(text); !ok {
			return nil
		}
	}
	return prompt
}

func (g *Digester) recordedFinding(a span.Attributes, layer Layer) Finding {
	keys := keysOf[layer]
	f := Finding{Layer: layer, Result: layers.Result{Verdict: layers.Verdict(a.Get(keys.verdict).Text())}}
	if f.Verdict == "" {
		return f
	}
	f.Kind, f.Reason, f.Tool = layers.Kind(a.Get(keys.kind).Str), a.Get(keys.reason).Text(), a.Get(keys.tool).Text()
	kindKnown := f.Kind == layers.Exact || f.Kind == layers.Lossy || f.Kind == layers.Advice
	switch {
	case !f.Verdict.Worse(""), f.Verdict == layers.Repaired && !kindKnown:
		// A repair of unknown kind can be counted neither as usable nor as not.
		return Finding{Layer: layer, Result: unchecked(reasonBadRecord)}
	case f.Verdict != layers.Repaired:
		f.Kind = ""
	}
	if f.Reason == "" && (f.Verdict == layers.Rejected || f.Verdict == layers.Unchecked) {
		f.Reason = string(genai.NotRecorded)
	}
	f.Operators, f.Skipped = listOf(a.Get(keys.operators)), listOf(a.Get(keys.skipped))
	index := listOf(a.Get(keys.evidence))
	for _, entry := range index[:min(len(index), limitFacts)] {
		if fact, ok := recordedFact(a, keys, entry); ok && (!fact.Content || g.judge.quotes()) {
			f.Evidence = append(f.Evidence, fact)
		}
	}
	return f
}

// recordedFact reads the fact that one entry of a layer's evidence attribute names.
func recordedFact(a span.Attributes, keys *layerKeys, entry string) (fact layers.Fact, ok bool) {
	entry, fact.Content = strings.CutSuffix(entry, typeContent)
	fact.Name, _, _ = strings.Cut(entry, ":")
	value := a.Get(keys.prefix + fact.Name)
	switch entry[len(fact.Name):] {
	case typeCount:
		fact.Count, ok = value.Integer()
	case typeText:
		fact.Text, ok = value.Str, value.Str != "" && len(value.Str) <= limitFactBytes
	case typeList:
		fact.List = listOf(value)
		ok = fact.List != nil
	}
	return fact, ok
}

func countOf(value span.Value) count.Count {
	if n, ok := value.Integer(); ok {
		return count.Of(n)
	}
	return count.Count{}
}

// listOf reads a list of strings, or the JSON text of one. It returns nil for anything else.
func listOf(value span.Value) (list []string) {
	switch value.Type {
	case span.List:
		list = make([]string, len(value.Items))
		for i, item := range value.Items {
			list[i] = item.Value.Text()
		}
	case span.String:
		if json.Unmarshal([]byte(value.Str), &list) != nil {
			return nil
		}
	}
	return list[:min(len(list), limitListItems)]
}
