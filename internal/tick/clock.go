// Package tick tells from the processor's tick counter whether the last reading
// of the monotonic clock is still fresh. The counter is several times cheaper to
// read than the clock, which is most of the cost of an ID.
//
// Nothing is assumed of the counter: it may run at any rate, jump, stall or
// differ between cores. It is never turned into a time. At worst it passes an old
// reading off as fresh, which dates an ID early and cannot repeat one.
package tick

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/pgsnow/pgsnow/internal/mint"
)

const (
	// Slack is how far after a reading of the clock its bound lies. The bound is given
	// out for half of that, so it holds even if the counter slows to half its rate.
	Slack = 64 * time.Microsecond
	// The counter's rate is measured over intervals of at least this length,
	minInterval = time.Millisecond
	// and trusted after so many of them.
	probation = 3
	// maxBlur is the longest that a sample may take, if the rate is to be measured by it.
	maxBlur = 20 * time.Microsecond
)

// Clock gives a cheap upper bound on the monotonic clock, for a few microseconds
// after each call of Check. It is safe for concurrent use.
//
// A counter that jumps, either way, only ends that time early. One that is seen to
// run backwards, stall or lose half its rate is not used again. Only Check and
// Observe can see a stall, so the user must call one of them regularly.
type Clock struct {
	ticks func() uint64       // nil where there is no counter
	now   func() mint.Instant // the monotonic clock

	// The bound holds while the counter is less than window past since. Check stores
	// bound before since and Bound loads it after, so a mixed pair errs late, which is safe.
	since, window atomic.Uint64
	bound         atomic.Int64

	mu        sync.Mutex // held by Check; guards the fields below
	misled    bool
	sampled   bool
	start     sample  // of the interval that is being measured
	intervals int     // measured so far
	rate      float64 // ticks a nanosecond, in the slowest of them
}

// sample is a reading of the counter between two readings of the clock.
type sample struct {
	before mint.Instant
	ticks  uint64
	after  mint.Instant
}

// New returns a clock that has yet to trust its counter. With a nil counter it never does.
func New(counter func() uint64, now func() mint.Instant) *Clock {
	return &Clock{ticks: counter, now: now}
}

// Bound returns an instant that the monotonic clock has not reached, and that is at
// most Slack away. It fails unless the last Check is fresh.
func (c *Clock) Bound() (bound mint.Instant, ok bool) {
	window := c.window.Load()
	if window == 0 {
		return 0, false
	}
	if since := c.since.Load(); c.ticks()-since >= window { // unsigned, so a step back is a huge step on
		c.window.Store(0) // callers this rare need not read the counter as well as the clock
		return 0, false
	}
	return mint.Instant(c.bound.Load()), true
}

// Observe takes a true reading of the clock. If that is past the bound, Bound
// fails from here on: until the next Check or, if the counter was at fault, for good.
func (c *Clock) Observe(now mint.Instant) {
	if c.window.Load() != 0 && int64(now) > c.bound.Load() {
		c.Check()
		c.window.Store(0)
	}
}

// Check holds the counter against the clock. While it passes, Bound works for another half of Slack.
func (c *Clock) Check() {
	if c.ticks == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.misled {
		return
	}
	s := sample{before: c.now(), ticks: c.ticks(), after: c.now()}
	if c.misled = !c.keptItsWord(s) || !c.keepsItsRate(s); c.misled || c.intervals < probation {
		c.window.Store(0)
		return
	}
	c.bound.Store(int64(s.after.Add(Slack)))
	c.since.Store(s.ticks)
	c.window.Store(c.ticksIn(Slack / 2))
}

func (c *Clock) ticksIn(d time.Duration) uint64 { return uint64(c.rate * float64(d)) }

// keptItsWord judges the counter since the last Check. It must not call that reading
// fresh when the bound has passed, nor have run back by more than cores differ harmlessly.
func (c *Clock) keptItsWord(s sample) bool {
	if c.intervals < probation {
		return true
	}
	advance, window := int64(s.ticks-c.since.Load()), int64(c.ticksIn(Slack/2))
	return advance >= window || advance >= -window && int64(s.before) <= c.bound.Load()
}

// keepsItsRate ends the current interval if it is long enough, and judges the counter by it.
// A jump forward inflates one interval's rate, which is why the slowest counts.
func (c *Clock) keepsItsRate(s sample) bool {
	if s.after.Sub(s.before) > maxBlur { // the thread was interrupted
		return true
	}
	if !c.sampled {
		c.start, c.sampled = s, true
	}
	if s.before.Sub(c.start.after) < minInterval {
		return true
	}
	rate := float64(int64(s.ticks-c.start.ticks)) / float64(s.after.Sub(c.start.before))
	if rate <= c.rate/2 {
		return false
	}
	if c.intervals == 0 || rate < c.rate {
		c.rate = rate
	}
	c.start = s
	c.intervals++
	return true
}
