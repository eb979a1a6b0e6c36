package passes_test

import (
	"unsafe"

	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/internal/judge/pass"
	"github.com/spanmend/spanmend/internal/judge/passes"
	"github.com/spanmend/spanmend/internal/judge/timeline"
	"github.com/spanmend/spanmend/layers"
)

// This file is a whole layer, and a model for a new one. It rejects a call whose
// temperature is not that of the call before it in the same agent's thread.

var temperatureLayer = passes.Layer{
	Name: "temperature",
	New:  func(*passes.Config) (pass.Pass, error) { return temperaturePass{}, nil },
}

type temperaturePass struct{}

// temperatureNote carries a call's temperature from Check to Fold.
type temperatureNote struct {
	digest.IsNote
	value string
}

// temperatureState is what the layer keeps of a thread.
type temperatureState struct {
	previous string
	afterGap bool
}

func (t *temperatureState) Size() int { return int(unsafe.Sizeof(*t)) + len(t.previous) }

func (t *temperatureState) Gap(timeline.Gap) { *t = temperatureState{afterGap: true} }

func (temperaturePass) Check(s *pass.Span) digest.Finding {
	if value := s.Raw.Attributes.Get("gen_ai.request.temperature").Text(); value != "" && s.Record.Kind == genai.ModelCall {
		s.Digest.AddNote(temperatureNote{value: s.Interner.Text(value)})
	}
	return digest.Finding{}
}

func (temperaturePass) Fold(e *timeline.Event) digest.Finding {
	note, noted := digest.NoteOf[temperatureNote](e.Digest)
	if !noted || e.Duplicate {
		return digest.Finding{}
	}
	state, result := timeline.StateOf[temperatureState](e.Thread), layers.Result{Verdict: layers.OK}
	if state.afterGap {
		result = digest.Unchecked(pass.ReasonGap)
	} else if digest.Differ(state.previous, note.value) {
		result = layers.Result{Verdict: layers.Rejected, Reason: "changed", Evidence: []layers.Fact{{Name: "previous", Text: state.previous}}}
	}
	*state = temperatureState{previous: note.value}
	return digest.Finding{Result: result}
}
