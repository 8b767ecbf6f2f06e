package sim

import (
	"slices"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/internal/lease"
)

// model is the SQL functions of the same names, each as one atomic step. Those
// for providers are in model_acquire.go, and the cut-over's in model_cutover.go.
type model struct {
	tables
	skew           int64
	fewestForQuick int // quick workers start only among so many
	server         int // the present incarnation
	// choose picks one of the workers that tie for a claim, and a fresh token.
	choose func(tied []int) (worker int, token string)

	mistake   mistake
	lastSpare map[string]int // for countBeforeAcquire: what each caller saw last
	uptime    int64          // for fenceFromServerStart: how long the server ran as a standby
}

func (m *model) install(now int64, identity string, workers db.WorkerRange, version int) {
	m.tables = tables{spaceRow: spaceRow{identity: identity, workers: workers, incarnation: m.server, horizon: m.horizon}, version: 1, fenceHorizon: m.horizon}
	for w := workers.First; w < workers.Last; w++ {
		m.rows = append(m.rows, row{worker: w, mark: now - 1})
	}
	for m.version < version {
		m.upgrade(now)
	}
}

// upgrade is the next migration. That to version 3 changes no row.
func (m *model) upgrade(now int64) {
	if m.version++; m.version == 3 {
		return
	}
	if m.mistake == upgradeFencesFirst {
		m.fenceNewIncarnation(now)
	}
	m.startQuickWorkers(now)
}

func (m *model) startQuickWorkers(now int64) {
	if m.version < 2 || m.hasQuick || m.incarnation != m.server ||
		len(m.rows) < m.fewestForQuick || m.horizon < 2*quickHorizon || m.spare(now, false) < 0 {
		return
	}
	m.hasQuick, m.quickFence = true, m.fence
	if m.mistake == liftMarksAtUpgrade {
		m.quickFence = 0
		for i := range m.rows {
			if r := &m.rows[i]; m.isQuick(r.worker) {
				r.mark = max(r.mark, m.fence)
			}
		}
	}
}

func (m *model) fenceNewIncarnation(now int64) {
	if m.incarnation == m.server {
		return
	}
	m.incarnation = m.server
	from := now
	if m.mistake == fenceFromServerStart {
		from -= m.uptime
	}
	length := max(m.horizon, m.fenceHorizon)
	if m.mistake == fenceIgnoresAnnouncement {
		length = m.horizon
	}
	if m.mistake != fenceLeavesRaisePending {
		m.horizon = length
	}
	if m.mistake != noFence {
		m.raiseFences(from+length+m.skew, from+quickHorizon+m.skew)
	}
	m.startQuickWorkers(now)
}

func (m *model) lockSpace(now int64) {
	m.fenceNewIncarnation(now)
	m.fenceHorizon = max(m.fenceHorizon, m.horizon)
}

func (m *model) announceHorizon(now, length int64) (accepted bool) {
	if m.version < 3 || length < m.horizon || m.incarnation != m.server && length < m.fenceHorizon {
		return false
	}
	m.lockSpace(now)
	m.fenceHorizon = max(m.fenceHorizon, length)
	return true
}

func (m *model) adoptHorizon(now, length int64) (accepted bool) {
	if m.version < 3 || length > max(m.fenceHorizon, m.horizon) && m.mistake != adoptUnannounced {
		return false
	}
	m.lockSpace(now)
	m.horizon = max(m.horizon, length)
	return true
}

func (m *model) horizonOf(worker int) int64 {
	if m.isQuick(worker) {
		return quickHorizon
	}
	return m.horizon
}

// grant grants the next range on a worker: to its holder, or to a claim with this token.
func (m *model) grant(r *row, now int64, token string) lease.Answer {
	lo, hi := max(r.mark, m.fenceOf(r.worker), now-1), now+m.horizonOf(r.worker)
	switch {
	case m.mistake == fenceClaimsOnly && token == "", m.mistake == liveRangeSkipsFence && token == "" && r.mark >= now:
		lo = max(r.mark, now-1)
	case m.mistake == horizonPastFence:
		hi = max(now, m.fenceOf(r.worker)) + m.horizonOf(r.worker)
	case m.mistake == quickWithFullHorizon:
		hi = now + m.horizon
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

func (m *model) release(leases []lease.Lease) error {
	if err := m.refuseIfRetired(); err != nil {
		return err
	}
	for _, l := range leases {
		if r := m.heldBy(l); r != nil {
			floor := r.floor
			if m.mistake == noFloor {
				floor = 0
			}
			r.holder, r.mark = "", min(r.mark, max(floor, l.LastUsed))
		}
	}
	return nil
}

// raiseFence is the function fence.
func (m *model) raiseFence(now int64) {
	m.lockSpace(now)
	quickReach := m.horizon // the other history may have no quick workers
	if m.mistake == shortOperatorFence {
		quickReach = quickHorizon
	}
	m.raiseFences(now+m.horizon+m.skew, now+quickReach+m.skew)
	m.startQuickWorkers(now)
	m.advanceCounter(now, now+m.skew-1)
}

func (m *model) fenceUntil(now, until int64) error {
	if err := m.refuseIfRetired(); err != nil {
		return err
	}
	m.raiseFence(now)
	if m.fencedUntil = until; m.mistake == untilSparesQuickWorkers {
		m.raiseFences(until, 0)
	} else {
		m.raiseFences(until, until)
	}
	m.advanceCounter(now, until)
	return nil
}

// counterTop closes a counter that is a second behind. Nothing in the model sets it below its floor.
func (m *model) counterTop(now int64) int64 {
	if m.version >= 3 && m.counter <= now-1000 {
		m.counter = now
	}
	return m.counter
}

func (m *model) advanceCounter(now, past int64) {
	if m.version >= 2 && !m.cutover.retired {
		m.counter = max(m.counterTop(now), past+1)
	}
}

func (m *model) resetFence(now int64) (lowered int) {
	m.lockSpace(now)
	lowest := max(now-1, m.fencedUntil)
	m.fence, m.quickFence = min(m.fence, lowest), min(m.quickFence, lowest)
	m.droppedUntil = min(m.droppedUntil, now+m.horizon)
	for i := range m.rows {
		if r := &m.rows[i]; r.mark > now+m.horizon {
			r.holder, r.mark = "", now-1
			lowered++
		}
	}
	return lowered
}

func (m *model) setWorkerRange(now int64, workers db.WorkerRange) error {
	if err := m.refuseIfRetired(); err != nil {
		return err
	}
	m.lockSpace(now)
	for _, r := range m.rows {
		if r.worker < workers.First || r.worker >= workers.Last {
			m.droppedUntil = max(m.droppedUntil, r.mark)
		}
	}
	moved := workers.Last != m.workers.Last
	if moved {
		m.droppedUntil = max(m.droppedUntil, m.counterTop(now))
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
	if m.mistake == narrowRangeEndsQuick && len(rows) < len(m.rows) {
		m.hasQuick, m.quickFence = false, 0
	}
	m.workers, m.rows = workers, rows
	return nil
}

// removable says whether Down would succeed. Either way a fence that is due commits.
func (m *model) removable(now int64) bool {
	m.lockSpace(now)
	if m.mistake == downWaitsForHolders {
		return !slices.ContainsFunc(m.rows, func(r row) bool { return !r.free(now) })
	}
	return max(m.fence, m.droppedUntil, m.counter) < now &&
		!slices.ContainsFunc(m.rows, func(r row) bool { return r.mark >= now })
}
