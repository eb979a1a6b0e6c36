// Package tempfile makes temporary files that cannot outlive the process, however it ends. They hold prompts.
package tempfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
)

// New returns an empty file in the system's temporary folder, for reading and writing.
// It is gone once it is closed, and cannot be opened again by its name, which starts with prefix.
func New(prefix string) (*os.File, error) { return create(prefix) }

// WriteError words a failure to create or write a temporary file, with its cause and what the user can do. It returns nil for nil.
func WriteError(err error) error { return explain(err, ", or raise --memory") }

// CopyError is WriteError for the copy of an input, which no budget of memory avoids.
func CopyError(err error) error { return explain(err, ", or read the input from a file") }

func explain(err error, remedy string) error {
	if err == nil {
		return nil
	}
	if named, ok := errors.AsType[*fs.PathError](err); ok {
		err = named.Err // The file's name is of no use: it is gone.
	}
	return fmt.Errorf("cannot write to the temporary folder %s: %w; set TMPDIR to a folder with more room%s", os.TempDir(), err, remedy)
}

// ReadError words an error in reading back or decoding what was written. It returns nil for nil.
func ReadError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot read back from the temporary folder %s: %w", os.TempDir(), err)
}
