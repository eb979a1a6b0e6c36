// Package sessionlog reads the logs that coding agents keep of their sessions: Claude Code's (claude.go) and Codex's (codex.go).
//
// Each reader follows its log row by row and tells a thread (thread.go) what was said, what the model replied and
// what its tools returned. The thread writes a span for each call and tool run, in the dialect genai.DialectSessionLog:
// a call holds only the messages that are new, and names the call that it goes on from. So the spans are no larger than the log.
package sessionlog

import (
	"bytes"
	"strings"

	"github.com/spanmend/spanmend/analyzer/internal/archive/format"
	"github.com/spanmend/spanmend/internal/jsonscan"
	"github.com/spanmend/spanmend/internal/rawjson"
)

// A reader follows one log.
type reader interface {
	// add takes the next row. It is false for an object that is no row of such a log.
	add(row rawjson.Value) bool
	// end says that there are no more rows.
	end()
}

// read implements format.Format.Read.
func read(file format.File, out *output, r reader) error {
	var parser rawjson.Parser
	for record := range file.Records() {
		err := record.Err
		if record.Form != format.Damaged {
			parser.Reset()
			var row rawjson.Value
			if row, err = parser.Parse(string(record.Data)); err == nil && !r.add(row) {
				err = format.ErrForeign
			}
		}
		if err != nil {
			out.sink.Damage(record, err)
		}
		if out.err != nil {
			return out.err
		}
	}
	r.end()
	return out.err
}

// claimLines is how far into a file a row is looked for that shows its format.
const claimLines = 16

// A rowKeys has a row's keys, each with its value if that is a string.
type rowKeys map[string]string

func (k rowKeys) has(keys ...string) bool {
	for _, key := range keys {
		if _, found := k[key]; !found {
			return false
		}
	}
	return true
}

// claimsBy returns a format.Format.Claims that asks isRow about the objects on the first lines. The last may be cut.
func claimsBy(isRow func(rowKeys) bool) func([]byte) bool {
	return func(text []byte) bool {
		for range claimLines {
			var s jsonscan.Scanner
			text = bytes.TrimLeft(text, "[, \t\r\n")
			s.Reset(text)
			keys := rowKeys{}
			for key := range s.Members() {
				name := string(key)
				if keys[name] = ""; name == "type" && s.Peek() == '"' {
					keys[name] = string(s.Text())
				} else {
					s.Skip()
				}
			}
			if isRow(keys) {
				return true
			}
			// Every row has a type.
			if _, err := s.Err(); err == nil && !keys.has("type") {
				return false
			}
			_, text, _ = bytes.Cut(text, []byte("\n"))
		}
		return false
	}
}

// harnessOpeners begin the texts that the agents' own programs send under the user role.
var harnessOpeners = []string{
	// Claude Code
	interruption, "<local-command-", "<bash-stdout>", "<bash-stderr>", "<task-notification>", "<teammate-message",
	// Codex
	"<environment_context>", "<user_instructions>", "# AGENTS.md instructions", "<turn_aborted>", "<subagent_notification>",
	"<user_shell_command>", "<user_action>", "<skill>", "<hook_prompt", "<goal_context>", "<codex_internal_context", "<recommended_plugins>",
	"Warning: apply_patch was requested via", "Warning: The maximum number of unified exec",
}

func hasAnyPrefix(text string, prefixes []string) bool {
	for _, prefix := range prefixes {
		if strings.HasPrefix(text, prefix) {
			return true
		}
	}
	return false
}

// textOf returns a string, or the text of a list of blocks. With any other block it returns the whole JSON, so that two pictures differ.
func textOf(content rawjson.Value) string {
	if content.Kind() != rawjson.Array {
		return content.Text()
	}
	var texts []string
	for block := range content.Elements() {
		if !block.Get("text").Set() {
			return content.Raw()
		}
		texts = append(texts, block.Get("text").Str())
	}
	return strings.Join(texts, "\n")
}
