package catalog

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
)

// This file reads the JSON data of genai-prices. It keeps numbers and matching rules, and refuses a rule that it does not understand.

type sourceProvider struct {
	ID       string        `json:"id"`
	API      string        `json:"api_pattern"`
	Names    *Match        `json:"provider_match"`
	Makes    *Match        `json:"model_match"`
	Fallback []string      `json:"fallback_model_providers"`
	Models   []sourceModel `json:"models"`
}

type sourceModel struct {
	ID     string `json:"id"`
	Match  Match  `json:"match"`
	Window int64  `json:"context_window"`
	// Prices is one set of prices, or a list of sourcePeriod.
	Prices json.RawMessage `json:"prices"`
	// Variants are in order of precedence.
	Variants []sourcePeriod `json:"price_variants"`
}

type sourcePeriod struct {
	// When is set for a variant.
	When       map[string]string `json:"when"`
	Constraint *struct {
		StartDate string `json:"start_date"`
		StartTime string `json:"start_time"`
		EndTime   string `json:"end_time"`
	} `json:"constraint"`
	Prices map[string]sourcePrice `json:"prices"`
}

// A sourcePrice is a number, or an object with tiers.
type sourcePrice Price

func (p *sourcePrice) UnmarshalJSON(data []byte) error {
	if !bytes.HasPrefix(data, []byte("{")) {
		return json.Unmarshal(data, &p.Base)
	}
	p.Base = -1 // Out of range, unless the object has its own.
	err := json.Unmarshal(data, (*Price)(p))
	slices.SortFunc(p.Tiers, func(a, b Tier) int { return cmp.Compare(a.Start, b.Start) })
	return err
}

// weekdayWindows holds what the source says only in its comments: from this day
// DeepSeek's peak hours, named by their start, skip the weekend.
var weekdayWindows = map[string]time.Time{
	"deepseek 01:00:00Z": time.Date(2026, 8, 23, 0, 0, 0, 0, time.UTC),
	"deepseek 06:00:00Z": time.Date(2026, 8, 23, 0, 0, 0, 0, time.UTC),
}

// Upstream is the Source of the data as its makers publish it, which states neither a version nor a date.
const Upstream = "genai-prices"

func convert(data []byte) ([]*Provider, error) {
	var source []sourceProvider
	if err := json.Unmarshal(data, &source); err != nil {
		return nil, err
	}
	providers := make([]*Provider, len(source))
	for i, from := range source {
		to := &Provider{ID: from.ID, Names: from.Names, Makes: from.Makes, Resells: from.Fallback}
		if from.API != "" {
			to.URLs = &Match{Regex: "^(?:" + from.API + ")"}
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

func convertModels(provider sourceProvider) (func() []Model, error) {
	models := make([]Model, len(provider.Models))
	for i, from := range provider.Models {
		periods, err := convertPeriods(provider.ID, from.Prices)
		tiers, tiersErr := convertVariants(provider.ID, from.Variants)
		if err = errors.Join(err, tiersErr, normalize(&from.Match)); err != nil {
			return nil, fmt.Errorf("model %s: %w", from.ID, err)
		}
		models[i] = Model{ID: from.ID, Match: from.Match, Window: from.Window, Periods: periods, ServiceTiers: tiers}
	}
	return func() []Model { return models }, nil
}

// convertVariants keeps the variants that are chosen by a service tier alone, of which batch is taken as one.
func convertVariants(provider string, variants []sourcePeriod) (map[string]Periods, error) {
	tiers := map[string]Periods{}
	for _, variant := range slices.Backward(variants) {
		name := cmp.Or(variant.When["service_tier"], variant.When["processing"])
		if len(variant.When) != 1 || name == "" || name == "default" {
			continue
		}
		period, err := convertPeriod(provider, variant, time.Time{})
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		tiers[name] = append(tiers[name], period)
	}
	return tiers, nil
}

func convertPeriods(provider string, prices json.RawMessage) (Periods, error) {
	if len(prices) == 0 || string(prices) == "null" {
		return nil, errors.New("it has no prices")
	}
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
	periods := make(Periods, len(source))
	for i, from := range source {
		to, err := convertPeriod(provider, from, firstDate)
		if err != nil {
			return nil, err
		}
		// The source lists a free model with no prices at all.
		if from.Prices != nil && len(from.Prices) == 0 {
			to.Input, to.Output = &Price{}, &Price{}
		}
		periods[i], firstDate = to, cmp.Or(firstDate, to.From)
	}
	return periods, nil
}

// convertPeriod lets a daily window hold from windowsFrom.
func convertPeriod(provider string, from sourcePeriod, windowsFrom time.Time) (to Period, err error) {
	to.Requests = from.Prices["requests_kcount"].Base
	for k, unit := range Units {
		if price, ok := from.Prices[unit.upstream]; ok {
			*to.Prices()[k] = (*Price)(&price)
		}
	}
	switch when := from.Constraint; {
	case when == nil:
	case when.StartDate != "":
		to.From, err = time.Parse(time.DateOnly, when.StartDate)
	default:
		start, startErr := secondOfDay(when.StartTime)
		end, endErr := secondOfDay(when.EndTime)
		to.From, err = windowsFrom, errors.Join(startErr, endErr)
		to.Daily = &Daily{Start: start, End: end, WeekdaysFrom: weekdayWindows[provider+" "+when.StartTime]}
	}
	if err != nil {
		return to, fmt.Errorf("constraint: %w", err)
	}
	return to, nil
}

func secondOfDay(clock string) (int, error) {
	at, err := time.Parse("15:04:05Z07:00", clock)
	hour, minute, second := at.UTC().Clock()
	return hour*3600 + minute*60 + second, err
}

// normalize puts a rule's texts in lower case and its patterns in Go's syntax.
func normalize(m *Match) error {
	if m == nil {
		return nil
	}
	if m.Regex != "" {
		return translate(m)
	}
	for _, text := range []*string{&m.Equals, &m.StartsWith, &m.EndsWith, &m.Contains} {
		*text = strings.ToLower(*text)
	}
	for _, parts := range [][]Match{m.Or, m.And} {
		for i := range parts {
			if err := normalize(&parts[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

// translate turns a leading negative lookahead, which Go's regexp lacks, into a rule of its own.
func translate(m *Match) error {
	body, found := strings.CutPrefix(m.Regex, "^(?!")
	if !found {
		return nil
	}
	// The lookahead ends at the first parenthesis before which it is a whole pattern.
	for at, char := range body {
		if char != ')' {
			continue
		}
		if _, err := regexp.Compile(body[:at]); err == nil {
			*m = Match{And: []Match{{Not: &Match{Regex: "^(?:" + body[:at] + ")"}}, {Regex: "^" + body[at+1:]}}}
			return translate(&m.And[1])
		}
	}
	return fmt.Errorf("the lookahead of %q does not end", m.Regex)
}
