package span

import (
	"encoding/base64"
	"encoding/json"
	"math"
	"strconv"
)

// A Type tells which field of a Value is set.
type Type uint8

// The types of OTLP's AnyValue.
const (
	Empty Type = iota
	String
	Int
	Double
	Bool
	Bytes
	List
	Map
	// OpenList is not one of them. It is a String with a JSON array, held without the closing bracket, so that
	// a call's message history can share its memory with that of the call before, which is a prefix of it.
	OpenList
)

// A Value is an attribute's value.
type Value struct {
	Type Type
	// Str holds a String, the raw bytes of Bytes, or an OpenList up to its bracket.
	Str string
	// Num holds an Int, 0 or 1 for a Bool, or the bits of a Double.
	Num int64
	// Items holds the entries of a Map, or the elements of a List with empty keys.
	Items Attributes
}

// StringValue returns s as a Value.
func StringValue(s string) Value { return Value{Type: String, Str: s} }

// IntValue returns n as a Value.
func IntValue(n int64) Value { return Value{Type: Int, Num: n} }

// DoubleValue returns f as a Value.
func DoubleValue(f float64) Value { return Value{Type: Double, Num: int64(math.Float64bits(f))} }

// BoolValue returns b as a Value.
func BoolValue(b bool) Value {
	if b {
		return Value{Type: Bool, Num: 1}
	}
	return Value{Type: Bool}
}

// StringsValue returns a List of strings.
func StringsValue(list []string) Value {
	items := make(Attributes, len(list))
	for i, s := range list {
		items[i].Value = StringValue(s)
	}
	return Value{Type: List, Items: items}
}

// Closed returns an OpenList as a String, with its bracket, and any other value as it is.
func (v Value) Closed() Value {
	if v.Type == OpenList {
		return StringValue(v.Str + "]")
	}
	return v
}

// Float returns the number that a Double holds.
func (v Value) Float() float64 { return math.Float64frombits(uint64(v.Num)) }

// Integer returns a whole number however it was recorded: as an Int, a Double or a String.
func (v Value) Integer() (int64, bool) {
	switch v.Type {
	case Int:
		return v.Num, true
	case Double:
		f := v.Float()
		return int64(f), f == math.Trunc(f) && math.Abs(f) < 1<<53
	case String:
		if v.Str == "" || v.Str[0] > '9' {
			return 0, false // This saves making an error.
		}
		n, err := strconv.ParseInt(v.Str, 10, 64)
		return n, err == nil
	}
	return 0, false
}

// Text returns a String as it is, "" for Empty, and any other value as JSON,
// so content reads the same whether it was recorded as a JSON string or structured.
func (v Value) Text() string {
	if v.Type == String || v.Type == Empty {
		return v.Str
	}
	if v.Type == OpenList {
		return v.Closed().Str
	}
	return string(v.appendJSON(nil))
}

func (v Value) appendJSON(out []byte) []byte {
	switch v.Type {
	case String, OpenList:
		return appendQuoted(out, v.Closed().Str)
	case Bytes:
		return appendQuoted(out, base64.StdEncoding.EncodeToString([]byte(v.Str)))
	case Int:
		return strconv.AppendInt(out, v.Num, 10)
	case Bool:
		return strconv.AppendBool(out, v.Num != 0)
	case Double:
		if number, err := json.Marshal(v.Float()); err == nil {
			return append(out, number...)
		}
	case List:
		return v.Items.appendJSON(out, "[]")
	case Map:
		return v.Items.appendJSON(out, "{}")
	}
	return append(out, "null"...)
}

func appendQuoted(out []byte, s string) []byte {
	quoted, _ := json.Marshal(s) // A string always encodes.
	return append(out, quoted...)
}

// An Attribute is a key with its value.
type Attribute struct {
	Key   string
	Value Value
}

// Attributes lists attributes in the order in which they were recorded.
type Attributes []Attribute

// Get returns the first value under key, which is Empty if there is none.
func (a Attributes) Get(key string) Value {
	for i := range a {
		if a[i].Key == key {
			return a[i].Value
		}
	}
	return Value{}
}

// Has reports whether there is a value under key.
func (a Attributes) Has(key string) bool { return a.Get(key).Type != Empty }

// Next appends an attribute and returns its value, which is Empty. To set that in place is much quicker than to copy a Value.
func (a *Attributes) Next(key string) *Value {
	*a = append(*a, Attribute{})
	last := &(*a)[len(*a)-1]
	last.Key = key
	return &last.Value
}

// Add appends an attribute.
func (a *Attributes) Add(key string, value Value) { *a.Next(key) = value }

// AddText appends a string, unless it is empty.
func (a *Attributes) AddText(key, text string) {
	if text != "" {
		v := a.Next(key)
		v.Type, v.Str = String, text
	}
}

// AddFlag appends the value true, or nothing.
func (a *Attributes) AddFlag(key string, yes bool) {
	if yes {
		a.Add(key, BoolValue(true))
	}
}

func (a Attributes) appendJSON(out []byte, brackets string) []byte {
	out = append(out, brackets[0])
	for i, item := range a {
		if i > 0 {
			out = append(out, ',')
		}
		if brackets == "{}" {
			out = append(appendQuoted(out, item.Key), ':')
		}
		out = item.Value.appendJSON(out)
	}
	return append(out, brackets[1])
}
