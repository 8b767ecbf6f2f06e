// Package pgsnowtest gives a test a migrated PostgreSQL database of its own
// and a provider, in one call.
//
// The databases are made on a server that you name, or else in a container
// that the first call starts with testcontainers. Whatever the package made
// goes when the test binary ends, in whatever way, so tests need no TestMain.
//
// These variables change what happens:
//
//   - PGSNOW_TEST_DATABASE_URL is the default for [Config.ServerURL].
//   - PGSNOW_TEST_IMAGE is the default for [Config.Image].
//   - PGSNOW_TEST_NO_SKIP=1 fails a test that finds no container engine. By
//     default the test skips.
//   - DOCKER_HOST, or else the current Docker context, chooses the engine, as it
//     does for "docker ps". If that engine does not answer, no other is tried.
//
// A unit test that needs only IDs is better served by [idprovider.NewFake].
package pgsnowtest

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/idprovider"
	"github.com/pgsnow/pgsnow/internal/lease"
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

	// Template is a name for what Migrate builds. If it is set, Migrate runs once
	// in the test binary, and each test that gives this name gets a copy of the
	// result. Give different migrations different names.
	Template string

	// Role is the ordinary role that the test and its provider run as, with only
	// the rights that Migrate gave it. If New installs the ID space, it lets the
	// role mint. By default the test runs as the database's owner.
	Role string
	// Roles are the other roles that Migrate names. New makes those of Role and
	// Roles that the server lacks, before Migrate, and removes them when no test
	// needs them. It does not alter a role that was there before.
	Roles []string

	// ServerURL names a PostgreSQL server to use in place of a container, as a URL
	// or as keyword=value pairs. Its user needs CREATEDB, and CREATEROLE for Role
	// and Roles. Nothing is stored in the database that it names. The default is
	// PGSNOW_TEST_DATABASE_URL.
	ServerURL string
	// Image is the container's image, which must behave like the official one.
	// The default is PGSNOW_TEST_IMAGE; else, on Linux, an image built from the
	// installed PostgreSQL; else postgres:17. It is not used if a server is named.
	Image string
}

// roles returns every role that the config names.
func (cfg Config) roles() []string {
	if cfg.Role == "" {
		return cfg.Roles
	}
	return append(slices.Clone(cfg.Roles), cfg.Role)
}

// Database is one test's database. Everything in it ends with the test.
type Database struct {
	// URL connects as Config.Role, or without one as the owner. It is for other
	// drivers and other processes.
	URL string
	// Pool is connected to URL.
	Pool *pgxpool.Pool
	// IDs mints from the database's ID space.
	IDs *idprovider.Provider

	// OwnerURL connects as the user that ran the migrations: in a container, a
	// superuser. It is for setting up and checking what Config.Role may not touch.
	OwnerURL string
	// Owner is connected to OwnerURL.
	Owner *pgxpool.Pool
}

// New creates and migrates a database and starts a provider on it. It is safe
// in parallel tests. It skips the test if it needs a container and no engine
// answers, and fails it on any other error. With testing/synctest, call it before
// the bubble begins.
func New(t testing.TB, cfg Config) *Database {
	t.Helper()
	if lease.InBubble() {
		t.Fatalf("pgsnowtest: call New before synctest.Test: the server is shared with tests outside the bubble")
	}
	for _, role := range cfg.roles() {
		must(t, "Config.Role and Config.Roles", pg.CheckName(role))
	}
	srv, err := serverFor(cfg)
	if errors.Is(err, pgimage.ErrNoEngine) {
		err = fmt.Errorf("%w (or name a PostgreSQL server in %s)", err, serverVariable)
		if os.Getenv("PGSNOW_TEST_NO_SKIP") != "1" {
			t.Skipf("pgsnowtest: %v", err)
		}
	}
	must(t, "find a PostgreSQL server", err)

	var source *database
	if cfg.Template != "" {
		source, err = srv.template(cfg)
		must(t, fmt.Sprintf("template %q", cfg.Template), err)
	}
	d, err := srv.createDatabase(source, cfg.roles())
	must(t, "create a database", err)
	t.Cleanup(func() { report(t, "drop the database", d.drop()) })

	ctx, cancel := context.WithTimeout(context.Background(), 2*patience)
	defer cancel()
	result := &Database{OwnerURL: d.ownerURL, Owner: openPool(t, d.ownerURL)}
	if source != nil {
		must(t, "reset the copy's fence", d.resetFences(ctx, result.Owner))
	} else if err := d.migrate(cfg, result.Owner); err != nil {
		t.Fatalf("pgsnowtest: %v", err)
	}

	result.URL, result.Pool = result.OwnerURL, result.Owner
	if cfg.Role != "" {
		if d.defaultSpace {
			must(t, "let Config.Role mint", migrations.Up(ctx, result.Owner, migrations.Config{Schema: cfg.Provider.Schema, Grant: []string{cfg.Role}}))
		}
		result.URL, err = d.createLogin(ctx, result.Owner, cfg.Role)
		must(t, "log in as Config.Role", err)
		result.Pool = openPool(t, result.URL)
	}

	if cfg.Provider.Logger == nil {
		cfg.Provider.Logger = slog.New(slog.NewTextHandler(t.Output(), nil))
	}
	result.IDs, err = idprovider.New(ctx, result.Pool, cfg.Provider)
	if cfg.Role != "" && pg.State(err) == pgerrcode.InsufficientPrivilege {
		t.Log("pgsnowtest: the provider runs as Config.Role; have the migrations let it mint, with --grant or migrations.Config.Grant")
	}
	must(t, "start a provider", err)
	ids := result.IDs
	t.Cleanup(func() { _ = ids.Close() }) // a lease that stays held goes with the database
	return result
}

// migrate runs the application's migrations, and installs the ID space if they did not.
func (d *database) migrate(cfg Config, owner *pgxpool.Pool) error {
	if cfg.Migrate != nil {
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		if err := cfg.Migrate(ctx, owner); err != nil {
			return fmt.Errorf("Config.Migrate: %w%s", err, migrateHints[pg.State(err)])
		}
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	_, err := db.ReadSpace(ctx, owner, cfg.Provider.Schema)
	d.defaultSpace = errors.Is(err, db.ErrNotInstalled) // Up reports any other error
	if err := migrations.Up(ctx, owner, migrations.Config{Schema: cfg.Provider.Schema}); err != nil {
		return fmt.Errorf("install the ID space: %w", err)
	}
	return nil
}

// migrateHints names the likely cause of an error, by its SQLSTATE.
var migrateHints = map[string]string{
	pgerrcode.InvalidSchemaName: "\nIt gets an empty database; if it needs the ID space, call migrations.Up in it first.",
	pgerrcode.UndefinedObject:   "\nIf it names a role, list that in Config.Roles.",
}

// openPool returns a pool that ends with the test.
func openPool(t testing.TB, url string) *pgxpool.Pool {
	t.Helper()
	pool, err := pgxpool.New(context.Background(), url)
	must(t, "open a pool", err)
	t.Cleanup(func() { report(t, "close the pool", closePool(pool)) })
	return pool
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
