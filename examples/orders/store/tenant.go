package store

import (
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// AsTenant runs work in a transaction that can read and write only one
// organisation's orders. Both settings end with the transaction.
func AsTenant[T any](ctx context.Context, pool *pgxpool.Pool, org OrgID, work func(*Queries) (T, error)) (result T, err error) {
	err = pgx.BeginFunc(ctx, pool, func(tx pgx.Tx) error {
		_, err := tx.Exec(ctx, "SELECT set_config('role', 'orders_tenant', true), set_config('app.tenant', $1, true)", org)
		if err == nil {
			result, err = work(New(tx))
		}
		return err
	})
	return result, err
}
