package otlp

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/spanmend/spanmend/internal/span"
)

// An enum lists the names of a protobuf enum by number.
type enum struct {
	prefix string
	names  []string
}

var (
	spanKinds   = enum{"SPAN_KIND_", []string{"UNSPECIFIED", "INTERNAL", "SERVER", "CLIENT", "PRODUCER", "CONSUMER"}}
	statusCodes = enum{"STATUS_CODE_", []string{"UNSET", "OK", "ERROR"}}
)

func (d *Decoder) jsonAttributes(into *span.Attributes) {
	if *into != nil {
		d.json.Fail(errTwice)
	}
	mark := len(d.open)
	for range d.json.Elements() {
		if !d.jsonUsualAttribute() {
			d.jsonAttribute()
		}
		d.jsonLimits()
	}
	*into = d.closeList(mark)
}

// jsonUsualAttribute reads a string or a whole number in the very spelling that exporters use, and else reads nothing.
func (d *Decoder) jsonUsualAttribute() bool {
	start := d.json.Pos
	var value span.Value
	switch key := d.jsonUsualKey(); {
	case key == nil:
	case d.json.Take(`"stringValue":"`):
		if text, ok := d.json.PlainText(shortText); ok {
			value = span.StringValue(d.short(key, text))
		} else {
			value = d.history.read(&d.json, key.name)
		}
	case !d.json.Editing && d.json.Take(`"intValue":"`):
		d.json.Pos--
		value = span.IntValue(d.jsonInteger(math.MinInt64, math.MaxInt64))
	}
	if _, err := d.json.Err(); value.Type != span.Empty && (err != nil || d.json.Take("}}")) {
		d.open = append(d.open, span.Attribute{Key: d.keys.last.name, Value: value})
		return true
	}
	d.json.Pos = start
	return false
}

// jsonUsualKey reads an attribute up to the type of its value, or returns nil.
func (d *Decoder) jsonUsualKey() *knownKey {
	for _, key := range d.keys.likely() {
		if key != nil && key.opening != "" && d.json.Take(key.opening) {
			d.keys.last = key
			return key
		}
	}
	start := d.json.Pos
	if !d.json.Take(`{"key":"`) {
		return nil
	}
	name, ok := d.json.PlainText(shortText)
	if !ok || !d.json.Take(`,"value":{`) {
		return nil
	}
	key := d.keys.read(name)
	if key.opening == "" {
		key.opening = string(d.json.Data[start:d.json.Pos])
	}
	return key
}

func (d *Decoder) jsonAttribute() {
	var item span.Attribute
	for key := range d.json.Members() {
		switch string(key) {
		case "key":
			item.Key = d.jsonName()
		case "value":
			d.jsonValue(&item.Value, item.Key)
		default:
			d.json.Drop()
		}
	}
	d.open = append(d.open, item)
}

// jsonValue reads an AnyValue. Its long strings are compared with earlier ones under the same attribute.
func (d *Decoder) jsonValue(v *span.Value, attribute string) {
	for key := range d.json.Members() {
		switch string(key) {
		case "stringValue", "string_value":
			*v = d.jsonString(attribute)
		case "intValue", "int_value":
			*v = span.IntValue(d.jsonInteger(math.MinInt64, math.MaxInt64))
		case "doubleValue", "double_value":
			*v = span.DoubleValue(d.jsonDouble())
		case "boolValue", "bool_value":
			*v = span.BoolValue(d.json.Bool())
		case "bytesValue", "bytes_value":
			*v = span.Value{Type: span.Bytes, Str: string(d.jsonBytes())}
		case "arrayValue", "array_value":
			*v = span.Value{Type: span.List, Items: d.jsonItems(span.List, attribute)}
		case "kvlistValue", "kvlist_value":
			*v = span.Value{Type: span.Map, Items: d.jsonItems(span.Map, attribute)}
		default:
			d.json.Drop()
		}
	}
}

func (d *Decoder) jsonItems(of span.Type, attribute string) (items span.Attributes) {
	for key := range d.json.Members() {
		switch {
		case string(key) != "values":
			d.json.Drop()
		case of == span.Map:
			d.jsonAttributes(&items)
		case items != nil:
			d.json.Fail(errTwice)
		default:
			items = d.jsonList(attribute)
		}
	}
	return items
}

func (d *Decoder) jsonList(attribute string) span.Attributes {
	mark := len(d.open)
	for range d.json.Elements() {
		var item span.Attribute
		d.jsonValue(&item.Value, attribute)
		d.open = append(d.open, item)
		d.jsonLimits()
	}
	return d.closeList(mark)
}

// jsonName reads a string that is expected to be short and to recur.
func (d *Decoder) jsonName() string { return d.strings.get(d.json.Text()) }

func (d *Decoder) jsonString(attribute string) span.Value {
	if !d.json.OpenText() {
		return span.StringValue("")
	}
	if text, ok := d.json.PlainText(shortText); ok {
		return span.StringValue(d.strings.get(text))
	}
	return d.history.read(&d.json, attribute)
}

// jsonScalar reads a number, or a string that should hold one, and says where it started.
func (d *Decoder) jsonScalar() (text []byte, start int) {
	quoted := d.json.Peek() == '"'
	if start = d.json.Pos; quoted {
		return d.json.Text(), start
	}
	return d.json.Number(), start
}

// wholeNumber also takes a number that has been through a float, as in 3.0 or 1.7e+18.
func wholeNumber(text []byte) (n int64, ok bool) {
	if n, ok := plainDigits(text); ok {
		return n, true
	}
	if n, err := strconv.ParseInt(string(text), 10, 64); err == nil {
		return n, true
	}
	f, err := strconv.ParseFloat(string(text), 64)
	return int64(f), err == nil && f == math.Trunc(f) && math.Abs(f) < 1<<63
}

// plainDigits is a short cut for the usual number, such as a time in nanoseconds.
func plainDigits(text []byte) (int64, bool) {
	var n uint64
	for _, c := range text {
		if c -= '0'; c > 9 {
			return 0, false
		}
		n = 10*n + uint64(c)
	}
	return int64(n), len(text) > 0 && len(text) <= len("9223372036854775807") && n <= math.MaxInt64
}

func (d *Decoder) jsonInteger(least, most int64) int64 {
	text, start := d.jsonScalar()
	n, ok := wholeNumber(text)
	if !ok || n < least || n > most {
		d.json.Fail(fmt.Errorf("%.40q is not a whole number that fits its field", text))
	}
	if d.json.Editing {
		d.json.Replace(start, `"`+strconv.FormatInt(n, 10)+`"`)
	}
	return n
}

func (d *Decoder) jsonTime() int64 { return d.jsonInteger(0, math.MaxInt64) }

func (d *Decoder) jsonCount() uint32 { return uint32(d.jsonInteger(0, math.MaxUint32)) }

func (d *Decoder) jsonDouble() float64 {
	text, start := d.jsonScalar()
	f, err := strconv.ParseFloat(string(text), 64)
	if err != nil {
		d.json.Fail(fmt.Errorf("%.40q is not a number", text))
	}
	if d.json.Editing {
		d.json.Replace(start, `"`+string(text)+`"`)
	}
	return f
}

// jsonEnum reads a number or a name, the latter in any case and with or without its prefix.
func (d *Decoder) jsonEnum(e enum) int64 {
	text, start := d.jsonScalar()
	n, ok := wholeNumber(text)
	if !ok || n != int64(int32(n)) {
		n = int64(slices.Index(e.names, strings.TrimPrefix(strings.ToUpper(string(text)), e.prefix)))
		if n < 0 {
			d.json.Fail(fmt.Errorf("%.40q is no %s name", text, strings.TrimSuffix(e.prefix, "_")))
		}
	}
	if d.json.Editing {
		d.json.Replace(start, strconv.FormatInt(n, 10))
	}
	return n
}

func (d *Decoder) jsonBytes() []byte {
	start := d.json.Pos
	raw, ok := fromBase64(d.json.Text())
	if !ok {
		d.json.Fail(errors.New("a bytes value is not base64"))
	}
	if d.json.Editing {
		d.json.Replace(start, `"`+base64.StdEncoding.EncodeToString(raw)+`"`)
	}
	return raw
}

// fromBase64 takes both alphabets, padded or not, as protobuf's JSON mapping does.
func fromBase64(text []byte) ([]byte, bool) {
	encoding := base64.RawStdEncoding
	if bytes.ContainsAny(text, "-_") {
		encoding = base64.RawURLEncoding
	}
	raw, err := encoding.AppendDecode(nil, bytes.TrimRight(text, "="))
	return raw, err == nil
}

// jsonID reads an id in hex, as OTLP has it, or in padded base64, as protobuf's JSON mapping has it.
func (d *Decoder) jsonID(id []byte) {
	start := d.json.Pos
	text := d.json.Text()
	if !decodeID(id, text) {
		d.json.Fail(fmt.Errorf("%.40q is not an id of %d bytes in hex or base64", text, len(id)))
	}
	if d.json.Editing {
		d.json.Replace(start, `"`+hex.EncodeToString(id)+`"`)
	}
}

func decodeID(id, text []byte) bool {
	clear(id)
	switch len(text) {
	case 0, hex.EncodedLen(len(id)), hex.EncodedLen(len(span.ID{})): // Grafana drops the upper half of a trace id if it is zero.
		_, err := hex.Decode(id[len(id)-hex.DecodedLen(len(text)):], text)
		return err == nil
	case base64.StdEncoding.EncodedLen(len(id)):
		raw, ok := fromBase64(text)
		copy(id, raw)
		return ok && len(raw) == len(id)
	}
	return false
}
