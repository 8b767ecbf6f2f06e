package takeover

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/snowflake"
)

// Backdate converts the table invoices, once. It gives each row that has no id one that carries its
// created_at. No other generator or job may ever use the worker.
func Backdate(ctx context.Context, pool *pgxpool.Pool, worker int) error {
	space, err := db.ReadSpace(ctx, pool, db.DefaultSchema)
	if err != nil {
		return err
	}
	if r := space.WorkerRange; r.First <= worker && worker <= r.Last {
		return fmt.Errorf("worker %d is in the ID space's range, %s: choose one outside it", worker, r)
	}
	backdater, err := snowflake.NewBackdater(space.Layout, worker)
	if err != nil {
		return err
	}
	// Every run passes every row, in the same order, and so repeats no ID of an earlier run's.
	for after := int64(0); ; {
		var numbers []int64
		var ids snowflake.IDs
		var created time.Time
		rows, _ := pool.Query(ctx, "SELECT number, created_at FROM invoices WHERE number > $1 ORDER BY number LIMIT 1000", after)
		_, err := pgx.ForEachRow(rows, []any{&after, &created}, func() error {
			id, err := backdater.Next(created)
			numbers, ids = append(numbers, after), append(ids, id)
			return err
		})
		if err != nil || len(ids) == 0 {
			return err
		}
		_, err = pool.Exec(ctx, `
			UPDATE invoices SET id = batch.id
			  FROM unnest($1::bigint[], $2::bigint[]) AS batch (number, id)
			 WHERE invoices.number = batch.number AND invoices.id IS NULL`, numbers, ids)
		if err != nil {
			return err
		}
	}
}
