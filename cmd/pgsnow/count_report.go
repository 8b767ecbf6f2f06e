package main

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"sync/atomic"
	"time"

	"golang.org/x/term"

	"github.com/pgsnow/pgsnow/cmd/pgsnow/internal/chart"
	"github.com/pgsnow/pgsnow/cmd/pgsnow/internal/eventfile"
	"github.com/pgsnow/pgsnow/cmd/pgsnow/internal/replay"
	"github.com/pgsnow/pgsnow/rolling"
)

// terminalWidth returns the width of stream, and whether it is a terminal.
func terminalWidth(stream any) (int, bool) {
	file, ok := stream.(*os.File)
	if !ok || !term.IsTerminal(int(file.Fd())) {
		return 0, false
	}
	if width, _, err := term.GetSize(int(file.Fd())); err == nil && width > 0 {
		return width, true
	}
	return 80, true
}

// countReport is everything that the count command prints. Standard output is
// the same on a terminal as in a pipe; progress, the chart and the summary go
// to standard error, and only if that is a terminal.
type countReport struct {
	stdout, stderr io.Writer
	query          replay.Query
	zone           *time.Location
	json           bool
	width          int // of the terminal, or 0

	events  int
	size    int64        // of the input, or 0 if unknown
	read    atomic.Int64 // bytes of it
	drawnAt time.Time
	drawn   int // length of the progress line on the screen
}

func newCountReport(stdout, stderr io.Writer, query replay.Query, zone *time.Location, json bool) *countReport {
	width, _ := terminalWidth(stderr)
	return &countReport{stdout: stdout, stderr: stderr, query: query, zone: zone, json: json, width: width, drawnAt: time.Now()}
}

// watch returns input, measured for the progress line.
func (r *countReport) watch(input io.Reader) io.Reader {
	if file, ok := input.(*os.File); ok {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			r.size = info.Size()
		}
	}
	return measuredReader{input, &r.read}
}

type measuredReader struct {
	io.Reader
	total *atomic.Int64
}

func (m measuredReader) Read(p []byte) (int, error) {
	n, err := m.Reader.Read(p)
	m.total.Add(int64(n))
	return n, err
}

// progress counts one event, and redraws the line up to five times a second.
func (r *countReport) progress() {
	if r.events++; r.width == 0 || r.events%256 != 0 || time.Since(r.drawnAt) < 200*time.Millisecond {
		return
	}
	line := fmt.Sprintf("%d events, %.1f MB", r.events, float64(r.read.Load())/1e6)
	if r.size > 0 {
		line = fmt.Sprintf("%3d%%  %s", min(100*r.read.Load()/r.size, 100), line)
	}
	line = line[:min(len(line), r.width-1)]
	fmt.Fprintf(r.stderr, "\r%-*s", r.drawn, line)
	r.drawn, r.drawnAt = max(r.drawn, len(line)), time.Now()
}

// endProgress wipes the progress line.
func (r *countReport) endProgress() {
	if r.drawn > 0 {
		fmt.Fprintf(r.stderr, "\r%*s\r", r.drawn, "")
		r.drawn = 0
	}
}

func (r *countReport) note(text string) {
	r.endProgress()
	fmt.Fprintln(r.stderr, "pgsnow:", inert(text))
}

func (r *countReport) time(t time.Time) string { return t.In(r.zone).Format(time.RFC3339Nano) }

func (r *countReport) print(results []rolling.Result, summary eventfile.Summary, earliest, latest time.Time) error {
	last := results[len(results)-1]
	dated := summary.Events > 0 || !r.query.At.IsZero() // otherwise the window has no end
	out := bufio.NewWriter(r.stdout)
	for _, result := range results {
		switch {
		case !dated && r.query.Every > 0:
		case r.json && !dated:
			fmt.Fprintf(out, `{"start":null,"end":null,"count":0,"accuracy":"%v","relative_error":0}`+"\n", rolling.Exact)
		case r.json:
			fmt.Fprintf(out, `{"start":"%s","end":"%s","count":%d,"accuracy":"%v","relative_error":%.2g}`+"\n",
				r.time(result.Start), r.time(result.End), result.Count, result.Accuracy, result.RelativeError)
		case r.query.Every > 0:
			fmt.Fprintf(out, "%s\t%d\n", r.time(result.End), result.Count)
		default:
			fmt.Fprintln(out, result.Count)
		}
	}
	if err := out.Flush(); err != nil {
		return err
	}

	if summary.Skipped > 0 {
		r.note(fmt.Sprintf("skipped %d of %d rows", summary.Skipped, summary.Skipped+summary.Events))
	}
	switch {
	case summary.Events == 0:
		r.note("there are no events")
		return nil
	case last.Count == 0:
		r.note(fmt.Sprintf("no event is in the window that ends at %s; they run from %s to %s", r.time(last.End), r.time(earliest), r.time(latest)))
	case latest.Year() <= 1970 || earliest.After(time.Now().AddDate(1, 0, 0)):
		// Any number reads as a Unix time: a duration, a rating or a telephone number.
		r.note(fmt.Sprintf("the times in %s run from %s to %s; if that is wrong, check --time and --time-format",
			summary.Time, r.time(earliest), r.time(latest)))
	}
	if r.width == 0 {
		return nil
	}
	if len(results) > 1 {
		counts := make([]int64, len(results))
		for i, result := range results {
			counts[i] = result.Count
		}
		fmt.Fprintf(r.stderr, "\n%s\n", chart.Draw(counts, r.time(results[0].End), r.time(last.End), r.width))
	}
	fmt.Fprintf(r.stderr, "%v in (%s, %s]\n%d events read; IDs from %s, times from %s\n",
		last, r.time(last.Start), r.time(last.End), summary.Events, summary.ID, summary.Time)
	return nil
}
