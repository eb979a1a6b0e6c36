package lenient

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A Kind is one of JSON's types.
type Kind uint8

// The kinds. The zero Kind means that no value was read.
const (
	Null Kind = iota + 1
	Bool
	Number
	String
	Array
	Object
)

// A Value is a JSON value that keeps the order of its keys and the digits of
// its numbers. Its strings may point into the text that it was read from.
type Value struct {
	Kind Kind
	// Open marks an object or array whose closer never came.
	Open bool
	// Untyped marks a String from a format that has no types, so that a schema may give it one.
	Untyped bool
	// Key is the value's name in the object that holds it.
	Key string
	// Text is a string's characters, or the JSON literal of any other scalar.
	Text string
	// Items holds an array's items or an object's members.
	Items []Value
}

// IsContainer reports whether v is an object or an array.
func (v *Value) IsContainer() bool { return v.Kind == Object || v.Kind == Array }

// Member returns the member with the given key, or nil.
func (v *Value) Member(key string) *Value {
	if v.Kind == Object {
		for i := range v.Items {
			if v.Items[i].Key == key {
				return &v.Items[i]
			}
		}
	}
	return nil
}

// Count returns the number of values in v, itself included.
func (v *Value) Count() int {
	count := 1
	for i := range v.Items {
		count += v.Items[i].Count()
	}
	return count
}

// Any returns v as encoding/json would decode it, with numbers as json.Number.
func (v *Value) Any() any {
	switch v.Kind {
	case Bool:
		return v.Text == "true"
	case Number:
		return json.Number(v.Text)
	case String:
		return v.Text
	case Array:
		items := make([]any, len(v.Items))
		for i := range v.Items {
			items[i] = v.Items[i].Any()
		}
		return items
	case Object:
		members := make(map[string]any, len(v.Items))
		for i := range v.Items {
			members[v.Items[i].Key] = v.Items[i].Any()
		}
		return members
	}
	return nil
}

// JSON returns v as compact, strict JSON.
func (v *Value) JSON() []byte { return v.append(make([]byte, 0, v.size()), false) }

// size is about the length of v as JSON, if nothing needs an escape.
func (v *Value) size() int {
	size := len(v.Key) + len(v.Text) + len(`"":"",`)
	for i := range v.Items {
		size += v.Items[i].size()
	}
	return size
}

// AppendCanonical appends a form of v that is the same for all equal JSON
// values, whatever their key order or way of writing numbers.
func (v *Value) AppendCanonical(out []byte) []byte { return v.append(out, true) }

// Equal reports whether v and w are the same JSON value.
func (v *Value) Equal(w *Value) bool {
	return v.Kind == w.Kind && len(v.Items) == len(w.Items) && bytes.Equal(v.AppendCanonical(nil), w.AppendCanonical(nil))
}

func (v *Value) append(out []byte, canonical bool) []byte {
	switch {
	case v.Kind == String:
		return appendString(out, v.Text)
	case v.Kind == Number && canonical:
		return appendCanonicalNumber(out, v.Text)
	case !v.IsContainer():
		return append(out, v.Text...)
	}
	items, brackets := v.Items, "[]"
	if v.Kind == Object {
		brackets = "{}"
		if byKey := func(a, b Value) int { return strings.Compare(a.Key, b.Key) }; canonical && !slices.IsSortedFunc(items, byKey) {
			items = slices.Clone(items)
			slices.SortFunc(items, byKey)
		}
	}
	out = append(out, brackets[0])
	for i := range items {
		if i > 0 {
			out = append(out, ',')
		}
		if v.Kind == Object {
			out = append(appendString(out, items[i].Key), ':')
		}
		out = items[i].append(out, canonical)
	}
	return append(out, brackets[1])
}

// appendString differs from encoding/json in that it replaces no character, not even half a surrogate pair.
func appendString(out []byte, text string) []byte {
	plain := 0
	for plain < len(text) && text[plain] >= ' ' && text[plain] != '"' && text[plain] != '\\' && text[plain] != 0xED {
		plain++
	}
	out = append(append(out, '"'), text[:plain]...)
	for i := plain; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"' || c == '\\':
			out = append(out, '\\', c)
		case c < ' ':
			if at := strings.IndexByte(escapedCharacters, c); at >= 0 {
				out = append(out, '\\', escapeLetters[at])
			} else {
				out = fmt.Appendf(out, `\u%04x`, c)
			}
		case c == 0xED && i+2 < len(text) && text[i+1]&0xE0 == 0xA0 && text[i+2]&0xC0 == 0x80:
			out = fmt.Appendf(out, `\u%04x`, 0xD000|int(text[i+1]&0x3F)<<6|int(text[i+2]&0x3F))
			i += 2
		default:
			out = append(out, c)
		}
	}
	return append(out, '"')
}

func appendCanonicalNumber(out []byte, literal string) []byte {
	digits, exponent := decimal(literal)
	if digits == "" {
		return append(out, '0')
	}
	if literal[0] == '-' {
		out = append(out, '-')
	}
	return strconv.AppendInt(append(append(out, digits...), 'e'), int64(exponent), 10)
}

// decimal splits a number into its significant digits and their power of ten. Zero has no digits.
func decimal(literal string) (digits string, exponent int) {
	if at := max(strings.IndexByte(literal, 'e'), strings.IndexByte(literal, 'E')); at >= 0 {
		exponent, _ = strconv.Atoi(literal[at+1:])
		literal = literal[:at]
	}
	whole, fraction, _ := strings.Cut(strings.TrimPrefix(literal, "-"), ".")
	padded := strings.TrimLeft(whole+fraction, "0")
	digits = strings.TrimRight(padded, "0")
	return digits, exponent - len(fraction) + len(padded) - len(digits)
}

// IsInteger reports whether v is a number with no fractional part, as 3 and 3.0 are.
func (v *Value) IsInteger() bool {
	if v.Kind != Number {
		return false
	}
	digits, exponent := decimal(v.Text)
	return digits == "" || exponent >= 0
}

// MergeRepeatedKeys removes the members of an object that repeat an earlier one. It
// reports false if two members have one key and different values.
func (v *Value) MergeRepeatedKeys() bool {
	var places map[string]int
	if len(v.Items) > 16 {
		places = make(map[string]int, len(v.Items))
	}
	kept := Value{Kind: Object, Items: v.Items[:0]}
	for i := range v.Items {
		member := &v.Items[i]
		var earlier *Value
		if places == nil {
			earlier = kept.Member(member.Key)
		} else if at, seen := places[member.Key]; seen {
			earlier = &kept.Items[at]
		} else {
			places[member.Key] = len(kept.Items)
		}
		switch {
		case earlier == nil && len(kept.Items) == i:
			kept.Items = v.Items[:i+1] // It is in its place already.
		case earlier == nil:
			kept.Items = append(kept.Items, *member)
		case !earlier.Equal(member):
			v.Items = kept.Items
			return false
		}
	}
	v.Items = kept.Items
	return true
}
