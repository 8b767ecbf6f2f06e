// Package pgsnowtest gives a test a migrated PostgreSQL database of its own
// and a provider, in one call.
//
// The first call in a test binary starts a container with testcontainers, and
// the others share it. The container removes itself when the binary ends, in
// whatever way, so a package needs no TestMain.
//
// Three variables change what happens:
//
//   - PGSNOW_TEST_IMAGE names the image, which must behave like the official
//     one. By default an image is built from the installed PostgreSQL on Linux;
//     without one, it is postgres:17.
//   - PGSNOW_TEST_NO_SKIP=1 fails a test that finds no container engine. By
//     default the test skips.
//   - DOCKER_HOST, and the other settings of testcontainers, choose the engine.
//
// A unit test that needs only IDs is better served by [idprovider.NewFake].
package pgsnowtest

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/pgsnow/pgsnow/idprovider"
	"github.com/pgsnow/pgsnow/internal/pg"
	"github.com/pgsnow/pgsnow/internal/pgimage"
	"github.com/pgsnow/pgsnow/migrations"
)

// patience bounds each step. It is long, for the sake of loaded machines.
const patience = 2 * time.Minute

// Config adjusts [New]. The zero value works.
type Config struct {
	// Migrate runs the application's own migrations on the empty database, as a
	// deploy would. They may install the ID space, with any settings, and must
	// if they use its functions. If they do not, New installs it afterwards.
	// The context ends after two minutes.
	Migrate func(ctx context.Context, pool *pgxpool.Pool) error
	// Provider configures the provider. Its Logger defaults to the test's output.
	Provider idprovider.Config
}

// Database is one test's database. Everything in it ends with the test.
type Database struct {
	// URL connects as a superuser, for other drivers and other processes.
	URL string
	// Pool is connected to URL.
	Pool *pgxpool.Pool
	// IDs mints from the database's ID space.
	IDs *idprovider.Provider
}

// New creates and migrates a database and starts a provider on it. It is safe
// in parallel tests. It skips the test if no container engine answers, and
// fails it on any other error.
func New(t testing.TB, cfg Config) *Database {
	t.Helper()
	srv, err := sharedServer()
	if errors.Is(err, pgimage.ErrNoEngine) && os.Getenv("PGSNOW_TEST_NO_SKIP") != "1" {
		t.Skipf("pgsnowtest: %v", err)
	}
	must(t, "start PostgreSQL", err)

	// The database is migrated, not copied from a template: a copy is a new
	// incarnation of the ID space, whose first provider would wait on a fence.
	url, drop, err := srv.createDatabase()
	must(t, "create a database", err)
	t.Cleanup(func() { report(t, "drop the database", drop()) })

	pool, err := pgxpool.New(context.Background(), url)
	must(t, "open a pool", err)
	t.Cleanup(func() { report(t, "close the pool", closePool(pool)) })

	if cfg.Migrate != nil {
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		err := cfg.Migrate(ctx, pool)
		if pg.State(err) == "3F000" { // no such schema
			t.Log("pgsnowtest: Config.Migrate gets an empty database; if it needs the ID space, call migrations.Up in it first")
		}
		must(t, "Config.Migrate", err)
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	must(t, "install the ID space", migrations.Up(ctx, pool, migrations.Config{Schema: cfg.Provider.Schema}))

	if cfg.Provider.Logger == nil {
		cfg.Provider.Logger = slog.New(slog.NewTextHandler(t.Output(), nil))
	}
	ids, err := idprovider.New(ctx, pool, cfg.Provider)
	must(t, "start a provider", err)
	t.Cleanup(func() { _ = ids.Close() }) // a lease that stays held goes with the database
	return &Database{URL: url, Pool: pool, IDs: ids}
}

// closePool gives up on a connection that the test never gave back, for which
// Close would wait for ever.
func closePool(pool *pgxpool.Pool) error {
	closed := make(chan struct{})
	go func() {
		pool.Close()
		close(closed)
	}()
	select {
	case <-closed:
		return nil
	case <-time.After(30 * time.Second):
		return errors.New("a connection is still in use; end every transaction and close all rows")
	}
}

func must(t testing.TB, step string, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("pgsnowtest: %s: %v", step, err)
	}
}

func report(t testing.TB, step string, err error) {
	t.Helper()
	if err != nil {
		t.Errorf("pgsnowtest: %s: %v", step, err)
	}
}
