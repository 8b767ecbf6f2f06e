package lease

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/internal/mint"
	"github.com/pgsnow/pgsnow/snowflake"
)

// Next returns a new ID.
func (e *Engine) Next(ctx context.Context) (snowflake.ID, error) {
	var now time.Duration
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
	id, _, err := e.take(ctx, 1)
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
			if first, count, err = e.take(ctx, len(rest)); err != nil {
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

// take starts a new run, waiting where it must, and returns up to n of its IDs.
func (e *Engine) take(ctx context.Context, n int) (snowflake.ID, int, error) {
	var w waiter
	for {
		e.mu.Lock()
		now := e.world.Now()
		e.watchWall(now)
		first, count, stall := e.counter.Mint(now, n)
		if count > 0 {
			e.mu.Unlock()
			return first, count, nil
		}
		if stall.Reason == mint.Full {
			e.noteFull(now)
			e.mu.Unlock()
			if ctx.Err() != nil {
				return 0, 0, interrupted(ctx, nil)
			}
			e.world.Nap(stall.Wait)
			continue
		}
		if !w.waiting {
			w = waiter{waiting: true, began: now}
			e.counts.Waits++
		}
		if err := e.waitAndUnlock(ctx, now, stall, &w); err != nil {
			if !errors.Is(err, ErrClosed) {
				e.mu.Lock()
				e.counts.Errors++
				e.mu.Unlock()
			}
			return 0, 0, err
		}
	}
}

// awaitStart waits until the engine can mint.
func (e *Engine) awaitStart(ctx context.Context, began time.Duration) error {
	w := waiter{waiting: true, began: began, giveUp: e.world.Now() + Patience}
	for {
		e.mu.Lock()
		now := e.world.Now()
		stall := e.counter.Peek(now)
		if !e.synced {
			stall = mint.Stall{Reason: mint.NoRange} // process time is not known yet
		}
		if stall.Reason == mint.None || stall.Reason == mint.Full {
			e.mu.Unlock()
			return nil
		}
		if err := e.cause; e.cfg.waitsOut(err) {
			w.began = now
		} else if hopeless(err) {
			e.mu.Unlock()
			return err
		}
		if err := e.waitAndUnlock(ctx, now, stall, &w); err != nil {
			return err
		}
	}
}

// waiter is one call's wait for a range.
type waiter struct {
	waiting       bool
	began, giveUp time.Duration
}

// waitAndUnlock waits until a stall is worth another look, or returns its cause
// when the call should wait no more.
//
// Where the stall's end is known and within a fence's length, the call waits for
// it and then for the grant. Where it is further off, the call fails at once.
// Otherwise it waits for Patience.
func (e *Engine) waitAndUnlock(ctx context.Context, now time.Duration, stall mint.Stall, w *waiter) error {
	resumeAt, cause := e.explain(now, stall)
	final := e.stopped != nil || stall.Reason == mint.Outside
	changed := e.changed
	e.mu.Unlock()

	longest := e.space.Horizon + e.space.Skew
	w.giveUp = max(w.giveUp, w.began+Patience)
	if resumeAt > now {
		w.giveUp = max(w.giveUp, min(resumeAt, w.began+longest+Patience)+Patience)
	}
	if final || resumeAt-now > longest+time.Millisecond || now >= w.giveUp {
		return cause
	}
	if ctx.Err() != nil {
		return interrupted(ctx, cause)
	}
	sleep := w.giveUp - now
	if stall.Reason == mint.Lead {
		sleep = min(sleep, stall.Wait)
	}
	e.world.Sleep(ctx, sleep, changed)
	return nil
}

// explain returns when a stall ends, or 0 where that is unknown, and its cause.
func (e *Engine) explain(now time.Duration, stall mint.Stall) (resumeAt time.Duration, cause error) {
	switch {
	case e.stopped != nil:
		return 0, e.stopped
	case stall.Reason == mint.Outside:
		_, err := e.space.Layout.MinID(time.UnixMilli(stall.At))
		return 0, fmt.Errorf("cannot mint: %w; check the clock, or move to a new ID space", err)
	case stall.Reason == mint.Lead:
		return now + stall.Wait, fmt.Errorf("%w: the next ID would lead the clock by more than MaxLead, %s; minting resumes at %s",
			ErrFenced, e.cfg.MaxLead, stamp(e.counter.Millis(now+stall.Wait)))
	case e.cause != nil:
		return e.resumeAt, e.cause
	}
	return 0, fmt.Errorf("%w: it has not answered in time; check the network and the server", db.ErrUnreachable)
}

func interrupted(ctx context.Context, cause error) error {
	if cause == nil || errors.Is(cause, ctx.Err()) && !errors.Is(cause, db.ErrUnreachable) {
		return fmt.Errorf("waiting to mint: %w", ctx.Err())
	}
	return fmt.Errorf("waiting to mint: %w: %w", ctx.Err(), cause)
}

// maxDrift is how far wall and monotonic time may part before the engine asks
// the database for the time.
const maxDrift = 250 * time.Millisecond

// watchWall notices that the machine was suspended, which stops the monotonic
// clock. IDs would stay unique, but their times would lag until the next renewal.
func (e *Engine) watchWall(now time.Duration) {
	if ms := e.counter.Millis(now); ms != e.watched {
		e.watched = ms
		gap := time.Duration(e.world.Wall().UnixNano()) - now
		if (gap - e.wallGap).Abs() < maxDrift {
			return
		}
		// A pause between the two readings looks the same; this reading errs the other way.
		e.wallGap = e.readWallGap()
		if e.store == nil {
			e.counter.SetOffset(max(e.counter.Offset(), e.wallGap))
			return
		}
		e.due = min(e.due, now)
		e.wakeKeeper()
	}
}

// readWallGap returns wall less monotonic time, erring low.
func (e *Engine) readWallGap() time.Duration {
	wall := e.world.Wall()
	return time.Duration(wall.UnixNano()) - e.world.Now()
}

func stamp(ms int64) string { return time.UnixMilli(ms).UTC().Format("2006-01-02T15:04:05.000Z") }
