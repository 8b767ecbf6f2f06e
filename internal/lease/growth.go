package lease

import "log/slog"

// sustained is the most milliseconds between two full ones that counts as
// load. One burst is not worth a claim.
const sustained = 20

// growth decides how many workers an engine holds beyond Config.Workers.
type growth struct {
	lastFull   int64   // the latest millisecond that callers had to wait out
	wanted     bool    // the next call should claim extras
	notBefore  Instant // the store had none to give: do not ask before this
	nextReview Instant // when to give back those that were not used
}

// noteFull is called when a caller finds its millisecond used up on every worker.
// The caller holds e.mu.
func (e *Engine) noteFull(now Instant) {
	g := &e.growth
	ms := e.counter.Millis(now)
	if ms == g.lastFull {
		return
	}
	e.counts.FullMillis++
	again := ms-g.lastFull <= sustained
	g.lastFull = ms
	if again && !g.wanted && len(e.leases) < e.cfg.MaxWorkers && now >= g.notBefore && e.cause == nil {
		g.wanted = true
		e.callBy(now)
	}
}

// extrasWanted doubles the workers of an engine under load. The caller holds e.mu.
func (e *Engine) extrasWanted(now Instant) int {
	g := &e.growth
	g.wanted = g.wanted && e.cause == nil && e.counter.Millis(now)-g.lastFull < e.interval().Milliseconds()
	if !g.wanted {
		return 0
	}
	held := max(len(e.leases), e.cfg.Workers)
	return min(held, e.cfg.MaxWorkers-held)
}

// resize follows a grant: it notes how growing went, and gives back the extras
// that others need or that lay unused since the last review.
func (r *round) resize(crowded bool) {
	g := &r.growth
	if r.req.Extras > 0 {
		g.wanted = false
		g.nextReview = r.now.Add(r.interval() / 2)
		if len(r.leases) < len(r.req.Renew)+r.req.Needed+r.req.Extras {
			g.notBefore = r.now.Add(r.interval())
		}
	}
	keep := len(r.leases)
	if crowded {
		keep = r.cfg.Workers
		g.wanted, g.notBefore = false, r.now.Add(r.interval())
	} else if r.now >= g.nextReview {
		keep = max(r.cfg.Workers, r.counter.TakePeak())
		g.nextReview = r.now.Add(r.interval() / 2)
	}
	if keep < len(r.leases) {
		r.note(slog.LevelDebug, "giving extra workers back", slog.Int("from", len(r.leases)), slog.Int("to", keep))
		r.leases = r.giveBack(r.leases, keep)
	}
}
