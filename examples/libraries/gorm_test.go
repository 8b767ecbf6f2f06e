package libraries

import (
	"database/sql"
	"log"
	"strings"
	"testing"

	"gorm.io/driver/postgres"
	"gorm.io/gorm"
	"gorm.io/gorm/clause"
	"gorm.io/gorm/logger"

	"github.com/pgsnow/pgsnow/examples/entity"
	"github.com/pgsnow/pgsnow/idprovider"
	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/pgsnowgorm"
	"github.com/pgsnow/pgsnow/snowflake"
)

// The plugin's own tests run on the oldest GORM that it supports, and these on a recent one.
func openGORM(t *testing.T, handle *sql.DB, ids *idprovider.Provider) *gorm.DB {
	t.Helper()
	db := must.Get(gorm.Open(postgres.New(postgres.Config{Conn: handle}), &gorm.Config{Logger: logger.Discard}))
	err := db.Use(pgsnowgorm.New(ids))
	must.OK(t, err)
	return db
}

func TestGORMMintsKeys(t *testing.T) {
	handle, ids := setup(t)
	db, ctx := openGORM(t, handle, ids), t.Context()
	boss := entity.User{Name: "ann"}
	must.OK(t, gorm.G[entity.User](db).Create(ctx, &boss))

	must.OK(t, db.Exec("CREATE UNIQUE INDEX ON users (name)").Error)
	batch := []entity.User{{Name: "bob", Manager: &boss.ID}, {Name: "ann"}, {Name: "cat"}}
	must.OK(t, db.Clauses(clause.OnConflict{DoNothing: true}).Create(&batch).Error)
	if !batch[1].ID.IsZero() || mintedInSQL(must.Get(boss.ID.ID())) {
		t.Errorf("created %v and %v", boss, batch)
	}

	keys := []entity.UserID{batch[0].ID, batch[2].ID}
	for _, where := range []*gorm.DB{db.Where(keys), db.Where("id = ANY(?)", snowflake.Keys[entity.User](keys))} {
		var found []entity.User
		must.OK(t, where.Order("id").Find(&found).Error)
		if len(found) != 2 || found[0].ID != keys[0] || *found[0].Manager != boss.ID || found[1] != batch[2] {
			t.Errorf("created %v, found %v", batch, found)
		}
	}
}

func TestGORMWithPlainKeys(t *testing.T) {
	handle, ids := setup(t)
	db := openGORM(t, handle, ids)
	type Order struct {
		ID       snowflake.ID
		Replaces *snowflake.ID
		Item     string
	}
	orders := []Order{{Item: "tea"}, {Item: "coffee"}}
	must.OK(t, db.Create(&orders).Error)

	keys := []snowflake.ID{orders[0].ID, orders[1].ID}
	for _, where := range []*gorm.DB{db.Where("id IN ?", keys), db.Where("id = ANY(?)", snowflake.IDs(keys))} {
		var found []Order
		must.OK(t, where.Order("id").Find(&found).Error)
		if len(found) != 2 || found[0] != orders[0] || found[1] != orders[1] || mintedInSQL(keys[0]) {
			t.Errorf("created %v, found %v", orders, found)
		}
	}
	if db.Where("id IN ?", snowflake.IDs(keys)).Find(&orders).Error == nil {
		t.Error("IN takes IDs: the guide can drop its warning")
	}
}

func TestGORMLogsPlainIDsUnlessParameterized(t *testing.T) {
	handle, ids := setup(t)
	db := openGORM(t, handle, ids)
	for _, parameterized := range []bool{false, true} {
		var out strings.Builder
		logged := logger.New(log.New(&out, "", 0), logger.Config{LogLevel: logger.Info, ParameterizedQueries: parameterized})
		var user entity.User
		must.OK(t, db.Session(&gorm.Session{Logger: logged}).Create(&user).Error)
		if strings.Contains(out.String(), must.Get(user.ID.ID()).String()) == parameterized {
			t.Errorf("with ParameterizedQueries %v, the log has %s", parameterized, &out)
		}
	}
}
