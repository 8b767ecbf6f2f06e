package table

import (
	"cmp"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
)

// Reader streams the rows of data in a file.
type Reader[C Columns] struct {
	// Sample and Columns are those in force for the row that Next returned last.
	Sample
	Columns C

	job     Job[C]
	rows    splitter
	objects *objects // nil unless the file is JSON
	opened  bool

	headingEnd int  // the line of the last title or header
	sawRow     bool // below the header
	hashIsData bool // in this file a row may start with "#"
	notedHash  bool
}

// NewReader returns a Reader that has read nothing yet.
func NewReader[C Columns](lines *Lines, job Job[C]) *Reader[C] {
	return &Reader[C]{job: job, rows: splitter{lines: lines}}
}

// Next returns the next row, or [io.EOF]. Its cells are valid until the next call. Of a JSON
// object only those in the Columns are set.
func (r *Reader[C]) Next() (Row, error) {
	for {
		if !r.opened {
			if err := r.open(); err != nil {
				return Row{}, err
			}
		}
		if r.objects != nil {
			return r.nextObject()
		}
		row, err := r.rows.next()
		if err != nil {
			return Row{}, err
		}
		if row.Number <= r.headingEnd || len(row.Cells) == 0 {
			continue
		}
		switch again, differs := r.Header.recurs(row, r.Separator); {
		case differs:
			r.rows.lines.putBack(row.Line)
			r.opened, r.job.Separator = false, r.Separator
		case again || isComment(row.Cells[0]) && r.isComment(row):
		case r.isUnitsOrTotals(row):
			r.sawRow = true
			r.job.Note(fmt.Sprintf("line %d: left out a row of units or totals", row.Number))
		default:
			r.sawRow = true
			return row, nil
		}
	}
}

// open finds the format, the separator and the header in the next lines, and leaves them unread.
func (r *Reader[C]) open() error {
	sample, err := r.job.readSample(r.rows.lines)
	if err != nil {
		return err
	}
	if len(sample) > 0 {
		if declared, ok := strings.CutPrefix(strings.Trim(sample[0].Text, `"`), "sep="); ok && declared != "" { // as Excel reads it
			r.job.Separator, sample = cmp.Or(r.job.Separator, declared), sample[1:]
		}
	}
	r.rows.lines.putBack(sample...)
	r.opened, r.sawRow = true, false
	if startsJSON(sample, r.job.IsData != nil) {
		r.objects = &objects{lines: r.rows.lines, sample: sample}
		return nil
	}
	best, err := r.job.bestTrial(sample)
	if err != nil && len(sample) < sampleLines && !slices.ContainsFunc(sample, func(l Line) bool { return !isComment(l.Text) }) {
		return cmp.Or(CheckText(sample...), io.EOF) // there is nothing but comments
	} else if err != nil {
		return err
	}
	r.Sample, r.Columns, r.rows.separator = best.Sample, best.columns, best.Separator
	if r.headingEnd = r.Header.Number; len(r.Titles) > 0 {
		r.headingEnd = max(r.headingEnd, r.Titles[len(r.Titles)-1].Number)
	}
	return r.job.Check(r.Sample, r.Columns)
}

// isComment tells a comment from a row whose first cell starts like one, such as "#general" or "#1001".
func (r *Reader[C]) isComment(row Row) bool {
	first, prose := row.Cells[0], isProse(row, r.Separator)
	if r.Header.declared || prose && (len(row.Cells) == 1 || r.Separator == " ") {
		return true
	}
	if r.hashIsData && !prose {
		return false
	}
	if r.Columns.Fit(row) < Possible {
		isNumber := IsDigits(first[1:]) && r.Separator != " " || r.Separator == ""
		return prose || !isNumber
	}
	isData := !prose || !slices.Contains(r.Columns.Indexes(), 0)
	if !r.notedHash && (prose || r.sawRow) {
		r.notedHash = true
		outcome := "left out as comments"
		if isData {
			outcome = "counted; remove those that are comments"
		}
		r.job.Note(fmt.Sprintf(`line %d: whole rows that start with %q are %s`, row.Number, first[:1], outcome))
	}
	r.hashIsData = r.hashIsData || !prose
	return !isData
}

// isUnitsOrTotals reports whether row is a report's units, which follow the header and leave
// the wanted cells empty or in brackets, or its totals.
func (r *Reader[C]) isUnitsOrTotals(row Row) bool {
	if !r.sawRow && r.Header.Cells != nil && r.Separator != "" {
		numbers := slices.ContainsFunc(row.Cells, StartsWithDigit)
		isValue := func(i int) bool { return row.Cell(i) != "" && (numbers || !unit.MatchString(row.Cell(i))) }
		if !slices.ContainsFunc(r.Columns.Indexes(), isValue) {
			return true
		}
	}
	label, _, _ := strings.Cut(cmp.Or(row.Cell(0), row.Cell(1)), " (") // Markdown's first cell is empty
	label = strings.TrimFunc(label, func(c rune) bool { return c == '*' || c == ':' })
	return slices.ContainsFunc(totals, func(word string) bool { return sameWord(word, label) }) && r.Columns.Fit(row) < Possible
}

var (
	unit   = regexp.MustCompile(`^[(\[]\D*[)\]]$`)
	totals = []string{"total", "totals", "grand total", "grand_total", "grandtotal", "subtotal", "sum"}
)
