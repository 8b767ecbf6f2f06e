package sim

import (
	"slices"

	"github.com/pgsnow/pgsnow/internal/lease"
)

// grant is the milliseconds (lo, hi] of one worker. The cluster's record of
// them is outside the database, so no failover loses any.
type grant struct {
	token  string
	lo, hi int64
}

// checkAcquire holds one call to invariants 1 to 3, and to the rule for extras.
func (c *Cluster) checkAcquire(before *tables, req lease.Request, reply lease.Reply) {
	now, claims := reply.Now.UnixMilli(), 0
	for _, a := range reply.Answers {
		switch a.Status {
		case lease.OK:
			c.checkGrant(before, now, a)
			if !slices.Contains(req.Renew, lease.Lease{Worker: a.Worker, Token: a.Token}) {
				claims++
			}
		case lease.Wait:
			c.saw(answeredWait)
		case lease.Lost:
			c.saw(answeredLost)
		case lease.Full:
			c.saw(answeredFull)
		case lease.Crowded:
			c.saw(answeredCrowded)
		case lease.Clock:
			c.saw(answeredClock)
		case lease.Replaced:
			c.saw(answeredReplaced)
		}
	}
	if claims > req.Needed {
		c.saw(extraGranted)
		if spare := c.DB.spare(now); spare < 0 {
			c.fail(starve, "extras were granted that leave the free workers %d short of half", -spare)
		}
	}
	c.checkNothingFell(before)
}

func (c *Cluster) checkGrant(before *tables, now int64, a lease.Answer) {
	grants := c.grants[a.Worker]
	for _, g := range grants {
		if max(g.lo, a.Lo) < min(g.hi, a.Hi) {
			c.fail(invariant1, "worker %d: (%d, %d] is granted, and (%d, %d] was before", a.Worker, a.Lo, a.Hi, g.lo, g.hi)
		}
	}
	if n := len(grants) - 1; n >= 0 && grants[n].token == a.Token && grants[n].hi == a.Lo {
		grants[n].hi = a.Hi
	} else {
		c.grants[a.Worker] = append(grants, grant{a.Token, a.Lo, a.Hi})
	}
	if a.Hi > now+c.DB.horizon {
		c.fail(invariant2, "worker %d: a grant ends %d ms after now", a.Worker, a.Hi-now)
	}
	if mark := before.row(a.Worker).mark; a.Lo < max(mark, c.DB.fence) {
		c.fail(invariant3, "worker %d: a grant starts after %d, with the mark at %d and the fence at %d", a.Worker, a.Lo, mark, c.DB.fence)
	}
}

// checkNothingFell follows every transaction but a release.
func (c *Cluster) checkNothingFell(before *tables) {
	if c.DB.fence < before.fence {
		c.fail(invariant3, "the fence fell from %d to %d", before.fence, c.DB.fence)
	}
	for _, was := range before.rows {
		if r := c.DB.row(was.worker); r != nil && r.mark < was.mark {
			c.fail(invariant3, "worker %d: the mark fell from %d to %d without a release", r.worker, was.mark, r.mark)
		}
	}
}

// checkRelease strikes out what was given back, and checks who lowered a mark and how far.
func (c *Cluster) checkRelease(before *tables, leases []lease.Lease) {
	for _, l := range leases {
		for i, g := range c.grants[l.Worker] {
			if g.token == l.Token {
				c.grants[l.Worker][i].hi = min(g.hi, l.LastUsed)
			}
		}
	}
	for _, was := range before.rows {
		mark := c.DB.row(was.worker).mark
		if mark >= was.mark {
			continue
		}
		byHolder := slices.ContainsFunc(leases, func(l lease.Lease) bool { return l.Worker == was.worker && l.Token == was.holder })
		if used := c.lastUsed(was); !byHolder || mark < max(was.floor, used) {
			c.fail(invariant3, "releasing %+v lowered the mark of %+v, used up to %d, to %d", leases, was, used, mark)
		}
	}
}

// lastUsed returns the millisecond of the last ID that a row's holder is known to have minted.
func (c *Cluster) lastUsed(r row) (ms int64) {
	for _, p := range c.processes {
		for _, h := range p.held {
			if h.worker == r.worker && h.token == r.holder {
				ms = max(ms, h.lastUsed)
			}
		}
	}
	return ms
}
