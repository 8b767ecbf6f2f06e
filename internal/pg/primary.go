package pg

import (
	"context"
	"database/sql"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// Poolers such as PgDog and pgcat send a lone SELECT to a standby, which may lag, and a
// transaction to the primary. So every read whose answer matters runs in a transaction.
// That must not be declared READ ONLY, or it goes to a standby too. A standby that is
// named directly accepts such a transaction as well.

// OnPrimary returns a Querier that runs each query in a transaction of its own, and rolls it back.
func OnPrimary(pool *pgxpool.Pool) Querier { return onPrimary{pool} }

type onPrimary struct{ pool *pgxpool.Pool }

func (p onPrimary) QueryRow(ctx context.Context, query string, args ...any) pgx.Row {
	return rowFunc(func(dest ...any) error {
		tx, err := p.pool.Begin(ctx)
		if err != nil {
			return err
		}
		defer tx.Rollback(ctx)
		return tx.QueryRow(ctx, query, args...).Scan(dest...)
	})
}

// SQLQuerier is a database/sql handle, connection or transaction.
type SQLQuerier interface {
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
}

// RowOnPrimary is [OnPrimary] for database/sql. Where q is a transaction, the query runs in that.
func RowOnPrimary(ctx context.Context, q SQLQuerier, query string, args ...any) pgx.Row {
	handle, canBegin := q.(interface {
		BeginTx(context.Context, *sql.TxOptions) (*sql.Tx, error)
	})
	if !canBegin {
		return q.QueryRowContext(ctx, query, args...)
	}
	return rowFunc(func(dest ...any) error {
		tx, err := handle.BeginTx(ctx, nil)
		if err != nil {
			return err
		}
		defer tx.Rollback()
		return tx.QueryRowContext(ctx, query, args...).Scan(dest...)
	})
}

// rowFunc is a row whose query runs when it is scanned.
type rowFunc func(dest ...any) error

func (f rowFunc) Scan(dest ...any) error { return f(dest...) }
