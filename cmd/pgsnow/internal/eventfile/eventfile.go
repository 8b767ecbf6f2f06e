// Package eventfile streams (ID, time) events from CSV, TSV or JSON lines as
// people really save them. It finds the separator, the header and the spelling
// of times by itself, and stops with a message where it would have to guess.
package eventfile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/pgsnow/pgsnow/cmd/pgsnow/internal/table"
	"github.com/pgsnow/pgsnow/cmd/pgsnow/internal/textfile"
	"github.com/pgsnow/pgsnow/cmd/pgsnow/internal/timetext"
	"github.com/pgsnow/pgsnow/rolling"
	"github.com/pgsnow/pgsnow/snowflake"
)

// The sample, from which the format is found, is the first lines that hold
// something. It has fewer if they are long, but three unless they are huge.
const (
	sampleLines     = 60
	sampleBytes     = 1 << 20
	hugeSampleBytes = 8 << 20
	sampleBlanks    = 1000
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

// source is a file in one of the formats.
type source interface {
	// next returns the next entry or io.EOF. It can go on after a table.ErrRow.
	next() (entry, error)
	// columns is valid once next has returned an entry.
	columns() *shape
}

// Read passes each event of r to emit, not always in the file's order. Its
// memory does not grow with the file.
func Read(ctx context.Context, r io.Reader, options Options, emit func(Event) error) (Summary, error) {
	if options.Note == nil {
		options.Note = func(string) {}
	}
	file := textfile.NewReader(ctx, r)
	source, err := open(file, &options)
	if source == nil {
		return Summary{}, err
	}
	rd := reader{Options: options, shape: source.columns(), emit: emit, keys: keys{ignoreCase: options.IgnoreCase, note: options.Note}}
	for {
		next, err := source.next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err == nil {
			err = rd.add(next)
		}
		if err := rd.skipOr(err); err != nil {
			// An archive that stores a file unpacked looks like that file until its end.
			bad, _ := errors.AsType[table.RowError](err)
			if last, _ := file.Last(); rd.summary.Events == 0 || bad.Line == last.Number {
				err = cmp.Or(textfile.Check(last), err)
			}
			return rd.summary, err
		}
	}
	if err := rd.end(file); err != nil {
		return rd.summary, err
	}
	if rd.summary.Events == 0 && rd.summary.Skipped > 0 {
		return rd.summary, fmt.Errorf("%w: none of the %d rows is an event; check --id and --time", table.ErrColumn, rd.summary.Skipped)
	}
	rd.summary.ID, rd.summary.Time = rd.shape.name(rd.shape.id), rd.shape.timeName()
	rd.summary.DatesOnly, rd.summary.TimeOfDay = rd.summary.Events > 0 && !rd.sawClock, rd.shape.unused
	return rd.summary, nil
}

// open looks at the first lines and returns a source for their format, or nil
// if there are none.
func open(file *textfile.Reader, options *Options) (source, error) {
	sample, err := readSample(file)
	if err != nil {
		return nil, err
	}
	first := slices.IndexFunc(sample, func(l textfile.Line) bool { return !table.IsComment(l.Text) && !textfile.IsDecoration(l.Text) })
	switch {
	case first < 0:
		return nil, textfile.Check(sample...)
	case startsJSON(sample[first].Text):
		file.Unread(sample[first:]...)
		return &objects{Objects: table.Objects{Lines: file}, sample: sample[first:], options: options}, nil
	}
	return openDelimited(sample, file, options)
}

// readSample returns the first lines, from the first that holds something.
func readSample(file *textfile.Reader) (sample []textfile.Line, err error) {
	for size, filled := 0, 0; filled < sampleLines && (size < sampleBytes || filled < 3 && size < hugeSampleBytes); {
		line, err := file.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		// A blank line matters only within a quoted cell, which a lone quote may close.
		blank := textfile.IsDecoration(line.Text)
		spare := len(sample) >= sampleBlanks || size+len(line.Text) >= sampleBytes
		if blank && (filled == 0 || spare && strings.Count(line.Text, `"`)%2 == 0) {
			continue
		}
		if !blank || spare {
			filled++
		}
		sample, size = append(sample, line), size+len(line.Text)
	}
	return sample, nil
}
