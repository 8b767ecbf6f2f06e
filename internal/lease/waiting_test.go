package lease_test

import (
	"context"
	"fmt"
	"regexp"
	"testing"
	"time"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/internal/lease"
	"github.com/pgsnow/pgsnow/internal/test/sim"
	"github.com/pgsnow/pgsnow/snowflake"
)

func TestStartWaitsOutAFenceLongerThanPatience(t *testing.T) {
	s := settings(4)
	s.Skew = 20 * time.Second
	simulate(t, 1, s, func(r rig) {
		r.DB.Failover(0, 0)
		r.wantTime(s.Skew, s.Skew+50*ms, func() { r.start(defaults()) })
	})
}

func TestKnownEndWithinAFenceIsWaitedOut(t *testing.T) {
	simulate(t, 1, settings(1), func(r rig) {
		p := r.start(defaults())
		r.DB.SetClockError(-60 * time.Second)
		r.Wait(horizon + ms)
		r.wantTime(29*time.Second, 30*time.Second+50*ms, func() { r.next(p) })
	})
}

func TestKnownEndFurtherOffFailsAtOnce(t *testing.T) {
	simulate(t, 1, settings(1), func(r rig) {
		p := r.start(defaults())
		r.DB.SetClockError(-8 * time.Hour)
		r.trickle(p, horizon-200*ms)
		r.Wait(time.Second)
		err := r.wantNextError(p, 0, lease.ErrFenced, "pgsnow doctor")
		r.wantError(p.Engine.Ready(), lease.ErrFenced)

		// The time that it names is the first at which minting works.
		named, parseErr := time.Parse(time.RFC3339, regexp.MustCompile(`\d{4}-\S+Z`).FindString(err.Error()))
		if parseErr != nil {
			t.Fatalf("%q names no time", err)
		}
		r.DB.SetClockError(-8*time.Hour + named.Sub(r.DB.Now()) - 3*time.Second)
		r.Wait(time.Second + 5*ms)
		r.next(p)
		r.wantWithin("the time past the one named", r.DB.Now().Sub(named), 0, 50*ms)
	})
}

func TestStartFailsAtOnceOnAClockSetFarBack(t *testing.T) {
	simulate(t, 1, settings(4), func(r rig) {
		resumes := r.DB.Now().Add(-horizon)
		r.DB.SetClockError(-8 * time.Hour)
		r.wantTime(0, 5*ms, func() { r.wantError(r.NewProcess(defaults()).Start(t.Context()), lease.ErrFenced, stamp(resumes)) })
	})
}

func TestUnknownEndIsWaitedForFiveSeconds(t *testing.T) {
	for name, fate := range map[string]sim.Fate{"refused": {LoseRequest: true, Reset: true}, "black hole": {LoseRequest: true}} {
		t.Run(name, func(t *testing.T) {
			simulate(t, 1, settings(4), func(r rig) {
				p := r.start(defaults())
				r.network(fate)
				r.Wait(horizon - time.Second)
				if err := p.Engine.Ready(); err != nil {
					t.Errorf("not ready while the lease lasts: %v", err)
				}
				r.Wait(2 * time.Second)
				r.wantError(p.Engine.Ready(), db.ErrUnreachable)
				_ = r.wantNextError(p, 5*time.Second, db.ErrUnreachable, "simulated")
				r.wantTime(5*time.Second, 7*time.Second, func() { r.wantError(r.NewProcess(defaults()).Start(t.Context()), db.ErrUnreachable) })
			})
		})
	}
}

func TestEveryWorkerIsHeld(t *testing.T) {
	simulate(t, 1, settings(1), func(r rig) {
		first := r.start(defaults())
		r.wantTime(5*time.Second, 5*time.Second+5*ms, func() {
			r.wantError(r.NewProcess(defaults()).Start(t.Context()), lease.ErrNoWorker, "32-33", "frees at 2026-")
		})
		first.Go(func() {
			first.Wait(3 * time.Second)
			r.close(first)
		})
		r.wantTime(3*time.Second, 3500*ms, func() { r.start(defaults()) })
	})
}

func TestContextErrorCarriesTheCause(t *testing.T) {
	simulate(t, 1, settings(4), func(r rig) {
		p := r.start(defaults())
		r.network(sim.Fate{LoseRequest: true, Reset: true})
		r.Wait(horizon + time.Second)
		for _, call := range []func(context.Context) error{
			func(ctx context.Context) error { _, err := p.Next(ctx); return err },
			func(ctx context.Context) error { return p.Fill(ctx, []snowflake.ID{1, 2, 3}) },
			r.NewProcess(defaults()).Start,
		} {
			r.wantTime(time.Second, time.Second+ms, func() {
				err := call(r.WithTimeout(time.Second))
				r.wantError(err, context.Canceled)
				r.wantError(err, db.ErrUnreachable)
			})
		}
	})
}

func TestContextEndsALongFill(t *testing.T) {
	simulate(t, 1, settings(4), func(r rig) {
		p := r.start(oneWorker())
		r.wantTime(10*ms, 12*ms, func() {
			r.wantError(p.Fill(r.WithTimeout(10*ms), make([]snowflake.ID, 1000*perMilli)), context.Canceled)
		})
		r.wantOnTime(p)
	})
}

// outages calls test with each way for the database to fail, and several phases of the renewals.
func outages(t *testing.T, test func(r rig, p *sim.Process, outage func(time.Duration))) {
	for name, fate := range map[string]sim.Fate{
		"refused": {LoseRequest: true, Reset: true}, "black hole": {LoseRequest: true},
		"replies lost": {LoseReply: true}, "late": {RequestDelay: 3 * time.Second},
	} {
		for _, commitsLost := range []int{-1, 0, 20} { // -1: the same server comes back
			t.Run(fmt.Sprint(name, " ", commitsLost), func(t *testing.T) {
				for seed := range uint64(10) {
					simulate(t, seed, settings(40), func(r rig) {
						p := r.start(defaults())
						r.trickle(p, 10*time.Second+time.Duration(seed)*500*ms)
						test(r, p, func(d time.Duration) {
							r.network(fate)
							r.After(d, func() {
								if r.Network = nil; commitsLost >= 0 {
									r.DB.Failover(commitsLost, 0)
								}
							})
						})
					})
				}
			})
		}
	}
}

func TestShortOutageGivesNoError(t *testing.T) {
	outages(t, func(r rig, p *sim.Process, outage func(time.Duration)) {
		outage(24 * time.Second)
		r.trickle(p, 24*time.Second+horizon)
	})
}

func TestRetriesAreUnhurriedWhileRangeIsLeft(t *testing.T) {
	outages(t, func(r rig, p *sim.Process, outage func(time.Duration)) {
		outage(time.Minute)
		r.Wait(10 * time.Second)
		p.Acquires = 0
		if r.Wait(5 * time.Second); p.Acquires < 1 || p.Acquires > 4 {
			t.Errorf("%d calls in 5 s with half the range left; want 1 to 4", p.Acquires)
		}
	})
}

func TestMintingResumesSoonAfterALongOutage(t *testing.T) {
	outages(t, func(r rig, p *sim.Process, outage func(time.Duration)) {
		length := time.Minute + time.Duration(p.Random()%2000)*ms
		end := r.Elapsed() + length
		outage(length)
		r.Wait(horizon + time.Second)
		for r.Elapsed() < end+horizon {
			if _, err := p.Next(context.Background()); err == nil {
				break
			}
		}
		r.wantWithin("the time since the outage", r.Elapsed()-end, 0, 3*time.Second+skew)
	})
}

func TestIdleEngineWakesOnlyToRenew(t *testing.T) {
	simulate(t, 1, settings(4), func(r rig) {
		p := r.start(defaults())
		r.Wait(time.Second)
		p.Wakeups, p.Acquires = 0, 0
		r.Wait(10 * time.Minute)
		if p.Acquires < 120 || p.Acquires > 150 || p.Wakeups != p.Acquires {
			t.Errorf("%d renewals and %d wake-ups in 10 minutes; want one of each every 4 to 5 s", p.Acquires, p.Wakeups)
		}
	})
}

func TestReplacedSpaceStopsForGood(t *testing.T) {
	simulate(t, 1, settings(4), func(r rig) {
		p := r.start(defaults())
		r.next(p)
		p.Pause(horizon + time.Second)
		if r.Wait(horizon + 500*ms); !r.DB.Reinstall() {
			t.Fatal("Down refused")
		}
		r.Wait(time.Second)
		calls := p.Acquires
		for range 2 {
			_ = r.wantNextError(p, 0, lease.ErrSpaceReplaced, "restart")
			r.wantError(p.Engine.Ready(), lease.ErrSpaceReplaced)
			r.Wait(time.Hour)
		}
		if p.Acquires != calls || p.Goroutines() != 0 || r.DB.Held() != 0 {
			t.Errorf("%d more calls, %d goroutines, %d workers held; want none", p.Acquires-calls, p.Goroutines(), r.DB.Held())
		}
		r.close(p)
	})
}
