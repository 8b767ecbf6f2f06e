package sim

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/internal/lease"
	"github.com/pgsnow/pgsnow/internal/leasedb"
	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
	"github.com/pgsnow/pgsnow/internal/test/released"
	"github.com/pgsnow/pgsnow/migrations"
	"github.com/pgsnow/pgsnow/snowflake"
)

// twin is the model beside the real SQL, whose only change is a clock that the test sets.
type twin struct {
	model
	t      *testing.T
	rand   *rand.Rand
	cfg    migrations.Config
	pool   *pgxpool.Pool
	store  *leasedb.Store
	down   string
	clock  time.Time
	backup tables
	seen   map[string]int

	leases, bridges []lease.Lease // every claim so far, live or not
}

func newTwin(t *testing.T, seed uint64, version int, cfg migrations.Config, seen map[string]int) *twin {
	w := &twin{t: t, rand: rand.New(rand.NewPCG(seed, 2)), cfg: cfg, clock: origin(), seen: seen}
	w.cfg.Layout, w.cfg.Skew = snowflake.DefaultLayout(), time.Duration(1+w.rand.IntN(10))*time.Millisecond
	w.horizon, w.skew, w.fewestForQuick = w.cfg.Horizon.Milliseconds(), w.cfg.Skew.Milliseconds(), 16

	// A claim breaks ties with random(), in the order of its scan. The seed decides those too.
	poolCfg := must.Get(pgxpool.ParseConfig(pgtest.URL(t)))
	poolCfg.MaxConns = 1
	poolCfg.ConnConfig.DefaultQueryExecMode = pgx.QueryExecModeExec // the tables change their shape
	poolCfg.AfterConnect = func(ctx context.Context, conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, "SELECT setseed($1)", 1/float64(seed+1))
		return err
	}
	w.pool = must.Get(pgxpool.NewWithConfig(t.Context(), poolCfg))
	t.Cleanup(w.pool.Close)
	pgtest.Exec(t, w.pool, `
		CREATE TABLE public.clock AS SELECT timestamptz 'epoch' AS now;
		CREATE FUNCTION public.clock() RETURNS timestamptz LANGUAGE sql VOLATILE RETURN (SELECT now FROM public.clock)`)
	w.setClock()

	up, down, err := migrations.Script(w.cfg)
	must.OK(t, err)
	if version < latestSchema {
		file, err := released.All[version-1].Run(t, "", "sql", "install",
			"--worker-range", w.cfg.WorkerRange.String(), "--horizon", w.cfg.Horizon.String(), "--skew", w.cfg.Skew.String())
		must.OK(t, err)
		up, down, _ = strings.Cut(file, "-- +goose Down")
		down = down[max(0, strings.LastIndex(down, "DO $pgsnow_script$")):] // without the check that goose runs it
	}
	w.migrate(up, down)
	pgtest.Exec(t, w.pool, "ALTER TABLE pgsnow.worker SET (autovacuum_enabled = false)")
	w.install(w.clock.UnixMilli(), pgtest.Value[string](t, w.pool, "SELECT identity::text FROM pgsnow.space"), w.cfg.WorkerRange, version)
	w.counter = w.read().counter
	w.save()
	return w
}

// migrate runs a script on the test's clock, and connects a new store.
func (w *twin) migrate(up, down string) {
	onOurClock := strings.NewReplacer("clock_timestamp()", "public.clock()")
	pgtest.Exec(w.t, w.pool, onOurClock.Replace(up))
	w.down = onOurClock.Replace(down)
	w.store = leasedb.New(w.pool.Config(), db.DefaultSchema, "twin", time.Minute)
	w.t.Cleanup(w.store.Close)
}

func (w *twin) setClock() { pgtest.Exec(w.t, w.pool, "UPDATE public.clock SET now = $1", w.clock) }

// tick moves the clock: mostly a little, sometimes back, and often to where a comparison flips.
func (w *twin) tick() {
	ms := w.clock.UnixMilli()
	switch n := w.rand.IntN(20); {
	case n < 5:
		return
	case n < 14:
		ms += w.rand.Int64N(w.horizon / 5)
	case n < 15:
		ms += w.rand.Int64N(4*w.horizon) - 3*w.horizon/2
	default:
		r := w.rows[w.rand.IntN(len(w.rows))]
		edge := r.mark
		if n > 17 {
			edge = w.fenceOf(r.worker)
		}
		if edge -= w.horizonOf(r.worker) * w.rand.Int64N(2); edge > ms-w.horizon/2 {
			ms = edge + w.rand.Int64N(3) - 1
		}
	}
	w.clock = time.UnixMicro(ms*1000 + w.rand.Int64N(1000))
	w.setClock()
}

func (w *twin) save() {
	pgtest.Exec(w.t, w.pool, `
		DROP TABLE IF EXISTS public.space, public.worker;
		CREATE TABLE public.space AS TABLE pgsnow.space;
		CREATE TABLE public.worker AS TABLE pgsnow.worker`)
	w.backup = w.clone()
}

// restore loses the commits since the backup, with the worker of next_id(). The new file makes a new incarnation.
func (w *twin) restore() {
	pgtest.Exec(w.t, w.pool, `
		TRUNCATE pgsnow.space, pgsnow.worker;
		INSERT INTO pgsnow.space TABLE public.space;
		INSERT INTO pgsnow.worker TABLE public.worker;
		SELECT pgsnow.define_next_id(last_worker, pgsnow.next_id_slot() & 1023) FROM pgsnow.space`)
	w.backup.counter, w.backup.cutover, w.backup.fenceHorizon = w.counter, w.cutover, w.fenceHorizon
	w.tables = w.backup.clone()
	w.server++
}

// read returns the real tables in the model's terms. JSON lets it name the columns that schema 1 lacks.
func (w *twin) read() tables {
	got := tables{spaceRow: spaceRow{incarnation: w.server}, version: w.version, fenceHorizon: w.fenceHorizon}
	var current bool
	rows, _ := w.pool.Query(w.t.Context(), `
		SELECT identity::text, first_worker, last_worker, incarnation = (SELECT pgsnow.incarnation()), fence, dropped_until, fenced_until, horizon_ms,
		       quick_fence IS NOT NULL, coalesce(quick_fence, 0), epoch_ms + (SELECT last_value >> 22 FROM pgsnow.counter),
		       worker, coalesce(holder::text, ''), floor, reserved_until, coalesce((to_jsonb(w) ->> 'bridging')::boolean, false)
		  FROM (SELECT identity, first_worker, last_worker, incarnation, fence, dropped_until, epoch_ms, horizon_ms,
		               coalesce((to_jsonb(s) ->> 'fenced_until')::bigint, 0) AS fenced_until,
		               (to_jsonb(s) ->> 'quick_fence')::bigint AS quick_fence
		          FROM pgsnow.space AS s) AS space,
		       pgsnow.worker AS w
		 ORDER BY worker`)
	var r row
	_, err := pgx.ForEachRow(rows, []any{
		&got.identity, &got.workers.First, &got.workers.Last, &current, &got.fence, &got.droppedUntil, &got.fencedUntil, &got.horizon,
		&got.hasQuick, &got.quickFence, &got.counter, &r.worker, &r.holder, &r.floor, &r.mark, &r.bridging,
	}, func() error {
		got.rows = append(got.rows, r)
		return nil
	})
	must.OK(w.t, err)
	if !current {
		got.incarnation = min(w.incarnation, w.server-1)
	}
	if c := &got.cutover; w.version > 1 {
		must.OK(w.t, w.pool.QueryRow(w.t.Context(), `
			SELECT pgsnow.is_retired(), coalesce(ticket::text, ''), taken_over, coalesce(successor::text, '') FROM pgsnow.cutover_state()`,
		).Scan(&c.retired, &c.ticket, &c.takenOver, &c.successor))
	}
	if w.version > 2 {
		got.fenceHorizon = pgtest.Value[int64](w.t, w.pool, "SELECT pgsnow.fence_horizon()")
	}
	return got
}

// compare fails the test unless the tables agree.
func (w *twin) compare(when string) {
	if got := w.read(); got.spaceRow != w.spaceRow || got.counter != w.counter || got.fenceHorizon != w.fenceHorizon || got.cutover != w.cutover || !slices.Equal(got.rows, w.rows) {
		w.t.Fatalf("%s at %d:\n  SQL %+v\nmodel %+v", when, w.clock.UnixMilli(), got, w.tables)
	}
}

func (w *twin) uuid() string { return fmt.Sprintf("00000000-0000-0000-0000-%012d", w.rand.IntN(1e9)) }
