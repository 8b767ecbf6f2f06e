package libraries

import (
	"database/sql"
	_ "embed"
	"os"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/pgsnow/pgsnow/idprovider"
	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
	"github.com/pgsnow/pgsnow/migrations"
	"github.com/pgsnow/pgsnow/snowflake"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

//go:embed schema.sql
var tables string

// database is a test's own database with the tables, and a provider.
type database struct {
	pool   *pgxpool.Pool
	handle *sql.DB
	ids    *idprovider.Provider
}

func newDatabase(t *testing.T) database {
	t.Helper()
	pool := pgtest.Pool(t)
	must.OK(t, migrations.Up(t.Context(), pool, migrations.Config{}))
	pgtest.Exec(t, pool, tables)
	ids := must.Get(idprovider.New(t.Context(), pool, idprovider.Config{}))
	handle := stdlib.OpenDBFromPool(pool)
	t.Cleanup(func() {
		must.OK(t, handle.Close())
		must.OK(t, ids.Close())
	})
	return database{pool, handle, ids}
}

// setup makes a test parallel, and returns its database through database/sql.
func setup(t *testing.T) (*sql.DB, *idprovider.Provider) {
	t.Helper()
	t.Parallel()
	db := newDatabase(t)
	return db.handle, db.ids
}

// mintedInSQL reports whether id is on the worker of next_id().
func mintedInSQL(id snowflake.ID) bool {
	return snowflake.DefaultLayout().Worker(id) == 1023
}
