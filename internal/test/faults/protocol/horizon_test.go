package protocol

import (
	"errors"
	"testing"
	"time"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/internal/lease"
	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/migrations"
	"github.com/pgsnow/pgsnow/snowflake"
)

const announceAnHour = `SELECT pgsnow.announce_horizon(3600000)`

func (s *space) horizon() time.Duration {
	s.t.Helper()
	return must.Get(db.ReadSpace(s.t.Context(), s.pool, "")).Horizon
}

func TestFenceCoversLongGrantsWhoseHorizonWasLost(t *testing.T) {
	s := newSpace(t, 1, time.Minute)
	s.exec(announceAnHour)
	s.backUp()
	s.exec(`SELECT pgsnow.adopt_horizon(3600000)`)
	lost := s.granted(claim)
	s.exec(restoreSQL + `; UPDATE pgsnow.space SET horizon_ms = (SELECT horizon_ms FROM saved_space)`)

	next := s.ask(claim)
	follows(t, next, lost)
	if wait := time.Duration(next.Lo-next.Hi) * time.Millisecond; wait > s.cfg.Skew {
		t.Errorf("minting stalls for %s", wait)
	}
}

func TestGrantsStayShortUntilTheSecondStep(t *testing.T) {
	s := newSpace(t, 1, time.Minute)
	if _, err := s.pool.Exec(t.Context(), `SELECT pgsnow.adopt_horizon(3600000)`); err == nil {
		t.Error("the second step was taken without the first")
	}
	s.exec(announceAnHour)
	must.Get(db.Fence(t.Context(), s.pool, ""))
	if got := s.horizon(); got != time.Minute {
		t.Errorf("the horizon is %s before any standby was waited for", got)
	}
}

func TestRaisedHorizonStays(t *testing.T) {
	s := newSpace(t, 1, time.Minute)
	must.Get(db.SetHorizon(t.Context(), s.pool, "", time.Hour))
	for _, refused := range []time.Duration{time.Minute, 0, -time.Hour, 25 * time.Hour, time.Hour + time.Microsecond} {
		if _, err := db.SetHorizon(t.Context(), s.pool, "", refused); !errors.Is(err, db.ErrInvalidConfig) {
			t.Errorf("a horizon of %s gave %v", refused, err)
		}
	}
	held := s.granted(claim)
	if lowered := must.Get(db.ResetFence(t.Context(), s.pool, "")); lowered > 0 {
		t.Error("a reset took a live lease for one beyond the horizon")
	}
	// What was written for the old horizon still runs.
	must.OK(t, migrations.Up(t.Context(), s.pool, s.cfg))
	s.exec(must.Get(migrations.UpgradeScript(s.cfg, 1)))

	s.exec(`TRUNCATE pgsnow.space, pgsnow.worker; SELECT pgsnow.initialize()`)
	s.identity = must.Get(db.ReadSpace(t.Context(), s.pool, "")).Identity
	follows(t, s.granted(claim), held)
}

// A subscription brings the row, but not the function that initialize() goes by.
func TestReplicatedHorizonOutlivesTheRows(t *testing.T) {
	s := newSpace(t, 1, time.Minute)
	s.exec(`UPDATE pgsnow.space SET horizon_ms = 3600000`)
	must.Get(db.TakeOver(t.Context(), s.pool, ""))
	s.exec(`TRUNCATE pgsnow.space, pgsnow.worker; SELECT pgsnow.initialize()`)
	if got := s.horizon(); got != time.Hour {
		t.Errorf("the horizon fell back to %s", got)
	}
}

func TestFenceUntilHoldsEveryMinterAndSurvivesAReset(t *testing.T) {
	s := newSpace(t, roomy, time.Minute)
	until := time.Now().Add(8 * time.Hour).Truncate(time.Millisecond)
	must.Get(db.FenceUntil(t.Context(), s.pool, "", until.Add(24*time.Hour))) // a slip
	must.Get(db.FenceUntil(t.Context(), s.pool, "", until))
	must.Get(db.ResetFence(t.Context(), s.pool, ""))
	for _, worker := range []int{0, 3} {
		if a := s.claimAll(worker); a.Status != lease.Wait || a.Lo != until.UnixMilli() {
			t.Errorf("worker %d is not held until %d: %+v", worker, until.UnixMilli(), a)
		}
	}
	if at := snowflake.DefaultLayout().Time(snowflake.ID(s.int(`SELECT pgsnow.next_id()`))); !at.After(until) {
		t.Errorf("next_id() is not held until %s: it minted at %s", until, at)
	}
	if _, err := db.FenceUntil(t.Context(), s.pool, "", until.AddDate(1, 0, 0)); !errors.Is(err, db.ErrInvalidConfig) {
		t.Errorf("a fence for next year gave %v", err)
	}
}
