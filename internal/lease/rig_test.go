package lease_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/internal/lease"
	"github.com/pgsnow/pgsnow/internal/test/sim"
	"github.com/pgsnow/pgsnow/snowflake"
)

const (
	ms = time.Millisecond
	// The defaults of an ID space.
	horizon = 30 * time.Second
	skew    = 2 * time.Second
	// perMilli is what one worker mints in a millisecond, in the tests' small layout.
	perMilli = 4
)

// settings are the defaults, but for milliseconds that fill quickly.
func settings(leased int) sim.Settings {
	layout := snowflake.DefaultLayout()
	layout.SequenceBits = 2
	return sim.Settings{Layout: layout, WorkerRange: db.WorkerRange{First: 32, Last: 32 + leased}, Horizon: horizon, Skew: skew}
}

// defaults is the zero idprovider.Config.
func defaults() lease.Config {
	return lease.Config{Workers: 1, MaxWorkers: 16, MaxClockGap: 30 * time.Second, Timeout: 2 * time.Second}
}

func oneWorker() lease.Config {
	cfg := defaults()
	cfg.MaxWorkers = 1
	return cfg
}

// rig is a cluster in virtual time. Besides what a test asserts, the cluster
// checks every ID: unique, increasing, in a held range and rightly dated.
type rig struct {
	*sim.Cluster
	*testing.T
}

func simulate(t *testing.T, seed uint64, s sim.Settings, script func(r rig)) {
	t.Helper()
	c := sim.NewCluster(seed, s)
	if err := c.Run(func() { script(rig{c, t}) }); err != nil {
		t.Fatalf("seed %d: %v", seed, err)
	}
}

func (r rig) start(cfg lease.Config) *sim.Process {
	r.Helper()
	p := r.NewProcess(cfg)
	if err := p.Start(context.Background()); err != nil {
		r.Fatalf("Start after %s: %v", r.Elapsed(), err)
	}
	return p
}

func (r rig) next(p *sim.Process) snowflake.ID {
	r.Helper()
	id, err := p.Next(context.Background())
	if err != nil {
		r.Fatalf("Next after %s: %v", r.Elapsed(), err)
	}
	return id
}

// fill mints n IDs and returns the last.
func (r rig) fill(p *sim.Process, n int) snowflake.ID {
	r.Helper()
	ids := make([]snowflake.ID, n)
	if err := p.Fill(context.Background(), ids); err != nil {
		r.Fatalf("Fill after %s: %v", r.Elapsed(), err)
	}
	return ids[n-1]
}

// trickle mints one ID every 100 ms for d.
func (r rig) trickle(p *sim.Process, d time.Duration) {
	r.Helper()
	for end := r.Elapsed() + d; r.Elapsed() < end; r.Wait(100 * ms) {
		r.next(p)
	}
}

// flood mints as fast as it can for d.
func (r rig) flood(p *sim.Process, d time.Duration) {
	r.Helper()
	for end := r.Elapsed() + d; r.Elapsed() < end; {
		r.fill(p, 16*perMilli)
	}
}

func (r rig) close(p *sim.Process) {
	r.Helper()
	if err := p.Close(); err != nil {
		r.Fatalf("Close: %v", err)
	}
}

// network gives every call from now on this fate.
func (r rig) network(fate sim.Fate) { r.Network = func(*sim.Process) sim.Fate { return fate } }

// awaitCall returns just after p has sent its next renewal or claim.
func (r rig) awaitCall(p *sim.Process) {
	sent := make(chan struct{})
	was := r.Network
	r.Network = func(from *sim.Process) (fate sim.Fate) {
		if from == p {
			r.Network = was
			close(sent)
		}
		if was != nil {
			fate = was(from)
		}
		return fate
	}
	p.Sleep(context.Background(), r.Horizon, sent)
}

// lead returns how far an ID's time is ahead of the database's clock.
func (r rig) lead(id snowflake.ID) time.Duration { return r.Layout.Time(id).Sub(r.DB.Now()) }

// wantOnTime mints an ID, which must be in the present millisecond, give or take the network's latency.
func (r rig) wantOnTime(p *sim.Process) {
	r.Helper()
	r.wantWithin("the ID's lead", r.lead(r.next(p)), -ms-400*time.Microsecond, 0)
}

func (r rig) wantWithin(what string, got, least, most time.Duration) {
	r.Helper()
	if got < least || got > most {
		r.Fatalf("after %s: %s is %s; want %s to %s", r.Elapsed(), what, got, least, most)
	}
}

// wantTime runs f, which must take from least to most.
func (r rig) wantTime(least, most time.Duration, f func()) {
	r.Helper()
	began := r.Elapsed()
	f()
	r.wantWithin("the time taken", r.Elapsed()-began, least, most)
}

func (r rig) wantError(err, cause error, words ...string) {
	r.Helper()
	if !errors.Is(err, cause) {
		r.Fatalf("after %s: got %v; want %q", r.Elapsed(), err, cause)
	}
	for _, w := range words {
		if !strings.Contains(err.Error(), w) {
			r.Errorf("%q does not say %q", err, w)
		}
	}
}

// wantNextError calls Next, which must fail after the given wait, and returns the error.
func (r rig) wantNextError(p *sim.Process, wait time.Duration, cause error, words ...string) (err error) {
	r.Helper()
	r.wantTime(wait, wait+ms, func() { _, err = p.Next(context.Background()) })
	r.wantError(err, cause, words...)
	return err
}

func (r rig) wantWorkers(p *sim.Process, n int) {
	r.Helper()
	if got := p.Engine.Stats().Workers; len(got) != n {
		r.Fatalf("after %s: holds the workers %v; want %d", r.Elapsed(), got, n)
	}
}

func stamp(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.000Z") }
