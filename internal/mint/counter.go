// Package mint turns granted ranges of milliseconds into IDs. It does no I/O and
// reads no clock: instants and ranges are passed in.
//
// A [Counter] keeps invariant 4 of package lease: every ID lies in a range that
// was granted and not yet dropped, and is above the one before. That holds
// whatever instants it is given. They only date the IDs:
//
//   - No ID is dated before the provider's clock at the instant passed in.
//   - An ID leads that clock only where no range offers an earlier millisecond,
//     or the ID before it led. Then the IDs advance at most once a millisecond.
package mint

import (
	"math"
	"sync/atomic"
	"time"

	"github.com/pgsnow/pgsnow/snowflake"
)

// Counter mints IDs in runs: a run is one millisecond on one worker.
//
// Next and Take continue the current run without a lock. They, AtCheckpoint and
// Expired are safe for concurrent use with any method. The caller serialises the other methods.
//
// # Why the lock-free path is safe
//
// The whole state of a run is one word, last, and three things ever write it:
//
//   - A lock-free call swaps it for a higher sequence number of the same run.
//     It never carries into the worker or the time, which were checked against
//     the ranges when the run began.
//   - seal sets its sequence to the maximum in one atomic step, after which no
//     swap can succeed. Drop seals before it returns, so the last ID on a
//     dropped worker is known for certain.
//   - Mint opens a later run, and only after it has sealed the current one.
//
// So last only rises. A caller that was paused between its load and its swap
// cannot meet the same value again, and each ID goes to the one caller whose
// swap passed over it. A stale reading of expires can date an ID early, but
// cannot repeat one.
type Counter struct {
	// last is the latest ID. Its run is over when its sequence is at the maximum.
	// It has a cache line to itself, since every minting goroutine writes it.
	_    [64]byte
	last atomic.Int64
	_    [56]byte
	// expires is the Instant at which the provider's clock passes last's millisecond.
	expires atomic.Int64

	// These never change.
	seqMask, checkMask  int64
	epoch, end          int64 // the layout's, in Unix milliseconds
	workerBits, seqBits int
	maxLead             int64 // milliseconds
	random              func() uint64

	offset     time.Duration // the provider's clock at Instant 0, since 1970
	workers    []worker      // ascending
	ms         int64         // the current run's millisecond
	worker     int           // the current run's worker
	first      int64         // the current run's first ID
	sealed     bool          // the current run is over, and counted in minted
	runs       int           // runs in this millisecond
	advancedAt int64         // the provider's clock when ms last changed
	minted     uint64        // IDs of sealed runs
	peak       int           // most runs in one millisecond
}

// New returns a counter with no ranges. The layout must be able to mint. A
// maxLead of zero sets no limit. Random picks where sequences start.
func New(layout snowflake.Layout, maxLead time.Duration, random func() uint64) *Counter {
	c := &Counter{
		seqMask: int64(layout.MaxSequence()), epoch: layout.EpochMillis, end: layout.End().UnixMilli(),
		workerBits: layout.WorkerBits, seqBits: layout.SequenceBits,
		maxLead: math.MaxInt64, random: random,
		ms: layout.EpochMillis, sealed: true, // worker 0's first millisecond is spent, so that no ID is zero
	}
	c.checkMask = c.seqMask & (CheckpointEvery - 1)
	if maxLead > 0 {
		c.maxLead = maxLead.Milliseconds()
	}
	c.last.Store(c.seqMask)
	return c
}

// CheckpointEvery is the most IDs from one checkpoint to the next. A run's end is one too.
const CheckpointEvery = 256

// Next continues the current run by one ID. It fails if the run is over by now, if
// another goroutine got in between, or at a checkpoint, which only Take passes. So
// a caller may give Next an estimate of now, if it gives Take a true reading.
func (c *Counter) Next(now Instant) (snowflake.ID, bool) {
	last := c.last.Load()
	ok := last&c.checkMask != c.checkMask && int64(now) < c.expires.Load() && c.last.CompareAndSwap(last, last+1)
	return snowflake.ID(last + 1), ok
}

// AtCheckpoint says whether Next has stopped at a checkpoint.
func (c *Counter) AtCheckpoint() bool { return c.last.Load()&c.checkMask == c.checkMask }

// Expired says whether the current run's millisecond has passed by now.
func (c *Counter) Expired(now Instant) bool { return int64(now) >= c.expires.Load() }

// Take continues the current run by up to n consecutive IDs, perhaps by none.
func (c *Counter) Take(now Instant, n int) (first snowflake.ID, count int) {
	for {
		last := c.last.Load()
		got := min(int64(n), c.seqMask-last&c.seqMask)
		if got == 0 || int64(now) >= c.expires.Load() {
			return 0, 0
		}
		if c.last.CompareAndSwap(last, last+got) {
			return snowflake.ID(last + 1), int(got)
		}
	}
}

// Reason says why a counter cannot mint.
type Reason uint8

// The reasons.
const (
	None    Reason = iota
	Full           // this millisecond is used up on every worker
	Lead           // the next millisecond held is more than maxLead ahead
	Gap            // the next millisecond held lies beyond a gap that is wider than the caller allows
	NoRange        // no millisecond to come is held
	Outside        // the next millisecond does not fit the layout
)

// Stall is why a counter cannot mint, and for how long where that is known.
type Stall struct {
	Reason Reason
	Wait   time.Duration // for Full, Lead and Gap
	At     int64         // for Outside: the millisecond
}

// AnyGap lets Mint skip a gap of any width.
const AnyGap time.Duration = math.MaxInt64

// Mint is Take that starts a new run where it must, skipping at most maxGap of
// milliseconds that are not held. It returns at least one of n > 0 IDs, or a stall.
func (c *Counter) Mint(now Instant, n int, maxGap time.Duration) (first snowflake.ID, count int, stall Stall) {
	if first, count = c.Take(now, n); count > 0 {
		return first, count, Stall{}
	}
	ms, w, stall := c.nextRun(now, maxGap)
	if stall.Reason != None {
		return 0, 0, stall
	}
	filled := c.seal() || c.runs > 1
	var seq int64
	if ms > c.ms+1 || ms > c.ms && !filled {
		seq = int64(c.random()) & (c.seqMask >> 2) // keeps id % n even at low rates
	}
	if ms != c.ms {
		c.runs, c.advancedAt = 0, c.Millis(now)
	}
	c.runs++
	c.peak = max(c.peak, c.runs)
	c.ms, c.worker, w.lastUsed, c.sealed = ms, w.number, ms, false
	c.first = ((ms-c.epoch)<<c.workerBits|int64(w.number))<<c.seqBits | seq
	got := min(int64(n), c.seqMask-seq+1)
	c.setExpiry() // before the run opens; until then the sealed one yields nothing
	c.last.Store(c.first + got - 1)
	return snowflake.ID(c.first), int(got), Stall{}
}

// nextRun is the minting rule: it finds the run that follows the current one.
// That is a higher worker in the same millisecond or else a later millisecond,
// and always a held one (invariant 4).
func (c *Counter) nextRun(now Instant, maxGap time.Duration) (ms int64, w *worker, stall Stall) {
	clock := c.Millis(now)
	if c.ms >= clock {
		if w = c.holderAbove(c.worker, c.ms); w != nil {
			return c.ms, w, Stall{}
		}
	}
	ms, w = c.earliest(max(c.ms+1, clock))
	switch {
	case clock < c.epoch || clock >= c.end:
		stall = Stall{Reason: Outside, At: clock}
	case w == nil:
		stall = Stall{Reason: NoRange}
	case ms >= c.end:
		stall = Stall{Reason: Outside, At: ms}
	case ms > clock && (c.ms == clock || c.advancedAt == clock):
		stall = Stall{Reason: Full, Wait: c.until(clock+1, now)}
	case ms-clock > c.maxLead:
		stall = Stall{Reason: Lead, Wait: c.until(ms-c.maxLead, now)}
	case ms-c.Position(now) > maxGap.Milliseconds():
		stall = Stall{Reason: Gap, Wait: c.until(ms-maxGap.Milliseconds(), now)}
	}
	return ms, w, stall
}

// Peek says whether a new run could start, without starting it.
func (c *Counter) Peek(now Instant, maxGap time.Duration) Stall {
	_, _, stall := c.nextRun(now, maxGap)
	return stall
}

// seal ends the current run and reports whether it had filled up.
func (c *Counter) seal() (filled bool) {
	if c.sealed {
		return false
	}
	last := c.last.Or(c.seqMask)
	c.minted += uint64(last - c.first + 1)
	c.sealed = true
	return last&c.seqMask == c.seqMask
}

// Minted returns how many IDs have been handed out.
func (c *Counter) Minted() uint64 {
	if c.sealed {
		return c.minted
	}
	return c.minted + uint64(c.last.Load()-c.first+1)
}

// LastMillis returns the latest ID's millisecond.
func (c *Counter) LastMillis() int64 { return c.ms }

// TakePeak returns the most workers used in one millisecond since its last call.
func (c *Counter) TakePeak() int {
	peak := c.peak
	c.peak = 0
	return peak
}

// Clock returns the provider's clock at an instant.
func (c *Counter) Clock(at Instant) time.Time { return time.Unix(0, int64(at.Add(c.offset))) }

// SetClock sets the provider's clock so that it reads t at an instant.
func (c *Counter) SetClock(at Instant, t time.Time) {
	c.offset = time.Duration(t.UnixNano() - int64(at))
	c.setExpiry()
}

// Millis is Clock in Unix milliseconds.
func (c *Counter) Millis(at Instant) int64 { return int64(at.Add(c.offset)) / 1e6 }

// Position returns the earliest millisecond that a new ID could have: the
// clock's, or the latest ID's if that leads.
func (c *Counter) Position(now Instant) int64 { return max(c.Millis(now), c.ms) }

func (c *Counter) setExpiry() { c.expires.Store(int64(c.instantOf(c.ms + 1))) }

// instantOf returns when the provider's clock reaches ms.
func (c *Counter) instantOf(ms int64) Instant { return Instant(ms * 1e6).Add(-c.offset) }

// until returns how long after now the provider's clock reaches ms.
func (c *Counter) until(ms int64, now Instant) time.Duration { return c.instantOf(ms).Sub(now) }
