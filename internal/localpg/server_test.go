package localpg

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
)

// missing is pgtest.Missing, which this package cannot import.
func missing(t *testing.T, reason error) {
	t.Helper()
	if os.Getenv("PGSNOW_TEST_NO_SKIP") == "1" {
		t.Fatal(reason)
	}
	t.Skip(reason)
}

// fullTier is pgtest.Full.
func fullTier(t *testing.T) {
	t.Helper()
	if os.Getenv("PGSNOW_TEST_FULL") != "1" {
		t.Skip("runs with PGSNOW_TEST_FULL=1, as in .ci/run")
	}
}

func installed(t *testing.T) Binaries {
	t.Helper()
	if testing.Short() {
		t.Skip("left out by -short")
	}
	bin, err := Find(t.Context())
	if err != nil {
		missing(t, err)
	}
	return bin
}

// query runs sql on a new connection and returns the last row's first column.
func query(ctx context.Context, databaseURL, sql string) (string, error) {
	conn, err := pgx.Connect(ctx, databaseURL)
	if err != nil {
		return "", err
	}
	defer conn.Close(ctx)
	results, err := conn.PgConn().Exec(ctx, sql).ReadAll()
	if err != nil {
		return "", err
	}
	return string(results[len(results)-1].Rows[0][0]), nil
}

func expect(t *testing.T, s *Server, sql, want string) {
	t.Helper()
	if got, err := query(t.Context(), s.URL(), sql); got != want || err != nil {
		t.Errorf("%s = %q, %v; want %q", sql, got, err, want)
	}
}

func TestServerLife(t *testing.T) {
	installed(t)
	for _, name := range []string{"PGDATA", "PGPORT", "PGHOST", "PGUSER", "PGOPTIONS", "PGSERVICE", "PGCLIENTENCODING", "PGDATESTYLE"} {
		t.Setenv(name, "nonsense")
	}
	t.Setenv("LC_ALL", "xx_XX.UTF-8")
	const awkward = "it's a \\ and\na # too"
	s, err := Start(t.Context(), Options{Settings: map[string]string{"pgsnow.note": awkward, "listen_addresses": "", "fsync": "off"}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Stop() })
	ClearEnv()
	expect(t, s, "SHOW pgsnow.note", awkward)
	expect(t, s, "SHOW listen_addresses", "127.0.0.1")

	wrong, _ := url.Parse(s.URL())
	wrong.User = url.UserPassword("postgres", "postgres")
	if _, err := query(t.Context(), wrong.String(), "SELECT 1"); err == nil || !strings.Contains(err.Error(), "28P01") {
		t.Errorf("with a wrong password: %v", err)
	}

	// Only recovery from a crash empties an unlogged table.
	const counts = "SELECT (SELECT count(*) FROM logged) || ' ' || (SELECT count(*) FROM unlogged)"
	expect(t, s, "CREATE TABLE logged AS SELECT 1; CREATE UNLOGGED TABLE unlogged AS SELECT 1; "+counts, "1 1")
	started, _ := query(t.Context(), s.URL(), "SELECT pg_postmaster_start_time()")
	if err := s.Restart(t.Context()); err != nil {
		t.Fatal(err)
	}
	expect(t, s, "SELECT pg_postmaster_start_time() > '"+started+"'", "t")
	expect(t, s, counts, "1 1")
	if err := s.Crash(t.Context()); err != nil {
		t.Fatal(err)
	}
	expect(t, s, counts, "1 0")

	if err := errors.Join(s.Stop(), s.Stop()); err != nil {
		t.Error(err)
	}
	if _, err := os.Stat(s.box.Dir()); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("the folder after Stop: %v", err)
	}
	if _, err := query(t.Context(), s.URL(), "SELECT 1"); err == nil {
		t.Error("the server answers after Stop")
	}
	if err := s.Restart(t.Context()); !errors.Is(err, ErrStopped) {
		t.Errorf("Restart after Stop: %v", err)
	}
}

func TestBadInput(t *testing.T) {
	if _, err := Start(t.Context(), Options{Settings: map[string]string{"a = 1\nb": ""}}); !errors.Is(err, ErrSetting) {
		t.Errorf("a malformed setting: %v", err)
	}
	t.Setenv(Variable, t.TempDir())
	if _, err := Start(t.Context(), Options{}); !errors.Is(err, ErrBinaries) {
		t.Errorf("an empty %s: %v", Variable, err)
	}
}

func Example() {
	ctx := context.Background()
	ClearEnv()
	server, err := Start(ctx, Options{Log: os.Stderr, Settings: map[string]string{"fsync": "off"}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("connect to", server.URL())
	if err := server.Stop(); err != nil {
		log.Fatal(err)
	}
}
