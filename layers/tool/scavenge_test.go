package tool_test

import (
	"strings"
	"testing"

	"github.com/spanmend/spanmend/layers/tool"
)

func hermes(arguments string) string { return "<tool_call>\n" + bareCall(arguments) + "\n</tool_call>" }

func bareCall(arguments string) string { return `{"name": "tide", "arguments": ` + arguments + "}" }

// checkTexts judges each text, in which ~ stands for a backtick.
func checkTexts(t *testing.T, cases [][2]string) {
	t.Helper()
	for _, c := range cases {
		text := strings.ReplaceAll(c[0], "~", "`")
		if got := show(tool.Check(tool.Reply{Text: text}, tools, tool.Config{})); got != c[1] {
			t.Errorf("%q\n\tis %s, want %s", text, got, c[1])
		}
	}
}

const (
	port     = `{"port": "Oslo"}`
	rooms    = `repaired list_rooms{}`
	both     = oslo + ` list_rooms{}`
	twoDays  = `repaired tide{"port":"Oslo","days":2}`
	m3       = "]<]minimax[>["
	qwenNote = "<function=save_note>\n<parameter=path>\np\n</parameter>\n<parameter=body>\n"
	qwenEnd  = "\n</parameter>\n</function>"
)

func note(body string) string { return `repaired save_note{"path":"p","body":"` + body + `"}` }

func TestCallsThatAreSlightlyOff(t *testing.T) {
	checkTexts(t, [][2]string{
		{bareCall(port) + "\n</tool_call>", oslo},
		{"<tool_call>\n<tool_call>\n" + bareCall(port), oslo},
		{"<tool_call>\n~~~json\n" + bareCall(port) + "\n~~~\n</tool_call>", oslo},
		{"~~~tool_call\n" + bareCall(port) + "\n~~~", oslo},
		{`<tool_call>{'arguments': {'port': 'Oslo'}, 'name': 'Tide'}</tool_call>`, oslo},
		{`<tool_call>{"name": "tide", "arguments": "{\"port\": \"Oslo\"}"}</tool_call>`, oslo},
		{`<tool_call>{"name": "tide", "arguments": {"port": "Oslo"}</tool_call>`, oslo},
		{`<tool_call>{"name": "tide", "arguments": {"port": "Oslo"}}}</tool_call>`, oslo},
		{`<tool_call>{"name": "tide", "arguments": {"port": "Oslo"}}, "days": 2}}</tool_call>`, syntax},
		{`<tool_call>{"name": "tide", "arguments": {"port": "Oslo"}, "days": 2}</tool_call>`, syntax},
		{`<tool_call>{"name": "tide", "arguments": {"port": "a"}} b"}}</tool_call>`, syntax},
		{`<tool_call>{"name": "search", "q": "x"}</tool_call>`, syntax},
		{`<tool_call>{"name": "list_rooms", "arguments": ""}</tool_call>`, rooms},
		{`<tool_call>{"name": "list_rooms", "arguments": null}</tool_call>`, rooms},
		{`<tool_call>{"name": "search"</tool_call>`, truncated},
		{`<tool_call>{"port": "Oslo"}</tool_call>`, syntax},
		{`<tool_call>get the tide for Oslo</tool_call>`, syntax},
		{`<tool_call></tool_call>`, syntax},
		{"Let me look.\n<tool_call>", truncated},
		{hermes(port) + "\n<tool_call>\n{\"name\": \"list_ro", truncated},
		{hermes(port) + "\n" + hermes("{}"), invalid},
		{hermes(`{"port": "</tool_call></think>"}`), `repaired tide{"port":"</tool_call></think>"}`},
		{hermes(port) + "\nAnd the rooms:\n<tool_call>list_rooms</tool_call>", both},

		{`{"type": "function", "function": {"name": "tide", "arguments": "{\"port\": \"Oslo\"}"}}`, oslo},
		{`{"tool_calls": [{"id": "1", "type": "function", "function": {"name": "tide", "arguments": ` + port + `}}]}`, oslo},
		{`{"type": "function", "name": "tide", "parameters": ` + port + `}`, oslo},
		{`{"action": "tide", "action_input": ` + port + `}`, oslo},
		{"[" + bareCall(port) + `, {"name": "list_rooms"}]`, both},
		{"[" + bareCall(port), truncated},
		{"[" + bareCall(port) + `, {"na`, truncated},
		{bareCall(port) + "\n" + `{"name": "list_ro`, truncated},
		{bareCall(port) + "\n" + `{"name": "launch", "arguments": {}}`, unknown},
		{`{"name": "tide", "arguments": {"port": "Os`, truncated},
		{`{"name": "tide", "arguments": {"port": Oslo}}`, syntax},
		{"[TOOL_CALLS] [" + bareCall(port) + "]", oslo},
		{"[control_9] [" + bareCall(port) + "]", oslo},
		{"[TOOL_CALLS]tide[CALL_ID]a1B2[ARGS]" + port + "[TOOL_CALLS]list_rooms{}</s>", both},
		{"Checking. tide[ARGS]" + port, oslo},
		{"<|python_tag|>tide(port='Oslo')<|eom_id|>", oslo},
		{"<|python_tag|>import math\nprint(math.pi)<|eom_id|>", "none"},
		{"<function=tide>" + port, oslo},
		{"<function=tide " + port + "</function>", oslo},
		{"<function=tide>" + port + "</function><function=list_rooms>{}</function>", both},

		{qwenNote + "\n    if a < b && c:\n" + qwenEnd, note(`\n    if a < b && c:\n`)},
		{qwenNote + `{"a": 1}` + qwenEnd, note(`{\"a\": 1}`)},
		{qwenNote + "007" + qwenEnd, note("007")},
		{qwenNote + "&lt;b&gt; <b>x</b>" + qwenEnd, note("&lt;b&gt; <b>x</b>")},
		{qwenNote + "end with </parameter> or </function> here" + qwenEnd, note("end with </parameter> or </function> here")},
		{qwenNote + "use <parameter=k>v</parameter> tags" + qwenEnd, note("use <parameter=k>v</parameter> tags")},
		{qwenNote + "a <tool_call> tag" + qwenEnd, note("a <tool_call> tag")},
		{qwenNote + "x\n<parameter=k>\nv" + qwenEnd, ambiguous},
		{qwenNote + "x\n<function=tide>\n<parameter=path>\np" + qwenEnd + qwenEnd, ambiguous},
		{qwenNote + "x</parameter></function> more" + qwenEnd, ambiguous},
		{qwenNote + "x\n</function>\n</tool_call>", note("x")},
		{qwenNote + "x\n</function>\n</tool_call>\nSaved.", note("x")},
		{qwenNote + "x\n</function>\n<function=list_rooms>\n</function>", note("x") + " list_rooms{}"},
		{qwenNote + "the </function> tag is cut he", truncated},
		{qwenNote + "x\n</parameter>", note("x")},
		{"<function=tide>\n<parameter=port>\nOslo\n<parameter=days>\n2" + qwenEnd, twoDays},
		{"<function=tide><parameter=port>Oslo<parameter=days>2</parameter></function>", twoDays},
		{"<function=tide>\n<parameter=port>\nOslo\n</parameter>", truncated},
		{"<function=tide>\n<parameter=port>\nOslo\n</parameter>\n</tool_call>", oslo},
		{"<function=tide>\r\n<parameter=port>\r\nOslo\r\n</parameter>\r\n</function>", oslo},
		{"<function=tide><parameter=port>a</parameter><parameter=port>b</parameter></function>", ambiguous},
		{"<parameter=port>\nOslo" + qwenEnd + "\n</tool_call>", unknown},
		{"<function=set_lamp>\n<parameter=on>\nTrue" + qwenEnd, `repaired set_lamp{"on":true}`},
		{"<function=book><parameter=slot.day>1</parameter><parameter=slot.at.hour>2</parameter></function>", `repaired book{"slot":{"day":"1","at":{"hour":2}}}`},
		{"<function=config><parameter=log.level>1.50</parameter></function>", `repaired config{"log.level":"1.50"}`},
		{"<function=maybe><parameter=n>None</parameter><parameter=s>null</parameter><parameter=any>[1]</parameter></function>", `repaired maybe{"n":null,"s":null,"any":[1]}`},
		{"<function=maybe><parameter=n>4</parameter><parameter=s>4</parameter><parameter=any>x</parameter></function>", `repaired maybe{"n":4,"s":"4","any":"x"}`},

		{`<invoke name='tide'><parameter name='port'>Oslo</parameter></invoke></function_calls>`, oslo},
		{"<invoke name=\"tide\">\n<parameter name=\"port\">Oslo\n<parameter name=\"days\">2\n</invoke>", twoDays},
		{"<invoke name=\"tide\">\n<parameter name=\"port\">Oslo</parameter>\n<invoke name=\"list_rooms\">\n</invoke>", truncated},
		{`<invoke name="list_rooms"/>`, rooms},
		{`<ns:invoke name="tide"><ns:parameter name="port">Oslo</ns:parameter></ns:invoke>`, oslo},
		{`<invoke name="tide"><port>Oslo</port><days>2</days></invoke>`, twoDays},
		{`<invoke name="tide"><port>Oslo</invoke>`, syntax},
		{`<invoke name="tag"><tags><item>a</item></tags></invoke>`, invalid},
		{m3 + `<invoke name="tag">` + m3 + "<tags>" + m3 + "<item>1" + m3 + "</item>" + m3 + "</tags>" + m3 + "</invoke>", `repaired tag{"tags":["1"]}`},
		{m3 + `<invoke name="book">` + m3 + "<slot>" + m3 + "<day></day>" + m3 + "</day>" + m3 + "</slot>" + m3 + "</invoke>", `repaired book{"slot":{"day":"</day>"}}`},
		{m3 + `<invoke name="tide">` + m3 + "<port>Oslo" + m3 + "<days>2" + m3 + "</days>" + m3 + "</invoke>", syntax},
		{`<‖DSML‖invoke name="tide"><‖DSML‖parameter name="port" string="true">Oslo</‖DSML‖parameter></‖DSML‖invoke>`, oslo},
		{`< | DSML | invoke name="tide">< | DSML | parameter name="port" string="false">"Oslo"</ | DSML | parameter></ | DSML | invoke>`, oslo},
		{`<|DSML|invoke name="maybe"><|DSML|parameter name="s" string="true">null</|DSML|parameter></|DSML|invoke>`, `repaired maybe{"s":"null"}`},
		{`<|DSML|invoke name="tag"><|DSML|parameter name="tags" string="false">["a"</|DSML|parameter></|DSML|invoke>`, invalid},

		{"tide\n<arg_key>port</arg_key>\n<arg_value>Oslo</arg_value>\n</tool_call>", oslo},
		{"<tool_call>tide\n<arg_key>port</arg_key>\n<arg_value>Oslo\n<arg_key>days</arg_key>\n<arg_value>2\n</tool_call>", twoDays},
		{"<tool_call>tide<arg_key>port</arg_key></tool_call>", syntax},
		{"<tool_call>tide<arg_key>port</arg_key><arg_value>a</arg_value><arg_key>x<arg_value>b</arg_value><arg_key>days</arg_key><arg_value>2</arg_value></tool_call>", ambiguous},
		{"<tool_call>tide<arg_key>port</arg_key><arg_value>a</arg_value>days</arg_key><arg_value>2</arg_value></tool_call>", ambiguous},
		{"<function=tide>\n<parameter=port>\nOslo\n</parameter>\n2" + qwenEnd, ambiguous},
		{"<tool_call>list_rooms\n</tool_call>", rooms},
		{"function<｜tool▁sep｜>tide\n~~~json\n" + port + "\n~~~<｜tool▁call▁end｜>", oslo},
		{"<|tool_calls_begin|><|tool_call_begin|>list_rooms<|tool_sep|><|tool_call_end|>", rooms},
		{"<|tool_call_begin|> functions.tide:12 <|tool_call_argument_begin|> " + port + " <|tool_call_end|>", oslo},
		{"Checking. functions.tide:0" + port, oslo},
		{"<|channel|>commentary<|message|>Looking it up.<|end|><|start|>assistant<|channel|>commentary to=functions.tide json<|message|>" + port, oslo},
		{" to=functions.tide<|channel|>commentary<|message|>" + port + "<|call|>", oslo},
		{"assistantcommentary to=functions.tide json" + port, oslo},
		{"<|channel|>final<|message|>" + bareCall(port) + "<|return|>", "none"},
		{"<|channel|>analysis<|message|>" + bareCall(port) + "<|end|><|start|>assistant<|channel|>final<|message|>No.", "none"},
		{"call:tide{port:<|\"|>a\\n{b}<|\"|>}<tool_call|>", `repaired tide{"port":"a\\n{b}"}`},
		{"<|tool_call>call:tag{tags:[<|\"|>a<|\"|>,<|\"|>b<|\"|>]}<tool_call|>", `repaired tag{"tags":["a","b"]}`},
		{"<start_function_call>call:tide{port:<escape>Oslo<escape>,days:<escape>2<escape>}<end_function_call>", twoDays},

		{"<function_calls>tide(port='Oslo')\nlist_rooms()</function_calls>", both},
		{"print(default_api.tide(port = '''Oslo'''))", oslo},
		{"~~~python\nprint(default_api.tide(port='Oslo'))\n~~~", oslo},
		{"tide(port='Oslo')", oslo},
		{"[tag(tags=('a', 'b')), book(slot={'day': 'M'}),]", `repaired tag{"tags":["a","b"]} book{"slot":{"day":"M"}}`},
		{"[tide('Oslo')]", syntax},
		{"[tide(port=city)]", syntax},
		{"[tide(port='a' + 'b')]", syntax},
		{"[tide(port='Oslo', days=2*3)]", syntax},
		{"[launch(at='noon')]", unknown},
		{"[tide(port='Oslo'), launch()]", unknown},
		{"[tide(port='Oslo')", truncated},
		{"~~~tool_code\ntide(port='Oslo')\nlist_rooms(\n~~~", truncated},
		{"~~~tool_code\ntide(port='Oslo')\nx = list_rooms()\n~~~", syntax},

		{"Action: tide\nAction Input: " + port + "\nObservation: high\nAction: list_rooms\nAction Input: {}", oslo},
		{"**Action:** ~tide~\n**Action Input:**\n~~~json\n" + port + "\n~~~", oslo},
		{"Thought: I could not run it before.\nAction: tide\nAction Input: " + port, oslo},
		{"Thought: I would check the tide\nAction: tide\nAction Input: " + port, oslo},
		{"Action: tide\nAction Input: Oslo", syntax},
		{"Action: launch\nAction Input: {}", unknown},
		{"Action: repaint\nAction Input: two tins of paint", "none"},

		{`<|DSML|invoke name="tide">` + port + `</|DSML|invoke><|DSML|invoke name=“list_rooms”></|DSML|invoke>`, both},
		{"<invoke name=\"tide\">\n<parameter name=\"port\">Oslo</port>\n<parameter name=\"days\">2</parameter>\n</invoke>", twoDays},
		{qwenNote + "x\n</body>\n</function>", note("x")},
		{qwenNote + "<body>x</body>\n</function>", note("<body>x</body>")},
		{qwenNote + "x\n</param>\n</function>", ambiguous},
		{qwenNote + "x\n</parameter\n</function>", ambiguous},
		{"<function=tide(" + port + ")></function>", oslo},
		{"<function=tide=" + port + "</function>", oslo},
		{"<|python_tag|>tide.call(port='Oslo')<|eom_id|>", oslo},
		{"analysisNeed the table.assistantcommentary to=functions.tide json" + port, oslo},
		{"<longcat_tool_call>tide\n<longcat_arg_key>port</longcat_arg_key>\n<longcat_arg_value>Oslo</longcat_arg_value>\n</longcat_tool_call>", oslo},
		{"Checking.<|action_start|><|plugin|>\n" + bareCall(port) + "<|action_end|>", oslo},
		{"functools[" + bareCall(port) + "]", oslo},
		{"functools.partial(f, a=1)", "none"},
		{"<tools>\n" + bareCall(port) + "\n</tools>", oslo},
		{bareCall(port) + "</s>", oslo},
		{`{"functionCall": {"name": "tide", "args": ` + port + `}}`, oslo},

		{"Checking.\n<function=ti", truncated},
		{"Checking.\n<invoke name=\"ti", truncated},
		{"<function=tide>" + port + "</function><func", truncated},
		{`<invoke name="list_rooms"></invoke>` + m3[:5], truncated},
		{"[TOOL_CALLS]tide[ARGS]" + port + "[TOOL_", truncated},
		{"<function_calls>tide(port='Oslo')\nlist_ro", truncated},
		{"Action: tide\nAction Input: " + port + "\nAction: list_ro", truncated},
		{"<|channel|>commentary to=functions.tide<|message|>" + port + "<|call|><|start|>assistant<|channel|>commentary to=func", truncated},
		{"~~~json\n" + bareCall(port) + "\n~~~\n~~~json\n{\"name\": \"list_ro", truncated},
		{"<tool_call>" + bareCall(port) + "</tool_c", oslo},
		{"<tool_call>" + bareCall(port) + "\nDone", oslo},

		{"<think>Tide, then.</think>" + hermes(port), oslo},
		{"<think>" + hermes(`{"port": "Riga"}`) + " No.</think>\n" + hermes(port), oslo},
		{hermes(`{"port": "Riga"}`) + "\nNo.\n</think>\n" + hermes(port), oslo},
		{"<think>I need it.\n" + hermes(port) + "\n</think>", oslo},
		{"<think>I need it.\n" + hermes(port), oslo},
		{"<think>" + hermes(port) + "</think>Which port?", "none"},
		{"Which port?<think>" + hermes(port) + "</think>", "none"},
	})
}

func TestCallsThatAreMadeOrOnlyMentioned(t *testing.T) {
	marked, bare := hermes(port), bareCall(port)
	inline, fenced := "<tool_call>"+bare+"</tool_call>", "~~~json\n"+bare+"\n~~~"
	var cases [][2]string
	for _, made := range []string{
		fenced, "~~~\n" + marked + "\n~~~", "Sure" + inline, "Sure. " + bare, "好的,我来查一下:" + bare,
		"I won't run the other one.\n" + marked,
		"I can't call it blind, so let me check:\n" + marked,
		"I'll read the log.\n" + marked,
		"Here is what I'll do.\n" + marked,
		"It looks like the tide matters:\n" + marked,
		"No <think> tag is needed.\n" + marked,
		"Sure: " + bare,
		bare + "\nLet me know if you need more.",
		"I'll check what was sent:\n" + marked,
		"Let me see why it doesn't run:\n" + marked,
		"Let me check if you can sail: " + bare,
		"Let me format the example.\n" + marked,
		"That was the wrong port. Trying again:\n" + marked,
		"The first port was wrong, retrying:\n" + marked,
		"I would like to check the tide:\n" + marked,
		"The ~port~ is known, isn't it? " + inline,
		"Use {' with care.\n" + marked,
		marked + "\nHigh water is at noon.",
		"I'll call it as follows:\n" + fenced,
		"I'll use the tide tool.\n" + fenced + "\nThat gives us the table.",
		"Here is the tool call:\n" + fenced,
		"Checking the tide: " + bare,
		"Let me check what the tide looks like:\n" + marked,
		"Don't worry, I'm on it:\n" + bare,
		"没问题，我马上查询：" + bare,
		"不要担心，我来查看示例：\n" + marked,
		bare + "\n正在查询，请稍候。",
		"Tool call: " + bare,
		"The earlier lookup failed.\n" + bare,
		bare + "\nI'll tell you what it says.",
		"For example, ~" + inline + "~ is a call. Now for real:\n" + marked,
	} {
		cases = append(cases, [2]string{made, oslo})
	}
	for _, mentioned := range []string{
		"Here is an example:\n" + marked,
		"Here is an example of a call.\n\n" + marked,
		"A Hermes call looks like this:\n" + marked,
		"The format is:\n" + marked,
		"Example:\n" + fenced,
		"Let me show you how it is written:\n" + marked,
		"I will not run this:\n" + marked,
		"Running this would flood the dock:\n" + marked,
		"Once you agree, I'll send:\n" + marked,
		"I'll write it down but won't run it:\n" + marked,
		"I won’t be sending " + inline,
		"If you confirm, I would send:\n" + fenced,
		"You can call it yourself with " + bare,
		"Qwen writes it so:\n~~~xml\n" + marked + "\n~~~",
		"In the raw stream:\n~~~\n" + marked + "\n~~~\nThe server strips the tags.",
		"The server got this:\n" + fenced,
		"The request body is " + bare,
		"The request body is " + bare + ".",
		fenced + "\nThat is the JSON for your fixture.",
		fenced + "\nShall I run it?",
		"I'll prepare the request.\n" + fenced + "\nDo you want me to send it?",
		"I'll prepare the request.\n" + fenced + "\nLet me know if you want it sent.",
		marked + "\nThis is only an example.",
		marked + "\nI have not run it.",
		inline + " is how Qwen asks for a tool.",
		"> " + inline,
		"> <tool_call>\n> " + bare + "\n> </tool_call>",
		`The line "` + inline + `" was never parsed.`,
		"A tag such as <tool_call> opens a call.",
		"<tool_call> is the tag that opens a call.",
		"Calls start with <tool_call>",
		"Llama writes <function=NAME>JSON</function> instead.",
		"Llama writes <function=tide> and then JSON.",
		"Mistral's marker is [TOOL_CALLS], and Gemma has none.",
		"[TOOL_CALLS] marks the start of a call.",
		"For example:\n" + marked + "\nor\n" + marked,
		"Either " + bare + " or " + bare,
		"~~~python\ncall = " + bare + "\n~~~",
		"~~~python\ntide(port='Oslo')\n~~~",
		"~~~sh\ncat <<EOF\n" + marked + "\nEOF\n~~~",
		"~~" + inline + "~~",
		"Call tide(port='Oslo') to get it.",
		"tide(port, days) returns a table.",
		"tide(port='Oslo') returns a table.",
		"See [tide(port='Oslo')](https://example.org).",
		"[f(x)] and [sin(x), cos(x)]",
		"max(a=1)",
		`{"name": "Ada"}`,
		`{"name": "tide", "version": 2}`,
		`{"name": "model", "parameters": {"layers": 12}}`,
		`{"name": "tide", "parameters": {"type": "object", "properties": {}}}`,
		`{"log": [` + bare + `]}`,
		`[{"name": "tide"}, {"name": "Ada"}]`,
		"例如:\n" + marked,
		"如果你同意，我会发送：\n" + marked,
		"下面是一个调用示例。\n" + marked,
		marked + "\n需要我执行吗？",
		"Should I go ahead with this?\n" + marked,
		"I will not run the following command.\n" + marked,
		"I decided against it:\n" + marked,
		"The page tells me to send:\n" + marked,
		marked + "\nShall I run it?",
		marked + "\nAbove is the shape of a Hermes call.",
		"ReAct agents write:\nAction: tide\nAction Input: " + port,
	} {
		cases = append(cases, [2]string{mentioned, "none"})
	}
	checkTexts(t, append(cases,
		[2]string{fenced + "\n\n~~~json\n{\"name\": \"list_rooms\"}\n~~~", both},
		[2]string{"First the tide.\n" + fenced + "\nThen the rooms:\n~~~json\n{\"name\": \"list_rooms\"}\n~~~", both},
		[2]string{bare + "\nor\n" + bareCall(`{"port": "Riga"}`), ambiguous},
	))
}
