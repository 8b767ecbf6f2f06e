// Package queryfile finds an application's queries in .sql files and in Go source.
//
// It knows where a statement begins and ends, and how libraries write parameters.
// What a statement means is left to the server.
package queryfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxFile is the most bytes that a file may have. A larger one is a dump, not source.
const maxFile = 16 << 20

// Place is a line of a file.
type Place struct {
	File string `json:"file"`
	Line int    `json:"line"`
}

func (p Place) String() string { return fmt.Sprintf("%s:%d", p.File, p.Line) }

// Query is one statement.
type Query struct {
	Place        // of its first word
	Name  string // from a comment "-- name: NAME", if it has one

	// Partial marks a Go string that is no statement, but casts something to a narrow integer.
	Partial bool

	tokens tokens
}

// Read returns the statements in some files and folders.
func Read(paths []string) ([]Query, error) {
	var files []string
	for _, path := range paths {
		found, err := filesAt(path)
		if err != nil {
			return nil, err
		}
		files = append(files, found...)
	}
	slices.Sort(files)

	var queries []Query
	var goFolders []string
	goFiles := map[string][]string{} // by folder, since the files of a package share their constants
	for _, file := range slices.Compact(files) {
		if extension(file) == ".go" {
			folder := filepath.Dir(file)
			if goFiles[folder] == nil {
				goFolders = append(goFolders, folder)
			}
			goFiles[folder] = append(goFiles[folder], file)
			continue
		}
		content, err := readText(file)
		if err != nil {
			return nil, err
		}
		var s source
		s.addLines(content, Place{file, 1})
		queries = append(queries, s.statements()...)
	}
	for _, folder := range goFolders {
		found, err := readPackage(goFiles[folder])
		if err != nil {
			return nil, err
		}
		queries = append(queries, found...)
	}
	return queries, nil
}

func extension(path string) string { return strings.ToLower(filepath.Ext(path)) }

func isSource(path string) bool { return extension(path) == ".sql" || extension(path) == ".go" }

// filesAt returns the file at path, or the application's own source files below it.
func filesAt(path string) (files []string, err error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case !info.IsDir() && !isSource(path):
		return nil, fmt.Errorf("%s is neither a .sql file, a .go file nor a folder", path)
	case !info.IsDir():
		return []string{filepath.Clean(path)}, nil
	}
	// The separator makes WalkDir follow a path that is itself a symbolic link.
	root := path + string(filepath.Separator)
	err = filepath.WalkDir(root, func(file string, entry fs.DirEntry, err error) error {
		if err != nil || file == root {
			return err
		}
		name := entry.Name()
		foreign := name[0] == '.' || name == "vendor" || name == "node_modules" || name == "testdata"
		switch {
		case foreign && entry.IsDir():
			return filepath.SkipDir
		case !foreign && !entry.IsDir() && isSource(name) && !strings.HasSuffix(name, "_test.go"):
			files = append(files, file)
		}
		return nil
	})
	return files, err
}

// readText returns a file's text, with "\n" at the end of each line.
func readText(path string) (string, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return "", err
	case !info.Mode().IsRegular():
		return "", fmt.Errorf("%s is not a regular file", path)
	case info.Size() > maxFile:
		return "", fmt.Errorf("%s is larger than %d MiB; name only the files and folders that hold queries", path, maxFile>>20)
	}
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := io.ReadAll(transform.NewReader(file, unicode.BOMOverride(unicode.UTF8.NewDecoder())))
	if bytes.IndexByte(data, 0) >= 0 {
		err = errors.New("it is not text, or is UTF-16 without a byte-order mark; save it as UTF-8")
	}
	if err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data)), nil
}
