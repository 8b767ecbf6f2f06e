//go:build citus

package citus

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
	"github.com/pgsnow/pgsnow/internal/test/released"
	"github.com/pgsnow/pgsnow/migrations"
	"github.com/pgsnow/pgsnow/snowflake"
)

// youngLayout began so recently that Citus's copies of the counter lie in its future.
func youngLayout() string {
	layout := snowflake.DefaultLayout()
	layout.EpochMillis = time.Now().Add(-time.Hour).UnixMilli()
	return layout.String()
}

func (c *cluster) runReleased(r *released.Release, args ...string) {
	c.t.Helper()
	role := "owner"
	if len(c.workers) > 0 && !value[bool](c.server, role, `SELECT to_regnamespace('pgsnow') IS NOT NULL`) {
		// Only the role that created the extension can install a release on Citus. Ours then needs its rights.
		role = "postgres"
		c.grantOnNodes()
		for _, node := range c.nodes() {
			node.exec(role, `SET citus.enable_ddl_propagation = off; ALTER ROLE owner SUPERUSER`)
		}
	}
	_, err := r.Run(c.t, c.url(role), args...)
	must.OK(c.t, err)
}

// However the cluster came about, one run of migrate lets every node mint, and another does so for a node that is added.
func TestMigrateIsAllThatATeamRuns(t *testing.T) {
	for name, history := range map[string]func(*cluster){
		"Citus first": func(c *cluster) {
			c.becomeCitus(2)
			c.run("migrate", "--grant", "app")
			c.createEvents()
		},
		"pgsnow first": func(c *cluster) {
			c.run("migrate", "--grant", "app")
			c.becomeCitus(2)
			c.createEvents() // Citus copies the counter
			c.exec("app", `INSERT INTO events (tenant) VALUES (1)`)
			c.workers[0].wantRefusal()
			c.wantDiagnosis(c.workers[0].host(), "pgsnow migrate")
		},
		"v0.1 first": func(c *cluster) {
			c.runReleased(released.First, "migrate", "--grant", "app")
			c.becomeCitus(2)
			c.createEvents()
		},
		"v0.2 on Citus, which has copied all that it could": func(c *cluster) {
			c.becomeCitus(2)
			c.runReleased(released.Second, "migrate")
			c.createEvents()
			c.wantDiagnosis(c.workers[0].host(), "pgsnow migrate")
		},
		"one node first": func(c *cluster) {
			c.becomeCitus(0)
			c.run("migrate", "--grant", "app")
			c.add(newServer(c.t)).wantRefusal()
			c.add(newServer(c.t))
			c.createEvents()
		},
		"an exported file": func(c *cluster) {
			c.becomeCitus(2)
			c.grantOnNodes()
			up, _, err := migrations.Script(migrations.Config{Grant: []string{"app"}})
			must.OK(c.t, err)
			c.exec("owner", "BEGIN;"+up+"CREATE FUNCTION mine() RETURNS integer RETURN 1; COMMIT")
			c.workers[0].exec("owner", `SELECT mine()`) // Citus passes on the rest of the transaction
			c.createEvents()
			c.workers[0].wantRefusal()
		},
		"Citus would manage new tables": func(c *cluster) {
			c.becomeCitus(2)
			c.exec("postgres", `ALTER DATABASE app SET citus.use_citus_managed_tables = on; ALTER DATABASE app SET citus.enable_schema_based_sharding = on`)
			c.run("migrate", "--grant", "app")
			c.createEvents()
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := newPlain(t)
			history(c)
			c.run("migrate", "--grant", "app", "--worker-range", "32-1023")
			before := c.wantOwnWorkers()
			c.wantHealthy()

			added := c.add(newServer(t))
			added.wantRefusal()
			c.wantDiagnosis(added.host(), "pgsnow migrate")
			wantText(t, c.run("status"), added.host(), "not prepared")
			c.run("migrate", "--worker-range", "32-1023")
			// A sync has Citus copy again all that it has ever heard of.
			c.exec("postgres", `SELECT start_metadata_sync_to_all_nodes()`)
			if after := c.wantOwnWorkers(); !slices.Equal(after[:len(before)], before) {
				t.Fatalf("the nodes' workers went from %v to %v", before, after)
			}
			for _, node := range c.nodes() {
				must.OK(t, node.copyRows("app", pgx.Identifier{"events"}, 5000))
			}
			c.wantNoRepeat("events")
			c.wantHealthy()
			wantText(t, c.run("status"), added.host(), fmt.Sprint(added.worker()))
		})
	}
}

func TestASecondMigrateWritesNothing(t *testing.T) {
	c := newPrepared(t, 1)
	const written = `SELECT concat_ws('/', (SELECT sum(xmin::text::bigint) FROM pg_proc), (SELECT sum(xmin::text::bigint) FROM pg_class))`
	state := func() string {
		return value[string](c.server, "owner", written) + value[string](c.workers[0], "owner", written) + value[string](c.server, "owner", `SELECT xmin::text FROM pgsnow.space`)
	}
	before := state()
	c.run("migrate", "--grant", "app")
	if state() != before {
		t.Fatal("migrate changed a cluster that was prepared")
	}
}

// A copy of v0.2's counter mints on the coordinator's worker, at times that the coordinator has yet to reach.
func TestCopiedCounterWithAYoungEpoch(t *testing.T) {
	c := newCluster(t, 1)
	c.runReleased(released.Second, "migrate", "--layout", youngLayout())
	highest := value[int64](c.workers[0], "owner", `SELECT max(pgsnow.next_id()) FROM generate_series(1, 10000)`)
	c.run("migrate", "--grant", "app")
	c.wantOwnWorkers()
	if next := value[int64](c.server, "app", `SELECT pgsnow.next_id()`); next <= highest {
		t.Fatalf("the coordinator mints %d, and will come to the %d that the copy minted", next, highest)
	}
}

func TestApplicationPreparesNewNodesAtStart(t *testing.T) {
	c := newPrepared(t, 1)
	added := c.add(newServer(t))
	hosts := []string{added.host(), c.workers[0].host(), c.host()}
	must.OK(t, migrations.Up(t.Context(), pgtest.Connect(t, urlOf("app", hosts...)), migrations.Config{}))
	added.wantRefusal()
	if err := migrations.Upgrade(t.Context(), pgtest.Connect(t, urlOf("app", hosts...)), migrations.Config{}); !errors.Is(err, db.ErrPermission) {
		t.Fatalf("Upgrade by a role that may not prepare a node: %v", err)
	}

	added.kill()
	must.OK(t, migrations.Up(t.Context(), pgtest.Connect(t, c.url("owner")), migrations.Config{})) // a node that is down stops no deploy
	c.refuses([]string{"migrate"}, added.host())
	added.start()
	must.OK(t, migrations.Up(t.Context(), pgtest.Connect(t, urlOf("owner", hosts...)), migrations.Config{}))
	c.wantOwnWorkers()
}

func TestReplicasPrepareANodeAtOnce(t *testing.T) {
	c := newPrepared(t, 1)
	c.add(newServer(t))
	errs := make([]error, 6)
	var replicas sync.WaitGroup
	for i := range errs {
		pool := pgtest.Connect(t, c.url("owner"))
		replicas.Go(func() { errs[i] = migrations.Upgrade(t.Context(), pool, migrations.Config{}) })
	}
	replicas.Wait()
	must.OK(t, errors.Join(errs...))
	if workers := c.wantOwnWorkers(); !slices.Equal(workers, []int{1023, 32, 33}) {
		t.Fatalf("the workers are %v", workers)
	}
}

func TestNothingIsInstalledOnAWorkerNode(t *testing.T) {
	c := newPrepared(t, 1)
	node := c.workers[0]
	for _, args := range [][]string{{"migrate"}, {"migrate", "--schema", "other"}, {"status"}, {"fence"}, {"next"}} {
		node.refuses(args, "Citus worker node", "coordinator")
	}
	up, _, err := migrations.Script(migrations.Config{Schema: "other"})
	must.OK(t, err)
	wantError(t, node.try("postgres", up), "Citus worker node")
}

func TestSecondSpaceOnANode(t *testing.T) {
	c := newPlain(t)
	c.runReleased(released.Second, "migrate", "--grant", "app")
	node := newPlain(t)
	node.runReleased(released.Second, "migrate", "--grant", "app")
	node.exec("postgres", `CREATE EXTENSION citus`)
	c.becomeCitus(0)
	c.add(node.server)

	c.wantDiagnosis(node.host(), "ID space of its own")
	const advice = `DROP TABLE pgsnow.space, pgsnow.worker CASCADE`
	c.refuses([]string{"migrate"}, node.host(), advice)
	node.exec("owner", advice)
	c.run("fence")
	c.run("migrate")
	c.wantOwnWorkers()
	c.wantHealthy()
}

func TestTablesThatCitusManages(t *testing.T) {
	for _, setting := range []string{"citus.use_citus_managed_tables", "citus.enable_schema_based_sharding"} {
		t.Run(setting, func(t *testing.T) {
			c := newCluster(t, 1)
			c.exec("postgres", `ALTER DATABASE app SET `+setting+` = on`)
			c.runReleased(released.First, "migrate")
			c.refuses([]string{"migrate"}, "Citus manages pgsnow.space, pgsnow.worker")
			c.wantDiagnosis("Citus manages pgsnow.space, pgsnow.worker", "DROP SCHEMA pgsnow CASCADE")

			c.exec("owner", `DROP SCHEMA pgsnow CASCADE`)
			c.run("migrate", "--grant", "app")
			c.wantOwnWorkers()
			c.wantHealthy()
		})
	}
}

func TestTableThatWasHandedToCitus(t *testing.T) {
	c := newPrepared(t, 1)
	c.exec("owner", `SELECT citus_add_local_table_to_metadata('pgsnow.space')`)
	c.refuses([]string{"migrate"}, "Citus manages")
	c.wantDiagnosis("Citus manages pgsnow.space", "DROP SCHEMA pgsnow CASCADE")

	c.exec("owner", `DROP SCHEMA pgsnow CASCADE`)
	c.run("migrate", "--grant", "app")
	c.run("fence")
	c.wantOwnWorkers()
	c.wantHealthy()
}

// remove uninstalls a space, as soon as its last ID lies in the past.
func (c *cluster) remove(schema string) {
	pool := pgtest.Connect(c.t, c.url("owner"))
	must.Eventually(c.t, "the space can be removed", func() bool {
		err := migrations.Down(c.t.Context(), pool, migrations.Config{Schema: schema})
		if !errors.Is(err, migrations.ErrInUse) {
			must.OK(c.t, err)
		}
		return err == nil
	})
}

func TestRemovalLeavesNothingOnTheNodes(t *testing.T) {
	for _, old := range []bool{false, true} {
		t.Run(fmt.Sprintf("upgraded=%t", old), func(t *testing.T) {
			c := newCluster(t, 1)
			if old {
				c.runReleased(released.Second, "migrate")
			}
			c.run("migrate", "--grant", "app")
			c.add(newServer(t))
			c.run("migrate")
			pool := pgtest.Connect(t, c.url("owner"))
			wantError(t, migrations.Down(t.Context(), pool, migrations.Config{}), "stop_nodes()")
			c.wantOwnWorkers()

			c.exec("owner", `SELECT pgsnow.stop_nodes()`)
			c.remove("pgsnow")
			for _, node := range c.nodes() {
				if value[bool](node, "owner", `SELECT to_regnamespace('pgsnow') IS NOT NULL`) {
					t.Fatalf("the schema is left on %s", node.host())
				}
			}
			c.add(newServer(t))
			c.run("migrate", "--grant", "app")
			c.wantOwnWorkers()
		})
	}
}

func TestSchemaWithAnOddName(t *testing.T) {
	const schema = `Our "IDs" 100%s 'a.b' \`
	c := newCluster(t, 1)
	c.run("migrate", "--schema", schema, "--grant", "app")
	c.workers[0].exec("app", `SELECT `+pgx.Identifier{schema}.Sanitize()+`.next_id() FROM generate_series(1, 5000)`)
	c.run("doctor", "--schema", schema, "--skip", "fsync")
	c.exec("owner", `SELECT `+pgx.Identifier{schema}.Sanitize()+`.stop_nodes()`)
	c.remove(schema)
}
