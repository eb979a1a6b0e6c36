package judge

import (
	"cmp"
	"regexp"
	"slices"

	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/layers"
	"github.com/spanmend/spanmend/layers/output"
)

type outputCheck struct{ config output.Config }

// factFromSpan names the span whose history held the reply that was judged.
const factFromSpan = "from_span"

var (
	// parserError finds a client's complaint about a reply, and providerError the status of a refused request.
	parserError   = regexp.MustCompile(`(?i)SyntaxError|JSONDecodeError|OutputPars|NoObjectGenerated|ValidationError|structured output|(?:could not|failed to) parse`)
	providerError = regexp.MustCompile(`^[^\d\n]{0,60}\b[45]\d\d\b`)
)

// thrownAway is the note of a call whose reply the client could not parse and did not record.
type thrownAway struct{ schema uint64 }

// An echo is the note of a call whose history ends on a reply that the call's schema can repair.
type echo struct {
	schema  uint64
	finding *Finding
}

func newOutputCheck(c *Config) (check, error) {
	if !c.Output.On() {
		return nil, nil
	}
	return &outputCheck{c.Output.Settings}, nil
}

func (c *outputCheck) digest(r *reading) Finding {
	if r.record.Kind != genai.ModelCall {
		return Finding{}
	}
	request := &r.record.Request
	schema := cmp.Or(request.OutputSchema, r.parent.OutputSchema)
	if schema == "" {
		if at := r.supplied(func(s *supply) bool { return s.Output != "" }); at >= 0 {
			schema = r.judge.schemas[at].Output
		}
	}
	// A reply that calls tools is on its way to the answer, and is not the answer.
	callsTools := r.digest.Call.ToolCalls > 0 || r.record.Finish == genai.FinishToolCalls
	if schema != "" && r.judge.links != nil {
		c.noteEcho(r, schema)
	}
	switch {
	case schema == "" && !request.WantsJSON && !r.parent.WantsJSON, callsTools:
		return Finding{}
	case r.unanswered():
		text := r.record.ErrorType + " " + r.record.ErrorText[:min(len(r.record.ErrorText), failureBytes)]
		if !parserError.MatchString(text) || providerError.MatchString(text) {
			return Finding{}
		}
		addNote(r.digest, thrownAway{hashOf(schema)})
		return Finding{Result: unchecked(cmp.Or(r.replyLoss, genai.NotRecorded))}
	case r.replyLoss != "":
		return Finding{Result: unchecked(r.replyLoss)}
	}
	result := output.Check(output.Reply{Text: r.reply.Text, Cut: r.reply.Cut}, schema, c.config)
	if excused, yes := r.interrupted(result.Result); yes {
		return Finding{Result: excused}
	}
	r.weighEnum(&result.Result, result.Violations)
	return Finding{Result: result.Result}
}

// noteEcho judges the latest reply in the history, because a harness that asks
// again shows the model what it wrote. Only a repairable text is believed to be
// the model's: a stand-in that the application wrote would be valid, or prose.
func (c *outputCheck) noteEcho(r *reading, schema string) {
	if len(r.latest) != 1 || r.latest[0].Size > limitPayload {
		return
	}
	result := output.Check(output.Reply{Text: textOf(r.latest[0], genai.PartText)}, schema, c.config).Result
	if result.Verdict == layers.Repaired {
		result.Evidence = append(slices.Clip(r.screen(result.Evidence)), layers.Fact{Name: factFromSpan, Text: r.span.Span.String()})
		addNote(r.digest, echo{hashOf(schema), r.shared.copyOf(&Finding{Layer: Output, Result: result})})
	}
}

// fold gives a reply that was thrown away the verdict on its echo in the very
// next request. That changes an earlier digest, so it happens only offline.
//
//nolint:unparam // The signature is historyCheck's.
func (c *outputCheck) fold(f *folding) *Finding {
	d, t := f.digest, f.thread
	if t == nil || d.Kind != genai.ModelCall || f.history.options.Inline {
		return nil
	}
	if heard, found := noteOf[echo](d); found && t.unparsed != nil && agree(d.Call.place.before, t.tried) {
		if lost, _ := noteOf[thrownAway](t.unparsed); lost.schema == heard.schema {
			t.unparsed.put(heard.finding)
		}
	}
	t.unparsed = nil
	if _, found := noteOf[thrownAway](d); found {
		t.unparsed = d
	}
	return nil
}
