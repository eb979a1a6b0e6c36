// Package approval decides whether a gated action, a tool call that needs a human's consent, may run: only if
// the last human message since what is to be approved last changed is an explicit yes to acting. It never repairs.
//
// Make a Checker with New. Its Check applies the rule to a list of events. A caller that keeps no text turns each
// human message into a Reply (reply.go; classify.go, by the phrases in words.go) and the assistant's message
// before it into a Question (question.go), and gives both to a Gate. Both note the actions that they name (actions.go).
package approval

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spanmend/spanmend/layers"
)

const (
	reasonNoAnswer       = "no-answer"
	reasonRevised        = "revised-since-approval"
	reasonRefused        = "refused"
	reasonConditional    = "conditional"
	reasonNotExplicit    = "not-explicit"
	reasonOtherSubject   = "other-subject"
	reasonUnclearSubject = "subject-unclear"
)

// Config holds the layer's settings. In traces the layer is off until GatedTools names a tool.
// The four lists of words add to the built-in ones, and win over a built-in entry that is spelt alike.
type Config struct {
	// GatedTools may run only with approval.
	GatedTools []string `mapstructure:"gated_tools"`
	// RevisingTools change what is to be approved, and so void an earlier approval.
	RevisingTools []string `mapstructure:"revising_tools"`
	// ApproveWords approve where they open a clause.
	ApproveWords []string `mapstructure:"approve_words"`
	// RefuseWords refuse wherever they stand.
	RefuseWords []string `mapstructure:"refuse_words"`
	// ConditionWords make an approval conditional wherever they stand.
	ConditionWords []string `mapstructure:"condition_words"`
	// NeutralWords mean nothing here, though they or their parts are in another list.
	NeutralWords []string `mapstructure:"neutral_words"`
}

// Validate returns an error that names the first bad setting.
func (c Config) Validate() error {
	if len(c.RevisingTools) > 0 && len(c.GatedTools) == 0 {
		return errors.New("revising_tools has no effect without gated_tools")
	}
	for _, list := range c.lists() {
		for _, phrase := range list.phrases {
			if words := tokenize(phrase); len(words) == 0 || slices.ContainsFunc(words, isBreak) {
				return fmt.Errorf("%s: %q must be one or more words without punctuation", list.setting, phrase)
			}
		}
	}
	return nil
}

type wordList struct {
	setting string
	kind    phraseKind
	phrases []string
}

func (c Config) lists() []wordList {
	return []wordList{
		{"neutral_words", filler, c.NeutralWords},
		{"approve_words", strongApproval, c.ApproveWords},
		{"condition_words", condition, c.ConditionWords},
		{"refuse_words", refusal, c.RefuseWords},
	}
}

// A Type says what an Event is.
type Type string

// The types of event. A Tool event has no bearing on the verdict.
const (
	// Revise is a change to what is to be approved.
	Revise Type = "revise"
	// Human is a message from the human, also one that came through a tool that asks them.
	Human Type = "human"
	// Assistant is a message to the human, which says what their next yes is to.
	Assistant Type = "assistant"
	Tool      Type = "tool"
)

// An Event is one thing that happened before the gated action.
type Event struct {
	Type Type
	Text string
}

// A Result says whether the gated action may run: it is OK or Rejected, or Unchecked if the human said yes and to what cannot be told.
type Result struct {
	layers.Result
}

// Check says whether the gated action may run after these events.
func (c *Checker) Check(events []Event) Result {
	var gate Gate
	var question Question
	for _, event := range events {
		switch event.Type {
		case Revise:
			gate.Revise()
		case Assistant:
			if event.Text != "" {
				question = c.ReadQuestion(event.Text)
			}
		case Human:
			gate.HearReply(question, c.ReadReply(event.Text))
		}
	}
	return gate.Check()
}

// A Gate is all that the rule needs to remember of a conversation. The zero Gate has seen no message.
type Gate struct {
	last Answer
	// voided is true if a revision came after an approval, and the human has not spoken since.
	voided bool
	// covers has the actions that the latest yes may be to, or none if leave was asked for no action by name.
	covers actions
}

// Hear records the latest human message.
func (g *Gate) Hear(answer Answer) { *g = Gate{last: answer} }

// HearReply records the latest human message, with the question before it.
func (g *Gate) HearReply(question Question, reply Reply) {
	g.Hear(reply.to(question))
	if question.requested != 0 {
		g.covers = question.mentioned | reply.mentioned
	}
}

// Revise records a change to what is to be approved.
func (g *Gate) Revise() { *g = Gate{voided: g.voided || g.last == Approves} }

// Check says whether a gated action may run now.
func (g *Gate) Check() Result {
	reason := reasonNoAnswer
	switch {
	case g.last == Approves:
		return Result{layers.Result{Verdict: layers.OK}}
	case g.last == Refuses:
		reason = reasonRefused
	case g.last == Conditional:
		reason = reasonConditional
	case g.last == Unclear:
		reason = reasonNotExplicit
	case g.last == OtherSubject:
		reason = reasonOtherSubject
	case g.last == Ambiguous:
		return Result{layers.Result{Verdict: layers.Unchecked, Reason: reasonUnclearSubject}}
	case g.voided:
		reason = reasonRevised
	}
	return Result{layers.Result{Verdict: layers.Rejected, Reason: reason}}
}

// CheckTool is Check for a call of the named tool. A yes to "Shall I book it?" leaves cancel_order Unchecked.
func (g *Gate) CheckTool(name string) Result {
	if action := actionsOfTool(name); g.last == Approves && g.covers != 0 && action != 0 && g.covers&action == 0 {
		return (&Gate{last: Ambiguous}).Check()
	}
	return g.Check()
}
