package schema

import (
	"slices"
	"strings"

	"github.com/spanmend/spanmend/layers/internal/lenient"
)

// envelopeKeys are the keys under which models wrap a call's arguments once too often.
var envelopeKeys = []string{"arguments", "args", "parameters", "params", "properties", "input", "tool_input", "kwargs"}

// RepairArguments is Repair for the arguments of the named tool. It also unwraps
// envelopes, and nests or dots keys as the schema asks.
func (r *Run) RepairArguments(v lenient.Value, tool string) Repair {
	walk := repairer{Run: r, reshape: true}
	s := r.applicable(nil, r.root())
	for inner, ok := r.unwrap(s, &v, tool); ok; inner, ok = r.unwrap(s, &v, tool) {
		v = inner
		walk.Done |= Reshaped
	}
	walk.Value = walk.repair(r.root(), v)
	return walk.Repair
}

// MayNeedReshaping reports whether valid arguments may yet need reshaping: a schema
// that does not forbid other keys lets an envelope or a dotted key pass unread.
func (r *Run) MayNeedReshaping(v *lenient.Value) bool {
	root := r.schema.nodes.Load()
	return slices.ContainsFunc(v.Items, func(member lenient.Value) bool { return root.Properties[member.Key] == nil })
}

// unwrap returns what v holds, if v is nothing but an envelope that the schema does not ask for.
func (r *Run) unwrap(s schemaSet, v *lenient.Value, tool string) (inner lenient.Value, ok bool) {
	if v.Kind != lenient.Object || s.isMap() {
		return inner, false
	}
	for _, member := range v.Items {
		label := member.Kind == lenient.String && (member.Key == "name" && member.Text == tool ||
			member.Key == "type" && (member.Text == "object" || member.Text == "function"))
		switch {
		case s.declares(member.Key):
			return inner, false
		case label:
		case ok || member.Key != tool && !slices.Contains(envelopeKeys, member.Key):
			return inner, false
		default:
			inner, ok = member, true
		}
	}
	if ok && inner.Kind == lenient.String {
		inner, ok = r.decode(inner.Text)
	}
	// A schema that neither names nor forbids any key takes the envelope as data.
	strict := s.hasProperties() || slices.ContainsFunc(s, func(n *node) bool { return n.AdditionalProperties == false })
	return inner, ok && strict && inner.Kind == lenient.Object
}

// wrapsDeclaredKey reports whether member is an envelope that holds a declared property, and so may be what the model meant.
func (r *Run) wrapsDeclaredKey(s schemaSet, member *lenient.Value) bool {
	return slices.Contains(envelopeKeys, member.Key) && r.spend(len(s)*len(member.Items)/8) &&
		slices.ContainsFunc(member.Items, func(inner lenient.Value) bool { return s.declares(inner.Key) })
}

// flattenKeys turns {"log": {"level": 1}} into {"log.level": 1} where n declares the dotted name.
func (r *repairer) flattenKeys(n *node, v *lenient.Value) {
	if !r.schema.hasDottedNames {
		return
	}
	var members []lenient.Value
	var add func(member lenient.Value)
	add = func(member lenient.Value) {
		if member.Kind != lenient.Object || len(member.Items) == 0 || n.Properties[member.Key] != nil || !r.leadsToProperty(n, member.Key) {
			members = append(members, member)
			return
		}
		r.Done |= Reshaped
		for _, child := range member.Items {
			child.Key = member.Key + "." + child.Key
			add(child)
		}
	}
	for _, member := range v.Items {
		add(member)
	}
	v.Items = members
	r.Conflict = !v.MergeRepeatedKeys() || r.Conflict
}

func (r *Run) leadsToProperty(n *node, key string) bool {
	if !r.spend(len(n.Properties) / 8) {
		return false
	}
	key += "."
	for name := range n.Properties {
		if strings.HasPrefix(name, key) {
			return true
		}
	}
	return false
}

// nestKeys turns {"slot.day": 1} into {"slot": {"day": 1}} where n declares slot as an object.
func (r *repairer) nestKeys(n *node, v *lenient.Value) {
	var members []lenient.Value
	children := map[string][]lenient.Value{}
	present := keys(v)
	for _, member := range v.Items {
		parent, ok := r.parentOf(n, member.Key)
		if !ok {
			members = append(members, member)
			continue
		}
		if !present[parent] {
			present[parent] = true
			// More dotted keys could have followed, so the new object is as open as v.
			members = append(members, lenient.Value{Kind: lenient.Object, Key: parent, Open: v.Open})
		}
		member.Key = member.Key[len(parent)+1:]
		children[parent] = append(children[parent], member)
	}
	for i := range members {
		if parent := &members[i]; children[parent.Key] != nil {
			r.Done |= Reshaped
			parent.Items = slices.Concat(parent.Items, children[parent.Key])
			r.Conflict = parent.Kind != lenient.Object || !parent.MergeRepeatedKeys() || r.hasAmbiguousDottedKey(n.Properties[parent.Key], parent) || r.Conflict
		}
	}
	v.Items = members
}

// hasAmbiguousDottedKey reports whether v has a dotted key that may be one key or two, because its schema n names no keys.
func (r *Run) hasAmbiguousDottedKey(n *node, v *lenient.Value) bool {
	dotted := slices.ContainsFunc(v.Items, func(member lenient.Value) bool { return strings.Contains(member.Key, ".") })
	return dotted && !r.applicable(nil, n).hasProperties()
}

// parentOf returns the property of n that an undeclared, dotted key leads into.
func (r *Run) parentOf(n *node, key string) (string, bool) {
	if n.Properties[key] != nil {
		return "", false
	}
	for end := strings.LastIndexByte(key, '.'); end > 0 && r.spend(1+end/64); end = strings.LastIndexByte(key[:end], '.') {
		if sub := n.Properties[key[:end]]; sub != nil && r.kinds(sub, 0).has(lenient.Object) {
			return key[:end], true
		}
	}
	return "", false
}
