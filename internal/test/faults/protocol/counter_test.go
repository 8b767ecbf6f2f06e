package protocol

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/jackc/pgerrcode"
	"golang.org/x/sync/errgroup"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/internal/pg"
	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
)

// resetSequences is what a loader of fixtures does to every sequence of the database.
const resetSequences = `SELECT setval(oid, 10000) FROM pg_class WHERE relkind = 'S'`

// The promise of next_id() is that no ID repeats whose commit survives, so the checker is a primary key.
const ordersTable = `CREATE TABLE orders (id bigint PRIMARY KEY DEFAULT pgsnow.next_id(), place integer)`

// loadFixtures resets the counter many times in one millisecond, from two sessions.
func (s *space) loadFixtures() {
	s.t.Helper()
	var sessions errgroup.Group
	for range 2 {
		sessions.Go(func() error {
			_, err := s.pool.Exec(s.t.Context(), `DO $$ BEGIN
				FOR load IN 1 .. 60 LOOP
					PERFORM FROM (`+resetSequences+`) AS reset;
					INSERT INTO orders (place) SELECT 10 * load + i FROM generate_series(1, 10) AS i;
				END LOOP; END $$`)
			return err
		})
	}
	must.OK(s.t, sessions.Wait())
	// Where each millisecond starts is random, so a millisecond that was entered twice may show no duplicate.
	if n := s.int(`SELECT count(*) FROM (SELECT id, lag(id) OVER (PARTITION BY xmin::text ORDER BY place) AS before FROM orders) AS x WHERE id <= before`); n > 0 {
		s.t.Errorf("next_id() went back %d times", n)
	}
}

func TestCounterThatIsSetBackRepeatsNothing(t *testing.T) {
	pgtest.Full(t)
	for name, prepare := range map[string]string{
		"on the clock":                  ``,
		"just ahead, after a fence":     `SELECT pgsnow.fence()`,
		"far ahead, on a new worker":    `SELECT pgsnow.set_worker_range(0, 2)`,
		"set back just before a fence":  `SELECT pgsnow.set_worker_range(0, 2); INSERT INTO orders SELECT FROM generate_series(1, 20000);` + resetSequences + `; SELECT pgsnow.fence()`,
		"set back to an older dump's":   `SELECT setval('pgsnow.counter', pgsnow.min_id(now() - interval '1 minute'))`,
		"far ahead, and gone on beyond": `SELECT pgsnow.fence_until(now() + interval '1 hour'); INSERT INTO orders SELECT FROM generate_series(1, 20000)`,
	} {
		t.Run(name, func(t *testing.T) {
			s := newSpace(t, 1, time.Hour)
			s.exec(ordersTable + `;` + prepare)
			s.exec(`INSERT INTO orders SELECT FROM generate_series(1, 5000)`)
			top := s.int(`SELECT max(id) FROM orders`)
			s.exec(`TRUNCATE orders`)
			s.loadFixtures()
			if first := s.int(`SELECT min(id) FROM orders`); first <= top {
				t.Errorf("next_id() went back from %d to %d", top, first)
			}
		})
	}
}

func TestRetirementSeesThroughACounterThatWasSetBack(t *testing.T) {
	s := newSpace(t, 1, time.Hour)
	s.exec(`SELECT pgsnow.set_worker_range(0, 2)`)
	last := s.int(`SELECT (extract(epoch FROM pgsnow.id_time(pgsnow.next_id())) * 1000)::bigint`)
	s.exec(resetSequences)
	if top := s.int(`SELECT counter_top FROM pgsnow.retire(1, gen_random_uuid(), 'elsewhere')`); top < last {
		t.Errorf("the successor would start %d ms before the last ID", last-top)
	}
}

func TestResetOfAnOldLeadLeadsNoMore(t *testing.T) {
	s := newSpace(t, 1, 100*time.Millisecond)
	must.OK(t, db.SetWorkerRange(t.Context(), s.pool, "", db.WorkerRange{Last: 2}))
	must.Eventually(t, "the lead has ended", func() bool { return s.int(`SELECT pgsnow.now_ms() - pgsnow.lead_end()`) > 0 })
	s.exec(resetSequences)
	if pgtest.Value[bool](t, s.pool, `SELECT pgsnow.id_time(pgsnow.next_id()) > clock_timestamp()`) {
		t.Error("the ID leads the clock")
	}
}

func TestCounterStaysInItsMillisecondWhileItsLockIsHeld(t *testing.T) {
	s := newSpace(t, 1, time.Hour)
	const millisecond = `SELECT last_value >> 22 FROM pgsnow.counter`
	s.exec(`SELECT pgsnow.next_id(), pg_sleep(0.012)`)
	before := s.int(millisecond)
	holder := must.Get(s.pool.Begin(t.Context()))
	defer holder.Rollback(context.Background())
	must.Get(holder.Exec(t.Context(), `SELECT pg_advisory_xact_lock(1885827951, 'pgsnow.counter'::regclass::oid::integer)`))

	_, err := s.pool.Exec(t.Context(), `SET LOCAL statement_timeout = 300; SELECT pgsnow.next_id()`)
	if pg.State(err) != pgerrcode.QueryCanceled || s.int(millisecond) != before {
		t.Errorf("the counter moved without its lock: %v", err)
	}
}

// Cancels that land anywhere in next_id() must not leave its lock with a session.
func TestCancelsLeaveNoLock(t *testing.T) {
	pgtest.Full(t)
	s := newSpace(t, 1, time.Hour)
	conn := must.Get(s.pool.Acquire(t.Context()))
	defer conn.Release()
	for i := range 200 {
		// The reset makes each call take the lock twice.
		_, err := conn.Exec(t.Context(), fmt.Sprintf(`SET LOCAL statement_timeout = %d;
			SELECT count(setval('pgsnow.counter', 1) + pgsnow.next_id()) FROM (SELECT generate_series(1, 1e9::int)) AS x`, 1+i%5))
		if pg.State(err) != pgerrcode.QueryCanceled {
			t.Fatalf("want a cancel, got %v", err)
		}
	}
	s.wantCounterUnlocked()
}

func TestRoleThatMayNotMoveTheCounterKeepsNoLock(t *testing.T) {
	s := newSpace(t, 1, time.Hour)
	role, url := pgtest.Role(t, s.url)
	s.exec(`SELECT pgsnow.grant_minting($1)`, role)
	s.exec(resetSequences)
	if _, err := pgtest.Connect(t, url).Exec(t.Context(), `SELECT pgsnow.counter_top()`); pg.State(err) != pgerrcode.InsufficientPrivilege {
		t.Errorf("want a refusal, got %v", err)
	}
	s.wantCounterUnlocked()
}

// After a swap of schemas, a statement moves a counter whose sequence it has not locked yet.
func TestCancelWhileTheSequenceIsHeldLeavesNoLock(t *testing.T) {
	s := newSpace(t, 1, time.Hour)
	holder := must.Get(s.pool.Begin(t.Context()))
	defer holder.Rollback(context.Background())
	must.Get(holder.Exec(t.Context(), `SELECT pgsnow.hold_counter()`))
	if _, err := s.pool.Exec(t.Context(), `SET LOCAL statement_timeout = 300; SELECT pgsnow.move_counter(0, 0, 1, 0, NULL)`); pg.State(err) != pgerrcode.QueryCanceled {
		t.Errorf("want a cancel, got %v", err)
	}
	s.wantCounterUnlocked()
}

func (s *space) wantCounterUnlocked() {
	s.t.Helper()
	if s.int(`SELECT count(*) FROM pg_locks WHERE classid = 1885827951 AND database = (SELECT oid FROM pg_database WHERE datname = current_database())`) > 0 {
		s.t.Error("the session has kept the lock")
	}
}
