package orms

import (
	"context"
	"database/sql"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"
	_ "github.com/jackc/pgx/v5/stdlib" // the driver "pgx"

	"github.com/pgsnow/pgsnow/examples/entity"
	"github.com/pgsnow/pgsnow/idprovider"
	"github.com/pgsnow/pgsnow/migrations"
	"github.com/pgsnow/pgsnow/pgsnowtest"
	"github.com/pgsnow/pgsnow/snowflake"
)

const table = `
CREATE TABLE orders (
    id       bigint PRIMARY KEY DEFAULT pgsnow.next_id() CHECK (id > 0),
    replaces bigint REFERENCES orders,
    item     text NOT NULL
);`

func migrate(ctx context.Context, pool *pgxpool.Pool) error {
	if err := migrations.Up(ctx, pool, migrations.Config{}); err != nil {
		return err
	}
	_, err := pool.Exec(ctx, table+entity.Table)
	return err
}

// setup returns a database with both tables, and a provider.
func setup(t *testing.T) (*sql.DB, *idprovider.Provider) {
	t.Helper()
	t.Parallel()
	db := pgsnowtest.New(t, pgsnowtest.Config{Migrate: migrate})
	handle, err := sql.Open("pgx", db.URL)
	must(t, err)
	t.Cleanup(func() { must(t, handle.Close()) })
	return handle, db.IDs
}

// mintedInSQL reports whether id is on the worker of next_id().
func mintedInSQL(id snowflake.ID) bool {
	return snowflake.DefaultLayout().Worker(id) == 1023
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
