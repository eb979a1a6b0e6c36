package tables

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/spanmend/spanmend/analyzer/internal/overflow"
)

const (
	manifestName = "spanmend-export.json"
	// formatVersion rises only when an older release could misread a newer export.
	formatVersion = 1
)

// A manifest marks a folder as an export, and has the checksums of its files.
type manifest struct {
	SchemaVersion int      `json:"schema_version"`
	Encoding      Encoding `json:"encoding"`
	// SHA256 has each table's hash by the table's name.
	SHA256 map[string]string `json:"sha256"`
	Input  Input             `json:"input"`
}

// has reports whether the export has a table. Earlier releases wrote no sources.
func (m manifest) has(table Table) bool { return table != Sources || m.SHA256[table.String()] != "" }

func (e Encoding) fileName(table Table) string { return table.String() + "." + string(e) }

// Export writes the tables into the folder dir, which it creates if need be, in place of any
// earlier export. Other files stay. If it fails or ctx ends, the folder is left as it was.
func (s *Set) Export(ctx context.Context, dir string, encoding Encoding) (err error) {
	earlier, err := replacedTables(dir, encoding)
	if err != nil {
		return err
	}
	isNew := !exists(dir)
	stage, err := newStaging(dir)
	if err == nil {
		if err = s.stage(ctx, stage, encoding); err == nil {
			err = stage.commit(stage.moves(earlier))
		}
		stage.discard()
	}
	if err == nil {
		return nil
	}
	if isNew {
		_ = os.Remove(dir) // It stays if something else has been put in it.
	}
	return fmt.Errorf("nothing was exported to %s: %w", dir, err)
}

// CheckDestination returns an error if an export to dir would replace anything but an earlier export.
func CheckDestination(dir string, encoding Encoding) error {
	_, err := replacedTables(dir, encoding)
	return err
}

// replacedTables lists the files of an earlier export in dir, or of one that was killed between its renames.
func replacedTables(dir string, encoding Encoding) (names []string, err error) {
	if err := encoding.Validate(); err != nil {
		return nil, err
	}
	if dir == "" {
		return nil, errors.New("the export's folder has an empty name")
	}
	if _, err := os.ReadDir(dir); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("cannot export to %s: %w", dir, withoutPath(err))
	}
	own := map[string]bool{}
	for _, folder := range append(stagingsIn(dir), dir) {
		m, err := readManifest(folder)
		for table := range tableCount {
			if err == nil && m.has(table) {
				own[m.Encoding.fileName(table)] = true
			} else if err != nil && folder == dir && IsExport(dir) {
				own[encoding.fileName(table)] = true // A damaged export can be made again.
			}
		}
	}
	for _, e := range []Encoding{Parquet, ArrowIPC} {
		for table := range tableCount {
			name := e.fileName(table)
			switch info, err := os.Lstat(filepath.Join(dir, name)); {
			case err != nil:
			case own[name] && !info.IsDir():
				names = append(names, name)
			case e == encoding:
				return nil, fmt.Errorf("%s holds %s, which is no part of an export; move it or name another folder", dir, name)
			}
		}
	}
	return names, nil
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

// stage writes the tables, and then the manifest.
func (s *Set) stage(ctx context.Context, stage *staging, encoding Encoding) (err error) {
	m := manifest{SchemaVersion: formatVersion, Encoding: encoding, SHA256: map[string]string{}, Input: s.Input}
	for table := range tableCount {
		m.SHA256[table.String()], err = stage.write(ctx, encoding.fileName(table), func(file *stagedFile) (err error) {
			defer overflow.Catch(&err)
			return encoding.write(file, table.fileSchema(), s.records(table))
		})
		if err != nil {
			return err
		}
	}
	_, err = stage.write(ctx, manifestName, func(file *stagedFile) error {
		encoder := json.NewEncoder(file)
		encoder.SetIndent("", "  ")
		return encoder.Encode(m)
	})
	return err
}

// IsExport reports whether path is a folder that Export wrote.
func IsExport(path string) bool {
	_, err := os.Stat(filepath.Join(path, manifestName))
	return err == nil
}

// Import reads an export, without its costs. It refuses one whose files have changed since they were written.
func Import(dir string, store *overflow.Store) (*Set, error) {
	set, err := readFolder(dir, store)
	if err == nil {
		err = set.validate()
	}
	if err != nil {
		return nil, fmt.Errorf("export %s: %w", dir, err)
	}
	return set, nil
}

func readManifest(dir string) (m manifest, err error) {
	encoded, err := os.ReadFile(filepath.Join(dir, manifestName))
	if err != nil {
		return m, err
	}
	if err := json.Unmarshal(encoded, &m); err != nil {
		return m, fmt.Errorf("%s: %w", manifestName, err)
	}
	return m, nil
}

func readFolder(dir string, store *overflow.Store) (*Set, error) {
	m, err := readManifest(dir)
	if err != nil {
		return nil, err
	}
	if m.SchemaVersion < 1 || m.SchemaVersion > formatVersion {
		return nil, fmt.Errorf("it has schema version %d, and this release reads up to %d; use a newer spanmend", m.SchemaVersion, formatVersion)
	}
	if err := m.Encoding.Validate(); err != nil {
		return nil, err
	}
	set := &Set{Input: m.Input, store: store}
	for _, table := range []Table{Calls, Conversations, Mismatches, Sources, ToolRuns, Verdicts} {
		if !m.has(table) {
			continue
		}
		if err := set.readTable(table, m, dir); err != nil {
			return nil, err
		}
	}
	return set, nil
}

func (s *Set) readTable(table Table, m manifest, dir string) error {
	name, digest := m.Encoding.fileName(table), sha256.New()
	file, err := os.Open(filepath.Join(dir, name))
	if err == nil {
		defer file.Close()
		_, err = io.Copy(digest, file)
	}
	if err != nil {
		return fmt.Errorf("%s: %w; restore it or export again", name, withoutPath(err))
	}
	if hex.EncodeToString(digest.Sum(nil)) != m.SHA256[table.String()] {
		return fmt.Errorf("%s was changed or damaged after it was written; restore it or export again", name)
	}
	if err := m.Encoding.read(file, func(record arrow.Record) error { return s.addRecord(table, record) }); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

// validate reads every row once, so that later scans cannot fail.
func (s *Set) validate() error {
	var broken error
	room := new(Conversation)
	err := s.scan(func() *Conversation { return room }, func(c *Conversation) bool {
		for i, call := range c.Calls {
			if previous := call.Prefix.Previous; previous.Known() && previous.Value() >= int64(i) {
				broken = fmt.Errorf("call %s has a previous call that does not come before it", call.Span)
			}
		}
		if broken == nil {
			broken = c.checkSegments()
		}
		return broken == nil
	})
	return errors.Join(err, broken)
}
