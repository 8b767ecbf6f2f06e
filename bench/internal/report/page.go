package report

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// ErrMarkers means that a page lacks a pair of markers, or has one twice.
var ErrMarkers = errors.New("the page's markers are damaged")

const targetsBlock = "targets"

// Page is Markdown in which each generated block lies between the lines
// <!-- bench:NAME --> and <!-- /bench:NAME -->. All else is prose, which never changes.
type Page string

// split returns the text before a block, the block without its markers, and the text after.
func (p Page) split(name string) (before, block, after string, err error) {
	text, begin, end := string(p), "<!-- bench:"+name+" -->", "<!-- /bench:"+name+" -->"
	from, to := strings.Index(text, begin)+len(begin), strings.Index(text, end)
	if strings.Count(text, begin) != 1 || strings.Count(text, end) != 1 || to < from ||
		strings.Contains(text[from:to], "bench:") {
		return "", "", "", fmt.Errorf("%w: it needs one line %s and then one line %s, with no marker between", ErrMarkers, begin, end)
	}
	return text[:from], text[from:to], text[to:], nil
}

// Has reports whether the page has the named block.
func (p Page) Has(name string) bool {
	_, _, _, err := p.split(name)
	return err == nil
}

// Replace returns the page with new content in the named block.
func (p Page) Replace(name, content string) (Page, error) {
	before, _, after, err := p.split(name)
	if err != nil {
		return "", err
	}
	return Page(before + "\n" + strings.TrimSpace(content) + "\n\n" + after), nil
}

// Section says where a result goes.
type Section struct {
	Name string // of its block
	Link string // to its heading, from the table of targets
}

// Record returns the page with a result in its section's block, followed by the footnote, and in
// the table of targets. Other sections' rows of that table stay, in the order of all.
func (p Page) Record(all []Section, section Section, result Result, footnote string) (Page, error) {
	var block strings.Builder
	for _, table := range result.Tables {
		block.WriteString(table.String() + "\n")
	}
	p, err := p.Replace(section.Name, block.String()+"<sub>"+footnote+"</sub>")
	if err != nil {
		return "", err
	}
	_, old, _, err := p.split(targetsBlock)
	if err != nil {
		return "", err
	}

	place := func(line string) int {
		return slices.IndexFunc(all, func(s Section) bool { return strings.Contains(line, "]("+s.Link+")") })
	}
	rows := slices.DeleteFunc(slices.Collect(strings.Lines(old)), func(line string) bool {
		i := place(line)
		return i < 0 || all[i] == section
	})
	for _, target := range result.Targets {
		rows = append(rows, target.row(section.Link))
	}
	slices.SortStableFunc(rows, func(a, b string) int { return cmp.Compare(place(a), place(b)) })
	return p.Replace(targetsBlock, row("Work", "Target", "Measured", "Result")+"|---|---|--:|---|\n"+strings.Join(rows, ""))
}
