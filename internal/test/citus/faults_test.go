//go:build citus

package citus

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/pgsnow/pgsnow/idprovider"
	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/snowflake"
)

// load mints in every way at once, and keeps each ID that it was given, whether or not its row survives.
type load struct {
	t       *testing.T
	ctx     context.Context
	stop    context.CancelFunc
	running sync.WaitGroup
	rounds  []*atomic.Int64 // that succeeded, for each minter

	mu  sync.Mutex
	ids []int64
}

func newLoad(t *testing.T) *load {
	l := &load{t: t}
	l.ctx, l.stop = context.WithCancel(t.Context())
	t.Cleanup(l.running.Wait)
	return l
}

// repeat runs a minter until the load stops. Its errors are expected while a server is away.
func (l *load) repeat(mint func() ([]int64, error), done func()) {
	rounds := new(atomic.Int64)
	l.rounds = append(l.rounds, rounds)
	l.running.Go(func() {
		defer done()
		for ; l.ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
			if ids, err := mint(); err == nil {
				l.mu.Lock()
				l.ids = append(l.ids, ids...)
				l.mu.Unlock()
				rounds.Add(1)
			}
		}
	})
}

// onNode inserts through a node, and also has it mint more IDs than a millisecond holds.
func (l *load) onNode(node *server) {
	pool := must.Get(pgxpool.New(l.ctx, node.url("app")))
	l.repeat(func() ([]int64, error) {
		rows, _ := pool.Query(l.ctx, `INSERT INTO events (tenant) SELECT generate_series(1, 20) RETURNING id`) // CollectRows reports the error
		inserted, err := pgx.CollectRows(rows, pgx.RowTo[int64])
		if err != nil {
			return nil, err
		}
		var bulk []int64
		err = pool.QueryRow(l.ctx, `SELECT array_agg(pgsnow.next_id()) FROM generate_series(1, 5000)`).Scan(&bulk)
		return append(inserted, bulk...), err
	}, pool.Close)
}

func (l *load) withProvider(databaseURL string) {
	provider := must.Get(idprovider.Open(l.ctx, databaseURL, idprovider.Config{Logger: slog.New(slog.DiscardHandler)}))
	l.repeat(func() (ids []int64, err error) {
		batch := make([]snowflake.ID, 5000)
		err = provider.Fill(l.ctx, batch)
		for _, id := range batch {
			ids = append(ids, int64(id))
		}
		return ids, err
	}, func() { _ = provider.Close() })
}

// goesOn waits until every minter has succeeded a few more times.
func (l *load) goesOn(when string) {
	l.t.Helper()
	for i, rounds := range l.rounds {
		wanted := rounds.Load() + 5
		must.Eventually(l.t, fmt.Sprintf("minter %d mints %s", i, when), func() bool { return rounds.Load() >= wanted })
	}
}

func (l *load) wantNoRepeat() {
	l.t.Helper()
	l.stop()
	l.running.Wait()
	slices.Sort(l.ids)
	if minted, distinct := len(l.ids), len(slices.Compact(l.ids)); minted != distinct {
		l.t.Fatalf("%d of %d IDs are repeats", minted-distinct, minted)
	}
	l.t.Logf("figure: %s: %d IDs, none repeated", l.t.Name(), len(l.ids))
}

func TestFaultsUnderLoad(t *testing.T) {
	c := newPrepared(t, 2, "--horizon", "5s", "--worker-range", "32-55") // few workers, so that a node's would soon be leased
	l := newLoad(t)
	for _, node := range c.nodes() {
		l.onNode(node)
	}
	l.withProvider(urlOf("app", c.workers[0].host(), c.workers[1].host(), c.host()))
	l.withProvider(urlOf("app", balancer(t, c.nodes()...)))
	l.goesOn("at first")

	for name, node := range map[string]*server{"the coordinator": c.server, "a worker node": c.workers[0]} {
		node.crash()
		l.goesOn("after a crash of " + name)

		standby := node.standby()
		standby.disconnect()
		l.goesOn("while the standby of " + name + " falls behind")
		node.failOver(standby)
		l.goesOn("after a failover of " + name + " that lost commits")
	}

	added := c.add(newServer(t))
	c.run("migrate")
	l.onNode(added)
	c.exec("postgres", `SELECT rebalance_table_shards(shard_transfer_mode => 'force_logical', rebalance_strategy => 'by_shard_count')`)
	if value[int](c.server, "owner", `SELECT count(*) FROM citus_shards WHERE nodeport = $1`, added.port) == 0 {
		t.Fatal("no shard has moved to the new node")
	}
	l.goesOn("after rebalancing")

	l.wantNoRepeat()
	c.wantOwnWorkers()
	c.wantNoRepeat("events")
	c.wantHealthy()
}

func TestCopyOfANodeJoins(t *testing.T) {
	c := newCluster(t, 1)
	c.run("migrate", "--grant", "app")
	// While the counter leads, next_id() need not call catch_up().
	c.workers[0].exec("owner", `SELECT setval('pgsnow.node_counter', pgsnow.min_id(now() + interval '1 hour'))`)
	copied := c.add(copyOf(t, c.workers[0].url("postgres")))
	copied.wantRefusal()
	wantError(t, copied.try("app", `SELECT pgsnow.node_catch_up()`), "is not in that group")
	c.wantDiagnosis(copied.host(), "not prepared")
	c.run("migrate")
	before := c.wantOwnWorkers()

	c.exec("postgres", fmt.Sprintf(`SELECT citus_remove_node('127.0.0.1', %d)`, copied.port))
	c.workers = c.workers[:1]
	c.add(copied).wantRefusal()
	c.run("migrate")
	if after := c.wantOwnWorkers(); slices.Contains(before, after[2]) {
		t.Fatalf("the node came back with worker %d, one of %v", after[2], before)
	}
}

func TestNodeWaitsForTheCoordinatorsStandbys(t *testing.T) {
	c := newPrepared(t, 1)
	standby := c.standby()
	added := c.add(newServer(t))
	c.refuses([]string{"migrate"}, "pg_monitor")
	added.wantRefusal()
	c.exec("postgres", `SET citus.enable_ddl_propagation = off; GRANT pg_monitor TO owner`)

	resume := standby.stall()
	c.refuses([]string{"migrate"}, "have not stored")
	added.wantRefusal()
	resume()
	c.run("migrate")
	before := c.wantOwnWorkers()
	if before[2] != 33 {
		t.Fatalf("the workers are %v, so a run that failed has used one up", before)
	}

	c.failOver(standby)
	if after := c.wantOwnWorkers(); !slices.Equal(before, after) {
		t.Fatalf("the failover changed the workers from %v to %v", before, after)
	}
	c.wantHealthy()
}

// No wait covers a standby that is not connected, or a restore. But doctor sees it, and migrate mends it.
func TestCoordinatorThatForgotANode(t *testing.T) {
	c := newPrepared(t, 1)
	added := c.add(newServer(t))
	backup := c.standby()
	backup.disconnect()
	c.run("migrate")
	forgotten := added.worker()
	c.failOver(backup)

	c.wantDiagnosis(added.host(), "no record")
	c.run("migrate")
	if slices.Contains(c.wantOwnWorkers(), forgotten) || value[bool](c.server, "owner", `SELECT pgsnow.is_leasable($1, 0, 1023)`, forgotten) {
		t.Fatalf("the forgotten worker %d is in use again", forgotten)
	}
	c.wantHealthy()
}

// A call to a node is no part of the coordinator's transaction, and may arrive after a later one.
func TestLateStartIsRefused(t *testing.T) {
	c := newPrepared(t, 1)
	start := value[string](c.server, "owner", `SELECT format('SELECT pgsnow.node_start(%L, %s, %s, %s)', ticket, groupid, worker, start_ms) FROM pgsnow.node_tickets()`)
	c.exec("owner", `SELECT pgsnow.stop_nodes()`)
	wantError(t, c.workers[0].try("owner", start), "stopped or replaced")
	c.workers[0].wantRefusal()

	// A stop that the coordinator rolls back leaves it believing that the node mints, which is the safe side.
	c.run("migrate")
	c.exec("owner", `BEGIN; SELECT pgsnow.stop_nodes(); ROLLBACK`)
	c.workers[0].wantRefusal()
	c.refuses([]string{"set-range", "512-1023"}, "stop_nodes()")
	c.wantDiagnosis("not prepared")
	c.run("migrate")
	c.wantOwnWorkers()
}
