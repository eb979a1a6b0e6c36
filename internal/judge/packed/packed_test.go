package packed

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"testing"
	"unsafe"

	"github.com/spanmend/spanmend/internal/count"
	"github.com/spanmend/spanmend/internal/judge/digest"
)

// fill gives a random value to every field that it can reach, exported or not, so that a new field fails the test until it is packed.
func fill(v reflect.Value, random *rand.Rand, depth int) {
	v = reflect.NewAt(v.Type(), unsafe.Pointer(v.UnsafeAddr())).Elem()
	switch kind := v.Kind(); {
	case random.IntN(8) == 0 && depth > 0, depth > 6:
	case v.Type() == reflect.TypeFor[count.Count]():
		v.Set(reflect.ValueOf(count.Of(random.Int64N(count.Max) >> random.IntN(48))))
	case v.Type() == reflect.TypeFor[digest.Source]():
		v.SetUint(random.Uint64N(uint64(digest.Ran) + 1))
	case kind == reflect.Bool:
		v.SetBool(random.IntN(2) == 0)
	case v.CanInt():
		v.SetInt(int64(random.Uint64()) >> random.IntN(64))
	case v.CanUint():
		v.SetUint(random.Uint64() >> random.IntN(64))
	case v.CanFloat():
		v.SetFloat(random.Float64())
	case kind == reflect.String:
		v.SetString(strconv.Itoa(random.IntN(1 << random.IntN(20))))
	case kind == reflect.Interface:
		v.Set(reflect.New([]reflect.Type{reflect.TypeFor[digest.RunContent](), reflect.TypeFor[digest.ParentDefaults]()}[random.IntN(2)]))
		fill(v.Elem().Elem(), random, depth)
	case kind == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem(), random, depth+1)
	case kind == reflect.Struct:
		for i := range v.NumField() {
			fill(v.Field(i), random, max(depth, 1))
		}
	default:
		if size := 1 + random.IntN(3); kind == reflect.Slice {
			v.Set(reflect.MakeSlice(v.Type(), size, size))
		}
		for i := range v.Len() {
			fill(v.Index(i), random, depth+1)
		}
	}
}

func randomDigests(n int) []digest.Digest {
	random, digests := rand.New(rand.NewPCG(1, 2)), make([]digest.Digest, n)
	for i := range digests {
		fill(reflect.ValueOf(&digests[i]).Elem(), random, 0)
	}
	return digests
}

// roundTrip writes the digests, restarting after every few, and reads them back.
func roundTrip(t *testing.T, digests []digest.Digest, together int) (back []digest.Digest, bytes int) {
	var writer Codec
	reader := NewReader(&Cache{Limit: 64 << 10})
	back = make([]digest.Digest, len(digests))
	for i := range digests {
		if i%together == 0 {
			writer.Restart()
			reader.Restart()
		}
		writer.Digest(&digests[i])
		reader.Data, writer.Data, bytes = writer.Data, writer.Data[:0], bytes+len(writer.Data)
		if reader.Digest(&back[i]); len(reader.Data) > 0 {
			t.Fatalf("%d bytes of digest %d were not read", len(reader.Data), i)
		}
	}
	return back, bytes
}

func TestPackingKeepsEveryField(t *testing.T) {
	digests, want := randomDigests(2000), randomDigests(2000)
	got, _ := roundTrip(t, slices.Concat(digests, digests), 3000)
	if !reflect.DeepEqual(digests, want) {
		t.Fatal("packing changed a digest")
	}
	for i := range got {
		if !reflect.DeepEqual(got[i], want[i%len(want)]) {
			t.Fatalf("got %+v, want %+v", got[i], want[i%len(want)])
		}
	}
}

func TestHistoriesThatBeginAlikeShareTheirLinks(t *testing.T) {
	const calls = 500
	var blocks []digest.Block
	var digests []digest.Digest
	for i := range calls {
		blocks = append(blocks, digest.Block{Hash: uint64(i + 1), Size: int64(i)})
		ownChain := new(digest.Chainer).Chain(blocks, 0, nil)
		digests = append(digests, digest.Digest{Call: &digest.Call{Prompt: &digest.Prompt{Last: ownChain}}})
	}
	got, bytes := roundTrip(t, digests, calls)
	if !reflect.DeepEqual(got, digests) || bytes > 200*calls {
		t.Errorf("%d calls took %d bytes, or came back changed", calls, bytes)
	}
	for i := 1; i < calls; i++ {
		if got[i].Call.Prompt.Last.Previous != got[i-1].Call.Prompt.Last {
			t.Fatalf("call %d has a chain of its own", i)
		}
	}
}
