package lease

import "time"

// maxDrift is how far the wall clock and the monotonic one may part before the
// engine asks the database for the time.
const maxDrift = 250 * time.Millisecond

// clockState is what the engine knows about the provider's clock, which the counter holds.
type clockState struct {
	set        bool      // a grant has set it
	wallOrigin time.Time // the wall clock at Instant 0, by the latest comparison
	comparedAt int64     // the millisecond of that comparison
}

// wallOrigin returns what the wall clock showed at Instant 0, if it shows wall at an instant.
func wallOrigin(wall time.Time, at Instant) time.Time { return wall.Add(Instant(0).Sub(at)) }

// setClock sets the provider's clock by a reply. The store read its own clock
// between sent and now, and the provider's moves no more than it must to agree
// with that.
func (r *round) setClock() {
	earliest, latest := r.reply.Now, r.reply.Now.Add(r.now.Sub(r.sent))
	switch clock := r.counter.Clock(r.now); {
	case !r.clock.set || clock.Before(earliest):
		r.counter.SetClock(r.now, earliest)
	case clock.After(latest):
		r.counter.SetClock(r.now, latest)
	}
	r.clock.set = true
}

// advanceClock is setClock for a bridge's grant, which only moves the clock forward.
// A bridge can be granted while the database's clock is set far back, and following
// that would leave the main leases' ranges just as far in the future.
func (r *round) advanceClock() {
	if r.clock.set && r.counter.Clock(r.now).Before(r.reply.Now) {
		r.counter.SetClock(r.now, r.reply.Now)
	}
}

// watchWall notices that the machine was suspended, which stops the monotonic
// clock. IDs would stay unique, but their times would lag until the next renewal.
// The caller holds e.mu.
func (e *Engine) watchWall(now Instant) {
	ms := e.counter.Millis(now)
	if ms == e.clock.comparedAt {
		return
	}
	e.clock.comparedAt = ms
	if wallOrigin(e.world.Wall(), now).Sub(e.clock.wallOrigin).Abs() < maxDrift {
		return
	}
	e.noteWall()
	if e.store != nil {
		e.callBy(now)
	} else if e.clock.wallOrigin.After(e.counter.Clock(0)) {
		e.counter.SetClock(0, e.clock.wallOrigin)
	}
}

// noteWall compares the two clocks afresh. It reads the wall clock first, so that
// a pause between the readings cannot pass for a suspension and put a fixed
// worker's clock ahead. The caller holds e.mu.
func (e *Engine) noteWall() {
	wall := e.world.Wall()
	e.clock.wallOrigin = wallOrigin(wall, e.world.Now())
}

// millis returns ms milliseconds, or the longest duration if that is less.
func millis(ms int64) time.Duration {
	return time.Duration(min(ms, forever.Milliseconds())) * time.Millisecond
}

func stamp(ms int64) string { return time.UnixMilli(ms).UTC().Format("2006-01-02T15:04:05.000Z") }
