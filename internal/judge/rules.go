package judge

import (
	"encoding/json"
	"fmt"
	"reflect"

	"github.com/cespare/xxhash/v2"
)

// rulesVersion rises whenever a span and a configuration can give other verdicts than before.
const rulesVersion = "1"

// spelledOut returns the default settings as someone would write them out.
func spelledOut() (c Config) {
	c.Tool.Settings.Storm = c.Tool.Settings.Storm.WithDefaults()
	c.Retrieval.Settings = c.Retrieval.Settings.WithDefaults()
	c.Memory.Settings = c.Memory.Settings.WithDefaults()
	c.Plan.Settings = c.Plan.Settings.WithDefaults()
	c.Reasoning.Settings = c.Reasoning.Settings.WithDefaults()
	c.Context.Settings = c.Context.Settings.WithDefaults()
	return c
}

// rules names the rules' version and the settings that bear on verdicts. A
// setting that is absent, empty or at its default gives the same name, so a
// release that adds a setting leaves the name alone.
func rules(config Config, schemas []supply) (string, error) {
	config.Evidence, config.Schemas = "", nil
	text, err := json.Marshal([]any{config, spelledOut()})
	if err != nil {
		return "", fmt.Errorf("a setting is not a finite number: %w", err)
	}
	var settings [2]any
	_ = json.Unmarshal(text, &settings) // It was encoded just now.
	text, _ = json.Marshal([]any{changed(settings[0], settings[1]), schemas})
	return fmt.Sprintf("%s-%012x", rulesVersion, xxhash.Sum64(text)>>16), nil
}

// changed returns a JSON value without the members that are empty or as usual, or nil if nothing is left.
func changed(value, usual any) any {
	switch v := value.(type) {
	case map[string]any:
		usualMembers, _ := usual.(map[string]any)
		for key, member := range v {
			if v[key] = changed(member, usualMembers[key]); v[key] == nil {
				delete(v, key)
			}
		}
		if len(v) == 0 {
			return nil
		}
	case []any:
		if len(v) == 0 || reflect.DeepEqual(value, usual) {
			return nil
		}
	default:
		if v == "" || v == 0.0 || v == false || v == usual {
			return nil
		}
	}
	return value
}
