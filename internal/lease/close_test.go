package lease_test

import (
	"context"
	"testing"
	"time"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/internal/lease"
	"github.com/pgsnow/pgsnow/internal/test/sim"
)

// hammer calls Next from three goroutines until it fails, which must be for Close.
func (r rig) hammer(p *sim.Process) {
	for range 3 {
		p.Go(func() {
			for ; ; p.Wait(200 * time.Microsecond) {
				if _, err := p.Next(context.Background()); err != nil {
					r.wantError(err, lease.ErrClosed)
					return
				}
			}
		})
	}
}

// wantHandOver checks that p is gone, and that a successor mints on its one worker at once.
func (r rig) wantHandOver(p *sim.Process) {
	r.Helper()
	r.Network = nil
	_ = r.wantNextError(p, 0, lease.ErrClosed)
	r.wantTime(0, 15*ms, func() { r.fill(r.start(defaults()), 10*perMilli) })
	if n := p.Goroutines(); n != 0 {
		r.Errorf("%d goroutines outlive Close", n)
	}
}

func TestCloseRacesMinting(t *testing.T) {
	for seed := range uint64(50) {
		simulate(t, seed, settings(1), func(r rig) {
			p := r.start(oneWorker())
			r.hammer(p)
			r.Wait(5*ms + time.Duration(seed)*20*time.Microsecond)
			r.network(sim.Fate{RequestDelay: time.Duration(seed%4) * ms})
			r.close(p)
			r.wantHandOver(p)
		})
	}
}

func TestCloseRacesARenewal(t *testing.T) {
	for name, fate := range map[string]sim.Fate{
		"late request": {RequestDelay: 20 * ms}, "late reply": {ReplyDelay: 20 * ms},
		"lost reply": {LoseReply: true}, "request after the release": {RequestDelay: 2*time.Second + 5*ms},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, 1, settings(1), func(r rig) {
				p := r.start(oneWorker())
				r.network(fate)
				r.awaitCall(p)
				r.Network = nil
				r.hammer(p)
				r.Wait(3 * ms)
				r.close(p)
				r.wantHandOver(p)
			})
		})
	}
}

func TestCloseReleasesWorkersClaimedMeanwhile(t *testing.T) {
	simulate(t, 1, settings(8), func(r rig) {
		p := r.start(defaults())
		r.network(sim.Fate{ReplyDelay: 20 * ms})
		r.flood(p, 10*ms)
		if r.wantWorkers(p, 1); r.DB.Held() != 2 {
			t.Fatal("no claim is in flight")
		}
		if r.close(p); r.DB.Held() != 0 {
			t.Errorf("%d workers stay held", r.DB.Held())
		}
	})
}

func TestCloseInAnOutage(t *testing.T) {
	simulate(t, 1, settings(1), func(r rig) {
		p := r.start(defaults())
		r.network(sim.Fate{LoseRequest: true})
		r.Wait(horizon + time.Second)
		r.hammer(p)
		r.Wait(100 * ms)
		p.Go(func() {
			p.Wait(ms)
			if n := p.Goroutines(); n != 2 { // the keeper, and the first Close
				t.Errorf("%d goroutines still wait; want Close to have woken the callers", n)
			}
			r.close(p)
		})
		r.wantTime(2*time.Second, 4*time.Second+ms, func() { r.wantError(p.Close(), db.ErrUnreachable, "stay held") })
		r.Wait(ms)
		r.wantHandOver(p)
	})
}

func TestCloseTriesAgainOnADeadConnection(t *testing.T) {
	simulate(t, 1, settings(1), func(r rig) {
		p := r.start(defaults())
		r.Network = func(*sim.Process) sim.Fate {
			r.Network = nil
			return sim.Fate{LoseRequest: true, Reset: true}
		}
		r.close(p)
		r.wantHandOver(p)
	})
}
