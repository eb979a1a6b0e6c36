package lenient

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"
)

var readable = []struct {
	text, want string
	changes    Changes
}{
	{` {"b": [1.50, -0, 1E+3, null], "a": ""} `, `{"b":[1.50,-0,1E+3,null],"a":""}`, 0},
	{`"\u00e9\ud83d\ude00\/\b\u0001\ud83d"`, `"é😀/\b\u0001\ud83d"`, 0},
	{`{'a': 'it\'s "x" \x41\U0001F600'}`, `{"a":"it's \"x\" A😀"}`, Quotes},
	{`{“a”: “say “b” now”, ‘c’: ‘it’s’}`, `{"a":"say “b” now","c":"it’s"}`, Quotes},
	{`{a.b-c: r'\n', 城市: """x"y""", 1: 2}`, `{"a.b-c":"\\n","城市":"x\"y","1":2}`, Quotes},
	{`[True, None, (1,), (), -.5]`, `[true,null,[1],[],-0.5]`, Literals | Punctuation},
	{`{,"a": [1,],, "b": 2 "c": 3}}`, `{"a":[1],"b":2,"c":3}`, Punctuation},
	{"[1\n2, \"a\" \"b\", {}{}]", `[1,2,"a","b",{},{}]`, Punctuation},
	{"\ufeff{\"a\"：1，\\n\u00a0\"b\": 2}", `{"a":1,"b":2}`, Punctuation},
	{"/* a */ {\"a\": \"//\" // it's \"b\"\n, # c\n\"d\": 1} // e", `{"a":"//","d":1}`, Comments},
	{"\"a\n\tb\"", `"a\n\tb"`, Escapes},
	{`"C:\users\\x \"y\""`, `"C:\\users\\x \"y\""`, Escapes},
	{`"it\'s"`, `"it's"`, Escapes},
	{`{"a": {"x": 1, "y": 2}, "a": {"y": 2.0, "x": 1}}`, `{"a":{"x":1,"y":2}}`, Repeats},
}

func manyKeys(last string) string {
	text := "{"
	for i := range 20 {
		text += fmt.Sprintf(`"k%d":%d,`, i, i)
	}
	return text + last + "}"
}

var faulty = map[Fault][]string{
	0:        {manyKeys(`"k3":3`), strings.Repeat("[", 128) + strings.Repeat("]", 128), "1e1000"},
	Unclosed: {`{"a": "b"`, `{"a": {"b": [1]`, `{"a": 1 `, `{"a": null`},
	Cut: {
		``, `{`, `{"a`, `{"a"`, `{"a":`, `{"a": 1`, `{"a": 1.`, `{"a": -`, `{"a": tr`, `{"a": "b`, `{"a": "b\`, `{"a": "b",`,
		`[1, 2 `, `[{"a": "b"`, `{"a": "b" // c}`, `{"a": "b" /* c`, `{"a": 1</tool_call>`, `{"a": </tool_call>`,
	},
	Ambiguous: {`{"a": 1, "a": 2}`, `[{"a": 1, "a": "1"}]`, manyKeys(`"k3":4`), `"dir\sub\new"`, `"\d\'"`},
	Syntax: {
		`{"a": }`, `[1,,2]`, `[,1]`, `[NaN]`, `[-Infinity]`, `[undefined]`, `[1, ...]`, `[1-2]`, `[1 200]`, `[007]`, `[+1]`, `[5.]`, `[0x1F]`, `[1e]`,
		`[1/2]`, `{"a": 1,000}`, `{"a": 12:30}`, `{"a": b}`, `{"a" 1}`, `{: 1}`, `{"a": [1}`, `[(1)]`, `{"a": 1 b: 2}`, `["a""b"]`, `{} x`, `1]`,
		`{'a': 'it's'}`, `{"a": "say "b" now"}`, "{\"a\": \"see \"#1\",\n\"b\": 1}", "{\"a\": \"see \" #1 here\",\n\"b\": 1}", "[1, // ... and more\n2]",
	},
	TooDeep:  {strings.Repeat("[", 129)},
	TooLarge: {"1e1001", "1e-99999999999999999999", strings.Repeat("1", 1001), "[" + strings.Repeat("1,", 100_000) + "]", strings.Repeat(" ", 1<<20) + "1"},
}

func TestParse(t *testing.T) {
	for _, c := range readable {
		parsed := Parse(c.text)
		if got := string(parsed.Value.JSON()); !parsed.Whole() || got != c.want || parsed.Changes != c.changes {
			t.Errorf("%s is %s with fault %d and changes %b, want %s with changes %b", c.text, got, parsed.Fault, parsed.Changes, c.want, c.changes)
		}
	}
	for want, texts := range faulty {
		for _, text := range texts {
			if got := Parse(text).Fault; got != want {
				t.Errorf("%.60q has fault %d, want %d", text, got, want)
			}
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, c := range readable {
		f.Add(c.text)
	}
	for _, fault := range []Fault{Unclosed, Cut, Ambiguous, Syntax} {
		for _, text := range faulty[fault] {
			f.Add(text)
		}
	}
	decode := func(text string) (value any) {
		decoder := json.NewDecoder(strings.NewReader(text))
		decoder.UseNumber()
		_ = decoder.Decode(&value)
		return value
	}
	f.Fuzz(func(t *testing.T, text string) {
		parsed, strict := Parse(text), json.Valid([]byte(text))
		if parsed.Fault == Ambiguous || parsed.Fault >= TooDeep {
			return
		}
		if unchanged := parsed.Whole() && parsed.Changes&^Repeats == 0; unchanged != strict {
			t.Fatalf("fault %d and changes %b, but encoding/json finds it valid: %t", parsed.Fault, parsed.Changes, strict)
		}
		if !parsed.Whole() {
			return
		}
		written := string(parsed.Value.JSON())
		if !json.Valid([]byte(written)) {
			t.Fatalf("wrote %s", written)
		}
		if strict && parsed.Changes == 0 && utf8.ValidString(text) && !reflect.DeepEqual(decode(written), decode(text)) {
			t.Fatalf("wrote %s, which is another value", written)
		}
	})
}
