package tool_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/spanmend/spanmend/layers/tool"
)

// xtml writes Kimi K3's tags, given as (x) and (/x).
var xtml = strings.NewReplacer("(/", "<|close|>", "(", "<|open|>", ")", "<|sep|>").Replace

const (
	unknownFormat = "rejected unknown-format"
	swallowed     = "rejected swallowed-parameter"
	k3Oslo        = `(call tool="tide" index="1")(argument key="port" type="string")Oslo(/argument)(/call)`
)

func TestCallsWrittenAsElements(t *testing.T) {
	checkTexts(t, [][2]string{
		{xtml(`Need it.(/think)(response)Checking(/response)(tools)` + k3Oslo + `(call tool="list_rooms" index="2")(/call)(/tools)(/message)`), both},
		{xtml(`(think)` + k3Oslo + ` No.(/think)(response)Which port?(/response)`), "none"},
		{xtml(`(tools)(call tool="tide")(json type="object")` + port + `(/json)(/call)(/tools)<|end_of_msg|>`), oslo},
		{xtml(`(call tool="maybe")(argument key="s" type="string")null(/argument)(argument key="any" type="array")[1](/argument)(/call)`), `repaired maybe{"s":"null","any":[1]}`},
		{xtml(`(call tool="tide")(argument key="port" type="string")a</parameter></invoke>b(/argument)(/call)`), `repaired tide{"port":"a</parameter></invoke>b"}`},
		{xtml(`(call tool="tide")(argument key="port" type="string")Oslo(argument key="days" type="number")2(/argument)(/call)`), twoDays},
		{strings.NewReplacer("<|", " <|", "|>", "|> ").Replace(xtml(`(tools)` + k3Oslo + `(/tools)`)), oslo},
		{xtml(`(tools)(call tool="launch")(/call)(/tools)`), unknown},
		{xtml(`(tools)(call tool="tide")(argument key="port" type="string")Os`), truncated},
		{xtml(`(tools)` + k3Oslo + `(call tool="list_ro`), truncated},
		{xtml(`(response)High water is at noon.(/response)`), "none"},

		{"<function>\n<name>tide</name>\n<parameter name=\"port\" string=\"true\">Oslo</｜DSML｜parameter>\n</｜DSML｜invoke>", oslo},
		{"<tool_call><name>tide</name><arguments>" + port + "</arguments></tool_call><tool_call><name>list_rooms</name></tool_call>", both},
		{"<function_calls><invoke><tool_name>tide</tool_name><parameters><port>Oslo</port><days>2</days></parameters></invoke></function_calls>", twoDays},
		{"<tool_use><name>tide</name><input>" + port + "</input></tool_use>", oslo},
		{"<tool><name>tide</name><port>Oslo</port></tool>", oslo},
		{"<tool>tide</tool>\n<args>" + port + "</args>", oslo},
		{"<tool_name>list_rooms</tool_name><parameters/>", rooms},
		{"<tool_call><tool_name>tide</tool_name><parameters><![CDATA[" + port + "]]></parameters></tool_call>", oslo},
		{"<tool_call><name>spawn</name><arguments>{\"queue\": \"q\"}</arguments></tool_call>", `repaired spawn{"arguments":{"queue":"q"}}`},
		{"<tool_call><name>tide</name><arg_key>port</arg_key><arg_value>Oslo</arg_value></tool_call>", oslo},
		{"<tool_call><name>tide</name><parameters>" + port + "</parameters><days>2</days></tool_call>", syntax},
		{"<tool_call><name>search</name><key>q</key><value>x</value></tool_call>", syntax},
		{"<tool_call><tool_name>tide</tool_name><parameters>{\"port\": \"Os", truncated},
		{"<tool_call><tool_name>tide</tool_name>", truncated},
		{"<function><name>launch</name><arguments>{}</arguments></function>", unknown},
		{"<tool><name>hammer</name><price>4</price></tool>", "none"},
		{"<name>Ada</name><age>36</age>", "none"},
		{"~~~xml\n<function name=\"area\"><parameter name=\"r\">radius</parameter></function>\n~~~", "none"},

		{`<tool_call name="tide">` + port + `</tool_call><tool_call name="list_rooms"/>`, both},
		{`<tool_call name="tide">` + bareCall(port) + `</tool_call>`, oslo},
		{`<tool_call id="1" name="tide"><parameter name="port">Oslo</parameter></tool_call>`, oslo},
		{`<tool_call name="tide"><arguments><port>Oslo</port></arguments></tool_call>`, oslo},
		{`<function name="tide"><param name="port"><![CDATA[a<b]]></param><param name="days">2</param></function>`, `repaired tide{"port":"a<b","days":2}`},
		{`<tool_call name="search" q="x"/>`, syntax},
		{`<invoke name="search" q="x"/>`, syntax},
		{`<tool_call name="tide"><parameter name="port" value="Oslo"/></tool_call>`, syntax},
		{`<invoke name="search"><field name="q">x</field></invoke>`, syntax},
		{`<invoke name="tide"><parameters>` + port + `</parameters></invoke>`, oslo},

		{"<thinking>Tide.</thinking>\nI'll look.\n\n<tide>\n<port>Oslo</port>\n<days>2</days>\n</tide>", twoDays},
		{"<tide>" + port + "</tide>\n<list_rooms/>", both},
		{"<tide>\n  <port>\n    Oslo\n  </port>\n</tide>", oslo},
		{"<listRooms></listRooms>", rooms},
		{"<save_note>\n<path>p</path>\n<body>\n  <body>a & b</body>\n  <p>\n</body>\n</save_note>", note(`  <body>a & b</body>\n  <p>`)},
		{"<save_note><path>p</path><body>end with </body> here</body></save_note>", note("end with </body> here")},
		{"<save_note><path>p</path><body>a</body></save_note> b</body></save_note>", ambiguous},
		{"<tide><port>Oslo<days>2</days></tide>", syntax},
		{"<tide><port>Oslo</port>", truncated},
		{"<tide><port>Os", truncated},
		{"<tide><days>2</days></tide>", invalid},
		{"<Book><title>Emma</title></Book>", "none"},
		{"Write ~<tide><port>Oslo</port></tide>~ to call it.", "none"},
		{"The format is:\n<tide><port>Oslo</port></tide>", "none"},
		{"~~~html\n<search><q>x</q></search>\n~~~", "none"},
	})
}

func TestCallsInAnUnknownFormat(t *testing.T) {
	var cases [][2]string
	for _, made := range []string{
		"<|run|>tide<|with|>port=Oslo<|done|>",
		"Let me check<|run|>list_rooms<|done|>",
		"I'll look it up.\n<｜use▁fn｜>functions.tide:0 " + port + "\nOne moment.",
		`tools<|sep|>call tool="tide" index="1"<|sep|>argument key="port" type="string"<|sep|>Oslo`,
		"[TOOL_REQUEST] tide " + port + " [END_TOOL_REQUEST]",
		"Let me check<|run|>tide<|with|>port=Oslo",
		"<run>\n<fn name=\"tide\">\n<v name=\"port\"> old town",
		"<|tool|> call tide for Oslo <|/tool|>",
		">>>tide\n" + port,
		"[tool_call: tide]",
		"✿FUNCTION✿: tide\n✿ARGS✿: " + port,
		"tide<|args|>" + port,
		"<tool_call> tide port=Oslo</tool_call>",
		`<call_tool tool="tide" port="Oslo">`,
		`<run cmd="tide"><v k="port">Oslo</v></run>`,
		`<tide port="Oslo"/>`,
		"<search>high water in Oslo</search>",
		`<|run|>{"fn": "tide", "with": ` + port + "}",
		"I'll check:\n~~~\n<|run|>tide<|with|>port=Oslo\n~~~",
		hermes(port) + "\n<|run|>list_rooms<|done|>",
		"For example:\n<|run|>tide</run>\nThat was a sample. Now for real:\n<|run|>tide</run>",
	} {
		cases = append(cases, [2]string{made, unknownFormat})
	}
	for _, prose := range []string{
		"Some models write ~<|run|>tide<|done|>~ for a call.",
		"Some models have their own tokens.\n~~~\n<|run|>tide<|with|>port=Oslo<|done|>\n~~~",
		"A call looks like this:\n<|run|>tide<|with|>port=Oslo<|done|>",
		"The token <|run|> comes before tide, and <|done|> after it.",
		"<|run|>tide<|done|> is how that model asks for it.",
		"The log shows <|run|>tide<|done|>.",
		"Put the name in a tag, as in <call_tool>tide</call_tool>.",
		"The <search> element holds a form.",
		"> <|run|>tide<|done|>",
		"I will not run this:\n<|run|>tide<|done|>",
		"You could use search<|im_end|>",
		"search<|im_end|>",
		"<|start|>assistant<|channel|>final<|message|>The best way to find it is search<|return|>",
		"<|assistant|>search, book and tide are my tools.",
		"<category>book</category>\n<confidence>0.9</confidence>",
		"<ul><li>search</li><li><code>tide</code>(port=...)</li></ul>",
		"<tools_used>search</tools_used>",
		"<tools>\n<tool><name>tide</name><description>High water</description></tool>\n</tools>",
		`<root><tool_response name="tide">` + port + "</tool_response></root>",
		"The opening tag is <tide>",
		"<|run_tool|> and <|done|> surround tide calls.",
		">>> tide(port='Oslo')",
		"[NOTE] search is down.",
		"[Tools](#search)",
		"<|run|>launch<|done|>",
	} {
		cases = append(cases, [2]string{prose, "none"})
	}
	checkTexts(t, append(cases,
		[2]string{"[TOOL_REQUEST]" + bareCall(port) + "[END_TOOL_REQUEST]", oslo},
		[2]string{"~~~tool_request\n" + bareCall(port) + "\n~~~", oslo},
		[2]string{"For example:\n<|run|>" + bareCall(port) + "<|done|>", "none"},
		[2]string{"<example>" + bareCall(port) + "</example>", "none"},
	))
}

func TestStringsThatSwallowedAParameter(t *testing.T) {
	// Each is the port of a call that has no days. withoutSchema is true if the markup alone shows the fault.
	for _, c := range []struct {
		port                     string
		swallowed, withoutSchema bool
	}{
		{"Oslo</port>\n<parameter name=\"days\">2", true, true},
		{"Oslo</port>\n<parameter name=\"made_up\">2</parameter>\n</invoke>", true, true},
		{"Oslo</parameter>\n<parameter name=\"days\">2", true, true},
		{"Oslo\n</parameter>\n<parameter=days>\n2", true, true},
		{`Oslo</｜DSML｜parameter><｜DSML｜parameter name="days" string="false">2`, true, true},
		{"Oslo</arg_value><arg_key>days</arg_key><arg_value>2", true, true},
		{xtml(`Oslo(/argument)(argument key="days" type="number")2`), true, true},
		{"Oslo</port>\n</invoke>", true, true},
		{"Oslo</param>\n<parameter name=\"days\">2", true, false},
		{"Oslo\n<parameter=days>\n2", true, false},
		{"Oslo<arg_key>days</arg_key><arg_value>2", true, false},
		{"Oslo</port>\n<days>2</days>", true, false},
		{`Oslo</port><days">2`, true, false},
		{`It is Oslo. <parameter name="days">2`, true, false},
		{"Oslo" + m3 + "</port>" + m3 + "<days>2", true, false},
		{`Oslo<|"|>,days:2`, true, false},
		{`Oslo", "days": 2`, true, false},

		{`<invoke name="tide"><parameter name="port">a</parameter><parameter name="days">2</parameter></invoke>`, false, false},
		{"<config>\n<parameter name=\"size\">1</parameter>\n<parameter name=\"days\">2</parameter>\n</config>", false, false},
		{"<config>\n<parameter name=\"days\">2</parameter>\n", false, false},
		{"<port>80</port>\n<days>2</days>", false, false},
		{"1</parameter>\n<parameter name=\"size\">2</parameter>", false, false},
		{"It wrote `</port><parameter name=\"days\">2` there", false, false},
		{"It wrote:\n```\n</port>\n<parameter name=\"days\">2\n```", false, false},
		{"It wrote </port>\n<parameter name=\"days\">2</parameter> and stopped.", false, false},
		{`Use <parameter name="days"> for that`, false, false},
		{`{"port": "Oslo", "days": 2}`, false, false},
	} {
		arguments, _ := json.Marshal(map[string]string{"port": c.port})
		for set, want := range map[*tool.Set]bool{tools: c.swallowed, nil: c.withoutSchema} {
			if got := show(tool.Check(native("tide", string(arguments)), set, tool.Config{})); (got == swallowed) != want {
				t.Errorf("%q, with a schema: %t, is %s", c.port, set != nil, got)
			}
		}
	}
	checkTexts(t, [][2]string{{hermes(`{"port": "Oslo</port>\n<parameter name=\"days\">2"}`), swallowed}})
}
