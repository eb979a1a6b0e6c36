package clickhouse

import (
	"encoding/binary"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spanmend/spanmend/analyzer/internal/tables"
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
		"clickhouse://db.example/otel?sample=-1":                "number of traces",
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
	grouping := Grouping{Model: true, Tool: true, Agent: true, Version: true, Usage: true, Dollars: true, Prices: tables.PriceBreaks{DatedModels: []string{"planted"}}}
	for _, name := range []string{"table", "survey", "spans", "find", "count"} {
		for _, yes := range []bool{false, true} {
			source := &Source{
				address: &address{database: "planted", table: "planted", cluster: "planted"}, shards: table{"planted", "planted", "planted"}, json: yes,
				selection: Selection{
					Filter:     tables.Filter{Since: time.Unix(1_793_707_200, 0), Attributes: map[string]string{"planted'": "planted\\"}},
					Attributes: []string{"planted", "planted'"}, Rejudge: yes,
				},
			}
			st := &statement{OnShards: yes, ids: []string{"planted"}, counting: &counting{Grouping: grouping, SharedResponses: true}}
			query, err := source.write(name, st)
			if err != nil || strings.Contains(query, "planted") || strings.Contains(query, "<no value>") {
				t.Errorf("%s holds a value, or lacks one: %v\n%s", name, err, query)
			}
			since := regexp.MustCompile(`Timestamp >= fromUnixTimestamp64Nano\(\{(\w+):`).FindStringSubmatch(query)
			if name != "table" && (since == nil || st.parameters[since[1]] != "1793703600000000000") {
				t.Errorf("%s does not start an hour early: %v in %v", name, since, st.parameters)
			}
		}
	}
}

func TestOnlyNamesAndCountsAreFacts(t *testing.T) {
	for key, want := range map[string]bool{
		"gen_ai.usage.input_tokens": true, "gen_ai.request.model": true, "llm.token_count.prompt": true, "openinference.span.kind": true,
		"gen_ai.input.messages": false, "gen_ai.system_instructions": false, "input.value": false, "gen_ai.tool.call.result": false,
		"llm.input_messages.0.message.content": false, "ai.response.text": false, "model_request_parameters": false,
	} {
		got := slices.ContainsFunc(genai.FactKeys, func(fact string) bool {
			return fact == key || strings.HasSuffix(fact, ".") && strings.HasPrefix(key, fact)
		})
		if got != want {
			t.Errorf("%s is a fact = %t, want %t", key, got, want)
		}
	}
}

func TestARowBecomesSpans(t *testing.T) {
	text := func(texts ...string) (encoded string) {
		for _, text := range texts {
			encoded += string(binary.AppendUvarint(nil, uint64(len(text)))) + text
		}
		return encoded
	}
	number := func(n uint64) string { return string(binary.LittleEndian.AppendUint64(nil, n)) }
	row := func(parent string) string {
		return text(strings.Repeat("01", 16), "0000000000000002", parent) + number(11) + number(3) + "\x01" + text("chat", "", "sdk", "", "") +
			"\x00\x02" + text("repair.verdict", "ok", "long", strings.Repeat("x", 300)) + "\x01" + text("event") + number(12) + "\x01" + text("key", "value")
	}
	var r rowReader
	var parents []span.ID
	err := r.read(row("0000000000000001")+row(""), func(s *span.Span) {
		parents = append(parents, s.Parent)
		if s.Span != (span.ID{7: 2}) || s.End != 14 || !s.Failed || s.ScopeName != "sdk" || s.Attributes[1].Value.Str != "ok" || s.Events[0].Attributes.Get("key").Str != "value" {
			t.Errorf("got %+v", s)
		}
	})
	if err != nil || !slices.Equal(parents, []span.ID{{7: 1}, {}}) || r.spans != 2 {
		t.Errorf("got the parents %v and %v", parents, err)
	}
	whole := row("")
	bad := []string{row("01")}
	for size := 1; size < len(whole); size++ {
		bad = append(bad, whole[:size])
	}
	for _, row := range bad {
		if r.read(row, func(*span.Span) {}) == nil {
			t.Errorf("%q was read", row)
		}
	}
}
