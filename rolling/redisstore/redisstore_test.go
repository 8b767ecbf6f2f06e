package redisstore_test

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
	"github.com/pgsnow/pgsnow/rolling"
	"github.com/pgsnow/pgsnow/rolling/buffer"
	"github.com/pgsnow/pgsnow/rolling/internal/storetest"
	"github.com/pgsnow/pgsnow/rolling/redisstore"
	"github.com/pgsnow/pgsnow/scope"
)

// open returns a store of one of the kinds.
func open(client redis.UniversalClient, kind, prefix string, p rolling.Policy) (rolling.Store, error) {
	if kind == "Bitmap" {
		return redisstore.NewBitmap(client, redisstore.BitmapConfig{Policy: p, Prefix: prefix, CacheSize: 2000})
	}
	return redisstore.NewExact(client, redisstore.ExactConfig{Policy: p, Prefix: prefix, Bucketed: kind == "Bucketed"})
}

func subjects(client redis.UniversalClient) map[string]storetest.Subject {
	all := map[string]storetest.Subject{
		"Exact":    {Accuracy: rolling.Exact},
		"Bucketed": {Accuracy: rolling.Exact},
		"Bitmap":   {Accuracy: rolling.Widened, Slice: 5 * time.Minute},
	}
	for kind, subject := range all {
		subject.New = func(_ *testing.T, p rolling.Policy) (rolling.Store, error) {
			return open(client, kind, freshPrefix(), p)
		}
		all[kind] = subject
	}
	return all
}

func TestConformance(t *testing.T) {
	t.Parallel()
	client := startServer(t)
	for name, subject := range subjects(client) {
		t.Run(name, func(t *testing.T) { storetest.Run(t, subject) })
	}
	t.Run("Buffered", func(t *testing.T) {
		subject := subjects(client)["Exact"]
		storetest.Run(t, storetest.Subject{
			Accuracy: subject.Accuracy,
			New: func(t *testing.T, p rolling.Policy) (rolling.Store, error) {
				store, err := subject.New(t, p)
				if err != nil {
					return nil, err
				}
				w := must.Get(buffer.New(store, buffer.Config{Size: 1000}))
				t.Cleanup(func() {
					if err := w.Close(); err != nil {
						t.Error(err)
					}
				})
				return w, nil
			},
		})
	})
	keyspace := must.Get(client.Info(t.Context(), "keyspace").Result())
	_, counts, _ := strings.Cut(keyspace, "db0:keys=")
	if keys, rest, _ := strings.Cut(counts, ","); !strings.HasPrefix(rest, "expires="+keys+",") {
		t.Errorf("some keys never expire: %s", keyspace)
	}
}

func TestConformanceOnCluster(t *testing.T) {
	pgtest.Full(t)
	t.Parallel()
	cluster, nodes := startCluster(t)
	store := must.Get(redisstore.NewExact(cluster, redisstore.ExactConfig{Bucketed: true}))
	storetest.Add(t, store, home, storetest.Events(0, 3000, time.Time{})...)
	for i, node := range nodes {
		if n := must.Get(node.DBSize(t.Context()).Result()); n < 100 {
			t.Errorf("node %d has only %d of a scope's 512 keys", i, n)
		}
	}
	for name, subject := range subjects(cluster) {
		t.Run(name, func(t *testing.T) { storetest.Run(t, subject) })
	}
}

func TestExamples(t *testing.T) {
	t.Setenv("REDIS_ADDR", startServer(t).Options().Addr)
	if got := storetest.Printed(t, ExampleExact); got != "1 (exact) <nil>\n" {
		t.Errorf("ExampleExact printed %q", got)
	}
	sinceMidnight := regexp.MustCompile(`^1 since \d{4}-\d\d-\d\d 00:00:00 \+0000 UTC\n$`)
	if got := storetest.Printed(t, ExampleBitmap); !sinceMidnight.MatchString(got) {
		t.Errorf("ExampleBitmap printed %q", got)
	}
}

func TestStoredFormNeverChanges(t *testing.T) {
	t.Parallel()
	ctx, client := t.Context(), startServer(t)
	policy := rolling.Policy{Now: func() time.Time { return time.UnixMicro(1767225600_000001) }}
	for _, store := range []rolling.Store{
		must.Get(redisstore.NewExact(client, redisstore.ExactConfig{Policy: policy})),
		must.Get(redisstore.NewExact(client, redisstore.ExactConfig{Policy: policy, Bucketed: true})),
		must.Get(redisstore.NewBitmap(client, redisstore.BitmapConfig{Policy: policy})),
	} {
		storetest.Add(t, store, scope.MustNew("shop", "a:b", "eu"), rolling.Event{Key: rolling.Text("")})
	}
	const id = "17241709254077376921"
	want := []string{"pgsnow:exact:retention", "pgsnow:bitmap:retention"}
	for _, name := range []string{"shop/__global__/eu", "shop/a%3Ab/eu"} {
		sets, bitmap := []string{"pgsnow:exact:" + name, "pgsnow:exact:" + name + ":e8"}, "pgsnow:bitmap:{"+name+"}:"
		for _, set := range sets {
			if got := client.ZScore(ctx, set, id); got.Val() != 1767225600_000001 {
				t.Error(got)
			}
		}
		if got := client.HGetAll(ctx, bitmap+"head").Val(); len(got) != 3 || got["slice"] != "300000" || got["size"] != "1" || got["generation"] == "" {
			t.Errorf("the head is %v", got)
		}
		if got := client.HGet(ctx, bitmap+"ids:e8", id); !regexp.MustCompile(`^0:[A-Z2-7]{6}$`).MatchString(got.Val()) {
			t.Error(got)
		}
		if got := client.Get(ctx, bitmap+"slice:5890752"); got.Val() != "\x80" {
			t.Error(got)
		}
		want = append(want, sets[0], sets[1], bitmap+"head", bitmap+"ids:00", bitmap+"ids:e8", bitmap+"slice:5890752")
	}
	got := must.Get(client.Keys(ctx, "*").Result())
	slices.Sort(got)
	slices.Sort(want)
	if !slices.Equal(got, want) {
		t.Errorf("the keys are\n%q, want\n%q", got, want)
	}
	for _, key := range got {
		left := client.PTTL(ctx, key).Val()
		if strings.HasSuffix(key, ":retention") {
			left -= 400 * 24 * time.Hour
			if got := fmt.Sprint(client.HGetAll(ctx, key).Val()); got != "map[86400000000:-288230376151711744:1767322860000001]" {
				t.Errorf("%s holds %s", key, got)
			}
		}
		if left < 24*time.Hour || left > 37*time.Hour {
			t.Errorf("%s expires in %v", key, left)
		}
	}
}

func TestCleaningGoesAFewBucketsAtATime(t *testing.T) {
	pgtest.Full(t)
	t.Parallel()
	ctx, client, clock := t.Context(), startServer(t), storetest.NewClock()
	stored := func(prefix string) (n int64) {
		for _, key := range must.Get(client.Keys(ctx, prefix+"exact:"+home.String()+"*").Result()) {
			n += must.Get(client.ZCard(ctx, key).Result())
		}
		return n
	}
	plain := must.Get(redisstore.NewExact(client, redisstore.ExactConfig{Policy: clock.Policy(), Prefix: "plain:"}))
	bucketed := must.Get(redisstore.NewExact(client, redisstore.ExactConfig{Policy: clock.Policy(), Prefix: "bucketed:", Bucketed: true}))
	for _, store := range []rolling.Store{plain, bucketed} {
		storetest.Add(t, store, home, storetest.Events(0, 2500, clock.Now())...)
	}
	clock.Advance(storetest.Retention)

	for _, want := range []int64{1501, 501, 1, 1} {
		storetest.Add(t, plain, home, rolling.Event{Key: 1})
		if got := stored("plain:"); got != want {
			t.Errorf("%d IDs are stored, want %d", got, want)
		}
	}

	before := calls(t, client, "zremrangebyrank")
	storetest.Add(t, bucketed, home, storetest.Events(3000, 4000, clock.Now())...)
	if cleaned := calls(t, client, "zremrangebyrank") - before; cleaned < 2 || cleaned > 8 {
		t.Errorf("one batch cleaned %d keys, want up to 4 in each of two scopes", cleaned)
	}
	for batch := range slices.Chunk(storetest.Events(4000, 6500, clock.Now()), 4) { // these reach every bucket
		storetest.Add(t, bucketed, home, batch...)
	}
	if got := stored("bucketed:"); got != 3500 {
		t.Errorf("%d IDs are stored, want the 3500 live ones", got)
	}
}

func TestFailuresAreReportedAndLoseNothing(t *testing.T) {
	t.Parallel()
	ctx, client := t.Context(), startServer(t)
	for name, subject := range subjects(client) {
		store := must.Get(subject.New(t, rolling.Policy{}))
		storetest.Add(t, store, home, storetest.Events(0, 10, time.Time{})...)
		check(t, client.ConfigSet(ctx, "maxmemory", "1"))
		if err := store.Add(ctx, home, storetest.Events(10, 20, time.Time{})...); err == nil || !strings.Contains(err.Error(), "OOM") {
			t.Errorf("%s with Redis out of memory: got %v", name, err)
		}
		check(t, client.ConfigSet(ctx, "maxmemory", "0"))
		check(t, client.ScriptFlush(ctx)) // as after a restart
		storetest.Expect(t, store, home, time.Hour, 10)
		storetest.Add(t, store, home, storetest.Events(10, 20, time.Time{})...)
		storetest.Expect(t, store, home, time.Hour, 20)
	}
	if err := client.Close(); err != nil {
		t.Fatal(err)
	}
	for name, subject := range subjects(client) {
		if _, err := must.Get(subject.New(t, rolling.Policy{})).Count(ctx, home, time.Hour); !errors.Is(err, redis.ErrClosed) {
			t.Errorf("%s on a closed client: got %v", name, err)
		}
	}
}

func TestBadConfig(t *testing.T) {
	t.Parallel()
	client := startServer(t)
	if _, err := redisstore.NewExact(nil, redisstore.ExactConfig{}); !errors.Is(err, rolling.ErrInvalidConfig) {
		t.Errorf("no client: got %v", err)
	}
	ring := redis.NewRing(&redis.RingOptions{Addrs: map[string]string{"only": client.Options().Addr}})
	defer ring.Close()
	if _, err := redisstore.NewExact(ring, redisstore.ExactConfig{}); !errors.Is(err, rolling.ErrInvalidConfig) {
		t.Errorf("a Ring: got %v", err)
	}
	for _, cfg := range []redisstore.BitmapConfig{
		{Prefix: "{}"}, {Slice: -time.Second}, {Slice: 90*time.Second + 1}, {Slice: time.Second}, {MaxIDs: -1}, {CacheSize: -1},
	} {
		if _, err := redisstore.NewBitmap(client, cfg); !errors.Is(err, rolling.ErrInvalidConfig) {
			t.Errorf("%+v: got %v", cfg, err)
		}
	}
}
