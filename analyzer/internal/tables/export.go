package tables

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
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

func (e Encoding) fileName(table Table) string { return table.String() + "." + string(e) }

// Export writes the tables to the folder dir, all or none. The folder must be
// new, empty, or hold an earlier export and nothing else; that one is replaced.
func (s *Set) Export(dir string, encoding Encoding) error {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	if err := errors.Join(encoding.Validate(), CheckDestination(dir)); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(dir), 0o777); err != nil {
		return err
	}
	work, err := os.MkdirTemp(filepath.Dir(dir), ".spanmend-export-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(work)
	fresh, earlier := filepath.Join(work, "new"), filepath.Join(work, "old")
	if err := s.writeFolder(fresh, encoding); err != nil {
		return err
	}
	if err := os.Rename(dir, earlier); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.Rename(fresh, dir); err != nil {
		return errors.Join(err, os.Rename(earlier, dir))
	}
	return nil
}

// CheckDestination returns an error if an export to dir would replace anything but an earlier export.
func CheckDestination(dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	own := map[string]bool{}
	if IsExport(dir) {
		own[manifestName] = true
		for table := range tableCount {
			own[Parquet.fileName(table)], own[ArrowIPC.fileName(table)] = true, true
		}
	}
	for _, entry := range entries {
		if !own[entry.Name()] {
			return fmt.Errorf("%s holds %s, which is no part of an export; name a new or empty folder", dir, entry.Name())
		}
	}
	return nil
}

func (s *Set) writeFolder(dir string, encoding Encoding) error {
	if err := os.Mkdir(dir, 0o777); err != nil {
		return err
	}
	m := manifest{SchemaVersion: formatVersion, Encoding: encoding, SHA256: map[string]string{}, Input: s.Input}
	for table := range tableCount {
		path := filepath.Join(dir, encoding.fileName(table))
		if err := encoding.writeFile(path, table.fileSchema(), s.records(table)); err != nil {
			return fmt.Errorf("writing table %s: %w", table, err)
		}
		data, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		m.SHA256[table.String()] = checksum(data)
	}
	encoded, err := json.MarshalIndent(m, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, manifestName), append(encoded, '\n'), 0o666)
}

func checksum(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

// IsExport reports whether path is a folder that Export wrote.
func IsExport(path string) bool {
	_, err := os.Stat(filepath.Join(path, manifestName))
	return err == nil
}

// Import reads an export, without its costs. It refuses one whose files have changed since they were written.
func Import(dir string) (*Set, error) {
	set, err := readFolder(dir)
	if err == nil {
		err = set.validate()
	}
	if err != nil {
		return nil, fmt.Errorf("export %s: %w", dir, err)
	}
	return set, nil
}

func readFolder(dir string) (*Set, error) {
	encoded, err := os.ReadFile(filepath.Join(dir, manifestName))
	if err != nil {
		return nil, err
	}
	var m manifest
	if err := json.Unmarshal(encoded, &m); err != nil {
		return nil, fmt.Errorf("%s: %w", manifestName, err)
	}
	if m.SchemaVersion < 1 || m.SchemaVersion > formatVersion {
		return nil, fmt.Errorf("it has schema version %d, and this release reads up to %d; use a newer spanmend", m.SchemaVersion, formatVersion)
	}
	if err := m.Encoding.Validate(); err != nil {
		return nil, err
	}
	set := &Set{Input: m.Input}
	for _, table := range []Table{Calls, Conversations, Mismatches, ToolRuns, Verdicts} {
		name := m.Encoding.fileName(table)
		data, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil {
			return nil, err
		}
		if checksum(data) != m.SHA256[table.String()] {
			return nil, fmt.Errorf("%s was changed or damaged after it was written; restore it or export again", name)
		}
		records, err := m.Encoding.read(data)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		if set.batches[table], err = table.batchesOf(records); err != nil {
			return nil, err
		}
	}
	return set, nil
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
		return broken == nil
	})
	return errors.Join(err, broken)
}
