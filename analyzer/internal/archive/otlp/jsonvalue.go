package otlp

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/spanmend/spanmend/analyzer/internal/archive/format"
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

// parse reads a number or a name, the latter in any case and with or without its prefix.
func (e enum) parse(text []byte) (n int64, ok bool) {
	if len(text) > 0 && text[0] > '9' {
		n = int64(slices.Index(e.names, strings.TrimPrefix(strings.ToUpper(string(text)), e.prefix)))
		return n, n >= 0
	}
	n, err := format.ParseInteger(text, math.MinInt32, math.MaxInt32)
	return n, err == nil
}

func (d *decoder) jsonAttributes(into *span.Attributes) {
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

func (d *decoder) jsonAttribute() {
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
func (d *decoder) jsonValue(v *span.Value, attribute string) {
	for key := range d.json.Members() {
		switch string(key) {
		case "stringValue", "string_value":
			if d.json.OpenText() {
				*v = d.jsonOpenString(attribute)
			}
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

func (d *decoder) jsonItems(of span.Type, attribute string) (items span.Attributes) {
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

func (d *decoder) jsonList(attribute string) span.Attributes {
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
func (d *decoder) jsonName() string { return d.strings.get(d.json.Text()) }

// jsonOpenString reads the rest of a string value, after its opening quote.
func (d *decoder) jsonOpenString(attribute string) span.Value {
	if text, ok := d.json.PlainText(shortText); ok {
		return span.StringValue(d.strings.get(text))
	}
	return d.long.read(&d.json, attribute)
}

// jsonScalar reads a number, or a string that should hold one, and says where it started.
func (d *decoder) jsonScalar() (text []byte, start int) {
	d.json.Peek()
	start = d.json.Pos
	return d.json.Scalar(), start
}

func (d *decoder) jsonInteger(least, most int64) int64 {
	text, start := d.jsonScalar()
	n, err := format.ParseInteger(text, least, most)
	d.jsonCheck(err)
	if d.json.Editing {
		d.json.Replace(start, `"`+strconv.FormatInt(n, 10)+`"`)
	}
	return n
}

// jsonTime gives the 64 bits that protobuf would carry. Go's zero time, for one, is written as a number
// past 2^63 or below 0, and that is an impossible time of one span, not a corrupt record.
func (d *decoder) jsonTime() int64 {
	text, start := d.jsonScalar()
	n, err := format.ParseInteger(text, math.MinInt64, math.MaxInt64)
	if err != nil {
		if unsigned, problem := strconv.ParseUint(string(text), 10, 64); problem == nil {
			n, err = int64(unsigned), nil
		}
	}
	d.jsonCheck(err)
	if d.json.Editing {
		d.json.Replace(start, `"`+strconv.FormatUint(uint64(n), 10)+`"`)
	}
	return n
}

func (d *decoder) jsonCount() uint32 { return uint32(d.jsonInteger(0, math.MaxUint32)) }

func (d *decoder) jsonDouble() float64 {
	text, start := d.jsonScalar()
	f, err := format.ParseDouble(text)
	d.jsonCheck(err)
	if d.json.Editing {
		d.json.Replace(start, `"`+string(text)+`"`)
	}
	return f
}

func (d *decoder) jsonEnum(e enum) int64 {
	text, start := d.jsonScalar()
	n, ok := e.parse(text)
	if !ok {
		d.json.Fail(fmt.Errorf("%.40q is no %s name", text, strings.TrimSuffix(e.prefix, "_")))
	}
	if d.json.Editing {
		d.json.Replace(start, strconv.FormatInt(n, 10))
	}
	return n
}

func (d *decoder) jsonBytes() []byte {
	start := d.json.Pos
	raw, err := format.ParseBytes(d.json.Text())
	d.jsonCheck(err)
	if d.json.Editing {
		d.json.Replace(start, `"`+base64.StdEncoding.EncodeToString(raw)+`"`)
	}
	return raw
}

func (d *decoder) jsonID(id []byte) {
	start := d.json.Pos
	d.jsonCheck(format.ParseID(id, d.json.Text()))
	if d.json.Editing {
		d.json.Replace(start, `"`+hex.EncodeToString(id)+`"`)
	}
}
