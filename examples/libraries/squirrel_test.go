package libraries

import (
	"testing"

	"github.com/Masterminds/squirrel"

	"github.com/pgsnow/pgsnow/examples/entity"
	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/snowflake"
)

func TestWhichSliceSquirrelTakes(t *testing.T) {
	handle, _ := setup(t)
	var all snowflake.Keys[entity.User]
	must.OK(t, handle.QueryRow(`WITH added AS (INSERT INTO users (name) VALUES ('ann'), ('bob'), ('cat') RETURNING id)
		SELECT array_agg(id) FROM added`).Scan(&all))
	typed, plain := []entity.UserID(all[:2]), []snowflake.ID{must.Get(all[0].ID()), must.Get(all[1].ID())}

	count := func(where squirrel.Sqlizer) (n int, err error) {
		err = squirrel.Select("count(*)").From("users").Where(where).PlaceholderFormat(squirrel.Dollar).RunWith(handle).Scan(&n)
		return n, err
	}
	for _, where := range []squirrel.Sqlizer{
		squirrel.Eq{"id": typed}, squirrel.Eq{"id": plain}, squirrel.NotEq{"id": all[2]},
		squirrel.Expr("id = ANY(?)", all[:2]), squirrel.Expr("id = ANY(?)", snowflake.IDs(plain)),
	} {
		if n, err := count(where); n != 2 || err != nil {
			t.Errorf("%v: %d rows, %v", where, n, err)
		}
	}
	for _, array := range []squirrel.Eq{{"id": all}, {"id": snowflake.IDs(plain)}} {
		if _, err := count(array); err == nil {
			t.Errorf("Eq takes a %T: the guide can drop its warning", array["id"])
		}
	}
}

func TestSquirrelPanicsOnANilKey(t *testing.T) {
	t.Parallel()
	defer func() {
		if recover() == nil {
			t.Error("Eq takes a nil *Key: the guide can drop its warning")
		}
	}()
	_, _, _ = squirrel.Eq{"manager": (*entity.UserID)(nil)}.ToSql()
}
