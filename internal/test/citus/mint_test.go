//go:build citus

package citus

import (
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
)

func TestNextIDOnEveryNodeAndKindOfTable(t *testing.T) {
	for _, layout := range []string{"default", "javascript", youngLayout()} {
		t.Run(layout, func(t *testing.T) {
			c := newPrepared(t, 2, "--layout", layout)
			c.grantOnNodes()
			const columns = `(tenant integer, id bigint NOT NULL DEFAULT pgsnow.next_id())`
			for _, sql := range []string{
				`CREATE TABLE by_tenant ` + columns + `; SELECT create_distributed_table('by_tenant', 'tenant')`,
				`CREATE TABLE by_id ` + columns + `; SELECT create_distributed_table('by_id', 'id')`,
				`CREATE TABLE reference ` + columns + `; SELECT create_reference_table('reference')`,
				`CREATE TABLE source AS SELECT generate_series(1, 1000) AS tenant; SELECT create_distributed_table('source', 'tenant')`,
				`CREATE SCHEMA shop; SELECT citus_schema_distribute('shop')`,
				`CREATE TABLE shop.orders ` + columns,
				`GRANT USAGE ON SCHEMA shop TO app; GRANT ALL ON by_tenant, by_id, reference, source, shop.orders TO app`,
			} {
				c.exec("owner", sql)
			}
			for _, table := range []pgx.Identifier{{"by_tenant"}, {"by_id"}, {"reference"}, {"shop", "orders"}} {
				name := table.Sanitize()
				for _, node := range c.nodes() {
					node.exec("app", `INSERT INTO `+name+` (tenant) VALUES (1)`)
					node.exec("app", `INSERT INTO `+name+` (tenant) VALUES (2), (3)`)
					// After five runs, the server keeps one plan for all.
					node.exec("app", `PREPARE one AS INSERT INTO `+name+` (tenant) VALUES (4);`+strings.Repeat(`EXECUTE one;`, 10))
					must.OK(t, node.copyRows("app", table, 5000)) // more than a millisecond holds
					node.exec("app", `INSERT INTO `+name+` (tenant) SELECT generate_series(1, 1000)`)
					node.exec("app", `INSERT INTO `+name+` (tenant) SELECT tenant FROM source`)
					node.exec("app", `INSERT INTO `+name+` (tenant) SELECT tenant + 1 FROM source`) // the nodes repartition these
				}
				if rows := c.wantNoRepeat(name); rows != 3*8013 {
					t.Fatalf("%s has %d rows", name, rows)
				}
			}
			c.wantNoRepeat(`(SELECT id FROM by_tenant UNION ALL SELECT id FROM by_id UNION ALL SELECT id FROM reference UNION ALL SELECT id FROM shop.orders) AS together`)
			wantSameReplicas(c, "reference", true)

			for _, node := range c.nodes() {
				decoded := value[int](node, "app", `SELECT count(*) FROM by_id
					WHERE id BETWEEN pgsnow.min_id(pgsnow.id_time(id)) AND pgsnow.max_id(pgsnow.id_time(id)) AND id <= pgsnow.max_id(now())
					  AND pgsnow.id_worker(id) + pgsnow.id_sequence(id) > 0 AND pgsnow.id_from_crockford(pgsnow.id_to_crockford(id)) = id`)
				if decoded != 3*8013 {
					t.Fatalf("the decoders agree on %d rows", decoded)
				}
			}
		})
	}
}

func wantSameReplicas(c *cluster, table string, same bool) {
	c.t.Helper()
	versions := value[int](c.server, "owner", `SELECT count(DISTINCT result) FROM run_command_on_placements($1, 'SELECT sum(id) FROM %s')`, table)
	if (versions == 1) != same {
		c.t.Fatalf("the replicas of %s come in %d versions", table, versions)
	}
}

// The manual warns of the first way, and shows the second.
func TestAddingAKeyToAFilledReferenceTable(t *testing.T) {
	c := newPrepared(t, 2)
	for _, table := range []string{"unsafe", "countries"} {
		c.exec("owner", fmt.Sprintf(`CREATE TABLE %[1]s AS SELECT generate_series(1, 10)::text AS code; SELECT create_reference_table('%[1]s')`, table))
	}
	c.exec("owner", `ALTER TABLE unsafe ADD COLUMN id bigint DEFAULT pgsnow.next_id()`)
	wantSameReplicas(c, "unsafe", false)

	must.OK(t, c.psql("owner", `
		ALTER TABLE countries ADD COLUMN id bigint;
		ALTER TABLE countries ALTER id SET DEFAULT pgsnow.next_id();
		WITH new_ids AS MATERIALIZED (SELECT code, pgsnow.next_id() AS id FROM countries WHERE id IS NULL)
		UPDATE countries SET id = new_ids.id FROM new_ids WHERE countries.code = new_ids.code;`))
	wantSameReplicas(c, "countries", true)
	c.wantNoRepeat("countries")
}

func TestRightsReachEveryNode(t *testing.T) {
	c := newCluster(t, 2)
	// Default privileges on a node must neither shut the application out nor let it set the counter.
	c.grantOnNodes()
	c.workers[0].exec("postgres", `SET citus.enable_ddl_propagation = off;
		ALTER DEFAULT PRIVILEGES FOR ROLE owner REVOKE EXECUTE ON FUNCTIONS FROM PUBLIC;
		ALTER DEFAULT PRIVILEGES FOR ROLE owner GRANT ALL ON SEQUENCES TO PUBLIC;
		ALTER DEFAULT PRIVILEGES FOR ROLE owner GRANT ALL ON TABLES TO PUBLIC`)
	c.run("migrate", "--grant", "app", "--grant-reading", "analyst")
	wantRights := func(role string, mints bool) {
		t.Helper()
		for _, node := range c.nodes() {
			node.exec(role, `SELECT pgsnow.id_time(1), pgsnow.id_to_crockford(1)`)
			if err := node.try(role, `SELECT pgsnow.next_id() FROM generate_series(1, 5000)`); mints {
				must.OK(t, err)
			} else {
				wantError(t, err, "permission denied")
				wantError(t, node.try(role, `SELECT pgsnow.node_catch_up()`), "permission denied")
			}
		}
	}
	wantRights("app", true)
	wantRights("analyst", false)
	for _, sql := range []string{`SELECT setval('pgsnow.node_counter', 1)`, `SELECT pgsnow.node_reset(NULL)`, `DELETE FROM pgsnow.node`} {
		wantError(t, c.workers[0].try("app", sql), "permission denied")
	}
	wantError(t, c.try("app", `SELECT pgsnow.stop_nodes()`), "permission denied")

	c.exec("owner", `SELECT pgsnow.grant_minting('late')`) // as the released commands do; no node has this role yet
	wantRights("late", true)
	c.run("migrate", "--revoke", "late")
	wantRights("late", false)

	c.add(newServer(t))
	_, err := pgsnow(c.url("postgres"), "migrate") // what a superuser makes must be the owner's
	must.OK(t, err)
	wantRights("app", true)
	wantRights("late", false)
	c.exec("owner", `SELECT pgsnow.stop_nodes()`)
}

// A session's cached plan has the node's worker written into it.
func TestPreparedStatementFollowsItsNode(t *testing.T) {
	c := newPrepared(t, 1)
	pool := pgtest.Connect(t, c.workers[0].url("app")+"&pool_max_conns=1")
	const mint = `SELECT pgsnow.id_worker(id) FROM pgsnow.next_id() AS id`
	before := pgtest.Value[int](t, pool, mint)
	c.exec("owner", `SELECT pgsnow.stop_nodes()`)
	_, err := pool.Exec(t.Context(), mint)
	wantError(t, err, "pgsnow migrate")
	c.run("migrate")
	if after := pgtest.Value[int](t, pool, mint); after == before || after != c.workers[0].worker() {
		t.Fatalf("the session went from worker %d to %d", before, after)
	}
}
