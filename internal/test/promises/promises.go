// Package promises holds the project to its two promises: a program written
// against a release keeps working, and what a release stored still opens. Its
// testdata folder is the record of what has been released.
package promises

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"
)

// Recording reports whether tests should add what is new to the records.
func Recording() bool { return os.Getenv("PGSNOW_RECORD") == "1" }

// Keep compares a list of features, one a line, with its record in file. A feature
// that has gone or changed always fails. A new one fails until it is recorded,
// so that nothing is promised by accident.
func Keep(t *testing.T, file string, features []string) {
	t.Helper()
	text, err := os.ReadFile(file)
	if err != nil && (!errors.Is(err, fs.ErrNotExist) || !Recording()) {
		t.Fatal(err)
	}
	recorded := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' })
	for _, line := range recorded {
		if !slices.Contains(features, line) {
			t.Errorf("released, and now gone or changed: %s", line)
		}
	}
	if Recording() {
		all := slices.Compact(slices.Sorted(slices.Values(slices.Concat(recorded, features))))
		if err := os.WriteFile(file, []byte(strings.Join(all, "\n")+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
		return
	}
	for _, line := range features {
		if !slices.Contains(recorded, line) {
			t.Errorf("new: %s\nRun this test with PGSNOW_RECORD=1 to promise it for good.", line)
		}
	}
}
