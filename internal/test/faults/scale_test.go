//go:build unix

package faults

import (
	"fmt"
	"maps"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/internal/lease"
	"github.com/pgsnow/pgsnow/internal/leasedb"
	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
	"github.com/pgsnow/pgsnow/migrations"
)

// pooledTimeout is the Timeout of a client behind PgBouncer. A call that times out is cancelled, and
// PgBouncer before 1.21 can crash on that. So outside the soak a starved machine must cause no time-out.
var pooledTimeout = size(patience, 0)

func TestManyProvidersThroughPgBouncer(t *testing.T) {
	pgtest.NeedPgBouncer(t)
	if !soak { // at full size it allows no error, and so needs the processors to itself
		t.Parallel()
	}
	processes, each := size(2, 10), size(15, 100)
	pg := newServer(t)
	// A space that is over three quarters full does best without quick workers, whose holders have a second in reserve.
	sc := newScene(pg, migrations.Config{WorkerRange: db.WorkerRange{Last: 1023}, Horizon: size(12*time.Second, 0), NoQuickWorkers: soak})
	// Go raises its own limit on open files, but hands that on to PgBouncer only once it is set explicitly.
	var files syscall.Rlimit
	must.OK(t, syscall.Getrlimit(syscall.RLIMIT_NOFILE, &files))
	must.OK(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &files))
	pooled := pgtest.PgBouncer(t, pg.url())
	began := time.Now()
	for i := range processes {
		sc.launch(Spec{Name: fmt.Sprint("process ", i), URL: pooled, Providers: each, Pause: 500 * time.Millisecond, Timeout: pooledTimeout}).allRenew(each, 1)
	}
	started := time.Since(began)

	workers := map[int]bool{}
	for _, c := range sc.clients {
		maps.Copy(workers, c.allRenew(each, size[uint64](3, 9)).used) // in the soak, for longer than a horizon
	}
	held := pg.int(`SELECT count(*) FROM pgsnow.worker_status WHERE held`)
	sessions := pg.int(`SELECT count(*) FROM pg_stat_activity WHERE backend_type = 'client backend'`)
	if n := processes * each; held < int64(n) || len(workers) < n || sessions > int64(each) {
		t.Errorf("%d providers hold %d workers and minted on %d, with %d sessions", n, held, len(workers), sessions)
	}

	// A restart makes them all come back at once.
	pg.restart()
	began = time.Now()
	pg.await("all have renewed", `SELECT count(*) >= $1 FROM pgsnow.worker, pgsnow.space WHERE fence > 0 AND reserved_until > fence`, processes*each)
	if soak {
		for _, c := range sc.clients {
			c.sawNoError()
		}
	}
	figure(t, "%d live providers through PgBouncer on 5 server connections: all had started after %s, and renewed %s after a restart",
		processes*each, started.Round(100*time.Millisecond), time.Since(began).Round(100*time.Millisecond))
}

func TestClaimAndReleaseCycles(t *testing.T) {
	t.Parallel()
	const lanes, limit = 2, 512 << 10
	cycles := size(500, 100_000)
	pg := newServer(t, "autovacuum = off")
	sc := newScene(pg, migrations.Config{})
	installed, err := db.ReadSpace(t.Context(), pg.pool, "")
	must.OK(t, err)
	const bytes = `SELECT pg_total_relation_size('pgsnow.worker')`
	before := pg.int(bytes)

	cycle := func(store lease.Store) error {
		reply, err := store.Acquire(t.Context(), lease.Request{Identity: installed.Identity, NotAfter: time.Now().Add(patience).UnixMilli(), Needed: 1})
		if err != nil {
			return err
		}
		if len(reply.Answers) != 1 || reply.Answers[0].Status != lease.OK {
			return fmt.Errorf("a claim got %+v", reply.Answers)
		}
		a := reply.Answers[0]
		id, err := installed.Layout.Compose(time.UnixMilli(a.Lo+1), a.Worker, 0)
		if err != nil {
			return err
		}
		sc.ledger.record(&holder{name: a.Token}, []Run{{id, 1}})
		return store.Release(t.Context(), []lease.Lease{{Worker: a.Worker, Token: a.Token, LastUsed: a.Lo + 1}})
	}
	var group errgroup.Group
	for range lanes {
		group.Go(func() error {
			store := leasedb.New(pg.pool.Config(), db.DefaultSchema, "cycle", patience)
			defer store.Close()
			for range cycles / lanes {
				if err := cycle(store); err != nil {
					return err
				}
			}
			return nil
		})
	}
	must.OK(t, group.Wait())

	after := pg.int(bytes)
	if rows := pg.int(`SELECT count(*) FROM pgsnow.worker WHERE holder IS NULL`); after > min(limit, 2*before) || rows != 991 {
		t.Errorf("the table went from %d to %d bytes, and has %d free workers", before, after, rows)
	}
	figure(t, "%d claim and release cycles with autovacuum off: the worker table went from %d to %d KiB", cycles, before>>10, after>>10)
}
