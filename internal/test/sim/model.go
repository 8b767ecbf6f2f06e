package sim

import (
	"slices"
	"time"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/internal/lease"
)

// mistake is a known way to get the store wrong. Tests put each back, to show
// that the simulation would notice.
type mistake uint8

const (
	noMistake mistake = iota
	fenceClaimsOnly
	horizonPastFence
	assignWhenEmpty
	noFloor
	tokenPerProcess
	trustUncommitted
	asynchronousCommit
	noFence
	incarnationBeforeLock
	waitRollsBack
	downWaitsForHolders
	countBeforeAcquire
	noClockGuard
	addedWorkerStartsNow
)

// row is a row of the table worker.
type row struct {
	worker      int
	holder      string
	floor, mark int64
}

func (r *row) free(now int64) bool { return r.holder == "" || r.mark < now }

// tables is all that a commit changes. Times are Unix milliseconds.
type tables struct {
	identity            string
	workers             db.WorkerRange
	incarnation         int
	fence, droppedUntil int64
	counter             int64 // the millisecond of next_id(), once a range change has set it
	rows                []row // ascending
}

func (t tables) clone() tables {
	t.rows = slices.Clone(t.rows)
	return t
}

func (t *tables) row(worker int) *row {
	if i := worker - t.workers.First; i >= 0 && i < len(t.rows) {
		return &t.rows[i]
	}
	return nil
}

// spare returns how many workers are free beyond half of all.
func (t *tables) spare(now int64) int {
	spare := -(len(t.rows) + 1) / 2
	for i := range t.rows {
		if t.rows[i].free(now) {
			spare++
		}
	}
	return spare
}

// model is the SQL functions of the same names, each as one atomic step.
type model struct {
	tables
	horizon, skew int64
	server        int // the present incarnation
	// choose picks one of the workers that tie for a claim, and a fresh token.
	choose func(tied []int) (worker int, token string)

	mistake   mistake
	lastSpare map[string]int // for countBeforeAcquire: what each caller saw last
}

func (m *model) install(now int64, identity string, workers db.WorkerRange) {
	m.tables = tables{identity: identity, workers: workers, incarnation: m.server}
	for w := workers.First; w < workers.Last; w++ {
		m.rows = append(m.rows, row{worker: w, mark: now - 1})
	}
}

func (m *model) fenceNewIncarnation(now int64) {
	if m.incarnation != m.server && m.mistake != noFence {
		m.fence = max(m.fence, now+m.horizon+m.skew)
	}
	m.incarnation = m.server
}

func (m *model) acquire(clock time.Time, caller string, req lease.Request) lease.Reply {
	now := clock.UnixMilli()
	reply := lease.Reply{Now: clock}
	answer := func(a lease.Answer) { reply.Answers = append(reply.Answers, a) }
	switch {
	case req.Identity != m.identity:
		answer(lease.Answer{Status: lease.Replaced})
		return reply
	case now > req.NotAfter && m.mistake != noClockGuard:
		answer(lease.Answer{Status: lease.Clock})
		return reply
	}
	m.fenceNewIncarnation(now)

	for _, l := range req.Renew {
		if r := m.row(l.Worker); r != nil && r.holder == l.Token {
			answer(m.grant(r, now, ""))
		} else {
			answer(lease.Answer{Status: lease.Lost, Worker: l.Worker})
		}
	}

	spare := m.spare(now)
	if m.mistake == countBeforeAcquire {
		spare, m.lastSpare[caller] = m.lastSpare[caller], spare
	}
	if spare < 0 && (req.Extras > 0 || len(req.Renew) > 1) {
		answer(lease.Answer{Status: lease.Crowded})
	}
	extras := max(0, min(req.Extras, spare-req.Needed))
	if m.fence >= now {
		extras = 0
	}

	var claimed []int
	for len(claimed) < req.Needed+extras {
		tied := m.lowestFree(now, claimed)
		if len(tied) == 0 {
			break
		}
		worker, token := m.choose(tied)
		if m.mistake == tokenPerProcess {
			token = caller
		}
		answer(m.grant(m.row(worker), now, token))
		claimed = append(claimed, worker)
	}
	if len(claimed) < req.Needed {
		first := m.rows[0].mark
		for _, r := range m.rows {
			first = min(first, r.mark)
		}
		answer(lease.Answer{Status: lease.Full, Lo: first})
	}
	return reply
}

// lowestFree returns the free workers that share the lowest mark.
func (m *model) lowestFree(now int64, except []int) (tied []int) {
	var lowest int64
	for _, r := range m.rows {
		switch {
		case !r.free(now) || slices.Contains(except, r.worker):
		case len(tied) == 0 || r.mark < lowest:
			tied, lowest = append(tied[:0], r.worker), r.mark
		case r.mark == lowest:
			tied = append(tied, r.worker)
		}
	}
	return tied
}

// grant grants the next range on a worker: to its holder, or to a claim with this token.
func (m *model) grant(r *row, now int64, token string) lease.Answer {
	lo, hi := max(r.mark, m.fence, now-1), now+m.horizon
	switch {
	case m.mistake == fenceClaimsOnly && token == "":
		lo = max(r.mark, now-1)
	case m.mistake == horizonPastFence:
		hi = max(now, m.fence) + m.horizon
	case m.mistake == assignWhenEmpty:
		r.mark = hi
	}
	if hi <= lo {
		return lease.Answer{Status: lease.Wait, Worker: r.worker, Lo: lo, Hi: hi}
	}
	if token != "" {
		r.holder, r.floor = token, lo
	}
	r.mark = hi
	return lease.Answer{Status: lease.OK, Worker: r.worker, Token: r.holder, Lo: lo, Hi: hi}
}

func (m *model) release(leases []lease.Lease) {
	for _, l := range leases {
		if r := m.row(l.Worker); r != nil && r.holder == l.Token {
			floor := r.floor
			if m.mistake == noFloor {
				floor = 0
			}
			r.holder, r.mark = "", min(r.mark, max(floor, l.LastUsed))
		}
	}
}

func (m *model) raiseFence(now int64) {
	m.fenceNewIncarnation(now)
	m.fence = max(m.fence, now+m.horizon+m.skew)
}

func (m *model) resetFence(now int64) (lowered int) {
	m.fenceNewIncarnation(now)
	m.fence, m.droppedUntil = min(m.fence, now-1), min(m.droppedUntil, now+m.horizon)
	for i := range m.rows {
		if r := &m.rows[i]; r.mark > now+m.horizon {
			r.holder, r.mark = "", now-1
			lowered++
		}
	}
	return lowered
}

func (m *model) setWorkerRange(now int64, workers db.WorkerRange) {
	m.fenceNewIncarnation(now)
	for _, r := range m.rows {
		if r.worker < workers.First || r.worker >= workers.Last {
			m.droppedUntil = max(m.droppedUntil, r.mark)
		}
	}
	moved := workers.Last != m.workers.Last
	if moved {
		m.droppedUntil = max(m.droppedUntil, m.counter)
	}
	start := max(now+m.horizon+m.skew, m.fence, m.droppedUntil)
	if moved {
		m.counter = start
	}
	if m.mistake == addedWorkerStartsNow {
		start = now - 1
	}
	var rows []row
	for w := workers.First; w < workers.Last; w++ {
		if r := m.row(w); r != nil {
			rows = append(rows, *r)
		} else {
			rows = append(rows, row{worker: w, mark: start})
		}
	}
	m.workers, m.rows = workers, rows
}

// removable says whether Down would succeed. Either way a fence that is due commits.
func (m *model) removable(now int64) bool {
	m.fenceNewIncarnation(now)
	if m.mistake == downWaitsForHolders {
		return !slices.ContainsFunc(m.rows, func(r row) bool { return !r.free(now) })
	}
	return max(m.fence, m.droppedUntil, m.counter) < now &&
		!slices.ContainsFunc(m.rows, func(r row) bool { return r.mark >= now })
}
