package format

import (
	"crypto/sha256"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/spanmend/spanmend/internal/rawjson"
	"github.com/spanmend/spanmend/internal/span"
)

// This file reads the ids, times and values of formats that do not follow OTLP's rules for them.

// TraceIDOf returns the trace id that text stands for: see fillID.
func TraceIDOf(text string) (id span.TraceID) {
	fillID(id[:], text)
	return id
}

// SpanIDOf returns the span id that text stands for: see fillID.
func SpanIDOf(text string) (id span.ID) {
	fillID(id[:], text)
	return id
}

// fillID keeps hex of the right length, with or without 0x and a UUID's dashes, and hashes any other text.
// It never takes a part of the text, since the front of a UUIDv7 is mostly its time. No text is the zero id.
func fillID(id []byte, text string) {
	digits := strings.ReplaceAll(strings.TrimPrefix(text, "0x"), "-", "")
	if text == "" || len(digits) == 2*len(id) && ParseID(id, []byte(digits)) == nil {
		return
	}
	sum := sha256.Sum256([]byte(text))
	copy(id, sum[:])
}

// ParseTime returns a time in Unix nanoseconds, and 0 for none. It takes ISO 8601 with a T or a space, which is
// UTC if it names no zone, and a number since 1970 in whichever of seconds to nanoseconds makes it a possible time.
func ParseTime(text string) (int64, error) {
	if text == "" || text == "NaT" { // pandas prints a missing time so.
		return 0, nil
	}
	if number, err := strconv.ParseFloat(text, 64); err == nil {
		for unit := int64(1); unit <= int64(time.Second); unit *= 1000 {
			if at := number * float64(unit); at >= 0 && at < math.MaxInt64 && span.PossibleTime(int64(at)) {
				whole, err := strconv.ParseInt(text, 10, 64)
				if err != nil {
					return int64(at), nil
				}
				return whole * unit, nil
			}
		}
		// A span with such a time is still read, and the analyzer warns of it.
		return ParseInteger([]byte(text), 0, math.MaxInt64)
	}
	iso := strings.Replace(text, " ", "T", 1)
	for _, zone := range []string{"Z07:00", "", "Z0700", "Z07"} {
		if at, err := time.Parse("2006-01-02T15:04:05"+zone, iso); err == nil {
			// UnixNano is undefined for a year such as 1 or 9999, which stands for no time.
			if at.Year() < 1970 || at.Year() > 2200 {
				return 0, nil
			}
			return at.UnixNano(), nil
		}
	}
	return 0, fmt.Errorf("%.40q is not a time", text)
}

// ValueOf returns a JSON value as an attribute's value. Null and a missing value are Empty.
func ValueOf(v rawjson.Value) span.Value {
	switch v.Kind() {
	case rawjson.String:
		return span.StringValue(v.Str())
	case rawjson.Bool:
		return span.BoolValue(v.True())
	case rawjson.Number:
		if n, err := strconv.ParseInt(v.Raw(), 10, 64); err == nil {
			return span.IntValue(n)
		}
		f, _ := strconv.ParseFloat(v.Raw(), 64) // Too large a number gives infinity.
		return span.DoubleValue(f)
	case rawjson.Array:
		list := span.Value{Type: span.List}
		for item := range v.Elements() {
			list.Items = append(list.Items, span.Attribute{Value: ValueOf(item)})
		}
		return list
	case rawjson.Object:
		return span.Value{Type: span.Map, Items: AttributesOf(v)}
	}
	return span.Value{}
}

// IntegerOf returns the whole number in a JSON number or string, or 0.
func IntegerOf(v rawjson.Value) int64 {
	n, _ := ValueOf(v).Integer()
	return n
}

// LikelyDropped stands in for a span's count of dropped attributes where the file does not keep that.
// A span that is exactly at the SDKs' default limit has almost surely lost some.
func LikelyDropped(kept span.Attributes) uint32 {
	const defaultLimit = 128
	if len(kept) == defaultLimit {
		return 1
	}
	return 0
}

// AttributesOf returns the members of a JSON object as attributes, in their order.
func AttributesOf(object rawjson.Value) (list span.Attributes) {
	for key, v := range object.Members() {
		list = append(list, span.Attribute{Key: key, Value: ValueOf(v)})
	}
	return list
}

// TraceSummaryKey marks a span that stands for a row about a whole trace, whose own spans may be in another file.
// The analyzer warns if it finds none of them.
const TraceSummaryKey = "spanmend.trace_summary"
