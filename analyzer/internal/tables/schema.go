package tables

import (
	"time"

	"github.com/spanmend/spanmend/analyzer/internal/tooluse"
	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/internal/span"
	"github.com/spanmend/spanmend/layers"
)

// The names and types of the columns here, in calls.go and in sources.go are the export format.
// A column may be added, since an export that lacks it reads as null; none may change or go.

// A Conversation is one row of the conversations table with its rows of the other tables, each in time order.
type Conversation struct {
	// ID is the conversation or session id, or else the trace id.
	ID      string
	Service string
	// Start and End cover all its GenAI spans. End is not Dated if any of them has impossible times.
	Start, End time.Time
	// Traces lists its traces in time order.
	Traces []span.TraceID
	// Versions lists every service.version that its spans carry, sorted.
	Versions []string
	// Attributes has every value, sorted, that its traces carry for each kept attribute.
	Attributes map[string][]string
	// SampleRate is the lowest share of traces kept that is known, or 0 if it is not known to be sampled.
	SampleRate float64
	// Gap is true if some of its steps were not seen.
	Gap bool
	// Continued is true if it has no id and goes on from earlier messages: it is one trace of a longer
	// conversation. That does not suggest sampling, since the other traces could not have joined it.
	Continued bool
	// Unfinished is true if its last trace lacks the root span that most traces of
	// its service have, or if a filter took away some of its calls.
	Unfinished bool
	// ArgumentsKept is true if its tool runs have their Arguments and its calls their Uses, as far as they were recorded.
	ArgumentsKept bool
	// Outcome says whether its task succeeded. It is empty until outcomes are applied.
	Outcome string
	// Evaluations lists its distinct evaluation results, sorted.
	Evaluations []Evaluation
	Embeddings  []Embedding
	// ToolsUsed lists, sorted, the tools that it is seen to call. It and Segments are set only on request.
	ToolsUsed []string
	Weight    Weight

	Calls      []Call
	ToolRuns   []ToolRun
	Verdicts   []Verdict
	Mismatches []Mismatch
	Segments   []Segment
}

// An Evaluation is what a gen_ai.evaluation.result event says, without its explanation.
type Evaluation struct {
	Name  string `json:"name"`
	Label string `json:"label,omitempty"`
	// Score is a number as the event wrote it.
	Score string `json:"score,omitempty"`
	// Errored is true if the evaluator itself failed.
	Errored bool `json:"errored,omitempty"`
}

// Sampled reports whether the trace state or the configuration shows that only some traces were kept. A Gap does not show that.
func (c *Conversation) Sampled() bool { return ShowsSampling(c.SampleRate) }

// Incomplete reports whether it may have steps that were not seen.
func (c *Conversation) Incomplete() bool { return c.Unfinished || c.Continued || c.Gap || c.Sampled() }

// ShowsSampling reports whether a sample rate, which is 0 if unknown, says that only some traces were kept.
func ShowsSampling(rate float64) bool { return rate > 0 && rate < 1 }

// A Place is the columns that every row of a span has: its ids, its times and where in the conversation it ran.
type Place struct {
	Trace      span.TraceID
	Span       span.ID
	Start, End time.Time
	// Turn counts from 1.
	Turn    int
	Version string
	Agent   string
	// Attributes has each kept attribute, from the span, else its nearest ancestor, else the resource.
	Attributes map[string]string
	Weight     Weight
}

// Key returns the ids of the row's span.
func (p *Place) Key() span.Key { return span.Key{Trace: p.Trace, Span: p.Span} }

// A ToolRun is one execution of a tool.
type ToolRun struct {
	Place
	Tool   string
	Failed bool
	// Model is that of the latest call before it. It is set only by WithToolRunModels.
	Model string

	// The rest is set only on request, and is as in a tooluse.Use.

	Purpose   tooluse.Purpose
	CheckHash uint64
	Arguments []tooluse.Argument
	// ErrorResult is true if the span did not fail, but the result that the model got is an error.
	ErrorResult bool
}

// Use returns the run as a use of its tool.
func (r *ToolRun) Use() tooluse.Use {
	use := tooluse.Use{Tool: r.Tool, Stated: r.Purpose, Result: tooluse.Succeeded, CheckHash: r.CheckHash, Arguments: r.Arguments}
	if r.Failed || r.ErrorResult {
		use.Result = tooluse.Failed
	}
	return use
}

// UseColumns are those that say which tools a conversation used, and whether all of that was seen.
var UseColumns = Selection{
	Conversations: Conversations.AllColumns(),
	ToolRuns:      ToolRuns.AllColumns(),
	Calls:         {TraceColumn, SpanColumn, StartColumn, AggregateColumn, OutcomeColumn, ReplyLossColumn, usesColumn},
}

// A Verdict is one layer's result on one span.
type Verdict struct {
	Place
	Layer digest.Layer
	// Model is that of the span, or of the latest call before it.
	Model string
	Tool  string
	layers.Result
}

// A Mismatch is a parent span whose usage is not the sum of the calls below it.
type Mismatch struct {
	Place
	// Counter is "input_tokens" or "output_tokens".
	Counter string
	// Reported is the parent's count, Actual the sum of its calls, and Last the last call's.
	Reported, Actual, Last int64
	Calls                  int
}

// The columns that other code reads or selects by name. Several tables may have the same one.
// A column that is read only as a field of a row is declared in its table below.
var (
	TraceColumn      = id[span.TraceID]("trace_id")
	SpanColumn       = distinct(id[span.ID]("span_id"))
	StartColumn      = timestamp("start_time")
	EndColumn        = timestamp("end_time")
	TurnColumn       = integer32("turn")
	VersionColumn    = label[string]("version")
	AgentColumn      = label[string]("agent")
	AttributesColumn = document("attributes", emptyMap[string])
	ModelColumn      = label[string]("model")
	ToolColumn       = label[string]("tool")
	GapColumn        = flag("gap")

	ConversationIDColumn = distinct(label[string]("conversation_id"))
	ServiceColumn        = label[string]("service")
	SampleRateColumn     = float("sample_rate")
	ContinuedColumn      = flag("continued")
	unfinishedColumn     = flag("unfinished")
	TaskOutcomeColumn    = label[string]("task_outcome")
	EvaluationsColumn    = document("evaluations", func(e []Evaluation) bool { return len(e) == 0 })
	ToolsUsedColumn      = labels("tools_used")

	FailedColumn = flag("failed")

	LayerColumn     = label[digest.Layer]("layer")
	VerdictColumn   = label[layers.Verdict]("verdict")
	KindColumn      = label[layers.Kind]("kind")
	ReasonColumn    = label[string]("reason")
	OperatorsColumn = labels("operators")
	SkippedColumn   = labels("skipped")
)

var conversationFields = []field[Conversation]{
	bind(ConversationIDColumn, func(c *Conversation) *string { return &c.ID }),
	bind(ServiceColumn, func(c *Conversation) *string { return &c.Service }),
	bind(StartColumn, func(c *Conversation) *time.Time { return &c.Start }),
	bind(EndColumn, func(c *Conversation) *time.Time { return &c.End }),
	bind(listOf(id[span.TraceID]("trace_ids"), span.TraceID.String), func(c *Conversation) *[]span.TraceID { return &c.Traces }),
	bind(labels("versions"), func(c *Conversation) *[]string { return &c.Versions }),
	bind(document("attributes", emptyMap[[]string]), func(c *Conversation) *map[string][]string { return &c.Attributes }),
	bind(SampleRateColumn, func(c *Conversation) *float64 { return &c.SampleRate }),
	bind(GapColumn, func(c *Conversation) *bool { return &c.Gap }),
	bind(unfinishedColumn, func(c *Conversation) *bool { return &c.Unfinished }),
	bind(ContinuedColumn, func(c *Conversation) *bool { return &c.Continued }),
	bind(flag("arguments_kept"), func(c *Conversation) *bool { return &c.ArgumentsKept }),
	bind(TaskOutcomeColumn, func(c *Conversation) *string { return &c.Outcome }),
	bind(EvaluationsColumn, func(c *Conversation) *[]Evaluation { return &c.Evaluations }),
	bind(EmbeddingsColumn, func(c *Conversation) *[]Embedding { return &c.Embeddings }),
	bind(WeightColumn, func(c *Conversation) *Weight { return &c.Weight }),
	bind(ToolsUsedColumn, func(c *Conversation) *[]string { return &c.ToolsUsed }),
}

var toolRunFields = withPlace(func(r *ToolRun) *Place { return &r.Place },
	bind(ToolColumn, func(r *ToolRun) *string { return &r.Tool }),
	bind(stored(memoryOnly, ModelColumn), func(r *ToolRun) *string { return &r.Model }),
	bind(FailedColumn, func(r *ToolRun) *bool { return &r.Failed }),
	bind(label[tooluse.Purpose]("purpose"), func(r *ToolRun) *tooluse.Purpose { return &r.Purpose }),
	bind(document("arguments", func(a []tooluse.Argument) bool { return a == nil }), func(r *ToolRun) *[]tooluse.Argument { return &r.Arguments }),
	bind(hash("check_hash"), func(r *ToolRun) *uint64 { return &r.CheckHash }),
	bind(flag("error_result"), func(r *ToolRun) *bool { return &r.ErrorResult }),
)

var verdictFields = withPlace(func(v *Verdict) *Place { return &v.Place },
	bind(LayerColumn, func(v *Verdict) *digest.Layer { return &v.Layer }),
	bind(ModelColumn, func(v *Verdict) *string { return &v.Model }),
	bind(ToolColumn, func(v *Verdict) *string { return &v.Tool }),
	bind(VerdictColumn, func(v *Verdict) *layers.Verdict { return &v.Verdict }),
	bind(KindColumn, func(v *Verdict) *layers.Kind { return &v.Kind }),
	bind(ReasonColumn, func(v *Verdict) *string { return &v.Reason }),
	bind(OperatorsColumn, func(v *Verdict) *[]string { return &v.Operators }),
	bind(SkippedColumn, func(v *Verdict) *[]string { return &v.Skipped }),
	bind(document("evidence", func(f []layers.Fact) bool { return len(f) == 0 }), func(v *Verdict) *[]layers.Fact { return &v.Evidence }),
)

var mismatchFields = withPlace(func(m *Mismatch) *Place { return &m.Place },
	bind(label[string]("counter"), func(m *Mismatch) *string { return &m.Counter }),
	bind(integer64("reported"), func(m *Mismatch) *int64 { return &m.Reported }),
	bind(integer64("actual"), func(m *Mismatch) *int64 { return &m.Actual }),
	bind(integer64("last_call"), func(m *Mismatch) *int64 { return &m.Last }),
	bind(integer32("calls"), func(m *Mismatch) *int { return &m.Calls }),
)

// withPlace puts the columns of a Place before a table's own.
func withPlace[R any](place func(*R) *Place, own ...field[R]) []field[R] {
	return append([]field[R]{
		bind(TraceColumn, func(r *R) *span.TraceID { return &place(r).Trace }),
		bind(SpanColumn, func(r *R) *span.ID { return &place(r).Span }),
		bind(StartColumn, func(r *R) *time.Time { return &place(r).Start }),
		bind(EndColumn, func(r *R) *time.Time { return &place(r).End }),
		bind(TurnColumn, func(r *R) *int { return &place(r).Turn }),
		bind(VersionColumn, func(r *R) *string { return &place(r).Version }),
		bind(AgentColumn, func(r *R) *string { return &place(r).Agent }),
		bind(AttributesColumn, func(r *R) *map[string]string { return &place(r).Attributes }),
		bind(WeightColumn, func(r *R) *Weight { return &place(r).Weight }),
	}, own...)
}

// PlaceColumns are those of each row's Place.
var PlaceColumns = Selection{Calls: placeColumns, ToolRuns: placeColumns, Verdicts: placeColumns}

var placeColumns = columnsOf(withPlace(func(p *Place) *Place { return p }))

func emptyMap[V any](m map[string]V) bool { return len(m) == 0 }

// AllColumns lists the table's columns, for a Selection.
func (t Table) AllColumns() []AnyColumn {
	return [...][]AnyColumn{
		columnsOf(conversationFields), columnsOf(callFields), columnsOf(toolRunFields), columnsOf(verdictFields), columnsOf(mismatchFields), columnsOf(segmentFields),
	}[t]
}

func columnsOf[R any](fields []field[R]) (columns []AnyColumn) {
	for _, f := range fields {
		columns = append(columns, f.columnSpec)
	}
	return columns
}
