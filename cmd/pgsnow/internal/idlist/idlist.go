// Package idlist reads IDs from text as people paste it: a column, a list with
// commas, quotes or brackets, psql's output, a table, or JSON objects.
package idlist

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/pgsnow/pgsnow/cmd/pgsnow/internal/table"
	"github.com/pgsnow/pgsnow/cmd/pgsnow/internal/textfile"
	"github.com/pgsnow/pgsnow/snowflake"
)

// maxEntries is the most that one line of a list may have. IDs of 17 digits fill
// the longest line before they reach it.
const maxEntries = 4_000_000

var (
	listMarker = regexp.MustCompile(`^(?:[-*•]|\d{1,4}[.)])\s+`)
	// A PostgreSQL array starts with {" too, but has no colon.
	objectStart = regexp.MustCompile(`^\x1e?\[?\s*\{\s*"[^"]*"\s*:`)
)

// Options say how to read a list.
type Options struct {
	Syntax
	Column string       // a name, a number from 1 or a JSON key; by its name if empty
	Note   func(string) // receives remarks on what was left out
}

// list is the state of one Read.
type list struct {
	Options
	lines *textfile.Reader
	emit  func(Item) error

	header string          // the line, which joined files repeat
	rows   *table.Splitter // of a table with several columns, or nil
	column int

	early []textfile.Line // the lines up to the first ID, or the first bad entry
	sawID bool

	notedMix bool
}

// Read passes each item to emit, as soon as its line has been read. An error of emit ends it.
func Read(lines *textfile.Reader, options Options, emit func(Item) error) error {
	l := list{Options: options, lines: lines, emit: emit}
	isJSON, err := l.startsJSON()
	if err == nil && isJSON {
		err = l.readObjects()
	} else if err == nil {
		if err = l.readHeading(); err == nil {
			err = l.readLines()
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// nextLine returns the next line that is no decoration, comment or repeated header.
func (l *list) nextLine() (textfile.Line, error) {
	for {
		line, err := l.lines.Next()
		if err != nil {
			return line, err
		}
		text := textfile.Trim(line.Text)
		for _, separator := range [...]string{",", " ", "\t", ";", "|"} {
			if len(text) > maxEntries && strings.Count(text, separator) > maxEntries {
				return line, fmt.Errorf("line %d has more than the limit of %d entries; put one on each line", line.Number, maxEntries)
			}
		}
		isComment := strings.HasPrefix(text, "#") && !startsWithDigit(text[1:]) || strings.HasPrefix(text, "// ")
		if !isComment && text != l.header && !textfile.IsDecoration(text) {
			return line, nil
		}
	}
}

// startsJSON looks ahead, past the lines of a bare [ and {, for an object's first key.
func (l *list) startsJSON() (bool, error) {
	var ahead []textfile.Line
	start := ""
	for len(ahead) < 3 && strings.Trim(start, "[{ ") == "" {
		line, err := l.nextLine()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return false, err
		}
		ahead, start = append(ahead, line), start+textfile.Trim(line.Text[:min(len(line.Text), 4096)])
	}
	l.lines.Unread(ahead...)
	return objectStart.MatchString(start), nil
}

func (l *list) readObjects() error {
	var path table.Path
	for objects := (table.Objects{Lines: l.lines}); ; {
		object, line, err := objects.Next()
		if err == nil && path == nil {
			paths, names, _ := object.Flatten()
			column, err := l.choose(names, line)
			if err != nil {
				return fmt.Errorf("line %d: %w", line, err)
			}
			path = paths[column]
		}
		var text string
		if err == nil {
			if text, err = object.Text(path); err != nil {
				err = table.BadRow(line, err)
			}
		}
		if err := l.emitCell(line, text, err); err != nil {
			return err
		}
	}
}

func (l *list) readLines() error {
	for {
		line, err := l.nextLine()
		if err != nil {
			return err
		}
		if !l.sawID && len(l.early) <= 2*maxHeading {
			l.early = append(l.early, line)
		}
		if l.rows == nil {
			err = l.emitText(line.Number, line.Text)
		} else {
			l.lines.Unread(line)
			row, rowErr := l.rows.Next()
			err = l.emitCell(line.Number, row.Cell(l.column), rowErr)
		}
		if err != nil {
			return err
		}
	}
}

// emitCell emits the items in a row's cell, or the row's err if reading can go on after it.
func (l *list) emitCell(line int, cell string, err error) error {
	switch bad, isBadRow := errors.AsType[table.RowError](err); {
	case isBadRow:
		return l.emitItem(Item{Line: bad.Line, Err: fmt.Errorf("%w: %w", snowflake.ErrInvalidID, bad.Cause)})
	case err != nil:
		return err
	case cell == "":
		return l.emitItem(Item{Line: line, Err: fmt.Errorf("%w: its column is empty", snowflake.ErrInvalidID)})
	}
	return l.emitText(line, cell)
}

func (l *list) emitText(line int, text string) error {
	text = textfile.Trim(text)
	large, other := false, false
	for item := range l.Split(text[len(listMarker.FindString(text)):]) {
		item.Line = line
		if err := l.emitItem(item); err != nil {
			return err
		}
		large, other = large || item.isLarge(), other || !item.isLarge()
	}
	// This cannot be an error, since a list may hold old serial keys among the others.
	if large && other && l.rows == nil && l.Column == "" && !l.notedMix {
		l.notedMix = true
		l.Note(fmt.Sprintf("line %d: took every entry for an ID; if this is a table, choose the IDs with --column, as in --column 1", line))
	}
	return nil
}

// emitItem emits item, unless it is bad because the input is not text at all.
func (l *list) emitItem(item Item) error {
	if l.sawID = l.sawID || item.Err == nil; !l.sawID {
		if err := l.explain(nil); err != nil {
			return err
		}
	}
	l.early = nil
	return l.emit(item)
}

// explain returns err, or in its place that the input is not text.
func (l *list) explain(err error) error { return cmp.Or(textfile.Check(l.early...), err) }

func startsWithDigit(s string) bool { return s != "" && s[0] >= '0' && s[0] <= '9' }
