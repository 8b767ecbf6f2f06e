package eventfile

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pgsnow/pgsnow/cmd/pgsnow/internal/table"
	"github.com/pgsnow/pgsnow/cmd/pgsnow/internal/timetext"
	"github.com/pgsnow/pgsnow/rolling"
	"github.com/pgsnow/pgsnow/snowflake"
)

const (
	// The most rows that wait for the rest of the file to explain them.
	maxUndated = 1_000_000
	maxStrays  = 100_000

	maxSkipNote = 5
)

// reader turns entries into events.
type reader struct {
	Options
	columns *columns
	emit    func(Event) error
	keys    keys
	summary Summary

	undated []heldRow // wait for a date that settles the order of day and month
	strays  []heldRow // wait to see whether the file has other times as early as theirs

	hours int     // how many Unix times far ahead also read as YYYYMMDDHH
	hour  heldRow // the last of them

	sawClock              bool // a time that has a time of day
	sawOld, sawRecent     bool // a time before, and from, the year 2000 that is no stray
	checkedKey            bool // whether the times may be Snowflake keys
	decimalComma          bool // a comma was ruled out as the separator
	notedQuote, notedZone bool
	last                  entry
	shortest, longest     int // of the times before last's
}

// heldRow is an event whose time is in doubt.
type heldRow struct {
	line int
	key  rolling.Key
	time string
}

func (rd *reader) add(e entry) error {
	key, err := rd.keys.of(e)
	if err != nil {
		return table.BadRow(e.line, err)
	}
	if n := len(rd.last.time); rd.shortest == 0 {
		rd.shortest, rd.longest = n, n
	} else {
		rd.shortest, rd.longest = min(rd.shortest, n), max(rd.longest, n)
	}
	rd.last = e

	row := heldRow{e.line, key, e.time}
	t, err := rd.parse(e.time)
	switch {
	case errors.Is(err, timetext.ErrDateOrder):
		return rd.hold(&rd.undated, row, maxUndated)
	case err == nil && !rd.sawOld && rd.isStray(e.time, t):
		return rd.hold(&rd.strays, row, maxStrays)
	}
	return rd.finish(row, t, err)
}

func (rd *reader) parse(text string) (time.Time, error) {
	if rd.Layout == nil {
		return rd.Times.Parse(text)
	}
	id, err := snowflake.Parse(text)
	if err != nil {
		return time.Time{}, err
	}
	if bits := rd.Layout.TimeBits + rd.Layout.WorkerBits + rd.Layout.SequenceBits; id>>bits != 0 {
		return time.Time{}, fmt.Errorf("%s has more than the %d bits of layout %s", id, bits, rd.Layout)
	}
	return rd.Layout.Time(id), nil
}

// isStray reports whether t is what a zero or a Unix time that was cut short reads as.
func (rd *reader) isStray(text string, t time.Time) bool {
	const year1980 = 315532800
	seconds := t.Unix()
	return seconds == 0 || seconds > 0 && seconds < year1980 && table.IsDigits(text) && !timetext.IsDate(text)
}

func (rd *reader) hold(held *[]heldRow, row heldRow, most int) error {
	row.time = strings.Clone(row.time)
	if *held = append(*held, row); len(*held) < most {
		return nil
	}
	return rd.release(held)
}

// release reads the held rows with what is known by now.
func (rd *reader) release(held *[]heldRow) error {
	for _, row := range *held {
		t, err := rd.parse(row.time)
		if err := rd.skipOr(rd.finish(row, t, err)); err != nil {
			return err
		}
	}
	*held = nil
	return nil
}

func (rd *reader) finish(row heldRow, t time.Time, err error) error {
	switch {
	case errors.Is(err, timetext.ErrAmbiguous):
		return fmt.Errorf("line %d: %w", row.line, err)
	case err != nil && rd.columns.clock < 0 && clockCell.MatchString(row.time):
		return fmt.Errorf("%w; if the date is in another column, give that as --time and this one as --time-of-day", table.BadRow(row.line, err))
	case err != nil:
		return table.BadRow(row.line, err)
	case t.Year() <= 1: // how Go and .NET write a time that was never set
		return table.BadRow(row.line, fmt.Errorf("the time %s stands for none", t.Format(time.DateOnly)))
	}
	if !rd.checkedKey {
		if err := rd.checkKey(row, t); err != nil {
			return err
		}
	}
	if rd.Layout == nil && rd.Times.MayBeHour(row.time) && farAhead(t) {
		rd.hours, rd.hour = rd.hours+1, row
	}
	const year2000 = 946684800
	rd.sawOld, rd.sawRecent = rd.sawOld || t.Unix() < year2000, rd.sawRecent || t.Unix() >= year2000
	rd.sawClock = rd.sawClock || !rd.isDay(row.time, t)
	rd.summary.Events++
	return rd.emit(Event{rolling.Event{Key: row.key, Time: t}, row.line})
}

// isDay reports whether text, which reads as t, gives no time of day. Beside a
// column of times of day, a written midnight gives none either.
func (rd *reader) isDay(text string, t time.Time) bool {
	if hour, minute, second := t.Clock(); hour+minute+second > 0 || rd.Layout != nil {
		return false
	}
	if table.IsDigits(text) {
		return rd.Times.Format == timetext.Excel || t.Year() > 1970 && len(text) == len("20240131")
	}
	return rd.columns.unused != "" || !strings.Contains(text, ":") && timetext.IsDate(text)
}

// checkKey looks, once, for Snowflake keys that are read as Unix times, which
// are as long, or the reverse.
func (rd *reader) checkKey(row heldRow, t time.Time) error {
	if rd.Layout != nil {
		if rd.checkedKey = t.Sub(rd.Layout.Epoch()) < time.Hour; rd.checkedKey {
			rd.Note(fmt.Sprintf("line %d: %s lies in the first hour of layout %s; is it a Snowflake key?", row.line, row.time, rd.Layout))
		}
		return nil
	}
	const keyDigits, nanoDigits = 15, 18
	if len(row.time) < keyDigits || !table.IsDigits(row.time) {
		return nil
	}
	rd.checkedKey = true
	name := rd.columns.header.Cell(rd.columns.time)
	switch {
	case strings.HasPrefix(string(rd.Times.Format), string(timetext.Unix)):
		return nil
	case namesKey(name):
	case len(row.time) < nanoDigits:
		return nil
	case slices.ContainsFunc(table.Words(name), timeRole.IsLikely):
		if t.Year() < 2010 {
			rd.Note(fmt.Sprintf("line %d: read %s in %s as Unix nanoseconds, in %d; if it is a Snowflake key, give --time with --layout; "+
				"if it is .NET ticks, export it as a date and time", row.line, row.time, rd.columns.timeName(), t.UTC().Year()))
		}
		return nil
	case t.Year() >= 2010 && !farAhead(t):
		rd.Note(fmt.Sprintf("read %s as Unix nanoseconds; if it holds Snowflake keys, give --layout", rd.columns.timeName()))
		return nil
	}
	return fmt.Errorf("line %d: %s in %s may be a Snowflake key, or a Unix time in %d; give --time with --layout, "+
		"as in --layout default, or the unit with --time-format", row.line, row.time, rd.columns.timeName(), t.UTC().Year())
}

// end settles the rows that waited for the end of the file.
func (rd *reader) end(file *table.Lines) error {
	if err := rd.release(&rd.undated); err != nil {
		return err
	}
	// One Unix time in a hundred from those years looks like an hour by chance.
	if 2*rd.hours > rd.summary.Events {
		return fmt.Errorf("line %d: %w %q: it may be a date and an hour (%s) or Unix seconds (%s)",
			rd.hour.line, timetext.ErrAmbiguous, rd.hour.time, timetext.YMD, timetext.Unix)
	}
	// A file that is still being written, or was copied in part, ends within a line.
	cutLine := 0
	if line, unterminated := file.Last(); unterminated && line.Number == rd.last.line && strings.HasSuffix(line.Text, rd.last.time) {
		cutLine = line.Number
	}
	if len(rd.strays) > 0 && rd.sawRecent && !rd.sawOld {
		return rd.endStrays(cutLine)
	}
	if cutLine > 0 && len(rd.last.time) < rd.shortest && rd.shortest == rd.longest {
		rd.Note(fmt.Sprintf("line %d: %.60q is shorter than every other time, and ends the file; was it cut short?", cutLine, rd.last.time))
	}
	return rd.release(&rd.strays)
}

// endStrays deals with times in the 1970s in a file whose other times are from 2000 on. They do not
// change a single count, so they get a remark. They are bad rows if a series would start at them, or
// if the file ends in the middle of one, since that event may belong in the window.
func (rd *reader) endStrays(cutLine int) error {
	var kept []heldRow
	for _, row := range rd.strays {
		doubt := fmt.Errorf("the time %.60q lies decades before the others, as one does that is missing or cut short", row.time)
		if rd.Series || row.line == cutLine {
			if err := rd.skipOr(table.BadRow(row.line, doubt)); err != nil {
				return err
			}
		} else if kept = append(kept, row); len(kept) == 1 {
			rd.Note(fmt.Sprintf("line %d: %v", row.line, doubt))
		}
	}
	return rd.release(&kept)
}

// skipOr passes over err if it is a bad row and those are to be skipped.
func (rd *reader) skipOr(err error) error {
	if !rd.SkipBad || !errors.Is(err, table.ErrRow) {
		return err
	}
	if rd.summary.Skipped++; rd.summary.Skipped <= maxSkipNote {
		rd.Note("skipped " + err.Error())
	}
	return nil
}
