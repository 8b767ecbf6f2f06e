package catalog

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/pgsnow/pgsnow/internal/pg"
)

// A TypedName is a column of a view, with its type.
type TypedName struct{ Name, Type SQL }

// A standIn is a WITH query that takes the place of a table or a view.
type standIn struct {
	name         string
	narrow, wide string     // the query with today's types, and with bigint
	reads        []*standIn // for a view
}

// Probe sets the Problem of each object whose expressions would stop making
// sense if the columns were bigint, such as a call of a function that takes an
// integer. The objects are in the order of Dependents.
//
// It has the server parse each expression twice, over WITH queries that stand
// in for the tables: once with today's types and once with bigint. Only an
// error that the change of type brings about counts.
func (r *Reader) Probe(ctx context.Context, columns []*Column, objects []*Object) error {
	standIns := map[SQL]*standIn{}
	add := func(relation SQL, narrow, wide string, reads []*standIn) {
		standIns[relation] = &standIn{fmt.Sprint("pgsnow_stand_in_", len(standIns)), narrow, wide, reads}
	}
	wide := map[*Column]bool{}
	for _, c := range columns {
		wide[c] = true
	}
	for _, c := range columns {
		if standIns[c.Table.Name] == nil {
			add(c.Table.Name, selectAs(c.Table, nil), selectAs(c.Table, wide), nil)
		}
	}
	for _, o := range slices.Backward(objects) {
		o.Tried = true
		for _, original := range o.queries() {
			query, reads := redirect(original, standIns)
			works, err := r.probe(ctx, o, query, reads)
			if err != nil {
				return err
			}
			o.Tried = o.Tried && works
			if works && o.IsView() {
				add(o.Name, query, query, reads)
			}
		}
	}
	return nil
}

// Culprits returns the columns whose widening runs into o's Problem. A view may read many,
// and fail at only one. So where Probe found the Problem, each column is tried alone.
func (r *Reader) Culprits(ctx context.Context, o *Object) ([]*Column, error) {
	ancestry, columns := o.ancestry()
	if !o.failsProbe || len(columns) == 1 {
		return columns, nil
	}
	var culprits []*Column
	for _, c := range columns {
		var copies []*Object
		for _, original := range slices.Backward(ancestry) {
			copies = append(copies, new(*original))
		}
		copies[0].failsProbe = false
		if err := r.Probe(ctx, []*Column{c}, copies); err != nil {
			return nil, err
		}
		if copies[0].failsProbe {
			culprits = append(culprits, c)
		}
	}
	if len(culprits) == 0 { // it fails only when several columns are widened together
		return columns, nil
	}
	return culprits, nil
}

// queries returns the object's expressions, as queries.
func (o *Object) queries() []SQL {
	switch {
	case o.Kind == Routine:
		return o.routineQueries()
	case o.State != nil && o.State.Query != "":
		return []SQL{o.State.Query}
	default:
		return nil
	}
}

// probe reports whether one of o's queries is seen to work with bigint.
func (r *Reader) probe(ctx context.Context, o *Object, query string, reads []*standIn) (bool, error) {
	var narrow, wide []string
	seen := map[*standIn]bool{}
	var need func([]*standIn)
	need = func(standIns []*standIn) {
		for _, s := range standIns {
			if !seen[s] {
				seen[s] = true
				need(s.reads)
				narrow, wide = append(narrow, s.name+" AS ("+s.narrow+")"), append(wide, s.name+" AS ("+s.wide+")")
			}
		}
	}
	need(reads)

	oldFields, before, err := r.parse(ctx, narrow, query)
	if err != nil {
		return false, err
	}
	newFields, after, err := r.parse(ctx, wide, query)
	switch {
	case err != nil:
		return false, err
	case after == nil && before == nil && o.IsView():
		o.Retyped = retyped(oldFields, newFields)
	case after == nil:
	case after.Routine == "coerce_record_to_complex":
		// A whole row of the stand-in does not fit the row type, which will change with the table.
	case before == nil || before.Code != after.Code:
		o.Problem, o.failsProbe = "would not work with a bigint ("+after.Message+"); change it first", true
	}
	return after == nil, nil
}

// wideTypes are those that an expression can take on when its integers become bigint.
var wideTypes = map[OID]SQL{pgtype.Int8OID: "bigint", pgtype.Int8ArrayOID: "bigint[]", pgtype.NumericOID: "numeric"}

func retyped(before, after []pgconn.FieldDescription) (changed []TypedName) {
	for i, field := range after {
		if wide, ok := wideTypes[field.DataTypeOID]; ok && field.DataTypeOID != before[i].DataTypeOID {
			changed = append(changed, TypedName{SQL(pg.Ident(field.Name)), wide})
		}
	}
	return changed
}

// selectAs returns a query of all of t, in which the columns in wide are widened.
func selectAs(t *Relation, wide map[*Column]bool) string {
	var columns []string
	for _, c := range t.Columns {
		typ := c.Type
		if wide[c] {
			typ = c.WideType()
		}
		columns = append(columns, string("CAST("+c.Name+" AS "+typ+") AS "+c.Name))
	}
	return "SELECT " + strings.Join(columns, ", ") + " FROM " + string(t.Name)
}

// parse returns a query's columns, or the server's objection to it. It does not run it.
func (r *Reader) parse(ctx context.Context, with []string, query string) (fields []pgconn.FieldDescription, _ *pgconn.PgError, _ error) {
	text := "SELECT * FROM (" + query + ") AS probe"
	if len(with) > 0 {
		text = "WITH " + strings.Join(with, ", ") + " " + text
	}
	objection, err := r.try(ctx, func() error {
		statement, err := r.tx.Conn().PgConn().Prepare(ctx, "", text, nil)
		if err == nil {
			fields = statement.Fields
		}
		return err
	})
	return fields, objection, err
}

// try runs f in a savepoint, which gives back f's locks, and tells the server's objections
// from all other errors. A lock that was not to be had says nothing about the statement.
func (r *Reader) try(ctx context.Context, f func() error) (*pgconn.PgError, error) {
	if _, err := r.tx.Exec(ctx, "SAVEPOINT try"); err != nil {
		return nil, err
	}
	err := f()
	objection, ok := errors.AsType[*pgconn.PgError](err)
	if err != nil && (!ok || objection.Code == pgerrcode.LockNotAvailable) {
		return nil, err
	}
	_, err = r.tx.Exec(ctx, "ROLLBACK TO try; RELEASE try")
	return objection, err
}

// Rejecting describes the conditions on c alone that the value would fail: its
// checks, and the bounds of its table's partitions.
func (r *Reader) Rejecting(ctx context.Context, c *Column, value int64) ([]string, error) {
	checks, err := list[struct{ Description, Expression string }](ctx, r, "column_checks", c.Table.OID, c.Number)
	if err != nil {
		return nil, err
	}
	var rejecting []string
	for _, check := range checks {
		rejects, err := r.rejects(ctx, c, check.Expression, value)
		if rejects && c.IsArray() { // the check may be about the array's length
			rejects, err = r.rejects(ctx, c, check.Expression, 1)
			rejects = !rejects
		}
		if err != nil {
			return nil, err
		}
		if rejects {
			rejecting = append(rejecting, check.Description)
		}
	}
	return rejecting, nil
}

func (r *Reader) rejects(ctx context.Context, c *Column, condition string, value int64) (bool, error) {
	sample := fmt.Sprintf("%d::bigint", value)
	if c.IsArray() {
		sample = "ARRAY[" + sample + "]"
	}
	passes := true
	query := fmt.Sprintf("SELECT (%s) IS NOT FALSE FROM (SELECT %s AS %s) AS probe", condition, sample, string(c.Name))
	objection, err := r.try(ctx, func() error {
		return r.tx.QueryRow(ctx, query, pgx.QueryExecModeExec).Scan(&passes)
	})
	return !passes || (objection != nil && objection.Code == pgerrcode.NumericValueOutOfRange), err
}

// KeyRange returns the lowest and highest value of c. Both are 0 if there are
// no rows, or if the connected role cannot read them all.
func (r *Reader) KeyRange(ctx context.Context, c *Column) (lowest, highest int64, err error) {
	if !c.Table.Readable {
		return 0, 0, nil
	}
	query := fmt.Sprintf("SELECT coalesce(min(%[1]s), 0), coalesce(max(%[1]s), 0) FROM %[2]s", string(c.Name), string(c.Table.Name))
	objection, err := r.try(ctx, func() error {
		return r.tx.QueryRow(ctx, query, pgx.QueryExecModeExec).Scan(&lowest, &highest)
	})
	if objection != nil {
		err = objection
	}
	if err != nil {
		return 0, 0, fmt.Errorf("reading the keys of %s: %w", c.Table.Name, err)
	}
	return lowest, highest, nil
}

// Now returns the database's clock.
func (r *Reader) Now(ctx context.Context) (now time.Time, err error) {
	err = r.tx.QueryRow(ctx, "SELECT clock_timestamp()", pgx.QueryExecModeExec).Scan(&now)
	return now, err
}
