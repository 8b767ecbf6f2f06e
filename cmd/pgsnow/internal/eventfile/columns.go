package eventfile

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/pgsnow/pgsnow/cmd/pgsnow/internal/table"
	"github.com/pgsnow/pgsnow/cmd/pgsnow/internal/timetext"
)

var (
	// clockCell matches a time of day. With seconds it is one whatever follows, be that readable or not.
	clockCell = regexp.MustCompile(`^\d\d?:\d\d(?::\d\d|\s*[A-Za-z.]*\s*(?:[+-][\d:]+)?[\]:,]?$)`)

	// A time that ends without a zone, and what a space may have cut from it.
	bareClock    = regexp.MustCompile(`(?:^|[ T:])\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?$`)
	meridiemOnly = regexp.MustCompile(`^(?i)[ap]\.?m\.?$`)
	offsetOnly   = regexp.MustCompile(`^[+-](?:0\d|1[0-4]):?(?:00|30|45)\]?$`)

	number = regexp.MustCompile(`^[\pN\pZ.,'．]+(?:[eE]\+?\d+)?$`)
	// version matches what is more often a program's version than a date.
	version = regexp.MustCompile(`^\d\d?\.\d\d?\.\d\d?$`)
)

// columns is where the events lie in a table.
type columns struct {
	id, time int
	clock    int    // the time of day's column if time holds only the date, or -1
	width    int    // the most cells that a row may have
	doubt    string // a remark on how they were picked, or ""

	// These are set once the reader has taken these columns.
	header    table.Row
	separator string
	unused    string // the name of a column of times of day that is not clock
	zone      int    // the column that is named as a zone or an offset, or -1
}

func (c *columns) Indexes() []int {
	if c.clock >= 0 {
		return []int{c.time, c.id, c.clock}
	}
	return []int{c.time, c.id}
}

func (c *columns) Fit(r table.Row) table.Fit {
	id, cell, when := r.Cell(c.id), r.Cell(c.time), c.timeOf(r)
	switch timed := len(r.Cells) <= c.width && timetext.Resembles(when); {
	case timed && id != "" && !strings.ContainsAny(id, ",;|\t") && isMoment(when):
		return table.Certain
	case timed:
		return table.Possible
	case table.IsDigits(id) || table.StartsWithDigit(cell) || timetext.Resembles(cell):
		return table.Damaged
	}
	return table.Wordy
}

// isEvent reports whether r has an ID and a time in their places.
func (c *columns) isEvent(r table.Row) bool { return r.Cell(c.id) != "" && c.Fit(r) >= table.Possible }

// timeOf returns a row's time, with its time of day or its hour if that has a column of its own.
func (c *columns) timeOf(r table.Row) string {
	date, clock := r.Cell(c.time), r.Cell(c.clock)
	switch {
	case c.clock < 0:
		return date
	case clock == "":
		return "" // not midnight
	case isHour(clock):
		clock += ":00"
	}
	date, _, _ = strings.Cut(date, "00:00:00")         // as a spreadsheet writes a date
	return date + " " + strings.TrimRight(clock, ":,") // as before a log's message
}

// withTail returns when with the AM, PM or offset that follows it in cells of
// their own, as in a web server's "[01/Mar/2024:10:00:00 -0800]".
func (c *columns) withTail(when string, r table.Row) string {
	next := max(c.time, c.clock) + 1
	if next >= len(r.Cells) || !strings.Contains(when, ":") {
		return when
	}
	tail := ""
	if next != c.id && len(r.Cells[next]) <= len("a.m.") && meridiemOnly.MatchString(r.Cells[next]) {
		tail, next = " "+r.Cells[next], next+1
	}
	// Under a header, or between commas, -0800 may as well be an amount.
	if c.separator == " " && c.header.Cells == nil && next != c.id && offsetOnly.MatchString(r.Cell(next)) {
		tail += " " + r.Cell(next)
	}
	if tail != "" && bareClock.MatchString(when) && timetext.Resembles(when+tail) {
		return when + tail
	}
	return when
}

// timeName names the time's column or columns, for people.
func (c *columns) timeName() string {
	if c.clock >= 0 {
		return c.name(c.time) + " and " + c.name(c.clock)
	}
	return c.name(c.time)
}

func (c *columns) name(column int) string {
	if name := c.header.Cell(column); name != "" {
		return fmt.Sprintf("%.40q", name)
	}
	return fmt.Sprintf("column %d", column+1)
}

func isHour(cell string) bool { return len(cell) <= 2 && table.IsDigits(cell) }

// mostly reports whether at least half of a column's cells fit, of those that have a digit.
func mostly(rows []table.Row, column int, fits func(string) bool) bool {
	filled, fitting := 0, 0
	for _, r := range rows {
		if cell := r.Cell(column); strings.ContainsAny(cell, "0123456789") {
			if filled++; fits(cell) {
				fitting++
			}
		}
	}
	return fitting > 0 && 2*fitting >= filled
}

// isMoment reports whether cell is very likely a time. Any number can be read as a Unix time,
// so a number counts only from 2001, when those reached ten digits, to a year from now.
func isMoment(cell string) bool {
	if len(cell) < len("1/2/24") || version.MatchString(cell) {
		return false
	}
	t, err := new(timetext.Parser).Parse(cell)
	if number.MatchString(cell) && !timetext.IsDate(cell) {
		return err == nil && t.Unix() >= 1e9 && !farAhead(t)
	}
	return !errors.Is(err, timetext.ErrInvalid)
}

func farAhead(t time.Time) bool { return time.Until(t) > 366*24*time.Hour }
