//go:build unix

package faults

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/idprovider"
)

func TestKilledHolderIsReplaced(t *testing.T) {
	t.Parallel()
	pg := newServer(t)
	sc := newScene(pg, space(t, 8, short))
	victim := sc.start(Spec{Name: "victim", URL: pg.url(), Busy: true})
	victim.grows()
	victim.kill()
	if !pg.knows(victim) {
		t.Fatal("the victim released its workers")
	}
	heir := sc.start(Spec{Name: "heir", URL: pg.url(), Busy: true, Workers: 8})
	heir.takesOver(victim)
	heir.await("got every worker", func(s seen) bool { return len(s.used) == 8 })
}

func TestStoppedHolderIsReplacedAndResumes(t *testing.T) {
	t.Parallel()
	pg := newServer(t)
	sc := newScene(pg, space(t, 2, short))
	sleeper := sc.start(Spec{Name: "sleeper", URL: pg.url(), Busy: true})
	sleeper.signal(syscall.SIGSTOP)
	pg.await("the lease has ended", `SELECT NOT bool_or(held) FROM pgsnow.worker_status`)

	// A claim takes the lowest mark, so the first takes the unused worker and the second the sleeper's.
	var others []*client
	await(t, "the sleeper's worker is taken", func() bool {
		others = append(others, sc.start(Spec{Name: fmt.Sprint("other ", len(others)), URL: pg.url(), Busy: true}))
		return !pg.knows(sleeper)
	})
	heir := others[len(others)-1]
	heir.takesOver(sleeper)
	for _, c := range others[:len(others)-1] {
		c.stop()
	}

	sleeper.signal(syscall.SIGCONT)
	sleeper.await("took a new worker", func(s seen) bool { return s.Lost > 0 && s.Claims > 1 })
	together(sleeper, heir)
}

func TestPartition(t *testing.T) {
	t.Parallel()
	pg := newServer(t)
	sc := newScene(pg, space(t, 8, short))
	network := newProxy(t, pg)
	islander := sc.start(Spec{Name: "islander", URL: network.url(), Busy: true})
	islander.grows()

	network.set(partitioned)
	heir := sc.start(Spec{Name: "heir", URL: pg.url(), Busy: true, Workers: 8})
	heir.await("got every worker", func(s seen) bool { return len(s.used) == 8 })
	islander.fails(db.ErrUnreachable)

	network.set(passing)
	islander.await("learnt of its loss", func(s seen) bool { return s.Lost > 0 })
	heir.stop()
	islander.renews()
}

func TestDroppedReplies(t *testing.T) {
	t.Parallel()
	pg := newServer(t)
	sc := newScene(pg, space(t, 16, short))
	network := newProxy(t, pg)
	deaf := sc.start(Spec{Name: "deaf", URL: network.url(), Busy: true, Timeout: short / 2})
	deaf.grows()

	network.set(droppingReplies)
	unborn := sc.launch(Spec{Name: "unborn", URL: network.url()})
	await(t, "a claim commits unheard", func() bool { return pg.knows(unborn) })
	deaf.fails(db.ErrUnreachable)
	last := sc.ledger.layout.Time(deaf.now().last)
	pg.await("renewals commit unheard", `SELECT coalesce(max(reserved_until), 0) > $1 FROM pgsnow.worker WHERE holder_name = 'deaf'`,
		last.Add(short).UnixMilli())
	unborn.fails(db.ErrUnreachable)
	if s := unborn.now(); s.ids > 0 || network.dropped.Load() == 0 {
		t.Fatalf("%d IDs came of claims whose replies were dropped, in %d reads", s.ids, network.dropped.Load())
	}

	network.set(passing)
	together(deaf, unborn, sc.start(Spec{Name: "other", URL: pg.url(), Busy: true}))
}

func TestExhaustedPool(t *testing.T) {
	t.Parallel()
	pg := newServer(t)
	sc := newScene(pg, space(t, 8, short))
	hog := sc.launch(Spec{Name: "hog", URL: pg.url(), Busy: true, HogPool: true})
	if s := hog.await("started", func(s seen) bool { return s.ids > 0 || s.errors > 1 }); s.ids == 0 {
		t.Fatalf("no start beside an exhausted pool: %s", s.lastError.Err)
	}
	first := sc.ledger.layout.Time(hog.grows().last)

	// It has to dial again as well as to renew.
	pg.await("its session is ended", `SELECT count(pg_terminate_backend(pid)) > 0 FROM pg_stat_activity WHERE query = 'COMMIT'`)
	hog.renews()
	hog.await("outlived two horizons", func(s seen) bool { return sc.ledger.layout.Time(s.last).Sub(first) > 2*short })

	hog.stop()
	pg.pool.Reset()
	pg.await("every session has ended", `SELECT count(*) = 1 FROM pg_stat_activity WHERE backend_type = 'client backend'`)
}

// Each process dies a little later in its life than the one before: while it
// connects, claims, mints and grows.
func TestCrashLoop(t *testing.T) {
	t.Parallel()
	pg := newServer(t)
	sc := newScene(pg, space(t, 4, short))
	steady := sc.start(Spec{Name: "steady", URL: pg.url()})
	for i := range size(5, 60) {
		early := sc.launch(Spec{Name: fmt.Sprint("early ", i), URL: pg.url(), Busy: true})
		time.Sleep(time.Duration(i) * size(5*time.Millisecond, time.Millisecond))
		early.kill()
		sc.start(Spec{Name: fmt.Sprint("late ", i), URL: pg.url(), Busy: true}).kill()
	}
	steady.renews()
}

func TestCrashLoopUsesUpTheWorkers(t *testing.T) {
	t.Parallel()
	pg := newServer(t)
	sc := newScene(pg, space(t, 2, time.Hour))
	for i := range 2 {
		sc.start(Spec{Name: fmt.Sprint("victim ", i), URL: pg.url(), Timeout: patience}).kill()
	}
	frees := time.UnixMilli(pg.int(`SELECT min(reserved_until) + 1 FROM pgsnow.worker`)).UTC()
	if r := sc.launch(Spec{Name: "late", URL: pg.url()}).fails(idprovider.ErrNoWorker); !strings.Contains(r.Err, frees.Format("2006-01-02T15:04:05.000")) {
		t.Errorf("the error does not say that a worker frees at %s: %s", frees, r.Err)
	}
}

func TestManyStartsInARow(t *testing.T) {
	t.Parallel()
	starts, workers := size(30, 3000), size(8, 32)
	pg := newServer(t)
	sc := newScene(pg, space(t, workers, short))
	for i := range starts {
		c := sc.start(Spec{Name: fmt.Sprint("start ", i), URL: pg.url()})
		if i%3 == 0 {
			c.kill()
		} else {
			c.stop()
		}
		if r := c.now().lastError; slices.Contains(r.Causes, slices.Index(Causes, idprovider.ErrNoWorker)) {
			t.Fatalf("start %d: %s", i, r.Err)
		}
	}
	pg.await("every worker is free again", `SELECT NOT bool_or(held) FROM pgsnow.worker_status`)
	figure(t, "%d starts in a row on %d workers, %d of them killed; none found the workers used up", starts, workers, starts/3)
}
