package leak

import "strings"

const (
	functionsPrefix = "functions."
	harmonyStart    = "<|start|>assistant"
	// harmonyParts is more than the tags and words of any header.
	harmonyParts = 12
)

var (
	harmonyTags  = map[string]bool{"start": true, "channel": true, "constrain": true}
	harmonyWords = map[string]bool{"assistant": true, "commentary": true, "analysis": true, "json": true, "code": true, "assistantcommentary": true}
)

// readHarmony reads a message whose header names a recipient, before or after
// the channel: <|channel|>commentary to=functions.NAME <|constrain|>json<|message|>JSON.
func readHarmony(c *cursor) bool {
	var recipient string
	tagged := false
	for range harmonyParts {
		t, isTag := c.tag()
		switch start := c.at; {
		case isTag && t.opens("message"):
			c.at = t.end
			return recipient != "" && c.arguments(strings.TrimPrefix(recipient, functionsPrefix))
		case isTag && harmonyTags[t.name]:
			c.at, tagged = t.end, true
		case c.take("to="):
			recipient = c.name()
		case !harmonyWords[c.name()]:
			c.at = start
			return c.unfinishedHeader(recipient, tagged)
		}
		c.space()
	}
	return false
}

// recipientBefore returns the offset of a recipient that stands in the word before
// the one at start, as where a server dropped the header's tokens. Otherwise it returns start.
func recipientBefore(text string, floor, start int) int {
	from := max(floor, start-limitName)
	header := text[from:start]
	if at := strings.LastIndex(header, "to="+functionsPrefix); at >= 0 && strings.Count(header[at:], " ") == 1 {
		return from + at
	}
	return start
}

// unfinishedHeader reads on where a header has no <|message|>, because it was cut or a server dropped the token.
func (c *cursor) unfinishedHeader(recipient string, tagged bool) bool {
	name, isFunction := strings.CutPrefix(recipient, functionsPrefix)
	switch {
	case !isFunction:
		return false
	case c.peek() == '{':
		return c.arguments(name)
	case tagged:
		c.marked = true
		return c.fail(name, c.stuck())
	}
	return false
}
