package otlp

import (
	"math"

	"github.com/zeebo/xxh3"

	"github.com/spanmend/spanmend/internal/span"
)

// This file is the fast path for attributes. Spans of one kind list the same keys in the
// same order, many with the same values, so it first tries what followed the previous key the last time.

// A likelyAttribute is the attribute that last followed a key.
type likelyAttribute struct {
	// opening is its JSON up to the type of its value.
	opening, key string
	keyHash      uint8
	// text is its value, if that was a short string without escapes.
	text string
}

// jsonUsualAttribute reads an attribute with a string or a whole number
// if that is spelled byte for byte as exporters spell it, and else reads nothing.
func (d *decoder) jsonUsualAttribute() bool {
	s, start := &d.json, d.json.Pos
	likely := &d.afterKey[d.lastKey]
	if (likely.opening == "" || !s.Take(likely.opening)) && !d.jsonOpening(likely) {
		s.Pos = start
		return false
	}
	d.lastKey = likely.keyHash
	value := d.open.Next(likely.key)
	switch {
	case s.Take(`"stringValue":"`):
		d.jsonLikelyText(value, likely)
	case !s.Editing && s.Take(`"intValue":"`):
		s.Pos--
		value.Type, value.Num = span.Int, d.jsonInteger(math.MinInt64, math.MaxInt64)
	}
	if _, err := s.Err(); value.Type != span.Empty && (err != nil || s.Take("}}")) {
		return true
	}
	*value = span.Value{}
	s.Pos, d.open = start, d.open[:len(d.open)-1]
	return false
}

// jsonOpening reads an attribute up to the type of its value, and makes it the likely one.
func (d *decoder) jsonOpening(likely *likelyAttribute) bool {
	const before, after = `{"key":"`, `","value":{`
	start := d.json.Pos
	if !d.json.Take(before) {
		return false
	}
	if _, ok := d.json.PlainText(shortText); !ok || !d.json.Take(after[1:]) {
		return false
	}
	likely.opening = d.strings.get(d.json.Data[start:d.json.Pos])
	likely.key = likely.opening[len(before) : len(likely.opening)-len(after)]
	likely.keyHash = uint8(xxh3.HashString(likely.key))
	return true
}

// jsonLikelyText reads the rest of a string value, after its opening quote.
func (d *decoder) jsonLikelyText(value *span.Value, likely *likelyAttribute) {
	s := &d.json
	if end := s.Pos + len(likely.text); end < len(s.Data) && s.Data[end] == '"' && s.Take(likely.text) {
		s.Pos++
	} else if text, ok := s.PlainText(shortText); ok {
		likely.text = d.strings.get(text)
	} else {
		*value = d.long.read(s, likely.key)
		return
	}
	value.Type, value.Str = span.String, likely.text
}
