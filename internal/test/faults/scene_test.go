//go:build unix

package faults

import (
	"cmp"
	"testing"
	"time"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/migrations"
	"github.com/pgsnow/pgsnow/snowflake"
)

const (
	// short is the horizon of a scenario that waits for leases to end.
	short = time.Second
	// long is the horizon of one in which they must outlast the fault.
	long = 90 * time.Second
	skew = 200 * time.Millisecond
)

// scene is one scenario's clients and their ledger, which is checked when the test ends.
type scene struct {
	t       *testing.T
	ledger  *ledger
	clients []*client
}

// space returns the settings of a space with few workers to lease, so that holders
// meet on them. Outside the soak its layout is one that a light load fills.
func space(t *testing.T, workers int, horizon time.Duration) migrations.Config {
	return migrations.Config{
		Layout: layoutNamed(t, size("javascript", "default")), WorkerRange: db.WorkerRange{Last: workers},
		Horizon: horizon, Skew: skew,
	}
}

func layoutNamed(t *testing.T, name string) snowflake.Layout {
	layout, err := snowflake.ParseLayout(name)
	must.OK(t, err)
	return layout
}

// newScene installs a space on the server.
func newScene(s *server, cfg migrations.Config) *scene {
	t := s.t
	t.Helper()
	must.OK(t, migrations.Up(t.Context(), s.pool, cfg))
	sc := &scene{t: t, ledger: newLedger(cmp.Or(cfg.Layout, snowflake.DefaultLayout()))}
	t.Cleanup(func() {
		for _, c := range sc.clients {
			c.stop()
		}
		l := sc.ledger
		if err := l.err(); err != nil {
			t.Error(err)
		}
		if l.ids == 0 {
			t.Error("nothing was minted")
		}
		total.ids.Add(l.ids)
		total.holders.Add(l.holders)
		total.repeats.Add(l.violations)
	})
	return sc
}

// launch starts a client.
func (sc *scene) launch(s Spec) *client {
	sc.t.Helper()
	s.Timeout = cmp.Or(s.Timeout, size(5*time.Second, 0)) // a loaded machine may need that long to connect
	c := startClient(sc.t, sc.ledger, s)
	sc.clients = append(sc.clients, c)
	return c
}

// start launches a client and waits until it mints.
func (sc *scene) start(s Spec) *client {
	sc.t.Helper()
	c := sc.launch(s)
	c.mints()
	return c
}

// together waits until the clients have all minted side by side for a while: long
// enough to collide, if they could.
func together(clients ...*client) {
	for range 2 {
		for _, c := range clients {
			c.t.Helper()
			c.mints()
		}
		time.Sleep(size(150*time.Millisecond, time.Second))
	}
}

// knows says whether the server has a lease of the client on record.
func (s *server) knows(c *client) bool {
	s.t.Helper()
	return s.is(`SELECT EXISTS (SELECT FROM pgsnow.worker WHERE holder_name = $1)`, c.name)
}

// forgot fails unless the client's claims were lost.
func (s *server) forgot(c *client) {
	s.t.Helper()
	if s.knows(c) {
		s.t.Fatalf("no commit was lost: the server knows the claims of %s", c.name)
	}
}

func (s *server) fence() int64 {
	s.t.Helper()
	return s.int(`SELECT fence FROM pgsnow.space`)
}
