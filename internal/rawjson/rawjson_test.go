package rawjson

import (
	"encoding/json"
	"errors"
	"io"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"
)

const document = ` {"a":[1,-0.5e+3,true,false,null,{}],"b\u0062":"x\n\"\u00e9\ud83d\ude00\ud83d/\/","":[],"n":null,"long":"0123456789abcdef"} `

func TestErrors(t *testing.T) {
	for text, want := range map[string]error{
		document: nil, "0": nil, `"é"`: nil,
		"": ErrCut, `{"a":"b`: ErrCut, `[1,`: ErrCut, `{"a"`: ErrCut, `tru`: ErrCut, `-`: ErrCut, `1.`: ErrCut, `"\u00`: ErrCut, `"\`: ErrCut,
		`{a:1}`: ErrSyntax, `[1,]`: ErrSyntax, `{"a" 1}`: ErrSyntax, `[1}`: ErrSyntax, `01`: ErrSyntax, `1 2`: ErrSyntax, `nope`: ErrSyntax,
		`"\x"`: ErrSyntax, `"\u00g0"`: ErrSyntax, "\"line\nbreak, past eight bytes\"": ErrSyntax, `1e+x`: ErrSyntax,

		strings.Repeat("[", LimitDepth) + strings.Repeat("]", LimitDepth): nil,
		strings.Repeat("[", LimitDepth+1):                                 ErrLimit,
		"[" + strings.Repeat("0,", LimitValues-2) + "0]":                  nil,
		"[" + strings.Repeat("0,", LimitValues-1) + "0]":                  ErrLimit,
	} {
		if _, err := new(Parser).Parse(text); !errors.Is(err, want) {
			t.Errorf("Parse(%.40q) gives %v, want %v", text, err, want)
		}
	}
}

func TestValues(t *testing.T) {
	var p Parser
	v, rest, err := p.Prefix(document + ", 2")
	if err != nil || rest != ", 2" {
		t.Fatalf("Prefix leaves %q, %v", rest, err)
	}
	mark := p.Mark()
	if _, err := p.Parse(`[[[1]]]`); err != nil {
		t.Fatal(err)
	}
	p.Release(mark)
	if _, err := p.Parse(`{"other":"document"}`); err != nil {
		t.Fatal(err)
	}
	for _, c := range [][2]any{
		{v.Get("bb").Str(), "x\n\"é😀\uFFFD//"},
		{v.Clone().Get("long").Text(), "0123456789abcdef"},
		{v.Get("a").Head().Text(), "1"},
		{v.Get("a").Head().Str(), ""},
		{v.Get("").Raw(), "[]"},
		{v.Get("").Head().Kind(), Missing},
		{v.Get("n").Kind(), Null},
		{v.Get("n").Text(), ""},
		{v.Get("n").True(), false},
		{v.Any("absent", "n", "long", "a").Kind(), String},
		{v.Get("absent").Get("deeper").Any("still").Raw(), ""},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}

// plain converts v as encoding/json would, and checks on the way that Get finds each key.
func plain(t *testing.T, v Value) any {
	switch v.Kind() {
	case Object:
		members := map[string]any{}
		for key, member := range v.Members() {
			if _, repeated := members[key]; !repeated && v.Get(key).Raw() != member.Raw() {
				t.Errorf("Get(%q) = %s, want %s", key, v.Get(key).Raw(), member.Raw())
			}
			members[key] = plain(t, member)
		}
		return members
	case Array:
		elements := []any{}
		for element := range v.Elements() {
			elements = append(elements, plain(t, element))
		}
		return elements
	case String:
		return v.Str()
	case Number:
		return json.Number(v.Raw())
	case Bool:
		return v.True()
	}
	return nil
}

func FuzzParse(f *testing.F) {
	for i := range len(document) + 1 {
		f.Add(document[:i])
	}
	f.Add(`["\ud83d\u0041","\udc00\ud83d\ude00",{"k":1,"k":2}]`)
	f.Fuzz(func(t *testing.T, text string) {
		v, err := new(Parser).Parse(text)
		if errors.Is(err, ErrLimit) {
			return
		}
		if (err == nil) != json.Valid([]byte(text)) {
			t.Fatalf("Parse gives %v, and encoding/json disagrees", err)
		}
		decoder := json.NewDecoder(strings.NewReader(text))
		decoder.UseNumber()
		var want any
		wantErr := decoder.Decode(&want)
		if cut := errors.Is(wantErr, io.EOF) || errors.Is(wantErr, io.ErrUnexpectedEOF); cut != errors.Is(err, ErrCut) {
			t.Fatalf("Parse gives %v, and encoding/json %v", err, wantErr)
		}
		if got := plain(t, v); err == nil && utf8.ValidString(text) && !reflect.DeepEqual(got, want) {
			t.Fatalf("got %#v, want %#v", got, want)
		}
	})
}
