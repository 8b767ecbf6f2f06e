//go:build unix

package faults

import (
	"testing"
	"time"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/migrations"
)

func TestOutageWithinTheBound(t *testing.T) {
	t.Parallel()
	forEachOutage(t, size(6*time.Second, 0), func(t *testing.T, o outage) {
		// The worst outage begins just as a renewal is due. To a provider that is
		// the same as a longer one that begins just after a renewal.
		bound := o.space.Horizon * 8 / 10
		length := o.space.Horizon/6 + bound
		began := o.begin()
		time.Sleep(time.Until(began.Add(length)))
		during := []seen{o.clients[0].now(), o.clients[1].now()}
		o.end()
		overshoot := time.Since(began) - length

		var longest time.Duration
		for i, c := range o.clients {
			s := c.renews()
			if s.Failures == 0 {
				t.Errorf("%s did not notice the outage", c.name)
			}
			if !during[i].mintedAt.After(began) {
				t.Errorf("%s minted nothing during the outage", c.name)
			}
			longest = max(longest, s.longestCall)
			// A loaded machine may drag the outage out, or take seconds to reconnect.
			if r := s.lastError; soak || r.Began.Add(r.Took).Before(began.Add(o.space.Horizon+time.Second)) {
				c.sawNoError()
			}
		}
		figure(t, "%s of %s just as a renewal is due, horizon %s: no error; the longest call took %s",
			o.kind, (bound + overshoot).Round(100*time.Millisecond), o.space.Horizon, longest.Round(time.Millisecond))
	})
}

func TestOutageBeyondTheBound(t *testing.T) {
	t.Parallel()
	forEachOutage(t, size(short, 0), func(t *testing.T, o outage) {
		o.begin()
		for _, c := range o.clients {
			c.await("ran out", func(s seen) bool { return s.errors > 0 })
		}
		o.clients[0].fails(db.ErrUnreachable)
		o.end()
		ended := time.Now()

		var took time.Duration
		for _, c := range o.clients {
			took = max(took, c.await("resumed", func(s seen) bool { return s.mintedAt.After(ended) }).mintedAt.Sub(ended))
		}
		figure(t, "%s past the lease, skew %s: minting resumed %s after its end (documented: %s)",
			o.kind, o.space.Skew, took.Round(time.Millisecond), 3*time.Second+o.space.Skew)
	})
}

// outage is a calm and a busy client, and a way to keep them from their server.
type outage struct {
	kind    string
	space   db.Space
	clients []*client
	begin   func() time.Time // returns when the lease that ends first was renewed
	end     func()
}

// forEachOutage runs f on a silent network, and on a server that is down and so
// comes back with a fence. A horizon of zero means the default config.
func forEachOutage(t *testing.T, horizon time.Duration, f func(*testing.T, outage)) {
	for kind, m := range map[string]mode{"partition": partitioned, "downtime": refusing} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			var cfg migrations.Config
			if horizon > 0 {
				cfg = space(t, 8, horizon)
			}
			pg := newServer(t)
			sc := newScene(pg, cfg)
			o := outage{kind: kind}
			var err error
			o.space, err = db.ReadSpace(t.Context(), pg.pool, "")
			must.OK(t, err)

			// The proxy times the outage, whatever the server takes to stop and start.
			network := newProxy(t, pg)
			o.clients = []*client{
				sc.start(Spec{Name: "calm", URL: network.url(), Timeout: size(2*time.Second, 0)}),
				sc.start(Spec{Name: "busy", URL: network.url(), Busy: true, Timeout: size(2*time.Second, 0)}),
			}
			o.clients[1].grows()
			o.begin = func() time.Time {
				network.set(m)
				began := time.Now()
				for _, c := range o.clients {
					s := c.forgetErrors()
					if renewed := s.mintedAt.Add(s.Remaining - o.space.Horizon); renewed.Before(began) {
						began = renewed
					}
				}
				if m == refusing {
					pg.restart()
				}
				return began
			}
			o.end = func() { network.set(passing) }
			f(t, o)
		})
	}
}
