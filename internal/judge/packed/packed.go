// Package packed stores digests as bytes, for a caller that keeps millions of
// them until it has read its whole input. A packed digest takes less than half
// of the memory, and has next to no pointers for the garbage collector to follow.
//
// A Packer packs, and an Unpacker gives digests back a batch at a time. A field
// added to digest.Digest needs a line in fields.go; a test fails until it has one.
package packed

import (
	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/internal/span"
)

// A Packed is a digest as bytes. With only its ids set, it stands for a span that has no digest.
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

// A Packer packs digests. The zero Packer is ready for use, by one goroutine at
// a time. No other goroutine may unpack what it has packed until it is done.
type Packer struct{ codec codec }

// Pack returns d in packed form.
func (p *Packer) Pack(d *digest.Digest) Packed {
	c := &p.codec
	if c.pools == nil {
		c.pools = &pools{links: pool[*digest.Link]{distinct: true}, notes: pool[digest.NoteValue]{distinct: true}}
	}
	c.out = c.out[:0]
	c.digest(d)
	return Packed{d.Key, d.Parent, string(c.out), c.pools}
}

// An Unpacker gives back packed digests. The zero Unpacker is ready for use, by one goroutine at a time.
type Unpacker struct {
	codec   codec
	digests slab[digest.Digest]
}

// Unpack returns a digest equal to the one that was packed, or nil if there was none. It is valid until Reset.
func (u *Unpacker) Unpack(p *Packed) *digest.Digest {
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
	c.numbers.reset()
}
