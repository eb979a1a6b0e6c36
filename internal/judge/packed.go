package judge

import (
	"math"

	"github.com/spanmend/spanmend/internal/count"
	"github.com/spanmend/spanmend/internal/span"
)

// A Packed is a digest at rest, for a caller that keeps many. It takes less than
// half of the bytes and has next to no pointers for the garbage collector to follow.
// With only its ids set, it stands for a span that has no digest.
type Packed struct {
	span.Key
	Parent span.ID
	data   string
	pools  *pools
}

// HasDigest reports whether a digest was packed.
func (p *Packed) HasDigest() bool { return p.data != "" }

// Times returns the digest's Start and End without unpacking the rest.
func (p *Packed) Times() (start, end int64) {
	c := codec{reading: true, in: p.data}
	c.times(&start, &end)
	return start, end
}

// pools has the values that one Packer's digests refer to by number.
type pools struct {
	origins  pool[*Origin]
	texts    pool[string]
	lists    pool[*ToolList]
	findings pool[*Finding]
	names    pool[*name]
	steps    pool[step]
	links    pool[*Link]
	notes    pool[any]
}

// A Packer packs digests. The zero Packer is ready for use, by one goroutine at
// a time. No other goroutine may unpack what it has packed until it is done.
type Packer struct{ codec codec }

// Pack returns d in packed form.
func (p *Packer) Pack(d *Digest) Packed {
	c := &p.codec
	if c.pools == nil {
		c.pools = &pools{links: pool[*Link]{distinct: true}, notes: pool[any]{distinct: true}}
	}
	c.out = c.out[:0]
	c.digest(d)
	return Packed{d.Key, d.Parent, string(c.out), c.pools}
}

// An Unpacker gives back packed digests. The zero Unpacker is ready for use, by one goroutine at a time.
type Unpacker struct {
	codec   codec
	digests slab[Digest]
}

// Unpack returns a digest equal to the one that was packed, or nil if there was none. It is valid until Reset.
func (u *Unpacker) Unpack(p *Packed) *Digest {
	if !p.HasDigest() {
		return nil
	}
	d := &u.digests.take(1)[0]
	d.Key, d.Parent = p.Key, p.Parent
	u.codec.reading, u.codec.in, u.codec.at, u.codec.pools = true, p.data, 0, p.pools
	u.codec.digest(d)
	return d
}

// Reset takes back the memory of all digests that were unpacked. Their findings, origins, links and strings stay valid.
func (u *Unpacker) Reset() {
	c := &u.codec
	u.digests.reset()
	c.calls.reset()
	c.prompts.reset()
	c.findings.reset()
	c.steps.reset()
	c.notes.reset()
	c.requests.reset()
}

// The methods below name each field once, for both directions.

func (c *codec) times(start, end *int64) {
	word(c, start)
	length := *end - *start
	if number(c, &length); c.reading {
		*end = *start + length
	}
}

func (c *codec) digest(d *Digest) {
	c.times(&d.Start, &d.End)
	c.pools.origins.code(c, &d.Origin)
	sharedText(c, &d.Conversation)
	number(c, &d.Kind)
	c.flags(&d.Failed, &d.Cancelled, &d.Gap, &d.Repeat)
	number(c, &d.Turn)
	rate := math.Float32bits(d.SampleRate)
	number(c, &rate)
	d.SampleRate = math.Float32frombits(rate)
	number(c, &d.First)
	number(c, &d.Failure)
	word(c, &d.content)
	number(c, &d.scopes[0])
	number(c, &d.scopes[1])
	for i := range items(c, &d.Findings, &c.findings) {
		c.pools.findings.code(c, &d.Findings[i])
	}
	for i := range items(c, &d.steps, &c.steps) {
		c.step(&d.steps[i])
	}
	for at := &d.notes; optional(c, at, &c.notes); at = &(*at).next {
		c.note(*at)
	}
	if optional(c, &d.Call, &c.calls) {
		c.call(d.Call)
	}
}

// step keeps one copy of a finished step, which several later histories repeat.
func (c *codec) step(s *step) {
	stage := s.stage
	if number(c, &stage); stage == asked {
		c.pools.names.code(c, &s.tool)
		word(c, &s.action)
		number(c, &s.observation)
		number(c, &s.id)
		c.flags(&s.failed, &s.inherited)
	} else {
		s.stage = earlier
		c.pools.steps.code(c, s)
	}
	s.stage = stage
}

// note packs the one kind of note that nearly every call has, and refers to the others.
func (c *codec) note(n *note) {
	measured, _ := n.value.(*request)
	if !optional(c, &measured, &c.requests) {
		c.pools.notes.code(c, &n.value)
		return
	}
	n.value = measured
	number(c, &measured.tokens)
	for i := range measured.sizes {
		number(c, &measured.sizes[i])
	}
}

func (c *codec) call(call *Call) {
	c.inline(&call.ResponseID)
	for _, counter := range counters(&call.Usage) {
		c.count(counter)
	}
	sharedText(c, &call.Usage.Basis)
	c.count(&call.MaxTokens)
	sharedText(c, &call.Finish)
	sharedText(c, &call.ReplyLoss)
	number(c, &call.ToolCalls)
	number(c, &call.Signs)
	c.pools.lists.code(c, &call.offered)
	p := &call.place
	for _, hash := range [...]*uint64{&p.request, &p.before, &p.root, &p.human, &p.prior, &p.reply} {
		word(c, hash)
	}
	number(c, &p.replies)
	number(c, &p.traits)
	if optional(c, &call.Prompt, &c.prompts) {
		c.pools.lists.code(c, &call.Prompt.Tools)
		word(c, &call.Prompt.System.Hash)
		number(c, &call.Prompt.System.Size)
		c.pools.links.code(c, &call.Prompt.Last)
	}
}

func (c *codec) count(n *count.Count) {
	switch {
	case c.reading:
		*n = count.Of(int64(c.readNumber()) - 1)
	case n.Known():
		c.writeNumber(uint64(n.Value()) + 1)
	default:
		c.writeNumber(0)
	}
}
