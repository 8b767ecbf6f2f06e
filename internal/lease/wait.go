package lease

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/pgsnow/pgsnow/internal/cause"
	"github.com/pgsnow/pgsnow/internal/mint"
)

// Patience is how long a caller waits for a range when nobody knows when one will come.
const Patience = 5 * time.Second

// waiter is one call's wait for a range.
type waiter struct {
	began    Instant // never, until the call has had to wait
	deadline Instant // when it fails
}

// pause is what a call does when it cannot mint: it fails, or it looks again
// after a while. It is decided under e.mu and carried out without it.
type pause struct {
	err    error
	length time.Duration
	wake   <-chan struct{} // ends it early; nil for the rest of a full millisecond
}

// noteWaiting counts a call that has to wait, once. The caller holds e.mu.
func (e *Engine) noteWaiting(now Instant, w *waiter) {
	if w.began == never {
		w.began, w.deadline = now, now
		e.counts.Waits++
	}
	e.renewBridgesSoon()
}

// pauseForRange is the waiting rule for a call that has no range to mint in.
//
// Where the stall's end is known and within a fence's length, the call waits for
// it and then for the grant. Where it is further off, the call fails at once.
// Otherwise it waits for Patience. The caller holds e.mu.
func (e *Engine) pauseForRange(ctx context.Context, now Instant, stall mint.Stall, w *waiter) pause {
	resumeAt, why := e.explain(now, stall)
	known := resumeAt != never && resumeAt > now
	w.deadline = max(w.deadline, w.began.Add(Patience))
	if known {
		w.deadline = max(w.deadline, min(resumeAt, w.began.Add(e.fenceLength()+Patience)).Add(Patience))
	}
	tooFar := known && resumeAt.Sub(now) > e.fenceLength()+time.Millisecond
	switch {
	case e.stopped != nil || stall.Reason == mint.Outside || tooFar || now >= w.deadline:
		return pause{err: why}
	case ctx.Err() != nil:
		return pause{err: interrupted(ctx, why)}
	case stall.Reason == mint.Lead:
		return pause{length: min(w.deadline.Sub(now), stall.Wait), wake: e.changed}
	}
	return pause{length: w.deadline.Sub(now), wake: e.changed}
}

// fenceLength is the longest that a fence or a change of range makes a provider wait.
func (e *Engine) fenceLength() time.Duration { return e.space.Horizon + e.space.Skew }

// explain returns when a stall ends, or never where that is unknown, and its
// cause. The caller holds e.mu.
func (e *Engine) explain(now Instant, stall mint.Stall) (resumeAt Instant, why error) {
	switch {
	case e.stopped != nil:
		return never, e.stopped
	case stall.Reason == mint.Outside:
		_, err := e.space.Layout.MinID(time.UnixMilli(stall.At))
		return never, fmt.Errorf("cannot mint: %w; check the clock, or move to a new ID space", err)
	case stall.Reason == mint.Lead:
		resumeAt = now.Add(stall.Wait)
		return resumeAt, fmt.Errorf("%w: the next ID would lead the clock by more than MaxLead, %s; minting resumes at %s",
			ErrFenced, e.cfg.MaxLead, stamp(e.counter.Millis(resumeAt)))
	case e.cause != nil:
		return e.resumeAt, e.cause
	}
	return never, fmt.Errorf("%w: it has not answered in time; check the network and the server", cause.ErrUnreachable)
}

// interrupted is the error of a wait that ctx ended. It carries the wait's cause,
// unless that is only the context's own error over again.
func interrupted(ctx context.Context, why error) error {
	if why == nil || errors.Is(why, ctx.Err()) && !errors.Is(why, cause.ErrUnreachable) {
		return fmt.Errorf("waiting to mint: %w", ctx.Err())
	}
	return fmt.Errorf("waiting to mint: %w: %w", ctx.Err(), why)
}
