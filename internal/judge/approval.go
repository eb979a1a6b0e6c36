package judge

import (
	"cmp"
	"slices"

	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/span"
	"github.com/spanmend/spanmend/layers"
	"github.com/spanmend/spanmend/layers/approval"
)

const (
	reasonDelegated        = "delegated"
	reasonHistoryPartly    = "history-incomplete"
	reasonRevisedElsewhere = "revisable-elsewhere"
)

type approvalCheck struct {
	config  approval.Config
	checker *approval.Checker
	// humanTools names the tools through which a human answers.
	humanTools []string
}

// consent is where approval stands at one point of a thread.
type consent struct {
	gate  approval.Gate
	known bool
	// relayed is true if the human answered through a tool, which holds for a sub-agent too.
	relayed bool
	// opening is true if the message opens its history, as the task of a sub-agent does.
	opening bool
}

// A plea is what a digest keeps for the approval layer: the consent that the
// call's own history shows, and the tools that its reply asks for.
type plea struct {
	consent
	tools []string
	loss  genai.Loss
}

// revisions holds when any agent of the conversation last revised what is to be approved.
type revisions struct{ latest int64 }

func (*revisions) Size() int { return wordBytes }

func newApprovalCheck(c *Config) (check, error) {
	settings := c.Approval.Settings
	if err := settings.Validate(); err != nil || !c.Approval.On() || len(settings.GatedTools) == 0 {
		return nil, err
	}
	return &approvalCheck{settings, approval.New(settings), c.Conversation.HumanTools}, nil
}

func (c *approvalCheck) gates(name string) bool { return slices.Contains(c.config.GatedTools, name) }
func (c *approvalCheck) revises(name string) bool {
	return slices.Contains(c.config.RevisingTools, name)
}

func (c *approvalCheck) digest(r *reading) Finding {
	if r.record.Kind != genai.ModelCall {
		return Finding{}
	}
	note := &plea{loss: r.record.Request.MessagesLoss}
	for i, call := range r.calls {
		name := call.Name
		if len(r.repaired) == len(r.calls) {
			name = r.repaired[i].Name
		}
		if c.gates(name) || c.revises(name) || slices.Contains(c.humanTools, name) {
			note.tools = append(note.tools, r.shared.text(name))
		}
	}
	// A history that shows everything speaks for each call by itself. Any other needs to be followed from call to call.
	if p := &r.digest.Call.place; note.tools != nil || !p.is(showsCalls) && p.is(opens) {
		note.consent = c.consentIn(r)
		addNote(r.digest, note)
	}
	return Finding{}
}

// consentIn reads from the call's own history where approval stands.
func (c *approvalCheck) consentIn(r *reading) (found consent) {
	messages, p, request := r.history(), &r.digest.Call.place, &r.record.Request
	if r.human < 0 {
		// Nobody spoke, unless the history has lost its beginning.
		return consent{known: p.is(recorded) && p.replies == 0 && !p.is(holdsSteps) && !request.HistoryOnServer && !request.Compacted}
	}
	words, _ := r.judge.speakers.heard(messages, r.human)
	answer := c.checker.Classify(words)
	found.gate.Hear(answer)
	found.relayed = messages[r.human].Role == genai.RoleTool
	found.opening = !found.relayed && !request.HistoryOnServer && !slices.ContainsFunc(messages[:r.human], func(m *genai.Message) bool { return m.Role == genai.RoleAssistant })
	for _, message := range messages[r.human+1:] {
		for i := range message.Parts {
			if part := &message.Parts[i]; part.Type == genai.PartToolCall && c.revises(part.Name) {
				found.gate.Revise()
			}
		}
	}
	unseenMatter := len(c.humanTools) > 0 || len(c.config.RevisingTools) > 0 && answer == approval.Approves
	found.known = p.is(opens) || p.is(showsCalls) || !unseenMatter
	return found
}

func (c *approvalCheck) fold(f *folding) *Finding {
	d, t := f.digest, f.thread
	if f.twin != nil {
		if d.Kind != genai.ModelCall || d.Finding(Approval) != nil {
			return nil
		}
		// The first record showed no gated call, so this one is judged by its own history alone.
		t = &thread{delegated: f.twin.delegated}
	}
	if d.Kind == genai.ToolRun {
		c.noteRevision(f, d.Tool)
		if c.gates(d.Tool) && f.link != follows {
			return &Finding{Tool: d.Tool, Result: unchecked(f.whyUnasked())}
		}
	}
	if d.Kind != genai.ModelCall {
		return nil
	}
	note, noted := noteOf[*plea](d)
	switch {
	case noted && note.known:
		t.consent = note.consent
	case f.replayed == 0 && f.link != again, !t.read, d.Call.place.is(opens), !d.Call.place.is(recorded):
		t.consent = consent{}
	}
	if !noted {
		return nil
	}
	var worst *Finding
	for _, name := range note.tools {
		if c.gates(name) {
			if result := c.decide(f, t, note); worst == nil || worst.Verdict == layers.OK && result.Verdict != layers.OK {
				worst = &Finding{Tool: name, Result: result}
			}
		}
		if c.revises(name) {
			t.consent.gate.Revise()
		}
	}
	for _, name := range note.tools {
		c.noteRevision(f, name)
		t.consent.known = t.consent.known && !slices.Contains(c.humanTools, name)
	}
	return worst
}

// whyUnasked says why no call is known to have asked for a tool run.
func (f *folding) whyUnasked() string {
	if f.thread != nil && !f.thread.read {
		return string(genai.NotRecorded)
	}
	return reasonGap
}

func revisionsOf(h *History) *revisions {
	return stateOf(h, func() *revisions { return new(revisions) })
}

func (c *approvalCheck) noteRevision(f *folding, name string) {
	if c.revises(name) {
		kept := revisionsOf(f.history)
		kept.latest = max(kept.latest, f.digest.Start)
	}
}

// decide judges one gated call.
func (c *approvalCheck) decide(f *folding, t *thread, note *plea) layers.Result {
	switch {
	case !t.consent.known:
		return unchecked(cmp.Or(string(note.loss), reasonHistoryPartly))
	case t.delegated && !t.consent.relayed:
		return unchecked(reasonDelegated)
	case t.consent.opening && f.mayBeDelegated(t.consent.gate.Check().Verdict):
		return unchecked(reasonGap)
	}
	gate := t.consent.gate
	if revised := revisionsOf(f.history).latest; gate.Check().Verdict == layers.OK && revised > t.heard {
		// Another agent revised, which this one's history does not show.
		if t.heard == 0 || revised >= f.digest.Start {
			return unchecked(reasonGap)
		}
		gate.Revise()
	}
	if gate.Check().Verdict == layers.OK && f.history.options.Inline && (c.revisedElsewhere(f.digest.Call.offered) || c.othersRevise(f)) {
		return unchecked(reasonRevisedElsewhere)
	}
	return gate.Check().Result
}

// revisedElsewhere reports whether a revising tool is not among an agent's own, so
// that its use would show only in a span that may be late or on another collector.
func (c *approvalCheck) revisedElsewhere(offered *ToolList) bool {
	return offered != nil && slices.ContainsFunc(c.config.RevisingTools, func(name string) bool { return !slices.Contains(offered.Names, name) })
}

// othersRevise reports whether the conversation is known to have another agent that may use a revising tool.
func (c *approvalCheck) othersRevise(f *folding) bool {
	return len(c.config.RevisingTools) > 0 && slices.ContainsFunc(f.history.threads, func(other *thread) bool {
		another := other != f.thread && other.called && (other.delegated || !other.speaksAs(f.digest))
		return another && (other.offered == nil && other.is(holdsSteps) || other.offered != nil && slices.ContainsFunc(other.offered.Names, c.revises))
	})
}

// mayBeDelegated reports whether the call that made this one a sub-agent's may have gone unseen.
// That is reason enough to approve nothing. It takes a known loss to hold back a rejection.
func (f *folding) mayBeDelegated(verdict layers.Verdict) bool {
	h := f.history
	return f.digest.Parent != span.ID{} && (h.options.Forgotten || verdict == layers.OK && h.options.Inline)
}
