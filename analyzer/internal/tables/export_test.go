package tables

import (
	"context"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// contents returns each entry of a folder by name, with a file's bytes.
func contents(t *testing.T, dir string) map[string]string {
	t.Helper()
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	all := map[string]string{}
	for _, entry := range entries {
		data, _ := os.ReadFile(filepath.Join(dir, entry.Name()))
		all[entry.Name()] = string(data)
	}
	return all
}

func exported(t *testing.T, set *Set, encoding Encoding) string {
	t.Helper()
	dir := t.TempDir()
	require.NoError(t, set.Export(t.Context(), dir, encoding))
	return dir
}

func TestExportKeepsTheFolderAndItsOtherFiles(t *testing.T) {
	_, first := sample(0)
	_, second := sample(2)
	want := contents(t, exported(t, second, ArrowIPC))
	want["notes.txt"], want["lost+found"] = "mine", ""
	for _, earlier := range []Encoding{Parquet, ArrowIPC} {
		dir, link := exported(t, first, earlier), filepath.Join(t.TempDir(), "link")
		write(t, filepath.Join(dir, "notes.txt"), "mine")
		require.NoError(t, os.Mkdir(filepath.Join(dir, "lost+found"), 0o700))
		require.NoError(t, os.Chmod(dir, 0o710))
		require.NoError(t, os.Chmod(filepath.Join(dir, manifestName), 0o640))
		require.NoError(t, os.Symlink(dir, link))
		t.Chdir(dir)
		before, err := os.Stat(dir)
		require.NoError(t, err)
		for _, out := range []string{link, ".", dir} {
			require.NoError(t, second.Export(t.Context(), out, ArrowIPC))
			require.Equal(t, want, contents(t, dir))
			after, err := os.Stat(out)
			require.NoError(t, err)
			require.True(t, os.SameFile(before, after) && before.Mode() == after.Mode(), "%s was replaced", out)
		}
		manifest, err := os.Stat(manifestName)
		require.NoError(t, err)
		require.EqualValues(t, 0o640, manifest.Mode().Perm())
	}
}

func TestExportReplacesOnlyAnExport(t *testing.T) {
	_, set := sample(1)
	for _, dir := range []string{t.TempDir(), exported(t, set, ArrowIPC)} {
		write(t, filepath.Join(dir, "calls.parquet"), "mine")
		require.ErrorContains(t, set.Export(t.Context(), dir, Parquet), "calls.parquet, which is no part of an export")
		require.NoError(t, set.Export(t.Context(), dir, ArrowIPC))
		require.Equal(t, "mine", contents(t, dir)["calls.parquet"])
	}
}

// endsAfter is a context that ends once it has been asked so many times.
type endsAfter struct {
	context.Context
	asks int
}

func (c *endsAfter) Err() error {
	if c.asks--; c.asks < 0 {
		return context.Canceled
	}
	return nil
}

func TestAnInterruptedExportChangesNothing(t *testing.T) {
	_, first := sample(0)
	_, second := sample(2)
	dir, fresh := exported(t, first, Parquet), filepath.Join(t.TempDir(), "new")
	before := contents(t, dir)
	for _, asks := range []int{0, 1, 30, 300} {
		require.ErrorIs(t, second.Export(&endsAfter{t.Context(), asks}, dir, Parquet), context.Canceled)
		require.Equal(t, before, contents(t, dir))
		require.ErrorIs(t, second.Export(&endsAfter{t.Context(), asks}, fresh, Parquet), context.Canceled)
		require.NoDirExists(t, fresh)
	}
}

// A smallDisk takes so many bytes.
type smallDisk int64

func (d *smallDisk) Write(p []byte) (int, error) {
	if *d -= smallDisk(len(p)); *d < 0 {
		return 0, syscall.ENOSPC
	}
	return len(p), nil
}

func TestAFullDiskIsAnErrorWhereverItFills(t *testing.T) {
	_, set := sample(2)
	for _, encoding := range []Encoding{Parquet, ArrowIPC} {
		size := len(contents(t, exported(t, set, encoding))[encoding.fileName(Mismatches)])
		for room := size - 1; room >= 0; room -= size / 20 {
			file := &stagedFile{ctx: t.Context(), to: new(smallDisk(room))}
			_ = encoding.write(file, Mismatches.fileSchema(), set.records(Mismatches))
			require.ErrorIs(t, file.Err(), syscall.ENOSPC, "%s with room for %d bytes", encoding, room)
		}
	}
}

func TestStoppingBetweenRenamesNeverGivesAMix(t *testing.T) {
	_, first := sample(0)
	_, second := sample(2)
	want := contents(t, exported(t, second, ArrowIPC))
	for _, earlier := range []Encoding{"", Parquet, ArrowIPC} {
		original := t.TempDir()
		if earlier != "" {
			original = exported(t, first, earlier)
		}
		for made, all := 1, 2; made < all; made++ {
			dir := t.TempDir()
			require.NoError(t, os.CopyFS(dir, os.DirFS(original)))
			before := contents(t, dir)
			names, err := replacedTables(dir, ArrowIPC)
			require.NoError(t, err)
			stage, err := newStaging(dir)
			require.NoError(t, err)
			require.NoError(t, second.stage(t.Context(), stage, ArrowIPC))
			moves := stage.moves(names)
			moves, all = moves[:made:made], len(moves)

			// A rename that fails is undone.
			require.Error(t, stage.commit(append(moves, move{filepath.Join(dir, "absent"), dir})))
			before[filepath.Base(stage.work)] = ""
			require.Equal(t, before, contents(t, dir))

			// What a crash leaves is refused, and can be exported over.
			for _, m := range moves {
				require.NoError(t, os.Rename(m.from, m.to))
			}
			_, err = Import(dir, nil)
			require.Error(t, err, "%d renames over %q", made, earlier)
			require.NoError(t, second.Export(t.Context(), dir, ArrowIPC))
			require.Equal(t, want, contents(t, dir))
		}
	}
}
