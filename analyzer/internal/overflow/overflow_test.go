package overflow

import (
	"cmp"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func atEachBudget(t *testing.T, test func(*testing.T, *Store, *rand.Rand)) {
	for name, store := range map[string]*Store{"no limit": nil, "small": New(256 << 10), "tiny": New(16 << 10)} {
		t.Run(name, func(t *testing.T) { test(t, store, rand.New(rand.NewPCG(1, 2))) })
	}
}

func TestAListIsAStableSort(t *testing.T) {
	type item struct {
		order  Order
		number int
		texts  []string
	}
	atEachBudget(t, func(t *testing.T, store *Store, random *rand.Rand) {
		list := NewList[item](store)
		var want []item
		for n := range 2000 {
			it := item{Order{-float64(random.IntN(5)) / 3, 0, 0, float64(random.IntN(5))}, n, []string{"值", ""}[:n%3]}
			list.Insert(it.order, it)
			want = append(want, it)
		}
		slices.SortStableFunc(want, func(a, b item) int {
			return cmp.Or(cmp.Compare(a.order[0], b.order[0]), cmp.Compare(a.order[3], b.order[3]))
		})
		require.Equal(t, len(want), list.Len())
		for first := range list.All {
			require.Equal(t, want[0], first)
			break
		}
		require.Equal(t, want, slices.Collect(list.All))
	})
}

func indexOf(store *Store, values []uint64) *Index[uint64] {
	add, sorted := Sort(store, func(n uint64) uint64 { return n / 100 }, cmp.Compare)
	for _, value := range values {
		add(value)
	}
	return NewIndex(store, sorted)
}

func TestAnIndexFindsTheLastValueBelowABound(t *testing.T) {
	atEachBudget(t, func(t *testing.T, store *Store, random *rand.Rand) {
		for _, size := range []int{0, 1, pageValues, 20*pageValues + 1} {
			values := make([]uint64, size)
			for i, n := range random.Perm(size) {
				values[i] = 2 * uint64(n)
			}
			index := indexOf(store, values)
			for _, bound := range random.Perm(2*size + 2) {
				got, found := index.Last(func(n *uint64) bool { return *n < uint64(bound) })
				if want := 2 * min((bound-1)>>1, size-1); found != (want >= 0) || found && got != uint64(want) {
					t.Fatalf("below %d among %d: got %d (%v), want %d", bound, size, got, found, want)
				}
			}
		}
	})
}

func TestASieveLosesNoHashAndStopsMostOthers(t *testing.T) {
	const hashes = 10_000
	sieve, random := NewSieve(nil, hashes), rand.New(rand.NewPCG(1, 2))
	added := make([]uint64, hashes)
	for i := range added {
		added[i] = random.Uint64()
		sieve.Add(added[i])
	}
	others := 0
	for _, hash := range added {
		if require.True(t, sieve.MayHave(hash)); sieve.MayHave(random.Uint64()) {
			others++
		}
	}
	require.Less(t, others, hashes/20)
}

func TestAMissingTemporaryFolderEndsTheWork(t *testing.T) {
	missing := filepath.Join(t.TempDir(), "missing")
	t.Setenv("TMPDIR", missing)
	t.Setenv("TMP", missing)
	values := make([]uint64, 4*pageValues)
	for i := range values {
		values[i] = uint64(i)
	}
	for name, work := range map[string]func(*Store){
		"a list": func(store *Store) {
			list := NewList[uint64](store)
			list.Append(values...)
			_ = slices.Collect(list.All)
		},
		"sorting":  func(store *Store) { indexOf(store, values) },
		"an index": func(store *Store) { NewIndex(store, slices.Values(values)) },
	} {
		within := func(memory int64) (err error) {
			defer Catch(&err)
			work(New(memory))
			return nil
		}
		require.NoError(t, within(1<<30), name)
		require.ErrorContains(t, within(16<<10), "cannot write to the temporary folder "+missing, name)
	}
}

func TestCatchLetsOtherPanicsPass(t *testing.T) {
	require.PanicsWithValue(t, "a bug", func() {
		var err error
		defer Catch(&err)
		panic("a bug")
	})
}
