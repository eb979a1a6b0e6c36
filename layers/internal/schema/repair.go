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

// A repairer carries one Repair's record through a value.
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
	m := repairer{Run: r}
	m.Value = m.repair(r.schema.root, v)
	return m.Repair
}

func (m *repairer) repair(n *node, v lenient.Value) lenient.Value {
	if n == nil || !m.spend(1+m.depth/8) {
		return v
	}
	m.depth++
	key := v.Key
	if !v.IsContainer() {
		v = m.scalar(n, v)
	}
	if v.IsContainer() && admits(n, &v) {
		m.spend(len(v.Items))
		v.Items = slices.Clone(v.Items)
		if v.Kind == lenient.Object {
			m.object(n, &v)
		} else {
			for i := range v.Items {
				v.Items[i] = m.repair(itemSchema(n, i), v.Items[i])
			}
		}
	}
	v = m.repair(n.Ref, v)
	for _, sub := range n.AllOf {
		v = m.repair(sub, v)
	}
	v = m.union(n.OneOf, m.union(n.AnyOf, v))
	if n.If != nil && m.valid(n.If, &v) {
		v = m.repair(n.Then, v)
	} else {
		v = m.repair(n.Else, v)
	}
	m.depth--
	v.Key = key
	return v
}

// union repairs v for the one branch that it can satisfy, preferring a repair that drops nothing.
func (m *repairer) union(branches []*node, v lenient.Value) lenient.Value {
	if len(branches) == 0 || slices.ContainsFunc(branches, func(branch *node) bool { return m.valid(branch, &v) }) {
		return v
	}
	var exact, lossy, partial []Repair
	for _, branch := range branches {
		trial := repairer{Run: m.Run, reshape: m.reshape, depth: m.depth}
		trial.Value = trial.repair(branch, v)
		switch valid := m.valid(branch, &trial.Value); {
		case valid && trial.Stripped == 0:
			exact = append(exact, trial.Repair)
		case valid:
			lossy = append(lossy, trial.Repair)
		case v.IsContainer() && m.kinds(branch, 0).has(v.Kind):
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
		m.Done, m.Stripped, m.Conflict = m.Done|best.Done, m.Stripped+best.Stripped, m.Conflict || best.Conflict
		return best.Value
	}
	return v
}

// scalar converts or respells a scalar that n's own type or enum refuses.
func (m *repairer) scalar(n *node, v lenient.Value) lenient.Value {
	if n.Types == nil && choices(n) == nil || m.valid(n, &v) {
		return v
	}
	wanted := m.kinds(n, 0)
	if v.Kind == lenient.Number {
		return m.accept(n, v, lenient.Value{Kind: lenient.String, Text: v.Text}, Converted)
	}
	if v.Kind != lenient.String {
		return v
	}
	if match, ok := m.match(choices(n), v.Text); ok {
		return m.accept(n, v, lenient.Value{Kind: lenient.String, Text: match}, Matched)
	}
	if converted, ok := convert(v.Text); ok {
		return m.accept(n, v, converted, Converted)
	}
	if !wanted.has(lenient.String) {
		if decoded, ok := m.decode(v.Text); ok && wanted.has(decoded.Kind) {
			m.Done |= Decoded
			return decoded
		}
	}
	return v
}

// accept returns the repaired scalar if n allows it, and otherwise the written one.
func (m *repairer) accept(n *node, written, repaired lenient.Value, done Repairs) lenient.Value {
	if !m.valid(n, &repaired) {
		return written
	}
	m.Done |= done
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

// match returns the one choice that differs from text only in case, spacing and separators.
func (r *Run) match(choices []any, text string) (match string, ok bool) {
	if len(choices) == 0 || !r.spend(len(choices)/4+len(text)/64) {
		return "", false
	}
	if trimmed := strings.TrimSpace(text); slices.ContainsFunc(choices, func(choice any) bool { return choice == trimmed }) {
		return trimmed, true
	}
	folded := Fold(text)
	for _, choice := range choices {
		if choice, isString := choice.(string); isString && Fold(choice) == folded {
			if ok && choice != match {
				return "", false
			}
			match, ok = choice, true
		}
	}
	return match, ok
}

// Fold returns a name without its case, spacing and separators. A separator
// stays where it may carry meaning: at either end, as in "A-" or "-1", and
// between digits, as in "1-2".
func Fold(name string) string {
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

func (m *repairer) object(n *node, v *lenient.Value) {
	if m.reshape && len(n.Properties) > 0 {
		m.dot(n, v)
		m.nest(n, v)
	}
	m.strip(n, v)
	for i := range v.Items {
		for sub := range m.memberSchemas(n, v.Items[i].Key) {
			v.Items[i] = m.repair(sub, v.Items[i])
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
		if value, ok := m.declaredDefault(n.Properties[name]); ok && !m.hasVariant(v, name) {
			value.Key = name
			v.Items = append(v.Items, value)
			m.Done |= Defaulted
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

// hasVariant reports whether v has a key that was probably meant as name.
func (r *Run) hasVariant(v *lenient.Value, name string) bool {
	return slices.ContainsFunc(v.Items, func(member lenient.Value) bool { return r.variant(member.Key, name) })
}

// variant reports whether key is name misspelt, a path into it, or the start of a path to it.
func (r *Run) variant(key, name string) bool {
	leadsInto := func(path, root string) bool {
		rest, ok := strings.CutPrefix(path, root)
		return ok && rest != "" && (rest[0] == '.' || rest[0] == '[')
	}
	return !r.spend(1+(len(key)+len(name))/64) || leadsInto(key, name) || leadsInto(name, key) || Fold(key) == Fold(name)
}

// strip drops the keys that n forbids. It drops none if that would lose what the
// model meant to say: everything, or a declared property that is misspelt or misplaced.
func (m *repairer) strip(n *node, v *lenient.Value) {
	s := shape{n}
	if closed := n.UnevaluatedProperties; closed != nil && closed.Bool != nil && !*closed.Bool {
		s = m.shape(v, n)
	} else if n.AdditionalProperties != false {
		return
	}
	var kept, stripped lenient.Value
	for i, member := range v.Items {
		if len(m.child(s, v, i)) > 0 {
			kept.Items = append(kept.Items, member)
		} else {
			stripped.Items = append(stripped.Items, member)
		}
	}
	if len(stripped.Items) == 0 || len(kept.Items) == 0 && s.hasProperties() {
		return
	}
	if m.reshape && slices.ContainsFunc(stripped.Items, func(member lenient.Value) bool { return m.secondArguments(s, &member) }) {
		return
	}
	present := keys(&kept)
	for _, part := range s {
		for name := range part.Properties {
			holds := func(member lenient.Value) bool { return !m.spend(len(member.Items)/8) || member.Member(name) != nil }
			if !present[name] && (m.hasVariant(&stripped, name) || slices.ContainsFunc(stripped.Items, holds)) {
				return
			}
		}
	}
	v.Items = kept.Items
	m.Stripped += len(stripped.Items)
}
