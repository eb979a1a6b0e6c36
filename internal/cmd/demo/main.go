// Command demo writes the demo archive, one scripted release to a file, into the folder that it is given.
package main

import (
	"bytes"
	"log"
	"os"
	"path/filepath"

	"github.com/klauspost/compress/zstd"

	"github.com/spanmend/spanmend/internal/synth"
)

const tasks = 80

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: demo FOLDER")
	}
	for name, release := range map[string]synth.Release{"before": synth.Before, "after": synth.After} {
		if err := write(filepath.Join(os.Args[1], name+".jsonl.zst"), release); err != nil {
			log.Fatal(err)
		}
	}
}

func write(path string, release synth.Release) error {
	var lines bytes.Buffer
	for batch := range release.Conversations(tasks) {
		if err := synth.Write(&lines, batch, false); err != nil {
			return err
		}
	}
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedBestCompression))
	if err != nil {
		return err
	}
	return os.WriteFile(path, encoder.EncodeAll(lines.Bytes(), nil), 0o666)
}
