package approval

import (
	"iter"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// An Answer is what one human message says to a request for approval. The zero Answer is no message.
type Answer uint8

// The answers.
const (
	// Approves is an explicit approval without conditions.
	Approves Answer = iota + 1
	// Refuses has a negation.
	Refuses
	// Conditional approves, but asks for a change, sets a condition or hedges.
	Conditional
	// Unclear is anything else, such as a question or other talk.
	Unclear
	// OtherSubject says yes to something else than the action, such as a name or an offer to explain.
	OtherSubject
	// Ambiguous says yes, but to what cannot be told.
	Ambiguous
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
			tree.add(tokenize(strings.TrimSpace(phrase)), list.kind)
		}
	}
	for _, list := range config.lists() {
		for _, phrase := range list.phrases {
			tree.add(tokenize(phrase), list.kind)
		}
	}
	return &Checker{tree}
}

// Classify reads one human message, in English or Chinese, as the answer to a request
// for approval. Where the assistant may have asked something else, use Gate.HearReply.
func (c *Checker) Classify(text string) Answer { return c.ReadReply(text).to(Question{}) }

// answerIn says whether the words are a plain yes, whatever they are a yes to.
func (c *Checker) answerIn(words []string) Answer {
	m := messageState{atClauseStart: true, verbIsOrder: true}
	for len(words) > 0 {
		kind, length := c.phrases.longest(words)
		alone := m.atClauseStart && (length == len(words) || isBreak(words[length]))
		if kind == refusal || kind == refusalIfAlone && alone {
			return Refuses
		}
		m.addPhrase(kind, words[0])
		words = words[length:]
	}
	m.endSentence()
	switch approves := m.strong || m.weak && !m.saysMore; {
	case m.conditional && (m.strong || m.weak):
		return Conditional
	case approves:
		return Approves
	}
	return Unclear
}

// A messageState is what the phrases of a message have said so far.
type messageState struct {
	// atClauseStart is true while the clause has had only listed phrases, and verbIsOrder where a verb would be an imperative.
	atClauseStart, verbIsOrder bool
	sentence                   sentenceState
	// strong and weak record the two kinds of approval, conditional a condition or a change, and saysMore any other content.
	strong, weak, conditional, saysMore bool
}

// A sentenceState is what the current sentence says. None of it counts if it turns out to be a question.
type sentenceState struct{ strong, weak, hasTiming, isQuestion bool }

func (m *messageState) addPhrase(kind phraseKind, word string) {
	switch {
	case isBreak(word):
		m.sentence.isQuestion = m.sentence.isQuestion || word == "?"
		if word != "," {
			m.endSentence()
		}
		m.atClauseStart, m.verbIsOrder = true, true
	case kind == filler:
	case kind == conjunction, word == ":":
		m.verbIsOrder = true
	case kind == condition, kind == changeVerb && m.verbIsOrder:
		m.conditional = true
	case kind == timing:
		m.sentence.hasTiming = true
	case kind == question, kind == questionOpener && m.atClauseStart:
		m.sentence.isQuestion = true
	case kind == strongApproval && m.atClauseStart, kind == approvalAnywhere:
		m.sentence.strong = true
	case kind == weakApproval && m.atClauseStart:
		m.sentence.weak = true
	default:
		m.atClauseStart, m.verbIsOrder, m.saysMore = false, false, true
	}
}

func (m *messageState) endSentence() {
	if m.sentence.isQuestion {
		m.saysMore = true
	} else {
		m.strong = m.strong || m.sentence.strong
		m.weak = m.weak || m.sentence.weak
		m.conditional = m.conditional || m.sentence.hasTiming
	}
	m.sentence = sentenceState{}
}

// breaks maps punctuation to the end of a clause, a sentence or a question.
var breaks = map[rune]string{
	',': ",", '，': ",", '、': ",", '—': ",", '–': ",", ';': ".", '；': ".",
	'.': ".", '。': ".", '!': ".", '！': ".", '\n': ".", '…': ".", '?': "?", '？': "?",
}

func isBreak(word string) bool { return word == "," || word == "." || word == "?" }

// split yields the runs of words between the given breaks, each with the break that ends it, or "". It yields no empty run.
func split(words []string, breaks ...string) iter.Seq2[[]string, string] {
	return func(yield func([]string, string) bool) {
		start := 0
		for i, word := range words {
			if slices.Contains(breaks, word) {
				if i > start && !yield(words[start:i], word) {
					return
				}
				start = i + 1
			}
		}
		if start < len(words) {
			yield(words[start:], "")
		}
	}
}

// tokenize returns lower-case words without apostrophes, single Han characters and symbols, colons and breaks.
func tokenize(text string) []string {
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

// A phraseTree is a trie that maps sequences of words to their kind.
type phraseTree struct {
	kind phraseKind
	next map[string]*phraseTree
}

func (t *phraseTree) add(words []string, kind phraseKind) {
	for _, word := range words {
		if t.next == nil {
			t.next = map[string]*phraseTree{}
		}
		if t.next[word] == nil {
			t.next[word] = &phraseTree{}
		}
		t = t.next[word]
	}
	t.kind = kind
}

// longest returns the longest phrase that words begin with, or one unknown word.
func (t *phraseTree) longest(words []string) (kind phraseKind, length int) {
	length = 1
	for i, word := range words {
		if t = t.next[word]; t == nil {
			break
		}
		if t.kind != unknown {
			kind, length = t.kind, i+1
		}
	}
	return kind, length
}
