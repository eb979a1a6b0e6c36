// Package totals adds up tokens and dollars, and says how much of either is
// unknown. Of sums the columns of a tables.Set into Totals, which Section and
// Caveats show. A Sum has only the calls, tokens and dollars, for one turn or
// group: SumBy fills such sums from columns, and Sum.Add from rows.
package totals

import (
	"cmp"
	"slices"

	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/analyzer/internal/usd"
	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/span"
)

// Totals is the "totals" object in the JSON of every report.
type Totals struct {
	Conversations int64 `json:"conversations"`
	Sum
	// InputAtLeast and CostAtLeast are set where a prompt's size is known only as a lower bound.
	InputAtLeast *int64   `json:"input_tokens_at_least,omitempty"`
	CostAtLeast  *float64 `json:"cost_usd_at_least,omitempty"`
	// CacheHitRate is cache read over input, both summed over the calls that report both.
	CacheHitRate *float64 `json:"cache_hit_rate"`
	// UnpricedShare is the share of calls and aggregates that Cost leaves out.
	UnpricedShare  float64         `json:"unpriced_share"`
	UnpricedModels []UnpricedModel `json:"unpriced_models"`
	// NotPriced counts the calls without a cost, by cause.
	NotPriced map[tables.Unpriced]int64 `json:"not_priced"`
	// ServiceTiers has the calls at each tier but the standard one, and ServerTools the uses of each tool that has a fee.
	ServiceTiers []*ServiceTier `json:"service_tiers,omitempty"`
	ServerTools  []*ServerTool  `json:"server_tools,omitempty"`
	// Embeddings is nil if there are none.
	Embeddings *Embeddings `json:"embeddings,omitempty"`
	// OtherOperations counts the spans of the whole input whose usage is neither a call's nor an embedding's.
	OtherOperations int64       `json:"unpriced_other_operations,omitempty"`
	NotReported     NotReported `json:"not_reported"`
	Assumed         Assumed     `json:"assumed"`
	Stated          Stated      `json:"stated_differences"`
	// SampledConversations counts those known to be sampled. If any is, Sampled labels every figure.
	SampledConversations int64 `json:"sampled_conversations"`
	Sampled              bool  `json:"sampled"`
	// ConversationsWithGaps counts those whose history shows steps that have no span.
	ConversationsWithGaps int64 `json:"conversations_with_gaps"`
	// Largest is set if one conversation of many has most of the tokens.
	Largest *Largest `json:"carried_by,omitempty"`
	// ContinuedConversations counts the traces that count as conversations although they continue earlier ones.
	ContinuedConversations int64  `json:"continued_conversations"`
	Prices                 Prices `json:"prices"`
}

// Prices says which prices were used.
type Prices struct {
	tables.PriceList
	// FromConfig counts the calls that the user's own prices covered.
	FromConfig int64 `json:"calls_priced_by_config"`
}

// An UnpricedModel is a model for which no price is known.
type UnpricedModel struct {
	Provider string `json:"provider"`
	Model    string `json:"model"`
	Calls    int64  `json:"calls"`
}

// NotReported counts, for each sum, the calls and aggregates that are not in it.
type NotReported struct {
	Input      int64 `json:"input_tokens"`
	Output     int64 `json:"output_tokens"`
	CacheRead  int64 `json:"cache_read_tokens"`
	CacheWrite int64 `json:"cache_write_tokens"`
	Reasoning  int64 `json:"reasoning_tokens"`
}

// Assumed counts the calls whose figures rest on an assumption.
type Assumed struct {
	// Usage: nothing showed whether input includes cache and output reasoning, so the conventions were assumed.
	Usage int64 `json:"usage_basis"`
	// Uncached: the model has a cache price and no read was reported, so all input has the full price.
	Uncached int64 `json:"no_cache_reads"`
	// ShortWrites: no lifetime was reported for cache writes. They would cost LongWritesUSD more if they lasted an hour.
	ShortWrites   int64   `json:"five_minute_writes"`
	LongWritesUSD float64 `json:"extra_usd_if_one_hour_writes"`
	// BaseTier: an aggregate, or a sum over passes, may hide some in a more expensive tier.
	BaseTier int64 `json:"base_tier"`
	// AudioAsText: the model has no audio price, so audio tokens have that of text.
	AudioAsText int64 `json:"audio_as_text"`
	// ImagesAsText: the model makes images, whose tokens are not told from its text and cost more.
	ImagesAsText int64 `json:"images_as_text"`
	// TierAsAsked: no response names a service tier, so the one that the request asked for was taken to have answered.
	TierAsAsked int64 `json:"service_tier_as_requested"`
	// AnyTier: the call was not at the standard tier, and has the prices of a config entry that names none.
	AnyTier int64 `json:"config_price_at_any_service_tier"`
	// Declined: an attempt that was refused before any output, and then made by a fallback model, was not billed.
	Declined int64 `json:"declined_attempts_free"`
}

// An accumulator holds Totals while they are summed.
type accumulator struct {
	Totals
	// bounded counts the calls with only a lower bound; boundTokens and boundUSD are what Sum leaves out of them.
	bounded, boundTokens int64
	boundUSD             float64
	unpriced             map[UnpricedModel]int64
}

// Of returns the totals of a set whose calls are priced.
func Of(set *tables.Set) Totals {
	a := accumulator{Totals: Totals{NotPriced: map[tables.Unpriced]int64{}, Prices: Prices{PriceList: set.Prices}}, unpriced: map[UnpricedModel]int64{}}
	for b := range set.Batches(tables.Conversations) {
		gap, rate, continued := tables.GapColumn.In(b), tables.SampleRateColumn.In(b), tables.ContinuedColumn.In(b)
		weight := tables.WeightColumn.In(b)
		for row := range b.Rows {
			w := weight(row)
			a.Conversations += w.Times()
			a.SampledConversations += w.If(tables.ShowsSampling(rate(row)))
			a.ConversationsWithGaps += w.If(gap(row))
			a.ContinuedConversations += w.If(continued(row))
		}
	}
	for b := range set.Batches(tables.Calls) {
		aggregate, usageOf, costOf := tables.AggregateColumn.In(b), tables.UsageIn(b), tables.CostIn(b)
		provider, model := tables.ProviderColumn.In(b), tables.ModelColumn.In(b)
		trace, id, weight := tables.TraceColumn.In(b), tables.SpanColumn.In(b), tables.WeightColumn.In(b)
		for row := range b.Rows {
			w, usage, cost := weight(row), usageOf(row), costOf(row)
			a.add(w, aggregate(row), usage, cost.USD, cost.Unpriced)
			a.addCaveats(w, &usage, cost)
			a.addExtras(w, usage.Extras, cost)
			a.Stated.add(&usage, cost, func() span.Key { return span.Key{Trace: trace(row), Span: id(row)} })
			if cost.Unpriced == tables.UnknownModel {
				a.unpriced[UnpricedModel{Provider: provider(row), Model: model(row)}] += w.Times()
			}
		}
	}
	a.Largest, a.Embeddings = largestOf(set), embeddingsOf(set, a.Cost)
	a.OtherOperations = set.Input.LeftOut.OtherOperations - set.Input.EmbeddingSpans
	return a.finish()
}

// addCaveats counts what the sums leave out of one call, or assume about it.
func (a *accumulator) addCaveats(w tables.Weight, u *genai.Usage, cost tables.Cost) {
	t := &a.Totals
	t.NotReported.Input += w.If(!u.Input.Known())
	t.NotReported.Output += w.If(!u.Output.Known())
	t.NotReported.CacheRead += w.If(!u.CacheRead.Known())
	t.NotReported.CacheWrite += w.If(!u.CacheWrite.Known())
	t.NotReported.Reasoning += w.If(!u.Reasoning.Known())
	t.Assumed.Usage += w.If(u.Basis == genai.BasisAssumed)
	if !u.Input.Known() && u.InputAtLeast.Known() {
		a.bounded += w.Times()
		a.boundTokens += u.InputAtLeast.Value()
		a.boundUSD += cost.AtLeast
	} else if cost.Unpriced == tables.FastMode {
		a.boundUSD += cost.AtLeast
	}
	if cost.Priced() {
		t.Assumed.add(w, u, cost.Tariff)
		t.Prices.FromConfig += w.If(cost.Tariff.Entry == tables.FromConfig)
		return
	}
	t.NotPriced[cost.Unpriced] += w.Times()
}

func (s *Assumed) add(w tables.Weight, u *genai.Usage, tariff *tables.Tariff) {
	unread := !u.CacheRead.Known() || u.Passes != nil && slices.ContainsFunc(*u.Passes, func(p genai.Pass) bool { return !p.CacheRead.Known() })
	s.Uncached += w.If(unread && tariff.CacheRead < tariff.Input)
	s.BaseTier += w.If(tariff.TierUnknown)
	s.AudioAsText += w.If(tariff.AudioAsText)
	s.ImagesAsText += w.If(tariff.ImagesAsText)
	s.TierAsAsked += w.If(u.Extras != nil && u.Extras.AskedTier != "")
	s.AnyTier += w.If(tariff.AnyTier)
	s.Declined += w.If(u.Passes != nil && slices.ContainsFunc(*u.Passes, func(p genai.Pass) bool { return p.Kind == genai.PassDeclined }))
	if extra := float64(u.CacheWrite.Value()) * (tariff.CacheWrite1h - tariff.CacheWrite); extra > 0 && !u.CacheWrite1h.Known() {
		s.ShortWrites += w.Times()
		s.LongWritesUSD += extra
	}
}

func (a *accumulator) finish() Totals {
	t := a.Totals
	t.CacheHitRate = t.HitRate()
	t.Sampled = t.SampledConversations > 0
	t.Assumed.LongWritesUSD = usd.Round(t.Assumed.LongWritesUSD)
	if t.Unpriced > 0 {
		t.UnpricedShare = float64(t.Unpriced) / float64(t.Calls+t.Aggregates)
	}
	if a.bounded > 0 {
		t.InputAtLeast = new(t.Input.Value() + a.boundTokens)
	}
	if t.NotPriced[tables.PromptUnknown]+t.NotPriced[tables.FastMode] > 0 {
		t.CostAtLeast = new(usd.Round(t.Cost.Value() + a.boundUSD))
	}
	t.UnpricedModels = make([]UnpricedModel, 0, len(a.unpriced))
	for model, calls := range a.unpriced {
		model.Calls = calls
		t.UnpricedModels = append(t.UnpricedModels, model)
	}
	slices.SortFunc(t.UnpricedModels, func(a, b UnpricedModel) int {
		return cmp.Or(cmp.Compare(b.Calls, a.Calls), cmp.Compare(a.Provider, b.Provider), cmp.Compare(a.Model, b.Model))
	})
	return t
}
