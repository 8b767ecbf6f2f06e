package sqlgen_test

import (
	"testing"
	"time"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
	"github.com/pgsnow/pgsnow/internal/test/standby"
	"github.com/pgsnow/pgsnow/sqlgen"
)

const (
	pagesDone = "SELECT pages_done FROM pgsnow_t_progress WHERE step = 'backfill public.t'"
	manyPages = "CREATE TABLE t (id serial PRIMARY KEY); INSERT INTO t SELECT FROM generate_series(1, 5000)"
)

func TestOnlineBackfillPausesUntilToldOtherwise(t *testing.T) {
	t.Parallel()
	d := newDatabase(t)
	d.exec(manyPages)
	_, err := sqlgen.Adopt(t.Context(), d.pool, "t", sqlgen.AdoptConfig{Pause: time.Second})
	wantError(t, err, db.ErrInvalidConfig, "only an online migration")

	m := d.adopt("t", sqlgen.AdoptConfig{Online: true, Pause: time.Minute})
	done := m.start()
	d.await("SELECT wait_event = 'PgSleep' " + gooseBackend)
	if pages := d.count(pagesDone); pages != 1 {
		t.Errorf("it did %d pages before its first pause", pages)
	}
	d.exec("BEGIN; LOCK t NOWAIT; UPDATE pgsnow_t_progress SET pause = '0'; COMMIT") // a pause holds no lock
	d.kill(done)
	done = m.start()
	d.await("SELECT to_regclass('pgsnow_t_progress') IS NULL")
	must.OK(t, <-done)
}

func TestOnlineBackfillWaitsForAReplica(t *testing.T) {
	pgtest.Full(t)
	t.Parallel()
	pair := standby.NewPair(t)
	pool := pgtest.Connect(t, pair.Primary)
	d := &database{t: t, admin: pool, pool: pool}
	d.exec(manyPages)
	file, err := sqlgen.Widen(t.Context(), pool, []string{"t.id"}, sqlgen.WidenConfig{Online: true, MaxLag: 100 * time.Millisecond})
	must.OK(t, err)
	pair.Freeze(t)
	d.exec("CREATE SEQUENCE ticks")
	d.await("SELECT setval('ticks', 1) > 0 AND replay_lag > '100ms' FROM pg_stat_replication") // the standby reports when it gets WAL

	done := d.migration(file).start()
	d.await("SELECT remark LIKE 'waits for the replica%' FROM pgsnow_t_progress WHERE step = 'backfill public.t'")
	if filled := d.count("SELECT count(id_pgsnow) FROM t"); filled != 0 {
		t.Errorf("it filled %d rows while the replica lagged", filled)
	}
	pgtest.Exec(t, pgtest.Connect(t, pair.Standby), "SELECT pg_wal_replay_resume()")
	must.OK(t, <-done)
}
