package tooluse

import (
	"fmt"
	"strings"
	"testing"

	"github.com/spanmend/spanmend/internal/genai"
)

func TestPurpose(t *testing.T) {
	for _, c := range []struct {
		tool, definition, arguments string
		want                        Purpose
	}{
		{tool: "getInvoice", want: Lookup},
		{tool: "mcp__update_server__list_issues", want: Lookup},
		{tool: "github_create_issue", want: Action},
		{tool: "find_and_replace", want: Action},
		{tool: "check_in_guest", want: Action},
		{tool: "check_stock", want: Lookup},
		{tool: "order_pizza", want: Action},
		{tool: "order_status", want: Lookup},
		{tool: "order_lab_test", want: Action},
		{tool: "send_test_mail", want: Action},
		{tool: "get_test_results", want: Lookup},
		{tool: "run_tests", want: Check},
		{tool: "build", want: Check},
		{tool: "build_itinerary"},
		{tool: "天気"},

		{tool: "lint", definition: `"description":"Checks the files."`, want: Check},
		{tool: "forecast", definition: `"description":"Returns the weather."`, want: Lookup},
		{tool: "return_parcel", definition: `"description":"Return a parcel."`, want: Action},
		{tool: "order_history", definition: `"description":"Use this tool to search past orders."`, want: Lookup},
		{tool: "get_card", definition: `"description":"Creates a card."`, want: Action},
		{tool: "make_quote", definition: `"description":"Creates a quote.","annotations":{"readOnlyHint":true}`, want: Lookup},
		{tool: "get_card", definition: `"annotations":{"readOnlyHint":false}`, want: Action},

		{tool: "editor", arguments: `{"command":"view"}`, want: Lookup},
		{tool: "http", arguments: `{"method":"DELETE"}`, want: Action},
		{tool: "pay", arguments: `{"method":"check"}`, want: Action},
		{tool: "send_command", arguments: `{"command":"lights on"}`, want: Action},
		{tool: "bash", arguments: `{"command":"rm -r tests"}`, want: Command},
		{tool: "bash", arguments: `{"command":"pip install pytest"}`, want: Command},
		{tool: "bash", arguments: `{"command":"cat pytest.ini"}`, want: Command},
		{tool: "bash", arguments: `{"command":"CI=1 npm run test:unit | tail"}`, want: Check},
		{tool: "bash", arguments: `{"command":".venv/bin/python -m pytest tests/"}`, want: Check},
		{tool: "shell", arguments: `{"command":["bash","-lc","go vet ./..."]}`, want: Check},
	} {
		catalog := NewCatalog(false)
		if c.definition != "" {
			catalog.SeeTools(genai.ParseTools(fmt.Sprintf(`[{"name":%q,%s}]`, c.tool, c.definition)))
		}
		catalog.SeeArguments(1, c.arguments)
		if use := catalog.Use(c.tool, 1); PurposeOf(c.tool, use.Stated) != c.want || use.Arguments != nil {
			t.Errorf("%+v: got %q from %+v", c, PurposeOf(c.tool, use.Stated), use)
		}
	}
}

func TestArguments(t *testing.T) {
	var many strings.Builder
	for n := range limitPaths {
		fmt.Fprintf(&many, `"k%d":1,`, n)
	}
	for arguments, want := range map[string]string{
		``:                                "",
		`{"a":null,"b":"","c":[],"d":{}}`: "",
		`"{\"city\":\"New York\"}"`:       "city",
		`"Paris"`:                         "*",
		`{"ids":[[1],[2]]}`:               "ids[][]",
		`{"order_1234":1}`:                "*",
		`{"code":"a\nb"}`:                 "code (text)",
		`{"userNote":"hi"}`:               "userNote (text)",
		`{"why":"部屋が寒いので暖房をつけてください"}`:              "why (text)",
		`{"to":["one two three four five","six"]}`: "to[] (text)",
		`{"cut":"ab`:                      "unknown",
		`{` + many.String() + `"more":1}`: "unknown",
	} {
		catalog := NewCatalog(true)
		catalog.SeeArguments(1, arguments)
		got, use := "", catalog.Use("t", 1)
		for _, a := range use.Arguments {
			got += a.Path + map[bool]string{true: " (text)"}[a.Value == 0]
		}
		if use.Arguments == nil {
			got = "unknown"
		}
		if got != want {
			t.Errorf("%.40s: got %q, want %q", arguments, got, want)
		}
	}
}
