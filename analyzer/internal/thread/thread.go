// Package thread finds, for each call of a conversation, the call whose cached
// prompt it should have been able to read, and where the two prompts part.
//
// Link works on hashes and names the tool or message. Offset needs both
// requests again and gives the byte; Missed says for which pairs that is worth it.
package thread

import (
	"slices"

	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/internal/count"
	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge"
)

// openEnds is how many of an agent's latest histories are tried for a call that shares no message with any.
const openEnds = 32

// Missed reports whether a call read less than half of the previous call's input from the cache.
// It is false if either count is unknown.
func Missed(previous, current *genai.Usage) bool {
	return current.CacheRead.Known() && 2*current.CacheRead.Value() < previous.Input.Value()
}

// Link returns a Prefix for each of one conversation's calls, which must be in
// time order. Previous indexes calls. A digest that is no model call gets the zero Prefix.
//
// Agents with different names never share a thread. Within a name, or without
// one, a call follows the history that it shares most with, else the latest call
// that looks like the same agent's. A call that overlaps that one starts its own thread.
func Link(calls []*judge.Digest) []tables.Prefix {
	l := linker{calls: calls, prefixes: make([]tables.Prefix, len(calls)), nodes: make([]node, len(calls))}
	agents := map[string]*agent{}
	for i, call := range calls {
		if call.Kind != genai.ModelCall || call.Call == nil {
			continue
		}
		a := agents[call.Agent]
		if a == nil {
			a = &agent{holders: map[uint64]int{}, enders: map[ending]int{}}
			agents[call.Agent] = a
		}
		l.link(a, i)
	}
	return l.prefixes
}

type linker struct {
	calls    []*judge.Digest
	prefixes []tables.Prefix
	nodes    []node
	threads  int
}

// A node is a call's place among the histories.
type node struct {
	// latest is shared by the calls of one history, and names the newest of them.
	latest *int
	// extended is true once a later call has carried on from the end of this one's prompt.
	extended bool
}

// An agent indexes the calls under one name.
type agent struct {
	// holders gives a call that holds a run of messages; enders the latest whose prompt ends with it.
	holders map[uint64]int
	enders  map[ending]int
	// open lists the newest call of each recent history, oldest first.
	open []int
}

type ending struct{ system, messages uint64 }

func (l *linker) link(a *agent, i int) {
	call := l.calls[i]
	previous, carriesOn := l.byMessages(a, call)
	if previous < 0 {
		previous, carriesOn = l.byLikeness(a, call)
	}
	prefix := &l.prefixes[i]
	if previous < 0 {
		l.threads++
		*prefix = describe(call.Call.Prompt)
		prefix.Thread = l.threads
	} else {
		*prefix = compare(l.calls[previous], call)
		prefix.Thread, prefix.Previous = l.prefixes[previous].Thread, count.Of(int64(previous))
	}
	// A request that was turned away cached nothing, so no call follows it.
	if usage := &call.Call.Usage; call.Failed && usage.Input.Or(usage.InputAtLeast).Value() == 0 {
		return
	}
	l.nodes[i].latest = new(int)
	if carriesOn {
		l.nodes[i].latest = l.nodes[previous].latest
		l.nodes[previous].extended = l.nodes[previous].extended || lengthens(l.calls[previous], call)
		a.open = slices.DeleteFunc(a.open, func(open int) bool { return open == previous })
	}
	*l.nodes[i].latest = i
	a.remember(i, whole(call))
}

func (a *agent) remember(i int, prompt *judge.Prompt) {
	a.open = append(a.open[max(len(a.open)-openEnds+1, 0):], i)
	if prompt == nil || prompt.Last == nil {
		return
	}
	a.enders[ending{prompt.System.Hash, prompt.Last.Hash}] = i
	a.holders[prompt.Last.Hash] = i
	for link := prompt.Last.Previous; link != nil; link = link.Previous {
		if _, known := a.holders[link.Hash]; known {
			return
		}
		a.holders[link.Hash] = i
	}
}

// byMessages returns the call whose history this one shares most with, or -1.
func (l *linker) byMessages(a *agent, call *judge.Digest) (previous int, carriesOn bool) {
	prompt := whole(call)
	if prompt == nil {
		return -1, false
	}
	for link := prompt.Last; link != nil; link = link.Previous {
		holder, known := a.enders[ending{prompt.System.Hash, link.Hash}]
		if !known {
			if holder, known = a.holders[link.Hash]; !known {
				continue
			}
		}
		atEnd := l.calls[holder].Call.Prompt.Last.Hash == link.Hash
		if !atEnd || l.nodes[holder].extended {
			holder, atEnd = *l.nodes[holder].latest, false
		}
		other := l.calls[holder]
		// A streamed span may end after the call that already holds its reply has started.
		holdsReply := atEnd && link != prompt.Last && carriesHistory(call) && other.Start < call.Start
		if overlaps(other, call) && !holdsReply || !carriesHistory(call) && !alike(other, call) {
			break
		}
		return holder, true
	}
	return -1, false
}

// byLikeness returns the latest finished call that looks like the same agent's, or -1.
// Without content, a call carries on from the largest prompt that it could hold.
func (l *linker) byLikeness(a *agent, call *judge.Digest) (previous int, carriesOn bool) {
	previous, best := -1, 0
	for _, open := range slices.Backward(a.open) {
		other := l.calls[open]
		if overlaps(other, call) || !alike(other, call) {
			continue
		}
		rank := likeness(other, call)
		closer := min(rank, best) == couldGrow && input(other) > input(l.calls[previous])
		if rank > best || closer {
			previous, best = open, rank
		}
	}
	return previous, best == couldGrow
}

// The ranks of likeness, from the weakest.
const (
	anyCall = iota + 1
	sameModel
	samePreamble
	couldGrow
)

func likeness(other, call *judge.Digest) int {
	p, c := whole(other), whole(call)
	switch {
	case p != nil && c != nil && p.System == c.System && toolsOf(p).Block == toolsOf(c).Block:
		return samePreamble
	case model(other) != model(call):
		return anyCall
	case (p == nil || c == nil) && input(other) <= input(call):
		return couldGrow
	}
	return sameModel
}

// alike reports whether two calls that no reply joins may be one agent's.
func alike(other, call *judge.Digest) bool {
	p, c := whole(other), whole(call)
	if p == nil || c == nil {
		// A much smaller prompt to another model is a side job, such as naming the conversation.
		return model(other) == model(call) || 2*input(call) >= input(other)
	}
	resumed := carriesHistory(call) || call.Call.Signs&judge.Compacted != 0
	sameTools := toolsOf(p).Block == toolsOf(c).Block
	switch {
	case !resumed && other.Trace == call.Trace && other.Parent != call.Parent:
		return false
	case p.System == c.System:
		return sameTools || c.System.Size > 0
	}
	// A clock or an id changes a system prompt without changing its size.
	return sameTools && (resumed || p.System.Size == c.System.Size || call.Agent != "" && c.Tools != nil)
}

func lengthens(other, call *judge.Digest) bool {
	common, _ := part(last(other), last(call))
	return common != nil && common == last(other) && common.Index < last(call).Index
}

// whole returns the call's prompt, or nil if some of it was not recorded or stayed on the provider's server.
func whole(call *judge.Digest) *judge.Prompt {
	if call.Call.Signs&judge.HistoryOnServer != 0 {
		return nil
	}
	return call.Call.Prompt
}

func last(call *judge.Digest) *judge.Link {
	if prompt := whole(call); prompt != nil {
		return prompt.Last
	}
	return nil
}

func overlaps(earlier, call *judge.Digest) bool { return earlier.End > call.Start }

func carriesHistory(call *judge.Digest) bool { return call.Call.Signs&judge.CarriesHistory != 0 }

func input(call *judge.Digest) int64 { return call.Call.Usage.Input.Value() }

func model(call *judge.Digest) string {
	if call.RequestModel != "" {
		return call.RequestModel
	}
	return call.ResponseModel
}
