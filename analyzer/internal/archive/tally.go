package archive

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/spanmend/spanmend/analyzer/internal/archive/format"
	"github.com/spanmend/spanmend/analyzer/internal/archive/frame"
)

// limitDamageListed is how many damaged places of one file are listed. One more entry sums up the rest.
const limitDamageListed = 1_000

// A tally is what the workers have found in one file.
type tally struct {
	mutex                sync.Mutex
	spans, logs, metrics int64
	// recognized is true if a damaged record was in a known format.
	recognized bool
	// damage holds the first damaged places. unlisted sums up the others, and unlistedCount counts them.
	damage        []Damage
	unlisted      Damage
	unlistedCount int64
	// description says what the first record in no known format is, and describedAt is its offset.
	description *frame.UnknownError
	describedAt int64
}

func (t *tally) addBatch(b *format.Batch) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.spans += int64(len(b.Spans))
	t.logs += int64(len(b.Logs))
	if b.Metrics {
		t.metrics++
	}
}

func (t *tally) addDamage(r format.Record, cause error, kept Kept) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	foreign := errors.Is(cause, format.ErrForeign)
	t.recognized = t.recognized || r.Recognized || r.Form == format.JSON && !foreign
	if foreign && (t.description == nil || r.Offset < t.describedAt) {
		t.description, t.describedAt = frame.Describe(r.Data), r.Offset
	}
	t.damage = append(t.damage, Damage{Line: r.Line, Offset: r.Offset, BytesLost: r.Size, Problem: cause.Error(), Kept: kept})
	if len(t.damage) >= 2*limitDamageListed {
		t.trim()
	}
}

// trim sorts the damage and sums up what is past the limit.
func (t *tally) trim() {
	slices.SortFunc(t.damage, byPlace)
	listed := min(len(t.damage), limitDamageListed)
	for _, d := range t.damage[listed:] {
		if t.unlistedCount == 0 || d.Offset < t.unlisted.Offset {
			t.unlisted.Line, t.unlisted.Offset = d.Line, d.Offset
		}
		t.unlisted.BytesLost += d.BytesLost
		t.unlisted.Add(d.Kept)
		t.unlistedCount++
	}
	t.damage = t.damage[:listed]
}

func byPlace(a, b Damage) int {
	return cmp.Or(cmp.Compare(a.Offset, b.Offset), cmp.Compare(a.BytesLost, b.BytesLost), strings.Compare(a.Problem, b.Problem))
}

// listDamage lists a finished file's damage. A corrupt stretch of its compression is listed with the record that it cut.
func (t *tally) listDamage(file string, corrupt []frame.Corruption) []Damage {
	t.trim()
	list, ofRecords := t.damage, len(t.damage)
	for _, c := range corrupt {
		cut := slices.IndexFunc(t.damage[:ofRecords], func(d Damage) bool { return d.Offset <= c.Offset && c.Offset <= d.Offset+d.BytesLost })
		if cut >= 0 {
			list[cut].Problem += "; " + c.Problem
			list[cut].BytesLost += c.Size
		} else {
			list = append(list, Damage{Offset: c.Offset, BytesLost: c.Size, Problem: c.Problem})
		}
	}
	if t.unlistedCount > 0 {
		t.unlisted.Problem = fmt.Sprintf("%d more damaged places from here on", t.unlistedCount)
		list = append(list, t.unlisted)
	}
	slices.SortFunc(list, byPlace)
	for i := range list {
		list[i].File = file
	}
	return list
}
