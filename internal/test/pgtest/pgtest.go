// Package pgtest gives tests real servers: a fresh PostgreSQL database each, PgBouncer, and others.
//
// A test binary has one PostgreSQL, started on first use. A package that uses it declares
//
//	func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }
//
// Nothing outlives the binary, even one that panics or is killed.
package pgtest

import (
	"context"
	"crypto/rand"
	"errors"
	"flag"
	"fmt"
	"net/url"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/pgsnow/pgsnow/internal/localpg"
)

// patience bounds each call to a server. It is long, for the sake of loaded machines.
const patience = 2 * time.Minute

// shared is the test binary's one server.
var shared struct {
	once   sync.Once
	server *localpg.Server
	err    error
}

// Main runs the tests without the user's PG* variables, stops the server if one was started, and
// returns the exit code.
func Main(m *testing.M) int {
	// A test that runs its own binary as a child may have set some on purpose.
	const cleared = "PGSNOW_TEST_ENV_CLEARED"
	if os.Getenv(cleared) == "" {
		localpg.ClearEnv()
		_ = os.Setenv(cleared, "1") // fails only for a malformed name
	}
	flag.Parse()
	if testing.Short() || !serverAvailable() {
		skipExamples()
	}
	code := m.Run()
	shared.once.Do(func() { shared.err = localpg.ErrStopped })
	if shared.server != nil {
		if err := shared.server.Stop(); err != nil {
			fmt.Fprintln(os.Stderr, "pgtest:", err)
			return max(code, 1)
		}
	}
	return code
}

// serverAvailable reports whether PostgreSQL is installed, or else can be downloaded and started.
func serverAvailable() bool {
	if _, err := localpg.Find(context.Background()); err == nil {
		return true
	}
	return !errors.Is(startShared(), localpg.ErrNotInstalled) || os.Getenv("PGSNOW_TEST_NO_SKIP") == "1"
}

// skipExamples leaves out the package's examples. They may need the server, and cannot skip themselves.
func skipExamples() {
	skip, pattern := flag.Lookup("test.skip").Value, "^Example"
	if skip.String() != "" {
		pattern += "|" + skip.String()
	}
	_ = skip.Set(pattern) // any string will do
}

// Missing skips the test because the machine lacks something. When PGSNOW_TEST_NO_SKIP is 1 it
// fails the test instead. Tests skip in no other way, except by their tier.
func Missing(t testing.TB, reason string) {
	t.Helper()
	if os.Getenv("PGSNOW_TEST_NO_SKIP") == "1" {
		t.Fatalf("%s (PGSNOW_TEST_NO_SKIP=1 forbids skipping)", reason)
	}
	t.Skip(reason)
}

// NotShort leaves a test out of "go test -short", which needs no server and is quick. The functions
// of this package that start a server call it themselves.
func NotShort(t testing.TB) {
	t.Helper()
	if testing.Short() {
		t.Skip("left out by -short")
	}
}

// Full leaves a test to .ci/run, which sets PGSNOW_TEST_FULL=1. That tier has the faults, the poolers,
// the released libraries, and whatever takes long. Call it before the test starts anything.
func Full(t testing.TB) {
	t.Helper()
	NotShort(t)
	if os.Getenv("PGSNOW_TEST_FULL") != "1" {
		t.Skip("runs with PGSNOW_TEST_FULL=1, as in .ci/run")
	}
}

// startShared starts the test binary's server, unless that has been tried.
func startShared() error {
	shared.once.Do(func() {
		ctx := context.Background()
		opts := localpg.Options{
			Settings: map[string]string{"fsync": "off", "full_page_writes": "off", "max_connections": "300"},
		}
		if _, err := localpg.Find(ctx); err != nil {
			opts.Log = os.Stderr // only a download is worth announcing
		}
		shared.server, shared.err = localpg.Start(ctx, opts)
	})
	return shared.err
}

// NewDatabase is URL for examples, which have no testing.TB. The database lasts as long as the server.
func NewDatabase(ctx context.Context) (string, error) {
	if err := startShared(); err != nil {
		return "", err
	}
	name := uniqueName("test")
	// Copying files is much cheaper than logging every block, while checkpoints need no fsync.
	if err := execOnce(ctx, shared.server.URL(), "CREATE DATABASE "+name+" TEMPLATE template0 STRATEGY file_copy"); err != nil {
		return "", fmt.Errorf("create a test database: %w", err)
	}
	u, err := url.Parse(shared.server.URL())
	if err != nil {
		return "", err
	}
	u.Path = "/" + name
	return u.String(), nil
}

// URL returns the superuser's URL for a fresh, empty database. It is safe in parallel tests.
func URL(t testing.TB) string {
	t.Helper()
	NotShort(t)
	databaseURL, err := NewDatabase(context.Background())
	if errors.Is(err, localpg.ErrNotInstalled) {
		Missing(t, err.Error())
	}
	if err != nil {
		t.Fatal(err)
	}
	return databaseURL
}

// Pool returns a pool on a fresh, empty database, closed when the test ends.
func Pool(t testing.TB) *pgxpool.Pool {
	t.Helper()
	return Connect(t, URL(t))
}

// Connect returns a pool for the URL, closed when the test ends. It connects on first use.
func Connect(t testing.TB, databaseURL string) *pgxpool.Pool {
	t.Helper()
	pool, err := pgxpool.New(context.Background(), databaseURL)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(pool.Close)
	return pool
}

// Role creates a login role with no rights. It returns the name, which needs no quoting, and
// databaseURL rewritten for that role.
func Role(t testing.TB, databaseURL string) (name, roleURL string) {
	t.Helper()
	name, password := uniqueName("role"), rand.Text()
	if err := execOnce(context.Background(), databaseURL, "CREATE ROLE "+name+" LOGIN PASSWORD '"+password+"'"); err != nil {
		t.Fatalf("create a role: %v", err)
	}
	u := parse(t, databaseURL)
	u.User = url.UserPassword(name, password)
	return name, u.String()
}

// Exec runs a statement, or several if there are no arguments, and fails the test on an error.
func Exec(t testing.TB, pool *pgxpool.Pool, sql string, args ...any) {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	if _, err := pool.Exec(ctx, sql, args...); err != nil {
		t.Fatalf("%s: %v", sql, err)
	}
}

// Value returns the one column of a query's first row, and fails the test on an error.
func Value[T any](t testing.TB, pool *pgxpool.Pool, sql string, args ...any) T {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	var value T
	if err := pool.QueryRow(ctx, sql, args...).Scan(&value); err != nil {
		t.Fatalf("%s: %v", sql, err)
	}
	return value
}

func execOnce(ctx context.Context, databaseURL, sql string) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	conn, err := pgx.Connect(ctx, databaseURL)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, sql)
	return err
}

func uniqueName(prefix string) string { return prefix + "_" + strings.ToLower(rand.Text()[:12]) }

func parse(t testing.TB, databaseURL string) *url.URL {
	t.Helper()
	u, err := url.Parse(databaseURL)
	if err != nil {
		t.Fatal(err)
	}
	return u
}
