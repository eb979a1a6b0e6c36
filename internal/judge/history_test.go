package judge

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/internal/judge/pass"
	"github.com/spanmend/spanmend/internal/judge/passes"
	"github.com/spanmend/spanmend/internal/judge/timeline"
	"github.com/spanmend/spanmend/internal/span"
	"github.com/spanmend/spanmend/layers"
)

var inline = timeline.Options{Inline: true}

// healthy comes as near to a storm, a loop, a stall and a missing approval as it can without one.
func healthy() *agent {
	a := start()
	a.tools = append(a.tools, "pay")
	for turn := range 4 {
		a.does("read a 1", "read a 1", "read job 10%", "read job 50%", "read job 90%", "read job done")
		a.does(fmt.Sprintf("read b !x%d", turn), fmt.Sprintf("read c !y%d", turn), "write plan done").says("Shall I pay?")
		a.newTrace().hears("Yes.").does("pay 5 paid").says("Paid.").newTrace().hears("Now the next.")
	}
	return a
}

// mishandle delivers spans late, twice or never, to two collectors that restart.
func mishandle(random *rand.Rand, j *Judge, spans []*digest.Digest) (digests []*digest.Digest) {
	spans = slices.Clone(spans)
	for range random.IntN(30) {
		from := random.IntN(len(spans))
		batch := slices.Clone(spans[from:min(from+1+random.IntN(6), len(spans))])
		if fate := random.IntN(3); fate > 0 {
			spans = slices.Delete(spans, from, from+len(batch))
			if fate == 1 && len(spans) > 20 {
				continue
			}
		}
		spans = slices.Insert(spans, random.IntN(len(spans)+1), batch...)
	}
	collectors := []*History{j.NewHistory(inline), j.NewHistory(inline)}
	for _, s := range spans {
		switch random.IntN(25) {
		case 0:
			collectors[0] = j.NewHistory(inline)
		case 1, 2:
			slices.Reverse(collectors)
		}
		d := *s
		collectors[0].Fold(&d)
		digests = append(digests, &d)
	}
	return digests
}

func TestMishandledSpansRaiseNoFalseAlarm(t *testing.T) {
	if testing.Short() {
		t.Skip("slow, and on one goroutine")
	}
	j := mustJudge(t, gated())
	for name, spans := range map[string][]*span.Span{
		"whole":       healthy().spans,
		"no tool ids": healthy().without("gen_ai.tool.call.id").spans,
		"calls only":  healthy().callsOnly().spans,
		"no history":  healthy().without(keyInput).spans,
		"signed":      signedLoop().spans,
	} {
		digests := digestAll(j, spans)
		for seed := range uint64(300) {
			for _, d := range mishandle(rand.New(rand.NewPCG(seed, 1)), j, digests) {
				if d.Verdict().Faulty() {
					t.Fatalf("%s, seed %d: span %s has %v", name, seed, d.Span, attributesOf(d)[:5])
				}
			}
		}
	}
}

func TestMishandledSpansGiveNoFalseApproval(t *testing.T) {
	a := start()
	a.tools = append(a.tools, "pay")
	for range 6 {
		a.says("Shall I pay?").newTrace().hears("Yes.").does("read a 1", "write plan done", "read b 2", "pay 5 paid")
	}
	j := mustJudge(t, gated())
	digests := digestAll(j, a.spans)
	for seed := range uint64(300) {
		if got := briefs(mishandle(rand.New(rand.NewPCG(seed, 2)), j, digests), passes.Approval); strings.Contains(got, "ok") {
			t.Fatalf("seed %d: %s", seed, got)
		}
	}
}

func TestResentSpansGetTheSameVerdictsAndChangeNothing(t *testing.T) {
	j := mustJudge(t, gated())
	spans := start().does(times(5, "read a 1")...).does("read b !x", "read c !y", "read d !z", "pay 5 paid").spans
	once := foldAll(j, inline, spans)
	half := len(spans) / 2
	again := foldAll(j, inline, slices.Concat(spans[:half], spans, spans))
	for i, d := range again {
		want, repeat := once[i%half], i >= half && i < 2*half || i >= half+len(spans)
		if i >= half {
			want = once[(i-half)%len(spans)]
		}
		if !reflect.DeepEqual(attributesOf(d), attributesOf(want)) || d.Turn != want.Turn || d.Repeat != repeat {
			t.Errorf("arrival %d: repeat %v, attributes %v", i, d.Repeat, attributesOf(d))
		}
	}
}

func TestAnotherSpanUnderTheSameIDsIsJudgedItself(t *testing.T) {
	good, bad := start().does("read a 1").spans[0], start().does("erase a 1").spans[0]
	if got := briefs(foldAll(mustJudge(t, Config{}), inline, []*span.Span{good, bad}), passes.Tool); got != "ok rejected:unknown-tool" {
		t.Errorf("got %s", got)
	}
}

func TestDuplicatesCountOnceInLine(t *testing.T) {
	var spans []*span.Span
	for _, s := range start().does(times(4, "read a 1")...).without(keyInput).spans {
		inner := *s
		inner.ScopeName, inner.Span, inner.Start, inner.End = "sdk", spanID(500+len(spans)), s.Start+1, s.End-1
		spans = append(spans, &inner, s)
	}
	digests := foldAll(mustJudge(t, Config{}), inline, spans)
	for i, d := range digests {
		if d.Repeat != (i%2 == 1) || d.Turn != 1 {
			t.Errorf("span %d: repeat %v, turn %d", i, d.Repeat, d.Turn)
		}
	}
	if got := briefs(digests, passes.Tool); got != "ok ok ok ok ok ok rejected:storm rejected:storm" {
		t.Errorf("tool: %s", got)
	}
	if got := briefs(digests, passes.Plan); got != "ok ok ok ok repaired:loop repaired:loop repaired:loop repaired:loop" {
		t.Errorf("plan: %s", got)
	}
}

// crowd is many users under one conversation id.
func crowd(users int) (spans []*span.Span) {
	a := newAgent()
	for user := range users {
		a.history, a.trace = nil, span.TraceID{byte(user), byte(user >> 8), 1}
		a.hears(fmt.Sprint("I am user ", user)).does("read a 1", "read b !x").asks("read", "{}")
	}
	return a.spans
}

func heapInUse() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func TestHistoryStaysWithinItsCap(t *testing.T) {
	if testing.Short() {
		t.Skip("slow, and on one goroutine")
	}
	j := mustJudge(t, Config{})
	digester := j.NewDigester()
	for _, limit := range []int{2 << 10, 16 << 10, 256 << 10} {
		h, largest := j.NewHistory(timeline.Options{Inline: true, MaxBytes: limit}), 0
		for _, s := range crowd(400) {
			d := digester.Digest(s)
			h.Fold(d)
			if largest = max(largest, h.Size()); d.Verdict().Faulty() {
				t.Fatalf("cap %d: span %s is %s", limit, d.Span, d.Verdict())
			}
		}
		if largest > limit || largest < limit/2 {
			t.Errorf("cap %d: the largest size is %d", limit, largest)
		}
	}
}

func TestSizeIsNearTheHeapThatAHistoryHolds(t *testing.T) {
	j := mustJudge(t, Config{})
	digests, histories, claimed := digestAll(j, healthy().spans), make([]*History, 200), 0
	before := heapInUse()
	for i := range histories {
		histories[i] = j.NewHistory(inline)
		for _, unfolded := range digests {
			d := *unfolded
			histories[i].Fold(&d)
		}
		claimed += histories[i].Size()
	}
	if held := heapInUse() - before; claimed < held*3/4 || claimed > held*3 {
		t.Errorf("Size says %d bytes, and the heap grew by %d", claimed, held)
	}
	runtime.KeepAlive([]any{histories, digests})
}

type panicky struct{ inFold bool }

func (p panicky) Check(*pass.Span) digest.Finding {
	if !p.inFold {
		panic("in Check")
	}
	return digest.Finding{}
}

func (p panicky) Fold(*timeline.Event) digest.Finding {
	if p.inFold {
		panic("in Fold")
	}
	return digest.Finding{}
}

func TestAPanicLeavesOnlyItsLayerUnchecked(t *testing.T) {
	for _, inFold := range []bool{false, true} {
		j := mustJudge(t, Config{})
		j.layers = slices.Insert(j.layers, 0, newLayer(infoOf(passes.Code), panicky{inFold}))
		d := foldAll(j, inline, start().does("read a 1").spans)[0]
		if brief(d.Finding(passes.Code)) != "unchecked:internal-error" || brief(d.Finding(passes.Tool)) != "ok" || d.Verdict() != layers.OK {
			t.Errorf("in fold %v: %v", inFold, attributesOf(d))
		}
	}
}

func BenchmarkDigestAndFold(b *testing.B) {
	j, spans := mustJudge(b, Config{}), healthy().spans
	digester := j.NewDigester()
	b.ReportAllocs()
	for b.Loop() {
		h := j.NewHistory(inline)
		for _, s := range spans {
			d := digester.Digest(s)
			h.Fold(d)
			attributesOf(d)
		}
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(spans)), "ns/span")
}
