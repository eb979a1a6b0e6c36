package repairprocessor

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/internal/span"
	"github.com/spanmend/spanmend/internal/synth"
)

// otherSpans returns spans that are not GenAI, though some look a little like it.
func otherSpans() []synth.Span {
	c := &synth.Conversation{Service: "shop", ID: "c1", Seed: "other", IDOnRoot: true}
	c.User("Hello")
	c.Child("SELECT orders", "db.system.name", "postgresql").Attributes().PutEmptyBytes("db.plan").FromRaw([]byte{1})
	c.Child("GET /cart", "session.id", "c1").Events().AppendEmpty().SetName("cache miss")
	c.Child("GET /stock", "gen_ai.conversation.id", "c1")
	c.Child("GET /price", "span.type", "web")
	c.Child("redacted before", "repair.verdict", "rejected")
	c.Child("GET /user").Attributes().PutInt("session.id", 123456789)
	c.Child("SELECT carts", "session.id", "c1").Attributes().PutEmptyBytes("db.plan").FromRaw([]byte{1, 2})
	return c.Spans
}

func TestOtherSpansPassUntouchedAndCostNoAllocation(t *testing.T) {
	r := newRig(t, Config{})
	traces, b := synth.Batch(otherSpans()...), r.takeBatch()
	traces.MarkReadOnly() // Any change would panic.
	if n := testing.AllocsPerRun(10, func() { b.process(t.Context(), traces) }); n != 0 {
		t.Errorf("a batch allocates %v times", n)
	}
	r.wantSum(0, "conversations")
}

func TestOnlyRepairAttributesChange(t *testing.T) {
	c := synth.Shop("c1")
	call, _ := c.Repeat(4)
	want := synth.Batch(c.Spans...)
	call.Attributes().PutStr("repair.tool.verdict", "ok")
	call.Attributes().PutStr("repair.stale", "from an earlier collector")

	out, _ := newRig(t, Config{}).processTraces(t.Context(), synth.Batch(c.Spans...))
	if got := synth.Take(out).Of(call); got["verdict"] != "rejected" || got["tool.reason"] != "storm" || got["stale"] != "" {
		t.Errorf("the fourth call has %v", got)
	}
	got, _ := new(ptrace.JSONMarshaler).MarshalTraces(out)
	if want, _ := new(ptrace.JSONMarshaler).MarshalTraces(want); string(got) != string(want) {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestBatchingAndOrderWithinABatchChangeNothing(t *testing.T) {
	var spans []synth.Span
	for _, id := range []string{"c1", "c2"} {
		c := synth.Shop(id)
		c.Repeat(5)
		fetches(c, 3)
		spans = append(spans, c.Spans...)
	}
	want := newRig(t, Config{}).sendEach(spans...)
	slices.Reverse(spans)
	if got := newRig(t, Config{}).send(spans...); !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestDeadlineShedsTheRestOfABatch(t *testing.T) {
	r := newRig(t, Config{BatchDeadline: 4 * time.Second})
	r.onDigest(func(s *span.Span) {
		if s.Name == "execute_tool" {
			r.clock = r.clock.Add(time.Second)
		}
	})
	runs, others := fetches(synth.Shop("c1"), 7), otherSpans()[:4]
	for _, other := range others {
		other.SetTraceID(runs[0].TraceID()) // So they are read after the deadline.
	}
	got := r.send(slices.Concat(runs[:6], others)...)

	wantPlan(t, got.Of(runs[3]), "repaired", "loop")
	shed := synth.Repairs{"verdict": "unchecked", "reason": "overload", "rules": r.judge.Rules()}
	for _, run := range runs[4:6] {
		if !maps.Equal(got.Of(run), shed) {
			t.Errorf("a span past the deadline has %v", got.Of(run))
		}
	}
	for _, other := range others {
		if len(got.Of(other)) > 0 {
			t.Errorf("%s is not GenAI, and has %v", other.Name(), got.Of(other))
		}
	}
	r.wantSum(2, "shed_spans")
	r.wantSum(2, "verdicts", "layer=all", "verdict=unchecked", "reason=overload", "service=shop", "version="+synth.Version)
	r.wantSum(0, "faults")
	// The history lacks the shed steps, and must know that.
	wantPlan(t, r.send(runs[6]).Of(runs[6]), "unchecked", "gap")
}

func TestDeadlineSparesWholeTraces(t *testing.T) {
	r := newRig(t, Config{BatchDeadline: 4 * time.Second})
	r.onDigest(func(*span.Span) { r.clock = r.clock.Add(time.Second) })
	a, b := fetches(synth.Shop("a"), 4), fetches(synth.Shop("b"), 4)
	r.send(a[0], b[0], a[1], b[1], a[2], b[2], a[3], b[3])
	r.wantSum(4, "shed_spans")
	r.wantSum(2, "verdicts", "reason=loop")
}

func TestDeadlineAlsoEndsFolding(t *testing.T) {
	r := newRig(t, Config{BatchDeadline: time.Second})
	runs, digested := fetches(synth.Shop("c1"), 3), 0
	r.onDigest(func(*span.Span) { digested++ })
	r.now = func() time.Time {
		if digested == len(runs) {
			r.clock = r.clock.Add(400 * time.Millisecond)
		}
		return r.clock
	}
	got := r.send(runs...)
	wantPlan(t, got.Of(runs[0]), "ok", "")
	if got := got.Of(runs[1]); got["reason"] != "overload" || digested != 3 {
		t.Errorf("%d spans were digested, and the second has %v", digested, got)
	}
	r.wantSum(2, "verdicts", "reason=overload")
	digested = 0
	r.send(runs...) // The same spans are shed again, and not counted again.
	r.wantSum(2, "verdicts", "reason=overload")
}

// brokenDigester returns digests that a later stage panics on.
type brokenDigester struct {
	digester
	spoil func(*digest.Digest)
}

func (b brokenDigester) DigestUnder(s *span.Span, parent digest.ParentDefaults) *digest.Digest {
	d := b.digester.DigestUnder(s, parent)
	if d.Conversation == "broken" {
		b.spoil(d)
	}
	return d
}

func TestAFaultLeavesOneSpanUnchecked(t *testing.T) {
	const secret = "text from a span"
	for stage, spoil := range map[string]func(*digest.Digest){
		"digest": func(*digest.Digest) { panic(secret) },
		"fold":   func(d *digest.Digest) { d.Kind = 1 }, // A model call with no Call.
		"write":  func(d *digest.Digest) { d.Kind = 200 },
	} {
		t.Run(stage, func(t *testing.T) {
			r := newRig(t, Config{})
			r.newDigester = func() digester { return brokenDigester{r.judge.NewDigester(), spoil} }
			broken, sound := fetches(synth.Shop("broken"), 1), fetches(synth.Shop("sound"), 3)
			got := r.send(slices.Concat(broken, sound)...)

			if got := got.Of(broken[0]); got["verdict"] != "unchecked" || got["reason"] != "internal-error" {
				t.Errorf("the span has %v", got)
			}
			wantPlan(t, got.Of(sound[2]), "repaired", "loop")
			r.wantSum(1, "faults")
			r.wantSum(1, "verdicts", "layer=all", "reason=internal-error")
			if log := fmt.Sprint(r.logs.All()); r.logs.Len() != 1 || strings.Contains(log, secret) {
				t.Errorf("want one entry that quotes no span, got %s", log)
			}
		})
	}
}

func TestAFaultOutsideAnySpanDoesNotFailTheBatch(t *testing.T) {
	r := newRig(t, Config{})
	r.now = nil
	r.send(fetches(synth.Shop("c1"), 2)...)
	r.wantSum(1, "faults")
}

func TestAStuckConversationHoldsUpNoOther(t *testing.T) {
	r := newRig(t, Config{State: StateConfig{LimitMiB: 1}}) // There is one shard.
	stuck := r.takeBatch()
	key := stuck.keyOf(&digest.Digest{Origin: &digest.Origin{Service: "shop"}}, stuck.hashID("hot"))
	r.conversations.use(key, r.clock, func(*conversation) int {
		runs := fetches(synth.Shop("c1"), 3)
		wantPlan(t, r.send(runs...).Of(runs[2]), "repaired", "loop")
		return 0
	})
}

func TestWaitingForAHotIDShedsNoOtherConversation(t *testing.T) {
	const quiet = 50
	r := newRig(t, Config{BatchDeadline: time.Minute})
	hot := fetches(synth.Shop("hot"), 1)
	spans := slices.Clone(hot)
	for i := range quiet {
		spans = append(spans, fetches(synth.Shop(fmt.Sprint("c", i)), 1)...)
	}
	var waited atomic.Int64
	r.now = func() time.Time { return r.clock.Add(time.Duration(waited.Load())) }
	stuck, done := r.takeBatch(), make(chan synth.Annotations)
	key := stuck.keyOf(&digest.Digest{Origin: &digest.Origin{Service: "shop"}}, stuck.hashID("hot"))
	r.conversations.use(key, r.clock, func(*conversation) int {
		go func() { done <- r.send(spans...) }()
		// The deadline passes once the others have been folded, or plainly never will be.
		for giveUp := time.Now().Add(10 * time.Second); time.Now().Before(giveUp); time.Sleep(time.Millisecond) {
			if r.conversations.folded() == quiet {
				break
			}
		}
		waited.Store(int64(time.Hour))
		return 0
	})
	if got := (<-done).Of(hot[0]); got["reason"] != "overload" {
		t.Errorf("the hot id's span has %v", got)
	}
	r.wantSum(1, "shed_spans")
}

// folded counts the conversations that have a size, which they get once they have been used.
func (s *store) folded() (n int) {
	for i := range s.shards {
		sh := &s.shards[i]
		sh.lock.Lock()
		for _, c := range sh.conversations.Values() {
			n += min(c.size, 1)
		}
		sh.lock.Unlock()
	}
	return n
}

func TestConcurrentBatches(t *testing.T) {
	r := newRig(t, Config{})
	var senders sync.WaitGroup
	for i := range 8 {
		senders.Go(func() {
			own, shared := synth.Shop(fmt.Sprint("c", i)), synth.Shop("hot")
			shared.Seed, shared.IDOnRoot = own.ID, i%2 == 0
			runs := fetches(own, 3)
			shared.Repeat(2)
			for _, batch := range [][]synth.Span{runs[:1], shared.Spans[:2], runs[1:2], shared.Spans[2:]} {
				r.send(batch...)
			}
			wantPlan(t, r.send(runs[2]).Of(runs[2]), "repaired", "loop")
		})
	}
	senders.Wait()
	r.wantSum(8*3*synth.InputTokens, "tokens", "kind=input")
}
