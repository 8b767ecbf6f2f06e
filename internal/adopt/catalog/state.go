package catalog

import (
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"
)

// A State is what a migration remembers of an object that it makes anew, so
// that it can tell whether the object has changed since.
//
// How the server prints an expression depends on its version, on the types of
// the columns and on whether it was restored from a dump. So expressions stay
// out of the digest, and are compared by the server that applies the file.
type State struct {
	Type      string   // with Names and Arguments, as pg_get_object_address takes them
	Names     []string // unquoted
	Arguments []string // the types of a routine's parameters
	Digest    string   // of everything but Query
	Query     SQL      // holds the object's expressions, if it has any; of a routine, its definition

	// Source is the query that reads the state, here and in the migration. It
	// gives the text to digest and Query, for an address named object.
	Source string `db:"-"`
}

// objectState returns the state of o, or nil if its kind has none of its own.
func (r *Reader) objectState(ctx context.Context, o *Object) (*State, error) {
	switch o.Kind {
	case Routine:
		s, err := r.state(ctx, "routine", "pg_proc", o.OID, 0)
		if err == nil {
			s.Query = o.Create
		}
		return s, err
	case View, MaterializedView:
		return r.state(ctx, "relation", "pg_class", o.OID, 0)
	case Index, RestatedIndex:
		return r.state(ctx, "index", "pg_class", o.OID, 0)
	case ForeignKey, Check:
		return r.state(ctx, "constraint", "pg_constraint", o.OID, 0)
	case Policy:
		return r.state(ctx, "policy", "pg_policy", o.OID, 0)
	case Trigger:
		return r.state(ctx, "trigger", "pg_trigger", o.OID, 0)
	case Statistics:
		return r.state(ctx, "statistics", "pg_statistic_ext", o.OID, 0)
	default:
		return nil, nil
	}
}

// TableState returns the state of t, which includes the names of its dependents.
func (r *Reader) TableState(ctx context.Context, t *Relation) (*State, error) {
	return r.state(ctx, "relation", "pg_class", t.OID, 0)
}

// ColumnState returns the state of c.
func (r *Reader) ColumnState(ctx context.Context, c *Column) (*State, error) {
	return r.state(ctx, "column", "pg_class", c.Table.OID, c.Number)
}

func (r *Reader) state(ctx context.Context, kind, class string, oid OID, column int16) (*State, error) {
	outer, err := queries.ReadFile("queries/state.sql")
	if err != nil {
		return nil, err
	}
	source, err := queries.ReadFile("queries/state/" + kind + ".sql")
	if err != nil {
		return nil, err
	}
	query := strings.Replace(string(outer), "(%s)", "("+string(source)+")", 1)
	var s *State
	rows, err := r.query(ctx, query, class, oid, column)
	if err == nil {
		s, err = pgx.CollectExactlyOneRow(rows, pgx.RowToAddrOfStructByName[State])
	}
	if err != nil {
		return nil, fmt.Errorf("reading the catalog (state of a %s): %w", kind, err)
	}
	s.Source = strings.TrimSpace(string(source))
	return s, nil
}
