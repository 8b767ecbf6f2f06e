package idprovider

import (
	"sync"
	"time"

	"github.com/pgsnow/pgsnow/internal/lease"
	"github.com/pgsnow/pgsnow/snowflake"
)

// FakeConfig describes a reproducible provider. The zero value works.
type FakeConfig struct {
	// Layout defaults to snowflake.DefaultLayout.
	Layout snowflake.Layout
	// Worker is the worker of every ID.
	Worker int
	// Now is the clock, which the test sets. It is called on the goroutine that
	// uses the provider. The default stands still at 2026-01-01T00:00:00Z.
	Now func() time.Time
}

// NewFake returns a provider for unit tests. It needs no database and never
// waits, and the same calls at the same readings of its clock give the same IDs
// in every run. So never store them where they meet real ones.
//
// Sequences start at 0. A full millisecond spills into the next, and the IDs
// keep increasing when the clock is set back.
func NewFake(cfg FakeConfig) (*Provider, error) {
	now := cfg.Now
	if now == nil {
		now = func() time.Time { return time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC) }
	}
	return fixed(&fakeWorld{World: lease.System(), now: now}, cfg.Layout, cfg.Worker, 0)
}

// fakeWorld has one clock, which never goes back and which a nap moves on.
type fakeWorld struct {
	lease.World
	now    func() time.Time
	mu     sync.Mutex
	latest time.Duration // since 1970
}

func (w *fakeWorld) Now() lease.Instant {
	const limit = 290 * 365 * 24 * time.Hour // short of overflow
	now := min(w.now().Sub(time.Unix(0, 0)), limit)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.latest = max(w.latest, now)
	return lease.Instant(w.latest)
}

// Wall is the last reading of Now, so that the two never part.
func (w *fakeWorld) Wall() time.Time {
	w.mu.Lock()
	defer w.mu.Unlock()
	return time.Unix(0, int64(w.latest))
}

func (w *fakeWorld) Nap(d time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.latest += d
}

// TickCounter keeps the processor's counter from standing in for the test's clock.
func (*fakeWorld) TickCounter() func() uint64 { return nil }

func (*fakeWorld) Random() uint64 { return 0 }
