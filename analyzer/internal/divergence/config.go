package divergence

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spanmend/spanmend/analyzer/internal/tooluse"
)

// Config corrects what the traces and the tools' names say. The zero Config is the defaults.
type Config struct {
	// Actions are tools that change something, and Lookups tools that do not.
	Actions []string `mapstructure:"actions"`
	Lookups []string `mapstructure:"lookups"`
	// IgnoredArguments are paths, each with all below it, as PATH for every tool or TOOL:PATH for one.
	IgnoredArguments []string `mapstructure:"ignored_arguments"`
}

// Validate returns an error that names the first bad setting.
func (c Config) Validate() error {
	for _, tool := range c.Actions {
		if slices.Contains(c.Lookups, tool) {
			return fmt.Errorf("actions has %q, which is also in lookups", tool)
		}
	}
	for _, path := range c.IgnoredArguments {
		if path == "" || strings.HasSuffix(path, ":") {
			return fmt.Errorf("ignored_arguments has %q; give PATH or TOOL:PATH", path)
		}
	}
	return nil
}

// Purpose returns what a use of a tool is for, given what its trace states.
func (c Config) Purpose(tool string, stated tooluse.Purpose) tooluse.Purpose {
	switch {
	case slices.Contains(c.Actions, tool):
		return tooluse.Action
	case slices.Contains(c.Lookups, tool):
		return tooluse.Lookup
	}
	return tooluse.PurposeOf(tool, stated)
}

func (c Config) ignores(tool, path string) bool {
	return slices.ContainsFunc(c.IgnoredArguments, func(ignored string) bool {
		return tooluse.IsWithin(path, strings.TrimPrefix(ignored, tool+":"))
	})
}
