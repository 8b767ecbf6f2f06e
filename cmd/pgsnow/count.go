package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // for --zone on systems without a zone database

	"github.com/spf13/cobra"

	"github.com/pgsnow/pgsnow/cmd/pgsnow/internal/eventfile"
	"github.com/pgsnow/pgsnow/cmd/pgsnow/internal/replay"
	"github.com/pgsnow/pgsnow/cmd/pgsnow/internal/table"
	"github.com/pgsnow/pgsnow/cmd/pgsnow/internal/timetext"
	"github.com/pgsnow/pgsnow/snowflake"
)

// countFlags are the count command's flags as they were typed.
type countFlags struct {
	window, every, at string
	timeFormat, zone  string
	layout            string
	file              eventfile.Options
	sketch, json      bool
}

func newCountCommand() *cobra.Command {
	var f countFlags
	cmd := &cobra.Command{
		Use:   "count --window DURATION [FILE]",
		Short: "Count the distinct IDs in a window of a file of events",
		Long: `Count prints how many distinct IDs have an event in the window (at - window, at].
It needs no database.

It streams CSV, TSV or JSON lines, in any order, from FILE or standard input. It
finds the separator, the header and the spelling of times by itself, and stops
with a message where it would have to guess. An ID is any text or number.

Without --id and --time it takes the column named id, and the one named time,
timestamp, ts or datetime. Failing that, it takes the only one with a name like
user_id, and one with a name like created_at if no other column holds times.
With no such name, it takes the only column of dates.
Letter case, spaces and underscores in names make no difference.

These may be right, so they are counted, with a remark on standard error:
  - an ID such as None, nan or undefined
  - IDs that differ only in letter case, if one is among the first 50,000
  - a first ID with only zeros after its 15th digit, as a spreadsheet leaves it
  - two unnamed columns that both look like times (the likelier, or the second)
  - an unnamed column of Unix nanoseconds, which may be Snowflake keys
  - Unix nanoseconds before 2010, which may be Snowflake keys or .NET ticks
  - a column of zones or offsets, which is not applied to the time
  - dates beside a time of day that is not in the next column
  - times that are all in 1970 or earlier, or all over a year ahead
  - a last line with no line ending, and a time shorter than all the others
  - a quoted cell over lines that look like events (it is one cell)
  - a header with more names than the rows have cells, where spaces separate them
  - a whole event that starts with "#" (after "# " it is a comment if its first
    column is the ID)`,
		Example: `  pgsnow count --window 24h events.csv
  pgsnow count --window 7d --at 2026-03-01 --id user_id --time seen_at events.jsonl
  pgsnow count --window 30d --every 1d events.tsv.gz
  pgsnow count --window 1d --id customer_id --time order_id --layout default orders.csv
  cat *.log | pgsnow count --window 1h --id 1 --time 4 --sketch`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			query, options, err := f.parse()
			if err != nil {
				return usageError{err}
			}
			input, name := cmd.InOrStdin(), "standard input"
			if len(args) == 1 && args[0] != "-" {
				file, err := os.Open(args[0])
				if err != nil {
					return err
				}
				defer file.Close()
				input, name = file, args[0]
			} else if _, typed := terminalWidth(input); typed && len(args) == 0 {
				return usageError{errors.New("name a file of events, or pipe one in")}
			}
			report := newCountReport(cmd.OutOrStdout(), cmd.ErrOrStderr(), query, options.Times.Zone, f.json)
			if err := countEvents(cmd.Context(), input, query, options, report); err != nil {
				return fmt.Errorf("%s: %w%s", name, err, countAdvice(err))
			}
			return nil
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&f.window, "window", "", "the window's length, a `duration` such as 90m, 24h or 7d (required)")
	flags.StringVar(&f.at, "at", "", "the `time` at which the window ends, or now; later events are ignored (default the latest event)")
	flags.StringVar(&f.every, "every", "", "print a series that ends at --at, with this `duration` between counts")
	flags.StringVar(&f.file.ID, "id", "", "the ID's `column`: a name, or a number from 1 (default by its name)")
	flags.StringVar(&f.file.Time, "time", "", "the time's `column`: a name, or a number from 1 (default by its name)")
	flags.StringVar(&f.file.TimeOfDay, "time-of-day", "", "the `column` of the time of day or the hour, where --time is a date (default the next, if it fits)")
	flags.StringVar(&f.layout, "layout", "", "take the time from the Snowflake keys in --time, of this `layout`: default, another name, or settings")
	flags.BoolVar(&f.sketch, "sketch", false, "estimate, to about 1%, in place of holding every ID")
	flags.BoolVar(&f.json, "json", false, "print a JSON object for each count")
	flags.StringVar(&f.file.Separator, "separator", "", "the `text` between columns, or tab (default found from the file)")
	flags.StringVar(&f.timeFormat, "time-format", string(timetext.Auto), "the `format` of ambiguous times: "+strings.Join(timetext.Formats(), ", "))
	flags.StringVar(&f.zone, "zone", "UTC", "the time `zone` of times that name none, and of those printed, such as Europe/Paris")
	flags.BoolVar(&f.file.IgnoreCase, "ignore-case", false, "count IDs that differ only in letter case as one")
	flags.BoolVar(&f.file.SkipBad, "skip-bad", false, "report rows that are not events and go on")
	completeFlagWith(cmd, "window", []string{"1h", "24h", "7d", "30d"})
	completeFlagWith(cmd, "every", []string{"1m", "1h", "1d"})
	completeFlagWith(cmd, "at", []string{"now"})
	completeFlagWith(cmd, "layout", snowflake.LayoutNames())
	completeFlagWith(cmd, "time-format", timetext.Formats())
	return cmd
}

func (f *countFlags) parse() (query replay.Query, options eventfile.Options, err error) {
	query.Sketch, options = f.sketch, f.file
	if f.window == "" {
		return query, options, errors.New("--window is required, as in --window 24h")
	}
	if query.Window, err = parseSpan(f.window); err != nil {
		return query, options, fmt.Errorf("--window: %w", err)
	}
	if f.every != "" {
		if query.Every, err = parseSpan(f.every); err != nil {
			return query, options, fmt.Errorf("--every: %w", err)
		}
	}
	if err := checkColumns(options.ID, options.Time, options.TimeOfDay); err != nil {
		return query, options, err
	}
	if f.layout != "" {
		layout, err := snowflake.ParseLayout(f.layout)
		if err != nil {
			return query, options, fmt.Errorf("--layout: %w", err)
		}
		options.Layout = &layout
	}
	switch {
	case options.Layout != nil && (options.Time == "" || options.TimeOfDay != ""):
		return query, options, errors.New("--layout needs --time, for the column of the keys, and takes no --time-of-day")
	case options.Layout == nil && options.ID != "" && options.ID == options.Time:
		return query, options, errors.New("--id and --time are the same column; the time inside an ID is its birth, not its activity: " +
			"to count births, give --layout")
	case options.Separator == "tab" || options.Separator == `\t`:
		options.Separator = "\t"
	case strings.ContainsAny(options.Separator, "\"\r\n"):
		return query, options, errors.New("--separator cannot hold a quote or a line break")
	}
	format := strings.ToLower(f.timeFormat)
	if !slices.Contains(timetext.Formats(), format) {
		return query, options, fmt.Errorf("--time-format %q: want one of %s", f.timeFormat, strings.Join(timetext.Formats(), ", "))
	}
	options.Times.Format = timetext.Format(format)
	if options.Times.Zone, err = time.LoadLocation(f.zone); err != nil {
		return query, options, fmt.Errorf("--zone %q: want UTC, Local or a name such as Europe/Paris", f.zone)
	}
	if f.at != "" {
		if query.At, err = parseMoment(f.at, options.Times); err != nil {
			return query, options, fmt.Errorf("--at: %w%s", err, countAdvice(err))
		}
		if query.At.Year() <= 1 {
			return query, options, errors.New("--at: want a time after the year 1")
		}
	}
	return query, options, nil
}

// checkColumns refuses a column's number below 1.
func checkColumns(columns ...string) error {
	for _, column := range columns {
		if n, err := strconv.Atoi(column); err == nil && n < 1 {
			return fmt.Errorf("there is no column %d: they are numbered from 1", n)
		}
	}
	return nil
}

// parseSpan is time.ParseDuration with weeks and days in front, of 168 and 24 hours.
func parseSpan(text string) (time.Duration, error) {
	if strings.HasSuffix(text, "M") {
		return 0, fmt.Errorf("%q: M may be minutes or months; write m for minutes, or give days, as in 30d", text)
	}
	bad := fmt.Errorf("%q: want a duration from 1ms to 100 years, such as 90m, 24h, 7d or 2w", text)
	var total float64
	rest := strings.ToLower(text)
	for _, unit := range []struct {
		suffix string
		length time.Duration
	}{{"w", 168 * time.Hour}, {"d", 24 * time.Hour}} {
		if number, after, ok := strings.Cut(rest, unit.suffix); ok {
			n, err := strconv.ParseFloat(number, 64)
			if err != nil || n < 0 {
				return 0, bad
			}
			total, rest = total+n*float64(unit.length), after
		}
	}
	var d time.Duration
	if rest != "" {
		var err error
		if d, err = time.ParseDuration(rest); err != nil || d < 0 {
			return 0, bad
		}
	}
	const century = 100 * 366 * 24 * time.Hour
	if sum := total + float64(d); sum >= float64(time.Millisecond) && sum <= float64(century) {
		return (time.Duration(total) + d).Round(time.Microsecond), nil
	}
	return 0, bad
}

func countEvents(ctx context.Context, input io.Reader, query replay.Query, options eventfile.Options, report *countReport) error {
	counter, err := replay.New(query)
	if err != nil {
		return err
	}
	options.Note, options.Series = report.note, query.Every > 0
	var earliest, latest eventfile.Event
	summary, err := eventfile.Read(ctx, report.watch(input), options, func(e eventfile.Event) error {
		if earliest.Line == 0 || e.Time.Before(earliest.Time) {
			earliest = e
		}
		if e.Time.After(latest.Time) {
			latest = e
		}
		report.progress()
		return counter.Add(ctx, e.Event)
	})
	report.endProgress()
	if err != nil {
		return err
	}
	// One mistyped year would otherwise move the window past every other event.
	if now := time.Now(); query.At.IsZero() && latest.Time.After(now.AddDate(1, 0, 0)) && earliest.Time.Before(now) {
		return fmt.Errorf("line %d: %s is far in the future; mend it, or end the window with --at", latest.Line, report.time(latest.Time))
	}
	if summary.DatesOnly {
		doubt := fmt.Sprintf("the times in %s have no time of day", summary.Time)
		switch short := query.Window < 24*time.Hour; {
		case short && summary.TimeOfDay == "":
			return fmt.Errorf("%s; give a --window of whole days, or other columns with --time or --time-of-day", doubt)
		case short:
			return fmt.Errorf("%s; if %s holds it, give that column as --time-of-day", doubt, summary.TimeOfDay)
		case summary.TimeOfDay != "":
			report.note(fmt.Sprintf("%s; if %s holds it, give that column as --time-of-day", doubt, summary.TimeOfDay))
		}
	}
	results, err := counter.Finish(ctx)
	if err != nil {
		return err
	}
	return report.print(results, summary, earliest.Time, latest.Time)
}

// countAdvice names the flag that gets past err.
func countAdvice(err error) string {
	switch {
	case errors.Is(err, timetext.ErrZone):
		return "; name it with --zone, as in --zone America/New_York"
	case errors.Is(err, timetext.ErrAmbiguous):
		return "; choose with --time-format"
	case errors.Is(err, table.ErrRow) && !errors.Is(err, table.ErrColumn):
		return "; mend the row, or pass over such rows with --skip-bad"
	case errors.Is(err, replay.ErrTooManySteps):
		return "; give a longer --every"
	}
	return ""
}
