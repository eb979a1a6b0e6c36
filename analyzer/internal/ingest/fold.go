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
	unpacked []unpacked
	members  []member
}

// unpacked is an entry with its digest, and its place before sorting.
type unpacked struct {
	entry
	digest *judge.Digest
	at     int
}

// open unpacks a conversation's members in place of the last one's. It puts them, and its entries, in the order in which they are folded.
func (d *desk) open(c *conversation) []member {
	d.unpacker.Reset()
	d.unpacked, d.members = slices.Grow(d.unpacked[:0], len(c.entries)), slices.Grow(d.members[:0], len(c.entries))
	for i, e := range c.entries {
		d.unpacked = append(d.unpacked, unpacked{e, d.unpacker.Unpack(&e.record.Packed), i})
	}
	slices.SortFunc(d.unpacked, func(a, b unpacked) int { return cmp.Or(judge.Order(a.digest, b.digest), a.at-b.at) })
	for i, u := range d.unpacked {
		c.entries[i], d.members = u.entry, append(d.members, member{u.digest, *u.setting, u.role, u.rooted})
	}
	return d.members
}

// sortConversations puts the earliest first.
func sortConversations(conversations []*conversation) {
	slices.SortFunc(conversations, func(a, b *conversation) int {
		if a.start != b.start {
			return cmp.Compare(a.start, b.start)
		}
		return cmp.Or(cmp.Compare(a.service, b.service), cmp.Compare(a.id, b.id))
	})
}

// runsToReread returns the tool runs whose content the fold needs.
func (l *loader) runsToReread(ctx context.Context, shares []share) (map[span.Key]bool, error) {
	runs := make([][]span.Key, len(shares))
	err := inParallel(ctx, l.options.Workers, len(shares), func(d *desk, i int) error {
		var digests []*judge.Digest
		for _, c := range shares[i].conversations {
			if !c.mayReread {
				continue
			}
			digests = digests[:0]
			for _, m := range d.open(c) {
				digests = append(digests, m.Digest)
			}
			for _, run := range l.options.Judge.RunsToReread(digests) {
				runs[i] = append(runs[i], run.Key)
			}
		}
		return nil
	})
	wanted := map[span.Key]bool{}
	for _, key := range slices.Concat(runs...) {
		wanted[key] = true
	}
	return wanted, err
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
