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

// nearZero is the divisor of "near 0": under a tenth of what could have been read.
const nearZero = 10

// Cache is a state with its grounds.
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
	short, expired, unseen, otherModel int64
	// change says where the first changed prefix differed.
	change string
}

func (e *CacheEvidence) add(s *step) {
	read := s.Usage.CacheRead
	if e.writes = e.writes.Plus(s.Usage.CacheWrite); read.Known() {
		e.Reporting++
	}
	if !s.comparable() {
		if s.input() > 0 && 2*read.Value() >= s.input() {
			e.warmStarts++
		}
		return
	}
	e.Compared++
	if s.fair() {
		e.Fair++
		e.FairRead += read.Value()
		e.FairTokens += s.previous.input()
		e.LongestPrefix = max(e.LongestPrefix, s.Prefix.SharedBytes.Value())
	}
	switch {
	case s.miss == nil:
		e.Hits++
	case s.miss.Cause == BelowMinimum || s.tooShort():
		e.short++
	case s.miss.Cause.PrefixChanged():
		if e.Changed++; e.change == "" {
			e.change = s.miss.Detail
		}
	case s.miss.Cause == Expired:
		e.expired++
	case s.miss.Cause == NotObservable:
		e.unseen++
	case s.miss.Cause == ModelChanged:
		e.otherModel++
	}
}

// fair reports whether a route that caches should have hit on this call.
func (s *step) fair() bool {
	if s.miss != nil {
		return s.miss.Cause == Unexplained
	}
	return s.Prefix.Change == tables.Extends
}

func (e *CacheEvidence) judge() Cache {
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
			writes, number(e.LongestPrefix), report.Plural(e.Fair, "call"), number(e.FairRead), number(e.FairTokens))
	case e.Changed > e.Hits:
		cache.State, cache.Sentence = PrefixUnstable, fmt.Sprintf("%s missed on a changed prefix, first in %s", e.outOfCompared(e.Changed), e.change)
	case e.Hits > 0:
		cache.State, cache.Sentence = Working, e.outOfCompared(e.Hits)+" read at least half of the previous input"
	default:
		cache.State, cache.Sentence = Undetermined, e.doubt()
	}
	return cache
}

// judgeRoute also takes reads that other conversations left as proof, where no call follows another.
func (e *CacheEvidence) judgeRoute() Cache {
	cache := e.judge()
	if e.Compared == 0 && e.warmStarts > 1 {
		cache.State, cache.Sentence = Working, report.Plural(e.warmStarts, "opening call")+" read at least half of their input"
	}
	return cache
}

func (e *CacheEvidence) outOfCompared(n int64) string {
	return number(n) + " of " + report.Plural(e.Compared, "follow-up call")
}

// doubt names the commonest reason why the misses prove nothing.
func (e *CacheEvidence) doubt() string {
	sentence, most := "no call follows another in its thread with both counts reported", int64(0)
	for _, reason := range []struct {
		calls int64
		text  string
	}{
		{e.Fair, "missed on an identical prefix, though the route reports cache use"},
		{e.short, "followed a prompt that may be too short to cache"},
		{e.unseen, "missed without content or across a gap"},
		{e.expired, "came after the entry may have expired"},
		{e.otherModel, "went to another model"},
	} {
		if reason.calls > most {
			sentence, most = e.outOfCompared(reason.calls)+" "+reason.text, reason.calls
		}
	}
	return sentence
}
