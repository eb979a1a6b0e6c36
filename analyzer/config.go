package analyzer

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/confmap/provider/envprovider"
	"go.opentelemetry.io/collector/confmap/provider/fileprovider"

	"github.com/spanmend/spanmend/analyzer/internal/gate"
	"github.com/spanmend/spanmend/analyzer/internal/ledger"
	"github.com/spanmend/spanmend/analyzer/internal/outcomes"
	"github.com/spanmend/spanmend/analyzer/internal/price"
	"github.com/spanmend/spanmend/internal/judge"
)

// config is the --config file: the processor's layer settings, and those that only the analyzer has.
type config struct {
	Judge    judge.Config    `mapstructure:",squash"`
	Prices   price.Config    `mapstructure:"prices"`
	Cache    ledger.Config   `mapstructure:"cache"`
	Outcomes outcomes.Config `mapstructure:"outcomes"`
	Gate     gate.Config     `mapstructure:"gate"`
	Sampling sampling        `mapstructure:"sampling"`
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
	return errors.Join(c.Judge.Validate(), inBlock("prices", c.Prices.Validate()), inBlock("cache", c.Cache.Validate()), c.Gate.Validate(), sampled)
}

// inBlock puts a block's name before the field that its error names.
func inBlock(block string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s.%w", block, err)
}

// readConfig resolves the file as a collector would, ${env:NAME} included.
func readConfig(ctx context.Context, path string) (config, error) {
	var c config
	resolver, err := confmap.NewResolver(confmap.ResolverSettings{
		URIs:              []string{"file:" + path},
		ProviderFactories: []confmap.ProviderFactory{fileprovider.NewFactory(), envprovider.NewFactory()},
		DefaultScheme:     "env",
	})
	if err != nil {
		return c, err
	}
	settings, err := resolver.Resolve(ctx)
	if err == nil {
		settings, err = repairBlock(settings)
	}
	if err != nil {
		return c, err
	}
	for _, key := range processorOnly {
		settings.Delete(key)
	}
	if err := settings.Unmarshal(&c); err != nil {
		// The decoder calls the file's top level by its Go type.
		return c, errors.New(strings.ReplaceAll(err.Error(), fmt.Sprintf("'%T'", c), "the top level"))
	}
	return c, c.validate()
}

// repairBlock finds the settings in a collector's configuration, or under a copied `repair:` heading.
func repairBlock(file *confmap.Conf) (*confmap.Conf, error) {
	parent := file
	if file.IsSet("processors") {
		var err error
		if parent, err = file.Sub("processors"); err != nil {
			return nil, err
		}
	}
	keys := slices.Sorted(maps.Keys(parent.ToStringMap()))
	blocks := slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return key != "repair" && !strings.HasPrefix(key, "repair/") })
	switch {
	case len(blocks) == 0 && parent == file:
		return file, nil
	case len(blocks) == 0:
		return nil, errors.New("its processors include no repair")
	case len(blocks) > 1:
		return nil, fmt.Errorf("it has several repair processors (%s); copy one's settings to a file of their own", strings.Join(blocks, ", "))
	case parent == file && len(keys) > 1:
		return nil, fmt.Errorf("it has settings both under and beside %s; put them all at the top level", blocks[0])
	}
	return parent.Sub(blocks[0])
}
