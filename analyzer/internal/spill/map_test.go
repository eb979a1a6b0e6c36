package spill

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

func newSpace(t *testing.T) *Space {
	space := NewSpace(t.Context())
	t.Cleanup(space.Close)
	return space
}

// fill adds values under random keys, often one several times in a row, of which one gets enough for several blocks. It returns what it added.
func fill(m *Map[int, string], random *rand.Rand, to map[int][]string) map[int][]string {
	key := 0
	for range 3000 {
		value := fmt.Sprint(random.Uint64())
		switch random.IntN(10) {
		case 0:
			key, value = 250, strings.Repeat(value, 40)
		case 1, 2, 3:
		default:
			key = random.IntN(500)
		}
		m.Add(key, value, len(value))
		to[key] = append(to[key], value)
	}
	return to
}

// limits give no run, a few, and so many that they are merged in stages.
var limits = []int{1 << 30, 100 << 10, 1 << 10, 0}

// coarse gives several keys one rank.
func coarse(key int) uint64 { return uint64(key / 3) }

func TestAllGivesEachKeyInOrderWithItsValuesAsTheyWereAdded(t *testing.T) {
	for _, limit := range limits {
		m := NewMap(newSpace(t), limit, Layout[int, string]{Rank: coarse, Compare: cmp.Compare[int]})
		random, want := rand.New(rand.NewPCG(1, 2)), map[int][]string{}
		for range 2 {
			fill(m, random, want)
			var keys []int
			for key, values := range m.All {
				require.Equal(t, want[key], values, "limit %d", limit)
				keys = append(keys, key)
			}
			require.Equal(t, slices.Sorted(maps.Keys(want)), keys, "limit %d", limit)
		}
		require.NoError(t, m.space.Err())
	}
}

func TestKeysOfOneRankStayApart(t *testing.T) {
	for _, limit := range limits {
		m := NewMap(newSpace(t), limit, Layout[int, string]{Rank: coarse})
		want, got := fill(m, rand.New(rand.NewPCG(3, 4)), map[int][]string{}), map[int][]string{}
		for key, values := range m.All {
			require.NotContains(t, got, key)
			got[key] = slices.Clone(values)
		}
		require.Equal(t, want, got, "limit %d", limit)
		for key := range 510 {
			require.Equal(t, want[key], m.Find(key), "key %d, limit %d", key, limit)
		}
	}
}

func TestGoroutinesAddAndFindAtOnce(t *testing.T) {
	for _, limit := range limits[:3] {
		m := NewMap(newSpace(t), limit, Layout[int, int]{})
		onAll := func(work func(key int)) {
			var group sync.WaitGroup
			for worker := range 4 {
				group.Go(func() {
					for key := worker; key < 4000; key += 4 {
						work(key)
					}
				})
			}
			group.Wait()
		}
		onAll(func(key int) { m.Add(key, -key, 0) })
		onAll(func(key int) {
			if got := m.Find(key); !slices.Equal(got, []int{-key}) {
				t.Errorf("limit %d: key %d has %v", limit, key, got)
			}
		})
	}
}

func TestOnlyWhatPassesTheLimitNeedsTheDisk(t *testing.T) {
	missing := filepath.Join(t.TempDir(), "missing")
	t.Setenv("TMPDIR", missing)
	t.Setenv("TMP", missing)
	for _, limit := range limits {
		m := NewMap(newSpace(t), limit, Layout[int, string]{})
		want, keys := fill(m, rand.New(rand.NewPCG(5, 6)), map[int][]string{}), 0
		for range m.All {
			keys++
		}
		if limit == limits[0] {
			require.NoError(t, m.space.Err())
			require.Len(t, want, keys)
			continue
		}
		require.ErrorContains(t, m.space.Err(), "cannot write to the temporary folder "+missing)
		require.Error(t, m.space.Context().Err())
		require.Zero(t, keys)
		require.Empty(t, m.Find(250))
	}
}

func TestAFileThatCannotBeReadBackFailsTheSpace(t *testing.T) {
	m := NewMap(newSpace(t), 100<<10, Layout[int, string]{})
	fill(m, rand.New(rand.NewPCG(7, 8)), map[int][]string{})
	m.writeOut()
	require.NoError(t, m.file.file.Truncate(100))
	for key := range m.All {
		t.Fatalf("key %d came with only some of its values", key)
	}
	require.ErrorContains(t, m.space.Err(), "cannot read back from the temporary folder "+os.TempDir())
}

func TestReadingStopsWithTheContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	space, keys := NewSpace(ctx), 0
	defer space.Close()
	m := NewMap(space, 1<<30, Layout[int, string]{})
	fill(m, rand.New(rand.NewPCG(9, 10)), map[int][]string{})
	for range m.All {
		keys++
		cancel()
	}
	require.Equal(t, 1, keys)
	require.ErrorIs(t, space.Err(), context.Canceled)
}
