package table

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
)

// errOpenQuote is the cause of an [ErrRow] whose quote is open at the end of the input.
var errOpenQuote = errors.New(unclosedQuote)

const unclosedQuote = "a quote opens a cell and does not close it"

// splitter reads rows as RFC 4180 has them. Unlike encoding/csv it takes a
// separator of several characters, tells a quote that is part of a cell from one
// that was never closed, and loses no later row to the latter.
type splitter struct {
	lines     *Lines
	separator string // if empty, each line is one cell
	cells     []string
	rest      string // of the row
	more      bool   // whether rest holds another cell
}

// next returns the next row that is not blank, without its empty cells at the
// end, or [io.EOF]. The cells are valid until the next call.
func (s *splitter) next() (Row, error) {
	line, err := s.lines.Next()
	// A comment's stray quote opens no cell.
	for err == nil && (isDecoration(line.Text) || strings.HasPrefix(line.Text, "# ") && strings.Count(line.Text, `"`)%2 == 1) {
		line, err = s.lines.Next()
	}
	if err != nil {
		return Row{}, err
	}
	if s.cells = s.cells[:0]; s.separator == "" {
		return Row{line, []string{Trim(line.Text)}}, nil
	}
	// Where files were joined, the second one's byte-order mark starts a line.
	for s.rest, s.more = strings.TrimPrefix(line.Text, "\ufeff"), true; s.more; {
		if len(s.cells) == maxCells {
			return Row{}, tooWide(line.Number)
		}
		cell, err := s.cut(line.Number)
		if err != nil {
			return Row{}, err
		}
		s.cells = append(s.cells, clean(cell))
	}
	for len(s.cells) > 0 && s.cells[len(s.cells)-1] == "" {
		s.cells = s.cells[:len(s.cells)-1]
	}
	return Row{line, s.cells}, nil
}

// cut takes the next cell from the row that starts on the given line. A quoted cell may take more
// lines. If its quote is never closed, those are left to be read as rows.
func (s *splitter) cut(start int) (cell string, err error) {
	text := strings.TrimLeft(s.rest, " ")
	var b strings.Builder
	var taken []Line
	for rest, quoted := strings.CutPrefix(text, `"`); quoted; {
		part, after, closed := strings.Cut(rest, `"`)
		b.WriteString(part)
		switch {
		case closed && strings.HasPrefix(after, `"`):
			b.WriteByte('"')
			rest = after[1:]
			continue
		case closed && s.endsCell(after):
			return b.String(), nil
		case closed && taken == nil:
			if m := escaped.FindStringSubmatch(text); m != nil && s.endsCell(text[len(m[0]):]) {
				return strings.ReplaceAll(m[1], `\"`, `"`), nil
			}
			quoted = false // the quotes are the cell's own, as in: "Heat" (1995)
			continue
		case closed:
			err = errors.New(unclosedQuote)
		case b.Len() > maxOpenBytes || len(taken) == maxOpenLines:
			err = fmt.Errorf("%s within the limit of %d lines and %d MiB", unclosedQuote, maxOpenLines, maxOpenBytes>>20)
		default:
			line, readErr := s.lines.Next()
			if readErr == nil {
				b.WriteByte('\n')
				rest, taken = line.Text, append(taken, line)
				continue
			} else if err = errOpenQuote; !errors.Is(readErr, io.EOF) {
				return "", readErr
			}
		}
		s.lines.putBack(taken...)
		return "", BadRow(start, err)
	}
	cell, s.rest, s.more = strings.Cut(text, s.separator)
	return cell, nil
}

// escaped matches a quoted cell that has \" for a quote, as MySQL and web servers write it.
var escaped = regexp.MustCompile(`^"((?:[^"\\]|\\.)*)"`)

// endsCell reports whether only blanks stand before the next separator in text, and moves past that.
func (s *splitter) endsCell(text string) bool {
	var gap string
	gap, s.rest, s.more = strings.Cut(text, s.separator)
	return Trim(gap) == ""
}

// clean removes blanks around a cell, single quotes, and the ="..." that keeps
// a spreadsheet from rounding.
func clean(cell string) string {
	cell = Trim(cell)
	switch n := len(cell); {
	case n >= 3 && cell[:2] == `="` && cell[n-1] == '"':
		return cell[2 : n-1]
	case n >= 2 && cell[0] == '\'' && cell[n-1] == '\'':
		return cell[1 : n-1]
	}
	return cell
}
