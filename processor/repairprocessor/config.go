package repairprocessor

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"go.opentelemetry.io/collector/confmap"

	"github.com/spanmend/spanmend/internal/judge"
)

const (
	defaultBatchDeadline   = 2 * time.Second
	defaultStateMiB        = 256
	defaultConversationKiB = 1024
	defaultStateTimeout    = time.Hour
	defaultMaxSeries       = 1000

	// limitStateMiB refuses a size that was typed in bytes.
	limitStateMiB = 65_536
)

// layerSettings are those that the analyzer's --config file has too. Unexported, they escape the
// collector's own walk, which would report each bad one twice and under a path that no YAML has.
type layerSettings = judge.Config

// Config holds the processor's settings. A zero value means the default.
type Config struct {
	layerSettings `mapstructure:",squash"`
	// BatchDeadline bounds the time spent on one batch. Spans that are left
	// when it has passed go on as unchecked, with the reason overload.
	BatchDeadline time.Duration `mapstructure:"batch_deadline"`
	State         StateConfig   `mapstructure:"state"`
	Metrics       MetricsConfig `mapstructure:"metrics"`
}

// StateConfig bounds what the processor remembers between batches.
type StateConfig struct {
	// LimitMiB caps all state. Past it, the conversations that have been idle longest are evicted.
	LimitMiB int `mapstructure:"limit_mib"`
	// ConversationLimitKiB caps the state of one conversation.
	ConversationLimitKiB int `mapstructure:"conversation_limit_kib"`
	// Timeout is how long an idle conversation is kept.
	Timeout time.Duration `mapstructure:"timeout"`
}

// MetricsConfig bounds the processor's own metrics.
type MetricsConfig struct {
	// MaxSeries caps the series of each metric that name a service, version and model.
	// Past it, counts go to series in which all three are "_other".
	MaxSeries int `mapstructure:"max_series"`
}

// Marshal adds the layers' settings, which the collector would leave out of the config that it prints.
func (c Config) Marshal(conf *confmap.Conf) error {
	return errors.Join(conf.Marshal(c.layerSettings), conf.Marshal(c))
}

// Validate names the settings that are out of range.
func (c *Config) Validate() error {
	set := c.withDefaults()
	problems := []error{set.layerSettings.Validate()}
	if set.BatchDeadline < time.Millisecond {
		problems = append(problems, fmt.Errorf("batch_deadline is %v: give at least 1ms, with a unit, such as 2s", set.BatchDeadline))
	}
	if set.State.Timeout < time.Second {
		problems = append(problems, fmt.Errorf("state.timeout is %v: give at least 1s, with a unit, such as 30m", set.State.Timeout))
	}
	if set.State.LimitMiB < 1 || set.State.LimitMiB > limitStateMiB {
		problems = append(problems, fmt.Errorf("state.limit_mib is %d: give 1 to %d", set.State.LimitMiB, limitStateMiB))
	} else if most := set.State.LimitMiB * 1024 / conversationsPerShard; set.State.ConversationLimitKiB < 16 || set.State.ConversationLimitKiB > most {
		problems = append(problems, fmt.Errorf("state.conversation_limit_kib is %d: give 16 to %d, so that one conversation cannot crowd the others out of state.limit_mib",
			set.State.ConversationLimitKiB, most))
	}
	if set.Metrics.MaxSeries < 1 {
		problems = append(problems, fmt.Errorf("metrics.max_series is %d: give at least 1", set.Metrics.MaxSeries))
	}
	return errors.Join(problems...)
}

func (c *Config) withDefaults() Config {
	set := *c
	set.BatchDeadline = cmp.Or(c.BatchDeadline, defaultBatchDeadline)
	set.State.LimitMiB = cmp.Or(c.State.LimitMiB, defaultStateMiB)
	set.State.ConversationLimitKiB = cmp.Or(c.State.ConversationLimitKiB, min(defaultConversationKiB, set.State.LimitMiB*1024/conversationsPerShard))
	set.State.Timeout = cmp.Or(c.State.Timeout, defaultStateTimeout)
	set.Metrics.MaxSeries = cmp.Or(c.Metrics.MaxSeries, defaultMaxSeries)
	return set
}
