//go:build unix

package faults

import (
	"strings"
	"testing"
)

func cutOver(from, to *server) {
	to.t.Helper()
	to.pgsnow("cutover", "--from", from.url(), "--to", to.url())
}

// isRetired asks the server for a worker and an ID, as any library may, and reports whether it refuses both.
func (s *server) isRetired() bool {
	s.t.Helper()
	for _, call := range []string{
		`SELECT pgsnow.acquire(identity, 1, 0, 'probe', '{}', '{}', 0, 0) FROM pgsnow.space`,
		`SELECT pgsnow.next_id()`,
	} {
		if _, err := s.pool.Exec(s.t.Context(), call); err == nil || !strings.Contains(err.Error(), "retired") {
			return false
		}
	}
	return true
}

// spendFence leaves a restored copy as a smoke test of long ago would: with no fence due.
func (s *server) spendFence() {
	s.t.Helper()
	s.exec(`UPDATE pgsnow.space SET incarnation = pgsnow.incarnation()`)
}

// Each database's holders go on minting in their ranges, out of its reach, while the other takes over.
func TestCutOverToARestoredCopyAndBack(t *testing.T) {
	t.Parallel()
	original, restored := newServer(t), newServer(t)
	sc := newScene(original, space(t, roomy, 2*ample))
	original.dump()(restored)
	restored.spendFence()

	inSQL := &holder{name: "next_id()"}
	for _, move := range []struct {
		name     string
		from, to *server
		visitor  string
	}{{"there", original, restored, today}, {"back", restored, original, v01}, {"there again", original, restored, v02}} {
		route := newProxy(t, move.from)
		holders := sc.startEach(Spec{Name: "holder, " + move.name, URL: route.url(), Busy: true, Workers: roomy / 4})
		sc.mintInSQL(move.from, inSQL)
		route.set(partitioned)
		cutOver(move.from, move.to)
		if !move.from.isRetired() {
			t.Fatalf("%s: the old database still grants", move.name)
		}
		sc.mintInSQL(move.to, inSQL)
		sc.sweep(move.to, Spec{Name: "visitor, " + move.name, Library: move.visitor})
		for _, c := range holders {
			c.kill()
		}
	}
}

// The address moves, and new connections follow it. A provider's connection is open, and stays behind.
func TestProvidersFollowTheEndpointAfterACutOver(t *testing.T) {
	t.Parallel()
	old, next := newServer(t), newServer(t)
	sc := newScene(old, space(t, roomy, ample))
	old.dump()(next)
	endpoint := newProxy(t, old)
	clients := append(sc.startAll("app", endpoint.url()), sc.start(Spec{Name: "both hosts", URL: databaseURL(old.addr, next.addr)}))

	cutOver(old, next)
	stray := sc.launch(Spec{Name: "stray", URL: old.url()})
	late := sc.launch(Spec{Name: "late, with both hosts", URL: databaseURL(old.addr, next.addr)})
	if s := late.await("started", func(s seen) bool { return s.ids > 0 || s.errors > 1 }); s.ids == 0 {
		t.Fatalf("the provider has not passed over the retired database: %s", s.lastError.Err)
	}
	endpoint.redirect(next)
	const marks = `SELECT sum(reserved_until)::text FROM pgsnow.worker`
	before := old.text(marks)
	follow(next, clients...)
	sc.sweep(next, Spec{Name: "visitor"})
	together(clients...)

	if old.text(marks) != before {
		t.Error("the old database went on granting")
	}
	if s := stray.await("gave up", func(s seen) bool { return s.errors > 0 || s.ids > 0 }); s.ids > 0 || !strings.Contains(s.lastError.Err, "retired") {
		t.Errorf("a provider on the old database minted %d IDs, and says: %s", s.ids, s.lastError.Err)
	}
}

func TestStaleCutOverRevivesNothing(t *testing.T) {
	t.Parallel()
	a, b, c := newServer(t), newServer(t), newServer(t)
	sc := newScene(a, space(t, roomy, ample))
	restore := a.dump()
	restore(b)
	restore(c)
	endpoint := newProxy(t, a)
	clients := sc.startAll("app", endpoint.url())
	cutOver(a, b)
	endpoint.redirect(b)
	follow(b, clients...)
	cutOver(b, c)

	// The first command again, from a shell's history, while the providers still knock at B.
	_, err := b.tryPgsnow("cutover", "--from", a.url(), "--to", b.url())
	if !a.isRetired() || !b.isRetired() {
		t.Fatalf("the stale command revived a database, and returned %v", err)
	}
	sc.sweep(c, Spec{Name: "visitor"})
	endpoint.redirect(c)
	follow(c, clients...)
}

// The old database is gone, and its holders mint on.
func TestTakeOverFromADatabaseThatIsGone(t *testing.T) {
	t.Parallel()
	gone, restored := newServer(t), newServer(t)
	sc := newScene(gone, space(t, roomy, long))
	gone.dump()(restored)
	restored.spendFence()
	old := sc.startEach(Spec{Name: "old", URL: gone.url(), Busy: true, Workers: 2}) // with more, one would be left the quick workers
	inSQL := &holder{name: "next_id()"}
	sc.mintInSQL(gone, inSQL)
	gone.crash()

	restored.pgsnow("cutover", "--to", restored.url())
	sc.sweep(restored, Spec{Name: "visitor"})
	sc.mintInSQL(restored, inSQL)
	together(old...)
}
