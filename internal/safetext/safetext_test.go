package safetext

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestCommandsLoseTheirBracket(t *testing.T) {
	for text, want := range map[string]string{
		"a ##[error]b":          `a ##\x5berror]b`,
		"###vso[task.x]##[y]":   `###vso\x5btask.x]##\x5by]`,
		"##teamcity[message]":   `##teamcity\x5bmessage]`,
		"#\u200d#v\ufe0fso[x]":  "#\u200d#v\ufe0fso\\x5bx]",
		"## Notes [1], #[test]": "## Notes [1], #[test]",
	} {
		require.Equal(t, want, Line(text))
	}
}

func TestJSONKeepsItsValue(t *testing.T) {
	const before = "{\"##[a\":[\"\\\\##vso[b]\u0085\u2028\",\"##\",[\"c\"]]}"
	after := JSON([]byte(before))
	require.Equal(t, `{"##\u005ba":["\\##vso\u005bb]\u0085\u2028","##",["c"]]}`, string(after))
	require.True(t, json.Valid(after))
	require.JSONEq(t, before, string(after))
}

func TestStartsPlainly(t *testing.T) {
	for _, line := range []string{"", "  ", "gpt-4.1  7", " 12:30", "claude-v1:0 x", "北京", "(none)", "$1.20", "-$1", "+5%", "<0.1%", "--format json", `"label" (3)`} {
		require.True(t, StartsPlainly(line), line)
	}
	for _, line := range []string{"::error::x", " \t::error::x", "\u200d::x", "\u0640::x", "error: x", "a.go:1:2: x", "travis_fold:start:x", "--- x", "+++ x", "== Gate ==", "! x", "- x"} {
		require.False(t, StartsPlainly(line), line)
	}
}
