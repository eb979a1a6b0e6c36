// Package tempfile makes temporary files that cannot outlive the process, however it ends. They hold prompts.
package tempfile

import "os"

// New returns an empty file in the system's temporary folder, for reading and writing.
// It is gone once it is closed, and cannot be opened again by its name, which starts with prefix.
func New(prefix string) (*os.File, error) { return create(prefix) }
