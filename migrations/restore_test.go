package migrations_test

import (
	"bytes"
	"os/exec"
	"slices"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/idprovider"
	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
	"github.com/pgsnow/pgsnow/migrations"
)

// copyDatabase is pg_dump piped into psql, which goes on after an error.
func copyDatabase(t *testing.T, from, to *pgxpool.Pool, option string) {
	t.Helper()
	dump, err := exec.CommandContext(t.Context(), pgtest.Tool(t, "pg_dump"), option, "-d", from.Config().ConnString()).Output()
	must.OK(t, err)
	psql := exec.CommandContext(t.Context(), pgtest.Tool(t, "psql"), "-qX", "-d", to.Config().ConnString())
	psql.Stdin = bytes.NewReader(dump)
	must.OK(t, psql.Run())
}

func ranged(first, last int) migrations.Config {
	return migrations.Config{WorkerRange: db.WorkerRange{First: first, Last: last}, Horizon: time.Second, Skew: 10 * time.Millisecond}
}

// leased returns the workers that a provider gets when it asks for n.
func leased(t *testing.T, pool *pgxpool.Pool, n int) []int {
	t.Helper()
	p, err := idprovider.New(t.Context(), pool, idprovider.Config{Workers: n})
	must.OK(t, err)
	defer p.Close()
	return p.Stats().Workers
}

func TestAnotherRegionsWorkerRowsAreNotLeased(t *testing.T) {
	pgtest.Full(t)
	t.Parallel()
	eu, us := installed(t, ranged(10, 20)), installed(t, ranged(30, 32))
	copyDatabase(t, eu, us, "--data-only")
	if n := pgtest.Value[int](t, us, "SELECT count(*) FROM pgsnow.worker"); n != 12 {
		t.Fatalf("%d worker rows, want those of both", n)
	}
	if got := leased(t, us, 2); !slices.Equal(got, []int{30, 31}) {
		t.Errorf("leased %v", got)
	}
	// When the range later takes them in, they start late like any added worker.
	start := time.Now().Add(time.Second)
	must.OK(t, db.SetWorkerRange(t.Context(), us, "", db.WorkerRange{First: 19, Last: 32}))
	if !pgtest.Value[bool](t, us, "SELECT reserved_until > $1 FROM pgsnow.worker_status WHERE worker = 19", start) {
		t.Error("worker 19 kept the other region's mark")
	}
}

func TestRowsLoadedIntoAnotherInstallation(t *testing.T) {
	pgtest.Full(t)
	t.Parallel()
	const empty = "TRUNCATE pgsnow.space, pgsnow.worker, pgsnow.pgsnow_version"
	source, target := installed(t, ranged(32, 34)), installed(t, ranged(32, 33))
	pgtest.Exec(t, target, empty)
	copyDatabase(t, source, target, "--data-only")
	if got := leased(t, target, 2); !slices.Equal(got, []int{32}) {
		t.Errorf("leased %v, while next_id() is on 33", got)
	}
	must.OK(t, db.SetWorkerRange(t.Context(), target, "", db.WorkerRange{First: 32, Last: 34}))
	if w := pgtest.Value[int](t, target, "SELECT pgsnow.id_worker(pgsnow.next_id())"); w != 34 {
		t.Errorf("next_id() is on %d after the range was set again", w)
	}

	other := installed(t, migrations.Config{Layout: layout(t, "twitter")})
	pgtest.Exec(t, other, empty)
	copyDatabase(t, source, other, "--data-only")
	_, err := db.ReadSpace(t.Context(), other, "")
	wantError(t, err, db.ErrNotInstalled, "empty") // the settings of another layout were refused
}

func TestRestoreWithoutRows(t *testing.T) {
	pgtest.Full(t)
	t.Parallel()
	cfg, pool := ranged(32, 40), pgtest.Pool(t)
	copyDatabase(t, installed(t, cfg), pool, "--schema-only")
	_, err := idprovider.New(t.Context(), pool, idprovider.Config{})
	wantError(t, err, db.ErrNotInstalled, "initialize()")
	wantError(t, migrations.Up(t.Context(), pool, cfg), db.ErrInvalidConfig, "initialize()")

	fence := time.Now().Add(cfg.Horizon)
	pgtest.Exec(t, pool, "SELECT pgsnow.initialize(); SELECT pgsnow.initialize()")
	must.OK(t, migrations.Up(t.Context(), pool, cfg))
	if at := layout(t, "default").Time(mintOne(t, pool, "")); !at.After(fence) {
		t.Errorf("an ID at %s could meet the source's leases", at)
	}
}
