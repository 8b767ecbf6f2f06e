package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/pgsnow/pgsnow/internal/adopt"
	"github.com/pgsnow/pgsnow/internal/adopt/suspect"
)

// planReport is what plan prints. No list in it is null.
type planReport struct {
	Keys            []plannedKey       `json:"keys"` // the fullest first
	Rewrites        []plannedRewrite   `json:"rewrites"`
	InPlace         bool               `json:"in_place"` // whether that form is possible
	Online          bool               `json:"online"`
	Obstacles       []string           `json:"obstacles"`
	OnlineObstacles []string           `json:"online_obstacles"`
	Suspects        []suspect.Suspect  `json:"suspects"`
	Functions       []suspect.Function `json:"functions"`
	Notes           []string           `json:"notes"`
}

type plannedKey struct {
	Column    string   `json:"column"`
	Type      string   `json:"type"`
	Generator string   `json:"generator"`
	Adopted   bool     `json:"adopted"`
	Highest   *int64   `json:"highest,string"` // null, as is Used, if it could not be read
	Limit     int64    `json:"limit,string"`
	Used      *float64 `json:"used"` // from 0 to 1
}

type plannedRewrite struct {
	Table   string   `json:"table"`
	Columns []string `json:"columns"`
	Bytes   int64    `json:"bytes"`
	Rows    int64    `json:"rows"`
}

func newPlanReport(a *adopt.Analysis) planReport {
	found := cmp.Or(a.Findings, &suspect.Report{})
	r := planReport{
		Keys: []plannedKey{}, Rewrites: []plannedRewrite{},
		InPlace: len(a.Obstacles) == 0, Online: len(a.Obstacles)+len(a.OnlineObstacles) == 0,
		Obstacles: append([]string{}, a.Obstacles...), OnlineObstacles: append([]string{}, a.OnlineObstacles...),
		Suspects: append([]suspect.Suspect{}, found.Columns...), Functions: append([]suspect.Function{}, found.Functions...),
		Notes: slices.Concat(a.Notes, found.Unread, []string{suspect.Reminder}),
	}
	for _, k := range a.Keys {
		key := plannedKey{Column: k.Column, Type: k.Type, Generator: k.Generator, Adopted: k.Adopted, Limit: k.Limit}
		if k.Known && k.Limit > 0 {
			key.Highest, key.Used = &k.Highest, new(float64(max(k.Highest, 0))/float64(k.Limit))
		}
		r.Keys = append(r.Keys, key)
	}
	used := func(k plannedKey) float64 { return *cmp.Or(k.Used, new(-1.0)) }
	slices.SortStableFunc(r.Keys, func(a, b plannedKey) int { return cmp.Compare(used(b), used(a)) })
	for _, t := range a.Tables {
		r.Rewrites = append(r.Rewrites, plannedRewrite{t.Name, t.Columns, t.Bytes, t.Rows})
	}
	slices.SortStableFunc(r.Rewrites, func(a, b plannedRewrite) int { return cmp.Compare(b.Bytes, a.Bytes) })
	return r
}

// A page is text in sections, whose rows line up.
type page struct{ *tabwriter.Writer }

func (p page) heading(format string, args ...any) { fmt.Fprintf(p, "\n"+format+"\n", args...) }

// row takes text from the database.
func (p page) row(cells ...string) {
	for i, cell := range cells {
		cells[i] = inert(cell)
	}
	fmt.Fprintf(p, "  %s\n", strings.Join(cells, "\t"))
}

func (p page) list(heading string, items []string) {
	if len(items) > 0 {
		p.heading("%s", heading)
	}
	for _, item := range items {
		p.row("- " + item)
	}
}

func (r planReport) write(w io.Writer) error {
	p := page{tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)}
	fmt.Fprintln(p, r.verdict())
	r.writeKeys(p)
	r.writeRewrites(p)
	p.list("Obstacles", r.Obstacles)
	p.list("Obstacles to --online alone", r.OnlineObstacles)
	r.writeSuspects(p)
	r.writeFunctions(p)
	p.list("Notes", r.Notes)
	return p.Flush()
}

func (r planReport) verdict() string {
	switch pending := slices.ContainsFunc(r.Keys, func(k plannedKey) bool { return !k.Adopted }); {
	case !pending && len(r.Rewrites) == 0:
		return "There is no key to adopt, and no column to widen."
	case !r.InPlace:
		return "Adopting is not possible yet, in place or online: see the obstacles."
	case !r.Online:
		return "Adopting is possible in place, but not online."
	}
	return "Adopting is possible in place and online."
}

func (r planReport) writeKeys(p page) {
	if len(r.Keys) > 0 {
		p.heading("Keys, and how much of their range is used")
	}
	for _, k := range r.Keys {
		switch {
		case k.Adopted:
			p.row(k.Column, k.Type, "takes Snowflake IDs already")
		case k.Used == nil:
			p.row(k.Column, k.Type, "could not be read")
		default:
			p.row(k.Column, k.Type, fmt.Sprintf("%5.1f%%  %d of %d", 100**k.Used, *k.Highest, k.Limit))
		}
	}
}

func (r planReport) writeRewrites(p page) {
	var total int64
	for _, t := range r.Rewrites {
		total += t.Bytes
	}
	if len(r.Rewrites) == 0 {
		p.heading("No table would be rewritten.")
		return
	}
	p.heading("Tables to rewrite, and their columns to widen (%s with indexes)", byteSize(total))
	for _, t := range r.Rewrites {
		rows := "" // a table that was never analyzed has no estimate
		if t.Rows > 0 {
			rows = fmt.Sprintf("about %d rows", t.Rows)
		}
		p.row(t.Table, byteSize(t.Bytes), rows, strings.Join(t.Columns, ", "))
	}
}

func (r planReport) writeSuspects(p page) {
	if len(r.Suspects) == 0 {
		p.heading("No other integer column showed a sign of holding these keys.")
		return
	}
	p.heading("Integer columns that may hold these keys (--widen takes one along, --widen-likely all the likely)")
	for _, s := range r.Suspects {
		p.finding(likelihood(s.Likely), s.Name+" "+s.Type, s.Evidence)
	}
}

func (r planReport) writeFunctions(p page) {
	if len(r.Functions) == 0 {
		p.heading("No function was seen to take these keys as an integer.")
		return
	}
	p.heading("Functions that the keys can reach as an integer (change them to bigint)")
	for _, f := range r.Functions {
		grade := likelihood(f.Likely)
		if len(f.Breaks) > 0 {
			grade = "BREAKS"
		} else if len(f.BreaksOnline) > 0 {
			grade = "ONLINE"
		}
		p.finding(grade, f.Kind+" "+f.Name, slices.Concat(f.Breaks, f.BreaksOnline, f.Evidence))
	}
}

func (p page) finding(grade, name string, evidence []string) {
	p.row(fmt.Sprintf("%-10s%s", grade, name))
	for _, line := range evidence {
		p.row(fmt.Sprintf("%12s%s", "", line))
	}
}

func likelihood(likely bool) string {
	if likely {
		return "likely"
	}
	return "possible"
}

// byteSize uses the units of pg_size_pretty.
func byteSize(n int64) string {
	units := []string{"bytes", "kB", "MB", "GB", "TB"}
	for ; n >= 10*1024 && len(units) > 1; units = units[1:] {
		n = (n + 512) / 1024
	}
	return fmt.Sprintf("%d %s", n, units[0])
}
