package spill

import (
	"github.com/klauspost/compress/s2"

	"github.com/spanmend/spanmend/internal/judge/packed"
)

// The usual bytes of a block before compression: in a run that is merged, and in one that Find reads a block at a time.
const runBlockBytes, indexBlockBytes = 32 << 10, 4 << 10

// A run is entries in order, in a File.
type run []block

// A block is some entries, packed and compressed. It begins with a new key and can be read by itself,
// unless the entries of one key were too many: then it continues the block before.
type block struct {
	Extent
	firstRank uint64
	continues bool
}

func (m *Map[K, V]) writeRun(to *File, blockBytes int, entries sequence[K, V]) (blocks run) {
	var c packed.Codec
	var open block
	var last entry[K, V]
	var lastRank uint64
	var compressed []byte
	endBlock := func() {
		compressed = s2.Encode(compressed[:cap(compressed)], c.Data)
		open.Extent, c.Data = to.Append(compressed), c.Data[:0]
		blocks = append(blocks, open)
	}
	for rank, e := range entries {
		first := len(c.Data) == 0
		tied := !first && rank == lastRank && m.compare(last.key, e.key) == 0
		if tied && len(c.Data) >= 2*blockBytes || !tied && (open.continues || len(c.Data) >= blockBytes) {
			if endBlock(); m.space.ctx.Err() != nil {
				return nil
			}
			first = true
		}
		if first {
			open = block{firstRank: rank, continues: tied}
		}
		if first && !tied {
			c.Restart()
		}
		newKey := !tied || e.key != last.key
		if c.Flags(&newKey); newKey {
			packed.Value(&c, &e.key)
		}
		m.Code(&c, &e.value)
		last.key, lastRank = e.key, rank
	}
	if len(c.Data) > 0 {
		endBlock()
	}
	return blocks
}

// A cursor reads a run from its start.
type cursor[K comparable, V any] struct {
	of     *Map[K, V]
	codec  *packed.Codec
	blocks run
	data   []byte
	// number orders the cursors of a merge by the age of their runs.
	number int

	rank uint64
	entry[K, V]
}

// next moves to the next entry, and reports whether there is one.
func (r *cursor[K, V]) next() bool {
	m, c := r.of, r.codec
	if len(c.Data) == 0 && !r.nextBlock() {
		return false
	}
	var newKey bool
	if c.Flags(&newKey); newKey {
		r.key = *new(K)
		packed.Value(c, &r.key)
		r.rank = m.Rank(r.key)
	}
	r.value = *new(V)
	m.Code(c, &r.value)
	return true
}

func (r *cursor[K, V]) nextBlock() bool {
	if len(r.blocks) == 0 {
		return false
	}
	compressed, ok := r.of.file.Read(r.blocks[0].Extent)
	if !ok {
		return false
	}
	if !r.blocks[0].continues {
		r.codec.Restart()
	}
	var err error
	r.data, err = s2.Decode(r.data[:cap(r.data)], compressed)
	r.codec.Data, r.blocks = r.data, r.blocks[1:]
	return r.of.space.CheckRead(err)
}
