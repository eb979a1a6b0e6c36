package tooluse

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/internal/lazy"
	"github.com/spanmend/spanmend/internal/rawjson"
)

// limitPaths is the most paths in one call's arguments. With more, the arguments count as not known.
const limitPaths = 256

// A path leads from the arguments to a value.
type path struct {
	parent *path
	// key is an object's key, or listItem.
	key  string
	hash uint64
}

const listItem = "[]"

func (p *path) below(key string) *path {
	return &path{p, strings.Clone(key), digest.Mix(p.hash, digest.Hash(key))}
}

// A leaf is the hash of all the values at one path, or 0 for free text.
type leaf struct {
	path  *path
	value uint64
	// These are as in an Argument.
	generated bool
	items     [][2]uint64
}

// limitItems is the most Items in one call's arguments.
const limitItems = 1024

// leavesOf returns the values in a call's arguments, sorted by their paths' hashes, or nil if there are too many.
func leavesOf(arguments rawjson.Value) []leaf {
	found := leaves{}
	if found.add(&path{}, "", arguments, nil); len(found) > limitPaths {
		return nil
	}
	sorted := slices.AppendSeq(make([]leaf, 0, len(found)), maps.Values(found))
	slices.SortFunc(sorted, func(a, b leaf) int { return cmp.Compare(a.path.hash, b.path.hash) })
	items := 0
	for _, l := range sorted {
		items += len(l.items)
	}
	for i := range sorted {
		if items > limitItems || sorted[i].value == 0 {
			sorted[i].items = nil
		}
	}
	return sorted
}

// leaves is keyed by a path's hash.
type leaves map[uint64]leaf

// add adds the values in v, whose nearest key is name, and which lies within the items at those positions. A null or empty value is the same as none.
func (found leaves) add(at *path, name string, v rawjson.Value, within []uint64) {
	switch {
	case len(found) > limitPaths:
	case v.Kind() == rawjson.Object:
		for key, member := range v.Members() {
			found.add(at.below(key), key, member, within)
		}
	case v.Kind() == rawjson.Array:
		items := at.below(listItem)
		position := items.hash
		if len(within) > 0 {
			position = digest.Mix(position, within[len(within)-1])
		}
		for item := range v.Elements() {
			if position = digest.Mix(position, 1); item.Kind() == rawjson.Object || item.Kind() == rawjson.Array {
				found.add(items, name, item, append(within, position))
			} else {
				found.add(items, name, item, within)
			}
		}
	case v.Text() != "":
		earlier, repeated := found[at.hash]
		text := scalarText(v)
		hash := digest.Hash(text)
		value, items := earlier.value+hash, earlier.items
		for i := 0; i < len(within) && len(items) <= limitItems; i++ {
			items = append(items, [2]uint64{within[i], hash})
		}
		if repeated && earlier.value == 0 || v.Kind() == rawjson.String && isFreeText(name, v.Str()) {
			value = 0
		}
		found[at.hash] = leaf{at, value, value != 0 && (!repeated || earlier.generated) && looksGenerated(text), items}
	}
}

// generated matches a UUID, a long hexadecimal id, a ULID, and a time to the second in ISO 8601 or since 1970.
var generated = lazy.Regexp(`(?i)[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}|[\da-f]{24}|^[0-7][\da-hjkmnp-tv-z]{25}$|` +
	`^\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d|^1[5-9]\d{8}(\d{3}|\.\d+)?$`)

func looksGenerated(text string) bool {
	const shortest, longest = 10, 128
	return len(text) >= shortest && len(text) <= longest && generated().MatchString(text)
}

// scalarText is the same for 2, 2.0 and "2".
func scalarText(v rawjson.Value) string {
	text := v.Text()
	if v.Kind() != rawjson.String && strings.ContainsAny(text, ".eE") {
		if number, err := strconv.ParseFloat(text, 64); err == nil {
			return strconv.FormatFloat(number, 'f', -1, 64)
		}
	}
	return text
}

// textNames end the names of arguments that hold free text, however short.
var textNames = strings.Fields("body comment content description explanation justification message note notes subject summary text thought title")

// freeTextWords is the least number of words that no two runs can be expected to write alike.
const freeTextWords = 5

func isFreeText(name, text string) bool {
	if words := wordsOf(name); len(words) > 0 && slices.Contains(textNames, words[len(words)-1]) {
		return true
	}
	// In scripts that have no spaces, about two characters make a word.
	halfWords, inWord := 0, false
	for _, r := range text {
		switch {
		case r == '\n':
			return true
		case r > unicode.MaxLatin1 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai):
			halfWords++
		case !inWord && !unicode.IsSpace(r):
			halfWords += 2
		}
		if inWord = !unicode.IsSpace(r); halfWords >= 2*freeTextWords {
			return true
		}
	}
	return false
}

// text writes the path with only the keys that are names of parameters: those that the tool's schema
// declares or, if it has none, a top-level key that reads like a name. Any other key may be content.
func (p *path) text(declared map[string]bool) string {
	if p.parent == nil {
		return ""
	}
	before, key := p.parent.text(declared), "*"
	switch {
	case p.key == listItem:
		return before + listItem
	case declared[p.key], declared == nil && before == "" && parameterName().MatchString(p.key):
		key = p.key
	}
	return strings.TrimPrefix(before+"."+key, ".")
}

// IsWithin reports whether a path, as in an Argument, is root or lies below it.
func IsWithin(path, root string) bool {
	below, found := strings.CutPrefix(path, root)
	return found && (below == "" || below[0] == '.' || below[0] == '[')
}

var parameterName = lazy.Regexp(`^[a-z_][A-Za-z_]{0,39}\d?$`)

// addProperties adds the names of the properties anywhere in a JSON Schema.
func addProperties(names map[string]bool, schema rawjson.Value) {
	for name := range schema.Get("properties").Members() {
		names[strings.Clone(name)] = true
	}
	for key, member := range schema.Members() {
		if key != "default" && key != "examples" {
			addProperties(names, member)
		}
	}
	for item := range schema.Elements() {
		addProperties(names, item)
	}
}
