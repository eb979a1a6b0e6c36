package genai

import (
	"strings"

	"github.com/spanmend/spanmend/internal/lazy"
)

// quoting is what may stand around a key or a value, at any depth of escaping.
const quoting = `\"' ` + "\t\r\n"

var (
	// objectOpening begins JSON, server-sent events, or an object as Python prints it.
	objectOpening = lazy.Regexp(`^(\{|\[\s*([\[{"']|[A-Z]\w*\()|data: ?\{|[A-Z]\w*\(|\w+=[^ =])`)
	// objectAddress is what Python and JavaScript print for an object that they cannot show.
	objectAddress = lazy.Regexp(`^(\[object \w+\]|<[\w. <>]+ at 0x[\da-fA-F]+>)$`)
)

// wrapperMarks are the members by which a provider's or a framework's response object is told from a model's own
// JSON. Each is a key, with a test of the text from its value on. A call that a model writes as text has none of them.
var wrapperMarks = []struct {
	key   string
	marks func(value string) bool
}{
	{"role", begins(`assistant[\\"']`)},
	{"parts", begins(`\[\s*\{[\s\\"']*text[\\"']`)},
	{"type", begins(`output_text|AIMessage|ChatGeneration|ai[\s\\"',]+(data|content)[\\"']`)},
	{"content", begins(`\[\s*\{[\s\\"']*type[\s\\"':]+text[\\"']|(null|None)[\s\\"',]+tool_calls`)},
	{"choices", begins(`\[\s*\{[\s\\"']*(message|delta)[\\"']`)},
	{"finish_reason", isFinish},
	{"finishReason", isFinish},
	{"stop_reason", isFinish},
	{"stopReason", isFinish},
	{"done_reason", isFinish},
	{"lc", begins(`1,`)},
	{"additional_kwargs", begins(`\{`)},
	{"generations", begins(`\[\s*\[`)},
}

func begins(pattern string) func(string) bool {
	compiled := lazy.Regexp(`^(?:` + pattern + `)`)
	return func(value string) bool { return compiled().MatchString(value) }
}

func isFinish(value string) bool {
	end := strings.IndexAny(value, quoting+",:})")
	return end > 0 && FinishOf(strings.TrimPrefix(value[:end], "<")) != FinishOther
}

// isWrapper reports whether text is a whole response or message object, in JSON or as Python prints it, and not what
// the model wrote. A key that schema names is one that the model was asked for.
func isWrapper(text, schema string) bool {
	text = strings.TrimSpace(text)
	if text == "" || !strings.ContainsAny(text[len(text)-1:], `}])"'>`) {
		return false
	}
	if !objectOpening().MatchString(text) {
		return objectAddress().MatchString(text)
	}
	for _, mark := range wrapperMarks {
		if hasMemberText(text, mark.key, mark.marks) && !strings.Contains(schema, `"`+mark.key+`"`) {
			return true
		}
	}
	return false
}

// hasMemberText finds a member such as "key": "value" or key='value'.
func hasMemberText(text, key string, marks func(value string) bool) bool {
	for {
		before, after, found := strings.Cut(text, key)
		if !found {
			return false
		}
		text = strings.TrimLeft(after, quoting)
		opens := before == "" || strings.ContainsAny(before[len(before)-1:], quoting+"(")
		if opens && (strings.HasPrefix(text, ":") && text != after || strings.HasPrefix(after, "=")) && marks(strings.TrimLeft(text[1:], quoting)) {
			return true
		}
	}
}
