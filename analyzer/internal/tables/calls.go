package tables

import (
	"github.com/spanmend/spanmend/analyzer/internal/tooluse"
	"github.com/spanmend/spanmend/analyzer/internal/usd"
	"github.com/spanmend/spanmend/internal/count"
	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge/digest"
)

// This file is the calls table. A new column takes a field of Call and a line in callFields.

// An Outcome says what became of a call: whether it succeeded, and whether its output was usable.
type Outcome string

// The outcomes. Usable and Unusable are before repair.
const (
	Usable    Outcome = "usable"
	Unusable  Outcome = "unusable"
	Empty     Outcome = "empty"
	Errored   Outcome = "errored"
	Cancelled Outcome = "cancelled"
	Unchecked Outcome = "unchecked"
)

// A Call is one request to a model, counted once.
type Call struct {
	Place
	Dialect          string
	Provider, Server string
	// Model is the response's model, else the request's.
	Model, RequestModel string
	ResponseID          string
	// Aggregate marks usage that only an agent or workflow span reports. It counts
	// towards tokens but not as a call, and may cover many calls.
	Aggregate bool
	Usage     genai.Usage
	MaxTokens count.Count
	Finish    genai.Finish
	Outcome   Outcome
	// Repairable is true if an Unusable reply has an exact or lossy repair.
	Repairable bool
	// Failure is a hash of the error of an Errored call.
	Failure uint64
	// ReplyLoss says why the reply could not be read, if it could not.
	ReplyLoss genai.Loss
	ToolCalls int
	Flags     digest.Flags
	// Gap is true if steps before this call were not seen.
	Gap bool
	// RequestHash, SystemHash and ToolsHash are 0 where that content was not recorded.
	RequestHash, SystemHash, ToolsHash uint64
	Prefix                             Prefix
	Cost                               Cost
	// Preamble and History are the last segments of the two parts of its input. They are set only on request.
	Preamble, History SegmentNumber
	// Uses has those of the reply's tool calls that have no span of their own. It is set only on request.
	Uses []tooluse.Use
}

// FromLog reports whether the call is from a coding agent's log, which has no system prompt or tool list to compare.
func (c *Call) FromLog() bool { return c.Dialect == genai.DialectSessionLog }

// UsedCache reports whether the call read from the cache or wrote to it.
func (c *Call) UsedCache() bool { return c.Usage.CacheRead.Value()+c.Usage.CacheWrite.Value() > 0 }

// WriteRate is the mean price of the call's written tokens, of whichever lifetime.
func (c *Call) WriteRate() float64 {
	return c.Cost.CacheWrite / float64(max(c.Usage.CacheWrite.Value(), 1))
}

// LacksFees reports whether the call's cost leaves out a server tool that it used. It needs the FeeColumns.
func (c *Call) LacksFees() bool {
	if c.Usage.Extras == nil || !c.Cost.Priced() {
		return false
	}
	for i, uses := range c.Usage.Extras.Uses() {
		if uses.Value() > 0 && !c.Cost.Tariff.Fees[i].Known {
			return true
		}
	}
	return false
}

// FeeColumns are those that LacksFees reads.
var FeeColumns = Selection{Calls: {extrasColumn, CostColumn, tariffColumn}}

// A Change names the first part of a prompt that differs from the previous call's.
type Change string

// The changes. The zero Change means that there is no previous call.
const (
	// Extends means that the previous prompt is a prefix of this one.
	Extends         Change = "extends"
	ToolsChanged    Change = "tools"
	SystemChanged   Change = "system"
	MessagesChanged Change = "messages"
	// NotObservable means that content was missing on either side, or that a gap lies between.
	NotObservable Change = "not_observable"
)

// A Prefix compares a call's prompt with that of the previous call in its thread: the call whose cached prompt it could have read.
type Prefix struct {
	// Thread numbers the threads of a conversation from 1.
	Thread int
	// Previous is that call's index in Conversation.Calls; it is unknown for a thread's first call.
	Previous count.Count
	Change   Change
	// Item names the tool or the message that first differs.
	Item string
	// Offset is the byte in that item, or in the system prompt, at which they first differ.
	Offset count.Count
	// SharedBytes is the size of the identical prefix, and PromptBytes that of the whole prompt.
	SharedBytes, PromptBytes count.Count
	// Messages is the number of messages in the prompt.
	Messages count.Count
}

// The columns of calls that other code reads or selects by name.
var (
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
	audioInputColumn      = counter("audio_input_tokens")
	audioCacheReadColumn  = counter("audio_cache_read_tokens")
	audioOutputColumn     = counter("audio_output_tokens")
	promptColumn          = counter("prompt_tokens")
	passesColumn          = document("passes", func(p *genai.Passes) bool { return p == nil })
	extrasColumn          = shared[genai.Extras]("extras")
	statedTotalColumn     = counter("stated_total_tokens")
	statedUSDColumn       = float("stated_cost_usd")
	unexplainedColumn     = counter("unexplained_tokens")
	BasisColumn           = label[genai.Basis]("usage_basis")
	FinishColumn          = label[genai.Finish]("finish")
	OutcomeColumn         = label[Outcome]("outcome")
	ResponseIDColumn      = distinct(label[string]("response_id"))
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
	usesColumn            = document("tool_uses", func(uses []tooluse.Use) bool { return len(uses) == 0 })

	// Calls are priced each time that they are loaded, so no cost is read from a file.
	CostColumn        = stored(exportedOnly, dollars("cost_usd"))
	UnpricedColumn    = stored(exportedOnly, label[Unpriced]("unpriced"))
	costAtLeastColumn = stored(memoryOnly, float("cost_at_least_usd"))
	inputCostColumn   = stored(memoryOnly, float("input_usd"))
	writeCostColumn   = stored(memoryOnly, float("cache_write_usd"))
	tariffColumn      = stored(memoryOnly, shared[Tariff]("tariff"))
)

var callFields = withPlace(func(c *Call) *Place { return &c.Place },
	bind(DialectColumn, func(c *Call) *string { return &c.Dialect }),
	bind(ProviderColumn, func(c *Call) *string { return &c.Provider }),
	bind(ServerColumn, func(c *Call) *string { return &c.Server }),
	bind(ModelColumn, func(c *Call) *string { return &c.Model }),
	bind(RequestModelColumn, func(c *Call) *string { return &c.RequestModel }),
	bind(ResponseIDColumn, func(c *Call) *string { return &c.ResponseID }),
	bind(AggregateColumn, func(c *Call) *bool { return &c.Aggregate }),
	bind(InputColumn, func(c *Call) *count.Count { return &c.Usage.Input }),
	bind(inputAtLeastColumn, func(c *Call) *count.Count { return &c.Usage.InputAtLeast }),
	bind(OutputColumn, func(c *Call) *count.Count { return &c.Usage.Output }),
	bind(CacheReadColumn, func(c *Call) *count.Count { return &c.Usage.CacheRead }),
	bind(CacheWriteColumn, func(c *Call) *count.Count { return &c.Usage.CacheWrite }),
	bind(cacheWrite1hColumn, func(c *Call) *count.Count { return &c.Usage.CacheWrite1h }),
	bind(ReasoningColumn, func(c *Call) *count.Count { return &c.Usage.Reasoning }),
	bind(BasisColumn, func(c *Call) *genai.Basis { return &c.Usage.Basis }),
	bind(counter("max_tokens"), func(c *Call) *count.Count { return &c.MaxTokens }),
	bind(FinishColumn, func(c *Call) *genai.Finish { return &c.Finish }),
	bind(OutcomeColumn, func(c *Call) *Outcome { return &c.Outcome }),
	bind(RepairableColumn, func(c *Call) *bool { return &c.Repairable }),
	bind(FailureColumn, func(c *Call) *uint64 { return &c.Failure }),
	bind(ReplyLossColumn, func(c *Call) *genai.Loss { return &c.ReplyLoss }),
	bind(integer32("tool_calls"), func(c *Call) *int { return &c.ToolCalls }),
	bindFlag(EmptyReplyColumn, digest.EmptyReply),
	bindFlag(AnnouncedStepColumn, digest.AnnouncedStep),
	bindFlag(ReasonedColumn, digest.Reasoned),
	bindFlag(flag("carries_history"), digest.CarriesHistory),
	bindFlag(flag("compacted"), digest.Compacted),
	bindFlag(HistoryOnServerColumn, digest.HistoryOnServer),
	bindFlag(flag("had_verdicts"), digest.HasRecorded),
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
	bind(audioInputColumn, func(c *Call) *count.Count { return &c.Usage.AudioInput }),
	bind(audioCacheReadColumn, func(c *Call) *count.Count { return &c.Usage.AudioCacheRead }),
	bind(audioOutputColumn, func(c *Call) *count.Count { return &c.Usage.AudioOutput }),
	bind(promptColumn, func(c *Call) *count.Count { return &c.Usage.Prompt }),
	bind(passesColumn, func(c *Call) **genai.Passes { return &c.Usage.Passes }),
	bind(statedTotalColumn, func(c *Call) *count.Count { return &c.Usage.StatedTotal }),
	bind(statedUSDColumn, func(c *Call) *float64 { return &c.Usage.StatedUSD }),
	bind(unexplainedColumn, func(c *Call) *count.Count { return &c.Usage.Unexplained }),
	bindFlag(flag("is_subagent"), digest.SubAgent),
	bindFlag(flag("loaded_tools"), digest.LoadedTools),
	bind(CostColumn, func(c *Call) *usd.Amount { return &c.Cost.USD }),
	bind(UnpricedColumn, func(c *Call) *Unpriced { return &c.Cost.Unpriced }),
	bind(costAtLeastColumn, func(c *Call) *float64 { return &c.Cost.AtLeast }),
	bind(inputCostColumn, func(c *Call) *float64 { return &c.Cost.Input }),
	bind(writeCostColumn, func(c *Call) *float64 { return &c.Cost.CacheWrite }),
	bind(tariffColumn, func(c *Call) **Tariff { return &c.Cost.Tariff }),
	bind(usesColumn, func(c *Call) *[]tooluse.Use { return &c.Uses }),
	bind(extrasColumn, func(c *Call) **genai.Extras { return &c.Usage.Extras }),
	bind(preambleColumn, func(c *Call) *SegmentNumber { return &c.Preamble }),
	bind(historyColumn, func(c *Call) *SegmentNumber { return &c.History }),
)

// bindFlag makes the field of one of a call's flags.
func bindFlag(c Column[bool], mask digest.Flags) field[Call] {
	// The column is bound to all the flags. It writes only its own, and reading adds that one to the others.
	f := bind(primitive(c.name, c.fileType, func(flags digest.Flags) (bool, bool) { return flags&mask != 0, true }, nil),
		func(call *Call) *digest.Flags { return &call.Flags })
	f.reader = func(b Batch, _ func(error)) func(int, []Call) {
		set := c.In(b)
		return func(from int, calls []Call) {
			for i := range calls {
				if set(from + i) {
					calls[i].Flags |= mask
				}
			}
		}
	}
	return f
}

// PromptColumns are those that Sent and Context read.
var PromptColumns = Selection{Calls: {
	InputColumn, OutputColumn, CacheReadColumn, CacheWriteColumn, promptColumn, passesColumn, BasisColumn, OutcomeColumn, tariffColumn,
}}

// Sent is the Usage's Sent, with unknown counts also where the call is seen to sum several passes.
func (c *Call) Sent() genai.Pass { return c.ifOnePass(c.Usage.Sent()) }

// Context is the Usage's Context, with unknown counts also where the call is seen to sum several passes.
func (c *Call) Context() genai.Pass { return c.ifOnePass(c.Usage.Context()) }

// ifOnePass takes an answered pass that is larger than the model's window as a sum.
func (c *Call) ifOnePass(p genai.Pass) genai.Pass {
	if t := c.Cost.Tariff; t != nil && t.Window > 0 && p.Input.Value() > t.Window && c.Outcome != Errored {
		return genai.Pass{}
	}
	return p
}

// CostColumns are those that UsageIn and CostIn read.
var CostColumns = Selection{Calls: {
	InputColumn, inputAtLeastColumn, OutputColumn, ReasoningColumn, CacheReadColumn, CacheWriteColumn, cacheWrite1hColumn, BasisColumn,
	audioInputColumn, audioCacheReadColumn, audioOutputColumn, promptColumn, passesColumn, extrasColumn, statedTotalColumn, statedUSDColumn, unexplainedColumn,
	CostColumn, UnpricedColumn, costAtLeastColumn, inputCostColumn, writeCostColumn, tariffColumn,
}}

// UsageIn returns the function that gives a call's token counts.
func UsageIn(b Batch) func(row int) genai.Usage {
	input, atLeast, output, reasoning := InputColumn.In(b), inputAtLeastColumn.In(b), OutputColumn.In(b), ReasoningColumn.In(b)
	read, write, write1h, basis := CacheReadColumn.In(b), CacheWriteColumn.In(b), cacheWrite1hColumn.In(b), BasisColumn.In(b)
	audioInput, audioRead, audioOutput := audioInputColumn.In(b), audioCacheReadColumn.In(b), audioOutputColumn.In(b)
	prompt, passes, extras := promptColumn.In(b), passesColumn.In(b), extrasColumn.In(b)
	total, dollars, unexplained := statedTotalColumn.In(b), statedUSDColumn.In(b), unexplainedColumn.In(b)
	return func(row int) genai.Usage {
		return genai.Usage{
			Input: input(row), InputAtLeast: atLeast(row), Output: output(row), Reasoning: reasoning(row),
			CacheRead: read(row), CacheWrite: write(row), CacheWrite1h: write1h(row), Basis: basis(row),
			AudioInput: audioInput(row), AudioCacheRead: audioRead(row), AudioOutput: audioOutput(row), Prompt: prompt(row), Passes: passes(row),
			StatedTotal: total(row), StatedUSD: dollars(row), Unexplained: unexplained(row), Extras: extras(row),
		}
	}
}
