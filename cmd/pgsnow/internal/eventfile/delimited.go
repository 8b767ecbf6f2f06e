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
	meridiemOnly = regexp.MustCompile(`^(?i)[ap]\.?m\.?$`)
	offsetOnly   = regexp.MustCompile(`^[+-](?:0\d|1[0-4]):?(?:00|30|45)\]?$`)
)

// delimited is the entries of CSV and its kin.
type delimited struct {
	table.Splitter
	shape
	note func(string)

	zoneColumn int // named as a zone or an offset, or -1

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
			t.watchZone(when, r)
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
	tail := ""
	if next != t.id && len(r.Cells[next]) <= len("a.m.") && meridiemOnly.MatchString(r.Cells[next]) {
		tail, next = " "+r.Cells[next], next+1
	}
	// Under a header, or between commas, -0800 may as well be an amount.
	if t.Separator == " " && t.header == nil && next != t.id && offsetOnly.MatchString(r.Cell(next)) {
		tail += " " + r.Cell(next)
	}
	if tail != "" && bareClock.MatchString(when) && timetext.Resembles(when+tail) {
		return when + tail
	}
	return when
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
