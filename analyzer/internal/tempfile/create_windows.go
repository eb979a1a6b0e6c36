package tempfile

import (
	"crypto/rand"
	"os"
	"path/filepath"

	"golang.org/x/sys/windows"
)

// create has Windows, which cannot unlink an open file, delete it when its handle is closed or the process ends.
func create(prefix string) (*os.File, error) {
	return os.OpenFile(filepath.Join(os.TempDir(), prefix+rand.Text()), os.O_RDWR|os.O_CREATE|os.O_EXCL|windows.O_FILE_FLAG_DELETE_ON_CLOSE, 0o600)
}
