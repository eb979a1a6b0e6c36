package rawjson

import (
	"encoding/json"
	"iter"
	"strings"
	"unsafe"

	"github.com/spanmend/spanmend/internal/jsonscan"
)

// A Kind is a JSON type.
type Kind uint8

// The kinds of value.
const (
	// Missing is the kind of the zero Value, which stands for a member that is not there.
	Missing Kind = iota
	Null
	Bool
	Number
	String
	Array
	Object
)

// A node locates one value, and its key if it is a member of an object. The nodes of its children follow it.
type node struct {
	start, end       uint32
	keyStart, keyEnd uint32
	// count is the number of nodes of the value, its own included.
	count uint32
	// keys has the keyBit of each of an object's keys, so that most absent keys need no search.
	keys                uint32
	kind                Kind
	escaped, keyEscaped bool
}

// keyBit hashes a key to one of 32 bits.
func keyBit[S string | []byte](key S) uint32 {
	if len(key) == 0 {
		return 1
	}
	return 1 << ((uint(len(key))*7 + uint(key[0])) % 32)
}

// A Value is one JSON value within a parsed text. Every method works on every
// kind, giving a zero result where it does not apply, so calls can be chained.
type Value struct {
	text  string
	nodes []node
}

// Kind returns the value's type.
func (v Value) Kind() Kind {
	if len(v.nodes) == 0 {
		return Missing
	}
	return v.nodes[0].kind
}

// Set reports whether the value is neither missing nor null.
func (v Value) Set() bool { return v.Kind() > Null }

// True reports whether the value is true.
func (v Value) True() bool { return v.Raw() == "true" }

// Raw returns the value as it was written.
func (v Value) Raw() string {
	if len(v.nodes) == 0 {
		return ""
	}
	return v.text[v.nodes[0].start:v.nodes[0].end]
}

// Str returns what a string holds. Bytes that are not UTF-8 are left as they are.
func (v Value) Str() string {
	if v.Kind() != String {
		return ""
	}
	n := &v.nodes[0]
	if n.escaped {
		return unescape(v.text[n.start+1 : n.end])
	}
	return v.text[n.start+1 : n.end-1]
}

// Text returns what a string holds, "" for null, and any other value as it was written.
func (v Value) Text() string {
	if kind := v.Kind(); kind == String || kind == Null {
		return v.Str()
	}
	return v.Raw()
}

// Clone returns the value over its own copy of the document, so that strings
// taken from it do not keep the text around that document in memory.
func (v Value) Clone() Value { return Value{strings.Clone(v.text), v.nodes} }

// Get returns an object's first member with the key.
func (v Value) Get(key string) Value {
	if len(v.nodes) == 0 || v.nodes[0].keys&keyBit(key) == 0 {
		return Value{}
	}
	for i := 1; i < len(v.nodes); i += int(v.nodes[i].count) {
		if n := &v.nodes[i]; (n.keyEscaped || int(n.keyEnd-n.keyStart) == len(key)) && v.key(n) == key {
			return v.child(i)
		}
	}
	return Value{}
}

// Any returns the member under the first of the keys that is Set.
func (v Value) Any(keys ...string) Value {
	if len(v.nodes) == 0 {
		return Value{}
	}
	for _, key := range keys {
		if v.nodes[0].keys&keyBit(key) != 0 {
			if member := v.Get(key); member.Set() {
				return member
			}
		}
	}
	return Value{}
}

// Head returns an array's first element.
func (v Value) Head() Value {
	if v.Kind() != Array || len(v.nodes) == 1 {
		return Value{}
	}
	return v.child(1)
}

// Elements yields an array's elements.
func (v Value) Elements() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		if v.Kind() != Array {
			return
		}
		for i := 1; i < len(v.nodes) && yield(v.child(i)); {
			i += int(v.nodes[i].count)
		}
	}
}

// Members yields an object's keys and values.
func (v Value) Members() iter.Seq2[string, Value] {
	return func(yield func(string, Value) bool) {
		if v.Kind() != Object {
			return
		}
		for i := 1; i < len(v.nodes) && yield(v.key(&v.nodes[i]), v.child(i)); {
			i += int(v.nodes[i].count)
		}
	}
}

func (v Value) child(i int) Value { return Value{v.text, v.nodes[i : i+int(v.nodes[i].count)]} }

func (v Value) key(n *node) string {
	if n.keyEscaped {
		return unescape(v.text[n.keyStart : n.keyEnd+1])
	}
	return v.text[n.keyStart:n.keyEnd]
}

// unescape decodes a checked string, given from after its opening quote through its closing one.
func unescape(text string) string {
	out := jsonscan.Unescape(jsonscan.ReadOnly(text))
	return unsafe.String(unsafe.SliceData(out), len(out)) // Nothing else refers to out.
}

// Quote returns text as a JSON string.
func Quote(text string) string {
	quoted, _ := json.Marshal(text) // A string always encodes.
	return string(quoted)
}
