package eventfile

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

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
	clockRole = table.Role{Flag: "--time-of-day", Noun: "time of day", Likely: []string{"hour", "hr"}}
	zoneRole  = table.Role{Likely: []string{"zone", "timezone", "tz", "offset", "utcoffset", "tzoffset"}}
)

func isKnownName(name string) bool { return idRole.IsLikely(name) || timeRole.IsLikely(name) }

// namesKey reports whether a column's name says that its numbers are IDs.
func namesKey(name string) bool {
	return idRole.IsLikely(name) || table.Role{Likely: []string{"key", "pk"}}.IsLikely(name)
}

// findColumns returns the shape of a table whose header is names. Numbers in the
// options count as positions only if numbered is set.
func findColumns(names []string, options *Options, numbered bool) (shape, error) {
	free := names // without the time of day's, which is often named "time"
	find := func(role table.Role, spec string) (int, error) {
		if i, ok := table.Position(spec); ok && numbered && i < len(names) {
			return i, nil
		}
		return role.Find(free, spec)
	}
	s := shape{header: names, width: len(names), clock: -1}
	var idErr, timeErr, clockErr error
	if options.TimeOfDay != "" {
		if s.clock, clockErr = find(clockRole, options.TimeOfDay); clockErr == nil {
			free = slices.Clone(names)
			free[s.clock] = ""
		}
	}
	s.id, idErr = find(idRole, options.ID)
	s.time, timeErr = find(timeRole, options.Time)

	// Of two columns, one is enough to know.
	other := func(known int) int {
		for i, name := range free {
			if i != known && name != "" {
				return i
			}
		}
		return known
	}
	if len(table.Keep(free, func(name string) bool { return name != "" })) == 2 {
		if timeErr == nil && options.ID == "" && errors.Is(idErr, table.ErrUnnamed) {
			s.id, idErr = other(s.time), nil
		} else if idErr == nil && options.Time == "" && errors.Is(timeErr, table.ErrUnnamed) {
			s.time, timeErr = other(s.id), nil
		}
	}
	if err := cmp.Or(clockErr, idErr, timeErr); err != nil {
		return shape{}, err
	}
	if s.id == s.time && (options.Layout == nil || options.ID == "") {
		return shape{}, fmt.Errorf("%w: %.40q cannot be both the ID and the time; give --id and --time", table.ErrColumn, names[s.id])
	}
	return s, nil
}

// noteOtherIDs says which column is counted when another could have been meant.
func (s *shape) noteOtherIDs(options *Options) {
	if options.ID != "" || s.id >= len(s.header) {
		return
	}
	if others := table.Keep(slices.Delete(slices.Clone(s.header), s.id, s.id+1), idRole.IsLikely); len(others) > 0 {
		options.Note(fmt.Sprintf("counting %.40q, not %s; choose with --id", s.header[s.id], table.List(others)))
	}
}

// checkOtherTimes looks in the sample's other columns. It refuses to choose among
// several that hold times by a name that is only likely, such as signup_date. And
// it sets unused, if one holds times of day.
func (s *shape) checkOtherTimes(rows []table.Row, options *Options) error {
	rows = slices.DeleteFunc(slices.Clone(rows), func(r table.Row) bool { return r.Line < s.start })
	header := table.Row{Cells: s.header}
	settled := options.Time != "" || timeRole.IsBest(header.Cell(s.time)) || timeRole.IsBest(header.Cell(s.clock))
	width, _ := commonWidth(rows)
	var times, dates []string
	for i := range max(width, len(s.header)) {
		name := header.Cell(i)
		switch {
		case i == s.id || i == s.clock:
		case i == s.time || !settled && name != "" && !namesKey(name) && mostly(rows, i, isMoment):
			if times = append(times, name); (i != s.time || s.clock < 0) && mostly(rows, i, timetext.IsDate) {
				dates = append(dates, name)
			}
		case s.clock < 0 && s.unused == "" && (mostly(rows, i, clockCell.MatchString) || clockRole.IsLikely(name) && mostly(rows, i, isHour)):
			s.unused = s.name(i)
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

var (
	number = regexp.MustCompile(`^[\pN\pZ.,'．]+(?:[eE]\+?\d+)?$`)
	// version matches what is more often a program's version than a date.
	version = regexp.MustCompile(`^\d\d?\.\d\d?\.\d\d?$`)
)

// isMoment reports whether cell is a time and little else: any number can be a
// Unix time, so it must be one from 2001, when those reached ten digits, to a year from now.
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
