package suspect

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

func query(name string) string {
	text, err := queries.ReadFile("queries/" + name + ".sql")
	if err != nil {
		panic(err) // the names are constants
	}
	return string(text)
}

// A reader runs the queries. It prepares no named statement, so that it works
// through a connection pooler.
type reader struct {
	tx     pgx.Tx
	unread map[string][]string // the objects that could not be read, by cause
}

// list runs a query of the catalog, whose columns are named after fields of T.
func list[T any](ctx context.Context, r *reader, name string, args ...any) ([]*T, error) {
	rows, _ := r.tx.Query(ctx, query(name), append([]any{pgx.QueryExecModeDescribeExec}, args...)...) // CollectRows reports the error
	all, err := pgx.CollectRows(rows, pgx.RowToAddrOfStructByName[T])
	if err != nil {
		return nil, fmt.Errorf("reading the catalog (%s): %w", name, err)
	}
	return all, nil
}

// try reads one row that takes locks on the user's tables, within a time limit,
// and lets go of the locks. If the server refuses, it records the cause under
// the label and returns false.
func (r *reader) try(ctx context.Context, label, sql string, args []any, into ...any) (bool, error) {
	if _, err := r.tx.Exec(ctx, "SAVEPOINT attempt;\n"+query("limits")); err != nil {
		return false, err
	}
	failure := r.tx.QueryRow(ctx, sql, append([]any{pgx.QueryExecModeExec}, args...)...).Scan(into...)
	refusal, refused := errors.AsType[*pgconn.PgError](failure)
	if failure != nil && (!refused || ctx.Err() != nil) {
		return false, failure
	}
	if _, err := r.tx.Exec(ctx, "ROLLBACK TO attempt; RELEASE attempt"); err != nil {
		return false, errors.Join(failure, err)
	}
	if refused {
		r.skip(label, cause(refusal))
	}
	return !refused, nil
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

func (r *reader) skip(label, cause string) {
	if r.unread == nil {
		r.unread = map[string][]string{}
	}
	r.unread[cause] = append(r.unread[cause], label)
}
