package clickhouse

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/span"
)

func TestAddresses(t *testing.T) {
	t.Setenv(userVariable, "")
	t.Setenv(passwordVariable, "s3cret")
	for text, want := range map[string]string{
		"clickhouse://db.example/otel":                          "default@db.example:9000 otel.otel_traces  tls=false",
		"clickhouse://reader@[::1]:9001/otel/?table=spread":     "reader@[::1]:9001 otel.spread  tls=false",
		"clickhouse://db.example/otel?cluster=main&secure=true": "default@db.example:9440 otel.otel_traces main tls=true",
		"clickhouse://reader:s3cret@db.example/otel":            passwordVariable,
		"clickhouse://db.example/otel?password=s3cret":          passwordVariable,
		"clickhouse://reader:s3cret/x@db.example/otel":          "must have the form",
		"postgres://reader:s3cret@db.example/otel":              "must have the form",
		"clickhouse://db.example":                               "name a database",
		"clickhouse://db.example/otel?table=a%20OR%201":         "only letters",
		"clickhouse://db.example/otel?pass=s3cret":              "takes the options",
		"clickhouse://db.example/otel?secure=maybe":             "true or false",
		"clickhouse://db.example/otel?secure=false&ca=ca.pem":   "true where ca is given",
		"clickhouse://db.example/otel?ca=address.go":            "no PEM certificate",
	} {
		a, err := parseAddress(text)
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprintf("%s@%s %s.%s %s tls=%t", a.user, a.host, a.database, a.table, a.cluster, a.tls != nil)
			got += a.explain(errors.New("bad password s3cret")).Error()
		}
		if !strings.Contains(got, want) || strings.Contains(got, "s3cret") || !IsAddress(text) {
			t.Errorf("%s gave %q, want %q and no password", text, got, want)
		}
	}
	if IsAddress(`C://traces`) || IsAddress("traces/clickhouse://") {
		t.Error("a file was taken for an address")
	}
}

func TestNoValueBecomesPartOfAQuery(t *testing.T) {
	for _, rejudge := range []bool{false, true} {
		selection := Selection{
			Since: time.Unix(1_793_707_200, 0), Where: map[string]string{"planted'": "planted\\"}, Attributes: []string{"planted"}, Rejudge: rejudge,
		}
		query, parameters := selection.query(&address{database: "planted", table: "planted", cluster: "planted"})
		if strings.Contains(query, "planted") || strings.Contains(query, "@") {
			t.Errorf("the query holds a value or a marker:\n%s", query)
		}
		since := regexp.MustCompile(`Timestamp >= toDateTime64\(\{(\w+):`).FindStringSubmatch(query)
		if since == nil || parameters[since[1]] != "1793703600" {
			t.Errorf("the query does not start an hour early: %v in %v", since, parameters)
		}
	}
}

func TestOnlyNamesAndCountsAreFacts(t *testing.T) {
	for key, want := range map[string]bool{
		"gen_ai.usage.input_tokens": true, "gen_ai.request.model": true, "llm.token_count.prompt": true, "openinference.span.kind": true,
		"gen_ai.input.messages": false, "gen_ai.system_instructions": false, "input.value": false, "gen_ai.tool.call.result": false,
		"llm.input_messages.0.message.content": false, "ai.response.text": false, "model_request_parameters": false,
	} {
		if got := regexp.MustCompile(keyPattern(genai.FactKeys)).MatchString(key); got != want {
			t.Errorf("%s is a fact = %t, want %t", key, got, want)
		}
	}
}

func TestARowBecomesASpan(t *testing.T) {
	r := row{
		trace: strings.Repeat("01", 16), id: "0000000000000002", parent: "0000000000000001",
		start: 11, duration: 3, attributes: map[string]string{"repair.verdict": "ok"},
	}
	s, err := r.span()
	if err != nil || s.Parent != (span.ID{7: 1}) || s.Span != (span.ID{7: 2}) || s.End != 14 || s.Attributes.Get("repair.verdict").Str != "ok" {
		t.Errorf("got %+v and %v", s, err)
	}
	for parent, valid := range map[string]bool{"": true, "01": false} {
		r.parent = parent
		if _, err := r.span(); (err == nil) != valid {
			t.Errorf("the parent id %q gave %v", parent, err)
		}
	}
}
