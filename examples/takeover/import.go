package takeover

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/pgsnow/pgsnow/idprovider"
	"github.com/pgsnow/pgsnow/snowflake"
)

// Import adds a batch of a partner's invoices, given their numbers and times. Any number of
// imports may run at once, and one that failed may be run again.
func Import(ctx context.Context, pool *pgxpool.Pool, ids *idprovider.Provider, partner string, numbers []int64, created []time.Time) error {
	fresh := make(snowflake.IDs, len(numbers))
	if err := ids.Fill(ctx, fresh); err != nil {
		return err
	}
	_, err := pool.Exec(ctx, `
		INSERT INTO partner_invoices (partner, id, number, created_at)
		SELECT $1, * FROM unnest($2::bigint[], $3::bigint[], $4::timestamptz[])
		    ON CONFLICT (partner, number) DO NOTHING`, partner, fresh, numbers, created)
	return err
}
