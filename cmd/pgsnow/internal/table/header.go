package table

import (
	"regexp"
	"slices"
	"strings"
)

// Header is a row of names. Its Cells are nil where a file has none.
type Header struct {
	Row
	InComment bool // it is a comment, so it may be prose instead
	declared  bool // the format says that it is the header, as with "#Fields:" in a W3C log
}

var (
	// marker matches what may stand before the names, in cells that are joined by NUL.
	marker    = regexp.MustCompile(`^(?:#+|//|%+|--)[ \x00]*((?i:fields|columns)[:\x00])?[ \x00]*`)
	rowNumber = regexp.MustCompile(`^#?\d{1,8}\.?$`)
)

// asHeader returns r without a marker such as "#" or "#Fields:" in front of its names. A lone "#"
// or "%" may instead name a column of row numbers, so it stays if the row below has such a column.
func asHeader(r Row, below []Row, separator string) Header {
	joined := strings.Join(r.Cells, "\x00")
	m := marker.FindStringSubmatch(joined)
	if m == nil {
		return Header{Row: r}
	}
	h := Header{Row: r, declared: m[1] != ""}
	if len(r.Cell(0)) == 1 && !h.declared && len(below) > 0 {
		wide, numbered := len(below[0].Cells) >= len(r.Cells), rowNumber.MatchString(below[0].Cell(0))
		if wide && numbered || separator != " " && (wide || numbered) {
			return h
		}
	}
	h.InComment = !h.declared && isComment(joined)
	if h.Cells = strings.Split(joined[len(m[0]):], "\x00"); len(h.Cells) == 1 && h.declared && separator != "" {
		h.Cells = strings.Fields(h.Cells[0]) // CloudFront has spaces here, and tabs below
	}
	return h
}

// recurs reports whether r is a header again, as in joined files and restarted logs, and
// whether its columns differ.
func (h *Header) recurs(r Row, separator string) (again, differs bool) {
	if (h.declared || h.InComment) && isComment(r.Cell(0)) {
		other := asHeader(r, nil, separator)
		if r = other.Row; h.declared && other.declared {
			return true, !slices.Equal(r.Cells, h.Cells)
		}
	}
	if len(r.Cells) != len(h.Cells) || !slices.ContainsFunc(h.Cells, func(name string) bool { return sameWord(name, r.Cells[0]) }) {
		return false, false
	}
	if slices.EqualFunc(r.Cells, h.Cells, strings.EqualFold) {
		return true, false
	}
	reordered := slices.Equal(slices.Sorted(slices.Values(r.Cells)), slices.Sorted(slices.Values(h.Cells)))
	return reordered, reordered
}
