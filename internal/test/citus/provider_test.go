//go:build citus

package citus

import (
	"errors"
	"io"
	"net"
	"strings"
	"sync"
	"testing"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/idprovider"
	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
	"github.com/pgsnow/pgsnow/internal/test/released"
	"github.com/pgsnow/pgsnow/migrations"
)

// balancer returns an address that hands each connection to the next of the servers in turn.
func balancer(t testing.TB, servers ...*server) string {
	listener := must.Get(net.Listen("tcp", "127.0.0.1:0"))
	var relays sync.WaitGroup
	t.Cleanup(func() {
		_ = listener.Close()
		relays.Wait()
	})
	relays.Go(func() {
		for turn := 0; ; turn++ {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			backend, err := net.Dial("tcp", servers[turn%len(servers)].host())
			if err != nil {
				_ = client.Close()
				continue
			}
			for _, ends := range [][2]net.Conn{{client, backend}, {backend, client}} {
				relays.Go(func() {
					_, _ = io.Copy(ends[0], ends[1]) // until either end closes
					_, _ = client.Close(), backend.Close()
				})
			}
		}
	})
	return listener.Addr().String()
}

func TestProvidersFindTheCoordinator(t *testing.T) {
	// v0.2 leaves a counter with a ceiling on each node, which must not be taken for a retirement.
	c := newCluster(t, 2)
	c.runReleased(released.Second, "migrate", "--grant", "app")
	_, err := idprovider.Open(t.Context(), c.workers[0].url("app"), idprovider.Config{})
	wantError(t, err, "Citus worker node")
	if !errors.Is(err, db.ErrReadOnly) || errors.Is(err, db.ErrRetired) {
		t.Fatalf("on a worker node: %v", err)
	}
	c.run("migrate")

	for name, hosts := range map[string][]string{
		"the coordinator": {c.host()},
		"all nodes":       {c.workers[0].host(), c.workers[1].host(), c.host()},
		"a balancer":      {balancer(t, c.workers[0], c.workers[1], c.server)},
	} {
		t.Run(name, func(t *testing.T) {
			for range 4 { // so that the balancer starts at each of its turns
				pool := pgtest.Connect(t, urlOf("app", hosts...))
				must.OK(t, migrations.Up(t.Context(), pool, migrations.Config{}))
				ids := must.Get(idprovider.New(t.Context(), pool, idprovider.Config{}))
				must.Get(ids.Next(t.Context()))
				must.OK(t, ids.Close())
			}
			for _, args := range [][]string{{"status"}, {"doctor", "--skip", "fsync"}, {"migrate"}, {"next"}, {"set-range", "32-1023"}, {"set-horizon", "30s"}} {
				out, err := pgsnow(urlOf("owner", hosts...), args...)
				must.OK(t, err)
				if strings.Contains(out, "may or may not be a second primary") {
					t.Fatalf("a worker node is taken for a host that did not answer:\n%s", out)
				}
			}
		})
	}
	for _, r := range released.All {
		c.runReleased(r, "migrate", "--grant", "late")
		c.runReleased(r, "next")
	}
	c.workers[1].exec("late", `SELECT pgsnow.next_id()`)

	c.kill()
	_, err = idprovider.Open(t.Context(), urlOf("app", c.workers[0].host(), c.host()), idprovider.Config{})
	if !errors.Is(err, db.ErrUnreachable) {
		t.Fatalf("with the coordinator down: %v", err)
	}
}

func TestNodesWorkersAreNeverLeased(t *testing.T) {
	c := newPrepared(t, 2, "--worker-range", "32-36")
	nodes := c.wantOwnWorkers()
	// A load of rows can bring theirs back.
	c.exec("owner", `INSERT INTO pgsnow.worker (worker, reserved_until) SELECT generate_series(32, 35), 0 ON CONFLICT DO NOTHING`)
	claimed := value[[]int](c.server, "app", `SELECT array_agg(worker ORDER BY worker) FROM pgsnow.space,
		pgsnow.acquire(identity, 3, 9000000000000, 'test', '{}', '{}', 4, 0) WHERE status = 'ok'`)
	if len(claimed) != 2 || claimed[0] != 34 {
		t.Fatalf("the nodes have %v, and a provider got %v", nodes, claimed)
	}
	c.add(newServer(t))
	c.refuses([]string{"migrate"}, "too few free workers")
	c.workers[2].wantRefusal()
}

func TestNodeStartsAboveAllThatWasGrantedOnItsWorker(t *testing.T) {
	c := newCluster(t, 0)
	c.run("migrate", "--grant", "app", "--horizon", "3s", "--skew", "1s")
	node := c.add(newServer(t))
	c.crash() // so the coordinator may have forgotten leases
	c.run("migrate")
	if !value[bool](node, "app", `SELECT id > pgsnow.max_id($1::timestamptz) AND pgsnow.id_time(id) <= clock_timestamp() FROM pgsnow.next_id() AS id`,
		value[string](c.server, "owner", `SELECT pgsnow.from_ms(least(fence, quick_fence))::text FROM pgsnow.space`)) {
		t.Fatal("the node's first ID lies below the fence, or ahead of its clock")
	}
}
