// Command pack writes release archives and their checksums, so that making a release needs only Go.
//
//	pack OUT FOLDER...
//
// Each FOLDER becomes one archive in OUT: a zip file if it is for Windows, else a gzipped tar file.
package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"strings"
)

func main() {
	if len(os.Args) < 3 {
		log.Fatal("usage: pack OUT FOLDER...")
	}
	if err := pack(os.Args[1], os.Args[2:]); err != nil {
		log.Fatal(err)
	}
}

func pack(out string, folders []string) error {
	var checksums []byte
	for _, folder := range folders {
		name, write := filepath.Base(folder)+".tar.gz", writeTar
		if strings.Contains(name, "_windows_") {
			name, write = filepath.Base(folder)+".zip", writeZip
		}
		var archive bytes.Buffer
		if err := write(&archive, oneFolder{os.DirFS(filepath.Dir(folder)), filepath.Base(folder)}); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		if err := os.WriteFile(filepath.Join(out, name), archive.Bytes(), 0o666); err != nil {
			return err
		}
		checksums = fmt.Appendf(checksums, "%x  %s\n", sha256.Sum256(archive.Bytes()), name)
	}
	return os.WriteFile(filepath.Join(out, "SHA256SUMS"), checksums, 0o666)
}

// oneFolder shows one folder of a file system's root, so that an archive unpacks into that folder.
type oneFolder struct {
	fs.FS
	folder string
}

func (o oneFolder) ReadDir(name string) ([]fs.DirEntry, error) {
	if name != "." {
		return fs.ReadDir(o.FS, name)
	}
	info, err := fs.Stat(o.FS, o.folder)
	return []fs.DirEntry{fs.FileInfoToDirEntry(info)}, err
}

func writeTar(w io.Writer, files fs.FS) error {
	compressed := gzip.NewWriter(w)
	archive := tar.NewWriter(compressed)
	return errors.Join(archive.AddFS(files), archive.Close(), compressed.Close())
}

func writeZip(w io.Writer, files fs.FS) error {
	archive := zip.NewWriter(w)
	return errors.Join(archive.AddFS(files), archive.Close())
}
