//go:build unix

package faults

import (
	"cmp"
	"strings"
	"testing"
	"time"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/released"
	"github.com/pgsnow/pgsnow/migrations"
	"github.com/pgsnow/pgsnow/snowflake"
)

const (
	// short is the horizon of a scenario that waits for leases to end.
	short = time.Second
	// long is the horizon of one in which they must outlast the fault.
	long = 90 * time.Second
	skew = 200 * time.Millisecond

	// roomy and ample are the fewest workers and the shortest horizon of a space with quick workers.
	roomy = 16
	ample = 2 * time.Second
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
	s.t.Helper()
	must.OK(s.t, migrations.Up(s.t.Context(), s.pool, cfg))
	return watch(s.t, cfg)
}

// newReleasedScene has a release install the space, at its own version of the schema.
func newReleasedScene(s *server, release *released.Release, cfg migrations.Config) *scene {
	s.t.Helper()
	_, err := release.Run(s.t, s.url(), append([]string{"migrate"}, flags(cfg)...)...)
	must.OK(s.t, err)
	return watch(s.t, cfg)
}

// flags returns the settings that space chose, for the command.
func flags(cfg migrations.Config) []string {
	args := []string{"--layout", cfg.Layout.String(), "--worker-range", cfg.WorkerRange.String(), "--horizon", cfg.Horizon.String(), "--skew", cfg.Skew.String()}
	for _, role := range cfg.Grant {
		args = append(args, "--grant", role)
	}
	return args
}

func watch(t *testing.T, cfg migrations.Config) *scene {
	sc := &scene{t: t, ledger: newLedger(cmp.Or(cfg.Layout, snowflake.DefaultLayout()))}
	t.Cleanup(func() {
		for _, c := range sc.clients {
			c.stop()
		}
		l := sc.ledger
		if err := l.err(); err != nil {
			t.Error(err)
		}
		if l.ids == 0 && !t.Skipped() {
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

// startAll starts a client of each library, today's first.
func (sc *scene) startAll(name, url string) []*client {
	sc.t.Helper()
	return sc.startEach(Spec{Name: name, URL: url})
}

// startEach is startAll for clients with more settings.
func (sc *scene) startEach(like Spec) (clients []*client) {
	sc.t.Helper()
	for _, library := range libraries {
		s := like
		s.Name, s.Library = strings.TrimSpace(library+" "+like.Name), library
		clients = append(clients, sc.launch(s))
	}
	for _, c := range clients {
		c.mints()
	}
	return clients
}

// sweep has a visitor mint flat out on every worker that the server will give it, until it has
// passed every ID so far. If the server can grant a used millisecond again, the ledger then shows it.
func (sc *scene) sweep(pg *server, visitor Spec) {
	sc.t.Helper()
	until := sc.ledger.latestTime().Add(100 * time.Millisecond)
	visitor.URL, visitor.Busy, visitor.Workers = pg.url(), true, cmp.Or(visitor.Workers, roomy)
	c := sc.start(visitor)
	c.await("passed the earlier IDs", func(s seen) bool { return sc.ledger.layout.Time(s.last).After(until) })
	together(c)
	c.stop()
	must.OK(sc.t, sc.ledger.err())
}

// follow waits until each client has had a grant from this server since its fence went up, and mints.
func follow(pg *server, clients ...*client) {
	pg.t.Helper()
	for _, c := range clients {
		pg.await(c.name+" has followed", `
			SELECT EXISTS (SELECT FROM pgsnow.worker, pgsnow.space WHERE holder_name = $1 AND fence > 0 AND reserved_until > fence)`, c.name)
		c.mints()
	}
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

// minted fails if an ID has repeated, and returns how many there are.
func (sc *scene) minted() int64 {
	sc.t.Helper()
	must.OK(sc.t, sc.ledger.err())
	ids, _ := sc.ledger.count()
	return ids
}

// release is PostgreSQL's version, and version the schema's.
func (s *server) release() string {
	s.t.Helper()
	return s.text(`SELECT split_part(current_setting('server_version'), ' ', 1)`)
}

func (s *server) version() int64 {
	s.t.Helper()
	return s.int(`SELECT max(version_id) FROM pgsnow.pgsnow_version`)
}

func (s *server) hasQuickWorkers() bool {
	s.t.Helper()
	return s.is(`SELECT quick_fence IS NOT NULL FROM pgsnow.space`)
}

func (s *server) fence() int64 {
	s.t.Helper()
	return s.int(`SELECT fence FROM pgsnow.space`)
}
