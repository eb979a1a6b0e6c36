package schema

import (
	"encoding/json"
	"slices"
	"strings"
	"unicode"

	"github.com/spanmend/spanmend/layers/internal/lenient"
)

// limitEncodings is how many times over a value may have been encoded as a string.
const limitEncodings = 3

// Repairs is a set of repairs.
type Repairs uint8

// The repairs.
const (
	// Reshaped: keys were nested or dotted, or an envelope was unwrapped.
	Reshaped Repairs = 1 << iota
	// Decoded: a string was read as the object or array that it encodes.
	Decoded
	// Converted: a scalar changed its type and nothing else.
	Converted
	// Matched: a string was respelt as the one enum value that it matches.
	Matched
	// Defaulted: a required property was given its declared default.
	Defaulted
)

// A Repair is a value with what was done to it. It may still be invalid.
type Repair struct {
	Value lenient.Value
	Done  Repairs
	// Stripped counts the keys that were dropped because the schema forbids them.
	Stripped int
	// Conflict is true if reshaping gave one key two values.
	Conflict bool
}

// Changed reports whether anything was done.
func (r *Repair) Changed() bool { return r.Done != 0 || r.Stripped > 0 }

// A repairer walks a value and its schema together, and gathers what it does in one Repair.
type repairer struct {
	*Run
	Repair
	// reshape allows keys to be nested and dotted.
	reshape bool
	// depth counts the schemas that are being applied, one within another.
	depth int
}

// Repair returns v with every repair that the schema calls for. It leaves v as it was.
func (r *Run) Repair(v lenient.Value) Repair {
	walk := repairer{Run: r}
	walk.Value = walk.repair(r.root(), v)
	return walk.Repair
}

func (r *repairer) repair(n *node, v lenient.Value) lenient.Value {
	if n == nil || !r.spend(1+r.depth/8) {
		return v
	}
	r.depth++
	key := v.Key
	if !v.IsContainer() {
		v = r.repairScalar(n, v)
	}
	if v.IsContainer() && admits(n, &v) {
		r.spend(len(v.Items))
		v.Items = slices.Clone(v.Items)
		if v.Kind == lenient.Object {
			r.repairObject(n, &v)
		} else {
			for i := range v.Items {
				v.Items[i] = r.repair(itemSchema(n, i), v.Items[i])
			}
		}
	}
	v = r.repair(n.Ref, v)
	for _, sub := range n.AllOf {
		v = r.repair(sub, v)
	}
	v = r.repairUnion(n.OneOf, r.repairUnion(n.AnyOf, v))
	if n.If != nil && r.valid(n.If, &v) {
		v = r.repair(n.Then, v)
	} else {
		v = r.repair(n.Else, v)
	}
	r.depth--
	v.Key = key
	return v
}

// repairUnion repairs v for the one branch that it can satisfy, preferring a repair that drops nothing.
func (r *repairer) repairUnion(branches []*node, v lenient.Value) lenient.Value {
	if len(branches) == 0 || slices.ContainsFunc(branches, func(branch *node) bool { return r.valid(branch, &v) }) {
		return v
	}
	var exact, lossy, partial []Repair
	for _, branch := range branches {
		trial := repairer{Run: r.Run, reshape: r.reshape, depth: r.depth}
		trial.Value = trial.repair(branch, v)
		switch valid := r.valid(branch, &trial.Value); {
		case valid && trial.Stripped == 0:
			exact = append(exact, trial.Repair)
		case valid:
			lossy = append(lossy, trial.Repair)
		case v.IsContainer() && r.kinds(branch, 0).has(v.Kind):
			partial = append(partial, trial.Repair)
		}
	}
	for _, found := range [...][]Repair{exact, lossy, partial} {
		if len(found) == 0 {
			continue
		}
		best := found[0]
		if slices.ContainsFunc(found[1:], func(other Repair) bool { return !other.Value.Equal(&best.Value) }) {
			return v
		}
		r.Done, r.Stripped, r.Conflict = r.Done|best.Done, r.Stripped+best.Stripped, r.Conflict || best.Conflict
		return best.Value
	}
	return v
}

// repairScalar converts or respells a scalar that n's own type or enum refuses.
func (r *repairer) repairScalar(n *node, v lenient.Value) lenient.Value {
	if n.Types == nil && choices(n) == nil || r.valid(n, &v) {
		return v
	}
	wanted := r.kinds(n, 0)
	if v.Kind == lenient.Number {
		return r.accept(n, v, lenient.Value{Kind: lenient.String, Text: v.Text}, Converted)
	}
	if v.Kind != lenient.String {
		return v
	}
	if match, ok := r.matchEnum(choices(n), v.Text); ok {
		return r.accept(n, v, lenient.Value{Kind: lenient.String, Text: match}, Matched)
	}
	if converted, ok := convert(v.Text); ok {
		return r.accept(n, v, converted, Converted)
	}
	if !wanted.has(lenient.String) {
		if decoded, ok := r.decode(v.Text); ok && wanted.has(decoded.Kind) {
			r.Done |= Decoded
			return decoded
		}
	}
	return v
}

// accept returns the repaired scalar if n allows it, and otherwise the written one.
func (r *repairer) accept(n *node, written, repaired lenient.Value, done Repairs) lenient.Value {
	if !r.valid(n, &repaired) {
		return written
	}
	r.Done |= done
	return repaired
}

// convert reads a string as the number, boolean or null that it spells.
func convert(text string) (lenient.Value, bool) {
	if len(text) == len("true") || len(text) == len("false") {
		text = strings.ToLower(text)
	}
	v, ok := lenient.Scalar(text)
	if whole, fraction, _ := strings.Cut(v.Text, "."); v.Kind == lenient.Number && strings.Trim(fraction, "0") == "" {
		v.Text = whole
	}
	return v, ok
}

// decode reads a string that is wholly an encoded object or array.
func (r *Run) decode(text string) (lenient.Value, bool) {
	if !r.spend(len(text) / 64) {
		return lenient.Value{}, false
	}
	return Decode(text)
}

// Decode reads a string that is wholly an encoded object or array, even one that was encoded more than once.
func Decode(text string) (lenient.Value, bool) {
	for range limitEncodings {
		parsed := lenient.Parse(text)
		if !parsed.Whole() || parsed.Value.Kind != lenient.String {
			return parsed.Value, parsed.Whole() && parsed.Value.IsContainer()
		}
		text = parsed.Value.Text
	}
	return lenient.Value{}, false
}

// matchEnum returns the one choice that differs from text only in case, spacing and separators.
func (r *Run) matchEnum(choices []any, text string) (match string, ok bool) {
	if len(choices) == 0 || !r.spend(len(choices)/4+len(text)/64) {
		return "", false
	}
	if trimmed := strings.TrimSpace(text); slices.ContainsFunc(choices, func(choice any) bool { return choice == trimmed }) {
		return trimmed, true
	}
	folded := FoldName(text)
	for _, choice := range choices {
		if choice, isString := choice.(string); isString && FoldName(choice) == folded {
			if ok && choice != match {
				return "", false
			}
			match, ok = choice, true
		}
	}
	return match, ok
}

// FoldName returns a name without its case, spacing and separators. A separator
// stays where it may carry meaning: at either end, as in "A-" or "-1", and
// between digits, as in "1-2".
func FoldName(name string) string {
	name = strings.TrimSpace(name)
	var out strings.Builder
	var last rune
	kept := 0
	for at, r := range name {
		if last != 0 && (r == '_' || r == '-' || unicode.IsSpace(r)) {
			continue
		}
		if at > kept && unicode.IsDigit(r) && unicode.IsDigit(last) {
			out.WriteByte('_')
		}
		out.WriteRune(unicode.ToLower(r))
		last, kept = r, min(at+len(string(r)), len(name))
	}
	out.WriteString(name[kept:])
	return out.String()
}

func (r *repairer) repairObject(n *node, v *lenient.Value) {
	if r.reshape && len(n.Properties) > 0 {
		r.flattenKeys(n, v)
		r.nestKeys(n, v)
	}
	r.stripKeys(n, v)
	for i := range v.Items {
		for _, sub := range r.memberSchemas(n, v.Items[i].Key) {
			v.Items[i] = r.repair(sub, v.Items[i])
		}
	}
	// What an open object lacks may have been cut off, and a default would hide that.
	if v.Open || len(n.Required) == 0 {
		return
	}
	present := keys(v)
	for _, name := range n.Required {
		if present[name] {
			continue
		}
		if value, ok := r.declaredDefault(n.Properties[name]); ok && !r.hasKeyMeantAs(v, name) {
			value.Key = name
			v.Items = append(v.Items, value)
			r.Done |= Defaulted
		}
	}
}

func (r *Run) declaredDefault(n *node) (lenient.Value, bool) {
	for ; n != nil && r.spend(1); n = n.Ref {
		if n.Default != nil {
			text, err := json.Marshal(*n.Default)
			value := lenient.Parse(string(text)).Value
			return value, err == nil && r.spend(len(text)/16) && r.valid(n, &value)
		}
	}
	return lenient.Value{}, false
}

// hasKeyMeantAs reports whether v has a key that was probably meant as name.
func (r *Run) hasKeyMeantAs(v *lenient.Value, name string) bool {
	return slices.ContainsFunc(v.Items, func(member lenient.Value) bool { return r.mayBeMeantAs(member.Key, name) })
}

// mayBeMeantAs reports whether key is name misspelt, a path into it, or the start of a path to it. Out of budget it says true.
func (r *Run) mayBeMeantAs(key, name string) bool {
	leadsInto := func(path, root string) bool {
		rest, ok := strings.CutPrefix(path, root)
		return ok && rest != "" && (rest[0] == '.' || rest[0] == '[')
	}
	return !r.spend(1+(len(key)+len(name))/64) || leadsInto(key, name) || leadsInto(name, key) || FoldName(key) == FoldName(name)
}

// stripKeys drops the keys that n forbids. It drops none if that would lose what the
// model meant to say: everything, or a declared property that is misspelt or misplaced.
func (r *repairer) stripKeys(n *node, v *lenient.Value) {
	s := schemaSet{n}
	if closed := n.UnevaluatedProperties; closed != nil && closed.Bool != nil && !*closed.Bool {
		s = r.applicable(v, n)
	} else if n.AdditionalProperties != false {
		return
	}
	var kept, stripped lenient.Value
	for i, member := range v.Items {
		if len(r.childSchemas(s, v, i)) > 0 {
			kept.Items = append(kept.Items, member)
		} else {
			stripped.Items = append(stripped.Items, member)
		}
	}
	if len(stripped.Items) == 0 || len(kept.Items) == 0 && s.hasProperties() {
		return
	}
	if r.reshape && slices.ContainsFunc(stripped.Items, func(member lenient.Value) bool { return r.wrapsDeclaredKey(s, &member) }) {
		return
	}
	present := keys(&kept)
	for _, part := range s {
		for name := range part.Properties {
			holds := func(member lenient.Value) bool { return !r.spend(len(member.Items)/8) || member.Member(name) != nil }
			if !present[name] && (r.hasKeyMeantAs(&stripped, name) || slices.ContainsFunc(stripped.Items, holds)) {
				return
			}
		}
	}
	v.Items = kept.Items
	r.Stripped += len(stripped.Items)
}
