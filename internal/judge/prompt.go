package judge

import (
	"sync"

	"github.com/spanmend/spanmend/internal/genai"
)

const (
	// limitListedTools is the longest tool list that a prompt describes tool by tool.
	limitListedTools = 1024
	// shortStep is the most messages that are added to the previous chain without looking for a longer one.
	shortStep = 8
)

// chain appends, for each message, the block that covers the history up to it.
func chain(blocks []Block, messages []*genai.Message) []Block {
	var block Block
	for _, message := range messages {
		block = Block{mix(block.Hash, message.Hash), block.Size + int64(message.Size)}
		blocks = append(blocks, block)
	}
	return blocks
}

// prompt describes the request whose chain is in g.blocks, or returns nil if some of it was damaged.
func (g *Digester) prompt(r *reading) *Prompt {
	request := &r.record.Request
	damaged := func(loss genai.Loss) bool { return loss != "" && loss != genai.NotRecorded }
	if request.MessagesLoss != "" || damaged(request.SystemLoss) || damaged(request.ToolsLoss) {
		return nil
	}
	return &Prompt{
		Tools:  r.digest.Call.offered,
		System: Block{request.System.Hash, int64(len(request.System.Value))},
		Last:   g.link(g.blocks, 0),
	}
}

func (s *shared) toolList(set *genai.ToolSet) *ToolList {
	if set == nil {
		return nil
	}
	list := s.lists[set.Hash]
	if list != nil {
		return list
	}
	list = &ToolList{Block: Block{Hash: set.Hash}}
	for _, t := range set.Tools {
		each := Block{t.Definition.Hash, int64(len(t.Definition.Value))}
		list.Size += each.Size
		if len(set.Tools) <= limitListedTools {
			list.Names, list.Each = append(list.Names, s.text(t.Name)), append(list.Each, each)
		}
	}
	list.text = list.encode()
	s.keepList(set.Hash, list)
	return list
}

func (s *shared) keepList(key uint64, list *ToolList) {
	s.lists[key] = list
	s.bytes += list.size()
}

// link returns the last link of a chain whose first block is that of message number first.
func (g *Digester) link(blocks []Block, first int32) *Link {
	var last *Link
	if g.judge.links == nil {
		links := make([]Link, len(blocks))
		for i, block := range blocks {
			links[i] = Link{last, block, first + int32(i)}
			last = &links[i]
		}
		return last
	}
	// A key covers the whole chain up to its link, so a forged chain cannot get into another's.
	key := uint64(first)
	g.keys = g.keys[:0]
	for _, block := range blocks {
		key = mix(key, mix(block.Hash, uint64(block.Size)))
		g.keys = append(g.keys, key)
	}
	known := len(blocks)
	if n := g.chainLength; n > 0 && n <= known && known-n <= shortStep && g.keys[n-1] == g.chainKey {
		known, last = n, g.chainEnd
	}
	for ; last == nil && known > 0; known-- {
		if last = g.judge.links.get(g.keys[known-1]); last != nil {
			break
		}
	}
	for i := known; i < len(blocks); i++ {
		last = g.judge.links.share(g.keys[i], &Link{last, blocks[i], first + int32(i)})
	}
	g.chainEnd, g.chainKey, g.chainLength = last, key, len(blocks)
	return last
}

// A linkTable holds one copy of each link, in shards so that workers seldom wait.
type linkTable [64]struct {
	sync.Mutex
	links map[uint64]*Link
}

func (t *linkTable) get(key uint64) *Link {
	shard := &t[key%uint64(len(t))]
	shard.Lock()
	defer shard.Unlock()
	return shard.links[key]
}

// share returns the table's copy of link.
func (t *linkTable) share(key uint64, link *Link) *Link {
	shard := &t[key%uint64(len(t))]
	shard.Lock()
	defer shard.Unlock()
	if kept := shard.links[key]; kept != nil {
		return kept
	}
	if shard.links == nil {
		shard.links = map[uint64]*Link{}
	}
	shard.links[key] = link
	return link
}
