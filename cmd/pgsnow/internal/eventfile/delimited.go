package eventfile

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/pgsnow/pgsnow/cmd/pgsnow/internal/table"
	"github.com/pgsnow/pgsnow/cmd/pgsnow/internal/timetext"
)

var (
	// A time that ends without a zone, and what a space may have cut from it.
	bareClock    = regexp.MustCompile(`(?:^|[ T:])\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?$`)
	zoneless     = regexp.MustCompile(`(?:^|[ T:])\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?i: ?[ap]\.?m\.?)?$`)
	meridiemOnly = regexp.MustCompile(`^(?i)[ap]\.?m\.?$`)
	offsetOnly   = regexp.MustCompile(`^[+-](?:0\d|1[0-4]):?(?:00|30|45)\]?$`)
)

// delimited is the entries of CSV and its kin.
type delimited struct {
	table.Splitter
	shape
	note func(string)

	zone       string // of times that name none
	zoneColumn int    // from findZone

	notedHash, notedQuote, notedZone bool
}

func (t *delimited) columns() *shape { return &t.shape }

func (t *delimited) next() (entry, error) {
	for {
		r, err := t.Next()
		if err != nil {
			return entry{}, err
		}
		switch when := t.timeOf(r); {
		case r.Line < t.start || len(r.Cells) == 0 || t.repeatsHeader(r) || t.isComment(r):
		case when == "" && t.isRemark(r):
			t.note(fmt.Sprintf("line %d: left out a row of units or totals", r.Line))
		case len(r.Cells) > t.width:
			return entry{}, table.BadRow(r.Line, fmt.Errorf("it has %d cells, not %d; a cell that holds %q needs quotes", len(r.Cells), t.width, t.Separator))
		case when == "":
			return entry{}, table.BadRow(r.Line, fmt.Errorf("the time (%s) is empty", t.name(t.time)))
		default:
			t.watchQuotes(r)
			return entry{r.Line, r.Cell(t.id), t.withTail(when, r)}, nil
		}
	}
}

// withTail returns when with the AM, PM or offset that follows it in cells of
// their own, as in a web server's "[01/Mar/2024:10:00:00 -0800]".
func (t *delimited) withTail(when string, r table.Row) string {
	next := max(t.time, t.clock) + 1
	if next >= len(r.Cells) || !strings.Contains(when, ":") {
		return when
	}
	if next != t.id && len(r.Cells[next]) <= len("a.m.") && meridiemOnly.MatchString(r.Cells[next]) {
		if whole := when + " " + r.Cells[next]; bareClock.MatchString(when) && timetext.Resembles(whole) {
			when = whole
		}
		next++
	}
	column := max(next, t.zoneColumn)
	cell, named := r.Cell(column), column == t.zoneColumn
	isOffset := offsetOnly.MatchString(cell)
	// Under another name, or between commas, -0800 may as well be an amount. Further
	// on in the row it may be another time's.
	applies := isOffset && column == next && (named || t.Separator == " " && t.header == nil)
	doubtful := !t.notedZone && (isOffset || named && cell != "" && cell != t.zone)
	switch {
	case column == t.id || !applies && !doubtful || !zoneless.MatchString(when):
	case applies && timetext.Resembles(when+" "+cell):
		return when + " " + cell
	case doubtful:
		t.notedZone = true
		t.note(fmt.Sprintf("line %d: read the time in %s, and left out %.40q in %s; if that is its zone, "+
			"give --zone, or write it as +09:00 in the next column, named offset", r.Line, t.zone, cell, t.name(column)))
	}
	return when
}

// findZone returns the first column after the time that is named as a zone or an
// offset, or -1. A time that is named as UTC needs none.
func (s *shape) findZone() int {
	last := max(s.time, s.clock)
	name := table.Row{Cells: s.header}.Cell(last)
	if words := table.Words(strings.NewReplacer("(", " ", "[", " ").Replace(name)); slices.Contains(words, "utc") || slices.Contains(words, "gmt") {
		return -1
	}
	for i := last + 1; i < len(s.header); i++ {
		if zoneRole.IsLikely(s.header[i]) {
			return i
		}
	}
	return -1
}

// isRemark reports whether r, which has no time, is a report's units under the
// header or its totals.
func (t *delimited) isRemark(r table.Row) bool {
	return t.header != nil && r.Line == t.start && r.Cell(t.id) == "" ||
		slices.Contains([]string{"total", "totals", "grandtotal", "sum"}, table.NameKey(r.Cells[0]))
}

// repeatsHeader reports whether r is the header again, as in joined files.
func (t *delimited) repeatsHeader(r table.Row) bool {
	return slices.EqualFunc(r.Cells, t.header, strings.EqualFold)
}
