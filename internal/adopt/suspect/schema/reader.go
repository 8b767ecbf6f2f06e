package schema

import (
	"context"
	"embed"
	"errors"
	"fmt"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

//go:embed queries
var queries embed.FS

// Query returns the text of queries/NAME.sql.
func Query(queries embed.FS, name string) string {
	text, err := queries.ReadFile("queries/" + name + ".sql")
	if err != nil {
		panic(err) // the names are constants
	}
	return string(text)
}

// A Reader runs the queries. It prepares no named statement, so that it works
// through a connection pooler.
type Reader struct {
	tx     pgx.Tx
	Unread map[string][]string // the objects that could not be read, by cause
}

// List runs a query of the catalog, whose columns are named after fields of T.
func List[T any](ctx context.Context, r *Reader, queries embed.FS, name string, args ...any) ([]*T, error) {
	rows, _ := r.tx.Query(ctx, Query(queries, name), append([]any{pgx.QueryExecModeDescribeExec}, args...)...) // CollectRows reports the error
	all, err := pgx.CollectRows(rows, pgx.RowToAddrOfStructByNameLax[T])
	if err != nil {
		return nil, fmt.Errorf("reading the catalog (%s): %w", name, err)
	}
	return all, nil
}

// Try reads one row that takes locks on the user's tables, within a time limit,
// and lets go of the locks. If the server refuses, it records the cause under
// the label and returns false.
func (r *Reader) Try(ctx context.Context, label, sql string, args []any, into ...any) (bool, error) {
	refusal, err := r.attempt(ctx, sql, args, into...)
	if refusal != nil {
		r.Skip(label, cause(refusal))
	}
	return refusal == nil && err == nil, err
}

// attempt is Try, but returns the server's refusal.
func (r *Reader) attempt(ctx context.Context, sql string, args []any, into ...any) (*pgconn.PgError, error) {
	if _, err := r.tx.Exec(ctx, "SAVEPOINT attempt;\n"+Query(queries, "limits")); err != nil {
		return nil, err
	}
	failure := r.tx.QueryRow(ctx, sql, append([]any{pgx.QueryExecModeExec}, args...)...).Scan(into...)
	refusal, refused := errors.AsType[*pgconn.PgError](failure)
	if failure != nil && (!refused || ctx.Err() != nil) {
		return nil, failure
	}
	if _, err := r.tx.Exec(ctx, "ROLLBACK TO attempt; RELEASE attempt"); err != nil {
		return nil, errors.Join(failure, err)
	}
	return refusal, nil
}

const noRight = "this role may not read them, or row security hides rows"

func cause(err *pgconn.PgError) string {
	switch err.Code {
	case pgerrcode.InsufficientPrivilege:
		return noRight
	case pgerrcode.LockNotAvailable:
		return "they were locked"
	case pgerrcode.QueryCanceled:
		return "reading took too long"
	}
	return err.Message
}

// Skip records why an object was not read.
func (r *Reader) Skip(label, cause string) { r.Unread[cause] = append(r.Unread[cause], label) }
