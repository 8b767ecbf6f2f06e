package sim

import (
	"fmt"
	"slices"
	"strconv"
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
	clockError time.Duration
	history    []tables // before each of the latest commits
	unflushed  int      // how many of those a crash would lose
	lastGrant  int64    // the highest clock at any grant
	serial     int
	racing     bool // for incarnationBeforeLock: a call is waiting for a restore's lock
}

func newDatabase(c *Cluster) *Database {
	d := &Database{c: c}
	d.model = model{horizon: c.Horizon.Milliseconds(), skew: c.Skew.Milliseconds(), lastSpare: map[string]int{}}
	d.choose = func(tied []int) (int, string) { return tied[c.rand.IntN(len(tied))], d.unique() }
	d.install(d.millis(), d.unique(), c.WorkerRange)
	return d
}

func (d *Database) unique() string {
	d.serial++
	return strconv.Itoa(d.serial)
}

// Now returns the server's clock.
func (d *Database) Now() time.Time { return origin().Add(d.c.now + d.clockError) }

func (d *Database) millis() int64 { return d.Now().UnixMilli() }

// SetClockError puts the server's clock ahead of true time. It keeps to the
// protocol's one limit on clocks: a server that has yet to set its fence is at
// most the skew allowance behind any that granted before it.
func (d *Database) SetClockError(ahead time.Duration) {
	d.clockError = ahead
	if behind := d.lastGrant - d.skew - d.millis(); behind > 0 && d.incarnation != d.server {
		d.clockError += time.Duration(behind) * time.Millisecond
	}
	d.c.logf("database: the clock is off by %s", d.clockError)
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
	d.server++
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
	return db.Space{Identity: d.identity, Layout: d.c.Layout, WorkerRange: d.workers, Horizon: d.c.Horizon, Skew: d.c.Skew, Now: d.Now()}
}

func (d *Database) serveAcquire(caller string, req lease.Request) (lease.Reply, error) {
	before := d.begin()
	if d.racing {
		d.incarnation = d.server
	}
	reply := d.acquire(d.Now(), caller, req)
	if d.racing {
		d.incarnation, d.racing = before.incarnation, false
	}
	if d.c.Log != nil {
		d.c.logf("database: %s asks %+v: %v", caller, req, reply.Answers)
	}
	if d.mistake == waitRollsBack && has(reply, lease.Wait) {
		d.lose(1)
		return lease.Reply{}, fmt.Errorf("%w: wait", lease.ErrFenced)
	}
	if has(reply, lease.OK) {
		d.lastGrant = max(d.lastGrant, d.millis())
	}
	d.c.checkAcquire(before, req, reply)
	if d.mistake == trustUncommitted && d.c.oneIn(8) {
		d.lose(1)
	}
	d.flush()
	return reply, nil
}

func has(reply lease.Reply, status lease.Status) bool {
	return slices.ContainsFunc(reply.Answers, func(a lease.Answer) bool { return a.Status == status })
}

func (d *Database) serveRelease(caller string, leases []lease.Lease) {
	before := d.begin()
	d.release(leases)
	if d.c.Log != nil {
		d.c.logf("database: %s releases %+v", caller, leases)
	}
	d.c.checkRelease(before, leases)
}

// Fence is the operator's fence.
func (d *Database) Fence() {
	before := d.begin()
	d.raiseFence(d.millis())
	d.flush()
	d.c.logf("operator: fences up to %d", d.fence)
	d.c.checkNothingFell(before)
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
	d.setWorkerRange(d.millis(), workers)
	d.flush()
	d.c.logf("operator: sets the range to %s", workers)
	d.c.checkNothingFell(before)
}

// Reinstall is Down and then Up. It reports whether Down agreed.
func (d *Database) Reinstall() bool {
	d.begin()
	removed := d.removable(d.millis())
	d.flush()
	if removed {
		d.c.logf("operator: installs the schema anew")
		d.install(d.millis(), d.unique(), d.workers)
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
