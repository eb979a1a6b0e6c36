package output_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/spanmend/spanmend/layers"
	"github.com/spanmend/spanmend/layers/output"
)

const (
	id    = `{"type":"object","properties":{"id":{"type":"integer"}},"required":["id"],"additionalProperties":false}`
	ids   = `{"type":"array","items":` + id + `}`
	words = `{"type":"array","items":{"type":"string"}}`
	ints  = `{"type":"array","items":{"type":"integer"}}`
	yesNo = `{"enum":["yes","no"]}`
	shape = `{"oneOf":[
		{"properties":{"kind":{"const":"circle"},"radius":{"type":"number"}},"required":["kind","radius"],"additionalProperties":false},
		{"properties":{"kind":{"const":"box"},"side":{"type":"number"},"label":{"type":"string"}},"required":["kind","side"],"additionalProperties":false}]}`

	one       = `repaired {"id":1}`
	noJSON    = "rejected no-json"
	syntax    = "rejected syntax"
	truncated = "rejected truncated"
	ambiguous = "rejected ambiguous"
	invalid   = "rejected schema"
)

func show(result output.Result) string {
	if result.Kind == layers.Lossy {
		return "lossy " + string(result.Value)
	}
	return string(result.Verdict) + " " + result.Reason + string(result.Value)
}

// checkAll judges each text, in which ~ stands for a backtick, against the schema before it.
func checkAll(t *testing.T, cut bool, cases [][3]string) {
	t.Helper()
	for _, c := range cases {
		reply := output.Reply{Text: strings.ReplaceAll(c[1], "~", "`"), Cut: cut}
		if got := show(output.Check(reply, c[0], output.Config{})); got != c[2] {
			t.Errorf("%.200q under %.80s\n\tis %.200s, want %s", reply.Text, c[0], got, c[2])
		}
	}
}

func TestFindingTheValue(t *testing.T) {
	checkAll(t, false, [][3]string{
		{id, "\n{\"id\": 1}\n", `ok {"id": 1}`},
		{id, "\ufeff{\"id\": 1}", one},
		{id, "~~~JSON\n{\"id\": 1}", one},
		{id, "~~~json {\"id\": 1}~~~", one},
		{id, "~{\"id\": 1}~", one},
		{id, "<answer>{\"id\": 1}</answer>", one},
		{id, "# Result\n{\"id\": 1}", one},
		{id, "Here's {what} I found [see below] :-{ {\"id\": 1}. It's done.", one},
		{id, "- [x] read\n- [ ] sent {}\n\n{\"id\": 1}", one},
		{id, `Sizes [2, 4] and tags ["a"] give {"id": 1}`, one},
		{id, `Given {"query": "x"}, the answer is {"id": 1}`, one},
		{id, "The schema is " + id + ".\nSo: {\"id\": 1}", one},
		{id, `The form is {"id": <number>}, so: {"id": 1}`, one},
		{id, `The form is {id: int}, so: {"id": 1}`, one},
		{id, `Done {note: see below}. {"id": 1}`, one},
		{id, `The answer, as "id": {"id": 1}`, one},
		{id, `{"id": 1} or, in short, {id: 1.0}`, one},
		{id, "~~~python\nprint(d[0])\n~~~\n~~~json\n{\"id\": 1}\n~~~", one},
		{id, `<think>{"id": 2}?</think>{"id": 1}`, one},
		{id, `maybe {"id": 2}</think>{"id": 1}`, one},
		{id, `maybe {"id": </think>{"id": 1}`, one},
		{id, `maybe {"id": x, "</think>{"id": 1}`, one},
		{id, `[THINK]{"id": 2}[/THINK]{"id": 1}`, one},
		{id, `<|channel|>analysis<|message|>{"id": 2}<|end|><|start|>assistant<|channel|>final<|message|>{"id": 1}<|return|>`, one},
		{id, "The ~<think>~ tag aside: {\"id\": 1}", one},
		{words, "Sure:\n[\"</think>\"]", `repaired ["</think>"]`},
		{words, `As [1] says, they are ["a"].`, `repaired ["a"]`},
		{words, "Nothing matched: []", `repaired []`},
		{ints, "By [3], they are [1, 2].", `repaired [1,2]`},
		{ints, "Sources [1, 2] agree. Answer: [7, 8]", ambiguous},
		{yesNo, "~~~json\n\"yes\"\n~~~", `repaired "yes"`},
		{yesNo, `<think>hm</think> "No"`, `repaired "no"`},
		{`{"type":"boolean"}`, "True", "repaired true"},
		{"", `Sure: {"a": 1}`, `repaired {"a":1}`},

		{id, "", noJSON},
		{id, "I can't fill in {id}; see [1].", noJSON},
		{id, "# 42", noJSON},
		{id, `I cannot return {"id": 1} without the file.`, noJSON},
		{id, `Send me something like ~{"id": 1}~ first.`, noJSON},
		{id, `It may look like {"id": 1} in the end. Mine: {"id": 1}`, `repaired {"id":1}`},
		{id, `It may look like {"id": 2}. Mine: {"id": 1}`, ambiguous},
		{id, `<think>{"id": 1}</think>`, noJSON},
		{id, `<think>{"id": 1}</think>I cannot say.`, noJSON},
		{words, "See note [1]. I could not open it.", noJSON},
		{words, "I could not open it.\n[1] The file is locked.", noJSON},
		{words, "Source: [1]", noJSON},
		{words, "Keep the sizes in [2, 4, 8].", noJSON},
		{words, "- [ ] not done", noJSON},
		{words, `I could not read data["rows"] at all.`, noJSON},
		{yesNo, "yes", noJSON},
		{yesNo, `I would not say "yes".`, noJSON},
		{`{"properties":{"id":{}}}`, `I was given {"query": "x"} and cannot answer.`, noJSON},
		{"", "See [1, 2] for more.", noJSON},

		{id, `{"id": 1} {"id": 2}`, ambiguous},
		{id, "{\"id\": 1}\n# or {\"id\": 2}", ambiguous},
		{id, `{"id": 1} Correction: {"id": "none"}`, ambiguous},
		{id, `{"id": 1} Correction: {"id": NaN}`, ambiguous},
		{id, `{"id": 1, "id": 2}`, ambiguous},
		{id, `[{"id": 2}] or {"id": 1}`, ambiguous},
		{ids, `{"id": 1}` + "\n" + `{"id": 2}`, ambiguous},
		{ids, `[{"id": 1}] and also {"id": 2}`, ambiguous},
		{yesNo, `"yes" or "no"`, noJSON},
		{id, `{"id": 1} then {"id": 2`, truncated},
		{id, `<think>{"id": 1}`, truncated},
		{yesNo, `"ye`, truncated},
		{ids, `[{"id": 1}, {"id": 2}`, truncated},
		{ids, "~~~json\n[{\"id\": 1},\n~~~", truncated},
		{id, "~~~json\n{\"id\": 1\n~~~", one},
		{"", `{"a": "b"`, truncated},

		{id, `{"id": ...}`, syntax},
		{id, `{"id": <number>}`, syntax},
		{id, `{id: seven}`, syntax},
		{id, `{"id": 1 2} or {"id": 3 4}`, syntax},
		{id, `{"bad": oops, "inner": {"id": 1}}`, syntax},
		{id, `{bad oops, "inner": {"id": 1}}`, syntax},
		{id, `"outer": {"id": 1}}`, syntax},
		{id, `{"id": 1}, "more": 2}`, syntax},
		{ids, `[{"id": 1}, ...]`, syntax},
		{ids, `[{"id": 1}], {"id": 2}]`, ambiguous},
		{words, `["a"], "b"]`, syntax},
		{words, `[Not available]`, noJSON},
		{id, `{"query": "x"}`, invalid},
		{id, `Sure: {"query": "x"}`, invalid},
		{id, `[{"id": 1}]`, invalid},
		{ids, `{"id": 1}`, invalid},
		{id, `42`, invalid},
		{id, strings.Repeat(" ", 1<<20) + "{}", "unchecked too-large"},
		{id, "So: " + strings.Repeat("[", 129), "unchecked too-deep"},
	})
}

func TestAtTheTokenLimit(t *testing.T) {
	checkAll(t, true, [][3]string{
		{id, `{"id": 1}`, `ok {"id": 1}`},
		{id, "{\"id\": 1}\nThis is because the", one},
		{id, `A first guess is {"id": 1} but the`, truncated},
		{id, `Let me think about`, truncated},
		{`{"type":"integer"}`, `12`, truncated},
		{`{"type":"integer"}`, `<think>hm</think>12`, truncated},
		{yesNo, `<think>hm</think>"no"`, `repaired "no"`},
	})
}

func TestRepairingTheValue(t *testing.T) {
	field := func(schema string) string {
		return `{"type":"object","properties":{"v":` + schema + `},"required":["v"],"$defs":{"id":` + id + `,"three":{"default":3}}}`
	}
	var cases [][3]string
	for _, c := range [][3]string{
		{`{"type":"integer"}`, `"-12345678901234567890123"`, `-12345678901234567890123`},
		{`{"type":"integer"}`, `"3.0"`, `3`},
		{`{"type":"integer"}`, `"007"`, ""},
		{`{"type":"integer"}`, `"1,200"`, ""},
		{`{"type":"integer"}`, `"12 kg"`, ""},
		{`{"type":"integer"}`, `""`, ""},
		{`{"type":"integer"}`, `3.7`, ""},
		{`{"type":"integer"}`, `true`, ""},
		{`{"type":"integer"}`, `[3]`, ""},
		{`{"type":"integer","maximum":5}`, `"6"`, ""},
		{`{"type":"number"}`, `" 0.10 "`, `0.10`},
		{`{"type":"number"}`, `"NaN"`, ""},
		{`{"type":"number"}`, `"50%"`, ""},
		{`{"type":"string"}`, `1.50`, `"1.50"`},
		{`{"type":"string"}`, `false`, ""},
		{`{"type":"string"}`, `{"a":1}`, ""},
		{`{"type":"string","maxLength":1}`, `"12"`, ""},
		{`{"type":["string","integer"],"maxLength":1}`, `"12"`, "12"},
		{`{"type":"boolean"}`, `"FALSE"`, `false`},
		{`{"type":"boolean"}`, `"0"`, ""},
		{`{"type":["integer","null"]}`, `"null"`, `null`},
		{`{"enum":[1,2]}`, `"2"`, `2`},
		{`{"enum":["1","2"]}`, `2`, `"2"`},
		{`{"enum":["in_progress"]}`, `"In-Progress"`, `"in_progress"`},
		{`{"enum":["in progress"]}`, `"inProgress"`, `"in progress"`},
		{`{"enum":["mW","MW"]}`, `"mw"`, ""},
		{`{"enum":["mW","MW"]}`, `" MW "`, `"MW"`},
		{`{"enum":["A","B"]}`, `"a-"`, ""},
		{`{"enum":["1"]}`, `"-1"`, ""},
		{`{"enum":["12"]}`, `"1-2"`, ""},
		{`{"enum":["C"]}`, `"C++"`, ""},
		{`{"enum":["closed"]}`, `"close"`, ""},
		{`{"anyOf":[{"const":"up"},{"const":"down"}]}`, `"UP"`, `"up"`},
		{`{"anyOf":[{"const":"mW"},{"const":"MW"}]}`, `"mw"`, ""},
		{`{"anyOf":[{"$ref":"#/$defs/id"},{"type":"null"}]}`, `"{\"id\": \"1\"}"`, `{"id":1}`},
		{`{"allOf":[{"$ref":"#/$defs/id"}]}`, `{"id":"1"}`, `{"id":1}`},
		{`{"additionalProperties":{"type":"integer"}}`, `{"a":"1"}`, `{"a":1}`},
		{`{"patternProperties":{"^n":{"type":"integer"}}}`, `{"n":"1","s":"1"}`, `{"n":1,"s":"1"}`},
		{`{"items":[{"type":"integer"},{"type":"string"}]}`, `["1",2]`, `[1,"2"]`},
		{`{"if":{"required":["a"]},"then":{"properties":{"a":{"type":"integer"}}}}`, `{"a":"1"}`, `{"a":1}`},
		{`{"if":{"required":["a"]},"else":{"properties":{"b":{"type":"integer"}}}}`, `{"b":"1"}`, `{"b":1}`},
		{ids, `[{"id":1},{}]`, ""},
		{shape, `{"kind":"Box","side":"2"}`, `{"kind":"box","side":2}`},
		{`{"properties":{"n":{"$ref":"#/$defs/three"},"m":{"default":4}},"required":["n"]}`, `{}`, `{"n":3}`},
		{`{"properties":{"n":{"type":"integer","default":3}},"required":["n"]}`, `{"n":null}`, ""},
		{`{"properties":{"n":{"type":"integer","default":"3"}},"required":["n"]}`, `{}`, ""},
		{`{"properties":{"max_n":{"default":3}},"required":["max_n"]}`, `{"maxN":5}`, ""},
	} {
		want := invalid
		if c[2] != "" {
			want = `repaired {"v":` + c[2] + "}"
		}
		cases = append(cases, [3]string{field(c[0]), `{"v":` + c[1] + "}", want})
	}
	checkAll(t, false, append(cases, [][3]string{
		{id, `"{\"id\": 1}"`, one},
		{id, `{"id": 1, "why": "x"}`, `lossy {"id":1}`},
		{id, `{"properties": {"id": 1}}`, invalid},
		{`{"allOf":[{"properties":{"a":{}}}],"unevaluatedProperties":false}`, `{"a":1,"b":2}`, `lossy {"a":1}`},
		{shape, `{"kind":"box","side":2,"radius":1}`, `lossy {"kind":"box","side":2}`},
		{shape, `{"radius":2,"kind":"circle"`, `repaired {"radius":2,"kind":"circle"}`},
		{shape, `{"side":2,"kind":"box"`, truncated},
		{`{"properties":{"a":{},"n":{"default":3}},"required":["n"]}`, `{"a":"x"`, truncated},
		{ids, `[{"id":"1"},{"id":"x"},null,{"id":2,"z":0}]`, `lossy [{"id":1},{"id":2}]`},
		{`{"anyOf":[` + ids + `,{"type":"null"}]}`, `[{"id":"1"},{}]`, `lossy [{"id":1}]`},
		{ids, `[{},1]`, "rejected filtered-empty"},
		{`{"items":` + id + `,"minItems":2}`, `[{"id":1},{}]`, invalid},
		{`{"items":` + id + `,"maxItems":1}`, `[{"id":1},{"id":2}]`, invalid},
		{`{"prefixItems":[{"type":"integer"},{"type":"integer"}]}`, `["x",2]`, invalid},
	}...))

	if got := show(output.Check(output.Reply{Text: `[{"id":1},{}]`}, ids, output.Config{KeepInvalidItems: true})); got != invalid {
		t.Errorf("with keep_invalid_items, a list with an invalid item is %s", got)
	}
}

func TestEvidence(t *testing.T) {
	const labels = `{"items":{"properties":{"tone":{"enum":["up"]}},"additionalProperties":{"type":"integer"},"required":["tone"]}}`
	for _, c := range [][3]string{
		{ids, `[{"id":1}]`, "items=1 invalid_items=0"},
		{ids, `[{"id":"1"},{},{"id":"x"}]`, "items=3 invalid_items=2 violations=2 missing=[$[].id] wrong=[$[].id]"},
		{ids, `[{},{}]`, "items=2 invalid_items=2 violations=2 missing=[$[].id]"},
		{ids, `[{},`, ""},
		{ids, `No.`, ""},
		{ids, `{}`, "violations=1 wrong=[$]"},
		{id, `[1]`, "violations=1 wrong=[$]"},
		{id, `{"id":"1","secret":2}`, "stripped_keys=1 repaired_paths=[$.* $.id]"},
		{labels, `[{"tone":"glad","secret":"x"}]`, "items=1 invalid_items=1 violations=2 wrong=[$[].* $[].tone]"},
		{shape, `{"kind":"box"}`, "violations=1 missing=[$.side]"},
		{shape, `{"kind":"star"}`, "violations=1 wrong=[$]"},
	} {
		var facts []string
		for _, fact := range output.Check(output.Reply{Text: c[1]}, c[0], output.Config{}).Evidence {
			if fact.List != nil && !fact.Content {
				facts = append(facts, fmt.Sprint(fact.Name, "=", fact.List))
			} else if !fact.Content {
				facts = append(facts, fmt.Sprint(fact.Name, "=", fact.Count, fact.Text))
			}
		}
		if got := strings.Join(facts, " "); got != c[2] {
			t.Errorf("%s has the evidence %q, want %q", c[1], got, c[2])
		}
	}
}

func TestQuotedContent(t *testing.T) {
	repeat := strings.Repeat
	for _, c := range []struct {
		schema, text string
		want         layers.Fact
	}{
		{id, `{id: 1}`, layers.Fact{Name: "value", Text: `{"id":1}`, Content: true}},
		{id, repeat("é", 301), layers.Fact{Name: "raw_start", Text: repeat("é", 300), Content: true}},
		{id, repeat("é", 301) + repeat("ü", 200), layers.Fact{Name: "raw_end", Text: repeat("ü", 200), Content: true}},
		{`{"items":` + yesNo + `}`, `[" a ","b","b","c","d",7,"f"]`, layers.Fact{Name: "enum_values", List: []string{" a ", "7", "b", "c", "d"}, Content: true}},
		{`{"anyOf":[{"const":"a"},{"const":"b"}]}`, `"c"`, layers.Fact{Name: "enum_values", List: []string{"c"}, Content: true}},
	} {
		result := output.Check(output.Reply{Text: c.text}, c.schema, output.Config{})
		if got, _ := result.Fact(c.want.Name); !reflect.DeepEqual(got, c.want) {
			t.Errorf("%.20s has %+v, want %+v", c.text, got, c.want)
		}
	}
	result := output.Check(output.Reply{Text: repeat("é", 500)}, id, output.Config{})
	if _, ok := result.Fact("raw_end"); ok {
		t.Error("the end of a text of 500 characters is quoted")
	}
}

func TestRandomLists(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for range 100 {
		items := make([]string, 1+r.IntN(4))
		for i := range items {
			items[i] = fmt.Sprintf(`{"id":%d}`, r.Int64()>>r.IntN(63))
		}
		list := "[" + strings.Join(items, ",") + "]"
		spoilt := "Sure:\n```json\n" + strings.NewReplacer(`"id":`, `id: "`, "}", `",}`).Replace(list) + "\n```"
		cases := [][3]string{{ids, list, "ok " + list}, {ids, spoilt, "repaired " + list}}
		for end := 1; end < len(list); end++ {
			cases = append(cases, [3]string{ids, list[:end], truncated})
		}
		checkAll(t, false, cases)
	}
}

func FuzzCheck(f *testing.F) {
	for _, schema := range []string{"", id, ids, shape, yesNo, `{"items":{"$ref":"#"},"uniqueItems":true,"pattern":"^a+$","multipleOf":2}`} {
		for _, text := range []string{"<think>[1]</think>```json\n{id: '1', x: 2,}\n```", `[{"id":1},{}]`, `{"kind":"Box","side":"2"`, `"Yes"`} {
			f.Add(text, schema)
		}
	}
	f.Fuzz(func(t *testing.T, text, schema string) {
		got := output.Check(output.Reply{Text: text}, schema, output.Config{})
		if (got.Value == nil) == (got.Reason == "") {
			t.Fatalf("got %+v, want either a value or a reason", got)
		}
		if got.Value == nil {
			return
		}
		again := output.Check(output.Reply{Text: string(got.Value)}, schema, output.Config{})
		if again.Verdict.Faulty() || !json.Valid(got.Value) {
			t.Fatalf("%s is %s when judged again", got.Value, show(again))
		}
	})
}

func BenchmarkCheck(b *testing.B) {
	list := "[" + strings.Repeat(`{"id": 12345}, `, 19) + `{"id": 1}]`
	for name, text := range map[string]string{"valid": list, "fenced": "Here:\n```json\n" + list + "\n```"} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				output.Check(output.Reply{Text: text}, ids, output.Config{})
			}
		})
	}
}

// BenchmarkHostileText shows that time grows with size and no faster: each text has the same throughput at both sizes.
func BenchmarkHostileText(b *testing.B) {
	for _, unit := range []string{"<", "[a", "{", "{“", `{"a":x`, "[1] ", "{/*", "</think>", `{"id":1} `, "[[[[[[[[[x"} {
		for _, size := range []int{100_000, 1_000_000} {
			reply := output.Reply{Text: "x\n" + strings.Repeat(unit, size/len(unit))}
			b.Run(fmt.Sprintf("%q/%d", unit, size), func(b *testing.B) {
				b.SetBytes(int64(size))
				for b.Loop() {
					output.Check(reply, id, output.Config{})
				}
			})
		}
	}
}

func TestTooManyCandidatesAreAmbiguous(t *testing.T) {
	text := `{"id": 1}`
	for i := range 31 {
		text += fmt.Sprintf(` and {"other": %d}`, i)
	}
	checkAll(t, false, [][3]string{{id, text, one}, {id, text + ` and {"other": 31}`, ambiguous}})
}
