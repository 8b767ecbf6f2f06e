package idprovider_test

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"go.uber.org/goleak"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/idprovider"
	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
	"github.com/pgsnow/pgsnow/migrations"
	"github.com/pgsnow/pgsnow/snowflake"
)

func held(t *testing.T, pool *pgxpool.Pool) int {
	t.Helper()
	return pgtest.Value[int](t, pool, "SELECT count(*) FROM pgsnow.worker_status WHERE held")
}

func TestIDsAreUniqueOrderedAndTruthful(t *testing.T) {
	t.Parallel()
	pool := installed(t, migrations.Config{})
	providers := []*idprovider.Provider{provider(t, pool, idprovider.Config{}), provider(t, pool, idprovider.Config{Workers: 3})}
	began := time.Now()
	minted := make([][]snowflake.ID, 8)
	var wg sync.WaitGroup
	for g := range minted {
		wg.Go(func() {
			p, ids := providers[g%2], make([]snowflake.ID, 60_000)
			for i := 0; i < len(ids); i += 6000 {
				err := p.Fill(t.Context(), ids[i:i+5000])
				for j := i + 5000; j < i+6000 && err == nil; j++ {
					ids[j], err = p.Next(t.Context())
				}
				if err != nil {
					t.Error(err)
					return
				}
			}
			minted[g] = ids
		})
	}
	wg.Wait()
	ended := time.Now()
	for _, ids := range minted {
		if !slices.IsSorted(ids) {
			t.Fatal("one goroutine's IDs are out of order")
		}
	}
	all := slices.Sorted(slices.Values(slices.Concat(minted...)))
	if distinct := len(slices.Compact(slices.Clone(all))); distinct != 480_000 {
		t.Fatalf("%d distinct IDs, want 480000", distinct)
	}
	// A slow reply makes a provider's clock lag; nothing makes it lead.
	l := providers[0].Layout()
	if first, last := l.Time(all[0]), l.Time(all[len(all)-1]); first.Before(began.Add(-5*time.Second)) || last.After(ended) {
		t.Errorf("IDs minted from %s to %s are dated %s to %s", began, ended, first, last)
	}
	if n := providers[0].Stats().Minted + providers[1].Stats().Minted; n != 480_000 {
		t.Errorf("Stats counted %d IDs", n)
	}
}

func TestNextAllocatesNothingAndCallsNoDatabase(t *testing.T) {
	p := provider(t, installed(t, migrations.Config{Horizon: time.Hour}), idprovider.Config{MaxWorkers: 1})
	ctx, batch := t.Context(), make([]snowflake.ID, 5000)
	// Each run crosses into another millisecond, by filling one and by sleeping.
	if allocs := testing.AllocsPerRun(100, func() {
		for range 5000 {
			_, _ = p.Next(ctx)
		}
		time.Sleep(time.Millisecond)
		_ = p.Fill(ctx, batch)
	}); allocs != 0 {
		t.Errorf("%v allocations a run", allocs)
	}
	if s := p.Stats(); s.Renewals != 1 || s.Minted != 101*10_000 {
		t.Errorf("want one call to the database and every ID, got %+v", s)
	}
}

func TestGrowsUnderLoadAndShrinks(t *testing.T) {
	t.Parallel()
	js, _ := snowflake.ParseLayout("javascript")
	pool := installed(t, migrations.Config{Layout: js, WorkerRange: db.WorkerRange{Last: 20}, Horizon: 3 * time.Second})
	p := provider(t, pool, idprovider.Config{})
	var last snowflake.ID
	batch := make([]snowflake.ID, 20_000)
	must.Eventually(t, "it holds half of the 20 workers", func() bool {
		if err := p.Fill(t.Context(), batch); err != nil || batch[0] <= last || !slices.IsSorted(batch) {
			t.Fatalf("Fill after %d: %d..., %v", last, batch[0], err)
		}
		last = batch[len(batch)-1]
		n := len(p.Stats().Workers)
		if n > 10 {
			t.Fatalf("it holds %d of 20 workers", n)
		}
		return n == 10
	})
	must.Eventually(t, "it is back to one", func() bool { return held(t, pool) == 1 })
	if id := next(t, p); id <= last {
		t.Errorf("%d came after %d", id, last)
	}
}

func TestReplacesALostWorker(t *testing.T) {
	t.Parallel()
	pool := installed(t, migrations.Config{Horizon: time.Second})
	var log syncBuffer
	p := provider(t, pool, idprovider.Config{Name: "api-\x001", Logger: slog.New(slog.NewTextHandler(&log, nil))})
	before := next(t, p)
	var name string
	must.Eventually(t, "a holder shows", func() bool { // the short lease may have lapsed for a moment
		name = pgtest.Value[string](t, pool, "SELECT coalesce(max(holder), '') FROM pgsnow.worker_status")
		return name != ""
	})
	if name != "api-?1" {
		t.Errorf("the holder is named %q", name)
	}
	pgtest.Exec(t, pool, "UPDATE pgsnow.worker SET holder = gen_random_uuid(), reserved_until = reserved_until + 3600000 WHERE holder IS NOT NULL")
	must.Eventually(t, "the loss is logged", func() bool { return strings.Contains(log.String(), `level=WARN msg="pgsnow: lost a worker"`) })
	if after := next(t, p); after <= before || p.Layout().Worker(after) == p.Layout().Worker(before) || p.Stats().Lost != 1 {
		t.Errorf("after %d came %d, with %+v", before, after, p.Stats())
	}
}

type syncBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *syncBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *syncBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

func TestFenceLeadsOrWaits(t *testing.T) {
	t.Parallel()
	pool := installed(t, migrations.Config{Horizon: time.Second, Skew: 100 * time.Millisecond})
	for _, maxLead := range []time.Duration{0, time.Millisecond} {
		fence, err := db.Fence(t.Context(), pool, "")
		if err != nil {
			t.Fatal(err)
		}
		p := provider(t, pool, idprovider.Config{MaxLead: maxLead})
		at := p.Layout().Time(next(t, p))
		if lead := time.Until(at); !at.After(fence) || lead > time.Second || maxLead > 0 && lead > maxLead {
			t.Errorf("MaxLead %s: the ID is dated %s, %s ahead, behind a fence at %s", maxLead, at, lead, fence)
		}
	}
}

func TestUsesThePoolsHooksAndNoneOfItsConnections(t *testing.T) {
	t.Parallel()
	cfg := installed(t, migrations.Config{}).Config()
	password := cfg.ConnConfig.Password
	cfg.ConnConfig.Password = "expired"
	var connected, closed atomic.Int64
	cfg.BeforeConnect = func(_ context.Context, c *pgx.ConnConfig) error { c.Password = password; return nil }
	cfg.AfterConnect = func(context.Context, *pgx.Conn) error { connected.Add(1); return nil }
	cfg.BeforeClose = func(*pgx.Conn) { closed.Add(1) }
	pool, err := pgxpool.NewWithConfig(t.Context(), cfg)
	if err != nil {
		t.Fatal(err)
	}
	defer pool.Close()
	if err := provider(t, pool, idprovider.Config{}).Close(); err != nil {
		t.Fatal(err)
	}
	if connected.Load() != 1 || closed.Load() != 1 || pool.Stat().AcquireCount() != 0 {
		t.Errorf("%d connected, %d closed, %d borrowed", connected.Load(), closed.Load(), pool.Stat().AcquireCount())
	}
	if n := held(t, pool); n != 0 { // which also shows that the pool is open
		t.Errorf("%d workers are still held", n)
	}
}

func TestClose(t *testing.T) {
	pool := installed(t, migrations.Config{WorkerRange: db.WorkerRange{First: 1, Last: 2}})
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	var highest atomic.Int64
	for range 30 { // on the one worker, each provider must start above all that the last one minted
		ctx, cancel := context.WithCancel(t.Context())
		p, err := idprovider.Open(ctx, pool.Config().ConnString(), idprovider.Config{Timeout: patience})
		cancel() // the context bounds only the start
		if err != nil {
			t.Fatal(err)
		}
		if id := next(t, p); int64(id) <= highest.Swap(int64(id)) {
			t.Fatalf("%d is not above its predecessor's IDs", id)
		}
		var wg sync.WaitGroup
		wg.Go(func() {
			for {
				id, err := p.Next(t.Context())
				if err != nil {
					wantError(t, err, idprovider.ErrClosed)
					return
				}
				highest.Store(int64(id))
			}
		})
		wg.Go(func() { _ = p.Close() })
		if err := p.Close(); err != nil {
			t.Fatal(err)
		}
		wg.Wait()
		mark := pgtest.Value[int64](t, pool, "SELECT reserved_until FROM pgsnow.worker WHERE holder IS NULL")
		if used := p.Layout().Time(snowflake.ID(highest.Load())).UnixMilli(); mark != used {
			t.Fatalf("the mark is %d after an ID at %d", mark, used)
		}
		batch := []snowflake.ID{7}
		wantError(t, errors.Join(p.Fill(t.Context(), batch)), idprovider.ErrClosed)
		wantError(t, p.Ready(), idprovider.ErrClosed)
		if batch[0] != 0 {
			t.Fatal("a failed Fill left dst as it was")
		}
	}
}
