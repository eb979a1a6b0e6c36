// Package digest holds what is kept of one GenAI span once its content is let
// go: ids, times, names, token counts, hashes, and each layer's Finding. It is
// plain data, and knows no layer by name.
//
// Package extract fills a Digest, the layers add their findings and notes, and
// package timeline places it in its conversation. An Interner makes the copies
// of strings, findings and prompts that digests share, so that none of them
// points into a span. Merge combines two records of one call.
package digest

import (
	"cmp"

	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/span"
)

// A Digest is all that is kept of one GenAI span. It holds no content unless
// the configuration asks for content in evidence.
type Digest struct {
	span.Key
	Parent span.ID
	// Start and End place the span among others. If it is Untimed they serve for nothing else.
	Start, End int64
	*Origin
	// Conversation is the id on the span itself, or "".
	Conversation string
	Kind         genai.Kind
	Failed       bool
	Cancelled    bool
	// Untimed is true if the span's times are impossible.
	Untimed bool
	// Recorded is true if the findings were read from the span's repair.* attributes. No layer judges it again.
	Recorded bool
	// SampleRate is the share of traces kept, as the trace state gives it, or 0 if it gives none.
	SampleRate float32
	// Size is the bytes of a tool run's result, or of a reply without its reasoning. It is 0 if they are not known, or SizeOfPicture.
	Size int32
	// Failure is the FailureHash of the span's error, or 0.
	Failure uint64
	// ContentHash covers the reply, or a tool run's arguments and result.
	ContentHash uint64
	// Scopes has hashes of the instrumentations that recorded the span, the larger first, or zeros.
	Scopes [2]uint32
	// Call is set for a model call, and for any other span that reports usage.
	Call *Call
	// Steps has a tool run's one step. For a call it has the latest steps of its history, then those that it asks for.
	Steps []Step
	// Findings are in the order of their layers and may be shared: replace them, never change them.
	Findings []*Finding
	Notes    []Note

	// The rest is set when the digest is folded into its conversation's timeline.

	// First is a hash that a span shares with its copies, and with the duplicate records of its call that were recognised.
	First uint64
	// Turn is the number of the conversation's turn, from 1.
	Turn int32
	// Gap is true if steps that came before this one were not seen.
	Gap bool
	// Repeat is true for a span that was sent again, and for a duplicate record of a call.
	Repeat bool
}

// SizeOfPicture is the Size of a result that holds a picture, where messages are labelled.
const SizeOfPicture = -1

// An Origin holds the names that many spans have in common. Digests point to a shared copy, which must not be changed.
type Origin struct {
	Service, Version            string
	Dialect, Operation          string
	Agent                       string
	Provider, Server            string
	RequestModel, ResponseModel string
	// Tool is the name of the tool that a tool run executed.
	Tool string
	// Rules is the repair.rules under which the verdicts were made.
	Rules string
}

// Model returns the model that answered, or else the one that was asked for.
func (o *Origin) Model() string { return cmp.Or(o.ResponseModel, o.RequestModel) }

// FromLog reports whether the span was made of a coding agent's log. Such a call has no Prompt, and its Position comes from span ids.
func (o *Origin) FromLog() bool { return o != nil && o.Dialect == genai.DialectSessionLog }

func (o *Origin) fields() [11]*string {
	return [...]*string{
		&o.Service, &o.Version, &o.Dialect, &o.Operation, &o.Agent, &o.Provider,
		&o.Server, &o.RequestModel, &o.ResponseModel, &o.Tool, &o.Rules,
	}
}

// ParentDefaults is what an agent's or a workflow's span says about the model calls below it.
type ParentDefaults struct {
	Agent string
	// WantsJSON is true if structured output was asked for. OutputSchema is its JSON Schema, if recorded.
	WantsJSON    bool
	OutputSchema string
}

// ParentDefaults returns what the span says that could change the verdicts on the calls below it. It is false for most spans.
func (d *Digest) ParentDefaults() (ParentDefaults, bool) { return NoteOf[ParentDefaults](d) }

// OwnsCalls reports whether the calls below the span take their defaults from it or from nobody:
// a call that a tool or another agent makes takes none from a span further out.
func (d *Digest) OwnsCalls() bool {
	_, hasDefaults := d.ParentDefaults()
	return hasDefaults || d.Kind == genai.ToolRun || d.Kind == genai.Container && d.Agent != ""
}
