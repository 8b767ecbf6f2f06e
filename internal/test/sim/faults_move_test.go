package sim

import (
	"time"

	"github.com/pgsnow/pgsnow/db"
)

// Upgrades, restores and cut-overs.

// upgrade goes to version 2 at least.
func (s *schedule) upgrade() { s.upgradeTo(2 + s.rand.IntN(latestSchema-1)) }

func (s *schedule) upgradeTo(version int) {
	if s.DB.version < version {
		s.saw(upgraded)
		s.DB.upgradeTo(version)
	}
}

// loseUpgrade fails over to a standby that has not seen the upgrade, once quick workers may be in use.
func (s *schedule) loseUpgrade() {
	s.upgrade()
	s.Wait(s.between(0, s.Horizon/4))
	s.failOver()
}

// upgradeUnderFence upgrades just after a failover has brought old holders back to life, whose releases arrive again.
func (s *schedule) upgradeUnderFence() {
	s.echo = true
	for _, v := range s.services {
		s.closeService(v)
	}
	s.Wait(s.Horizon / 8)
	s.failOver()
	s.fence()
	s.upgrade()
}

// loseRangeChange fails over to a standby that has not seen the range narrow.
func (s *schedule) loseRangeChange() {
	if r := s.DB.workers; r.Last-r.First > 2 {
		s.saw(rangeChange)
		s.DB.SetWorkerRange(db.WorkerRange{First: r.First, Last: r.Last - 1})
	}
	s.Wait(s.between(0, s.Horizon/4))
	s.failOver()
}

// staleCopy returns a copy of the database that has since fallen behind. It may have been upgraded.
func (s *schedule) staleCopy(step time.Duration) *Database {
	clone := s.DB.Copy(step)
	if clone.version == 1 && s.oneIn(2) {
		clone.Upgrade()
	}
	s.Wait(s.between(0, s.Horizon))
	return clone
}

// moveEndpoint sends new connections to another database.
func (s *schedule) moveEndpoint(to *Database) {
	s.logf("operator: the endpoint moves to %s", to.name)
	s.DB, s.fastest = to, max(s.fastest, to.clockError)
	if s.oneIn(2) {
		s.closeOne()
	}
}

// restoreCopy puts a copy in the database's place with no command at all.
func (s *schedule) restoreCopy() {
	s.saw(restored)
	clone := s.staleCopy(s.between(-s.Skew, s.Skew))
	s.DB.Stop()
	clone.SetClockError(clone.clockError)
	s.moveEndpoint(clone)
}

// swapCopyInAndOut has a restored copy stand in for a while, by renaming both.
func (s *schedule) swapCopyInAndOut() {
	s.upgradeTo(3)
	original := s.DB
	original.replicate()
	s.restoreCopy()
	s.Wait(s.between(0, s.Horizon))
	s.saw(swappedBack)
	s.DB.Stop()
	original.swapIn()
	s.moveEndpoint(original)
}

// restoreToBeforeAFastClock forgets the grants of a clock that was ahead, and has since been corrected.
// The copy's clock is then right, and so beyond the protocol's limit: the operator must fence by hand.
func (s *schedule) restoreToBeforeAFastClock() {
	s.upgradeTo(3)
	s.saw(fencedUntil)
	clone := s.DB.Copy(0)
	s.DB.SetClockError(s.DB.clockError + s.between(s.Skew, 3*s.Horizon/2))
	s.fastest = max(s.fastest, s.DB.clockError)
	s.Wait(s.between(0, s.Horizon/2))
	s.DB.Stop()
	clone.fenceUntilChecked(s.lastGrant + s.DB.horizon)
	s.moveEndpoint(clone)
}

// longerHorizon is the next one to ask for. It stays short enough for a schedule to outlast it.
func (s *schedule) longerHorizon() time.Duration {
	s.raisedTo = max(s.raisedTo, s.between(s.Horizon, 3*s.Horizon).Truncate(time.Millisecond))
	return s.raisedTo
}

// raiseHorizon runs set-horizon, which a kill or a failover may meet between any two steps.
func (s *schedule) raiseHorizon() {
	s.upgradeTo(3)
	raised := s.DB.SetHorizon(s.longerHorizon(), func() bool {
		if s.Wait(s.between(0, s.Horizon/4)); s.oneIn(4) {
			s.failOver()
		}
		return !s.oneIn(8)
	})
	if raised {
		s.saw(horizonRaised)
	} else {
		s.saw(raiseCutShort)
	}
	if s.oneIn(2) {
		s.Wait(s.between(0, s.Horizon/4))
		s.failOver()
	}
}

// restoreToBeforeARaise follows the manual: set-horizon again and then fence, before any provider comes.
func (s *schedule) restoreToBeforeARaise() {
	s.upgradeTo(3)
	clone, horizon, uninterrupted := s.DB.Copy(0), s.longerHorizon(), func() bool { return true }
	s.DB.SetHorizon(horizon, uninterrupted)
	s.Wait(s.between(0, s.Horizon/2))
	s.DB.Stop()
	clone.keepWithinSkew()
	clone.SetHorizon(horizon, uninterrupted)
	clone.Fence()
	clone.replicate()
	s.moveEndpoint(clone)
}

// replaceByUsedCopy restores a copy that spent its own fence early, and so needs the operator's word.
func (s *schedule) replaceByUsedCopy() {
	clone := s.DB.Copy(s.between(-s.Skew, s.Skew))
	clone.Upgrade()
	clone.Fence()
	s.Wait(s.between(0, 2*s.Horizon))
	s.DB.Stop()
	if s.oneIn(2) {
		s.saw(takenOverAlone)
		clone.TakeOver()
	} else {
		clone.keepWithinSkew()
		clone.Fence()
		clone.replicate()
	}
	s.moveEndpoint(clone)
}

// cutOverToCopy needs no agreement between the two clocks.
func (s *schedule) cutOverToCopy() {
	s.upgrade()
	s.move(s.staleCopy(s.between(-3*s.Horizon/2, s.Horizon/2)))
}

// cutOverAfterFailover retires a database that has yet to fence off the grants that it forgot.
func (s *schedule) cutOverAfterFailover() {
	s.upgrade()
	clone := s.staleCopy(-s.between(0, s.Horizon))
	s.failOver()
	s.move(clone)
}

func (s *schedule) goBack() {
	if len(s.moves) == 0 {
		s.cutOverToCopy()
		s.Wait(s.between(0, s.Horizon))
	}
	if to := s.moves[s.rand.IntN(len(s.moves))].from; to != s.DB && !to.gone {
		s.saw(wentBack)
		s.move(to)
	}
}

// move runs the command, perhaps twice, and then moves the endpoint.
func (s *schedule) move(to *Database) {
	s.saw(cutOver)
	from := s.DB
	lagging := from.clone()
	if s.oneIn(4) {
		s.saw(cutOverKilled)
		s.cutOver(from, to, true)
		s.Wait(s.between(0, s.Horizon/2))
	}
	if !s.CutOver(from, to) {
		s.fail(misuse, "the cut-over from %s to %s is refused", from.name, to.name)
	}
	s.moves = append(s.moves, move{from, to})
	if s.oneIn(2) {
		s.Wait(s.between(0, s.Horizon/2))
	}
	s.moveEndpoint(to)
	if s.oneIn(3) {
		s.saw(lateRows)
		s.Wait(s.between(0, s.Horizon))
		to.applyLate(lagging, s.oneIn(2))
	}
}

// staleCommand runs the command of an earlier move again, and sends a service to the database that it names.
func (s *schedule) staleCommand() {
	for len(s.moves) < 2 {
		s.cutOverToCopy()
	}
	m := s.moves[s.rand.IntN(len(s.moves))]
	if !m.from.cutover.retired || m.from.gone || m.to.gone { // that is a new move, or reaches nobody
		return
	}
	s.saw(staleCutOver)
	s.CutOver(m.from, m.to)
	s.anyService().process.link.db = m.to
}
