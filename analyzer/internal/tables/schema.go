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

// The names and types of these columns are the export format. A column may be
// added, since an export that lacks it reads as null; none may change or go.

var conversationsTable = table[Conversation]{"conversations", []column[Conversation]{
	text("conversation_id", func(c *Conversation) *string { return &c.ID }),
	label("service", func(c *Conversation) *string { return &c.Service }),
	instant("start_time", func(c *Conversation) *time.Time { return &c.Start }),
	instant("end_time", func(c *Conversation) *time.Time { return &c.End }),
	listOf("trace_ids", func(c *Conversation) *[]span.TraceID { return &c.Traces }, span.TraceID.String,
		parseTraceID),
	labels("versions", func(c *Conversation) *[]string { return &c.Versions }),
	document("attributes", func(c *Conversation) *map[string][]string { return &c.Attributes }, mapSize),
	rate("sample_rate", func(c *Conversation) *float64 { return &c.SampleRate }),
	flag("gap", func(c *Conversation) *bool { return &c.Gap }),
	flag("unfinished", func(c *Conversation) *bool { return &c.Unfinished }),
	flag("continued", func(c *Conversation) *bool { return &c.Continued }),
}}

var callsTable = placed("calls", func(c *Call) *Place { return &c.Place },
	label("dialect", func(c *Call) *string { return &c.Dialect }),
	label("provider", func(c *Call) *string { return &c.Provider }),
	label("server", func(c *Call) *string { return &c.Server }),
	label("model", func(c *Call) *string { return &c.Model }),
	label("request_model", func(c *Call) *string { return &c.RequestModel }),
	text("response_id", func(c *Call) *string { return &c.ResponseID }),
	flag("is_aggregate", func(c *Call) *bool { return &c.Aggregate }),
	tokens("input_tokens", func(c *Call) *count.Count { return &c.Usage.Input }),
	tokens("input_tokens_at_least", func(c *Call) *count.Count { return &c.Usage.InputAtLeast }),
	tokens("output_tokens", func(c *Call) *count.Count { return &c.Usage.Output }),
	tokens("cache_read_tokens", func(c *Call) *count.Count { return &c.Usage.CacheRead }),
	tokens("cache_write_tokens", func(c *Call) *count.Count { return &c.Usage.CacheWrite }),
	tokens("cache_write_1h_tokens", func(c *Call) *count.Count { return &c.Usage.CacheWrite1h }),
	tokens("reasoning_tokens", func(c *Call) *count.Count { return &c.Usage.Reasoning }),
	label("usage_basis", func(c *Call) *genai.Basis { return &c.Usage.Basis }),
	tokens("max_tokens", func(c *Call) *count.Count { return &c.MaxTokens }),
	label("finish", func(c *Call) *genai.Finish { return &c.Finish }),
	label("outcome", func(c *Call) *Outcome { return &c.Outcome }),
	flag("repairable", func(c *Call) *bool { return &c.Repairable }),
	hash("failure_hash", func(c *Call) *uint64 { return &c.Failure }),
	label("reply_loss", func(c *Call) *genai.Loss { return &c.ReplyLoss }),
	small("tool_calls", func(c *Call) *int { return &c.ToolCalls }),
	sign("empty_reply", judge.EmptyReply),
	sign("announced_step", judge.AnnouncedStep),
	sign("reasoned", judge.Reasoned),
	sign("carries_history", judge.CarriesHistory),
	sign("compacted", judge.Compacted),
	sign("history_on_server", judge.HistoryOnServer),
	sign("had_verdicts", judge.HasRecorded),
	flag("gap", func(c *Call) *bool { return &c.Gap }),
	hash("request_hash", func(c *Call) *uint64 { return &c.RequestHash }),
	hash("system_hash", func(c *Call) *uint64 { return &c.SystemHash }),
	hash("tools_hash", func(c *Call) *uint64 { return &c.ToolsHash }),
	small("thread", func(c *Call) *int { return &c.Prefix.Thread }),
	tokens("previous_call", func(c *Call) *count.Count { return &c.Prefix.Previous }),
	label("prefix_change", func(c *Call) *Change { return &c.Prefix.Change }),
	label("prefix_change_item", func(c *Call) *string { return &c.Prefix.Item }),
	tokens("prefix_change_offset", func(c *Call) *count.Count { return &c.Prefix.Offset }),
	tokens("shared_bytes", func(c *Call) *count.Count { return &c.Prefix.SharedBytes }),
	tokens("prompt_bytes", func(c *Call) *count.Count { return &c.Prefix.PromptBytes }),
	tokens("messages", func(c *Call) *count.Count { return &c.Prefix.Messages }),
	dollars("cost_usd", func(c *Call) *usd.Amount { return &c.Cost.USD }),
	label("unpriced", func(c *Call) *Unpriced { return &c.Cost.Unpriced }),
	inMemory(rate("cost_at_least_usd", func(c *Call) *float64 { return &c.Cost.AtLeast })),
	inMemory(rate("cache_write_usd", func(c *Call) *float64 { return &c.Cost.CacheWrite })),
	inMemory(document("tariff", func(c *Call) **Tariff { return &c.Cost.Tariff }, func(t *Tariff) int { return len(Cost{Tariff: t}.PricedAs()) })),
)

var toolRunsTable = placed("tool_runs", func(r *ToolRun) *Place { return &r.Place },
	label("tool", func(r *ToolRun) *string { return &r.Tool }),
	flag("failed", func(r *ToolRun) *bool { return &r.Failed }),
)

var verdictsTable = placed("verdicts", func(v *Verdict) *Place { return &v.Place },
	label("layer", func(v *Verdict) *judge.Layer { return &v.Layer }),
	label("model", func(v *Verdict) *string { return &v.Model }),
	label("tool", func(v *Verdict) *string { return &v.Tool }),
	label("verdict", func(v *Verdict) *layers.Verdict { return &v.Verdict }),
	label("kind", func(v *Verdict) *layers.Kind { return &v.Kind }),
	label("reason", func(v *Verdict) *string { return &v.Reason }),
	labels("operators", func(v *Verdict) *[]string { return &v.Operators }),
	labels("skipped", func(v *Verdict) *[]string { return &v.Skipped }),
	document("evidence", func(v *Verdict) *[]layers.Fact { return &v.Evidence }, func(f []layers.Fact) int { return len(f) }),
)

var mismatchesTable = placed("mismatches", func(m *Mismatch) *Place { return &m.Place },
	label("counter", func(m *Mismatch) *string { return &m.Counter }),
	large("reported", func(m *Mismatch) *int64 { return &m.Reported }),
	large("actual", func(m *Mismatch) *int64 { return &m.Actual }),
	large("last_call", func(m *Mismatch) *int64 { return &m.Last }),
	small("calls", func(m *Mismatch) *int { return &m.Calls }),
)

// placed makes a table that starts with the columns of a Place.
func placed[R any](name string, place func(*R) *Place, columns ...column[R]) table[R] {
	return table[R]{name, append([]column[R]{
		id("trace_id", true, func(r *R) []byte { return place(r).Trace[:] }),
		id("span_id", false, func(r *R) []byte { return place(r).Span[:] }),
		instant("start_time", func(r *R) *time.Time { return &place(r).Start }),
		instant("end_time", func(r *R) *time.Time { return &place(r).End }),
		small("turn", func(r *R) *int { return &place(r).Turn }),
		label("version", func(r *R) *string { return &place(r).Version }),
		label("agent", func(r *R) *string { return &place(r).Agent }),
		document("attributes", func(r *R) *map[string]string { return &place(r).Attributes }, mapSize),
	}, columns...)}
}

func sign(name string, mask judge.Signs) column[Call] {
	return bit(name, mask, func(c *Call) *judge.Signs { return &c.Signs })
}

func mapSize[V any](m map[string]V) int { return len(m) }

func parseTraceID(s string) (span.TraceID, error) {
	var id span.TraceID
	err := decodeID(id[:], s)
	return id, err
}
