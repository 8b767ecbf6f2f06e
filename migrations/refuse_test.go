package migrations_test

import (
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/idprovider"
	"github.com/pgsnow/pgsnow/internal/pg"
	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
	"github.com/pgsnow/pgsnow/internal/test/released"
	"github.com/pgsnow/pgsnow/migrations"
)

// PostgreSQL stands in for these servers, with the version that they report.
func TestDistributedServersAreRefused(t *testing.T) {
	pgtest.Full(t)
	t.Parallel()
	for name, version := range map[string]string{
		"YugabyteDB":  "PostgreSQL 15.2-YB-2025.1.0.0-b0 on x86_64-pc-linux-gnu",
		"CockroachDB": "CockroachDB CCL v25.2.0 (x86_64-pc-linux-gnu)",
	} {
		pool := installed(t, migrations.Config{})
		pgtest.Exec(t, pool, "CREATE OR REPLACE FUNCTION pg_catalog.version() RETURNS text LANGUAGE sql RETURN '"+version+"'")
		_, err := idprovider.New(t.Context(), pool, idprovider.Config{})
		wantError(t, err, db.ErrUnsupportedServer, name)
		cfg := migrations.Config{Schema: "second"}
		wantError(t, migrations.Up(t.Context(), pool, cfg), db.ErrUnsupportedServer, name)
		up, _, err := migrations.Script(cfg)
		must.OK(t, err)
		if _, err := pool.Exec(t.Context(), up); err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("the script gave %v", err)
		}
		if pgtest.Value[bool](t, pool, "SELECT to_regnamespace('second') IS NOT NULL") {
			t.Error("a refused installation left its schema")
		}
	}
}

func TestCachedCounterIsRefused(t *testing.T) {
	t.Parallel()
	pool := installed(t, migrations.Config{})
	pgtest.Exec(t, pool, "ALTER SEQUENCE pgsnow.counter CACHE 100")
	wantError(t, migrations.Up(t.Context(), pool, migrations.Config{}), db.ErrUnsupportedServer, "CACHE 1")
	_, err := idprovider.New(t.Context(), pool, idprovider.Config{})
	wantError(t, err, db.ErrUnsupportedServer, "CACHE 1")
	if _, err := pool.Exec(t.Context(), "SELECT pgsnow.next_id()"); err == nil || !strings.Contains(err.Error(), "CACHE 1") {
		t.Errorf("next_id() gave %v", err)
	}
}

func TestAdviceRepairsEmptiedTables(t *testing.T) {
	t.Parallel()
	cfg := ranged(32, 40)
	for version, install := range map[string]func(*testing.T) *pgxpool.Pool{
		"version 1": func(t *testing.T) *pgxpool.Pool {
			return installedBy(t, released.First, "--horizon", "1s", "--skew", "10ms", "--worker-range", "32-40")
		},
		"version 2": func(t *testing.T) *pgxpool.Pool {
			return installedBy(t, released.Second, "--horizon", "1s", "--skew", "10ms", "--worker-range", "32-40")
		},
		"the current version": func(t *testing.T) *pgxpool.Pool {
			pool := installed(t, ranged(2, 40))
			must.OK(t, db.SetWorkerRange(t.Context(), pool, "", cfg.WorkerRange))
			return pool
		},
	} {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			pool := install(t)
			for _, tables := range []string{"space", "worker", "space, pgsnow.worker, pgsnow.pgsnow_version"} {
				pgtest.Exec(t, pool, "TRUNCATE pgsnow."+tables+" RESTART IDENTITY")
				_, err := idprovider.New(t.Context(), pool, idprovider.Config{})
				first, _, _ := strings.Cut(tables, ",")
				wantError(t, err, db.ErrNotInstalled, first+" is empty")
				_, advice, _ := strings.Cut(err.Error(), " run ")
				advice, _, _ = strings.Cut(advice, " (SQLSTATE")

				reach := time.Now().Add(cfg.Horizon)
				pgtest.Exec(t, pool, advice)
				if at := layout(t, "default").Time(mintOne(t, pool, "")); !at.After(reach) {
					t.Errorf("after emptying %s, an ID at %s could meet a forgotten lease", tables, at)
				}
				if s := must.Get(db.ReadSpace(t.Context(), pool, "")); s.WorkerRange != cfg.WorkerRange {
					t.Errorf("after emptying %s, the range is %s", tables, s.WorkerRange)
				}
			}
			// The version table alone stops nothing, and Up refills it.
			pgtest.Exec(t, pool, "TRUNCATE pgsnow.pgsnow_version")
			mintOne(t, pool, "")
			must.OK(t, migrations.Up(t.Context(), pool, cfg))
			wantVersion(t, pool, pg.LibraryVersion)
		})
	}
}

func TestFenceMovesTheCounterPastOpenTransactions(t *testing.T) {
	t.Parallel()
	pool := installed(t, migrations.Config{})
	open := must.Get(pool.Begin(t.Context()))
	defer open.Rollback(t.Context())
	must.Get(open.Exec(t.Context(), "SELECT pgsnow.next_id()"))
	reach := time.Now().Add(2*time.Second - time.Millisecond)
	must.Get(db.Fence(t.Context(), pool, ""))
	if at := pgtest.Value[time.Time](t, pool, "SELECT pgsnow.id_time(pgsnow.next_id())"); at.Before(reach) {
		t.Errorf("next_id() is at %s, which a server with its clock ahead may have reached", at)
	}
	if !pgtest.Value[bool](t, pool, "SELECT quick_fence = fence FROM pgsnow.space") {
		t.Error("the quick workers were not fenced for a whole horizon")
	}
}
