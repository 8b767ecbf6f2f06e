package pgstore_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/pgsnow/pgsnow/internal/migrate"
	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
	"github.com/pgsnow/pgsnow/internal/test/released"
	"github.com/pgsnow/pgsnow/rolling"
	"github.com/pgsnow/pgsnow/rolling/internal/storetest"
	"github.com/pgsnow/pgsnow/rolling/pgstore"
)

const documentedGrant = "GRANT USAGE ON SCHEMA pgsnow_rolling TO %[1]s; GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA pgsnow_rolling TO %[1]s"

func expectVersion(t *testing.T, pool *pgxpool.Pool, want int) {
	t.Helper()
	if got := pgtest.Value[int](t, pool, "SELECT max(version_id) FROM pgsnow_rolling.rolling_version"); got != want {
		t.Errorf("the schema is at version %d, want %d", got, want)
	}
}

func TestBesideEachRelease(t *testing.T) {
	t.Parallel()
	released.Each(t, deployBeside)
}

func deployBeside(t *testing.T, release *released.Release) {
	installs := map[*released.Release]int{released.First: 1, released.Second: 2}
	for i, kind := range []string{"pgstore.Exact", "pgstore.Sketch"} {
		for role, version := range map[string]int{"User": installs[release], "Owner": 2} {
			t.Run(kind+"/"+role, func(t *testing.T) {
				url := pgtest.URL(t)
				owner := pgtest.Connect(t, url)
				storetest.Deploy(t, release, storetest.Subject{
					Accuracy: []rolling.Accuracy{rolling.Exact, rolling.Estimated}[i],
					New: func(t *testing.T, p rolling.Policy) (rolling.Store, error) {
						pool, cfg := owner, pgstore.Config{Policy: p}
						if role == "User" {
							name, roleURL := pgtest.Role(t, url)
							pgtest.Exec(t, owner, fmt.Sprintf(documentedGrant, name))
							pool = pgtest.Connect(t, roleURL)
						}
						return both(pool, cfg)[i], pgstore.Up(t.Context(), pool, cfg)
					},
				}, kind, url)
				expectVersion(t, owner, version)
				storetest.Released(t, release, storetest.NewClock(), kind, url) // it can still start
			})
		}
	}
}

func TestUpgradeServesTheRolesThereAre(t *testing.T) {
	t.Parallel()
	url := restore(t, "testdata/version1.sql")
	admin := pgtest.Connect(t, url)
	owner, ownerURL := pgtest.Role(t, url)
	writer, writerURL := pgtest.Role(t, url)
	reader, readerURL := pgtest.Role(t, url)
	pgtest.Exec(t, admin, fmt.Sprintf(documentedGrant+`;
		GRANT USAGE ON SCHEMA pgsnow_rolling TO %[2]s; GRANT SELECT ON pgsnow_rolling.rolling_id TO %[2]s;
		ALTER SCHEMA pgsnow_rolling OWNER TO %[3]s; ALTER TABLE pgsnow_rolling.rolling_version OWNER TO %[3]s;
		ALTER TABLE pgsnow_rolling.rolling_id OWNER TO %[3]s; ALTER TABLE pgsnow_rolling.rolling_sketch OWNER TO %[3]s`, writer, reader, owner))
	daily := must.Get(pgstore.NewExact(pgtest.Connect(t, writerURL), pgstore.Config{}))
	weekly := must.Get(pgstore.NewExact(pgtest.Connect(t, readerURL), pgstore.Config{Policy: rolling.Policy{Retention: 7 * 24 * time.Hour}}))
	for _, want := range []rolling.Accuracy{rolling.Exact, rolling.Partial} { // they notice the upgrade as they run
		storetest.Add(t, daily, home, rolling.Event{})
		if got := storetest.Count(t, weekly, home, 48*time.Hour); got.Count != 1 || got.Accuracy != want {
			t.Errorf("got %v, want 1 (%v)", got, want)
		}
		up(t, admin, pgstore.Config{})
	}
	must.OK(t, pgstore.Down(t.Context(), pgtest.Connect(t, ownerURL), pgstore.Config{}))
}

func TestUpLeavesWhatItShouldNotUpgrade(t *testing.T) {
	t.Parallel()
	url := restore(t, "testdata/version1.sql")
	pool := pgtest.Connect(t, url)
	up(t, pgtest.Connect(t, url+"&default_transaction_read_only=on"), pgstore.Config{})
	expectVersion(t, pool, 1)
	pgtest.Exec(t, pool, "CREATE PUBLICATION everything FOR ALL TABLES")
	up(t, pool, pgstore.Config{})
	expectVersion(t, pool, 1)
	pgtest.Exec(t, pool, "DROP PUBLICATION everything")
	up(t, pool, pgstore.Config{})
	expectVersion(t, pool, 2)
}

func TestReleasedMigrationsNeverChange(t *testing.T) {
	t.Parallel()
	set := migrate.Set[struct{}]{Schema: "pgsnow_rolling", VersionTable: "rolling_version", Files: os.DirFS("migrations")}
	steps := must.Get(set.Steps())
	for i, want := range []string{
		"b2060dcd1dae4203d7ca1376f7b0f8a35178998bd3beacbff4aa64938e8ee427",
		"0dee491cc2ee454254c168a9b94e10ed8fca0ab21f317babbbbaa5d909a7d98c",
	} {
		if got := fmt.Sprintf("%x", sha256.Sum256([]byte(steps[i].Up+steps[i].Down))); got != want {
			t.Errorf("migration %d renders with the SHA-256 %s:\n%s%s", i+1, got, steps[i].Up, steps[i].Down)
		}
	}
}
