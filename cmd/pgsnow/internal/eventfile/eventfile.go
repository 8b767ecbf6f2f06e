// Package eventfile turns the rows of a table into (ID, time) events for the count command.
// It stops with a message where it would have to guess.
package eventfile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/pgsnow/pgsnow/cmd/pgsnow/internal/table"
	"github.com/pgsnow/pgsnow/cmd/pgsnow/internal/timetext"
	"github.com/pgsnow/pgsnow/rolling"
	"github.com/pgsnow/pgsnow/snowflake"
)

// Options say what the file itself cannot. The zero value works.
type Options struct {
	ID, Time   string // a column's name, or its number from 1
	TimeOfDay  string // likewise, where Time holds only the date
	Separator  string
	Times      timetext.Parser
	Layout     *snowflake.Layout // if set, Time holds keys of this layout
	IgnoreCase bool              // in IDs
	SkipBad    bool              // pass over each table.ErrRow
	Series     bool              // the earliest event matters, as the start of a series
	Note       func(string)      // receives remarks for the user
}

// Event is one row.
type Event struct {
	rolling.Event
	Line int
}

// Summary says what was read.
type Summary struct {
	ID, Time        string // the columns, for people
	Events, Skipped int
	DatesOnly       bool   // there are events, and none has a time of day
	TimeOfDay       string // a column that may hold it, for people, or ""
}

// entry is an event as text.
type entry struct {
	line     int
	id, time string
}

// Read passes each event of r to emit, not always in the file's order. Its
// memory does not grow with the file.
func Read(ctx context.Context, r io.Reader, options Options, emit func(Event) error) (Summary, error) {
	if options.Note == nil {
		options.Note = func(string) {}
	}
	rd := reader{Options: options, emit: emit, keys: keys{ignoreCase: options.IgnoreCase, note: options.Note}}
	lines := table.NewLines(ctx, r)
	rows := table.NewReader(lines, table.Job[*columns]{Separator: options.Separator, Headers: 1, Note: rd.Note, Pick: rd.pick, Check: rd.check})
	for {
		row, err := rows.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err == nil {
			err = rd.addRow(row)
		}
		if err := rd.skipOr(err); err != nil {
			// An archive such as a tar file looks like the text inside it, until a row fails on its binary parts.
			bad, _ := errors.AsType[table.RowError](err)
			if last, _ := lines.Last(); rd.summary.Events == 0 && bad.Line > 0 || bad.Line == last.Number {
				err = cmp.Or(table.CheckText(last), err)
			}
			return rd.summary, err
		}
	}
	if err := rd.end(lines); err != nil {
		return rd.summary, err
	}
	if rd.summary.Events == 0 && rd.summary.Skipped > 0 {
		return rd.summary, fmt.Errorf("%w: none of the %d rows is an event; check --id and --time", table.ErrColumn, rd.summary.Skipped)
	}
	if c := rd.columns; c != nil {
		rd.summary.ID, rd.summary.Time = c.name(c.id), c.timeName()
		rd.summary.DatesOnly, rd.summary.TimeOfDay = rd.summary.Events > 0 && !rd.sawClock, c.unused
	}
	return rd.summary, nil
}

func (rd *reader) addRow(r table.Row) error {
	c := rd.columns
	when := c.timeOf(r)
	switch {
	case len(r.Cells) > c.width:
		return table.BadRow(r.Number, fmt.Errorf("it has %d cells, not %d; a cell that holds %q needs quotes", len(r.Cells), c.width, c.separator))
	case when == "":
		return table.BadRow(r.Number, fmt.Errorf("the time (%s) is empty", c.name(c.time)))
	case c.separator != "":
		rd.watchQuotes(r)
		rd.watchZone(when, r)
		when = c.withTail(when, r)
	}
	return rd.add(entry{r.Number, r.Cell(c.id), when})
}
