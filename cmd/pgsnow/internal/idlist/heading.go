package idlist

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/width"

	"github.com/pgsnow/pgsnow/cmd/pgsnow/internal/table"
	"github.com/pgsnow/pgsnow/cmd/pgsnow/internal/textfile"
	"github.com/pgsnow/pgsnow/snowflake"
)

// maxHeading is the most lines of titles and header.
const maxHeading = 10

var (
	idRole = table.Role{Flag: "--column", Noun: "ID", Best: []string{"id"}, Likely: []string{"id", "ids", "key", "pk", "snowflake", "snowflakes"}}

	longNumber = regexp.MustCompile(`\d{9}`)
	wholeKey   = regexp.MustCompile(`_[0-7][0-9a-hjkmnp-tv-z]{12}(?:[0-9a-hjkmnp-tv-z]{13})?\b`)
)

// readHeading reads the titles and the header, and sets the column to read.
func (l *list) readHeading() error {
	_, numbered := table.Position(l.Column)
	var heading, first []textfile.Line // first has the line after the heading, if there is one
	for first == nil {
		line, err := l.nextLine()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		l.early = append(l.early, line)
		if l.Column != "" && !numbered && l.useHeader(line) {
			return nil
		}
		if len(heading) < maxHeading && l.isHeading(line.Text) {
			heading = append(heading, line)
		} else {
			first = append(first, line)
		}
	}
	l.lines.Unread(first...)
	switch {
	case len(l.early) == 0:
		return io.EOF
	case numbered:
		return l.useNumber(heading, l.early[len(l.early)-1])
	case l.Column != "":
		header := l.early[max(len(heading)-1, 0)]
		_, err := idRole.Find(cells(header, separatorOf(header)), l.Column)
		return l.explain(err)
	}
	return l.useNames(heading, first)
}

// isHeading reports whether text can be a title or a header. In most encodings
// a word can be an ID, so there it must name one.
func (l *list) isHeading(text string) bool {
	// An open quote starts a row of several lines.
	if strings.Count(text, `"`)%2 != 0 || wholeKey.MatchString(text) {
		return false
	}
	text = textfile.Trim(width.Fold.String(text))
	if l.Encoding == snowflake.Decimal {
		// A title may hold a year or a date, but not in front and nothing ID-sized.
		start := strings.TrimLeftFunc(text, isSeparator)
		return start != "" && !startsWithDigit(strings.TrimLeft(start, "+-#.=")) && !listMarker.MatchString(text) && !longNumber.MatchString(text)
	}
	fields, hasID := 0, false
	for field := range strings.FieldsFuncSeq(text, isSeparator) {
		if idRole.IsLikely(strings.ToLower(field)) {
			return true
		}
		id, err := l.Encoding.Parse(field)
		fields, hasID = fields+1, hasID || err == nil && id > 1<<40
	}
	return fields > 1 && !hasID
}

// useNames takes all up to a header that names an ID column for the heading.
// Failing that, only the first line is, and only if there is a list for it to head.
func (l *list) useNames(heading, first []textfile.Line) error {
	end := 0
	for i, line := range heading {
		if l.useHeader(line) {
			end = i + 1
		}
	}
	if l.rows == nil && len(heading) > 0 && first != nil {
		if err := l.checkOneColumn(heading[len(heading)-1], first[0]); err != nil {
			return l.explain(err)
		}
	}
	if end == 0 && len(heading) > 0 && first != nil && l.Encoding == snowflake.Decimal {
		if err := l.explain(nil); err != nil {
			return err
		}
		end = 1
		l.Note(fmt.Sprintf("line %d: took %.48q for a header", heading[0].Number, heading[0].Text))
	}
	l.lines.Unread(heading[end:]...)
	return nil
}

// checkOneColumn refuses to read a table as a list, which would decode its amounts
// too, unless all that is in its first row is too large to be anything but an ID.
func (l *list) checkOneColumn(header, row textfile.Line) error {
	separator := separatorOf(header)
	names := cells(header, separator)
	if len(names) < 2 || len(cells(row, separator)) != len(names) {
		return nil
	}
	large, other := 0, 0
	for item := range l.Split(row.Text) {
		if item.isLarge() {
			large++
		} else {
			other++
		}
	}
	// Any title has spaces, so they alone do not make a table.
	if other == 0 || separator == " " && (large == 0 || listMarker.MatchString(textfile.Trim(row.Text))) {
		return nil
	}
	return fmt.Errorf("line %d: %w", header.Number, idRole.Several(names))
}

// useHeader reports whether line names the IDs' column, and if so reads that
// column from now on.
func (l *list) useHeader(line textfile.Line) bool {
	separator := separatorOf(line)
	if separator == " " { // as in "Order ID"
		if _, err := l.choose([]string{textfile.Trim(line.Text)}, line.Number); err == nil {
			l.header, l.rows = textfile.Trim(line.Text), nil
			return true
		} else if l.Column == "" {
			return false
		}
	}
	column, err := l.choose(cells(line, separator), line.Number)
	if err == nil {
		l.header, l.rows, l.column = textfile.Trim(line.Text), &table.Splitter{Lines: l.lines, Separator: separator}, column
	}
	return err == nil
}

// useNumber reads a column by its number, with the separator that row has. The
// heading ends where that column holds a key or a decimal ID.
func (l *list) useNumber(heading []textfile.Line, row textfile.Line) error {
	l.column, _ = table.Position(l.Column)
	l.rows = &table.Splitter{Lines: l.lines, Separator: separatorOf(row)}
	if err := l.explain(nil); err != nil && len(heading) > 0 {
		return err
	}
	for i, line := range heading {
		if textfile.IsDigits(table.Row{Cells: cells(line, l.rows.Separator)}.Cell(l.column)) {
			l.lines.Unread(heading[i:]...)
			break
		}
		l.header = textfile.Trim(line.Text)
		l.Note(fmt.Sprintf("line %d: took %.48q for a header", line.Number, line.Text))
	}
	return nil
}

// choose returns the column that was asked for, or else the one named id, or else
// the first whose name ends in such a word.
func (l *list) choose(names []string, line int) (int, error) {
	column := slices.IndexFunc(names, idRole.IsBest)
	if column < 0 {
		column = slices.IndexFunc(names, idRole.IsLikely)
	}
	if column < 0 || l.Column != "" {
		return idRole.Find(names, l.Column)
	}
	if len(table.Keep(names, idRole.IsLikely)) > 1 {
		l.Note(fmt.Sprintf("line %d: reading only the column %q; choose with --column", line, names[column]))
	}
	return column, nil
}

// separatorOf returns the first separator in line, or a space if it has no other.
func separatorOf(line textfile.Line) string {
	if i := strings.IndexAny(line.Text, "\t|;,"); i >= 0 {
		return line.Text[i : i+1]
	}
	return " "
}

// cells returns the cells of line, or none if it is no whole row.
func cells(line textfile.Line, separator string) []string {
	row, _ := (&table.Splitter{Lines: textfile.FromLines(line), Separator: separator}).Next()
	return row.Cells
}
