package sources

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/analyzer/internal/usd"
	"github.com/spanmend/spanmend/internal/genai"
)

type toolKey struct{ service, tool string }

// A ToolUse knows which tools each service offers and never calls.
type ToolUse struct {
	// unusedIn counts, for a tool that none called, the conversations that offered it and whose every tool call can be seen.
	unusedIn map[toolKey]int64
	// unseen counts the other conversations that offered tools.
	unseen int64
}

// FindToolUse returns the ToolUse of a set.
func FindToolUse(set *tables.Set) *ToolUse {
	use := &ToolUse{unusedIn: map[toolKey]int64{}}
	used, offered := map[toolKey]bool{}, map[string]bool{}
	for c := range set.Scan(tables.Selection{
		tables.Conversations: {tables.ServiceColumn, tables.ToolsUsedColumn},
		tables.Calls:         {tables.OutcomeColumn, tables.ReplyLossColumn, tables.FinishColumn},
		tables.ToolRuns:      {tables.FailedColumn},
		tables.Sources:       {tables.OfferedColumn},
	}) {
		for _, tool := range c.ToolsUsed {
			used[toolKey{c.Service, tool}] = true
		}
		clear(offered)
		for i := range c.Segments {
			for _, tool := range c.Segments[i].Offered {
				offered[tool.Name] = true
			}
		}
		if len(offered) > 0 && len(c.ToolRuns) == 0 && slices.ContainsFunc(c.Calls, mayHideToolCall) {
			use.unseen++
			continue
		}
		for tool := range offered {
			use.unusedIn[toolKey{c.Service, tool}]++
		}
	}
	maps.DeleteFunc(use.unusedIn, func(key toolKey, _ int64) bool { return used[key] || key.tool == "" })
	return use
}

func mayHideToolCall(call tables.Call) bool {
	return call.ReplyLoss != "" && call.Outcome != tables.Errored && call.Finish != genai.FinishStop
}

// UnusedShare returns the part of a segment of tool definitions that is never used, from 0 to 1.
// It counts only tools that at least so many conversations offered, which must be 1 or more.
func (u *ToolUse) UnusedShare(service string, s *tables.Segment, conversations int64) float64 {
	var unused, all int64
	for _, tool := range s.Offered {
		if all += tool.Bytes; u.unusedIn[toolKey{service, tool.Name}] >= conversations {
			unused += tool.Bytes
		}
	}
	return float64(unused) / float64(max(all, 1))
}

// A Tool is the definition of one tool, in all the Calls that were offered it.
type Tool struct {
	Service string `json:"service"`
	Tool    string `json:"tool"`
	Calls   int64  `json:"calls"`
	// Conversations counts those that offered it and did without it.
	Conversations int64 `json:"conversations"`
	Amount
}

// A Server is the tools of one MCP server. Its Amount is their Definitions and their Results together.
type Server struct {
	Server string `json:"server"`
	// Offered counts the tools whose definitions were recorded, and Unused those of them that were never called.
	Offered     int    `json:"tools_offered"`
	Unused      int    `json:"tools_unused"`
	Definitions Amount `json:"definitions"`
	Results     Amount `json:"results"`
	Amount
}

// serverOf returns the server in a tool's name, as MCP clients write it: mcp__server__tool, or server__tool.
func serverOf(tool string) (server string, found bool) {
	server, name, _ := strings.Cut(strings.TrimPrefix(tool, "mcp__"), "__")
	return server, server != "" && name != ""
}

type listKey struct {
	service string
	hash    uint64
}

// toolLists sums what was spent on each list of tool definitions.
type toolLists map[listKey]*tables.Segment

func (l toolLists) add(c *tables.Conversation, spends []tables.Spend) {
	for i := range c.Segments {
		if s := &c.Segments[i]; s.Source == tables.FromTools && spends[i].Calls > 0 {
			key := listKey{c.Service, s.Hash}
			if l[key] == nil {
				l[key] = &tables.Segment{Offered: s.Offered, Bytes: s.Bytes}
			}
			l[key].Spend.Add(spends[i])
		}
	}
}

// byTool divides each list's spend among its tools by their bytes.
func (l toolLists) byTool() []Tool {
	tools := map[toolKey]Tool{}
	inOrder := func(a, b listKey) int { return cmp.Or(cmp.Compare(a.service, b.service), cmp.Compare(a.hash, b.hash)) }
	for _, key := range slices.SortedFunc(maps.Keys(l), inOrder) {
		list := l[key]
		for _, offered := range list.Offered {
			share, spend := float64(offered.Bytes)/float64(max(list.Bytes, offered.Bytes, 1)), &list.Spend
			part := Amount{Input: int64(share * float64(spend.Input)), Unpriced: int64(share * float64(spend.Unpriced))}
			if spend.Cost.Known() {
				part.Cost = usd.Of(share * spend.Cost.Value())
			}
			tool := tools[toolKey{key.service, offered.Name}]
			tool.add(part)
			tools[toolKey{key.service, offered.Name}] = Tool{key.service, offered.Name, tool.Calls + spend.Calls, 0, tool.Amount}
		}
	}
	return slices.SortedFunc(maps.Values(tools), func(a, b Tool) int {
		return cmp.Or(byAmount(a.Amount, b.Amount), cmp.Compare(a.Tool, b.Tool), cmp.Compare(a.Service, b.Service))
	})
}

// summarize returns the tools that were never used, and the MCP servers.
func (l toolLists) summarize(use *ToolUse, rows []Row) (unused []Tool, servers []*Server) {
	unused, servers = []Tool{}, []*Server{}
	byName := map[string]*Server{}
	add := func(tool string, amount Amount) *Server {
		name, found := serverOf(tool)
		if !found {
			return new(Server)
		}
		if byName[name] == nil {
			byName[name] = &Server{Server: name}
			servers = append(servers, byName[name])
		}
		byName[name].add(amount)
		return byName[name]
	}
	for _, tool := range l.byTool() {
		server := add(tool.Tool, tool.Amount)
		server.Definitions.add(tool.Amount)
		server.Offered++
		if tool.Conversations = use.unusedIn[toolKey{tool.Service, tool.Tool}]; tool.Conversations > 0 {
			server.Unused++
			unused = append(unused, tool)
		}
	}
	for _, row := range rows {
		add(row.Tool, row.Amount).Results.add(row.Amount)
	}
	slices.SortStableFunc(servers, func(a, b *Server) int { return byAmount(a.Amount, b.Amount) })
	return unused, servers
}
