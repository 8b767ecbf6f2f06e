package lease

import (
	"context"
	"errors"

	"github.com/pgsnow/pgsnow/internal/mint"
	"github.com/pgsnow/pgsnow/snowflake"
)

// Next returns a new ID. Within a run it takes no lock; [mint.Counter] says why that is safe.
func (e *Engine) Next(ctx context.Context) (snowflake.ID, error) {
	var now Instant
	if e.system != nil {
		now = e.system.Now() // inlined, unlike the call through the interface
	} else {
		now = e.world.Now()
	}
	if id, ok := e.counter.Next(now); ok {
		return id, nil
	}
	if id, ok := e.counter.Contend(now); ok {
		return id, nil
	}
	id, _, err := e.startRun(ctx, 1)
	return id, err
}

// Fill fills dst with new IDs, or zeroes it and fails.
func (e *Engine) Fill(ctx context.Context, dst []snowflake.ID) error {
	if len(dst) == 0 {
		e.mu.Lock()
		defer e.mu.Unlock()
		return e.stopped
	}
	for rest := dst; len(rest) > 0; {
		first, count := e.counter.Take(e.world.Now(), len(rest))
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
