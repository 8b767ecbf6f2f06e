package lease

import (
	"slices"
	"time"

	"github.com/pgsnow/pgsnow/internal/mint"
)

// Counts are an engine's totals. See idprovider.Stats.
type Counts struct {
	Renewals, Failures, Claims, Lost, FullMillis, Waits, Errors uint64
}

// Stats is an engine's state at one moment. See idprovider.Stats.
type Stats struct {
	Counts
	Workers, Bridging []int
	Minted            uint64
	Remaining, Lead   time.Duration
	Cause             error
}

// Stats returns the engine's state.
func (e *Engine) Stats() Stats {
	e.mu.Lock()
	defer e.mu.Unlock()
	now := e.world.Now()
	s := Stats{
		Counts: e.counts, Minted: e.counter.Minted(), Remaining: e.remaining(now), Cause: e.cause,
		Workers: workersOf(e.leases), Bridging: workersOf(e.bridges), Lead: e.lead(now),
	}
	if e.stopped != nil {
		s.Cause = e.stopped
	}
	return s
}

func workersOf(leases []Lease) (workers []int) {
	for _, l := range leases {
		workers = append(workers, l.Worker)
	}
	slices.Sort(workers)
	return workers
}

// lead returns how far the latest ID lies ahead of the provider's clock. The caller holds e.mu.
func (e *Engine) lead(now Instant) time.Duration {
	return millis(e.counter.Position(now) - e.counter.Millis(now))
}

// remaining returns how long the held ranges last at most. The caller holds e.mu.
func (e *Engine) remaining(now Instant) time.Duration {
	return millis(max(e.counter.End()-e.counter.Position(now), 0))
}

// Ready returns why the engine cannot mint, or nil. A short wait that always
// ends in an ID, for the next millisecond or for a bridge, does not count.
func (e *Engine) Ready() error {
	e.mu.Lock()
	defer e.mu.Unlock()
	now := e.world.Now()
	stall := e.counter.Peek(now, mint.AnyGap)
	if stall.Reason == mint.None || stall.Reason == mint.Full {
		return nil
	}
	// Just after a fence a busy engine uses each short range up; the next is on its way.
	if stall.Reason == mint.NoRange && e.stopped == nil && e.cause == nil && e.counter.End() >= e.counter.Millis(now) {
		return nil
	}
	_, cause := e.explain(now, stall)
	return cause
}
