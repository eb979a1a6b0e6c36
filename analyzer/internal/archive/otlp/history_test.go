package otlp

import (
	"math/rand/v2"
	"strings"
	"testing"
	"unsafe"

	"go.opentelemetry.io/collector/pdata/ptrace"

	at "github.com/spanmend/spanmend/analyzer/internal/archive/archivetest"
	"github.com/spanmend/spanmend/analyzer/internal/archive/format"
	"github.com/spanmend/spanmend/internal/span"
)

// Histories here grow, shrink and fork, and each value must still read the same once all are made.
func TestHistoryTableNeverChangesAValue(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	table, threads := historyTable{budget: 2 << 10}, make([]string, 2*recentValues)
	given := map[*span.Value]string{}
	for range 5_000 {
		i := random.IntN(len(threads))
		from := threads[[]int{i, i, i, 0}[random.IntN(4)]]
		threads[i] = from[:max(0, len(from)%700-random.IntN(8)/7)] + strings.Repeat(string("ab"[random.IntN(2)]), random.IntN(40))
		split := random.IntN(len(threads[i]) + 1)
		given[new(table.get(threads[i][:split], []byte(threads[i][split:]+"]")))] = threads[i] + "]"
		held := 0
		for _, list := range table.recent {
			held += list.Cap()
		}
		if held != table.size || held > 2*table.budget {
			t.Fatalf("%d bytes are held and %d counted", held, table.size)
		}
	}
	for value, want := range given {
		if got := value.Text(); got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	}
}

func TestAGrowingHistorySharesItsMemory(t *testing.T) {
	const calls = 100
	traces := ptrace.NewTraces()
	spans := traces.ResourceSpans().AppendEmpty().ScopeSpans().AppendEmpty().Spans()
	for call := range calls {
		s := spans.AppendEmpty()
		s.SetEndTimestamp(1)
		s.Attributes().PutStr(historyKey, "[{}"+strings.Repeat(`,{"role":"user","content":"Go on."}`, 10+call)+"]")
	}
	for name, batch := range map[string]*format.Batch{
		"JSON":  at.Must(newDecoder(reading).Decode(jsonRecord(at.JSON(traces)))),
		"proto": at.Must(newDecoder(reading).Decode(protoRecord(at.Proto(traces)))),
	} {
		copies := map[*byte]bool{}
		for i, s := range batch.Spans {
			got := s.Attributes.Get(historyKey)
			if want, _ := spans.At(i).Attributes().Get(historyKey); got.Text() != want.Str() {
				t.Fatalf("%s: got %s, want %s", name, got.Text(), want.Str())
			}
			copies[unsafe.StringData(got.Str)] = true
		}
		if len(copies) > calls/10 {
			t.Errorf("%s: %d calls took %d copies", name, calls, len(copies))
		}
	}
}
