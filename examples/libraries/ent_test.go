package libraries

import (
	"context"
	"database/sql"
	"strings"
	"testing"

	"entgo.io/ent/dialect"
	entsql "entgo.io/ent/dialect/sql"

	"github.com/pgsnow/pgsnow/examples/entity"
	"github.com/pgsnow/pgsnow/examples/libraries/ent"
	"github.com/pgsnow/pgsnow/examples/libraries/ent/order"
	"github.com/pgsnow/pgsnow/examples/libraries/ent/user"
	"github.com/pgsnow/pgsnow/idprovider"
	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/snowflake"
)

func openEnt(handle *sql.DB) *ent.Client {
	return ent.NewClient(ent.Driver(entsql.OpenDB(dialect.Postgres, handle)))
}

// mintKeys gives a key to each new entity whose key is a K, unless it has one.
func mintKeys[K any](next func(context.Context) (K, error)) ent.Hook {
	type keyed interface {
		ID() (K, bool)
		SetID(K)
	}
	return func(rest ent.Mutator) ent.Mutator {
		return ent.MutateFunc(func(ctx context.Context, m ent.Mutation) (ent.Value, error) {
			if row, ok := m.(keyed); ok && m.Op().Is(ent.OpCreate) {
				if _, set := row.ID(); !set {
					id, err := next(ctx)
					if err != nil {
						return nil, err
					}
					row.SetID(id)
				}
			}
			return rest.Mutate(ctx, m)
		})
	}
}

func TestEnt(t *testing.T) {
	handle, ids := setup(t)
	ctx := t.Context()

	client := openEnt(handle)
	client.Use(mintKeys(ids.Next))

	first, err := client.Order.Create().SetItem("tea").Save(ctx)
	must.OK(t, err)
	second, err := client.Order.Create().SetReplaces(first.ID).SetItem("coffee").Save(ctx)
	must.OK(t, err)
	found, err := client.Order.Query().Where(order.IDIn(first.ID, second.ID)).Order(order.ByID()).All(ctx)
	must.OK(t, err)

	if len(found) != 2 || found[0].ID != first.ID || found[0].Replaces != nil || found[1].ID != second.ID || *found[1].Replaces != first.ID {
		t.Errorf("created %v and %v, found %v", first, second, found)
	}
	bulk, err := client.Order.CreateBulk(client.Order.Create().SetItem("a"), client.Order.Create().SetItem("b")).Save(ctx)
	must.OK(t, err)
	if minted := ids.Stats().Minted; minted != 4 || bulk[0].ID <= second.ID || bulk[1].ID <= bulk[0].ID {
		t.Errorf("the provider minted %d IDs, want 4; the bulk is %v", minted, bulk)
	}
}

func TestEntMintsKeys(t *testing.T) {
	handle, ids := setup(t)
	ctx := t.Context()

	client := openEnt(handle)
	client.Use(mintKeys(func(ctx context.Context) (id entity.EntUserID, err error) {
		id.Key, err = idprovider.NextKey[entity.User](ctx, ids)
		return id, err
	}))

	boss, err := client.User.Create().SetName("ann").Save(ctx)
	must.OK(t, err)
	staff, err := client.User.CreateBulk(
		client.User.Create().SetName("bob").SetManager(boss.ID), client.User.Create().SetName("cat")).Save(ctx)
	must.OK(t, err)
	found, err := client.User.Query().Where(user.IDIn(staff[0].ID, staff[1].ID)).Order(user.ByID()).All(ctx)
	must.OK(t, err)
	if len(found) != 2 || found[0].ID != staff[0].ID || *found[0].Manager != boss.ID || found[1].Manager != nil || ids.Stats().Minted != 3 {
		t.Errorf("created %v, found %v", staff, found)
	}
	if first, err := client.User.Query().Order(user.ByID()).FirstID(ctx); err != nil || first != boss.ID {
		t.Errorf("the first key is %v, %v; want %v", first, err, boss.ID)
	}
	if text := boss.String(); !strings.Contains(text, "id=usr_") {
		t.Errorf("a user is printed as %s", text)
	}
}

func TestEntKeepsTheDefault(t *testing.T) {
	handle, _ := setup(t)
	client := openEnt(handle)
	must.Get(handle.Exec("DROP VIEW members")) // it would keep ent from changing the table
	must.OK(t, client.Schema.Create(t.Context()))
	for _, insert := range []string{"INSERT INTO orders (item) VALUES ('tea')", "INSERT INTO users (name) VALUES ('ann')"} {
		var id snowflake.ID
		if err := handle.QueryRow(insert + " RETURNING id").Scan(&id); err != nil || !mintedInSQL(id) {
			t.Errorf("%s: got %v, %v", insert, id, err)
		}
	}
}
