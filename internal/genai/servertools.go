package genai

import (
	"slices"
	"strings"

	"github.com/spanmend/spanmend/internal/count"
	"github.com/spanmend/spanmend/internal/rawjson"
)

// ServerTools names the tools that a provider runs for a fee.
var ServerTools = [...]string{"web_search", "file_search", "code_execution", "image_generation"}

// Uses lists how often each of the ServerTools ran.
func (e *Extras) Uses() [len(ServerTools)]*count.Count {
	return [...]*count.Count{&e.WebSearches, &e.FileSearches, &e.CodeExecutions, &e.ImageGenerations}
}

// serverToolAliases has providers' other names for the ServerTools.
var serverToolAliases = map[string]string{
	"web_search_preview": "web_search", "code_interpreter": "code_execution",
	"bash_code_execution": "code_execution", "text_editor_code_execution": "code_execution",
}

// countServerTools adds the uses that the reply's blocks show.
func (r *Reader) countServerTools(e *Extras) {
	for _, part := range r.record.Reply.Parts {
		if part.Type != PartOther {
			continue
		}
		block, _ := r.json.Parse(part.Text)
		name := serverToolOf(block)
		if alias, ok := serverToolAliases[name]; ok {
			name = alias
		}
		if i := slices.Index(ServerTools[:], name); i >= 0 {
			*e.Uses()[i] = e.Uses()[i].Plus(count.Of(1))
		}
	}
}

// serverToolOf returns the provider's name for the tool of which a block is a billed use, or "".
func serverToolOf(block rawjson.Value) string {
	// OpenAI bills a search, and not the opening or reading of a page that it found.
	action := unwrap(unwrap(block, argumentKeys...), "action").Get("type").Str()
	if block.Get("status").Str() == "failed" || action == "open_page" || action == "find" || action == "find_in_page" {
		return ""
	}
	kind := strings.TrimPrefix(block.Get("type").Str(), "anthropic_")
	if kind == "server_tool_use" || kind == "server_tool_call" || providerRan(block) {
		return block.Any("name", "toolName").Str()
	}
	name, isCall := strings.CutSuffix(kind, "_call")
	if !isCall {
		return ""
	}
	return name
}

// serverToolTypes are the types of the blocks by which a reply shows that the provider ran a tool.
var serverToolTypes = []string{
	`"server_tool_use"`, `"mcp_tool_use"`, `"server_tool_call"`, `"web_search_call"`, `"file_search_call"`, `"code_interpreter_call"`, `"mcp_call"`,
}

// ranServerTool reports whether a reply shows that the provider ran a tool, and so the model more than once.
func ranServerTool(parts []Part) bool {
	return slices.ContainsFunc(parts, func(p Part) bool {
		return p.Type == PartToolResult ||
			p.Type == PartOther && slices.ContainsFunc(serverToolTypes, func(name string) bool { return strings.Contains(p.Text, name) })
	})
}
