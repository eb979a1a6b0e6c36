package tempfile

import (
	"os"
	"runtime"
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
