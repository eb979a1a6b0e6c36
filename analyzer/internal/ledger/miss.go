package ledger

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/spanmend/spanmend/analyzer/internal/promptcache"
	"github.com/spanmend/spanmend/analyzer/internal/report"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/analyzer/internal/usd"
	"github.com/spanmend/spanmend/internal/count"
	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge/digest"
)

// A Cause says why a call missed the cache.
type Cause string

// The causes, in the order in which they are tested.
const (
	ModelChanged    Cause = "model_changed"
	ToolsChanged    Cause = "tools_changed"
	SystemChanged   Cause = "system_changed"
	MessagesChanged Cause = "messages_changed"
	Expired         Cause = "expired"
	BelowMinimum    Cause = "below_minimum"
	Unexplained     Cause = "unexplained"
	NotObservable   Cause = "not_observable"
)

// PrefixChanged reports whether the cause is a change in the prompt.
func (c Cause) PrefixChanged() bool {
	return c == ToolsChanged || c == SystemChanged || c == MessagesChanged
}

// A Miss is a call that read under half of the previous call's input from the cache.
type Miss struct {
	Cause Cause `json:"cause"`
	// Possibly marks a cause that rests on a minimum or a lifetime that is known only as a range, or on what a session log only hints at.
	Possibly       bool   `json:"possibly,omitempty"`
	PreviousSpanID string `json:"previous_span_id"`
	// Item and Offset say where the prompts first differ.
	Item   string      `json:"item,omitempty"`
	Offset count.Count `json:"offset"`
	Detail string      `json:"detail"`
	// Tokens could have been read from the cache and were not. Cost is what they cost above the price of a read.
	Tokens int64      `json:"tokens"`
	Cost   usd.Amount `json:"cost_usd"`
}

// A callPair is a call and the previous call of its thread, whose prompt it should find in the cache.
type callPair struct {
	*tables.Call
	// previous is nil for a thread's first call. rule is that of the cache that previous filled.
	previous *tables.Call
	rule     cacheRule
}

// comparable reports whether the counts can show a hit or a miss.
func (s *callPair) comparable() bool {
	return s.previous != nil && s.previousInput() > 0 && s.input() > 0 && s.Sent().CacheRead.Known() &&
		!s.Usage.Estimated() && !s.previous.Usage.Estimated()
}

// input is the size of the prompt as it was sent, and previousInput that of the context that the previous call left. Each is 0 if unknown.
func (s *callPair) input() int64         { return s.Sent().Input.Value() }
func (s *callPair) previousInput() int64 { return s.previous.Context().Input.Value() }

// idle is the time since the previous call began, which is when it last used the cache.
func (s *callPair) idle() time.Duration { return s.Start.Sub(s.previous.Start) }

func (s *callPair) modelChanged() bool {
	p := s.previous
	if differ(p.Provider, s.Provider) {
		return true
	}
	// Without a reply's model, a row has only the name that was asked for.
	if p.Model == p.RequestModel || s.Model == s.RequestModel {
		return differ(p.RequestModel, s.RequestModel) && differ(p.Model, s.Model)
	}
	return differ(p.Model, s.Model)
}

func differ(a, b string) bool { return a != "" && b != "" && !strings.EqualFold(a, b) }

// findMiss returns nil for a hit, and where the counts cannot tell.
func (s *callPair) findMiss() *Miss {
	p := s.previous
	if !s.comparable() || !promptcache.Missed(p, s.Call) {
		return nil
	}
	miss := &Miss{PreviousSpanID: p.Span.String()}
	miss.Tokens, miss.Cost = s.unread(s.Sent())
	switch {
	case !s.Timed() || !p.Timed():
		miss.Cause, miss.Detail = NotObservable, "its times or the previous call's are impossible"
	case s.Gap:
		miss.Cause, miss.Detail = NotObservable, "steps before it were not seen"
	case s.modelChanged():
		miss.Cause, miss.Detail = ModelChanged, fmt.Sprintf("from %s to %s", RouteOf(p), RouteOf(s.Call))
	case s.Prefix.Change == tables.NotObservable:
		miss.Cause, miss.Detail = NotObservable, "the prompts were not recorded whole"
		if s.idle() > s.rule.lifetime.low {
			miss.Detail += "; idle for " + report.Duration(s.idle())
		}
	case s.Prefix.Change == tables.ToolsChanged:
		miss.Cause, miss.Detail = ToolsChanged, "tool "+cmp.Or(s.Prefix.Item, "list")
	case s.Prefix.Change == tables.SystemChanged:
		miss.Cause, miss.Detail = SystemChanged, "system prompt"
	case s.Prefix.Change == tables.MessagesChanged:
		miss.Cause, miss.Detail = MessagesChanged, cmp.Or(s.Prefix.Item, "an earlier message")
	default:
		s.explainIdentical(miss)
	}
	if miss.Cause.PrefixChanged() {
		if miss.Item, miss.Offset = s.Prefix.Item, s.Prefix.Offset; miss.Offset.Known() {
			miss.Detail += " at byte " + report.Count(miss.Offset).Text
		}
	}
	return miss
}

// explainIdentical gives the cause of a miss on an unchanged prefix. A sure cause outranks a possible one.
func (s *callPair) explainIdentical(miss *Miss) {
	p, rule := s.previous, s.rule
	// A prompt that was written or read is long enough, whatever the rule says.
	short := s.previousInput() < rule.minimum.high && !s.previous.UsedCache()
	surelyShort, surelyOld := short && s.previousInput() < rule.minimum.low, s.Start.Sub(p.End) > rule.lifetime.high
	switch {
	case surelyOld || s.idle() > rule.lifetime.low && !surelyShort:
		miss.Cause, miss.Possibly = Expired, !surelyOld
		miss.Detail = fmt.Sprintf("idle for %s; entries last %s", report.Duration(s.idle()), rule.lifetime.text(report.Duration))
	case short:
		miss.Cause, miss.Possibly = BelowMinimum, !surelyShort
		miss.Detail = fmt.Sprintf("%s tokens; the minimum is %s", report.Number(s.previousInput()), rule.minimum.text(report.Number))
	case s.FromLog() && s.End.Sub(p.Start) > rule.lifetime.low: // A log does not say when a request was sent.
		miss.Cause, miss.Possibly = Expired, true
		miss.Detail = fmt.Sprintf("answered %s after the previous call; entries last %s", report.Duration(s.End.Sub(p.Start)), rule.lifetime.text(report.Duration))
	case s.Flags&digest.LoadedTools != 0:
		miss.Cause, miss.Possibly, miss.Detail = ToolsChanged, true, "a search loaded tools just before it"
	case s.FromLog():
		miss.Cause = NotObservable
		miss.Detail = fmt.Sprintf("only new messages after %s; the log does not show the system prompt or the tools", report.Duration(s.idle()))
	default:
		miss.Cause = Unexplained
		miss.Detail = fmt.Sprintf("%s-byte identical prefix after %s", report.Count(s.Prefix.SharedBytes).Text, report.Duration(s.idle()))
		if differ(p.Server, s.Server) {
			miss.Detail += ", on another server"
		}
		if s.ToolsHash == 0 {
			miss.Detail += "; no tool list was recorded"
		}
	}
	if miss.Possibly {
		miss.Detail = "possibly: " + miss.Detail
	}
}

// tooShort reports whether the previous prompt was surely under the route's minimum.
func (s *callPair) tooShort() bool {
	return s.previousInput() < s.rule.minimum.low && !s.previous.UsedCache()
}

// unread returns the further tokens that one of the call's passes would have read on a full hit, and what they cost above the price of a read.
func (s *callPair) unread(pass genai.Pass) (tokens int64, extra usd.Amount) {
	if !s.tooShort() {
		tokens = max(min(s.previousInput(), pass.Input.Value())-pass.CacheRead.Value(), 0)
	}
	if !s.Cost.Priced() {
		return tokens, usd.Amount{}
	}
	written, rates := min(tokens, pass.CacheWrite.Value()), s.Cost.Tariff.Rates
	paid := float64(written)*s.WriteRate() + float64(tokens-written)*rates.Input
	return tokens, usd.Of(paid - float64(tokens)*rates.CacheRead)
}
