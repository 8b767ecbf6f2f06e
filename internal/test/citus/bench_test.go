//go:build citus

package citus

import (
	"slices"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/pgsnow/pgsnow/idprovider"
	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
	"github.com/pgsnow/pgsnow/snowflake"
)

// BenchmarkCopy loads a distributed table through the coordinator, with each kind of key in turn.
// It reports the median of each round's time over that of bigserial in the same round.
func BenchmarkCopy(b *testing.B) {
	const rows = 200_000
	c := newPrepared(b, 2)
	pool := pgtest.Connect(b, c.url("owner"))
	provider := must.Get(idprovider.New(b.Context(), pool, idprovider.Config{}))
	defer provider.Close()

	tables := []string{"bigserial", "next_id", "fill"}
	for i, key := range []string{"bigserial", "bigint DEFAULT pgsnow.next_id()", "bigint"} {
		pgtest.Exec(b, pool, `CREATE TABLE `+tables[i]+` (id `+key+` PRIMARY KEY, tenant integer, note text); SELECT create_distributed_table('`+tables[i]+`', 'id')`)
	}
	load := func(table string) float64 {
		pgtest.Exec(b, pool, `TRUNCATE `+table)
		began := time.Now()
		columns, row := []string{"tenant", "note"}, func(i int) ([]any, error) { return []any{i, "an order"}, nil }
		if table == "fill" {
			ids := make([]snowflake.ID, rows)
			must.OK(b, provider.Fill(b.Context(), ids))
			columns, row = append(columns, "id"), func(i int) ([]any, error) { return []any{i, "an order", ids[i]}, nil }
		}
		must.Get(pool.CopyFrom(b.Context(), pgx.Identifier{table}, columns, pgx.CopyFromSlice(rows, row)))
		return time.Since(began).Seconds()
	}

	ratios := map[string][]float64{}
	for b.Loop() {
		took := map[string]float64{}
		for _, table := range tables {
			took[table] = load(table)
		}
		for table, seconds := range took {
			ratios[table] = append(ratios[table], seconds/took["bigserial"])
		}
		tables = append(tables[1:], tables[0]) // so that none always goes first
	}
	for _, table := range []string{"next_id", "fill"} {
		slices.Sort(ratios[table])
		b.ReportMetric(ratios[table][len(ratios[table])/2], table+"/bigserial")
	}
}
