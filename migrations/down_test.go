package migrations_test

import (
	"errors"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/idprovider"
	"github.com/pgsnow/pgsnow/internal/pg"
	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
	"github.com/pgsnow/pgsnow/migrations"
)

func downWhenFree(t *testing.T, pool *pgxpool.Pool, cfg migrations.Config) {
	t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(20 * time.Millisecond) {
		err := migrations.Down(t.Context(), pool, cfg)
		if !errors.Is(err, migrations.ErrInUse) || time.Now().After(deadline) {
			must.OK(t, err)
			return
		}
	}
}

func TestDownRefusesWhileAnIDCouldRepeat(t *testing.T) {
	t.Parallel()
	const hour = "pgsnow.now_ms() + 3600000"
	for name, prepare := range map[string]func(*testing.T, *pgxpool.Pool){
		"a holder": func(t *testing.T, pool *pgxpool.Pool) {
			p, err := idprovider.New(t.Context(), pool, idprovider.Config{Timeout: patience})
			must.OK(t, err)
			t.Cleanup(func() { must.OK(t, p.Close()) })
		},
		"a mark without a holder": func(t *testing.T, pool *pgxpool.Pool) {
			pgtest.Exec(t, pool, "UPDATE pgsnow.worker SET reserved_until = "+hour+" WHERE worker = 40")
		},
		"the mark of a dropped worker": func(t *testing.T, pool *pgxpool.Pool) {
			pgtest.Exec(t, pool, "UPDATE pgsnow.worker SET reserved_until = "+hour+" WHERE worker = 40; SELECT pgsnow.set_worker_range(50, 1023)")
		},
		"the fence": func(t *testing.T, pool *pgxpool.Pool) { pgtest.Exec(t, pool, "SELECT pgsnow.fence()") },
		"a restore that nobody has noticed": func(t *testing.T, pool *pgxpool.Pool) {
			pgtest.Exec(t, pool, "VACUUM FULL pgsnow.worker")
		},
		"the counter": func(t *testing.T, pool *pgxpool.Pool) {
			pgtest.Exec(t, pool, "SELECT setval('pgsnow.counter', pgsnow.min_id(now() + interval '1 hour'))")
		},
		"a default that uses it": func(t *testing.T, pool *pgxpool.Pool) {
			pgtest.Exec(t, pool, "CREATE TABLE orders (id bigint DEFAULT pgsnow.next_id())")
		},
	} {
		t.Run(name, func(t *testing.T) {
			pool := installed(t, migrations.Config{})
			prepare(t, pool)
			wantError(t, migrations.Down(t.Context(), pool, migrations.Config{}), migrations.ErrInUse)
			pgtest.Exec(t, pool, "SELECT pgsnow.next_id(), count(*) FROM pgsnow.worker_status") // all is still there
			wantVersion(t, pool, pg.LibraryVersion)
		})
	}
}

func TestDownThenUp(t *testing.T) {
	t.Parallel()
	pool := pgtest.Pool(t)
	cfg := migrations.Config{WorkerRange: db.WorkerRange{First: 1, Last: 2}}
	must.OK(t, migrations.Down(t.Context(), pool, cfg)) // nothing to remove
	wantError(t, migrations.Up(t.Context(), pool, migrations.Config{Grant: []string{"nobody"}}), db.ErrInvalidConfig)
	must.OK(t, migrations.Down(t.Context(), pool, cfg))
	if pgtest.Value[bool](t, pool, "SELECT to_regnamespace('pgsnow') IS NOT NULL") {
		t.Error("Down left the remains of a failed installation")
	}
	must.OK(t, migrations.Up(t.Context(), pool, cfg))
	before, err := db.ReadSpace(t.Context(), pool, "")
	must.OK(t, err)
	old := mintOne(t, pool, "")
	pgtest.Exec(t, pool, "CREATE TABLE pgsnow.mine (n int)")
	must.OK(t, migrations.Down(t.Context(), pool, cfg))
	if got := pgtest.Value[string](t, pool, `SELECT string_agg(pg_describe_object(classid, objid, 0), ',') FROM pg_depend
		WHERE refobjid = 'pgsnow'::regnamespace`); got != "table pgsnow.mine" {
		t.Errorf("left in the schema: %s", got)
	}
	must.OK(t, migrations.Up(t.Context(), pool, cfg))
	after, err := db.ReadSpace(t.Context(), pool, "")
	must.OK(t, err)
	if id := mintOne(t, pool, ""); id <= old || after.Identity == before.Identity {
		t.Errorf("after %d in space %s came %d in space %s", old, before.Identity, id, after.Identity)
	}
}
