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
			return recipient != "" && c.addJSONCall(strings.TrimPrefix(recipient, functionsPrefix))
		case isTag && harmonyTags[t.name]:
			c.at, tagged = t.end, true
		case c.take("to="):
			recipient = c.name()
		case !harmonyWords[c.name()]:
			c.at = start
			return c.readUnfinishedHeader(recipient, tagged)
		}
		c.skipSpace()
	}
	return false
}

// recipientBefore returns the offset of a recipient that stands in the word before
// the one at start, as where a server dropped the header's tokens. Otherwise it returns start.
func recipientBefore(text string, proseStart, start int) int {
	from := max(proseStart, start-limitName)
	header := text[from:start]
	if at := strings.LastIndex(header, "to="+functionsPrefix); at >= 0 && strings.Count(header[at:], " ") == 1 {
		return from + at
	}
	return start
}

// readUnfinishedHeader reads on where a header has no <|message|>, because it was cut or a server dropped the token.
func (c *cursor) readUnfinishedHeader(recipient string, tagged bool) bool {
	name, isFunction := strings.CutPrefix(recipient, functionsPrefix)
	switch {
	case !isFunction:
		return false
	case c.peek() == '{':
		return c.addJSONCall(name)
	case tagged:
		c.marked = true
		return c.addBroken(name, c.faultHere())
	}
	return false
}
