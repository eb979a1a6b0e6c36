package genai

import (
	"regexp"
	"strings"
	"testing"

	"github.com/spanmend/spanmend/internal/span"
)

func TestThePatternMatchesTheIDsThatArePassedOver(t *testing.T) {
	pattern := regexp.MustCompile(NoConversationPattern())
	texts := []string{"", "c1", "resp_1", "a resp_1", "**", "***", "***1", strings.Repeat("*", 201), "[Scrubbed due to 'a\nb']", "[1]", "<a>", "REDACTED-1"}
	for _, text := range append(texts, placeholders...) {
		id := ConversationValue(span.Attributes{{Key: "session.id", Value: span.StringValue(text)}})
		if passedOver := id.Type == span.Empty; pattern.MatchString(text) != passedOver {
			t.Errorf("%q is passed over = %t, but the pattern says otherwise", text, passedOver)
		}
	}
}
