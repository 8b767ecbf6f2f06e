package idprovider_test

import (
	"log/slog"
	"os"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/pgsnow/pgsnow/idprovider"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
	"github.com/pgsnow/pgsnow/migrations"
	"github.com/pgsnow/pgsnow/snowflake"
)

// patience bounds every wait and every call to the database. It is long, for the sake of loaded machines.
const patience = time.Minute

func TestMain(m *testing.M) {
	slog.SetDefault(slog.New(slog.DiscardHandler))
	os.Exit(pgtest.Main(m))
}

// installed returns a pool on a fresh database with an ID space.
func installed(t testing.TB, cfg migrations.Config) *pgxpool.Pool {
	t.Helper()
	pool := pgtest.Pool(t)
	if err := migrations.Up(t.Context(), pool, cfg); err != nil {
		t.Fatal(err)
	}
	return pool
}

func provider(t testing.TB, pool *pgxpool.Pool, cfg idprovider.Config) *idprovider.Provider {
	t.Helper()
	cfg.Timeout = patience
	p, err := idprovider.New(t.Context(), pool, cfg)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = p.Close() })
	return p
}

func next(t testing.TB, p *idprovider.Provider) snowflake.ID {
	t.Helper()
	id, err := p.Next(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return id
}
