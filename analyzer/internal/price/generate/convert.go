package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spanmend/spanmend/analyzer/internal/price/catalog"
)

type sourceProvider struct {
	ID       string         `json:"id"`
	API      string         `json:"api_pattern"`
	Names    *catalog.Match `json:"provider_match"`
	Makes    *catalog.Match `json:"model_match"`
	Fallback []string       `json:"fallback_model_providers"`
	Models   []sourceModel  `json:"models"`
}

type sourceModel struct {
	ID     string        `json:"id"`
	Match  catalog.Match `json:"match"`
	Window int64         `json:"context_window"`
	// Prices is one set of prices, or a list of sourcePeriod.
	Prices json.RawMessage `json:"prices"`
}

type sourcePeriod struct {
	Constraint *struct {
		StartDate string `json:"start_date"`
		StartTime string `json:"start_time"`
		EndTime   string `json:"end_time"`
	} `json:"constraint"`
	Prices map[string]sourcePrice `json:"prices"`
}

// A sourcePrice is a number, or an object with tiers.
type sourcePrice catalog.Price

func (p *sourcePrice) UnmarshalJSON(data []byte) error {
	if !bytes.HasPrefix(data, []byte("{")) {
		return json.Unmarshal(data, &p.Base)
	}
	err := json.Unmarshal(data, (*catalog.Price)(p))
	slices.SortFunc(p.Tiers, func(a, b catalog.Tier) int { return cmp.Compare(a.Start, b.Start) })
	return err
}

// weekdayWindows holds what the source says only in its comments: from this day
// DeepSeek's peak hours, named by their start, skip the weekend.
var weekdayWindows = map[string]time.Time{
	"deepseek 01:00:00Z": time.Date(2026, 8, 23, 0, 0, 0, 0, time.UTC),
	"deepseek 06:00:00Z": time.Date(2026, 8, 23, 0, 0, 0, 0, time.UTC),
}

func convert(data []byte) ([]*catalog.Provider, error) {
	var source []sourceProvider
	if err := json.Unmarshal(data, &source); err != nil {
		return nil, err
	}
	providers := make([]*catalog.Provider, len(source))
	for i, from := range source {
		to := &catalog.Provider{ID: from.ID, Names: from.Names, Makes: from.Makes, Resells: from.Fallback}
		if from.API != "" {
			to.URLs = &catalog.Match{Regex: "^(?:" + from.API + ")"}
		}
		err := errors.Join(normalize(to.Names), normalize(to.Makes), normalize(to.URLs))
		if err == nil {
			to.Models, err = convertModels(from)
		}
		if err != nil {
			return nil, fmt.Errorf("provider %s: %w", from.ID, err)
		}
		providers[i] = to
	}
	return providers, nil
}

func convertModels(provider sourceProvider) (func() []catalog.Model, error) {
	models := make([]catalog.Model, len(provider.Models))
	for i, from := range provider.Models {
		periods, err := convertPeriods(provider.ID, from.Prices)
		if err = errors.Join(err, normalize(&from.Match)); err != nil {
			return nil, fmt.Errorf("model %s: %w", from.ID, err)
		}
		models[i] = catalog.Model{ID: from.ID, Match: from.Match, Window: from.Window, Periods: periods}
	}
	return func() []catalog.Model { return models }, nil
}

func convertPeriods(provider string, prices json.RawMessage) ([]catalog.Period, error) {
	if !bytes.HasPrefix(prices, []byte("[")) {
		prices = fmt.Appendf(nil, `[{"prices":%s}]`, prices)
	}
	var source []sourcePeriod
	if err := json.Unmarshal(prices, &source); err != nil {
		return nil, err
	}
	// The source cannot give one entry both a date and a daily window. It lists
	// the window after the dated entry with which it came in.
	var firstDate time.Time
	periods := make([]catalog.Period, len(source))
	for i, from := range source {
		to := tokenPrices(from.Prices)
		var err error
		switch when := from.Constraint; {
		case when == nil:
		case when.StartDate != "":
			to.From, err = time.Parse(time.DateOnly, when.StartDate)
			firstDate = cmp.Or(firstDate, to.From)
		default:
			start, startErr := secondOfDay(when.StartTime)
			end, endErr := secondOfDay(when.EndTime)
			to.From, err = firstDate, errors.Join(startErr, endErr)
			to.Daily = &catalog.Daily{Start: start, End: end, WeekdaysFrom: weekdayWindows[provider+" "+when.StartTime]}
		}
		if err != nil {
			return nil, fmt.Errorf("constraint: %w", err)
		}
		periods[i] = to
	}
	return periods, nil
}

func tokenPrices(prices map[string]sourcePrice) catalog.Period {
	// The source lists a free model with no prices at all.
	if len(prices) == 0 {
		return catalog.Period{Input: &catalog.Price{}, Output: &catalog.Price{}}
	}
	stated := func(key string) *catalog.Price {
		if price, ok := prices[key]; ok {
			return (*catalog.Price)(&price)
		}
		return nil
	}
	return catalog.Period{
		Input: stated("input_mtok"), Output: stated("output_mtok"), Reasoning: stated("output_reasoning_mtok"),
		CacheRead: stated("cache_read_mtok"), CacheWrite: stated("cache_write_mtok"), CacheWrite1h: stated("cache_write_1h_mtok"),
		AudioInput: stated("input_audio_mtok"), AudioCacheRead: stated("cache_audio_read_mtok"), AudioOutput: stated("output_audio_mtok"),
		Requests: prices["requests_kcount"].Base,
	}
}

func secondOfDay(clock string) (int, error) {
	at, err := time.Parse("15:04:05Z07:00", clock)
	hour, minute, second := at.UTC().Clock()
	return hour*3600 + minute*60 + second, err
}

// normalize puts a rule's texts in lower case and its patterns in Go's syntax.
func normalize(m *catalog.Match) error {
	if m == nil {
		return nil
	}
	if m.Regex != "" {
		return translate(m)
	}
	stated := len(m.Or)+len(m.And) > 0
	for _, text := range []*string{&m.Equals, &m.StartsWith, &m.EndsWith, &m.Contains} {
		*text = strings.ToLower(*text)
		stated = stated || *text != ""
	}
	if !stated {
		return errors.New("a matching rule is of an unknown kind")
	}
	for _, parts := range [][]catalog.Match{m.Or, m.And} {
		for i := range parts {
			if err := normalize(&parts[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

// translate turns a leading negative lookahead, which Go's regexp lacks, into a rule of its own.
func translate(m *catalog.Match) error {
	body, found := strings.CutPrefix(m.Regex, "^(?!")
	if !found {
		_, err := regexp.Compile(m.Regex)
		return err
	}
	// The lookahead ends at the first parenthesis before which it is a whole pattern.
	for at, char := range body {
		if char != ')' {
			continue
		}
		if _, err := regexp.Compile(body[:at]); err == nil {
			*m = catalog.Match{And: []catalog.Match{{Not: &catalog.Match{Regex: "^(?:" + body[:at] + ")"}}, {Regex: "^" + body[at+1:]}}}
			return translate(&m.And[1])
		}
	}
	return fmt.Errorf("the lookahead of %q does not end", m.Regex)
}
