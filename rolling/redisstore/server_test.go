package redisstore_test

import (
	"crypto/rand"
	"net"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/pgsnow/pgsnow/internal/localpg"
	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
	"github.com/pgsnow/pgsnow/scope"
)

// patience is for a heavily loaded machine.
const patience = time.Minute

var home scope.Scope

func check(t *testing.T, cmd redis.Cmder) {
	t.Helper()
	if err := cmd.Err(); err != nil {
		t.Fatal(err)
	}
}

// freshPrefix has the characters that are special in a pattern.
func freshPrefix() string { return rand.Text()[:8] + `[*?]\:` }

func startNode(t *testing.T, extra func() []string) *redis.Client {
	addr := pgtest.Daemon(t, "redis-server", func(_ *localpg.Sandbox, port int) []string {
		return append([]string{"--bind", "127.0.0.1", "--port", strconv.Itoa(port), "--save", ""}, extra()...)
	})
	client := redis.NewClient(&redis.Options{Addr: addr, ReadTimeout: patience})
	t.Cleanup(func() { _ = client.Close() })
	return client
}

func startServer(t *testing.T) *redis.Client {
	return startNode(t, func() []string { return nil })
}

// startCluster starts three primaries that share the slots.
func startCluster(t *testing.T) (*redis.ClusterClient, []*redis.Client) {
	const size, slots = 3, 16384
	ctx := t.Context()
	var nodes []*redis.Client
	for i := range size {
		var bus string
		node := startNode(t, func() []string {
			bus = strconv.Itoa(must.Get(localpg.FreePort()))
			return []string{"--cluster-enabled", "yes", "--cluster-port", bus, "--cluster-announce-ip", "127.0.0.1"}
		})
		check(t, node.ClusterAddSlotsRange(ctx, i*slots/size, (i+1)*slots/size-1))
		host, port, _ := net.SplitHostPort(node.Options().Addr)
		for _, earlier := range nodes {
			check(t, earlier.Do(ctx, "CLUSTER", "MEET", host, port, bus))
		}
		nodes = append(nodes, node)
	}
	for _, node := range nodes {
		must.Eventually(t, "the cluster forms", func() bool { return strings.Contains(node.ClusterInfo(ctx).Val(), "cluster_state:ok") })
	}
	cluster := redis.NewClusterClient(&redis.ClusterOptions{Addrs: []string{nodes[0].Options().Addr}, ReadTimeout: patience})
	t.Cleanup(func() { _ = cluster.Close() })
	return cluster, nodes
}

// calls returns how often a server has run a command, in scripts too.
func calls(t *testing.T, client *redis.Client, command string) int {
	stats := must.Get(client.Info(t.Context(), "commandstats").Result())
	_, rest, _ := strings.Cut(stats, "cmdstat_"+command+":calls=")
	digits, _, _ := strings.Cut(rest, ",")
	n, _ := strconv.Atoi(digits) // a command that never ran is not listed
	return n
}
