package ledger

import (
	"fmt"
	"strings"
	"time"

	"github.com/spanmend/spanmend/analyzer/internal/price"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
)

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

// A bound is a figure that lies from low to high: sources disagree, or a setting that spans do not show decides it.
type bound[N int64 | time.Duration] struct{ low, high N }

// A cacheRule is a route's shortest cached prompt in tokens, and the lifetime of an entry.
type cacheRule struct {
	minimum  bound[int64]
	lifetime bound[time.Duration]
}

var (
	shortOrHour = bound[time.Duration]{5 * time.Minute, time.Hour}
	upToADay    = bound[time.Duration]{5 * time.Minute, 24 * time.Hour}
	unknownRule = cacheRule{bound[int64]{1024, 4096}, shortOrHour}
)

// modelRules are tried in order. A rule holds if the model's name, with "-" for ".", has one of its texts.
var modelRules = []struct {
	texts string
	cacheRule
}{
	{"haiku-4-5 opus-4-5 opus-4-6", cacheRule{bound[int64]{4096, 4096}, shortOrHour}},
	{"claude-3-haiku claude-3-5-haiku", cacheRule{bound[int64]{2048, 2048}, shortOrHour}},
	{"opus-4-7 opus-4-8", cacheRule{bound[int64]{1024, 4096}, shortOrHour}},
	{"sonnet-4-6", cacheRule{bound[int64]{1024, 2048}, shortOrHour}},
	{"fable-5", cacheRule{bound[int64]{512, 2048}, shortOrHour}},
	{"sonnet-4 opus-4 claude-3", cacheRule{bound[int64]{1024, 1024}, shortOrHour}},
	{"claude nova-", cacheRule{bound[int64]{512, 4096}, shortOrHour}},
	{"gpt-oss", unknownRule},
	{"gpt-5-6 gpt-6", cacheRule{bound[int64]{1024, 1024}, bound[time.Duration]{30 * time.Minute, 24 * time.Hour}}},
	{"gpt- o1- o3 o4-", cacheRule{bound[int64]{1024, 1024}, upToADay}},
	{"gemini-2-5-flash gemini-3-flash", cacheRule{bound[int64]{1024, 1024}, shortOrHour}},
	{"gemini-2-5-pro gemini-3-pro", cacheRule{bound[int64]{4096, 4096}, shortOrHour}},
	{"deepseek", cacheRule{bound[int64]{64, 1024}, bound[time.Duration]{time.Hour, 72 * time.Hour}}},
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

func (c Config) rule(route Route) cacheRule {
	rule := builtInRule(route.Model)
	for _, own := range c.Routes {
		if !own.Selects(route.Provider, route.Model, route.Server) {
			continue
		}
		if own.MinimumTokens > 0 {
			rule.minimum = bound[int64]{own.MinimumTokens, own.MinimumTokens}
		}
		if own.Lifetime > 0 {
			rule.lifetime = bound[time.Duration]{own.Lifetime, own.Lifetime}
		}
		break
	}
	return rule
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
