// Package table is the reader of files for the commands count and decode. It reads CSV and
// its kin, logs, pasted lists and JSON objects, and gives them all as rows of cells.
//
// It alone knows how files are laid out: their separator, titles, header, comments and totals.
// A command says, in a [Job], which columns it wants and what belongs in them. The reader tries
// each separator and header on the first lines, and takes those under which most rows fit.
package table

import (
	"errors"
	"fmt"
)

// The limits on one row.
const (
	maxLine  = 64 << 20 // bytes, which leaves room for a JSON array on one line
	maxCells = 250_000  // or fields of a JSON object

	// These bound what a quote or a brace that is never closed can swallow.
	maxOpenBytes = 16 << 20
	maxOpenLines = 100_000
)

var (
	// ErrColumn means that a column cannot be told.
	ErrColumn = errors.New("cannot tell the columns")
	// ErrUnnamed is an [ErrColumn] which says that no name in a row fits. That row may not be the header.
	ErrUnnamed = fmt.Errorf("%w", ErrColumn)
	// ErrSeparator is how a command rules out a separator.
	ErrSeparator = errors.New("this is not the separator")
	// ErrRow means that one row is bad. Reading can go on after it.
	ErrRow = errors.New("bad row")
	// ErrNotText is the error of [CheckText].
	ErrNotText = errors.New("not text")

	errTooWide = errors.New("too many cells")
)

// Job is what a command wants from a file.
type Job[C Columns] struct {
	Separator string // found from the file if empty
	Headers   int    // how many rows of names may stand above columns that were picked without a header
	Note      func(string)

	// Pick returns the columns to read. The reader calls it with each row of the sample as the
	// header. If every call returns [ErrUnnamed], it calls it once more with no header.
	Pick func(Sample) (C, error)
	// Check sees the sample and the columns that were taken, and may refuse them.
	Check func(Sample, C) error
	// IsData, if set, reports whether a line is data and not a heading. The sample then ends at the first
	// such line, so that pasted input is answered at once. Input that is not a table is then read as
	// a list, with each line as one cell.
	IsData func(line string) bool
}

// Columns are what a command has picked.
type Columns interface {
	Indexes() []int
	Fit(Row) Fit
}

// Fit says how well a row suits the columns.
type Fit int

// The grades.
const (
	Wordy    Fit = iota // it could be a title or a header
	Damaged             // it is data, but cannot be read
	Possible            // it can be read, perhaps by chance
	Certain
)

// Sample is one way to read a file's first lines.
type Sample struct {
	Separator string // empty in a list and in JSON
	JSON      bool
	Titles    []Row
	Header    Header
	Rows      []Row

	CommentWidth int // without a header, the most cells in a comment, which may name the columns
}

// Row is the cells of one row, and the line on which it starts.
type Row struct {
	Line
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
	return fmt.Errorf("line %d has %w: the limit is %d; put one record on each line", line, errTooWide, maxCells)
}
