//go:build unix

package faults

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/pgsnow/pgsnow/idprovider"
)

func TestClockStepsBothWays(t *testing.T) {
	t.Parallel()
	pg := newServerWithClock(t)
	sc := newScene(pg, space(t, 8, 2*short))
	network := newProxy(t, pg)
	old := sc.start(Spec{Name: "old", URL: network.url(), Busy: true})
	old.grows()

	// A step ahead ends the leases of a holder that cannot know it.
	network.set(partitioned)
	pg.setClock(20 * time.Second)
	ahead := sc.start(Spec{Name: "ahead", URL: pg.url(), Busy: true, Workers: 8})
	ahead.takesOver(old)
	if lead := time.Until(sc.ledger.layout.Time(ahead.mints().last)); lead < 5*time.Second {
		t.Errorf("the IDs lead this machine's clock by %s, so they did not follow the step", lead)
	}
	ahead.stop()
	network.set(passing)
	old.renews()

	// A step back, by more than the horizon, brings used milliseconds round again.
	user := sc.start(Spec{Name: "user", URL: pg.url(), Busy: true, Workers: 8})
	together(old, user)
	user.kill()
	pg.setClock(17 * time.Second)
	behind := sc.start(Spec{Name: "behind", URL: pg.url(), Busy: true, Workers: 4})
	old.renews()
	together(old, behind)
}

var stampInError = regexp.MustCompile(`resumes at (\S+Z)`)

func TestClockStepsBackEightHours(t *testing.T) {
	t.Parallel()
	const step = 8 * time.Hour
	pg := newServerWithClock(t)
	cfg := space(t, 4, short)
	sc := newScene(pg, cfg)
	old := sc.start(Spec{Name: "old", URL: pg.url(), Busy: true})
	old.grows()

	pg.setClock(-step)
	newcomer := sc.launch(Spec{Name: "newcomer", URL: pg.url(), Busy: true})
	for _, c := range []*client{old, newcomer} {
		r := c.fails(idprovider.ErrFenced)
		m := stampInError.FindStringSubmatch(r.Err)
		if m == nil {
			t.Fatalf("%s: the error names no time: %s", c.name, r.Err)
		}
		if resumes, err := time.Parse(time.RFC3339, m[1]); err != nil || time.Since(resumes).Abs() > 10*time.Minute {
			t.Errorf("%s: minting should resume when the server's clock is back at about now: %s", c.name, r.Err)
		}
		if !strings.Contains(r.Err, "pgsnow doctor") {
			t.Errorf("%s: the error names no way out: %s", c.name, r.Err)
		}
	}
	if n := newcomer.now().ids; n > 0 {
		t.Fatalf("the newcomer minted %d IDs", n)
	}

	if out := pg.pgsnow("fence", "--reset"); !strings.Contains(out, "Marks lowered: 4.") {
		t.Errorf("fence --reset printed %q", out)
	}
	if lag := time.Since(sc.ledger.layout.Time(newcomer.mints().last)); (lag - step).Abs() > 10*time.Minute {
		t.Errorf("the newcomer's IDs lag by %s; want them on the server's clock", lag)
	}
	// The old provider's IDs must go on increasing, so it waits for the clock.
	old.await("asked to be replaced", func(s seen) bool { return strings.Contains(s.lastError.Err, "a new provider") })
	pg.setClock(0)
	together(old, newcomer)
}

func TestClockJumpsAYearAhead(t *testing.T) {
	t.Parallel()
	pg := newServerWithClock(t)
	sc := newScene(pg, space(t, 8, short))
	old := sc.start(Spec{Name: "old", URL: pg.url(), Busy: true})
	old.grows()

	pg.setClock(365 * 24 * time.Hour)
	pg.restart() // a fence is due too
	const rows = `SELECT (SELECT concat(xmin, s) FROM pgsnow.space s) || string_agg(concat(xmin, w), ' ' ORDER BY worker) FROM pgsnow.worker w`
	before := pg.text(rows)
	newcomer := sc.launch(Spec{Name: "newcomer", URL: pg.url()})
	if newcomer.await("had its answer", func(s seen) bool { return s.ids > 0 || s.errors > 0 }).ids > 0 {
		t.Fatal("the newcomer was granted a range")
	}
	for _, c := range []*client{newcomer, old} {
		if r := c.fails(idprovider.ErrClockGap); !strings.Contains(r.Err, "8760h") && !strings.Contains(r.Err, "8759h") {
			t.Errorf("%s: the error does not name the gap: %s", c.name, r.Err)
		}
	}
	if after := pg.text(rows); after != before {
		t.Errorf("the tables changed from\n%s to\n%s", before, after)
	}
	if pg.fence() != 0 || pg.int(`SELECT max(reserved_until) FROM pgsnow.worker`) > time.Now().Add(short).UnixMilli() {
		t.Errorf("the tables hold a time in the future: %s", before)
	}

	pg.setClock(0)
	together(old, newcomer)
}
