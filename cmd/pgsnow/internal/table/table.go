// Package table reads the rows of CSV and its kin, and JSON objects, and finds
// their columns by name or number. The count and decode commands share it.
package table

import (
	"errors"
	"fmt"
)

// The limits on one row, beside textfile.MaxLine.
const (
	// MaxCells is the most cells in a row, or fields in a JSON object.
	MaxCells = 250_000

	// These bound what a quote or a brace that is never closed can swallow.
	maxOpenBytes = 16 << 20
	maxOpenLines = 100_000
)

var (
	// ErrColumn means that a column cannot be told.
	ErrColumn = errors.New("cannot tell the columns")
	// ErrRow means that one row is bad. Reading can go on after it.
	ErrRow = errors.New("bad row")
	// ErrTooWide means that a row has more than MaxCells.
	ErrTooWide = errors.New("too many cells")
)

// Row is the cells of one row, and the line on which it starts.
type Row struct {
	Line  int
	Cells []string
}

// Cell returns the cell at index i, or "" if there is none.
func (r Row) Cell(i int) string {
	if i < 0 || i >= len(r.Cells) {
		return ""
	}
	return r.Cells[i]
}

// RowError is an [ErrRow] that reads as its line and its cause.
type RowError struct {
	Line  int
	Cause error
}

// BadRow returns a [RowError].
func BadRow(line int, cause error) error { return RowError{line, cause} }

func (e RowError) Error() string   { return fmt.Sprintf("line %d: %v", e.Line, e.Cause) }
func (e RowError) Unwrap() []error { return []error{ErrRow, e.Cause} }

func tooWide(line int) error {
	return fmt.Errorf("line %d has %w: the limit is %d; put one record on each line", line, ErrTooWide, MaxCells)
}
