package adopt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/pgsnow/pgsnow/internal/adopt/catalog"
	"github.com/pgsnow/pgsnow/internal/adopt/planfile"
	"github.com/pgsnow/pgsnow/internal/adopt/suspect"
	"github.com/pgsnow/pgsnow/internal/sqltext"
)

// A namedLine is a line of a saved plan, with its name parsed into a table and a column.
type namedLine struct {
	planfile.Line
	columnName
}

func parseLines(lines []planfile.Line) ([]namedLine, error) {
	var mistakes planfile.Mistakes
	named := make([]namedLine, len(lines))
	for i, line := range lines {
		var err error
		switch named[i].Line = line; line.Verb {
		case planfile.Mend, planfile.Accept:
		case planfile.Refresh:
			named[i].table, err = sqltext.ParseTable(line.Name)
		default:
			named[i].columnName, err = parseColumn(line.Name)
		}
		if err != nil {
			mistakes.Addf(line.Number, `%.100q is not a name; write one as in SQL, such as public.audit.order_id, and put "#" before a comment`, line.Name)
		}
	}
	return named, mistakes.Err()
}

// recorded is what a saved plan knows of the database that it was made on. It takes
// the place of what the rows show, so that a copy without rows gives the same file.
type recorded struct {
	positions map[*catalog.Column]*int64 // of the keys' sequences
	filled    map[catalog.OID]bool       // materialized views
}

// A reading is a saved plan, looked up in the catalog.
type reading struct {
	choice
	decided  map[*catalog.Column]planfile.Line
	mistakes planfile.Mistakes
}

// obey follows a saved plan. The plan must have a line for every key, and for every narrow column that no foreign key settles.
func (p planner) obey(ctx context.Context, n names) (*Plan, error) {
	p = p.afresh()
	all, err := p.inventory(ctx)
	if err != nil {
		return nil, err
	}
	saved := &reading{decided: map[*catalog.Column]planfile.Line{}}
	saved.recorded = &recorded{positions: map[*catalog.Column]*int64{}, filled: map[catalog.OID]bool{}}
	for _, line := range n.lines {
		if err := p.readLine(ctx, saved, line); err != nil {
			return nil, err
		}
	}
	if err := saved.mistakes.Err(); err != nil {
		return nil, err
	}
	// The order of the lines must not change the file.
	for _, columns := range [][]*catalog.Column{saved.keys, saved.widen} {
		slices.SortFunc(columns, func(a, b *catalog.Column) int {
			return cmp.Or(cmp.Compare(a.Table.Name, b.Table.Name), cmp.Compare(a.Number, b.Number))
		})
	}

	d, err := p.draft(ctx, saved.choice)
	if err != nil {
		return nil, err
	}
	found, err := p.search(ctx, saved.choice, d.reach, d.Sequences)
	if err != nil {
		return nil, err
	}
	if err := p.checkCoverage(ctx, saved, all, d.reach, found); err != nil {
		return nil, err
	}
	if d.idle() && len(texts(p.all, Obstacle)) == 0 {
		p.refuse("it adopts no key that does not take IDs already, and widens no column that is still narrow")
	}
	plan, err := p.finish(ctx, d, found)
	if err != nil {
		return nil, err
	}
	plan.Subject, plan.LeftAlone = "the saved plan", all.alone
	for _, c := range saved.widen {
		if d.isNarrow[c] {
			plan.Columns = append(plan.Columns, Column{Name: string(c.FullName()), Type: string(c.Type), Decision: planfile.Widen, Doubt: Chosen})
		}
	}
	return plan, nil
}

// readLine adds one line to the reading, or else a mistake.
func (p planner) readLine(ctx context.Context, saved *reading, line namedLine) error {
	switch line.Verb {
	case planfile.Mend: // the function is judged as it is now, and may be gone
		return nil
	case planfile.Accept:
		saved.accept = append(saved.accept, line.Name)
		return nil
	}
	t, err := p.reader.Named(ctx, line.table)
	if errors.Is(err, ErrNoTable) {
		saved.mistakes.Addf(line.Number, "%s does not exist", line.table)
		return nil
	} else if err != nil {
		return err
	}
	c := t.ColumnNamed(line.column)
	earlier, repeated := saved.decided[c]
	switch {
	case line.Verb == planfile.Refresh:
		saved.recorded.filled[t.OID] = true
	case c == nil:
		saved.mistakes.Addf(line.Number, "%s has no column %s", t.Name, ident(line.column))
	case line.Verb == planfile.Resume:
		saved.recorded.positions[c] = &line.Position
	case repeated && earlier.Verb != line.Verb:
		saved.mistakes.Addf(line.Number, "it says %s, but line %d says %s for %s", line.Verb, earlier.Number, earlier.Verb, c.FullName())
	case !repeated:
		saved.decided[c] = line.Line
		return p.decide(ctx, saved, line.Line, c)
	}
	return nil
}

func (p planner) decide(ctx context.Context, saved *reading, line planfile.Line, c *catalog.Column) error {
	switch {
	case line.Verb == planfile.Keep:
		saved.keep = append(saved.keep, address(c))
	case line.Verb == planfile.Widen && (!c.Table.IsTable || !isInteger(c) && !c.IsArray()):
		saved.mistakes.Addf(line.Number, "%s is not an integer column of a table, so it cannot be widened", c.FullName())
	case line.Verb == planfile.Widen:
		saved.widen = append(saved.widen, c)
	default:
		k, why, err := p.keyColumn(ctx, c.Table)
		switch {
		case err != nil:
			return err
		case k == nil:
			saved.mistakes.Addf(line.Number, "%s cannot be adopted: %s %s", c.FullName(), c.Table.Name, why)
		case k != c:
			saved.mistakes.Addf(line.Number, "%s cannot be adopted, because the table's key is %s; to make it a bigint, write widen", c.FullName(), k.FullName())
		default:
			saved.keys = append(saved.keys, c)
		}
	}
	return nil
}

// checkCoverage returns an error if the plan contradicts the schema, or leaves something undecided.
func (p planner) checkCoverage(ctx context.Context, saved *reading, all inventory, r *reach, found *suspect.Report) error {
	for _, c := range r.narrow {
		if line := saved.decided[c]; line.Verb == planfile.Keep {
			saved.mistakes.Addf(line.Number, "%s cannot be kept, because it holds the values of %s", c.FullName(), fullNames(r.roots([]*catalog.Column{c})))
		}
	}
	for _, line := range p.Saved {
		if line.Verb == planfile.Accept && slices.Contains(found.Unknown, line.Name) {
			saved.mistakes.Addf(line.Number, "there is no function %s", line.Name)
		}
	}
	reported := map[*catalog.Column]bool{}
	need := func(c *catalog.Column, verb planfile.Verb) {
		if _, decided := saved.decided[c]; !decided && !reported[c] {
			reported[c] = true
			saved.mistakes = append(saved.mistakes, fmt.Sprintf("no line covers %[1]s; add the line \"%[2]s %[1]s\" or \"keep %[1]s\"", c.FullName(), verb))
		}
	}
	for _, k := range all.keys {
		if k.Default != p.nextID() {
			need(k, planfile.Adopt)
		}
	}
	for _, s := range slices.Concat(found.Columns, found.Others) {
		c, err := p.columnAt(ctx, s.Column)
		if err != nil {
			return err
		}
		if all.tables[s.Column.Table] && !r.holds[c] {
			need(c, planfile.Widen)
		}
	}
	return saved.mistakes.Err()
}
