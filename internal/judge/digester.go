package judge

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/span"
	"github.com/spanmend/spanmend/layers"
	"github.com/spanmend/spanmend/layers/tool"
)

// limitPayload is the most bytes of a reply, or of a tool's arguments, that are judged.
const limitPayload = 16 << 20

// A Digester turns spans into digests. It is for one goroutine at a time.
type Digester struct {
	judge  *Judge
	reader *genai.Reader
	shared shared
	// The latest chain of links, which the next call most likely extends.
	chainEnd    *Link
	chainKey    uint64
	chainLength int
	// reading and the slices below are reused from span to span.
	reading  reading
	blocks   []Block
	keys     []uint64
	steps    []step
	recorded span.Attributes
}

// A reading is one span while it is being digested.
type reading struct {
	judge  *Judge
	shared *shared
	span   *span.Span
	record *genai.Record
	digest *Digest
	parent Inheritance

	// The rest is set for a model call.
	reply tool.Reply
	// replyLoss says why the reply cannot be judged, if it cannot.
	replyLoss genai.Loss
	// calls is what the reply asks for, with recovered calls once the tool layer has run.
	calls []tool.RawCall
	// repaired is those calls as they should be run, if the tool layer passed them.
	repaired []tool.Call
	// human is the index of the latest message in which a human speaks, or -1.
	human int
	// latest is the model's latest reply in the history, which some dialects record as several messages.
	latest []*genai.Message
}

// An Inheritance is what a container says about the model calls below it.
type Inheritance struct {
	Agent string
	// WantsJSON is true if structured output was asked for. OutputSchema is its JSON Schema, if recorded.
	WantsJSON    bool
	OutputSchema string
}

// Inheritance returns what a container says that could change the verdicts on
// the calls below it, for DigestUnder. It is false for most spans.
func (d *Digest) Inheritance() (Inheritance, bool) { return noteOf[Inheritance](d) }

// OwnsCalls reports whether the calls below the span inherit from it or from nobody:
// a call that a tool makes, or another agent, is not an outer container's own.
func (d *Digest) OwnsCalls() bool {
	_, bequeaths := d.Inheritance()
	return bequeaths || d.Kind == genai.ToolRun || d.Kind == genai.Container && d.Agent != ""
}

// NewReader returns a reader that sees content as the judge does.
func (j *Judge) NewReader() *genai.Reader { return genai.NewReader(j.config.Redaction) }

// NewDigester returns a Digester.
func (j *Judge) NewDigester() *Digester {
	return &Digester{judge: j, reader: j.NewReader()}
}

// Digest judges a span by itself. It returns nil if the span is not GenAI.
func (g *Digester) Digest(s *span.Span) *Digest { return g.DigestUnder(s, Inheritance{}) }

// DigestUnder is Digest for a span whose container is known. What the span records itself wins.
func (g *Digester) DigestUnder(s *span.Span, parent Inheritance) *Digest {
	record := g.reader.Read(s)
	if record == nil {
		return nil
	}
	g.shared.makeRoom()
	r := &g.reading
	*r = reading{judge: g.judge, shared: &g.shared, span: s, record: record, parent: parent, human: -1}
	defer func() { *r = reading{} }()

	d := g.describe(s, record)
	r.digest = d
	switch record.Kind {
	case genai.ModelCall:
		g.readCall(r)
	case genai.ToolRun:
		r.readRun()
	case genai.Container:
		r.bequeath()
	}
	for _, c := range g.judge.checks {
		if finding := r.run(c.check); finding.Verdict != "" {
			finding.Layer = c.layer
			finding.Evidence = r.screen(finding.Evidence)
			g.shared.add(d, &finding)
		}
	}
	if record.Kind == genai.ModelCall {
		d.Call.Signs |= r.signs()
	}
	return d
}

// run keeps a layer's panic from the other layers and from the caller.
func (r *reading) run(c check) (finding Finding) {
	defer func() {
		if recover() != nil {
			finding = Finding{Result: unchecked(ReasonInternalError)}
		}
	}()
	return c.digest(r)
}

// start returns a digest with what any span has, whatever its attributes.
func (g *Digester) start(s *span.Span, origin Origin) *Digest {
	origin.Service, origin.Version = s.Resource.Get("service.name").Text(), s.Resource.Get("service.version").Text()
	return &Digest{
		Key: s.Key, Parent: s.Parent, Start: s.Start, End: max(s.Start, s.End),
		Origin: g.shared.originOf(origin), SampleRate: float32(genai.SampleRate(s.TraceState)),
	}
}

// describe returns a digest with the span's facts.
func (g *Digester) describe(s *span.Span, record *genai.Record) *Digest {
	d := g.start(s, Origin{
		Dialect: record.Dialect, Operation: record.Operation, Agent: record.Agent,
		Provider: record.Provider, Server: record.Server, RequestModel: record.RequestModel, ResponseModel: record.ResponseModel,
		Tool: record.Run.Name, Rules: g.judge.rules,
	})
	d.Conversation, d.Kind = g.shared.text(record.Conversation), record.Kind
	d.Failed, d.Cancelled = record.Failed, record.Cancelled || record.Finish == genai.FinishCancelled
	d.scopes[0] = shortHash(s.ScopeName)
	if d.Failed {
		d.Failure = failure(record.ErrorType, record.ErrorText)
	}
	if record.Kind == genai.ModelCall || record.Usage != (genai.Usage{}) {
		d.Call = &Call{
			ResponseID: strings.Clone(clip(record.ResponseID)), Usage: record.Usage,
			MaxTokens: record.MaxTokens, Finish: record.Finish, ReplyLoss: record.ReplyLoss,
		}
	}
	return d
}

func (g *Digester) readCall(r *reading) {
	r.readReply()
	call := r.digest.Call
	call.ReplyLoss, call.offered = r.replyLoss, g.shared.toolList(r.record.Request.Tools)
	g.blocks = chain(g.blocks[:0], r.history())
	call.Prompt = g.prompt(r)
	r.locate(g.blocks)
	g.steps = r.appendPast(g.steps[:0])
	r.digest.steps = append(slices.Grow([]step(nil), len(g.steps)+min(len(r.reply.Calls), limitSteps)), g.steps...)
	r.ask(r.reply.Calls)
}

// readReply sorts the parts of the reply.
func (r *reading) readReply() {
	record := r.record
	if r.replyLoss = record.ReplyLoss; r.replyLoss == "" && record.Reply.Size > limitPayload {
		r.replyLoss = genai.TooLarge
	}
	if r.replyLoss != "" {
		return
	}
	r.digest.content = record.Reply.Hash
	r.reply = tool.Reply{
		Text:      textOf(&record.Reply, genai.PartText),
		Reasoning: textOf(&record.Reply, genai.PartReasoning),
		Cut:       record.Finish == genai.FinishLength || record.MaxTokens.Value() > 0 && record.Usage.Output == record.MaxTokens,
	}
	for _, part := range record.Reply.Parts {
		if part.Type == genai.PartToolCall {
			r.reply.Calls = append(r.reply.Calls, tool.RawCall{Name: part.Name, Arguments: part.Text})
		}
	}
}

// textOf joins the parts of one type. Providers split text anywhere, even inside a word.
func textOf(message *genai.Message, kind genai.PartType) string {
	texts := make([]string, 0, 4)
	for i := range message.Parts {
		if part := &message.Parts[i]; part.Type == kind {
			texts = append(texts, part.Text)
		}
	}
	return strings.Join(texts, "")
}

// history returns the request's messages if they were recorded whole.
func (r *reading) history() []*genai.Message {
	if r.record.Request.MessagesLoss != "" {
		return nil
	}
	return r.record.Request.Messages
}

func (r *reading) agent() string { return cmp.Or(r.record.Agent, r.parent.Agent) }

// interrupted gives the result for a reply that the caller or an error cut short: its faults are not the model's.
func (r *reading) interrupted(result layers.Result) (layers.Result, bool) {
	switch {
	case result.Verdict == "" || result.Verdict == layers.OK:
	case r.digest.Cancelled:
		return unchecked(reasonCancelled), true
	case r.record.Failed && (r.record.Finish == "" || r.record.Finish == genai.FinishError):
		return unchecked(reasonErrored), true
	}
	return result, false
}

// bequeath notes what a container says about its calls.
func (r *reading) bequeath() {
	request := &r.record.Request
	left := Inheritance{WantsJSON: request.WantsJSON || request.OutputSchema != "", OutputSchema: r.shared.whole(request.OutputSchema).text}
	if slices.ContainsFunc(r.judge.schemas, func(s supply) bool { return agree(s.Agent, r.digest.Agent) }) {
		left.Agent = r.digest.Agent
	}
	if left != (Inheritance{}) {
		addNote(r.digest, left)
	}
}
