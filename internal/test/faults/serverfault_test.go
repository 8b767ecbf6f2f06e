//go:build unix

package faults

import (
	"testing"
	"time"

	"github.com/pgsnow/pgsnow/internal/test/pgtest"
)

func TestRestart(t *testing.T) {
	t.Parallel()
	pg := newServer(t)
	sc := newScene(pg, space(t, 8, 2*short))
	busy := sc.start(Spec{Name: "busy", URL: pg.url(), Busy: true})
	calm := sc.start(Spec{Name: "calm", URL: pg.url()})
	busy.grows()

	pg.restart()
	newcomer := sc.start(Spec{Name: "newcomer", URL: pg.url(), Busy: true})
	if first := sc.ledger.layout.Time(newcomer.now().last).UnixMilli(); pg.fence() == 0 || first <= pg.fence() {
		t.Errorf("the newcomer minted at %d, and the fence is at %d", first, pg.fence())
	}
	busy.renews()
	calm.renews()
	together(busy, calm, newcomer)
}

// No fence goes up here, so only the forced flush protects the claim.
func TestCrashWithAsynchronousCommits(t *testing.T) {
	t.Parallel()
	pg := newServer(t, asyncSettings...)
	sc := newScene(pg, space(t, 2, time.Hour))
	pg.exec(`CREATE TABLE canary ()`)
	pg.exec(`CHECKPOINT`)
	crash := pg.holdWAL()

	// A busy holder would ask for more workers, and that commit could flush the canary.
	holder := sc.start(Spec{Name: "holder", URL: pg.url(), Timeout: patience})
	pg.exec(`INSERT INTO canary DEFAULT VALUES`)
	crash()
	if pg.is(`SELECT EXISTS (SELECT FROM canary)`) {
		t.Fatal("the crash lost no commit")
	}
	if !pg.knows(holder) {
		t.Error("the crash lost the claim")
	}
	together(holder, sc.start(Spec{Name: "newcomer", URL: pg.url(), Busy: true, Workers: 2, Timeout: patience}))
	if pg.fence() != 0 {
		t.Error("a fence went up, so the flush was not put to the test")
	}
}

// Through a pooler every call may meet another session, and one whose default isolation is serializable.
func TestSerializableRoleThroughPgBouncer(t *testing.T) {
	pgtest.NeedPgBouncer(t)
	t.Parallel()
	pg := newServer(t)
	role, url := pgtest.Role(t, pg.url())
	pg.exec(`ALTER ROLE ` + role + ` SET default_transaction_isolation = serializable`)
	cfg := space(t, 32, 2*short)
	cfg.Grant = []string{role}
	sc := newScene(pg, cfg)
	pooled := pgtest.PgBouncer(t, url)
	if level := pgtest.Value[string](t, pgtest.Connect(t, url), `SHOW transaction_isolation`); level != "serializable" {
		t.Fatalf("the role's isolation is %s", level)
	}

	direct := sc.launch(Spec{Name: "direct", URL: url, Providers: 4})
	crowd := sc.launch(Spec{Name: "crowd", URL: pooled, Providers: 8, Pause: 20 * time.Millisecond, Timeout: pooledTimeout})
	busy := sc.launch(Spec{Name: "busy", URL: pooled, Busy: true, Timeout: pooledTimeout})
	busy.grows()
	direct.allRenew(4, 3)
	crowd.allRenew(8, 3)
}
