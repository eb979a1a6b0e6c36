package tool

import (
	"cmp"
	"slices"

	"github.com/spanmend/spanmend/layers"
)

const (
	defaultStormRepeats = 4
	defaultStormWindow  = 8
	limitStormWindow    = 1000

	operatorStorm = "storm"
	factRepeats   = "repeats"
)

// ReasonStorm is the reason that Storm rejects with.
const ReasonStorm = "storm"

// StormConfig says when repeating a call is a storm, which Storm rejects. The zero StormConfig is the defaults.
type StormConfig struct {
	// Repeats is the number of identical calls that make a storm. The default is 4.
	Repeats int `mapstructure:"repeats"`
	// Window is the number of latest calls that count, the judged one included. The default is 8.
	Window int `mapstructure:"window"`
	// Exempt names the tools that may be repeated freely.
	Exempt []string `mapstructure:"exempt"`
}

// WithDefaults returns the config with each setting that is zero at its default.
func (c StormConfig) WithDefaults() StormConfig {
	c.Repeats = cmp.Or(c.Repeats, defaultStormRepeats)
	c.Window = cmp.Or(c.Window, defaultStormWindow)
	return c
}

// Lookback is the number of earlier calls that Storm reads. A caller need keep no more.
func (c StormConfig) Lookback() int { return max(c.WithDefaults().Window-1, 0) }

// An Attempt is what Storm needs to know of one call.
type Attempt struct {
	Name string
	// Arguments is the Fingerprint of the call's arguments.
	Arguments uint64
	// Result is any hash of what the tool returned, or 0 if that is unknown.
	Result uint64
}

// Storm judges next against the earlier calls of its turn, oldest first. It is
// Rejected if next completes a series of identical calls whose known results have
// not been changing, and otherwise OK.
func Storm(earlier []Attempt, next Attempt, config StormConfig) layers.Result {
	if slices.Contains(config.Exempt, next.Name) {
		return layers.Result{Verdict: layers.OK}
	}
	// The count stops where the result last changed, so polling that made progress
	// and then got stuck becomes a storm once it has been stuck for long enough.
	repeats, result := 1, uint64(0)
	for _, attempt := range slices.Backward(earlier[max(len(earlier)-config.Lookback(), 0):]) {
		if attempt.Name != next.Name || attempt.Arguments != next.Arguments {
			continue
		}
		if result != 0 && attempt.Result != 0 && attempt.Result != result {
			break
		}
		repeats, result = repeats+1, cmp.Or(result, attempt.Result)
	}
	if repeats < config.WithDefaults().Repeats {
		return layers.Result{Verdict: layers.OK}
	}
	return layers.Result{
		Verdict:   layers.Rejected,
		Reason:    ReasonStorm,
		Operators: []string{operatorStorm},
		Evidence:  []layers.Fact{{Name: factRepeats, Count: int64(repeats)}},
	}
}
