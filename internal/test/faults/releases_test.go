//go:build unix

package faults

import (
	"strings"
	"testing"

	causes "github.com/pgsnow/pgsnow/internal/pg"
	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
	"github.com/pgsnow/pgsnow/internal/test/released"
	"github.com/pgsnow/pgsnow/migrations"
)

// All libraries mint on a release's schema, through the upgrade and on today's, as a role that can only mint.
func TestUpgradeUnderLiveMinting(t *testing.T) {
	t.Parallel()
	released.Each(t, upgradeUnderLiveMinting)
}

func upgradeUnderLiveMinting(t *testing.T, release *released.Release) {
	t.Parallel()
	pg := newServer(t)
	role, url := pgtest.Role(t, pg.url())
	cfg := space(t, 2*roomy, 2*ample)
	cfg.Grant = []string{role}
	sc := newReleasedScene(pg, release, cfg)
	pg.exec(ordersTable)
	clients := append(sc.startAll("app", url),
		sc.start(Spec{Name: "busy", URL: url, Busy: true, Workers: 2}),
		sc.start(Spec{Name: "pooled", URL: pgtest.PgBouncer(t, url), Timeout: pooledTimeout}))
	stop := sc.placeOrders(pg, &holder{name: "next_id()"})

	// A deploy that brings only the new library.
	must.OK(t, migrations.Up(t.Context(), pgtest.Connect(t, url), cfg))
	if pg.version() != int64(release.Schema) {
		t.Fatal("a role that can only mint upgraded the schema")
	}
	clients[0].renews()
	logged := pg.errorsLogged()

	await(t, "the upgrade gets its lock", func() bool { _, err := pg.tryPgsnow("migrate"); return err == nil })
	if pg.version() != causes.LibraryVersion {
		t.Fatal("the schema was not upgraded")
	}
	// A deploy that goes back to the release.
	_, err := release.Run(t, url, append([]string{"migrate"}, flags(cfg)...)...)
	must.OK(t, err)
	clients = append(clients, sc.startAll("later app", url)...)
	for _, c := range clients {
		c.renews()
		c.sawNoError()
	}
	must.OK(t, stop())
	for _, line := range pg.errorsLogged()[len(logged):] {
		if !strings.Contains(line, "lock timeout") {
			t.Errorf("the server logged: %s", line)
		}
	}

	pg.restart()
	follow(pg, clients...)
	if !pg.hasQuickWorkers() {
		t.Error("the quick workers have not started")
	}
	sc.sweep(pg, Spec{Name: "visitor", Workers: 2 * roomy})
}

func (s *server) errorsLogged() []string {
	s.t.Helper()
	log, err := s.host.shell(`grep ERROR: "$1.log" || true`, s.dir())
	must.OK(s.t, err)
	return strings.FieldsFunc(log, func(r rune) bool { return r == '\n' })
}

// The first failover loses the upgrade while a provider mints on a bridge. The second loses the
// long grants that schema 1 then makes on the quick workers, and the upgrade is made again.
func TestFailoversThatLoseTheUpgrade(t *testing.T) {
	t.Parallel()
	a := newServer(t)
	sc := newReleasedScene(a, released.First, space(t, roomy, long))
	b := a.standby()
	c := b.standby()
	b.detachFrom(a)
	a.pgsnow("migrate")
	a.restart()
	endpoint := newProxy(t, a)
	bridger := sc.start(Spec{Name: "bridger", URL: endpoint.url(), Busy: true})
	bridger.await("minted on a bridge", func(s seen) bool { return s.bridged > 0 })

	a.crash()
	b.promote()
	c.detachFrom(b)
	if b.version() != 1 {
		t.Fatal("the upgrade was not lost")
	}
	sc.sweep(b, Spec{Name: "released visitor", Library: v01})
	endpoint.redirect(b)
	bridger.returns(b)
	old := sc.start(Spec{Name: "old", URL: b.url(), Busy: true, Workers: roomy - 1, Library: v01})

	b.crash()
	c.promote()
	c.forgot(old)
	c.pgsnow("migrate")
	sc.sweep(c, Spec{Name: "visitor"})
	endpoint.redirect(c)
	follow(c, bridger)
	if !c.hasQuickWorkers() {
		t.Error("the quick workers have not started again")
	}
}
