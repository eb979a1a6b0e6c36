package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/spanmend/spanmend/internal/synth"
)

func run(t *testing.T, stdin string, args ...string) (output string, status int) {
	t.Helper()
	var stdout, stderr strings.Builder
	status = execute(t.Context(), args, strings.NewReader(stdin), &stdout, &stderr)
	return stdout.String() + stderr.String(), status
}

// planted has commands at its start, after line breaks, and wherever a line may wrap.
var planted = "::error::x\n::error::x\r ::error::x\u2028::error::x ##[error]x ##vso[task.complete]x ##teamcity[message] " +
	strings.Repeat("\u200d::error::x error: x ", 5)

var acts = regexp.MustCompile(`(?m)(^|[\r\x{2028}])[\s\x{200d}]*(::|error: )|##\w*\[`)

var notText = regexp.MustCompile(`^key$|Id$|Nano$|^(int|double)Value$`)

// plant puts the text before every string of a JSON value, also inside strings that hold JSON.
// Unless all is set, it spares the words by which a span is understood, so that the rest reaches the reports.
func plant(value any, key string, all bool) any {
	switch value := value.(type) {
	case map[string]any:
		for name, member := range value {
			if attribute, ok := value["key"].(string); ok && name == "value" {
				value[name] = plant(member, attribute, all)
			} else if name == "stringValue" {
				value[name] = plant(member, key, all)
			} else if !notText.MatchString(name) {
				value[name] = plant(member, name, all)
			}
		}
	case []any:
		for i := range value {
			value[i] = plant(value[i], key, all)
		}
	case string:
		var inner any
		if strings.ContainsAny(value, "{[") && json.Unmarshal([]byte(value), &inner) == nil {
			encoded, _ := json.Marshal(plant(inner, key, all))
			return string(encoded)
		}
		spared := []string{"type", "role", "finish_reason", "verdict", "kind", "gen_ai.operation.name"}
		if all || !slices.ContainsFunc(spared, func(word string) bool { return strings.HasSuffix(key, word) }) {
			return planted + value
		}
	}
	return value
}

func TestTextFromTracesIsNoCommand(t *testing.T) {
	t.Chdir(t.TempDir())
	var spans []synth.Span
	for _, version := range []string{"1", "2"} {
		shop := synth.Shop("c" + version)
		shop.Repeat(4)
		_, failed := shop.Use("no_such_tool", `{"a":`, "failed")
		failed.Fail("failed")
		shop.Reply("Done.")
		shop.EndTurn()
		for _, s := range shop.Spans {
			s.ServiceVersion = version
			s.Attributes().PutStr("gen_ai.agent.name", "agent")
			s.Attributes().PutStr("task", "task")
			s.Attributes().PutStr(planted+"tokens", "key")
			spans = append(spans, s)
		}
	}
	var archive bytes.Buffer
	require.NoError(t, synth.Write(&archive, synth.Batch(spans...), false))
	annotated, _ := run(t, archive.String(), "annotate", "-")
	quoted, _ := json.Marshal(planted)
	require.NoError(t, os.WriteFile("content.yaml", []byte("evidence: content"), 0o600))

	for _, all := range []bool{false, true} {
		var request any
		require.NoError(t, json.NewDecoder(strings.NewReader(annotated)).Decode(&request))
		encoded, _ := json.Marshal(plant(request, "", all))
		input := fmt.Sprintf(`%s{"resourceSpans":[{"scopeSpans":[{"spans":[{"traceId":%s}]}]}]}`, encoded, quoted)
		lines := [][]string{{"annotate", "-"}, {"export", "-", "--out", "out"}, {"analyze", "out"}, {"compare", "-", "--split-by", "service.version", "--baseline", "none"}}
		for _, format := range []string{"table", "markdown", "html", "csv", "json"} {
			for _, line := range [][]string{
				{"analyze", "--by", "model,service,version,agent,task"}, {"analyze", "--by", "tool"}, {"analyze", "--verdicts", "recorded"},
				{"cost"}, {"cost", "--conversation", planted + "c1"}, {"diagnose"}, {"diagnose", "--conversation", planted + "c1"},
				{"compare", "--split-by", "service.version", "--baseline", planted + "1", "--candidate", planted + "2", "--pair-by", "task", "--mix-by", "task"},
			} {
				lines = append(lines, append(line, "-", "--config", "content.yaml", "--format", format))
			}
		}
		for _, line := range lines {
			output, status := run(t, input, line...)
			require.Empty(t, acts.FindString(output), "%.60q wrote:\n%s", line, output)
			require.Contains(t, output, "::error::", "%.60q", line)
			require.True(t, all || status == exitDone || slices.Contains(line, "none"), "%.60q wrote:\n%s", line, output)
		}
	}

	output, _ := run(t, fmt.Sprintf(`{"id":%s,"layer":"output","text":%q}`, quoted, quoted), "check")
	require.Contains(t, output, "::error::")
	require.Empty(t, acts.FindString(output), output)
	output, _ = run(t, "", "analyze", planted)
	require.Empty(t, acts.FindString(output), output)
}

func TestLongReportsKeepTheRowsThatMatter(t *testing.T) {
	shop := synth.Shop("c1")
	for turn := range 400 {
		shop.User(fmt.Sprint("Question ", turn))
		if turn == 333 {
			call, _ := shop.Use("no_such_tool", `{"a":`, "failed")
			call.Attributes().PutStr("task", "t333")
			call.Attributes().PutInt("gen_ai.usage.input_tokens", 987_654)
			call.Attributes().Remove("gen_ai.input.messages")
		}
		reply := shop.Reply("Answer.").Attributes()
		reply.PutStr("task", fmt.Sprintf("t%03d", turn))
		reply.PutInt("gen_ai.usage.input_tokens", 100)
		reply.Remove("gen_ai.input.messages")
		shop.EndTurn()
	}
	var archive bytes.Buffer
	require.NoError(t, synth.Write(&archive, synth.Batch(shop.Spans...), false))
	for line, want := range map[string]string{
		"analyze - --by task":          `(?s)Calls and tokens.*\nt333 .*Shown: 200 of 400 rows, the costliest`,
		"cost - --conversation c1":     `(?s)\n *334 .*\n *400 .*Shown: 200 of 400 rows`,
		"diagnose - --conversation c1": `(?s)no_such_tool.*\n *402 .*Shown: 200 of 402 rows`,
	} {
		output, _ := run(t, archive.String(), strings.Fields(line)...)
		require.Regexp(t, want, output, line)
	}
}

func TestAnExportSaysThatArchivesBesideItAreNotRead(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("notes.txt", []byte("mine"), 0o600))
	_, status := run(t, oneCall, "export", "-", "--out", ".")
	require.Equal(t, exitDone, status)
	output, _ := run(t, "", "analyze", ".")
	require.NotContains(t, output, "are not read")
	require.NoError(t, os.WriteFile("later.jsonl", []byte(oneCall), 0o600))
	output, _ = run(t, "", "analyze", ".")
	require.Contains(t, output, "such as later.jsonl, are not read")
}
