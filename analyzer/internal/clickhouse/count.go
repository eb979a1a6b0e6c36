package clickhouse

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/internal/count"
	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge/attrs"
	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/internal/span"
	"github.com/spanmend/spanmend/layers"
)

const (
	// limitSpans is the most spans of a conversation that the servers count, since their work grows with the square of it.
	limitSpans = 1000
	// limitNodes is the same for a trace with the spans that are not GenAI.
	limitNodes = 20_000
	// largeShare makes a conversation large if it has more than one part in so many of all tokens.
	largeShare = 16
)

// counterNames lists the counts that a Group adds up, by their names in attrs.Names.
var counterNames = [...]string{"input", "inputAtLeast", "output", "cacheRead", "cacheWrite", "cacheWrite1h", "reasoning"}

// A Grouping says what tells spans apart, beyond their verdicts, routes and the Selection's attributes.
type Grouping struct {
	Model, Tool, Agent, Version bool
	// Step is the length of the periods to keep apart, or 0.
	Step time.Duration
	// Prices has where prices change.
	Prices tables.PriceBreaks

	// The rest tells conversations apart, for a gate: by their verdicts, their calls and tokens, their prices, their use of the cache and their durations.
	Verdicts                         []Verdicts
	Usage, Dollars, Cache, Durations bool
}

// Verdicts are those of a layer that are judged and no worse than Worst.
type Verdicts struct {
	Layer digest.Layer
	Worst layers.Verdict
}

// counting is the part of a statement that only Count needs.
type counting struct {
	Grouping
	// Sampling picks one conversation in SampleOneIn.
	Sampling                bool
	SampleOneIn, ManyTokens int64
	SharedResponses         bool
}

// Judged has a condition on a span's attributes for each of the Verdicts.
func (c *counting) Judged() (conditions []string) {
	for _, v := range c.Verdicts {
		result, _ := attrs.VerdictKeys(v.Layer)
		counted := []string{string(layers.OK), string(layers.Repaired), string(layers.Rejected)}
		conditions = append(conditions, fmt.Sprintf("a[%s] IN (%s)", literal(result[0]), list(counted[:1+slices.Index(counted, string(v.Worst))])))
	}
	return conditions
}

func (s *statement) DatedModels() (models []string) {
	for _, model := range s.Prices.DatedModels {
		models = append(models, s.text(model))
	}
	return models
}

func (c *counting) Dates() string      { return breaks(c.Prices.Dates) }
func (c *counting) TimesOfDay() string { return breaks(c.Prices.TimesOfDay) }
func (c *counting) Prompts() string    { return breaks(c.Prices.Prompts) }

// breaks writes the numbers as an array for roundDown.
func breaks(numbers []int64) string {
	return strings.Join(strings.Fields(fmt.Sprint(append([]int64{-1}, numbers...))), ", ")
}

// Counts is what the servers counted, and what they left to the client.
type Counts struct {
	Classes []*Class
	// Input has the counted spans alone. Hash is of their records, whatever their order.
	Input tables.Input
	Hash  uint64
	// Left has the traces of the conversations that are in no Class.
	Left []string
	// Sample has the traces of those that chance chose, and Reasons counts the others by the code of the reason.
	Sample  map[string]bool
	Reasons map[string]int64
}

// A Class is some conversations that are alike as wholes.
type Class struct {
	Conversations int64
	// Seconds is the sum of their durations.
	Seconds float64
	Groups  []*Group
}

// A Group is some steps of a Class that differ only in their ids, their times and their token counts.
type Group struct {
	Steps int64
	// counts has the sums, in the order of counterNames.
	counts [len(counterNames)]int64
	// Example is the step that started first.
	Example Example
}

// Usage returns the sums of those counts that the example has, which are those that every step has.
func (g *Group) Usage(example genai.Usage) genai.Usage {
	u := example
	u.Prompt, u.StatedTotal = count.Count{}, count.Count{}
	for i, counter := range [len(counterNames)]*count.Count{&u.Input, &u.InputAtLeast, &u.Output, &u.CacheRead, &u.CacheWrite, &u.CacheWrite1h, &u.Reasoning} {
		if counter.Known() {
			*counter = count.Of(g.counts[i])
		}
	}
	return u
}

// An Example is one step, with the traces of its conversation.
type Example struct {
	Traces []string
	Trace  span.TraceID
	// Spans has the two records of a call, or the one span twice.
	Spans [2]span.ID
	Start int64
	// IsCall and IsRun say whether the servers took it for a row of the calls, or of the tool runs.
	IsCall, IsRun bool
}

func (e *Example) compare(other *Example) int {
	return cmp.Or(cmp.Compare(e.Start, other.Start), digest.CompareKeys(span.Key{Trace: e.Trace, Span: e.Spans[0]}, span.Key{Trace: other.Trace, Span: other.Spans[0]}))
}

// Worthwhile reports whether there are several times as many traces as the sample has. Fewer are read sooner than Count's query is planned.
func (s *Source) Worthwhile(survey *Survey) bool { return survey.Traces/4 >= max(s.address.sample, 1) }

// Count has each shard group and add up its spans. The survey must have found nothing Split.
func (s *Source) Count(ctx context.Context, survey *Survey, grouping Grouping) (*Counts, error) {
	st := &statement{OnShards: s.Sharded(), counting: &counting{
		Grouping: grouping, Sampling: s.address.sample > 0, SampleOneIn: survey.Traces / max(s.address.sample, 1),
		ManyTokens: survey.Tokens / largeShare, SharedResponses: survey.sharedResponses,
	}}
	counts := &Counts{Input: tables.Input{Rules: map[string]int64{}}, Sample: map[string]bool{}, Reasons: map[string]int64{}}
	classes, groups := map[uint64]*Class{}, map[[2]uint64]*Group{}
	var r countRow
	var tokens int64
	err := s.run(ctx, "count", st, r.fields(), func() error {
		if r.reason != "" {
			return counts.leave(r.reason, r.traces)
		}
		r.addTo(counts)
		if classes[r.class] == nil {
			classes[r.class] = &Class{}
		}
		class, key := classes[r.class], [2]uint64{r.class, r.group}
		class.Conversations, class.Seconds = class.Conversations+int64(r.conversations), class.Seconds+r.seconds
		if r.group == 0 {
			return nil
		}
		if r.isCall {
			tokens += r.counts[0] + r.counts[2]
		}
		if groups[key] == nil || slices.Max(groups[key].counts[:])+slices.Max(r.counts) > count.Max {
			groups[key] = &Group{}
			class.Groups = append(class.Groups, groups[key])
		}
		return r.addToGroup(groups[key])
	})
	// Under --where the survey has the tokens of whole traces, and so may have let a large conversation in.
	if err == nil && len(s.selection.Filter.Attributes) > 0 && 0 < tokens && tokens < 2*st.ManyTokens && !survey.keptTokensOnly {
		exact := *survey
		exact.Tokens, exact.keptTokensOnly = tokens, true
		return s.Count(ctx, &exact, grouping)
	}
	// The order of rows varies, and must not change a sum of dollars.
	counts.Classes = slices.DeleteFunc(slices.Collect(maps.Values(classes)), func(c *Class) bool { return len(c.Groups) == 0 })
	for _, class := range counts.Classes {
		slices.SortFunc(class.Groups, func(a, b *Group) int { return a.Example.compare(&b.Example) })
	}
	slices.SortFunc(counts.Classes, func(a, b *Class) int { return a.Groups[0].Example.compare(&b.Groups[0].Example) })
	return counts, err
}

func (c *Counts) leave(reason string, traces []string) error {
	if c.Left = append(c.Left, traces...); reason == "sample" {
		for _, trace := range traces {
			c.Sample[strings.ToLower(trace)] = true
		}
	} else {
		c.Reasons[reason]++
	}
	if len(c.Left) > limitTraces {
		return fmt.Errorf("more than %d traces need rules that the servers do not have, such as for %s", limitTraces, reason)
	}
	return nil
}

// A countRow is one shard's part of a Group, or a conversation that it leaves to the client.
type countRow struct {
	reason, rules                               string
	class, group, steps, conversations          uint64
	counts                                      []int64
	seconds                                     float64
	spans, copies, evaluations, hash            uint64
	duplicates, repeating, others, embeddings   uint64
	filtered, unreadableReply, unreadablePrompt uint64

	isCall, isRun   bool
	traces, spanIDs []string
	trace           string
	start           int64
}

func (r *countRow) fields() []any {
	return []any{
		&r.reason, &r.class, &r.rules, &r.group, &r.steps, &r.counts, &r.conversations, &r.seconds, &r.spans, &r.copies, &r.evaluations, &r.hash,
		&r.duplicates, &r.repeating, &r.others, &r.embeddings, &r.filtered, &r.unreadableReply, &r.unreadablePrompt,
		&r.isCall, &r.isRun, &r.traces, &r.trace, &r.spanIDs, &r.start,
	}
}

func (r *countRow) addTo(counts *Counts) {
	part := tables.Input{
		Spans: int64(r.spans), GenAISpans: int64(r.steps), EmbeddingSpans: int64(r.embeddings), Evaluations: tables.Evaluations{Matched: int64(r.evaluations)},
		Unreadable: tables.Unreadable{Replies: int64(r.unreadableReply), Histories: int64(r.unreadablePrompt)},
		LeftOut: tables.LeftOut{
			Copies: int64(r.copies), Duplicates: int64(r.duplicates), RepeatingParents: int64(r.repeating), OtherOperations: int64(r.others), Filtered: int64(r.filtered),
		},
	}
	if r.steps > 0 {
		part.Rules = map[string]int64{r.rules: part.GenAISpans}
	}
	counts.Input.AddCounts(part)
	counts.Hash += r.hash
}

func (r *countRow) addToGroup(g *Group) error {
	example := Example{Traces: slices.Clone(r.traces), Start: r.start, IsCall: r.isCall, IsRun: r.isRun}
	if !decodeID(example.Trace[:], r.trace) || !decodeID(example.Spans[0][:], r.spanIDs[0]) || !decodeID(example.Spans[1][:], r.spanIDs[1]) {
		return errors.New("a span has an id that is not hex of the right length")
	}
	if slices.Max(r.counts) > count.Max {
		return fmt.Errorf("one shard has more than %d tokens in alike calls", count.Max)
	}
	if g.Steps == 0 || example.compare(&g.Example) < 0 {
		g.Example = example
	}
	g.Steps += int64(r.steps)
	for i := range g.counts {
		g.counts[i] += r.counts[i]
	}
	return nil
}
