package libraries

import (
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/pgsnow/pgsnow/examples/entity"
	"github.com/pgsnow/pgsnow/idprovider"
	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/snowflake"
)

func TestPgx(t *testing.T) {
	t.Parallel()
	db := newDatabase(t)
	ctx, pool, ids := t.Context(), db.pool, db.ids

	keys := make(snowflake.Keys[entity.User], 2)
	err := idprovider.FillKeys(ctx, ids, keys)
	must.OK(t, err)
	_, err = pool.Exec(ctx, "INSERT INTO users VALUES ($1, NULL, 'ann'), ($2, $1, 'bob')", keys[0], keys[1])
	must.OK(t, err)

	rows, _ := pool.Query(ctx, "SELECT * FROM users WHERE id = ANY($1) ORDER BY id", keys)
	users, err := pgx.CollectRows(rows, pgx.RowToStructByName[entity.User])
	must.OK(t, err)
	if len(users) != 2 || users[0] != (entity.User{ID: keys[0], Name: "ann"}) || *users[1].Manager != keys[0] {
		t.Errorf("created %v, found %v", keys, users)
	}
}
