package whatif

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/internal/lazy"
)

// The names of the changes.
const (
	nameCache   = "cache"
	nameStable  = "stable-prefix"
	nameModel   = "model"
	nameCap     = "cap-results"
	nameCompact = "compact-at"
	nameDrop    = "drop-unused-tools"
)

// forms lists the changes as they are written.
var forms = []string{nameCache, nameStable, nameModel + "=NAME", nameCap + "=TOKENS", nameCompact + "=TOKENS", nameDrop}

// The lifetimes between which some routes let a request choose.
const (
	shortLifetime = 5 * time.Minute
	longLifetime  = time.Hour
)

// promptParts are the parts of a prompt that can keep changing, in the order in which they are cached.
var promptParts = [...]tables.Change{tables.ToolsChanged, tables.SystemChanged, tables.MessagesChanged}

// stableParts says, for each of promptParts, whether it no longer changes.
type stableParts [len(promptParts)]bool

func (s stableParts) has(part tables.Change) bool {
	at := slices.Index(promptParts[:], part)
	return at >= 0 && s[at]
}

// A Change is one or more things to do differently. The zero value of each field leaves that thing as it was.
type Change struct {
	// names and written have its parts, without and with their values.
	names, written []string
	settings
}

type settings struct {
	cache bool
	// lifetime is 0 for whichever is cheaper.
	lifetime       time.Duration
	stable         stableParts
	model          string
	cap, compactAt int64
	// unusedIn is how many conversations must have done without a tool for it to be dropped.
	unusedIn int64
}

var groupedDigits = lazy.Regexp(`\d,\d`)

// Parse reads a change, or several with commas between them.
func Parse(text string) (c Change, err error) {
	if groupedDigits().MatchString(text) {
		return c, fmt.Errorf("--what-if %q: a comma parts two changes, so write numbers without one", text)
	}
	for part := range strings.SplitSeq(text, ",") {
		name, value, hasValue := strings.Cut(part, "=")
		name, value = strings.ReplaceAll(strings.ToLower(strings.TrimSpace(name)), "_", "-"), strings.TrimSpace(value)
		if slices.Contains(c.names, name) && name != nameStable {
			return c, fmt.Errorf("--what-if %q has %s twice; repeat --what-if to compare the two", text, name)
		}
		if err := c.set(name, value, hasValue); err != nil {
			return c, fmt.Errorf("--what-if %q: %w", text, err)
		}
		if c.written = append(c.written, strings.TrimSuffix(name+"="+value, "=")); !slices.Contains(c.names, name) {
			c.names = append(c.names, name)
		}
	}
	return c, nil
}

func (c *Change) set(name, value string, hasValue bool) (err error) {
	switch name {
	case nameCache:
		c.cache = true
		if c.lifetime, _ = time.ParseDuration(strings.ToLower(value)); hasValue && c.lifetime != shortLifetime && c.lifetime != longLifetime {
			return fmt.Errorf("give %s=5m, %[1]s=1h, or %[1]s alone for the cheaper", name)
		}
	case nameStable:
		c.cache = true
		at := slices.Index(promptParts[:], tables.Change(strings.ToLower(value)))
		if hasValue && at < 0 {
			return fmt.Errorf("give %s=tools, system or messages, or %[1]s alone for all three", name)
		}
		for i := range c.stable {
			c.stable[i] = c.stable[i] || !hasValue || i == at
		}
	case nameModel:
		if c.model = value; value == "" {
			return fmt.Errorf("name the model, as in %s=claude-haiku-4-5", name)
		}
	case nameCap:
		c.cap, err = parseTokens(name, value)
	case nameCompact:
		c.compactAt, err = parseTokens(name, value)
	case nameDrop:
		if c.unusedIn, err = strconv.ParseInt(cmp.Or(value, "1"), 10, 32); err != nil || c.unusedIn < 1 {
			return fmt.Errorf("give %s alone, or with the least number of conversations that must have done without a tool, as in %[1]s=10", name)
		}
	default:
		return fmt.Errorf("%q is no change; give %s, with commas between those to combine", name, strings.Join(forms, ", "))
	}
	return err
}

func parseTokens(name, value string) (int64, error) {
	digits, unit := strings.ReplaceAll(strings.ToLower(value), "_", ""), int64(1)
	if thousands, found := strings.CutSuffix(digits, "k"); found {
		digits, unit = thousands, 1000
	}
	tokens, err := strconv.ParseInt(digits, 10, 32)
	if err != nil || tokens <= 0 {
		return 0, fmt.Errorf("give a number of tokens above 0 with no separator, as in %s=20000 or %[1]s=20k", name)
	}
	return tokens * unit, nil
}

// String returns the change as --what-if takes it.
func (c Change) String() string { return strings.Join(c.written, ",") }

// trims reports whether the change makes some segments smaller.
func (c Change) trims() bool { return c.cap > 0 || c.unusedIn > 0 }
