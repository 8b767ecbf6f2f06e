package eventfile

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pgsnow/pgsnow/cmd/pgsnow/internal/table"
	"github.com/pgsnow/pgsnow/cmd/pgsnow/internal/timetext"
)

var (
	idRole = table.Role{Flag: "--id", Noun: "ID", Best: []string{"id"}, Likely: []string{
		"id", "ids", "uid", "uuid", "guid", "userid", "user", "username", "visitor", "customer", "account", "snowflake",
	}}
	timeRole = table.Role{Flag: "--time", Noun: "time", Best: []string{"time", "timestamp", "ts", "datetime"}, Likely: []string{
		"time", "timestamp", "ts", "datetime", "date", "at", "when", "created", "epoch", "unix", "utc",
	}}
	clockRole = table.Role{Flag: "--time-of-day", Noun: "time of day", Likely: []string{"hour", "hr", "clock"}}
	dayRole   = table.Role{Likely: []string{"day", "dt", "ds"}}
	zoneRole  = table.Role{Likely: []string{"zone", "timezone", "tz", "offset", "utcoffset", "tzoffset"}}
)

// namesKey reports whether a column's name says that its numbers are IDs.
func namesKey(name string) bool {
	return idRole.IsLikely(name) || table.Role{Likely: []string{"key", "pk"}}.IsLikely(name)
}

// pick is the table.Job's Pick.
func (rd *reader) pick(s table.Sample) (*columns, error) {
	id, idNumbered := table.Position(rd.ID)
	time, timeNumbered := table.Position(rd.Time)
	clock, clockNumbered := table.Position(rd.TimeOfDay)
	hasName := rd.ID != "" && !idNumbered || rd.Time != "" && !timeNumbered || rd.TimeOfDay != "" && !clockNumbered
	switch {
	case s.JSON || s.Header.Cells != nil && (hasName || !idNumbered || !timeNumbered):
		return rd.pickByName(s)
	case s.Header.Cells != nil:
		return nil, table.ErrUnnamed
	case s.Separator == "," && rd.Separator == "" && hasDecimalComma(s.Rows):
		rd.decimalComma = true
		return nil, table.ErrSeparator
	}
	width, _ := table.Width(s.Rows)
	switch {
	case width == 0 && (rd.ID == "" || rd.ID != rd.Time):
		return nil, fmt.Errorf("%w: want an ID and a time on each line, but found one column; "+
			"check the quotes, or name the separator with --separator", table.ErrColumn)
	case hasName:
		return nil, table.ErrUnnamed
	case idNumbered && timeNumbered:
		return pickByNumber(s, id, time, clock)
	}

	// No name helps, but the contents can tell two columns, or an ID beside a date and its time of day.
	for date, other := range [...]int{2, 0} {
		if c, err := pickByNumber(s, other, date, clock); width == 3 && err == nil && c.time == date && c.clock == date+1 &&
			(!idNumbered || id == other) && (!timeNumbered || time == date) {
			return c, nil
		}
	}
	guessed := false
	switch {
	case (width != 2 || id > 1 || time > 1) && slices.ContainsFunc(s.Rows[0].Cells, timetext.Resembles):
		if id, time = 0, slices.IndexFunc(s.Rows[0].Cells, isMoment); time <= 0 {
			id, time = width-1, 0
		}
		return nil, fmt.Errorf("%w: there are %d and no header; give their numbers, as in --id %d --time %d", table.ErrColumn, width, id+1, time+1)
	case width != 2 || id > 1 || time > 1:
		return nil, table.ErrUnnamed
	case idNumbered:
		time = 1 - id
	case !timeNumbered:
		time, guessed = timelier(s.Rows)
	}
	c, err := pickByNumber(s, 1-time, time, clock)
	if err == nil && guessed {
		c.doubt = fmt.Sprintf("took column %d for the time, but column %d looks like one too; choose with --time", time+1, 2-time)
	}
	return c, err
}

func (rd *reader) pickByName(s table.Sample) (*columns, error) {
	names := slices.Clone(s.Header.Cells)
	find := func(role table.Role, spec string) (int, error) {
		if i, ok := table.Position(spec); ok && !s.JSON && i < len(names) {
			return i, nil
		}
		return role.Find(names, spec)
	}
	c := &columns{width: len(names), clock: -1}
	var idErr, timeErr, clockErr error
	if rd.TimeOfDay != "" {
		if c.clock, clockErr = find(clockRole, rd.TimeOfDay); clockErr == nil {
			names[c.clock] = "" // it is often named "time"
		}
	}
	c.id, idErr = find(idRole, rd.ID)
	c.time, timeErr = find(timeRole, rd.Time)

	// Where only one of the two has a telling name, the other is the only column left, or the only one of dates.
	var left, dated []int
	for i, name := range names {
		if name != "" && i != c.id && i != c.time {
			left = append(left, i)
		}
	}
	if timeErr == nil && rd.ID == "" && errors.Is(idErr, table.ErrUnnamed) && len(left) == 1 {
		c.id, idErr = left[0], nil
	} else if idErr == nil && rd.Time == "" && errors.Is(timeErr, table.ErrUnnamed) {
		isDated := func(cell string) bool { return isMoment(cell) && (!number.MatchString(cell) || timetext.IsDate(cell)) }
		dated = slices.DeleteFunc(slices.Clone(left), func(i int) bool { return len(left) > 1 && !mostly(s.Rows, i, isDated) })
		if len(dated) == 1 {
			c.time, timeErr = dated[0], nil
		}
		if timeErr == nil && len(left) > 1 && !dayRole.IsLikely(names[c.time]) {
			c.doubt = fmt.Sprintf("took %.40q for the time, as no other column holds dates; choose with --time", names[c.time])
		}
	}
	switch err := cmp.Or(clockErr, idErr, timeErr); {
	case err != nil:
		return nil, err
	case c.id == c.time && (rd.Layout == nil || rd.ID == ""):
		return nil, fmt.Errorf("%w: %.40q cannot be both the ID and the time; give --id and --time", table.ErrColumn, names[c.id])
	case s.JSON:
		return c, nil
	case timetext.Resembles(names[c.time]):
		return nil, fmt.Errorf("%w: there is no header; give --id and --time as numbers", table.ErrUnnamed)
	}
	c.findClock(s.Rows)
	return c, nil
}

// pickByNumber takes a clock of -1 for none.
func pickByNumber(s table.Sample, id, time, clock int) (*columns, error) {
	width, _ := table.Width(s.Rows)
	if !slices.ContainsFunc(s.Rows, func(r table.Row) bool { return len(r.Cells) > max(id, time) }) {
		return nil, fmt.Errorf("%w: there is no column %d, only %d; if there should be more, give --separator", table.ErrColumn, max(id, time)+1, width)
	}
	// Rows may end in empty cells or in a log's message, so they are too wide only if the last column is read.
	c := &columns{id: id, time: time, clock: clock, width: math.MaxInt}
	if c.findClock(s.Rows); max(id, time, c.clock) == width-1 {
		c.width = max(width, s.CommentWidth)
	}
	if c.clock == id {
		return nil, fmt.Errorf("%w: column %d is the time of day, since the date is a column of its own; check --id", table.ErrColumn, id+1)
	}
	return c, nil
}

// findClock notices a date and a time of day in neighbouring columns, where at
// least half of what follows the dates is one.
func (c *columns) findClock(rows []table.Row) {
	if c.clock >= 0 {
		return
	}
	for _, date := range [...]int{c.time, c.time - 1} {
		dates, clocks := 0, 0
		for _, r := range rows {
			if next := r.Cell(date + 1); next != "" && timetext.IsDate(r.Cell(date)) {
				if dates++; clockCell.MatchString(next) {
					clocks++
				}
			}
		}
		if date != c.id && clocks > 0 && 2*clocks >= dates {
			c.time, c.clock = date, date+1
			return
		}
	}
}

// timelier returns which of two columns looks more like a time in most rows.
// That is a guess if some rows say otherwise, or if none can tell.
func timelier(rows []table.Row) (column int, guessed bool) {
	var first, second, alike int
	for _, r := range rows {
		switch a, b := timeliness(r.Cell(0)), timeliness(r.Cell(1)); {
		case len(r.Cells) != 2 || a+b == 0:
		case a > b:
			first++
		case a < b:
			second++
		default:
			alike++
		}
	}
	if first > second {
		return 0, second > 0
	}
	return 1, first > 0 || second == 0 && alike > 0
}

// timeliness ranks how much a cell looks like a time and not an ID.
func timeliness(cell string) int {
	if !timetext.Resembles(cell) {
		return 0
	}
	number, err := strconv.ParseFloat(cell, 64)
	if err != nil {
		return 4
	}
	switch len(strconv.FormatFloat(number, 'f', 0, 64)) {
	case 10, 13: // today's Unix seconds and milliseconds
		return 3
	case 16, 19: // microseconds and nanoseconds, but Snowflake IDs too
		return 2
	}
	return 1
}

// afterSeconds matches a line whose first comma follows a clock's or Unix seconds.
// Its groups are the text before the comma, the digits after it, and the rest of that cell.
var afterSeconds = regexp.MustCompile(`^([^,"]*\d:\d\d:\d\d|(?:[^,"]*[\t ;|])?1\d{9}),(\d*)([^,]*,?)`)

// hasDecimalComma reports whether the commas after seconds start a fraction, as in
// a log's "10:00:00,123 ann". Then they all have as many digits after them, and
// another separator stands between the time and its neighbour.
func hasDecimalComma(rows []table.Row) bool {
	width := 0
	for _, line := range rows {
		m := afterSeconds.FindStringSubmatch(line.Text[:min(len(line.Text), 1000)])
		if m == nil {
			continue
		}
		before, digits, rest := m[1], len(m[2]), m[3]
		if digits < 2 || digits > 9 || width != 0 && digits != width || rest == "," ||
			timetext.Resembles(before) && !strings.ContainsAny(table.Trim(m[2]+rest), "\t ;|:") {
			return false
		}
		width = digits
	}
	return width > 0
}
