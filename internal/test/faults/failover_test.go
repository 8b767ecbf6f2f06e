//go:build unix

package faults

import (
	"strings"
	"testing"
	"time"

	"github.com/pgsnow/pgsnow/db"
)

// outlast has a newcomer take every free worker of a server that lost the old
// holder's claims, and mint on them beside that holder.
func (sc *scene) outlast(pg *server, old *client, name string) *client {
	sc.t.Helper()
	pg.forgot(old)
	newcomer := sc.start(Spec{Name: name, URL: pg.url(), Busy: true, Workers: 8})
	newcomer.takesOver(old)
	together(newcomer, old)
	return newcomer
}

// returns waits until a holder whose claims were lost has found that out and mints again.
func (c *client) returns(pg *server) {
	c.t.Helper()
	c.await("learnt of its loss", func(s seen) bool { return s.Lost > 0 })
	await(c.t, c.name+" has claimed again", func() bool { return pg.knows(c) })
	c.mints()
}

func TestTwoFailoversThatLoseCommits(t *testing.T) {
	t.Parallel()
	a := newServer(t)
	sc := newScene(a, space(t, 8, long))
	b := a.standby()
	c := b.standby()
	oldRoute, middleRoute := newProxy(t, a), newProxy(t, b)

	// The veteran's token survives both failovers; the others' claims do not.
	veteran := sc.start(Spec{Name: "veteran", URL: oldRoute.url(), Timeout: long / 4})
	b.detachFrom(a)
	old := sc.start(Spec{Name: "old", URL: oldRoute.url(), Busy: true, Library: v02})
	old.grows()

	a.crash()
	b.promote()
	c.detachFrom(b)
	b.forgot(old)
	middle := sc.start(Spec{Name: "middle", URL: middleRoute.url(), Busy: true, Workers: 8})
	middle.takesOver(old)
	together(old, middle, veteran)
	firstFence := b.fence()

	b.crash()
	c.promote()
	c.forgot(middle)
	if !c.knows(veteran) || c.fence() != 0 {
		t.Fatalf("the last server should know the veteran, and not the fence; it has one at %d", c.fence())
	}
	young := sc.outlast(c, old, "young")
	young.takesOver(middle)
	if c.fence() <= firstFence {
		t.Errorf("the second fence, %d, is not above the first, %d", c.fence(), firstFence)
	}
	young.stop()

	oldRoute.redirect(c)
	old.returns(c)
	middleRoute.redirect(c)
	middle.returns(c)
	c.await("the veteran has renewed", `SELECT reserved_until > fence FROM pgsnow.worker, pgsnow.space WHERE holder_name = 'veteran'`)
	together(old, middle, veteran)
}

// The URL lists the standby first, and does not ask for a writable server.
func TestFailoverWithAMultiHostURL(t *testing.T) {
	t.Parallel()
	a := newServer(t)
	sc := newScene(a, space(t, 8, 6*short))
	b := a.standby()
	b.detachFrom(a)
	sc.launch(Spec{Name: "astray", URL: b.url()}).failsAndStops(db.ErrReadOnly)

	app := sc.launch(Spec{Name: "app", URL: databaseURL(b.addr, a.addr), Busy: true})
	if s := app.await("started", func(s seen) bool { return s.ids > 0 || s.errors > 2 }); s.ids == 0 {
		t.Fatalf("the provider has not passed over the standby: %s", s.lastError.Err)
	}
	app.grows()
	a.crash()
	app.await("missed its primary", func(s seen) bool { return s.Failures > 1 })
	b.forgot(app)
	b.promote()
	newcomer := sc.start(Spec{Name: "newcomer", URL: databaseURL(a.addr, b.addr), Busy: true, Workers: 4})
	app.returns(b)
	together(app, newcomer)
}

func (c *client) failsAndStops(cause error) {
	c.t.Helper()
	c.fails(cause)
	c.stop()
	if n := c.now().ids; n > 0 {
		c.t.Errorf("%s minted %d IDs", c.name, n)
	}
}

// A commit that waits for a synchronous standby reports success when it is
// cancelled, though the standby lacks it.
const waiting = `FROM pg_stat_activity WHERE wait_event = 'SyncRep'`

// A provider's time-out must not do that, whatever the application's pool does.
func TestTimeOutDuringSynchronousReplication(t *testing.T) {
	t.Parallel()
	pg := newServer(t)
	sc := newScene(pg, space(t, 8, 6*short))
	impatient := sc.start(Spec{Name: "impatient", URL: pg.url(), Cancels: true, Timeout: 2 * time.Second})
	pg.exec(`ALTER SYSTEM SET synchronous_standby_names = 'absent'`)
	pg.exec(`SELECT pg_reload_conf()`)
	pg.await("a renewal waits for the standby", `SELECT count(*) > 0 `+waiting)

	before := impatient.forgetErrors().Renewals + 1 // its report may lag
	if s := impatient.await("ran out", func(s seen) bool { return s.errors > 0 || s.Renewals > before }); s.Renewals > before {
		t.Fatal("a renewal that timed out was taken for granted")
	}
	impatient.await("named the cause", func(s seen) bool { return strings.Contains(s.lastError.Err, "synchronous_standby_names") })
	pg.exec(`ALTER SYSTEM RESET synchronous_standby_names`)
	pg.exec(`SELECT pg_reload_conf()`)
	impatient.renews()
}

// After an operator's cancel v0.1 trusts such a commit, and then only the fence helps.
func TestCancelDuringSynchronousReplication(t *testing.T) {
	t.Parallel()
	a := newServer(t)
	sc := newScene(a, space(t, 8, 10*long))
	b := a.standby()
	b.detachFrom(a)
	a.exec(`ALTER SYSTEM SET synchronous_standby_names = '*'`)
	a.restart() // unlike a reload, this is known to have taken effect
	a.exec(`SET LOCAL synchronous_commit = local; UPDATE pgsnow.space SET incarnation = pgsnow.incarnation()`)

	misled := sc.launch(Spec{Name: "misled", Library: v01, URL: a.url(), Busy: true, Timeout: patience})
	await(t, "a cancelled claim succeeds", func() bool {
		a.exec(`SELECT pg_cancel_backend(pid) ` + waiting)
		return misled.now().ids > 0
	})
	a.crash()
	b.promote()
	sc.outlast(b, misled, "newcomer")
}

func TestPointInTimeRecovery(t *testing.T) {
	t.Parallel()
	a := newServer(t, "archive_mode = on", `archive_command = 'mkdir -p "$PWD.archive" && cp %p "$PWD.archive/%f"'`)
	sc := newScene(a, space(t, 8, long))
	a.sh(`pg_basebackup --pgdata "$PGDATA.base" --wal-method none --checkpoint fast --no-sync --no-manifest`)
	route := newProxy(t, a)
	veteran := sc.start(Spec{Name: "veteran", URL: route.url(), Timeout: long / 4})
	a.exec(`SELECT pg_create_restore_point('before')`)
	old := sc.start(Spec{Name: "old", URL: route.url(), Busy: true})
	old.grows()
	a.await("the log is archived", `SELECT coalesce(last_archived_wal >= $1, false) FROM pg_stat_archiver`, a.text(`SELECT pg_walfile_name(pg_switch_wal())`))
	a.crash()

	b := allocate(t, usual, false)
	b.startAfter(`mv "$1.base" "$PGDATA"; : >"$PGDATA/recovery.signal"; echo "$2" >>"$PGDATA/postgresql.conf"`, a.dir(), `
		archive_mode = off
		restore_command = 'cp `+a.dir()+`.archive/%f %p'
		recovery_target_name = before
		recovery_target_action = promote`)
	b.awaitEndOfRecovery()
	if !b.knows(veteran) {
		t.Fatal("recovery did not replay the archive")
	}
	sc.outlast(b, old, "newcomer").stop()
	route.redirect(b)
	old.returns(b)
	together(old, veteran)
}

// Each start finds a server that was shut down cleanly, and yet the second has lost commits.
func TestColdSnapshotRestoredTwice(t *testing.T) {
	t.Parallel()
	pg := newServer(t)
	sc := newScene(pg, space(t, 8, long))
	pg.stop()
	pg.startAfter(`cp -a "$PGDATA" "$PGDATA.snapshot"`)
	route := newProxy(t, pg)
	old := sc.start(Spec{Name: "old", URL: route.url(), Busy: true, Workers: 8})

	route.set(partitioned)
	pg.stop()
	pg.startAfter(`rm -r "$PGDATA"; mv "$PGDATA.snapshot" "$PGDATA"`)
	pg.forgot(old)
	sc.sweep(pg, Spec{Name: "newcomer", Workers: 8})
}

// The server stays up throughout, so its start time gives nothing away.
func TestDumpAndRestore(t *testing.T) {
	t.Parallel()
	pg := newServer(t)
	sc := newScene(pg, space(t, 8, long))
	route := newProxy(t, pg)
	veteran := sc.start(Spec{Name: "veteran", URL: route.url(), Timeout: long / 4})
	restore := pg.dump()
	old := sc.start(Spec{Name: "old", URL: route.url(), Busy: true})
	old.grows()
	inSQL := &holder{name: "next_id()"}
	sc.mintInSQL(pg, inSQL)

	route.set(partitioned)
	time.Sleep(10 * time.Millisecond) // next_id() relies on the clock having moved on
	restore(pg, "--clean", "--single-transaction")
	sc.outlast(pg, old, "newcomer").stop()
	sc.mintInSQL(pg, inSQL)
	route.set(passing)
	old.returns(pg)
	together(old, veteran)
}
