package passes

import (
	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/internal/judge/extract"
	"github.com/spanmend/spanmend/internal/judge/pass"
	"github.com/spanmend/spanmend/internal/judge/timeline"
	"github.com/spanmend/spanmend/layers/code"
)

// workspaceCacheBytes caps a workspaceCache.
const workspaceCacheBytes = 2 << 20

// workspaceFor returns the files that some edits are about, as the call's history last showed them, and a hash of
// all that they depend on. It goes on from an earlier edit of the same files, if that one's workspace was kept.
func (c *codePass) workspaceFor(s *pass.Span, edits []code.Edit) (workspace *code.Workspace, key uint64) {
	messages, known, cache := s.History(), 0, workspacesOf(s)
	key = s.Record.Request.System.Hash
	for _, edit := range edits {
		key = digest.Mix(key, digest.Hash(edit.Path))
	}
	for start, end := 0, 0; start < len(messages); start = end {
		end = exchangeEnd(messages, start)
		for _, message := range messages[start:end] {
			key = digest.Mix(key, message.Hash)
		}
		if kept := cache.take(key); kept != nil {
			workspace, known = kept, end
		}
	}
	if workspace == nil {
		workspace = code.NewWorkspace(c.config)
		workspace.Hear(s.Record.Request.System.Value)
	}
	for start, end := known, 0; start < len(messages); start = end {
		end = exchangeEnd(messages, start)
		for _, message := range messages[start:end] {
			if message.Role == genai.RoleAssistant {
				workspace.Propose(extract.TextOf(message, genai.PartText))
			}
		}
		for _, use := range usesIn(messages[start:end]) {
			workspace.Recall(codeRun(use.Name, &use.Run, use.failed), edits)
		}
		for _, message := range messages[start:end] {
			if message.Role != genai.RoleAssistant {
				workspace.Hear(extract.TextOf(message, genai.PartText))
			}
		}
	}
	return workspace, key
}

// A workspaceCache keeps workspaces from one edit to the next. When it is full it starts again.
type workspaceCache struct {
	workspaces map[uint64]*code.Workspace
	bytes      int
}

func workspacesOf(s *pass.Span) *workspaceCache {
	return timeline.Keep(s.Caches, func() *workspaceCache { return new(workspaceCache) })
}

func (c *workspaceCache) Size() int { return c.bytes }

func (c *workspaceCache) put(key uint64, workspace *code.Workspace) {
	if c.workspaces == nil || c.bytes > workspaceCacheBytes {
		*c = workspaceCache{workspaces: map[uint64]*code.Workspace{}}
	}
	if workspace.Size() <= workspaceCacheBytes {
		c.workspaces[key] = workspace
		c.bytes += 2*digest.EntryBytes + workspace.Size()
	}
}

// take hands over a workspace, or nil, for the caller to change.
func (c *workspaceCache) take(key uint64) *code.Workspace {
	workspace := c.workspaces[key]
	if workspace != nil {
		delete(c.workspaces, key)
		c.bytes -= 2*digest.EntryBytes + workspace.Size()
	}
	return workspace
}

func codeRun(name string, run *genai.Run, failed bool) code.Run {
	if run.ArgumentsLoss != "" {
		return code.Run{Tool: name, NoResult: true}
	}
	return code.Run{Tool: name, Arguments: run.Arguments, Result: run.Result, Failed: failed, NoResult: run.ResultLoss != ""}
}

// exchangeEnd returns where the exchange that begins at start ends: after a reply and all that answers it.
func exchangeEnd(messages []*genai.Message, start int) (end int) {
	for end = start; end < len(messages) && messages[end].Role == genai.RoleAssistant; {
		end++
	}
	for end < len(messages) && messages[end].Role != genai.RoleAssistant {
		end++
	}
	return end
}
