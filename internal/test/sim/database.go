package sim

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/internal/lease"
)

// maxLost is the most commits that one failover can lose.
const maxLost = 24

// Database is the model on a server with a clock, a log of commits and standbys.
type Database struct {
	model
	c          *Cluster
	name       string
	gone       bool // it answers no more
	clockError time.Duration
	history    []tables // before each of the latest commits
	unflushed  int      // how many of those a crash would lose
	atLimit    bool     // the fence that is due finds the clock as far behind as the protocol allows
	racing     bool     // for incarnationBeforeLock: a call is waiting for a restore's lock
}

// newDatabase returns a server without a space.
func (c *Cluster) newDatabase() *Database {
	d := &Database{c: c, name: "database " + c.unique()}
	d.model = model{
		skew: c.Skew.Milliseconds(), fewestForQuick: cmp.Or(c.FewestForQuick, 16),
		server: c.serial, lastSpare: map[string]int{},
	}
	d.horizon = c.Horizon.Milliseconds()
	d.choose = func(tied []int) (int, string) { return tied[c.rand.IntN(len(tied))], c.unique() }
	return d
}

// Now returns the server's clock.
func (d *Database) Now() time.Time { return origin().Add(d.c.now + d.clockError) }

func (d *Database) millis() int64 { return d.Now().UnixMilli() }

// SetClockError puts the server's clock ahead of true time. It keeps to the
// protocol's one limit on clocks: a server that has yet to set its fence is at most
// the skew allowance behind the highest reading of any clock at an earlier grant.
func (d *Database) SetClockError(ahead time.Duration) {
	d.clockError = ahead
	if d.incarnation != d.server {
		d.keepWithinSkew()
	}
	d.c.logf("database: the clock is off by %s", d.clockError)
}

func (d *Database) keepWithinSkew() {
	if behind := d.c.lastGrant - d.skew - d.millis(); behind > 0 {
		d.clockError += time.Duration(behind) * time.Millisecond
	}
}

// stepToLimit sets the clock back to that very limit, in the instant before the fence is set.
func (d *Database) stepToLimit() {
	limit := d.c.lastGrant - d.skew
	if d.mistake == clockPastItsLimit {
		limit--
	}
	if d.atLimit = false; d.incarnation != d.server && d.c.lastGrant > 0 && d.millis() >= limit {
		d.clockError -= time.Duration(d.millis()-limit) * time.Millisecond
		d.c.saw(fencedAtClockLimit)
		d.c.logf("%s: the clock is at its limit, off by %s", d.name, d.clockError)
	}
}

// begin starts a transaction and returns the tables as it found them.
func (d *Database) begin() *tables {
	var spent []row
	if len(d.history) == maxLost {
		spent = d.history[0].rows[:0]
		d.history = slices.Delete(d.history, 0, 1)
	}
	before := d.tables
	spent = append(spent, d.rows...)
	before.rows = spent
	d.history = append(d.history, before)
	d.unflushed = min(d.unflushed+1, len(d.history))
	return &d.history[len(d.history)-1]
}

// flush makes all commits durable. Only a release goes without.
func (d *Database) flush() {
	if d.mistake != asynchronousCommit {
		d.unflushed = 0
	}
}

// lose undoes the latest n commits, or as many as it can.
func (d *Database) lose(n int) {
	if n = min(n, len(d.history)); n > 0 {
		keep := len(d.history) - n
		if d.history[keep].version < d.version {
			d.c.saw(lostUpgrade)
		}
		d.tables, d.history = d.history[keep], d.history[:keep]
		d.c.saw(lostCommits)
	}
	d.unflushed = 0
}

// Failover promotes a standby that lacks the latest commits and whose clock
// differs by step. With neither it is a restart.
func (d *Database) Failover(commitsLost int, step time.Duration) {
	d.c.logf("database: fails over and loses %d commits", commitsLost)
	if d.incarnation != d.server || d.fence >= d.millis() {
		d.c.saw(failoverUnderFence)
	}
	d.lose(commitsLost)
	if d.fenceHorizon > d.horizon {
		// The fence will finish that raise. Promoting a standby that lacks its first commit is outside the promise from then on.
		d.c.saw(raiseFinishedByFence)
		d.replicate()
	}
	d.c.serial++
	d.server, d.uptime = d.c.serial, d.c.now.Milliseconds()
	d.racing = d.mistake == incarnationBeforeLock
	d.SetClockError(d.clockError + step)
}

// crash is the recovery after a backend has crashed, which keeps the incarnation.
func (d *Database) crash() {
	d.c.logf("database: crashes and loses %d commits", d.unflushed)
	d.lose(d.unflushed)
	d.SetClockError(d.clockError)
}

func (d *Database) space() db.Space {
	return db.Space{Identity: d.identity, Version: d.version, Layout: d.c.Layout, WorkerRange: d.workers, Horizon: time.Duration(d.horizon) * time.Millisecond, Skew: d.c.Skew, Now: d.Now()}
}

func (d *Database) serveAcquire(p *Process, req lease.Request) (lease.Reply, error) {
	if d.atLimit {
		d.stepToLimit()
	}
	before := d.begin()
	if d.racing {
		d.incarnation = d.server
	}
	reply, err := d.acquire(d.Now(), p.name, req, p.FirstRelease)
	if d.racing {
		d.incarnation, d.racing = before.incarnation, false
	}
	if d.c.Log != nil {
		d.c.logf("%s: %s asks %+v: %v %v", d.name, p.name, req, reply.Answers, err)
	}
	if err != nil {
		d.c.saw(answeredRetired)
		return reply, err
	}
	if d.mistake == waitRollsBack && has(reply, lease.Wait) {
		d.lose(1)
		return lease.Reply{}, fmt.Errorf("%w: wait", lease.ErrFenced)
	}
	if slices.ContainsFunc(reply.Answers, isGrant) {
		d.c.lastGrant = max(d.c.lastGrant, d.millis())
	}
	d.checkAcquire(before, p, req, reply)
	if d.mistake == trustUncommitted && d.c.oneIn(8) {
		d.lose(1)
	}
	d.flush()
	return reply, nil
}

func isGrant(a lease.Answer) bool { return a.Status == lease.OK || a.Status == lease.Bridge }

func has(reply lease.Reply, status lease.Status) bool {
	return slices.ContainsFunc(reply.Answers, func(a lease.Answer) bool { return a.Status == status })
}

func (d *Database) serveRelease(caller string, leases []lease.Lease) error {
	before := d.begin()
	if err := d.release(leases); err != nil {
		return err
	}
	if d.c.Log != nil {
		d.c.logf("database: %s releases %+v", caller, leases)
	}
	d.checkRelease(before, leases)
	return nil
}

// Upgrade migrates the schema to the latest version.
func (d *Database) Upgrade() { d.upgradeTo(latestSchema) }

func (d *Database) upgradeTo(version int) {
	for d.version < version {
		before := d.begin()
		d.upgrade(d.millis())
		d.flush()
		d.c.logf("operator: upgrades %s: %+v", d.name, d.spaceRow)
		d.checkNothingFell(before)
	}
}

// Fence is the operator's fence.
func (d *Database) Fence() {
	before := d.begin()
	d.raiseFence(d.millis())
	d.flush()
	d.c.logf("operator: fences up to %d", d.fence)
	d.checkNothingFell(before)
}

// fenceUntilChecked is the operator's fence with --until.
func (d *Database) fenceUntilChecked(until int64) {
	before := d.begin()
	if err := d.fenceUntil(d.millis(), until); err != nil {
		d.c.fail(misuse, "%s refuses to fence until %d: %v", d.name, until, err)
	}
	d.c.logf("operator: fences until %d", until)
	d.checkNothingFell(before)
	d.replicate()
}

// SetHorizon is the command of that name, and reports whether it succeeded. It calls goOn
// before each later step, and is killed there if that says no.
func (d *Database) SetHorizon(horizon time.Duration, goOn func() bool) bool {
	commit := func(step func(now, length int64) bool) bool {
		before := d.begin()
		accepted := step(d.millis(), horizon.Milliseconds())
		d.flush()
		d.c.logf("operator: %s has grants of %d ms and fences of %d", d.name, d.horizon, d.fenceHorizon)
		d.checkNothingFell(before)
		return accepted
	}
	if !commit(d.announceHorizon) || !goOn() {
		return false
	}
	if d.mistake != raiseWithoutStandbys {
		d.replicate()
	}
	return goOn() && commit(d.adoptHorizon)
}

// ResetFence is the operator's reset. The checks make no exception for it, so
// a script must end before the clock reaches the ranges that it frees.
func (d *Database) ResetFence() {
	d.begin()
	d.resetFence(d.millis())
	d.flush()
	d.c.logf("operator: resets the fence")
}

// SetWorkerRange is the operator's change of the range.
func (d *Database) SetWorkerRange(workers db.WorkerRange) {
	before := d.begin()
	if err := d.setWorkerRange(d.millis(), workers); err != nil {
		d.c.fail(misuse, "%s refuses a new range: %v", d.name, err)
	}
	d.flush()
	d.c.logf("operator: sets the range to %s", workers)
	d.checkNothingFell(before)
}

// Reinstall is Down and then Up. It reports whether Down agreed.
func (d *Database) Reinstall() bool {
	d.begin()
	removed := d.removable(d.millis())
	d.flush()
	if removed {
		d.c.logf("operator: installs the schema anew")
		d.install(d.millis(), d.c.unique(), d.workers, d.version)
		d.history, d.unflushed = nil, 0 // losing an installation is outside the promise
	}
	return removed
}

// Held returns how many workers are held.
func (d *Database) Held() (n int) {
	for _, r := range d.rows {
		if !r.free(d.millis()) {
			n++
		}
	}
	return n
}
