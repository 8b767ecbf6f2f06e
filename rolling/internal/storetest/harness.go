// Package storetest is the conformance suite that every rolling store passes.
package storetest

import (
	"math"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/rolling"
	"github.com/pgsnow/pgsnow/scope"
	"github.com/pgsnow/pgsnow/snowflake"
)

// The policy that the suite gives to stores.
const (
	Retention = 2 * time.Hour
	MaxSkew   = time.Minute
)

// A Clock stands still until it is moved. It starts on a whole hour just ahead
// of the real time, since some servers expire data by their own clocks.
type Clock struct{ micros atomic.Int64 }

// NewClock returns a clock at its start.
func NewClock() *Clock {
	c := new(Clock)
	c.Set(time.Now().Truncate(time.Hour).Add(time.Hour))
	return c
}

// Now returns the clock's time.
func (c *Clock) Now() time.Time { return time.UnixMicro(c.micros.Load()).UTC() }

// Set moves the clock to t.
func (c *Clock) Set(t time.Time) { c.micros.Store(t.UnixMicro()) }

// Advance moves the clock by d.
func (c *Clock) Advance(d time.Duration) { c.micros.Add(d.Microseconds()) }

// Policy returns the suite's policy on this clock.
func (c *Clock) Policy() rolling.Policy {
	return rolling.Policy{Retention: Retention, MaxSkew: MaxSkew, Now: c.Now}
}

// Key returns the nth of a run of Snowflake IDs as one worker mints them:
// alike in most bits, and too large for a float64.
func Key(n int) rolling.Key {
	return rolling.ID(snowflake.ID(1541815603606036480 + int64(n/4)<<22 + int64(n%4)))
}

// Events returns an event at t for each of Key(from) to Key(to-1).
func Events(from, to int, t time.Time) []rolling.Event {
	events := make([]rolling.Event, 0, to-from)
	for n := from; n < to; n++ {
		events = append(events, rolling.Event{Key: Key(n), Time: t})
	}
	return events
}

// Add adds events, and ends the test on an error.
func Add(t testing.TB, store rolling.Store, s scope.Scope, events ...rolling.Event) {
	t.Helper()
	must.OK(t, store.Add(t.Context(), s, events...))
}

// Count returns a count, and ends the test on an error.
func Count(t testing.TB, store rolling.Store, s scope.Scope, window time.Duration) rolling.Result {
	t.Helper()
	result, err := store.Count(t.Context(), s, window)
	must.OK(t, err)
	return result
}

// Expect fails the test unless a count is just want.
func Expect(t testing.TB, store rolling.Store, s scope.Scope, window time.Duration, want int64) {
	t.Helper()
	if got := Count(t, store, s, window); got.Count != want {
		t.Errorf("%.60v over %v: counted %v, want %d", s, window, got, want)
	}
}

// Printed runs an example and returns its standard output. It is for those that
// need a server: with an Output comment they could not skip where there is none.
// The test must not be parallel.
func Printed(t testing.TB, example func()) string {
	t.Helper()
	file, err := os.Create(filepath.Join(t.TempDir(), "stdout"))
	must.OK(t, err)
	defer file.Close()
	defer func(stdout *os.File) { os.Stdout = stdout }(os.Stdout)
	os.Stdout = file
	example()
	printed, err := os.ReadFile(file.Name())
	must.OK(t, err)
	return string(printed)
}

// A trial is one test's store, and the oracle: every event that it accepted.
type trial struct {
	*testing.T
	subject Subject
	clock   *Clock
	store   rolling.Store

	mu  sync.Mutex
	log []logged
}

type logged struct {
	scope scope.Scope
	rolling.Event
}

// add is safe to call from any goroutine.
func (t *trial) add(s scope.Scope, events ...rolling.Event) {
	t.Helper()
	if err := t.store.Add(t.Context(), s, events...); err != nil {
		t.Error(err)
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, e := range events {
		if e.Time.IsZero() {
			e.Time = t.clock.Now()
		}
		t.log = append(t.log, logged{s, e})
	}
}

func (e logged) in(s scope.Scope) bool {
	return e.scope.App() == s.App() && e.scope.Group() == s.Group() &&
		(e.scope.Namespace() == s.Namespace() || s.Namespace() == scope.Global)
}

// truth finds a window's keys by brute force, and shares no code with the stores.
func (t *trial) truth(s scope.Scope, start time.Time) map[rolling.Key]bool {
	distinct := map[rolling.Key]bool{}
	for _, e := range t.log {
		if e.in(s) && e.Time.After(start) {
			distinct[e.Key] = true
		}
	}
	return distinct
}

// check holds a count to the oracle, and to what the result says of itself.
func (t *trial) check(s scope.Scope, window time.Duration) {
	t.Helper()
	got, now := Count(t, t.store, s, window), t.clock.Now()
	widened := now.Add(-window).Sub(got.Start)
	if !got.End.Equal(now) || widened < 0 || widened >= max(t.subject.Slice, 1) {
		t.Errorf("asked for %v up to %v, and got (%v, %v]", window, now, got.Start, got.End)
	}

	accuracy, tolerance := t.subject.Accuracy, 0.0
	if accuracy == rolling.Widened && widened == 0 {
		accuracy = rolling.Exact
	}
	want := int64(len(t.truth(s, got.Start)))
	switch accuracy {
	case rolling.Estimated:
		if got.RelativeError <= 0 || got.RelativeError > 0.01 {
			t.Errorf("the standard error is %v", got.RelativeError)
		}
		if want > 20 {
			tolerance = 2 + 4*got.RelativeError*float64(want)
		}
	case rolling.NearExact: // at these sizes and with these keys, nothing is missed
		if (got.RelativeError > 0) != (want > 0) || got.RelativeError > 0.001 {
			t.Errorf("the error is %v for %d IDs", got.RelativeError, want)
		}
	default:
		if got.RelativeError != 0 {
			t.Errorf("an exact count has an error of %v", got.RelativeError)
		}
	}
	if got.Accuracy != accuracy || math.Abs(float64(got.Count-want)) > tolerance {
		t.Errorf("%.60v over %v: counted %v, want %d (%v)", s, window, got, want, accuracy)
	}
}

func (t *trial) expect(s scope.Scope, window time.Duration, want int64) {
	t.Helper()
	t.check(s, window)
	Expect(t, t.store, s, window, want)
}

func (t *trial) ago(d time.Duration) time.Time { return t.clock.Now().Add(-d) }
