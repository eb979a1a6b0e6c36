package passes

import (
	"cmp"
	"slices"

	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/internal/judge/extract"
	"github.com/spanmend/spanmend/internal/judge/pass"
	"github.com/spanmend/spanmend/internal/judge/timeline"
	"github.com/spanmend/spanmend/internal/lazy"
	"github.com/spanmend/spanmend/layers"
	"github.com/spanmend/spanmend/layers/output"
)

// Output is the name of the output layer.
const Output digest.Layer = "output"

var outputLayer = Layer{Name: Output, New: newOutputPass, JudgesReply: true}

// outputPass judges a reply that was asked to be JSON.
type outputPass struct{ config output.Config }

// factFromSpan names the span whose history held the reply that was judged.
const factFromSpan = "from_span"

var (
	// parserError finds a client's complaint about a reply, and providerError the status of a refused request.
	parserError   = lazy.Regexp(`(?i)SyntaxError|JSONDecodeError|OutputPars|NoObjectGenerated|ValidationError|structured output|(?:could not|failed to) parse`)
	providerError = lazy.Regexp(`^[^\d\n]{0,60}\b[45]\d\d\b`)
)

// thrownAway is the note of a call whose reply the client could not parse and did not record.
type thrownAway struct {
	digest.IsNote
	schema uint64
}

// quotedReply is the note of a call whose history ends on a reply that the call's schema can repair.
type quotedReply struct {
	digest.IsNote
	schema  uint64
	finding *digest.Finding
}

func newOutputPass(c *Config) (pass.Pass, error) {
	if !c.Output.On() {
		return nil, nil
	}
	return &outputPass{c.Output.Settings}, nil
}

func (c *outputPass) Check(s *pass.Span) digest.Finding {
	if s.Record.Kind != genai.ModelCall {
		return digest.Finding{}
	}
	request := &s.Record.Request
	schema := cmp.Or(request.OutputSchema, s.Parent.OutputSchema)
	if schema == "" {
		if supplied := s.Supplied(func(schemas *pass.Schemas) bool { return schemas.Output != "" }); supplied != nil {
			schema = supplied.Output
		}
	}
	if schema != "" && s.Offline {
		c.noteQuotedReply(s, schema)
	}
	switch {
	case schema == "" && !request.WantsJSON && !s.Parent.WantsJSON:
		return digest.Finding{}
	case s.Digest.Call.AsksForTools():
		return digest.Finding{} // Such a reply is on its way to the answer, and is not the answer.
	case s.Unanswered():
		text := s.Record.ErrorType + " " + s.Record.ErrorText[:min(len(s.Record.ErrorText), digest.ErrorBytes)]
		if !parserError().MatchString(text) || providerError().MatchString(text) {
			return digest.Finding{}
		}
		s.Digest.AddNote(thrownAway{schema: digest.Hash(schema)})
		return digest.Finding{Result: digest.Unchecked(cmp.Or(s.ReplyLoss, genai.NotRecorded))}
	case s.ReplyLoss != "":
		return digest.Finding{Result: digest.Unchecked(s.ReplyLoss)}
	}
	result := output.Check(output.Reply{Text: s.Reply.Text, Cut: s.Reply.Cut}, schema, c.config)
	if excused, yes := s.Interrupted(result.Result); yes {
		return digest.Finding{Result: excused}
	}
	s.AddEnumEvidence(&result.Result, result.Violations)
	return digest.Finding{Result: result.Result}
}

// noteQuotedReply judges the latest reply in the history, because a harness that asks
// again shows the model what it wrote. Only a repairable text is believed to be
// the model's: a stand-in that the application wrote would be valid, or prose.
func (c *outputPass) noteQuotedReply(s *pass.Span, schema string) {
	if len(s.PreviousReply) != 1 || s.PreviousReply[0].Size > extract.LimitPayload {
		return
	}
	result := output.Check(output.Reply{Text: extract.TextOf(s.PreviousReply[0], genai.PartText)}, schema, c.config).Result
	if result.Verdict == layers.Repaired {
		result.Evidence = append(slices.Clip(result.Evidence), layers.Fact{Name: factFromSpan, Text: s.Raw.Span.String()})
		s.Digest.AddNote(quotedReply{schema: digest.Hash(schema), finding: s.Copy(digest.Finding{Result: result})})
	}
}

// Fold gives a reply that was thrown away the verdict on its copy in the very
// next request. That changes an earlier digest, so it happens only offline.
func (c *outputPass) Fold(e *timeline.Event) digest.Finding {
	d, t := e.Digest, e.Thread
	if quoted, found := digest.NoteOf[quotedReply](d); found && t != nil && t.LastCall != nil {
		lost, found := digest.NoteOf[thrownAway](t.LastCall)
		if found && lost.schema == quoted.schema && digest.Agree(d.Call.Position.PreviousRequest, t.LastRequest) {
			t.LastCall.Put(quoted.finding)
		}
	}
	return digest.Finding{}
}
