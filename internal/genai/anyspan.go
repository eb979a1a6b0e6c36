package genai

import (
	"cmp"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/spanmend/spanmend/internal/span"
)

// conversationKeys are the keys that name a conversation, the most telling first.
var conversationKeys = map[string]int{
	"gen_ai.conversation.id": 1, "session.id": 2, "gen_ai.session.id": 3, "langfuse.session.id": 3,
	"gcp.vertex.agent.session_id": 3, "conversation.id": 3,
}

// Applications choose their own keys after these prefixes, and these are the usual choices.
func init() {
	for _, prefix := range []string{"traceloop.association.properties.", "ai.telemetry.metadata.", "ai.settings.context.", langSmithMetadata} {
		for rank, key := range []string{
			"conversation_id", "conversationId", "session_id", "sessionId", "thread_id", "threadId", "chat_id", "chatId",
		} {
			conversationKeys[prefix+key] = 4 + rank
		}
	}
}

// ConversationKeys lists the keys that ConversationID reads, the most telling first.
func ConversationKeys() []string {
	return slices.SortedFunc(maps.Keys(conversationKeys), func(a, b string) int {
		return cmp.Or(conversationKeys[a]-conversationKeys[b], strings.Compare(a, b))
	})
}

// NoConversationPattern matches the texts that ConversationID passes over, for a database that must do the same.
func NoConversationPattern() string {
	quoted := make([]string, len(placeholders))
	for i, placeholder := range placeholders {
		quoted[i] = regexp.QuoteMeta(placeholder)
	}
	return `(?s)^resp_|^(|\*{3,200}|\[Scrubbed due to .{0,183}|` + strings.Join(quoted, "|") + `)$`
}

// NamesConversation reports whether ConversationID reads the attribute with this key. It does not allocate.
func NamesConversation(key string) bool { return conversationRank(key) > 0 }

func conversationRank(key string) int {
	if !strings.HasSuffix(key, "id") && !strings.HasSuffix(key, "Id") {
		return 0
	}
	return conversationKeys[key]
}

// ConversationID returns the conversation or session id on any span, GenAI or not, or "".
func ConversationID(s *span.Span) string { return ConversationValue(s.Attributes).Text() }

// ConversationValue returns the value whose text is the conversation id. It is Empty if there is none.
func ConversationValue(attributes span.Attributes) (id span.Value) {
	best := math.MaxInt
	for i := 0; i < len(attributes) && best > 1; i++ {
		a := &attributes[i]
		if rank := conversationRank(a.Key); rank > 0 && rank < best {
			// A placeholder would join every user's conversation into one, and a response's id would make one of each call.
			if v := a.Value; v.Type != span.Empty && (v.Type != span.String || v.Str != "" && !masks(nil).isPlaceholder(v.Str) && !isResponseID(v.Str)) {
				id, best = v, rank
			}
		}
	}
	return id
}

// isResponseID tells an id of the Responses API. Microsoft's Agent Framework records the previous one as the conversation's.
func isResponseID(id string) bool { return strings.HasPrefix(id, "resp_") }

// SampleRate returns the share of traces that the sampler kept, from the "ot" entry of a W3C trace state.
// It is 0 if the state does not say.
func SampleRate(traceState string) float64 {
	for member := range strings.SplitSeq(traceState, ",") {
		fields, ok := strings.CutPrefix(strings.TrimSpace(member), "ot=")
		if !ok {
			continue
		}
		rate := 0.0
		for field := range strings.SplitSeq(fields, ";") {
			key, value, _ := strings.Cut(field, ":")
			// The threshold is the share rejected, as up to 14 hexadecimal places.
			if threshold, err := strconv.ParseUint(value, 16, 56); key == "th" && err == nil && len(value) <= 14 {
				return math.Ldexp(float64(1<<56-threshold<<(4*(14-len(value)))), -56)
			}
			// The older p-value is the number of halvings; 63 means that the rate is not known.
			if halvings, err := strconv.ParseUint(value, 10, 6); key == "p" && err == nil && halvings < 63 {
				rate = math.Ldexp(1, -int(halvings))
			}
		}
		return rate
	}
	return 0
}
