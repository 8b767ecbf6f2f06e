package storetest

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/rolling"
	"github.com/pgsnow/pgsnow/rolling/buffer"
	"github.com/pgsnow/pgsnow/scope"
)

// A Subject is a kind of store, and what it promises.
type Subject struct {
	// New returns an empty store that shares nothing with earlier ones.
	New func(*testing.T, rolling.Policy) (rolling.Store, error)

	Accuracy rolling.Accuracy

	// Slice is what the start of a window is rounded to, if anything.
	// It must divide five minutes.
	Slice time.Duration
}

// Run runs the suite.
func Run(t *testing.T, subject Subject) {
	type test struct {
		name string
		run  func(*trial)
	}
	tests := []test{
		{"Empty", empty},
		{"Edges", edges},
		{"Slides", slides},
		{"ExpiresByTheClock", expiresByTheClock},
		{"OrderAndRepeats", orderAndRepeats},
		{"Keys", keys},
		{"Scopes", scopes},
		{"Global", global},
		{"Future", future},
		{"BadCalls", badCalls},
		{"Burst", burst},
		{"Concurrent", concurrent},
		{"Random", random},
		{"ManyScopesBuffered", manyScopesBuffered},
	}
	if subject.Accuracy == rolling.Exact || subject.Accuracy == rolling.Widened {
		tests = append(tests, test{"Seen", seen}, test{"Forget", forget}, test{"RandomPresence", randomPresence})
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			clock := NewClock()
			store, err := subject.New(t, clock.Policy())
			if err != nil {
				t.Fatal(err)
			}
			test.run(&trial{T: t, subject: subject, clock: clock, store: store})
		})
	}
	t.Run("Policy", func(t *testing.T) {
		store, err := subject.New(t, rolling.Policy{})
		if err != nil {
			t.Fatal(err)
		}
		if p := store.Policy(); p.Retention != 24*time.Hour || p.MaxSkew != time.Minute || p.Now == nil {
			t.Errorf("the default policy is %+v", p)
		}
		Add(t, store, home, rolling.Event{Key: 1}, rolling.Event{Key: 2, Time: time.Now().Add(-23 * time.Hour)})
		Expect(t, store, home, time.Hour, 1)
		Expect(t, store, home, 24*time.Hour, 2)
		for _, bad := range []rolling.Policy{{Retention: -1}, {MaxSkew: -1}} {
			if _, err := subject.New(t, bad); !errors.Is(err, rolling.ErrInvalidConfig) {
				t.Errorf("policy %+v: got %v", bad, err)
			}
		}
	})
}

var home scope.Scope

func empty(t *trial) {
	t.add(home)
	t.expect(home, time.Hour, 0)
	t.expect(home.Global(), Retention, 0)
}

func edges(t *trial) {
	t.add(home,
		rolling.Event{Key: Key(0), Time: t.ago(time.Hour + time.Microsecond)},
		rolling.Event{Key: Key(1), Time: t.ago(time.Hour)},
		rolling.Event{Key: Key(2), Time: t.ago(time.Hour - time.Microsecond)},
		rolling.Event{Key: Key(3), Time: t.ago(0).In(time.FixedZone("", -7*3600))},
		rolling.Event{Key: Key(4)},
		rolling.Event{Key: Key(5), Time: t.ago(Retention)},
		rolling.Event{Key: Key(6), Time: t.ago(Retention - time.Microsecond)},
	)
	t.expect(home, time.Hour, 3)
	t.expect(home, Retention, 6)
	t.expect(home, time.Microsecond, 2)
	t.check(home, time.Hour+time.Microsecond)
	t.check(home, time.Hour-time.Microsecond)
}

func slides(t *trial) {
	for n := range 10 {
		t.clock.Advance(5 * time.Minute)
		t.add(home, rolling.Event{Key: Key(n)})
		t.expect(home, 15*time.Minute, int64(min(n+1, 3)))
	}
	for left := int64(2); left >= 0; left-- {
		t.clock.Advance(5 * time.Minute)
		t.expect(home, 15*time.Minute, left)
	}
}

func expiresByTheClock(t *trial) {
	t.add(home, Events(0, 5, t.ago(Retention-time.Second))...)
	t.add(home, Events(5, 6, t.ago(-MaxSkew))...)
	t.expect(home, Retention, 6) // the newest event did not push the oldest out
	t.clock.Advance(Retention + 5*time.Minute)
	t.expect(home, Retention, 0) // and no event was needed to
	t.add(home, Events(0, 3, t.ago(30*24*time.Hour))...)
	t.add(home, Events(0, 3, time.Date(-300_000, 1, 1, 0, 0, 0, 0, time.UTC))...)
	t.expect(home, Retention, 0)
	t.add(home, Events(4, 6, t.ago(0))...)
	t.expect(home, Retention, 2)
}

func orderAndRepeats(t *trial) {
	r := rand.New(rand.NewPCG(1, 1))
	events := make([]rolling.Event, 1500)
	for i := range events {
		events[i] = rolling.Event{Key: Key(r.IntN(500)), Time: t.ago(Retention - time.Duration(i)*4*time.Second)}
	}
	reversed, shuffled := slices.Clone(events), slices.Concat(events, events)
	slices.Reverse(reversed)
	r.Shuffle(len(shuffled), func(i, j int) { shuffled[i], shuffled[j] = shuffled[j], shuffled[i] })
	given := slices.Clone(shuffled)

	t.add(home, events...)
	for i, order := range [][]rolling.Event{events, reversed, shuffled} {
		s := scope.MustNew("order", "", strconv.Itoa(i))
		for batch := range slices.Chunk(order, 300) {
			t.add(s, batch...)
		}
		for _, window := range []time.Duration{27 * time.Minute, time.Hour, Retention} {
			t.check(s, window)
			Expect(t, t.store, s, window, Count(t, t.store, home, window).Count)
		}
	}
	if !slices.Equal(given, shuffled) {
		t.Error("Add changed its caller's slice")
	}
}

func keys(t *trial) {
	all := []rolling.Key{
		rolling.ID(0), rolling.ID(7), rolling.ID(math.MaxInt64), rolling.ID(math.MaxInt64 - 1), 1 << 63, math.MaxUint64,
		rolling.Text(""), rolling.Text("7"), rolling.Text("ada"), rolling.Text("Ada"),
	}
	for _, key := range slices.Concat(all, all) {
		t.add(home, rolling.Event{Key: key})
	}
	t.expect(home, time.Hour, int64(len(all)))
}

func scopes(t *trial) {
	long := strings.Repeat("\xff", scope.MaxNameLength)
	all := []scope.Scope{home, scope.MustNew(long, long, long), scope.MustNew(long, long, long[1:])}
	for _, separator := range []string{":", "/", ",", "\x00"} {
		all = append(all, scope.MustNew("a"+separator+"b", "c", "d"), scope.MustNew("a", "b"+separator+"c", "d"))
	}
	for _, name := range []string{"x", "X", "x ", "%78", "{x}", "*", `'; DROP TABLE x; --`, `"\`, "a=b c\n", "é", "e\u0301", "$1"} {
		all = append(all, scope.MustNew(name, "", ""), scope.MustNew("", name, name))
	}
	for i, s := range all {
		t.add(s, rolling.Event{Key: Key(0)}, rolling.Event{Key: Key(1 + i)})
	}
	for _, s := range all {
		t.expect(s, time.Hour, 2)
	}
}

func global(t *trial) {
	east, west := scope.MustNew("shop", "east", "eu"), scope.MustNew("shop", "west", "eu")
	t.add(east, Events(0, 4, t.ago(90*time.Minute))...)
	t.expect(east.Global(), Retention, 4)
	t.add(west, Events(2, 7, t.ago(0))...)
	t.add(scope.MustNew("shop", "east", "us"), Events(10, 12, t.ago(0))...)
	t.add(scope.MustNew("blog", "east", "eu"), Events(12, 14, t.ago(0))...)
	t.expect(east.Global(), Retention, 7)
	t.expect(east.Global(), time.Hour, 5)
	t.add(scope.MustNew("shop", "", "eu"), Events(6, 9, t.ago(0))...)
	t.expect(east.Global(), Retention, 9)
	t.expect(east, Retention, 4)
	t.clock.Advance(time.Hour)
	t.expect(east.Global(), Retention, 7)
}

func future(t *trial) {
	t.add(home, Events(0, 3, t.ago(time.Second))...)
	for _, at := range []time.Time{
		t.ago(-MaxSkew - time.Microsecond),
		time.Unix(t.ago(0).UnixMilli(), 0), // milliseconds taken for seconds
		time.Unix(t.ago(0).UnixNano(), 0),
	} {
		err := t.store.Add(t.Context(), home, rolling.Event{Key: Key(3)}, rolling.Event{Key: Key(0), Time: at})
		if !errors.Is(err, rolling.ErrFuture) {
			t.Errorf("an event at %v: got %v", at, err)
		}
	}
	t.expect(home, time.Hour, 3)
	t.add(home, Events(2, 4, t.ago(-MaxSkew))...)
	t.expect(home, time.Hour, 4) // a fast clock's event neither hides an ID nor waits
}

func badCalls(t *trial) {
	t.add(home, Events(0, 3, t.ago(0))...)
	for _, window := range []time.Duration{0, -time.Hour, Retention + 1, math.MaxInt64} {
		if _, err := t.store.Count(t.Context(), home, window); !errors.Is(err, rolling.ErrWindow) {
			t.Errorf("a window of %v: got %v", window, err)
		}
	}
	if err := t.store.Add(t.Context(), home.Global(), rolling.Event{Key: Key(3)}); !errors.Is(err, rolling.ErrGlobal) {
		t.Errorf("adding to the global scope: got %v", err)
	}
	t.expect(home, Retention, 3)
	t.expect(home.Global(), Retention, 3)
}

// burst is more IDs than any store sends at once, all at one instant.
func burst(t *trial) {
	t.add(home, Events(0, 11_000, time.Time{})...)
	t.check(home, time.Hour)
	t.check(home.Global(), time.Hour)
}

func concurrent(t *trial) {
	var wg sync.WaitGroup
	for worker := range 6 {
		wg.Go(func() {
			r := rand.New(rand.NewPCG(2, uint64(worker)))
			s := scope.MustNew("", strconv.Itoa(worker%2), "")
			for range 5 {
				events := make([]rolling.Event, 200)
				for i := range events {
					events[i] = rolling.Event{Key: Key(r.IntN(1500)), Time: t.ago(time.Duration(r.IntN(7200)) * time.Second)}
				}
				t.add(s, events...)
				if _, err := t.store.Count(t.Context(), s.Global(), time.Hour); err != nil {
					t.Error(err)
				}
			}
		})
	}
	wg.Wait()
	for _, s := range []scope.Scope{scope.MustNew("", "0", ""), scope.MustNew("", "1", ""), home.Global()} {
		t.check(s, 10*time.Minute)
		t.check(s, Retention)
	}
}

// random mixes late, repeated and early events with a moving clock.
func random(t *trial) {
	r := rand.New(rand.NewPCG(3, 3))
	upTo := func(d time.Duration) time.Duration {
		return time.Duration(1+r.Int64N(d.Microseconds())) * time.Microsecond
	}
	all := []scope.Scope{home, scope.MustNew("", "other", ""), scope.MustNew("", "", "other")}
	for step := range 60 {
		t.clock.Advance(upTo([]time.Duration{time.Second, 10 * time.Minute, 40 * time.Minute}[r.IntN(3)]))
		events := make([]rolling.Event, r.IntN(200))
		for i := range events {
			lateness := upTo([]time.Duration{2 * MaxSkew, time.Hour, Retention + time.Hour}[r.IntN(3)])
			events[i] = rolling.Event{Key: Key(step*10 + r.IntN(600)), Time: t.ago(lateness - MaxSkew)}
		}
		t.add(all[r.IntN(len(all))], events...)
		s := all[r.IntN(len(all))]
		t.check(s, upTo(Retention))
		t.check([]scope.Scope{s, s.Global()}[step%2], Retention)
	}
}

// manyScopesBuffered has one flush write large and small scopes, new and known, that share IDs and global scopes.
func manyScopesBuffered(t *trial) {
	store, w := t.store, must.Get(buffer.New(t.store, buffer.Config{Interval: time.Hour}))
	nth := func(n int) scope.Scope { return scope.MustNew(strconv.Itoa(n%2), strconv.Itoa(n), strconv.Itoa(n%3)) }
	t.store = w
	for round := range 2 {
		for n := range 150 + 50*round {
			t.add(nth(n), Events(n+round, n+round+3, t.ago(time.Duration(n*30+round)*time.Second))...)
		}
		t.add(nth(7), Events(round*1500, 2500+round*500, t.ago(time.Duration(70-round*40)*time.Minute))...)
		must.OK(t, w.Flush(t.Context()))
	}
	must.OK(t, w.Close())
	t.store = store
	for n := 0; n < 200; n += 7 {
		t.check(nth(n), time.Hour)
		if n < 42 {
			t.check(nth(n).Global(), time.Hour)
			t.check(nth(n), Retention)
		}
	}
}
