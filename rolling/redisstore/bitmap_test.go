package redisstore_test

import (
	"errors"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
	"github.com/pgsnow/pgsnow/rolling"
	"github.com/pgsnow/pgsnow/rolling/internal/storetest"
	"github.com/pgsnow/pgsnow/rolling/redisstore"
	"github.com/pgsnow/pgsnow/scope"
)

func TestBitmapCap(t *testing.T) {
	pgtest.Full(t)
	t.Parallel()
	client, clock := startServer(t), storetest.NewClock()
	store := must.Get(redisstore.NewBitmap(client, redisstore.BitmapConfig{Policy: clock.Policy(), MaxIDs: 100}))
	other := scope.MustNew("", "other", "")
	storetest.Add(t, store, home, storetest.Events(0, 70, clock.Now())...)
	clock.Advance(time.Hour)
	for range 2 {
		if err := store.Add(t.Context(), other, storetest.Events(60, 2000, clock.Now())...); !errors.Is(err, rolling.ErrFull) {
			t.Errorf("got %v", err)
		}
		storetest.Expect(t, store, home, storetest.Retention, 70)
		storetest.Expect(t, store, other, storetest.Retention, 40)
		storetest.Expect(t, store, home.Global(), storetest.Retention, 100)
	}
	storetest.Add(t, store, home, storetest.Events(0, 5, clock.Now())...)
	storetest.Expect(t, store, home, time.Hour, 5)

	raised := must.Get(redisstore.NewBitmap(client, redisstore.BitmapConfig{Policy: clock.Policy(), MaxIDs: 2000}))
	storetest.Add(t, raised, other, storetest.Events(60, 2000, clock.Now())...)
	storetest.Expect(t, store, home.Global(), storetest.Retention, 2000)
}

func TestBitmapCacheIsUsedAndBounded(t *testing.T) {
	pgtest.Full(t)
	t.Parallel()
	client := startServer(t)
	store := must.Get(redisstore.NewBitmap(client, redisstore.BitmapConfig{CacheSize: 1000}))
	lookUps := func(scopes int) int {
		before := calls(t, client, "hget")
		for n := range scopes {
			storetest.Add(t, store, scope.MustNew("", "", strconv.Itoa(n)), storetest.Events(0, 250, time.Time{})...)
		}
		return calls(t, client, "hget") - before
	}
	lookUps(2)
	if n := lookUps(2); n > 10 {
		t.Errorf("%d look-ups for 1,000 offsets that fit the cache", n)
	}
	lookUps(6)
	if n := lookUps(6); n < 2000 {
		t.Errorf("%d look-ups for 3,000 offsets, so the cache holds more than 1,000", n)
	}
}

func TestBitmapCacheOutlivesItsDictionary(t *testing.T) {
	t.Parallel()
	ctx, client := t.Context(), startServer(t)
	add := func(store rolling.Store, ids ...int) {
		for _, n := range ids {
			storetest.Add(t, store, home, rolling.Event{Key: storetest.Key(n)})
		}
	}
	fresh := func() (a, b rolling.Store) {
		check(t, client.FlushAll(ctx))
		return must.Get(redisstore.NewBitmap(client, redisstore.BitmapConfig{})), must.Get(redisstore.NewBitmap(client, redisstore.BitmapConfig{}))
	}

	t.Run("Expired", func(t *testing.T) {
		a, b := fresh()
		add(a, 1, 2)
		check(t, client.FlushAll(ctx))
		add(b, 3, 2) // 3 has the offset that a knows as 1's
		add(a, 1)
		storetest.Expect(t, a, home, time.Hour, 3)
	})

	t.Run("HeadExpiredFirst", func(t *testing.T) {
		a, b := fresh()
		add(a, 1)
		check(t, client.Del(ctx, slices.Concat(must.Get(client.Keys(ctx, "*:head").Result()), must.Get(client.Keys(ctx, "*:slice:*").Result()))...))
		add(b, 2, 1) // 2 takes the offset that a leftover bucket gives to 1
		storetest.Expect(t, a, home, time.Hour, 2)
	})

	lose := func(store rolling.Store, ids ...int) { // as a failover does
		replica := map[string]string{}
		for _, key := range must.Get(client.Keys(ctx, "*").Result()) {
			replica[key] = must.Get(client.Dump(ctx, key).Result())
		}
		add(store, ids...)
		check(t, client.FlushAll(ctx))
		for key, value := range replica {
			check(t, client.Restore(ctx, key, 36*time.Hour, value))
		}
	}

	t.Run("RolledBack", func(t *testing.T) {
		a, b := fresh()
		add(a, 1)
		lose(a, 2)
		add(b, 3) // takes the offset that a knows as 2's
		add(a, 2)
		storetest.Expect(t, a, home, time.Hour, 3)
	})

	t.Run("RolledBackWithTheWitnessInPlace", func(t *testing.T) {
		a, b := fresh()
		add(a, 1)
		lose(a, 2, 3)
		add(b, 4, 3) // 4 takes the offset that a knows as 2's, and 3 its own again
		add(a, 2)
		storetest.Expect(t, a, home, time.Hour, 4)
	})

	t.Run("AboutToExpire", func(t *testing.T) {
		a, _ := fresh()
		add(a, 1, 2, 3)
		dictionary := slices.Concat(must.Get(client.Keys(ctx, "*:head").Result()), must.Get(client.Keys(ctx, "*:ids:*").Result()))
		for _, key := range dictionary {
			check(t, client.Expire(ctx, key, time.Hour))
		}
		add(a, 1) // from the cache
		for _, key := range dictionary {
			if left := client.PTTL(ctx, key).Val(); left < 25*time.Hour {
				t.Errorf("%s expires in %v, before its bitmaps", key, left)
			}
		}
		storetest.Expect(t, a, home, time.Hour, 3)
	})
}

func TestBitmapSlicesMustAgree(t *testing.T) {
	t.Parallel()
	client := startServer(t)
	first := must.Get(redisstore.NewBitmap(client, redisstore.BitmapConfig{}))
	second := must.Get(redisstore.NewBitmap(client, redisstore.BitmapConfig{Slice: time.Minute}))
	storetest.Add(t, first, home, rolling.Event{Key: 1})
	if err := second.Add(t.Context(), home, rolling.Event{Key: 2}); !errors.Is(err, rolling.ErrInvalidConfig) {
		t.Errorf("Add: got %v", err)
	}
	if _, err := second.Count(t.Context(), home, time.Hour); !errors.Is(err, rolling.ErrInvalidConfig) {
		t.Errorf("Count: got %v", err)
	}
	storetest.Expect(t, first, home, time.Hour, 1)
}

func TestBitmapAtTheMostSlices(t *testing.T) {
	pgtest.Full(t)
	t.Parallel()
	client, clock := startServer(t), storetest.NewClock()
	const slice = storetest.Retention / 10_000
	store := must.Get(redisstore.NewBitmap(client, redisstore.BitmapConfig{Policy: clock.Policy(), Slice: slice}))
	events := storetest.Events(0, 10_000, time.Time{})
	for i := range events {
		events[i].Time = clock.Now().Add(-time.Duration(i) * slice)
	}
	storetest.Add(t, store, home, events...)
	storetest.Expect(t, store, home, storetest.Retention, 10_000)
}
