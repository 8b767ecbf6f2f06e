//go:build citus

package citus

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgerrcode"

	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
	"github.com/pgsnow/pgsnow/rolling"
	"github.com/pgsnow/pgsnow/rolling/pgstore"
	"github.com/pgsnow/pgsnow/scope"
)

// wantNoHelper wants no node to have a function or a schema besides pgsnow's and those that are named.
func (c *cluster) wantNoHelper(functions ...string) {
	c.t.Helper()
	for _, node := range c.nodes() {
		left := value[[]string](node, "owner", `SELECT ARRAY(
			SELECT proname::text FROM pg_proc WHERE proowner = 'owner'::regrole AND pronamespace <> 'pgsnow'::regnamespace AND proname <> ALL ($1::text[])
			 UNION SELECT nspname::text FROM pg_namespace WHERE nspowner = 'owner'::regrole AND nspname <> 'pgsnow' AND nspname !~ '^pg_')`, append(functions, ""))
		if len(left) > 0 {
			c.t.Fatalf("%s is left on %s", strings.Join(left, ", "), node.host())
		}
	}
}

// write returns the migration that a command prints, for psql.
func (c *cluster) write(args ...string) string {
	c.t.Helper()
	cmd := append([]string{"sql"}, args...)
	script := string(must.Get(commandOn(c.url("owner"), append(cmd, "--format", "plain")...).Output()))
	if slices.Contains(args, "--online") { // it commits as it goes
		return script
	}
	return "BEGIN;\n" + script + "\nCOMMIT;"
}

func TestAdoptBeforeDistributing(t *testing.T) {
	for _, flags := range [][]string{nil, {"--online"}} {
		t.Run(strings.Join(flags, ""), func(t *testing.T) {
			c := newPrepared(t, 2)
			c.grantOnNodes()
			c.exec("owner", `CREATE TABLE orders (id serial PRIMARY KEY, tenant integer); CREATE TABLE items (order_id integer REFERENCES orders);
				INSERT INTO orders (tenant) SELECT generate_series(1, 100); INSERT INTO items SELECT id FROM orders`)
			adopt := append([]string{"adopt", "orders"}, flags...)
			const distribute = `SELECT create_distributed_table('orders', 'id'); SELECT create_distributed_table('items', 'order_id')`

			writtenEarlier := c.write(adopt...)
			c.exec("owner", distribute)
			out, _ := pgsnow(c.url("owner"), "plan", "orders") // the text matters, and not the exit status
			wantText(t, out, "Citus manages")
			c.refuses(append([]string{"sql"}, adopt...), "Citus manages")
			c.refuses(append([]string{"sql", "widen", "items.order_id"}, flags...), "Citus manages")
			wantError(t, c.psql("owner", writtenEarlier), "Citus manages")
			c.wantNoHelper()

			c.exec("owner", `SELECT undistribute_table('orders', cascade_via_foreign_keys => true)`)
			must.OK(t, c.psql("owner", c.write(adopt...)))
			c.exec("owner", distribute)
			c.wantNoHelper()
			for _, node := range c.nodes() {
				if !value[bool](node, "owner", `INSERT INTO orders (tenant) VALUES (1) RETURNING id > 1e15`) {
					t.Fatalf("%s gave a serial key", node.host())
				}
			}
		})
	}
}

func TestPartitionBeforeDistributing(t *testing.T) {
	c := newPrepared(t, 2)
	c.grantOnNodes()
	c.exec("owner", `CREATE TABLE clicks (id bigint PRIMARY KEY DEFAULT pgsnow.next_id()); CREATE TABLE late (LIKE clicks INCLUDING ALL)`)
	writtenEarlier := c.write("partitions", "late")
	c.exec("owner", `SELECT create_distributed_table('late', 'id')`)
	c.refuses([]string{"sql", "partitions", "late"}, "Citus manages")
	wantError(t, c.psql("owner", writtenEarlier), "Citus manages")
	c.wantNoHelper()

	must.OK(t, c.psql("owner", c.write("partitions", "clicks", "--interval", "day", "--ahead", "1")))
	c.exec("owner", `SELECT create_distributed_table('clicks', 'id')`)
	if added := value[int](c.server, "owner", `SELECT count(*) FROM clicks_add_partitions(3)`); added < 2 {
		t.Fatalf("%d partitions were added", added)
	}
	c.workers[0].exec("owner", `INSERT INTO clicks DEFAULT VALUES`)
	c.wantHealthy()

	// Make an old partition, which the table is too young to have.
	c.exec("owner", `DROP TABLE clicks_old`)
	c.exec("owner", `CREATE TABLE clicks_first PARTITION OF clicks FOR VALUES FROM (0) TO (1000)`)
	if retired := value[string](c.server, "owner", `SELECT clicks_retire_partitions('90 days', drop_tables => true)`); retired != "public.clicks_first" {
		t.Fatalf("%s was retired", retired)
	}
	c.wantNoHelper("clicks_add_partitions", "clicks_retire_partitions")
}

func TestCountingStoresKeepLocalTables(t *testing.T) {
	c := newCluster(t, 1)
	c.exec("postgres", `ALTER DATABASE app SET citus.use_citus_managed_tables = on; ALTER DATABASE app SET citus.enable_schema_based_sharding = on`)
	ctx, cfg := t.Context(), pgstore.Config{Policy: rolling.Policy{Retention: time.Hour}}
	wantError(t, pgstore.Up(ctx, pgtest.Connect(t, c.workers[0].url("postgres")), cfg), "Citus worker node")

	pool := pgtest.Connect(t, c.url("owner"))
	wantCounts := func() {
		t.Helper()
		must.OK(t, pgstore.Up(ctx, pool, cfg))
		for _, store := range []interface {
			rolling.Store
			Prune(ctx context.Context) (int64, error)
		}{must.Get(pgstore.NewExact(pool, cfg)), must.Get(pgstore.NewSketch(pool, cfg))} {
			shop := scope.MustNew("shop", "acme", "")
			must.OK(t, store.Add(ctx, shop, rolling.Event{Key: rolling.Text("ada")}, rolling.Event{Key: rolling.Text("bob")}))
			must.Get(store.Prune(ctx))
			if result := must.Get(store.Count(ctx, shop, time.Hour)); result.Count != 2 {
				t.Fatalf("%T counts %v", store, result)
			}
		}
	}
	wantCounts()
	if managed := value[int](c.server, "owner", `SELECT count(*) FROM pg_dist_partition`); managed != 0 {
		t.Fatalf("Citus manages %d tables", managed)
	}

	c.exec("owner", `SELECT create_distributed_table('pgsnow_rolling.rolling_id', 'app'); SELECT create_reference_table('pgsnow_rolling.rolling_sketch')`)
	wantError(t, pgstore.Up(ctx, pool, cfg), "Citus distributes pgsnow_rolling.rolling_id, pgsnow_rolling.rolling_sketch", "undistribute_table")
	// A store that was running must not prune there: a row's place on disk is also that of rows in other shards.
	_, err := must.Get(pgstore.NewExact(pool, cfg)).Prune(ctx)
	wantError(t, err, pgerrcode.FeatureNotSupported)
	c.exec("owner", `SELECT undistribute_table('pgsnow_rolling.rolling_id'); SELECT undistribute_table('pgsnow_rolling.rolling_sketch')`)
	wantCounts()

	must.OK(t, pgstore.Down(ctx, pool, cfg))
	if value[bool](c.workers[0], "postgres", `SELECT to_regnamespace('pgsnow_rolling') IS NOT NULL`) {
		t.Fatal("the schema is left on the node")
	}
}

// These are the manual's two forms.
func TestMaskedKeysOnTheCoordinator(t *testing.T) {
	c := newPrepared(t, 1)
	c.grantOnNodes()
	must.OK(t, c.psql("postgres", c.write("keys", "--grant", "app")))
	t.Setenv("PGSNOW_MASK_SECRET", strings.TrimSpace(c.run("secret")))
	_, err := pgsnow(c.url("postgres"), "secret", "--store")
	must.OK(t, err)

	c.exec("app", `INSERT INTO events (tenant) VALUES (7), (8)`)
	key := value[string](c.server, "app", `WITH page AS MATERIALIZED (SELECT id FROM events WHERE tenant = 7) SELECT pgsnow_keys.mask('ord', id) FROM page`)
	if tenant := value[int](c.server, "app", `SELECT tenant FROM events WHERE id = (SELECT pgsnow_keys.unmask('ord', $1))`, key); tenant != 7 {
		t.Fatalf("the key %s leads to tenant %d", key, tenant)
	}
}
