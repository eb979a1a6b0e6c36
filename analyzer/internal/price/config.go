package price

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/spanmend/spanmend/analyzer/internal/price/catalog"
)

// Config changes the embedded table. The zero Config changes nothing.
type Config struct {
	// Models adds prices and overrides the table's. The first entry that selects a call wins.
	Models []Model `mapstructure:"models"`
	// Aliases say which known model a private name stands for. The first that selects a call wins.
	Aliases []Alias `mapstructure:"aliases"`
}

// A Route selects calls. Case is ignored, * stands for any text, and an empty field selects all.
type Route struct {
	Provider string `mapstructure:"provider"`
	Model    string `mapstructure:"model"`
	Server   string `mapstructure:"server"`
}

// A Model is the user's own prices for a route.
type Model struct {
	Route  `mapstructure:",squash"`
	Prices `mapstructure:",squash"`
	// From is the day on which the prices start, in UTC. YAML gives a time.Time or, in quotes, a string.
	From any `mapstructure:"from"`
	// Tiers reprice the whole of a call with a long prompt.
	Tiers         []Tier `mapstructure:"tiers"`
	ContextWindow int64  `mapstructure:"context_window"`
}

// Prices are dollars for a million tokens. A missing cache price is the input
// price, a missing one-hour price is the write price, and a missing audio price is that of text.
type Prices struct {
	Input          *float64 `mapstructure:"input"`
	Output         *float64 `mapstructure:"output"`
	CacheRead      *float64 `mapstructure:"cache_read"`
	CacheWrite     *float64 `mapstructure:"cache_write"`
	CacheWrite1h   *float64 `mapstructure:"cache_write_1h"`
	AudioInput     *float64 `mapstructure:"audio_input"`
	AudioCacheRead *float64 `mapstructure:"audio_cache_read"`
	AudioOutput    *float64 `mapstructure:"audio_output"`
}

// A Tier replaces the prices that it names for calls with more than Above input tokens.
type Tier struct {
	Above  int64 `mapstructure:"above"`
	Prices `mapstructure:",squash"`
}

// An Alias prices a route as another provider, another model, or both.
type Alias struct {
	Route      `mapstructure:",squash"`
	AsProvider string `mapstructure:"as_provider"`
	AsModel    string `mapstructure:"as_model"`
}

var priceKeys = [...]string{"input", "output", "cache_read", "cache_write", "cache_write_1h", "audio_input", "audio_cache_read", "audio_output"}

// list returns the prices in the order of priceKeys.
func (p Prices) list() [len(priceKeys)]*float64 {
	return [...]*float64{p.Input, p.Output, p.CacheRead, p.CacheWrite, p.CacheWrite1h, p.AudioInput, p.AudioCacheRead, p.AudioOutput}
}

// Validate names the first field that is wrong.
func (c Config) Validate() error {
	for i, model := range c.Models {
		if err := model.validate(); err != nil {
			return fmt.Errorf("models[%d]: %w", i, err)
		}
	}
	for i, alias := range c.Aliases {
		if err := alias.Validate(); err != nil {
			return fmt.Errorf("aliases[%d]: %w", i, err)
		}
		if alias.AsProvider == "" && alias.AsModel == "" {
			return fmt.Errorf("aliases[%d]: give as_provider, as_model or both", i)
		}
	}
	return nil
}

// Validate refuses a Route that names nothing.
func (r Route) Validate() error {
	if r == (Route{}) {
		return errors.New(`give a provider, model or server; model: "*" selects every call`)
	}
	return nil
}

func (m Model) validate() error {
	if err := errors.Join(m.Validate(), m.Prices.validate()); err != nil {
		return err
	}
	if m.Input == nil || m.Output == nil {
		return errors.New("give both input and output, in dollars for a million tokens")
	}
	if _, ok := m.from(); !ok {
		return errors.New("from must be a date such as 2026-11-03")
	}
	if m.ContextWindow < 0 {
		return errors.New("context_window must not be negative")
	}
	var start int64
	for i, tier := range m.Tiers {
		if tier.Above <= start {
			return fmt.Errorf("tiers[%d]: above must be more than %d", i, start)
		}
		start = tier.Above
		if err := tier.validate(); err != nil {
			return fmt.Errorf("tiers[%d]: %w", i, err)
		}
		for k, price := range tier.list() {
			if price != nil && m.list()[k] == nil {
				return fmt.Errorf("tiers[%d]: %s needs a base price beside input and output", i, priceKeys[k])
			}
		}
	}
	return nil
}

func (m Model) from() (at time.Time, ok bool) {
	if text, quoted := m.From.(string); quoted {
		at, err := time.Parse(time.DateOnly, text)
		return at, err == nil
	}
	at, ok = m.From.(time.Time)
	return at, ok || m.From == nil
}

func (p Prices) validate() error {
	for k, price := range p.list() {
		if price != nil && (*price < 0 || math.IsNaN(*price) || *price > limitPrice) {
			return fmt.Errorf("%s must be from 0 to %d dollars for a million tokens", priceKeys[k], limitPrice)
		}
	}
	return nil
}

// limitPrice keeps every sum finite.
const limitPrice = 1_000_000

func (m Model) period() catalog.Period {
	var prices [len(priceKeys)]*catalog.Price
	for k, base := range m.list() {
		if base == nil {
			continue
		}
		prices[k] = &catalog.Price{Base: *base}
		for _, tier := range m.Tiers {
			if price := tier.list()[k]; price != nil {
				prices[k].Tiers = append(prices[k].Tiers, catalog.Tier{Start: tier.Above, Price: *price})
			}
		}
	}
	from, _ := m.from()
	return catalog.Period{
		From: from, Input: prices[0], Output: prices[1], CacheRead: prices[2], CacheWrite: prices[3], CacheWrite1h: prices[4],
		AudioInput: prices[5], AudioCacheRead: prices[6], AudioOutput: prices[7],
	}
}

// Selects reports whether r selects a call with these names.
func (r Route) Selects(provider, model, server string) bool {
	return like(r.Provider, provider) && like(r.Model, model) && like(r.Server, server)
}

// like matches a pattern whose * stands for any text, slashes included.
func like(pattern, name string) bool {
	if pattern == "" {
		return true
	}
	pieces := strings.Split(lower(pattern), "*")
	rest, ok := strings.CutPrefix(lower(name), pieces[0])
	if len(pieces) == 1 {
		return ok && rest == ""
	}
	for _, piece := range pieces[1 : len(pieces)-1] {
		if ok {
			_, rest, ok = strings.Cut(rest, piece)
		}
	}
	return ok && strings.HasSuffix(rest, pieces[len(pieces)-1])
}

func lower(name string) string { return strings.ToLower(strings.TrimSpace(name)) }
