package protocol

import (
	"testing"
	"time"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/internal/lease"
	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
	"github.com/pgsnow/pgsnow/migrations"
)

// roomy is the fewest workers of a space with quick workers.
const roomy = 16

func isQuick(worker int) bool { return worker%4 == 3 }

// claimAll claims every free worker, and returns the answer for one of them: a grant, or the wait for one.
func (s *space) claimAll(worker int) lease.Answer {
	s.t.Helper()
	answers, err := s.call(s.store, lease.Request{Needed: roomy})
	must.OK(s.t, err)
	for _, a := range answers {
		if a.Worker == worker && (a.Status == lease.OK || a.Status == lease.Wait) {
			return a
		}
	}
	s.t.Fatalf("worker %d is not among %+v", worker, answers)
	return lease.Answer{}
}

func (s *space) upgrade() {
	s.t.Helper()
	must.OK(s.t, migrations.Upgrade(s.t.Context(), s.pool, migrations.Config{}))
}

func (s *space) expectQuickWorkers() {
	s.t.Helper()
	if !must.Get(db.ReadSpace(s.t.Context(), s.pool, "")).QuickWorkers {
		s.t.Fatal("the quick workers have not started")
	}
}

func TestQuickFenceCoversALostQuickGrant(t *testing.T) {
	s := newSpace(t, roomy, time.Hour)
	s.expectQuickWorkers()
	s.backUp()
	lost := s.claimAll(3)
	s.exec(restoreSQL)
	next := s.claimAll(3)
	follows(t, next, lost)
	if wait := time.Until(time.UnixMilli(next.Lo)); wait > time.Second+s.cfg.Skew {
		t.Errorf("the quick worker starts only in %s", wait)
	}
}

// The history that the operator fences off may be one without quick workers.
func TestOperatorsFenceCoversALongGrantOnAQuickWorker(t *testing.T) {
	pgtest.Full(t)
	elsewhere := newReleasedSpace(t, roomy, time.Hour)
	s := spaceOf(t, roomy, time.Hour)
	s.install()
	lost := elsewhere.claimAll(3)
	must.Get(db.Fence(t.Context(), s.pool, ""))
	follows(t, s.claimAll(3), lost)
}

func TestLateReleaseLeavesTheQuickFenceStanding(t *testing.T) {
	pgtest.Full(t)
	s := newReleasedSpace(t, roomy, time.Hour)
	stale := s.claimAll(3)
	s.exec(`UPDATE pgsnow.worker SET holder = NULL, reserved_until = floor WHERE worker <> 3`)
	s.backUp()
	s.release(stale, stale.Lo+1)
	lost := s.claimAll(3)
	s.exec(restoreSQL)
	s.ask(claim) // raises the fence
	s.upgrade()
	s.expectQuickWorkers()
	s.release(stale, stale.Lo+1) // the same message again
	follows(t, s.claimAll(3), lost)
}

func TestQuickWorkerStaysQuickInANarrowerRange(t *testing.T) {
	s := newSpace(t, roomy, time.Hour)
	s.backUp()
	must.OK(t, db.SetWorkerRange(t.Context(), s.pool, "", db.WorkerRange{First: 8, Last: roomy}))
	lost := s.claimAll(11)
	s.exec(restoreSQL + `; UPDATE pgsnow.space SET (first_worker, quick_fence) = (SELECT first_worker, quick_fence FROM saved_space)`)
	follows(t, s.claimAll(11), lost)
}

// A copy is restored and upgraded while the original still grants, and takes its place later.
func TestUpgradeLeavesARestoredCopysFenceForLater(t *testing.T) {
	pgtest.Full(t)
	original := newReleasedSpace(t, roomy, time.Hour)
	restored := spaceOf(t, roomy, time.Hour)
	restored.installReleased()
	restored.backUp()
	restored.exec(restoreSQL)
	restored.upgrade()
	time.Sleep(2 * restored.cfg.Skew)
	last := original.claimAll(3)
	follows(t, restored.claimAll(3), last)
}

// A quick worker's range ends within a second, and v0.1 has no bridge to ride out an outage.
func TestReleasedLibraryIsMovedOffAQuickWorker(t *testing.T) {
	pgtest.Full(t)
	s := newReleasedSpace(t, roomy, time.Hour)
	held := s.claimAll(3)
	s.exec(`UPDATE pgsnow.worker SET holder = NULL, reserved_until = floor WHERE worker <> 3`)
	s.upgrade()
	s.expectQuickWorkers()

	var worker int
	var lasts time.Duration
	must.OK(t, s.pool.QueryRow(t.Context(), `
		SELECT coalesce(max(worker), 3), coalesce(max(hi - lo), 0) * interval '1 ms'
		  FROM pgsnow.acquire($1, 1, pgsnow.now_ms() + 3600000, 'released', ARRAY[3], ARRAY[$2::uuid], 0, 0) WHERE status = 'ok'`,
		s.identity, held.Token).Scan(&worker, &lasts))
	if isQuick(worker) || lasts < time.Hour {
		t.Errorf("the renewal left it on worker %d, with a range of %s", worker, lasts)
	}
}
