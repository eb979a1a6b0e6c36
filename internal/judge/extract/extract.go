// Package extract takes from one span what every layer may need: a digest with
// the span's facts, and a Span through which the layers read its content.
//
// An Extractor has package genai normalise the span, and then works out a call's
// position in its conversation, as hashes of its messages (position.go), its tool steps
// (steps.go), which messages a human wrote (human.go) and, once the layers have run, flags
// such as an empty reply (flags.go). It gives no verdicts.
package extract

import (
	"math"
	"slices"

	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/internal/span"
	"github.com/spanmend/spanmend/layers/tool"
)

// Options is what the configuration says about reading spans.
type Options struct {
	Redaction genai.Config
	Humans    Humans
	// PastSteps is how far back a call's digest keeps the steps of its turn.
	PastSteps int
	// NamedAgents are the agents that the configuration has settings for, whose names therefore matter to the calls below them.
	NamedAgents []string
	// Rules is the value of repair.rules.
	Rules string
	// Tools may be nil.
	Tools ToolObserver
	// Labels may be nil.
	Labels Labeler
}

// A Labeler notes what prompts are made of. It is called from several goroutines, and must copy what it keeps.
type Labeler interface {
	SeeTools(*genai.ToolSet)
	// Label returns the number under which it keeps its notes on the last of the messages. The number is not 0.
	Label(messages []*genai.Message) uint32
}

// A ToolObserver is shown what spans say of tools, from several goroutines and often more than once. It must copy what it keeps.
type ToolObserver interface {
	SeeTools(*genai.ToolSet)
	SeeDescription(tool, description string)
	// SeeArguments is given a call's arguments with the hash that stands for them in a digest.Step.
	SeeArguments(fingerprint uint64, arguments string)
	// SeeResult does the same for a tool's result.
	SeeResult(hash uint64, result string)
}

// An Extractor reads spans one at a time. It is for one goroutine at a time.
type Extractor struct {
	options *Options
	reader  *genai.Reader
	// fingerprints has tool.Fingerprint by a hash of the arguments, which every later history repeats.
	fingerprints map[uint64]uint64
	// replies has the steps of recent replies, which take replyBytes.
	replies    [64]knownReply
	replyBytes int
	// conversation is the latest span's, which the next most likely has too.
	conversation string
	// blocks and steps are reused from span to span.
	blocks []digest.Block
	steps  []digest.Step
}

// New returns an Extractor.
func New(options *Options) *Extractor {
	return &Extractor{options: options, reader: genai.NewReader(options.Redaction), fingerprints: map[uint64]uint64{}}
}

// Bytes returns about how much memory Reset would free.
func (e *Extractor) Bytes() int { return len(e.fingerprints)*digest.EntryBytes/4 + e.replyBytes }

// Reset forgets what was remembered to save work.
func (e *Extractor) Reset() {
	*e = Extractor{options: e.options, reader: e.reader, fingerprints: map[uint64]uint64{}}
}

// ReaderBytes returns about how much memory ResetReader would free.
func (e *Extractor) ReaderBytes() int { return e.reader.Bytes() }

// ResetReader forgets the content that was kept to save parsing it again.
func (e *Extractor) ResetReader() { e.reader = genai.NewReader(e.options.Redaction) }

// Extract fills s, which is valid until the next call, and reports whether raw is a GenAI span.
func (e *Extractor) Extract(s *Span, raw *span.Span, parent digest.ParentDefaults, interner *digest.Interner) bool {
	record := e.reader.Read(raw)
	if record == nil {
		return false
	}
	*s = Span{extractor: e, Interner: interner, Raw: raw, Record: record, Parent: parent, Human: -1}
	s.describe()
	if e.options.Tools != nil {
		s.showTools(e.options.Tools)
	}
	switch record.Kind {
	case genai.ModelCall:
		s.readCall()
		if record.Dialect == genai.DialectLiteLLMRaw && record.ReplyLoss != "" {
			s.noteDefaults() // Of a stream, only this span has the output's schema, and only its parent the reply.
		}
	case genai.ToolRun:
		s.readRun()
	case genai.Container:
		s.noteDefaults()
	}
	return true
}

// describe starts the digest with the facts that any kind of span may have.
func (s *Span) describe() {
	record := s.Record
	d := s.Interner.NewDigest(s.Raw, digest.Origin{
		Dialect: record.Dialect, Operation: record.Operation, Agent: record.Agent,
		Provider: record.Provider, Server: record.Server, RequestModel: record.RequestModel, ResponseModel: record.ResponseModel,
		Tool: record.Run.Name, Rules: s.extractor.options.Rules,
	})
	if record.Conversation != s.extractor.conversation {
		s.extractor.conversation = s.Interner.Text(record.Conversation)
	}
	d.Conversation, d.Kind = s.extractor.conversation, record.Kind
	d.Failed, d.Cancelled = record.Failed, record.Cancelled || record.Finish == genai.FinishCancelled
	d.Scopes[0] = digest.ShortHash(s.Raw.ScopeName)
	if d.Failed {
		d.Failure = digest.FailureHash(record.ErrorType, record.ErrorText)
	}
	if record.Kind == genai.ModelCall || record.Usage != (genai.Usage{}) {
		d.Call = &digest.Call{
			ResponseID: digest.CopyID(record.ResponseID), Usage: record.Usage,
			MaxTokens: record.MaxTokens, Finish: record.Finish, ReplyLoss: record.ReplyLoss,
		}
	}
	s.Digest = d
}

func (s *Span) readCall() {
	e, call := s.extractor, s.Digest.Call
	s.readReply()
	call.Offered = s.Interner.ToolList(s.Record.Request.Tools)
	if labels := e.options.Labels; labels != nil && call.Offered != nil {
		labels.SeeTools(s.Record.Request.Tools)
	}
	e.blocks = appendBlocks(e.blocks[:0], s.History())
	call.Prompt = s.prompt(e.blocks)
	s.locate(e.blocks)
	if log := s.Record.Request.Log; log != nil {
		call.Position.Request, call.Position.PreviousRequest, call.Position.Opening = digest.Hash(s.Raw.Span.String()), digest.Hash(log.Previous), 0
		if len(e.blocks) > 0 {
			call.LoggedSize = sizeOf(e.blocks[len(e.blocks)-1].Size)
		}
	}
	e.steps = s.appendPastSteps(e.steps[:0])
	s.Digest.Steps = append(slices.Grow([]digest.Step(nil), len(e.steps)+min(len(s.Reply.Calls), digest.LimitSteps)), e.steps...)
	s.SetCalls(s.Reply.Calls)
}

// readReply sorts the parts of the reply.
func (s *Span) readReply() {
	record, call := s.Record, s.Digest.Call
	if call.ReplyLoss == "" && record.Reply.Size > LimitPayload {
		call.ReplyLoss = genai.TooLarge
	}
	if s.ReplyLoss = call.ReplyLoss; s.ReplyLoss != "" {
		return
	}
	s.Digest.ContentHash = record.Reply.Hash
	s.Reply = tool.Reply{
		Text:      TextOf(&record.Reply, genai.PartText),
		Reasoning: TextOf(&record.Reply, genai.PartReasoning),
		Cut:       record.Finish == genai.FinishLength || record.MaxTokens.Value() > 0 && record.Usage.Context().Output == record.MaxTokens,
	}
	s.Digest.Size = sizeOf(record.Reply.Size - len(s.Reply.Reasoning))
	for _, part := range record.Reply.Parts {
		if part.Type == genai.PartToolCall {
			s.Reply.Calls = append(s.Reply.Calls, tool.RawCall{Name: part.Name, Arguments: part.Text})
		}
	}
}

func sizeOf[N int | int64](bytes N) int32 { return int32(min(bytes, math.MaxInt32)) }

// appendBlocks appends, for each message, the block that covers the history up to it.
func appendBlocks(blocks []digest.Block, messages []*genai.Message) []digest.Block {
	var block digest.Block
	for _, message := range messages {
		block = digest.Block{Hash: digest.Mix(block.Hash, message.Hash), Size: block.Size + int64(message.Size)}
		blocks = append(blocks, block)
	}
	return blocks
}

// prompt describes the request, or returns nil if some of it was damaged or is only implied.
func (s *Span) prompt(blocks []digest.Block) *digest.Prompt {
	request := &s.Record.Request
	damaged := func(loss genai.Loss) bool { return loss != "" && loss != genai.NotRecorded }
	if request.Log != nil || request.MessagesLoss != "" || damaged(request.SystemLoss) || damaged(request.ToolsLoss) {
		return nil
	}
	var label func(int) uint32
	if labels := s.extractor.options.Labels; labels != nil {
		label = func(at int) uint32 { return labels.Label(request.Messages[:at+1]) }
	}
	return &digest.Prompt{
		Tools:  s.Digest.Call.Offered,
		System: digest.Block{Hash: request.System.Hash, Size: int64(len(request.System.Value))},
		Last:   s.Interner.Chain(blocks, 0, label),
	}
}

// noteDefaults notes what an agent's or a workflow's span says about the calls below it.
func (s *Span) noteDefaults() {
	request := &s.Record.Request
	defaults := digest.ParentDefaults{WantsJSON: request.WantsJSON || request.OutputSchema != "", OutputSchema: *s.Interner.Unclipped(request.OutputSchema)}
	if slices.Contains(s.extractor.options.NamedAgents, s.Digest.Agent) {
		defaults.Agent = s.Digest.Agent
	}
	if defaults != (digest.ParentDefaults{}) {
		s.Digest.AddNote(defaults)
	}
}
