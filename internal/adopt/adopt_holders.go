package adopt

import (
	"context"
	"slices"

	"github.com/pgsnow/pgsnow/internal/adopt/catalog"
)

type columnSet map[*catalog.Column]bool

// holders are the keys, the columns named for widening, and every column that
// holds their values. A column shares its type with its namesakes in parents,
// partitions and inheriting tables, so those are holders too.
type holders struct {
	named  []*catalog.Column // by the user
	held   []*catalog.Column // all of them
	narrow []*catalog.Column // those that must become bigint

	holds, isNarrow columnSet // held and narrow again, for look-up
}

// Holders returns the holders that are not inherited.
func (h *holders) Holders() []*catalog.Column { return uninherited(h.held) }

// Narrow returns the columns to alter. The server alters those that inherit from them.
func (h *holders) Narrow() []*catalog.Column { return uninherited(h.narrow) }

// Widened returns the tables of the columns to alter.
func (h *holders) Widened() []*catalog.Relation { return tablesOf(h.Narrow()) }

// NarrowIn returns the columns to alter in one table, in the table's order.
func (h *holders) NarrowIn(t *catalog.Relation) []*catalog.Column {
	return slices.DeleteFunc(uninherited(t.Columns), func(c *catalog.Column) bool { return !h.isNarrow[c] })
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

func (a *adoption) findHolders(ctx context.Context) error {
	for _, name := range a.widen {
		t, err := a.reader.Named(ctx, string(name.table))
		if err != nil {
			return err
		}
		if c := t.ColumnNamed(name.column); c != nil && t.IsTable {
			a.named = append(a.named, c)
		} else {
			a.refuse("%s.%s is not a column of a table, so it cannot be widened", t.Name, ident(name.column))
		}
	}
	var start []*catalog.Column
	for _, k := range slices.Concat(a.Keys, a.settled) {
		start = append(start, k.Column)
	}
	return a.hold(ctx, append(start, a.named...))
}

// hold adds the columns to the holders, and follows foreign keys and inheritance from them to their ends.
func (a *adoption) hold(ctx context.Context, queue []*catalog.Column) error {
	for ; len(queue) > 0; queue = queue[1:] {
		c := queue[0]
		if a.holds[c] {
			continue
		}
		a.holds[c], a.held = true, append(a.held, c)
		if a.needsWidening(c) {
			a.isNarrow[c], a.narrow = true, append(a.narrow, c)
		}
		for _, linked := range []func(context.Context, *catalog.Column) ([]*catalog.Column, error){a.reader.Parents, a.reader.Children, a.reader.Referrers} {
			columns, err := linked(ctx, c)
			if err != nil {
				return err
			}
			queue = append(queue, columns...)
		}
	}
	return nil
}

// needsWidening reports whether c is to be widened, and refuses it if it should be but cannot.
func (a *adoption) needsWidening(c *catalog.Column) bool {
	switch {
	case c.BaseType == c.WideType():
	case !c.Table.IsTable:
		a.refuse("%s holds the keys in %s but is not a permanent table; detach or drop it for the migration", c.Table.Description, c.Name)
	case c.Generated:
		a.refuse("%s is a generated column; drop it before the migration and add it again after", c.FullName())
	case c.InPartitionKey:
		a.refuse("%s is in its table's partition key, whose type PostgreSQL cannot change; copy the rows to a table in which it is a bigint", c.FullName())
	case slices.Contains([]catalog.SQL{"smallint", "integer", "smallint[]", "integer[]"}, c.Type):
		return true
	case !c.Inherited: // else its parent is named
		a.refuse("%s has the type %s; make it an integer or a bigint first", c.FullName(), c.Type)
	}
	return false
}
