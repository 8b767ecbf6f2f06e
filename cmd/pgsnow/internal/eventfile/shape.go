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
	"github.com/pgsnow/pgsnow/cmd/pgsnow/internal/textfile"
	"github.com/pgsnow/pgsnow/cmd/pgsnow/internal/timetext"
)

// clockCell matches a time of day. With seconds it is one whatever follows, be
// that readable or not.
var clockCell = regexp.MustCompile(`^\d\d?:\d\d(?::\d\d|\s*[A-Za-z.]*\s*(?:[+-][\d:]+)?[\]:,]?$)`)

// shape is where the events lie in a table, or among the fields of JSON objects.
type shape struct {
	header   []string // nil if there is none
	start    int      // the first line that can be data
	width    int
	id, time int
	clock    int    // the time of day's column if time holds only the date, or -1
	guessed  bool   // id and time may be the other way round
	unused   string // the name of a column of times of day that is not clock
}

// commonWidth returns the commonest number of cells above one, and how many
// rows have it.
func commonWidth(rows []table.Row) (width, count int) {
	counts := map[int]int{}
	for _, r := range rows {
		if n := len(r.Cells); n > 1 {
			if counts[n]++; counts[n] >= count {
				width, count = n, counts[n]
			}
		}
	}
	return width, count
}

func findShape(rows []table.Row, options *Options) (shape, error) {
	width, _ := commonWidth(rows)
	if width == 0 && (options.ID == "" || options.ID != options.Time) {
		return shape{}, fmt.Errorf("%w: want an ID and a time on each line, but found one column; "+
			"check the quotes, or name the separator with --separator", table.ErrColumn)
	}
	id, idNumbered := table.Position(options.ID)
	time, timeNumbered := table.Position(options.Time)
	if idNumbered && timeNumbered {
		return numberedShape(rows, id, time, options)
	}
	s, err := namedShape(rows, width, options)
	if !errors.Is(err, table.ErrUnnamed) || options.ID != "" && !idNumbered || options.Time != "" && !timeNumbered {
		return s, err
	}

	// No name helps, but of two columns the contents can tell.
	guessed := false
	dated, isDated := datedShape(rows, width, options)
	switch {
	case isDated && (!idNumbered || id == dated.id) && (!timeNumbered || time == dated.time):
		return dated, nil
	case width != 2 || id > 1 || time > 1:
		if len(rows) > 0 && slices.ContainsFunc(rows[0].Cells, timetext.Resembles) {
			err = fmt.Errorf("%w: there are %d and no header; give their numbers, as in --id 1 --time %[2]d", table.ErrColumn, width)
		}
		return s, err
	case idNumbered:
		time = 1 - id
	case timeNumbered:
		id = 1 - time
	default:
		time, guessed = timelier(rows)
		id = 1 - time
	}
	s, err = numberedShape(rows, id, time, options)
	s.guessed = guessed
	return s, err
}

// datedShape returns the shape of three columns of which two are a date and its
// time of day. That leaves one for the ID.
func datedShape(rows []table.Row, width int, options *Options) (shape, bool) {
	if width == 3 {
		for date, id := range [...]int{2, 0} {
			if s, err := numberedShape(rows, id, date, options); err == nil && s.time == date && s.clock == date+1 {
				return s, true
			}
		}
	}
	return shape{}, false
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

// namedShape finds the header below any titles: of the rows that name both
// columns, the first of those with the most times under it.
func namedShape(rows []table.Row, width int, options *Options) (shape, error) {
	var best shape
	var failure error
	bestTimed := -1
	for i, r := range rows {
		s, err := findColumns(r.Cells, options, true)
		if err != nil || timetext.Resembles(r.Cell(s.time)) {
			if failure == nil && len(r.Cells) >= width {
				failure = cmp.Or(err, fmt.Errorf("%w: there is no header; give --id and --time as numbers", table.ErrUnnamed))
			}
			continue
		}
		s.start = r.Line + 1
		s.findClock(rows[i+1:])
		if timed := s.countTimed(rows); timed > bestTimed || timed == bestTimed && table.IsComment(best.header[0]) {
			best, bestTimed = s, timed
		}
	}
	if bestTimed < 0 {
		return shape{}, cmp.Or(failure, fmt.Errorf("%w: there is no header", table.ErrUnnamed))
	}
	return best, nil
}

// numberedShape takes titles, and one header, from above the first row that
// looks like data. Whatever follows is read as data, and reported if it is not.
func numberedShape(rows []table.Row, id, time int, options *Options) (shape, error) {
	width, _ := commonWidth(rows)
	if !slices.ContainsFunc(rows, func(r table.Row) bool { return len(r.Cells) > max(id, time) }) {
		return shape{}, fmt.Errorf("%w: there is no column %d, only %d; if there should be more, give --separator", table.ErrColumn, max(id, time)+1, width)
	}
	// Rows may end in empty cells, so only a header says how many there can be.
	s := shape{width: math.MaxInt, id: id, time: time, clock: -1}
	clock, clockNumbered := table.Position(options.TimeOfDay)
	if clockNumbered {
		s.clock = clock
	}
	for i, r := range rows {
		cell := r.Cell(time)
		if s.header != nil || textfile.IsDigits(r.Cell(id)) || timetext.Resembles(cell) || cell != "" && textfile.IsDigits(cell[:1]) {
			if s.findClock(rows[i:]); s.header == nil && max(id, time, s.clock) == width-1 {
				s.width = width
			}
			break
		}
		if s.start = r.Line + 1; len(r.Cells) >= width && cell != "" {
			s.header, s.width = r.Cells, len(r.Cells)
		}
	}
	if options.TimeOfDay != "" && !clockNumbered {
		var err error
		if s.clock, err = clockRole.Find(s.header, options.TimeOfDay); err != nil {
			return shape{}, err
		}
	}
	if s.clock == id {
		return shape{}, fmt.Errorf("%w: column %d is the time of day, since the date is a column of its own; check --id", table.ErrColumn, id+1)
	}
	return s, nil
}

// findClock notices a date and a time of day in neighbouring columns, where at
// least half of what follows the dates is one.
func (s *shape) findClock(rows []table.Row) {
	if s.clock >= 0 {
		return
	}
	for _, date := range [...]int{s.time, s.time - 1} {
		dates, clocks := 0, 0
		for _, r := range rows {
			if next := r.Cell(date + 1); next != "" && timetext.IsDate(r.Cell(date)) {
				if dates++; clockCell.MatchString(next) {
					clocks++
				}
			}
		}
		if date != s.id && clocks > 0 && 2*clocks >= dates {
			s.time, s.clock = date, date+1
			return
		}
	}
}

func (s *shape) timeOf(r table.Row) string {
	if s.clock < 0 {
		return r.Cell(s.time)
	}
	return joinTime(r.Cell(s.time), r.Cell(s.clock))
}

// joinTime returns a date and a time of day, or an hour, as one text.
func joinTime(date, clock string) string {
	switch {
	case clock == "":
		return "" // not midnight
	case isHour(clock):
		clock += ":00"
	}
	date, _, _ = strings.Cut(date, "00:00:00")         // as a spreadsheet writes a date
	return date + " " + strings.TrimRight(clock, ":,") // as before a log's message
}

func isHour(cell string) bool { return len(cell) <= 2 && textfile.IsDigits(cell) }

func (s *shape) countTimed(rows []table.Row) (n int) {
	for _, r := range rows {
		if r.Line >= s.start && len(r.Cells) <= s.width && timetext.Resembles(s.timeOf(r)) {
			n++
		}
	}
	return n
}

// timeName names the time's column or columns, for people.
func (s *shape) timeName() string {
	if s.clock >= 0 {
		return s.name(s.time) + " and " + s.name(s.clock)
	}
	return s.name(s.time)
}

func (s *shape) name(column int) string {
	if column < len(s.header) && s.header[column] != "" {
		return fmt.Sprintf("%.40q", s.header[column])
	}
	return fmt.Sprintf("column %d", column+1)
}
