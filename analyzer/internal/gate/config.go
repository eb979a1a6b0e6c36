package gate

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"github.com/spanmend/spanmend/analyzer/internal/metric"
)

const (
	defaultMinConversations = 20
	defaultMaxMissing       = 0.05
)

// Config is the `gate` block of the configuration. Without rules there is no gate.
type Config struct {
	Rules []Rule `mapstructure:"rules"`
	// MinConversations is the fewest conversations, or matched tasks, that can decide a rule.
	MinConversations int `mapstructure:"min_conversations"`
	// MaxMissing is the largest share of evidence that may be unchecked, unknown or left out.
	MaxMissing *float64 `mapstructure:"max_missing"`
	// UniformSampling states that traces were kept by chance alone, which traces cannot show.
	UniformSampling bool `mapstructure:"uniform_sampling"`
}

// A Rule sets one bound on a metric.
type Rule struct {
	Metric  string   `mapstructure:"metric" json:"metric"`
	AtLeast *float64 `mapstructure:"at_least" json:"at_least,omitempty"`
	AtMost  *float64 `mapstructure:"at_most" json:"at_most,omitempty"`
	// NoWorseThan is the margin of a relative rule: a difference for a share, and a share of the baseline for an amount.
	NoWorseThan *float64 `mapstructure:"no_worse_than" json:"no_worse_than,omitempty"`
}

// Validate names the first field that is wrong.
func (c Config) Validate() error {
	if c.MinConversations < 0 {
		return errors.New("gate.min_conversations: must not be negative")
	}
	if share := c.maxMissing(); !(share >= 0 && share <= 1) {
		return fmt.Errorf("gate.max_missing: %v is not a share from 0 to 1", share)
	}
	for i, rule := range c.Rules {
		if err := rule.validate(); err != nil {
			return fmt.Errorf("gate.rules[%d].%w", i, err)
		}
	}
	return nil
}

func (r Rule) validate() error {
	m, err := metric.Named(r.Metric)
	if err != nil {
		return fmt.Errorf("metric: %w", err)
	}
	found := ""
	for _, bound := range []struct {
		key   string
		value *float64
	}{{"at_least", r.AtLeast}, {"at_most", r.AtMost}, {"no_worse_than", r.NoWorseThan}} {
		switch {
		case bound.value == nil:
			continue
		case found != "":
			return fmt.Errorf("%s: the rule already has %s; write a rule for each", bound.key, found)
		case !(*bound.value >= 0) || math.IsInf(*bound.value, 0):
			return fmt.Errorf("%s: %v is not a number from 0 up", bound.key, *bound.value)
		case *bound.value > 1 && !m.Unit.IsAmount():
			return fmt.Errorf("%s: %s is a share from 0 to 1; for %v%% write %.6g", bound.key, m.Name, *bound.value, *bound.value/100)
		case *bound.value > limitMargin && r.NoWorseThan != nil:
			return fmt.Errorf("%s: the margin is a share of the baseline, at most %d; for %v%% write %.6g", bound.key, limitMargin, *bound.value, *bound.value/100)
		}
		found = bound.key
	}
	if found == "" {
		return fmt.Errorf("metric: %s needs one of at_least, at_most and no_worse_than", m.Name)
	}
	return nil
}

// limitMargin refuses a margin that was surely meant as a percentage.
const limitMargin = 4

func (c Config) minConversations() int { return cmp.Or(c.MinConversations, defaultMinConversations) }

func (c Config) maxMissing() float64 { return *cmp.Or(c.MaxMissing, new(defaultMaxMissing)) }
