package transcript

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spanmend/spanmend/analyzer/internal/diagnose"
	"github.com/spanmend/spanmend/analyzer/internal/report"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/layers/reasoning"
)

const (
	// limitText is the most bytes of one text. Once a transcript has limitTranscript bytes, it is limitLateText.
	limitText       = 1 << 20
	limitTranscript = 16 << 20
	limitLateText   = 400
	// limitEncoded is the longest run of base64 that is shown.
	limitEncoded = 512
)

// A Quote is text from a trace.
type Quote struct {
	Text string `json:"text"`
	// Marks are the ranges of bytes to point out.
	Marks []report.Range `json:"marks,omitempty"`
	// Cut counts the bytes past the limit.
	Cut int `json:"bytes_left_out,omitempty"`
}

// A quoter makes the quotes of one transcript.
type quoter struct {
	hide func(string) string
	used int
	// skip is true while the step is one that is not shown.
	skip    bool
	sawText bool
}

// newQuoter reads the steps for their signatures, since any step's text may repeat any other's.
func newQuoter(steps []*diagnose.Step, read func(*tables.Place) (*genai.Record, error)) (quoter, error) {
	signatures := map[string]bool{}
	for _, s := range steps {
		record, err := read(s.Rows().Place)
		if err != nil {
			return quoter{}, err
		}
		for signature := range record.Signatures {
			if !signatures[signature] && reasoning.Fingerprint("", signature).Signed() {
				signatures[strings.Clone(signature)] = true
			}
		}
	}
	return quoter{hide: genai.SignatureHider(slices.Sorted(maps.Keys(signatures)))}, nil
}

// quote returns a copy of a message's text.
func (q *quoter) quote(text string) Quote {
	q.sawText = q.sawText || text != ""
	return q.label(text)
}

// label is quote for text that is there even where messages are not recorded.
func (q *quoter) label(text string) Quote {
	if q.skip {
		return Quote{}
	}
	limit := limitText
	if q.used > limitTranscript {
		limit = limitLateText
	}
	text = withoutEncoded(text)
	kept := min(len(text), limit)
	q.used += kept
	return Quote{Text: strings.Clone(q.hide(strings.ToValidUTF8(text[:kept], "\uFFFD"))), Cut: len(text) - kept}
}

// withoutEncoded puts a note in the place of each image or other long run of base64.
func withoutEncoded(text string) string {
	var out strings.Builder
	done, start := 0, 0
	for at := 0; at <= len(text); at++ {
		if at < len(text) && isBase64(text[at]) {
			continue
		}
		if at-start > limitEncoded {
			fmt.Fprintf(&out, "%s%s<%s more characters>", text[done:start], text[start:start+4], report.Number(at-start-4))
			done = at
		}
		start = at + 1
	}
	if done == 0 {
		return text
	}
	return out.String() + text[done:]
}

func isBase64(c byte) bool {
	return 'a' <= c|0x20 && c|0x20 <= 'z' || '0' <= c && c <= '9' || c == '+' || c == '/'
}
