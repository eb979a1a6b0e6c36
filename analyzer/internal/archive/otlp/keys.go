package otlp

// limitKeys is how many attribute keys are followed at once. With more, the table starts again.
const limitKeys = 4096

// A keyTable foresees the next attribute, since spans of one kind list the same keys in the same order.
type keyTable struct {
	byName map[string]*knownKey
	// last is the key that was last read.
	last *knownKey
}

// A knownKey is an attribute key with what came with it the last time.
type knownKey struct {
	name string
	// opening is how exporters start the attribute in JSON, up to the type of its value; or "" until it has been seen so.
	opening string
	// text is its latest short string.
	text string
	// next has the keys that have lately come after it.
	next [2]*knownKey
}

var noKeys [2]*knownKey

// likely returns the keys that may well come next, or nil in their place.
func (t *keyTable) likely() *[2]*knownKey {
	if t.last == nil {
		return &noKeys
	}
	return &t.last.next
}

// read returns the entry for a key that has been read, which must be shorter than shortText.
func (t *keyTable) read(name []byte) *knownKey {
	for _, key := range t.likely() {
		if key != nil && key.name == string(name) {
			t.last = key
			return key
		}
	}
	key := t.byName[string(name)]
	if key == nil {
		if t.byName == nil || len(t.byName) == limitKeys {
			*t = keyTable{byName: map[string]*knownKey{}}
		}
		key = &knownKey{name: string(name)}
		t.byName[key.name] = key
	}
	if t.last != nil {
		t.last.next = [...]*knownKey{key, t.last.next[0]}
	}
	t.last = key
	return key
}

// short returns a short string under the key, which is most often the same as the last time.
func (d *Decoder) short(key *knownKey, text []byte) string {
	if key.text != string(text) {
		key.text = d.strings.get(text)
	}
	return key.text
}
