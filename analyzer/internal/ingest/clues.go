package ingest

import (
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/spanmend/spanmend/analyzer/internal/archive/format"
	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/internal/lazy"
	"github.com/spanmend/spanmend/internal/span"
)

// A counter is what a token count is of, as far as its key tells.
type counter uint8

const (
	notTokens counter = iota
	inputTokens
	outputTokens
	cacheReadTokens
	cacheWriteTokens
	otherTokens
	counters
)

// clues are the signs of a model's use that a span's keys give, whatever its dialect.
type clues struct {
	scope, name string
	// tokens has the largest count of each kind, and keys the attribute that held it.
	tokens [counters]int64
	keys   [counters]string
	// modelKey is an attribute that names a language model, or "".
	modelKey string
	// summary is true for a span that stands for a whole trace.
	summary bool
	// block is true for a call's span that may hold only one block of a reply.
	block bool
}

// limitClueText is the most bytes of a name that are kept, and limitUsageText of a value that is searched for counts.
const limitClueText, limitUsageText = 200, 4096

// A clueFinder finds clues in spans. It is for one goroutine at a time.
type clueFinder struct {
	// meanings saves reading a key again. It is emptied when it reaches limitMeanings.
	meanings map[string]meaning
	// recent is a quicker way to the meanings of the latest keys, by a few of their letters.
	recent [256]struct {
		key string
		meaning
	}
	// modelKey and model are the latest attribute that named a language model.
	modelKey, model string
}

const limitMeanings = 1 << 14

// A meaning is what a key says about its value.
type meaning struct {
	counter counter
	// holdsUsage is true if the value may be an object of counts.
	holdsUsage bool
	// namesModel is true if the value is a model's name, and ofGenAI if that is surely a generative one.
	namesModel, ofGenAI bool
}

// find returns the clues on a span that its digest, which may be nil, does not account for; or nil.
func (f *clueFinder) find(s *span.Span, d *digest.Digest) *clues {
	c := f.inSpan(s, d)
	c.block = d != nil && d.Kind == genai.ModelCall && genai.MayBeOneBlock(s.Name, &d.Call.Usage)
	switch {
	case c == clues{}:
		return nil
	case c.summary, c.block:
	case d != nil && d.Call != nil && (d.Kind != genai.Other || d.Call.Usage.Output.Value() > 0):
		if c.unreadKey(&d.Call.Usage) == "" {
			return nil
		}
	case c.tokens[outputTokens] == 0 && (genai.GeneratesNothing(s.Name) || d != nil && genai.GeneratesNothing(d.Operation+" "+d.Model())):
		return nil
	case d != nil && (d.Failed && d.Kind == genai.Container || d.Kind == genai.ToolRun || d.Kind == genai.Retrieval || d.Kind == genai.Memory ||
		genai.InheritsModel(d.Dialect, d.Operation)):
		// An agent may fail before its first call, and a tool, a search or a chain may inherit its agent's model.
		if c.modelKey = ""; c.tokenKey() == "" {
			return nil
		}
	}
	c.scope, c.name = s.ScopeName, s.Name
	for _, text := range []*string{&c.scope, &c.name} {
		*text = strings.Clone(strings.ToValidUTF8((*text)[:min(len(*text), limitClueText)], ""))
	}
	return new(c)
}

// inSpan returns all clues on a span. Estimates are of no tokens that a model was billed for.
func (f *clueFinder) inSpan(s *span.Span, d *digest.Digest) clues {
	var c clues
	if c.summary = d == nil && s.Attributes.Get(format.TraceSummaryKey).Type != span.Empty; !c.summary {
		f.search(&c, s.Attributes)
	}
	for i := range s.Events {
		f.search(&c, s.Events[i].Attributes)
	}
	if c.tokenKey() != "" && s.Attributes.Get(genai.EstimatedKey).Text() == "true" {
		c = clues{modelKey: c.modelKey}
	}
	return c
}

func (f *clueFinder) search(c *clues, attributes span.Attributes) {
	for i := range attributes {
		key, value := attributes[i].Key, &attributes[i].Value
		m := f.meaningOfAttribute(key)
		if m == (meaning{}) {
			continue
		}
		n, isNumber := value.Integer()
		switch {
		case isNumber:
			c.add(m.counter, n, key)
		case m.namesModel && value.Type == span.String && c.modelKey == "" && (value.Str == f.model && key == f.modelKey || isLanguageModel(value.Str, m.ofGenAI)):
			c.modelKey, f.modelKey, f.model = key, key, value.Str
		case m.holdsUsage && len(value.Str) <= limitUsageText:
			for name, n := range numberedMembers(value.Text()) {
				c.add(f.meaningOf("usage."+name).counter, n, key)
			}
		}
	}
}

func (c *clues) add(kind counter, n int64, key string) {
	if kind != notTokens && n > c.tokens[kind] {
		c.tokens[kind], c.keys[kind] = n, key
	}
}

// tokenKey returns an attribute with a token count, or "".
func (c *clues) tokenKey() string {
	for _, key := range c.keys {
		if key != "" {
			return key
		}
	}
	return ""
}

// unreadKey returns an attribute with a kind of token of which the usage has none, or "".
func (c *clues) unreadKey(u *genai.Usage) string {
	input := u.LeastInput().Value()
	for kind, read := range [...]int64{
		inputTokens: input, outputTokens: u.Output.Value(), cacheReadTokens: u.CacheRead.Value(), cacheWriteTokens: u.CacheWrite.Value(),
		otherTokens: input + u.Output.Value(),
	} {
		// Cohere's cached tokens may be of those that it adds to a prompt and does not bill.
		unbilled := counter(kind) == cacheReadTokens && u.Prompt.Value() > input
		if read == 0 && c.tokens[kind] > 0 && !unbilled {
			return c.keys[kind]
		}
	}
	return ""
}

// mayBeClue is a quick test that rules out most keys. The processor's own attributes only repeat others,
// and those of a Langfuse trace are not about the span that carries them.
func mayBeClue(key string) bool {
	for i := range len(key) - 4 {
		switch rest := key[i:]; rest[0] | 0x20 {
		case 't', 'u', 'm':
			if rest[4]|0x20 == 'n' || rest[4]|0x20 == 'e' || rest[4]|0x20 == 'l' {
				if word := rest[:5]; strings.EqualFold(word, "token") || strings.EqualFold(word, "usage") || strings.EqualFold(word, "model") {
					return !strings.HasPrefix(key, "repair.") && !strings.HasPrefix(key, "langfuse.trace.")
				}
			}
		}
	}
	return false
}

func (f *clueFinder) meaningOfAttribute(key string) meaning {
	if key == "" || len(key) > limitClueText {
		return meaning{}
	}
	recent := &f.recent[uint8(31*len(key))+7*key[len(key)/2]+3*key[len(key)*7/8]+key[len(key)-1]]
	if recent.key != key {
		if recent.key, recent.meaning = key, (meaning{}); mayBeClue(key) {
			recent.meaning = f.meaningOf(key)
		}
	}
	return recent.meaning
}

func (f *clueFinder) meaningOf(key string) meaning {
	m, known := f.meanings[key]
	if !known {
		if f.meanings == nil || len(f.meanings) >= limitMeanings {
			f.meanings = map[string]meaning{}
		}
		m = readKey(key)
		f.meanings[key] = m
	}
	return m
}

var keyWord = lazy.Regexp(`[A-Z]?[a-z]+|[A-Z]+`)

// readKey tells a key's meaning from its words, in any spelling.
func readKey(key string) (m meaning) {
	words := keyWord().FindAllString(key, -1)
	for i := range words {
		words[i] = strings.ToLower(words[i])
	}
	has := func(list string) bool {
		return slices.ContainsFunc(strings.Fields(list), func(word string) bool { return slices.Contains(words, word) })
	}
	joined := strings.Join(words, " ")
	m.namesModel = slices.ContainsFunc([]string{"model", "model name", "model id"}, func(end string) bool { return strings.HasSuffix(" "+joined, " "+end) }) &&
		!has("embedding embed reranker default fallback")
	m.ofGenAI = has("llm genai") || strings.HasPrefix(joined, "gen ai ")
	// These count no tokens that a model was billed for.
	if has("max min limit limits ratelimit budget quota remaining estimate estimated threshold window per time latency ms seconds ttl " +
		"cost price usd id expires auth bytes memory cpu disk") {
		return m
	}
	m.holdsUsage = has("usage") || has("token") && has("count counts") || strings.HasSuffix(joined, "tokens")
	ofTokens, cached := has("token tokens"), has("cache cached") && !has("no non miss")
	switch {
	case !ofTokens && !has("usage"):
	case cached && has("write writes creation creations created"):
		m.counter = cacheWriteTokens
	case cached && (ofTokens || has("read")):
		m.counter = cacheReadTokens
	case has("output completion completions candidates generated") || ofTokens && has("out"):
		m.counter = outputTokens
	case has("input prompt") || ofTokens && has("in"):
		m.counter = inputTokens
	case ofTokens && (has("usage total used reasoning thinking thoughts") || m.ofGenAI):
		m.counter = otherTokens
	}
	return m
}

var languageModel = lazy.Regexp(`(?i)(?:^|[^a-z])(?:gpt|claude|gemini|gemma|llama|mistral|mixtral|deepseek|qwen|grok|kimi|glm|command-[ra]|nova-(?:micro|lite|pro|premier)|o[134](?:-mini|-pro|-20|$))`)

// isLanguageModel reports whether a model's name is that of one that writes replies. Under
// a key that any software may use, as for a device's model, only the known families count.
func isLanguageModel(name string, ofGenAI bool) bool {
	return name != "" && len(name) <= limitClueText && !genai.GeneratesNothing(name) && (ofGenAI || languageModel().MatchString(name))
}

// numberedMembers yields the members with a whole number in an object of any depth, in JSON or as Python prints it.
func numberedMembers(text string) func(yield func(string, int64) bool) {
	return func(yield func(string, int64) bool) {
		for field := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune(",{}()[]", r) }) {
			if at := strings.IndexAny(field, ":="); at > 0 {
				n, err := strconv.ParseInt(strings.TrimSpace(field[at+1:]), 10, 64)
				if err == nil && n > 0 && !yield(strings.TrimFunc(field[:at], func(r rune) bool { return !unicode.IsLetter(r) }), n) {
					return
				}
			}
		}
	}
}
