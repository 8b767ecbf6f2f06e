package storetest

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/rolling"
	"github.com/pgsnow/pgsnow/scope"
)

func (t *trial) forget(s scope.Scope, keys ...rolling.Key) {
	t.Helper()
	must.OK(t, t.store.(rolling.Forgetter).Forget(t.Context(), s, keys...))
	t.log = slices.DeleteFunc(t.log, func(e logged) bool { return e.in(s) && slices.Contains(keys, e.Key) })
}

// checkSeen holds the presence of Key(from) to Key(to-1) to the oracle.
func (t *trial) checkSeen(s scope.Scope, window time.Duration, from, to int) {
	t.Helper()
	var keys []rolling.Key
	for n := from; n < to; n++ {
		keys = append(keys, Key(n))
	}
	keys = append(keys, keys[0], 0, math.MaxUint64)
	store := t.store.(rolling.Presence)
	got := must.Get(store.SeenMany(t.Context(), s, keys, window))
	if one := must.Get(store.Seen(t.Context(), s, keys[0], window)); one != got[0] {
		t.Errorf("Seen says %t and SeenMany %t", one, got[0])
	}
	want := t.truth(s, Count(t, store, s, window).Start)
	for i, key := range keys {
		if got[i] != want[key] {
			t.Fatalf("%.60v over %v: key %d of these was seen: %t", s, window, i, got[i])
		}
	}
}

func seen(t *trial) {
	t.checkSeen(home, time.Hour, 0, 3)
	t.add(home, rolling.Event{Key: math.MaxUint64}, rolling.Event{Key: Key(0), Time: t.ago(time.Hour)},
		rolling.Event{Key: Key(1), Time: t.ago(time.Hour - time.Microsecond)}, rolling.Event{Key: Key(2), Time: t.ago(-MaxSkew)})
	t.add(scope.MustNew("", "other", ""), Events(1000, 3500, t.ago(time.Minute))...)
	for _, window := range []time.Duration{time.Hour, time.Hour + time.Microsecond, time.Microsecond} {
		t.checkSeen(home, window, 0, 5)
	}
	t.checkSeen(home.Global(), time.Hour, 0, 4000)

	store := t.store.(rolling.Presence)
	if got, err := store.SeenMany(t.Context(), home, nil, time.Hour); len(got) != 0 || err != nil {
		t.Errorf("no keys: got %v, %v", got, err)
	}
	if _, err := store.Seen(t.Context(), home, Key(1), Retention+1); !errors.Is(err, rolling.ErrWindow) {
		t.Errorf("a long window: got %v", err)
	}
}

func forget(t *trial) {
	east, west := scope.MustNew("s*", "east", "eu"), scope.MustNew("s*", "we/st", "eu")
	strangers := []scope.Scope{scope.MustNew("shop", "east", "eu"), scope.MustNew("s*", "east", "eu:00"), scope.MustNew("s*", "east", "")}
	t.forget(east, Key(0))
	t.forget(east)
	for _, s := range append(strangers, east) {
		t.add(s, Events(0, 5, t.ago(90*time.Minute))...)
		t.add(s, Events(0, 5, t.ago(0))...)
	}
	t.add(west, Events(1, 3, t.ago(70*time.Minute))...)
	t.expect(east.Global(), time.Hour, 5)

	t.forget(east, Key(0), Key(1), Key(1), Key(99))
	t.expect(east, Retention, 3)
	t.expect(west, Retention, 2)
	t.expect(east.Global(), time.Hour, 3)
	t.expect(east.Global(), Retention, 4) // Key(1) has its time in the west again

	t.forget(east.Global(), Key(2))
	t.expect(east, Retention, 2)
	t.expect(west, Retention, 1)
	t.expect(east.Global(), Retention, 3)
	for _, s := range strangers {
		t.expect(s, time.Hour, 5)
		t.expect(s.Global(), time.Hour, 5)
	}

	t.add(east, Events(0, 2500, t.ago(time.Minute))...)
	t.expect(east.Global(), time.Hour, 2500)
	var many []rolling.Key
	for n := range 2400 {
		many = append(many, Key(n))
	}
	t.forget(east, many...)
	t.expect(east.Global(), Retention, 101)
}

// randomPresence mixes events, sign-outs and erasures with a moving clock.
func randomPresence(t *trial) {
	r := rand.New(rand.NewPCG(4, 4))
	anywhere := func() scope.Scope { return scope.MustNew("", strconv.Itoa(r.IntN(3)), strconv.Itoa(r.IntN(2))) }
	for step := range 60 {
		t.clock.Advance(time.Duration(r.IntN(600)) * time.Second)
		events := make([]rolling.Event, 20)
		for i := range events {
			events[i] = rolling.Event{Key: Key(r.IntN(30)), Time: t.ago(time.Duration(r.IntN(8000)) * time.Second)}
		}
		s := anywhere()
		t.add(s, events...)
		t.forget([]scope.Scope{s, anywhere(), s.Global()}[step%3], events[0].Key, Key(r.IntN(30)))
		window := time.Duration(1+r.IntN(7200)) * time.Second
		for _, s := range []scope.Scope{anywhere(), s.Global()} {
			t.checkSeen(s, window, 0, 30)
			t.check(s, window)
		}
	}
}
