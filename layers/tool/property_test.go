package tool_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/spanmend/spanmend/layers"
	"github.com/spanmend/spanmend/layers/tool"
)

// A field is a random argument with its schema, its JSON, and a repairable spelling of it.
type field struct {
	key, schema, value, spoilt string
	// plain is the value as a format without types writes it.
	plain    string
	isString bool
}

var pieces = []string{"a", "Oslo", " ", "\n", `"`, "'", `\`, "{", "}", "[", ",", ":", "<", "&", "北京", "12", "true", "//", "#", "```", ")"}

func randomField(r *rand.Rand, key string, depth int) field {
	f := field{key: key}
	switch r.IntN(5 - depth) {
	case 0:
		f.schema, f.value = integer, fmt.Sprint(r.Int64()>>r.IntN(63))
		f.spoilt = `"` + f.value + `"`
	case 1:
		f.schema, f.value, f.spoilt = `{"type":"boolean"}`, "true", "True"
	case 2:
		for range r.IntN(6) {
			f.plain += pieces[r.IntN(len(pieces))]
		}
		quoted, _ := json.Marshal(f.plain)
		f.schema, f.value, f.spoilt, f.isString = text, string(quoted), string(quoted), true
		return f
	case 3:
		item := randomField(r, "", depth+1)
		f.schema, f.value = `{"type":"array","items":`+item.schema+`}`, "["+item.value+", "+item.value+"]"
		f.spoilt = "[" + item.spoilt + ", " + item.value + ",]"
	default:
		f, _ = randomObject(r, depth+1)
		f.key = key
	}
	f.plain = f.value
	return f
}

// randomObject returns an object whose schema declares every property, and its members.
func randomObject(r *rand.Rand, depth int) (field, []field) {
	var members []field
	var required []string
	for i := range 1 + r.IntN(3) {
		members = append(members, randomField(r, fmt.Sprint("k", i), depth))
		if r.IntN(2) == 0 {
			required = append(required, members[i].key)
		}
	}
	return field{
		schema: object(each(members, ",", func(f field) string { return `"` + f.key + `":` + f.schema }), required...),
		value:  "{" + each(members, ", ", func(f field) string { return `"` + f.key + `": ` + f.value }) + "}",
		spoilt: "{" + each(members, ", ", func(f field) string { return f.key + ": " + f.spoilt }) + "}",
	}, members
}

func each(fields []field, between string, write func(field) string) string {
	var parts []string
	for _, f := range fields {
		parts = append(parts, write(f))
	}
	return strings.Join(parts, between)
}

// leaks writes a call of the tool "act" in every format.
func leaks(arguments string, members []field) map[string]string {
	tagged := func(layout string) string {
		return each(members, "", func(f field) string { return fmt.Sprintf(layout, f.key, f.plain) })
	}
	gemma := func(quote string) string {
		return "call:act{" + each(members, ",", func(f field) string {
			if f.isString {
				return f.key + ":" + quote + f.plain + quote
			}
			return f.key + ":" + f.value
		}) + "}"
	}
	dsml := each(members, "\n", func(f field) string {
		return fmt.Sprintf(`<｜DSML｜parameter name="%s" string="%t">%s</｜DSML｜parameter>`, f.key, f.isString, f.plain)
	})
	k3 := each(members, "", func(f field) string {
		kind := map[bool]string{true: "string", false: "object"}[f.isString]
		return fmt.Sprintf(xtml(`(argument key="%s" type="%s")%s(/argument)`), f.key, kind, f.plain)
	})
	call, parameters := `{"name": "act", "arguments": `+arguments+"}", tagged("<parameter name=\"%s\">%s</parameter>\n")
	python := "act(" + each(members, ", ", func(f field) string { return f.key + "=" + f.value }) + ")"
	return map[string]string{
		"bare":           call,
		"fenced":         "```json\n" + call + "\n```",
		"hermes":         "<tool_call>\n" + call + "\n</tool_call>",
		"qwen":           "<tool_call>\n<function=act>\n" + tagged("<parameter=%s>\n%s\n</parameter>\n") + "</function>\n</tool_call>",
		"deepseek v3":    "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function<｜tool▁sep｜>act\n```json\n" + arguments + "\n```<｜tool▁call▁end｜><｜tool▁calls▁end｜>",
		"deepseek v3.1":  "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>act<｜tool▁sep｜>" + arguments + "<｜tool▁call▁end｜><｜tool▁calls▁end｜>",
		"dsml":           "<｜DSML｜function_calls>\n<｜DSML｜invoke name=\"act\">\n" + dsml + "\n</｜DSML｜invoke>\n</｜DSML｜function_calls>",
		"kimi":           "<|tool_calls_section_begin|><|tool_call_begin|>functions.act:0<|tool_call_argument_begin|>" + arguments + "<|tool_call_end|><|tool_calls_section_end|>",
		"glm":            "<tool_call>act\n" + tagged("<arg_key>%s</arg_key>\n<arg_value>%s</arg_value>\n") + "</tool_call>",
		"older mistral":  "[TOOL_CALLS] [" + call + "]",
		"mistral":        "[TOOL_CALLS]act[ARGS]" + arguments,
		"llama":          `<|python_tag|>{"name": "act", "parameters": ` + arguments + "}<|eom_id|>",
		"llama custom":   "<function=act>" + arguments + "</function>",
		"pythonic":       "[" + python + "]",
		"lfm2":           "<|tool_call_start|>[" + python + "]<|tool_call_end|>",
		"olmo":           "<function_calls>" + python + "</function_calls>",
		"gemini":         "```tool_code\nprint(default_api." + python + ")\n```",
		"harmony":        "<|start|>assistant<|channel|>commentary to=functions.act <|constrain|>json<|message|>" + arguments + "<|call|>",
		"gemma":          "<|tool_call>" + gemma(`<|"|>`) + "<tool_call|>",
		"functiongemma":  "<start_function_call>" + gemma("<escape>") + "<end_function_call>",
		"minimax m2":     "<minimax:tool_call>\n<invoke name=\"act\">\n" + parameters + "</invoke>\n</minimax:tool_call>",
		"minimax m3":     m3 + "<tool_call>\n" + m3 + `<invoke name="act">` + tagged(m3+"<%[1]s>%[2]s"+m3+"</%[1]s>") + m3 + "</invoke>\n" + m3 + "</tool_call>",
		"anthropic":      "<function_calls>\n<invoke name=\"act\">\n" + parameters + "</invoke>\n</function_calls>",
		"cohere":         `<|START_ACTION|>[{"tool_call_id": "0", "tool_name": "act", "parameters": ` + arguments + "}]<|END_ACTION|>",
		"kimi k3":        xtml(`(tools)(call tool="act" index="1")`) + k3 + xtml("(/call)(/tools)"),
		"name element":   "<function>\n<name>act</name>\n" + parameters + "</function>",
		"tool_name":      "<tool_call>\n<tool_name>act</tool_name>\n<parameters>" + arguments + "</parameters>\n</tool_call>",
		"name attribute": `<tool_call name="act">` + arguments + "</tool_call>",
		"cline":          "<act>\n" + tagged("<%[1]s>\n%[2]s\n</%[1]s>\n") + "</act>",
		"react":          "Action: act\nAction Input: " + arguments,
	}
}

func forRandomCalls(count int, try func(set *tool.Set, arguments field, members []field)) {
	r := rand.New(rand.NewPCG(1, 2))
	for range count {
		arguments, members := randomObject(r, 0)
		try(tool.NewSet([]tool.Definition{{"act", arguments.schema}}), arguments, members)
	}
}

// holds reports whether result is count calls of "act" with the given arguments.
func holds(result tool.Result, count int, arguments string) bool {
	for _, call := range result.Calls {
		if call.Name != "act" || tool.Fingerprint(string(call.Arguments)) != tool.Fingerprint(arguments) {
			return false
		}
	}
	return len(result.Calls) == count
}

func TestValidCallsComeBackUnchanged(t *testing.T) {
	forRandomCalls(200, func(set *tool.Set, arguments field, _ []field) {
		if got := show(tool.Check(native("act", arguments.value), set, tool.Config{})); got != "ok act"+arguments.value {
			t.Errorf("%s is %s", arguments.value, got)
		}
	})
}

func TestRepairedCallsAreOKWhenJudgedAgain(t *testing.T) {
	forRandomCalls(200, func(set *tool.Set, arguments field, _ []field) {
		first := tool.Check(native("Act", `{"arguments": `+arguments.spoilt+"}"), set, tool.Config{})
		if first.Verdict != layers.Repaired || !holds(first, 1, arguments.value) {
			t.Fatalf("%s is %s, want %s", arguments.spoilt, show(first), arguments.value)
		}
		if again := tool.Check(native("act", string(first.Calls[0].Arguments)), set, tool.Config{}); again.Verdict != layers.OK {
			t.Errorf("%s is %s when judged again", first.Calls[0].Arguments, show(again))
		}
	})
}

func TestEveryFormatGivesBackTheCall(t *testing.T) {
	forRandomCalls(30, func(set *tool.Set, arguments field, members []field) {
		for format, leak := range leaks(arguments.value, members) {
			for reply, count := range map[[2]string]int{
				{leak}:                          1,
				{"One moment.\n" + leak + "\n"}: 1,
				{leak + "\n" + leak}:            2,
				{"", "They want it.\n" + leak}:  1,
				{"For example:\n" + leak}:       0,
				{"Which one?", leak}:            0,
			} {
				got := tool.Check(tool.Reply{Text: reply[0], Reasoning: reply[1]}, set, tool.Config{})
				if !holds(got, count, arguments.value) || got.Asked != count {
					t.Fatalf("%s: %q is %s, want %d of %s", format, reply, show(got), count, arguments.value)
				}
			}
		}
	})
}

func TestNoPrefixPassesWithAChangedValue(t *testing.T) {
	if testing.Short() {
		t.Skip("slow, and on one goroutine")
	}
	forRandomCalls(12, func(set *tool.Set, arguments field, members []field) {
		for end := 1; end < len(arguments.value); end++ {
			got := tool.Check(native("act", arguments.value[:end]), set, tool.Config{})
			if got.Reason != "truncated" && !holds(got, 1, arguments.value) {
				t.Fatalf("%s is %s", arguments.value[:end], show(got))
			}
		}
		for format, leak := range leaks(arguments.value, members) {
			for end := range leak {
				got := tool.Check(tool.Reply{Text: leak[:end]}, set, tool.Config{})
				unnoticed := got.Verdict == "" && strings.Contains(leak[:end], "k0")
				if unnoticed || got.Calls != nil && !holds(got, 1, arguments.value) {
					t.Fatalf("%s: %q is %s", format, leak[:end], show(got))
				}
			}
		}
	})
}

func FuzzCheck(f *testing.F) {
	forRandomCalls(2, func(_ *tool.Set, arguments field, members []field) {
		f.Add(arguments.spoilt)
		for _, leak := range leaks(arguments.value, members) {
			f.Add(leak)
		}
	})
	set := tool.NewSet([]tool.Definition{{"act", `{"properties":{"k0":` + text + `,"k1":` + integer + `,"k2":` + object(`"k0":{}`) + `}}`}})
	f.Fuzz(func(t *testing.T, input string) {
		for _, reply := range []tool.Reply{{Text: input}, {Reasoning: input}, native("act", input), native(input, "{}")} {
			tool.Check(reply, nil, tool.Config{FlattenWithoutSchema: true, CloseCutValues: true})
			got := tool.Check(reply, set, tool.Config{})
			if (got.Reason != "") != (got.Verdict == layers.Rejected || got.Verdict == layers.Unchecked) {
				t.Fatalf("%+v has the verdict %q and the reason %q", reply, got.Verdict, got.Reason)
			}
			for _, call := range got.Calls {
				if again := tool.Check(native(call.Name, string(call.Arguments)), set, tool.Config{}); again.Verdict != layers.OK || !json.Valid(call.Arguments) {
					t.Fatalf("%+v gave %s, which is %s", reply, call.Arguments, show(again))
				}
			}
		}
	})
}

// BenchmarkHostileText shows that time grows with size and no faster: each text has the same throughput at both sizes.
func BenchmarkHostileText(b *testing.B) {
	for _, unit := range []string{
		"<", "[", "{", "{“", `{"a":`, "[1,", "`", "``` ", "<think>", "a <think>", "<|python_tag|>", "```tool_code\n", "</think>", "<tool_call>", "[f(a=“", "tide(a=“\n", "{/*", "a{", " ",
		"<function=tide><parameter=port>", "</parameter> ", "x</function><function=a> ", "<|start|>", "<tool_call> a\n", `{"a":1}`, m3 + "<a>",
		"to=functions.a b{", "<function=a><parameter=b></b>\n", `{"a":"\d\n"} `,
		"<|a|>", "<|a|>tide ", "<a1>tide\n", "<tide><port>", "<tide><port>a</port></tide>", "<tool_call name=\"tide\">", "<|open|>a<|sep|>", "<name>tide</name>",
	} {
		for _, size := range []int{100_000, 1_000_000} {
			reply := tool.Reply{Text: "x\n" + strings.Repeat(unit, size/len(unit))}
			b.Run(fmt.Sprintf("%q/%d", unit, size), func(b *testing.B) {
				b.SetBytes(int64(size))
				for b.Loop() {
					tool.Check(reply, tools, tool.Config{})
				}
			})
		}
	}
}
