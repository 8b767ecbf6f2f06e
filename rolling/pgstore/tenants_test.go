package pgstore_test

import (
	"context"
	"errors"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
	"github.com/pgsnow/pgsnow/rolling"
	"github.com/pgsnow/pgsnow/rolling/buffer"
	"github.com/pgsnow/pgsnow/rolling/internal/storetest"
	"github.com/pgsnow/pgsnow/rolling/pgstore"
	"github.com/pgsnow/pgsnow/scope"
)

// statements counts those that a pool sends.
type statements struct{ atomic.Int64 }

func (s *statements) TraceQueryStart(ctx context.Context, _ *pgx.Conn, _ pgx.TraceQueryStartData) context.Context {
	s.Add(1)
	return ctx
}

func (*statements) TraceQueryEnd(context.Context, *pgx.Conn, pgx.TraceQueryEndData) {}

func tenant(n int) scope.Scope { return scope.MustNew("", strconv.Itoa(n), "") }

// unhurried returns a buffer that writes only when told to.
func unhurried(t *testing.T, st rolling.Store) *buffer.Writer {
	w := must.Get(buffer.New(st, buffer.Config{Interval: time.Hour, Timeout: 5 * time.Minute}))
	t.Cleanup(func() { _ = w.Close() })
	return w
}

func TestStatementsFollowEventsNotScopes(t *testing.T) {
	pgtest.Full(t)
	t.Parallel()
	const scopes = 2500
	var sent statements
	poolCfg := must.Get(pgxpool.ParseConfig(pgtest.URL(t)))
	poolCfg.ConnConfig.Tracer = &sent
	pool, clock := must.Get(pgxpool.NewWithConfig(t.Context(), poolCfg)), storetest.NewClock()
	t.Cleanup(pool.Close)
	cfg := pgstore.Config{Policy: clock.Policy()}
	up(t, pool, cfg)
	atMost := func(most int64, what string, do func()) {
		t.Helper()
		before := sent.Load()
		if do(); sent.Load()-before > most {
			t.Errorf("%s took %d statements, want at most %d", what, sent.Load()-before, most)
		}
	}
	for _, st := range both(pool, cfg) {
		w := unhurried(t, st)
		for n := range scopes {
			storetest.Add(t, w, tenant(n), rolling.Event{Key: storetest.Key(n)})
		}
		atMost(20, "a flush", func() { must.OK(t, w.Flush(t.Context())) })
		if presence, ok := st.(rolling.Presence); ok {
			atMost(1, "SeenMany", func() { must.Get(presence.SeenMany(t.Context(), home, make([]rolling.Key, 6000), time.Hour)) })
		}
		for _, want := range []int64{0, scopes} {
			atMost(20, "Prune", func() {
				if n := must.Get(st.Prune(t.Context())); n != want {
					t.Errorf("%T pruned %d, want %d", st, n, want)
				}
			})
			clock.Advance(storetest.Retention)
		}
	}
}

func TestLockedScopeHoldsNoOtherCountBack(t *testing.T) {
	t.Parallel()
	pool := pgtest.Connect(t, pgtest.URL(t)+"&pool_max_conns=8")
	cfg := pgstore.Config{Timeout: 5 * time.Minute}
	up(t, pool, cfg)
	for i, st := range both(pool, cfg) {
		storetest.Add(t, st, tenant(1), rolling.Event{})
		tx := must.Get(pool.Begin(t.Context()))
		defer tx.Rollback(t.Context())
		must.Get(tx.Exec(t.Context(), "SELECT FROM pgsnow_rolling."+[]string{"rolling_id", "rolling_sketch"}[i]+" FOR UPDATE"))

		w, flushed := unhurried(t, st), make(chan error)
		for n := range 3 {
			storetest.Add(t, w, tenant(n), rolling.Event{}, rolling.Event{Key: 1})
		}
		go func() { flushed <- w.Flush(t.Context()) }()
		must.Eventually(t, "the flush waits", func() bool {
			return pgtest.Value[bool](t, pool, "SELECT EXISTS (SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock')")
		})
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		for _, n := range []int{0, 2} {
			if got, err := w.Count(ctx, tenant(n), time.Hour); got.Count != 2 || err != nil {
				t.Errorf("%T: got %v, %v", st, got, err)
			}
		}
		must.OK(t, tx.Rollback(t.Context()))
		must.OK(t, <-flushed)
		storetest.Expect(t, st, tenant(1), time.Hour, 2)
	}
}

func TestDamagedSketchHoldsNoOtherScopeBack(t *testing.T) {
	t.Parallel()
	pool := pgtest.Pool(t)
	up(t, pool, pgstore.Config{})
	st := must.Get(pgstore.NewSketch(pool, pgstore.Config{}))
	w := unhurried(t, st)
	storetest.Add(t, st, tenant(1), rolling.Event{})
	pgtest.Exec(t, pool, "UPDATE pgsnow_rolling.rolling_sketch SET sketch = ''")
	for n := range 3 {
		storetest.Add(t, w, tenant(n), rolling.Event{Key: 1})
	}
	if err := w.Flush(t.Context()); !errors.Is(err, rolling.ErrDamaged) {
		t.Errorf("got %v", err)
	}
	storetest.Expect(t, st, tenant(0), time.Hour, 1)
	storetest.Expect(t, st, tenant(2), time.Hour, 1)
	pgtest.Exec(t, pool, "DELETE FROM pgsnow_rolling.rolling_sketch WHERE namespace = '1'")
	storetest.Expect(t, w, tenant(1), time.Hour, 1)
}

// renaming is a user's store that embeds ours.
type renaming struct{ *pgstore.Exact }

func (r renaming) Add(ctx context.Context, _ scope.Scope, events ...rolling.Event) error {
	return r.Exact.Add(ctx, tenant(7), events...)
}

func TestBufferCallsAWrappersAdd(t *testing.T) {
	t.Parallel()
	pool := pgtest.Pool(t)
	up(t, pool, pgstore.Config{})
	w := unhurried(t, renaming{must.Get(pgstore.NewExact(pool, pgstore.Config{}))})
	storetest.Add(t, w, home, rolling.Event{})
	must.OK(t, w.Flush(t.Context()))
	storetest.Expect(t, w, tenant(7), time.Hour, 1)
}
