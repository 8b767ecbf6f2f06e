package pgstore

import (
	"context"
	_ "embed"
	"strings"
	"text/template"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"

	"github.com/pgsnow/pgsnow/internal/pg"
	"github.com/pgsnow/pgsnow/rolling/internal/remote"
	"github.com/pgsnow/pgsnow/rolling/internal/rule"
	"github.com/pgsnow/pgsnow/scope"
)

//go:embed queries.sql
var queriesSQL string

// Writes are READ COMMITTED whatever the role's default, under which concurrent upserts would fail.
const (
	begin          = "BEGIN ISOLATION LEVEL READ COMMITTED"
	beginImpatient = begin + "; SET LOCAL lock_timeout = '500ms'"
)

// render returns the statements of queries.sql, by name.
func render(schema string) (map[string]string, error) {
	statements := map[string]string{}
	for _, query := range template.Must(template.New("").Parse(queriesSQL)).Templates() {
		var text strings.Builder
		if err := query.Execute(&text, pg.Ident(schema)); err != nil {
			return nil, err
		}
		statements[query.Name()] = strings.TrimSpace(text.String())
	}
	return statements, nil
}

// read runs a query in one round trip, and calls each for its rows.
func (b *base) read(ctx context.Context, query string, args []any, each func(pgx.Rows) error) error {
	ctx, cancel := context.WithTimeout(ctx, b.timeout)
	defer cancel()
	rows, err := b.pool.Query(ctx, b.sql[query], args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := each(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}

// transact runs do in a transaction that opens with the given statement.
func (b *base) transact(ctx context.Context, opening string, do func(context.Context, pgx.Tx) error) error {
	ctx, cancel := context.WithTimeout(ctx, b.timeout)
	defer cancel()
	return pgx.BeginTxFunc(ctx, b.pool, pgx.TxOptions{BeginQuery: opening}, func(tx pgx.Tx) error { return do(ctx, tx) })
}

// exec runs one statement in a transaction, and returns the rows that it changed.
func (b *base) exec(ctx context.Context, query string, args []any) (int64, error) {
	var n int64
	err := b.transact(ctx, begin, func(ctx context.Context, tx pgx.Tx) error {
		tag, err := tx.Exec(ctx, b.sql[query], args...)
		n = tag.RowsAffected()
		return err
	})
	if err != nil {
		return 0, err
	}
	return n, nil
}

// writeScopes writes batches in one transaction. That must not keep the rows of
// some scopes locked while it waits long for another's, so then it tries in halves.
func (b *base) writeScopes(ctx context.Context, batches []remote.Batch, write func(context.Context, pgx.Tx, []remote.Batch) error) error {
	do := func(ctx context.Context, tx pgx.Tx) error { return write(ctx, tx, batches) }
	if len(batches) == 1 {
		return b.transact(ctx, begin, do)
	}
	err := b.transact(ctx, beginImpatient, do)
	if pg.State(err) != pgerrcode.LockNotAvailable {
		return err
	}
	for _, half := range [][]remote.Batch{batches[:len(batches)/2], batches[len(batches)/2:]} {
		if err := b.writeScopes(ctx, half, write); err != nil {
			for i := range half {
				half[i].Fail(err)
			}
		}
	}
	return nil
}

// unprepared returns the arguments of a statement that leaves no state on its connection.
func unprepared(args ...any) []any { return append([]any{pgx.QueryExecModeExec}, args...) }

// scoped is unprepared with the app, group and namespace of s in front.
func scoped(s scope.Scope, args ...any) []any {
	app, namespace, group := rule.Names(s)
	return append(unprepared(app, group, namespace), args...)
}

// scopeColumns is scopes, as an array for each column.
type scopeColumns struct{ apps, groups, namespaces []string }

func (c *scopeColumns) add(s scope.Scope) {
	app, namespace, group := rule.Names(s)
	c.apps, c.groups, c.namespaces = append(c.apps, app), append(c.groups, group), append(c.namespaces, namespace)
}
