package main

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spanmend/spanmend/internal/synth"
)

func TestEveryPrintedShowCommandOpensItsFinding(t *testing.T) {
	config, err := os.ReadFile("../../testdata/demo.yaml")
	t.Chdir(t.TempDir())
	files := map[string]string{"demo.yaml": string(config)}
	for name, release := range map[string]synth.Release{"before.jsonl": synth.After, "after.jsonl": synth.Before} {
		var lines strings.Builder
		for batch := range release.Conversations(14) {
			_ = synth.Write(&lines, batch, false) // A Builder takes all.
		}
		files[name] = lines.String()
	}
	for name, text := range files {
		if err != nil || os.WriteFile(name, []byte(text), 0o600) != nil {
			t.Fatal("cannot write ", name, err)
		}
	}
	run := func(line string) string {
		var stdout, stderr strings.Builder
		if status := execute(t.Context(), strings.Fields(line), nil, &stdout, &stderr); status != exitDone {
			t.Errorf("%s: status %d: %s", line, status, &stderr)
		}
		return stdout.String()
	}
	printed := regexp.MustCompile(`(?m)^  spanmend (show .*)`)
	var commands []string
	for _, line := range []string{
		"analyze after.jsonl", "cost after.jsonl --where service.version=1.4.0", "diagnose before.jsonl after.jsonl --pair-by task.id", "compare before.jsonl after.jsonl --pair-by task.id",
		"compare before.jsonl after.jsonl --split-by service.version --baseline 1.5.0 --candidate 1.4.0 --pair-by task.id",
	} {
		found := printed.FindAllStringSubmatch(run(line+" --config demo.yaml"), -1)
		if len(found) == 0 {
			t.Errorf("%s prints no command", line)
		}
		for _, match := range found {
			commands = append(commands, match[1])
		}
	}
	for _, command := range slices.Compact(slices.Sorted(slices.Values(commands))) {
		want := "── Turn 1 ──"
		switch {
		case strings.Contains(command, "--against"):
			want = "  lead      │ Missing"
		case !strings.Contains(command, "--conversation"):
			want = "▶ "
		}
		if out := run(command); !strings.Contains(out, want) {
			t.Errorf("%s lacks %q:\n%s", command, want, out)
		}
	}
}
