package judge

import (
	"strings"

	"github.com/spanmend/spanmend/internal/genai"
)

// A place says, in hashes, where a call stands in its conversation. A hash is 0 where its content is unknown.
type place struct {
	// request covers the whole history, and before the history that its latest reply answered.
	request, before uint64
	// root covers the history up to its first human message, and human is its latest human message alone.
	root, human uint64
	// prior names the latest reply in the history, and reply the call's own, in the same way.
	prior, reply uint64
	// replies counts the model's replies in the history.
	replies int32
	traits  traits
}

// traits are yes-or-no facts about a history.
type traits uint8

const (
	// recorded: the history was recorded whole.
	recorded traits = 1 << iota
	// opens: a human has spoken since the model's latest reply.
	opens
	// holdsSteps: the history holds a tool call or a result, so it is no mere greeting.
	holdsSteps
	// showsCalls: the history is all there is, with tool calls and results as they were sent.
	showsCalls
	// wholeTurn: the digest's steps reach back to the start of the turn.
	wholeTurn
	// replays: the call goes on with a tool loop, so it must send signed reasoning back.
	replays
	// showsSignatures: the span would show a signature in the history.
	showsSignatures
)

func (p *place) is(t traits) bool { return p.traits&t != 0 }

func (p *place) set(t traits, yes bool) {
	if yes {
		p.traits |= t
	}
}

// locate works out the call's place from its history, whose chain is in blocks.
func (r *reading) locate(blocks []Block) {
	p, messages, request := &r.digest.Call.place, r.history(), &r.record.Request
	if r.replyLoss == "" {
		p.reply = replyName([]*genai.Message{&r.record.Reply})
	}
	if request.MessagesLoss != "" {
		return
	}
	upTo := func(end int) uint64 {
		if end == 0 {
			return mix(0, 0)
		}
		return blocks[end-1].Hash
	}
	p.request, p.traits = upTo(len(messages)), recorded
	p.set(showsCalls, r.record.Shows.HistoryCalls && !request.HistoryOnServer)

	first, end := 0, 0 // The latest reply is messages[first:end].
	for i, message := range messages {
		switch message.Role {
		case genai.RoleAssistant:
			if i == 0 || end != i {
				first = i
				p.replies++
			}
			end = i + 1
		case genai.RoleTool:
			p.traits |= holdsSteps
		}
	}
	r.latest = messages[first:end]
	if end > 0 {
		p.before, p.prior = upTo(first), replyName(r.latest)
	} else if len(messages) > 0 && messages[0].Role == genai.RoleTool && len(messages[0].Parts) > 0 {
		// The server holds the reply, and only its results are sent.
		p.prior = hashOf(messages[0].Parts[0].ID)
	}

	speaks := func(at int) bool { _, human := r.judge.speakers.heard(messages, at); return human }
	for r.human = len(messages) - 1; r.human >= 0 && !speaks(r.human); {
		r.human--
	}
	opening := 0
	for opening < r.human && !speaks(opening) {
		opening++
	}
	p.root = upTo(min(opening+1, len(messages)))
	if r.human >= 0 {
		p.human = messages[r.human].Hash
		p.set(opens, r.human >= end)
	}
}

// replyName returns a hash that a reply and its copy in a later history most
// likely share, though the copy may have lost its reasoning or been encoded anew.
func replyName(messages []*genai.Message) (name uint64) {
	for _, message := range messages {
		for i := range message.Parts {
			switch part := &message.Parts[i]; {
			case part.Type == genai.PartToolCall && part.ID != "":
				return hashOf(part.ID)
			case part.Type == genai.PartToolCall:
				return mix(hashOf(part.Name), hashOf(part.Text))
			case part.Type == genai.PartText && name == 0:
				name = hashOf(strings.TrimSpace(part.Text))
			}
		}
	}
	return name
}
