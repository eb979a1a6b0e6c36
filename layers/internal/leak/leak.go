// Package leak finds leaked tool calls: those that a model wrote into its text or its reasoning, in the
// model's own format, and that no server parsed.
//
// Find takes two steps. The scanner (scan.go) looks for groups of calls wherever one could start. It tries each
// reader in the formats table (format_*.go), all of which move one cursor (cursor.go) over tags and delimiters
// (tag.go) and XML-like parameters (parameters.go), and it notices a last call that was cut off (truncated.go).
// Tokens and tags of no known format (marker.go) beside a tool's name make a group too, which cannot be read (unknown.go).
// Then the prose around each group decides whether the model makes the calls or only talks about them
// (intent.go, phrases.go).
//
// Swallowed (swallowed.go) finds the opposite fault: a call's markup that a parser left inside one of its values.
//
// A new format is one file and one line in the formats table, with its tokens in the delimiters table of tag.go.
package leak

import (
	"strings"

	"github.com/spanmend/spanmend/layers/internal/lenient"
)

// LimitCalls is the most calls in one reply that are judged.
const LimitCalls = 1000

// formats is tried in order. A reader that returns true has added at least one call and moved past it.
var formats = [...]struct {
	name string
	read func(*cursor) bool
}{
	{"json", readJSON},
	{"function_tag", readFunctionTag},
	{"invoke", readInvoke},
	{formatElement, readElementCall},
	{formatToolTag, readToolTag},
	{"xtml", readXTML},
	{"harmony", readHarmony},
	{"deepseek", readDeepSeek},
	{"kimi", readKimi},
	{"gemma", readGemma},
	{"mistral", readMistral},
	{"glm", readGLM},
	{"react", readReAct},
	{"pythonic", readPythonic},
}

// A Call is a call as it was written. One that is too broken to show a name has none.
type Call struct {
	Name      string
	Arguments lenient.Parsed
	// Format is the name of the format, or "" if only its delimiters were there.
	Format string
	// Raw is the text of the group of calls that holds this one.
	Raw string
	// Marked is true if tokens that exist only for calls, such as <tool_call>, show it to be one.
	Marked bool
	// AutoClosed is true if a closing brace was missing outside the arguments, where nothing can have been lost.
	AutoClosed bool
	// EndInferred is true if a value had no closer, and was taken to end at the next tag.
	EndInferred bool
	InReasoning bool
}

// Tools is the tools on offer.
type Tools interface {
	// Lists reports whether a tool has this very name, and Matches whether one has it in any spelling.
	Lists(name string) bool
	Matches(name string) bool
	// Takes reports whether a tool declares the parameter, and whether its schema is known and declares any.
	Takes(tool, parameter string) (declared, known bool)
}

// Find returns the calls that a reply makes in its text or, if the text has no answer, those that its
// reasoning ends with. tools is nil if no tool list is known.
// Past a limit, the result is one nameless call whose Fault is TooLarge.
func Find(text, reasoning string, tools Tools) []Call {
	if text == "" && reasoning == "" {
		return nil
	}
	s := scanner{cursor: cursor{Finder: lenient.Finder{Text: text}, tools: tools}}
	s.scan()
	if s.count > 0 || s.answered || strings.TrimSpace(text[s.answerAt:]) != "" {
		return s.madeCalls()
	}
	if strings.TrimSpace(s.thought) != "" {
		reasoning = s.thought
	}
	s = scanner{cursor: cursor{Finder: lenient.Finder{Text: reasoning}, tools: tools}, inReasoning: true}
	s.scan()
	return s.madeCalls()
}
