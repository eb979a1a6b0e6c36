package frame

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protowire"
)

// prefixedRecord returns a request of one element, whose resource and scopes are letters, after its length.
func prefixedRecord(random *rand.Rand) []byte {
	letters := func(most int) []byte { return bytes.Repeat([]byte("x"), 100+random.IntN(most)) }
	element := protowire.AppendBytes([]byte{tagResource}, letters(9000))
	request := protowire.AppendBytes([]byte{tagElement}, protowire.AppendBytes(append(element, tagScopes), letters(9000)))
	return append(binary.BigEndian.AppendUint32(nil, uint32(len(request))), request...)
}

func prefixedRecords(w *window) (records []string) {
	splitter := prefixedSplitter{w}
	for r, ok := splitter.next(); ok; r, ok = splitter.next() {
		records = append(records, fmt.Sprintf("%d+%d, %d kept: %v", r.Offset, r.Size, len(r.Data), r.Err))
	}
	return records
}

func TestWhatIsRecoveredOfProtobufDoesNotDependOnWhereReadsEnd(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 100 {
		var file []byte
		for len(file) < 4*readBytes {
			record := prefixedRecord(random)
			switch random.IntN(6) {
			case 0:
				record = record[:random.IntN(len(record))]
			case 1:
				record[0] = 0x11 // The length is now past the limit.
			case 2:
				record[bytes.LastIndexByte(record, tagScopes)] = 'x'
			}
			file = append(file, record...)
		}
		held := prefixedRecords(&window{buffer: file, ended: true})
		require.Equal(t, held, prefixedRecords(&window{ctx: t.Context(), source: bytes.NewReader(file)}))
	}
}
