package idlist

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/width"

	"github.com/pgsnow/pgsnow/cmd/pgsnow/internal/table"
	"github.com/pgsnow/pgsnow/snowflake"
)

// glance is as much of a line as is needed to tell what it is.
const glance = 4096

var (
	idRole = table.Role{Flag: "--column", Noun: "ID", Best: []string{"id"}, Likely: []string{"id", "ids", "key", "pk", "snowflake", "snowflakes"}}

	longNumber = regexp.MustCompile(`\d{9}`)
)

// column is where the IDs lie.
type column struct {
	Syntax
	index      int
	named      bool
	headingEnd int // the last line that may be a title or a header, if it is not named
}

func (c column) Indexes() []int { return []int{c.index} }

func (c column) Fit(r table.Row) table.Fit {
	cell := r.Cell(c.index)
	items := slices.Collect(c.Split(cell[:min(len(cell), glance)]))
	switch {
	case r.Number <= c.headingEnd && !c.isData(r.Text) && !table.IsDigits(cell) && (cell == "" || len(items) > 0):
		return table.Wordy
	case len(items) == 0 || items[0].Err != nil && items[0].Key == "" || strings.HasPrefix(r.Text, "# "):
		return table.Damaged
	case len(items) > 1:
		return table.Possible
	}
	return table.Certain
}

// pick is the table.Job's Pick.
func (o Options) pick(s table.Sample) (c column, err error) {
	c.Syntax = o.Syntax
	names, isList := s.Header.Cells, s.Separator == "" && !s.JSON
	index, numbered := table.Position(o.Column)
	switch {
	case numbered && !s.JSON && names == nil:
		c.index, c.headingEnd = index, math.MaxInt
		return c, nil
	case names == nil && o.Column == "" && isList:
		// Only the first line may be a header, and only if there is a list for it to head.
		if len(s.Rows) > 0 && o.Encoding == snowflake.Decimal && o.isData(s.Rows[len(s.Rows)-1].Text) {
			c.headingEnd = s.Rows[0].Number
		}
		return c, nil
	case names == nil && o.Column == "":
		return c, o.refuseTable(s)
	case s.JSON:
	case names == nil || numbered || len(names) == 1 && !isList:
		return c, table.ErrUnnamed
	case o.Column == "" && (s.Separator == " " || s.Header.InComment || o.isData(s.Header.Text)):
		return c, table.ErrUnnamed // without --column, these are more often prose or data
	}
	if c.index = slices.IndexFunc(names, idRole.IsBest); c.index < 0 {
		c.index = slices.IndexFunc(names, idRole.IsLikely)
	}
	if c.named = true; c.index < 0 || o.Column != "" {
		c.index, err = idRole.Find(names, o.Column)
	}
	return c, err
}

// refuseTable keeps a table whose header names no ID from being read as a list, which would decode
// its amounts too. It lets one pass if all in its first row is too large to be anything but an ID.
func (o Options) refuseTable(s table.Sample) error {
	first := slices.IndexFunc(s.Rows, func(r table.Row) bool { return o.isData(r.Text) })
	if first < 1 {
		return table.ErrUnnamed
	}
	header, row := s.Rows[first-1], s.Rows[first]
	if len(header.Cells) < 2 || len(header.Cells) != len(row.Cells) {
		return table.ErrUnnamed
	}
	large, other := false, false
	for item := range o.Split(row.Text) {
		large, other = large || item.isLarge(), other || !item.isLarge()
	}
	// Any title has spaces, so they alone do not make a table.
	if !other || s.Separator == " " && (!large || listMarker.MatchString(table.Trim(row.Text))) {
		return table.ErrUnnamed
	}
	return fmt.Errorf("line %d: %w", header.Number, idRole.Several(header.Cells))
}

// check is the table.Job's Check.
func (o Options) check(s table.Sample, c column) error {
	if c.named && o.Column == "" && len(table.Keep(s.Header.Cells, idRole.IsLikely)) > 1 {
		o.Note(fmt.Sprintf("line %d: reading only the column %q; choose with --column", s.Header.Number, s.Header.Cell(c.index)))
	}
	for _, title := range s.Titles {
		if c.named || strings.HasPrefix(title.Text, "#") {
			continue
		} else if err := table.CheckText(title.Line); err != nil {
			return err
		}
		o.Note(fmt.Sprintf("line %d: took %.48q for a header", title.Number, title.Text))
	}
	return nil
}

// isData reports whether a line cannot be a title or a header. In an encoding such as base58 any
// word can be an ID. There, a line is a header only if it has a name such as "id", or several short words.
func (s Syntax) isData(line string) bool {
	line = table.Trim(width.Fold.String(line[:min(len(line), glance)]))
	if strings.Trim(line, "[{ ") == "" {
		return false // the next line shows what it opens
	}
	if strings.Count(line, `"`)%2 != 0 && len(line) < glance || wholeKey.MatchString(line) { // an open quote starts a row of several lines
		return true
	}
	if s.Encoding == snowflake.Decimal {
		// A title may hold a year or a date, but not in front and nothing ID-sized.
		start := strings.TrimLeft(strings.TrimLeftFunc(line, isSeparator), "+-#.=")
		return start == "" || table.StartsWithDigit(start) || listMarker.MatchString(line) || longNumber.MatchString(line)
	}
	fields, hasID := 0, false
	for field := range strings.FieldsFuncSeq(line, isSeparator) {
		if idRole.IsLikely(strings.ToLower(field)) {
			return false
		}
		id, err := s.Encoding.Parse(field)
		fields, hasID = fields+1, hasID || err == nil && id > 1<<40
	}
	return fields < 2 || hasID
}
