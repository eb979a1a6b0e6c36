package pyrepr_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/spanmend/spanmend/internal/pyrepr"
	"github.com/spanmend/spanmend/internal/rawjson"
)

var whole = []struct{ repr, json string }{
	{`[None, True, False, 0, -12, 1.5, 1e-07, 1e+22]`, `[null,true,false,0,-12,1.5,1e-07,1e+22]`},
	{`{'a': {'b': []}, "c": {}}`, `{"a":{"b":[]},"c":{}}`},
	{`[(), (1,), (1, 'a'), {1, 2}, {'a'}]`, `[[],[1],[1,"a"],[1,2],["a"]]`},
	{`{1: 'a', None: 2, (1, 'x'): 3}`, `{"1":"a","null":2,"[1,\"x\"]":3}`},
	{`["it's", 'say "hi"', 'both \' and "']`, `["it's","say \"hi\"","both ' and \""]`},
	{`'\\ \n\r\t \a\b\f\v \x00\xa0 \u200b \U0001f600 \101\0 \d é'`,
		`"\\ \n\r\t \u0007\u0008\u000c\u000b \u0000` + "\u00a0 \u200b 😀" + ` A\u0000 \\d é"`},
	{`['\ud83d', b'a\xff']`, `["\ud83d","aÿ"]`},
	{`{'arguments': '{"path": "a\\nb", "ok": true,}'}`, `{"arguments":"{\"path\": \"a\\nb\", \"ok\": true,}"}`},
	{`[Call(id='c', function=types.Function(name='f', arguments='{}'), index=0), Empty()]`,
		`[{"id":"c","function":{"name":"f","arguments":"{}"},"index":0},{}]`},
	{"Part(\n  text='hi',\n)", `{"text":"hi"}`},
	{`[<Role.USER: 'user'>, <Level.HIGH: 3>, Type.OBJECT, ...]`, `["user",3,"Type.OBJECT","..."]`},
	{`[Decimal('1.5'), datetime.date(2026, 1, 2), Span(1, end=2)]`, `["Decimal('1.5')","datetime.date(2026, 1, 2)","Span(1, end=2)"]`},
	{`[<class 'a.B'>, <function f.<locals>.g at 0x7f>, nan, -inf]`, `["<class 'a.B'>","<function f.<locals>.g at 0x7f>","nan","-inf"]`},
}

func TestWholeValues(t *testing.T) {
	for _, c := range whole {
		if got, err := pyrepr.JSON(c.repr); got != c.json || err != nil {
			t.Errorf("JSON(%s) = %s, %v; want %s", c.repr, got, err, c.json)
		}
	}
}

func TestEveryBeginningIsCut(t *testing.T) {
	for _, c := range whole {
		text := "[" + c.repr + "]"
		for end := range len(text) {
			if _, err := checked(t, text[:end]); !errors.Is(err, rawjson.ErrCut) {
				t.Errorf("JSON(%s): %v, want it cut", text[:end], err)
			}
		}
	}
	if got, _ := pyrepr.JSON(`{'a': [1], 'b': 'te`); got != `{"a":[1],"b":"te` {
		t.Errorf("what came before the cut is %s", got)
	}
}

func TestWhatIsNoRepr(t *testing.T) {
	for want, texts := range map[error][]string{
		rawjson.ErrSyntax: {
			`hello`, `example.com`, `18 degrees`, `[1 2]`, `[,]`, `[true]`, `{'a': 1, 'b'}`, `{'a', 'b': 1}`, `{'a': 1} x`, `[01]`,
			`'\xzz'`, `'\U00110000'`, `f(a=)`, `{{1: 2}: 3}`, `[1)`,
		},
		rawjson.ErrLimit: {
			strings.Repeat("[", 201), strings.Repeat("A(b=", 201) + "1", strings.Repeat("<A.B: ", 201) + "1",
			"[" + strings.Repeat("0,", rawjson.LimitValues) + "]",
		},
	} {
		for _, text := range texts {
			if got, err := pyrepr.JSON(text); got != "" || !errors.Is(err, want) {
				t.Errorf("JSON(%.40s) = %.40s, %v; want %v", text, got, err, want)
			}
		}
	}
}

// checked is JSON, with the check that a JSON parser finds the result whole or cut as the text was.
func checked(t *testing.T, text string) (string, error) {
	t.Helper()
	got, err := pyrepr.JSON(text)
	if err == nil || errors.Is(err, rawjson.ErrCut) {
		if _, parsed := new(rawjson.Parser).Parse(got); !errors.Is(parsed, err) {
			t.Errorf("JSON(%q) = %q, %v, which parses with %v", text, got, err, parsed)
		}
	}
	if len(got) > 8*len(text) {
		t.Errorf("JSON(%q) has %d bytes", text, len(got))
	}
	return got, err
}

func FuzzJSON(f *testing.F) {
	for _, c := range whole {
		f.Add(c.repr)
	}
	f.Fuzz(func(t *testing.T, text string) { _, _ = checked(t, text) })
}
