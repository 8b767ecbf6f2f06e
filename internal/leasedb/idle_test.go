package leasedb_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/idprovider"
	"github.com/pgsnow/pgsnow/internal/pg"
	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
	"github.com/pgsnow/pgsnow/migrations"
)

const claimIdle = `pgsnow.claim_idle(identity, oldest_library, 9e15::bigint, 'test', 100)`

func defaultSpace(t *testing.T) *pgxpool.Pool {
	t.Parallel()
	pool := pgtest.Pool(t)
	must.OK(t, migrations.Up(t.Context(), pool, migrations.Config{}))
	return pool
}

func TestClaimIdleGrantsWhatGrantRangeWould(t *testing.T) {
	pool := defaultSpace(t)
	// The worker's row, without its random token.
	const row = `SELECT (to_jsonb(w) - 'holder')::text || (holder IS NOT NULL) FROM pgsnow.worker AS w WHERE worker = 100`
	var nowMs, lo, hi, wantLo, wantHi int64
	var got, want string
	tx := must.Get(pool.Begin(t.Context()))
	defer tx.Rollback(t.Context())
	must.OK(t, tx.QueryRow(t.Context(), `SELECT now_us / 1000, lo, hi FROM pgsnow.space, `+claimIdle).Scan(&nowMs, &lo, &hi))
	must.OK(t, errors.Join(tx.QueryRow(t.Context(), row).Scan(&got), tx.Rollback(t.Context())))

	must.OK(t, pool.QueryRow(t.Context(), `SELECT lo, hi FROM pgsnow.space AS s, pgsnow.worker AS w, pgsnow.grant_range(w, s, $1, 'test') WHERE w.worker = 100`, nowMs).
		Scan(&wantLo, &wantHi))
	if want = pgtest.Value[string](t, pool, row); got != want || lo != wantLo || hi != wantHi {
		t.Errorf("claim_idle grants (%d, %d] and leaves %s; grant_range grants (%d, %d] and leaves %s", lo, hi, got, wantLo, wantHi, want)
	}
}

func TestClaimIdleGrantsOnlyInThePlainestCase(t *testing.T) {
	pool := defaultSpace(t)
	for name, c := range map[string]struct{ arrange, call string }{
		"the plainest case":       {},
		"a lapsed holder":         {arrange: `UPDATE pgsnow.worker SET holder = gen_random_uuid()`},
		"a mark ahead":            {arrange: `UPDATE pgsnow.worker SET reserved_until = pgsnow.now_ms() + 3600000`},
		"a fence":                 {arrange: `UPDATE pgsnow.space SET fence = pgsnow.now_ms() + 3600000`},
		"a fence that is due":     {arrange: `UPDATE pgsnow.space SET incarnation = 'earlier'`},
		"a worker outside":        {arrange: `UPDATE pgsnow.space SET first_worker = 101`},
		"a retired space":         {arrange: `SELECT pgsnow.retire(1, gen_random_uuid(), 'elsewhere')`},
		"an old snapshot":         {arrange: `SET TRANSACTION ISOLATION LEVEL REPEATABLE READ`},
		"an asynchronous commit":  {arrange: `SET LOCAL synchronous_commit = off`},
		"a quick worker":          {call: `pgsnow.claim_idle(identity, oldest_library, 9e15::bigint, 'test', 103)`},
		"another space":           {call: `pgsnow.claim_idle(gen_random_uuid(), oldest_library, 9e15::bigint, 'test', 100)`},
		"an outdated library":     {call: `pgsnow.claim_idle(identity, oldest_library - 1, 9e15::bigint, 'test', 100)`},
		"a clock that is too far": {call: `pgsnow.claim_idle(identity, oldest_library, pgsnow.now_ms() - 1, 'test', 100)`},
	} {
		want := 0
		if c.arrange+c.call == "" {
			want = 1
		}
		if c.call == "" {
			c.call = claimIdle
		}
		tx := must.Get(pool.Begin(t.Context()))
		var grants int
		_, err := tx.Exec(t.Context(), c.arrange)
		if err = errors.Join(err, tx.QueryRow(t.Context(), `SELECT count(*) FROM pgsnow.space, `+c.call).Scan(&grants), tx.Rollback(t.Context())); err != nil || grants != want {
			t.Errorf("%s: %d grants, %v", name, grants, err)
		}
	}
}

// An operator's command has locked the table space and is about to lock the table worker.
func TestShortCallsDoNotDeadlockWithAnOperator(t *testing.T) {
	pool := defaultSpace(t)
	tx := must.Get(pool.Begin(t.Context()))
	defer tx.Rollback(t.Context())
	must.Get(tx.Exec(t.Context(), `LOCK pgsnow.space IN EXCLUSIVE MODE`))
	pgtest.Exec(t, pool, `SELECT pgsnow.release('{100}', ARRAY[token], '{0}') FROM pgsnow.space, `+claimIdle)

	// Once the command has both, a claim waits for it, and then sees its fence.
	must.Get(tx.Exec(t.Context(), `SELECT pgsnow.fence()`))
	granted := make(chan error, 1)
	go func() {
		for err := error(nil); ; {
			if err = pool.QueryRow(context.Background(), `SELECT token FROM pgsnow.space, `+claimIdle).Scan(nil); pg.State(err) != "55P03" {
				granted <- err
				return
			}
		}
	}()
	must.Eventually(t, "the claim waits", func() bool {
		return pgtest.Value[bool](t, pool, `SELECT count(*) > 0 FROM pg_locks WHERE NOT granted AND relation = 'pgsnow.worker'::regclass`)
	})
	must.OK(t, tx.Commit(t.Context()))
	if err := <-granted; !errors.Is(err, pgx.ErrNoRows) {
		t.Errorf("the claim behind a fence returned %v", err)
	}
}

func TestShortJobMakesThreeCalls(t *testing.T) {
	pool := defaultSpace(t)
	role, roleURL := pgtest.Role(t, pool.Config().ConnString())
	pgtest.Exec(t, pool, `SELECT pgsnow.grant_minting($1)`, role)
	pgtest.Exec(t, pool, `CREATE OR REPLACE FUNCTION pgsnow.begin_grant() RETURNS void LANGUAGE plpgsql AS $$ BEGIN RAISE 'the long way'; END $$`)
	var sent traffic
	cfg := must.Get(pgxpool.ParseConfig(roleURL))
	cfg.ConnConfig.Tracer = &sent
	app := must.Get(pgxpool.NewWithConfig(t.Context(), cfg))
	defer app.Close()

	began := time.Now()
	ids := must.Get(idprovider.New(t.Context(), app, idprovider.Config{Timeout: patience}))
	id := must.Get(ids.Next(t.Context()))
	must.OK(t, ids.Close())
	if renewalDue := time.Since(began) > 3*time.Second; !renewalDue && sent != (traffic{trips: 3}) {
		t.Errorf("the settings, the claim and the release took %+v", sent)
	}
	for _, w := range must.Get(db.ReadWorkers(t.Context(), pool, "")) {
		if used := w.Number == ids.Layout().Worker(id); w.Held || used && !w.ReservedUntil.Equal(ids.Layout().Time(id)) {
			t.Errorf("%+v, after an ID at %s", w, ids.Layout().Time(id))
		}
	}

	pgtest.Exec(t, pool, `SELECT pgsnow.revoke_minting($1)`, role)
	if _, err := app.Exec(t.Context(), `SELECT FROM pgsnow.space, `+claimIdle); pg.State(err) != "42501" {
		t.Errorf("a role that may no longer mint got %v", err)
	}
}
