package report

import (
	"fmt"
	"html/template"
	"slices"
	"strings"
)

// This file lays a Transcript out for HTML. Folding is by <details> and jumping by anchors, so the page runs no script.

// pageLineWidth is about how many characters a line of the page holds, for deciding what to fold.
const pageLineWidth = 110

// A stop is an entry that the reader can jump to. Stops are numbered from 1 through the whole page.
type stop struct {
	Number, Previous, Next int
	Name                   string
	Tone                   Tone
}

// A pageView is a Document with its stops.
type pageView struct {
	Document
	Stops []*stop
	of    map[*Entry]*stop
}

func viewPage(doc Document) *pageView {
	view := &pageView{Document: doc, of: map[*Entry]*stop{}}
	for _, section := range doc.Sections {
		for _, block := range section.Blocks {
			transcript, _ := block.(Transcript)
			for _, entry := range slices.Concat(transcript.Rows...) {
				if entry != nil && entry.Stop != "" {
					n := len(view.Stops) + 1
					view.of[entry] = &stop{Number: n, Previous: n - 1, Next: n + 1, Name: cut(entry.Stop, limitCellCharacters), Tone: entry.Tone}
					view.Stops = append(view.Stops, view.of[entry])
				}
			}
		}
	}
	if n := len(view.Stops); n > 0 {
		view.Stops[n-1].Next = 0
	}
	return view
}

// Listed returns the stops that the page's index has.
func (v *pageView) Listed() []*stop { return first(v.Stops, limitRows) }

type transcriptView struct {
	Titles []string
	Rows   [][]*entryView
}

type entryView struct {
	Heading, Title, Facts string
	Indent                int
	Tone                  Tone
	Stop                  *stop
	Passages              []passageView
}

type passageView struct {
	Label, Class string
	// Head is always shown. Rest, if there is any, is folded under More.
	Head, Rest template.HTML
	More       string
	Open       bool
}

var styleClasses = map[Style]string{Quoted: "quoted", Before: "quoted before", After: "quoted after", Remark: "remark"}

// Transcript returns the view of one of the page's transcripts.
func (v *pageView) Transcript(t Transcript) *transcriptView {
	view := &transcriptView{Titles: t.Titles}
	for _, row := range t.Rows {
		sides := make([]*entryView, len(row))
		for i, e := range row {
			if e == nil {
				continue
			}
			sides[i] = &entryView{
				Heading: e.Heading, Title: cut(e.Title, limitCellCharacters), Facts: cut(strings.Join(e.Facts, " · "), limitCellCharacters),
				Indent: min(e.Depth, limitIndent), Tone: e.Tone, Stop: v.of[e],
			}
			for _, p := range e.Passages {
				sides[i].Passages = append(sides[i].Passages, viewPassage(p, pageLineWidth/len(row), t.Full))
			}
		}
		view.Rows = append(view.Rows, sides)
	}
	return view
}

// viewPassage folds the end of a long text. It starts unfolded if a mark lies there.
func viewPassage(p Passage, room int, full bool) passageView {
	view := passageView{Label: p.Label, Class: styleClasses[p.Style] + " " + toneClasses[p.Tone], Open: full}
	var parts [2]strings.Builder
	shown, folded := 0, 0
	for _, line := range p.lines() {
		into := &parts[0]
		for _, wrapped := range wrapPieces(line, room) {
			if into = &parts[0]; p.Lines > 0 && shown >= p.Lines {
				into, view.Open = &parts[1], view.Open || isMarked(wrapped)
				folded++
			}
			shown++
			for _, piece := range wrapped {
				if text := template.HTMLEscapeString(piece.Text); piece.Marked {
					into.WriteString("<mark>" + text + "</mark>")
				} else {
					into.WriteString(text)
				}
			}
		}
		into.WriteByte('\n')
	}
	head, rest := parts[0].String(), parts[1].String()
	if folded <= 1 {
		head, rest = head+rest, ""
	}
	view.Head, view.Rest, view.More = pageLines(head), pageLines(rest), fmt.Sprintf("%s more", Plural(folded, "line"))
	return view
}

// pageLines takes escaped text. Its lines are joined by tags, so that none of them starts a line of the file.
func pageLines(escaped string) template.HTML {
	return template.HTML(strings.ReplaceAll(strings.TrimSuffix(escaped, "\n"), "\n", "<br>")) //nolint:gosec // All text in it is escaped.
}
