// Package transcript lays out one conversation with its content, for the show command.
//
//  1. Select (select.go, ids.go) finds the conversations and the steps that were asked for, in the tables.
//  2. Build reads those steps' spans again. messages.go keeps what each step adds to the conversation,
//     results.go matches results to tool runs, and prefix.go shows where a prompt changed. fault.go sets
//     each fault beside its repair, with marks.go to point out the offending part and sentences.go to
//     give the reason. All text goes through quote.go, which bounds it and hides signatures.
//  3. nesting.go puts a sub-agent's steps under the step that started it.
//
// A Transcript is the JSON answer. sections.go and entry.go turn it into the report, and against.go sets two side by side.
package transcript

import (
	"cmp"
	"slices"

	"github.com/spanmend/spanmend/analyzer/internal/diagnose"
	"github.com/spanmend/spanmend/analyzer/internal/ingest"
	"github.com/spanmend/spanmend/analyzer/internal/ledger"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/analyzer/internal/totals"
	"github.com/spanmend/spanmend/internal/count"
	"github.com/spanmend/spanmend/internal/genai"
)

// How many steps stay before and after a selected one, where only the steps around it are shown.
const (
	stepsBefore = 4
	stepsAfter  = 2
)

// A Transcript is the steps of one conversation.
type Transcript struct {
	ID      string     `json:"id"`
	Service string     `json:"service"`
	Totals  totals.Sum `json:"totals"`
	// NoContent says why the steps have no text, if none has.
	NoContent string `json:"no_content,omitempty"`
	// Incomplete is true if the conversation has steps that were not seen.
	Incomplete bool `json:"incomplete"`
	// AllSteps counts the conversation's steps, of which Steps may be only some.
	AllSteps int     `json:"all_steps"`
	Steps    []*Step `json:"steps"`

	rows  *tables.Conversation
	first *diagnose.Finding
	// mismatches are those of the span that was asked for.
	mismatches []tables.Mismatch
}

// A Step is one of diagnose's, with its content.
type Step struct {
	*diagnose.Step
	// Depth is how many sub-agents deep it ran.
	Depth    int      `json:"depth"`
	Selected bool     `json:"selected,omitempty"`
	Seconds  *float64 `json:"duration_seconds"`
	*Usage
	// Sent is what is new in a call's request, or a tool's arguments. Reply is the answer to it.
	Sent  []*Part `json:"sent"`
	Reply []*Part `json:"reply"`
	// Repeated is true if a call sends just the messages that the previous one did.
	Repeated bool `json:"repeats_request,omitempty"`
	// RequestLost and Lost say why the messages and the reply are missing or not whole.
	RequestLost genai.Loss `json:"request_loss,omitempty"`
	Lost        genai.Loss `json:"reply_loss,omitempty"`
	Change      *Change    `json:"prefix_change,omitempty"`
	Faults      []*Fault   `json:"faults"`

	rows  diagnose.Rows
	shown bool
	// lead says how the step differs from the other run of two.
	lead string
}

// Usage is the tokens of a call.
type Usage struct {
	Input      count.Count `json:"input_tokens"`
	CacheRead  count.Count `json:"cache_read_tokens"`
	CacheWrite count.Count `json:"cache_write_tokens"`
	Output     count.Count `json:"output_tokens"`
	// Cache is "hit", "miss", or "cold" for a call that read nothing and has no previous call to have missed. It is nil if reads were not reported.
	Cache *string      `json:"cache"`
	Miss  *ledger.Miss `json:"miss,omitempty"`
}

func usageOf(call *tables.Call, miss *ledger.Miss) *Usage {
	u := &Usage{Input: call.Usage.Input, CacheRead: call.Usage.CacheRead, CacheWrite: call.Usage.CacheWrite, Output: call.Usage.Output, Miss: miss}
	switch {
	case miss != nil:
		u.Cache = new("miss")
	case u.CacheRead.Value() > 0:
		u.Cache = new("hit")
	case u.CacheRead.Known():
		u.Cache = new("cold")
	}
	return u
}

// A Source is where content comes from: the spans of the conversations, or else the reason why there are none.
type Source struct {
	Spans   *ingest.Excerpt
	Without string
}

type builder struct {
	Source
	*Transcript
	quoter
	history history
	// judged has the verdicts of Spans, whose evidence quotes content.
	judged map[verdictKey]*tables.Verdict
}

// Build returns the transcript of each pick.
func Build(picks []*Pick, source Source) (built []*Transcript, err error) {
	judged := verdictsOf(source.Spans)
	for _, pick := range picks {
		t, err := build(pick, source, judged)
		if err != nil {
			return nil, err
		}
		built = append(built, t)
	}
	return built, nil
}

func build(pick *Pick, source Source, judged map[verdictKey]*tables.Verdict) (*Transcript, error) {
	c, timeline := pick.Rows, pick.run.Timeline
	b := &builder{Source: source, history: newHistory(), judged: judged, Transcript: &Transcript{
		ID: c.ID, Service: c.Service, Incomplete: pick.run.Incomplete, AllSteps: len(timeline), Steps: []*Step{}, rows: c, first: pick.run.First,
		mismatches: pick.mismatches,
	}}
	for i := range c.Calls {
		b.Totals.Add(&c.Calls[i])
	}
	var err error
	if b.quoter, err = newQuoter(timeline, b.record); err != nil {
		return nil, err
	}
	for i, shown := range pick.shown() {
		s := &Step{
			Step: timeline[i], Selected: pick.selected[timeline[i]], Sent: []*Part{}, Reply: []*Part{}, Faults: []*Fault{},
			rows: timeline[i].Rows(), shown: shown,
		}
		// A step that is left out still decides what is new in the later ones.
		if b.skip = !shown; shown {
			b.Steps = append(b.Steps, s)
		}
		if err := b.fill(s); err != nil {
			return nil, err
		}
	}
	if !b.sawText {
		b.NoContent = cmp.Or(source.Without, whyNoText(c))
	}
	return b.Transcript, nest(b.Steps, source.Spans)
}

// shown says for each step, up to the last that is shown, whether it is.
func (p *Pick) shown() []bool {
	timeline := p.run.Timeline
	shown, turnStart, end := make([]bool, len(timeline)), 0, 0
	for i, s := range timeline {
		// A turn's first call has the human's message.
		if start := timeline[turnStart]; s.Turn != start.Turn || start.Rows().Call == nil {
			turnStart = i
		}
		switch {
		case p.around && p.selected[s]:
			shown[turnStart], end = true, min(i+stepsAfter+1, len(timeline))
			for near := max(i-stepsBefore, 0); near < end; near++ {
				shown[near] = true
			}
		case !p.around && (p.trace == "" || p.trace == s.TraceID):
			shown[i], end = true, i+1
		}
	}
	return shown[:end]
}

// record returns what a row's span says. It is empty if the span is not at hand.
func (b *builder) record(place *tables.Place) (*genai.Record, error) {
	if b.Spans == nil {
		return &genai.Record{}, nil
	}
	record, err := b.Spans.Record(place.Key(), place.Start.UnixNano())
	return cmp.Or(record, &genai.Record{}), err
}

func (b *builder) fill(s *Step) error {
	record, err := b.record(s.rows.Place)
	if err != nil {
		return err
	}
	s.Seconds = tables.Seconds(s.rows.Start, s.rows.End)
	if call := s.rows.Call; call != nil {
		s.Usage, s.RequestLost, s.Lost = usageOf(call, s.rows.Miss), record.Request.MessagesLoss, call.ReplyLoss
		if s.Change, err = b.change(s, &record.Request); err != nil {
			return err
		}
		b.addCall(s, record)
	} else {
		b.addRun(s, record)
	}
	if record.Failed && !slices.ContainsFunc(s.Reply, func(p *Part) bool { return p.Failed }) {
		if text := cmp.Or(record.ErrorText, record.ErrorType); text != "" {
			s.Reply = append(s.Reply, &Part{Type: partError, Quote: b.label(text), Failed: true})
		}
	}
	if !b.skip {
		b.addFaults(s)
	}
	return nil
}

// whyNoText names the loss of a conversation's content, and its remedy.
func whyNoText(c *tables.Conversation) string {
	loss, clues := genai.NotRecorded, genai.Clues{}
	if len(c.Calls) > 0 {
		loss, clues.Dialect = cmp.Or(c.Calls[0].ReplyLoss, loss), c.Calls[0].Dialect
	}
	return "The spans hold no messages (" + string(loss) + "). To see them, " + genai.Remedy(loss, clues) + "."
}
