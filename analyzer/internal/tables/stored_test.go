package tables

import (
	"bytes"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/spanmend/spanmend/analyzer/internal/overflow"
)

// A wornDisk is a file in memory that fails once it has been used so many more times.
type wornDisk struct {
	data []byte
	uses int
}

func (d *wornDisk) WriteAt(p []byte, _ int64) (int, error) {
	if d.uses--; d.uses < 0 {
		return 0, syscall.EIO
	}
	d.data = append(d.data, p...)
	return len(p), nil
}

func (d *wornDisk) ReadAt(p []byte, offset int64) (int, error) {
	if d.uses--; d.uses < 0 {
		return 0, syscall.EIO
	}
	return bytes.NewReader(d.data).ReadAt(p, offset)
}

func sampleOnDisk() (*Set, *wornDisk) {
	disk := &wornDisk{uses: 1 << 30}
	_, set := sampleIn(overflow.NewIn(0, func() (overflow.File, error) { return disk, nil }), 3)
	return set, disk
}

func TestAFailingTemporaryFileIsAnErrorWhereverItFails(t *testing.T) {
	set, disk := sampleOnDisk()
	export := func() (err error) {
		defer overflow.Catch(&err)
		narrowed, _ := set.Narrow(Filter{})
		return narrowed.Export(t.Context(), filepath.Join(t.TempDir(), "out"), ArrowIPC)
	}
	before := disk.uses
	require.NoError(t, export())
	for uses := before - disk.uses - 1; uses >= 0; uses -= 7 {
		disk.uses = uses
		require.ErrorIs(t, export(), syscall.EIO, "after %d reads and writes", uses)
	}
}

func TestOnlySelectedColumnsAreReadFromTheFile(t *testing.T) {
	set, disk := sampleOnDisk()
	before, calls := disk.uses, 0
	for c := range set.Scan(Selection{Calls: {ModelColumn}}) {
		calls += len(c.Calls)
	}
	require.Equal(t, 6, calls)
	require.Equal(t, 3, before-disk.uses, "the keys of two tables, and one column")
}
