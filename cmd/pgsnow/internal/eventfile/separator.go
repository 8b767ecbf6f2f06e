package eventfile

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/pgsnow/pgsnow/cmd/pgsnow/internal/table"
	"github.com/pgsnow/pgsnow/cmd/pgsnow/internal/textfile"
	"github.com/pgsnow/pgsnow/cmd/pgsnow/internal/timetext"
)

// separators are tried in this order, which settles a tie.
var separators = [...]string{"\t", ",", ";", "|", "::", " "}

// afterSeconds matches a line whose first comma follows a clock's or Unix seconds.
// Its groups are the text before the comma, the digits after it, and the rest of that cell.
var afterSeconds = regexp.MustCompile(`^([^,"]*\d:\d\d:\d\d|(?:[^,"]*[\t ;|])?1\d{9}),(\d*)([^,]*,?)`)

// trial is the sample as one separator splits it.
type trial struct {
	shape
	separator      string
	rows           []table.Row
	timed, regular int   // how many rows have a time, and the commonest width
	err            error // why there is no shape
	tooWide        error // what ended the rows, if a limit did
}

func try(sample []textfile.Line, separator string, options *Options) *trial {
	t := &trial{separator: separator}
	for s := (table.Splitter{Lines: textfile.FromLines(sample...), Separator: separator}); ; {
		r, err := s.Next()
		if err == nil {
			t.rows = append(t.rows, table.Row{Line: r.Line, Cells: slices.Clone(r.Cells)})
		} else if errors.Is(err, table.ErrTooWide) {
			t.tooWide = err
			break
		} else if !errors.Is(err, table.ErrRow) || errors.Is(err, table.ErrOpenQuote) { // the sample may end inside a cell
			break
		}
	}
	_, t.regular = commonWidth(t.rows)
	if t.shape, t.err = findShape(t.rows, options); t.err == nil {
		t.timed = t.countTimed(t.rows)
	}
	return t
}

// bestTrial tries each separator, and takes the one under which the most rows have a time.
func bestTrial(sample []textfile.Line, candidates []string, options *Options) (*trial, error) {
	var best *trial
	var tooWide error
	for _, separator := range candidates {
		t := try(sample, separator, options)
		tooWide = cmp.Or(tooWide, t.tooWide)
		switch {
		case separator == "," && len(candidates) > 1 && (t.header == nil || t.timed == 0) && hasDecimalComma(sample):
			if t.timed > 0 {
				options.Note("took the comma after the seconds for a decimal mark; if it separates columns, give --separator ,")
			}
		case best == nil:
			best = t
		case separator == " " && (t.err != nil && best.regular > 0 || best.timed > 0 || 2*best.regular > len(t.rows)):
			// Spaces are everywhere, inside times too: they must earn their place.
		case cmp.Or(t.timed-best.timed, t.regular-best.regular) > 0:
			best = t
		}
	}
	if best.timed > 0 {
		return best, nil
	}
	if tooWide != nil {
		return nil, tooWide
	}
	return best, cmp.Or(textfile.Check(sample...), best.err)
}

// hasDecimalComma reports whether the commas after seconds start a fraction, as in
// a log's "10:00:00,123 ann". Then they all have as many digits after them, and
// another separator stands between the time and its neighbour.
func hasDecimalComma(sample []textfile.Line) bool {
	width := 0
	for _, line := range sample {
		m := afterSeconds.FindStringSubmatch(line.Text[:min(len(line.Text), 1000)])
		if m == nil {
			continue
		}
		before, digits, rest := m[1], len(m[2]), m[3]
		if digits < 2 || digits > 9 || width != 0 && digits != width || rest == "," ||
			timetext.Resembles(before) && !strings.ContainsAny(textfile.Trim(m[2]+rest), "\t ;|:") {
			return false
		}
		width = digits
	}
	return width > 0
}

// openDelimited finds the separator and the columns in the sample, and leaves file at its start.
func openDelimited(sample []textfile.Line, file *textfile.Reader, options *Options) (source, error) {
	candidates := separators[:]
	if declared, ok := strings.CutPrefix(strings.Trim(sample[0].Text, `"`), "sep="); ok && declared != "" {
		candidates, sample = []string{declared}, sample[1:] // as Excel reads it
	}
	if len(sample) == 0 {
		return nil, nil
	}
	if options.Separator != "" {
		candidates = []string{options.Separator}
	}
	best, err := bestTrial(sample, candidates, options)
	if err != nil {
		return nil, err
	}
	if err := best.checkOtherTimes(best.rows, options); err != nil {
		return nil, err
	}
	if best.header != nil {
		if err := best.checkTitles(best.rows, options.Note); err != nil {
			return nil, err
		}
		best.noteOtherIDs(options)
		// With no name to go by, a bad first row looks the same.
		if header := (table.Row{Cells: best.header}); !slices.ContainsFunc(best.header, isKnownName) &&
			table.NameKey(header.Cell(best.id)) != table.NameKey(options.ID) && table.NameKey(header.Cell(best.time)) != table.NameKey(options.Time) {
			options.Note(fmt.Sprintf("line %d: took %s for the header", best.start-1, table.List(best.header)))
		}
	}
	if best.guessed {
		options.Note(fmt.Sprintf("took %s for the time, but %s looks like one too; choose with --time", best.name(best.time), best.name(best.id)))
	}
	file.Unread(sample...)
	return &delimited{
		Splitter: table.Splitter{Lines: file, Separator: best.separator}, shape: best.shape, note: options.Note,
		zoneColumn: slices.IndexFunc(best.header, zoneRole.IsLikely),
	}, nil
}
