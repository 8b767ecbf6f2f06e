package memstore_test

import (
	"bytes"
	"errors"
	"math"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/rolling"
	"github.com/pgsnow/pgsnow/rolling/internal/storetest"
	"github.com/pgsnow/pgsnow/rolling/memstore"
	"github.com/pgsnow/pgsnow/scope"
)

var home scope.Scope

var subjects = map[string]func(memstore.Config) (rolling.Store, error){
	"Exact":  func(cfg memstore.Config) (rolling.Store, error) { return memstore.NewExact(cfg) },
	"Sketch": func(cfg memstore.Config) (rolling.Store, error) { return memstore.NewSketch(cfg) },
}

func TestConformance(t *testing.T) {
	for name, accuracy := range map[string]rolling.Accuracy{"Exact": rolling.Exact, "Sketch": rolling.Estimated} {
		t.Run(name, func(t *testing.T) {
			storetest.Run(t, storetest.Subject{
				Accuracy: accuracy,
				New: func(_ *testing.T, p rolling.Policy) (rolling.Store, error) {
					return subjects[name](memstore.Config{Policy: p})
				},
			})
		})
	}
}

func TestBadConfig(t *testing.T) {
	for name, newStore := range subjects {
		for _, cfg := range []memstore.Config{{MaxIDs: -1}, {MaxScopes: -1}} {
			if _, err := newStore(cfg); !errors.Is(err, rolling.ErrInvalidConfig) {
				t.Errorf("%s with %+v: got %v", name, cfg, err)
			}
		}
	}
}

func TestAnyEra(t *testing.T) {
	for name, newStore := range subjects {
		clock := storetest.NewClock()
		store := must.Get(newStore(memstore.Config{Policy: clock.Policy()}))
		for _, year := range []int{2, 1900, 1970, 9999, 2013} {
			clock.Set(time.Date(year, 1, 1, 0, 0, 0, 0, time.UTC))
			s := scope.MustNew("", "", strconv.Itoa(year))
			storetest.Add(t, store, s, storetest.Events(0, 3, clock.Now())...)
			storetest.Add(t, store, s, storetest.Events(0, 5, clock.Now().Add(-time.Hour))...)
			storetest.Expect(t, store, s, time.Hour, 3)
			storetest.Expect(t, store, s, time.Hour+time.Microsecond, 5)
		}
		clock.Set(time.Date(50_000, 1, 1, 0, 0, 0, 0, time.UTC))
		if err := store.Add(t.Context(), home, rolling.Event{}); !errors.Is(err, rolling.ErrInvalidConfig) {
			t.Errorf("%s in the year 50000: got %v", name, err)
		}
	}
}

func TestMaxScopes(t *testing.T) {
	for name, newStore := range subjects {
		clock := storetest.NewClock()
		store := must.Get(newStore(memstore.Config{Policy: clock.Policy(), MaxScopes: 2}))
		a, b, c := scope.MustNew("", "a", ""), scope.MustNew("", "b", ""), scope.MustNew("c", "", "")
		storetest.Add(t, store, a, storetest.Events(0, 2, clock.Now().Add(time.Second-storetest.Retention))...)
		storetest.Add(t, store, b, storetest.Events(0, 3, clock.Now())...)
		if err := store.Add(t.Context(), c, rolling.Event{}); !errors.Is(err, rolling.ErrFull) {
			t.Errorf("%s: a third scope got %v", name, err)
		}
		storetest.Expect(t, store, a, storetest.Retention, 2)
		clock.Advance(time.Second)
		storetest.Add(t, store, c, rolling.Event{})
		storetest.Expect(t, store, b.Global(), time.Hour, 3)
	}
}

func TestMaxIDs(t *testing.T) {
	clock := storetest.NewClock()
	store := must.Get(memstore.NewExact(memstore.Config{Policy: clock.Policy(), MaxIDs: 100}))
	other := scope.MustNew("", "other", "")
	storetest.Add(t, store, home, storetest.Events(0, 70, clock.Now().Add(time.Second-storetest.Retention))...)
	if err := store.Add(t.Context(), other, storetest.Events(100, 140, clock.Now())...); !errors.Is(err, rolling.ErrFull) {
		t.Errorf("110 IDs: got %v", err)
	}
	storetest.Expect(t, store, home.Global(), storetest.Retention, 100)

	newThenKnown := slices.Concat(storetest.Events(200, 201, clock.Now()), storetest.Events(0, 20, clock.Now()))
	if err := store.Add(t.Context(), home, newThenKnown...); !errors.Is(err, rolling.ErrFull) {
		t.Errorf("a new ID when full: got %v", err)
	}
	storetest.Expect(t, store, home, time.Hour, 20)

	clock.Advance(time.Second) // 50 expire
	storetest.Add(t, store, other, storetest.Events(100, 180, clock.Now())...)
	storetest.Expect(t, store, home.Global(), storetest.Retention, 100)
}

func TestForgetMakesRoom(t *testing.T) {
	store := must.Get(memstore.NewExact(memstore.Config{MaxIDs: 10}))
	for n := range 1000 {
		storetest.Add(t, store, home, storetest.Events(n, n+10, time.Time{})...)
		must.OK(t, store.Forget(t.Context(), home, storetest.Key(n)))
	}
	storetest.Expect(t, store, home, time.Hour, 9)
}

// On the system clock, Add takes a short cut that an injected clock rules out.
func TestSystemClockGivesTheSameAnswers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cfg := memstore.Config{Policy: rolling.Policy{Retention: time.Minute, MaxSkew: time.Second}, MaxIDs: 500}
		quick := must.Get(memstore.NewExact(cfg))
		cfg.Policy.Now = time.Now
		plain, r := must.Get(memstore.NewExact(cfg)), rand.New(rand.NewPCG(7, 8))
		scopes, outcomes := []scope.Scope{home, scope.MustNew("", "other", ""), home.Global()}, map[error]int{}
		for range 100 {
			time.Sleep(time.Duration(1+r.IntN(20)) * time.Second)
			for _, s := range scopes {
				window := time.Duration(1+r.IntN(60)) * time.Second
				storetest.Expect(t, quick, s, window, storetest.Count(t, plain, s, window).Count)
			}
			for range r.IntN(400) {
				s := scopes[r.IntN(21)/10]
				e := rolling.Event{Key: storetest.Key(r.IntN(1000)), Time: time.Now().Add(time.Duration(3-r.IntN(70)) * time.Second)}
				got, want := errors.Unwrap(quick.Add(t.Context(), s, e)), errors.Unwrap(plain.Add(t.Context(), s, e))
				if outcomes[want]++; !errors.Is(got, want) {
					t.Fatalf("got %v, want %v", got, want)
				}
			}
		}
		if len(outcomes) != 4 {
			t.Errorf("only these outcomes were tried: %v", outcomes)
		}
	})
}

// liveHeap returns the bytes in use. Tests that call it must not be parallel.
func liveHeap() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func TestExactMemoryFollowsTheIDsHeld(t *testing.T) {
	const ids = 100_000
	clock, r := storetest.NewClock(), rand.New(rand.NewPCG(1, 2))
	before := liveHeap()
	store := must.Get(memstore.NewExact(memstore.Config{Policy: clock.Policy()}))
	for round := range 6 {
		for range ids {
			clock.Advance(storetest.Retention / ids / 2)
			storetest.Add(t, store, home, rolling.Event{Key: storetest.Key(round*ids/4 + r.IntN(ids))})
		}
		held := int(storetest.Count(t, store, home, storetest.Retention).Count)
		if each := (liveHeap() - before) / held; each >= 100 {
			t.Errorf("round %d: %d bytes for each of %d IDs", round, each, held)
		}
	}
	clock.Advance(storetest.Retention)
	storetest.Expect(t, store, home, time.Hour, 0)
	if left := liveHeap() - before; left > 500_000 {
		t.Errorf("%d bytes are left after everything expired", left)
	}
	runtime.KeepAlive(store)
}

func TestAddDoesNotAllocate(t *testing.T) {
	exact, sketch := must.Get(memstore.NewExact(memstore.Config{})), must.Get(memstore.NewSketch(memstore.Config{}))
	ctx := t.Context()
	if n := testing.AllocsPerRun(1000, func() {
		if exact.Add(ctx, home, rolling.Event{Key: 1}) != nil || sketch.Add(ctx, home, rolling.Event{Key: 1}) != nil {
			t.Error("Add failed")
		}
	}); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestMergeEqualsAdding(t *testing.T) {
	clock, r := storetest.NewClock(), rand.New(rand.NewPCG(3, 4))
	cfg := memstore.Config{Policy: clock.Policy()}
	whole, merged := must.Get(memstore.NewSketch(cfg)), must.Get(memstore.NewSketch(cfg))
	for part := range 3 {
		replica, s := must.Get(memstore.NewSketch(cfg)), scope.MustNew("", strconv.Itoa(part), "")
		for range 20_000 {
			e := rolling.Event{Key: storetest.Key(r.IntN(40_000)), Time: clock.Now().Add(-time.Duration(r.Int64N(int64(time.Hour))))}
			storetest.Add(t, whole, home, e)
			storetest.Add(t, replica, home, e)
		}
		for range 2 {
			if err := merged.Merge(s, replica.Export(home)); err != nil {
				t.Fatal(err)
			}
			storetest.Count(t, merged, s.Global(), time.Hour) // the union exists before the last merge
		}
	}
	if !bytes.Equal(merged.Export(home.Global()), whole.Export(home)) {
		t.Error("the merged sketch differs from one that saw every event")
	}
}

func TestRefusedMergeChangesNothing(t *testing.T) {
	clock := storetest.NewClock()
	store := must.Get(memstore.NewSketch(memstore.Config{Policy: clock.Policy()}))
	storetest.Add(t, store, home, storetest.Events(0, 100, clock.Now())...)
	before := store.Export(home)

	ahead := storetest.NewClock()
	ahead.Set(clock.Now().Add(time.Hour))
	other := must.Get(memstore.NewSketch(memstore.Config{Policy: ahead.Policy()}))
	storetest.Add(t, other, home, storetest.Events(100, 200, clock.Now())...)
	good := other.Export(home)
	storetest.Add(t, other, home, rolling.Event{Key: 1})

	for _, c := range []struct {
		scope scope.Scope
		data  []byte
		want  error
	}{
		{home, nil, rolling.ErrDamaged},
		{home, good[:len(good)-1], rolling.ErrDamaged},
		{home, other.Export(home), rolling.ErrFuture},
		{home.Global(), good, rolling.ErrGlobal},
		{home, other.Export(scope.MustNew("empty", "", "")), nil},
	} {
		if err := store.Merge(c.scope, c.data); !errors.Is(err, c.want) {
			t.Errorf("got %v, want %v", err, c.want)
		}
	}
	if !bytes.Equal(store.Export(home), before) {
		t.Error("the sketch changed")
	}
}

// The file was written by v0.1 and must never be written again.
func TestStoredSketchOpens(t *testing.T) {
	stored := must.Get(os.ReadFile("testdata/version1.sketch"))
	end := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	cfg := memstore.Config{Policy: rolling.Policy{Now: func() time.Time { return end }}}
	opened := must.Get(memstore.NewSketch(cfg))
	if err := opened.Merge(home, stored); err != nil {
		t.Fatal(err)
	}
	for window, want := range map[time.Duration]int64{10 * time.Second: 10, time.Hour: 3570, 24 * time.Hour: 5950} {
		storetest.Expect(t, opened, home, window, want)
		if truth := min(window.Seconds(), 6000); math.Abs(float64(want)/truth-1) > 0.02 {
			t.Errorf("%d is not near %v", want, truth)
		}
	}

	// It holds an ID a second, half of them text. Adding those again must change nothing.
	rebuilt := must.Get(memstore.NewSketch(cfg))
	for n := range 6000 {
		e := rolling.Event{Key: storetest.Key(n), Time: end.Add(-time.Duration(n) * time.Second)}
		if n%2 == 1 {
			e.Key = rolling.Text("user-" + strconv.Itoa(n))
		}
		storetest.Add(t, rebuilt, home, e)
	}
	if !bytes.Equal(rebuilt.Export(home), opened.Export(home)) {
		t.Error("the stored sketch differs from a new one of the same events")
	}
}
