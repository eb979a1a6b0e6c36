//go:build !windows

package tempfile

import (
	"errors"
	"os"
)

// create unlinks the file before anything is written to it.
func create(prefix string) (*os.File, error) {
	file, err := os.CreateTemp("", prefix)
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}
