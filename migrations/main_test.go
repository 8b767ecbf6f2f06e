package migrations_test

import (
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/pgsnow/pgsnow/idprovider"
	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
	"github.com/pgsnow/pgsnow/migrations"
	"github.com/pgsnow/pgsnow/snowflake"
)

// patience is long, for the sake of loaded machines.
const patience = time.Minute

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

// wantError checks err's cause and that its text has every one of parts.
func wantError(t *testing.T, err, cause error, parts ...string) {
	t.Helper()
	if !errors.Is(err, cause) {
		t.Fatalf("got %v, want %v", err, cause)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("error %q lacks %q", err, part)
		}
	}
}

func installed(t *testing.T, cfg migrations.Config) *pgxpool.Pool {
	t.Helper()
	pool := pgtest.Pool(t)
	must.OK(t, migrations.Up(t.Context(), pool, cfg))
	return pool
}

func layout(t *testing.T, name string) snowflake.Layout {
	t.Helper()
	l, err := snowflake.ParseLayout(name)
	must.OK(t, err)
	return l
}

// mintOne starts a provider, mints an ID and closes the provider.
func mintOne(t *testing.T, pool *pgxpool.Pool, schema string) snowflake.ID {
	t.Helper()
	p, err := idprovider.New(t.Context(), pool, idprovider.Config{Schema: schema, Timeout: patience})
	must.OK(t, err)
	id, err := p.Next(t.Context())
	must.OK(t, errors.Join(err, p.Close()))
	return id
}

// poolWith returns another pool on the same database, with changed settings.
func poolWith(t *testing.T, url string, change func(*pgxpool.Config)) *pgxpool.Pool {
	t.Helper()
	cfg, err := pgxpool.ParseConfig(url)
	must.OK(t, err)
	change(cfg)
	pool, err := pgxpool.NewWithConfig(t.Context(), cfg)
	must.OK(t, err)
	t.Cleanup(pool.Close)
	return pool
}
