package takeover

import (
	"sync"
	"testing"
	"time"

	"github.com/pgsnow/pgsnow/idprovider"
	"github.com/pgsnow/pgsnow/pgsnowtest"
	"github.com/pgsnow/pgsnow/snowflake"
)

const partnerInvoices = `
CREATE TABLE partner_invoices (
  id         bigint PRIMARY KEY,
  partner    text NOT NULL,
  number     bigint NOT NULL,
  created_at timestamptz NOT NULL,
  UNIQUE (partner, number)
);`

// Two partners date their invoices at the same midnights, and each batch is sent twice.
func TestImport(t *testing.T) {
	t.Parallel()
	ctx, pool := t.Context(), pgsnowtest.New(t, pgsnowtest.Config{}).Pool
	_, err := pool.Exec(ctx, partnerInvoices)
	must(t, err)
	midnight := time.Date(2024, 5, 1, 0, 0, 0, 0, time.UTC)
	var numbers []int64
	var created []time.Time
	for n := range 500 {
		numbers, created = append(numbers, int64(n)), append(created, midnight.AddDate(0, 0, n/100))
	}

	var imports sync.WaitGroup
	for _, partner := range []string{"north", "south", "north", "south"} {
		ids, err := idprovider.New(ctx, pool, idprovider.Config{Timeout: time.Minute})
		must(t, err)
		defer ids.Close()
		imports.Go(func() {
			if err := Import(ctx, pool, ids, partner, numbers, created); err != nil {
				t.Error(err)
			}
		})
	}
	imports.Wait()
	var rows, dated int
	must(t, pool.QueryRow(ctx, "SELECT count(*), count(*) FILTER (WHERE created_at = $1) FROM partner_invoices", midnight).Scan(&rows, &dated))
	if rows != 1000 || dated != 200 {
		t.Errorf("%d rows, %d of them from the first day; want 1000 and 200", rows, dated)
	}

	// This is the collision that the guide warns of.
	var backdated [2]snowflake.ID
	for i := range backdated {
		backdater, err := snowflake.NewBackdater(snowflake.DefaultLayout(), 7)
		must(t, err)
		backdated[i], err = backdater.Next(midnight)
		must(t, err)
	}
	if backdated[0] != backdated[1] {
		t.Errorf("two jobs on one worker got %v", backdated)
	}
}
