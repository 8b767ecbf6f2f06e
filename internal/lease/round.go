package lease

import (
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/pgsnow/pgsnow/internal/cause"
)

// round applies the outcome of one call to the engine, and sets the next call.
// The keeper holds e.mu throughout all of its methods.
type round struct {
	*Engine
	req        Request
	reply      Reply
	sent, now  Instant
	priorCause error  // the engine's cause before this call
	notes      []note // to log once the lock is free
}

type note struct {
	level   slog.Level
	message string
	attrs   []slog.Attr
}

func (r *round) note(level slog.Level, message string, attrs ...slog.Attr) {
	r.notes = append(r.notes, note{level, "pgsnow: " + message, attrs})
}

// callAgainBy is callBy for the keeper itself, which need not be woken.
func (r *round) callAgainBy(at Instant) { r.nextCall = min(r.nextCall, at) }

// discard handles a reply that came after the engine stopped. Nothing is minted
// in its ranges, and the workers that it claimed go back unused.
func (r *round) discard() {
	for _, a := range r.reply.Answers {
		if (a.Status == OK || a.Status == Bridge) && !r.renews(a) {
			r.unneeded = append(r.unneeded, a.lease())
		}
	}
}

// renews says whether a grant continues a lease that the request named.
func (r *round) renews(a Answer) bool {
	return slices.Contains(r.req.Renew, a.lease()) || slices.Contains(r.req.RenewBridges, a.lease())
}

// fail handles a call that failed or was refused.
func (r *round) fail(err error) {
	r.counts.Failures++
	r.failures++
	attrs := []slog.Attr{slog.Any("error", err), slog.Duration("remaining", r.remaining(r.now))}
	switch {
	case !r.clock.set: // Start returns the error
	case errors.Is(err, cause.ErrRetired):
		if !errors.Is(r.priorCause, cause.ErrRetired) {
			r.note(slog.LevelWarn, "the ID space is retired; minting goes on while the lease lasts, and after that once the database's address leads to its successor", attrs...)
		}
	case r.failures == 2: // one failure is often just a connection that idled out
		r.note(slog.LevelWarn, "cannot renew the lease; minting goes on while it lasts", attrs...)
	}
	r.cause, r.resumeAt = err, never
	// While much range is left there is no hurry, and the store may be overloaded.
	unhurried := r.now.Add(min(backoff(r.world, r.failures, r.unused()/6), r.interval()))
	r.nextCall = max(r.earliestRetry(), unhurried)
}

// earliestRetry is the soonest that a failed call is made again.
func (r *round) earliestRetry() Instant { return r.sent.Add(backoff(r.world, r.failures, maxBackoff)) }

func (r *round) unused() time.Duration { return millis(r.counter.Unused(r.now)) }

// apply handles a committed reply.
func (r *round) apply() {
	var granted, crowded bool
	var refusal Answer // the wait that ends first, or else Full
	for _, a := range r.reply.Answers {
		switch a.Status {
		case OK:
			r.setClock()
			if r.accept(a, &r.leases) {
				r.counts.Claims++
				r.note(slog.LevelDebug, "claimed a worker", slog.Int("worker", a.Worker))
			}
			granted = true
		case Lost:
			r.forget(a.Worker)
			r.counts.Lost++
			r.note(slog.LevelWarn, "lost a worker", slog.Int("worker", a.Worker))
		case Moved:
			r.forget(a.Worker)
			r.note(slog.LevelDebug, "moved off a quick worker", slog.Int("worker", a.Worker))
		case Crowded:
			crowded = true
		case Wait:
			if refusal.Status != Wait || a.Lo < refusal.Lo {
				refusal = a
			}
		case Full:
			if refusal.Status == "" {
				refusal = a
			}
		case Clock, Outdated, Replaced:
			r.refuse(a.Status)
			return
		}
	}
	r.applyBridges()
	if !granted {
		r.goWithout(refusal)
		return
	}
	if r.counts.Renewals > 0 && (r.failures >= 2 || errors.Is(r.priorCause, cause.ErrRetired)) {
		r.note(slog.LevelInfo, "the lease is renewed again")
	}
	if r.counts.Renewals == 0 && len(r.leases) < r.cfg.Workers {
		r.note(slog.LevelWarn, "fewer workers are free than Workers asks for; the rest are claimed as they free",
			slog.Int("held", len(r.leases)), slog.Int("wanted", r.cfg.Workers))
	}
	r.counts.Renewals++
	r.cause, r.resumeAt, r.failures = nil, never, 0
	r.resize(crowded)
	r.schedule()
}

// accept takes a grant. If that begins a lease, it adds it to held and says so.
// No range from a store reaches the counter in any other way (invariant 4).
func (r *round) accept(a Answer, held *[]Lease) (claimed bool) {
	if claimed = !r.renews(a); claimed {
		r.forget(a.Worker) // an earlier lease of ours on this worker has lapsed
		*held = append(*held, a.lease())
	}
	r.counter.Grant(r.now, a.Worker, a.Lo, a.Hi)
	if reach := millis(a.Hi - r.reply.Now.UnixMilli()); reach < r.space.Horizon { // a quick worker's
		r.callAgainBy(r.sent.Add(jitter(r.world, quickInterval)))
	}
	return claimed
}

// forget drops a lease that is no longer ours. Its ranges go too: invariant 1
// would allow minting in them, but an operator's reset may have granted them anew.
func (r *round) forget(worker int) {
	r.counter.Drop(worker)
	onWorker := func(l Lease) bool { return l.Worker == worker }
	r.leases, r.bridges = slices.DeleteFunc(r.leases, onWorker), slices.DeleteFunc(r.bridges, onWorker)
}

// refuse handles a call that was turned down before any write.
func (r *round) refuse(status Status) {
	switch status {
	case Clock:
		gap := r.reply.Now.Sub(time.UnixMilli(r.req.NotAfter)) + r.cfg.MaxClockGap
		r.fail(fmt.Errorf("%w: the database's is %s ahead of this machine's, and MaxClockGap allows %s; correct the wrong clock",
			ErrClockGap, gap.Round(time.Millisecond), r.cfg.MaxClockGap))
	case Outdated:
		r.fail(fmt.Errorf("%w: it was migrated while this program ran; upgrade pgsnow", cause.ErrLibraryTooOld))
	default:
		err := fmt.Errorf("%w: the schema was installed anew, or this is another database: check the URL; "+
			"if it is right, make sure that the old space grants no more, run 'pgsnow fence' here, and then restart the program", ErrSpaceReplaced)
		r.note(slog.LevelError, "minting has stopped for good", slog.Any("error", err))
		r.stop(err)
		r.unneeded = nil // that space does not know these leases
	}
}

// goWithout handles a reply that granted nothing on a main lease.
func (r *round) goWithout(refusal Answer) {
	switch refusal.Status {
	case Wait:
		switch wait := refusal.wait(); {
		case refusal.Lo == refusal.Hi && r.counter.End() == refusal.Hi: // renewed twice in one millisecond
			r.callAgainBy(r.now.Add(time.Millisecond))
		case wait <= r.fenceLength():
			r.waitOut(wait, "after a restart, a failover, a restore or a small step of the database's clock", "just wait")
		default:
			r.waitOut(wait, "because the database's clock was set back, or 'pgsnow fence --until' was run",
				"correct the clock if it is wrong; 'pgsnow doctor' says what else can be done")
		}
	case Full:
		r.fail(fmt.Errorf("%w in the range %s: the first frees at %s unless it is renewed; stop a provider, or widen the range by workers that no other space uses",
			ErrNoWorker, r.space.workerRange(), stamp(refusal.Lo+1)))
	default: // all were lost: claim others
		r.nextCall = r.now
	}
}

// waitOut records that no usable range comes until the store's clock has gained wait.
func (r *round) waitOut(wait time.Duration, why, advice string) {
	r.cause = fmt.Errorf("%w %s: it resumes at %s on the database's clock, in %s; %s",
		ErrFenced, why, stamp(r.reply.Now.Add(wait).UnixMilli()), wait, advice)
	r.resumeAt, r.failures = r.now.Add(wait), 0
	r.nextCall = r.pollFor(r.resumeAt)
	if !errors.Is(r.priorCause, ErrFenced) && wait > r.minInterval() {
		r.note(slog.LevelInfo, "waiting for the next range", slog.Any("reason", r.cause))
	}
}

// pollFor returns when to ask again for a range that the store has promised for an instant.
func (r *round) pollFor(at Instant) Instant {
	return r.now.Add(min(max(at.Sub(r.now), r.minInterval()), maxPoll))
}

// schedule sets the next call after a grant. It counts from sent, as a reply may be stale.
func (r *round) schedule() {
	interval := jitter(r.world, r.interval())
	if len(r.leases) < r.cfg.Workers {
		interval = min(interval, maxPoll)
	}
	if len(r.bridges) == 0 { // the first range after a fence is short, and callers may be using it up
		interval = min(interval, max(r.unused()/2, r.minInterval()))
	}
	r.callAgainBy(r.sent.Add(interval))
	if behind := r.counter.LastMillis() - r.counter.End(); behind > 0 {
		r.waitOut(millis(behind+1), "because this provider's last ID is ahead of the database's clock", "a new provider need not wait")
	}
}
