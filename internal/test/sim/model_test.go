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
	"github.com/pgsnow/pgsnow/internal/pg"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
	"github.com/pgsnow/pgsnow/migrations"
	"github.com/pgsnow/pgsnow/snowflake"
)

// twin is the model beside the real SQL, whose only change is a clock that the test sets.
type twin struct {
	model
	t      *testing.T
	rand   *rand.Rand
	pool   *pgxpool.Pool
	store  *leasedb.Store
	down   string
	clock  time.Time
	leases []lease.Lease // every claim so far, live or not
	backup tables
	seen   map[string]int
}

func TestModelMatchesSQL(t *testing.T) {
	steps := 600
	if raceDetector() {
		steps = 400
	}
	seen := map[string]int{}
	for seed := range uint64(3) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			w := newTwin(t, seed, seen)
			for step := range steps {
				w.tick()
				did := w.act()
				if got := w.read(); !equal(got, w.tables) {
					t.Fatalf("step %d, %s at %d:\n  SQL %+v\nmodel %+v", step, did, w.clock.UnixMilli(), got, w.tables)
				}
				seen[did]++
			}
		})
	}
	for _, what := range []string{
		"ok", "wait", "lost", "full", "crowded", "clock", "replaced", "extra", "tie", "release",
		"restore", "fence", "reset_fence", "marks reset", "set_worker_range", "down: true", "down: false",
	} {
		if seen[what] == 0 {
			t.Errorf("no step met %q", what)
		}
	}
	t.Log(seen)
}

func newTwin(t *testing.T, seed uint64, seen map[string]int) *twin {
	w := &twin{t: t, rand: rand.New(rand.NewPCG(seed, 2)), pool: pgtest.Pool(t), clock: origin(), seen: seen}
	// The horizon is the shortest allowed, so that the clock often lands exactly on a boundary.
	w.horizon, w.skew = 100, 1+w.rand.Int64N(10)
	workers := db.WorkerRange{First: 1, Last: 5 + w.rand.IntN(4)}
	up, down, err := migrations.Script(migrations.Config{
		Layout: snowflake.DefaultLayout(), WorkerRange: workers,
		Horizon: time.Duration(w.horizon) * time.Millisecond, Skew: time.Duration(w.skew) * time.Millisecond,
	})
	w.must(err)
	pgtest.Exec(t, w.pool, `
		CREATE TABLE public.clock AS SELECT timestamptz 'epoch' AS now;
		CREATE FUNCTION public.clock() RETURNS timestamptz LANGUAGE sql VOLATILE RETURN (SELECT now FROM public.clock)`)
	w.setClock()
	pgtest.Exec(t, w.pool, strings.ReplaceAll(up, "clock_timestamp()", "public.clock()"))
	w.down = down

	// A claim breaks ties with random(), in the order of its scan. The seed decides those too.
	pgtest.Exec(t, w.pool, "ALTER TABLE pgsnow.worker SET (autovacuum_enabled = false)")
	cfg := w.pool.Config()
	cfg.AfterConnect = func(ctx context.Context, conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, "SELECT setseed($1)", 1/float64(seed+1))
		return err
	}
	w.store = leasedb.New(cfg, db.DefaultSchema, "twin", time.Minute)
	t.Cleanup(w.store.Close)
	space, err := w.store.Space(t.Context())
	w.must(err)
	w.install(w.clock.UnixMilli(), space.Identity, workers, 1)
	w.counter = space.Layout.EpochMillis
	w.save()
	return w
}

func (w *twin) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *twin) setClock() { pgtest.Exec(w.t, w.pool, "UPDATE public.clock SET now = $1", w.clock) }

// tick moves the clock: mostly a little, sometimes back, and often to where a comparison flips.
func (w *twin) tick() {
	ms := w.clock.UnixMilli()
	switch n := w.rand.IntN(20); {
	case n < 5:
		return
	case n < 14:
		ms += w.rand.Int64N(20)
	case n < 15:
		ms += w.rand.Int64N(4*w.horizon) - 3*w.horizon/2
	default:
		edge := w.rows[w.rand.IntN(len(w.rows))].mark
		if n > 17 {
			edge = w.fence
		}
		if edge -= w.horizon * w.rand.Int64N(2); edge > ms-w.horizon/2 {
			ms = edge + w.rand.Int64N(3) - 1
		}
	}
	w.clock = time.UnixMicro(ms*1000 + w.rand.Int64N(1000))
	w.setClock()
}

// act does one random thing to both, and names it.
func (w *twin) act() string {
	ctx, now := w.t.Context(), w.clock.UnixMilli()
	switch n := w.rand.IntN(100); {
	case n < 62:
		w.acquireBoth()
		return "acquire"
	case n < 85:
		leases := w.someLeases()
		for i := range leases {
			leases[i].LastUsed = min(w.rand.Int64N(4), 1) * (now + w.rand.Int64N(3*w.horizon) - w.horizon)
		}
		w.must(w.store.Release(ctx, leases))
		w.release(leases)
		return "release"
	case n < 88:
		w.save()
		return "backup"
	case n < 90:
		w.restore()
		return "restore"
	case n < 92:
		fence, err := db.Fence(ctx, w.pool, "")
		w.must(err)
		if w.raiseFence(now); fence.UnixMilli() != w.fence {
			w.t.Fatalf("fence() = %d; the model has %d", fence.UnixMilli(), w.fence)
		}
		return "fence"
	case n < 95:
		lowered, err := db.ResetFence(ctx, w.pool, "")
		w.must(err)
		if want := w.resetFence(now); lowered != want {
			w.t.Fatalf("reset_fence() = %d; the model has %d", lowered, want)
		}
		w.seen["marks reset"] += lowered
		return "reset_fence"
	case n < 98:
		first := w.rand.IntN(3)
		workers := db.WorkerRange{First: first, Last: first + 1 + w.rand.IntN(8)}
		w.must(db.SetWorkerRange(ctx, w.pool, "", workers))
		w.setWorkerRange(now, workers)
		return "set_worker_range"
	}
	return fmt.Sprint("down: ", w.tryDown())
}

// someLeases returns recent claims on different workers.
func (w *twin) someLeases() (leases []lease.Lease) {
	for range min(len(w.leases), w.rand.IntN(4)) {
		l := w.leases[len(w.leases)-1-w.rand.IntN(min(len(w.leases), 6))]
		if !slices.ContainsFunc(leases, func(other lease.Lease) bool { return other.Worker == l.Worker }) {
			leases = append(leases, l)
		}
	}
	return leases
}

func (w *twin) acquireBoth() {
	req := lease.Request{
		Identity: w.identity, NotAfter: w.clock.UnixMilli() + w.rand.Int64N(20) - 1,
		Renew: w.someLeases(), Needed: max(0, w.rand.IntN(5)-2), Extras: max(0, w.rand.IntN(6)-2),
	}
	if w.rand.IntN(40) == 0 {
		req.Identity = "00000000-0000-0000-0000-000000000000"
	}
	got, err := w.store.Acquire(w.t.Context(), req)
	w.must(err)

	// The model takes the server's tokens, and its choice among ties where that is one of them.
	claims := slices.DeleteFunc(slices.Clone(got.Answers[min(len(req.Renew), len(got.Answers)):]),
		func(a lease.Answer) bool { return a.Status != lease.OK && a.Status != lease.Wait })
	if len(claims) > req.Needed {
		w.seen["extra"]++
	}
	w.choose = func(tied []int) (int, string) {
		if len(claims) == 0 || !slices.Contains(tied, claims[0].Worker) {
			return tied[0], "none"
		}
		a := claims[0]
		claims = claims[1:]
		if a.Worker != tied[0] {
			w.seen["tie"]++
		}
		if a.Status == lease.OK {
			if slices.ContainsFunc(w.leases, func(l lease.Lease) bool { return l.Token == a.Token }) {
				w.t.Fatalf("the token %s is not fresh", a.Token)
			}
			w.leases = append(w.leases, lease.Lease{Worker: a.Worker, Token: a.Token})
		}
		return a.Worker, a.Token
	}
	before := w.clone()
	if want, _ := w.acquire(w.clock, "twin", req, false); !got.Now.Equal(want.Now) || !slices.Equal(got.Answers, want.Answers) {
		w.t.Fatalf("acquire %+v at %d\n   on %+v\n  SQL %v\nmodel %v", req, w.clock.UnixMilli(), before, got, want)
	}
	for _, a := range got.Answers {
		w.seen[string(a.Status)]++
	}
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
	w.backup.counter = w.counter
	w.tables = w.backup.clone()
	w.server++
}

// tryDown asks whether the space could be removed, half of the time just when it first can.
func (w *twin) tryDown() bool {
	ctx := w.t.Context()
	if w.rand.IntN(2) == 0 {
		latest := max(w.fence, w.droppedUntil, w.counter)
		for _, r := range w.rows {
			latest = max(latest, r.mark)
		}
		w.clock = time.UnixMilli(latest + w.rand.Int64N(2))
		w.setClock()
	}
	pgtest.Exec(w.t, w.pool, "SELECT pgsnow.lock_space()")
	tx, err := w.pool.Begin(ctx)
	w.must(err)
	defer tx.Rollback(ctx)
	if _, err = tx.Exec(ctx, w.down); pg.State(err) != "PS001" {
		w.must(err)
	}
	if want := w.removable(w.clock.UnixMilli()); want != (err == nil) {
		w.t.Fatalf("Down at %d on %+v: %v; the model says %t", w.clock.UnixMilli(), w.tables, err, want)
	}
	return err == nil
}

// read returns the real tables in the model's terms.
func (w *twin) read() tables {
	got := tables{counter: w.counter, spaceRow: spaceRow{incarnation: w.server}}
	var current bool
	rows, _ := w.pool.Query(w.t.Context(), `
		SELECT identity::text, first_worker, last_worker, incarnation = (SELECT pgsnow.incarnation()), fence, dropped_until,
		       worker, coalesce(holder::text, ''), floor, reserved_until
		  FROM pgsnow.space, pgsnow.worker ORDER BY worker`)
	var r row
	_, err := pgx.ForEachRow(rows, []any{
		&got.identity, &got.workers.First, &got.workers.Last, &current, &got.fence, &got.droppedUntil,
		&r.worker, &r.holder, &r.floor, &r.mark,
	}, func() error {
		got.rows = append(got.rows, r)
		return nil
	})
	w.must(err)
	if !current {
		got.incarnation = min(w.incarnation, w.server-1)
	}
	return got
}

func equal(a, b tables) bool {
	return a.identity == b.identity && a.workers == b.workers && a.incarnation == b.incarnation &&
		a.fence == b.fence && a.droppedUntil == b.droppedUntil && slices.Equal(a.rows, b.rows)
}
