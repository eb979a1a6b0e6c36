package genai

import (
	"slices"
	"strings"
)

// limitPrefixes is how many histories are kept, and so how many conversations may take turns and each go on from its own.
const limitPrefixes = 128

// To cache a history's messages pays only if histories are being rewritten. They are taken to be when one
// of more than shortHistory bytes extends no other, and so did another within the last rewriteDistance.
const shortHistory, rewriteDistance = 2 << 10, 8

// A historyPrefix is a history with the JSON list that it was read from, less the closing bracket.
// The next call of a conversation usually sends the same bytes and more.
type historyPrefix struct {
	open string
	history
}

// size counts the text, and what was built from it.
func (p *historyPrefix) size() int { return 2*len(p.open) + 256 }

// historyPrefixes holds the latest histories.
type historyPrefixes struct {
	// recent has the last used last.
	recent []*historyPrefix
	bytes  int
	// rewriting counts down from rewriteDistance, after a long history that extended none.
	rewriting int
}

// worthCaching is asked once about each history.
func (c *historyPrefixes) worthCaching(open string, extends bool) (worth bool) {
	if c.rewriting = max(c.rewriting-1, 0); !extends && len(open) > shortHistory {
		worth, c.rewriting = c.rewriting > 0, rewriteDistance
	}
	return worth
}

// take hands over a history that the open list repeats or extends, or returns nil.
func (c *historyPrefixes) take(open string) *historyPrefix {
	for i, p := range slices.Backward(c.recent) {
		if n := len(p.open); (n == len(open) || n < len(open) && open[n] == ',') && strings.HasPrefix(open, p.open) {
			c.recent, c.bytes = slices.Delete(c.recent, i, i+1), c.bytes-p.size()
			return p
		}
	}
	return nil
}

// keep adds a history, and lets go of earlier ones that do not fit in room.
func (c *historyPrefixes) keep(p *historyPrefix, room int) {
	if p.size() > parseCacheBytes {
		return
	}
	c.recent, c.bytes = append(c.recent, p), c.bytes+p.size()
	for c.bytes > max(room, p.size()) || len(c.recent) > limitPrefixes {
		c.bytes -= c.recent[0].size()
		c.recent = slices.Delete(c.recent, 0, 1)
	}
}

// readOpenList reads a JSON list of messages that lacks only its closing bracket. If the list extends
// a recent one, only the new messages are read. For any other text it returns false and sets nothing.
func (r *Reader) readOpenList(open string) bool {
	p, before := r.prefixes.take(open), byte(',')
	skipCache := !r.prefixes.worthCaching(open, p != nil)
	if p == nil {
		p, before = &historyPrefix{history: history{messages: make([]*Message, 0, min(len(open)/256+2, 128))}}, '['
	}
	for text := open[len(p.open):]; text != "" || before == '['; before = ',' {
		var err error
		if text, err = expect(text, before); err == nil {
			text, err = p.addNext(r, text, skipCache)
		}
		if err != nil {
			return false
		}
	}
	// Joining a reply's pieces would overwrite messages that this span's Record holds.
	if p.open = open; p.replyPieces == 0 {
		r.prefixes.keep(p, parseCacheBytes-r.messages.bytes) // The cache comes first, since it also serves histories that are rewritten.
	}
	r.setHistory(new(p.history))
	return true
}
