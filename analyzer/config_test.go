package analyzer

import (
	"strings"
	"testing"
)

const gateBlock = "gate:\n  rules:\n    - {metric: duration, at_most: 5}\n"

func TestAGateIsNeverDroppedInSilence(t *testing.T) {
	for text, want := range map[string]string{
		gateBlock:                                                        "gated",
		"---\n" + gateBlock + "---\n# The end\n":                         "gated",
		"# Rules\n---\n---\n" + gateBlock + "...\n":                      "gated",
		"repair:\n  gate: {rules: [{metric: duration, at_most: 5}]}":     "gated",
		"evidence: codes\n---\n" + gateBlock:                             "line 2: a second YAML document",
		"evidence: codes\n...\n" + gateBlock:                             "line 3: did not find expected <document start>",
		gateBlock + gateBlock:                                            `line 4: mapping key "gate" already defined at line 1`,
		"processors: {repair: }\n" + gateBlock:                           "line 2: gate stands beside processors",
		"evidence: codes\nstate:\n  gate: {rules: [{metric: duration}]}": "line 3: state.gate is where no gate is read; move it to gate",
		"processors:\n  repair:\n  gate: {rules: [{metric: duration}]}":  "line 3: processors.gate is where no gate is read; move it to processors.repair.gate",
		"gate:\n":                             "has a gate without rules",
		"gate: {rules: [], max_missing: 0.1}": "has a gate without rules",
		"":                                    "sets nothing",
		"---\n# gate:\n":                      "sets nothing",
		"tool: {storm: }\nbatch_deadline: 1s": "sets nothing",
		"tool: {enabled: false}":              "no warning",
	} {
		c, got, err := readConfig(t.Context(), []byte(text))
		switch {
		case err != nil:
			got = err.Error()
		case len(c.Gate.Rules) == 1:
			got += "gated"
		case got == "":
			got = "no warning"
		}
		if !strings.HasPrefix(got, want) {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestConfigErrorsOpenWithTheirLine(t *testing.T) {
	for text, want := range map[string]string{
		"a: b: c\n":                                               "line 1: mapping values are not allowed",
		"evidence: codes\ngate:\n\trules: []\n":                   "line 3: found character that cannot start any token; indent with spaces",
		gateBlock + "\n# More\n max_missing: 0.1\n":               "line 6: did not find expected key",
		"evidence: codes\ngate: {rules: [\ntool:\n":               "line 3: did not find expected",
		"evidence: codes\n\ngate: *rules\ntool:\n":                "line 3: unknown anchor",
		"evidence: codes\n# caf\xe9 au lait\ntool:\n":             "line 2: invalid trailing UTF-8",
		"# Settings\nevidence:codes\n":                            `line 2: expected settings as "key: value"`,
		"- gate\n":                                                "line 1: expected settings",
		gateBlock + "samplng: {rate: 0.5}":                        "line 4: the top level has invalid keys: samplng",
		gateBlock + "    - metric: success\n      at_lest: 1\n":   "line 5: 'gate.rules[1]' has invalid keys: at_lest",
		gateBlock + "    - metric: success\n      at_least: 95\n": "line 5: gate.rules[1].at_least: success is a share",
		gateBlock + "  min_conversations: many\n":                 "line 4: 'gate.min_conversations' expected type 'int'",
		"processors:\n  repair/a:\n    evidence: all\n":           "line 3: evidence",
	} {
		if _, _, err := readConfig(t.Context(), []byte(text)); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}
