//go:build unix

package faults

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	causes "github.com/pgsnow/pgsnow/internal/pg"
	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/migrations"
	"github.com/pgsnow/pgsnow/snowflake"
)

// The promise of next_id() is that it repeats no ID whose commit survives. So the
// checker here is a primary key, and after each fault the clock is set back: were
// it not, the clock alone would keep new IDs apart from old ones.

// rowsEach is enough for three sessions to fill a millisecond of either layout.
var rowsEach = size(700, 10_000)

// layouts each get a schema of that name, with a space and a table.
var layouts = []string{"default", "javascript"}

func installTables(pg *server) {
	pg.t.Helper()
	for _, name := range layouts {
		must.OK(pg.t, migrations.Up(pg.t.Context(), pg.pool, migrations.Config{Schema: name, Layout: layoutNamed(pg.t, name), Skew: skew}))
		pg.exec(fmt.Sprintf(`CREATE TABLE public.%q (id bigint PRIMARY KEY DEFAULT %[1]q.next_id())`, name))
	}
}

// insert adds rows to each table from several sessions, some of which roll back.
// It sees that they all went in, above the rows that were there.
func insert(pg *server, rows int) {
	pg.t.Helper()
	const sessions = 3
	for _, name := range layouts {
		floor := pg.int(fmt.Sprintf(`SELECT coalesce(max(id), 0) FROM public.%q`, name))
		add := fmt.Sprintf(`INSERT INTO public.%q SELECT FROM generate_series(1, %d)`, name, rows)
		ctx, cancel := context.WithTimeout(pg.t.Context(), patience)
		var group errgroup.Group
		for range sessions {
			group.Go(func() error {
				_, err := pg.pool.Exec(ctx, "BEGIN;"+add+";ROLLBACK;"+add)
				return err
			})
		}
		err := group.Wait()
		cancel()
		if err != nil {
			pg.t.Fatalf("layout %s: %v", name, err)
		}
		if n := pg.int(fmt.Sprintf(`SELECT count(*) FROM public.%q WHERE id > $1`, name), floor); n != int64(sessions*rows) {
			pg.t.Fatalf("layout %s: %d of %d new IDs lie above the old ones", name, n, sessions*rows)
		}
	}
}

func countRows(pg *server) int64 {
	pg.t.Helper()
	return pg.int(`SELECT (SELECT count(*) FROM public."default") + (SELECT count(*) FROM public.javascript)`)
}

// insertBehind inserts with the clock a minute behind the oldest row, and sees that the IDs lead it.
func insertBehind(pg *server, since time.Time) {
	pg.t.Helper()
	pg.setClock(-time.Since(since) - time.Minute)
	insert(pg, rowsEach)
	for _, name := range layouts {
		if !pg.is(fmt.Sprintf(`SELECT %q.id_time(max(id)) > clock_timestamp() FROM public.%[1]q`, name)) {
			pg.t.Errorf("layout %s: the clock is not behind the IDs", name)
		}
	}
}

func TestNextIDThroughACrash(t *testing.T) {
	t.Parallel()
	began := time.Now()
	pg := newServerWithClock(t, asyncSettings...)
	installTables(pg)
	insert(pg, rowsEach)
	pg.exec(`SET LOCAL synchronous_commit = on; CREATE TABLE flushed ()`)
	kept := countRows(pg)
	crash := pg.holdWAL()
	insert(pg, 20)
	all := countRows(pg)

	crash()
	if n := countRows(pg); n < kept || n >= all {
		t.Fatalf("%d rows survived; want %d at least and fewer than %d", n, kept, all)
	}
	insertBehind(pg, began)
}

func TestNextIDThroughAFailover(t *testing.T) {
	t.Parallel()
	began := time.Now()
	a := newServerWithClock(t)
	installTables(a)
	b := a.standby()
	insert(a, rowsEach)
	kept := countRows(a)
	b.detachFrom(a)
	insert(a, 200)

	a.crash()
	b.promote()
	if n := countRows(b); n != kept {
		t.Fatalf("%d rows survived; want the %d from before the standby was cut off", n, kept)
	}
	insertBehind(b, began)
}

func TestNextIDThroughDumpAndRestore(t *testing.T) {
	t.Parallel()
	began := time.Now()
	a, b := newServer(t), newServerWithClock(t)
	installTables(a)
	insert(a, rowsEach)
	kept := countRows(a)
	restore := a.dump()
	insert(a, 200)

	restore(b)
	if n := countRows(b); n != kept {
		t.Fatalf("%d rows were restored; want %d", n, kept)
	}
	insertBehind(b, began)
}

func TestNextIDThroughClockSteps(t *testing.T) {
	t.Parallel()
	pg := newServerWithClock(t)
	installTables(pg)
	var stepped atomic.Bool
	var writers errgroup.Group
	for i := range 2 * len(layouts) {
		conn := connect(pg)
		writers.Go(func() error {
			add := fmt.Sprintf(`INSERT INTO public.%q SELECT FROM generate_series(1, 150)`, layouts[i%len(layouts)])
			for !stepped.Load() {
				if _, err := conn.Exec(t.Context(), add); err != nil && causes.State(err) != pgerrcode.QueryCanceled { // cancelled, below
					return err
				}
				time.Sleep(size(100*time.Millisecond, 5*time.Millisecond))
			}
			return nil
		})
	}
	defer func() {
		stepped.Store(true)
		if err := writers.Wait(); err != nil {
			t.Error(err)
		}
	}()

	// Back within the skew allowance it waits; further back it warns and goes on.
	for _, offset := range []time.Duration{0, -skew / 2, -8 * time.Hour, time.Hour, time.Hour - skew/2, 0} {
		pg.setClock(offset)
		// pg_sleep goes by the time of day, so a session that a far step back finds in it would sleep for hours.
		pg.await("the statements from before a far step back have ended", `
			SELECT count(CASE WHEN wait_event = 'PgSleep' THEN pg_cancel_backend(pid) ELSE true END) = 0
			  FROM pg_stat_activity WHERE state = 'active' AND query_start > clock_timestamp() + interval '1 minute'`)
		for _, name := range layouts {
			newest := fmt.Sprintf(`SELECT coalesce(max(id), 0) FROM public.%q`, name)
			before := pg.int(newest)
			await(t, "more rows are in", func() bool { return pg.int(newest) > before })
			if offset == time.Hour {
				await(t, "the IDs follow the clock", func() bool {
					return time.Until(layoutNamed(t, name).Time(snowflake.ID(pg.int(newest)))) > offset-patience
				})
			}
		}
	}
}

func connect(pg *server) *pgx.Conn {
	pg.t.Helper()
	conn, err := pgx.Connect(pg.t.Context(), pg.url())
	must.OK(pg.t, err)
	pg.t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return conn
}

// One session has read the clock and is about to move the counter there. The clock
// steps back, so that the counter looks current to another, which mints on past the first
// one's target. The first must then see that the counter has left the millisecond that it saw.
func TestNextIDPausedWhileTheClockStepsBack(t *testing.T) {
	t.Parallel()
	pg := newServerWithClock(t)
	installTables(pg)
	const waiters = `SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND NOT granted`
	for _, name := range layouts {
		pg.setClock(0)
		// This is the clock that catch_up() reads.
		pg.exec(fmt.Sprintf(`
			CREATE OR REPLACE FUNCTION %q.now_ms() RETURNS bigint LANGUAGE plpgsql AS $$
			DECLARE
			  ms bigint := floor(extract(epoch FROM clock_timestamp()) * 1000);
			BEGIN
			  IF current_setting('test.pause', true) = 'on' THEN PERFORM pg_advisory_xact_lock_shared(1); END IF;
			  RETURN ms;
			END $$`, name))
		gate, paused, other := connect(pg), connect(pg), connect(pg)
		_, err := gate.Exec(t.Context(), `SELECT pg_advisory_lock(1)`)
		must.OK(t, err)

		add := fmt.Sprintf(`INSERT INTO public.%q DEFAULT VALUES;`, name)
		var sessions errgroup.Group
		sessions.Go(func() error {
			_, err := paused.Exec(t.Context(), add+add+`SELECT pg_sleep(0.012); SET test.pause = on;`+add)
			return err
		})
		await(t, "the first session is paused", func() bool { return pg.int(waiters) == 1 })
		// It slept 12 ms, so its target is about that far above the counter.
		const rounds = 40
		millisecond := fmt.Sprintf(`INSERT INTO public.%q SELECT FROM generate_series(1, %d)`, name, 1<<layoutNamed(t, name).SequenceBits)

		pg.setClock(-time.Hour)
		for range rounds {
			must.Get(other.Exec(t.Context(), millisecond))
		}
		must.OK(t, gate.Close(t.Context()))
		if err := sessions.Wait(); err != nil {
			t.Fatalf("layout %s: %v", name, err)
		}
		pg.exec(millisecond)
	}
}
