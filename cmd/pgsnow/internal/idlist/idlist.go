// Package idlist finds the IDs in the rows of a table, or in a list as people paste it,
// for the decode command.
package idlist

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/pgsnow/pgsnow/cmd/pgsnow/internal/table"
	"github.com/pgsnow/pgsnow/snowflake"
)

// maxEntries is the most that one line of a list may have. IDs of 17 digits fill
// the longest line before they reach it.
const maxEntries = 4_000_000

var listMarker = regexp.MustCompile(`^(?:[-*•]|\d{1,4}[.)])\s+`)

// Options say how to read a list.
type Options struct {
	Syntax
	Column string       // a name, a number from 1 or a JSON key; by its name if empty
	Note   func(string) // receives remarks on what was left out
}

// Read passes each item to emit, as soon as its line has been read. An error of emit ends it.
func Read(lines *table.Lines, o Options, emit func(Item) error) error {
	rows := table.NewReader(lines, table.Job[column]{Headers: 10, Note: o.Note, Pick: o.pick, Check: o.check, IsData: o.isData})
	for notedMix := false; ; {
		row, err := rows.Next()
		cell, mixed := row.Cell(rows.Columns.index), false
		switch bad, isBadRow := errors.AsType[table.RowError](err); {
		case errors.Is(err, io.EOF):
			return nil
		case isBadRow && !errors.Is(err, table.ErrColumn):
			err = emit(Item{Line: bad.Line, Err: fmt.Errorf("%w: %w", snowflake.ErrInvalidID, bad.Cause)})
		case err == nil && cell == "":
			err = emit(Item{Line: row.Number, Err: fmt.Errorf("%w: its column is empty", snowflake.ErrInvalidID)})
		case err == nil:
			mixed, err = o.emitCell(row.Number, cell, emit)
		}
		if err != nil {
			return err
		}
		// This cannot be an error, since a list may hold old serial keys among the others.
		if mixed && rows.Separator == "" && o.Column == "" && !notedMix {
			notedMix = true
			o.Note(fmt.Sprintf("line %d: took every entry for an ID; if this is a table, choose the IDs with --column, as in --column 1", row.Number))
		}
	}
}

// emitCell emits the items in a cell, and reports whether some are too large to be anything but IDs and some are not.
func (s Syntax) emitCell(line int, cell string, emit func(Item) error) (mixed bool, err error) {
	for _, separator := range [...]string{",", " ", "\t", ";", "|"} {
		if len(cell) > maxEntries && strings.Count(cell, separator) > maxEntries {
			return false, fmt.Errorf("line %d has more than the limit of %d entries; put one on each line", line, maxEntries)
		}
	}
	large, other := false, false
	for item := range s.Split(cell[len(listMarker.FindString(cell)):]) {
		item.Line = line
		if err := emit(item); err != nil {
			return false, err
		}
		large, other = large || item.isLarge(), other || !item.isLarge()
	}
	return large && other, nil
}
