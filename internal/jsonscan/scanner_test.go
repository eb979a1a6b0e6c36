package jsonscan

import (
	"encoding/json"
	"errors"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"
)

var valid = []string{
	`{}`, `[]`, `[[],{}]`, `{"a":[1,-0,0.5,1e3,2E-1,3e+2,true,false,null],"":"x"}`, " {\r\n\t\"a\" : [ 1 , 2 ] }",
	`"a long enough string with \"quotes\", \\, \/, \b\f\n\r\t and \u00e9\u4E2d 北京"`,
	`"\ud83d\ude00 \ud83d \ude00 \ud83d\u0041 \ud83d\ud83d\ude00 \ud83d\n"`, "\"!#[] \x7f\"",
}

var invalid = []string{
	`{"a":1,}`, `[1,]`, `[,1]`, `{"a" 1}`, `{a:1}`, `{"a":1]`, `[1}`, `[1 2]`, `01`, `1.e1`, `-a`, `1ex`, `+1`, `.5`, `nulL`, `trUe`, `fals `, `{} x`,
	"\"a\nb\"", "\"a long line with a\x1fcontrol\"", `"\x"`, `"a long line with \q in it"`, `"\u12g4"`, `"\u12:4"`, "[\x00]", "{}\x00", "\v{}",
}

func skip(text string) error {
	var s Scanner
	s.Reset([]byte(text))
	s.Skip()
	s.End()
	_, err := s.Err()
	return err
}

func TestInvalidTextIsNotTakenForCut(t *testing.T) {
	for _, text := range invalid {
		if err := skip(text); err == nil || errors.Is(err, ErrCut) {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func TestEveryProperPrefixIsCut(t *testing.T) {
	for _, text := range valid {
		for n := range len(text) {
			if err := skip(text[:n]); !errors.Is(err, ErrCut) {
				t.Errorf("%q: got %v", text[:n], err)
			}
		}
	}
}

func TestNestingLimit(t *testing.T) {
	nested := func(n int) string { return strings.Repeat("[", n) + "0" + strings.Repeat("]", n) }
	if err := skip("[" + nested(limitNesting-1) + "," + nested(limitNesting-1) + "]"); err != nil {
		t.Errorf("at the limit: %v", err)
	}
	if err := skip(nested(limitNesting + 1)); err == nil || !strings.Contains(err.Error(), "limit of 1000") {
		t.Errorf("past the limit: %v", err)
	}
}

func TestEdits(t *testing.T) {
	s := Scanner{Editing: true}
	s.Reset([]byte(`{"old" : 1,"gone":{"x":[2]},"nothing":null,"kept":3}`))
	for key := range s.Members() {
		switch start := s.Pos; string(key) {
		case "old":
			s.Rename("new")
			s.Number()
			s.Replace(start, "10")
		case "kept":
			s.Skip()
		default:
			s.Drop()
		}
	}
	if got, want := string(s.AppendEdited(nil, 0)), `{"new":10,"_":0,"_":0,"kept":3}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func FuzzScannerAgreesWithEncodingJSON(f *testing.F) {
	for _, text := range append(valid, invalid...) {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if err := skip(text); (err == nil) != json.Valid([]byte(text)) && len(text) < limitNesting {
			t.Fatalf("%q: got %v", text, err)
		}
		var s Scanner
		s.Reset([]byte(text))
		if s.Peek() != '"' || !utf8.ValidString(text) {
			return
		}
		got := string(s.Text())
		s.End()
		var want string
		_, err := s.Err()
		if wantErr := json.Unmarshal([]byte(text), &want); (err == nil) != (wantErr == nil) || err == nil && got != want {
			t.Fatalf("%q: got %q, %v; want %q, %v", text, got, err, want, wantErr)
		}
	})
}

func TestTextLeft(t *testing.T) {
	for rest, want := range map[string]int{`"`: 1, `a\"b\\",1`: 7, `\u00e9",`: 7, `cut`: 3} {
		var s Scanner
		s.Reset([]byte(`"` + rest))
		s.OpenText()
		if _, err := s.Err(); s.TextLeft() != want || s.Pos != 1 || err != nil {
			t.Errorf("%d bytes left of %s at %d (%v), want %d at 1", s.TextLeft(), rest, s.Pos, err, want)
		}
	}
}

func TestDenseEscapesReadAsInEncodingJSON(t *testing.T) {
	random, pieces := rand.New(rand.NewPCG(1, 2)), []string{innerQuote, `\\`, `\"`, `\n`, `\u00e9`, `\ud83d\ude00`, "a", "abcde"}
	for range 2_000 {
		text := `"`
		for range random.IntN(200) {
			text += pieces[random.IntN(len(pieces))]
		}
		var want string
		s := Scanner{Data: []byte(text + `"`)}
		if got, err := string(s.Text()), json.Unmarshal(s.Data, &want); err != nil || got != want || string(Unescape(s.Data[1:])) != want {
			t.Fatalf("%s: got %q, want %q (%v)", s.Data, got, want, err)
		}
	}
}
