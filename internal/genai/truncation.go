package genai

import (
	"encoding/binary"
	"errors"
	"math/bits"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spanmend/spanmend/internal/rawjson"
	"github.com/spanmend/spanmend/internal/span"
)

// lossOfJSON explains err, the error of parsing text as JSON, as a Loss. It is "" for no error.
func (r *Reader) lossOfJSON(text string, err error) Loss {
	switch {
	case err == nil:
		return ""
	case errors.Is(err, rawjson.ErrLimit):
		return TooLarge
	case errors.Is(err, rawjson.ErrCut) || endsInTruncationNote(text):
		return CutBySDK
	case r.masks.foundIn(text):
		return Redacted
	}
	return Unreadable
}

// truncationNotes are what instrumentations put at the end of a value that they shorten.
var truncationNotes = []string{"...[TRUNCATED", "... [truncated", "...[truncated", "[TRUNCATED - ", "...<truncated", "<truncated due to size"}

func endsInTruncationNote(text string) bool {
	if !strings.HasSuffix(text, "]") && !strings.HasSuffix(text, ">") {
		return false
	}
	tail := text[max(0, len(text)-64):]
	return slices.ContainsFunc(truncationNotes, func(note string) bool { return strings.Contains(tail, note) })
}

// lossOfText says whether an attribute's plain text was truncated or redacted. Unlike JSON, it shows that by no parse error.
func (r *Reader) lossOfText(text string) Loss {
	switch {
	case r.masks.isPlaceholder(text):
		return Redacted
	case endsInTruncationNote(text) || r.atLengthLimit(text):
		return CutBySDK
	}
	return ""
}

// lengths measures a string in each unit in which some SDK limits it: bytes, characters and UTF-16 units.
type lengths [3]int

func lengthsOf(text string) lengths {
	n := lengths{len(text), len(text), len(text)}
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
	var all uint64
	for ; len(text) >= 16; text = text[16:] {
		all |= binary.LittleEndian.Uint64([]byte(text[:8])) | binary.LittleEndian.Uint64([]byte(text[8:16]))
	}
	return all&0x8080808080808080 == 0 && utf8.RuneCountInString(text) == len(text)
}

// longestValues describes the longest attribute values of one span. Only they can have been cut by the SDK's length limit.
type longestValues struct {
	// mostBytes is the size of the largest value, or 0 until hasFarLonger has found it.
	mostBytes int
	measured  bool
	lengths   lengths
	// For each unit, first is the first value of the greatest length, and shared says that a different value is as long.
	first  [3]string
	shared [3]bool
}

// lengthsOf measures text, unless it is the longest value and so is measured already.
func (l *longestValues) lengthsOf(text string) lengths {
	if l.first == [...]string{text, text, text} {
		return l.lengths
	}
	return lengthsOf(text)
}

func (l *longestValues) add(text string) {
	if len(text) < max(l.lengths[1], shortestLimit) {
		return
	}
	for unit, n := range lengthsOf(text) {
		if n > l.lengths[unit] {
			l.lengths[unit], l.first[unit], l.shared[unit] = n, text, false
		} else if n == l.lengths[unit] && text != l.first[unit] {
			l.shared[unit] = true
		}
	}
}

// hasFarLonger reports whether a value has so many bytes that it is longer than text in every unit, which saves measuring any.
func (l *longestValues) hasFarLonger(text string, list span.Attributes) bool {
	if l.mostBytes == 0 {
		l.mostBytes = 1
		for i := range list {
			if size := len(list[i].Value.Str); size > l.mostBytes && !addedByCollector(list[i].Key) {
				l.mostBytes = size
			}
		}
	}
	return l.mostBytes > utf8.UTFMax*len(text)
}

func (l *longestValues) measure(list span.Attributes) {
	l.measured = true
	for i := range list {
		if v := &list[i].Value; (len(v.Str)+len("]") >= shortestLimit || v.Items != nil) && !addedByCollector(list[i].Key) {
			l.add(v.Closed().Str)
			for j := range v.Items {
				l.add(v.Items[j].Value.Closed().Str)
			}
		}
	}
}

// shortestLimit is the shortest length limit that is looked for. Below it, values share a length by chance.
const shortestLimit = 50

// atLengthLimit reports whether the SDK cut text to its limit on an attribute's length. The SDK leaves no mark,
// so this is inferred: no value of the span is longer, and either another is exactly as long or the length is a
// round number, as configured limits are.
func (r *Reader) atLengthLimit(text string) bool {
	if len(text) < shortestLimit || r.longest.hasFarLonger(text, r.span.Attributes) {
		return false
	}
	if !r.longest.measured {
		r.longest.measure(r.span.Attributes)
	}
	if len(text) < r.longest.lengths[1] {
		return false
	}
	for unit, n := range r.longest.lengthsOf(text) {
		round := n%50 == 0 || n%64 == 0 || n%256 == 255
		if n != r.longest.lengths[unit] || !round && !r.longest.shared[unit] {
			continue
		}
		mark := r.json.Mark()
		_, err := r.json.Parse(text)
		r.json.Release(mark)
		if err != nil && (r.longest.shared[unit] || errors.Is(err, rawjson.ErrCut) || veryRound(n) && !endsAsProse(text)) {
			return true
		}
	}
	return false
}

// veryRound is a stricter test for a round number. Plain text needs it because, unlike JSON, it may end anywhere.
func veryRound(n int) bool {
	return n%500 == 0 || n%1024 == 0 || n >= 128 && (bits.OnesCount(uint(n)) == 1 || bits.OnesCount(uint(n+1)) == 1)
}

// endsAsProse reports whether text ends a sentence and holds no JSON that a cut could have broken.
func endsAsProse(text string) bool {
	last, _ := utf8.DecodeLastRuneInString(text)
	return strings.ContainsRune(".!?)。！？", last) && !strings.ContainsAny(text, "{[")
}
