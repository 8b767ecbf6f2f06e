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

// checkAcquire holds one call to the invariants, and to the rules for who gets which worker.
func (d *Database) checkAcquire(before *tables, p *Process, req lease.Request, reply lease.Reply) {
	c, now, claims := d.c, reply.Now.UnixMilli(), 0
	for _, a := range reply.Answers {
		if e, counted := eventOf(a.Status); counted {
			c.saw(e)
		}
		if isGrant(a) {
			d.checkGrant(before, now, a)
		}
		switch a.Status {
		case lease.OK:
			if !slices.Contains(req.Renew, lease.Lease{Worker: a.Worker, Token: a.Token}) {
				claims++
				if was := before.row(a.Worker); was.bridging && !was.free(now) {
					c.saw(bridgeTaken)
				}
			}
			if d.isQuick(a.Worker) {
				if c.saw(mainOnQuick); p.FirstRelease {
					c.saw(firstReleaseOnQuick)
				}
			}
		case lease.Moved, lease.Lost:
			if before.heldBy(req.Renew[slices.IndexFunc(req.Renew, func(l lease.Lease) bool { return l.Worker == a.Worker })]) != nil {
				claims-- // the next answer replaces it
			}
		case lease.Full:
			d.checkNoBridgeInTheWay(before, now, req, reply)
		}
	}
	if claims > req.Needed {
		c.saw(extraGranted)
		if spare := d.spare(now, false); spare < 0 && !has(reply, lease.Bridge) {
			c.fail(starve, "extras were granted that leave the free workers %d short of half", -spare)
		}
	}
	if beyond := d.fence - (now + d.horizon + d.skew); d.fence > before.fence && beyond > 0 {
		c.fail(stall, "a new fence stands %d ms beyond the skew allowance from the end of any grant", beyond)
	}
	d.checkNothingFell(before)
}

func eventOf(status lease.Status) (e event, counted bool) {
	switch status {
	case lease.Wait:
		return answeredWait, true
	case lease.Lost:
		return answeredLost, true
	case lease.Full:
		return answeredFull, true
	case lease.Crowded:
		return answeredCrowded, true
	case lease.Clock:
		return answeredClock, true
	case lease.Replaced:
		return answeredReplaced, true
	case lease.Moved:
		return answeredMoved, true
	case lease.Bridge:
		return answeredBridge, true
	case lease.BridgeWait:
		return answeredBridgeWait, true
	case lease.BridgeLost:
		return answeredBridgeLost, true
	case lease.NoBridge:
		return answeredNoBridge, true
	}
	return 0, false
}

// checkNoBridgeInTheWay follows an answer of Full.
func (d *Database) checkNoBridgeInTheWay(before *tables, now int64, req lease.Request, reply lease.Reply) {
	for _, r := range before.rows {
		offered := slices.ContainsFunc(reply.Answers, func(a lease.Answer) bool {
			return a.Worker == r.worker && (a.Status == lease.OK || a.Status == lease.Wait)
		})
		if r.bridging && !r.free(now) && !offered && !names(req.RenewBridges, r.worker) {
			d.c.fail(starve, "a needed claim finds no worker, while worker %d serves as a bridge", r.worker)
		}
	}
}

func (d *Database) checkGrant(before *tables, now int64, a lease.Answer) {
	c := d.c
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
	if a.Hi > now+d.horizonOf(a.Worker) {
		c.fail(invariant2, "worker %d: a grant ends %d ms after now", a.Worker, a.Hi-now)
	}
	if mark, fence := before.row(a.Worker).mark, d.fenceOf(a.Worker); a.Lo < max(mark, fence) {
		c.fail(invariant3, "worker %d: a grant starts after %d, with the mark at %d and the fence at %d", a.Worker, a.Lo, mark, fence)
	}
	for _, standby := range d.history {
		if length := max(standby.horizon, standby.fenceHorizon); a.Hi > now+length {
			c.fail(invariant7, "worker %d: a grant ends %d ms after now, and a standby would fence off %d", a.Worker, a.Hi-now, length)
		}
	}
	if d.cutover.retired {
		c.fail(invariant6, "%s is retired, and grants on worker %d", d.name, a.Worker)
	}
}

// checkTakeOver follows a take-over. By invariant 3 it is enough to look at the fences.
func (d *Database) checkTakeOver() {
	for worker := range d.c.Layout.MaxWorker() + 1 {
		for _, g := range d.c.grants[worker] {
			if g.hi > g.lo && g.hi > d.fenceOf(worker) && d.row(worker) != nil {
				d.c.fail(invariant6, "%s takes over with worker %d fenced at %d, and (%d, %d] was granted", d.name, worker, d.fenceOf(worker), g.lo, g.hi)
			}
		}
	}
}

// checkNothingFell follows every transaction but a release.
func (d *Database) checkNothingFell(before *tables) {
	c := d.c
	if before.hasQuick && !d.hasQuick {
		c.fail(invariant5, "the quick workers turned ordinary")
	}
	for _, worker := range [...]int{0, 3} { // one of each kind
		if d.fenceOf(worker) < before.fenceOf(worker) {
			c.fail(invariant3, "worker %d: the fence fell from %d to %d", worker, before.fenceOf(worker), d.fenceOf(worker))
		}
	}
	for _, was := range before.rows {
		if r := d.row(was.worker); r != nil && r.mark < was.mark {
			c.fail(invariant3, "worker %d: the mark fell from %d to %d without a release", r.worker, was.mark, r.mark)
		}
	}
}

// checkRelease strikes out what was given back, and checks who lowered a mark and how far.
func (d *Database) checkRelease(before *tables, leases []lease.Lease) {
	c := d.c
	for _, l := range leases {
		for i, g := range c.grants[l.Worker] {
			if g.token == l.Token {
				c.grants[l.Worker][i].hi = min(g.hi, l.LastUsed)
			}
		}
	}
	for _, was := range before.rows {
		mark := d.row(was.worker).mark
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
