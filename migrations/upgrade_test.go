package migrations_test

import (
	"context"
	"database/sql"
	"fmt"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/pressly/goose/v3"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/internal/pg"
	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
	"github.com/pgsnow/pgsnow/internal/test/released"
	"github.com/pgsnow/pgsnow/migrations"
)

// installedBy returns a database that a release's command has migrated with these flags.
func installedBy(t *testing.T, release *released.Release, flags ...string) *pgxpool.Pool {
	t.Helper()
	url := pgtest.URL(t)
	must.Get(release.Run(t, url, append([]string{"migrate"}, flags...)...))
	return pgtest.Connect(t, url)
}

func wantVersion(t *testing.T, pool *pgxpool.Pool, want int) db.Space {
	t.Helper()
	s := must.Get(db.ReadSpace(t.Context(), pool, ""))
	if recorded := pgtest.Value[int](t, pool, "SELECT max(version_id) FROM pgsnow.pgsnow_version"); s.Version != want || recorded != want {
		t.Fatalf("the schema is at version %d and records %d, want %d", s.Version, recorded, want)
	}
	return s
}

func TestEveryWayUpgrades(t *testing.T) {
	t.Parallel()
	released.Each(t, func(t *testing.T, release *released.Release) {
		settings := migrations.Config{Layout: layout(t, "javascript"), Horizon: time.Minute}
		for name, upgrade := range map[string]func(*pgxpool.Pool) error{
			"Up":      func(pool *pgxpool.Pool) error { return migrations.Up(t.Context(), pool, migrations.Config{}) },
			"Upgrade": func(pool *pgxpool.Pool) error { return migrations.Upgrade(t.Context(), pool, migrations.Config{}) },
			"a script": func(pool *pgxpool.Pool) error {
				_, err := pool.Exec(t.Context(), must.Get(migrations.UpgradeScript(settings, release.Schema)))
				return err
			},
		} {
			t.Run(name, func(t *testing.T) {
				pool := installedBy(t, release, "--layout", "javascript", "--horizon", "1m", "--worker-range", "5-60")
				before := mintOne(t, pool, "")
				must.OK(t, upgrade(pool))
				must.OK(t, upgrade(pool))
				if id := mintOne(t, pool, ""); id == before {
					t.Errorf("%d was minted again", id)
				}
				if s := wantVersion(t, pool, pg.LibraryVersion); !s.QuickWorkers || !s.Fence.IsZero() {
					t.Errorf("want quick workers and no fence; upgraded to %+v", s)
				}
				must.Get(release.Run(t, pool.Config().ConnString(), "migrate"))
				must.Get(release.Run(t, pool.Config().ConnString(), "next"))
			})
		}
	})
}

// A team's folder has a release's install file, and a step that upgrades.
func TestUpgradeStepAfterAReleasedFile(t *testing.T) {
	t.Parallel()
	released.Each(t, func(t *testing.T, release *released.Release) {
		url := pgtest.URL(t)
		pool := pgtest.Connect(t, url)
		handle := must.Get(sql.Open("pgx", url))
		defer handle.Close()
		files := fstest.MapFS{"00001_pgsnow.sql": {Data: []byte(must.Get(release.Run(t, url, "sql", "install")))}}
		host := must.Get(goose.NewProvider(goose.DialectPostgres, handle, files,
			goose.WithGoMigrations(migrations.UpgradeStep(2, migrations.Config{})), goose.WithDisableGlobalRegistry(true)))
		must.Get(host.Up(t.Context()))
		wantVersion(t, pool, pg.LibraryVersion)

		must.Get(host.Down(t.Context()))
		wantVersion(t, pool, pg.LibraryVersion)
		if _, err := host.Down(t.Context()); err == nil || !strings.Contains(err.Error(), "has been upgraded") {
			t.Errorf("the release's Down gave %v", err)
		}
		wantVersion(t, pool, pg.LibraryVersion)
		must.OK(t, migrations.Down(t.Context(), pool, migrations.Config{}))
	})
}

func TestStepOnAHandleWithOneConnection(t *testing.T) {
	pgtest.Full(t)
	t.Parallel()
	handle := must.Get(sql.Open("pgx", pgtest.URL(t)))
	defer handle.Close()
	handle.SetMaxOpenConns(1)
	host := must.Get(goose.NewProvider(goose.DialectPostgres, handle, nil,
		goose.WithGoMigrations(migrations.Step(1, migrations.Config{})), goose.WithDisableGlobalRegistry(true)))
	if _, err := host.Up(t.Context()); err == nil || !strings.Contains(err.Error(), "SetMaxOpenConns") && !strings.Contains(err.Error(), "max open connections") {
		t.Errorf("got %v, want an error that names the limit", err)
	}
}

func TestUpgradeScriptChecksWhatIsInstalled(t *testing.T) {
	t.Parallel()
	released.Each(t, func(t *testing.T, release *released.Release) {
		pool := installedBy(t, release)
		for _, other := range []migrations.Config{{Layout: layout(t, "twitter")}, {Horizon: time.Minute}, {Skew: time.Second}, {Schema: "elsewhere"}} {
			_, err := pool.Exec(t.Context(), must.Get(migrations.UpgradeScript(other, release.Schema)))
			if err == nil || !strings.Contains(err.Error(), "other settings") && !strings.Contains(err.Error(), "not installed") {
				t.Errorf("%+v: got %v", other, err)
			}
			wantVersion(t, pool, release.Schema)
		}
		for _, from := range []int{0, pg.LibraryVersion} {
			_, err := migrations.UpgradeScript(migrations.Config{}, from)
			wantError(t, err, db.ErrInvalidConfig, "no upgrade from version")
		}
	})
}

func TestUpLeavesASchemaThatStillServes(t *testing.T) {
	t.Parallel()
	released.Each(t, func(t *testing.T, release *released.Release) {
		owner := installedBy(t, release)
		url := owner.Config().ConnString()
		role, roleURL := pgtest.Role(t, url)
		cfg := migrations.Config{Grant: []string{role}}
		must.Get(release.Run(t, url, "migrate", "--grant", role))
		leaves := func(pool *pgxpool.Pool, upgradeFails error) {
			t.Helper()
			must.OK(t, migrations.Up(t.Context(), pool, cfg))
			if upgradeFails != nil {
				wantError(t, migrations.Upgrade(t.Context(), pool, cfg), upgradeFails)
			}
			wantVersion(t, owner, release.Schema)
		}

		minter := pgtest.Connect(t, roleURL)
		leaves(minter, db.ErrPermission)
		mintOne(t, minter, "")
		leaves(pgtest.Connect(t, url+"&default_transaction_read_only=on"), db.ErrReadOnly)

		dump := must.Get(owner.Begin(t.Context()))
		must.Get(dump.Exec(t.Context(), "LOCK pgsnow.space, pgsnow.worker IN ACCESS SHARE MODE"))
		leaves(owner, db.ErrBusy)
		must.OK(t, dump.Rollback(t.Context()))

		otherReplica := must.Get(owner.Begin(t.Context()))
		must.Get(otherReplica.Exec(t.Context(), "SELECT pg_advisory_xact_lock(1885827950, 0)"))
		brief, cancel := context.WithTimeout(t.Context(), patience/2) // an installer that queues waits for a minute
		defer cancel()
		must.OK(t, migrations.Up(brief, owner, migrations.Config{}))
		must.OK(t, otherReplica.Rollback(t.Context()))

		pgtest.Exec(t, owner, "CREATE PUBLICATION everything FOR ALL TABLES")
		leaves(owner, nil)
		must.OK(t, migrations.Upgrade(t.Context(), owner, cfg))
		wantVersion(t, owner, pg.LibraryVersion)
	})
}

func TestUpgradeKeepsTheOwnerAndTheMinters(t *testing.T) {
	t.Parallel()
	released.Each(t, func(t *testing.T, release *released.Release) {
		url := pgtest.URL(t)
		admin := pgtest.Connect(t, url)
		owner, ownerURL := pgtest.Role(t, url)
		minter, minterURL := pgtest.Role(t, url)
		stranger, _ := pgtest.Role(t, url)
		pgtest.Exec(t, admin, "CREATE SCHEMA pgsnow AUTHORIZATION "+owner)
		must.Get(release.Run(t, ownerURL, "migrate", "--grant", minter))
		pgtest.Exec(t, admin, "ALTER DEFAULT PRIVILEGES REVOKE EXECUTE ON FUNCTIONS FROM PUBLIC; ALTER DEFAULT PRIVILEGES GRANT EXECUTE ON FUNCTIONS TO "+stranger)
		must.OK(t, migrations.Up(t.Context(), admin, migrations.Config{}))

		if got := pgtest.Value[string](t, admin, `SELECT concat_ws(' ', bool_and(proowner = $1::text::regrole),
			bool_or(has_function_privilege($2, oid, 'EXECUTE')) FILTER (WHERE proname = 'claim_idle'),
			bool_or(has_function_privilege($2, oid, 'EXECUTE')) FILTER (WHERE proname = 'acquire_leases'),
			bool_or(has_function_privilege($3, oid, 'EXECUTE')) FILTER (WHERE proname IN ('acquire_leases', 'claim_idle')))
		FROM pg_proc WHERE pronamespace = 'pgsnow'::regnamespace`, owner, minter, stranger); got != "t t t f" {
			t.Errorf("the owner owns all, the minter may lease in both ways, the stranger may: %s", got)
		}
		minterPool := pgtest.Connect(t, minterURL)
		must.OK(t, migrations.Up(t.Context(), minterPool, migrations.Config{Grant: []string{minter}}))
		mintOne(t, minterPool, "")
		downWhenFree(t, pgtest.Connect(t, ownerURL), migrations.Config{})
	})
}

func TestVersionRowsThatDisagreeWithTheSchema(t *testing.T) {
	pgtest.Full(t)
	t.Parallel()
	t.Run("rows of version 1 loaded into version 2", func(t *testing.T) {
		pool := installed(t, migrations.Config{})
		pgtest.Exec(t, pool, "TRUNCATE pgsnow.space, pgsnow.worker, pgsnow.pgsnow_version")
		copyDatabase(t, installedBy(t, released.First), pool, "--data-only")
		must.OK(t, migrations.Up(t.Context(), pool, migrations.Config{}))
		wantVersion(t, pool, pg.LibraryVersion)
	})
	t.Run("a subscriber with the publisher's row, and a sequence that never advanced", func(t *testing.T) {
		pool := installedBy(t, released.First)
		pgtest.Exec(t, pool, "INSERT INTO pgsnow.pgsnow_version (version_id, is_applied) VALUES (2, true)")
		if s := must.Get(db.ReadSpace(t.Context(), pool, "")); s.Version != 1 {
			t.Errorf("version %d is reported without its DDL", s.Version)
		}
		pgtest.Exec(t, pool, "DELETE FROM pgsnow.pgsnow_version WHERE version_id = 2; ALTER TABLE pgsnow.pgsnow_version ALTER id RESTART")
		must.OK(t, migrations.Upgrade(t.Context(), pool, migrations.Config{}))
		wantVersion(t, pool, pg.LibraryVersion)
	})
}

func TestWhenQuickWorkersStart(t *testing.T) {
	pgtest.Full(t)
	t.Parallel()
	const restart = "VACUUM FULL pgsnow.worker"
	const grant = "SELECT FROM pgsnow.space, pgsnow.acquire(identity, 1, 9e15::bigint, 'test', '{}', '{}', %d, 0)"
	quick := func(pool *pgxpool.Pool) bool { return must.Get(db.ReadSpace(t.Context(), pool, "")).QuickWorkers }

	for _, cfg := range []migrations.Config{{NoQuickWorkers: true}, {Horizon: time.Second}, {WorkerRange: db.WorkerRange{First: 1, Last: 16}}} {
		pool := installed(t, cfg)
		pgtest.Exec(t, pool, restart)
		pgtest.Exec(t, pool, fmt.Sprintf(grant, 1))
		if quick(pool) {
			t.Errorf("they started with %+v", cfg)
		}
	}

	crowded := installedBy(t, released.First, "--worker-range", "0-16")
	pgtest.Exec(t, crowded, fmt.Sprintf(grant, 9))
	must.OK(t, migrations.Upgrade(t.Context(), crowded, migrations.Config{}))
	if quick(crowded) {
		t.Error("they started with over half of the workers held")
	}

	restored := installedBy(t, released.First)
	pgtest.Exec(t, restored, restart)
	must.OK(t, migrations.Upgrade(t.Context(), restored, migrations.Config{}))
	if s := wantVersion(t, restored, pg.LibraryVersion); s.QuickWorkers || !s.Fence.IsZero() {
		t.Errorf("the upgrade spent a fence that was due, or started quick workers before it: %+v", s)
	}
	pgtest.Exec(t, restored, fmt.Sprintf(grant, 1))
	if !pgtest.Value[bool](t, restored, "SELECT fence > 0 AND quick_fence IS NOT DISTINCT FROM fence FROM pgsnow.space") {
		t.Error("the first grant did not start them behind the ordinary fence")
	}
}

func TestUpWaitsForItsDatabase(t *testing.T) {
	t.Parallel()
	admin := pgtest.Pool(t)
	name := admin.Config().ConnConfig.Database + "_late"
	attempts := make(chan struct{}, 1000)
	pool := poolWith(t, admin.Config().ConnString(), func(cfg *pgxpool.Config) {
		cfg.ConnConfig.Database = name
		cfg.BeforeConnect = func(context.Context, *pgx.ConnConfig) error { attempts <- struct{}{}; return nil }
	})
	cfg := migrations.Config{WaitForDatabase: true}
	ended, cancel := context.WithCancel(t.Context())
	done := make(chan error)
	go func() { done <- migrations.Up(ended, pool, cfg) }()
	<-attempts
	<-attempts
	cancel()
	wantError(t, <-done, context.Canceled)

	go func() { done <- migrations.Up(t.Context(), pool, cfg) }()
	<-attempts
	pgtest.Exec(t, admin, "CREATE DATABASE "+name)
	must.OK(t, <-done)
	wantVersion(t, pool, pg.LibraryVersion)
}
