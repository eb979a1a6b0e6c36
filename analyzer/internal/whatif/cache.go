package whatif

import (
	"time"

	"github.com/spanmend/spanmend/analyzer/internal/ledger"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/internal/judge/digest"
)

// A cacheUse divides a prompt: its first read tokens come from the cache, and the next are written to it.
type cacheUse struct {
	read, written int64
	// forAnHour is the part of written that lasts an hour.
	forAnHour int64
}

// A route is how a call's route caches, as far as that is sure.
type route struct {
	ledger.SureRule
	// chargesWrites is true if a write costs more than plain input, and offersHour if a request may pay for an hour.
	chargesWrites, offersHour bool
}

func (r *replay) routeOf(call *tables.Call, tariff *tables.Tariff, written time.Duration) route {
	rule := r.Rules.Sure(ledger.RouteOf(call), written)
	return route{rule, tariff.CacheWrite > tariff.Input, tariff.CacheWrite1h > tariff.CacheWrite && !rule.Configured}
}

// recordedUse returns a call's own use of the cache, with what the change trims taken out.
func (r *replay) recordedUse(call *tables.Call) (use cacheUse) {
	u := &call.Usage
	moved := func(tokens int64) int64 {
		if !r.trims() || tokens == 0 {
			return tokens
		}
		p := r.recorded.Prefix(call, tokens)
		whole := r.trimmed[p.Preamble] + r.trimmed[p.History]
		if p.Cut == 0 {
			return whole
		}
		cut := r.Segment(p.Cut)
		return whole + int64(float64(p.Tokens)*float64(r.trimmed[p.Cut]-r.trimmed[cut.Follows])/float64(cut.Tokens))
	}
	use.read = moved(u.CacheRead.Value())
	if u.CacheWrite.Value() > 0 {
		use.written = moved(u.CacheRead.Value()+u.CacheWrite.Value()) - use.read
		use.forAnHour = int64(float64(use.written) * float64(u.CacheWrite1h.Value()) / float64(u.CacheWrite.Value()))
	}
	return use
}

// onOtherModel returns what becomes of a call's recorded use of the cache under another route's rules.
func (r *replay) onOtherModel(i int, use cacheUse, from, to route) cacheUse {
	if shorter := to.Lifetime < from.Lifetime || to.offersHour && !from.offersHour; shorter && r.idle(i) > to.Lifetime {
		use.read, use.written = 0, use.written+use.read
	}
	// A route that charges nothing for writes reports none, so the next call's read shows that this one wrote.
	if !from.chargesWrites && (use.read+use.written > 0 || r.readLater[i]) {
		use.written = r.trimmed.Of(&r.Calls[i]) - use.read
	}
	if !to.offersHour {
		use.forAnHour = 0
	}
	return use
}

// within takes out what a route does not cache, since it is too short.
func (use cacheUse) within(to route) cacheUse {
	if use.read < to.Minimum {
		use.read, use.written = 0, use.written+use.read
	}
	if use.read+use.written < to.Minimum || !to.chargesWrites {
		use.written, use.forAnHour = 0, 0
	}
	return use
}

// idle returns the time since the previous call of the thread began, or 0 if there is none.
func (r *replay) idle(i int) time.Duration {
	if previous := r.previous(i); previous != nil {
		return r.Calls[i].Start.Sub(previous.Start)
	}
	return 0
}

// workingUse returns the use of a cache that works. seen is what the call is known to have read.
func (r *replay) workingUse(i int, on route, lifetime time.Duration, seen int64) (use cacheUse) {
	call := &r.Calls[i]
	size := r.trimmed.Of(call)
	if use.read = min(r.readable(i, lifetime), size); on.Step > 0 {
		use.read -= use.read % on.Step
	}
	if r.changedUnseen(i, on) {
		use.read = min(use.read, seen)
	}
	// A read that took place shows a warm cache, unless it needed a longer lifetime than this one.
	if !on.offersHour || r.idle(i) <= lifetime {
		use.read = max(use.read, seen)
	}
	if r.standsAlone[i] {
		size = r.trimmed[call.Preamble]
	}
	use.written = max(size-use.read, 0)
	if use = use.within(on); on.offersHour && lifetime == longLifetime {
		use.forAnHour = use.written
	}
	return use
}

// readable returns the longest prefix of a call's prompt that an earlier call has left in the cache.
func (r *replay) readable(i int, lifetime time.Duration) int64 {
	call, key := &r.Calls[i], r.keys[i]
	if previous := r.previous(i); previous != nil && previous.Timed() && r.idle(i) <= lifetime && r.keys[call.Prefix.Previous.Value()].whole == key.whole {
		common := r.commonSegment(call.History, previous.History)
		if extends := common == previous.History && r.recorded.Of(previous) > 0; extends || r.stable.has(tables.MessagesChanged) && editsInPlace(call, previous) {
			return r.trimmed.Of(previous)
		}
		if common != 0 || !call.Prefix.Messages.Known() {
			return max(r.trimmed[call.Preamble]+r.trimmed[common], r.sharedWithOthers(call, key, lifetime))
		}
	}
	return r.sharedWithOthers(call, key, lifetime)
}

// sharedWithOthers returns the longest prefix of a call's prompt that is in the cache as a whole prompt, a preamble or a list of tools.
func (r *replay) sharedWithOthers(call *tables.Call, key preambleKey, lifetime time.Duration) int64 {
	for n, tried := call.History, 0; n != 0 && tried < lookBack; n, tried = r.Segment(n).Follows, tried+1 {
		if hash := r.Segment(n).Hash; hash != 0 {
			// The other call's count of this prefix is exact, where this one's may be an estimate.
			if other, alive := r.index.latest(digest.Mix(key.whole, hash), call, lifetime); alive {
				return int64(other.tokens) - (r.recorded.Totals[call.Preamble] + r.recorded.Totals[n]) + (r.trimmed[call.Preamble] + r.trimmed[n])
			}
		}
	}
	if whole := shareable(r.Conversation, call); r.sharesPreamble(call, key.whole, whole, lifetime) {
		return r.trimmed[whole]
	}
	if tools := inPreamble(r.Conversation, call, tables.FromTools); r.sharesPreamble(call, key.tools, tools, lifetime) {
		return r.trimmed[tools]
	}
	return 0
}

// sharesPreamble reports whether a call's preamble is in the cache, up to a segment.
// No key covers tools that were not recorded, so those are taken to be shared only if the two sizes are within a tenth.
func (r *replay) sharesPreamble(call *tables.Call, key uint64, upTo tables.SegmentNumber, lifetime time.Duration) bool {
	other, alive := r.index.latest(key, call, lifetime)
	own, theirs := r.recorded.Totals[upTo], int64(other.tokens)
	return alive && (call.ToolsHash != 0 || 10*max(own-theirs, theirs-own) <= own)
}

// changedUnseen reports whether a call's recorded read is all that it could have read. That is so where its prompt
// was not recorded and the call before had just used the cache, since a miss then shows a change that nothing else does.
func (r *replay) changedUnseen(i int, on route) bool {
	call, previous := &r.Calls[i], r.previous(i)
	if previous == nil || call.Prefix.Messages.Known() || !call.Usage.CacheRead.Known() || r.stable.has(call.Prefix.Change) {
		return false
	}
	return previous.UsedCache() && r.idle(i) <= on.Lifetime
}

// commonSegment returns the last segment that two chains share, or 0.
func (r *replay) commonSegment(a, b tables.SegmentNumber) tables.SegmentNumber {
	for a != b {
		a, b = min(a, b), r.Segment(max(a, b)).Follows
	}
	return a
}

// editsInPlace reports whether a call changed an earlier message, and yet dropped none.
func editsInPlace(call, previous *tables.Call) bool {
	return call.Prefix.Change == tables.MessagesChanged && call.Flags&digest.CarriesHistory != 0 &&
		call.Prefix.Messages.Value() > previous.Prefix.Messages.Value() && call.Usage.Input.Value() > previous.Usage.Input.Value()
}
