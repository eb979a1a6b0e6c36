package attrs

import (
	"cmp"
	"encoding/json"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/spanmend/spanmend/internal/count"
	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/internal/span"
	"github.com/spanmend/spanmend/layers"
)

const (
	// limitListItems is the longest list that is read from a recorded attribute.
	limitListItems = 1024
	// limitFacts is the most facts that are read for one layer.
	limitFacts = 32
	// LimitFactBytes caps one text in evidence.
	LimitFactBytes = 64 << 10

	reasonBadRecord = "verdict-unreadable"
	reasonNoVerdict = "verdict-not-recorded"
)

// HasVerdict reports whether the span was judged before.
func HasVerdict(s *span.Span) bool { return s.Attributes.Get(attributeVerdict).Str != "" }

// Describes reports whether the span has the attributes from which its digest can be read back.
func Describes(s *span.Span) bool { return s.Attributes.Get(attributeKind).Str != "" }

// A Reader reads digests back from spans. It is for one goroutine at a time.
type Reader struct {
	Codec *Codec
	// The rest is set for each span: found has its repair.* attributes.
	interner *digest.Interner
	found    span.Attributes
	blocks   []digest.Block
}

// Read rebuilds a digest from the span's repair.* attributes, with their verdicts
// as they stand. Every value may have become a string. Where the facts are not among
// the attributes they come from judgeAfresh, and a span that was never judged is
// unchecked in each layer that applies. It returns nil if the span is not GenAI.
func (r *Reader) Read(s *span.Span, interner *digest.Interner, judgeAfresh func(*span.Span) *digest.Digest) *digest.Digest {
	r.interner, r.found = interner, r.found[:0]
	for _, attribute := range s.Attributes {
		if strings.HasPrefix(attribute.Key, Prefix) {
			r.found = append(r.found, attribute)
		}
	}
	defer func() { clear(r.found) }()
	a := r.found

	var d *digest.Digest
	var applying []*digest.Finding
	if kind := slices.Index(kindNames[:], a.Get(attributeKind).Str); kind > 0 {
		d = r.facts(s, genai.Kind(kind))
	} else if d = judgeAfresh(s); d != nil {
		origin := *d.Origin
		origin.Rules = a.Get(attributeRules).Str
		d.Origin, applying, d.Findings, d.Notes = interner.Origin(origin), d.Findings, nil, nil
	} else if a.Get(attributeReason).Str != "" {
		// Nothing else is left of a span that the processor shed. The first layer shows that it went unchecked.
		d = interner.NewDigest(s, digest.Origin{Rules: a.Get(attributeRules).Str})
		d.Kind, applying = genai.Other, []*digest.Finding{{LayerInfo: r.Codec.layers[0].LayerInfo}}
	} else {
		return nil
	}
	d.Recorded = true
	for i := range r.Codec.layers {
		if finding := r.finding(&r.Codec.layers[i]); finding.Verdict != "" {
			interner.AddFinding(d, &finding)
		}
	}
	if d.Findings == nil {
		for _, finding := range applying {
			interner.AddFinding(d, &digest.Finding{LayerInfo: finding.LayerInfo, Result: digest.Unchecked(cmp.Or(a.Get(attributeReason).Str, reasonNoVerdict))})
		}
	} else if d.Call != nil {
		d.Call.Flags |= digest.HasRecorded
	}
	return d
}

func (r *Reader) facts(s *span.Span, kind genai.Kind) *digest.Digest {
	a := r.found
	var origin digest.Origin
	for _, field := range originFields {
		*field.in(&origin) = a.Get(field.key).Text()
	}
	d := r.interner.NewDigest(s, origin)
	d.Kind, d.Conversation = kind, r.interner.Text(a.Get(attributeConversation).Text())
	d.Cancelled = a.Get(attributeCancelled).Text() == "true"
	failed := a.Get(attributeFailure).Str
	if d.Failed = s.Failed || failed != ""; d.Failed {
		hash, err := strconv.ParseUint(failed, 16, 64)
		if d.Failure = hash; err != nil || hash == 0 {
			d.Failure = digest.FailureHash("", s.StatusMessage)
		}
	}
	if call := r.call(); kind == genai.ModelCall || call.Usage != (genai.Usage{}) {
		d.Call = call
	}
	if kind == genai.ToolRun {
		d.Steps = []digest.Step{{Name: r.interner.Name(d.Tool), Source: digest.Ran, Failed: d.Failed}}
	}
	decodeThread(d, a.Get(attributeThread).Str)
	return d
}

func (r *Reader) call() *digest.Call {
	a := r.found
	call := &digest.Call{
		ResponseID: digest.CopyID(a.Get(attributeResponseID).Text()),
		Finish:     genai.Finish(r.interner.Text(a.Get(attributeFinish).Str)),
		ReplyLoss:  genai.Loss(r.interner.Text(a.Get(attributeReplyLoss).Str)),
		MaxTokens:  countOf(a.Get(attributeMaxTokens)),
		ToolCalls:  int32(min(countOf(a.Get(attributeToolCalls)).Value(), math.MaxInt32)),
		Prompt:     r.prompt(),
	}
	call.Usage.Basis = genai.Basis(r.interner.Text(a.Get(attributeBasis).Str))
	for _, field := range usageFields {
		*field.in(&call.Usage) = countOf(a.Get(field.key))
	}
	call.Usage.StatedUSD = genai.DollarsOf(a.Get(attributeStatedUSD).Text())
	if text := a.Get(attributePasses).Str; text != "" {
		if call.Usage.Passes = new(genai.Passes); json.Unmarshal([]byte(text), call.Usage.Passes) != nil {
			*call.Usage.Passes = nil // The counts are then a sum of passes that are not known.
		}
	}
	if text := a.Get(attributeExtras).Str; text != "" {
		var extras genai.Extras
		if json.Unmarshal([]byte(text), &extras) != nil {
			extras = genai.Extras{AnsweredTier: "unreadable"} // No price is known for that.
		}
		call.Usage.Extras = extras.Kept()
	}
	names := listOf(a.Get(attributeFlags))
	for _, known := range flagNames {
		if slices.Contains(names, known.name) {
			call.Flags |= known.flag
		}
	}
	if call.Prompt != nil {
		call.Offered = call.Prompt.Tools
	}
	return call
}

// prompt returns nil unless every part that is there can be read.
func (r *Reader) prompt() *digest.Prompt {
	system, ok := digest.ParseBlock(r.found.Get(attributePromptSystem).Str)
	if !ok {
		return nil
	}
	var first int32
	if r.blocks, first, ok = decodeChain(r.blocks[:0], r.found.Get(attributePromptMessages).Str); !ok {
		return nil
	}
	prompt := &digest.Prompt{System: system, Last: r.interner.Chain(r.blocks, first, nil)}
	if text := r.found.Get(attributePromptTools).Str; text != "" {
		if prompt.Tools = r.interner.ParseToolList(text); prompt.Tools == nil {
			return nil
		}
	}
	return prompt
}

func (r *Reader) finding(keys *layerKeys) digest.Finding {
	a := r.found
	f := digest.Finding{LayerInfo: keys.LayerInfo, Result: layers.Result{Verdict: layers.Verdict(a.Get(keys.verdict).Text())}}
	if f.Verdict == "" {
		return f
	}
	f.Kind, f.Reason, f.Tool = layers.Kind(a.Get(keys.kind).Str), a.Get(keys.reason).Text(), a.Get(keys.tool).Text()
	kindKnown := f.Kind == layers.Exact || f.Kind == layers.Lossy || f.Kind == layers.Advice
	switch {
	case !f.Verdict.Worse(""), f.Verdict == layers.Repaired && !kindKnown:
		// A repair of unknown kind can be counted neither as usable nor as not.
		return digest.Finding{LayerInfo: keys.LayerInfo, Result: digest.Unchecked(reasonBadRecord)}
	case f.Verdict != layers.Repaired:
		f.Kind = ""
	}
	if f.Reason == "" && (f.Verdict == layers.Rejected || f.Verdict == layers.Unchecked) {
		f.Reason = string(genai.NotRecorded)
	}
	f.Operators, f.Skipped = listOf(a.Get(keys.operators)), listOf(a.Get(keys.skipped))
	index := listOf(a.Get(keys.evidence))
	for _, entry := range index[:min(len(index), limitFacts)] {
		if fact, ok := readFact(a, keys, entry); ok && (!fact.Content || r.Codec.withContent) {
			f.Evidence = append(f.Evidence, fact)
		}
	}
	return f
}

// readFact reads the fact that one entry of a layer's evidence attribute names.
func readFact(a span.Attributes, keys *layerKeys, entry string) (fact layers.Fact, ok bool) {
	entry, fact.Content = strings.CutSuffix(entry, typeContent)
	fact.Name, _, _ = strings.Cut(entry, ":")
	value := a.Get(keys.prefix + fact.Name)
	switch entry[len(fact.Name):] {
	case typeCount:
		fact.Count, ok = value.Integer()
	case typeText:
		fact.Text, ok = value.Str, value.Str != "" && len(value.Str) <= LimitFactBytes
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
