package sim

import (
	"time"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/internal/lease"
)

// fault is in one schedule of rarity.
type fault struct {
	rarity int
	strike func(*schedule)
}

func faults() []fault {
	return []fault{
		{2, (*schedule).closeOne},
		{3, (*schedule).closeInFlight},
		{3, (*schedule).crashOne},
		{3, (*schedule).pauseOne},
		{4, (*schedule).suspendOne},
		{3, (*schedule).partitionOne},
		{4, (*schedule).stepClientClock},
		{3, (*schedule).stepServerClock},
		{8, (*schedule).throwServerClock},
		{2, (*schedule).failOver},
		{4, (*schedule).failOverTwice},
		{5, (*schedule).loseTakeover},
		{4, (*schedule).closeUnused},
		{4, (*schedule).crashServer},
		{4, (*schedule).fence},
		{4, (*schedule).changeRange},
		{10, (*schedule).reinstall},
		{2, (*schedule).upgrade},
		{6, (*schedule).loseUpgrade},
		{10, (*schedule).upgradeUnderFence},
		{10, (*schedule).loseRangeChange},
		{10, (*schedule).restoreCopy},
		{12, (*schedule).replaceByUsedCopy},
		{8, (*schedule).cutOverToCopy},
		{12, (*schedule).cutOverAfterFailover},
		{12, (*schedule).goBack},
		{12, (*schedule).staleCommand},
		{10, (*schedule).swapCopyInAndOut},
		{10, (*schedule).restoreToBeforeAFastClock},
		{5, (*schedule).raiseHorizon},
		{12, (*schedule).restoreToBeforeARaise},
		{40, (*schedule).longOutage},
	}
}

func (s *schedule) anyService() *service { return s.services[s.rand.IntN(len(s.services))] }

// fate is the network.
func (s *schedule) fate(p *Process) Fate {
	if s.healed {
		return Fate{}
	}
	if s.now < s.outage.until {
		return s.outage.fate
	}
	for _, v := range s.services {
		if v.process == p && s.now < v.cut.until {
			return v.cut.fate
		}
	}
	if s.echo && p.link.releasing {
		return Fate{RepeatAfter: s.between(time.Microsecond, 2*s.Horizon)}
	}
	if s.flaky == 0 || !s.oneIn(s.flaky) {
		return Fate{}
	}
	delay := s.between(time.Microsecond, 2*s.Horizon>>s.rand.IntN(5))
	switch s.rand.IntN(5) {
	case 0:
		s.saw(lostRequest)
		return Fate{LoseRequest: true, Reset: s.oneIn(2)}
	case 1:
		return Fate{LoseReply: true, Reset: s.oneIn(2)}
	case 2:
		return Fate{RequestDelay: delay}
	case 3:
		return Fate{ReplyDelay: delay}
	}
	s.saw(repeatedRequest)
	return Fate{RepeatAfter: delay}
}

func (s *schedule) cutFor(d time.Duration) cut {
	return cut{Fate{LoseRequest: !s.oneIn(3), LoseReply: true, Reset: s.oneIn(2)}, s.now + d}
}

func (s *schedule) partitionOne() {
	s.saw(partition)
	s.anyService().cut = s.cutFor(s.between(0, 2*s.Horizon))
}

// longOutage outlasts the longest wait, so calls must end by themselves.
func (s *schedule) longOutage() {
	if s.tally[longOutage] == 0 {
		s.saw(longOutage)
		s.outage = s.cutFor(2*lease.Patience + 4*s.Horizon)
		s.Wait(s.outage.until - s.now)
	}
}

func (s *schedule) closeOne() { s.closeService(s.anyService()) }

// closeInFlight aims a Close at a call to the store.
func (s *schedule) closeInFlight() {
	v := s.anyService()
	s.Network = func(p *Process) Fate {
		if p == v.process && !s.healed {
			s.Network = s.fate
			s.After(s.between(0, 600*time.Microsecond), func() { s.closeService(v) })
		}
		return s.fate(p)
	}
}

func (s *schedule) crashOne() {
	s.saw(processCrash)
	v := s.anyService()
	v.process.Crash()
	s.launch(v)
}

func (s *schedule) pauseOne() {
	s.saw(pause)
	p, d := s.anyService().process, s.between(0, 2*s.Horizon)
	s.logf("%s: pauses for %s", p.name, d)
	p.Pause(d)
}

func (s *schedule) suspendOne() {
	s.saw(suspend)
	p, d := s.anyService().process, s.between(0, 4*s.Horizon)
	s.logf("%s: is suspended for %s", p.name, d)
	p.Suspend(d)
}

// sensibleClockError is that of a new host.
func (s *schedule) sensibleClockError() time.Duration {
	if s.farOff {
		return 0
	}
	return s.DB.clockError
}

func (s *schedule) stepClientClock() {
	s.saw(clientClockStep)
	p := s.anyService().process
	if p.ClockError += s.between(-3*s.Horizon, 3*s.Horizon); s.oneIn(4) {
		p.ClockError -= 8 * time.Hour
	}
	s.logf("%s: the clock is off by %s", p.name, p.ClockError)
}

func (s *schedule) stepServerClock() {
	s.saw(serverClockStep)
	s.DB.SetClockError(s.DB.clockError + s.between(-3*s.Horizon/2, s.Horizon))
	s.fastest = max(s.fastest, s.DB.clockError)
}

// throwServerClock puts the clock hours out, either way, and corrects it later.
func (s *schedule) throwServerClock() {
	s.saw(serverClockStep)
	was := s.DB.clockError
	s.farOff = true
	s.DB.SetClockError(was + time.Duration(16*s.rand.IntN(2)-8)*time.Hour)
	s.Wait(s.between(0, 2*s.Horizon))
	s.DB.SetClockError(was)
	s.farOff, s.fastest = false, max(s.fastest, s.DB.clockError)
}

func (s *schedule) failOver() {
	s.saw(failover)
	s.DB.Failover(s.rand.IntN(maxLost+1), s.between(-s.Skew, s.Skew))
	s.DB.atLimit = s.oneIn(2)
	s.fastest = max(s.fastest, s.DB.clockError)
	if s.oneIn(2) { // a newcomer may arrive before the old holders
		s.anyService().cut = s.cutFor(s.between(0, s.Horizon))
		s.closeService(s.anyService())
	}
}

func (s *schedule) failOverTwice() {
	s.failOver()
	s.Wait(s.between(0, s.Horizon/2))
	s.failOver()
}

// loseTakeover fails over just after a silent holder's lease has run out, so that its token comes back to life.
func (s *schedule) loseTakeover() {
	s.anyService().cut = cut{Fate{LoseRequest: true}, s.now + s.Horizon + s.Horizon/8}
	s.Wait(s.Horizon)
	s.closeService(s.anyService())
	s.Wait(s.Horizon / 8)
	s.saw(failover)
	s.DB.Failover(maxLost, 0)
	s.fastest = max(s.fastest, s.DB.clockError)
}

// closeUnused makes room for a process that claims workers and closes without minting.
func (s *schedule) closeUnused() {
	v := s.anyService()
	s.closeService(v)
	p := s.NewProcess(lease.Config{Workers: 2, MaxWorkers: 2, MaxClockGap: v.cfg.MaxClockGap, Timeout: v.cfg.Timeout})
	p.ClockError = s.sensibleClockError()
	p.Go(func() {
		if p.Wait(time.Millisecond); p.Start(s.WithTimeout(s.Horizon/2)) == nil {
			_ = p.Close()
		}
	})
}

func (s *schedule) crashServer() {
	s.saw(serverCrash)
	s.DB.crash()
	s.fastest = max(s.fastest, s.DB.clockError)
}

func (s *schedule) fence() {
	s.saw(operatorFence)
	s.DB.Fence()
}

func (s *schedule) changeRange() {
	s.saw(rangeChange)
	first := s.rand.IntN(4)
	s.DB.SetWorkerRange(db.WorkerRange{First: first, Last: first + 2 + s.rand.IntN(7)})
}

// reinstall stops the services, or cuts some off, and tries Down and Up until Down agrees.
func (s *schedule) reinstall() {
	s.down = true
	for _, v := range s.services {
		if s.oneIn(4) {
			v.cut = cut{Fate{LoseRequest: true}, s.now + 2*s.Horizon}
		} else {
			s.closeService(v)
		}
	}
	for range 16 {
		if s.Wait(s.Horizon / 8); s.DB.Reinstall() {
			s.saw(reinstall)
			break
		}
	}
	s.down = false
	for _, v := range s.services {
		if v.process == nil {
			s.launch(v)
		}
	}
}
