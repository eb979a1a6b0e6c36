// Package promptcache finds, for each call of a conversation, its predecessor:
// the earlier call whose cached prompt it should have been able to read.
//
//  1. Predecessors (predecessor.go) picks that call from the hashes in the digests, and
//     names the tool or message at which the two prompts first differ (compare.go).
//  2. Missed says from their token counts whether the cache was in fact missed.
//  3. FirstDifference (offset.go) gives the byte at which they differ. It needs both
//     requests' content again, so it is worth asking only for a miss.
//
// Calls that predecessors join form a chain, whose number is the column "thread"
// in the tables. A chain is not one of the judge's threads, which follow an agent's
// steps: a new task with the same system prompt starts a thread but stays in its chain.
package promptcache

import (
	"cmp"
	"slices"

	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/internal/count"
	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/internal/span"
)

// maxRecent is how many of an agent's latest histories are tried for a call that shares no message with any.
const maxRecent = 32

// Missed reports whether a call read less than half of the previous call's context from the cache.
// It is false if either count is unknown.
func Missed(previous, current *tables.Call) bool {
	sent, cached := current.Sent(), previous.Context().Input.Value()
	read := sent.CacheRead.Value()
	// A prompt that holds the previous one is no smaller. If its count is, the previous count sums several passes.
	if change := current.Prefix.Change; sent.Input.Known() && (change == tables.Extends || change == tables.NotObservable && 10*read >= 9*sent.Input.Value()) {
		cached = min(cached, sent.Input.Value())
	}
	return sent.CacheRead.Known() && 2*read < cached
}

// Predecessors returns a Prefix for each of one conversation's calls, which must be in
// time order. Previous indexes calls. An agent span among them gets the zero Prefix.
//
// Agents with different names never share a chain. Within a name, or without
// one, a call follows the history that it shares most with, else the latest call
// that looks like the same agent's. A call that overlaps that one starts its own chain.
func Predecessors(calls []Call) []tables.Prefix {
	s := search{calls: calls, prefixes: make([]tables.Prefix, len(calls)), positions: make([]position, len(calls)), logged: map[uint64]int{}}
	agents := map[string]*agentIndex{}
	for i, call := range calls {
		if call.Kind != genai.ModelCall || call.Call == nil {
			continue
		}
		if call.FromLog() {
			s.addLogged(i)
			continue
		}
		a := agents[call.Agent]
		if a == nil {
			room := len(calls) >> len(agents) // The first agents mostly make the most calls.
			a = &agentIndex{containing: make(map[uint64]int, 2*room), endingWith: make(map[promptEnd]int, room)}
			agents[call.Agent] = a
		}
		s.add(a, i)
	}
	return s.prefixes
}

// A search is the state of Predecessors. Its slices have an item for each call.
type search struct {
	calls     []Call
	prefixes  []tables.Prefix
	positions []position
	chains    int
	// logged finds the calls of session logs by their Position.Request.
	logged map[uint64]int
	// lastUnder has the last call below each parent span. It is filled when a call first lacks content.
	lastUnder map[span.Key]int
}

// A position is where a call stands in its history, the list of messages that grows from call to call.
type position struct {
	// latest is shared by the calls of one history, and names the newest of them.
	latest *int
	// extended is true once a later call has added messages to the end of this one's prompt.
	extended bool
}

// An agentIndex finds the earlier calls under one agent name.
type agentIndex struct {
	// containing gives, by the hash of a list of messages, a call whose history starts with them.
	containing map[uint64]int
	// endingWith gives the latest call with exactly this system prompt and these messages.
	endingWith map[promptEnd]int
	// recent lists the newest call of each recent history, oldest first.
	recent []int
}

type promptEnd struct{ system, messages uint64 }

// add finds the predecessor of call i, and makes the call a candidate for later ones.
func (s *search) add(a *agentIndex, i int) {
	call := s.calls[i]
	previous, sameHistory := s.byMessages(a, call)
	if previous < 0 {
		previous, sameHistory = s.bySimilarity(a, i)
	}
	prefix := &s.prefixes[i]
	if previous < 0 {
		s.chains++
		*prefix = describe(call.Call.Prompt)
		prefix.Thread = s.chains
	} else {
		*prefix = compare(s.calls[previous], call)
		prefix.Thread, prefix.Previous = s.prefixes[previous].Thread, count.Of(int64(previous))
	}
	// A request that the provider refused cached nothing, so no call follows it.
	if usage := &call.Call.Usage; call.Failed && usage.Input.Or(usage.InputAtLeast).Value() == 0 {
		return
	}
	if !sameHistory {
		s.positions[i].latest = new(int)
	} else {
		s.positions[i].latest = s.positions[previous].latest
		s.positions[previous].extended = s.positions[previous].extended || addsMessages(s.calls[previous], call)
		a.recent = slices.DeleteFunc(a.recent, func(recent int) bool { return recent == previous })
	}
	*s.positions[i].latest = i
	a.add(i, wholePrompt(call))
}

func (a *agentIndex) add(i int, prompt *digest.Prompt) {
	a.recent = append(a.recent[max(len(a.recent)-maxRecent+1, 0):], i)
	if prompt == nil || prompt.Last == nil {
		return
	}
	a.endingWith[promptEnd{prompt.System.Hash, prompt.Last.Hash}] = i
	a.containing[prompt.Last.Hash] = i
	for link := prompt.Last.Previous; link != nil; link = link.Previous {
		if _, known := a.containing[link.Hash]; known {
			return
		}
		a.containing[link.Hash] = i
	}
}

// byMessages returns the call whose history this one shares most with, or -1.
func (s *search) byMessages(a *agentIndex, call Call) (previous int, sameHistory bool) {
	prompt := wholePrompt(call)
	if prompt == nil {
		return -1, false
	}
	for link := prompt.Last; link != nil; link = link.Previous {
		match, known := a.containing[link.Hash]
		if !known {
			continue
		}
		if exact, known := a.endingWith[promptEnd{prompt.System.Hash, link.Hash}]; known {
			match = exact
		}
		atEnd := s.calls[match].Call.Prompt.Last.Hash == link.Hash
		if !atEnd || s.positions[match].extended {
			match, atEnd = *s.positions[match].latest, false
		}
		other := s.calls[match]
		// A streamed span may end after the call that already holds its reply has started.
		holdsReply := atEnd && link != prompt.Last && carriesHistory(call) && other.Start < call.Start
		if overlaps(other, call) && !holdsReply || !carriesHistory(call) && !couldBeSameAgent(other, call) {
			break
		}
		return match, true
	}
	return -1, false
}

// bySimilarity returns the latest finished call that looks like the same agent's, or -1.
// Without content, a call is taken to extend the largest prompt that would fit in its own.
func (s *search) bySimilarity(a *agentIndex, i int) (previous int, sameHistory bool) {
	call, best := s.calls[i], 0
	previous = -1
	for _, recent := range slices.Backward(a.recent) {
		other := s.calls[recent]
		if overlaps(other, call) || !couldBeSameAgent(other, call) || s.goesOnElsewhere(other, i) {
			continue
		}
		rank := similarity(other, call)
		closer := rank == best && rank >= couldExtend && context(other) > context(s.calls[previous])
		if rank > best || closer {
			previous, best = recent, rank
		}
	}
	return previous, best >= couldExtend
}

// goesOnElsewhere reports whether an earlier call is another sub-agent's than call i, which has no content to tell by:
// it is under another parent span of the trace, and that parent makes a call after this one.
func (s *search) goesOnElsewhere(other Call, i int) bool {
	call := s.calls[i]
	if wholePrompt(call) != nil || other.Trace != call.Trace || other.Parent == call.Parent {
		return false
	}
	if s.lastUnder == nil {
		s.lastUnder = map[span.Key]int{}
		for at, c := range s.calls {
			s.lastUnder[span.Key{Trace: c.Trace, Span: c.Parent}] = at
		}
	}
	return s.lastUnder[span.Key{Trace: other.Trace, Span: other.Parent}] > i
}

// The ranks of similarity, from the weakest.
const (
	anyCall = iota + 1
	sameModel
	sameSystemAndTools
	// couldExtend is for calls without content: the model is the same, and the input has not shrunk.
	couldExtend
	// couldExtendSibling is the same for two calls under one parent span.
	couldExtendSibling
)

func similarity(other, call Call) int {
	p, c := wholePrompt(other), wholePrompt(call)
	switch {
	case p != nil && c != nil && p.System == c.System && toolsOf(p).Block == toolsOf(c).Block:
		return sameSystemAndTools
	case model(other) != model(call):
		return anyCall
	case p != nil && c != nil || context(other) > input(call):
		return sameModel
	case other.Trace == call.Trace && other.Parent == call.Parent:
		return couldExtendSibling
	}
	return couldExtend
}

// couldBeSameAgent is for two calls of which the later is not seen to hold the earlier's reply.
func couldBeSameAgent(other, call Call) bool {
	p, c := wholePrompt(other), wholePrompt(call)
	if p == nil || c == nil {
		// A much smaller prompt to another model is a side job, such as naming the conversation.
		return model(other) == model(call) || 2*input(call) >= context(other)
	}
	resumed := carriesHistory(call) || call.Call.Flags&digest.Compacted != 0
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

// addsMessages reports whether call's history is all of other's, and more.
func addsMessages(other, call Call) bool {
	common := Shared(lastMessage(other), lastMessage(call))
	return common != nil && common == lastMessage(other) && common.Index < lastMessage(call).Index
}

func lastMessage(call Call) *digest.Link {
	if prompt := wholePrompt(call); prompt != nil {
		return prompt.Last
	}
	return nil
}

func overlaps(earlier, call Call) bool { return earlier.End > call.Start }

func carriesHistory(call Call) bool { return call.Call.Flags&digest.CarriesHistory != 0 }

// input is the most that a call's prompt can have held.
func input(call Call) int64 { return call.Call.Usage.Sent().Input.Or(call.Call.Usage.Input).Value() }

// context is the size of the prompt that a call ended with, or 0 if that is unknown.
func context(call Call) int64 { return call.Call.Usage.Context().Input.Value() }

func model(call Call) string { return cmp.Or(call.RequestModel, call.ResponseModel) }
