package bundle

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestACutZip64ArchiveIsWalkedByItsExtraFields(t *testing.T) {
	member := func(name, content string) string {
		header := zipMember + strings.Repeat("\x00", 14) + strings.Repeat("\xff", 8) + "\x01\x00\x19\x00" + name + "UT\x01\x00\x00" + "\x01\x00\x10\x00"
		size := string(little.AppendUint64(nil, uint64(len(content))))
		return header + size + size + content
	}
	archive := member("a", "first") + member("b", "second")
	var spool Spool
	defer spool.Close()
	contents, err := spool.Unpack(t.Context(), strings.NewReader(archive), int64(len(archive)-3))
	require.NoError(t, err)
	var got []string
	for _, m := range contents.Members {
		text, _ := io.ReadAll(m.Content)
		got = append(got, m.Name, string(text))
	}
	assert.Equal(t, []string{"a", "first", "b", "sec"}, got)
	assert.Equal(t, []Damage{{Offset: int64(len(archive) - 3), Problem: endsEarly("zip", "b")}}, contents.Damaged)
}

// No archive stops the reader, and every member is as long as it says and has a name that stays inside the archive.
func FuzzUnpack(f *testing.F) {
	files := fstest.MapFS{"a/b.json": {Data: []byte("{}")}, strings.Repeat("long", 30): {Data: bytes.Repeat([]byte("text"), 50)}}
	var zipped, tarred bytes.Buffer
	z, t := zip.NewWriter(&zipped), tar.NewWriter(&tarred)
	encoder, err := zstd.NewWriter(nil)
	require.NoError(f, errors.Join(err, z.AddFS(files), z.Close(), t.AddFS(files), t.Close()))
	for _, seed := range [][]byte{zipped.Bytes(), tarred.Bytes(), encoder.EncodeAll(tarred.Bytes(), nil)} {
		f.Add(seed)
		f.Add(seed[:len(seed)/2])
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if !Is(t.Context(), bytes.NewReader(data), int64(len(data))) {
			return
		}
		var spool Spool
		defer spool.Close()
		contents, err := spool.Unpack(t.Context(), bytes.NewReader(data), int64(len(data)))
		if _, refused := errors.AsType[Refusal](err); !refused {
			require.NoError(t, err)
		}
		for _, m := range contents.Members {
			n, err := io.Copy(io.Discard, m.Content)
			require.NoError(t, err)
			require.Equal(t, m.Content.Size(), n)
			require.NotRegexp(t, `^$|^/|(^|/)\.\.(/|$)`, m.Name)
		}
		for _, d := range contents.Damaged {
			require.GreaterOrEqual(t, min(d.Offset, d.BytesLost), int64(0))
		}
	})
}
