package sim

import (
	"errors"
	"fmt"

	"github.com/pgsnow/pgsnow/db"
)

// cutoverState is what a database's catalog knows of cut-overs.
type cutoverState struct {
	retired   bool
	ticket    string // of the cut-over to this database
	takenOver bool   // that one has finished
	successor string // while retired: the ticket of the only database that may take over
}

// handover is the result of retire.
type handover struct {
	top, quickTop, counterTop int64
	identity                  string
	workers                   db.WorkerRange
}

var errNotAwaited = errors.New("this database no longer awaits that cut-over")

func (m *model) refuseIfRetired() error {
	if m.cutover.retired && m.mistake != retiredStillGrants {
		return fmt.Errorf("%w: simulated", db.ErrRetired)
	}
	return nil
}

func (m *model) awaitCutover(ticket string) { m.cutover.ticket, m.cutover.takenOver = ticket, false }

func (m *model) retire(now int64, successor string) (handover, error) {
	if m.cutover.retired && m.cutover.successor != successor && m.mistake != staleCommandRevives {
		return handover{}, db.ErrRetired
	}
	if m.mistake != retireBeforeFence {
		m.lockSpace(now)
	}
	if !m.cutover.retired {
		m.counterTop(now)
		m.cutover = cutoverState{retired: true, successor: successor}
	}
	h := handover{
		top: max(m.fence, m.droppedUntil), quickTop: max(m.fenceOf(3), m.droppedUntil), counterTop: m.counter,
		identity: m.identity, workers: m.workers,
	}
	for _, r := range m.rows {
		if h.top = max(h.top, r.mark); couldBeQuick(r.worker) {
			h.quickTop = max(h.quickTop, r.mark)
		}
	}
	return h, nil
}

// takeOver starts above a handover or, without one, above all that a database
// which is gone can have reached.
func (m *model) takeOver(now int64, ticket string, from *handover) error {
	if ticket != "" && ticket != m.cutover.ticket {
		return errNotAwaited
	}
	m.lockSpace(now)
	m.cutover = cutoverState{ticket: ticket, takenOver: true}
	h := handover{quickTop: now + m.horizon + m.skew, counterTop: now + m.skew - 1, identity: m.identity, workers: m.workers}
	if from != nil {
		h = *from
	}
	if m.mistake == takeOverIgnoresMarks && from != nil || m.mistake == shortFenceWithoutSource && from == nil {
		h.top, h.quickTop = 0, 0
	}
	m.identity = h.identity
	m.raiseFences(max(h.top, now+m.horizon+m.skew), max(h.quickTop, now+quickHorizon+m.skew))
	err := m.setWorkerRange(now, h.workers)
	m.startQuickWorkers(now)
	m.advanceCounter(now, h.counterTop)
	return err
}

// replicateWorker applies a row that a subscription or a copying tool brings, under the trigger keep_marks.
func (m *model) replicateWorker(from row) {
	r := m.row(from.worker)
	if m.mistake != replicaOverwrites {
		from.mark, from.floor = max(from.mark, r.mark), max(from.floor, r.mark)
	}
	*r = from
}

// replicateSpace is the same under keep_fences. The row must have the same range.
func (m *model) replicateSpace(from tables) {
	own := m.spaceRow
	m.spaceRow = from.spaceRow
	if m.mistake != replicaOverwrites {
		m.hasQuick, m.quickFence = own.hasQuick, own.quickFence
		m.droppedUntil, m.fencedUntil = max(m.droppedUntil, own.droppedUntil), max(m.fencedUntil, own.fencedUntil)
		m.horizon = max(m.horizon, own.horizon)
		m.raiseFences(own.fence, from.fenceOf(3))
	}
}
