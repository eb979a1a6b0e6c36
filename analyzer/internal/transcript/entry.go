package transcript

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spanmend/spanmend/analyzer/internal/diagnose"
	"github.com/spanmend/spanmend/analyzer/internal/report"
	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge/passes"
	"github.com/spanmend/spanmend/layers"
)

// looks has each type's label, and the lines of it that stay when it is folded.
var looks = map[partType]struct {
	label string
	lines int
}{
	partSystem: {"system", 3}, partTools: {"tools", 2}, partUser: {"user", 12}, partAssistant: {"model", 12}, partReasoning: {"reasoning", 3},
	partPrefill: {"prefill", 3},
	partCall:    {"calls", 6}, partResult: {"result", 4}, partMedia: {"media", 2}, partQuery: {"query", 4}, partError: {"error", 6},
}

// A writer makes the entries of one transcript, in order.
type writer struct {
	*Transcript
	// explained has the causes whose remedy has been given.
	explained map[diagnose.Kind]bool
	// agent is that of the last entry. It is named only where it changes.
	agent string
}

// entry shows a step, with its reply unless returned will.
func (w *writer) entry(s *Step, withReply bool) *report.Entry {
	e := &report.Entry{Title: strings.TrimSpace(fmt.Sprintf("%d. %s %s", s.Number, s.Type, s.Name)), Facts: s.facts(), Depth: s.Depth}
	if s.Agent != w.agent && s.Agent != "" {
		e.Facts = slices.Insert(e.Facts, 0, "agent "+s.Agent)
	}
	w.agent = s.Agent
	if s.Repeated {
		e.Passages = append(e.Passages, remark("sent", "The same messages as the previous call.", report.Quiet))
	}
	for _, part := range s.Sent {
		switch {
		case part.diff != nil:
			e.Passages = append(e.Passages, part.diff.passages()...)
		case s.rows.Run != nil && part.Type == partCall:
			e.Passages = append(e.Passages, part.Quote.passage("arguments", report.Quoted, looks[partCall].lines))
		default:
			e.Passages = append(e.Passages, part.passage())
		}
	}
	if s.RequestLost != "" && w.NoContent == "" {
		e.Passages = append(e.Passages, remark("lost", fmt.Sprintf("The span does not hold all that was sent: %s.", s.RequestLost), report.Quiet))
	}
	w.addCache(e, s)
	if withReply {
		e.Passages = append(e.Passages, w.reply(s)...)
	}
	for _, fault := range s.Faults {
		e.Passages = append(e.Passages, fault.passages()...)
		// A request that is over its budget stays so, and would make every later step a stop.
		if kind := (diagnose.Kind{Layer: fault.Layer}); fault.Layer != passes.Context || !w.explained[kind] {
			w.explained[kind] = true
			stopAt(e, s, cmp.Or(fault.Reason, strings.Join(fault.Operators, " ")), toneOf(fault.Verdict))
		}
	}
	w.addFindings(e, s)
	if s.lead != "" {
		e.Passages = append(e.Passages, remark("lead", s.lead, report.Bad))
		e.Stop = ""
		stopAt(e, s, "divergence", report.Bad)
	}
	if s.Selected {
		e.Title = "▶ " + e.Title
		stopAt(e, s, "selected", report.Plain)
	}
	return e
}

// returned shows the result of a tool run, after the steps of the sub-agent that it ran.
func (w *writer) returned(s *Step) *report.Entry {
	return &report.Entry{Title: fmt.Sprintf("%d. %s returns", s.Number, s.Name), Depth: s.Depth, Passages: w.reply(s)}
}

// stopAt makes the entry one to jump to, under the first name that it is given, and gives it the worse tone.
func stopAt(e *report.Entry, s *Step, name string, tone report.Tone) {
	e.Stop, e.Tone = cmp.Or(e.Stop, fmt.Sprintf("%d %s", s.Number, name)), max(e.Tone, tone)
}

func toneOf(verdict layers.Verdict) report.Tone {
	if verdict == layers.Rejected {
		return report.Bad
	}
	return report.Warn
}

func remark(label, text string, tone report.Tone) report.Passage {
	return report.Passage{Label: label, Text: report.Shorten(text), Style: report.Remark, Tone: tone}
}

func (s *Step) facts() (facts []string) {
	if s.After != nil && s.Seconds != nil {
		facts = append(facts, "at "+report.Seconds(s.After).Text+" for "+report.Seconds(s.Seconds).Text)
	}
	if u := s.Usage; u != nil {
		facts = append(facts, report.Count(u.Input).Text+" in, "+report.Count(u.Output).Text+" out")
		if u.Cache != nil {
			cache := "cache " + *u.Cache
			if *u.Cache == "hit" {
				cache += " " + report.Count(u.CacheRead).Text
			}
			facts = append(facts, cache)
		}
		cost := s.Cost.Cell().Text
		if !s.Cost.Known() {
			cost = "cost " + cost
		}
		facts = append(facts, cost)
	}
	for _, v := range s.rows.Verdicts {
		if v.Verdict == layers.Unchecked {
			facts = append(facts, fmt.Sprintf("%s unchecked (%s)", v.Layer, v.Reason))
		}
	}
	return append(facts, "span "+s.SpanID)
}

func (q Quote) passage(label string, style report.Style, lines int) report.Passage {
	if q.Cut > 0 {
		q.Text += "\n… and " + report.Plural(q.Cut, "more byte") + ", past the limit"
	}
	return report.Passage{Label: label, Text: cmp.Or(q.Text, "(empty)"), Marks: q.Marks, Style: style, Lines: lines}
}

func (p *Part) passage() report.Passage {
	look, q, head := looks[p.Type], p.Quote, ""
	switch {
	case p.Type == partCall:
		head = p.Tool + " "
	case p.Type == partResult && p.Tool != "":
		head = strings.TrimSpace(fmt.Sprintf("%s %.200s", p.Tool, p.Answers)) + ": "
	case p.Continues:
		head = "…"
	}
	if p.Differs {
		look.label = "model got"
	}
	if p.Earlier {
		look.label, head, look.lines = "history", "["+look.label+"] "+head, min(look.lines, looks[partResult].lines)
	}
	q.Text, q.Marks = head+q.Text, nil
	for _, mark := range p.Marks {
		q.mark(len(head)+mark[0], len(head)+mark[1])
	}
	passage := q.passage(look.label, report.Quoted, look.lines)
	if p.Failed {
		passage.Tone = report.Bad
	}
	if p.Failed && !p.Differs {
		passage.Label = looks[partError].label
	}
	return passage
}

// reply shows a step's reply, apart from what its faults quote. Calls whose tool runs follow are only named.
func (w *writer) reply(s *Step) (passages []report.Passage) {
	// Beside a call that is written out, the others are too, so that their order shows.
	brief := !slices.ContainsFunc(s.Reply, func(p *Part) bool { return p.Type == partCall && (!p.ran || p.diff != nil || p.Marks != nil) })
	var ran []string
	for _, part := range s.Reply {
		switch {
		case part.diff != nil:
			passages = append(passages, part.diff.passages()...)
		case part.ran && brief:
			ran = append(ran, part.Tool)
		case s.rows.Run != nil:
			own := *part
			own.Tool = ""
			passages = append(passages, own.passage())
		default:
			passages = append(passages, part.passage())
		}
	}
	if ran != nil {
		passages = append(passages, Quote{Text: strings.Join(ran, ", ")}.passage(looks[partCall].label, report.Quoted, looks[partTools].lines))
	}
	if s.Lost != "" && w.NoContent == "" && (s.Lost != genai.NotRecorded || len(s.Reply) == 0) {
		passages = append(passages, remark("lost", fmt.Sprintf("The span does not hold the whole reply: %s.", s.Lost), report.Quiet))
	}
	return passages
}

// addCache shows a cache miss, and the text on both sides of a change in the prompt.
func (w *writer) addCache(e *report.Entry, s *Step) {
	if miss := s.rows.Miss; miss != nil {
		text, tone := fmt.Sprintf("%s: %s.", miss.Cause, miss.Detail), report.Quiet
		if miss.Tokens > 0 {
			text, tone = fmt.Sprintf("%s Not read: %s; extra cost %s.", text, report.Plural(miss.Tokens, "token"), miss.Cost.Cell().Text), report.Warn
		}
		e.Passages = append(e.Passages, remark("miss", text, tone))
		if kind := (diagnose.Kind{Detail: string(miss.Cause)}); miss.Tokens > 0 && !w.explained[kind] {
			w.explained[kind] = true
			stopAt(e, s, "cache miss", tone)
		}
	}
	c := s.Change
	if c == nil {
		return
	}
	if s.rows.Miss == nil || !s.rows.Miss.Cause.PrefixChanged() {
		where := strings.TrimSpace(string(c.In) + " " + c.Item)
		e.Passages = append(e.Passages, remark("changed", fmt.Sprintf("The prompt differs from the previous call's: %s, at byte %s.", where, report.Count(c.Offset).Text), report.Quiet))
	}
	if c.Before.Text == c.After.Text {
		e.Passages = append(e.Passages, remark("changed", "The text is the same. A role, a name, an id or a signature is not.", report.Quiet))
		return
	}
	e.Passages = append(e.Passages, c.Before.inLine().passage("before", report.Before, 0), c.After.inLine().passage("now", report.After, 0))
}

// inLine puts a space for each line break that is not marked, so that two excerpts line up.
func (q Quote) inLine() Quote {
	text := []byte(q.Text)
	for at, c := range text {
		if (c == '\n' || c == '\r') && !slices.ContainsFunc(q.Marks, func(mark report.Range) bool { return mark[0] <= at && at < mark[1] }) {
			text[at] = ' '
		}
	}
	q.Text = string(text)
	return q
}

// payloadLines is how many lines of a faulty payload stay when it is folded, beside those around its marks.
const payloadLines = 8

func (d *Diff) passages() (passages []report.Passage) {
	style, second := report.Quoted, "repair"
	if d.Repaired != nil {
		style = report.Before
	}
	if d.Of == "search" {
		second = "in file"
	}
	if d.Written.Text != "" {
		passages = append(passages, d.Written.passage(d.Of, style, payloadLines))
	}
	if d.Repaired != nil {
		passages = append(passages, d.Repaired.passage(second, report.After, payloadLines))
	}
	return passages
}

func (f *Fault) passages() (passages []report.Passage) {
	for _, d := range f.Diffs {
		if !d.inPlace {
			passages = append(passages, d.passages()...)
		}
	}
	codes := slices.DeleteFunc(slices.Compact(append([]string{string(f.Kind), f.Reason}, f.Operators...)), func(code string) bool { return code == "" })
	text := fmt.Sprintf("%s layer (%s): %s", f.Layer, strings.Join(codes, ", "), f.Sentence)
	var facts []string
	for _, fact := range f.Evidence {
		if value := cmp.Or(strings.Join(fact.List, " "), fact.Text, report.Number(fact.Count)); fact.Name != "calls" && fact.Name != "faulty_calls" || fact.Count > 1 {
			facts = append(facts, fact.Name+" "+value)
		}
	}
	if facts != nil {
		text += " Evidence: " + strings.Join(facts, "; ") + "."
	}
	return append(passages, remark(string(f.Verdict), text, toneOf(f.Verdict)))
}

// addFindings names the findings of diagnose that no fault shows. The first of each cause gets its remedy.
func (w *writer) addFindings(e *report.Entry, s *Step) {
	for _, f := range s.Findings {
		kind := diagnose.Kind{Cause: f.Cause}
		first, shown := !w.explained[kind], slices.ContainsFunc(s.Faults, func(fault *Fault) bool { return fault.Layer == f.Layer })
		if w.explained[kind] = true; !first && (shown || f.Fate == diagnose.Aside) && f != w.first {
			continue
		}
		text, tone := string(f.Cause), report.Warn
		switch {
		case f == w.first:
			text, tone = text+", the first fault that stands", report.Bad
		case f.Fate == diagnose.Recovered:
			text += ", recovered from later"
		}
		if text += "."; first {
			text += " " + s.Suggestion(f)
		}
		if first || f == w.first || s.rows.Run == nil {
			e.Passages = append(e.Passages, remark("cause", text, tone))
		}
		stopAt(e, s, string(f.Cause), tone)
	}
}
