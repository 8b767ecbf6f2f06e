package sim

import (
	"slices"
	"time"

	"github.com/pgsnow/pgsnow/internal/lease"
	"github.com/pgsnow/pgsnow/snowflake"
)

// usage is who minted in a block of up to 64 IDs of one worker and millisecond, and which.
type usage struct {
	by  *Process
	ids uint64
}

// holding is a grant whose reply reached the process.
type holding struct {
	grant
	worker   int
	lastUsed int64
	released time.Duration // when its release was sent
}

// witness is what a process has been told and has done, as seen from outside its engine.
type witness struct {
	held   []holding
	end    int64 // of all that it was ever granted
	lastID snowflake.ID

	// The provider's clock is at least the monotonic clock plus behind, and at most true time plus ahead.
	behind, ahead time.Duration
	// lead is how far beyond that a gap between grants has pushed the IDs. Once IDs may lead, each
	// reply can add two milliseconds: it may move the clock to a new millisecond, and the next one close by.
	mayLead bool
	lead    time.Duration
}

func sinceOrigin(ms int64) time.Duration { return time.UnixMilli(ms).Sub(origin()) }

// acknowledge notes a reply as the engine gets it.
func (p *Process) acknowledge(reply lease.Reply, clockError time.Duration) {
	if !slices.ContainsFunc(reply.Answers, isGrant) {
		return
	}
	if p.end == 0 || clockError > p.ahead {
		p.ahead = clockError
	}
	p.behind = reply.Now.Sub(origin()) - p.sinceBoot()
	p.mayLead = p.mayLead || clockError < p.ahead
	for _, a := range reply.Answers {
		if !isGrant(a) {
			continue
		}
		p.end = max(p.end, a.Hi)
		i := slices.IndexFunc(p.held, func(h holding) bool {
			return h.worker == a.Worker && h.token == a.Token && h.hi == a.Lo && h.released == never
		})
		if i >= 0 {
			p.held[i].hi = a.Hi
			continue
		}
		p.held = append(p.held, holding{grant: grant{a.Token, a.Lo, a.Hi}, worker: a.Worker, released: never})
		if a.Lo >= reply.Now.UnixMilli() {
			p.mayLead, p.lead = true, max(p.lead, sinceOrigin(a.Lo+1)-p.c.now-p.ahead)
		}
	}
	if p.mayLead {
		p.lead += 2 * time.Millisecond
	}
}

// giveBack notes a release as the engine sends it.
func (p *Process) giveBack(leases []lease.Lease) {
	if !p.closing {
		p.c.saw(extraGivenBack)
	}
	for _, l := range leases {
		for i := range p.held {
			h := &p.held[i]
			if h.worker != l.Worker || h.token != l.Token || h.released != never {
				continue
			}
			if h.lastUsed > l.LastUsed {
				p.c.fail(invariant4, "%s releases worker %d from %d on, but has used %d", p.name, l.Worker, l.LastUsed, h.lastUsed)
			}
			h.hi, h.released = min(h.hi, l.LastUsed), p.c.now
		}
	}
}

// checkIDs checks the result of one call.
func (p *Process) checkIDs(call call, ids []snowflake.ID) {
	c, last := p.c, call.lastID
	if call.afterClose {
		c.fail(invariant4, "%s mints after Close", p.name)
	}
	for _, id := range ids {
		if id <= last {
			c.fail(invariant4, "%s mints %d after %d", p.name, id, last)
		}
		last = id
		c.record(int64(id))
	}
	p.lastID = max(p.lastID, last)
	c.tally[idMinted] += len(ids)

	shift := min(c.Layout.SequenceBits, 6)
	for len(ids) > 0 {
		first, block := ids[0], ids[0]>>shift
		var mask uint64
		for ; len(ids) > 0 && ids[0]>>shift == block; ids = ids[1:] {
			mask |= 1 << (ids[0] - block<<shift)
		}
		worker, ms := c.Layout.Worker(first), c.Layout.Time(first).UnixMilli()
		was := c.used[block]
		if was.by != nil && (was.by != p || was.ids&mask != 0) {
			c.fail(repeat, "%s mints on worker %d in millisecond %d, as %s did", p.name, worker, ms, was.by.name)
		}
		c.used[block] = usage{p, was.ids | mask}
		p.checkHeld(call, worker, ms)
	}
	p.checkTime(c.Layout.Time(last).Sub(origin()))
}

func (p *Process) checkHeld(call call, worker int, ms int64) {
	for i := len(p.held) - 1; i >= 0; i-- {
		if h := &p.held[i]; h.worker == worker && h.lo < ms && ms <= h.hi && call.began <= h.released {
			h.lastUsed = max(h.lastUsed, ms)
			return
		}
	}
	p.c.fail(invariant4, "%s mints on worker %d in millisecond %d, which it does not hold", p.name, worker, ms)
}

// checkTime checks the time of an ID that was minted this instant.
func (p *Process) checkTime(dated time.Duration) {
	c := p.c
	if lag := p.sinceBoot() + p.behind - dated; lag >= time.Millisecond {
		c.fail(misdated, "%s mints %s before the provider's clock", p.name, lag)
	}
	lead := dated - c.now - p.ahead
	if lead <= 0 {
		return
	}
	c.saw(idAhead)
	if lead > p.lead {
		c.fail(misdated, "%s borrows the future: it leads by %s, and its grants explain %s", p.name, lead, p.lead)
	}
	if p.cfg.MaxLead > 0 && lead > p.cfg.MaxLead {
		c.fail(misdated, "%s leads by %s with a MaxLead of %s", p.name, lead, p.cfg.MaxLead)
	}
}
