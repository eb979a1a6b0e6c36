package report

import (
	"encoding/csv"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

func TestEscaping(t *testing.T) {
	for _, test := range []struct {
		escape     func(string) string
		text, want string
	}{
		{Safe, "北京 café 👩\u200d💻", "北京 café 👩\u200d💻"},
		{Safe, "\x1b[2J\u009b0m", `\x1b[2J\u009b0m`},
		{Safe, "a\r\nb\tc\u2028", `a\r\nb\tc\u2028`},
		{Safe, "\u202egnp.exe\u2066", `\u202egnp.exe\u2066`},
		{Safe, "\x9b\xff\ufffd", `\x9b\xff` + "\ufffd"},

		{markdownText, "cut_at_max_tokens, 97.3% (n/a) at 12:30:45.", "cut_at_max_tokens, 97.3% (n/a) at 12:30:45."},
		{markdownText, "<b>&amp; *a* __b__ ~c~ $d$", `\<b\>\&amp; \*a\* \_\_b\_\_ \~c\~ \$d\$`},
		{markdownText, "![x](y) a|b `c`\\", "!\\[x\\](y) a\\|b \\`c\\`\\\\"},
		{markdownText, "https://a.example www.a.example a@b.example #12 :tada:", "`https://a.example` `www.a.example` `a@b.example` `#12` `:tada:`"},
		{markdownText, "x://`|@", "`x://`\\`\\|`@`"},
		{markdownLine, "    - item", `\- item`},
		{markdownLine, "1. item", `1\. item`},
		{markdownLine, "1.5 is a number", "1.5 is a number"},
		{markdownLine, "# title\nnext", `\# title\\nnext`},

		{csvText, "gpt-4.1", "gpt-4.1"},
		{csvText, "=1+1", "'=1+1"},
		{csvText, " +1", "' +1"},
		{csvText, "-2+3", "'-2+3"},
		{csvText, "@SUM(A1)", "'@SUM(A1)"},
		{csvText, "＝1", "'＝1"},
		{csvText, "a;=1", "a;'=1"},
		{csvText, "\t=1", `\t=1`},
	} {
		if got := test.escape(test.text); got != test.want {
			t.Errorf("%q: got %q, want %q", test.text, got, test.want)
		}
	}
}

func TestCells(t *testing.T) {
	for want, cell := range map[string]Cell{
		"-1,234,567": Int(-1234567), "123": Int(123), "n/a": Percent(nil),
		">99.9%": Percent(new(0.9999)), "100.0%": Percent(new(1.0)), "<0.1%": Percent(new(0.0001)), "0.0%": Percent(new(0.0)),
		"$0.00": Dollars(new(0.0)), "<$0.0001": Dollars(new(1e-6)), "-$0.1250": Dollars(new(-0.125)), "$1,200.00": Dollars(new(1200.0)),
		"a, b and c": Text(Join([]string{"a", "b", "c"})), "1 call": Text(Plural(1, "call")),
		strings.Repeat("é", limitCellCharacters) + "…": Text(strings.Repeat("é", limitCellCharacters+1)),
		strings.Repeat("i", limitCellCharacters+1):     ID(strings.Repeat("i", limitCellCharacters+1)),
	} {
		if got := cell.shown(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestWrap(t *testing.T) {
	for text, want := range map[string][]string{
		"":            {""},
		"ab cd ef":    {"ab cd", "ef"},
		"a bcdefgh i": {"a", "bcdef", "gh i"},
		"北京市朝阳":       {"北京", "市朝", "阳"},
	} {
		if got := wrap(text, 5); !slices.Equal(got, want) {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

// everywhere puts the text in every place of a document that can hold any.
func everywhere(text string) Document {
	chart := Chart{Title: text, XTitle: text, YTitle: text, Labels: []string{"1", "2"}, Series: []Series{{text, []float64{1, 2}}}}
	return Document{Title: text, Subject: text, Sections: []Section{{Title: text, Blocks: []Block{
		Paragraph{Text: text, Tone: Warn}, Paragraph{Text: text, Lead: true}, List{text}, Command(text),
		Cards{{Label: text, Value: text, Note: text}},
		Table{Columns: Columns("a"+text, "b", ">c"), Rows: [][]Cell{{Text(text), ID(text), {Text: text, Raw: text, Tone: Bad}}}},
		chart, stacked(chart),
		Intervals{Title: text, XTitle: text, Rows: []Interval{{Label: text, Text: text, Note: text, Low: -1, High: 1}}},
	}}}}
}

var hostile = []string{
	`</title></style></svg><script>document.title="ran"</script><img src=x onerror="document.title='ran'">`,
	`" onmouseover="x" '><a href="/link">link</a>{{.}}`,
	"\x1b]0;title\a\x1b[31m\u202eright\r\nnext\x00\xff",
	"=cmd|' /C calc'!A0", "```\n[a](b)", strings.Repeat("W", 300),
}

func FuzzTextStaysText(f *testing.F) {
	for _, text := range hostile {
		f.Add(text)
	}
	tags := strings.Count(render(f, everywhere("x"), HTML), "<")
	f.Fuzz(func(t *testing.T, text string) {
		for format := range writers {
			out := render(t, everywhere(text), format)
			acts := func(r rune) bool { return r != '\n' && unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) }
			if !utf8.ValidString(out) || strings.ContainsFunc(out, acts) {
				t.Errorf("%s has a control character: %q", format, out)
			}
		}
		if got := strings.Count(render(t, everywhere(text), HTML), "<"); got > tags {
			t.Errorf("the page has %d tags, and %d with harmless text", got, tags)
		}
		records, err := csv.NewReader(strings.NewReader(render(t, everywhere(text), CSV))).ReadAll()
		if err != nil {
			t.Fatal(err)
		}
		for _, field := range slices.Concat(records...) {
			if rest := strings.TrimLeft(field, "+-"); strings.ContainsAny(field[:min(len(field), 1)], "=@") || rest != field && strings.ContainsAny(rest, "(|!") {
				t.Errorf("CSV field %q is a formula", field)
			}
		}
	})
}
