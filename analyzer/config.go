package analyzer

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.opentelemetry.io/collector/confmap"

	"github.com/spanmend/spanmend/analyzer/internal/configfile"
	"github.com/spanmend/spanmend/analyzer/internal/divergence"
	"github.com/spanmend/spanmend/analyzer/internal/gate"
	"github.com/spanmend/spanmend/analyzer/internal/ledger"
	"github.com/spanmend/spanmend/analyzer/internal/outcomes"
	"github.com/spanmend/spanmend/analyzer/internal/price"
	"github.com/spanmend/spanmend/internal/judge"
)

// config is the --config file: the processor's layer settings, and those that only the analyzer has.
type config struct {
	Judge      judge.Config      `mapstructure:",squash"`
	Prices     price.Config      `mapstructure:"prices"`
	Cache      ledger.Config     `mapstructure:"cache"`
	Outcomes   outcomes.Config   `mapstructure:"outcomes"`
	Gate       gate.Config       `mapstructure:"gate"`
	Sampling   sampling          `mapstructure:"sampling"`
	Divergence divergence.Config `mapstructure:"divergence"`
}

// sampling says how an archive was sampled where its spans do not.
type sampling struct {
	// Rate is the share of traces that were kept.
	Rate float64 `mapstructure:"rate"`
}

// processorOnly lists the keys of the processor's block that mean nothing offline.
var processorOnly = []string{"state", "metrics", "batch_deadline"}

func (c *config) validate() error {
	var sampled error
	if rate := c.Sampling.Rate; !(rate >= 0 && rate <= 1) {
		sampled = fmt.Errorf("sampling.rate is %v; give the share of traces kept, such as 0.1", rate)
	}
	return errors.Join(c.Judge.Validate(), inBlock("prices", c.Prices.Validate()), inBlock("cache", c.Cache.Validate()), inBlock("outcomes", c.Outcomes.Validate()), c.Gate.Validate(), sampled,
		inBlock("divergence", c.Divergence.Validate()))
}

// inBlock puts a block's name before the field that its error names.
func inBlock(block string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s.%w", block, err)
}

// analyzerOnly lists the blocks that a collector does not take.
var analyzerOnly = []string{"prices", "cache", "outcomes", "gate", "sampling", "divergence"}

// readConfig reads the bytes of a --config file. The warning is empty unless the file does less than it seems to.
func readConfig(ctx context.Context, data []byte) (c config, warning string, err error) {
	file, err := configfile.Parse(data)
	if err != nil {
		return c, "", err
	}
	settings, err := file.Settings(ctx)
	if err != nil {
		return c, "", err
	}
	block, err := repairBlock(settings)
	if err == nil {
		err = misplacedGate(settings, block)
	}
	if err == nil && block != nil {
		settings, err = settings.Sub(strings.Join(block, confmap.KeyDelimiter))
	}
	if err != nil {
		return c, "", file.Locate("", err)
	}
	for _, key := range processorOnly {
		settings.Delete(key)
	}
	if err = settings.Unmarshal(&c); err != nil {
		// The decoder calls the file's top level by its Go type.
		err = errors.New(strings.ReplaceAll(err.Error(), fmt.Sprintf("'%T'", c), configfile.TopLevel))
	} else {
		err = c.validate()
	}
	switch {
	case err != nil:
		err = file.Locate(strings.Join(block, "."), err)
	case settings.IsSet("gate") && len(c.Gate.Rules) == 0:
		warning = "has a gate without rules, so nothing is gated"
	case setsNothing(settings.ToStringMap()):
		warning = "sets nothing that the analyzer reads, so the defaults apply and there is no gate"
	}
	return c, warning, err
}

// misplacedGate finds gate rules that a slip of indentation has put in a block which is not read.
func misplacedGate(file *confmap.Conf, block []string) error {
	own := strings.Join(slices.Concat(block, []string{"gate"}), ".")
	for _, key := range slices.Sorted(slices.Values(file.AllKeys())) {
		path, isRules := strings.CutSuffix(strings.ReplaceAll(key, confmap.KeyDelimiter, "."), ".gate.rules")
		if isRules && path+".gate" != own {
			return fmt.Errorf("%s.gate is where no gate is read; move it to %s", path, own)
		}
	}
	return nil
}

// setsNothing reports whether a YAML value holds only empty blocks.
func setsNothing(value any) bool {
	block, isBlock := value.(map[string]any)
	for _, inner := range block {
		if !setsNothing(inner) {
			return false
		}
	}
	return isBlock || value == nil
}

// repairBlock returns the keys that lead to the settings in a collector's configuration,
// or under a copied `repair:` heading. It returns nil if they are at the top level.
func repairBlock(file *confmap.Conf) (path []string, err error) {
	parent := file
	if file.IsSet("processors") {
		path = []string{"processors"}
		if parent, err = file.Sub("processors"); err != nil {
			return nil, err
		}
	}
	keys := slices.Sorted(maps.Keys(parent.ToStringMap()))
	blocks := slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return key != "repair" && !strings.HasPrefix(key, "repair/") })
	switch stray := slices.IndexFunc(analyzerOnly, file.IsSet); {
	case len(blocks) == 0 && parent == file:
		return nil, nil
	case len(blocks) == 0:
		return nil, errors.New("processors include no repair")
	case len(blocks) > 1:
		return nil, fmt.Errorf("it has several repair processors (%s); copy one's settings to a file of their own", strings.Join(blocks, ", "))
	case parent == file && len(keys) > 1:
		return nil, fmt.Errorf("it has settings both under and beside %s; put them all at the top level", blocks[0])
	case stray >= 0:
		return nil, fmt.Errorf("%s stands beside processors, of which only %s is read; copy both to the top level of a file of their own", analyzerOnly[stray], blocks[0])
	}
	return append(path, blocks[0]), nil
}
