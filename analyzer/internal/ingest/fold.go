package ingest

import (
	"cmp"
	"context"
	"slices"

	"github.com/spanmend/spanmend/internal/judge"
	"github.com/spanmend/spanmend/internal/span"
)

// A share has a sixteenth of the spans, so that workers end together, but within
// these bounds, since its rows become one batch in each table.
const (
	shareCount                      = 16
	leastShareSpans, mostShareSpans = 1024, 8192
)

// A share is a run of conversations that one worker takes. How they are cut depends on the input alone.
type share struct {
	// first is the number of its first conversation.
	first         int
	conversations []*conversation
}

func (l *loader) shares(conversations []*conversation) (shares []share) {
	size := min(max(int(l.input.GenAISpans)/shareCount, leastShareSpans), mostShareSpans)
	first, spans := 0, 0
	for i, c := range conversations {
		if spans += len(c.entries); spans >= size || i == len(conversations)-1 {
			shares = append(shares, share{first, conversations[first : i+1]})
			first, spans = i+1, 0
		}
	}
	return shares
}

// ownRecords gives each conversation its own copy of its records, which goes when the conversation goes.
func (s share) ownRecords() {
	for _, c := range s.conversations {
		records := make([]record, len(c.entries))
		for i := range c.entries {
			records[i], c.entries[i].record = *c.entries[i].record, &records[i]
		}
	}
}

// A desk is where a worker has one conversation unpacked.
type desk struct {
	unpacker judge.Unpacker
	members  []member
}

// open unpacks a conversation's members, in the order of its entries, in place of the last one's.
func (d *desk) open(c *conversation) []member {
	d.unpacker.Reset()
	d.members = slices.Grow(d.members[:0], len(c.entries))
	for _, e := range c.entries {
		d.members = append(d.members, member{d.unpacker.Unpack(&e.record.Packed), *e.setting, e.role, e.rooted})
	}
	return d.members
}

// order sorts each conversation's entries by time, and the conversations with the earliest first.
// It returns the tool runs whose content the fold needs.
func (l *loader) order(ctx context.Context, conversations []*conversation) (map[span.Key]bool, error) {
	shares := l.shares(conversations)
	runs := make([][]span.Key, len(shares))
	err := inParallel(ctx, l.options.Workers, len(shares), func(s *sorter, i int) error {
		for _, c := range shares[i].conversations {
			for _, run := range l.options.Judge.RunsToReread(s.sort(c)) {
				runs[i] = append(runs[i], run.Key)
			}
		}
		return nil
	})
	slices.SortFunc(conversations, func(a, b *conversation) int {
		if a.start != b.start {
			return cmp.Compare(a.start, b.start)
		}
		return cmp.Or(cmp.Compare(a.service, b.service), cmp.Compare(a.id, b.id))
	})
	wanted := map[span.Key]bool{}
	for _, key := range slices.Concat(runs...) {
		wanted[key] = true
	}
	return wanted, err
}

// A sorter is what a worker reuses while it sorts conversations.
type sorter struct {
	desk
	order   []int
	digests []*judge.Digest
}

// sort puts the entries in the order in which they are folded, and returns their digests.
func (s *sorter) sort(c *conversation) []*judge.Digest {
	members := s.open(c)
	s.order, s.digests = s.order[:0], s.digests[:0]
	for i := range members {
		s.order = append(s.order, i)
	}
	slices.SortFunc(s.order, func(a, b int) int { return cmp.Or(judge.Order(members[a].Digest, members[b].Digest), a-b) })
	sorted := make([]entry, len(members))
	for i, from := range s.order {
		sorted[i], s.digests = c.entries[from], append(s.digests, members[from].Digest)
	}
	c.entries, c.start = sorted, s.digests[0].Start
	return s.digests
}

// fold returns a conversation's members with every verdict in place.
func (l *loader) fold(d *desk, c *conversation) ([]member, error) {
	members := d.open(c)
	history := l.options.Judge.NewHistory(judge.HistoryOptions{Window: l.options.Window, Sampled: l.sampleRate(members) > 0})
	for i := range members {
		if err := l.runs.fold(history, members[i].Digest); err != nil {
			return nil, err
		}
	}
	return members, nil
}
