// Package retries finds requests that were sent again after a failure and failed
// in the same way. It looks across the traces and conversations of a service,
// since a background job retries in a new trace each time.
//
// Find returns every such Series in a tables.Set, and Replays.Of a call's part
// in one. A reply that a layer found faulty is a failure too: see ReplyFaults.
package retries

import (
	"cmp"
	"encoding/binary"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/spanmend/spanmend/analyzer/internal/overflow"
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

	number int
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

func failed(outcome tables.Outcome) bool {
	return outcome == tables.Errored || outcome == tables.Empty || outcome == tables.Unusable
}

// failingRequests returns the hashes of the requests that failed at least once, or nil if none did.
func failingRequests(set *tables.Set) (failing overflow.Sieve) {
	for b := range set.Batches(tables.Calls) {
		hash, outcome := tables.RequestHashColumn.In(b), tables.OutcomeColumn.In(b)
		for row := range b.Rows {
			if hash(row) == 0 || !failed(outcome(row)) {
				continue
			}
			if failing == nil {
				failing = overflow.NewSieve(set.Store(), set.Size(tables.Calls))
			}
			failing.Add(hash(row))
		}
	}
	return failing
}

// attemptsIn returns every attempt at the requests that failed, and at a few others, by request and then by time.
// A call whose request was not recorded in full, or whose times are impossible, is skipped.
func attemptsIn(set *tables.Set) iter.Seq[attempt] {
	add, sorted := overflow.Sort(set.Store(), func(a attempt) uint64 { return a.hash }, func(a, b attempt) int {
		return cmp.Or(cmp.Compare(a.service, b.service), cmp.Compare(a.model, b.model), cmp.Compare(a.start, b.start), digest.CompareKeys(a.Key, b.Key))
	})
	failing := failingRequests(set)
	if failing == nil {
		return sorted
	}
	for c := range set.Scan(attemptColumns, FaultColumns) {
		faults := ReplyFaults(c)
		for i := range c.Calls {
			call := &c.Calls[i]
			if call.RequestHash == 0 || !failing.MayHave(call.RequestHash) || call.Flags&digest.HistoryOnServer != 0 || call.Outcome == tables.Cancelled || !call.Timed() {
				continue
			}
			add(attempt{
				request: request{strings.Clone(c.Service), strings.Clone(cmp.Or(call.RequestModel, call.Model)), call.RequestHash}, Key: call.Key(),
				failure: failureOf(call, faults[call.Key()]), start: call.Start.UnixNano(), end: call.End.UnixNano(),
			})
		}
	}
	return sorted
}

func failureOf(call *tables.Call, fault *tables.Verdict) failure {
	switch {
	case !failed(call.Outcome):
		return failure{}
	case call.Outcome == tables.Errored:
		return failure{"error", call.Failure}
	case call.Outcome == tables.Empty:
		return failure{name: "empty-reply"}
	case fault == nil:
		return failure{name: string(call.Finish)}
	case fault.Verdict == layers.Rejected:
		return failure{name: string(fault.Layer) + " " + fault.Reason}
	}
	return failure{name: string(fault.Layer) + " " + string(fault.Verdict)}
}

// Replays is what Find found. It is for one goroutine at a time.
type Replays struct {
	// Series has the longest first.
	Series  *overflow.List[Series]
	members *overflow.Index[member]
	// failures has the Failure of every series once.
	failures []string
}

// A member is one call of a series, with what Of says of that.
type member struct {
	span.Key
	series, replays, failure int
	first, ended             bool
}

// A Part is a call's part in a Series. The zero Part is that of a call in none.
type Part struct {
	// Series numbers it from 1.
	Series int
	// Replayed is true for a replay, and false for the first attempt.
	Replayed bool
	// The rest are those of the Series.
	Failure string
	Replays int
	Ended   bool
}

// Number is the series' number in a Part.
func (s *Series) Number() int { return s.number }

// Of returns a call's part in a series.
func (r *Replays) Of(call *tables.Call) Part {
	if !failed(call.Outcome) {
		return Part{}
	}
	m, found := r.members.Last(func(m *member) bool { return digest.CompareKeys(m.Key, call.Key()) <= 0 })
	if !found || m.Key != call.Key() {
		return Part{}
	}
	return Part{m.series, !m.first, r.failures[m.failure], m.replays, m.ended}
}

// Find returns the series among a set's calls.
func Find(set *tables.Set) *Replays {
	r := &Replays{Series: overflow.NewList[Series](set.Store())}
	addMember, members := overflow.Sort(set.Store(), func(m member) uint64 { return binary.BigEndian.Uint64(m.Trace[:]) }, func(a, b member) int {
		return cmp.Or(digest.CompareKeys(a.Key, b.Key), a.series-b.series)
	})
	// run has the latest attempts, while they are at one request and fail in one way.
	var run []attempt
	for a := range attemptsIn(set) {
		if len(run) > 0 && (a.request != run[0].request || a.failure != run[0].failure) {
			r.add(run, a.request == run[0].request, addMember)
			run = run[:0]
		}
		if a.failure.name != "" {
			run = append(run, a)
		}
	}
	if len(run) > 0 {
		r.add(run, false, addMember)
	}
	r.members = overflow.NewIndex(set.Store(), members)
	return r
}

func (r *Replays) add(run []attempt, ended bool, addMember func(member)) {
	first := run[0]
	// An attempt that began before the first one failed ran in parallel, and is not a retry.
	replays := slices.DeleteFunc(run[1:], func(a attempt) bool { return a.start < first.end })
	if len(replays) == 0 {
		return
	}
	if !slices.Contains(r.failures, first.failure.name) {
		r.failures = append(r.failures, first.failure.name)
	}
	m := member{series: r.Series.Len() + 1, replays: len(replays), failure: slices.Index(r.failures, first.failure.name), ended: ended}
	traces := map[span.TraceID]bool{}
	for i, a := range run[:1+len(replays)] {
		m.Key, m.first, traces[a.Trace] = a.Key, i == 0, true
		addMember(m)
	}
	series := Series{
		Service: first.service, Model: first.model, Failure: first.failure.name, Replays: len(replays), Traces: len(traces), Ended: ended,
		TraceID: first.Trace.String(), SpanID: first.Span.String(), number: m.series,
		First: time.Unix(0, first.start).UTC(), Last: time.Unix(0, replays[len(replays)-1].start).UTC(),
	}
	r.Series.Insert(overflow.Order{-float64(series.Replays), float64(series.First.Unix()), float64(series.First.Nanosecond())}, series)
}
