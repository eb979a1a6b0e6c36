package analyzer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spanmend/spanmend/analyzer/internal/clickhouse"
	"github.com/spanmend/spanmend/analyzer/internal/diagnose"
	"github.com/spanmend/spanmend/analyzer/internal/ingest"
	"github.com/spanmend/spanmend/analyzer/internal/overflow"
	"github.com/spanmend/spanmend/analyzer/internal/report"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/analyzer/internal/transcript"
	"github.com/spanmend/spanmend/internal/judge"
	"github.com/spanmend/spanmend/internal/judge/passes"
	"github.com/spanmend/spanmend/internal/span"
)

// defaultExamples is how many examples of a finding Show gives.
const defaultExamples = 3

// ShowOptions are the settings of Show. An id may be given by its first characters, if only one begins so.
type ShowOptions struct {
	Options
	// Conversation shows a whole conversation. It is its id, or that of one of its traces or spans.
	Conversation string
	// Trace shows the steps of one trace, and Span one step with those around it.
	Trace, Span string
	// Layer and Reason show the first steps that have such a finding. Limit is how many: by default 3.
	Layer, Reason string
	Limit         int
	// Against sets another run beside the one that is shown. It is an id as for Conversation.
	Against string
	// Baseline is the input that holds Against, if it is not among the paths.
	Baseline string
	// Full keeps long texts from being folded.
	Full bool
}

type showing struct {
	envelope
	Input tables.Input `json:"input"`
	// Matches counts the steps that have the finding, or the conversations that have the id.
	Matches       int                      `json:"matches"`
	Conversations []*transcript.Transcript `json:"conversations"`
	*transcript.Pair
}

// Show prints conversations with their content, and each fault beside its repair. It is the only Report that holds content.
func Show(ctx context.Context, paths []string, options ShowOptions) (_ *Report, err error) {
	defer overflow.Catch(&err)
	if err := options.validate(paths); err != nil {
		return nil, err
	}
	options.Limit = cmp.Or(options.Limit, defaultExamples)
	r, err := newCommand(ctx, options.Options)
	if err != nil {
		return nil, err
	}
	in, err := r.openContent(ctx, paths, options.ids(), options.Against != "")
	defer in.close()
	if err != nil {
		return nil, err
	}
	selection, err := in.Select(transcript.Selector{
		Conversation: options.Conversation, Trace: options.Trace, Span: options.Span,
		Layer: options.Layer, Reason: options.Reason, Limit: options.Limit,
	})
	if err != nil {
		return nil, err
	}
	s := &showing{envelope: newEnvelope("Transcript", in.Set.Input), Input: in.Set.Input, Matches: selection.Matches}
	if options.Against != "" {
		err = r.showAgainst(ctx, s, in, selection, options)
	} else {
		err = r.showAlone(ctx, s, in, selection, options)
	}
	if err != nil {
		return nil, err
	}
	return r.finish(ctx, &s.envelope, s)
}

func (o ShowOptions) validate(paths []string) error {
	switch {
	case o.Limit < 0:
		return errors.New("--limit must be 1 or more")
	case o.Baseline != "" && o.Against == "":
		return errors.New("--baseline is where to find the run that --against names")
	case o.Against != "" && o.Layer+o.Reason != "":
		return errors.New("--against needs one run: name it with --conversation, --trace or --span")
	case o.Baseline == "-" && slices.Contains(paths, "-"):
		return errors.New("standard input can be only one of the inputs")
	}
	return nil
}

// ids returns those that lead to all that is shown from the paths, or none if any conversation may be.
func (o ShowOptions) ids() []string {
	switch id := cmp.Or(o.Span, o.Trace, o.Conversation); {
	case id == "":
		return nil
	case o.Against == "" || o.Baseline != "":
		return []string{id}
	default:
		return []string{id, o.Against}
	}
}

func (r *command) showAlone(ctx context.Context, s *showing, in *content, selection transcript.Selection, options ShowOptions) (err error) {
	if s.Conversations, err = r.transcripts(ctx, in, selection.Picks); err != nil {
		return err
	}
	var sections []report.Section
	if examples := options.Layer+options.Reason != ""; examples || s.Matches > 1 {
		things := "conversations that have this id"
		if examples {
			things = "steps that have this finding, each marked ▶"
		}
		text := fmt.Sprintf("Shown: %s of %s %s.", report.Number(min(options.Limit, s.Matches)), report.Number(s.Matches), things)
		if s.Matches > options.Limit {
			text += " --limit shows more."
		}
		sections = append(sections, report.NewSection("", report.Note(text)))
	}
	for i, t := range s.Conversations {
		sections = append(sections, t.Section(i+1, options.Full))
	}
	s.body = inEveryFormat(sections)
	return nil
}

func (r *command) showAgainst(ctx context.Context, s *showing, in *content, selection transcript.Selection, options ShowOptions) (err error) {
	other := in
	if options.Baseline != "" {
		other, err = r.openContent(ctx, []string{options.Baseline}, []string{options.Against}, true)
		defer other.close()
		if err != nil {
			return fmt.Errorf("baseline: %w", err)
		}
		s.files, s.NotVerified = slices.Concat(s.files, other.Set.Input.Files), append(s.NotVerified, inputCaveats(other.Set.Input)...)
	}
	against, err := other.Select(transcript.Selector{Conversation: options.Against, Limit: 1})
	if err != nil {
		return fmt.Errorf("--against: %w", err)
	}
	if selection.Matches > 1 || against.Matches > 1 {
		return errors.New("several conversations have that id, and --against sets one beside one; give the id of a trace, or choose with --where")
	}
	picks := []*transcript.Pick{selection.Picks[0].Whole(), against.Picks[0]}
	var both, last []*transcript.Transcript
	if other == in {
		both, err = r.transcripts(ctx, in, picks)
	} else if both, err = r.transcripts(ctx, in, picks[:1]); err == nil {
		last, err = r.transcripts(ctx, other, picks[1:])
	}
	if both = append(both, last...); err != nil {
		return err
	}
	s.Conversations, s.Pair = both[:1], transcript.Compare(both[0], both[1], r.config.Divergence)
	s.body = inEveryFormat(s.Sections(options.Full))
	return nil
}

// content is an input's tables, with its spans at hand to be read again.
type content struct {
	transcript.Archive
	// source is nil if there is no content to read, and without then says why.
	source  spanSource
	without string
	close   func()
}

// openContent returns a result that must be closed, even with an error.
func (r *command) openContent(ctx context.Context, paths, ids []string, arguments bool) (in *content, err error) {
	in = &content{close: func() {}, without: "An export holds no messages. To see them, name the archive that it was made from."}
	in.Settings = diagnose.Options{Cache: r.config.Cache, Divergence: r.config.Divergence}
	in.Set, err = r.load(ctx, paths, loadOptions{offsets: true, purposes: true, arguments: arguments, ids: ids, keep: func(source spanSource) {
		in.source, in.close = source, func() { _ = source.Close() } // Nothing was written to it.
	}})
	switch {
	case in.source == nil:
	case slices.ContainsFunc(paths, clickhouse.IsAddress) && !r.Rejudge:
		in.source, in.without = nil, "Only the recorded verdicts were read from ClickHouse. To see the messages, add --rejudge."
	default:
		in.without, in.TracesWithSpan = "", func(prefix string) (map[span.TraceID]bool, error) {
			return ingest.TracesWithSpan(ctx, in.source, r.ingestOptions(loadOptions{}).Workers, prefix)
		}
	}
	return in, err
}

// transcripts reads the input again for the content of what was picked.
func (r *command) transcripts(ctx context.Context, in *content, picks []*transcript.Pick) (built []*transcript.Transcript, err error) {
	if in.source == nil {
		return transcript.Build(picks, transcript.Source{Without: in.without})
	}
	var traces []span.TraceID
	for _, pick := range picks {
		traces = append(traces, pick.Rows.Traces...)
	}
	// The spans are judged once more, for evidence that quotes each repair.
	settings, options := r.config.Judge, r.ingestOptions(loadOptions{})
	settings.Evidence, options.Recorded = passes.EvidenceContent, false
	if options.Judge, err = judge.New(settings); err != nil {
		return nil, err
	}
	source := ingest.Source(in.source)
	if database, ok := source.(*clickhouse.Source); ok {
		ids := make([]string, len(traces))
		for i, trace := range traces {
			ids[i] = trace.String()
		}
		source = database.Only(ids)
	}
	spans, err := ingest.NewExcerpt(ctx, source, &in.Set.Input, traces, options)
	if err != nil {
		return nil, err
	}
	defer spans.Close()
	return transcript.Build(picks, transcript.Source{Spans: spans})
}
