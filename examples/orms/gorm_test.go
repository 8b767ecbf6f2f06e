package orms

import (
	"context"
	"log"
	"strings"
	"testing"

	"gorm.io/driver/postgres"
	"gorm.io/gorm"
	"gorm.io/gorm/clause"
	"gorm.io/gorm/logger"

	"github.com/pgsnow/pgsnow/examples/entity"
	"github.com/pgsnow/pgsnow/pgsnowgorm"
	"github.com/pgsnow/pgsnow/snowflake"
)

// The plugin's own tests run on the oldest GORM that it supports, and these on a recent one.
func openGORM(t *testing.T) (*gorm.DB, context.Context) {
	t.Helper()
	handle, ids := setup(t)
	db, err := gorm.Open(postgres.New(postgres.Config{Conn: handle}), &gorm.Config{Logger: logger.Discard})
	must(t, err)
	err = db.Use(pgsnowgorm.New(ids))
	must(t, err)
	return db, t.Context()
}

func TestGORMWithTypedKeys(t *testing.T) {
	db, ctx := openGORM(t)
	boss := entity.User{Name: "ann"}
	must(t, gorm.G[entity.User](db).Create(ctx, &boss))

	must(t, db.Exec("CREATE UNIQUE INDEX ON users (name)").Error)
	batch := []entity.User{{Name: "bob", Manager: &boss.ID}, {Name: "ann"}, {Name: "cat"}}
	must(t, db.Clauses(clause.OnConflict{DoNothing: true}).Create(&batch).Error)
	if !batch[1].ID.IsZero() || mintedInSQL(boss.ID.ID) {
		t.Errorf("created %v and %v", boss, batch)
	}

	keys := []entity.UserID{batch[0].ID, batch[2].ID}
	if err := db.Where("name <> ''").Delete(&entity.User{}, keys).Error; err == nil {
		t.Error("Delete took a slice of keys, which GORM cannot read")
	}
	for _, where := range []*gorm.DB{db.Where("id IN ?", keys), db.Where("id = ANY(?)", snowflake.ListOf[entity.User](keys))} {
		var found []entity.User
		must(t, where.Order("id").Find(&found).Error)
		if len(found) != 2 || found[0].ID != keys[0] || *found[0].Manager != boss.ID || found[1] != batch[2] {
			t.Errorf("created %v, found %v", batch, found)
		}
	}
}

func TestGORMWithPlainKeys(t *testing.T) {
	db, _ := openGORM(t)
	type Order struct {
		ID       snowflake.ID
		Replaces *snowflake.ID
		Item     string
	}
	orders := []Order{{Item: "tea"}, {Item: "coffee"}}
	must(t, db.Create(&orders).Error)

	keys := []snowflake.ID{orders[0].ID, orders[1].ID}
	for _, where := range []*gorm.DB{db.Where("id IN ?", keys), db.Where("id = ANY(?)", snowflake.IDs(keys))} {
		var found []Order
		must(t, where.Order("id").Find(&found).Error)
		if len(found) != 2 || found[0] != orders[0] || found[1] != orders[1] || mintedInSQL(keys[0]) {
			t.Errorf("created %v, found %v", orders, found)
		}
	}
	if db.Where("id IN ?", snowflake.IDs(keys)).Find(&orders).Error == nil {
		t.Error("IN takes IDs: the guide can drop its warning")
	}
}

func TestGORMLogsPlainIDsUnlessParameterized(t *testing.T) {
	db, _ := openGORM(t)
	for _, parameterized := range []bool{false, true} {
		var out strings.Builder
		logged := logger.New(log.New(&out, "", 0), logger.Config{LogLevel: logger.Info, ParameterizedQueries: parameterized})
		var user entity.User
		must(t, db.Session(&gorm.Session{Logger: logged}).Create(&user).Error)
		if strings.Contains(out.String(), user.ID.ID.String()) == parameterized {
			t.Errorf("with ParameterizedQueries %v, the log has %s", parameterized, &out)
		}
	}
}
