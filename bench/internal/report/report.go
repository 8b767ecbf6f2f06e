// Package report turns measurements into the tables, verdicts and chart of the performance page.
// It measures nothing and does no I/O.
package report

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// Result is what one section of the benchmark found.
type Result struct {
	Tables  []Table
	Targets []Target
	Chart   *Chart // nil for most sections
}

// Table is a Markdown table whose first column holds names and whose others hold figures.
type Table struct {
	Method string // how the figures were taken; it stands above them
	Header []string
	Rows   [][]string
}

// Add appends a row.
func (t *Table) Add(cells ...string) { t.Rows = append(t.Rows, cells) }

func (t Table) String() string {
	var b strings.Builder
	b.WriteString(t.Method + "\n\n" + row(t.Header...))
	b.WriteString("|---|" + strings.Repeat("--:|", len(t.Header)-1) + "\n")
	for _, cells := range t.Rows {
		b.WriteString(row(cells...))
	}
	return b.String()
}

func row(cells ...string) string { return "| " + strings.Join(cells, " | ") + " |\n" }

// Target bounds the ratio of one of our figures to another figure of the same run.
type Target struct {
	Work   string // what was measured
	Of     string // what the ratio is of, such as "the speed of xid"
	Ratio  float64
	Bound  float64
	AtMost bool // whether the bound is a ceiling, not a floor
}

// Met reports whether the ratio is within the bound. A ratio that is not a finite number
// comes from a failed measurement, and meets nothing.
func (t Target) Met() bool {
	if math.IsNaN(t.Ratio) || math.IsInf(t.Ratio, 0) {
		return false
	}
	if t.AtMost {
		return t.Ratio <= t.Bound
	}
	return t.Ratio >= t.Bound
}

// row returns the target's line of the table, with a link to its section.
func (t Target) row(link string) string {
	side, verdict := "at least", "**missed**"
	if t.AtMost {
		side = "at most"
	}
	if t.Met() {
		verdict = "met"
	}
	measured := Number(t.Ratio)
	if shown, _ := strconv.ParseFloat(measured, 64); shown == t.Bound && !t.Met() {
		measured = strconv.FormatFloat(t.Ratio, 'g', 6, 64) // a near miss must not read as a hit
	}
	return row(fmt.Sprintf("[%s](%s)", t.Work, link), fmt.Sprintf("%s %g× %s", side, t.Bound, t.Of), measured+"×", verdict)
}

// Ratio returns a/b, and 1 for equal values, so that no allocations equal no allocations.
func Ratio(a, b float64) float64 {
	if a == b {
		return 1
	}
	return a / b
}

// Times formats the ratio of a to b.
func Times(a, b float64) string { return Number(Ratio(a, b)) + "×" }

// Number formats a figure with three significant digits, or in full from 100 up.
func Number(v float64) string {
	switch size := math.Abs(v); {
	case math.IsNaN(v) || math.IsInf(v, 0):
		return "n/a"
	case size == 0 || size >= 99.95:
		return Count(int64(math.Round(v)))
	default:
		return strconv.FormatFloat(v, 'f', 2-int(math.Floor(math.Log10(size*1.0005))), 64)
	}
}

// Count formats a whole number with commas between thousands.
func Count(n int64) string {
	s := strconv.FormatInt(n, 10)
	for i := len(s) - 3; i > 0 && s[i-1] != '-'; i -= 3 {
		s = s[:i] + "," + s[i:]
	}
	return s
}

// Series holds one figure, as each round found it.
type Series []float64

// Median returns the middle value, or NaN for an empty series.
func (s Series) Median() float64 {
	if len(s) == 0 {
		return math.NaN()
	}
	sorted := slices.Sorted(slices.Values(s))
	return (sorted[(len(s)-1)/2] + sorted[len(s)/2]) / 2
}

// String formats the median and, given several rounds, their median distance from it.
func (s Series) String() string {
	median := s.Median()
	if len(s) < 2 || median == 0 {
		return Number(median)
	}
	distances := make(Series, len(s))
	for i, v := range s {
		distances[i] = math.Abs(v - median)
	}
	return fmt.Sprintf("%s ±%.0f%%", Number(median), 100*distances.Median()/median)
}
