package leasedb_test

import (
	"errors"
	"flag"
	"log/slog"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/pgsnow/pgsnow/idprovider"
	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
	"github.com/pgsnow/pgsnow/migrations"
)

// patience is the Timeout of a provider whose calls are not meant to time out on a loaded machine.
const patience = time.Minute

func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", "16") // a default, since these tests mostly wait
	slog.SetDefault(slog.New(slog.DiscardHandler))
	os.Exit(pgtest.Main(m))
}

// site is a database whose providers renew ten times a second, as a role that can only mint.
type site struct {
	t     *testing.T
	admin *pgxpool.Pool
	role  string
	url   string          // the role's
	pool  *pgxpool.Config // for its providers; a test may change it
}

func newSite(t *testing.T) *site {
	t.Parallel()
	return siteAt(t, pgtest.URL(t))
}

func siteAt(t *testing.T, adminURL string) *site {
	s := &site{t: t, admin: pgtest.Connect(t, adminURL)}
	s.role, s.url = pgtest.Role(t, adminURL)
	s.pool = must.Get(pgxpool.ParseConfig(s.url))
	must.OK(t, migrations.Up(t.Context(), s.admin, migrations.Config{Horizon: 600 * time.Millisecond, Skew: 50 * time.Millisecond, Grant: []string{s.role}}))
	return s
}

func (s *site) exec(sql string) {
	s.t.Helper()
	pgtest.Exec(s.t, s.admin, sql)
}

func (s *site) open(cfg idprovider.Config) (*idprovider.Provider, error) {
	pool := must.Get(pgxpool.NewWithConfig(s.t.Context(), s.pool))
	defer pool.Close()
	ids, err := idprovider.New(s.t.Context(), pool, cfg)
	if err == nil {
		s.t.Cleanup(func() { _ = ids.Close() })
	}
	return ids, err
}

func (s *site) start(timeout time.Duration) *idprovider.Provider {
	s.t.Helper()
	ids, err := s.open(idprovider.Config{Timeout: timeout})
	must.OK(s.t, err)
	return ids
}

// fillUp lets the role open no further connection, with the error of a server at max_connections.
func (s *site) fillUp() { s.exec(`ALTER ROLE ` + s.role + ` CONNECTION LIMIT 0`) }

// backend returns the process ID of the role's newest session, or 0.
func (s *site) backend() int {
	s.t.Helper()
	return pgtest.Value[int](s.t, s.admin,
		`SELECT coalesce((SELECT pid FROM pg_stat_activity WHERE usename = $1 ORDER BY backend_start DESC LIMIT 1), 0)`, s.role)
}

// renews waits for grants that were asked for from now on.
func renews(t *testing.T, ids *idprovider.Provider) {
	t.Helper()
	from := ids.Stats().Renewals
	if !must.Poll(func() bool { return ids.Stats().Renewals > from+2 }) {
		t.Fatalf("the provider does not renew: %v", ids.Stats().Err)
	}
}

// reports waits until a renewal has failed with this cause and text.
func reports(t *testing.T, ids *idprovider.Provider, cause error, text string) {
	t.Helper()
	var err error
	if !must.Poll(func() bool { err = ids.Stats().Err; return names(err, cause, text) }) {
		t.Fatalf("the provider reports %v; want %v, with %q", err, cause, text)
	}
}

// names reports whether err has this cause and text, and does not send its reader to the network.
func names(err, cause error, text string) bool {
	return errors.Is(err, cause) && strings.Contains(err.Error(), text) && !strings.Contains(err.Error(), "network")
}
