package sim

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strconv"
	"time"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/internal/lease"
	"github.com/pgsnow/pgsnow/snowflake"
)

// Process is a real engine on a host of its own. Its methods are the engine's,
// with every result checked.
type Process struct {
	Host
	// Engine is nil until Start has succeeded.
	Engine *lease.Engine
	// Acquires counts the engine's attempts to renew or claim.
	Acquires int
	// FirstRelease makes the process speak as the library of v0.1 does: it
	// calls the function acquire, and so never gets a bridge. Set it before Start.
	FirstRelease bool

	witness
	c               *Cluster
	name            string
	cfg             lease.Config
	link            *link
	minting         int // calls in progress
	closing, closed bool
}

// NewProcess returns a process that has yet to start. A config without a logger logs nothing.
func (c *Cluster) NewProcess(cfg lease.Config) *Process {
	if cfg.Logger == nil {
		cfg.Logger = slog.New(slog.DiscardHandler)
	}
	p := &Process{c: c, cfg: cfg, name: "p" + strconv.Itoa(len(c.processes)+1)}
	c.processes = append(c.processes, p)
	p.Host = Host{s: &c.scheduler, monotonic: c.between(0, time.Second)}
	p.link = newLink(p)
	return p
}

// call is the state in which a call began.
type call struct {
	began, running time.Duration
	lastID         snowflake.ID
	afterClose     bool
}

func (p *Process) begin() call { return call{p.c.now, p.running(), p.lastID, p.closing} }

// longestWait is the most that the waiting rule allows for one range, and then for a bridge.
func (p *Process) longestWait() time.Duration {
	return max(p.c.Horizon, p.c.raisedTo) + p.c.Skew + 3*lease.Patience
}

// longestClose is the wait for a call in flight, and two attempts to release.
func (p *Process) longestClose() time.Duration { return 3 * p.cfg.Timeout }

// finish checks that a call ended in time, and that its error names a cause.
func (p *Process) finish(what string, call call, limit time.Duration, err error) {
	took := p.running() - call.running
	if took > limit+10*time.Millisecond {
		p.c.fail(stall, "%s: %s took %s, and may take %s", p.name, what, took, limit)
	}
	if err == nil {
		return
	}
	p.c.logf("%s: %s: %v", p.name, what, err)
	p.c.saw(callFailed)
	if errors.Is(err, context.Canceled) {
		p.c.saw(callCancelled)
	} else if !slices.ContainsFunc([]error{
		db.ErrUnreachable, db.ErrInvalidConfig, db.ErrRetired, p.link.refusal, snowflake.ErrTimeRange,
		lease.ErrClosed, lease.ErrNoWorker, lease.ErrClockGap, lease.ErrFenced, lease.ErrSpaceReplaced,
	}, func(cause error) bool { return errors.Is(err, cause) }) {
		p.c.fail(misuse, "%s: %s fails without a known cause: %v", p.name, what, err)
	}
	if took >= lease.Patience {
		p.c.saw(patienceSpent)
	}
}

// Start starts the engine.
func (p *Process) Start(ctx context.Context) (err error) {
	call := p.begin()
	p.Engine, err = lease.Start(ctx, &p.Host, p.link, p.cfg)
	limit := p.cfg.Timeout + p.longestWait() + p.longestClose()
	if p.cfg.WaitForDatabase {
		limit = never / 2
	}
	p.finish("Start", call, limit, err)
	if err != nil && !p.link.closed {
		p.c.fail(misuse, "%s: a failed start leaves the store open", p.name)
	}
	return err
}

// Next mints one ID.
func (p *Process) Next(ctx context.Context) (snowflake.ID, error) {
	call := p.begin()
	p.minting++
	id, err := p.Engine.Next(ctx)
	p.finishMint("Next", call, []snowflake.ID{id}, err)
	return id, err
}

// Fill mints a batch, which must not be empty.
func (p *Process) Fill(ctx context.Context, dst []snowflake.ID) error {
	call := p.begin()
	p.minting++
	err := p.Engine.Fill(ctx, dst)
	p.finishMint("Fill", call, dst, err)
	return err
}

func (p *Process) finishMint(what string, call call, ids []snowflake.ID, err error) {
	p.minting--
	runs := 2 + (len(ids)-1)>>p.c.Layout.SequenceBits // each may have to wait
	p.finish(what, call, time.Duration(min(runs, len(ids)))*p.longestWait(), err)
	switch {
	case err == nil:
		if p.c.Log != nil {
			p.c.logf("%s: %s: %d IDs, the last on worker %d in millisecond %d", p.name, what, len(ids),
				p.c.Layout.Worker(ids[len(ids)-1]), p.c.Layout.Time(ids[len(ids)-1]).UnixMilli())
		}
		p.checkIDs(call, ids)
	case slices.Max(ids) != 0:
		p.c.fail(misuse, "%s: a failed %s returns IDs", p.name, what)
	case call.afterClose && !errors.Is(err, lease.ErrClosed):
		p.c.fail(misuse, "%s: %s after Close fails with: %v", p.name, what, err)
	}
}

// Close closes the engine.
func (p *Process) Close() error {
	p.c.logf("%s: closes", p.name)
	switch {
	case p.closing:
		p.c.saw(closeTwice)
	case p.link.busy:
		p.c.saw(closeDuringRenewal)
	case p.minting > 0:
		p.c.saw(closeDuringMint)
	}
	call := p.begin()
	p.closing = true
	err := p.Engine.Close()
	p.closed = true
	p.finish("Close", call, p.longestClose(), err)
	if !p.link.closed || p.link.busy {
		p.c.fail(misuse, "%s: Close returns with the store in use", p.name)
	}
	return err
}

// Crash ends the process at once. Requests that it has sent still arrive.
func (p *Process) Crash() {
	p.c.logf("%s: crashes", p.name)
	p.closed = true
	p.c.kill(&p.Host)
}

// Goroutines returns how many of the process's goroutines are waiting.
func (p *Process) Goroutines() (n int) {
	for _, t := range p.c.tasks {
		if t.host == &p.Host && t != p.c.current {
			n++
		}
	}
	return n
}
