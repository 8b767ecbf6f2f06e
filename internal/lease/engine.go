package lease

import (
	"context"
	"fmt"
	"log/slog"
	"math"
	"sync"
	"time"

	"github.com/pgsnow/pgsnow/internal/mint"
	"github.com/pgsnow/pgsnow/internal/tick"
	"github.com/pgsnow/pgsnow/snowflake"
)

const forever = time.Duration(math.MaxInt64)

// Config is complete and valid. See idprovider.Config.
type Config struct {
	Workers, MaxWorkers           int
	MaxLead, MaxClockGap, Timeout time.Duration
	WaitForDatabase               bool
	Logger                        *slog.Logger
}

// Engine mints IDs from leases that a goroutine of its own, the keeper, renews.
type Engine struct {
	counter *mint.Counter
	ticks   *tick.Clock
	world   World
	system  *system // world, if it is the real one
	store   Store   // nil for a fixed worker; used by the keeper, and by Close once that has ended
	space   Space
	cfg     Config

	kick   chan struct{}      // makes the keeper look at nextCall again
	cancel context.CancelFunc // ends the keeper's call
	ended  chan struct{}      // closed when the keeper has ended
	closed chan struct{}      // closed when Close has finished

	// mu guards the fields below, and all of counter but its lock-free methods.
	// The keeper holds it to build a request and to apply the reply, a caller to
	// start a new run, and Stats, Ready and Close for a moment. Nobody holds it
	// while calling the store, logging or waiting.
	mu       sync.Mutex
	leases   []Lease       // the main leases, oldest first
	bridges  []Lease       // see bridge.go
	unneeded []Lease       // no longer minted on, and yet to be released
	stopped  error         // why the engine will never mint again
	closing  bool          // Close has begun
	changed  chan struct{} // closed and replaced whenever waiting callers should look again
	cause    error         // why the last call brought no usable range, or nil
	resumeAt Instant       // when that cause ends, or never if that is not known
	lastCall Instant       // when the keeper sent its latest request
	nextCall Instant       // when it sends the next
	failures int           // calls that failed in a row
	clock    clockState
	growth   growth
	bridging bridging
	counts   Counts
}

func newEngine(world World, store Store, space Space, cfg Config) *Engine {
	system, _ := world.(*system)
	return &Engine{
		counter: mint.New(space.Layout, cfg.MaxLead, world.Random), ticks: tick.New(world.TickCounter(), world.Now),
		world: world, system: system, store: store, space: space, cfg: cfg,
		kick: make(chan struct{}, 1), ended: make(chan struct{}), closed: make(chan struct{}), changed: make(chan struct{}),
		resumeAt: never, bridging: newBridging(space),
	}
}

// Fixed returns an engine that mints on one worker by the world's wall clock,
// in every Unix millisecond that is later than after.
func Fixed(world World, layout snowflake.Layout, worker int, after int64) *Engine {
	e := newEngine(world, nil, Space{Layout: layout}, Config{})
	now := world.Now()
	e.clock.wallOrigin = wallOrigin(world.Wall(), now)
	e.counter.SetClock(0, e.clock.wallOrigin)
	e.counter.Grant(now, worker, after, math.MaxInt64)
	e.leases = []Lease{{Worker: worker}}
	return e
}

// Layout returns the space's layout.
func (e *Engine) Layout() snowflake.Layout { return e.space.Layout }

// Close stops minting and gives the leases back. Later calls wait for the first
// and return nil.
func (e *Engine) Close() error {
	e.mu.Lock()
	first := !e.closing
	e.closing = true
	e.stop(fmt.Errorf("%w: make a new one", ErrClosed))
	e.mu.Unlock()
	if !first {
		e.world.Sleep(context.Background(), forever, e.closed)
		return nil
	}
	defer close(e.closed)
	if e.store == nil {
		return nil
	}
	defer e.store.Close()
	// A call in flight may be claiming workers. Let it end, so as to release those too.
	e.world.Sleep(context.Background(), e.cfg.Timeout, e.ended)
	e.cancel()
	e.world.Sleep(context.Background(), forever, e.ended)
	if err := e.release(context.Background()); err != nil {
		return fmt.Errorf("the provider is closed, but its workers stay held for up to %s: %w", e.space.Horizon, err)
	}
	return nil
}

// stop ends minting for good. The caller holds e.mu.
func (e *Engine) stop(why error) {
	e.stopped = why
	e.leases = e.giveBack(e.leases, 0)
	e.bridges = e.giveBack(e.bridges, 0)
	e.wakeCallers()
	e.wakeKeeper()
}

// giveBack lists all but the first keep of leases for release, and returns those
// kept. Each worker leaves the counter first, so the last millisecond that the
// release reports is final (invariants 3 and 4). The caller holds e.mu.
func (e *Engine) giveBack(leases []Lease, keep int) []Lease {
	for _, l := range leases[keep:] {
		l.LastUsed = e.counter.Drop(l.Worker)
		e.unneeded = append(e.unneeded, l)
	}
	return leases[:keep]
}

// release sends the unneeded leases to the store. It tries a second time on a new
// connection, since an idle one may have died; after that they expire.
func (e *Engine) release(ctx context.Context) error {
	e.mu.Lock()
	leases := e.unneeded
	e.unneeded = nil
	e.mu.Unlock()
	if len(leases) == 0 {
		return nil
	}
	began := e.world.Now()
	err := e.store.Release(ctx, leases)
	if err != nil && e.world.Now().Sub(began) < e.cfg.Timeout {
		err = e.store.Release(ctx, leases)
	}
	return err
}

// wakeCallers makes every waiting caller look again. The caller holds e.mu.
func (e *Engine) wakeCallers() {
	close(e.changed)
	e.changed = make(chan struct{})
}

func (e *Engine) wakeKeeper() {
	select {
	case e.kick <- struct{}{}:
	default:
	}
}

// callBy has the keeper call the store no later than at. The caller holds e.mu.
func (e *Engine) callBy(at Instant) {
	if at < e.nextCall {
		e.nextCall = at
		e.wakeKeeper()
	}
}
