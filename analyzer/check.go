package analyzer

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"

	"github.com/spanmend/spanmend/analyzer/internal/check"
	"github.com/spanmend/spanmend/internal/safetext"
)

// Check judges the payloads in a file of JSON lines, or "-", and writes one answer
// a line. Of the options it uses ConfigFile and Stdin. No verdict is an error.
func Check(ctx context.Context, w io.Writer, path string, options Options) error {
	r, err := newCommand(ctx, options)
	if err != nil {
		return err
	}
	in, name := cmp.Or[io.Reader](options.Stdin, os.Stdin), "standard input"
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		in, name = file, path
	}
	if err := check.Run(ctx, in, safetext.JSONLines(w), r.config.Judge); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}
