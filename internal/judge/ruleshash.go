package judge

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/spanmend/spanmend/internal/judge/pass"
	"github.com/spanmend/spanmend/internal/judge/passes"
)

// rulesVersion rises whenever a span and a configuration can give other verdicts or counts than before.
const rulesVersion = 2

// RulesVersion returns the version in a repair.rules name, or 0 if it has none.
func RulesVersion(rules string) int {
	prefix, _, _ := strings.Cut(rules, "-")
	version, _ := strconv.Atoi(prefix)
	return version
}

// spelledOut returns the default settings as someone would write them out.
func spelledOut() (c Config) {
	for _, entry := range passes.Table {
		if entry.SetDefaults != nil {
			entry.SetDefaults((*passes.Config)(&c))
		}
	}
	return c
}

// rules names the rules' version and the settings that bear on verdicts. A
// setting that is absent, empty or at its default gives the same name, so a
// release that adds a setting leaves the name alone.
func rules(config Config, schemas []pass.Schemas) (string, error) {
	config.Evidence, config.Schemas = "", nil
	text, err := json.Marshal([]any{byKey(reflect.ValueOf(config)), byKey(reflect.ValueOf(spelledOut()))})
	if err != nil {
		return "", fmt.Errorf("a setting is not a finite number: %w", err)
	}
	var settings [2]any
	_ = json.Unmarshal(text, &settings) // It was encoded just now.
	text, _ = json.Marshal([]any{changed(settings[0], settings[1]), schemas})
	return fmt.Sprintf("%d-%012x", rulesVersion, xxhash.Sum64(text)>>16), nil
}

// byKey returns settings as a JSON value. Its members are named by the configuration's own keys, which
// are promised, and not by Go's fields. They are spelled as stored hashes have them: human_tools as HumanTools.
func byKey(settings reflect.Value) any {
	if layer, switchable := settings.Interface().(interface{ On() bool }); switchable && !layer.On() {
		return "off"
	}
	if settings.Kind() != reflect.Struct {
		return settings.Interface()
	}
	members := map[string]any{}
	for field, value := range settings.Fields() {
		key := field.Tag.Get("mapstructure")
		if key == ",squash" {
			return byKey(value) // A layer that is on has only its settings.
		}
		name := ""
		for word := range strings.SplitSeq(key, "_") {
			name += strings.ToUpper(word[:1]) + word[1:]
		}
		members[name] = byKey(value)
	}
	return members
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
