package sim

import (
	"slices"
	"time"

	"github.com/pgsnow/pgsnow/internal/lease"
)

// acquisition is one call of acquire_leases.
type acquisition struct {
	*model
	now     int64
	caller  string
	req     lease.Request
	answers []lease.Answer
}

func (a *acquisition) answer(answer lease.Answer) { a.answers = append(a.answers, answer) }

// acquire is acquire_leases. On schema 1, or for the library of v0.1, it
// is the function acquire, with the answers about bridges that the store makes up.
func (m *model) acquire(clock time.Time, caller string, req lease.Request, firstRelease bool) (lease.Reply, error) {
	a := acquisition{model: m, now: clock.UnixMilli(), caller: caller, req: req}
	switch err := m.refuseIfRetired(); {
	case err != nil && m.mistake == retiredAsStatus:
		a.answer(lease.Answer{Status: "retired"})
	case err != nil:
		return lease.Reply{}, err
	case req.Identity != m.identity:
		a.answer(lease.Answer{Status: lease.Replaced})
	case a.now > req.NotAfter && m.mistake != noClockGuard:
		a.answer(lease.Answer{Status: lease.Clock})
	default:
		m.fenceNewIncarnation(a.now)
		if firstRelease || m.version < 2 {
			a.req.RenewBridges, a.req.BridgesWanted = nil, 0
			for _, l := range req.RenewBridges {
				a.answer(lease.Answer{Status: lease.BridgeLost, Worker: l.Worker})
			}
		}
		a.renewLeases(firstRelease)
		a.claimWorkers(a.allowedExtras())
		a.keepBridges()
		if req.BridgesWanted > a.req.BridgesWanted {
			a.answer(lease.Answer{Status: lease.NoBridge})
		}
	}
	return lease.Reply{Now: clock, Answers: a.answers}, nil
}

func (a *acquisition) renewLeases(firstRelease bool) {
	for _, l := range a.req.Renew {
		r := a.heldBy(l)
		if r == nil {
			a.answer(lease.Answer{Status: lease.Lost, Worker: l.Worker})
			continue
		}
		var ordinary []int
		if a.isQuick(r.worker) && a.fence < a.now+a.horizon && a.mistake != mainStaysOnQuick {
			ordinary = a.best(func(o *row) (int64, bool) {
				var rank int64
				if a.version >= 3 && o.justLapsed(a.now) {
					rank = 1
				}
				return rank, !a.isQuick(o.worker) && o.mark < a.now && !names(a.req.Renew, o.worker)
			})
		}
		if len(ordinary) == 0 {
			a.answer(a.grant(r, a.now, ""))
			continue
		}
		if r.holder = ""; a.version >= 3 {
			r.floor = max(r.floor, r.mark) // the trigger keep_marks sees this write
		}
		status := lease.Moved
		if firstRelease {
			status = lease.Lost
		}
		a.answer(lease.Answer{Status: status, Worker: r.worker})
		a.answer(a.claim(ordinary, false))
	}
}

func (a *acquisition) allowedExtras() int {
	if a.req.Extras == 0 && len(a.req.Renew) <= 1 && a.mistake != countBeforeAcquire {
		return 0
	}
	spare := a.spare(a.now, false)
	if a.mistake == countBeforeAcquire {
		spare, a.lastSpare[a.caller] = a.lastSpare[a.caller], spare
	}
	if spare < 0 && (a.req.Extras > 0 || len(a.req.Renew) > 1) {
		a.answer(lease.Answer{Status: lease.Crowded})
	}
	if a.fence >= a.now {
		return 0
	}
	return max(0, min(a.req.Extras, spare-a.req.Needed))
}

// claimWorkers takes ordinary workers first. Only a needed claim goes on to the
// quick ones, and then to those of others' bridges.
func (a *acquisition) claimWorkers(extras int) {
	taken := slices.Clone(a.req.RenewBridges)
	claimed := 0
	claimUpTo := func(n int, rank func(*row) (int64, bool)) {
		for ; claimed < n; claimed++ {
			tied := a.best(func(r *row) (int64, bool) {
				n, ok := rank(r)
				return n, ok && !names(taken, r.worker)
			})
			if len(tied) == 0 {
				return
			}
			answer := a.claim(tied, false)
			a.answer(answer)
			taken = append(taken, lease.Lease{Worker: answer.Worker})
		}
	}
	claimUpTo(a.req.Needed+extras, func(r *row) (int64, bool) { return a.rankFree(r, false) })
	claimUpTo(a.req.Needed, func(r *row) (int64, bool) { return a.rankFree(r, true) })
	if a.mistake != bridgesKeepOthersOut {
		claimUpTo(a.req.Needed, func(r *row) (int64, bool) { return r.mark, r.bridging && !r.free(a.now) })
	}
	if claimed < a.req.Needed {
		first := a.rows[0].mark
		for _, r := range a.rows {
			first = min(first, r.mark)
		}
		a.answer(lease.Answer{Status: lease.Full, Lo: first})
	}
}

func (a *acquisition) keepBridges() {
	var grants []lease.Answer
	for _, l := range a.req.RenewBridges {
		if r := a.heldBy(l); r != nil {
			grants = append(grants, a.grant(r, a.now, ""))
		} else {
			a.answer(lease.Answer{Status: lease.BridgeLost, Worker: l.Worker})
		}
	}
	taken := slices.Clone(a.req.RenewBridges)
	for range a.allowedBridges(len(grants)) {
		tied := a.best(func(r *row) (int64, bool) {
			n, ok := a.rankFree(r, true)
			return n, ok && !names(taken, r.worker)
		})
		if len(tied) > 0 {
			answer := a.claim(tied, true)
			grants, taken = append(grants, answer), append(taken, lease.Lease{Worker: answer.Worker})
		}
	}
	if len(grants) == 0 && a.req.BridgesWanted > 0 {
		a.answer(lease.Answer{Status: lease.NoBridge})
	}
	for _, g := range grants {
		if g.Status == lease.OK {
			g.Status = lease.Bridge
		} else {
			g.Status = lease.BridgeWait
		}
		a.answer(g)
	}
}

// allowedBridges lets a first bridge take any free quick worker, and further
// ones come out of the free half.
func (a *acquisition) allowedBridges(held int) int {
	onQuick := func(main lease.Answer) bool {
		return (main.Status == lease.OK || main.Status == lease.Wait) && a.isQuick(main.Worker)
	}
	if a.req.BridgesWanted == 0 || slices.ContainsFunc(a.answers, onQuick) {
		return 0
	}
	return min(a.req.BridgesWanted, max(0, 1-held, a.spare(a.now, true)))
}

// rankFree admits the free workers of one kind, and ranks them for a claim.
func (a *acquisition) rankFree(r *row, quick bool) (rank int64, ok bool) {
	ok = r.free(a.now) && a.isQuick(r.worker) == quick
	if a.version < 2 {
		return r.mark, ok
	}
	rank = 2 * max(r.mark, a.now-1)
	if a.version == 2 && r.holder != "" && a.fence >= a.now || a.version >= 3 && r.justLapsed(a.now) {
		rank++
	}
	return rank, ok
}

// best returns the workers that share the lowest rank among those admitted.
func (a *acquisition) best(rank func(*row) (rank int64, admitted bool)) (tied []int) {
	var lowest int64
	for i := range a.rows {
		switch n, ok := rank(&a.rows[i]); {
		case !ok:
		case len(tied) == 0 || n < lowest:
			tied, lowest = append(tied[:0], a.rows[i].worker), n
		case n == lowest:
			tied = append(tied, a.rows[i].worker)
		}
	}
	return tied
}

// claim claims one of the tied workers, if it can be granted.
func (a *acquisition) claim(tied []int, bridging bool) lease.Answer {
	worker, token := a.choose(tied)
	if a.mistake == tokenPerProcess {
		token = a.caller
	}
	r := a.row(worker)
	answer := a.grant(r, a.now, token)
	if answer.Status == lease.OK {
		r.bridging = bridging
	}
	return answer
}

func names(leases []lease.Lease, worker int) bool {
	return slices.ContainsFunc(leases, func(l lease.Lease) bool { return l.Worker == worker })
}
