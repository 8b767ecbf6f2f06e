package demo

import (
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/pgsnow/pgsnow/idprovider"
	"github.com/pgsnow/pgsnow/snowflake"
)

type order struct {
	ID      snowflake.ID
	Replica int
}

// orders is a repository as a service would write it.
type orders struct {
	pool  *pgxpool.Pool
	table string // quoted
}

func (r orders) createTable(ctx context.Context) error {
	_, err := r.pool.Exec(ctx, "CREATE TABLE "+r.table+" (id bigint PRIMARY KEY CHECK (id > 0), replica integer NOT NULL)")
	return err
}

// add stores n new orders and returns their keys.
func (r orders) add(ctx context.Context, ids *idprovider.Provider, replica, n int) (snowflake.IDs, error) {
	keys := make(snowflake.IDs, n)
	if err := ids.Fill(ctx, keys); err != nil {
		return nil, err
	}
	_, err := r.pool.Exec(ctx, "INSERT INTO "+r.table+" SELECT unnest($1::bigint[]), $2::integer", pgx.QueryExecModeExec, keys, replica)
	return keys, err
}

// after returns a page of orders; a zero cursor starts at the oldest.
func (r orders) after(ctx context.Context, cursor snowflake.ID, limit int) ([]order, error) {
	rows, _ := r.pool.Query(ctx, "SELECT id, replica FROM "+r.table+" WHERE id > $1 ORDER BY id LIMIT $2", pgx.QueryExecModeExec, cursor, limit)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[order]) // reports the query's error too
}
