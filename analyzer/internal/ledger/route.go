package ledger

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spanmend/spanmend/analyzer/internal/price"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/analyzer/internal/totals"
)

// A Route is where a call went.
type Route struct {
	Provider string `json:"provider"`
	Model    string `json:"model"`
	Server   string `json:"server,omitempty"`
}

// RouteOf returns where a call went.
func RouteOf(call *tables.Call) Route { return Route{call.Provider, call.Model, call.Server} }

func (r Route) String() string {
	name := totals.ModelName(r.Provider, r.Model)
	if r.Server != "" {
		name += " at " + r.Server
	}
	return name
}

// Config says how routes cache, where the built-in rules do not know or are out of date.
type Config struct {
	// Routes are tried in order, and the first that selects a call wins.
	Routes []RouteRule `mapstructure:"routes"`
}

// A RouteRule replaces the built-in figures that it names.
type RouteRule struct {
	price.Route `mapstructure:",squash"`
	// MinimumTokens is the shortest prompt that the route caches.
	MinimumTokens int64 `mapstructure:"minimum_tokens"`
	// Lifetime is how long an entry lasts unused.
	Lifetime time.Duration `mapstructure:"lifetime"`
}

// Validate names the first field that is wrong.
func (c Config) Validate() error {
	for i, rule := range c.Routes {
		err := rule.Validate()
		switch {
		case err != nil:
			return fmt.Errorf("routes[%d]: %w", i, err)
		case rule.MinimumTokens < 0:
			return fmt.Errorf("routes[%d]: minimum_tokens must not be negative", i)
		case rule.Lifetime != 0 && rule.Lifetime < time.Second:
			return fmt.Errorf("routes[%d]: lifetime must be at least a second, and have a unit, as in 5m", i)
		case rule.MinimumTokens == 0 && rule.Lifetime == 0:
			return fmt.Errorf("routes[%d]: give minimum_tokens, lifetime or both", i)
		}
	}
	return nil
}

// A bound is a figure that is known only as a range: sources disagree, or a setting that spans do not show decides it.
type bound[N int64 | time.Duration] struct{ low, high N }

// override makes the bound exactly n, unless n is 0.
func (b *bound[N]) override(n N) {
	if n > 0 {
		*b = bound[N]{n, n}
	}
}

func (b bound[N]) text(show func(N) string) string {
	if b.low == b.high {
		return show(b.low)
	}
	return show(b.low) + " to " + show(b.high)
}

// A cacheRule is a route's shortest cached prompt in tokens, and the lifetime of an entry.
type cacheRule struct {
	minimum  bound[int64]
	lifetime bound[time.Duration]
	// step and configured are those of a SureRule.
	step       int64
	configured bool
}

// A SureRule is what a route's cache is sure to do: keep a prefix of Minimum tokens for a Lifetime.
type SureRule struct {
	Minimum  int64
	Lifetime time.Duration
	// Step is the multiple of tokens to which reads are rounded down, or 0.
	Step int64
	// Configured is true if the lifetime is the config's.
	Configured bool
}

var (
	fiveMinutesOrHour = bound[time.Duration]{5 * time.Minute, time.Hour}
	upToADay          = bound[time.Duration]{5 * time.Minute, 24 * time.Hour}
	unknownRule       = cacheRule{minimum: bound[int64]{1024, 4096}, lifetime: fiveMinutesOrHour}
)

// modelRules are tried in order. A rule applies if the model's name, with "-" for ".", contains one of its space-separated texts.
var modelRules = []struct {
	texts string
	cacheRule
}{
	{"haiku-4-5 opus-4-5 opus-4-6", cacheRule{minimum: bound[int64]{4096, 4096}, lifetime: fiveMinutesOrHour}},
	{"claude-3-haiku claude-3-5-haiku", cacheRule{minimum: bound[int64]{2048, 2048}, lifetime: fiveMinutesOrHour}},
	{"opus-4-7 opus-4-8", cacheRule{minimum: bound[int64]{1024, 4096}, lifetime: fiveMinutesOrHour}},
	{"sonnet-4-6", cacheRule{minimum: bound[int64]{1024, 2048}, lifetime: fiveMinutesOrHour}},
	{"fable-5", cacheRule{minimum: bound[int64]{512, 2048}, lifetime: fiveMinutesOrHour}},
	{"sonnet-4 opus-4 claude-3", cacheRule{minimum: bound[int64]{1024, 1024}, lifetime: fiveMinutesOrHour}},
	{"claude nova-", cacheRule{minimum: bound[int64]{512, 4096}, lifetime: fiveMinutesOrHour}},
	{"gpt-oss", unknownRule},
	{"gpt-5-6 gpt-6", cacheRule{minimum: bound[int64]{1024, 1024}, lifetime: bound[time.Duration]{30 * time.Minute, 24 * time.Hour}}},
	{"gpt- o1- o3 o4-", cacheRule{minimum: bound[int64]{1024, 1024}, lifetime: upToADay, step: 128}},
	// Gemini's minimums have changed over time, and a span does not say which applied. Its later Flash models have the unknownRule.
	{"gemini-2-5-flash", cacheRule{minimum: bound[int64]{1024, 2048}, lifetime: fiveMinutesOrHour}},
	{"gemini-2-5-pro gemini-3-pro gemini-3-1-pro", cacheRule{minimum: bound[int64]{2048, 4096}, lifetime: fiveMinutesOrHour}},
	{"deepseek", cacheRule{minimum: bound[int64]{64, 1024}, lifetime: bound[time.Duration]{time.Hour, 72 * time.Hour}}},
}

func builtInRule(model string) cacheRule {
	name := strings.ToLower(strings.ReplaceAll(model, ".", "-"))
	for _, rule := range modelRules {
		for text := range strings.FieldsSeq(rule.texts) {
			if strings.Contains(name, text) {
				return rule.cacheRule
			}
		}
	}
	return unknownRule
}

// CacheRules knows how each route caches. It remembers its look-ups, so it is not safe for concurrent use.
type CacheRules struct {
	config Config
	known  map[Route]cacheRule
}

// NewCacheRules returns the built-in rules with the config's, which must be valid, laid over them.
func NewCacheRules(config Config) *CacheRules { return &CacheRules{config, map[Route]cacheRule{}} }

// of returns a route's rule. If the route offers two lifetimes, written picks the one in use; it is 0 if unknown.
func (r *CacheRules) of(route Route, written time.Duration) cacheRule {
	rule, known := r.known[route]
	if !known {
		rule = builtInRule(route.Model)
		if i := slices.IndexFunc(r.config.Routes, func(own RouteRule) bool { return own.Selects(route.Provider, route.Model, route.Server) }); i >= 0 {
			rule.minimum.override(r.config.Routes[i].MinimumTokens)
			rule.lifetime.override(r.config.Routes[i].Lifetime)
			rule.configured = r.config.Routes[i].Lifetime > 0
		}
		r.known[route] = rule
	}
	if rule.lifetime == fiveMinutesOrHour {
		rule.lifetime.override(written)
	}
	return rule
}

// Sure returns the end of each of a route's ranges that can be relied on. written is the call's item of Lifetimes.
func (r *CacheRules) Sure(route Route, written time.Duration) SureRule {
	rule := r.of(route, written)
	return SureRule{rule.minimum.high, rule.lifetime.low, rule.step, rule.configured}
}

// Lifetimes returns, for each of a conversation's calls, the lifetime of its thread's latest cache writes that stated one, or 0.
func Lifetimes(calls []tables.Call) []time.Duration {
	lifetimes := make([]time.Duration, len(calls))
	for i := range calls {
		lifetimes[i] = writtenLifetime(&calls[i])
		if at := calls[i].Prefix.Previous; at.Known() && at.Value() < int64(i) {
			lifetimes[i] = cmp.Or(lifetimes[i], lifetimes[at.Value()])
		}
	}
	return lifetimes
}

// writtenLifetime returns how long a call's writes last, or 0 if it does not say.
func writtenLifetime(call *tables.Call) time.Duration {
	switch u := &call.Usage; {
	case u.CacheWrite1h.Value() > 0:
		return time.Hour
	case u.CacheWrite1h.Known() && u.CacheWrite.Value() > 0:
		return 5 * time.Minute
	}
	return 0
}
