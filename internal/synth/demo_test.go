package synth

import (
	"bytes"
	"flag"
	"os"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/require"
)

var update = flag.Bool("update", false, "rewrite the demo archive")

func TestTheDemoArchiveIsWhatTheScriptsGive(t *testing.T) {
	const tasks = 80
	for name, release := range map[string]Release{"before": Before, "after": After} {
		var want bytes.Buffer
		for batch := range release.Conversations(tasks) {
			require.NoError(t, Write(&want, batch, false))
		}
		path := "../../testdata/demo/" + name + ".jsonl.zst"
		if *update {
			encoder, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedBestCompression))
			require.NoError(t, err)
			require.NoError(t, os.WriteFile(path, encoder.EncodeAll(want.Bytes(), nil), 0o666))
		}
		compressed, err := os.ReadFile(path)
		require.NoError(t, err)
		got, err := zstd.DecodeTo(nil, compressed)
		require.NoError(t, err)
		require.True(t, bytes.Equal(got, want.Bytes()), "%s is stale: run make demo", path)
	}
}
