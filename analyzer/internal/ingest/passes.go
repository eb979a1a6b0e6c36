package ingest

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/internal/judge/timeline"
	"github.com/spanmend/spanmend/internal/span"
)

// This file has the rules for the spans that the Claude API exports beside an application's own.

// providerClockSlack allows for the provider's clock against the application's.
const providerClockSlack = int64(time.Second)

func isPass(n *node) bool {
	return n.digest != nil && n.digest.Kind == genai.ModelPass && n.digest.Call != nil
}

func fromProvider(d *digest.Digest) bool { return d != nil && d.Dialect == genai.DialectClaudeAPI }

// adoptProviderSpans moves the provider's spans of a request to the service that made it, so that they join its conversation.
func adoptProviderSpans(t *trace) {
	if !slices.ContainsFunc(t.nodes, func(n node) bool { return fromProvider(n.digest) }) {
		return
	}
	candidates := t.callsForOrphans()
	for i, at := range t.nearest(func(n *node) bool { return isCall(n) && !fromProvider(n.digest) }) {
		d := t.nodes[i].digest
		if !fromProvider(d) {
			continue
		}
		var client *digest.Digest
		if at >= 0 {
			client = t.nodes[at].digest
		} else if at == missingParent {
			client = callAround(candidates, d)
		}
		if client != nil {
			origin := *d.Origin
			origin.Service, origin.Version = client.Service, client.Version
			d.Origin = &origin
		}
	}
}

// callsForOrphans lists the calls to Anthropic, which a provider's span may belong to if its parent is lost.
func (t *trace) callsForOrphans() (calls []*digest.Digest) {
	for i := range t.nodes {
		if n := &t.nodes[i]; isCall(n) && n.digest.Provider == genai.ProviderAnthropic && len(calls) < maxOrphanParents {
			calls = append(calls, n.digest)
		}
	}
	return calls
}

// callAround returns the shortest of an application's calls that ran around one of the provider's spans, or nil.
// For a pass it prefers a sibling that annotate has made the call of their lost parent.
func callAround(calls []*digest.Digest, d *digest.Digest) (found *digest.Digest) {
	for _, call := range calls {
		switch {
		case fromProvider(call):
			if call.Parent == d.Parent && d.Kind == genai.ModelPass {
				return call
			}
		case call.Start-providerClockSlack > d.Start || d.End > call.End+providerClockSlack:
		case found == nil || call.End-call.Start < found.End-found.Start:
			found = call
		}
	}
	return found
}

// attachPasses gives each call the passes that have spans of their own. Those then add no tokens themselves.
// Where the span of their request was lost, and no other records it, the first of them stands for the call.
func (m *merger) attachPasses(t *trace) {
	if !slices.ContainsFunc(t.nodes, func(n node) bool { return isPass(&n) }) {
		return
	}
	byParent, calls := map[span.ID][]*digest.Digest{}, map[span.ID]*digest.Digest{}
	for i := range t.nodes {
		if n := &t.nodes[i]; isPass(n) {
			parent, at := n.parent, t.parents[i]
			if at >= 0 && isCall(&t.nodes[at]) {
				calls[parent] = t.nodes[at].digest
			} else if at != missingParent {
				parent, calls[n.Span] = n.Span, nil // It is no part of a request, so it is a call of its own.
			}
			byParent[parent] = append(byParent[parent], n.digest)
		}
	}
	taken, candidates := map[*digest.Digest]bool{}, t.callsForOrphans()
	for _, call := range calls {
		taken[m.original(call)] = true
	}
	for _, parent := range slices.SortedFunc(maps.Keys(byParent), compareIDs) {
		passes := byParent[parent]
		slices.SortFunc(passes, timeline.Order)
		m.leftOut.Passes += int64(len(passes))
		call, known := calls[parent]
		if !known {
			if call = callAround(candidates, passes[0]); taken[m.original(call)] {
				call = nil
			}
		}
		call = m.original(call)
		listed := passesOf(cmp.Or(call, passes[len(passes)-1]), passes)
		if call == nil {
			call = promote(passes)
			m.leftOut.Passes--
		}
		withPasses := *call.Call
		withPasses.Usage = withPasses.Usage.WithPasses(listed)
		call.Call, taken[call] = &withPasses, true
	}
}

// promote turns the first of a request's passes into a call that covers them all, and has no counts yet.
func promote(passes []*digest.Digest) *digest.Digest {
	call, last := passes[0], passes[len(passes)-1]
	call.Kind, call.End, call.Origin = genai.ModelCall, last.End, last.Origin
	call.Call = &digest.Call{ReplyLoss: genai.NotRecorded}
	return call
}

// passesOf reads the spans of a call's passes. Another model's are outside the call's counts, unless those have room for them.
func passesOf(call *digest.Digest, spans []*digest.Digest) (passes genai.Passes) {
	room := call.Call.Usage.Own().Input.Value()
	for _, d := range spans {
		pass := d.Call.Usage.Whole()
		if d.Operation == genai.OperationCompaction {
			pass.Kind = genai.PassCompaction
		} else {
			room -= pass.Input.Value()
		}
		if !genai.SameModel(d.Model(), call.Model()) {
			pass.Model = d.Model()
		}
		passes = append(passes, pass)
	}
	for i := range passes {
		if pass := &passes[i]; room < 0 && pass.Model != "" && pass.Kind == genai.PassMessage {
			pass.Kind = genai.PassSide
		}
	}
	return passes
}
