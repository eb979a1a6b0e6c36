package repairprocessor

import (
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/spanmend/spanmend/internal/judge"
)

const (
	maxShards = 64
	// conversationsPerShard is how many conversations at their cap a shard is made to hold,
	// so that one very busy conversation leaves most of its shard to the others.
	conversationsPerShard = 8
	// conversationOverhead covers a conversation's struct and its place in a shard.
	conversationOverhead = 256
)

// A conversationKey is a seeded hash of a service and a conversation id.
type conversationKey uint64

// A conversation is what is remembered of one conversation.
type conversation struct {
	// lock guards history and called. It is not the shard's, so a busy conversation holds up only its own spans.
	lock    sync.Mutex
	history *judge.History
	// called is true once a model call has come.
	called bool

	// size and used belong to the shard.
	size int
	used time.Time
}

// A store holds conversations, capped in bytes and in idle time. It is safe for concurrent use.
type store struct {
	shards     []shard
	shardLimit int
	timeout    time.Duration

	evictedForMemory, evictedByTimeout atomic.Int64
}

type shard struct {
	lock          sync.Mutex
	conversations *simplelru.LRU[conversationKey, *conversation]
	size          int
}

func newStore(limit, conversationLimit int, timeout time.Duration) *store {
	shards := make([]shard, min(max(1, limit/(conversationsPerShard*conversationLimit)), maxShards))
	for i := range shards {
		// The limit is on bytes, not entries, and only a size below 1 is an error.
		shards[i].conversations, _ = simplelru.NewLRU(math.MaxInt, func(_ conversationKey, c *conversation) { shards[i].size -= c.size })
	}
	return &store{shards: shards, shardLimit: limit / len(shards), timeout: timeout}
}

func (s *store) shardOf(key conversationKey) *shard {
	return &s.shards[uint64(key)%uint64(len(s.shards))]
}

// use calls change with the conversation, which is empty if none was held, and
// with no other call of change running on it. change returns the size that it leaves.
func (s *store) use(key conversationKey, now time.Time, change func(*conversation) int) {
	c := s.open(key, now)
	c.lock.Lock()
	defer c.lock.Unlock()
	s.resize(key, c, change(c))
}

// tryUse is use, but reports false in place of waiting for another call of change.
func (s *store) tryUse(key conversationKey, now time.Time, change func(*conversation) int) bool {
	c := s.open(key, now)
	if !c.lock.TryLock() {
		return false
	}
	defer c.lock.Unlock()
	s.resize(key, c, change(c))
	return true
}

func (s *store) open(key conversationKey, now time.Time) *conversation {
	sh := s.shardOf(key)
	sh.lock.Lock()
	defer sh.lock.Unlock()
	s.expire(sh, now)
	c, held := sh.conversations.Get(key)
	if !held {
		c = &conversation{}
		sh.conversations.Add(key, c)
	}
	c.used = now
	return c
}

// resize records the size of a conversation's history, and evicts until its shard is within the limit.
func (s *store) resize(key conversationKey, c *conversation, historySize int) {
	sh, size := s.shardOf(key), conversationOverhead+historySize
	sh.lock.Lock()
	defer sh.lock.Unlock()
	if current, _ := sh.conversations.Peek(key); current == c {
		sh.size += size - c.size
		c.size = size
	}
	for sh.size > s.shardLimit {
		sh.conversations.RemoveOldest()
		s.evictedForMemory.Add(1)
	}
}

// take removes a conversation from the store and returns it, or nil.
// A call of change may still be running on it.
func (s *store) take(key conversationKey, now time.Time) *conversation {
	sh := s.shardOf(key)
	sh.lock.Lock()
	defer sh.lock.Unlock()
	s.expire(sh, now)
	c, _ := sh.conversations.Peek(key)
	sh.conversations.Remove(key)
	return c
}

// sweep evicts the idle conversations of shards that no span has touched.
func (s *store) sweep(now time.Time) {
	for i := range s.shards {
		sh := &s.shards[i]
		sh.lock.Lock()
		s.expire(sh, now)
		sh.lock.Unlock()
	}
}

// expire evicts a shard's idle conversations. The caller holds its lock.
func (s *store) expire(sh *shard, now time.Time) {
	for {
		_, oldest, ok := sh.conversations.GetOldest()
		if !ok || now.Sub(oldest.used) < s.timeout {
			return
		}
		sh.conversations.RemoveOldest()
		s.evictedByTimeout.Add(1)
	}
}

// held returns how many conversations are held, and their size in bytes.
func (s *store) held() (conversations, size int) {
	for i := range s.shards {
		sh := &s.shards[i]
		sh.lock.Lock()
		conversations += sh.conversations.Len()
		size += sh.size
		sh.lock.Unlock()
	}
	return conversations, size
}
