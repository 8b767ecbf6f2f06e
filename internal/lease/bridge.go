package lease

// Let H be the space's horizon, Q the [QuickHorizon] and S the skew allowance.
// After a restart or a failover the ordinary fence lies H + S ahead, which
// leaves a gap in the main leases' ranges. IDs that skip it
// lead the clock. The quick workers' fence lies only Q + S ahead (invariant 2),
// so the engine claims one shortly before a gap, mints on it meanwhile, and gives
// it back afterwards. That is a bridge.
//
// A bridge's ranges are granted, used and given back like any others. Nothing in
// this file bears on uniqueness: where it fails, IDs lead.

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/pgsnow/pgsnow/internal/mint"
)

// QuickHorizon is Q: how far ahead a grant on a quick worker reaches.
const QuickHorizon = time.Second

const (
	// quickInterval is the time between renewals on a quick worker.
	quickInterval = QuickHorizon / 3
	// smallGap is the widest gap that is worth neither a bridge nor a wait.
	smallGap = 90 * time.Millisecond
	// Rather than skip a wider gap, callers wait this long for a bridge:
	unpromisedWait = 2 * time.Second // where nobody knows whether one will come
	promisedWait   = 4 * time.Second // where the store has named the time
)

// bridging is what the engine knows about getting a bridge.
type bridging struct {
	// notice is how long before a gap a bridge is claimed: long enough to outlast a
	// quick fence that the claim itself sets off, and too short ever to be reached in
	// the steady state. It is zero where the horizon is too short for quick workers.
	notice       time.Duration
	refused      bool    // the store's last word was that it has none for us
	promisedAt   Instant // when the store can grant the next bridge range, or never
	waitingSince Instant // when a caller first waited at the present gap, or never
}

func newBridging(space Space) bridging {
	b := bridging{refused: !space.KnowsBridges, promisedAt: never, waitingSince: never}
	if space.Horizon >= 2*QuickHorizon {
		b.notice = min(QuickHorizon+space.Skew, 3*QuickHorizon, space.Horizon/2)
	}
	return b
}

// bridgeNeededAt returns from when a bridge should be held. The caller holds e.mu.
func (e *Engine) bridgeNeededAt(now Instant) Instant {
	fenced := e.resumeAt != never
	switch {
	case e.bridging.notice == 0:
		return never
	case fenced && e.resumeAt.Sub(now) > e.fenceLength(): // a clock is wrong, which no bridge mends
		return never
	case errors.Is(e.cause, ErrNoWorker): // a bridge would keep our own main lease off its worker
		return never
	case !e.clock.set && fenced:
		return now
	case !e.clock.set: // the first call: most starts meet no fence
		return never
	}
	ignore := smallGap
	if len(e.bridges) > 0 {
		ignore = 0 // a bridge stays to the very end of its gap
	}
	isMain := func(worker int) bool { return !e.isBridge(worker) }
	return now.Add(e.counter.UntilGap(now, ignore, isMain) - e.bridging.notice)
}

func (e *Engine) isBridge(worker int) bool {
	return slices.ContainsFunc(e.bridges, func(l Lease) bool { return l.Worker == worker })
}

// bridgesWanted returns how many bridges to claim: one for each main lease, so
// that the engine mints as fast in a gap as outside it. The caller holds e.mu.
func (e *Engine) bridgesWanted(now Instant) int {
	if e.bridgeNeededAt(now) > now {
		return 0
	}
	return max(0, max(len(e.leases), e.cfg.Workers)-len(e.bridges))
}

// applyBridges takes a reply's answers about bridges.
func (r *round) applyBridges() {
	b := &r.bridging
	b.promisedAt = never
	for _, a := range r.reply.Answers {
		switch a.Status {
		case Bridge:
			b.refused = false
			r.advanceClock()
			if r.accept(a, &r.bridges) {
				r.note(slog.LevelDebug, "bridging a gap on a quick worker", slog.Int("worker", a.Worker))
			}
		case BridgeWait:
			b.refused, b.promisedAt = false, min(b.promisedAt, r.now.Add(a.wait()))
		case BridgeLost:
			if r.isBridge(a.Worker) { // else the same reply has made it a main lease of ours
				r.forget(a.Worker)
			}
		case NoBridge:
			b.refused = true
		}
	}
}

// planBridges ends every round. It gives the bridges back once the gap has passed,
// and brings the next call forward to when one is needed. Where the store has
// none to give, the regular renewals ask again.
func (r *round) planBridges() {
	b := &r.bridging
	switch neededAt := r.bridgeNeededAt(r.now); {
	case neededAt > r.now:
		if len(r.bridges) > 0 {
			r.note(slog.LevelDebug, "giving quick workers back", slog.Int("count", len(r.bridges)))
			r.bridges = r.giveBack(r.bridges, 0)
		}
		b.waitingSince = never
		r.callAgainBy(neededAt)
	case r.failures > 0:
		r.callAgainBy(r.earliestRetry())
	case b.promisedAt != never:
		r.callAgainBy(r.pollFor(b.promisedAt))
	case len(r.bridges) == 0 && r.req.BridgesWanted == 0: // only this reply has shown the need
		r.callAgainBy(r.now.Add(time.Millisecond))
	}
	if len(r.bridges) > 0 {
		r.callAgainBy(r.sent.Add(quickInterval))
		if r.counter.Peek(r.now, smallGap).Reason == mint.None {
			b.waitingSince = never
		}
	}
}

// renewBridgesSoon is called when a caller finds no range. A bridge's first one
// after a fence is short, so a burst can use it up. The caller holds e.mu.
func (e *Engine) renewBridgesSoon() {
	inFlight := e.nextCall == never
	if len(e.bridges) > 0 && !inFlight && e.failures == 0 && e.bridging.promisedAt == never && e.lead(e.world.Now()) > 0 {
		e.callBy(e.lastCall.Add(e.minInterval()))
	}
}

// harmlessGap returns the widest gap that a caller skips without a wait. The
// caller holds e.mu.
//
// The first range after a quick fence lies Q ahead. A provider that is minting
// waits for the clock to get there. One that is new, or has minted nothing for
// as long as a caller's patience lasts, takes it at once.
func (e *Engine) harmlessGap(now Instant) time.Duration {
	switch idle := millis(e.counter.Millis(now) - e.counter.LastMillis()); {
	case e.bridging.notice == 0 || e.bridging.refused:
		return mint.AnyGap
	case idle < -QuickHorizon-smallGap: // the IDs lead beyond any bridge's reach
		return mint.AnyGap
	case idle > Patience:
		return QuickHorizon + smallGap
	}
	return smallGap
}

// pauseForBridge is the waiting rule for a call that could mint beyond a gap. It
// never fails: where it returns no pause, the call skips the gap. All callers
// share one allowance for each gap, and none spends more than half of the time
// that its context leaves it. The caller holds e.mu.
func (e *Engine) pauseForBridge(ctx context.Context, now Instant, stall mint.Stall, w *waiter) pause {
	b := &e.bridging
	b.waitingSince = min(b.waitingSince, now)
	until := b.waitingSince.Add(promisedWait)
	switch {
	case stall.Wait <= QuickHorizon: // the range is in hand, and the clock is nearly there
	case b.promisedAt == never:
		until = b.waitingSince.Add(unpromisedWait)
	case b.promisedAt > until:
		return pause{}
	}
	if deadline, ok := ctx.Deadline(); ok {
		began := min(w.began, now)
		allowed := now.Sub(began)/2 + deadline.Sub(e.world.Wall())/2
		until = min(until, began.Add(allowed))
	}
	if until <= now || ctx.Err() != nil {
		return pause{}
	}
	e.noteWaiting(now, w)
	return pause{length: min(until.Sub(now), stall.Wait), wake: e.changed}
}
