package db_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
	"github.com/pgsnow/pgsnow/internal/test/released"
	"github.com/pgsnow/pgsnow/migrations"
)

// says reports whether any of a report's sentences holds the text.
func says(sentences []string, text string) bool {
	return slices.ContainsFunc(sentences, func(s string) bool { return strings.Contains(s, text) })
}

// usedLongAgo leaves a space as it is some time after its last provider has closed.
func usedLongAgo(t *testing.T, pool *pgxpool.Pool) {
	t.Helper()
	pgtest.Exec(t, pool, claimSQL)
	pgtest.Exec(t, pool, `SELECT pgsnow.release(ARRAY[worker], ARRAY[holder], '{0}') FROM pgsnow.worker WHERE holder IS NOT NULL`)
}

// In every case production is idle, as in a maintenance window.
func TestSwappedCutoverIsRefused(t *testing.T) {
	pgtest.Full(t)
	t.Parallel()
	shard := migrations.Config{WorkerRange: db.WorkerRange{First: 32, Last: 511}, Horizon: 100 * time.Millisecond}
	whole := migrations.Config{Horizon: shard.Horizon}

	t.Run("a new database that has never minted", func(t *testing.T) {
		t.Parallel()
		fresh := installedWith(t, shard)
		production := installedWith(t, shard)
		usedLongAgo(t, production)
		wantRefusal(t, fresh, production, db.ErrInvalidConfig, "swapped", fresh, production)

		inSQL := installedWith(t, shard)
		pgtest.Exec(t, inSQL, nextIDSQL)
		wantRefusal(t, fresh, inSQL, db.ErrInvalidConfig, "swapped", fresh, inSQL)
		must.Get(db.Fence(t.Context(), inSQL, "")) // which leaves the counter looking unused
		wantRefusal(t, fresh, inSQL, db.ErrInvalidConfig, "swapped", fresh, inSQL)
	})

	t.Run("a new database that was tried out", func(t *testing.T) {
		t.Parallel()
		production, tried := installedWith(t, shard), installedWith(t, whole)
		usedLongAgo(t, production)
		usedLongAgo(t, tried)
		wantRefusal(t, tried, production, db.ErrInvalidConfig, "not swapped", tried, production)

		report := cutover(t, production, tried)
		if !says(report.Steps, "from 32-1023 to 32-511") || !says(report.Steps, "identity") {
			t.Errorf("the right way round, the report is %q", report.Steps)
		}
	})

	t.Run("a copy from before the range was split", func(t *testing.T) {
		t.Parallel()
		production := installedWith(t, whole)
		stale := restored(t, production)
		must.OK(t, db.SetWorkerRange(t.Context(), production, "", db.WorkerRange{First: 512, Last: 1023}))
		usedLongAgo(t, production)
		wantRefusal(t, stale, production, db.ErrInvalidConfig, "not swapped", stale, production)
		pgtest.Exec(t, production, "VACUUM FULL pgsnow.worker") // counts as a restart
		wantRefusal(t, stale, production, db.ErrInvalidConfig, "not swapped", stale, production)

		// Where it is meant, the error's advice leads on.
		must.OK(t, db.SetWorkerRange(t.Context(), production, "", db.WorkerRange{First: 32, Last: 1023}))
		if report := cutover(t, stale, production); says(report.Steps, "change from") {
			t.Errorf("the range stays, and the report is %q", report.Steps)
		}
	})
}

func TestCutoverMeetsTwoHorizons(t *testing.T) {
	pgtest.Full(t)
	t.Parallel()
	short, long := installedWith(t, migrations.Config{}), installedWith(t, migrations.Config{Horizon: time.Minute})
	if report := cutover(t, short, long); !says(report.Steps, "keeps its horizon of 1m0s") {
		t.Errorf("the report is %q", report.Steps)
	}

	// The way back leads to a retired database. Wherever it is interrupted, that has the longer horizon first.
	for steps := int64(0); killedCutover(t, long, short, steps) != nil; steps++ {
		if must.Get(db.ReadSpace(t.Context(), long, "")).Retired && must.Get(db.ReadSpace(t.Context(), short, "")).Horizon != time.Minute {
			t.Fatalf("killed after %d steps, the old database is retired before the horizon is raised", steps)
		}
		if steps > 50 {
			t.Fatal("the cut-over never finishes")
		}
	}
	if s := must.Get(db.ReadSpace(t.Context(), short, "")); s.Retired || s.Horizon != time.Minute {
		t.Errorf("the space came back as %+v", s)
	}
	if report := cutover(t, short, installedWith(t, migrations.Config{})); !says(report.Steps, "from 30s to 1m0s") {
		t.Errorf("the report is %q", report.Steps)
	}
}

func installedBy(t *testing.T, release *released.Release, url string) *pgxpool.Pool {
	t.Helper()
	must.Get(release.Run(t, url, "migrate"))
	return pgtest.Connect(t, url)
}

func TestCutoverBetweenVersions(t *testing.T) {
	pgtest.Full(t)
	t.Parallel()
	first, second, today := installedBy(t, released.First, pgtest.URL(t)), installedBy(t, released.Second, pgtest.URL(t)), installedWith(t, migrations.Config{})
	wantRefusal(t, today, first, db.ErrSchemaTooOld, "pgsnow migrate", today)
	wantRefusal(t, first, today, db.ErrSchemaTooOld, "the old database", today)
	longer := installedWith(t, migrations.Config{Horizon: time.Minute})
	wantRefusal(t, longer, second, db.ErrSchemaTooOld, "cannot be raised", longer, second)

	// Each move must start above a mark that is an hour further ahead.
	from, to := second, today
	for _, command := range []string{"today's", "today's", released.Second.Name, released.Second.Name} {
		mark := pgtest.Value[int64](t, from, `UPDATE pgsnow.worker SET reserved_until = greatest(pgsnow.now_ms(), (SELECT fence FROM pgsnow.space)) + 3600000
			WHERE worker = 100 RETURNING reserved_until`)
		if command == released.Second.Name {
			must.Get(released.Second.Run(t, "", "cutover", "--from", from.Config().ConnString(), "--to", to.Config().ConnString()))
		} else {
			cutover(t, from, to)
		}
		if s := must.Get(db.ReadSpace(t.Context(), to, "")); s.Fence.UnixMilli() < mark || grants(t, from) || !grants(t, to) {
			t.Fatalf("%s command left version %d as %+v", command, s.Version, s)
		}
		from, to = to, from
	}
}
