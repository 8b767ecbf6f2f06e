//go:build citus

package citus

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
	"github.com/pgsnow/pgsnow/internal/test/released"
)

// definitions sums up the functions and sequences of a node.
func (s *server) definitions() string {
	return value[string](s, "owner", `SELECT md5(string_agg(pg_get_functiondef(oid), '' ORDER BY oid)) || (SELECT string_agg(s::text, '' ORDER BY seqrelid) FROM pg_sequence AS s)
		FROM pg_proc WHERE pronamespace = 'pgsnow'::regnamespace`)
}

func TestCommandsLeaveTheNodesAlone(t *testing.T) {
	c := newCluster(t, 1)
	c.runReleased(released.Second, "migrate", "--horizon", "1s") // Citus now passes on any change to these functions, unless they turn that off
	c.refuses([]string{"set-range", "32-900"}, "on Citus this needs 3")
	c.run("migrate", "--grant", "app")
	c.grantOnNodes()
	nodeWorker, before := c.workers[0].worker(), c.workers[0].definitions()

	c.run("fence")
	c.run("fence", "--reset")
	c.run("set-range", "32-900")
	c.runReleased(released.Second, "set-range", "20-800")
	c.runReleased(released.Second, "fence")
	c.run("set-horizon", "2s")
	c.exec("owner", `SELECT pgsnow.initialize()`)
	c.exec("owner", `BEGIN; SELECT pgsnow.fence(); CREATE FUNCTION mine() RETURNS integer RETURN 1; COMMIT`)
	c.workers[0].exec("owner", `SELECT mine()`)
	if workers := c.wantOwnWorkers(); !slices.Equal(workers, []int{800, nodeWorker}) || c.workers[0].definitions() != before {
		t.Fatalf("the node has changed: the workers are %v", workers)
	}

	c.refuses([]string{"set-range", fmt.Sprint("20-", nodeWorker)}, "given to a Citus node")
	c.refuses([]string{"set-range", "512-1023"}, "stop_nodes()")
	c.refuses([]string{"fence", "--until", time.Now().Add(time.Hour).Format(time.RFC3339)}, "stop_nodes()")
	if workers := c.wantOwnWorkers(); !slices.Equal(workers, []int{800, nodeWorker}) {
		t.Fatalf("a refusal changed the workers to %v", workers)
	}

	c.exec("owner", `SELECT pgsnow.stop_nodes()`)
	c.workers[0].wantRefusal()
	c.run("set-range", "512-1023")
	c.run("migrate")
	c.wantOwnWorkers()

	c.exec("owner", `SELECT pgsnow.stop_nodes()`)
	c.run("fence", "--until", time.Now().Add(time.Hour).Format(time.RFC3339))
	c.refuses([]string{"migrate"}, "a fence keeps the Citus nodes from minting until")
	c.workers[0].wantRefusal()
}

func TestCutover(t *testing.T) {
	old, next := newPrepared(t, 2), newPrepared(t, 1)
	cutover := []string{"cutover", "--from", old.url("owner"), "--to", next.url("owner")}

	// v0.2 does not stop the nodes, so the SQL must refuse on either side.
	plain := newPlain(t)
	plain.run("migrate", "--grant", "app")
	old.worker()
	for _, sides := range [][2]*cluster{{old, plain}, {plain, next}} {
		_, err := released.Second.Run(t, "", "cutover", "--from", sides[0].url("owner"), "--to", sides[1].url("owner"))
		wantError(t, err, "stop_nodes()")
	}
	plain.kill()

	// A refusal stops no node, and a failure starts them again.
	before := old.wantOwnWorkers()
	old.workers[1].kill()
	old.refuses(cutover, old.workers[1].host())
	old.workers[1].start()
	if after := old.wantOwnWorkers(); !slices.Equal(before, after) {
		t.Fatalf("a refusal changed the workers from %v to %v", before, after)
	}
	tx := must.Get(pgtest.Connect(t, old.url("app")).Begin(t.Context()))
	must.Get(tx.Exec(t.Context(), `SELECT pgsnow.next_id()`))
	old.refuses(cutover, "busy")
	must.OK(t, tx.Rollback(t.Context()))
	old.wantOwnWorkers()

	// As if this node's clock had been ahead.
	old.workers[0].exec("owner", `SELECT setval('pgsnow.node_counter', pgsnow.min_id(now() + interval '15 s'))`)
	highest := value[int64](old.workers[0], "app", `SELECT pgsnow.next_id()`)
	wantText(t, old.run(cutover...), "Stopped next_id()", "mint, each on a worker of its own")
	for _, node := range old.nodes() {
		if node.try("app", `SELECT pgsnow.next_id()`) == nil {
			t.Fatalf("%s mints on after the cut-over", node.host())
		}
	}
	old.run("migrate")
	old.workers[0].wantRefusal()
	next.wantOwnWorkers()
	next.wantHealthy()
	if first := value[int64](next.workers[0], "app", `SELECT pgsnow.next_id()`); first <= highest {
		t.Fatalf("a new node mints %d, below an old node's %d", first, highest)
	}

	old.run("cutover", "--from", urlOf("owner", next.workers[0].host(), next.host()), "--to", urlOf("owner", balancer(t, old.workers[0], old.workers[1], old.server)))
	old.wantOwnWorkers()
	next.workers[0].wantRefusal()

	old.kill()
	next.run("cutover", "--to", next.url("owner"))
	next.wantOwnWorkers()
}

// The old database must not be retired for a range that the new one then refuses.
func TestRehearsalUsesTheOldRange(t *testing.T) {
	old, next := newPlain(t), newPrepared(t, 1)
	old.run("migrate", "--grant", "app", "--worker-range", "0-32") // the new cluster's node has worker 32
	old.refuses([]string{"cutover", "--from", old.url("owner"), "--to", next.url("owner")}, "given to a Citus node")
	old.worker()
	next.wantOwnWorkers()
}

// Restoring a dump has Citus copy every function and the counter, and the dump remembers other nodes.
func TestDumpRestoredIntoAnotherCluster(t *testing.T) {
	old, next := newCluster(t, 1), newCluster(t, 1)
	old.run("migrate", "--grant", "app")
	oldWorker := old.workers[0].worker()
	next.grantOnNodes()
	next.restore(old.server)
	wantError(t, next.workers[0].try("postgres", `SELECT pgsnow.next_id()`), "run 'pgsnow migrate' on the coordinator")

	old.run("cutover", "--from", old.url("owner"), "--to", next.url("owner"))
	if workers := next.wantOwnWorkers(); workers[1] == oldWorker {
		t.Fatalf("worker %d was given to a second node", oldWorker)
	}
	next.exec("postgres", `SELECT start_metadata_sync_to_all_nodes()`)
	if next.workers[0].try("app", `SELECT pgsnow.next_id()`) != nil { // it may refuse, but never mint on another's worker
		next.wantDiagnosis("not prepared")
		next.run("migrate")
	}
	next.wantOwnWorkers()

	plain := newPlain(t)
	plain.restore(next.server)
	next.run("cutover", "--from", next.url("owner"), "--to", plain.url("owner"))
	plain.worker()
	plain.wantHealthy()
}

// Citus sends a disabled node nothing, but clients can still reach it and mint there.
func TestDisabledNodeCountsAsMinting(t *testing.T) {
	c := newCluster(t, 2)
	c.run("migrate", "--grant", "app")
	node := c.workers[1]
	c.exec("postgres", fmt.Sprintf(`SELECT citus_disable_node('127.0.0.1', %d, synchronous => true)`, node.port))
	wantText(t, c.run("status"), fmt.Sprintf("worker %d, and disabled in Citus", node.worker()))
	c.refuses([]string{"set-range", "512-1023"}, "still mint on the workers 32, 33")
	c.exec("owner", `SELECT pgsnow.stop_nodes()`)
	node.wantRefusal()

	c.run("migrate")
	node.wantRefusal()
	c.exec("postgres", fmt.Sprintf(`SELECT citus_activate_node('127.0.0.1', %d)`, node.port))
	c.wantDiagnosis(node.host(), "not prepared")
	c.run("migrate")
	c.wantOwnWorkers()
}

// This is the manual's recipe.
func TestCloneOfACluster(t *testing.T) {
	original := newPrepared(t, 1, "--horizon", "1s")
	clone := &cluster{copyOf(t, original.url("postgres")), []*server{copyOf(t, original.workers[0].url("postgres"))}}
	before := original.wantOwnWorkers()
	must.Eventually(t, "the daemon runs, without which citus_update_node() crashes the server", func() bool {
		return value[bool](clone.server, "postgres", `SELECT EXISTS (SELECT FROM pg_stat_activity WHERE datname = 'app' AND application_name = 'Citus Maintenance Daemon')`)
	})
	for i, node := range slices.Backward(clone.nodes()) {
		clone.exec("postgres", fmt.Sprintf(`SELECT citus_update_node(nodeid, '127.0.0.1', %d) FROM pg_dist_node WHERE nodeport = %d`, node.port, original.nodes()[i].port))
	}
	doctor := []string{"doctor", "--skip", "fsync", "--peer", urlOf("owner", balancer(t, original.workers[0], original.server))}
	clone.refuses(doctor, "mint the same IDs")

	clone.exec("owner", `SELECT pgsnow.stop_nodes()`)
	original.run("set-range", "32-511")
	clone.run("set-range", "512-1023")
	clone.run("fence")
	clone.run("migrate")
	clone.run(doctor...)
	if after := original.wantOwnWorkers(); after[1] != before[1] || slices.Min(clone.wantOwnWorkers()) < 512 {
		t.Fatalf("the original went from the workers %v to %v, and the clone has %v", before, after, clone.wantOwnWorkers())
	}
	clone.refuses([]string{"doctor", "--peer", original.workers[0].url("owner")}, "cannot be examined: the server is a Citus worker node")
}
