package ledger

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spanmend/spanmend/analyzer/internal/promptcache"
	"github.com/spanmend/spanmend/analyzer/internal/report"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/analyzer/internal/usd"
	"github.com/spanmend/spanmend/internal/count"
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

var causeOfChange = map[tables.Change]Cause{
	tables.ToolsChanged: ToolsChanged, tables.SystemChanged: SystemChanged,
	tables.MessagesChanged: MessagesChanged, tables.NotObservable: NotObservable,
}

// PrefixChanged reports whether the cause is a change in the prompt.
func (c Cause) PrefixChanged() bool {
	return c == ToolsChanged || c == SystemChanged || c == MessagesChanged
}

// A Miss is a call that read under half of the previous call's input from the cache.
type Miss struct {
	Cause Cause `json:"cause"`
	// Possibly marks a cause that rests on a minimum or a lifetime that is known only as a range.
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

// A step is a call with what follows from its place in its thread.
type step struct {
	*tables.Call
	// previous is nil for a thread's first call. rule is that of the cache that previous filled.
	previous *step
	rule     cacheRule
	// next is the last call that follows this one, and laterRead the most that any of them read.
	next      *step
	laterRead count.Count
	// lifetime is that of the thread's latest writes that stated one, or 0.
	lifetime time.Duration
	miss     *Miss
}

// A Reviewer explains a conversation's cache misses. It is not safe for concurrent use.
type Reviewer struct {
	config Config
	rules  map[Route]cacheRule
}

// NewReviewer returns a Reviewer. The config must be valid.
func NewReviewer(config Config) *Reviewer {
	return &Reviewer{config: config, rules: map[Route]cacheRule{}}
}

// Cache returns a conversation's cache state, and for each of its calls the miss, or nil.
func (r *Reviewer) Cache(c *tables.Conversation) (CacheState, []*Miss) {
	var evidence CacheEvidence
	steps := r.steps(c)
	misses := make([]*Miss, len(steps))
	for i := range steps {
		evidence.add(&steps[i])
		misses[i] = steps[i].miss
	}
	return evidence.judge().State, misses
}

func (r *Reviewer) steps(c *tables.Conversation) []step {
	steps := make([]step, len(c.Calls))
	for i := range steps {
		s := &steps[i]
		s.Call = &c.Calls[i]
		s.lifetime = writtenLifetime(s.Call)
		at := s.Prefix.Previous
		if !at.Known() || at.Value() >= int64(i) {
			continue
		}
		p := &steps[at.Value()]
		s.previous, s.rule, s.lifetime = p, r.rule(p), cmp.Or(s.lifetime, p.lifetime)
		p.next, p.laterRead = s, p.laterRead.Larger(s.Usage.CacheRead)
		if s.comparable() && promptcache.Missed(&p.Usage, &s.Usage) {
			s.miss = s.explain()
		}
	}
	return steps
}

func (r *Reviewer) rule(s *step) cacheRule {
	route := routeOf(s.Call)
	rule, known := r.rules[route]
	if !known {
		rule = r.config.rule(route)
		r.rules[route] = rule
	}
	if s.lifetime > 0 && rule.lifetime == shortOrHour {
		rule.lifetime = bound[time.Duration]{s.lifetime, s.lifetime}
	}
	return rule
}

// comparable reports whether the counts can show a hit or a miss.
func (s *step) comparable() bool {
	return s.previous != nil && s.previous.input() > 0 && s.input() > 0 && s.Usage.CacheRead.Known()
}

func (s *step) input() int64 { return s.Usage.Input.Value() }

// idle is the time since the previous call began, which is when it last used the cache.
func (s *step) idle() time.Duration { return s.Start.Sub(s.previous.Start) }

func (s *step) modelChanged() bool {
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

func (s *step) explain() *Miss {
	p := s.previous
	miss := &Miss{PreviousSpanID: p.Span.String(), Cause: causeOfChange[s.Prefix.Change]}
	miss.Tokens, miss.Cost = s.unread()
	switch {
	case s.Gap:
		miss.Cause, miss.Detail = NotObservable, "steps before it were not seen"
	case s.modelChanged():
		miss.Cause, miss.Detail = ModelChanged, fmt.Sprintf("from %s to %s", routeOf(p.Call), routeOf(s.Call))
	case miss.Cause == NotObservable:
		miss.Detail = "the prompts were not recorded whole"
		if s.idle() > s.rule.lifetime.low {
			miss.Detail += "; idle for " + report.Duration(s.idle())
		}
	case miss.Cause.PrefixChanged():
		miss.Item, miss.Offset, miss.Detail = s.Prefix.Item, s.Prefix.Offset, where(&s.Prefix)
	default:
		s.explainIdentical(miss)
	}
	return miss
}

func where(prefix *tables.Prefix) string {
	var place string
	switch prefix.Change {
	case tables.ToolsChanged:
		place = "tool " + cmp.Or(prefix.Item, "list")
	case tables.SystemChanged:
		place = "system prompt"
	default:
		place = cmp.Or(prefix.Item, "an earlier message")
	}
	if prefix.Offset.Known() {
		place += " at byte " + report.Count(prefix.Offset).Text
	}
	return place
}

// explainIdentical gives the cause of a miss on an unchanged prefix. A sure cause outranks a possible one.
func (s *step) explainIdentical(miss *Miss) {
	p, rule := s.previous, s.rule
	// A prompt that was written or read is long enough, whatever the rule says.
	short := p.input() < rule.minimum.high && !p.cached()
	surelyShort, surelyOld := short && p.input() < rule.minimum.low, s.Start.Sub(p.End) > rule.lifetime.high
	switch {
	case surelyOld || s.idle() > rule.lifetime.low && !surelyShort:
		miss.Cause, miss.Possibly = Expired, !surelyOld
		miss.Detail = fmt.Sprintf("idle for %s; entries last %s", report.Duration(s.idle()), rule.lifetime.text(report.Duration))
	case short:
		miss.Cause, miss.Possibly = BelowMinimum, !surelyShort
		miss.Detail = fmt.Sprintf("%s tokens; the minimum is %s", number(p.input()), rule.minimum.text(number))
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

func (s *step) cached() bool { return s.Usage.CacheRead.Value()+s.Usage.CacheWrite.Value() > 0 }

// tooShort reports whether the previous prompt was surely under the route's minimum.
func (s *step) tooShort() bool {
	return s.previous.input() < s.rule.minimum.low && !s.previous.cached()
}

// unread returns the tokens that a full hit would have read besides, and what they cost above the price of a read.
func (s *step) unread() (tokens int64, extra usd.Amount) {
	if !s.tooShort() {
		tokens = max(min(s.previous.input(), s.input())-s.Usage.CacheRead.Value(), 0)
	}
	if !s.Cost.Priced() {
		return tokens, usd.Amount{}
	}
	written, rates := min(tokens, s.Usage.CacheWrite.Value()), s.Cost.Tariff.Rates
	paid := float64(written)*s.writeRate() + float64(tokens-written)*rates.Input
	return tokens, usd.Of(paid - float64(tokens)*rates.CacheRead)
}

// writeRate is the mean price of the call's written tokens, of whichever lifetime.
func (s *step) writeRate() float64 {
	return s.Cost.CacheWrite / float64(max(s.Usage.CacheWrite.Value(), 1))
}

func (b bound[N]) text(show func(N) string) string {
	if b.low == b.high {
		return show(b.low)
	}
	return show(b.low) + " to " + show(b.high)
}

// A MissCause sums the misses that have one cause.
type MissCause struct {
	Cause Cause `json:"cause"`
	Loss
	// Detail and Example are those of the costliest miss.
	Detail  string  `json:"detail"`
	Example Example `json:"example"`

	worst Loss
}

type missCauses map[Cause]*MissCause

func (m missCauses) add(c *tables.Conversation, s *step) {
	cause := m[s.miss.Cause]
	if cause == nil {
		cause = &MissCause{Cause: s.miss.Cause}
		m[cause.Cause] = cause
	}
	loss := LossOf(count.Of(s.miss.Tokens), s.miss.Cost)
	if cause.Calls == 0 || ByLoss(loss, cause.worst) < 0 {
		cause.worst, cause.Detail, cause.Example = loss, s.miss.Detail, ExampleOf(c, &s.Place)
	}
	cause.Add(loss)
}

func (m missCauses) ranked() []*MissCause {
	ranked := values(m)
	slices.SortFunc(ranked, func(a, b *MissCause) int { return cmp.Or(ByLoss(a.Loss, b.Loss), cmp.Compare(a.Cause, b.Cause)) })
	return ranked
}
