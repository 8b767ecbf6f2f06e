package storetest

import (
	"context"
	"testing"
	"time"

	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/rolling"
	"github.com/pgsnow/pgsnow/scope"
)

const day, week = 24 * time.Hour, 7 * 24 * time.Hour

// An Opener returns another counter on one schema or prefix.
type Opener func(rolling.Policy) (rolling.Store, error)

// Sharing tests counters with different retentions on one schema or prefix. fresh makes an empty one.
func Sharing(t *testing.T, fresh func(*testing.T) Opener) {
	run := func(name string, test func(t *testing.T, clock *Clock, daily, weekly rolling.Store)) {
		t.Run(name, func(t *testing.T) {
			clock, open := NewClock(), fresh(t)
			test(t, clock, must.Get(open(rolling.Policy{Retention: day, Now: clock.Now})), must.Get(open(rolling.Policy{Retention: week, Now: clock.Now})))
		})
	}

	run("RaisedRetention", func(t *testing.T, clock *Clock, daily, weekly rolling.Store) {
		Add(t, daily, home, hourly(clock, 0, 100)...)
		prune(t, daily)
		raised := clock.Now()
		for range 2 { // before the weekly counter has written, and after
			got := Count(t, weekly, home, week)
			if got.Accuracy != rolling.Partial || got.Count != 24 || !got.CompleteAfter.Equal(raised.Add(-day)) {
				t.Errorf("a week, of which a day was kept: got %v", got)
			}
			expectWhole(t, weekly, day, 24)
			Add(t, weekly, home, hourly(clock, 0, 1)...)
		}
		for n := range 7 {
			clock.Advance(day)
			Add(t, weekly, home, rolling.Event{Key: Key(100 + n)})
			prune(t, weekly)
			if got := Count(t, weekly, home, week); n < 5 && got.Accuracy != rolling.Partial {
				t.Errorf("after %d days: got %v", n+1, got)
			}
		}
		clock.Advance(5 * time.Minute)
		expectWhole(t, weekly, week, 7)
	})

	run("ShortCounterSparesTheLong", func(t *testing.T, clock *Clock, daily, weekly rolling.Store) {
		Add(t, weekly, home, hourly(clock, 0, 50)...)
		Add(t, daily, home, hourly(clock, 50, 100)...) // too old for itself, but not for the other
		clock.Advance(2 * day)
		Add(t, daily, home, hourly(clock, 0, 1)...)
		prune(t, daily)
		expectWhole(t, weekly, week, 100)
		expectWhole(t, daily, day, 1)
	})

	run("ShortCounterLearnsAtOnce", func(t *testing.T, clock *Clock, daily, weekly rolling.Store) {
		Add(t, daily, home, hourly(clock, 0, 1)...)
		Add(t, weekly, home, hourly(clock, 0, 100)...)
		Add(t, daily, home, hourly(clock, 0, 1)...)
		prune(t, daily)
		Expect(t, weekly, home, week, 100)
	})

	run("LoweredRetention", func(t *testing.T, clock *Clock, daily, weekly rolling.Store) {
		Add(t, weekly, scope.MustNew("other", "", ""), rolling.Event{})
		clock.Advance(8 * day)
		Add(t, daily, home, hourly(clock, 0, 100)...)
		expectWhole(t, daily, day, 24)
		if got := Count(t, weekly, home, week); got.Accuracy != rolling.Partial || got.Count != 24 {
			t.Errorf("a week, after its claim has lapsed: got %v", got)
		}
	})
}

// hourly returns an event for each of Key(from) to Key(to-1), that many hours ago.
func hourly(clock *Clock, from, to int) []rolling.Event {
	events := Events(from, to, time.Time{})
	for i := range events {
		events[i].Time = clock.Now().Add(-time.Duration(from+i) * time.Hour)
	}
	return events
}

func expectWhole(t *testing.T, store rolling.Store, window time.Duration, want int64) {
	t.Helper()
	if got := Count(t, store, home, window); got.Accuracy == rolling.Partial || !got.CompleteAfter.IsZero() || got.Count != want {
		t.Errorf("over %v: counted %v, want all of %d", window, got, want)
	}
}

func prune(t *testing.T, store rolling.Store) {
	if pruner, ok := store.(interface {
		Prune(context.Context) (int64, error)
	}); ok {
		must.Get(pruner.Prune(t.Context()))
	}
}
