package doctor

import (
	"context"
	"math/rand/v2"
	"net"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
	"github.com/pgsnow/pgsnow/migrations"
)

// After the advice no two spaces overlap, and none has a worker that was nobody's: a static provider may use that.
func TestAdvisedRangesAreApart(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	divided := 0
	for range 2000 {
		var sites []*site
		for range 2 + random.IntN(5) {
			first := random.IntN(200)
			r := db.WorkerRange{First: first, Last: first + 12 + random.IntN(40)}
			sites = append(sites, &site{FirstWorker: &r.First, LastWorker: r.Last, leased: r})
		}
		after := map[*site]db.WorkerRange{}
		for _, s := range sites {
			after[s] = s.leased
		}
		for _, group := range clashing(sites) {
			divided++
			for i, r := range divide(group) {
				after[group[i]] = r
			}
		}
		taken := map[int]bool{}
		for _, r := range after {
			for w := r.First; w <= r.Last; w++ {
				wasUsed := slices.ContainsFunc(sites, func(s *site) bool { return s.leased.First <= w && w <= s.leased.Last })
				if taken[w] || !wasUsed || r.First == r.Last {
					t.Fatalf("worker %d in %v", w, after)
				}
				taken[w] = true
			}
		}
	}
	if divided < 500 {
		t.Errorf("only %d groups were divided", divided)
	}
}

// One name may stand for several servers, and each of them is visited.
func TestEveryAddressOfAHostIsVisited(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	must.OK(t, migrations.Up(t.Context(), pgtest.Connect(t, url), migrations.Config{}))
	config := must.Get(pgxpool.ParseConfig(url))
	config.ConnConfig.Host = "primary.test"
	config.ConnConfig.LookupFunc = func(context.Context, string) ([]string, error) { return []string{"127.0.0.2", "127.0.0.3"}, nil }
	// Both of those addresses are only names here: every connection goes to the test's server.
	server := must.Get(pgxpool.ParseConfig(url)).ConnConfig
	dialled := make(chan string, 100)
	config.ConnConfig.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		ip, port, _ := strings.Cut(address, ":")
		dialled <- ip
		return server.DialFunc(ctx, network, net.JoinHostPort(server.Host, port))
	}
	pool := must.Get(pgxpool.NewWithConfig(t.Context(), config))
	defer pool.Close()

	if found := problems(t, pool, "pgsnow", "hosts"); len(found) != 0 {
		t.Errorf("two addresses of one database: %v", found)
	}
	for len(dialled) > 0 {
		if <-dialled == "127.0.0.3" {
			return
		}
	}
	t.Error("the second address was not visited")
}
