// Package think recognises the tags in which models leave their reasoning in a reply's text.
package think

import "strings"

var tags = [...]struct {
	open, close string
	// orphan is true if a chat template may supply the opener, so that a reply has only the closer.
	orphan bool
}{
	{"<think>", "</think>", true},
	{"<thinking>", "</thinking>", true},
	{"<thought>", "</thought>", false},
	{"<reasoning>", "</reasoning>", false},
	{"<scratchpad>", "</scratchpad>", false},
	{"<scratch_pad>", "</scratch_pad>", false},
	{"<seed:think>", "</seed:think>", true},
	{"<mm:think>", "</mm:think>", true},
	{"[THINK]", "[/THINK]", true},
	{"<|START_THINKING|>", "<|END_THINKING|>", true},
	{"<|open|>think<|sep|>", "<|close|>think<|sep|>", true},
	{"<|channel>thought", "<channel|>", true},
	{"<|channel|>analysis<|message|>", "<|end|>", false},
}

// A Block is a stretch of reasoning.
type Block struct {
	Body string
	// End is the offset after the block.
	End int
	// Open is true if the text ends inside the block.
	Open bool
	// Orphan is true if the block had no opener, so that all of the text before End is reasoning.
	Orphan bool
}

// At returns the block that opens at the given offset, or whose orphan closer is there.
// Every tag starts with "<" or "[". A tag right after a backtick is being talked about.
func At(text string, at int) (Block, bool) {
	rest := text[at:]
	if len(rest) < 2 || at > 0 && text[at-1] == '`' {
		return Block{}, false
	}
	for i := range tags {
		tag := &tags[i]
		if rest[1] == tag.open[1] && strings.HasPrefix(rest, tag.open) {
			body, after, closed := strings.Cut(rest[len(tag.open):], tag.close)
			return Block{Body: body, End: len(text) - len(after), Open: !closed}, true
		}
		if tag.orphan && rest[1] == tag.close[1] && strings.HasPrefix(rest, tag.close) {
			return Block{Body: text[:at], End: at + len(tag.close), Orphan: true}, true
		}
	}
	return Block{}, false
}
