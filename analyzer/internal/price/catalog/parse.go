package catalog

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"
)

// LimitPrice keeps every sum finite.
const LimitPrice = 1_000_000

// Parse reads a table in either format, and checks every rule and price in it.
func Parse(data []byte) (c *Catalog, err error) {
	switch data = bytes.TrimSpace(data); {
	case bytes.HasPrefix(data, []byte("[")):
		c = &Catalog{Source: Upstream}
		c.Providers, err = convert(data)
	case bytes.HasPrefix(data, []byte(`{"source"`)):
		c, err = readLines(strings.ReplaceAll(string(data), "\r\n", "\n"), func(lines string) (func() []Model, error) {
			models, err := decodeModels(lines)
			return func() []Model { return models }, err
		})
	default:
		err = errors.New(`it is neither the JSON list of providers that genai-prices publishes nor a table that "make prices" wrote`)
	}
	if err != nil {
		return nil, err
	}
	return c, c.validate()
}

func (c *Catalog) validate() error {
	if _, err := time.Parse(time.DateOnly, c.Date); err != nil && c.Date != "" {
		return fmt.Errorf("its date %q is not YYYY-MM-DD", c.Date)
	}
	if !slices.ContainsFunc(c.Providers, func(p *Provider) bool { return len(p.Models()) > 0 }) {
		return errors.New("it lists no models")
	}
	for _, p := range c.Providers {
		if err := errors.Join(p.Names.validate(), p.URLs.validate(), p.Makes.validate()); err != nil {
			return fmt.Errorf("provider %s: %w", p.ID, err)
		}
		for _, m := range p.Models() {
			err := m.Match.validate()
			for _, period := range slices.Concat(append(slices.Collect(maps.Values(m.ServiceTiers)), m.Periods)...) {
				err = errors.Join(err, period.Validate())
			}
			if err != nil {
				return fmt.Errorf("provider %s: model %s: %w", p.ID, m.ID, err)
			}
		}
	}
	return nil
}

// Validate names the first price that is out of range.
func (p *Period) Validate() error {
	outside := func(dollars float64) bool { return !(dollars >= 0 && dollars <= LimitPrice) }
	for k, price := range p.Prices() {
		if *price != nil && (outside((*price).Base) || slices.ContainsFunc((*price).Tiers, func(t Tier) bool { return outside(t.Price) })) {
			return fmt.Errorf("%s must be from 0 to %d dollars", Units[k].Key, LimitPrice)
		}
	}
	if outside(p.Requests) {
		return fmt.Errorf("requests must be from 0 to %d dollars", LimitPrice)
	}
	return nil
}

func (m *Match) validate() error {
	if m == nil {
		return nil
	}
	parts := slices.Concat(m.Or, m.And)
	if m.Equals+m.StartsWith+m.EndsWith+m.Contains+m.Regex == "" && m.Not == nil && len(parts) == 0 {
		return errors.New("a matching rule is of an unknown kind")
	}
	_, err := regexp.Compile(m.Regex)
	for i := range parts {
		err = errors.Join(err, parts[i].validate())
	}
	return errors.Join(err, m.Not.validate())
}
