package usability

import (
	"cmp"

	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/internal/span"
)

// clues are what a span and its conversation show of why it was not judged.
type clues struct {
	genai.Clues
	// recorded is true if the processor made the verdict. sampled and gap are the conversation's.
	recorded, sampled, gap bool
}

// A clueFinder gives the clues for the spans of one conversation.
type clueFinder struct {
	c        *tables.Conversation
	recorded bool
	// calls and contentOn, which is keyed by dialect, are filled when they are first needed.
	calls     map[span.ID]*tables.Call
	contentOn map[string]bool
}

// of names a dialect only for a model call. A tool's span often comes from another library, and its row does not say which.
func (f *clueFinder) of(id span.ID) clues {
	if f.calls == nil {
		f.calls, f.contentOn = make(map[span.ID]*tables.Call, len(f.c.Calls)), map[string]bool{}
		for i := range f.c.Calls {
			call := &f.c.Calls[i]
			f.calls[call.Span], f.contentOn[call.Dialect] = call, f.contentOn[call.Dialect] || showsContent(call)
		}
	}
	found := clues{recorded: f.recorded, sampled: f.c.Sampled(), gap: f.c.Gap}
	if call := f.calls[id]; call != nil {
		found.Clues = genai.Clues{Dialect: call.Dialect, ContentOn: f.contentOn[call.Dialect], Finish: call.Finish}
	}
	return found
}

// showsContent reports whether a call's span holds a prompt or a reply, even one that could not be used.
func showsContent(call *tables.Call) bool {
	switch call.ReplyLoss {
	case genai.Unreadable, genai.CutBySDK, genai.TooLarge:
		return true
	}
	return call.Prefix.Messages.Value() > 0 || call.Outcome == tables.Usable || call.Outcome == tables.Unusable
}

// remedies says what to change for the reasons and skipped checks that have one remedy whatever the clues.
var remedies = map[string]string{
	"schema":               "record the schema, or supply it under schemas in the configuration",
	"syntax":               "have the edit tool parse its result: spanmend parses only whole Go, JSON and YAML files",
	"subject-unclear":      "have the agent ask for leave in a question of its own that names the action",
	"impossible-times":     "record each span's start and end in Unix nanoseconds",
	"revisable-elsewhere":  "judge the archive afresh, where every agent's revisions are seen",
	"overload":             "raise batch_deadline, add collectors, or judge the archive afresh",
	"verdict-not-recorded": "put the repair processor in the pipeline, and let repair.* through redaction",
	"verdict-unreadable":   "let repair.* through redaction unmasked",
	"file-not-shown":       "record input messages, and name the tools that read files under code",
	"not-applied":          "nothing: the edit was refused or stopped for a cause outside it",
	"cancelled":            "nothing: the caller gave up before the reply was whole",
	"errored":              "nothing: an error ended the reply before it was whole",
	"internal-error":       "report it as a fault in spanmend, with the span",
}

func (c clues) remedy(layer digest.Layer, code string) string {
	switch code {
	case "schema", "syntax":
		if c.Dialect == genai.DialectSessionLog {
			return "nothing: a log has no schemas and few whole files, so the agent's own check stands in"
		}
	case "gap", "history-incomplete", "out-of-order":
		return c.remedyForHistory()
	case "not-observable":
		if c.Dialect == "openinference" {
			return "let OpenInference record the provider's own request and response, or upgrade it"
		}
		return "use an instrumentation that records signatures, such as OpenInference"
	}
	page := "docs/layers/" + string(layer) + ".md"
	if layer == wholeReply {
		page = "docs/dialects.md"
	}
	return cmp.Or(remedies[code], genai.Remedy(genai.Loss(code), c.Clues), "see "+page)
}

// remedyForHistory is for a rule that needed earlier steps, and did not have them all.
func (c clues) remedyForHistory() string {
	switch {
	case c.sampled:
		return "keep whole conversations when sampling"
	case c.gap:
		return "the history shows steps that have no span: read all the conversation's files together, and look for spans that were dropped or have another conversation id"
	case c.recorded:
		return "send each conversation to one collector, or judge the archive afresh"
	}
	return "the spans do not show all that the earlier steps did: record each tool run with its arguments and result, and each call's whole history"
}
