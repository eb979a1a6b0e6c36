package timeline

import "github.com/spanmend/spanmend/internal/judge/digest"

// Options says how the spans of a conversation reach its timeline, and so what the layers can rely on.
type Options struct {
	// MaxBytes caps Size. Zero means no cap.
	MaxBytes int
	// Inline says that spans are folded as they arrive, so any may be late, lost or sent again.
	// Otherwise they are all that there is, in the order of Order.
	Inline bool
	// Sampled says that some of the conversation's spans are known to have been left out.
	Sampled bool
	// Unordered says that the spans' times do not show in which order they ran.
	Unordered bool
	// Forgotten says that earlier state of this conversation may have been let go.
	Forgotten bool
	// Window returns a model's context window in tokens, or 0 if it is unknown. It may be nil.
	Window func(provider, model string) int64
}

// A Conversation is what the layers may know of the conversation so far.
type Conversation struct {
	Options
	// Threads has the one that was active last at its end.
	Threads []*Thread
	// LatestEnd is the latest end of any span before the present one.
	LatestEnd int64
	// latestStart is their latest start. A span that ended by then is late.
	latestStart int64
	// States has what the layers keep of the whole conversation. They may be let go at any time, and Forgotten then says so.
	States States
	// Habits is what is known, in-line, of the application as a whole.
	Habits Habits
}

// Complete reports whether every span before the present one has been seen.
func (c *Conversation) Complete() bool { return !c.Inline && !c.Sampled }

// An Event is one span at its place in the conversation.
type Event struct {
	*Conversation
	Digest *digest.Digest
	// Duplicate is true for a second record of a call or a tool run. It has no Thread.
	Duplicate bool
	// Delegated is true if the span, or the record that it duplicates, is a sub-agent's.
	Delegated bool
	// Thread is set for a call, and for a tool run unless that is an Orphan.
	// For a call it still stands as it did before that call's reply.
	Thread   *Thread
	Relation Relation
	// Steps has the steps that ended with this span, or that only this call's history shows.
	Steps []digest.Step
	// ReplyKey identifies the call's reply in the conversation. PreviousReplyKey is that
	// of the reply which the call's history goes on from, or 0 if that reply was not seen.
	ReplyKey, PreviousReplyKey uint64
}

// A Relation says how a span joins its thread. A larger one is better evidence.
type Relation uint8

// The relations.
const (
	// Starts: nothing came before it.
	Starts Relation = iota
	// Orphan: it goes on from something that was not seen.
	Orphan
	// Skips: it has the thread's first messages, but does not go on from its latest call.
	Skips
	// Sibling: only its trace, parent and agent say that it belongs there.
	Sibling
	// Retries: it repeats the thread's latest request.
	Retries
	// Follows: its history goes on from the thread's latest reply, or that reply asked for this tool run.
	Follows
)
