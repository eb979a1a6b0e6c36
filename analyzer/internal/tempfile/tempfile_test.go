package tempfile

import (
	"os"
	"runtime"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestNothingIsLeftInTheFolder(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	t.Setenv("TMP", dir)
	file, err := New("test-")
	require.NoError(t, err)
	defer file.Close()
	_, err = file.WriteString("a prompt")
	require.NoError(t, err)
	back := make([]byte, 6)
	_, err = file.ReadAt(back, 2)
	require.NoError(t, err)
	require.Equal(t, "prompt", string(back))

	if runtime.GOOS == "windows" {
		require.NoError(t, file.Close())
	}
	left, err := os.ReadDir(dir)
	require.NoError(t, err)
	require.Empty(t, left)
}

func TestAWriteErrorNamesTheFolderTheCauseAndTheRemedies(t *testing.T) {
	require.NoError(t, WriteError(nil))
	err := WriteError(&os.PathError{Op: "write", Path: "spanmend-123", Err: syscall.ENOSPC})
	require.ErrorIs(t, err, syscall.ENOSPC)
	require.EqualError(t, err, "cannot write to the temporary folder "+os.TempDir()+": "+syscall.ENOSPC.Error()+
		"; set TMPDIR to a folder with more room, or raise --memory")
}
