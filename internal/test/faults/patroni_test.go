//go:build unix && realtools

package faults

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pgsnow/pgsnow/migrations"
)

// These follow docs/patroni.md.

// Patroni and pgsnow have their default timings, until the page changes them.
func TestPatroniFailoverGivesCallersNoError(t *testing.T) {
	t.Parallel()
	c := newCluster(t, "ttl: 30, loop_wait: 10, retry_timeout: 10")
	sc := newScene(c.leader.server, migrations.Config{})
	const defaultTimeout = 2 * time.Second
	clients := slices.Concat(
		sc.startEach(Spec{Name: "through HAProxy", URL: c.haproxy(), Timeout: defaultTimeout, Pause: 50 * time.Millisecond}),
		sc.startEach(Spec{Name: "with both hosts", URL: c.hosts(), Timeout: defaultTimeout, Pause: 50 * time.Millisecond}))
	c.followThePage()
	for _, app := range clients {
		app.renews()
		app.forgetErrors() // those of a start on a loaded machine
	}

	killed := time.Now()
	c.leader.killAgent()
	c.leader.killServer()
	c.standby.becomes("primary")
	outage := time.Since(killed)
	follow(c.standby.server, clients...)

	// The old primary's leases end before the fence does. Callers must get across that gap too.
	time.Sleep(time.Until(time.UnixMilli(c.standby.fence())))
	together(clients...)
	var longest time.Duration
	for _, app := range clients {
		app.sawNoError()
		longest = max(longest, app.now().longestCall)
	}
	figure(t, "an unplanned Patroni failover of %s, with the page's settings: the longest call took %s; %d IDs", outage.Round(time.Second), ms(longest), sc.minted())
}

// quickTimings make Patroni fail over sooner than it does by default.
const quickTimings = "ttl: 20, loop_wait: 2, retry_timeout: 9"

// split kills the leader's agent, waits for the standby's promotion, and sees that doctor tells the difference.
func (c *cluster) split() {
	c.t.Helper()
	if out, err := c.leader.tryPgsnow("doctor", "--database-url", c.hosts()); err != nil {
		c.t.Errorf("doctor fails a sound cluster: %v\n%s", err, out)
	}
	c.leader.killAgent()
	c.standby.becomes("primary") // Patroni says so once the node holds the leader's lock, and promotes it afterwards
	c.standby.awaitEndOfRecovery()
	if c.leader.is(`SELECT pg_is_in_recovery()`) {
		c.t.Fatal("the old primary was demoted")
	}
	if out, err := c.leader.tryPgsnow("doctor", "--database-url", c.hosts()); err == nil || !strings.Contains(out, "PROBLEM  hosts") {
		c.t.Errorf("doctor does not find the two primaries: %v\n%s", err, out)
	}
}

// This is the danger that the page's settings remove. It also shows that the next test can fail.
func TestPatroniAgentDiesWithoutThePagesSettings(t *testing.T) {
	t.Parallel()
	c := newCluster(t, quickTimings)
	sc := newScene(c.leader.server, space(t, 2*roomy, 6*short))
	sc.startEach(Spec{Name: "through HAProxy", URL: c.haproxy("on-marked-down shutdown-sessions")})
	c.split()
	sc.launch(Spec{Name: "visitor", URL: c.standby.url(), Busy: true, Workers: 2 * roomy})
	figure(t, "Patroni's agent dies, without the page's settings: doctor finds it; the test stopped at %d worker-milliseconds used twice", sc.repeats())
}

func TestPatroniAgentDies(t *testing.T) {
	t.Parallel()
	c := newCluster(t, quickTimings)
	sc := newScene(c.leader.server, space(t, 2*roomy, 6*short))
	c.followThePage()
	proxied, listed := sc.startAll("through HAProxy", c.haproxy()), sc.startAll("with both hosts", c.hosts())
	all := slices.Concat(proxied, listed)
	for _, app := range all {
		app.mints()
		app.forgetErrors()
	}
	c.split()

	// The older libraries with a list of hosts stay behind, and knock at the old primary until their leases end.
	movers, stayers := slices.Concat(proxied, listed[:1]), listed[1:]
	follow(c.standby.server, movers...)
	time.Sleep(time.Until(time.UnixMilli(c.standby.fence())))
	for _, app := range stayers {
		app.await("ran out", func(s seen) bool { return s.errors > 0 })
	}
	together(movers...)
	for _, app := range movers {
		app.sawNoError()
	}
	sc.sweep(c.standby.server, Spec{Name: "visitor", Workers: 2 * roomy})
	figure(t, "Patroni's agent dies, with the page's settings: doctor finds it; %d IDs, none repeated", sc.minted())
}
