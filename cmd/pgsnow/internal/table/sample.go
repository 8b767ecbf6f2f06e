package table

import (
	"cmp"
	"errors"
	"io"
	"regexp"
	"slices"
	"sort"
	"strings"
)

// The sample is the first lines that are not blank. It ends at whichever limit comes first.
const (
	sampleLines     = 60      // without comments
	pastedLines     = 11      // likewise, if the Job has IsData
	sampleComments  = 1000    // lines in all, with comments
	sampleBytes     = 1 << 20 // once it has three lines
	hugeSampleBytes = 8 << 20 // even with fewer
)

// separators are tried in this order, which settles a tie. Spaces are tried last.
var separators = [...]string{"\t", ",", ";", "|", "::"}

var quoted = regexp.MustCompile(`"[^"]*"`)

func (j Job[C]) readSample(lines *Lines) (sample []Line, err error) {
	var size, filled, quotes int
	for filled < sampleLines && len(sample) < sampleComments && (size < sampleBytes || filled < 3 && size < hugeSampleBytes) {
		line, err := lines.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		n := strings.Count(line.Text, `"`)
		if isDecoration(line.Text) && n == 2*strings.Count(line.Text, `""`) { // a lone quote may close a cell
			continue
		}
		sample, size = append(sample, line), size+len(line.Text)
		if isComment(line.Text) && !StartsWithDigit(line.Text[1:]) {
			// Of a long preamble keep only the end, so that the sample still reaches the rows.
			if filled == 0 && len(sample) > sampleComments/2 && prose.MatchString(sample[0].Text) {
				sample, size = sample[1:], size-len(sample[0].Text)
			}
			continue
		}
		filled, quotes = filled+1, quotes+n
		if j.IsData != nil && (filled == pastedLines || startsJSON(sample, true) || quotes%2 == 0 && j.IsData(line.Text)) {
			break
		}
	}
	return sample, nil
}

// trial is the sample as one separator splits it.
type trial[C Columns] struct {
	Sample
	columns           C
	possible, certain int   // how many rows fit at least that well
	named             int   // 1 if a header names the columns
	regular, rows     int   // how many rows have the commonest width, of how many
	err               error // why there are no columns
}

// bestTrial returns the reading of the sample under which the most rows fit.
func (j Job[C]) bestTrial(sample []Line) (trial[C], error) {
	candidates := []string{j.Separator}
	if j.Separator == "" {
		var bare strings.Builder // the punctuation in quotes, as in a log's user agent, separates nothing
		for _, line := range sample {
			bare.WriteString(quoted.ReplaceAllString(line.Text[:min(len(line.Text), sampleBytes)], "") + "\n")
		}
		candidates = append(Keep(separators[:], func(s string) bool { return strings.Contains(bare.String(), s) }), " ")
	}
	var best trial[C]
	var tooWide error
	for _, separator := range candidates {
		rows, err := splitSample(sample, separator)
		tooWide = cmp.Or(tooWide, err)
		if t := j.try(rows, separator); !errors.Is(t.err, ErrSeparator) && (best.Separator == "" || t.beats(best)) {
			best = t
		}
	}
	if j.IsData != nil && errors.Is(best.err, ErrUnnamed) {
		rows, _ := splitSample(sample, "")
		if list := j.try(rows, ""); list.err == nil || best.regular == 0 {
			best = list
		}
	}
	if best.err != nil {
		return best, cmp.Or(tooWide, CheckText(sample...), best.err)
	} else if best.possible == 0 {
		return best, CheckText(sample...)
	}
	return best, nil
}

func (t trial[C]) beats(other trial[C]) bool {
	// Most files hold spaces, if only inside their times. So where another separator is
	// plausible, the space wins only if it makes more rows certain.
	if t.Separator == " " && (other.possible > 0 || 2*other.regular > t.rows || t.err != nil && other.regular > 0) {
		return t.certain > other.certain && t.certain >= other.possible
	}
	return cmp.Or(t.possible-other.possible, t.certain-other.certain, t.named-other.named, t.regular-other.regular) > 0
}

// splitSample returns the sample's good rows, and the error if a row is past the limit.
func splitSample(sample []Line, separator string) (rows []Row, err error) {
	for s := (splitter{lines: replay(sample), separator: separator}); ; {
		switch r, err := s.next(); {
		case err == nil:
			rows = append(rows, Row{r.Line, slices.Clone(r.Cells)})
		case errors.Is(err, errTooWide):
			return rows, err
		case !errors.Is(err, ErrRow) || errors.Is(err, errOpenQuote): // the sample may end inside a cell
			return rows, nil
		}
	}
}

// try finds the header and the columns among rows.
func (j Job[C]) try(rows []Row, separator string) trial[C] {
	data := slices.DeleteFunc(slices.Clone(rows), func(r Row) bool { return isProse(r, separator) })
	width, regular := Width(data)
	t := j.tryHeaders(rows, data, separator, width)
	if errors.Is(t.err, ErrUnnamed) {
		s := Sample{Separator: separator, Rows: data}
		for _, r := range rows {
			s.CommentWidth = max(s.CommentWidth, len(r.Cells)*one(isComment(r.Text)))
		}
		if columns, err := j.Pick(s); err == nil {
			t = j.skipHeading(s, columns, width)
		} else if !errors.Is(err, ErrUnnamed) {
			t.err = err
		}
	}
	t.Separator, t.regular, t.rows = separator, regular, len(data)
	return t
}

// tryHeaders takes, of the rows that name the columns, the one under which the most rows fit.
// A comment can be the header, and data is the rows without the comments.
func (j Job[C]) tryHeaders(rows, data []Row, separator string, width int) (best trial[C]) {
	var failure error
	var bestRank []int
	above := func(line int) int { return sort.Search(len(data), func(i int) bool { return data[i].Number >= line }) }
	for i := 0; i < len(rows); i++ {
		below := data[above(rows[i].Number+1):]
		h := asHeader(rows[i], below, separator)
		columns, err := j.Pick(Sample{Separator: separator, Header: h, Rows: below})
		if err != nil {
			onlyComment := h.InComment && errors.Is(err, ErrUnnamed)
			if failure == nil && (len(h.Cells) >= width || h.declared) && !onlyComment {
				failure = err
			}
			continue
		}
		// What follows another header is found afresh when the reader gets there.
		if end := slices.IndexFunc(rows[i+1:], func(r Row) bool { _, differs := h.recurs(r, separator); return differs }); end >= 0 {
			rows, data = rows[:i+1+end], data[:above(rows[i+1+end].Number)]
			i-- // pick again, by this header's own rows
			continue
		}
		t := rate(Sample{Titles: data[:above(h.Number)], Header: h, Rows: below}, columns)
		rank := []int{t.possible, one(!h.InComment), one(len(h.Cells) == width)}
		if (t.possible > 0 || !h.InComment) && slices.Compare(rank, bestRank) >= 0 {
			best, bestRank, best.named = t, rank, 1
		}
	}
	if bestRank == nil {
		best.err = cmp.Or(failure, ErrUnnamed)
	}
	return best
}

// skipHeading takes titles and headers from above the first row of data, for columns that were
// picked without their names. Whatever follows is read as data, and reported if it is not.
func (j Job[C]) skipHeading(s Sample, columns C, width int) trial[C] {
	for headers := 0; len(s.Rows) > 0 && headers < j.Headers && columns.Fit(s.Rows[0]) == Wordy; s.Rows = s.Rows[1:] {
		r := s.Rows[0]
		s.Titles = append(s.Titles, r)
		if len(r.Cells) >= width && r.Cell(columns.Indexes()[0]) != "" && !isComment(r.Text) {
			s.Header, headers = Header{Row: r}, headers+1
		}
	}
	return rate(s, columns)
}

func rate[C Columns](s Sample, columns C) trial[C] {
	t := trial[C]{Sample: s, columns: columns}
	for _, r := range s.Rows {
		fit := columns.Fit(r)
		t.possible, t.certain = t.possible+one(fit >= Possible), t.certain+one(fit == Certain)
	}
	return t
}

// Width returns the commonest number of cells above one, and how many rows have it.
func Width(rows []Row) (width, count int) {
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

func one(b bool) int {
	if b {
		return 1
	}
	return 0
}
