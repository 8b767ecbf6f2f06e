package sim

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/internal/lease"
	"github.com/pgsnow/pgsnow/internal/leasedb"
)

// Fate is what the network does to one call. The zero value delivers it promptly.
type Fate struct {
	LoseRequest, LoseReply   bool
	Reset                    bool          // a loss is an error at once, not a silence
	RequestDelay, ReplyDelay time.Duration // a request still runs after its caller has given up
	Refusal                  error         // the call does not run, and returns this at once
	RepeatAfter              time.Duration // the request runs again; the first reply to arrive counts
}

// link is a process's connection to the database. It implements [lease.Store].
type link struct {
	p            *Process
	db           *Database // where it is connected; any failure drops the connection
	busy, closed bool
	releasing    bool // the call is a release
	unreachable  error
	refusal      error         // the latest that a Fate named
	batchBegan   time.Duration // for checkPace
}

// outcome is what the server answered, and how wrong its clock then was.
type outcome struct {
	space      *db.Space
	reply      lease.Reply
	err        error
	clockError time.Duration
}

// call sends a request, which serve answers, and waits for at most the process's timeout.
func (l *link) call(ctx context.Context, serve func(*Database) outcome) outcome {
	p, c := l.p, l.p.c
	if l.busy || l.closed {
		c.fail(misuse, "%s calls a store that is busy or closed", p.name)
	}
	if ctx.Err() != nil {
		return outcome{err: ctx.Err()}
	}
	if l.db == nil {
		l.db = c.DB
	}
	d := l.db
	var fate Fate
	if c.Network != nil {
		fate = c.Network(p)
	}
	var state struct {
		outcome
		over bool
	}
	arrived := make(chan struct{})
	answer := func(o outcome) {
		if !state.over {
			state.outcome, state.over = o, true
			close(arrived)
		} else if has(o.reply, lease.OK) {
			c.saw(lateGrant)
		}
	}
	deliver := func() {
		o := outcome{err: l.unreachable}
		if fate.Refusal != nil {
			l.refusal, o.err = fate.Refusal, fate.Refusal
		} else if !fate.LoseRequest && !d.gone {
			if served := serve(d); !fate.LoseReply {
				o = served
			} else if has(served.reply, lease.OK) {
				c.saw(lostGrant)
			}
		}
		if fate.Reset || !fate.LoseRequest && !fate.LoseReply {
			c.After(fate.ReplyDelay+c.latency(), func() { answer(o) })
		}
	}
	c.After(fate.RequestDelay+c.latency(), deliver)
	if fate.RepeatAfter > 0 {
		c.After(fate.RepeatAfter, deliver)
	}

	l.busy = true
	c.block(ctx, &p.Host, p.cfg.Timeout, arrived)
	l.busy = false
	if !state.over {
		state.over, state.err = true, l.unreachable
		if ctx.Err() != nil {
			state.err = ctx.Err()
		}
	}
	if state.err != nil {
		l.db = nil
	}
	return state.outcome
}

// latency is one way's, on a sound network.
func (c *Cluster) latency() time.Duration {
	return c.between(50*time.Microsecond, 300*time.Microsecond)
}

func newLink(p *Process) *link {
	return &link{p: p, unreachable: fmt.Errorf("%w: simulated", db.ErrUnreachable)}
}

// Space implements [lease.Store].
func (l *link) Space(ctx context.Context) (lease.Space, error) {
	o := l.call(ctx, func(d *Database) outcome { return outcome{space: new(d.space())} })
	if o.err != nil {
		return lease.Space{}, o.err
	}
	if l.p.FirstRelease {
		o.space.Version = 1
	}
	return leasedb.ForEngine(*o.space), nil
}

// Acquire implements [lease.Store].
func (l *link) Acquire(ctx context.Context, req lease.Request) (lease.Reply, error) {
	p := l.p
	p.Acquires++
	l.checkPace()
	req.Renew, req.RenewBridges = slices.Clone(req.Renew), slices.Clone(req.RenewBridges) // they may outlive the call
	o := l.call(ctx, func(d *Database) outcome {
		reply, err := d.serveAcquire(p, req)
		return outcome{reply: reply, err: err, clockError: d.clockError}
	})
	if o.err == nil {
		p.acknowledge(o.reply, o.clockError)
	}
	return o.reply, o.err
}

// checkPace fails a process that keeps calling as fast as the network answers.
func (l *link) checkPace() {
	const batch = 64
	if p := l.p; p.Acquires%batch == 0 {
		if took := p.c.now - l.batchBegan; took < batch*500*time.Microsecond {
			p.c.fail(flood, "%s makes %d calls in %s", p.name, batch, took)
		}
		l.batchBegan = p.c.now
	}
}

// Release implements [lease.Store].
func (l *link) Release(ctx context.Context, leases []lease.Lease) error {
	leases = slices.Clone(leases)
	l.p.giveBack(leases)
	l.releasing = true
	defer func() { l.releasing = false }()
	return l.call(ctx, func(d *Database) outcome {
		return outcome{err: d.serveRelease(l.p.name, leases)}
	}).err
}

// Close implements [lease.Store].
func (l *link) Close() { l.closed = true }
