package buffer_test

import (
	"context"
	"errors"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/rolling"
	"github.com/pgsnow/pgsnow/rolling/buffer"
	"github.com/pgsnow/pgsnow/rolling/internal/storetest"
	"github.com/pgsnow/pgsnow/rolling/memstore"
	"github.com/pgsnow/pgsnow/scope"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var (
	home    scope.Scope
	errDown = errors.New("the store is down")
)

func expectErr(t *testing.T, err error, wanted ...error) {
	t.Helper()
	for _, want := range wanted {
		if !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
}

func now(from, to int) []rolling.Event { return storetest.Events(from, to, time.Time{}) }

// remote is a store that can be slow or down.
type remote struct {
	*memstore.Exact

	mu     sync.Mutex
	delay  time.Duration
	err    error
	writes []int // their sizes
}

func (r *remote) set(delay time.Duration, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.delay, r.err = delay, err
}

func (r *remote) Add(ctx context.Context, s scope.Scope, events ...rolling.Event) error {
	r.mu.Lock()
	delay, err := r.delay, r.err
	r.writes = append(r.writes, len(events))
	r.mu.Unlock()
	select {
	case <-time.After(delay):
	case <-ctx.Done():
		return ctx.Err()
	}
	if err != nil {
		return err
	}
	return r.Exact.Add(ctx, s, events...)
}

// bubble runs test on a fake clock.
func bubble(t *testing.T, storeCfg memstore.Config, cfg buffer.Config, test func(*testing.T, *buffer.Writer, *remote)) {
	synctest.Test(t, func(t *testing.T) {
		store := &remote{Exact: must.Get(memstore.NewExact(storeCfg))}
		w := must.Get(buffer.New(store, cfg))
		defer w.Close()
		test(t, w, store)
	})
}

func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func TestConformance(t *testing.T) {
	storetest.Run(t, storetest.Subject{
		Accuracy: rolling.Exact,
		New: func(t *testing.T, p rolling.Policy) (rolling.Store, error) {
			store, err := memstore.NewExact(memstore.Config{Policy: p})
			if err != nil {
				return nil, err
			}
			w := must.Get(buffer.New(store, buffer.Config{Size: 150}))
			t.Cleanup(func() { expectErr(t, w.Close(), nil) })
			return w, nil
		},
	})
}

func TestWritesOnceAnInterval(t *testing.T) {
	bubble(t, memstore.Config{}, buffer.Config{}, func(t *testing.T, w *buffer.Writer, store *remote) {
		for range 100 {
			storetest.Add(t, w, home, now(0, 10)...)
		}
		pass(999 * time.Millisecond)
		storetest.Expect(t, store, home, time.Hour, 0)
		pass(time.Minute)
		if len(store.writes) != 1 || store.writes[0] != 10 {
			t.Errorf("the writes were of %v events, want one of 10", store.writes)
		}
		storetest.Expect(t, store, home, time.Minute+time.Second, 10)
		storetest.Expect(t, store, home, time.Minute+time.Second/2, 0) // they have the time of Add
	})
}

func TestCountWritesOnlyWhatItNeeds(t *testing.T) {
	bubble(t, memstore.Config{}, buffer.Config{}, func(t *testing.T, w *buffer.Writer, store *remote) {
		other := scope.MustNew("", "other", "")
		storetest.Add(t, w, home, now(0, 2)...)
		storetest.Add(t, w, other, now(1, 4)...)
		storetest.Expect(t, w, home, time.Hour, 2)
		storetest.Expect(t, store, other, time.Hour, 0)
		store.set(0, errDown)
		_, err := w.Count(t.Context(), home.Global(), time.Hour)
		expectErr(t, err, errDown)
		store.set(0, nil)
		storetest.Expect(t, w, home.Global(), time.Hour, 4)
	})
}

func TestCountWaitsOnlyForItsOwnScope(t *testing.T) {
	bubble(t, memstore.Config{}, buffer.Config{}, func(t *testing.T, w *buffer.Writer, store *remote) {
		store.set(10*time.Second, nil)
		for n := range 100 {
			storetest.Add(t, w, scope.MustNew("", strconv.Itoa(n), ""), now(0, 2)...)
		}
		pass(2 * time.Second) // the flush has begun
		store.set(0, nil)
		start := time.Now()
		for n := range 100 {
			storetest.Expect(t, w, scope.MustNew("", strconv.Itoa(n), ""), time.Hour, 2)
		}
		if waited := time.Since(start); waited > 0 {
			t.Errorf("the counts waited %v", waited)
		}
	})
}

func TestCountsOfOneScopeShareAWrite(t *testing.T) {
	bubble(t, memstore.Config{}, buffer.Config{Interval: time.Hour}, func(t *testing.T, w *buffer.Writer, store *remote) {
		store.set(time.Second, nil)
		storetest.Add(t, w, home, now(0, 10)...)
		var wg sync.WaitGroup
		for range 20 {
			wg.Go(func() { storetest.Expect(t, w, home, time.Hour, 10) })
		}
		if wg.Wait(); len(store.writes) != 1 {
			t.Errorf("the writes were of %v events", store.writes)
		}
	})
}

func TestForgetOutlastsAWriteUnderWay(t *testing.T) {
	for _, failure := range []error{nil, errDown} {
		bubble(t, memstore.Config{}, buffer.Config{}, func(t *testing.T, w *buffer.Writer, store *remote) {
			store.set(10*time.Second, failure)
			storetest.Add(t, w, home, now(0, 3)...)
			pass(2 * time.Second)
			store.set(0, nil)
			if !must.Get(w.Seen(t.Context(), home.Global(), storetest.Key(1), time.Hour)) {
				t.Error("an ID on its way to the store was not seen")
			}
			must.OK(t, w.Forget(t.Context(), home.Global(), storetest.Key(1)))
			pass(time.Minute)
			storetest.Expect(t, store, home, time.Hour, 2)
		})
	}
}

func TestSketchHasNoPresence(t *testing.T) {
	w := must.Get(buffer.New(must.Get(memstore.NewSketch(memstore.Config{})), buffer.Config{}))
	defer w.Close()
	storetest.Add(t, w, home, rolling.Event{Key: 1})
	_, err := w.Seen(t.Context(), home, 1, time.Hour)
	expectErr(t, err, errors.ErrUnsupported)
	expectErr(t, w.Forget(t.Context(), home, 1), errors.ErrUnsupported)
	storetest.Expect(t, w, home, time.Hour, 1)
}

func TestSlowStoreHoldsAddBack(t *testing.T) {
	bubble(t, memstore.Config{}, buffer.Config{Size: 100, Interval: time.Hour}, func(t *testing.T, w *buffer.Writer, store *remote) {
		store.set(time.Second, nil)
		start := time.Now()
		storetest.Add(t, w, home, now(0, 1000)...)
		if took := time.Since(start); took != 9*time.Second {
			t.Errorf("ten buffers' worth took %v, want nine writes' time", took)
		}
		expectErr(t, w.Flush(t.Context()), nil)
		storetest.Expect(t, store, home, time.Hour, 1000)
	})
}

func TestEveryWaitIsBounded(t *testing.T) {
	bubble(t, memstore.Config{}, buffer.Config{Size: 10}, func(t *testing.T, w *buffer.Writer, store *remote) {
		store.set(time.Hour, nil)
		start := time.Now()
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		expectErr(t, w.Add(ctx, home, now(0, 11)...), buffer.ErrOverflow, context.DeadlineExceeded)
		expectErr(t, w.Flush(ctx), context.DeadlineExceeded)
		expectErr(t, w.Add(t.Context(), home, now(10, 11)...), buffer.ErrOverflow, context.DeadlineExceeded)
		expectErr(t, w.Close(), context.DeadlineExceeded)
		if took := time.Since(start); took > 61*time.Second {
			t.Errorf("took %v", took)
		}
		store.set(0, nil)
		expectErr(t, w.Close(), nil)
		storetest.Expect(t, store, home, time.Hour, 10)
	})
}

func TestOutageLosesNothingAccepted(t *testing.T) {
	var reported []error
	cfg := buffer.Config{Size: 100, OnError: func(err error) { reported = append(reported, err) }}
	bubble(t, memstore.Config{}, cfg, func(t *testing.T, w *buffer.Writer, store *remote) {
		store.set(0, errDown)
		storetest.Add(t, w, home, now(0, 60)...)
		pass(10 * time.Second)
		if len(reported) != 11 {
			t.Fatalf("%d tries in ten intervals, want one at once and one in each", len(reported))
		}
		expectErr(t, reported[0], errDown)

		start := time.Now()
		expectErr(t, w.Add(t.Context(), home, now(60, 120)...), buffer.ErrOverflow, errDown)
		if waited := time.Since(start); waited > 0 {
			t.Errorf("Add waited %v for a store known to be down", waited)
		}
		storetest.Add(t, w, home, now(0, 5)...) // needs no room
		expectErr(t, w.Flush(t.Context()), errDown)

		store.set(0, nil)
		pass(time.Second)
		storetest.Expect(t, store, home, time.Hour, 100)
		storetest.Expect(t, store, home, 5*time.Second, 45)
		storetest.Add(t, w, home, now(0, 300)...)
		expectErr(t, w.Close(), nil)
		storetest.Expect(t, store, home, time.Hour, 300)
	})
}

func TestRetryDoesNotUndoALaterEvent(t *testing.T) {
	bubble(t, memstore.Config{}, buffer.Config{}, func(t *testing.T, w *buffer.Writer, store *remote) {
		store.set(10*time.Second, errDown)
		storetest.Add(t, w, home, now(0, 1)...)
		pass(5 * time.Second)
		storetest.Add(t, w, home, now(0, 1)...) // while the first is being written
		store.set(0, nil)
		pass(10 * time.Second)
		storetest.Expect(t, store, home, 11*time.Second, 1)
	})
}

func TestFullStoreDoesNotClogTheBuffer(t *testing.T) {
	bubble(t, memstore.Config{MaxIDs: 5}, buffer.Config{Size: 10}, func(t *testing.T, w *buffer.Writer, store *remote) {
		storetest.Add(t, w, home, now(0, 100)...)
		pass(time.Minute)
		storetest.Expect(t, w, home, time.Hour, 5)
		expectErr(t, w.Flush(t.Context()), rolling.ErrFull)
		expectErr(t, w.Flush(t.Context()), nil)
		storetest.Expect(t, store, home, time.Hour, 5)
	})
}

func TestClockGoesBack(t *testing.T) {
	clock := storetest.NewClock()
	bubble(t, memstore.Config{Policy: clock.Policy()}, buffer.Config{}, func(t *testing.T, w *buffer.Writer, store *remote) {
		storetest.Add(t, w, home, now(0, 3)...)
		clock.Advance(time.Hour)
		storetest.Add(t, w, home, now(3, 5)...)
		clock.Advance(-time.Hour)
		expectErr(t, w.Flush(t.Context()), rolling.ErrFuture)
		expectErr(t, w.Flush(t.Context()), nil)
		storetest.Expect(t, store, home, time.Hour, 3)
	})
}

func TestCloseWritesAllThatAddAccepted(t *testing.T) {
	bubble(t, memstore.Config{}, buffer.Config{Size: 10}, func(t *testing.T, w *buffer.Writer, store *remote) {
		store.set(time.Second, nil)
		var wg sync.WaitGroup
		accepted := make([]int, 4)
		for i := range accepted {
			wg.Go(func() {
				var err error
				for ; err == nil; accepted[i]++ {
					err = w.Add(t.Context(), home, rolling.Event{Key: storetest.Key(accepted[i]*len(accepted) + i)})
				}
				expectErr(t, err, buffer.ErrClosed)
			})
		}
		pass(10*time.Second + time.Second/2)
		expectErr(t, w.Close(), nil)
		wg.Wait()
		total := 0
		for _, n := range accepted {
			total += n - 1
		}
		storetest.Expect(t, store, home, time.Hour, int64(total))
		if total < 50 {
			t.Errorf("only %d events were accepted", total)
		}
	})
}

func TestBadConfig(t *testing.T) {
	_, err := buffer.New(nil, buffer.Config{})
	expectErr(t, err, rolling.ErrInvalidConfig)
	for _, cfg := range []buffer.Config{{Size: -1}, {Interval: -1}, {Timeout: -1}} {
		_, err := buffer.New(must.Get(memstore.NewExact(memstore.Config{})), cfg)
		expectErr(t, err, rolling.ErrInvalidConfig)
	}
}

func TestDropsByCountReachOnError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		told := make(chan error, 10)
		w := must.Get(buffer.New(must.Get(memstore.NewExact(memstore.Config{MaxIDs: 3})), buffer.Config{OnError: func(err error) { told <- err }}))
		storetest.Add(t, w, home, now(0, 5)...)
		storetest.Expect(t, w, home, time.Hour, 3)
		time.Sleep(5 * time.Second)
		if len(told) != 1 {
			t.Errorf("OnError was called %d times, want once", len(told))
		} else {
			expectErr(t, <-told, rolling.ErrFull)
		}
		expectErr(t, w.Close(), rolling.ErrFull)
	})
}
