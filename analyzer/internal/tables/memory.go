package tables

import (
	"strings"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/memory"
)

// allocator gives memory back when a builder trims its buffers, which Arrow's own does not.
var allocator memory.Allocator = trimming{memory.NewGoAllocator()}

type trimming struct{ memory.Allocator }

func (t trimming) Reallocate(size int, buffer []byte) []byte {
	resized := t.Allocate(size)
	copy(resized, buffer)
	return resized
}

// trimmed returns a builder's array without the spare room that Arrow leaves after text.
func trimmed(builder array.Builder) arrow.Array {
	built := builder.NewArray()
	if _, isText := built.(*array.String); !isText {
		return built
	}
	for _, buffer := range built.Data().Buffers() {
		if buffer != nil && buffer.Mutable() {
			buffer.Resize(buffer.Len())
		}
	}
	return array.MakeFromData(built.Data())
}

var dictionaryType = &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Uint16, ValueType: arrow.BinaryTypes.String}

// A dictionaryBuilder builds one batch of repetitive text. Most rows say the
// same as the one before, and for those it is several times faster than Arrow's.
type dictionaryBuilder struct {
	*array.Uint16Builder
	indices map[string]uint16
	texts   []string
	latest  uint16
}

func newBuilderOf(dataType arrow.DataType) array.Builder {
	if dataType == dictionaryType {
		return &dictionaryBuilder{Uint16Builder: array.NewUint16Builder(allocator), indices: map[string]uint16{}}
	}
	return array.NewBuilder(allocator, dataType)
}

// appendText keeps no reference to text.
func (b *dictionaryBuilder) appendText(text string) {
	if len(b.texts) == 0 || b.texts[b.latest] != text {
		var known bool
		if b.latest, known = b.indices[text]; !known {
			kept := strings.Clone(text)
			b.latest, b.texts = uint16(len(b.texts)), append(b.texts, kept)
			b.indices[kept] = b.latest
		}
	}
	b.Append(b.latest)
}

func (b *dictionaryBuilder) NewArray() arrow.Array {
	texts := array.NewStringBuilder(allocator)
	texts.AppendValues(b.texts, nil)
	built := array.NewDictionaryArray(dictionaryType, b.Uint16Builder.NewArray(), trimmed(texts))
	built.Dictionary() // Arrow fills this in on first use, which two readers must not do at once.
	return built
}
