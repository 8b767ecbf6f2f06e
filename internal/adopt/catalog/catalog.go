// Package catalog reads what a migration must know about a user's tables: their
// columns, what depends on them, and the statements that drop and restore each
// dependent. It writes nothing.
package catalog

import (
	"context"
	"crypto/rand"
	"embed"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

//go:embed queries
var queries embed.FS

// ErrNoTable is returned by Named for a name that matches no relation.
var ErrNoTable = errors.New("no such table")

// OID identifies a row of a system catalog.
type OID = uint32

// A Reader is one read-only snapshot of the catalog. Every name that it returns
// has its schema, so that a statement means the same under any search_path.
type Reader struct {
	tx        pgx.Tx
	found     map[SQL]OID
	relations map[OID]*Relation
	prepared  map[string]string // the statement's name for a query's text
	calls     int               // of query
	started   bool              // the savepoint "unlocked" exists

	// Each of these is read whole, once, because the catalog has no index for it.
	referrers, targets map[ColumnID][]ColumnID
	publications       map[OID][]string
	citus              map[OID]bool
	sequenceCallers    []routineSource
	currvalDefaults    []ColumnID
}

// Open starts a Reader that knows the given relations by name. Each name is
// quoted SQL, and is looked up in the connection's own search_path.
func Open(ctx context.Context, pool *pgxpool.Pool, names ...SQL) (*Reader, error) {
	tx, err := pool.BeginTx(ctx, pgx.TxOptions{IsoLevel: pgx.RepeatableRead, AccessMode: pgx.ReadOnly})
	if err != nil {
		return nil, fmt.Errorf("reading the catalog: %w", err)
	}
	r := &Reader{tx: tx, found: map[SQL]OID{}, relations: map[OID]*Relation{}, prepared: map[string]string{}}
	if err := r.start(ctx, names); err != nil {
		return nil, r.Close(ctx, err)
	}
	return r, nil
}

func (r *Reader) start(ctx context.Context, names []SQL) error {
	for _, name := range names {
		oids, err := collect(ctx, r, pgx.RowTo[OID], "find", string(name))
		if err != nil {
			return err
		}
		if len(oids) > 0 {
			r.found[name] = oids[0]
		}
	}
	if _, err := collect(ctx, r, pgx.RowTo[string], "settings"); err != nil {
		return err
	}
	if _, err := r.tx.Exec(ctx, "SAVEPOINT unlocked"); err != nil {
		return err
	}
	r.started = true
	published, err := list[struct {
		Relation OID
		Name     string
	}](ctx, r, "publications")
	r.publications = map[OID][]string{}
	for _, p := range published {
		r.publications[p.Relation] = append(r.publications[p.Relation], p.Name)
	}
	if err != nil {
		return err
	}
	return r.readCitus(ctx)
}

func (r *Reader) readCitus(ctx context.Context) error {
	installed, err := collect(ctx, r, pgx.RowTo[bool], "has_citus")
	if err != nil || !installed[0] {
		return err
	}
	oids, err := collect(ctx, r, pgx.RowTo[OID], "citus_tables")
	r.citus = map[OID]bool{}
	for _, oid := range oids {
		r.citus[oid] = true
	}
	return err
}

// Tx returns the snapshot's transaction, for others who read the same catalog.
func (r *Reader) Tx() pgx.Tx { return r.tx }

// Close ends the snapshot. It takes the error that ended the work, if any, and
// returns it, with the locked tables named if a lock was the cause.
func (r *Reader) Close(ctx context.Context, cause error) error {
	cause = r.explainLock(ctx, cause)
	// A pooler gives the server's connection to others after the transaction, so its statements go first.
	for _, name := range r.prepared {
		if err := r.tx.Conn().Deallocate(ctx, name); err != nil {
			_ = r.tx.Conn().Close(ctx) // or it would return to the pool with them
			break
		}
	}
	_ = r.tx.Rollback(ctx) // nothing was written, and pgx discards a connection that fails here
	return cause
}

// Named returns the relation for one of the names given to Open.
func (r *Reader) Named(ctx context.Context, name SQL) (*Relation, error) {
	if r.found[name] == 0 {
		return nil, fmt.Errorf("%w: %s; give its schema if that is not in the search_path, and double quotes if it has capitals", ErrNoTable, name)
	}
	return r.Relation(ctx, r.found[name])
}

// Tables returns the user's tables.
func (r *Reader) Tables(ctx context.Context) ([]*Relation, error) {
	oids, err := collect(ctx, r, pgx.RowTo[OID], "tables")
	if err != nil {
		return nil, err
	}
	return r.relationsOf(ctx, oids)
}

// FilledViews returns the names of the materialized views that are filled.
func (r *Reader) FilledViews(ctx context.Context) ([]string, error) {
	return collect(ctx, r, pgx.RowTo[string], "filled_views")
}

// query prepares each text once, because most cost more to plan than to run.
func (r *Reader) query(ctx context.Context, text string, args ...any) (pgx.Rows, error) {
	// Printing a definition locks its table. Let go now and then, so as neither to hold up DDL nor to fill the lock table.
	if r.calls++; r.started && r.calls%100 == 0 {
		if err := r.unlock(ctx); err != nil {
			return nil, err
		}
	}
	name, ok := r.prepared[text]
	if !ok {
		name = "pgsnow_" + rand.Text()
		if _, err := r.tx.Prepare(ctx, name, text); err != nil {
			return nil, err
		}
		r.prepared[text] = name
	}
	return r.tx.Query(ctx, name, args...)
}

// collect runs one of the embedded queries.
func collect[T any](ctx context.Context, r *Reader, scan pgx.RowToFunc[T], query string, args ...any) (all []T, err error) {
	text, err := queries.ReadFile("queries/" + query + ".sql")
	if err != nil {
		return nil, err
	}
	rows, err := r.query(ctx, string(text), args...)
	if err == nil {
		all, err = pgx.CollectRows(rows, scan)
	}
	if err != nil {
		return nil, fmt.Errorf("reading the catalog (%s): %w", query, err)
	}
	return all, nil
}

// list runs a query whose columns are named after fields of T.
func list[T any](ctx context.Context, r *Reader, query string, args ...any) ([]T, error) {
	return collect(ctx, r, pgx.RowToStructByNameLax[T], query, args...)
}

// one is list for a query that describes one object.
func one[T any](ctx context.Context, r *Reader, query string, args ...any) (*T, error) {
	all, err := list[T](ctx, r, query, args...)
	if err != nil {
		return nil, err
	}
	if len(all) != 1 {
		return nil, fmt.Errorf("reading the catalog (%s): got %d rows, want 1; run again if the schema was changing", query, len(all))
	}
	return &all[0], nil
}
