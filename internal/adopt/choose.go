package adopt

import (
	"context"
	"fmt"
	"slices"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/internal/adopt/catalog"
	"github.com/pgsnow/pgsnow/internal/adopt/planfile"
	"github.com/pgsnow/pgsnow/internal/adopt/suspect"
	"github.com/pgsnow/pgsnow/internal/sqltext"
)

// names are the tables and columns that a request names, parsed by the rules of SQL.
type names struct {
	tables, except []catalog.SQL
	widen          []columnName
	lines          []namedLine // of a saved plan
}

type columnName struct {
	table  catalog.SQL
	column string
}

func (c columnName) String() string { return (c.table + "." + ident(c.column)).String() }

func parseColumn(name string) (columnName, error) {
	parts, err := sqltext.ParseName(name, 2, 3, "audit.order_id or sales.audit.order_id")
	if err != nil {
		return columnName{}, err
	}
	last := len(parts) - 1
	return columnName{ident(parts[:last]...), parts[last]}, nil
}

func parseAll[T any](texts []string, parse func(string) (T, error)) (all []T, err error) {
	all = make([]T, len(texts))
	for i, text := range texts {
		if all[i], err = parse(text); err != nil {
			return nil, err
		}
	}
	return all, nil
}

func (req Request) names() (n names, err error) {
	switch {
	case req.Saved != nil && (len(req.Tables)+len(req.Except)+len(req.Widen)+len(req.Accept) > 0 || req.WidenLikely):
		return n, fmt.Errorf("%w: a saved plan makes every decision; edit it, rather than name tables, columns or functions beside it", db.ErrInvalidConfig)
	case len(req.Except) > 0 && len(req.Tables) > 0:
		return n, fmt.Errorf("%w: tables can be excepted only from all tables; leave them out of those you name", db.ErrInvalidConfig)
	case req.WidenOnly && len(req.Widen) == 0:
		return n, fmt.Errorf("%w: no column is named; name one as table.column", db.ErrInvalidConfig)
	}
	if n.tables, err = parseAll(req.Tables, sqltext.ParseTable); err != nil {
		return n, err
	}
	if n.except, err = parseAll(req.Except, sqltext.ParseTable); err != nil {
		return n, err
	}
	if n.widen, err = parseAll(req.Widen, parseColumn); err != nil {
		return n, err
	}
	n.lines, err = parseLines(req.Saved)
	return n, err
}

// all returns the relations that are named, for the catalog to look up.
func (n names) all() []catalog.SQL {
	all := slices.Concat(n.tables, n.except)
	for _, c := range n.widen {
		all = append(all, c.table)
	}
	for _, line := range n.lines {
		if line.table != "" {
			all = append(all, line.table)
		}
	}
	return distinct(all)
}

// subject says what the migration is for.
func (p planner) subject(n names) string {
	switch {
	case p.WidenOnly:
		return join(n.widen, columnName.String)
	case len(n.tables) > 0:
		return join(n.tables, catalog.SQL.String)
	}
	return "all tables"
}

// choose returns what the request names. For all tables, it also returns those that it leaves alone.
func (p planner) choose(ctx context.Context, n names) (c choice, alone []LeftAlone, err error) {
	c.accept, c.guess = p.Accept, true
	switch {
	case p.WidenOnly:
	case len(n.tables) > 0:
		c.keys, err = p.namedKeys(ctx, n.tables)
	default:
		c.keys, alone, err = p.allKeys(ctx, n.except)
	}
	if err != nil {
		return c, nil, err
	}
	for _, name := range n.widen {
		t, err := p.reader.Named(ctx, name.table)
		if err != nil {
			return c, nil, err
		}
		if column := t.ColumnNamed(name.column); column != nil && t.IsTable {
			c.widen = append(c.widen, column)
		} else {
			p.refuse("%s.%s is not a column of a table, so it cannot be widened", t.Name, ident(name.column))
		}
	}
	return c, alone, nil
}

// followFlags plans what the request names, and reports the doubtful columns that this leaves narrow.
func (p planner) followFlags(ctx context.Context, n names) (*Plan, error) {
	p = p.afresh()
	c, alone, err := p.choose(ctx, n)
	if err != nil {
		return nil, err
	}
	if p.WidenLikely {
		if c, err = p.addLikely(ctx, c); err != nil {
			return nil, err
		}
	}
	d, err := p.draft(ctx, c)
	if err != nil {
		return nil, err
	}
	if d.idle() && len(texts(p.all, Obstacle)) == 0 {
		p.refuseIdle(n, c)
	}
	found, err := p.search(ctx, c, d.reach, d.Sequences)
	if err != nil {
		return nil, err
	}
	plan, err := p.finish(ctx, d, found)
	if err != nil {
		return nil, err
	}
	plan.Subject, plan.LeftAlone, plan.excepts = p.subject(n), alone, len(n.tables) == 0 && !p.WidenOnly
	for _, s := range found.Columns {
		plan.Columns = append(plan.Columns, describeColumn(s, planfile.Keep))
	}
	if p.WidenLikely {
		plan.noteEmptyCopy()
	}
	return plan, nil
}

// addLikely chooses the likely columns too. It asks again after each round, since their values can lead to more.
func (p planner) addLikely(ctx context.Context, c choice) (choice, error) {
	chosen := map[suspect.Column]bool{}
	for {
		found, err := p.suspectsOf(ctx, c)
		if err != nil {
			return c, err
		}
		before := len(chosen)
		for _, s := range found.Columns {
			if !s.Likely || chosen[s.Column] {
				continue
			}
			column, err := p.columnAt(ctx, s.Column)
			if err != nil {
				return c, err
			}
			chosen[s.Column], c.widen = true, append(c.widen, column)
			p.note("%s has no foreign key, and is widened because it is likely to hold the keys.", column.FullName())
		}
		if len(chosen) == before {
			return c, nil
		}
	}
}

func (p planner) refuseIdle(n names, c choice) {
	switch {
	case p.WidenOnly:
		for _, column := range c.widen {
			p.refuse("%s is a %s already, as is all that refers to it", column.FullName(), column.WideType())
		}
	case len(n.tables) == 0:
		p.refuse("no table is left that has a sequence for its key; name a table whose key has another default")
	default:
		for _, k := range c.keys {
			p.refuse("%s takes Snowflake IDs already, and no column is left to widen", k.FullName())
		}
	}
}
