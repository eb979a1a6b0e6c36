package timeline

import (
	"slices"

	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge/digest"
)

// runsWithoutCalls is how many tool runs it takes to believe that an application records no model calls.
const runsWithoutCalls = 16

// Habits is what an application's spans have shown so far. A conversation's first arrivals may be from its
// middle, and look just like its beginning unless this is known. The zero Habits has seen no span.
type Habits struct {
	// runs counts tool runs, up to runsWithoutCalls.
	runs uint8
	// calls is true once a model call has come, and reusesIDs once one has shown two steps with the same id.
	calls, reusesIDs bool
}

// With returns the habits once a further span has been seen.
func (h Habits) With(d *digest.Digest) Habits {
	switch d.Kind {
	case genai.ModelCall:
		h.calls, h.reusesIDs = true, h.reusesIDs || repeatsID(d)
	case genai.ToolRun:
		h.runs = min(h.runs+1, runsWithoutCalls)
	}
	return h
}

// ExpectsCalls reports whether a tool run that has a call id, and no call before it, may have overtaken that call.
func (h Habits) ExpectsCalls() bool { return h.calls || h.runs < runsWithoutCalls }

// repeatsID reports whether two of a call's steps have one id, as when a provider numbers each reply's calls from 0.
func repeatsID(d *digest.Digest) bool {
	ids := make([]uint32, 0, 32)
	for i := range d.Steps {
		if id := d.Steps[i].ID; id != 0 {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return len(slices.Compact(ids)) < len(ids)
}
