package protocol

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/internal/lease"
	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/migrations"
)

func TestFenceCoversRenewals(t *testing.T) {
	s := newSpace(t, 1, time.Hour)
	stale := s.granted(claim)
	s.backUp()
	s.release(stale, stale.Hi)
	lost := s.granted(claim)
	s.exec(restoreSQL)
	follows(t, s.granted(renewal(stale)), lost)
}

func TestSecondFenceCoversTheGrantsAfterTheFirst(t *testing.T) {
	s := newSpace(t, 1, time.Hour)
	s.backUp()
	s.exec(restoreSQL)
	lost := s.granted(claim)
	s.exec(restoreSQL)
	follows(t, s.granted(claim), lost)
}

func TestWaitCommitsTheFence(t *testing.T) {
	s := newSpace(t, 1, time.Hour)
	s.backUp()
	s.exec(restoreSQL)
	if a := s.ask(claim); a.Status != lease.Wait || s.int(`SELECT fence FROM pgsnow.space`) != a.Lo {
		t.Errorf("got %+v; want a wait for a fence that is stored", a)
	}
}

func TestIncarnationIsReadUnderTheLock(t *testing.T) {
	s := newSpace(t, 1, time.Hour)
	s.backUp()
	lost := s.granted(claim)
	var answers []lease.Answer
	must.Eventually(t, "a claim has waited out a restore", func() bool {
		s.exec(`UPDATE pgsnow.space SET incarnation = pgsnow.incarnation(); UPDATE saved_space SET incarnation = pgsnow.incarnation()`)
		return s.behind(restoreSQL, func() (err error) {
			answers, err = s.call(s.store, claim)
			return err
		})
	})
	follows(t, answers[0], lost)
}

func TestMarkSurvivesAClockStepBack(t *testing.T) {
	s := newSpace(t, 1, time.Minute)
	held := s.granted(claim)
	// To the protocol, a mark that moves ahead is a clock that steps back.
	s.exec(`UPDATE pgsnow.worker SET reserved_until = reserved_until + 3600000`)
	a := s.ask(renewal(held))
	if mark := s.int(`SELECT reserved_until FROM pgsnow.worker`); a.Status != lease.Wait || mark != held.Hi+3600000 {
		t.Errorf("the renewal answered %q and lowered the mark by %d ms", a.Status, held.Hi+3600000-mark)
	}
}

func TestIdleHolderLeavesTheMarkAtItsFloor(t *testing.T) {
	s := newSpace(t, 1, time.Hour)
	used := s.granted(claim)
	s.release(used, used.Hi)
	s.release(s.granted(claim), 0)
	follows(t, s.granted(claim), used)
}

func TestLateReleaseMissesTheNextClaim(t *testing.T) {
	s := newSpace(t, 1, time.Hour)
	first := s.granted(claim)
	s.release(first, 0)
	second := s.granted(claim)
	s.release(first, 0)
	if a := s.ask(claim); a.Status != lease.Full {
		t.Errorf("got %+v while %+v is held", a, second)
	}
}

func TestGrowersLeaveHalfFree(t *testing.T) {
	s := newSpace(t, 8, time.Hour)
	first := fmt.Sprintf(`SELECT FROM pgsnow.acquire('%s', 1000, %d, 'first', '{}', '{}', 0, 8)`, s.identity, time.Now().Add(time.Hour).UnixMilli())
	must.Eventually(t, "two have grown at once", func() bool {
		s.exec(`SET LOCAL pgsnow.own_write = on; UPDATE pgsnow.worker SET holder = NULL, reserved_until = 0`)
		return s.behind(first, func() error {
			_, err := s.call(s.store, lease.Request{Extras: 8})
			return err
		})
	})
	if free := s.int(`SELECT count(*) FROM pgsnow.worker_status WHERE NOT held`); free != 4 {
		t.Errorf("%d of 8 workers are free; want half", free)
	}
}

func TestDownWaitsOutTheMarks(t *testing.T) {
	s := newSpace(t, 1, time.Second)
	fence, err := db.Fence(t.Context(), s.pool, "")
	must.OK(t, err)
	time.Sleep(time.Until(fence))
	used := s.granted(claim)
	s.release(used, used.Hi) // nobody holds it, and the fence has passed

	must.Eventually(t, "the space is removed", func() bool {
		err := migrations.Down(t.Context(), s.pool, s.cfg)
		if !errors.Is(err, migrations.ErrInUse) {
			must.OK(t, err)
		}
		return err == nil
	})
	if early := time.Until(time.UnixMilli(used.Hi)); early > 0 {
		t.Errorf("the space was removed %s before its last ID's time", early)
	}
	s.install()
	follows(t, s.granted(claim), used)
}
