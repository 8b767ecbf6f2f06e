package adopt

import (
	"context"
	"slices"

	"github.com/pgsnow/pgsnow/internal/adopt/catalog"
)

type columnSet map[*catalog.Column]bool

// A reach is the chosen keys and columns, and every column that holds their values by a
// foreign key. We call all of these holders. A column must have the same type in a parent
// as in its partitions and inheriting tables, so those columns are holders too.
type reach struct {
	Keys    []*key                   // those that are to take IDs
	settled []*key                   // those that take IDs already
	keyOf   map[*catalog.Column]*key // for each column in the two lists above, and for those that inherit its default

	named  []*catalog.Column // the columns that were chosen for widening
	held   []*catalog.Column // all the holders
	narrow []*catalog.Column // those that must become bigint

	holds, isNarrow, isChosen columnSet                             // for look-up
	from                      map[*catalog.Column][]*catalog.Column // what led to each holder
}

// roots returns the chosen keys and columns that lead to any of the holders.
func (r *reach) roots(holders []*catalog.Column) []*catalog.Column {
	var roots []*catalog.Column
	seen := columnSet{}
	for queue := slices.Clone(holders); len(queue) > 0; queue = queue[1:] {
		if c := queue[0]; !seen[c] {
			if seen[c], queue = true, append(queue, r.from[c]...); r.isChosen[c] {
				roots = append(roots, c)
			}
		}
	}
	return roots
}

// Changed returns the tables whose keys are adopted, and the widened ones.
func (r *reach) Changed() tables { return tablesOf(append(columnsOf(r.Keys), r.Narrow()...)) }

// changedIn returns the columns of t whose type or default changes.
func (r *reach) changedIn(t *catalog.Relation) []*catalog.Column {
	return slices.DeleteFunc(slices.Clone(t.Columns), func(c *catalog.Column) bool { return !r.isNarrow[c] && r.keyOf[c] == nil })
}

func columnsOf(keys []*key) []*catalog.Column {
	columns := make([]*catalog.Column, len(keys))
	for i, k := range keys {
		columns[i] = k.Column
	}
	return columns
}

// Holders returns the holders that are not inherited.
func (r *reach) Holders() []*catalog.Column { return uninherited(r.held) }

// Narrow returns the columns to alter. The server alters those that inherit from them.
func (r *reach) Narrow() []*catalog.Column { return uninherited(r.narrow) }

// Widened returns the tables of the columns to alter.
func (r *reach) Widened() []*catalog.Relation { return tablesOf(r.Narrow()) }

// NarrowIn returns the columns to alter in one table, in the table's order.
func (r *reach) NarrowIn(t *catalog.Relation) []*catalog.Column {
	return slices.DeleteFunc(uninherited(t.Columns), func(c *catalog.Column) bool { return !r.isNarrow[c] })
}

func uninherited(columns []*catalog.Column) []*catalog.Column {
	return slices.DeleteFunc(slices.Clone(columns), func(c *catalog.Column) bool { return c.Inherited })
}

// tablesOf returns the columns' tables, each once.
func tablesOf(columns []*catalog.Column) []*catalog.Relation {
	var tables []*catalog.Relation
	seen := map[*catalog.Relation]bool{}
	for _, c := range columns {
		if !seen[c.Table] {
			seen[c.Table], tables = true, append(tables, c.Table)
		}
	}
	return tables
}

// follow goes from the chosen keys and columns along foreign keys and inheritance, to their ends.
func (p planner) follow(ctx context.Context, chosen choice) (*reach, error) {
	r := &reach{
		named: chosen.widen, keyOf: map[*catalog.Column]*key{}, from: map[*catalog.Column][]*catalog.Column{},
		holds: columnSet{}, isNarrow: columnSet{}, isChosen: columnSet{},
	}
	for _, c := range chosen.keys {
		if err := p.addKey(ctx, r, c); err != nil {
			return nil, err
		}
	}
	queue := slices.Concat(columnsOf(r.Keys), columnsOf(r.settled), r.named)
	for _, c := range queue {
		r.isChosen[c] = true
	}
	for ; len(queue) > 0; queue = queue[1:] {
		c := queue[0]
		if r.holds[c] {
			continue
		}
		r.holds[c], r.held = true, append(r.held, c)
		if p.needsWidening(c) {
			r.isNarrow[c], r.narrow = true, append(r.narrow, c)
		}
		for _, linked := range []func(context.Context, *catalog.Column) ([]*catalog.Column, error){p.reader.Parents, p.reader.Children, p.reader.Referrers} {
			columns, err := linked(ctx, c)
			if err != nil {
				return nil, err
			}
			for _, next := range columns {
				r.from[next], queue = append(r.from[next], c), append(queue, next)
			}
		}
	}
	return r, nil
}

// needsWidening reports whether c is to be widened, and refuses it if it should be but cannot.
func (p planner) needsWidening(c *catalog.Column) bool {
	switch {
	case c.BaseType == c.WideType():
	case !c.Table.IsTable:
		p.refuseAt(c, "%s holds the keys in %s but is not a permanent table; detach or drop it for the migration", c.Table.Description, c.Name)
	case c.Generated:
		p.refuseAt(c, "%s is a generated column; drop it before the migration and add it again after", c.FullName())
	case c.InPartitionKey:
		p.refuseAt(c, "%s is in its table's partition key, whose type PostgreSQL cannot change; copy the rows to a table in which it is a bigint", c.FullName())
	case slices.Contains([]catalog.SQL{"smallint", "integer", "smallint[]", "integer[]"}, c.Type):
		return true
	case !c.Inherited: // else its parent is named
		p.refuseAt(c, "%s has the type %s; make it an integer or a bigint first", c.FullName(), c.Type)
	}
	return false
}
