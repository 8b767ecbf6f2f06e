package sim

import (
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/internal/lease"
	"github.com/pgsnow/pgsnow/snowflake"
)

// schedule is one random run: services mint while faults strike, then the
// faults stop and every service must mint again.
type schedule struct {
	*Cluster
	services []*service
	faults   []fault // each schedule has only some, so that none drowns the others out
	flaky    int     // one call in so many meets a fault, or 0
	echo     bool    // every release runs again much later
	outage   cut
	down     bool          // the operator has stopped every service
	healed   bool          // no more faults
	farOff   bool          // the server's clock is wrong by hours
	fastest  time.Duration // the furthest ahead that it has otherwise been
	moves    []move
}

// move is a finished cut-over.
type move struct{ from, to *Database }

// service is a program that is started again whenever it ends.
type service struct {
	cfg          lease.Config
	firstRelease bool
	callers      int
	think        time.Duration // the longest time between a caller's calls
	process      *Process
	cut          cut
	goal         int64 // once healed, it must mint past this millisecond
	resumed      bool
}

// cut is a time in which all calls have one fate.
type cut struct {
	fate  Fate
	until time.Duration
}

func newSchedule(seed uint64) *schedule {
	r := rand.New(rand.NewPCG(seed, 0))
	first := r.IntN(2)
	settings := Settings{
		// A few IDs fill a millisecond, and there may be fewer workers than services.
		Layout:      snowflake.Layout{EpochMillis: origin().AddDate(-1, 0, 0).UnixMilli(), TickMillis: 1, TimeBits: 41, WorkerBits: 4, SequenceBits: r.IntN(4)},
		WorkerRange: db.WorkerRange{First: first, Last: first + 2 + r.IntN(7)},
		Horizon:     time.Duration(100+r.IntN(100)) * time.Millisecond,
		Skew:        time.Duration(1+r.IntN(30)) * time.Millisecond,
		FirstSchema: r.IntN(3) == 0, SecondSchema: r.IntN(3) == 0, FewestForQuick: 3,
	}
	if r.IntN(5) < 2 { // long enough for quick workers
		settings.Horizon = time.Duration(2000+r.IntN(2000)) * time.Millisecond
		settings.Skew = time.Duration(1+r.IntN(400)) * time.Millisecond
		settings.WorkerRange.Last += r.IntN(3) * r.IntN(3)
	}
	s := &schedule{Cluster: NewCluster(seed, settings)}
	s.Network = s.fate
	for range 2 + r.IntN(3) {
		workers := 1 + r.IntN(4)/3
		v := &service{firstRelease: s.oneIn(4), callers: 1 + r.IntN(3), cfg: lease.Config{
			Workers: workers, MaxWorkers: workers + r.IntN(4),
			MaxClockGap: 2 * s.Horizon, Timeout: s.between(s.Horizon/10, s.Horizon/2),
		}}
		v.think = s.between(s.Horizon/8, s.Horizon) * time.Duration(v.callers)
		if s.oneIn(4) {
			v.cfg.MaxLead = s.between(time.Millisecond, s.Horizon/2)
		}
		s.services = append(s.services, v)
	}
	for _, f := range faults() {
		if s.oneIn(f.rarity) {
			s.faults = append(s.faults, f)
		}
	}
	s.echo = s.oneIn(3)
	if s.oneIn(2) {
		s.flaky = 3 + r.IntN(12)
	}
	return s
}

func (s *schedule) run() error {
	return s.Run(func() {
		s.logf("%+v", s.Settings)
		for _, v := range s.services {
			s.launch(v)
		}
		for range 4 + s.rand.IntN(10) {
			s.Wait(s.between(0, s.Horizon/2))
			if len(s.faults) > 0 {
				s.faults[s.rand.IntN(len(s.faults))].strike(s)
			}
		}
		s.awaitRecovery(s.heal())
		s.shutDown()
	})
}

// launch starts a service's next process.
func (s *schedule) launch(v *service) {
	cfg, logger := v.cfg, &slowLogger{s: s, Handler: slog.DiscardHandler}
	cfg.Logger = slog.New(logger)
	p := s.NewProcess(cfg)
	p.ClockError, logger.p = s.sensibleClockError(), p
	v.process, v.goal, p.FirstRelease = p, 0, v.firstRelease
	p.Go(func() {
		p.Wait(s.between(0, s.Horizon/8))
		if p.Start(s.context()) != nil {
			p.Wait(s.Horizon / 2)
			s.replace(v, p)
			return
		}
		if v.process != p { // it was told to stop meanwhile
			_ = p.Close()
			return
		}
		for range v.callers {
			p.Go(func() { s.mint(v, p) })
		}
	})
}

// replace launches a successor to p, unless it has one.
func (s *schedule) replace(v *service, p *Process) {
	if v.process == p {
		if v.process = nil; !s.down {
			s.launch(v)
		}
	}
}

// closeService closes a service's process while its callers go on calling.
func (s *schedule) closeService(v *service) {
	p := v.process
	if p == nil {
		return
	}
	if p.Engine != nil {
		p.Go(func() { _ = p.Close() })
		if s.oneIn(4) {
			p.Go(func() { _ = p.Close() })
		}
	}
	s.replace(v, p)
}

func (s *schedule) context() context.Context {
	if !s.healed && s.oneIn(8) {
		return s.WithTimeout(s.between(0, s.Horizon/4))
	}
	return context.Background()
}

// mint is one caller.
func (s *schedule) mint(v *service, p *Process) {
	var buffer [64]snowflake.ID
	for {
		var err error
		ids := buffer[:1]
		if s.oneIn(2) {
			ids[0], err = p.Next(s.context())
		} else {
			ids = buffer[:1+s.rand.IntN(8<<s.Layout.SequenceBits)]
			err = p.Fill(s.context(), ids)
		}
		switch {
		case errors.Is(err, lease.ErrClosed):
			return
		case errors.Is(err, lease.ErrSpaceReplaced):
			s.replace(v, p)
			_ = p.Close()
			return
		case err != nil:
			p.Wait(s.Horizon / 2)
		case s.healed && v.process == p && s.Layout.Time(ids[len(ids)-1]).UnixMilli() > v.goal:
			v.resumed = true
		}
		if !s.oneIn(3) {
			p.Wait(s.between(0, v.think))
		}
	}
}

// heal ends the faults and returns how long recovery may take.
func (s *schedule) heal() time.Duration {
	s.logf("the faults stop")
	s.healed = true
	s.DB.atLimit = false // it would set the clock back at the next grant, which is one more fault
	needed := 0
	for _, v := range s.services {
		v.process.ClockError, v.goal = s.DB.clockError, v.process.end
		needed += v.cfg.Workers
	}
	if r := s.DB.workers; r.Last-r.First < needed {
		s.DB.SetWorkerRange(db.WorkerRange{First: r.First, Last: r.First + needed})
	}
	var frozen time.Duration
	for _, p := range s.processes {
		frozen = max(frozen, p.frozenUntil-s.now)
	}
	// Late requests land and their leases expire; the server's clock regains what it lost; a fence
	// passes; the engine's longest poll ends; a caller comes round.
	longest := max(s.Horizon, s.raisedTo)
	return frozen + 3*longest + (s.fastest - s.DB.clockError) + (longest + s.Skew) + time.Second + 3*s.Horizon
}

func (s *schedule) awaitRecovery(limit time.Duration) {
	for giveUp := s.now + limit; ; s.Wait(s.Horizon / 8) {
		i := slices.IndexFunc(s.services, func(v *service) bool { return !v.resumed })
		if i < 0 {
			return
		}
		if s.now > giveUp {
			s.fail(stall, "%s has not minted in a new range, %s after the last fault", s.services[i].process.name, limit)
			return
		}
	}
}

// shutDown closes every process. No call and no goroutine may be left.
func (s *schedule) shutDown() {
	s.down = true
	for _, v := range s.services {
		s.closeService(v)
	}
	began := s.now
	for _, p := range s.processes {
		giveUp := max(began, p.frozenUntil) + 4*lease.Patience
		for p.Goroutines() > 0 {
			if s.Wait(s.Horizon); s.now > giveUp {
				s.fail(stall, "%s has a goroutine that never ends", p.name)
				return
			}
		}
	}
}

// slowLogger holds the engine up at times, between a reply and the release that follows it.
type slowLogger struct {
	slog.Handler
	s *schedule
	p *Process
}

func (l *slowLogger) Enabled(context.Context, slog.Level) bool {
	if !l.s.healed && l.s.oneIn(8) {
		l.p.Wait(l.s.between(0, 5*time.Millisecond))
	}
	return false
}
