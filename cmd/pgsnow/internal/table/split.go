package table

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/pgsnow/pgsnow/cmd/pgsnow/internal/textfile"
)

// ErrOpenQuote is the cause of an [ErrRow] whose quote is open at the end of the input.
var ErrOpenQuote = errors.New(unclosedQuote)

const unclosedQuote = "a quote opens a cell and does not close it"

// Splitter reads rows as RFC 4180 has them. Unlike encoding/csv it takes a
// separator of several characters, tells a quote that is part of a cell from one
// that was never closed, and loses no later row to the latter.
type Splitter struct {
	Lines     *textfile.Reader
	Separator string
	cells     []string
}

// Next returns the next row that is not blank, without its empty cells at the
// end, or [io.EOF]. The cells are valid until the next call.
func (s *Splitter) Next() (Row, error) {
	line, err := s.Lines.Next()
	for err == nil && textfile.IsDecoration(line.Text) {
		line, err = s.Lines.Next()
	}
	if err != nil {
		return Row{}, err
	}
	s.cells = s.cells[:0]
	// Where files were joined, the second one's byte-order mark starts a line.
	for text, more := strings.TrimPrefix(line.Text, "\ufeff"), true; more; {
		if len(s.cells) == MaxCells {
			return Row{}, tooWide(line.Number)
		}
		var cell string
		text = strings.TrimLeft(text, " ")
		quoted := false
		if strings.HasPrefix(text, `"`) {
			if cell, text, more, quoted, err = s.cutQuoted(text, line.Number); err != nil {
				return Row{}, err
			}
		}
		if !quoted {
			cell, text, more = strings.Cut(text, s.Separator)
		}
		s.cells = append(s.cells, clean(cell))
	}
	for len(s.cells) > 0 && s.cells[len(s.cells)-1] == "" {
		s.cells = s.cells[:len(s.cells)-1]
	}
	return Row{line.Number, s.cells}, nil
}

// cutQuoted is strings.Cut for text that starts with a quote, reading more lines
// if need be. If the quote turns out to be the cell's own, as in `"Heat" (1995)`,
// it returns text as the rest and quoted false. If the quote is never closed, the
// lines after its own are left to be read as rows.
func (s *Splitter) cutQuoted(text string, start int) (cell, rest string, more, quoted bool, err error) {
	var b strings.Builder
	var taken []textfile.Line
	for rest = text[1:]; ; {
		part, after, closed := strings.Cut(rest, `"`)
		b.WriteString(part)
		if closed && strings.HasPrefix(after, `"`) {
			b.WriteByte('"')
			rest = after[1:]
			continue
		}
		if closed {
			if gap, rest, more := strings.Cut(after, s.Separator); textfile.Trim(gap) == "" {
				return b.String(), rest, more, true, nil
			} else if taken == nil {
				return s.cutEscaped(text)
			}
		}
		var cause error
		if closed {
			cause = errors.New(unclosedQuote)
		} else if b.Len() > maxOpenBytes || len(taken) == maxOpenLines {
			cause = fmt.Errorf("%s within the limit of %d lines and %d MiB", unclosedQuote, maxOpenLines, maxOpenBytes>>20)
		} else if line, err := s.Lines.Next(); errors.Is(err, io.EOF) {
			cause = ErrOpenQuote
		} else if err != nil {
			return "", "", false, false, err
		} else {
			b.WriteByte('\n')
			rest, taken = line.Text, append(taken, line)
			continue
		}
		s.Lines.Unread(taken...)
		return "", "", false, false, BadRow(start, cause)
	}
}

// cutEscaped is cutQuoted for a cell on one line that has \" for a quote, as
// MySQL and web servers write it.
func (s *Splitter) cutEscaped(text string) (cell, rest string, more, quoted bool, err error) {
	end := 1
	for ; end < len(text) && text[end] != '"'; end++ {
		if text[end] == '\\' {
			end++
		}
	}
	if end < len(text) {
		if gap, rest, more := strings.Cut(text[end+1:], s.Separator); textfile.Trim(gap) == "" {
			return strings.ReplaceAll(text[1:end], `\"`, `"`), rest, more, true, nil
		}
	}
	return "", text, true, false, nil
}

// clean removes blanks around a cell, single quotes, and the ="..." that keeps
// a spreadsheet from rounding.
func clean(cell string) string {
	cell = textfile.Trim(cell)
	switch n := len(cell); {
	case n >= 3 && cell[:2] == `="` && cell[n-1] == '"':
		return cell[2 : n-1]
	case n >= 2 && cell[0] == '\'' && cell[n-1] == '\'':
		return cell[1 : n-1]
	}
	return cell
}

// IsComment reports whether a line starts as a comment does.
func IsComment(text string) bool {
	text = textfile.Trim(text)
	return strings.HasPrefix(text, "#") || strings.HasPrefix(text, "//")
}
