package otlp

// limitKeys is how many attribute keys are remembered. With more, the table starts again.
const limitKeys = 4096

// A keyTable predicts the key of the next attribute, since spans of one kind list the same keys in the same order.
type keyTable struct {
	byName map[string]*knownKey
	// last is the key that was last read.
	last *knownKey
}

// A knownKey is an attribute key with what came with it the last time.
type knownKey struct {
	name string
	// jsonPrefix is how exporters start the attribute in JSON, up to the type of its value. It is "" until it has been seen.
	jsonPrefix string
	// text is its latest short string.
	text string
	// next has the keys that have lately come after it.
	next [2]*knownKey
}

var noKeys [2]*knownKey

// likely returns the keys that have lately followed the last one. Either may be nil.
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

// shortString returns text as a string, with no lookup if the key had the same value the last time.
func (d *decoder) shortString(key *knownKey, text []byte) string {
	if key.text != string(text) {
		key.text = d.strings.get(text)
	}
	return key.text
}
