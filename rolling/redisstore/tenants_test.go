package redisstore_test

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/released"
	"github.com/pgsnow/pgsnow/rolling"
	"github.com/pgsnow/pgsnow/rolling/buffer"
	"github.com/pgsnow/pgsnow/rolling/internal/storetest"
	"github.com/pgsnow/pgsnow/scope"
)

func tenant(n int) scope.Scope { return scope.MustNew("", strconv.Itoa(n), "") }

func TestBesideEachRelease(t *testing.T) {
	t.Parallel()
	released.Each(t, func(t *testing.T, release *released.Release) {
		client := startServer(t)
		for kind, subject := range subjects(client) {
			subject.New = func(_ *testing.T, p rolling.Policy) (rolling.Store, error) { return open(client, kind, "", p) }
			t.Run(kind, func(t *testing.T) { storetest.Deploy(t, release, subject, kind, client.Options().Addr) })
		}
	})
}

func TestSharedPrefix(t *testing.T) {
	t.Parallel()
	ctx, client := t.Context(), startServer(t)
	for kind := range subjects(client) {
		t.Run(kind, func(t *testing.T) {
			storetest.Sharing(t, func(*testing.T) storetest.Opener {
				prefix := freshPrefix()
				return func(p rolling.Policy) (rolling.Store, error) { return open(client, kind, prefix, p) }
			})

			// Keys expire by the server's clock, which the tests above cannot move.
			const day = 24 * time.Hour
			clock := storetest.NewClock()
			daily := must.Get(open(client, kind, kind, rolling.Policy{Now: clock.Now}))
			weekly := must.Get(open(client, kind, kind, rolling.Policy{Now: clock.Now, Retention: 7 * day}))
			storetest.Add(t, daily, scope.MustNew("before", "", ""), rolling.Event{})
			storetest.Add(t, weekly, home, rolling.Event{})
			storetest.Add(t, daily, scope.MustNew("after", "", ""), rolling.Event{})
			keys := must.Get(client.Keys(ctx, kind+"*after/*").Result())
			for _, key := range keys {
				if left := client.PTTL(ctx, key).Val(); left < 7*day {
					t.Errorf("%s expires in %v, which is too soon for the weekly counter", key, left)
				}
			}
			clock.Advance(6*day + 12*time.Hour)
			if got := storetest.Count(t, weekly, scope.MustNew("before", "", ""), 7*day); got.Accuracy != rolling.Partial || len(keys) == 0 {
				t.Errorf("a window with a key that was set to expire after a day: got %v", got)
			}
		})
	}
}

// roundTrips counts those of a client.
type roundTrips struct{ atomic.Int64 }

func (*roundTrips) DialHook(next redis.DialHook) redis.DialHook { return next }

func (r *roundTrips) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error { r.Add(1); return next(ctx, cmd) }
}

func (r *roundTrips) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return func(ctx context.Context, cmds []redis.Cmder) error { r.Add(1); return next(ctx, cmds) }
}

func TestRoundTripsFollowEventsNotScopes(t *testing.T) {
	t.Parallel()
	const scopes = 2500
	var trips roundTrips
	ctx, client := t.Context(), startServer(t)
	client.AddHook(&trips)
	for kind, subject := range subjects(client) {
		store := must.Get(subject.New(t, rolling.Policy{})).(rolling.Presence)
		w := must.Get(buffer.New(store, buffer.Config{Interval: time.Hour}))
		keys := make([]rolling.Key, scopes)
		for n := range keys {
			keys[n] = storetest.Key(n)
			storetest.Add(t, w, tenant(n), rolling.Event{Key: keys[n]})
		}
		trips.Store(0)
		if must.OK(t, w.Close()); trips.Load() > 25 {
			t.Errorf("%s: a flush took %d round trips", kind, trips.Load())
		}
		storetest.Expect(t, store, home.Global(), time.Hour, scopes)

		must.Get(store.Seen(ctx, home, 0, time.Hour)) // loads a script
		trips.Store(0)
		if seen := must.Get(store.SeenMany(ctx, home.Global(), keys, time.Hour)); trips.Load() != 1 || !seen[scopes-1] {
			t.Errorf("%s: SeenMany took %d round trips, and says %t", kind, trips.Load(), seen[scopes-1])
		}
	}
}

func TestBrokenScopeHoldsNoOtherBack(t *testing.T) {
	t.Parallel()
	ctx, client := t.Context(), startServer(t)
	for kind, key := range map[string]string{"Exact": "pgsnow:exact:" + tenant(1).String(), "Bitmap": "pgsnow:bitmap:{" + tenant(1).String() + "}:head"} {
		check(t, client.Set(ctx, key, "someone else's", 0))
		store := must.Get(open(client, kind, "", rolling.Policy{}))
		w := must.Get(buffer.New(store, buffer.Config{Interval: time.Hour}))
		for n := range 3 {
			storetest.Add(t, w, tenant(n), rolling.Event{})
		}
		if err := w.Flush(ctx); err == nil || !strings.Contains(err.Error(), "WRONGTYPE") || !strings.Contains(err.Error(), tenant(1).String()) {
			t.Errorf("%s: got %v", kind, err)
		}
		check(t, client.Del(ctx, key))
		for n, want := range []int64{1, 0, 1} {
			storetest.Expect(t, store, tenant(n), time.Hour, want)
		}
		must.OK(t, w.Close())
		storetest.Expect(t, store, tenant(1), time.Hour, 1)
	}
}

func TestErasureLeavesNoTrace(t *testing.T) {
	t.Parallel()
	ctx, client := t.Context(), startServer(t)
	const key = rolling.Key(1541815603606036480)
	traces := func() (n int) {
		for _, name := range must.Get(client.Keys(ctx, "*").Result()) {
			member := strconv.FormatUint(uint64(key), 10)
			if client.HExists(ctx, name, member).Val() || client.ZScore(ctx, name, member).Err() == nil {
				n++
			}
		}
		return n
	}
	for kind := range subjects(client) {
		check(t, client.FlushAll(ctx))
		a, b := must.Get(open(client, kind, "", rolling.Policy{})), must.Get(open(client, kind, "", rolling.Policy{}))
		for n := range 2 {
			storetest.Add(t, a, tenant(n), rolling.Event{Key: key}, rolling.Event{Key: key + 1})
		}
		before := traces()
		must.OK(t, b.(rolling.Forgetter).Forget(ctx, home.Global(), key))
		if after := traces(); before != 3 || after != 0 {
			t.Errorf("%s: the ID was in %d keys, and is in %d", kind, before, after)
		}
		for _, store := range []rolling.Store{a, b} { // a has cached the offset that is gone
			storetest.Add(t, store, tenant(0), rolling.Event{Key: key})
		}
		storetest.Expect(t, a, tenant(0), time.Hour, 2)
		storetest.Expect(t, a, home.Global(), time.Hour, 2)
	}
}

// failPipelines fails them as go-redis 9.7 does without a connection: their commands get no error.
type failPipelines struct{ roundTrips }

func (*failPipelines) ProcessPipelineHook(redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return func(context.Context, []redis.Cmder) error { return redis.ErrClosed }
}

func TestUnsentWriteIsAnError(t *testing.T) {
	t.Parallel()
	client := startServer(t)
	client.AddHook(new(failPipelines))
	for kind, subject := range subjects(client) {
		if err := must.Get(subject.New(t, rolling.Policy{})).Add(t.Context(), home, rolling.Event{}); !errors.Is(err, redis.ErrClosed) {
			t.Errorf("%s: got %v", kind, err)
		}
	}
}
