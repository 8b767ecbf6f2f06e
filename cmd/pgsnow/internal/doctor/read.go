package doctor

import (
	"context"
	_ "embed"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// Every read runs in a transaction that begins with begin.sql. That keeps it from writing, and
// it makes a pooler that splits reads from writes ask the primary.
//
//go:embed begin.sql
var beginSQL string

// toPrimary is for Pgpool-II, which would send even a transaction's reads to a standby.
const toPrimary = "/*NO LOAD BALANCE*/ "

// reading runs read in a transaction of its own.
func reading(ctx context.Context, pool *pgxpool.Pool, read func(pgx.Tx) error) error {
	return pgx.BeginTxFunc(ctx, pool, pgx.TxOptions{BeginQuery: beginSQL}, read)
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
