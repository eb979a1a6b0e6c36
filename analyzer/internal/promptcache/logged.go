package promptcache

import (
	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/internal/count"
	"github.com/spanmend/spanmend/internal/judge/digest"
)

// addLogged is add for a call from a session log, which names its predecessor and has no prompt to compare.
// Extends then speaks of the messages alone.
func (s *search) addLogged(i int) {
	call, prefix := s.calls[i].Call, &s.prefixes[i]
	previous, seen := s.logged[call.Position.PreviousRequest]
	if s.logged[call.Position.Request] = i; !seen {
		s.chains++
		prefix.Thread = s.chains
		return
	}
	*prefix = tables.Prefix{Thread: s.prefixes[previous].Thread, Previous: count.Of(int64(previous)), Change: tables.Extends}
	switch {
	case call.Flags&digest.ToolsChanged != 0:
		prefix.Change = tables.ToolsChanged
	case call.Flags&digest.SystemChanged != 0:
		prefix.Change = tables.SystemChanged
	case call.Flags&digest.Compacted != 0:
		prefix.Change, prefix.Item = tables.MessagesChanged, "compaction"
	case call.Flags&digest.MessagesChanged != 0:
		prefix.Change = tables.MessagesChanged
	}
}
