package libraries

import (
	"context"
	"slices"
	"testing"

	"github.com/uptrace/bun"
	"github.com/uptrace/bun/dialect/pgdialect"

	"github.com/pgsnow/pgsnow/examples/entity"
	"github.com/pgsnow/pgsnow/idprovider"
	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/snowflake"
)

func TestBun(t *testing.T) {
	handle, ids := setup(t)
	ctx, db := t.Context(), bun.NewDB(handle, pgdialect.New())

	type Order struct {
		ID       snowflake.ID `bun:",pk,nullzero,default:pgsnow.next_id()"`
		Replaces snowflake.NullID
		Item     string
	}

	first := Order{ID: ids.MustNext(), Item: "tea"}
	_, err := db.NewInsert().Model(&first).Exec(ctx)
	must.OK(t, err)
	second := Order{Replaces: snowflake.NullID{ID: first.ID, Valid: true}, Item: "coffee"} // the database mints
	_, err = db.NewInsert().Model(&second).Exec(ctx)
	must.OK(t, err)

	var found []Order
	must.OK(t, db.NewSelect().Model(&found).Where("id = ANY(?)", snowflake.IDs{first.ID, second.ID}).Order("item").Scan(ctx))

	if mintedInSQL(first.ID) || !mintedInSQL(second.ID) || !slices.Equal(found, []Order{second, first}) {
		t.Errorf("created %+v and %+v, found %+v", first, second, found)
	}
}

// bunUser's hook gets no arguments of ours, so the provider is a package variable.
type bunUser struct {
	bun.BaseModel `bun:"table:users"`

	ID      entity.UserID  `bun:",pk,type:bigint"`
	Manager *entity.UserID `bun:",type:bigint"`
	Name    string
}

var provider *idprovider.Provider

func (u *bunUser) BeforeAppendModel(ctx context.Context, query bun.Query) (err error) {
	if _, inserts := query.(*bun.InsertQuery); inserts && u.ID == "" {
		u.ID, err = idprovider.NextKey[entity.User](ctx, provider)
	}
	return err
}

func TestBunMintsKeys(t *testing.T) {
	handle, ids := setup(t)
	ctx, db := t.Context(), bun.NewDB(handle, pgdialect.New())
	provider = ids

	boss := bunUser{Name: "ann"}
	_, err := db.NewInsert().Model(&boss).Exec(ctx)
	must.OK(t, err)
	staff := []bunUser{{Manager: &boss.ID, Name: "bob"}, {Name: "cat"}}
	_, err = db.NewInsert().Model(&staff).Exec(ctx)
	must.OK(t, err)

	keys := []entity.UserID{staff[0].ID, staff[1].ID}
	for _, query := range []*bun.SelectQuery{
		db.NewSelect().Where("id = ANY(?)", snowflake.Keys[entity.User](keys)),
		db.NewSelect().Where("id IN (?)", bun.List(keys)),
	} {
		var found []bunUser
		must.OK(t, query.Model(&found).Order("id").Scan(ctx))
		if len(found) != 2 || found[0].ID != keys[0] || *found[0].Manager != boss.ID || found[1] != staff[1] {
			t.Errorf("created %+v, found %+v", staff, found)
		}
	}
	if minted := ids.Stats().Minted; minted != 3 {
		t.Errorf("the provider minted %d keys, want 3", minted)
	}
}

func TestBunLeavesAKeyToTheDatabase(t *testing.T) {
	handle, _ := setup(t)
	type User struct {
		ID   entity.UserID `bun:",pk,nullzero,default:pgsnow.next_id()"`
		Name string
	}
	users := []User{{Name: "ann"}, {Name: "bob"}}
	must.Get(bun.NewDB(handle, pgdialect.New()).NewInsert().Model(&users).Exec(t.Context()))
	if id, err := users[1].ID.ID(); err != nil || !mintedInSQL(id) {
		t.Errorf("created %v, %v", users, err)
	}
}
