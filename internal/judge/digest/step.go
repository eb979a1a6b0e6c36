package digest

// LimitSteps is the most calls of one reply that the rules over history follow.
const LimitSteps = 128

// A Step is one use of a tool. A hash is 0 where its content is unknown.
type Step struct {
	// Name points to the tool's name, which takes half the room of a string. It is from Interner.Name.
	Name *string
	// Arguments is a hash of the arguments as a JSON value, and Result one of the result.
	Arguments, Result uint64
	// ID is a hash of the tool call's id.
	ID     uint32
	Source Source
	Failed bool
	// BeforeGap is true once steps that came after this one are known to be missing.
	BeforeGap bool
}

// A Source says where a step was seen. A digest's steps are in this order.
type Source uint8

// The sources.
const (
	// Earlier: in a call's history, before its latest reply.
	Earlier Source = iota
	// Answered: in the history's latest reply and the results that follow it.
	Answered
	// Asked: in the call's own reply, so it has no result yet.
	Asked
	// Ran: on a tool run's span.
	Ran
)

// Tool returns the tool's name.
func (s *Step) Tool() string { return *s.Name }

// MayBe reports whether nothing says that two records are of different steps.
func (s *Step) MayBe(other *Step) bool {
	return !Differ(s.ID, other.ID) && !Differ(s.Tool(), other.Tool())
}

// StepsFrom returns the digest's steps whose sources lie from first to last.
func (d *Digest) StepsFrom(first, last Source) []Step {
	steps := d.Steps
	for len(steps) > 0 && steps[0].Source < first {
		steps = steps[1:]
	}
	for len(steps) > 0 && steps[len(steps)-1].Source > last {
		steps = steps[:len(steps)-1]
	}
	return steps
}
