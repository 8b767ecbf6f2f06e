package standby_test

import (
	"os"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/pgsnow/pgsnow/internal/pg"
	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
	"github.com/pgsnow/pgsnow/internal/test/standby"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

func TestPoolerSendsLoneReadsToTheStandby(t *testing.T) {
	pair := standby.NewPair(t)
	pair.Freeze(t)
	pool := pgtest.Connect(t, pair.Pooler(t)+"&pool_max_conns=1")
	pgtest.Exec(t, pool, `CREATE TABLE later ()`)

	const stale = "-- a comment\nSELECT to_regclass('later') IS NULL"
	check := func(how string, q pg.Querier, want bool) {
		t.Helper()
		var got bool
		if err := q.QueryRow(t.Context(), stale).Scan(&got); got != want || err != nil {
			t.Errorf("%s: stale is %t, %v", how, got, err)
		}
	}
	check("alone", pool, true)
	check("in a transaction", pg.OnPrimary(pool), false)
	must.OK(t, pgx.BeginTxFunc(t.Context(), pool, pgx.TxOptions{AccessMode: pgx.ReadOnly}, func(tx pgx.Tx) error {
		check("in a read-only transaction", tx, true)
		return nil
	}))
}
