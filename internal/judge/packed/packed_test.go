package packed

import (
	"math/rand/v2"
	"reflect"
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

func TestPackingKeepsEveryField(t *testing.T) {
	digests, want := randomDigests(recentValues), randomDigests(recentValues)
	var packer Packer
	var packed []Packed
	for i := range digests {
		packed = append(packed, packer.Pack(&digests[i]))
	}
	if !reflect.DeepEqual(digests, want) {
		t.Fatal("packing changed a digest")
	}
	var unpacker Unpacker
	const together = 64
	for from := 0; from < len(packed); from += together {
		unpacker.Reset()
		var got [together]*digest.Digest
		for i := range got {
			got[i] = unpacker.Unpack(&packed[from+i])
		}
		for i, d := range got {
			if start, end := packed[from+i].Times(); !reflect.DeepEqual(d, &want[from+i]) || start != d.Start || end != d.End {
				t.Fatalf("got %+v from %d to %d, want %+v", d, start, end, want[from+i])
			}
		}
	}
	if d := unpacker.Unpack(&Packed{}); d != nil {
		t.Errorf("nothing unpacked as %+v", d)
	}
}
