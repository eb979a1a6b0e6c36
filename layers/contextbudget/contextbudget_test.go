package contextbudget

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/spanmend/spanmend/layers"
)

func TestFit(t *testing.T) {
	full := []Segment{{System, 500}, {Anchor, 1000}, {History, 3000}, {Facts, 1000}, {Retrieved, 2000}, {Reference, 1500}}
	tests := []struct {
		segments []Segment
		budget   int64
		config   Config
		want     string
	}{
		{full, 9000, Config{}, "ok [] [500 1000 3000 1000 2000 1500]"},
		{full, 8999, Config{}, "repaired [drop_retrieved] [500 1000 3000 1000 0 1500]"},
		{full, 7000, Config{}, "repaired [drop_retrieved] [500 1000 3000 1000 0 1500]"},
		{full, 6000, Config{}, "repaired [drop_retrieved cut_history] [500 1000 2000 1000 0 1500]"},
		{full, 3500, Config{}, "repaired [drop_retrieved cut_history cut_facts] [500 1000 0 500 0 1500]"},
		{full, 1900, Config{}, "repaired [drop_retrieved cut_history cut_facts cut_reference] [500 1000 0 0 0 400]"},
		{full, 1899, Config{}, "rejected [] []"},
		{full, 1600, Config{ReferenceFloor: 100}, "repaired [drop_retrieved cut_history cut_facts cut_reference] [500 1000 0 0 0 100]"},
		{[]Segment{{History, 50}, {Reference, 300}}, 300, Config{}, "repaired [cut_history] [0 300]"},
		{[]Segment{{Reference, 300}}, 299, Config{}, "rejected [] []"},
		{[]Segment{{History, 10}, {"tools", 10}, {History, 10}}, 15, Config{}, "repaired [cut_history] [0 10 5]"},
		{[]Segment{{"tools", 10}}, 9, Config{}, "rejected [] []"},
		{[]Segment{{System, math.MaxInt64}, {Anchor, math.MaxInt64}}, 9, Config{}, "rejected [] []"},
	}
	for _, test := range tests {
		before := slices.Clone(test.segments)
		got := Fit(test.segments, test.budget, test.config)
		var kept []int64
		for _, segment := range got.Segments {
			kept = append(kept, segment.Tokens)
		}
		if text := fmt.Sprintf("%s %v %v", got.Verdict, got.Operators, kept); text != test.want || !slices.Equal(test.segments, before) {
			t.Errorf("%v in %d: got %q, want %q", before, test.budget, text, test.want)
		}
		if cut, _ := got.Fact(factCut); got.Verdict == layers.Repaired && (got.Kind != layers.Lossy || cut.Count != total(before, "")-total(got.Segments, "")) {
			t.Errorf("%v in %d: kind %q, %d cut", before, test.budget, got.Kind, cut.Count)
		}
	}
}

func TestApportion(t *testing.T) {
	got := Apportion([]Segment{{System, 1}, {Facts, 0}, {History, 1}, {Anchor, 1}, {Retrieved, 0}}, 100)
	if want := []Segment{{System, 33}, {Facts, 0}, {History, 33}, {Anchor, 34}, {Retrieved, 0}}; !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

func TestFitText(t *testing.T) {
	texts := []Text{{System, "sys"}, {History, "0123456789"}, {History, "abcdefghij"}, {History, "天地玄黄"}, {Facts, "甲乙丙"}, {Retrieved, "doc"}, {Anchor, "ask"}}
	runes := func(text string) int64 { return int64(utf8.RuneCountInString(text)) }
	summarize := func(turns []string, tokens int64) (string, error) {
		return fmt.Sprintf("%d/%d", len(turns), tokens), nil
	}
	wordy := func(turns []string, _ int64) (string, error) { return strings.Join(turns, ""), nil }
	tests := []struct {
		budget  int64
		options TextOptions
		want    string
	}{
		{36, TextOptions{Summarize: summarize}, "ok sys|0123456789|abcdefghij|天地玄黄|甲乙丙|doc|ask"},
		{33, TextOptions{Summarize: summarize}, "repaired sys|0123456789|abcdefghij|天地玄黄|甲乙丙||ask"},
		{20, TextOptions{}, "repaired sys||defghij|天地玄黄|甲乙丙||ask"},
		{11, TextOptions{}, "repaired sys|||玄黄|甲乙丙||ask"},
		{7, TextOptions{}, "repaired sys||||甲||ask"},
		{5, TextOptions{}, "rejected "},
		{20, TextOptions{Summarize: summarize}, "repaired sys|2/2||天地玄黄|甲乙丙|doc|ask"},
		{30, TextOptions{Summarize: summarize, KeepTurns: 2, Ratio: 0.5}, "repaired sys|1/5|abcdefghij|天地玄黄|甲乙丙|doc|ask"},
		{20, TextOptions{Summarize: summarize, KeepTurns: 3}, "repaired sys||defghij|天地玄黄|甲乙丙||ask"},
		{20, TextOptions{Summarize: wordy}, "repaired sys||defghij|天地玄黄|甲乙丙||ask"},
	}
	for _, test := range tests {
		test.options.Count = runes
		got, err := FitText(texts, test.budget, Config{}, test.options)
		var kept []string
		for _, text := range got.Texts {
			kept = append(kept, text.Text)
		}
		if text := string(got.Verdict) + " " + strings.Join(kept, "|"); err != nil || text != test.want {
			t.Errorf("in %d: got %q and %v, want %q", test.budget, text, err, test.want)
		}
	}
	down := errors.New("down")
	if _, err := FitText(texts, 5, Config{}, TextOptions{Summarize: func([]string, int64) (string, error) { return "", down }}); !errors.Is(err, down) {
		t.Errorf("got %v, want the summarizer's error", err)
	}
}

func TestEstimate(t *testing.T) {
	for text, want := range map[string]int64{"": 0, "a": 1, "abcd": 1, "abcde": 2, "天地": 2} {
		if got := estimateTokens(text); got != want {
			t.Errorf("%q: got %d, want %d", text, got, want)
		}
	}
}

var overflows = map[string]Overflow{
	"The input (40000 tokens) is longer than the model's context length (32768 tokens).":                                                     {32768, 40000, 0},
	"`inputs` tokens + `max_new_tokens` must be <= 4096. Given: 4000 `inputs` tokens and 500 `max_new_tokens`":                               {4096, 4000, 500},
	"too many tokens: total number of tokens in the prompt cannot exceed 4081 - received 5000":                                               {4081, 5000, 0},
	"Range of input length should be [1, 30720]":                                                                                             {30720, 0, 0},
	"400 prompt is too long: 231000 tokens > 200000 maximum":                                                                                 {200000, 231000, 0},
	`prompt is too long: 231,000 tokens \u003e 200,000 maximum`:                                                                              {200000, 231000, 0},
	"input length and `max_tokens` exceed context limit: 188240 + 21333 > 200000":                                                            {200000, 188240, 21333},
	"This model's maximum context length is 8192 tokens. However, your messages resulted in 9000 tokens.":                                    {8192, 9000, 0},
	"This model's maximum context length is 8192 tokens. However, you requested 9000 tokens (8000 in the messages, 1000 in the completion).": {8192, 8000, 1000},
	"Input tokens exceed the configured limit of 272000 tokens. Your messages resulted in 300000 tokens.":                                    {272000, 300000, 0},
	"The input token count (1200000) exceeds the maximum number of tokens allowed (1048576).":                                                {1048576, 1200000, 0},
	"This model's maximum prompt length is 131072 but the request contains 150000 tokens.":                                                   {131072, 150000, 0},
	"Prompt contains 40000 tokens, too large for model with 32768 maximum context length":                                                    {32768, 40000, 0},
	"request (5000 tokens) exceeds the available context size (4096 tokens)":                                                                 {4096, 5000, 0},
	"Input is too long for requested model.":                                                                                                 {},
	"prompt is too long: 99999999999999999999 tokens > 5 maximum":                                                                            {Limit: 5},
}

func TestReadOverflow(t *testing.T) {
	for text, want := range overflows {
		if got, ok := ReadOverflow(text); !ok || got != want {
			t.Errorf("%q: got %v, %t, want %v", text, got, ok, want)
		}
	}
	for _, text := range []string{
		"", "This request would exceed your rate limit of 40,000 input tokens per minute", "max_tokens: 100000 > 64000, which is the maximum allowed",
		"context deadline exceeded", "Quota exceeded for input token count per minute",
	} {
		if _, ok := ReadOverflow(text); ok {
			t.Errorf("%q is no overflow", text)
		}
	}
}

func FuzzReadOverflow(f *testing.F) {
	for text := range overflows {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if got, ok := ReadOverflow(text); min(got.Limit, got.Input, got.Reserved) < 0 || !ok && got != (Overflow{}) {
			t.Errorf("%q: got %v, %t", text, got, ok)
		}
	})
}

func TestValidate(t *testing.T) {
	for setting, config := range map[string]Config{"budget": {Budget: -1}, "reference_floor": {ReferenceFloor: -1}} {
		if err := config.Validate(); err == nil || !strings.HasPrefix(err.Error(), setting) {
			t.Errorf("%s: got %v", setting, err)
		}
	}
	if err := (Config{}).Validate(); err != nil {
		t.Error(err)
	}
}

func TestFitTextRejectsWhatIsStillTooLongOnceCut(t *testing.T) {
	withFraming := func(text string) int64 { return int64(len(text)) + 5 }
	got, err := FitText([]Text{{System, "sys"}, {Retrieved, "doc"}}, 8, Config{}, TextOptions{Count: withFraming})
	if err != nil || got.Verdict != layers.Rejected || got.Texts != nil {
		t.Errorf("got %+v, %v", got, err)
	}
}
