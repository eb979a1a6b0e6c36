package tool_test

import (
	"fmt"
	"reflect"
	"strings"
	"sync"
	"testing"

	"github.com/spanmend/spanmend/layers"
	"github.com/spanmend/spanmend/layers/tool"
)

// object returns the schema of an object that forbids other keys.
func object(properties string, required ...string) string {
	names := strings.ReplaceAll(fmt.Sprintf("%q", required), " ", ",")
	return `{"type":"object","properties":{` + properties + `},"required":` + names + `,"additionalProperties":false}`
}

const (
	text    = `{"type":"string"}`
	integer = `{"type":"integer"}`
)

var tools = tool.NewSet([]tool.Definition{
	{"tide", object(`"port":`+text+`,"days":`+integer, "port")},
	{"save_note", object(`"path":`+text+`,"body":`+text, "path", "body")},
	{"list_rooms", object("")},
	{"set_lamp", object(`"on":{"type":"boolean"},"mode":{"enum":["warm","night_light"]}`, "on")},
	{"book", object(`"room":`+text+`,"slot":`+object(`"day":`+text+`,"at":`+object(`"hour":`+integer, "hour"), "day"), "slot")},
	{"tag", object(`"tags":{"type":"array","items":`+text+`}`, "tags")},
	{"config", object(`"log.level":` + text + `,"log.file.path":` + text)},
	{"spawn", object(`"arguments":`+object(`"queue":`+text), "arguments")},
	{"search", `{"type":"object","properties":{"q":` + text + `,"page":{"type":"object","properties":{"size":` + integer + `}},"meta":{"type":"object"}}}`},
	{"counts", `{"type":"object","additionalProperties":{"type":"object"}}`},
	{"maybe", object(`"n":{"anyOf":[` + integer + `,{"type":"null"}]},"s":{"type":["string","null"]},"any":{}`)},
	{"mcp__home__unlock", object("")},
	{"mcp__home__ping", object("")},
	{"mcp__work__ping", object("")},
	{"bare", ""},
	{"sql", `{"type":"string","minLength":1}`},
	{"remote", `{"$ref":"other.json"}`},
})

// show puts a result on one line: the calls if it is usable, and otherwise the reason.
func show(result tool.Result) string {
	if result.Verdict == "" {
		return "none"
	}
	line := strings.TrimSpace(string(result.Verdict) + " " + result.Reason)
	if result.Kind == layers.Lossy {
		line = "lossy"
	}
	for _, call := range result.Calls {
		line += " " + call.Name + string(call.Arguments)
	}
	return line
}

func native(name, arguments string) tool.Reply {
	return tool.Reply{Calls: []tool.RawCall{{Name: name, Arguments: arguments}}}
}

const (
	truncated = "rejected truncated"
	syntax    = "rejected syntax"
	ambiguous = "rejected ambiguous"
	invalid   = "rejected schema"
	unknown   = "rejected unknown-tool"
	oslo      = `repaired tide{"port":"Oslo"}`
)

func TestNativeCalls(t *testing.T) {
	for _, c := range []struct{ name, arguments, want, operators string }{
		{"tide", ` {"port": "Oslo"} `, `ok tide{"port": "Oslo"}`, ""},
		{"tide", `{port: 'Oslo',}`, oslo, "fix_quotes fix_punctuation"},
		{"set_lamp", `{"on": True /* sure */}`, `repaired set_lamp{"on":true}`, "fix_literals strip_comments"},
		{"tide", `{\n  "port": "Oslo"\n}`, oslo, "fix_punctuation"},
		{"tide", `{"port": "a\d"}`, `repaired tide{"port":"a\\d"}`, "fix_escapes"},
		{"tide", `{"port": "C:\dir\new"}`, `repaired tide{"port":"C:\\dir\\new"}`, "fix_escapes"},
		{"tide", `{"port": "\bword\b\s"}`, `repaired tide{"port":"\\bword\\b\\s"}`, "fix_escapes"},
		{"tide", `{"port": "import re\nre.compile('\d+')"}`, `repaired tide{"port":"import re\nre.compile('\\d+')"}`, "fix_escapes"},
		{"tide", `{"port": "\pi \times r"}`, ambiguous, ""},
		{"tide", `{"port": "\b\d \n"}`, ambiguous, ""},
		{"tide", `{"port": "src\test\.env"}`, ambiguous, ""},
		{"tide", `{"port": "src\.git\refs"}`, ambiguous, ""},
		{"tide", `{"port": "Oslo"}}`, oslo, "fix_punctuation"},
		{"tide", `{"port": "Oslo"}, "days": 2}`, syntax, ""},
		{"tide", `{"port": "Oslo"} and more`, syntax, ""},
		{"tide", `{"port": "Oslo"}<|call|>`, oslo, "extract"},
		{"tide", "```json\n{\"port\": \"Oslo\"}\n```", oslo, "extract"},
		{"tide", `port=Oslo`, syntax, ""},
		{"tide", `Oslo`, syntax, ""},
		{"tide", `["Oslo"]`, invalid, ""},
		{"bare", `["Oslo"]`, syntax, ""},

		{"list_rooms", "", `repaired list_rooms{}`, "empty_arguments"},
		{"list_rooms", "null", `repaired list_rooms{}`, "empty_arguments"},
		{"list_rooms", `""`, `repaired list_rooms{}`, "empty_arguments"},
		{"tide", "", invalid, "empty_arguments"},

		{"tide", `{"port": "Oslo"} {"port":"Oslo"}{}`, oslo, "collapse_repeats"},
		{"tide", `{"port": "Oslo", "port": "Oslo"}`, oslo, "collapse_repeats"},
		{"tide", `{"port": "Oslo"}{"port": "Riga"}`, ambiguous, ""},
		{"tide", `{"port": "Oslo"}{"days": 2}`, ambiguous, ""},
		{"tide", `{"port": "Oslo", "port": "Riga"}`, ambiguous, ""},
		{"tide", `{"port": "Oslo"}{"port": "Os`, truncated, ""},
		{"tide", `{}{"port": "Oslo"`, truncated, ""},

		{"tide", `{"days": 2, "port": "Oslo"`, `repaired tide{"days":2,"port":"Oslo"}`, "truncation"},
		{"set_lamp", `{"mode": "warm", "on": true`, `repaired set_lamp{"mode":"warm","on":true}`, "truncation"},
		{"tide", `{"port": "Oslo"`, truncated, ""},
		{"tide", `{"port": "Oslo", "days": 1`, truncated, ""},
		{"tide", `{"days": 2, "port": "Oslo",`, truncated, ""},
		{"book", `{"room": "A", "slot": {"day": "Mon"`, truncated, ""},
		{"book", `{"room": "A", "slot.day": "Mon"`, truncated, ""},
		{"book", `{"room": "A", "slot": {"day": "Mon"}`, `repaired book{"room":"A","slot":{"day":"Mon"}}`, "truncation"},
		{"tag", `{"tags": ["a"`, truncated, ""},
		{"counts", `{"a": {}`, truncated, ""},
		{"bare", `{"a": "b"`, truncated, ""},
		{"list_rooms", `{`, truncated, ""},

		{"tide", `"{\"port\": \"Oslo\"}"`, oslo, "flatten"},
		{"tide", `"\"{\\\"port\\\": \\\"Oslo\\\"}\""`, oslo, "flatten"},
		{"tide", `{\"port\": \"Oslo\"}`, oslo, "flatten"},
		{"bare", `"{\"a\": 1}"`, `repaired bare{"a":1}`, "flatten"},
		{"tag", `{"tags": "['a']"}`, `repaired tag{"tags":["a"]}`, "flatten"},
		{"tag", `{"tags": "[\"a\""}`, invalid, ""},
		{"tag", `{"tags": "a"}`, invalid, ""},
		{"tide", `{"properties": {"port": "Oslo"}}`, oslo, "flatten"},
		{"tide", `{"type": "object", "properties": {"port": "Oslo"}}`, oslo, "flatten"},
		{"tide", `{"name": "tide", "arguments": "{\"port\": \"Oslo\"}"}`, oslo, "flatten"},
		{"tide", `{"arguments": {"arguments": {"port": "Oslo"}}}`, oslo, "flatten"},
		{"tide", `{"tide": {"port": "Oslo"}}`, oslo, "flatten"},
		{"tide", `{"name": "book", "arguments": {"port": "Oslo"}}`, invalid, ""},
		{"tide", `{"port": "Oslo", "arguments": {"days": 2}}`, invalid, ""},
		{"tide", `{"port": "Oslo", "arguments": {"port": "Riga"}}`, invalid, ""},
		{"tide", `{"port": "Oslo", "from": {"port": "Riga"}}`, `lossy tide{"port":"Oslo"}`, "strip_keys"},
		{"list_rooms", `{"arguments": {}}`, `repaired list_rooms{}`, "flatten"},
		{"spawn", `{"arguments": {"queue": "q"}}`, `ok spawn{"arguments": {"queue": "q"}}`, ""},
		{"search", `{"arguments": {"q": "x"}}`, `repaired search{"q":"x"}`, "flatten"},
		{"search", `{"q": "x", "extra": 1}`, `ok search{"q": "x", "extra": 1}`, ""},
		{"counts", `{"arguments": {}}`, `ok counts{"arguments": {}}`, ""},
		{"book", `{"slot.day": "Mon", "slot.at.hour": "9"}`, `repaired book{"slot":{"day":"Mon","at":{"hour":9}}}`, "flatten convert_types"},
		{"book", `{"slot": {"day": "Mon"}, "slot.at.hour": 9}`, `repaired book{"slot":{"day":"Mon","at":{"hour":9}}}`, "flatten"},
		{"book", `{"slot": {"day": "Mon"}, "slot.day": "Tue"}`, ambiguous, ""},
		{"book", `{"slot": 1, "slot.day": "Tue"}`, ambiguous, ""},
		{"search", `{"page.size": 5}`, `repaired search{"page":{"size":5}}`, "flatten"},
		{"search", `{"meta.a.b": 5}`, ambiguous, ""},
		{"config", `{"log": {"level": "warn", "file": {"path": "p"}}}`, `repaired config{"log.level":"warn","log.file.path":"p"}`, "flatten"},
		{"config", `{"log": {"level": "warn"}, "log.level": "info"}`, ambiguous, ""},

		{"set_lamp", `{"on": "True", "mode": "Night Light"}`, `repaired set_lamp{"on":true,"mode":"night_light"}`, "convert_types match_enum"},
		{"set_lamp", `{"on": "yes"}`, invalid, ""},
		{"set_lamp", `{"on": 1}`, invalid, ""},
		{"tide", `{"port": "Oslo", "why": "x"}`, `lossy tide{"port":"Oslo"}`, "strip_keys"},
		{"tide", `{"port": "Oslo", "Days": 2}`, invalid, ""},
		{"tide", `{"port": "Oslo", "days": null}`, invalid, ""},
		{"tag", `{"tags": ["a", {}]}`, invalid, ""},
		{"config", `{"level": "warn"}`, invalid, ""},

		{"Tide", `{"port": "Oslo"}`, oslo, "match_name"},
		{"functions.tide:0", `{"port": "Oslo"}`, oslo, "match_name"},
		{"tide<|channel|>commentary", `{"port": "Oslo"}`, oslo, "match_name"},
		{"listRooms", `{}`, `repaired list_rooms{}`, "match_name"},
		{"list.rooms", `{}`, `repaired list_rooms{}`, "match_name"},
		{"api/v1::List-Rooms", `{}`, `repaired list_rooms{}`, "match_name"},
		{"unlock", `{}`, `repaired mcp__home__unlock{}`, "match_name"},
		{"mcp__work__unlock", `{}`, unknown, ""},
		{"ping", `{}`, ambiguous, ""},
		{"list_room", `{}`, unknown, ""},
		{"rooms", `{}`, unknown, ""},
		{"get_tide", `{"port": "Oslo"}`, unknown, ""},
		{"", `{}`, unknown, ""},
		{strings.Repeat("a.", 200) + "tide", `{"port": "Oslo"}`, unknown, ""},

		{"sql", `SELECT "a" FROM {t}`, `ok sql"SELECT \"a\" FROM {t}"`, ""},
		{"sql", "", invalid, ""},
		{"sql", strings.Repeat("x", 1<<20+1), "unchecked too-large", ""},
		{"bare", "*** Begin Patch\n*** End Patch", `ok bare"*** Begin Patch\n*** End Patch"`, ""},
		{"tide", "*** Begin Patch\n*** End Patch", syntax, ""},

		{"remote", `{}`, "unchecked schema-external-ref", ""},
		{"remote", `{"a": }`, syntax, ""},
		{"bare", `{"a":` + strings.Repeat("[", 128), "unchecked too-deep", ""},
		{"bare", `{"a":"` + strings.Repeat("x", 1<<20) + `"}`, "unchecked too-large", ""},
	} {
		result := tool.Check(native(c.name, c.arguments), tools, tool.Config{})
		if got, operators := show(result), strings.Join(result.Operators, " "); got != c.want || operators != c.operators {
			t.Errorf("%.40s(%.80s) is %s by %q, want %s by %q", c.name, c.arguments, got, operators, c.want, c.operators)
		}
	}
}

func TestReplies(t *testing.T) {
	good, leaked := tool.RawCall{Name: "list_rooms", Arguments: "{}"}, hermes(`{"port": "Oslo"}`)
	for name, c := range map[string]struct {
		reply tool.Reply
		want  string
		asked int
		tool  string
	}{
		"nothing":                {tool.Reply{}, "none", 0, ""},
		"cut after a whole call": {tool.Reply{Calls: []tool.RawCall{good}, Cut: true}, "ok list_rooms{}", 1, "list_rooms"},
		"cut before arguments":   {tool.Reply{Calls: []tool.RawCall{{"list_rooms", ""}}, Cut: true}, truncated, 1, "list_rooms"},
		"cut in free text":       {tool.Reply{Calls: []tool.RawCall{{"sql", "DELETE FROM t"}}, Cut: true}, truncated, 1, "sql"},
		"cut after empty ones":   {tool.Reply{Calls: []tool.RawCall{{"list_rooms", ""}, good}, Cut: true}, "repaired list_rooms{} list_rooms{}", 2, "list_rooms"},
		"the worst call decides": {tool.Reply{Calls: []tool.RawCall{good, {"tide", "{}"}, {"remote", "{}"}}}, invalid, 3, "tide"},
		"an unchecked call":      {tool.Reply{Calls: []tool.RawCall{{"Tide", `{"port":"a"}`}, {"remote", "{}"}}}, "unchecked schema-external-ref", 2, "remote"},
		"lossy outranks exact":   {tool.Reply{Calls: []tool.RawCall{{"list_rooms", ""}, {"tide", `{"port":"a","x":1}`}}}, `lossy list_rooms{} tide{"port":"a"}`, 2, "tide"},
		"an unknown name":        {native("secret", "{}"), unknown, 1, ""},
		"one parsed, one leaked": {tool.Reply{Calls: []tool.RawCall{good}, Text: leaked}, `repaired list_rooms{} tide{"port":"Oslo"}`, 2, "tide"},
		"parsed and echoed":      {tool.Reply{Calls: []tool.RawCall{{"tide", `{"port":"Oslo"}`}}, Text: leaked}, `ok tide{"port":"Oslo"}`, 1, "tide"},
		"parsed and narrated":    {tool.Reply{Calls: []tool.RawCall{good}, Text: `{"name": "tide", "arguments": {}}`}, "ok list_rooms{}", 1, "list_rooms"},
		"parsed and thought":     {tool.Reply{Calls: []tool.RawCall{good}, Text: "<think>" + leaked + "</think>"}, "ok list_rooms{}", 1, "list_rooms"},
		"in reasoning":           {tool.Reply{Text: "\n", Reasoning: "I need the tide.\n" + leaked}, oslo, 1, "tide"},
		"drafted in reasoning":   {tool.Reply{Reasoning: hermes(`{"port": "Riga"}`) + "\nNo, they said Oslo.\n" + leaked}, oslo, 1, "tide"},
		"reasoning goes on":      {tool.Reply{Reasoning: leaked + "\nThough asking first is better."}, "none", 0, ""},
		"reasoning and answer":   {tool.Reply{Text: "Which port?", Reasoning: leaked}, "none", 0, ""},
		"cut in reasoning":       {tool.Reply{Reasoning: leaked[:50]}, truncated, 1, "tide"},
		"too many calls":         {tool.Reply{Calls: make([]tool.RawCall, 1001)}, "unchecked too-large", 1001, ""},
		"too many leaked calls":  {tool.Reply{Text: strings.Repeat(leaked, 1001)}, "unchecked too-large", 1, ""},
		"too much text":          {tool.Reply{Text: strings.Repeat("x", 1<<20+1)}, "unchecked too-large", 1, ""},
		"much reasoning":         {tool.Reply{Text: "Done.", Reasoning: strings.Repeat("x", 1<<20+1)}, "none", 0, ""},
	} {
		if result := tool.Check(c.reply, tools, tool.Config{}); show(result) != c.want || result.Asked != c.asked || result.Tool != c.tool {
			t.Errorf("%s: got %s, %d asked, about %q; want %s, %d, %q", name, show(result), result.Asked, result.Tool, c.want, c.asked, c.tool)
		}
	}
}

func TestWithoutToolList(t *testing.T) {
	thinking := tool.Reply{Text: `thinking… {"name":"search","arguments":{"q":{"city":"北京"}}}`}
	flatten, closeCut := tool.Config{FlattenWithoutSchema: true}, tool.Config{CloseCutValues: true}
	for _, c := range []struct {
		reply           tool.Reply
		config          tool.Config
		want, operators string
	}{
		{native("any", `{"a": 1}`), tool.Config{}, `ok any{"a": 1}`, ""},
		{native("any", `{a: 1}`), tool.Config{}, `repaired any{"a":1}`, "fix_quotes"},
		{tool.Reply{Text: "<function=f><parameter=a>1</parameter><parameter=b>01</parameter></function>"}, tool.Config{}, `repaired f{"a":1,"b":"01"}`, "scavenge"},
		{thinking, tool.Config{}, `repaired search{"q":{"city":"北京"}}`, "scavenge"},
		{thinking, flatten, `lossy search{"q.city":"北京"}`, "scavenge flatten"},
		{native("any", `{"a": {}, "b": [{"c": 1}]}`), flatten, `ok any{"a": {}, "b": [{"c": 1}]}`, ""},
		{native("any", `{"a": {"b": 1}, "a.b": 2}`), flatten, ambiguous, "flatten"},
		{native("any", `{"a": ["x", "y`), closeCut, `lossy any{"a":["x","y"]}`, "truncation"},
		{native("any", `{"a": 1, "b`), closeCut, `lossy any{"a":1}`, "truncation"},
		{native("any", `{"a": "x"`), closeCut, `lossy any{"a":"x"}`, "truncation"},
	} {
		result := tool.Check(c.reply, nil, c.config)
		if got, operators := show(result), strings.Join(result.Operators, " "); got != c.want || operators != c.operators {
			t.Errorf("%v is %s by %q, want %s by %q", c.reply, got, operators, c.want, c.operators)
		}
		if !reflect.DeepEqual(result.Skipped, []string{"schema"}) {
			t.Errorf("%v skipped %v, want the schema", c.reply, result.Skipped)
		}
	}
}

func TestACutSecondObjectIsNotClosed(t *testing.T) {
	reply := native("any", `{"a": 1}{"a": "x`)
	if got := show(tool.Check(reply, nil, tool.Config{CloseCutValues: true})); got != truncated {
		t.Errorf("got %s", got)
	}
}

func TestALeakedCallPastALimitNamesNoRepair(t *testing.T) {
	got := tool.Check(tool.Reply{Text: `<tool_call>{"name": "tide", "arguments": {"days": 1e1001}}</tool_call>`}, tools, tool.Config{})
	if show(got) != "unchecked too-large" || got.Operators != nil {
		t.Errorf("got %s by %v", show(got), got.Operators)
	}
}

func TestOptionsLeaveSchemasInCharge(t *testing.T) {
	config := tool.Config{FlattenWithoutSchema: true, CloseCutValues: true}
	for arguments, want := range map[string]string{
		`{"slot": {"day": "Mon"}}`:               `ok book{"slot": {"day": "Mon"}}`,
		`{"slot": {"day": "Mo`:                   `lossy book{"slot":{"day":"Mo"}}`,
		`{"room": 7, "slot": {"day": "Mo`:        `lossy book{"room":"7","slot":{"day":"Mo"}}`,
		`{"slot": {"day": "Mon", "day": "Tue"}}`: ambiguous,
		`{"slot": {"day": "Mon"}, ? }`:           "rejected syntax",
		`{"room": "A", "sl`:                      invalid,
	} {
		if got := show(tool.Check(native("book", arguments), tools, config)); got != want {
			t.Errorf("%s is %s, want %s", arguments, got, want)
		}
	}
}

func TestEvidence(t *testing.T) {
	raw := `<tool_call>{"name": "Set-Lamp", "arguments": {"mode": " Dim", "pin": 1}}</tool_call>`
	got := tool.Check(tool.Reply{Text: raw}, tools, tool.Config{})
	want := []layers.Fact{
		{Name: "found_in", Text: "text"},
		{Name: "format", Text: "json"},
		{Name: "stripped_keys", Count: 1},
		{Name: "violations", Count: 2},
		{Name: "missing", List: []string{"$.on"}},
		{Name: "wrong", List: []string{"$.mode"}},
		{Name: "enum_values", List: []string{" Dim"}, Content: true},
		{Name: "calls", Count: 1},
		{Name: "faulty_calls", Count: 1},
		{Name: "raw_start", Text: raw, Content: true},
	}
	if !reflect.DeepEqual(got.Evidence, want) {
		t.Errorf("evidence is\n%+v, want\n%+v", got.Evidence, want)
	}
	violations := []layers.Violation{{Path: "$.mode", Allowed: []string{"warm", "night_light"}, Written: " Dim"}, {Path: "$.on", Missing: true}}
	if !reflect.DeepEqual(got.Violations, violations) {
		t.Errorf("violations are %+v, want %+v", got.Violations, violations)
	}
	if got := tool.Check(native("my PIN is 1234", "{}"), nil, tool.Config{}); got.Tool != "" {
		t.Errorf("a sentence was reported as the tool %q", got.Tool)
	}
}

func TestConcurrentUse(t *testing.T) {
	set := tool.NewSet([]tool.Definition{{"first_use", object(`"n":{"type":"integer","title":"concurrent"}`)}})
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			if got := show(tool.Check(native("FirstUse", `{"n": "1"}`), set, tool.Config{})); got != `repaired first_use{"n":1}` {
				t.Errorf("got %s", got)
			}
		})
	}
	group.Wait()
}

func BenchmarkCheck(b *testing.B) {
	for name, reply := range map[string]tool.Reply{
		"valid":  native("book", `{"room": "Attic", "slot": {"day": "Monday", "at": {"hour": 14}}}`),
		"prose":  {Text: strings.Repeat("Your options are these:\n\n1. **Flight 12** leaves at 09:40 (economy).\n- Total: $312\nPlease confirm.\n", 5)},
		"leaked": {Text: hermes(`{'port': 'Oslo', 'days': '2'}`)},
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				tool.Check(reply, tools, tool.Config{})
			}
		})
	}
}
