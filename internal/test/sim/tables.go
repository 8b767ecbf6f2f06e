package sim

import (
	"slices"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/internal/lease"
)

// quickHorizon is Q, in milliseconds.
const quickHorizon = int64(lease.QuickHorizon / 1e6)

// row is a row of the table worker.
type row struct {
	worker      int
	holder      string
	floor, mark int64
	bridging    bool
}

func (r *row) free(now int64) bool { return r.holder == "" || r.mark < now }

// justLapsed is the function has_just_lapsed.
func (r *row) justLapsed(now int64) bool { return r.holder != "" && r.mark > now-3_600_000 }

// tables is all that a commit changes. Times are Unix milliseconds.
type tables struct {
	spaceRow
	version      int   // of the schema
	fenceHorizon int64 // the function of that name, or the horizon before version 3
	counter      int64 // the millisecond of next_id(), once an operator's command has set it
	cutover      cutoverState
	rows         []row // ascending
}

// spaceRow is the row of the table space.
type spaceRow struct {
	identity                         string
	workers                          db.WorkerRange
	incarnation                      int
	horizon                          int64
	fence, droppedUntil, fencedUntil int64
	hasQuick                         bool // quick_fence is set
	quickFence                       int64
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

// heldBy returns the row that a lease still holds, or nil.
func (t *tables) heldBy(l lease.Lease) *row {
	if r := t.row(l.Worker); r != nil && r.holder == l.Token {
		return r
	}
	return nil
}

// couldBeQuick says whether a worker is quick in a space that has quick workers.
func couldBeQuick(worker int) bool { return worker%4 == 3 }

func (t *tables) isQuick(worker int) bool { return t.hasQuick && couldBeQuick(worker) }

func (t *tables) fenceOf(worker int) int64 {
	if t.isQuick(worker) {
		return t.quickFence
	}
	return t.fence
}

// raiseFences raises the ordinary fence and, if there is one, the quick one.
func (t *tables) raiseFences(ordinary, quick int64) {
	if t.fence = max(t.fence, ordinary); t.hasQuick {
		t.quickFence = max(t.quickFence, quick)
	}
}

// spare returns how many workers are free beyond half: of all, or of the quick ones.
func (t *tables) spare(now int64, quickOnly bool) int {
	var all, free int
	for i := range t.rows {
		if r := &t.rows[i]; !quickOnly || t.isQuick(r.worker) {
			if all++; r.free(now) {
				free++
			}
		}
	}
	return free - (all+1)/2
}
