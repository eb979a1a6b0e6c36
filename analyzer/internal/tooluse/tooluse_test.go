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
		{tool: "commit_log"},
		{tool: "currency_exchange_rate"},
		{tool: "transfer_status"},
		{tool: "merge_request_list"},
		{tool: "latest_commit"},
		{tool: "shopping_list_add_item"},
		{tool: "update_plan"},
		{tool: "merge_request_get", want: Lookup},
		{tool: "list_merge_requests", want: Lookup},
		{tool: "merge_branch", want: Action},
		{tool: "update_status", want: Action},
		{tool: "create_list", want: Action},
		{tool: "todo_add", want: Action},
		{tool: "shopping_list_add", want: Action},
		{tool: "天気"},

		{tool: "lint", definition: `"description":"Checks the files."`, want: Check},
		{tool: "forecast", definition: `"description":"Returns the weather."`, want: Lookup},
		{tool: "return_parcel", definition: `"description":"Return a parcel."`, want: Action},
		{tool: "order_history", definition: `"description":"Use this tool to search past orders."`, want: Lookup},
		{tool: "get_card", definition: `"description":"Creates a card."`},
		{tool: "cancel_order", definition: `"description":"Looks up the order by its id."`},
		{tool: "cancel_order", definition: `"description":"Looks up the order, then cancels it."`, want: Action},
		{tool: "book_flight", definition: `"description":"Checks availability and books the flight."`, want: Action},
		{tool: "get_weather", definition: `"description":"Makes a request to the weather API."`, want: Lookup},
		{tool: "search_docs", definition: `"description":"Sends a query to the index."`, want: Lookup},
		{tool: "weather", definition: `"description":"Sends an HTTP request to the weather API."`},
		{tool: "exchange_rate", definition: `"description":"Exchange rate of a currency."`},
		{tool: "exchange_rate", definition: `"description":"Returns the rate."`, want: Lookup},
		{tool: "transfer_balance", definition: `"description":"Transfer the balance to a card."`, want: Action},
		{tool: "TodoWrite", definition: `"description":"Use this tool to create a task list."`},
		{tool: "make_quote", definition: `"description":"Creates a quote.","annotations":{"readOnlyHint":true}`, want: Lookup},
		{tool: "get_card", definition: `"annotations":{"readOnlyHint":false}`, want: Action},

		{tool: "editor", arguments: `{"command":"view"}`, want: Lookup},
		{tool: "http", arguments: `{"method":"DELETE"}`, want: Action},
		{tool: "pay", arguments: `{"method":"check"}`, want: Action},
		{tool: "process_payment", arguments: `{"method":"check"}`},
		{tool: "process_payment", definition: `"annotations":{"readOnlyHint":false}`, arguments: `{"method":"check"}`, want: Action},
		{tool: "editor", definition: `"annotations":{"readOnlyHint":false}`, arguments: `{"command":"view"}`, want: Lookup},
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

func TestErrorResults(t *testing.T) {
	for result, want := range map[string]bool{
		"An error occurred while running the tool. Please try again. Error: bad":    true,
		"An error occurred while parsing tool arguments. Please try again.":         true,
		"\nI encountered an error while trying to use the tool. This was the error": true,
		"Error invoking tool 'pay' with kwargs {}":                                  true,
		"pya is not a valid tool, try one of [pay].":                                true,
		"<tool_use_error>No such file</tool_use_error>":                             true,
		"No such user.\n\nFix the errors and try again.":                            true,
		`{"content":[{"type":"text","text":"bad"}],"isError":true}`:                 true,
		`{"success": false, "error": "invalid"}`:                                    true,
		`{"content":[],"isError":false}`:                                            false,
		`{"jobs":[{"success":false,"isError":true}]}`:                               false,
		"Ticket 7: An error occurred while running the tool":                        false,
	} {
		catalog := NewCatalog(false)
		if catalog.SeeResult(1, result); catalog.IsError(1) != want {
			t.Errorf("%q: want %v", result, want)
		}
	}
}

func TestGeneratedValues(t *testing.T) {
	for value, want := range map[string]bool{
		`"req_550e8400-e29b-41d4-a716-446655440000"`: true, `"01ARZ3NDEKTSV4RRFFQ69G5FAV"`: true, `"2026-01-01T00:00:09Z"`: true, `1767225609000`: true,
		`"2026-01-01"`: false, `"#W2378156"`: false, `4202497723`: false, `["a",1767225609]`: false,
	} {
		catalog := NewCatalog(true)
		if catalog.SeeArguments(1, `{"a":`+value+`}`); catalog.Use("t", 1).Arguments[0].Generated != want {
			t.Errorf("%s: want %v", value, want)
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
