package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/spf13/pflag"
)

const oneCall = `{"resourceSpans":[{"scopeSpans":[{"spans":[{"traceId":"0123456789abcdef0123456789abcdef","spanId":"0123456789abcdef",` +
	`"startTimeUnixNano":"1793707200000000000","attributes":[{"key":"gen_ai.operation.name","value":{"stringValue":"chat"}},` +
	`{"key":"gen_ai.request.model","value":{"stringValue":"=cmd()\u001b[2J"}},{"key":"gen_ai.usage.input_tokens","value":{"intValue":"1234"}}]}]}]}]}` + "\n"

func TestCommandLines(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, text := range map[string]string{
		"one.jsonl": oneCall, "cut.jsonl": oneCall + oneCall[:80], "notes.txt": "hello",
		"gate.yaml": "gate: {rules: [{metric: usability.tool, at_least: 0.9}]}",
	} {
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for _, c := range []struct {
		line           string
		status         int
		stdout, stderr string
	}{
		{"--version", exitDone, "spanmend version", ""},
		{"analyze one.jsonl --by model", exitDone, "1,234", ""},
		{"analyze --format JSON -", exitDone, `"input_tokens": 1234`, ""},
		{"analyze one.jsonl --by model --format csv", exitDone, "'=cmd()", ""},
		{"analyze one.jsonl --workers 3 --since 2026-11-03 --by day,hour --format markdown", exitDone,
			"spanmend analyze one.jsonl --by=day --by=hour --format=markdown --since=2026-11-03T00:00:00Z\n", ""},
		{"analyze one.jsonl --by no.such.key", exitDone, "(none)", "--by no.such.key: no span has a value"},
		{"analyze one.jsonl --config gate.yaml", exitGate, "inconclusive", "the gate did not pass"},
		{"analyze cut.jsonl", exitDone, "damaged in 1 place", "warning: cut.jsonl:2"},
		{"analyze cut.jsonl --strict", exitUnusable, "", "--strict"},
		{"analyze notes.txt", exitUnusable, "", "notes.txt"},
		{"analyze missing.jsonl", exitUnusable, "", "missing.jsonl"},
		{"analyze", exitUnusable, "", "name a file"},
		{"analyze one.jsonl --format xml", exitUnusable, "", "table, json, markdown, csv or html"},
		{"analyze one.jsonl --verdicts old", exitUnusable, "", "fresh or recorded"},
		{"analyze one.jsonl --where region", exitUnusable, "", "key=value"},
		{"analyze one.jsonl --since 03/11/2026", exitUnusable, "", "such as 2026-11-03"},
		{"analyse one.jsonl", exitUnusable, "", "Did you mean"},
		{"annotate one.jsonl", exitDone, "repair.rules", ""},
		{"export one.jsonl", exitUnusable, "", `"out"`},
		{"export one.jsonl --out tables", exitDone, "", ""},
		{"analyze tables", exitDone, "1,234", ""},
		{"annotate tables", exitUnusable, "", "not an export"},
		{"completion bash", exitDone, "__spanmend", ""},
	} {
		var stdout, stderr strings.Builder
		status := execute(t.Context(), strings.Fields(c.line), strings.NewReader(oneCall), &stdout, &stderr)
		if status != c.status || !strings.Contains(stdout.String(), c.stdout) || !strings.Contains(stderr.String(), c.stderr) {
			t.Errorf("%s exited %d, want %d with %q and %q\nstdout: %s\nstderr: %s", c.line, status, c.status, c.stdout, c.stderr, &stdout, &stderr)
		}
		if c.status == exitUnusable && stdout.Len() > 0 || strings.Contains(stdout.String()+stderr.String(), "\x1b") {
			t.Errorf("%s wrote %q and %q", c.line, &stdout, &stderr)
		}
	}
}

func TestTimesAsUsersTypeThem(t *testing.T) {
	now := time.Date(2026, 11, 10, 12, 0, 0, 0, time.UTC)
	for text, want := range map[string]string{
		"2026-11-03": "2026-11-03T00:00:00Z", "2026-11-03 08:30": "2026-11-03T08:30:00Z", "2026-11-03t08:30z": "2026-11-03T08:30:00Z",
		"2026-11-03T08:30:15+02:00": "2026-11-03T06:30:15Z", "90m": "2026-11-10T10:30:00Z", "7d": "2026-11-03T12:00:00Z",
		"-2h": "", "11/03/2026": "", "yesterday": "",
	} {
		got, err := parseTime(text, now)
		if (err != nil) != (want == "") || err == nil && got.Format(time.RFC3339) != want {
			t.Errorf("%q gave %v and %v, want %q", text, got, err, want)
		}
	}
}

func TestEveryFlagIsInTheManual(t *testing.T) {
	for _, cmd := range rootCommand().Commands() {
		var pages []byte
		for _, name := range []string{"commands", cmd.Name()} {
			page, _ := os.ReadFile(filepath.Join("../../docs", name+".md")) // A command need not have a page of its own.
			pages = append(pages, page...)
		}
		cmd.Flags().VisitAll(func(flag *pflag.Flag) {
			if !strings.Contains(string(pages), "--"+flag.Name) {
				t.Errorf("%s --%s is not described", cmd.Name(), flag.Name)
			}
		})
	}
}
