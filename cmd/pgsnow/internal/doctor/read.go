package doctor

import (
	"context"
	_ "embed"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

//go:embed settings.sql
var settingsSQL string

// toPrimary is for Pgpool-II, which can be set to send even a transaction's reads to a standby.
const toPrimary = "/*NO LOAD BALANCE*/ "

// beginner is a pool or a connection.
type beginner interface {
	BeginTx(context.Context, pgx.TxOptions) (pgx.Tx, error)
}

// begin starts a transaction that cannot write. Every read runs in one, because poolers that split
// reads from writes send a transaction to the primary. They would send BEGIN READ ONLY to a standby, and
// Pgpool-II loses track of a BEGIN that comes with other statements. So the settings follow separately.
func begin(ctx context.Context, b beginner) (pgx.Tx, error) {
	tx, err := b.BeginTx(ctx, pgx.TxOptions{IsoLevel: pgx.ReadCommitted})
	if err != nil {
		return nil, err
	}
	if _, err := tx.Exec(ctx, settingsSQL); err != nil {
		_ = tx.Rollback(ctx) // the first error is the cause
		return nil, err
	}
	return tx, nil
}

// reading runs read in a transaction of its own.
func reading(ctx context.Context, b beginner, read func(pgx.Tx) error) error {
	tx, err := begin(ctx, b)
	if err != nil {
		return err
	}
	defer tx.Rollback(ctx)
	return read(tx)
}

// rowsOf returns the rows of a statement.
func rowsOf[T any](ctx context.Context, tx pgx.Tx, scan pgx.RowToFunc[T], sql string, args ...any) ([]T, error) {
	rows, _ := tx.Query(ctx, toPrimary+sql, append([]any{pgx.QueryExecModeExec}, args...)...) // CollectRows reports the error
	return pgx.CollectRows(rows, scan)
}

// rowOf returns the first row of a statement.
func rowOf(ctx context.Context, tx pgx.Tx, sql string, args ...any) pgx.Row {
	return tx.QueryRow(ctx, toPrimary+sql, append([]any{pgx.QueryExecModeExec}, args...)...)
}

// query is rowsOf in a transaction of its own.
func query[T any](ctx context.Context, pool *pgxpool.Pool, scan pgx.RowToFunc[T], sql string, args ...any) (result []T, err error) {
	err = reading(ctx, pool, func(tx pgx.Tx) error {
		result, err = rowsOf(ctx, tx, scan, sql, args...)
		return err
	})
	return result, err
}

// value reads one value, in a transaction of its own.
func value[T any](ctx context.Context, e *exam, sql string, args ...any) (v T, err error) {
	err = reading(ctx, e.pool, func(tx pgx.Tx) error { return rowOf(ctx, tx, sql, args...).Scan(&v) })
	return v, err
}
