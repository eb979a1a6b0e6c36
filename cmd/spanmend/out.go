package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/spanmend/spanmend/analyzer"
)

// An outFile is one use of a report's --out.
type outFile struct {
	format analyzer.Format
	path   string
}

// shortNames are the extensions that differ from their format's name.
var shortNames = map[string]analyzer.Format{"md": analyzer.Markdown, "htm": analyzer.HTML, "txt": analyzer.Table}

func formatNamed(name string) (analyzer.Format, bool) {
	if format, ok := shortNames[strings.ToLower(name)]; ok {
		return format, true
	}
	format, err := analyzer.ParseFormat(name)
	return format, err == nil
}

// parseOut reads FORMAT=FILE, or a FILE whose extension gives the format.
func parseOut(text string) (outFile, error) {
	name, path, hasPrefix := strings.Cut(text, "=")
	format, known := formatNamed(name)
	if !hasPrefix || !known {
		path = text
		format, known = formatNamed(strings.TrimPrefix(filepath.Ext(path), "."))
	}
	switch {
	case path == "":
		return outFile{}, errors.New("the file's name is empty")
	case path == "-":
		return outFile{}, errors.New("standard output takes its format from --format")
	case !known:
		return outFile{}, errors.New("want a file ending in .html, .md, .json, .csv or .txt, or FORMAT=FILE with html, markdown, json, csv or table")
	}
	return outFile{format, path}, nil
}

// checkOut refuses files that cannot be written, or that would replace an input or each other. It changes no file.
func checkOut(cmd *cobra.Command, paths []string, files []outFile) error {
	// New files exist while the checks run, so that one is recognised under any of its names.
	var created []string
	defer func() {
		for _, path := range created {
			_ = os.Remove(path) // At worst an empty file stays, which the report then fills.
		}
	}()
	var earlier []fs.FileInfo
	for _, file := range files {
		info, err := os.Stat(file.path)
		if isNew := errors.Is(err, fs.ErrNotExist); isNew || err == nil && (info.Mode().IsRegular() || info.IsDir()) {
			info, err = openForWriting(file.path)
			if target, linkErr := filepath.EvalSymlinks(file.path); isNew && err == nil && linkErr == nil {
				created = append(created, target)
			}
		}
		// A pipe or a device has nothing to replace, and opening it may block.
		if err == nil && info.Mode().IsRegular() {
			err = checkUnused(cmd, paths, info, earlier)
			earlier = append(earlier, info)
		}
		if err != nil {
			return fmt.Errorf("--out %s: %w", file.path, err)
		}
	}
	return nil
}

func openForWriting(path string) (fs.FileInfo, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o666)
	if err != nil {
		return nil, fmt.Errorf("cannot write it: %w", errors.Unwrap(err))
	}
	defer file.Close()
	return file.Stat()
}

// checkUnused returns an error if the command already reads or writes the file.
func checkUnused(cmd *cobra.Command, paths []string, file fs.FileInfo, earlier []fs.FileInfo) error {
	for _, other := range earlier {
		if os.SameFile(file, other) {
			return errors.New("it is named twice")
		}
	}
	for _, stream := range []any{cmd.InOrStdin(), cmd.OutOrStdout()} {
		if open, isFile := stream.(*os.File); isFile {
			if info, err := open.Stat(); err == nil && os.SameFile(file, info) {
				return errors.New("standard input or output is redirected to it; name another file")
			}
		}
	}
	for _, input := range append(flagInputs(cmd), paths...) {
		if holds(input, file) {
			return fmt.Errorf("it would be part of the input %s; write the report elsewhere", input)
		}
	}
	return nil
}

// flagInputs lists what --config, --prices and --outcomes may name. An outcomes file can stand after an arm's name.
func flagInputs(cmd *cobra.Command) []string {
	// A command that lacks a flag gives an error, and no value.
	config, _ := cmd.Flags().GetString("config")
	prices, _ := cmd.Flags().GetString("prices")
	outcomes, _ := cmd.Flags().GetStringArray("outcomes")
	inputs := []string{config, prices}
	for _, text := range outcomes {
		_, path, _ := strings.Cut(text, "=")
		inputs = append(inputs, text, path)
	}
	return inputs
}

// holds reports whether path is the file, or a folder with the file or a link to it at any depth.
func holds(path string, file fs.FileInfo) (found bool) {
	root, err := filepath.EvalSymlinks(path)
	if path == "" || err != nil {
		return false
	}
	// What cannot be read is reported when the input is.
	_ = filepath.WalkDir(root, func(name string, _ fs.DirEntry, _ error) error {
		if info, err := os.Stat(name); err == nil && os.SameFile(file, info) {
			found = true
			return fs.SkipAll
		}
		return nil
	})
	return found
}

// write writes into the file itself, as a shell's > does, so that links, pipes, owner and mode stay as they are.
// A file that could not be written whole is emptied and, unless it was named by a link, removed.
func (o outFile) write(ctx context.Context, report *analyzer.Report) error {
	file, err := os.OpenFile(o.path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o666)
	if err != nil {
		return fmt.Errorf("--out: %w", err)
	}
	buffered := bufio.NewWriter(untilDone{ctx, file})
	if err = report.Write(buffered, o.format); err == nil {
		err = buffered.Flush()
	}
	if err = errors.Join(err, file.Close()); err == nil {
		return nil
	}
	_ = os.Truncate(o.path, 0) // This fails for a pipe or a device, which keeps nothing.
	if info, statErr := os.Lstat(o.path); statErr == nil && info.Mode().IsRegular() {
		_ = os.Remove(o.path) // It is empty if it stays.
	}
	return fmt.Errorf("--out %s was not written: %w", o.path, err)
}
