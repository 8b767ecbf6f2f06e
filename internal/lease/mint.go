package lease

import (
	"context"
	"errors"

	"github.com/pgsnow/pgsnow/internal/mint"
	"github.com/pgsnow/pgsnow/snowflake"
)

// Next returns a new ID. Within a run it takes no lock; [mint.Counter] says why that is safe.
//
// A caller that mints in quick succession does not read the clock either. It is
// enough to know a bound on the present that still lies in the run's millisecond.
// The counter's checkpoints make it read the clock, and so find a tick counter that
// has stalled, within [mint.CheckpointEvery] IDs.
func (e *Engine) Next(ctx context.Context) (snowflake.ID, error) {
	now, estimated := e.ticks.Bound()
	if !estimated {
		now = e.now()
	}
	if id, ok := e.counter.Next(now); ok {
		return id, nil
	}

	checkpoint, expired := e.counter.AtCheckpoint(), e.counter.Expired(now)
	if !checkpoint && !expired { // another core got in between
		standBack()
	}
	if estimated {
		now = e.now()
	}
	e.ticks.Observe(now)
	if checkpoint && !expired { // the run is in brisk use
		e.ticks.Check()
	}
	id, count := e.counter.Take(now, 1)
	if count == 1 {
		return id, nil
	}
	id, _, err := e.startRun(ctx, 1)
	return id, err
}

// now is world.Now, without the call through the interface where that is the real world.
func (e *Engine) now() Instant {
	if e.system != nil {
		return e.system.Now()
	}
	return e.world.Now()
}

// Fill fills dst with new IDs, or zeroes it and fails.
func (e *Engine) Fill(ctx context.Context, dst []snowflake.ID) error {
	if len(dst) == 0 {
		e.mu.Lock()
		defer e.mu.Unlock()
		return e.stopped
	}
	for rest := dst; len(rest) > 0; {
		now := e.now()
		e.ticks.Observe(now) // Take may pass a checkpoint
		first, count := e.counter.Take(now, len(rest))
		if count == 0 {
			var err error
			if first, count, err = e.startRun(ctx, len(rest)); err != nil {
				clear(dst)
				return err
			}
		}
		run := rest[:count]
		for i := range run {
			run[i] = first + snowflake.ID(i)
		}
		rest = rest[count:]
	}
	return nil
}

// startRun starts a new run, waiting where it must, and returns up to n of its IDs.
func (e *Engine) startRun(ctx context.Context, n int) (snowflake.ID, int, error) {
	w := waiter{began: never}
	for {
		e.mu.Lock()
		first, count, pause := e.tryRun(ctx, n, &w)
		e.mu.Unlock()
		switch {
		case count > 0 || pause.err != nil:
			return first, count, pause.err
		case pause.wake == nil:
			e.world.Nap(pause.length)
		default:
			e.world.Sleep(ctx, pause.length, pause.wake)
		}
	}
}

// tryRun is one attempt of startRun: it returns IDs, or what to do for want of
// them. The caller holds e.mu.
func (e *Engine) tryRun(ctx context.Context, n int, w *waiter) (first snowflake.ID, count int, p pause) {
	now := e.world.Now()
	e.watchWall(now)
	first, count, stall := e.counter.Mint(now, n, e.harmlessGap(now))
	switch stall.Reason {
	case mint.None:
	case mint.Full:
		e.noteFull(now)
		if p.length = stall.Wait; ctx.Err() != nil {
			p.err = interrupted(ctx, nil)
		}
	case mint.Gap:
		if p = e.pauseForBridge(ctx, now, stall, w); p.length <= 0 {
			first, count, _ = e.counter.Mint(now, n, mint.AnyGap)
		}
	default:
		e.noteWaiting(now, w)
		if p = e.pauseForRange(ctx, now, stall, w); p.err != nil && !errors.Is(p.err, ErrClosed) {
			e.counts.Errors++
		}
	}
	if count > 0 {
		e.bridging.waitingSince = never
	}
	return first, count, p
}
