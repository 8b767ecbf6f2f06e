package sim

import (
	"time"

	"github.com/pgsnow/pgsnow/db"
)

// Upgrades, restores and cut-overs.

func (s *schedule) upgrade() {
	if s.DB.version == 1 {
		s.saw(upgraded)
		s.DB.Upgrade()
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

// replaceByUsedCopy does so with a copy that spent its own fence early, and so needs the operator's word.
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
