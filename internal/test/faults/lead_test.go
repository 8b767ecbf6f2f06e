//go:build unix

package faults

import (
	"testing"
	"time"

	"github.com/pgsnow/pgsnow/migrations"
)

// These measure how far IDs lead the clock after the database was away. The soak holds them to the
// documented bounds, on the default config. A provider that is starved of the processor may fall
// back on leading, so otherwise they ask only that it has minted on a bridge.

// trueTimes is the lead below which a running provider's times count as true.
const trueTimes = 100 * time.Millisecond

// bridgeable is the default space in the soak, and otherwise one with this horizon.
func bridgeable(t *testing.T, horizon time.Duration) migrations.Config {
	return size(space(t, 2*roomy, horizon), migrations.Config{})
}

// crosses waits until a client has bridged the gap before the server's fence, and checks its lead.
func (c *client) crosses(pg *server, limit time.Duration) seen {
	c.t.Helper()
	c.await("made the fence go up", func(seen) bool { return pg.fence() > 0 })
	end := time.UnixMilli(pg.fence()).Add(size(0, time.Second))
	time.Sleep(time.Until(end))
	s := c.await("passed the fence", func(s seen) bool { return s.mintedFrom.After(end) })
	if s.bridged == 0 {
		c.t.Errorf("%s never minted on a bridge, and led by %s", c.name, s.longestLead)
	}
	if soak {
		c.sawNoError()
		if s.longestLead > limit {
			c.t.Errorf("%s led by %s; want %s at most", c.name, s.longestLead, limit)
		}
	}
	return s
}

// parallelUnlessCrowd keeps a crowd's logins from slowing a provider that is timed alone.
func parallelUnlessCrowd(t *testing.T, providers int) {
	if providers == 1 {
		t.Parallel()
	}
}

func ms(d time.Duration) time.Duration { return d.Round(time.Millisecond) }

// At full size this takes seven minutes, nearly all of them idle. So it starts before its turn.
func TestLeadThroughALongFailover(t *testing.T) {
	if !soak {
		t.Parallel()
	}
	cfg, outage := bridgeable(t, 3*ample), size(time.Second, 2*time.Minute)
	cfg.Horizon = size(cfg.Horizon, 5*time.Minute)
	a := newServer(t)
	sc := newScene(a, cfg)
	b := a.standby()
	endpoint := newProxy(t, a)
	app := sc.start(Spec{Name: "app", URL: endpoint.url(), Pause: size(0, 50*time.Millisecond)})
	b.detachFrom(a)

	endpoint.set(refusing)
	over := time.After(outage)
	a.discard()
	b.promote()
	endpoint.redirect(b)
	ended := make(chan struct{})
	go func() {
		<-over
		endpoint.set(passing)
		close(ended)
	}()
	if soak {
		t.Parallel()
	}
	<-ended
	s := app.crosses(b, trueTimes)
	figure(t, "a failover of %s, horizon %s: %d errors; IDs led by %s at most; the longest call took %s", outage, cfg.Horizon, s.errors, ms(s.longestLead), ms(s.longestCall))
}

func TestLeadOfARunningProvider(t *testing.T) {
	if !soak { // at full size it needs the processors to itself
		t.Parallel()
	}
	type outage struct {
		name      string
		length    time.Duration
		providers int
	}
	outages := []outage{{"a restart", 0, 1}, {"an outage of 23 s", 23 * time.Second, 1}, {"a restart", 0, 100}}
	for _, o := range size(outages[:1], outages) {
		t.Run(o.name, func(t *testing.T) {
			parallelUnlessCrowd(t, o.providers)
			pg := newServer(t, "max_connections = 250")
			sc := newScene(pg, bridgeable(t, 3*ample))
			network := newProxy(t, pg)
			app := sc.launch(Spec{Name: "app", URL: network.url(), Providers: o.providers, Pause: time.Duration(4+o.providers) * time.Millisecond})
			app.allRenew(o.providers, 2)

			time.Sleep(min(o.length, 4*time.Second)) // the worst outage begins just as a renewal is due
			network.set(refusing)
			began := time.Now()
			pg.restart()
			time.Sleep(time.Until(began.Add(o.length)))
			network.set(passing)
			commits := pg.watchCommits()
			s := app.crosses(pg, trueTimes)
			figure(t, "%d running providers through %s: %d errors; IDs led by %s at most; the longest call took %s; at most %d commits a second",
				o.providers, o.name, s.errors, ms(s.longestLead), ms(s.longestCall), commits())
		})
	}
}

func TestLeadOfANewProvider(t *testing.T) {
	if !soak { // at full size it needs the processors to itself
		t.Parallel()
	}
	type start struct {
		name   string
		spec   Spec
		within time.Duration // New waits for the skew allowance of 2 s
	}
	starts := []start{
		{"a restart", Spec{Providers: 1}, 2500 * time.Millisecond},
		{"a failover", Spec{Providers: 1}, 2500 * time.Millisecond},
		{"a restart, with MaxLead 1s", Spec{Providers: 1, MaxLead: time.Second}, 3500 * time.Millisecond},
		{"a restart", Spec{Providers: 100, Pause: 100 * time.Millisecond}, 3500 * time.Millisecond},
	}
	for _, c := range size(starts[:1], starts) {
		t.Run(c.name, func(t *testing.T) {
			parallelUnlessCrowd(t, c.spec.Providers)
			pg := newServer(t, "max_connections = 250")
			sc := newScene(pg, bridgeable(t, 3*ample))
			if c.name == "a failover" {
				old := pg
				pg = old.standby()
				old.crash()
				pg.promote()
			} else {
				pg.restart()
			}
			commits := pg.watchCommits()
			c.spec.Name, c.spec.URL = "app", pg.url()
			s := sc.launch(c.spec).crosses(pg, time.Second+trueTimes)
			figure(t, "%d new providers after %s: New took %s at most (documented: %s); IDs led by %s at most; at most %d commits a second",
				c.spec.Providers, c.name, ms(s.startedIn), c.within, ms(s.longestLead), commits())
		})
	}
}

// watchCommits counts the transactions that write, second by second. The function returned
// stops that, and gives the highest count. The soak fails above 500.
func (s *server) watchCommits() (peak func() int64) {
	const assigned = `SELECT pg_snapshot_xmax(pg_current_snapshot())::text::bigint`
	stop, result := make(chan struct{}), make(chan int64, 1)
	last, since := s.int(assigned), time.Now()
	go func() {
		var most, next int64
		for {
			select {
			case <-stop:
				result <- most
				return
			case <-s.t.Context().Done():
				return
			case <-time.After(time.Second):
			}
			if s.pool.QueryRow(s.t.Context(), assigned).Scan(&next) == nil {
				most = max(most, int64(float64(next-last)/time.Since(since).Seconds()))
				last, since = next, time.Now()
			}
		}
	}()
	return func() int64 {
		close(stop)
		most := <-result
		if soak && most > 500 {
			s.t.Errorf("%d commits in one second; want 500 at most", most)
		}
		return most
	}
}
