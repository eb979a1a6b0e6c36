package report

import (
	"regexp"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

// transcriptOf has the text wherever a transcript or a link can have text from a trace.
func transcriptOf(text string) Document {
	entry := &Entry{Heading: text, Title: "1. " + text, Facts: []string{text, text}, Depth: 1, Passages: []Passage{
		{Label: "user", Text: text, Lines: 2}, {Label: "call", Text: text, Marks: []Range{{len(text) / 2, len(text)}}, Style: Before}, {Label: "cause", Text: text, Style: Remark},
	}}
	return Document{Opener: func(link Link) string { return "spanmend show " + link.Flags[0] }, Sections: []Section{NewSection("Run",
		Transcript{Rows: [][]*Entry{{entry}}}, Transcript{Titles: []string{"Run " + text, "Run " + text}, Rows: [][]*Entry{{entry, entry}}},
		LinkTo(text), Table{Columns: Columns("a"), Rows: [][]Cell{{Text("b").Linked(LinkTo(text))}}},
	)}}
}

func FuzzATranscriptStaysText(f *testing.F) {
	for _, text := range append(hostile, "a\n::error::b\n##[group]\n````", "##"+"[x]") {
		f.Add(text)
	}
	tag, command := regexp.MustCompile(`<(\w+)`), regexp.MustCompile(`(?m)^\s*::|##\[`)
	known := strings.Join(tag.FindAllString(render(f, transcriptOf(strings.Repeat("x\n", 9)), HTML), -1), " ") + " "
	f.Fuzz(func(t *testing.T, text string) {
		for format := range writers {
			out := render(t, transcriptOf(text), format)
			acts := func(r rune) bool { return r != '\n' && unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) }
			if !utf8.ValidString(out) || strings.ContainsFunc(out, acts) || format == Terminal && command.MatchString(out) {
				t.Errorf("%s has a control character or a command: %q", format, out)
			}
		}
		for _, found := range tag.FindAllString(render(t, transcriptOf(text), HTML), -1) {
			if !strings.Contains(known, found+" ") {
				t.Errorf("the page has the tag %s", found)
			}
		}
	})
}

func TestATranscriptIsFoldedAroundItsMarks(t *testing.T) {
	text := "one\ntwo\n3\n4\n5\n6\n7\nthe\tfault\n9\n10\n11\n12\n"
	at := strings.Index(text, "\tfault")
	block := Transcript{Rows: [][]*Entry{{{Heading: "Turn 1", Title: "1. call m", Facts: []string{"at 0s"}, Passages: []Passage{
		{Label: "call", Text: text, Marks: []Range{{at, at + 6}}, Style: Before, Lines: 2},
	}}}}}
	want := `── Turn 1 ──

1. call m · at 0s
  call      │- one
            │- two
            │ … 3 lines folded; --full shows all
            │- 6
            │- 7
            │- the\tfault
            │     ^^^^^^^
            │- 9
            │- 10
            │ … 2 lines folded; --full shows all`
	if got := strings.Join(block.text(), "\n"); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	if block.Full = true; len(block.text()) != 3+12+1 {
		t.Errorf("in full it is\n%s", strings.Join(block.text(), "\n"))
	}
}

func TestACommandStandsUnderItsRow(t *testing.T) {
	table := Table{Columns: Columns("Why", "Name"), Rows: [][]Cell{
		{Text(strings.Repeat("wraps ", 30)), Text("first").Linked(LinkTo("--span", "1"))}, {Text("b"), Text("second")}, {Text("c"), Text("third").Linked(LinkTo("--span", "3"))},
	}}
	doc := Document{Opener: func(link Link) string { return "show " + strings.Join(link.Flags, " ") }, Sections: []Section{NewSection("", table)}}
	if got := render(t, doc, Terminal); !regexp.MustCompile(`first\nwraps.*\n  show --span 1\nb +second\nc +third\n  show --span 3\n$`).MatchString(got) {
		t.Errorf("got\n%s", got)
	}
}
