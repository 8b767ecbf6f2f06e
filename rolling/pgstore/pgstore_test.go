package pgstore_test

import (
	"context"
	"crypto/rand"
	"errors"
	mathrand "math/rand/v2"
	"os"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
	"github.com/pgsnow/pgsnow/rolling"
	"github.com/pgsnow/pgsnow/rolling/buffer"
	"github.com/pgsnow/pgsnow/rolling/internal/storetest"
	"github.com/pgsnow/pgsnow/rolling/pgstore"
	"github.com/pgsnow/pgsnow/scope"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

var home scope.Scope

type store interface {
	rolling.Store
	Prune(context.Context) (int64, error)
}

func up(t *testing.T, pool *pgxpool.Pool, cfg pgstore.Config) {
	t.Helper()
	must.OK(t, pgstore.Up(t.Context(), pool, cfg))
}

func both(pool *pgxpool.Pool, cfg pgstore.Config) []store {
	return []store{must.Get(pgstore.NewExact(pool, cfg)), must.Get(pgstore.NewSketch(pool, cfg))}
}

func TestConformance(t *testing.T) {
	t.Parallel()
	for name, connect := range map[string]func(*testing.T) *pgxpool.Pool{
		"Direct": func(t *testing.T) *pgxpool.Pool { return pgtest.Pool(t) },
		"PgBouncerSerializable": func(t *testing.T) *pgxpool.Pool {
			pgtest.NeedPgBouncer(t)
			url := pgtest.URL(t)
			pgtest.Exec(t, pgtest.Connect(t, url), `DO $$ BEGIN
				EXECUTE format('ALTER DATABASE %I SET default_transaction_isolation = serializable', current_database());
				EXECUTE format('ALTER DATABASE %I SET timezone = ''Asia/Kathmandu''', current_database());
			END $$`)
			return pgtest.Connect(t, pgtest.PgBouncer(t, url))
		},
	} {
		t.Run(name, func(t *testing.T) {
			pool := connect(t)
			for i, accuracy := range []rolling.Accuracy{rolling.Exact, rolling.Estimated} {
				t.Run(accuracy.String(), func(t *testing.T) {
					storetest.Run(t, storetest.Subject{
						Accuracy: accuracy,
						New: func(t *testing.T, p rolling.Policy) (rolling.Store, error) {
							cfg := pgstore.Config{Policy: p, Schema: `It's "odd" $1 ` + rand.Text()}
							if err := pgstore.Up(t.Context(), pool, cfg); err != nil {
								return nil, err
							}
							return both(pool, cfg)[i], nil
						},
					})
				})
			}
		})
	}
}

func TestSharedSchema(t *testing.T) {
	t.Parallel()
	pool := pgtest.Pool(t)
	for i, kind := range []string{"Exact", "Sketch"} {
		t.Run(kind, func(t *testing.T) {
			storetest.Sharing(t, func(t *testing.T) storetest.Opener {
				schema := rand.Text()
				up(t, pool, pgstore.Config{Schema: schema})
				return func(p rolling.Policy) (rolling.Store, error) {
					return both(pool, pgstore.Config{Policy: p, Schema: schema})[i], nil
				}
			})
		})
	}
}

func TestWritersAndPruneDoNotDeadlock(t *testing.T) {
	pgtest.Full(t)
	t.Parallel()
	const writers, rounds, ids = 6, 8, 400
	pool, clock := pgtest.Connect(t, pgtest.URL(t)+"&pool_max_conns=8"), storetest.NewClock()
	cfg := pgstore.Config{Policy: clock.Policy()}
	up(t, pool, cfg)
	// A pause now and then makes statements overlap, even on one core.
	pgtest.Exec(t, pool, `
		CREATE FUNCTION dawdle() RETURNS trigger LANGUAGE plpgsql
		AS 'BEGIN IF random() < 0.01 THEN PERFORM pg_sleep(0.001); END IF; RETURN NEW; END';
		CREATE TRIGGER dawdle BEFORE INSERT ON pgsnow_rolling.rolling_id FOR EACH ROW EXECUTE FUNCTION dawdle()`)
	for _, st := range both(pool, cfg) {
		for range rounds {
			clock.Advance(storetest.Retention) // so that Prune goes for the rows being written
			var wg sync.WaitGroup
			for range writers {
				wg.Go(func() {
					events := storetest.Events(0, ids, clock.Now())
					mathrand.Shuffle(ids, func(i, j int) { events[i], events[j] = events[j], events[i] })
					w := must.Get(buffer.New(st, buffer.Config{})) // it writes its scopes together, in no set order
					for n := range 5 {
						if err := w.Add(t.Context(), tenant(n), events[:20]...); err != nil {
							t.Error(err)
						}
					}
					if forgetter, ok := st.(rolling.Forgetter); ok {
						if err := forgetter.Forget(t.Context(), home.Global(), events[0].Key, events[1].Key); err != nil {
							t.Error(err)
						}
					}
					if err := errors.Join(w.Add(t.Context(), home, events...), w.Close()); err != nil {
						t.Error(err)
					}
				})
			}
			if _, err := st.Prune(t.Context()); err != nil {
				t.Error(err)
			}
			wg.Wait()
			if got := storetest.Count(t, st, home, time.Hour); t.Failed() || got.Count < ids-int64(3*got.RelativeError*ids) {
				t.Fatalf("counted %v of %d", got, ids)
			}
		}
	}
}

func TestPrune(t *testing.T) {
	t.Parallel()
	pool, clock := pgtest.Pool(t), storetest.NewClock()
	cfg := pgstore.Config{Policy: clock.Policy()}
	up(t, pool, cfg)
	stores := both(pool, cfg)
	for _, st := range stores {
		storetest.Add(t, st, home, storetest.Events(0, 11_000, clock.Now())...)
		storetest.Add(t, st, home, storetest.Events(0, 5, clock.Now().Add(time.Microsecond))...)
		for n := range 3 {
			storetest.Add(t, st, scope.MustNew(strconv.Itoa(n/2), strconv.Itoa(n), ""), rolling.Event{})
		}
	}
	clock.Advance(storetest.Retention)

	// A row that someone holds is passed over, and not waited for.
	tx := must.Get(pool.Begin(t.Context()))
	defer tx.Rollback(t.Context())
	must.Get(tx.Exec(t.Context(), "SELECT FROM pgsnow_rolling.rolling_id i, pgsnow_rolling.rolling_sketch s WHERE i.app = '1' AND s.app = '1' FOR UPDATE"))
	prune := func(want ...int64) {
		for i, st := range stores {
			if got, err := st.Prune(t.Context()); got != want[i] || err != nil {
				t.Errorf("%T pruned %d, %v; want %d", st, got, err, want[i])
			}
			storetest.Expect(t, st, home, storetest.Retention, 5)
		}
	}
	prune(10_997, 2)
	if err := tx.Rollback(t.Context()); err != nil {
		t.Fatal(err)
	}
	prune(1, 1)
	prune(0, 0)
}

func TestWaitForALockIsBounded(t *testing.T) {
	t.Parallel()
	pool := pgtest.Pool(t)
	up(t, pool, pgstore.Config{})
	tx := must.Get(pool.Begin(t.Context()))
	defer tx.Rollback(t.Context())
	must.Get(tx.Exec(t.Context(), "LOCK pgsnow_rolling.rolling_id, pgsnow_rolling.rolling_sketch"))
	for _, st := range both(pool, pgstore.Config{Timeout: 100 * time.Millisecond}) {
		if err := st.Add(t.Context(), home, rolling.Event{}); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("%T: got %v", st, err)
		}
	}
}

func TestDamagedSketchIsLeftAlone(t *testing.T) {
	t.Parallel()
	pool := pgtest.Pool(t)
	up(t, pool, pgstore.Config{})
	st, other := must.Get(pgstore.NewSketch(pool, pgstore.Config{})), scope.MustNew("", "other", "")
	storetest.Add(t, st, home, storetest.Events(0, 10, time.Time{})...)
	const flip = "UPDATE pgsnow_rolling.rolling_sketch SET sketch = set_bit(sketch, 200, 1 - get_bit(sketch, 200)) WHERE namespace <> 'other'"
	pgtest.Exec(t, pool, flip)

	_, countErr := st.Count(t.Context(), home, time.Hour)
	_, globalErr := st.Count(t.Context(), home.Global(), time.Hour)
	for _, err := range []error{countErr, globalErr, st.Add(t.Context(), home, rolling.Event{})} {
		if !errors.Is(err, rolling.ErrDamaged) {
			t.Errorf("got %v", err)
		}
	}
	storetest.Add(t, st, other, rolling.Event{})
	storetest.Expect(t, st, other, time.Hour, 1)
	pgtest.Exec(t, pool, flip)
	storetest.Expect(t, st, home, time.Hour, 10)
}

func TestBadConfig(t *testing.T) {
	t.Parallel()
	pool := pgtest.Pool(t)
	if _, err := pgstore.NewSketch(nil, pgstore.Config{}); !errors.Is(err, rolling.ErrInvalidConfig) {
		t.Errorf("no pool: got %v", err)
	}
	for _, cfg := range []pgstore.Config{{Timeout: -1}, {Schema: "a\x00"}, {Schema: "pg_mine"}, {Schema: rand.Text() + rand.Text() + rand.Text()}} {
		_, err := pgstore.NewExact(pool, cfg)
		if upErr := pgstore.Up(t.Context(), pool, cfg); !errors.Is(err, rolling.ErrInvalidConfig) || !errors.Is(upErr, rolling.ErrInvalidConfig) {
			t.Errorf("%+v: got %v and %v", cfg, err, upErr)
		}
	}
}
