package tooluse

import (
	"strings"

	"github.com/spanmend/spanmend/internal/lazy"
)

// errorOpening matches how frameworks open the result of a tool that failed, beyond the openings that the judge knows.
var errorOpening = lazy.Regexp(`^(?:` +
	// OpenAI Agents, CrewAI, LangChain twice, and Claude Code.
	`An error occurred (?:while )?(?:running|invoking|executing|parsing) (?:the )?tool|I encountered an error while trying to use the |` +
	`Error invoking tool |\S+ is not a valid tool, try |<tool_use_error>|` +
	`Tool (?:execution failed|error:)|\{\s*(?:"(?:success|ok)"\s*:\s*false|"is_?[Ee]rror"\s*:\s*true))`)

// errorEnding matches Pydantic AI's request to retry, and an MCP result that was passed on whole.
var errorEnding = lazy.Regexp(`(?:\nFix the errors and try again\.|"is_?[Ee]rror"\s*:\s*true\s*\})$`)

// SeeResult notes a tool's result, given the hash that stands for it.
func (c *Catalog) SeeResult(hash uint64, text string) {
	const opening, ending = 128, 32
	text = strings.TrimSpace(text)
	if errorOpening().MatchString(text[:min(len(text), opening)]) || errorEnding().MatchString(text[max(0, len(text)-ending):]) {
		c.mutex.Lock()
		defer c.mutex.Unlock()
		c.errors[hash] = true
	}
}

// IsError reports whether the result with that hash is a framework's report of an error. A nil Catalog knows of none.
func (c *Catalog) IsError(hash uint64) bool { return c != nil && c.errors[hash] }
