package passes

import (
	"cmp"
	"slices"
	"unsafe"

	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/internal/judge/pass"
	"github.com/spanmend/spanmend/internal/judge/timeline"
	"github.com/spanmend/spanmend/internal/span"
	"github.com/spanmend/spanmend/layers"
	"github.com/spanmend/spanmend/layers/approval"
)

// Approval is the name of the approval layer.
const Approval digest.Layer = "approval"

var approvalLayer = Layer{Name: Approval, New: newApprovalPass}

const (
	reasonDelegated        = "delegated"
	reasonHistoryPartly    = "history-incomplete"
	reasonRevisedElsewhere = "revisable-elsewhere"
)

// approvalPass checks that a human said yes before each call of a gated tool, and that nothing was revised since.
type approvalPass struct {
	config  approval.Config
	checker *approval.Checker
	// humanTools names the tools through which a human answers.
	humanTools []string
}

// consent is where approval stands at one point of a thread. The approval layer keeps the latest of each thread.
type consent struct {
	gate  approval.Gate
	known bool
	// relayed is true if the human answered through a tool, which holds for a sub-agent too.
	relayed bool
	// opening is true if the message opens its history, as the task of a sub-agent does.
	opening bool
}

func (c *consent) Size() int { return int(unsafe.Sizeof(*c)) }

// Gap forgets a yes that a call which was not seen may have overtaken.
func (c *consent) Gap(gap timeline.Gap) {
	if gap == timeline.CallsMissing {
		*c = consent{}
	}
}

// approvalNote is what a digest keeps for the approval layer: the consent that the
// call's own history shows, and the tools that its reply asks for.
type approvalNote struct {
	digest.IsNote
	consent
	// answer is the human's message, if the question before it is only in the response with the hash answered.
	answer   approval.Reply
	answered uint64
	tools    []string
	loss     genai.Loss
}

// revisions holds when any agent of the conversation last revised what is to be approved.
type revisions struct{ latest int64 }

func (*revisions) Size() int { return int(unsafe.Sizeof(revisions{})) }

func newApprovalPass(c *Config) (pass.Pass, error) {
	settings := c.Approval.Settings
	if err := settings.Validate(); err != nil || !c.Approval.On() || len(settings.GatedTools) == 0 {
		return nil, err
	}
	return &approvalPass{settings, approval.New(settings), c.Conversation.HumanTools}, nil
}

func (c *approvalPass) gates(name string) bool { return slices.Contains(c.config.GatedTools, name) }
func (c *approvalPass) revises(name string) bool {
	return slices.Contains(c.config.RevisingTools, name)
}

func (c *approvalPass) Check(s *pass.Span) digest.Finding {
	if s.Record.Kind != genai.ModelCall {
		return digest.Finding{}
	}
	c.noteQuestion(s)
	note := &approvalNote{loss: s.Record.Request.MessagesLoss}
	for i, call := range s.Calls {
		name := call.Name
		if len(s.Repaired) == len(s.Calls) {
			name = s.Repaired[i].Name
		}
		if c.gates(name) || c.revises(name) || slices.Contains(c.humanTools, name) {
			note.tools = append(note.tools, s.Interner.Text(name))
		}
	}
	// A history that shows everything speaks for each call by itself. Any other needs to be followed from call to call.
	if p := &s.Digest.Call.Position; note.tools != nil || !p.Has(digest.ShowsCalls) && p.Has(digest.OpensTurn) {
		note.consent = c.consentIn(s, note)
		s.Digest.AddNote(note)
	}
	return digest.Finding{}
}

// consentIn reads from the call's own history where approval stands. If the question is not there, the answer goes into the note.
func (c *approvalPass) consentIn(s *pass.Span, note *approvalNote) (found consent) {
	messages, p, request := s.History(), &s.Digest.Call.Position, &s.Record.Request
	if s.Human < 0 {
		// Nobody spoke, unless the history has lost its beginning.
		return consent{known: p.Has(digest.HistoryRecorded) && p.Replies == 0 && !p.Has(digest.HasSteps) && !request.HistoryOnServer && !request.Compacted}
	}
	reply := c.checker.ReadReply(s.HumanWords())
	question, shown := c.questionBefore(s)
	found.gate.HearReply(question, reply)
	if !shown && p.Has(digest.OpensTurn) && request.PreviousResponseID != "" {
		note.answer, note.answered = reply, digest.Hash(request.PreviousResponseID)
	}
	approves := found.gate.Check().Verdict == layers.OK
	found.relayed = messages[s.Human].Role == genai.RoleTool
	found.opening = !found.relayed && !request.HistoryOnServer && !slices.ContainsFunc(messages[:s.Human], func(m *genai.Message) bool { return m.Role == genai.RoleAssistant })
	for _, message := range messages[s.Human+1:] {
		for i := range message.Parts {
			if part := &message.Parts[i]; part.Type == genai.PartToolCall && c.revises(part.Name) {
				found.gate.Revise()
			}
		}
	}
	hiddenCallsMatter := len(c.humanTools) > 0 || len(c.config.RevisingTools) > 0 && approves
	found.known = p.Has(digest.OpensTurn) || p.Has(digest.ShowsCalls) || !hiddenCallsMatter
	return found
}

func (c *approvalPass) Fold(e *timeline.Event) (worst digest.Finding) {
	d, t := e.Digest, e.Thread
	if e.Duplicate {
		if d.Kind != genai.ModelCall || d.Finding(Approval) != nil {
			return worst
		}
		// The first record showed no gated call, so this one is judged by its own history alone.
		t = new(timeline.Thread)
	}
	if d.Kind == genai.ToolRun {
		c.noteRevision(e, d.Tool)
		if c.gates(d.Tool) && e.Relation != timeline.Follows {
			return digest.Finding{Tool: d.Tool, Result: digest.Unchecked(whyUnasked(e))}
		}
	}
	if d.Kind != genai.ModelCall {
		return worst
	}
	note, noted := digest.NoteOf[*approvalNote](d)
	current := timeline.StateOf[consent](t)
	rememberQuestion(e)
	switch {
	case noted && note.known:
		*current = note.consent
		if question, seen := questionIn(e, note.answered); seen {
			current.gate.HearReply(question, note.answer)
		}
	case e.PreviousReplyKey == 0 && e.Relation != timeline.Retries, !t.ReplyRead, d.Call.Position.Has(digest.OpensTurn), !d.Call.Position.Has(digest.HistoryRecorded):
		*current = consent{}
	}
	if !noted {
		return worst
	}
	for _, name := range note.tools {
		if c.gates(name) {
			if result := c.decide(e, name, t.TurnStart, current, note); worst.Verdict == "" || worst.Verdict == layers.OK && result.Verdict != layers.OK {
				worst = digest.Finding{Tool: name, Result: result}
			}
		}
		if c.revises(name) {
			current.gate.Revise()
		}
	}
	for _, name := range note.tools {
		c.noteRevision(e, name)
		current.known = current.known && !slices.Contains(c.humanTools, name)
	}
	return worst
}

// whyUnasked says why no call is known to have asked for a tool run.
func whyUnasked(e *timeline.Event) string {
	if e.Thread != nil && !e.Thread.ReplyRead {
		return string(genai.NotRecorded)
	}
	return pass.ReasonGap
}

func revisionsOf(e *timeline.Event) *revisions {
	return timeline.Keep(&e.States, func() *revisions { return new(revisions) })
}

func (c *approvalPass) noteRevision(e *timeline.Event, name string) {
	if c.revises(name) {
		kept := revisionsOf(e)
		kept.latest = max(kept.latest, e.Digest.Start)
	}
}

// decide judges one gated call.
func (c *approvalPass) decide(e *timeline.Event, tool string, turnStart int64, current *consent, note *approvalNote) layers.Result {
	switch {
	case !current.known:
		return digest.Unchecked(cmp.Or(string(note.loss), reasonHistoryPartly))
	case e.Delegated && !current.relayed:
		return digest.Unchecked(reasonDelegated)
	case current.opening && mayBeDelegated(e, current.gate.Check().Verdict):
		return digest.Unchecked(pass.ReasonGap)
	}
	gate := current.gate
	if revised := revisionsOf(e).latest; gate.Check().Verdict == layers.OK && revised > turnStart {
		// Another agent revised, which this one's history does not show.
		if turnStart == 0 || revised >= e.Digest.Start {
			return digest.Unchecked(pass.ReasonGap)
		}
		gate.Revise()
	}
	if gate.Check().Verdict == layers.OK && e.Inline && (c.revisedElsewhere(e.Digest.Call.Offered) || c.othersRevise(e)) {
		return digest.Unchecked(reasonRevisedElsewhere)
	}
	return gate.CheckTool(tool).Result
}

// revisedElsewhere reports whether a revising tool is not among an agent's own, so
// that its use would show only in a span that may be late or on another collector.
func (c *approvalPass) revisedElsewhere(offered *digest.ToolList) bool {
	return offered != nil && slices.ContainsFunc(c.config.RevisingTools, func(name string) bool { return !slices.Contains(offered.Names, name) })
}

// othersRevise reports whether the conversation is known to have another agent that may use a revising tool.
func (c *approvalPass) othersRevise(e *timeline.Event) bool {
	return len(c.config.RevisingTools) > 0 && slices.ContainsFunc(e.Threads, func(other *timeline.Thread) bool {
		another := other != e.Thread && other.HasCall && (other.Delegated || !other.SameAgent(e.Digest))
		return another && (other.Offered == nil && other.Has(digest.HasSteps) || other.Offered != nil && slices.ContainsFunc(other.Offered.Names, c.revises))
	})
}

// mayBeDelegated reports whether the call that made this one a sub-agent's may have gone unseen.
// That is reason enough to approve nothing. It takes a known loss to hold back a rejection.
func mayBeDelegated(e *timeline.Event, verdict layers.Verdict) bool {
	return e.Digest.Parent != span.ID{} && (e.Forgotten || verdict == layers.OK && e.Inline)
}
