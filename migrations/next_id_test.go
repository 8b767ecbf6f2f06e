package migrations_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"golang.org/x/sync/errgroup"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/idprovider"
	"github.com/pgsnow/pgsnow/internal/pg"
	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
	"github.com/pgsnow/pgsnow/migrations"
	"github.com/pgsnow/pgsnow/snowflake"
)

func TestMillionRowsInOneStatement(t *testing.T) {
	pgtest.Full(t)
	t.Parallel()
	pool := installed(t, migrations.Config{})
	pgtest.Exec(t, pool, `CREATE UNLOGGED TABLE t (id bigint PRIMARY KEY DEFAULT pgsnow.next_id(), n int);
		INSERT INTO t (n) SELECT generate_series(1, 1000000)`)
	if got := pgtest.Value[string](t, pool, `SELECT concat_ws(' ', count(*), min(pgsnow.id_worker(id)), bool_and(id > before))
		FROM (SELECT id, lag(id) OVER (ORDER BY n) AS before FROM t) AS x`); got != "1000000 1023 t" {
		t.Errorf("rows, worker and whether they increase: %s", got)
	}
}

// Sessions mint at once, some rolling back and some cancelled, beside a Go provider.
func TestNextIDUnderConcurrency(t *testing.T) {
	t.Parallel()
	for _, name := range mintingLayouts {
		t.Run(name, func(t *testing.T) {
			l := layout(t, name)
			pool := poolWith(t, pgtest.URL(t), func(cfg *pgxpool.Config) { cfg.MaxConns = 8 })
			must.OK(t, migrations.Up(t.Context(), pool, migrations.Config{Layout: l, WorkerRange: db.WorkerRange{First: 2, Last: 3}}))
			began := time.Now() // before the start, since a slow reply makes a provider's clock lag
			p, err := idprovider.New(t.Context(), pool, idprovider.Config{})
			must.OK(t, err)
			defer p.Close()
			batch := min(l.MaxSequence()*2, 500)
			results := make([][]snowflake.ID, 7)
			var sessions errgroup.Group
			for s := range 6 {
				sessions.Go(func() error {
					for round := range 12 {
						ids, err := mintInSQL(t.Context(), pool, batch, round%3)
						if err != nil {
							return err
						}
						results[s] = append(results[s], ids...)
					}
					return nil
				})
			}
			results[6] = make([]snowflake.ID, 20*batch)
			must.OK(t, errors.Join(p.Fill(t.Context(), results[6]), sessions.Wait()))

			seen := map[snowflake.ID]bool{}
			for s, ids := range results {
				for i, id := range ids {
					if seen[id] || i > 0 && id <= ids[i-1] || l.Time(id).Before(began.Add(-time.Second)) || (l.Worker(id) == 3) != (s < 6) {
						t.Fatalf("session %d: ID %d (worker %d, %s) repeats, is out of order, stale or on the wrong worker", s, id, l.Worker(id), l.Time(id))
					}
					seen[id] = true
				}
			}
			if len(seen) < 6*8*batch {
				t.Errorf("only %d IDs", len(seen))
			}
		})
	}
}

// mintInSQL commits (way 0), rolls back (1) or is cancelled (2). It fails on an ID from the future.
func mintInSQL(ctx context.Context, pool *pgxpool.Pool, n, way int) ([]snowflake.ID, error) {
	tx, err := pool.Begin(ctx)
	if err != nil {
		return nil, err
	}
	defer tx.Rollback(ctx)
	if way == 2 {
		_, err := tx.Exec(ctx, "SET LOCAL statement_timeout = 7; SELECT count(pgsnow.next_id()) FROM (SELECT generate_series(1, 1e9::int)) AS x")
		if pg.State(err) != "57014" {
			return nil, fmt.Errorf("want a cancel, got %w", err)
		}
		return nil, nil
	}
	var ids snowflake.IDs
	var future bool
	if err := tx.QueryRow(ctx, `SELECT array_agg(id), bool_or(pgsnow.id_time(id) > clock)
		FROM (SELECT pgsnow.next_id() AS id, clock_timestamp() AS clock FROM generate_series(1, $1)) AS x`, n).Scan(&ids, &future); err != nil {
		return nil, err
	}
	if future {
		return nil, errors.New("an ID is dated after the clock")
	}
	if way == 0 {
		err = tx.Commit(ctx)
	}
	return ids, err
}

func TestNextIDWaitsForNoCommit(t *testing.T) {
	t.Parallel()
	pool := installed(t, migrations.Config{})
	open, err := pool.Begin(t.Context())
	must.OK(t, err)
	defer open.Rollback(t.Context())
	var first snowflake.ID
	var locks int
	must.OK(t, open.QueryRow(t.Context(), "SELECT pgsnow.next_id()").Scan(&first)) // the first call always catches up
	must.OK(t, open.QueryRow(t.Context(), "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()").Scan(&locks))
	if locks != 0 {
		t.Fatal("the open transaction still holds the lock")
	}
	pgtest.Exec(t, pool, "SELECT pg_sleep(0.02)")
	if second := pgtest.Value[snowflake.ID](t, pool, "SELECT pgsnow.next_id()"); second>>22 <= first>>22 {
		t.Errorf("%d did not catch up after %d", second, first)
	}
}

func TestNextIDHasEvenLowBitsAtLowRates(t *testing.T) {
	pgtest.Full(t)
	t.Parallel()
	for _, name := range []string{"default", "javascript"} {
		pool := installed(t, migrations.Config{Layout: layout(t, name)})
		// Putting the counter back stands for a long pause between calls.
		pgtest.Exec(t, pool, `CREATE TABLE t AS SELECT setval('pgsnow.counter', 0), pgsnow.next_id() AS id, pg_sleep(0.001)::text FROM generate_series(1, 640)`)
		if least := pgtest.Value[int](t, pool, `SELECT min((SELECT count(*) FROM t WHERE id % 16 = shard)) FROM generate_series(0, 15) AS shard`); least < 10 {
			t.Errorf("%s: one of 16 shards got %d of 640 IDs", name, least)
		}
	}
}

func TestNextIDHasEvenLowBitsAtItsBound(t *testing.T) {
	pgtest.Full(t)
	t.Parallel()
	pool := installed(t, migrations.Config{})
	pgtest.Exec(t, pool, `CREATE TABLE t AS
		SELECT setval('pgsnow.counter', pgsnow.min_id(clock_timestamp() - interval '10 ms') + n % 16), pgsnow.next_id() AS id, pg_sleep(0.001)::text
		  FROM generate_series(1, 640) AS n`)
	if most := pgtest.Value[int](t, pool, "SELECT count(*) FROM t GROUP BY id % 16 ORDER BY 1 DESC LIMIT 1"); most > 120 {
		t.Errorf("one of 16 shards got %d of 640 IDs", most)
	}
}

func TestNextIDFarAheadWarnsAndGoesOn(t *testing.T) {
	t.Parallel()
	var warnings atomic.Int64
	pool := poolWith(t, pgtest.URL(t), func(cfg *pgxpool.Config) {
		cfg.ConnConfig.OnNotice = func(_ *pgconn.PgConn, n *pgconn.Notice) {
			if strings.Contains(n.Message, "ahead of the clock") {
				warnings.Add(1)
			}
		}
	})
	must.OK(t, migrations.Up(t.Context(), pool, migrations.Config{}))
	ahead := pgtest.Value[snowflake.ID](t, pool, "SELECT setval('pgsnow.counter', pgsnow.min_id(now() + interval '8 hours'))")
	if n := pgtest.Value[int](t, pool, "SELECT count(DISTINCT id) FROM (SELECT pgsnow.next_id() AS id FROM generate_series(1, 10000)) AS x WHERE id > $1", ahead); n != 10000 {
		t.Errorf("%d distinct IDs above the counter, want 10000", n)
	}
	if n := warnings.Load(); n != 2 {
		t.Errorf("%d warnings, want one for each millisecond entered", n)
	}
}

func TestNextIDAtTheEndOfTheLayout(t *testing.T) {
	t.Parallel()
	pool := pgtest.Pool(t)
	l := snowflake.Layout{EpochMillis: time.Now().UnixMilli() - 1<<20 + 60_000, TickMillis: 1, TimeBits: 20, WorkerBits: 10, SequenceBits: 12}
	must.OK(t, migrations.Up(t.Context(), pool, migrations.Config{Layout: l}))
	pgtest.Exec(t, pool, "SELECT setval('pgsnow.counter', (1::bigint << 42) - (1 << 22) + 4094)")
	if last := pgtest.Value[snowflake.ID](t, pool, "SELECT pgsnow.next_id()"); last != 1<<42-1 {
		t.Fatalf("the last ID is %d", last)
	}
	if _, err := pool.Exec(t.Context(), "SELECT pgsnow.next_id()"); err == nil || !strings.Contains(err.Error(), l.End().UTC().Format(time.DateOnly)) {
		t.Errorf("got %v, want an error that names the end", err)
	}
}

// A statement has the worker in its plan. One that was planned before the range
// changed must not mint on a worker that is leased by now.
func TestNextIDFollowsARangeChangeInMidStatement(t *testing.T) {
	t.Parallel()
	pool := installed(t, migrations.Config{WorkerRange: db.WorkerRange{First: 1, Last: 5}})
	tx, err := pool.BeginTx(t.Context(), pgx.TxOptions{IsoLevel: pgx.RepeatableRead})
	must.OK(t, err)
	defer tx.Rollback(t.Context())
	_, err = tx.Exec(t.Context(), "DECLARE planned CURSOR FOR SELECT pgsnow.id_worker(pgsnow.next_id()) FROM generate_series(1, 50)")
	must.OK(t, err)
	must.OK(t, db.SetWorkerRange(t.Context(), pool, "", db.WorkerRange{First: 1, Last: 9}))
	pgtest.Exec(t, pool, "SELECT pgsnow.next_id()") // opens a millisecond, for the fast path to find
	rows, _ := tx.Query(t.Context(), "FETCH ALL FROM planned", pgx.QueryExecModeSimpleProtocol)
	workers, err := pgx.CollectRows(rows, pgx.RowTo[int])
	must.OK(t, err)
	if got := fmt.Sprint(workers); got != "["+strings.TrimSpace(strings.Repeat("9 ", 50))+"]" {
		t.Errorf("minted on workers %s, want only 9", got)
	}
	// That transaction now uses next_id(), so a further change must fail cleanly.
	if err := db.SetWorkerRange(t.Context(), pool, "", db.WorkerRange{First: 1, Last: 5}); !errors.Is(err, db.ErrBusy) {
		t.Errorf("got %v, want a refusal", err)
	}
}

func TestNextIDIssuesNothingFromTheGap(t *testing.T) {
	t.Parallel()
	pool := pgtest.Pool(t)
	for _, bits := range []int{0, 1, 2, 4, 5, 12} {
		l := snowflake.Layout{EpochMillis: snowflake.DefaultLayout().EpochMillis, TickMillis: 1, TimeBits: 41, WorkerBits: 4, SequenceBits: bits}
		schema := fmt.Sprint("bits", bits)
		must.OK(t, migrations.Up(t.Context(), pool, migrations.Config{Schema: schema, Layout: l}))
		// A counter that is hours ahead is never stale, so only the test for the gap sends a call on.
		ahead := time.Now().Add(8*time.Hour).UnixMilli() - l.EpochMillis
		for n := max(0, 1<<bits-20); n < 1<<bits+34; n++ {
			pgtest.Exec(t, pool, "SELECT setval($1::text::regclass, $2, false)", schema+".counter", ahead<<22+int64(n))
			id := pgtest.Value[snowflake.ID](t, pool, "SELECT "+schema+".next_id()")
			if movedOn := l.Time(id).UnixMilli()-l.EpochMillis > ahead; movedOn != (n >= 1<<bits) || !movedOn && l.Sequence(id) != n {
				t.Fatalf("%d sequence bits: the counter at %d gave sequence %d, in a later millisecond: %t", bits, n, l.Sequence(id), movedOn)
			}
		}
	}
}

func TestNextIDLagsBy10MillisecondsAtMost(t *testing.T) {
	t.Parallel()
	pool := installed(t, migrations.Config{})
	if lag := pgtest.Value[float64](t, pool, `SELECT max(extract(epoch FROM before - pgsnow.id_time(id)))::float8 * 1000
		FROM (SELECT clock_timestamp() AS before, pgsnow.next_id() AS id, pg_sleep(0.001) FROM generate_series(1, 300)) AS calls`); lag > 11 {
		t.Errorf("an ID's millisecond began %.1f ms before the call", lag)
	}
}
