package lease

import (
	"context"
	"log/slog"
	"slices"
	"time"
)

const (
	renewalsPerHorizon = 6
	firstBackoff       = 25 * time.Millisecond
	maxBackoff         = 400 * time.Millisecond
	// maxPoll bounds the sleep of an engine that waits for a range, since a
	// corrected clock or a reset fence may end the wait early.
	maxPoll = time.Second
)

// keep is the keeper: it calls the store whenever a call is due, until the engine stops.
func (e *Engine) keep(ctx context.Context) {
	defer close(e.ended)
	for {
		e.mu.Lock()
		now := e.world.Now()
		stopped, idle := e.stopped != nil, e.nextCall.Sub(now)
		var req Request
		if !stopped && idle <= 0 {
			req = e.request(now)
		}
		e.mu.Unlock()
		switch {
		case stopped || ctx.Err() != nil:
			return
		case idle > 0:
			e.world.Sleep(ctx, idle, e.kick)
		default:
			e.call(ctx, req, now)
		}
	}
}

// request builds the call that is due. The caller holds e.mu.
func (e *Engine) request(now Instant) Request {
	e.lastCall, e.nextCall = now, never // until the reply, or a caller meanwhile, asks for another
	e.noteWall()
	return Request{
		Identity:      e.space.Identity,
		NotAfter:      e.world.Wall().Add(e.cfg.MaxClockGap).UnixMilli(),
		Renew:         slices.Clone(e.leases),
		Needed:        max(0, e.cfg.Workers-len(e.leases)),
		Extras:        e.extrasWanted(now),
		RenewBridges:  slices.Clone(e.bridges),
		BridgesWanted: e.bridgesWanted(now),
	}
}

// call sends a request, applies the outcome, and releases what that left unneeded.
func (e *Engine) call(ctx context.Context, req Request, sent Instant) {
	reply, err := e.store.Acquire(ctx, req)

	e.mu.Lock()
	r := round{Engine: e, req: req, reply: reply, sent: sent, now: e.world.Now(), priorCause: e.cause}
	switch {
	case e.stopped != nil:
		r.discard()
	case err != nil:
		r.fail(err)
	default:
		r.apply()
	}
	running := e.stopped == nil
	if running {
		r.planBridges()
	}
	e.wakeCallers()
	e.mu.Unlock()

	// Log without the lock: a handler may be slow, or mint IDs itself.
	for _, n := range r.notes {
		e.cfg.Logger.LogAttrs(ctx, n.level, n.message, n.attrs...)
	}
	if running { // else Close releases, and reports how that went
		if err := e.release(ctx); err != nil {
			e.cfg.Logger.LogAttrs(ctx, slog.LevelDebug, "pgsnow: extra workers were left to expire", slog.Any("error", err))
		}
	}
}

// interval is the time between renewals in the steady state.
func (e *Engine) interval() time.Duration { return e.space.Horizon / renewalsPerHorizon }

// minInterval keeps an engine that is short of range from flooding the store.
func (e *Engine) minInterval() time.Duration { return min(e.interval()/4, 25*time.Millisecond) }

// backoff doubles with each failure, up to limit.
func backoff(world World, failures int, limit time.Duration) time.Duration {
	return jitter(world, min(firstBackoff<<min(failures-1, 20), limit))
}

// jitter shortens d by up to a fifth, so that replicas drift apart.
func jitter(world World, d time.Duration) time.Duration {
	return d - time.Duration(world.Random()%uint64(d/5+1))
}
