package approval

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// An Answer is what one human message says to a request for approval. The zero Answer is no message.
type Answer uint8

// The answers.
const (
	// Approves is an explicit approval with no strings attached.
	Approves Answer = iota + 1
	// Refuses has a negation.
	Refuses
	// Conditional approves, but asks for a change, sets a condition or hedges.
	Conditional
	// Unclear is anything else, such as a question or other talk.
	Unclear
)

// limitMessage is the longest message, in bytes, that can be an approval.
const limitMessage = 16 << 10

// A Checker reads human messages. It is safe for concurrent use.
type Checker struct {
	phrases *phraseTree
}

// New returns a Checker that knows the built-in words and the config's.
func New(config Config) *Checker {
	tree := &phraseTree{}
	for _, list := range builtIn {
		for phrase := range strings.SplitSeq(list.phrases, ",") {
			tree.add(split(strings.TrimSpace(phrase)), list.sense)
		}
	}
	for _, list := range config.lists() {
		for _, phrase := range list.phrases {
			tree.add(split(phrase), list.sense)
		}
	}
	return &Checker{tree}
}

// Classify reads one human message, in English or Chinese.
func (c *Checker) Classify(text string) Answer {
	if len(text) > limitMessage {
		return Unclear
	}
	r := reading{opening: true, commanding: true}
	for words := split(text); len(words) > 0; {
		meaning, length := c.phrases.longest(words)
		alone := r.opening && (length == len(words) || isBreak(words[length]))
		if meaning == refusal || meaning == bareRefusal && alone {
			return Refuses
		}
		r.take(meaning, words[0])
		words = words[length:]
	}
	r.endSentence()
	switch approves := r.assented || r.nodded && !r.other; {
	case r.strings && (r.assented || r.nodded):
		return Conditional
	case approves:
		return Approves
	}
	return Unclear
}

// A reading is what has been understood of a message so far.
type reading struct {
	// opening is true while the clause has had only known words, and commanding where a verb would be an order.
	opening, commanding bool
	sentence            sentence
	// assented and nodded record strong and weak approval, strings a condition or change, and other any further content.
	assented, nodded, strings, other bool
}

// A sentence is what the sentence under way says. None of it counts if it turns out to ask.
type sentence struct{ assents, nods, timed, asks bool }

func (r *reading) take(meaning sense, word string) {
	switch {
	case isBreak(word):
		r.sentence.asks = r.sentence.asks || word == "?"
		if word != "," {
			r.endSentence()
		}
		r.opening, r.commanding = true, true
	case meaning == filler:
	case meaning == joiner, word == ":":
		r.commanding = true
	case meaning == condition, meaning == change && r.commanding:
		r.strings = true
	case meaning == timing:
		r.sentence.timed = true
	case meaning == question, meaning == questionOpener && r.opening:
		r.sentence.asks = true
	case meaning == assent && r.opening, meaning == avowal:
		r.sentence.assents = true
	case meaning == nod && r.opening:
		r.sentence.nods = true
	default:
		r.opening, r.commanding, r.other = false, false, true
	}
}

func (r *reading) endSentence() {
	if r.sentence.asks {
		r.other = true
	} else {
		r.assented = r.assented || r.sentence.assents
		r.nodded = r.nodded || r.sentence.nods
		r.strings = r.strings || r.sentence.timed
	}
	r.sentence = sentence{}
}

// breaks maps punctuation to the end of a clause, a sentence or a question.
var breaks = map[rune]string{
	',': ",", '，': ",", '、': ",", '—': ",", '–': ",", ';': ".", '；': ".",
	'.': ".", '。': ".", '!': ".", '！': ".", '\n': ".", '…': ".", '?': "?", '？': "?",
}

func isBreak(word string) bool { return word == "," || word == "." || word == "?" }

// split returns lower-case words without apostrophes, single Han characters and symbols, colons and breaks.
func split(text string) []string {
	text = strings.Map(func(r rune) rune {
		switch {
		case r == '\'' || r == '’' || unicode.Is(unicode.Cf, r):
			return -1
		case r >= 'Ａ' && r <= 'ｚ':
			r -= 'Ａ' - 'A'
		}
		return unicode.ToLower(r)
	}, text)
	text = strings.ReplaceAll(text, " - ", ",")
	inWord := func(r rune) bool {
		return (unicode.IsLetter(r) || unicode.IsDigit(r) || r == '_') && !unicode.Is(unicode.Han, r)
	}
	var words []string
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case inWord(r):
			size = len(text) - len(strings.TrimLeftFunc(text, inWord))
			words = append(words, text[:size])
		case breaks[r] != "":
			words = append(words, breaks[r])
		case r == ':' || r == '：':
			words = append(words, ":")
		case unicode.In(r, unicode.Han, unicode.So):
			words = append(words, text[:size])
		}
		text = text[size:]
	}
	return words
}

// A phraseTree maps runs of words to their sense.
type phraseTree struct {
	sense sense
	next  map[string]*phraseTree
}

func (t *phraseTree) add(words []string, meaning sense) {
	for _, word := range words {
		if t.next == nil {
			t.next = map[string]*phraseTree{}
		}
		if t.next[word] == nil {
			t.next[word] = &phraseTree{}
		}
		t = t.next[word]
	}
	t.sense = meaning
}

// longest returns the longest phrase that words begin with, or one unknown word.
func (t *phraseTree) longest(words []string) (meaning sense, length int) {
	length = 1
	for i, word := range words {
		if t = t.next[word]; t == nil {
			break
		}
		if t.sense != unknown {
			meaning, length = t.sense, i+1
		}
	}
	return meaning, length
}
