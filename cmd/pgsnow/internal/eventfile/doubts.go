package eventfile

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pgsnow/pgsnow/cmd/pgsnow/internal/table"
	"github.com/pgsnow/pgsnow/cmd/pgsnow/internal/textfile"
	"github.com/pgsnow/pgsnow/cmd/pgsnow/internal/timetext"
)

// This file watches for events that would be left out without a word, because
// they stand where a title, a comment or the inside of a cell can, and for their zones.

// isEvent reports whether r has an ID and a time in their places.
func (s *shape) isEvent(r table.Row) bool {
	return r.Cell(s.id) != "" && len(r.Cells) <= s.width && timetext.Resembles(s.timeOf(r))
}

// checkTitles looks for events above the header, where sorting a file puts them.
// One alone may be a title such as "Exported,2024-03-01".
func (s *shape) checkTitles(rows []table.Row, note func(string)) error {
	events := slices.DeleteFunc(slices.Clone(rows), func(r table.Row) bool {
		return r.Line >= s.start-1 || !s.isEvent(r) || table.IsComment(r.Cells[0])
	})
	if len(events) == 0 {
		return nil
	}
	first, last := events[0], events[len(events)-1]
	if last.Line == s.start-2 && (len(events) > 1 || textfile.IsDigits(last.Cell(s.id))) {
		return fmt.Errorf("%w: lines from %d look like events but are above the header, on line %d, as after sorting; "+
			"move the header to the top, or remove them if they are titles", table.ErrColumn, first.Line, s.start-1)
	}
	if len(last.Cells) == s.width {
		note(fmt.Sprintf("line %d: took %s for a title, since the header is on line %d", last.Line, table.List(last.Cells), s.start-1))
	}
	return nil
}

// isComment reports whether r is a comment. A whole event that starts with "# "
// is not, if that can be the text of a column of its own.
func (t *delimited) isComment(r table.Row) bool {
	if !strings.HasPrefix(r.Cells[0], "# ") {
		return len(r.Cells) == 1 && table.IsComment(r.Cells[0])
	}
	if !t.isEvent(r) {
		return true
	}
	counted := t.id != 0 && t.Separator != " "
	if !t.notedHash {
		t.notedHash = true
		outcome := "left out as comments"
		if counted {
			outcome = "counted; remove those that are comments"
		}
		t.note(fmt.Sprintf(`line %d: events that start with "# " are %s`, r.Line, outcome))
	}
	return !counted
}

// watchQuotes remarks, once, on a quoted cell whose lines look like events, as
// when a program that knows no quoting wrote two stray quotes.
func (t *delimited) watchQuotes(r table.Row) {
	for _, cell := range r.Cells {
		_, inner, _ := strings.Cut(cell, "\n")
		for line := range strings.Lines(inner) {
			if !t.notedQuote && t.isEvent(table.Row{Cells: strings.Split(strings.TrimSpace(line), t.Separator)}) {
				t.notedQuote = true
				t.note(fmt.Sprintf("line %d: a quoted cell runs over lines that look like events, and they are not counted; "+
					"if they are events, remove the quotes", r.Line))
			}
		}
	}
}

// watchZone remarks, once, on a zone in a column of its own beside a time that
// names none. It is not applied: as often it is the user's, and the time is UTC.
func (t *delimited) watchZone(when string, r table.Row) {
	if t.notedZone || t.zoneColumn < 0 || t.zoneColumn == t.time || t.zoneColumn == t.clock {
		return
	}
	zone := r.Cell(t.zoneColumn)
	if zone == "" || zone == "UTC" || !bareClock.MatchString(when) {
		return
	}
	t.note(fmt.Sprintf("line %d: %.40q in %s is not applied to the time; if that is a local time, "+
		"give --zone, or export each time with its offset", r.Line, zone, t.name(t.zoneColumn)))
	t.notedZone = true
}
