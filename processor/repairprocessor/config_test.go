package repairprocessor

import (
	"strings"
	"testing"
	"time"

	"go.opentelemetry.io/collector/confmap"
)

func load(text string) (Config, error) {
	config := NewFactory().CreateDefaultConfig().(*Config)
	retrieved, err := confmap.NewRetrievedFromYAML([]byte(text))
	if err != nil {
		return *config, err
	}
	conf, err := retrieved.AsConf()
	if err == nil {
		err = conf.Unmarshal(config)
	}
	if err == nil {
		err = confmap.Validate(config)
	}
	return config.withDefaults(), err
}

func TestConfigDefaultsAndSettings(t *testing.T) {
	for _, tc := range []struct {
		yaml     string
		deadline time.Duration
		state    StateConfig
		series   int
	}{
		{"", 2 * time.Second, StateConfig{256, 1024, time.Hour}, 1000},
		{"{state: , metrics: , tool: }", 2 * time.Second, StateConfig{256, 1024, time.Hour}, 1000},
		{"state: {limit_mib: 1}", 2 * time.Second, StateConfig{1, 128, time.Hour}, 1000},
		{"state: {limit_mib: 65536, conversation_limit_kib: 16}", 2 * time.Second, StateConfig{65536, 16, time.Hour}, 1000},
		{
			"{batch_deadline: 1ms, state: {limit_mib: 64, conversation_limit_kib: 8192, timeout: 1s}, metrics: {max_series: 1}}",
			time.Millisecond, StateConfig{64, 8192, time.Second}, 1,
		},
	} {
		got, err := load(tc.yaml)
		if err != nil || got.BatchDeadline != tc.deadline || got.State != tc.state || got.Metrics.MaxSeries != tc.series {
			t.Errorf("%q gives %v, %+v, %+v and the error %v", tc.yaml, got.BatchDeadline, got.State, got.Metrics, err)
		}
	}
}

func TestLayerSettingsStandAtTheTop(t *testing.T) {
	got, err := load("{evidence: content, tool: {storm: {repeats: 6}}, plan: {enabled: false}}")
	if err != nil || got.Evidence != "content" || got.Tool.Settings.Storm.Repeats != 6 || got.Plan.On() {
		t.Errorf("got %+v and the error %v", got, err)
	}
	printed := confmap.New()
	if err := printed.Marshal(map[string]any{"repair": &got}); err != nil ||
		printed.Get("repair::tool::storm::repeats") != 6 || printed.Get("repair::state::limit_mib") != 256 {
		t.Errorf("it prints as %v, with the error %v", printed.ToStringMap(), err)
	}
}

func TestBadConfigNamesTheSetting(t *testing.T) {
	for yaml, want := range map[string]string{
		"batch_deadline: 2":                                   "batch_deadline is 2ns",
		"batch_deadline: -1s":                                 "batch_deadline is -1s",
		"state: {timeout: 30}":                                "state.timeout is 30ns",
		"state: {limit_mib: -1}":                              "state.limit_mib is -1",
		"state: {limit_mib: 268435456}":                       "state.limit_mib is 268435456",
		"state: {conversation_limit_kib: 15}":                 "state.conversation_limit_kib is 15",
		"state: {limit_mib: 1, conversation_limit_kib: 1024}": "give 16 to 128",
		"metrics: {max_series: -5}":                           "metrics.max_series is -5",
		"state: {limit: 1}":                                   "limit",
		"evidense: content":                                   "evidense",
		"evidence: all":                                       `evidence is "all"`,
		"tool: {storm: {repeats: -2}}":                        "repeats",
	} {
		if _, err := load(yaml); err == nil || strings.Count(err.Error(), want) != 1 {
			t.Errorf("%q gives the error %v, want one that says %q once", yaml, err, want)
		}
	}
}
