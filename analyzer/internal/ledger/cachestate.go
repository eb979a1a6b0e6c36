package ledger

import (
	"fmt"

	"github.com/spanmend/spanmend/analyzer/internal/report"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/internal/count"
)

// A CacheState says whether prompts are cached.
type CacheState string

// The states.
const (
	Working        CacheState = "working"
	NotCaching     CacheState = "not-caching"
	PrefixUnstable CacheState = "prefix-unstable"
	NotReported    CacheState = "not-reported"
	Undetermined   CacheState = "undetermined"
)

// nearZero is the divisor for "almost none": under a tenth of what could have been read, or have hit.
const nearZero = 10

// Cache is a state with the evidence for it, as a sentence and as counts.
type Cache struct {
	State    CacheState    `json:"cache_state"`
	Sentence string        `json:"cache_evidence"`
	Evidence CacheEvidence `json:"cache_counts"`
}

// CacheEvidence counts what calls show about the cache.
type CacheEvidence struct {
	// Reporting counts the calls that report cache reads. Compared of those follow a call whose input is known.
	Reporting int64 `json:"reporting_calls"`
	Compared  int64 `json:"compared_calls"`
	Hits      int64 `json:"hits"`
	// Changed counts the misses on a changed prefix that was long enough to cache.
	Changed int64 `json:"misses_on_changed_prefix"`
	// Fair counts the compared calls whose prefix was identical, surely long enough and surely recent.
	// They read FairRead of FairTokens, and the longest such prefix had LongestPrefix bytes.
	Fair          int64 `json:"fair_tests"`
	FairRead      int64 `json:"fair_test_read_tokens"`
	FairTokens    int64 `json:"fair_test_prefix_tokens"`
	LongestPrefix int64 `json:"longest_identical_prefix_bytes"`

	writes count.Count
	// warmStarts counts the first calls of threads that read at least half of their own input.
	warmStarts int64
	// The misses that show nothing about the route, by cause.
	short, expired, notObservable, otherModel int64
	// firstChange says where the first changed prefix differed.
	firstChange string
}

// CacheOf returns a conversation's cache state, and for each of its calls the miss, or nil.
func CacheOf(c *tables.Conversation, rules *CacheRules) (CacheState, []*Miss) {
	var evidence CacheEvidence
	steps := stepsOf(c, rules)
	misses := make([]*Miss, len(steps))
	for i := range steps {
		evidence.add(&steps[i])
		misses[i] = steps[i].miss
	}
	return evidence.conclude().State, misses
}

func (e *CacheEvidence) add(s *step) {
	read := s.Sent().CacheRead
	if e.writes = e.writes.Plus(s.Usage.CacheWrite); s.Usage.CacheRead.Known() {
		e.Reporting++
	}
	if !s.comparable() {
		if s.input() > 0 && !s.Usage.Estimated() && 2*read.Value() >= s.input() {
			e.warmStarts++
		}
		return
	}
	e.Compared++
	if s.shouldHit() {
		e.Fair++
		e.FairRead += read.Value()
		e.FairTokens += s.previousInput()
		e.LongestPrefix = max(e.LongestPrefix, s.Prefix.SharedBytes.Value())
	}
	switch {
	case s.miss == nil:
		e.Hits++
	case s.miss.Cause == BelowMinimum || s.tooShort():
		e.short++
	case s.miss.Cause.PrefixChanged():
		if e.Changed++; e.firstChange == "" {
			e.firstChange = s.miss.Detail
		}
	case s.miss.Cause == Expired:
		e.expired++
	case s.miss.Cause == NotObservable:
		e.notObservable++
	case s.miss.Cause == ModelChanged:
		e.otherModel++
	}
}

// shouldHit reports whether a route that caches should have hit on this call.
func (s *step) shouldHit() bool {
	if s.miss != nil {
		return s.miss.Cause == Unexplained
	}
	return s.Prefix.Change == tables.Extends
}

func (e *CacheEvidence) conclude() Cache {
	cache := Cache{Evidence: *e}
	switch {
	case e.Reporting == 0:
		cache.State, cache.Sentence = NotReported, "no call reports cache reads"
	case e.Fair > 0 && e.writes.Value() == 0 && nearZero*e.FairRead < e.FairTokens && nearZero*e.Hits < e.Compared:
		writes := "cacheWrite always 0"
		if !e.writes.Known() {
			writes = "cacheWrite not reported"
		}
		cache.State, cache.Sentence = NotCaching, fmt.Sprintf("%s with a %s-byte identical prefix; %s read %s of %s tokens",
			writes, report.Number(e.LongestPrefix), report.Plural(e.Fair, "call"), report.Number(e.FairRead), report.Number(e.FairTokens))
	case e.Changed > e.Hits:
		cache.State, cache.Sentence = PrefixUnstable, fmt.Sprintf("%s missed on a changed prefix, first in %s", e.outOfCompared(e.Changed), e.firstChange)
	case e.Hits > 0:
		cache.State, cache.Sentence = Working, e.outOfCompared(e.Hits)+" read at least half of the previous input"
	default:
		cache.State, cache.Sentence = Undetermined, e.whyUndetermined()
	}
	return cache
}

// concludeForRoute is conclude for all calls of a route. If none follows another, reads of what other conversations cached are proof too.
func (e *CacheEvidence) concludeForRoute() Cache {
	cache := e.conclude()
	if e.Compared == 0 && e.warmStarts > 1 {
		cache.State, cache.Sentence = Working, report.Plural(e.warmStarts, "opening call")+" read at least half of their input"
	}
	return cache
}

func (e *CacheEvidence) outOfCompared(n int64) string {
	return report.Number(n) + " of " + report.Plural(e.Compared, "follow-up call")
}

// whyUndetermined names the commonest reason why the misses prove nothing.
func (e *CacheEvidence) whyUndetermined() string {
	sentence, most := "no call follows another in its thread with both counts known", int64(0)
	consider := func(calls int64, reason string) {
		if calls > most {
			sentence, most = e.outOfCompared(calls)+" "+reason, calls
		}
	}
	consider(e.Fair, "missed on an identical prefix, though the route reports cache use")
	consider(e.short, "followed a prompt that may be too short to cache")
	consider(e.notObservable, "missed without content, without times or across a gap")
	consider(e.expired, "came after the entry may have expired")
	consider(e.otherModel, "went to another model")
	return sentence
}

var stateTones = map[CacheState]report.Tone{Working: report.Good, NotCaching: report.Bad, PrefixUnstable: report.Bad, NotReported: report.Quiet}

func (s CacheState) cell() report.Cell {
	return report.Cell{Text: string(s), Tone: stateTones[s], ID: true}
}
