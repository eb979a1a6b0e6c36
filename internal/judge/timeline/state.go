package timeline

import "github.com/spanmend/spanmend/internal/judge/digest"

// A State is what one layer keeps between spans.
type State interface {
	// Size returns about how many bytes it holds.
	Size() int
}

// A ThreadState is what one layer keeps of one thread.
type ThreadState interface {
	State
	// Gap says that spans of the thread are missing. A rule must not reach across them.
	Gap(Gap)
}

// A Gap says what is missing from a thread.
type Gap uint8

// The gaps, of which a later one is graver.
const (
	// Paused: no span came for as long as a step takes, so steps may be late, though nothing else says so.
	Paused Gap = iota + 1
	// StepsMissing: tool steps are missing or late, with no history to show them.
	StepsMissing
	// CallsMissing: a call goes on from calls that were not seen, and the thread starts again from its history.
	CallsMissing
)

// States holds at most one state of each Go type, so a type that is private to a layer makes a state that only it can reach.
type States []State

// Find returns the state of type T, if there is one.
func Find[T State](states States) (state T, found bool) {
	for i := 0; i < len(states) && !found; i++ {
		state, found = states[i].(T)
	}
	return state, found
}

// Keep returns the state of type T, and adds one from start if there is none.
func Keep[T State](states *States, start func() T) T {
	state, found := Find[T](*states)
	if !found {
		state = start()
		*states = append(*states, state)
	}
	return state
}

// Size returns about how many bytes the states hold.
func (s States) Size() int {
	size := digest.SliceBytes(s)
	for _, state := range s {
		size += state.Size()
	}
	return size
}
