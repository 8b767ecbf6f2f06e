package eventfile

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pgsnow/pgsnow/cmd/pgsnow/internal/table"
	"github.com/pgsnow/pgsnow/cmd/pgsnow/internal/timetext"
)

// This file looks for signs that the wrong column is counted, or that events are left out.

// check is the table.Job's Check.
func (rd *reader) check(s table.Sample, c *columns) error {
	names := s.Header.Cells
	rd.columns, c.header, c.separator, c.zone = c, s.Header.Row, s.Separator, slices.IndexFunc(names, zoneRole.IsLikely)
	if err := rd.checkOtherTimes(s.Rows); err != nil {
		return err
	}
	if c.doubt != "" {
		rd.Note(c.doubt)
	}
	if names == nil {
		if rd.decimalComma {
			rd.Note("took the comma after the seconds for a decimal mark; if it separates columns, give --separator ,")
		}
		return nil
	}
	c.width = len(names)
	if others := table.Keep(names, func(name string) bool { return name != c.header.Cell(c.id) && idRole.IsLikely(name) }); rd.ID == "" && len(others) > 0 {
		rd.Note(fmt.Sprintf("counting %s, not %s; choose with --id", c.name(c.id), table.List(others)))
	}
	// If no name in the header is familiar, it may really be a damaged first row, so say what was done.
	if !s.JSON && !slices.ContainsFunc(names, idRole.IsLikely) && !slices.ContainsFunc(names, timeRole.IsLikely) &&
		table.NameKey(c.header.Cell(c.id)) != table.NameKey(rd.ID) && table.NameKey(c.header.Cell(c.time)) != table.NameKey(rd.Time) {
		rd.Note(fmt.Sprintf("line %d: took %s for the header", c.header.Number, table.List(names)))
	}
	if err := rd.checkSpaces(s); err != nil {
		return err
	}
	return rd.checkTitles(s.Titles)
}

// checkSpaces looks for names that stand above the wrong cells. Where spaces separate the columns,
// a name or a time with a space in it shifts all that follows, and a missing cell does not show.
func (rd *reader) checkSpaces(s table.Sample) error {
	c := rd.columns
	if _, numbered := table.Position(rd.ID); (s.Separator != " " || numbered) && c.id != c.clock || len(s.Rows) == 0 {
		return nil
	}
	isTimePart := func(cell string) bool {
		return clockCell.MatchString(cell) || meridiemOnly.MatchString(cell) || offsetOnly.MatchString(cell) || cell == "UTC"
	}
	idIsPart := c.id == max(c.time, c.clock)+1 && !slices.ContainsFunc(s.Rows, func(r table.Row) bool { return c.isEvent(r) && !isTimePart(r.Cell(c.id)) })
	dateName, clockName := c.header.Cell(c.time), c.header.Cell(c.clock)
	oneName := c.clock >= 0 && c.clock < c.id && rd.TimeOfDay == "" && !timeRole.IsLikely(clockName) && !clockRole.IsLikely(clockName) &&
		timeRole.IsLikely(dateName) && !strings.HasSuffix(table.NameKey(dateName), "date")
	if c.id == c.clock || idIsPart && slices.ContainsFunc(s.Rows, c.isEvent) || oneName {
		return fmt.Errorf("%w: a time takes more cells than it has names, so the names on line %d stand above the wrong cells; "+
			"count the cells of a row, and give --id and --time as numbers", table.ErrColumn, c.header.Number)
	}
	if !slices.ContainsFunc(s.Rows, func(r table.Row) bool { return len(r.Cells) >= c.width }) {
		rd.Note(fmt.Sprintf("line %d has more names than the rows have cells; if %.40q is no ID, give --id as a number", c.header.Number, s.Rows[0].Cell(c.id)))
	}
	return nil
}

// checkTitles looks for events above the header, where sorting a file puts them.
// One alone may be a title such as "Exported,2024-03-01".
func (rd *reader) checkTitles(titles []table.Row) error {
	c := rd.columns
	events := slices.DeleteFunc(slices.Clone(titles), func(r table.Row) bool { return !c.isEvent(r) || strings.HasPrefix(r.Text, "#") })
	if len(events) == 0 {
		return nil
	}
	first, last := events[0], events[len(events)-1]
	if last.Number == c.header.Number-1 && (len(events) > 1 || table.IsDigits(last.Cell(c.id))) {
		return fmt.Errorf("%w: lines from %d look like events but are above the header, on line %d, as after sorting; "+
			"move the header to the top, or remove them if they are titles", table.ErrColumn, first.Number, c.header.Number)
	}
	if len(last.Cells) == c.width {
		rd.Note(fmt.Sprintf("line %d: took %s for a title, since the header is on line %d", last.Number, table.List(last.Cells), c.header.Number))
	}
	return nil
}

// checkOtherTimes looks in the sample's other columns. It refuses to choose among
// several that hold times by a name that is only likely, such as signup_date. And
// it sets unused, if one holds times of day.
func (rd *reader) checkOtherTimes(rows []table.Row) error {
	c, header := rd.columns, rd.columns.header
	settled := rd.Time != "" || timeRole.IsBest(header.Cell(c.time)) || timeRole.IsBest(header.Cell(c.clock))
	width, _ := table.Width(rows)
	var times, dates []string
	for i := range max(width, len(header.Cells)) {
		name := header.Cell(i)
		switch {
		case i == c.id || i == c.clock:
		case i == c.time || !settled && name != "" && !namesKey(name) && mostly(rows, i, isMoment):
			if times = append(times, name); (i != c.time || c.clock < 0) && mostly(rows, i, timetext.IsDate) {
				dates = append(dates, name)
			}
		case c.clock < 0 && c.unused == "" && (mostly(rows, i, clockCell.MatchString) || clockRole.IsLikely(name) && mostly(rows, i, isHour)):
			c.unused = c.name(i)
		}
	}
	switch {
	case len(times) < 2:
		return nil
	case len(dates) > 0:
		return fmt.Errorf("%w (the times in %s have no time of day)", timeRole.Several(times), table.List(dates))
	}
	return timeRole.Several(times)
}

// watchQuotes remarks, once, on a quoted cell whose lines look like events, as
// when a program that knows no quoting wrote two stray quotes.
func (rd *reader) watchQuotes(r table.Row) {
	for _, cell := range r.Cells {
		_, inner, _ := strings.Cut(cell, "\n")
		for line := range strings.Lines(inner) {
			if !rd.notedQuote && rd.columns.isEvent(table.Row{Cells: strings.Split(strings.TrimSpace(line), rd.columns.separator)}) {
				rd.notedQuote = true
				rd.Note(fmt.Sprintf("line %d: a quoted cell runs over lines that look like events, and they are not counted; "+
					"if they are events, remove the quotes", r.Number))
			}
		}
	}
}

// watchZone remarks, once, on a zone in a column of its own beside a time that
// names none. It is not applied: as often it is the user's, and the time is UTC.
func (rd *reader) watchZone(when string, r table.Row) {
	c := rd.columns
	if rd.notedZone || c.zone < 0 || c.zone == c.time || c.zone == c.clock {
		return
	}
	zone := r.Cell(c.zone)
	if zone == "" || zone == "UTC" || !bareClock.MatchString(when) {
		return
	}
	rd.Note(fmt.Sprintf("line %d: %.40q in %s is not applied to the time; if that is a local time, "+
		"give --zone, or export each time with its offset", r.Number, zone, c.name(c.zone)))
	rd.notedZone = true
}
