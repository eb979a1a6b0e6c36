package price

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spanmend/spanmend/analyzer/internal/price/catalog"
	"github.com/spanmend/spanmend/internal/genai"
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
	// ServiceTier, if set, limits the prices to the calls at that tier.
	ServiceTier string `mapstructure:"service_tier"`
	// Tiers reprice the whole of a call with a long prompt.
	Tiers         []Tier `mapstructure:"tiers"`
	ContextWindow int64  `mapstructure:"context_window"`
}

// Prices are dollars for a million tokens, or for a thousand uses of a server tool. A missing cache price is the input
// price, a missing one-hour price is the write price, and a missing price of reasoning or of a medium is that of text.
type Prices struct {
	Input           *float64 `mapstructure:"input"`
	Output          *float64 `mapstructure:"output"`
	Reasoning       *float64 `mapstructure:"reasoning"`
	CacheRead       *float64 `mapstructure:"cache_read"`
	CacheWrite      *float64 `mapstructure:"cache_write"`
	CacheWrite1h    *float64 `mapstructure:"cache_write_1h"`
	AudioInput      *float64 `mapstructure:"audio_input"`
	AudioCacheRead  *float64 `mapstructure:"audio_cache_read"`
	AudioOutput     *float64 `mapstructure:"audio_output"`
	ImageInput      *float64 `mapstructure:"image_input"`
	ImageCacheRead  *float64 `mapstructure:"image_cache_read"`
	ImageOutput     *float64 `mapstructure:"image_output"`
	VideoInput      *float64 `mapstructure:"video_input"`
	VideoOutput     *float64 `mapstructure:"video_output"`
	WebSearch       *float64 `mapstructure:"web_search"`
	FileSearch      *float64 `mapstructure:"file_search"`
	CodeExecution   *float64 `mapstructure:"code_execution"`
	ImageGeneration *float64 `mapstructure:"image_generation"`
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

// list returns the prices in the order of catalog.Units.
func (p Prices) list() [len(catalog.Units)]*float64 {
	return [...]*float64{
		p.Input, p.Output, p.Reasoning, p.CacheRead, p.CacheWrite, p.CacheWrite1h, p.AudioInput, p.AudioCacheRead, p.AudioOutput,
		p.ImageInput, p.ImageCacheRead, p.ImageOutput, p.VideoInput, p.VideoOutput, p.WebSearch, p.FileSearch, p.CodeExecution, p.ImageGeneration,
	}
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
				return fmt.Errorf("tiers[%d]: %s needs a base price beside input and output", i, catalog.Units[k].Key)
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

func (p Prices) validate() error { return new(Model{Prices: p}.period()).Validate() }

// tier returns the service tier that the prices are for, or "" if they are for any.
func (m Model) tier() string {
	if name := lower(m.ServiceTier); name != "default" {
		return name
	}
	return genai.TierStandard
}

func (m Model) period() (period catalog.Period) {
	period.From, _ = m.from()
	for k, base := range m.list() {
		if base == nil {
			continue
		}
		price := &catalog.Price{Base: *base}
		for _, tier := range m.Tiers {
			if above := tier.list()[k]; above != nil {
				price.Tiers = append(price.Tiers, catalog.Tier{Start: tier.Above, Price: *above})
			}
		}
		*period.Prices()[k] = price
	}
	return period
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
