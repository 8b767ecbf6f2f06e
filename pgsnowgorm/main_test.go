package pgsnowgorm_test

import (
	"os"
	"testing"

	"github.com/jackc/pgx/v5/stdlib"
	"gorm.io/driver/postgres"
	"gorm.io/gorm"
	"gorm.io/gorm/logger"

	"github.com/pgsnow/pgsnow/idprovider"
	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
	"github.com/pgsnow/pgsnow/migrations"
	"github.com/pgsnow/pgsnow/pgsnowgorm"
	"github.com/pgsnow/pgsnow/snowflake"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

const worker = 7

var mask = must.Get(snowflake.NewMask([]byte("sixteen byte key")))

// open returns GORM with the plugin, on a database of this test's own with the models' tables.
func open(t *testing.T, models ...any) (*gorm.DB, *idprovider.Provider) {
	t.Helper()
	t.Parallel()
	pool := pgtest.Pool(t)
	must.OK(t, migrations.Up(t.Context(), pool, migrations.Config{})) // for next_id()
	ids := must.Get(idprovider.NewFake(idprovider.FakeConfig{Worker: worker}))
	handle := stdlib.OpenDBFromPool(pool)
	t.Cleanup(func() { must.OK(t, handle.Close()) })
	db := must.Get(gorm.Open(postgres.New(postgres.Config{Conn: handle}), &gorm.Config{Logger: logger.Discard}))
	must.OK(t, db.Use(pgsnowgorm.New(ids)))
	must.OK(t, db.AutoMigrate(models...))
	return db, ids
}

func mintedInGo(id snowflake.ID) bool { return snowflake.DefaultLayout().Worker(id) == worker }

// value returns the one column of a query's first row.
func value[T any](t *testing.T, db *gorm.DB, query string, args ...any) (v T) {
	t.Helper()
	must.OK(t, db.Raw(query, args...).Row().Scan(&v))
	return v
}
