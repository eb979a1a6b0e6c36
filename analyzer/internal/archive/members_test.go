package archive

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	at "github.com/spanmend/spanmend/analyzer/internal/archive/archivetest"
)

func zipWith(fill func(*zip.Writer)) string {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	w.RegisterCompressor(zstd.ZipMethodWinZip, zstd.ZipCompressor())
	fill(w)
	return at.Must(&out, w.Close()).String()
}

// zipOf packs names and contents, with each size after its member.
func zipOf(method uint16, members ...string) string {
	return zipWith(func(w *zip.Writer) {
		for m := range slices.Chunk(members, 2) {
			at.Must(io.WriteString(at.Must(w.CreateHeader(&zip.FileHeader{Name: m[0], Method: method})), m[1]))
		}
	})
}

// addStored adds a member with its size in its header.
func addStored(w *zip.Writer, header zip.FileHeader, content string) {
	header.CompressedSize64, header.CRC32 = uint64(len(content)), crc32.ChecksumIEEE([]byte(content))
	header.UncompressedSize64 = max(header.UncompressedSize64, header.CompressedSize64)
	at.Must(io.WriteString(at.Must(w.CreateRaw(&header)), content))
}

// tarHeaders returns the start of an archive.
func tarHeaders(headers ...tar.Header) string {
	var out bytes.Buffer
	for _, header := range headers {
		at.Must(0, tar.NewWriter(&out).WriteHeader(&header))
	}
	return out.String()
}

func tarOf(members ...string) string {
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for m := range slices.Chunk(members, 2) {
		at.Must(0, w.WriteHeader(&tar.Header{Name: m[0], Size: int64(len(m[1]))}))
		at.Must(io.WriteString(w, m[1]))
	}
	return at.Must(&out, w.Close()).String()
}

var packers = map[string]func(members ...string) string{
	"zip":             func(m ...string) string { return zipOf(zip.Deflate, m...) },
	"zip with zstd":   func(m ...string) string { return zipOf(zstd.ZipMethodWinZip, m...) },
	"zip, as it is":   func(m ...string) string { return zipOf(zip.Store, m...) },
	"tar":             tarOf,
	"tar.gz":          func(m ...string) string { return gzipOf(tarOf(m...)) },
	"tar.zst":         func(m ...string) string { return zstdOf(tarOf(m...)) },
	"two tars joined": func(m ...string) string { return tarOf(m[:2]...) + tarOf(m[2:]...) },
	"zip, sizes first": func(m ...string) string {
		return zipWith(func(w *zip.Writer) {
			for m := range slices.Chunk(m, 2) {
				addStored(w, zip.FileHeader{Name: m[0]}, m[1])
			}
		})
	},
}

func TestMembersAreReadAsTheFilesOfAFolder(t *testing.T) {
	files := map[string]string{
		"a.jsonl": line(1) + line(2)[:90], "a/b.gz": gzipOf(protoOf(3)), "c.zst": zstdOf(line(4)), "jaeger": jaegerTrace,
		"README.md": "# Traces", "empty": "", strings.Repeat("long/", 30) + "é": line(5),
	}
	members, unpacked := []string{"./a/", "", "__MACOSX/a/x", "\x00", "a/._b.gz", "\x00", ".DS_Store", "\x00"}, map[string]string{}
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(files))) {
		members, unpacked["in/x/"+name] = append(members, "./"+name, files[name]), files[name]
	}
	read := func(t *testing.T, path string) (r recorder, summary Summary) {
		a := open(t, Options{}, path)
		summary = at.Must(a.ReadAlone(t.Context(), r.visitor()))
		again, err := a.Read(t.Context(), 3, func() Visitor { return new(recorder).visitor() })
		require.NoError(t, err)
		assert.Equal(t, summary, again)
		return r, summary
	}
	folder(t, unpacked)
	wantSpans, want := read(t, "in")
	require.Len(t, want.Files, 5)
	for name, pack := range packers {
		t.Run(name, func(t *testing.T) {
			folder(t, map[string]string{"in/x": pack(members...)})
			for _, path := range []string{"in", "in/x"} {
				spans, summary := read(t, path)
				assert.Equal(t, wantSpans, spans)
				assert.Equal(t, want, summary)
			}
			piped, summary, err := readAll(t, pack(members...))
			require.NoError(t, err)
			assert.Equal(t, wantSpans.spans, piped.spans)
			assert.Equal(t, "stdin/a.jsonl", summary.Damaged[0].File)
		})
	}
}

func TestMembersThatAreNotRead(t *testing.T) {
	const outerFirst = "unpack the outer one first"
	link := zip.FileHeader{Name: "m"}
	link.SetMode(fs.ModeSymlink)
	zipped := func(header zip.FileHeader) string {
		return zipWith(func(w *zip.Writer) { addStored(w, header, line(1)) })
	}
	for content, want := range map[string]string{
		zipped(link): "stdin/m: a link",
		zipped(zip.FileHeader{Name: "m", Flags: 1}):  "stdin/m: encrypted",
		zipped(zip.FileHeader{Name: "m", Method: 9}): "stdin/m: compressed with zip's method 9",
		zipOf(zip.Store):                              "stdin: an archive with no files",
		zipOf(zip.Store, `..\..\m`, "text"):           "stdin/m: not in a known format",
		zipOf(zip.Deflate, "m", tarOf("a", line(1))):  outerFirst,
		tarOf("m", gzipOf(tarOf("a", line(1)))):       outerFirst,
		tarOf("m", zipOf(zip.Store, "a", protoOf(1))): outerFirst,
		tarHeaders(tar.Header{Name: "/m", Typeflag: tar.TypeSymlink, Linkname: "a"}) + tarOf():                             "stdin/m: a link",
		tarHeaders(tar.Header{Name: "m", Typeflag: tar.TypeLink, Linkname: "a"}) + tarOf():                                 "stdin/m: a link",
		tarHeaders(tar.Header{Name: "m", Typeflag: tar.TypeFifo}) + tarOf():                                                "stdin/m: not a regular file",
		tarHeaders(tar.Header{Typeflag: tar.TypeXGlobalHeader, PAXRecords: map[string]string{"comment": "git"}}) + tarOf(): "an archive with no files",
	} {
		_, summary, err := readAll(t, content)
		require.NoError(t, err, want)
		require.Len(t, summary.Skipped, 1, want)
		assert.Contains(t, summary.Skipped[0].File+": "+summary.Skipped[0].Reason, want)
		assert.Equal(t, Summary{Skipped: summary.Skipped}, summary)
		assert.Equal(t, strings.Contains(summary.Skipped[0].Reason, "unpack"), summary.Skipped[0].MayHoldSpans, want)
	}
}

// Wherever an archive is cut, that is damage, and the members before the cut are read.
func TestCutArchives(t *testing.T) {
	members := []string{"a", line(1), "b", zipOf(zip.Store, "inner", line(9)), "c", line(2), "d", line(3)}
	for name, pack := range packers {
		if name == "two tars joined" || name == "tar.zst" { // The first is whole in the middle, and the second is a single block.
			continue
		}
		whole, most := pack(members...), 0
		end := len(whole)
		if name == "tar" {
			end -= 1024 // The zeros that close it.
		}
		for cut := 400; cut < end; cut += min(37, 1+(end-cut)/2) {
			r, summary, err := readAll(t, whole[:cut])
			require.NoError(t, err, "%s cut at %d", name, cut)
			require.NotEmpty(t, summary.Damaged, "%s cut at %d", name, cut)
			require.Equal(t, "stdin", summary.Damaged[0].File, "%s cut at %d", name, cut)
			require.GreaterOrEqual(t, len(r.names), most, "%s cut at %d", name, cut)
			most = len(r.names)
			require.Subset(t, strings.Fields("1.a 1.b 2.a 2.b 3.a 3.b"), r.names, "%s cut at %d", name, cut)
		}
		assert.Equal(t, 6, most, name)
	}
}

func TestDamagedArchives(t *testing.T) {
	two, zipped, gzipped := tarOf("a", line(1), "b", line(2)), zipOf(zip.Store, "a", line(1), "b", line(2)), gzipOf(tarOf("a", line(1)))
	second := len(tarOf("a", line(1))) - 1024
	for _, c := range []struct {
		content string
		spans   int64
		want    string
	}{
		{two[:second], 2, "stdin 0: the tar archive ends early, so"},
		{two[:second+512], 2, fmt.Sprint("stdin ", len(line(2)), ": the tar archive ends early, in b,")},
		{two[:second] + "X" + two[second+1:], 2, fmt.Sprint("stdin ", len(two)-second, ": a header is damaged")},
		{gzipped[:len(gzipped)-8] + "12345678", 2, "fails its checksum"},
		{strings.Replace(zipped, "shop", "chop", 1), 4, "stdin/a 0: the member fails its checksum"},
		{zipped[:len(zipped)-5], 4, "list of entries is cut"},
	} {
		_, summary, err := readAll(t, c.content)
		require.NoError(t, err)
		require.Len(t, summary.Damaged, 1, c.want)
		d := summary.Damaged[0]
		assert.Contains(t, fmt.Sprint(d.File, " ", d.BytesLost, ": ", d.Problem), c.want)
		assert.Equal(t, c.spans, summary.Spans, c.want)
	}
}

func TestArchivesThatAreRefused(t *testing.T) {
	stating := func(size uint64) string {
		return zipWith(func(w *zip.Writer) { addStored(w, zip.FileHeader{Name: "a", UncompressedSize64: size}, line(1)) })
	}
	thousandFolders := zstdOf(strings.Repeat(tarHeaders(tar.Header{Name: "a/"}), 1000))
	for content, want := range map[string]string{
		stating(257 << 20): "limit of 1000 times",
		stating(1 << 63):   "limit of 32 GiB",
		gzipOf(tarHeaders(tar.Header{Name: "a", Size: 1 << 30})): "limit of 1000 times",
		strings.Repeat(thousandFolders, 101):                     "limit of 100000 entries",
		zipOf(zip.Store, "[Content_Types].xml", "<a/>"):          "an Office document",
	} {
		folder(t, map[string]string{"in/a": tarOf("a", line(1)), "in/b": content, "in/c": tarOf("a", line(2))})
		var r recorder
		_, err := open(t, Options{}, "in/b").ReadAlone(t.Context(), r.visitor())
		assert.ErrorContains(t, err, want)
		summary, err := open(t, Options{}, "in").ReadAlone(t.Context(), r.visitor())
		require.NoError(t, err)
		require.Len(t, summary.Skipped, 1)
		assert.Contains(t, summary.Skipped[0].Reason, want)
		assert.Equal(t, strings.HasPrefix(want, "limit"), summary.Skipped[0].MayHoldSpans, want)
		assert.Equal(t, []string{"1.a", "1.b", "2.a", "2.b"}, r.names)
	}
}

// Each of these members is within the limit for a compressed file, and all together are far past it.
func TestCompressedMembersShareOneLimit(t *testing.T) {
	if testing.Short() {
		t.Skip("it expands 256 MiB")
	}
	member := zstdOf(line(1)) + strings.Repeat(zstdOf(strings.Repeat("\n", 1<<20)), 100)
	_, summary, err := readAll(t, zstdOf(tarOf(slices.Repeat([]string{"m", member}, 20)...)))
	require.NoError(t, err)
	require.Len(t, summary.Damaged, 20)
	assert.Contains(t, summary.Damaged[0].Problem, "expands more than the limit")
}

func TestNoMemberIsWrittenUnderItsName(t *testing.T) {
	folder(t, map[string]string{"tmp/deep/x.tar": tarOf("../up", line(1), "here", line(2))})
	t.Chdir("tmp/deep")
	t.Setenv("TMPDIR", ".")
	summary := at.Must(open(t, Options{}, "x.tar").ReadAlone(t.Context(), new(recorder).visitor()))
	assert.EqualValues(t, 4, summary.Spans)
	assert.Len(t, append(at.Must(os.ReadDir(".")), at.Must(os.ReadDir(".."))...), 2)
}
