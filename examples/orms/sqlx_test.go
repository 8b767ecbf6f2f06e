package orms

import (
	"slices"
	"testing"

	"github.com/jmoiron/sqlx"

	"github.com/pgsnow/pgsnow/examples/entity"
	"github.com/pgsnow/pgsnow/snowflake"
)

func TestSqlx(t *testing.T) {
	handle, ids := setup(t)
	db := sqlx.NewDb(handle, "pgx")

	type Order struct {
		ID       snowflake.ID     `db:"id"`
		Replaces snowflake.NullID `db:"replaces"`
		Item     string           `db:"item"`
	}

	first := Order{ID: ids.MustNext(), Item: "tea"}
	_, err := db.NamedExec("INSERT INTO orders VALUES (:id, :replaces, :item)", first)
	must(t, err)
	var second Order // the database mints
	must(t, db.Get(&second, "INSERT INTO orders (replaces, item) VALUES ($1, 'coffee') RETURNING *", first.ID))

	var found []Order
	must(t, db.Select(&found, "SELECT * FROM orders WHERE id = ANY($1) ORDER BY item", snowflake.IDs{first.ID, second.ID}))

	if !mintedInSQL(second.ID) || second.Replaces.ID != first.ID || !slices.Equal(found, []Order{second, first}) {
		t.Errorf("created %+v and %+v, found %+v", first, second, found)
	}
}

func TestSqlxWithTypedKeys(t *testing.T) {
	handle, ids := setup(t)
	db := sqlx.NewDb(handle, "pgx")
	created := entity.User{ID: entity.UserID{ID: ids.MustNext()}, Name: "ann"}
	_, err := db.NamedExec("INSERT INTO users VALUES (:id, :manager, :name)", created)
	must(t, err)
	var found entity.User
	if must(t, db.Get(&found, "SELECT * FROM users WHERE id = $1", created.ID)); found != created {
		t.Errorf("created %v, found %v", created, found)
	}
}
