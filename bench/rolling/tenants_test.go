package rolling

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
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

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

// onServers runs a benchmark for each kind of store, at a size and at ten times it.
// fresh returns an empty store.
func onServers(b *testing.B, size int, run func(b *testing.B, n int, fresh func() rolling.Store)) {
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
	for _, kind := range []struct {
		name  string
		fresh func() rolling.Store
	}{
		{"pgstore.Exact", func() rolling.Store { return must.Get(pgstore.NewExact(pool, installed())) }},
		{"pgstore.Sketch", func() rolling.Store { return must.Get(pgstore.NewSketch(pool, installed())) }},
		{"redisstore.Exact", func() rolling.Store { return must.Get(redisstore.NewExact(emptied(), redisstore.ExactConfig{})) }},
		{"redisstore.Bitmap", func() rolling.Store { return must.Get(redisstore.NewBitmap(emptied(), redisstore.BitmapConfig{})) }},
	} {
		for _, n := range []int{size, 10 * size} {
			b.Run(fmt.Sprint(kind.name, "/", n), func(b *testing.B) {
				run(b, n, kind.fresh)
				b.ReportMetric(0, "ns/op")
			})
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

func milliseconds(do func()) float64 {
	start := time.Now()
	do()
	return time.Since(start).Seconds() * 1000
}

// BenchmarkSpread flushes the same events into one scope, and into a scope each.
// The times are the best of the iterations.
func BenchmarkSpread(b *testing.B) {
	onServers(b, 5000, func(b *testing.B, n int, fresh func() rolling.Store) {
		least := map[int]float64{}
		for b.Loop() {
			for _, scopes := range []int{1, n} {
				store := fresh()
				check(store.Add(b.Context(), tenant, rolling.Event{})) // connects, and loads what the server caches
				w := filled(b, store, n, scopes)
				if took := milliseconds(func() { check(w.Close()) }); least[scopes] == 0 || took < least[scopes] {
					least[scopes] = took
				}
			}
		}
		b.ReportMetric(least[1], "one-scope-ms")
		b.ReportMetric(least[n], "a-scope-each-ms")
		b.ReportMetric(least[n]/least[1], "ratio")
	})
}

// BenchmarkTenants flushes an event for each of many scopes, within the default timeout, and counts
// one of them meanwhile. It then tries the store's other calls. The times are the last iteration's.
func BenchmarkTenants(b *testing.B) {
	onServers(b, 10_000, func(b *testing.B, n int, fresh func() rolling.Store) {
		ctx, one := b.Context(), nthTenant(0)
		report := func(unit string, do func()) { b.ReportMetric(milliseconds(do), unit) }
		for range b.N {
			store := fresh()
			w, flushed := filled(b, store, n, n), make(chan float64)
			go func() { flushed <- milliseconds(func() { check(w.Flush(ctx)) }) }()
			time.Sleep(20 * time.Millisecond)
			report("count-meanwhile-ms", func() { must.Get(w.Count(ctx, one, time.Hour)) })
			b.ReportMetric(<-flushed, "flush-ms")
			check(w.Close())

			if pruner, ok := store.(interface {
				Prune(ctx context.Context) (int64, error)
			}); ok {
				report("idle-prune-ms", func() { must.Get(pruner.Prune(ctx)) })
			}
			if presence, ok := store.(rolling.Presence); ok {
				keys := make([]rolling.Key, 1000)
				for i := range keys {
					keys[i] = rolling.ID(id(i))
				}
				report("seen-1000-ms", func() { must.Get(presence.SeenMany(ctx, one, keys, time.Hour)) })
			}
			if forgetter, ok := store.(rolling.Forgetter); ok {
				report("forget-ms", func() { check(forgetter.Forget(ctx, one, rolling.ID(id(0)))) })
			}
		}
	})
}
