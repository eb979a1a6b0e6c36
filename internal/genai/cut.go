package genai

import (
	"encoding/binary"
	"errors"
	"math/bits"
	"strings"
	"unicode/utf8"

	"github.com/spanmend/spanmend/internal/rawjson"
	"github.com/spanmend/spanmend/internal/span"
)

// lossOf says why content that should be JSON gave err.
func (r *Reader) lossOf(text string, err error) Loss {
	switch {
	case err == nil:
		return ""
	case errors.Is(err, rawjson.ErrLimit):
		return TooLarge
	case errors.Is(err, rawjson.ErrCut) || saysCut(text):
		return CutBySDK
	case r.masks.touch(text):
		return Redacted
	}
	return Unreadable
}

// cutNotes are what instrumentations put at the end of a value that they shorten.
var cutNotes = []string{"...[TRUNCATED", "... [truncated", "...[truncated", "[TRUNCATED - ", "...<truncated"}

func saysCut(text string) bool {
	if !strings.HasSuffix(text, "]") && !strings.HasSuffix(text, ">") {
		return false
	}
	tail := text[max(0, len(text)-64):]
	for _, note := range cutNotes {
		if strings.Contains(tail, note) {
			return true
		}
	}
	return false
}

// plainLoss says whether an attribute's text, which has no outer JSON to fail, was cut or replaced.
func (r *Reader) plainLoss(text string) Loss {
	switch {
	case r.masks.replace(text):
		return Redacted
	case saysCut(text) || r.atLengthLimit(text):
		return CutBySDK
	}
	return ""
}

// A length measures a string in each unit in which some SDK limits it: bytes, characters and UTF-16 units.
type length [3]int

func lengthOf(text string) length {
	n := length{len(text), len(text), len(text)}
	if isASCII(text) {
		return n
	}
	n[1], n[2] = 0, 0
	for _, c := range text {
		n[1]++
		n[2] += 1 + min(int(c)>>16, 1)
	}
	return n
}

func isASCII(text string) bool {
	for ; len(text) >= 8; text = text[8:] {
		if binary.LittleEndian.Uint64([]byte(text[:8]))&0x8080808080808080 != 0 {
			return false
		}
	}
	return utf8.RuneCountInString(text) == len(text)
}

// A lengthLimit is what a span's longest values tell about the SDK's limit on their length.
type lengthLimit struct {
	// mostBytes is the size of the largest value, or 0 before that is asked for.
	mostBytes int
	measured  bool
	longest   length
	// first is the first value of that length, and shared tells whether a different one has it too.
	first  [3]string
	shared [3]bool
}

// of is lengthOf, which need not measure the longest value again.
func (l *lengthLimit) of(text string) length {
	if l.first == [...]string{text, text, text} {
		return l.longest
	}
	return lengthOf(text)
}

func (l *lengthLimit) add(text string) {
	if len(text) < max(l.longest[1], shortestLimit) {
		return
	}
	for unit, n := range lengthOf(text) {
		if n > l.longest[unit] {
			l.longest[unit], l.first[unit], l.shared[unit] = n, text, false
		} else if n == l.longest[unit] && text != l.first[unit] {
			l.shared[unit] = true
		}
	}
}

// dwarfed reports whether a value has so many bytes that it is longer than text in every unit, which saves measuring any.
func (l *lengthLimit) dwarfed(text string, list span.Attributes) bool {
	if l.mostBytes == 0 {
		l.mostBytes = 1
		for i := range list {
			if size := len(list[i].Value.Str); size > l.mostBytes && !addedLater(list[i]) {
				l.mostBytes = size
			}
		}
	}
	return l.mostBytes > utf8.UTFMax*len(text)
}

func (l *lengthLimit) measure(list span.Attributes) {
	l.measured = true
	for i := range list {
		if !addedLater(list[i]) {
			l.add(list[i].Value.Closed().Str)
			for j := range list[i].Value.Items {
				l.add(list[i].Value.Items[j].Value.Closed().Str)
			}
		}
	}
}

// shortestLimit is the shortest length limit that is looked for. Below it, values share a length by chance.
const shortestLimit = 50

// atLengthLimit reports whether the SDK cut text to its limit on an attribute's length. That leaves no mark, so
// the signs are that no value of the span is longer, and that another is just as long or the length is one that
// people choose.
func (r *Reader) atLengthLimit(text string) bool {
	if len(text) < shortestLimit || r.limit.dwarfed(text, r.span.Attributes) {
		return false
	}
	if !r.limit.measured {
		r.limit.measure(r.span.Attributes)
	}
	if len(text) < r.limit.longest[1] {
		return false
	}
	for unit, n := range r.limit.of(text) {
		round := n%50 == 0 || n%64 == 0 || n%256 == 255
		if n != r.limit.longest[unit] || !round && !r.limit.shared[unit] {
			continue
		}
		mark := r.json.Mark()
		_, err := r.json.Parse(text)
		r.json.Release(mark)
		if err != nil && (r.limit.shared[unit] || errors.Is(err, rawjson.ErrCut) || veryRound(n) && !endsAsProse(text)) {
			return true
		}
	}
	return false
}

// veryRound is the test of length for text that, unlike unfinished JSON, may end anywhere.
func veryRound(n int) bool {
	return n%500 == 0 || n%1024 == 0 || n >= 128 && (bits.OnesCount(uint(n)) == 1 || bits.OnesCount(uint(n+1)) == 1)
}

// endsAsProse reports whether text ends a sentence and holds no JSON that a cut could have broken.
func endsAsProse(text string) bool {
	last, _ := utf8.DecodeLastRuneInString(text)
	return strings.ContainsRune(".!?)。！？", last) && !strings.ContainsAny(text, "{[")
}
