package lease_test

import (
	"context"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/pgsnow/pgsnow/internal/lease"
	"github.com/pgsnow/pgsnow/internal/test/sim"
	"github.com/pgsnow/pgsnow/snowflake"
)

func TestIDsFollowTheDatabasesClock(t *testing.T) {
	simulate(t, 1, settings(40), func(r rig) {
		r.DB.SetClockError(7 * time.Second)
		p := r.start(defaults())
		for i := range 600 {
			p.ClockError = time.Duration(i/50%3-1) * 20 * time.Second
			r.wantOnTime(p)
			r.Wait(time.Duration(p.Random()%200_000) * time.Microsecond)
			if i%100 == 0 {
				r.flood(p, 50*ms)
			}
		}
	})
}

func TestClientClockStepsBackEightHours(t *testing.T) {
	simulate(t, 1, settings(4), func(r rig) {
		p := r.start(defaults())
		p.ClockError = -8 * time.Hour
		for r.Elapsed() < horizon-100*ms {
			r.wantOnTime(p)
			r.Wait(100 * ms)
		}
		r.Wait(time.Second)
		_ = r.wantNextError(p, 5*time.Second, lease.ErrClockGap, "8h0m0", "MaxClockGap")

		late := r.NewProcess(defaults())
		late.ClockError = p.ClockError
		r.wantTime(0, 5*ms, func() { r.wantError(late.Start(t.Context()), lease.ErrClockGap) })

		p.ClockError = 0
		r.wantTime(0, 500*ms, func() { r.wantOnTime(p) })
	})
}

// As on a laptop, whose database shares its clock.
func TestResetAfterBothClocksRanAhead(t *testing.T) {
	simulate(t, 1, settings(3), func(r rig) {
		var log strings.Builder
		cfg := defaults()
		cfg.Logger = slog.New(slog.NewTextHandler(&log, nil))
		busy, idle := r.start(cfg), r.start(defaults())
		setClocks := func(ahead time.Duration) {
			r.DB.SetClockError(ahead)
			busy.ClockError, idle.ClockError = ahead, ahead
		}
		setClocks(8 * time.Hour)
		r.trickle(busy, 10*time.Second)
		setClocks(0)
		r.Wait(horizon + time.Second)
		_ = r.wantNextError(idle, 0, lease.ErrFenced, "pgsnow doctor")

		r.DB.ResetFence()
		r.Wait(time.Second + 10*ms)
		r.wantOnTime(idle)
		r.wantOnTime(r.start(defaults()))
		// Its IDs must still increase.
		r.Wait(time.Minute)
		_ = r.wantNextError(busy, 0, lease.ErrFenced, "a new provider need not wait")
		if n := strings.Count(log.String(), "waiting for the next range"); n != 1 {
			t.Errorf("the wait was logged %d times; want once", n)
		}
	})
}

func TestSuspendedMachineCatchesUp(t *testing.T) {
	for _, d := range []time.Duration{time.Second, time.Hour} {
		for _, inFlight := range []bool{false, true} {
			simulate(t, 1, settings(4), func(r rig) {
				p := r.start(defaults())
				if r.next(p); inFlight {
					r.network(sim.Fate{ReplyDelay: ms})
					r.awaitCall(p)
					r.Network = nil
				}
				p.Suspend(d)
				r.Wait(d + 10*ms)
				r.next(p) // may be stale, and makes the engine notice
				r.Wait(2 * ms)
				r.wantOnTime(p)
			})
		}
	}
}

// The second renewal in one millisecond has nothing to grant.
func TestTwoRenewalsInAMillisecondAreNoFault(t *testing.T) {
	simulate(t, 1, settings(4), func(r rig) {
		p := r.start(defaults())
		for range 1000 {
			p.ClockError = time.Second - p.ClockError // brings a renewal on
			r.next(p)
			r.Wait(time.Duration(p.Random()%1500) * time.Microsecond)
			if cause := p.Engine.Stats().Cause; cause != nil {
				t.Fatalf("a healthy provider reports: %v", cause)
			}
		}
		if empty := p.Acquires - int(p.Engine.Stats().Renewals); empty < 10 {
			t.Errorf("only %d renewals came too soon", empty)
		}
	})
}

// The lost range may be another's by now, as after a failover, so the two around it must stay apart.
func TestRangeOfALostReplyIsSkipped(t *testing.T) {
	simulate(t, 1, settings(1), func(r rig) {
		p := r.start(defaults())
		r.network(sim.Fate{LoseReply: true, Reset: true})
		r.awaitCall(p)
		r.Network = nil
		lost := r.Elapsed()
		r.trickle(p, horizon-lost-200*ms)
		r.wantOnTime(p)
		r.Wait(400 * ms)
		r.wantWithin("the ID's lead", r.lead(r.next(p)), lost-400*ms, lost)
		r.Wait(lost)
		r.wantOnTime(p)
	})
}

func TestShortFirstRangeAfterAFenceIsRenewedEarly(t *testing.T) {
	for name, fenced := range map[string]func(r rig) *sim.Process{
		"new provider": func(r rig) *sim.Process {
			r.DB.Failover(0, 0)
			return r.start(defaults())
		},
		"after an outage": func(r rig) *sim.Process {
			p := r.start(defaults())
			r.network(sim.Fate{LoseRequest: true, Reset: true})
			r.Wait(2 * horizon)
			r.Network = nil
			r.DB.Failover(0, 0)
			r.next(p)
			return p
		},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, 1, settings(4), func(r rig) {
				p := fenced(r)
				calls := p.Acquires
				for range 100 {
					r.wantTime(0, 50*ms, func() { r.fill(p, 10*perMilli) })
				}
				if calls = p.Acquires - calls; calls > 100 {
					t.Errorf("%d renewals in a second", calls)
				}
			})
		})
	}
}

func TestLeadGrowsNoFasterThanTheClock(t *testing.T) {
	simulate(t, 1, settings(4), func(r rig) {
		r.DB.Failover(0, 0)
		p := r.start(oneWorker())
		r.Wait(10 * time.Second) // 10 s of range are now at hand, all ahead
		first, began := r.next(p), r.Elapsed()
		r.wantWithin("the ID's lead", r.lead(first), horizon-10*time.Second-50*ms, horizon-10*time.Second)
		for range 500 {
			advance := r.Layout.Time(r.fill(p, perMilli)).Sub(r.Layout.Time(first))
			r.wantWithin("the advance", advance, r.Elapsed()-began-2*ms, r.Elapsed()-began+ms)
		}
		r.trickle(p, 21*time.Second)
		r.wantOnTime(p)
	})
}

func TestMaxLeadWaitsInsteadOfLeading(t *testing.T) {
	for _, maxLead := range []time.Duration{time.Microsecond, ms, time.Second} {
		simulate(t, 1, settings(4), func(r rig) {
			cfg := defaults()
			cfg.MaxLead = maxLead
			p := r.start(cfg)
			r.DB.Fence()
			fenceEnd := r.Elapsed() + horizon + skew
			r.Wait(horizon + 10*ms)
			if maxLead < skew {
				_, err := p.Next(r.WithTimeout(ms))
				r.wantError(err, lease.ErrFenced, "MaxLead")
			}
			r.wantWithin("the ID's lead", r.lead(r.next(p)), maxLead-2*ms, maxLead)
			r.wantWithin("the time past the fence", r.Elapsed()-fenceEnd, -maxLead, -maxLead+2*ms)
			for range 100 {
				r.wantWithin("the ID's lead", r.lead(r.fill(p, perMilli)), -2*ms, maxLead)
			}

			r.DB.Fence()
			r.wantTime(horizon+skew-maxLead-ms, horizon+skew-maxLead+2*ms, func() { r.start(cfg) })
		})
	}
}

func TestLayoutEndsWithAnError(t *testing.T) {
	s := settings(4)
	s.Layout.TimeBits = 16
	s.Layout.EpochMillis = sim.NewCluster(0, s).DB.Now().UnixMilli() - 60_000
	simulate(t, 1, s, func(r rig) {
		p := r.start(defaults())
		r.Wait(s.Layout.End().Sub(r.DB.Now()) - 10*ms)
		var err error
		for n := 0; err == nil && n < 10_000; n++ {
			_, err = p.Next(context.Background())
		}
		r.wantError(err, snowflake.ErrTimeRange, "ends at 2026-")
		r.wantWithin("the time past the end", r.DB.Now().Sub(s.Layout.End()), -ms, ms)
	})
}

func TestSlowMintingSpreadsOverShards(t *testing.T) {
	s := settings(4)
	s.Layout = snowflake.DefaultLayout()
	simulate(t, 1, s, func(r rig) {
		p := r.start(defaults())
		var shards [16]int
		for range 16 * 500 {
			shards[r.next(p)%16]++
			r.Wait(100 * ms)
		}
		for _, n := range shards {
			if n < 400 || n > 600 { // 4.6 standard deviations
				t.Fatalf("id %% 16 spreads as %v", shards)
			}
		}
	})
}
