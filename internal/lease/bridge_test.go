package lease_test

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/pgsnow/pgsnow/internal/lease"
	"github.com/pgsnow/pgsnow/internal/test/sim"
)

// roomy is a space with quick workers: 16 of 64.
func roomy() sim.Settings { return settings(64) }

// worst is the most that a caller saw.
type worst struct{ lead, call time.Duration }

// watch mints every 20 ms for d, without an error.
func (r rig) watch(p *sim.Process, d time.Duration) (w worst) {
	r.Helper()
	for end := r.Elapsed() + d; r.Elapsed() < end; r.Wait(20 * ms) {
		began := r.Elapsed()
		w.lead = max(w.lead, r.lead(r.next(p)))
		w.call = max(w.call, r.Elapsed()-began)
	}
	return w
}

// failOverAfter cuts the database off for d, and then promotes a standby that lacks three commits.
func (r rig) failOverAfter(d time.Duration, fate sim.Fate) {
	r.network(fate)
	r.After(d, func() {
		r.Network = nil
		r.DB.Failover(3, 0)
	})
}

func (r rig) wantBridges(p *sim.Process, n int) {
	r.Helper()
	if got := p.Engine.Stats().Bridging; len(got) != n {
		r.Fatalf("after %s: bridges on %v; want %d", r.Elapsed(), got, n)
	}
}

// wantSteady checks that p holds one worker and renews it every 4 to 5 s.
func (r rig) wantSteady(p *sim.Process) {
	r.Helper()
	p.Acquires = 0
	r.trickle(p, time.Minute)
	if r.wantBridges(p, 0); r.DB.Held() != 1 || p.Acquires > 15 {
		r.Fatalf("%d workers are held, and a minute takes %d calls", r.DB.Held(), p.Acquires)
	}
}

func TestRunningProviderKeepsTrueTimes(t *testing.T) {
	for name, fate := range map[string]sim.Fate{
		"refused": {LoseRequest: true, Reset: true}, "black hole": {LoseRequest: true}, "replies lost": {LoseReply: true},
	} {
		for outage, longestCall := range map[time.Duration]time.Duration{
			0: 0, 5 * time.Second: 0, 20 * time.Second: 50 * ms, 23900 * ms: 4 * time.Second,
		} {
			t.Run(fmt.Sprint(name, " ", outage), func(t *testing.T) {
				for seed := range uint64(12) {
					simulate(t, seed, roomy(), func(r rig) {
						p := r.start(defaults())
						r.trickle(p, 20*time.Second+time.Duration(seed)*400*ms)
						r.failOverAfter(outage, fate)
						w := r.watch(p, outage+horizon+10*time.Second)
						r.wantWithin("the greatest lead", w.lead, 0, 99*ms)
						r.wantWithin("the longest call", w.call, 0, longestCall)
						r.wantSteady(p)
					})
				}
			})
		}
	}
}

func TestLongHorizonRidesOutALongFailover(t *testing.T) {
	s := roomy()
	s.Horizon = 5 * time.Minute
	simulate(t, 1, s, func(r rig) {
		p := r.start(defaults())
		r.Wait(4 * time.Minute)
		r.failOverAfter(2*time.Minute, sim.Fate{LoseRequest: true, Reset: true})
		if w := r.watch(p, 9*time.Minute); w != (worst{}) {
			t.Errorf("callers saw %+v", w)
		}
		r.wantSteady(p)
	})
}

func TestNewProviderLeadsByASecondAtMost(t *testing.T) {
	for _, maxLead := range []time.Duration{0, time.Second} {
		for seed := range uint64(10) {
			simulate(t, seed, roomy(), func(r rig) {
				cfg := defaults()
				cfg.MaxLead = maxLead
				r.DB.Failover(0, 0)
				var first, later *sim.Process
				r.wantTime(skew, skew+50*ms, func() { first = r.start(cfg) })
				w := r.watch(first, 5*time.Second)
				r.wantWithin("the greatest lead", w.lead, 900*ms, time.Second)
				r.wantWithin("the longest call", w.call, 0, 30*ms)
				r.wantBridges(first, 1)

				r.wantTime(0, 5*ms, func() { later = r.start(cfg) })
				r.wantOnTime(later)
				r.close(later)
				r.wantWithin("the greatest lead", r.watch(first, horizon).lead, 0, 0)
				r.wantSteady(first)
			})
		}
	}
}

func TestHundredProvidersStayUnder500CommitsASecond(t *testing.T) {
	simulate(t, 1, sim.Settings{Layout: roomy().Layout, WorkerRange: settings(991).WorkerRange, Horizon: horizon, Skew: skew}, func(r rig) {
		r.DB.Failover(0, 0)
		var lead time.Duration
		for range 100 {
			p := r.NewProcess(defaults())
			p.Go(func() {
				if err := p.Start(context.Background()); err != nil {
					t.Error(err)
					return
				}
				for ; ; p.Wait(200 * ms) {
					lead = max(lead, r.lead(r.next(p)))
				}
			})
		}
		var calls, busiest int
		r.Network = func(*sim.Process) sim.Fate { calls++; return sim.Fate{} }
		for range 35 {
			r.Wait(time.Second)
			calls, busiest = 0, max(busiest, calls)
		}
		t.Logf("the busiest second has %d calls, and the greatest lead is %s", busiest, lead)
		if busiest >= 500 || lead > time.Second || r.DB.Held() != 100 {
			t.Errorf("%d workers stay held", r.DB.Held())
		}
	})
}

func TestBusyProviderBridgesAtFullSpeed(t *testing.T) {
	s := roomy()
	s.Horizon, s.Skew = 4*time.Second, 500*ms
	simulate(t, 1, s, func(r rig) {
		cfg := defaults()
		cfg.Workers, cfg.MaxWorkers = 4, 4
		p := r.start(cfg)
		r.DB.Failover(0, 0)
		var most int
		for r.Elapsed() < 6*time.Second {
			r.wantTime(0, 101*ms, func() { r.wantWithin("the lead", r.lead(r.fill(p, 100*4*perMilli)), -2*ms, 0) })
			most = max(most, len(p.Engine.Stats().Bridging))
		}
		if r.wantBridges(p, 0); most != 4 {
			t.Errorf("it held %d bridges at most; want 4", most)
		}
	})
}

func TestBurstRenewsAShortFirstBridgeEarly(t *testing.T) {
	simulate(t, 1, roomy(), func(r rig) {
		r.DB.Failover(0, 0)
		p := r.start(oneWorker())
		for range 100 {
			r.wantTime(0, 40*ms, func() { r.wantWithin("the lead", r.lead(r.fill(p, 10*perMilli)), 0, time.Second) })
		}
	})
}

func TestGapOfALostReplyIsBridged(t *testing.T) {
	simulate(t, 1, roomy(), func(r rig) {
		p := r.start(defaults())
		r.network(sim.Fate{LoseReply: true, Reset: true})
		r.awaitCall(p)
		r.Network = nil
		if w := r.watch(p, horizon+10*time.Second); w != (worst{}) {
			t.Errorf("callers saw %+v", w)
		}
		r.wantSteady(p)
	})
}

// deadline is a context that names one, on a simulated wall clock.
type deadline struct {
	context.Context
	at time.Time
}

func (d deadline) Deadline() (time.Time, bool) { return d.at, true }

// A second outage leaves the provider with only the ranges beyond the fence.
func TestWaitForABridgeIsBoundedAndNeverFails(t *testing.T) {
	for name, tc := range map[string]struct {
		ctx  func(rig, *sim.Process) context.Context
		wait time.Duration
	}{
		"no deadline": {func(rig, *sim.Process) context.Context { return context.Background() }, 2 * time.Second},
		"cancelled":   {func(r rig, _ *sim.Process) context.Context { return r.WithTimeout(300 * ms) }, 300 * ms},
		"a deadline": {func(r rig, p *sim.Process) context.Context {
			return deadline{r.WithTimeout(time.Second), p.Wall().Add(time.Second)}
		}, 500 * ms},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, 1, roomy(), func(r rig) {
				r.DB.Failover(0, 0)
				p := r.start(defaults())
				r.trickle(p, 5*time.Second)
				r.network(sim.Fate{LoseRequest: true, Reset: true})
				r.Wait(1500 * ms)
				if err := p.Engine.Ready(); err != nil {
					t.Errorf("not ready: %v", err)
				}
				r.wantTime(tc.wait-ms, tc.wait+ms, func() {
					id, err := p.Next(tc.ctx(r, p))
					if err != nil {
						t.Fatal(err)
					}
					r.wantWithin("the lead", r.lead(id), 20*time.Second, horizon)
				})
				r.wantWithin("the longest call", r.watch(p, 3*time.Second).call, 0, 0)
			})
		})
	}
}

func TestSecondRestartWhileBridgingIsWaitedOut(t *testing.T) {
	simulate(t, 1, roomy(), func(r rig) {
		r.DB.Failover(0, 0)
		p := r.start(defaults())
		r.trickle(p, 5*time.Second)
		r.DB.Failover(0, 0)
		w := r.watch(p, horizon+10*time.Second)
		r.wantWithin("the greatest lead", w.lead, 0, 99*ms)
		r.wantWithin("the longest call", w.call, 2*time.Second, 2500*ms)
	})
}

func TestNobodyWaitsForABridgeThatCannotCome(t *testing.T) {
	old := roomy()
	old.FirstSchema = true
	for name, tc := range map[string]struct {
		settings sim.Settings
		fence    func(*sim.Database)
	}{
		"schema 1":             {old, func(d *sim.Database) { d.Failover(0, 0) }},
		"too few workers":      {settings(8), func(d *sim.Database) { d.Failover(0, 0) }},
		"the operator's fence": {roomy(), (*sim.Database).Fence},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, 1, tc.settings, func(r rig) {
				tc.fence(r.DB)
				var p *sim.Process
				r.wantTime(skew, skew+50*ms, func() { p = r.start(defaults()) })
				w := r.watch(p, horizon)
				r.wantWithin("the greatest lead", w.lead, horizon-100*ms, horizon)
				r.wantWithin("the longest call", w.call, 0, 30*ms)
				r.wantSteady(p)
			})
		})
	}
}

func TestUpgradeGivesARunningProviderBridges(t *testing.T) {
	s := roomy()
	s.FirstSchema = true
	for seed := range uint64(12) { // some start on a worker that turns quick
		simulate(t, seed, s, func(r rig) {
			p := r.start(defaults())
			r.DB.Upgrade()
			before := r.watch(p, 10*time.Second)
			r.DB.Failover(0, 0)
			if after := r.watch(p, horizon+10*time.Second); before != (worst{}) || after != (worst{}) {
				t.Errorf("seed %d: callers saw %+v and %+v", seed, before, after)
			}
			if stats := p.Engine.Stats(); stats.Lost != 0 || stats.Workers[0]%4 == 3 {
				t.Errorf("seed %d: %+v", seed, stats)
			}
		})
	}
}

func TestLastProvidersGetQuickWorkersAndLeaveThem(t *testing.T) {
	simulate(t, 1, settings(16), func(r rig) {
		r.DB.Failover(0, 0)
		var all []*sim.Process
		for range 16 { // the first four bridge, and then make way
			all = append(all, r.start(defaults()))
		}
		r.Wait(horizon + skew)
		last := all[15]
		if w := r.watch(last, 10*time.Second); w != (worst{}) || last.Engine.Stats().Workers[0]%4 != 3 {
			t.Fatalf("callers saw %+v on %v", w, last.Engine.Stats().Workers)
		}
		for _, p := range all[:4] {
			r.close(p)
		}
		r.Wait(lease.QuickHorizon / 2)
		if slices.ContainsFunc(all[4:], func(p *sim.Process) bool { return p.Engine.Stats().Workers[0]%4 == 3 }) {
			t.Error("a main lease stays on a quick worker")
		}
	})
}

// The reply that says "lost" also grants a bridge, here on the only worker that is free.
func TestOwnBridgeMakesWayForTheMainLease(t *testing.T) {
	simulate(t, 1, settings(16), func(r rig) {
		p := r.start(defaults())
		p.Pause(2 * horizon)
		r.Wait(horizon + time.Second)
		for range 15 {
			r.start(defaults())
		}
		r.Wait(horizon)
		r.wantWorkers(p, 1)
		r.wantBridges(p, 0)
		r.wantOnTime(p)
	})
}

func TestCloseGivesBridgesBack(t *testing.T) {
	simulate(t, 1, roomy(), func(r rig) {
		r.DB.Failover(0, 0)
		p := r.start(defaults())
		r.next(p)
		r.wantBridges(p, 1)
		if r.close(p); r.DB.Held() != 0 {
			t.Errorf("%d workers stay held", r.DB.Held())
		}
	})
}
