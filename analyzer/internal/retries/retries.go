// Package retries finds requests that were sent again after a failure and failed
// in the same way. It looks across the traces and conversations of a service,
// since a background job retries in a new trace each time.
//
// Find returns every such Series in a tables.Set, and Replays.Of the one that a call is
// part of. A reply that a layer found faulty is a failure too: see ReplyFaults.
package retries

import (
	"bytes"
	"cmp"
	"slices"
	"time"

	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/internal/judge/passes"
	"github.com/spanmend/spanmend/internal/span"
	"github.com/spanmend/spanmend/layers"
)

// A Series is consecutive attempts at one request that all failed in the same way.
type Series struct {
	Service string `json:"service"`
	Model   string `json:"model"`
	// Failure is "error", "empty-reply", a finish reason, or a layer with its reason.
	Failure string `json:"failure"`
	// Replays counts the attempts after the first, which ran in Traces traces with it.
	Replays int `json:"replays"`
	Traces  int `json:"traces"`
	// TraceID and SpanID name the first attempt.
	TraceID string    `json:"trace_id"`
	SpanID  string    `json:"span_id"`
	First   time.Time `json:"first"`
	Last    time.Time `json:"last"`
	// Ended is true if a later attempt had another result.
	Ended bool `json:"ended"`
}

type request struct {
	service, model string
	hash           uint64
}

type failure struct {
	name string
	hash uint64
}

type attempt struct {
	request
	span.Key
	failure    failure
	start, end int64
}

// FaultColumns are those that ReplyFaults reads, with each fault's reason.
var FaultColumns = tables.Selection{tables.Verdicts: {tables.TraceColumn, tables.SpanColumn, tables.LayerColumn, tables.VerdictColumn, tables.ReasonColumn}}

// ReplyFaults returns, for each span of c, the worst fault that a layer found in the model's reply.
func ReplyFaults(c *tables.Conversation) map[span.Key]*tables.Verdict {
	faults := map[span.Key]*tables.Verdict{}
	for i := range c.Verdicts {
		v := &c.Verdicts[i]
		if !v.Verdict.Faulty() || !passes.JudgesReply(v.Layer) {
			continue
		}
		if worst := faults[v.Key()]; worst == nil || v.Verdict.Worse(worst.Verdict) {
			faults[v.Key()] = v
		}
	}
	return faults
}

var attemptColumns = tables.Selection{
	tables.Conversations: {tables.ServiceColumn},
	tables.Calls: {
		tables.TraceColumn, tables.SpanColumn, tables.StartColumn, tables.EndColumn, tables.ModelColumn, tables.RequestModelColumn,
		tables.RequestHashColumn, tables.HistoryOnServerColumn, tables.OutcomeColumn, tables.FailureColumn, tables.FinishColumn,
	},
}

// attemptsIn returns every attempt at the requests that failed at least once. A call whose request was not recorded in full, or whose times are impossible, is skipped.
func attemptsIn(set *tables.Set) (attempts []attempt) {
	failing := map[request]bool{}
	for c := range set.Scan(attemptColumns, FaultColumns) {
		faults := ReplyFaults(c)
		for i := range c.Calls {
			call := &c.Calls[i]
			if call.RequestHash == 0 || call.Flags&digest.HistoryOnServer != 0 || call.Outcome == tables.Cancelled || !call.Timed() {
				continue
			}
			a := attempt{
				request: request{c.Service, cmp.Or(call.RequestModel, call.Model), call.RequestHash}, Key: call.Key(),
				failure: failureOf(call, faults[call.Key()]), start: call.Start.UnixNano(), end: call.End.UnixNano(),
			}
			if attempts = append(attempts, a); a.failure.name != "" {
				failing[a.request] = true
			}
		}
	}
	return slices.DeleteFunc(attempts, func(a attempt) bool { return !failing[a.request] })
}

func failureOf(call *tables.Call, fault *tables.Verdict) failure {
	switch {
	case call.Outcome == tables.Errored:
		return failure{"error", call.Failure}
	case call.Outcome == tables.Empty:
		return failure{name: "empty-reply"}
	case call.Outcome != tables.Unusable:
		return failure{}
	case fault == nil:
		return failure{name: string(call.Finish)}
	case fault.Verdict == layers.Rejected:
		return failure{name: string(fault.Layer) + " " + fault.Reason}
	}
	return failure{name: string(fault.Layer) + " " + string(fault.Verdict)}
}

// Replays is what Find found.
type Replays struct {
	// Series has the longest first.
	Series []*Series
	of     map[span.Key]membership
}

type membership struct {
	series *Series
	first  bool
}

// Of returns the series that a call is part of, or nil, and whether the call is a replay rather than its first attempt.
func (r Replays) Of(call *tables.Call) (series *Series, replayed bool) {
	m := r.of[call.Key()]
	return m.series, m.series != nil && !m.first
}

// Find returns the series among a set's calls.
func Find(set *tables.Set) Replays {
	attempts := attemptsIn(set)
	slices.SortFunc(attempts, func(a, b attempt) int {
		return cmp.Or(cmp.Compare(a.hash, b.hash), cmp.Compare(a.service, b.service), cmp.Compare(a.model, b.model),
			cmp.Compare(a.start, b.start), bytes.Compare(a.Trace[:], b.Trace[:]), bytes.Compare(a.Span[:], b.Span[:]))
	})
	found := Replays{Series: []*Series{}, of: map[span.Key]membership{}}
	for len(attempts) > 0 {
		first, n := attempts[0], 1
		for n < len(attempts) && attempts[n].request == first.request && attempts[n].failure == first.failure {
			n++
		}
		if first.failure.name != "" {
			found.add(attempts[:n], n < len(attempts) && attempts[n].request == first.request)
		}
		attempts = attempts[n:]
	}
	slices.SortStableFunc(found.Series, func(a, b *Series) int { return cmp.Or(b.Replays-a.Replays, a.First.Compare(b.First)) })
	return found
}

func (r *Replays) add(run []attempt, ended bool) {
	first := run[0]
	series := &Series{
		Service: first.service, Model: first.model, Failure: first.failure.name, Ended: ended,
		TraceID: first.Trace.String(), SpanID: first.Span.String(), First: time.Unix(0, first.start).UTC(),
	}
	traces := map[span.TraceID]bool{first.Trace: true}
	for _, a := range run[1:] {
		// An attempt that began before the first one failed ran in parallel, and is not a retry.
		if a.start >= first.end {
			series.Replays++
			series.Last, traces[a.Trace], r.of[a.Key] = time.Unix(0, a.start).UTC(), true, membership{series: series}
		}
	}
	if series.Replays > 0 {
		series.Traces, r.of[first.Key] = len(traces), membership{series, true}
		r.Series = append(r.Series, series)
	}
}
