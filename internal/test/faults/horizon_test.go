//go:build unix

package faults

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func (s *server) horizon() time.Duration {
	s.t.Helper()
	return time.Duration(s.int(`SELECT horizon_ms FROM pgsnow.space`)) * time.Millisecond
}

// Providers learn nothing of the change. Their next range is simply longer.
func TestRaisedHorizonCarriesRunningProvidersThroughAnOutage(t *testing.T) {
	t.Parallel()
	pg := newServer(t)
	sc := newScene(pg, space(t, roomy, ample))
	clients := sc.startAll("app", pg.url())

	pg.pgsnow("set-horizon", long.String())
	for _, c := range clients {
		c.renews()
		c.forgetErrors() // a loaded machine may have outlasted the short horizon before
	}
	pg.crash()
	time.Sleep(2 * ample)
	together(clients...)
	pg.start()
	follow(pg, clients...)
	for _, c := range clients {
		c.sawNoError()
	}
	sc.sweep(pg, Spec{Name: "visitor"})
}

func TestSetHorizonWaitsForAStandbyThatIsBehind(t *testing.T) {
	t.Parallel()
	primary := newServer(t)
	sc := newScene(primary, space(t, 8, ample))
	standby := primary.standby()
	app := sc.start(Spec{Name: "app", URL: primary.url()})
	primary.await("the standby has reported", `SELECT count(replay_lsn) = 1 FROM pg_stat_replication`)
	receiver := fmt.Sprint(standby.int(`SELECT pid FROM pg_stat_wal_receiver`))

	standby.sh(`kill -STOP "$1"`, receiver)
	_, err := primary.tryPgsnow("set-horizon", long.String())
	standby.sh(`kill -CONT "$1"`, receiver)
	if err == nil || !strings.Contains(err.Error(), "not raised yet") || primary.horizon() != ample {
		t.Fatalf("the horizon is %s although a standby lacks the longer fence: %v", primary.horizon(), err)
	}
	app.renews()

	await(t, "the command succeeds", func() bool { _, err := primary.tryPgsnow("set-horizon", long.String()); return err == nil })
	if primary.horizon() != long {
		t.Errorf("the horizon is %s after the second run", primary.horizon())
	}
}

// The standby has the first of the two commits, and neither the second nor the long grants that followed it.
func TestFailoverInTheMiddleOfSetHorizon(t *testing.T) {
	t.Parallel()
	a := newServer(t)
	sc := newScene(a, space(t, 6, ample))
	b := a.standby()
	a.exec(`SELECT pgsnow.announce_horizon($1)`, long.Milliseconds())
	b.detachFrom(a)
	a.pgsnow("set-horizon", long.String())
	route := newProxy(t, a)
	holders := sc.startEach(Spec{Name: "old", URL: route.url(), Busy: true})

	a.crash()
	b.promote()
	b.forgot(holders[0])
	newcomer := sc.start(Spec{Name: "newcomer", URL: b.url(), Busy: true, Workers: 6})
	if b.horizon() != long {
		t.Errorf("the fence left the horizon at %s, so minting stalled for the difference", b.horizon())
	}
	time.Sleep(ample + skew) // the holders reach the time that too short a fence would have given out
	together(append(holders, newcomer)...)
	newcomer.stop()
	route.redirect(b)
	for _, c := range holders {
		c.returns(b)
	}
}

// The copy's clock is right, and so lies further behind the forgotten grants than the skew allowance.
func TestRestoreToBeforeAFastClock(t *testing.T) {
	t.Parallel()
	const fast = 10 * time.Second
	pg, restored := newServerWithClock(t), newServer(t)
	sc := newScene(pg, space(t, 6, ample))
	pg.dump()(restored)
	pg.setClock(fast)
	holders := sc.startEach(Spec{Name: "ahead", URL: pg.url(), Busy: true})
	together(holders...)
	for _, c := range holders {
		c.stop()
	}
	pg.crash()

	restored.pgsnow("fence", "--until", time.Now().Add(fast+ample).Format(time.RFC3339Nano))
	restored.pgsnow("fence", "--reset") // as the errors of released libraries advise
	sc.sweep(restored, Spec{Name: "visitor", Workers: 6})
}
