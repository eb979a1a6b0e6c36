package repairprocessor

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"testing/synctest"
	"time"

	"github.com/spanmend/spanmend/internal/synth"
)

func TestStoreEvictsTheLongestIdle(t *testing.T) {
	s, now := newStore(3*(1000+conversationOverhead), 1000, time.Hour), time.Now()
	for _, key := range []conversationKey{1, 2, 3, 1, 4} {
		s.use(key, now, func(*conversation) int { return 1000 })
	}
	if held, size := s.held(); held != 3 || size != s.shardLimit || s.evictedForMemory.Load() != 1 {
		t.Errorf("%d conversations of %d bytes are held after %d evictions", held, size, s.evictedForMemory.Load())
	}
	for key, want := range map[conversationKey]bool{1: true, 2: false, 3: true, 4: true} {
		if got := s.take(key, now) != nil; got != want {
			t.Errorf("conversation %d is held: %v", key, got)
		}
	}
	if held, size := s.held(); held != 0 || size != 0 {
		t.Errorf("%d conversations of %d bytes are left", held, size)
	}
}

func TestAConversationThatLeavesWhileInUseCountsNoMore(t *testing.T) {
	s, now := newStore(1<<20, 1000, time.Hour), time.Now()
	s.use(1, now, func(*conversation) int {
		s.take(1, now)
		return 1000
	})
	if held, size := s.held(); held != 0 || size != 0 {
		t.Errorf("%d conversations of %d bytes are held", held, size)
	}
}

func TestStateStaysWithinItsLimit(t *testing.T) {
	const conversations = 2000
	r := newRig(t, Config{State: StateConfig{LimitMiB: 1}})
	r.hadHistory = newRecent[struct{}](1 << 20) // No bucket overflows by chance.
	first := fetches(synth.Shop("first"), 3)
	r.send(first[:2]...)
	for i := range conversations {
		r.send(fetches(synth.Shop(fmt.Sprint("c", i)), 1)...)
	}
	if size := r.sum("state_size"); size > 1<<20 || size < 1<<20*9/10 {
		t.Errorf("the state has %d bytes", size)
	}
	r.wantSum(1+conversations-r.sum("conversations"), "evictions", "cause=memory")
	r.wantSum(0, "evictions", "cause=timeout")
	wantPlan(t, r.send(first[2]).Of(first[2]), "unchecked", "gap")
}

func TestOneHotIDEvictsNobody(t *testing.T) {
	r := newRig(t, Config{State: StateConfig{LimitMiB: 1}})
	quiet := fetches(synth.Shop("quiet"), 3)
	r.send(quiet[:2]...)
	before := r.sum("state_size")
	for user := range 1000 {
		c := synth.Shop("default")
		c.Seed = fmt.Sprint(user)
		c.User("I am user " + c.Seed)
		c.Use("find_order", `{"order":"A17"}`, "paid")
		r.send(c.Spans...)
	}
	if hot := r.sum("state_size") - before; hot > 128<<10 {
		t.Errorf("the hot id holds %d bytes", hot)
	}
	wantPlan(t, r.send(quiet[2]).Of(quiet[2]), "repaired", "loop")
}

func TestIdleConversationsTimeOut(t *testing.T) {
	r := newRig(t, Config{State: StateConfig{Timeout: time.Minute}})
	runs := fetches(synth.Shop("c1"), 4)
	for _, run := range runs[:2] {
		r.send(run)
		r.clock = r.clock.Add(time.Minute - 1)
	}
	wantPlan(t, r.send(runs[2]).Of(runs[2]), "repaired", "loop")
	r.clock = r.clock.Add(time.Minute)
	wantPlan(t, r.send(runs[3]).Of(runs[3]), "unchecked", "gap")
	r.wantSum(1, "evictions", "cause=timeout")
}

func TestStateIsLetGoWithoutTraffic(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, Config{})
		r.now = time.Now
		if err := r.start(t.Context(), nil); err != nil {
			t.Fatal(err)
		}
		r.send(fetches(synth.Shop("c1"), 1)...)
		time.Sleep(59 * time.Minute)
		r.wantSum(1, "conversations")
		time.Sleep(3 * time.Minute)
		r.wantSum(0, "conversations")
		if err := r.shutdown(t.Context()); err != nil {
			t.Fatal(err)
		}
	})
}

func TestRecentForgetsWhatWasUsedLongestAgo(t *testing.T) {
	table := newRecent[uint64](0)
	put := func(hash uint64) { table.update(hash, func(old uint64) uint64 { return old + hash }) }
	for i := range uint64(bucketSlots) {
		put(2 * i)
	}
	table.get(0)
	put(2)
	put(100)
	for hash, want := range map[uint64]uint64{0: 0, 2: 4, 6: 6, 100: 100} {
		if got, found := table.get(hash); !found || got != want {
			t.Errorf("%d has %d (found: %v), want %d", hash, got, found, want)
		}
	}
	if _, found := table.get(4); found {
		t.Error("the oldest entry is still there")
	}
}

func TestARunWithACallIDWaitsToSeeWhetherItsServiceRecordsCalls(t *testing.T) {
	r := newRig(t, Config{})
	play := func(id string) (call, run synth.Span) {
		c := synth.Shop(id)
		c.User("Find my order.")
		c.Use("find_order", `{"order":"A17"}`, "paid")
		return c.Spans[0], c.Spans[1]
	}
	for i := range 20 {
		_, run := play(fmt.Sprint("c", i))
		if got := r.send(run).Of(run); i < 15 {
			wantPlan(t, got, "unchecked", "gap")
		} else {
			wantPlan(t, got, "ok", "")
		}
	}
	call, _ := play("with a call")
	r.send(call)
	_, run := play("overtakes")
	wantPlan(t, r.send(run).Of(run), "unchecked", "gap")
}

func TestRecentGrowsToItsLimitBeforeItForgets(t *testing.T) {
	const limit, slotBytes = 3_000_000, 16
	table, random := newRecent[uint64](limit), rand.New(rand.NewPCG(1, 2))
	size := func() (bytes int) {
		for i := range table.stripes {
			bytes += len(table.stripes[i].buckets) * bucketSlots * slotBytes
		}
		return bytes
	}
	if size() > limit/16 {
		t.Errorf("an empty table takes %d bytes", size())
	}
	hashes := make([]uint64, limit/slotBytes)
	for i := range hashes {
		hashes[i] = random.Uint64()
		table.update(hashes[i], func(uint64) uint64 { return uint64(i) })
		if i != len(hashes)/16 {
			continue
		}
		for want, hash := range hashes[:i] {
			if got, _ := table.get(hash); got != uint64(want) {
				t.Fatalf("entry %d is lost", want)
			}
		}
	}
	if size() > limit || size() < limit*0.98 {
		t.Errorf("a full table takes %d bytes", size())
	}
}
