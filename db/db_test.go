package db_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/idprovider"
	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
	"github.com/pgsnow/pgsnow/migrations"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

func installed(t *testing.T) *pgxpool.Pool {
	t.Helper()
	pool := pgtest.Pool(t)
	if err := migrations.Up(t.Context(), pool, migrations.Config{WorkerRange: db.WorkerRange{First: 1, Last: 4}}); err != nil {
		t.Fatal(err)
	}
	return pool
}

func TestParseWorkerRange(t *testing.T) {
	for text, want := range map[string]db.WorkerRange{"32-1023": {First: 32, Last: 1023}, "0-1": {Last: 1}, "5 - 9": {First: 5, Last: 9}} {
		if got, err := db.ParseWorkerRange(text); got != want || err != nil {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "7", "7-7", "9-5", "-1-5", "1-", "a-b", "1-2-3", "+1-2", "0-4294967296"} {
		if _, err := db.ParseWorkerRange(text); !errors.Is(err, db.ErrInvalidConfig) {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func FuzzParseWorkerRange(f *testing.F) {
	f.Add("32-1023")
	f.Fuzz(func(t *testing.T, text string) {
		if r, err := db.ParseWorkerRange(text); err == nil && (r.First < 0 || r.First >= r.Last || must.Get(db.ParseWorkerRange(r.String())) != r) {
			t.Errorf("%q gave %v", text, r)
		}
	})
}

func TestReadWorkersThroughPgBouncer(t *testing.T) {
	pgtest.NeedPgBouncer(t)
	t.Parallel()
	pool := pgtest.Connect(t, pgtest.PgBouncer(t, installed(t).Config().ConnString()))
	p := must.Get(idprovider.New(t.Context(), pool, idprovider.Config{Name: "api"}))
	defer p.Close()
	workers := must.Get(db.ReadWorkers(t.Context(), pool, ""))
	if len(workers) != 3 {
		t.Fatalf("%+v", workers)
	}
	for i, w := range workers {
		mine := w.Number == p.Stats().Workers[0]
		if w.Number != i+1 || w.Held != mine || (w.Holder == "api") != mine || w.HeldSince.IsZero() == mine || w.ReservedUntil.After(time.Now()) != mine {
			t.Errorf("%+v, while the provider holds %v", w, p.Stats().Workers)
		}
	}
}

func TestResetFenceSparesLiveLeases(t *testing.T) {
	t.Parallel()
	ctx, pool := t.Context(), installed(t)
	p := must.Get(idprovider.New(ctx, pool, idprovider.Config{}))
	defer p.Close()
	began := time.Now().Truncate(time.Millisecond)
	if fence := must.Get(db.Fence(ctx, pool, "")); fence.Before(began.Add(32*time.Second)) || !must.Get(db.ReadSpace(ctx, pool, "")).Fence.Equal(fence) {
		t.Errorf("a fence set at %s stands at %s", began, fence)
	}
	pgtest.Exec(t, pool, "UPDATE pgsnow.worker SET reserved_until = reserved_until + 3600000 WHERE holder IS NULL")
	if lowered := must.Get(db.ResetFence(ctx, pool, "")); lowered != 2 {
		t.Errorf("%d marks were lowered, want those of the 2 free workers", lowered)
	}
	if s := must.Get(db.ReadSpace(ctx, pool, "")); s.Fence.After(s.Now) {
		t.Errorf("the fence is still at %s", s.Fence)
	}
	if n := pgtest.Value[int](t, pool, "SELECT count(*) FROM pgsnow.worker_status WHERE held"); n != 1 {
		t.Errorf("%d workers are held, want the provider's", n)
	}
}

func TestSetWorkerRange(t *testing.T) {
	t.Parallel()
	ctx, pool := t.Context(), installed(t)
	start := time.Now().Truncate(time.Millisecond).Add(32 * time.Second)
	if err := db.SetWorkerRange(ctx, pool, "", db.WorkerRange{First: 3, Last: 6}); err != nil {
		t.Fatal(err)
	}
	for i, w := range must.Get(db.ReadWorkers(ctx, pool, "")) {
		if added := w.Number != 3; w.Number != 3+i || w.Number == 6 || w.ReservedUntil.Before(start) == added {
			t.Errorf("%+v; added workers should start after %s", w, start)
		}
	}
	if !pgtest.Value[bool](t, pool, "SELECT pgsnow.id_worker(id) = 6 AND pgsnow.id_time(id) > $1 FROM pgsnow.next_id() AS id", start) {
		t.Error("next_id() should be on worker 6, past any lease on it")
	}

	// A worker that leaves and comes back remembers its mark, however far ahead.
	mark := pgtest.Value[int64](t, pool, "UPDATE pgsnow.worker SET reserved_until = reserved_until + 3600000 WHERE worker = 3 RETURNING reserved_until")
	if err := errors.Join(db.SetWorkerRange(ctx, pool, "", db.WorkerRange{First: 4, Last: 6}), db.SetWorkerRange(ctx, pool, "", db.WorkerRange{First: 3, Last: 6})); err != nil {
		t.Fatal(err)
	}
	if w := must.Get(db.ReadWorkers(ctx, pool, ""))[0]; w.ReservedUntil.UnixMilli() < mark {
		t.Errorf("the mark fell from %d to %d", mark, w.ReservedUntil.UnixMilli())
	}

	for _, bad := range []db.WorkerRange{{}, {First: 5, Last: 5}, {First: -1, Last: 5}, {Last: 1024}, {Last: 1 << 30}} {
		if err := db.SetWorkerRange(ctx, pool, "", bad); !errors.Is(err, db.ErrInvalidConfig) {
			t.Errorf("%v: got %v", bad, err)
		}
	}
}

func Example() {
	ctx := context.Background()
	pool := must.Get(pgxpool.New(ctx, must.Get(pgtest.NewDatabase(ctx)))) // stands for your database
	defer pool.Close()

	_, err := db.ReadSpace(ctx, pool, db.DefaultSchema)
	fmt.Println(errors.Is(err, db.ErrNotInstalled))

	if err := migrations.Up(ctx, pool, migrations.Config{}); err != nil {
		log.Fatal(err)
	}
	// Leave the upper half of the workers to a second region.
	if err := db.SetWorkerRange(ctx, pool, db.DefaultSchema, db.WorkerRange{First: 32, Last: 511}); err != nil {
		log.Fatal(err)
	}
	space := must.Get(db.ReadSpace(ctx, pool, db.DefaultSchema))
	fmt.Println(space.Layout, space.WorkerRange, space.Horizon)
	// Output:
	// true
	// default 32-511 30s
}
