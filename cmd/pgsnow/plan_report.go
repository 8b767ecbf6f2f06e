package main

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/pgsnow/pgsnow/internal/adopt"
	"github.com/pgsnow/pgsnow/internal/adopt/planfile"
	"github.com/pgsnow/pgsnow/internal/adopt/suspect"
)

// inventoryRows is how many keys and how many tables a report lists. They need no decision, and --json has them all.
const inventoryRows = 20

// A planReport is a plan as text: the totals, then what needs a decision, then the inventory.
type planReport struct {
	*adopt.Plan
	out     *tabwriter.Writer
	tenants tenants
}

// writePlan prints the report. Its last paragraph says what to do next.
func writePlan(w io.Writer, p *adopt.Plan, next string) error {
	r := planReport{p, tabwriter.NewWriter(w, 0, 0, 2, ' ', 0), findTenants(p)}
	r.writeTotals()
	r.list("Obstacles", r.Texts(adopt.Obstacle))
	r.list("Obstacles that block keys, which the plan leaves out", r.Texts(adopt.Blocker))
	r.list("Obstacles to --online alone", r.Texts(adopt.OnlineObstacle))
	if warning := r.LayoutWarning(); warning != "" {
		r.heading("Choose the layout")
		if !r.Installed {
			warning = "No ID space is installed yet. " + warning
		}
		r.paragraph("  ", warning)
	}
	r.writeFunctions()
	r.writeColumns()
	r.writeKeys()
	r.writeRewrites()
	r.writeLeftAlone()
	notes := slices.Concat(r.Texts(adopt.Note, adopt.InPlaceNote), r.Unread, r.ApplicationNotes())
	r.list("Notes", slices.DeleteFunc(notes, func(note string) bool { return note == r.LayoutWarning() || strings.HasPrefix(note, "Passed over: ") }))
	if next != "" {
		r.heading("%s", inertLines(next))
	}
	return r.out.Flush()
}

func (r planReport) heading(format string, args ...any) {
	fmt.Fprintf(r.out, "\n"+format+"\n", args...)
}

// row takes text from the database.
func (r planReport) row(cells ...string) {
	fmt.Fprintf(r.out, "  %s\n", strings.Join(convertEach(cells, inert), "\t"))
}

// paragraph wraps prose of our own.
func (r planReport) paragraph(lead, text string) {
	const width = 100
	line := lead
	for word := range strings.FieldsSeq(text) {
		if len(line)+len(word) > width {
			fmt.Fprintln(r.out, strings.TrimRight(line, " "))
			line = lead
		}
		line += word + " "
	}
	fmt.Fprintln(r.out, strings.TrimRight(line, " "))
}

func (r planReport) list(heading string, items []string) {
	if len(items) > 0 {
		r.heading("%s", heading)
	}
	for _, item := range foldItems(r.tenants, items, func(item string) string { return item }) {
		r.row("- " + item)
	}
}

func (r planReport) writeTotals() {
	fmt.Fprintln(r.out, r.verdict())
	var columns int
	var bytes int64
	for _, t := range r.Rewrites {
		columns, bytes = columns+len(t.Columns), bytes+t.Bytes
	}
	r.heading("Totals")
	r.row("Keys", tally(
		counted{countOf(r.Keys, adopt.Key.Moves), "to adopt"},
		counted{countOf(r.Keys, func(k adopt.Key) bool { return k.Blocked }), "blocked"},
		counted{countOf(r.Keys, func(k adopt.Key) bool { return k.Adopted }), "adopted already"},
		counted{countOf(r.Keys, func(k adopt.Key) bool { return k.Decision != planfile.Adopt && !k.Blocked && !k.Adopted }), "not asked for"}))
	r.row("Columns", tally(counted{columns, "to widen"}))
	r.row("Tables", tally(counted{len(r.Rewrites), fmt.Sprintf("to rewrite (%s with indexes)", byteSize(bytes))}, counted{len(r.LeftAlone), "without a key to adopt"}))
	doubting := func(d adopt.Doubt) int { return countOf(r.Columns, func(c adopt.Column) bool { return c.Doubt == d }) }
	r.row("Columns to decide on", tally(
		counted{doubting(adopt.Likely), "likely to hold a key"}, counted{doubting(adopt.Possible), "possible"}, counted{doubting(adopt.NoSign), "with no sign of one"}))
	stopping := countOf(r.Functions, func(f adopt.Function) bool { return !f.Accepted && len(f.Stops(true)) > 0 })
	r.row("Functions", tally(counted{stopping, "to mend or accept"}, counted{len(r.Functions) - stopping, "to look at"}))
	for _, group := range r.tenants.groups {
		r.row("Tenants", fmt.Sprintf("%d schemas are alike, and are listed below as one: %s", len(group), suspect.Some(group, 3)))
	}
}

func (r planReport) verdict() string {
	blocked := countOf(r.Keys, func(k adopt.Key) bool { return k.Blocked })
	var rest string
	if blocked > 0 {
		rest = " That leaves out the keys that are blocked."
	}
	switch {
	case r.Idle() && blocked == 0:
		return "There is no key to adopt, and no column to widen."
	case r.Idle() || len(r.Texts(adopt.Obstacle)) > 0:
		return "Adopting is not possible yet, in place or online: see the obstacles."
	case len(r.Texts(adopt.OnlineObstacle)) > 0:
		return "Adopting is possible in place, but not online." + rest
	}
	return "Adopting is possible in place and online." + rest
}

type counted struct {
	n    int
	what string
}

// tally lists the counts that are not zero.
func tally(counts ...counted) string {
	counts = slices.DeleteFunc(counts, func(c counted) bool { return c.n == 0 })
	return cmp.Or(strings.Join(convertEach(counts, func(c counted) string { return fmt.Sprint(c.n, " ", c.what) }), ", "), "none")
}

func countOf[T any](items []T, counts func(T) bool) (n int) {
	for _, item := range items {
		if counts(item) {
			n++
		}
	}
	return n
}

func (r planReport) writeFunctions() {
	if len(r.Functions) == 0 {
		return
	}
	r.heading("Functions that the keys can reach as an integer")
	for _, f := range foldItems(r.tenants, r.Functions, func(f adopt.Function) string { return fmt.Sprint(f) }) {
		grade := likelihood(f.Likely)
		if len(f.Breaks) > 0 {
			grade = "BREAKS"
		} else if len(f.BreaksOnline) > 0 && f.Trigger == "" {
			grade = "ONLINE"
		}
		r.finding(grade, f.Kind+" "+f.Name, slices.Concat(f.Breaks, f.BreaksOnline, f.Evidence))
	}
	r.paragraph("  ", adopt.Mending)
}

func (r planReport) writeColumns() {
	columns := doubtful(r.Columns)
	if len(columns) > 0 {
		r.heading("Integer columns that may hold these keys, without a foreign key")
	}
	for _, c := range foldItems(r.tenants, columns, func(c adopt.Column) string { return c.Name }) {
		r.finding(likelihood(c.Doubt == adopt.Likely), fmt.Sprintf("%s %s (%s)", c.Name, c.Type, c.Decision), c.Evidence)
	}
}

func doubtful(columns []adopt.Column) []adopt.Column {
	return slices.DeleteFunc(slices.Clone(columns), func(c adopt.Column) bool { return c.Doubt > adopt.Possible })
}

func (r planReport) finding(grade, name string, evidence []string) {
	r.row(fmt.Sprintf("%-10s%s", grade, name))
	for _, line := range evidence {
		r.row(fmt.Sprintf("%12s%s", "", line))
	}
}

func likelihood(likely bool) string {
	if likely {
		return "likely"
	}
	return "possible"
}

func fullestFirst(keys []adopt.Key) []adopt.Key {
	return slices.SortedStableFunc(slices.Values(keys), func(a, b adopt.Key) int { return cmp.Compare(b.Used(), a.Used()) })
}

func largestFirst(tables []adopt.Rewrite) []adopt.Rewrite {
	return slices.SortedStableFunc(slices.Values(tables), func(a, b adopt.Rewrite) int { return cmp.Compare(b.Bytes, a.Bytes) })
}

func (r planReport) writeKeys() {
	keys := slices.DeleteFunc(fullestFirst(r.Keys), func(k adopt.Key) bool { return k.Decision != planfile.Adopt })
	keys = foldItems(r.tenants, keys, func(k adopt.Key) string { return k.Column })
	r.inventory("Keys, the fullest first", convertEach(keys, func(k adopt.Key) []string {
		if k.Used() < 0 {
			return []string{k.Column, k.Type, k.State()}
		}
		return []string{k.Column, k.Type, fmt.Sprintf("%5.1f%%  %d of %d", 100*k.Used(), k.Highest, k.Limit)}
	}))
}

func (r planReport) writeRewrites() {
	tables := foldItems(r.tenants, largestFirst(r.Rewrites), func(t adopt.Rewrite) string { return t.Table })
	r.inventory("Tables to rewrite and their columns to widen, the largest first", convertEach(tables, func(t adopt.Rewrite) []string {
		rows := "" // a table that was never analyzed has no estimate
		if t.Rows > 1 {
			rows = fmt.Sprintf("about %d rows", t.Rows)
		}
		return []string{t.Table, byteSize(t.Bytes), rows, strings.Join(t.Columns, ", ")}
	}))
}

func (r planReport) inventory(heading string, rows [][]string) {
	if len(rows) > 0 {
		r.heading("%s", heading)
	}
	for _, cells := range rows[:min(len(rows), inventoryRows)] {
		r.row(cells...)
	}
	if len(rows) > inventoryRows {
		r.row(fmt.Sprintf("and %d more, which --json lists", len(rows)-inventoryRows))
	}
}

// writeLeftAlone gives each reason once, with all its tables.
func (r planReport) writeLeftAlone() {
	tables := map[string][]string{}
	for _, t := range foldItems(r.tenants, r.LeftAlone, func(t adopt.LeftAlone) string { return t.Table }) {
		tables[t.Why] = append(tables[t.Why], t.Table)
	}
	if len(tables) > 0 {
		r.heading("Tables without a key to adopt (their references to other keys are widened all the same)")
	}
	for _, why := range slices.Sorted(maps.Keys(tables)) {
		r.row(strings.Join(tables[why], ", "))
		r.row("  " + why)
	}
}

// byteSize uses the units of pg_size_pretty.
func byteSize(n int64) string {
	units := []string{"bytes", "kB", "MB", "GB", "TB"}
	for ; n >= 10*1024 && len(units) > 1; units = units[1:] {
		n = (n + 512) / 1024
	}
	return fmt.Sprintf("%d %s", n, units[0])
}
