package rolling

import (
	"context"
	"crypto/rand"
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/pgsnow/pgsnow/internal/localpg"
	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
	"github.com/pgsnow/pgsnow/rolling"
	"github.com/pgsnow/pgsnow/rolling/buffer"
	"github.com/pgsnow/pgsnow/rolling/pgstore"
	"github.com/pgsnow/pgsnow/rolling/redisstore"
	"github.com/pgsnow/pgsnow/scope"
)

var stores = []string{"pgstore.Exact", "pgstore.Sketch", "redisstore.Exact", "redisstore.Bitmap"}

// onServers runs a benchmark for each kind of store, at a size and at ten times it.
// fresh returns an empty store.
func onServers(b *testing.B, size int, run func(b *testing.B, c cell, n int, fresh func() rolling.Store)) {
	pool := pgtest.Pool(b)
	installed := func() pgstore.Config {
		cfg := pgstore.Config{Schema: rand.Text()}
		check(pgstore.Up(b.Context(), pool, cfg))
		return cfg
	}
	client := redis.NewClient(&redis.Options{Addr: pgtest.Daemon(b, "redis-server", func(_ *localpg.Sandbox, port int) []string {
		return []string{"--bind", "127.0.0.1", "--port", strconv.Itoa(port), "--save", ""}
	})})
	defer client.Close()
	emptied := func() *redis.Client {
		check(client.FlushAll(b.Context()).Err())
		return client
	}
	for i, fresh := range []func() rolling.Store{
		func() rolling.Store { return must.Get(pgstore.NewExact(pool, installed())) },
		func() rolling.Store { return must.Get(pgstore.NewSketch(pool, installed())) },
		func() rolling.Store { return must.Get(redisstore.NewExact(emptied(), redisstore.ExactConfig{})) },
		func() rolling.Store { return must.Get(redisstore.NewBitmap(emptied(), redisstore.BitmapConfig{})) },
	} {
		for _, n := range []int{size, 10 * size} {
			b.Run(fmt.Sprint(stores[i], "/", n), func(b *testing.B) { run(b, cell{store: stores[i], tenfold: n > size}, n, fresh) })
		}
	}
}

func nthTenant(n int) scope.Scope { return scope.MustNew("shop", "tenant-"+strconv.Itoa(n), "") }

// filled returns a buffer that holds events for different IDs, dealt over scopes, and writes only when told to.
func filled(b *testing.B, store rolling.Store, events, scopes int) *buffer.Writer {
	w := must.Get(buffer.New(store, buffer.Config{Size: 4 * events, Interval: time.Hour}))
	for n := range events {
		check(w.Add(b.Context(), nthTenant(n%scopes), rolling.Event{Key: rolling.ID(id(n))}))
	}
	return w
}

// BenchmarkSpread flushes the same events into one scope, and into a scope each.
func BenchmarkSpread(b *testing.B) {
	onServers(b, 5000, func(b *testing.B, c cell, n int, fresh func() rolling.Store) {
		flush := func(scopes int) float64 {
			store := fresh()
			check(store.Add(b.Context(), tenant, rolling.Event{})) // connects, and loads what the server caches
			w := filled(b, store, n, scopes)
			return milliseconds(func() { check(w.Close()) })
		}
		for b.Loop() {
			c.in(oneScope).record(flush(1))
			c.in(aScopeEach).record(flush(n))
		}
		c.in(ratio).record(least[c.in(aScopeEach)] / least[c.in(oneScope)])
	})
}

// BenchmarkTenants flushes an event for each of many scopes, within the default
// timeout, and counts one of them meanwhile. It then tries the store's other calls.
func BenchmarkTenants(b *testing.B) {
	friends := make([]rolling.Key, 1000)
	for i := range friends {
		friends[i] = rolling.ID(id(i))
	}
	onServers(b, 10_000, func(b *testing.B, c cell, n int, fresh func() rolling.Store) {
		ctx, one := b.Context(), nthTenant(0)
		for b.Loop() {
			store := fresh()
			w, flushed := filled(b, store, n, n), make(chan float64)
			go func() { flushed <- milliseconds(func() { check(w.Flush(ctx)) }) }()
			time.Sleep(20 * time.Millisecond)
			counted := milliseconds(func() { must.Get(w.Count(ctx, one, time.Hour)) })
			c.in("Flush 10,000 scopes").record(<-flushed)
			c.in("`Count` one meanwhile").record(counted)
			check(w.Close())

			if pruner, ok := store.(interface {
				Prune(context.Context) (int64, error)
			}); ok {
				c.in("`Prune`, with nothing expired").record(milliseconds(func() { must.Get(pruner.Prune(ctx)) }))
			}
			if presence, ok := store.(rolling.Presence); ok {
				c.in("`SeenMany`, 1,000 IDs").record(milliseconds(func() { must.Get(presence.SeenMany(ctx, one, friends, time.Hour)) }))
			}
			if forgetter, ok := store.(rolling.Forgetter); ok {
				c.in("`Forget` one").record(milliseconds(func() { check(forgetter.Forget(ctx, one, friends[0])) }))
			}
		}
	})
}
