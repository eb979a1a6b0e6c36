package tables

import (
	"time"

	"github.com/spanmend/spanmend/analyzer/internal/usd"
	"github.com/spanmend/spanmend/internal/count"
	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge"
	"github.com/spanmend/spanmend/internal/span"
	"github.com/spanmend/spanmend/layers"
)

// The names and types of the columns in this file are the export format. A column
// may be added, since an export that lacks it reads as null; none may change or go.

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

	ServiceColumn    = label[string]("service")
	SampleRateColumn = float("sample_rate")
	ContinuedColumn  = flag("continued")
	unfinishedColumn = flag("unfinished")

	DialectColumn         = label[string]("dialect")
	ProviderColumn        = label[string]("provider")
	ServerColumn          = label[string]("server")
	RequestModelColumn    = label[string]("request_model")
	AggregateColumn       = flag("is_aggregate")
	InputColumn           = counter("input_tokens")
	inputAtLeastColumn    = counter("input_tokens_at_least")
	OutputColumn          = counter("output_tokens")
	CacheReadColumn       = counter("cache_read_tokens")
	CacheWriteColumn      = counter("cache_write_tokens")
	cacheWrite1hColumn    = counter("cache_write_1h_tokens")
	ReasoningColumn       = counter("reasoning_tokens")
	basisColumn           = label[genai.Basis]("usage_basis")
	FinishColumn          = label[genai.Finish]("finish")
	OutcomeColumn         = label[Outcome]("outcome")
	RepairableColumn      = flag("repairable")
	FailureColumn         = hash("failure_hash")
	ReplyLossColumn       = label[genai.Loss]("reply_loss")
	EmptyReplyColumn      = flag("empty_reply")
	AnnouncedStepColumn   = flag("announced_step")
	ReasonedColumn        = flag("reasoned")
	HistoryOnServerColumn = flag("history_on_server")
	RequestHashColumn     = hash("request_hash")
	SystemHashColumn      = hash("system_hash")
	ToolsHashColumn       = hash("tools_hash")
	ThreadColumn          = integer32("thread")
	PreviousColumn        = counter("previous_call")
	changeColumn          = label[Change]("prefix_change")
	changeItemColumn      = label[string]("prefix_change_item")
	ChangeOffsetColumn    = counter("prefix_change_offset")
	sharedBytesColumn     = counter("shared_bytes")
	MessagesColumn        = counter("messages")

	// Calls are priced each time that they are loaded, so no cost is read from a file.
	CostColumn        = stored(exportedOnly, dollars("cost_usd"))
	UnpricedColumn    = stored(exportedOnly, label[Unpriced]("unpriced"))
	costAtLeastColumn = stored(memoryOnly, float("cost_at_least_usd"))
	writeCostColumn   = stored(memoryOnly, float("cache_write_usd"))
	tariffColumn      = stored(memoryOnly, tariffs("tariff"))

	FailedColumn = flag("failed")

	LayerColumn     = label[judge.Layer]("layer")
	VerdictColumn   = label[layers.Verdict]("verdict")
	KindColumn      = label[layers.Kind]("kind")
	ReasonColumn    = label[string]("reason")
	OperatorsColumn = labels("operators")
	SkippedColumn   = labels("skipped")
)

var conversationFields = []field[Conversation]{
	bind(distinct(label[string]("conversation_id")), func(c *Conversation) *string { return &c.ID }),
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
}

var callFields = withPlace(func(c *Call) *Place { return &c.Place },
	bind(DialectColumn, func(c *Call) *string { return &c.Dialect }),
	bind(ProviderColumn, func(c *Call) *string { return &c.Provider }),
	bind(ServerColumn, func(c *Call) *string { return &c.Server }),
	bind(ModelColumn, func(c *Call) *string { return &c.Model }),
	bind(RequestModelColumn, func(c *Call) *string { return &c.RequestModel }),
	bind(distinct(label[string]("response_id")), func(c *Call) *string { return &c.ResponseID }),
	bind(AggregateColumn, func(c *Call) *bool { return &c.Aggregate }),
	bind(InputColumn, func(c *Call) *count.Count { return &c.Usage.Input }),
	bind(inputAtLeastColumn, func(c *Call) *count.Count { return &c.Usage.InputAtLeast }),
	bind(OutputColumn, func(c *Call) *count.Count { return &c.Usage.Output }),
	bind(CacheReadColumn, func(c *Call) *count.Count { return &c.Usage.CacheRead }),
	bind(CacheWriteColumn, func(c *Call) *count.Count { return &c.Usage.CacheWrite }),
	bind(cacheWrite1hColumn, func(c *Call) *count.Count { return &c.Usage.CacheWrite1h }),
	bind(ReasoningColumn, func(c *Call) *count.Count { return &c.Usage.Reasoning }),
	bind(basisColumn, func(c *Call) *genai.Basis { return &c.Usage.Basis }),
	bind(counter("max_tokens"), func(c *Call) *count.Count { return &c.MaxTokens }),
	bind(FinishColumn, func(c *Call) *genai.Finish { return &c.Finish }),
	bind(OutcomeColumn, func(c *Call) *Outcome { return &c.Outcome }),
	bind(RepairableColumn, func(c *Call) *bool { return &c.Repairable }),
	bind(FailureColumn, func(c *Call) *uint64 { return &c.Failure }),
	bind(ReplyLossColumn, func(c *Call) *genai.Loss { return &c.ReplyLoss }),
	bind(integer32("tool_calls"), func(c *Call) *int { return &c.ToolCalls }),
	bindFlag(EmptyReplyColumn, judge.EmptyReply),
	bindFlag(AnnouncedStepColumn, judge.AnnouncedStep),
	bindFlag(ReasonedColumn, judge.Reasoned),
	bindFlag(flag("carries_history"), judge.CarriesHistory),
	bindFlag(flag("compacted"), judge.Compacted),
	bindFlag(HistoryOnServerColumn, judge.HistoryOnServer),
	bindFlag(flag("had_verdicts"), judge.HasRecorded),
	bind(GapColumn, func(c *Call) *bool { return &c.Gap }),
	bind(RequestHashColumn, func(c *Call) *uint64 { return &c.RequestHash }),
	bind(SystemHashColumn, func(c *Call) *uint64 { return &c.SystemHash }),
	bind(ToolsHashColumn, func(c *Call) *uint64 { return &c.ToolsHash }),
	bind(ThreadColumn, func(c *Call) *int { return &c.Prefix.Thread }),
	bind(PreviousColumn, func(c *Call) *count.Count { return &c.Prefix.Previous }),
	bind(changeColumn, func(c *Call) *Change { return &c.Prefix.Change }),
	bind(changeItemColumn, func(c *Call) *string { return &c.Prefix.Item }),
	bind(ChangeOffsetColumn, func(c *Call) *count.Count { return &c.Prefix.Offset }),
	bind(sharedBytesColumn, func(c *Call) *count.Count { return &c.Prefix.SharedBytes }),
	bind(counter("prompt_bytes"), func(c *Call) *count.Count { return &c.Prefix.PromptBytes }),
	bind(MessagesColumn, func(c *Call) *count.Count { return &c.Prefix.Messages }),
	bind(CostColumn, func(c *Call) *usd.Amount { return &c.Cost.USD }),
	bind(UnpricedColumn, func(c *Call) *Unpriced { return &c.Cost.Unpriced }),
	bind(costAtLeastColumn, func(c *Call) *float64 { return &c.Cost.AtLeast }),
	bind(writeCostColumn, func(c *Call) *float64 { return &c.Cost.CacheWrite }),
	bind(tariffColumn, func(c *Call) **Tariff { return &c.Cost.Tariff }),
)

var toolRunFields = withPlace(func(r *ToolRun) *Place { return &r.Place },
	bind(ToolColumn, func(r *ToolRun) *string { return &r.Tool }),
	bind(FailedColumn, func(r *ToolRun) *bool { return &r.Failed }),
)

var verdictFields = withPlace(func(v *Verdict) *Place { return &v.Place },
	bind(LayerColumn, func(v *Verdict) *judge.Layer { return &v.Layer }),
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
	}, own...)
}

// bindFlag makes the field of one of a call's flags.
func bindFlag(c Column[bool], mask judge.Signs) field[Call] {
	// The column is bound to all the flags. It writes only its own, and reading adds that one to the others.
	f := bind(primitive(c.name, c.fileType, func(flags judge.Signs) (bool, bool) { return flags&mask != 0, true }, nil),
		func(call *Call) *judge.Signs { return &call.Signs })
	f.reader = func(b Batch, _ func(error)) func(int, []Call) {
		set := c.In(b)
		return func(from int, calls []Call) {
			for i := range calls {
				if set(from + i) {
					calls[i].Signs |= mask
				}
			}
		}
	}
	return f
}

func emptyMap[V any](m map[string]V) bool { return len(m) == 0 }

// AllColumns lists the table's columns, for a Selection.
func (t Table) AllColumns() []AnyColumn {
	return [...][]AnyColumn{
		columnsOf(conversationFields), columnsOf(callFields), columnsOf(toolRunFields), columnsOf(verdictFields), columnsOf(mismatchFields),
	}[t]
}

func columnsOf[R any](fields []field[R]) (columns []AnyColumn) {
	for _, f := range fields {
		columns = append(columns, f.columnSpec)
	}
	return columns
}
