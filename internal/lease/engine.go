package lease

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/internal/mint"
	"github.com/pgsnow/pgsnow/internal/pg"
	"github.com/pgsnow/pgsnow/snowflake"
)

const (
	// Patience is how long a caller waits for a range when nobody knows when one will come.
	Patience = 5 * time.Second
	forever  = time.Duration(math.MaxInt64)
)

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
	world   World
	system  *system // world, if it is the real one
	store   Store   // nil for a fixed worker
	space   db.Space
	cfg     Config

	kick   chan struct{}      // makes the keeper look at due again
	cancel context.CancelFunc // ends the keeper's call
	ended  chan struct{}      // closed when the keeper has ended
	closed chan struct{}      // closed when Close has finished

	mu       sync.Mutex
	leases   []Lease       // oldest first
	unneeded []Lease       // no longer minted on, and yet to be released
	stopped  error         // why the engine will never mint again
	closing  bool          // Close has begun
	changed  chan struct{} // closed and replaced whenever waiting callers should look again
	cause    error         // why the last call brought no usable range, or nil
	resumeAt time.Duration // when that is known to end, or 0
	due      time.Duration // the keeper's next call
	failures int           // in a row
	synced   bool          // process time has been set
	wallGap  time.Duration // wall less monotonic time, when last compared
	watched  int64         // the millisecond of that
	growth   growth
	counts   Counts
}

func newEngine(world World, store Store, space db.Space, cfg Config) *Engine {
	system, _ := world.(*system)
	return &Engine{
		counter: mint.New(space.Layout, cfg.MaxLead, world.Random),
		world:   world, system: system, store: store, space: space, cfg: cfg,
		kick: make(chan struct{}, 1), ended: make(chan struct{}), closed: make(chan struct{}), changed: make(chan struct{}),
	}
}

// Start returns an engine that can mint. It takes over the store, and closes it
// on failure. The context bounds only the start.
func Start(ctx context.Context, world World, store Store, cfg Config) (*Engine, error) {
	began := world.Now()
	space, err := readSpace(ctx, world, store, cfg)
	if leased := space.WorkerRange.Last - space.WorkerRange.First; err == nil && cfg.Workers > leased {
		err = fmt.Errorf("%w: Workers is %d, but the range %s has only %d to lease", db.ErrInvalidConfig, cfg.Workers, space.WorkerRange, leased)
	}
	if err != nil {
		store.Close()
		return nil, err
	}
	e := newEngine(world, store, space, cfg)
	keeperCtx, cancel := context.WithCancel(context.Background())
	e.cancel = cancel
	world.Go(func() { e.keep(keeperCtx) })
	if err := e.awaitStart(ctx, began); err != nil {
		if ctx.Err() != nil {
			cancel() // the caller has no time left for a call in flight
		}
		_ = e.Close() // leases that were not released expire
		return nil, err
	}
	return e, nil
}

func readSpace(ctx context.Context, world World, store Store, cfg Config) (db.Space, error) {
	giveUp := world.Now() + Patience
	for failures := 1; ; failures++ {
		space, err := store.Space(ctx)
		if err == nil {
			return space, space.Layout.CanMint()
		}
		if cfg.waitsOut(err) {
			giveUp = world.Now() + Patience
			if failures == 1 {
				cfg.Logger.LogAttrs(ctx, slog.LevelInfo, "pgsnow: waiting for the database", slog.Any("reason", err))
			}
		}
		final := hopeless(err) && !cfg.waitsOut(err)
		if ctx.Err() == nil && !final && world.Now() < giveUp {
			world.Sleep(ctx, min(backoff(world, failures, maxBackoff), giveUp-world.Now()), nil)
		}
		if ctx.Err() != nil {
			return db.Space{}, interrupted(ctx, err)
		}
		if final || world.Now() >= giveUp {
			return db.Space{}, err
		}
	}
}

// waitsOut says whether a start keeps trying after err until its context ends.
func (c Config) waitsOut(err error) bool {
	const noSuchDatabase = "3D000"
	return c.WaitForDatabase && (pg.State(err) == noSuchDatabase || slices.ContainsFunc([]error{
		db.ErrUnreachable, db.ErrReadOnly, db.ErrNotInstalled, db.ErrSchemaTooOld,
	}, func(target error) bool { return errors.Is(err, target) }))
}

// hopeless says whether err needs a person, so that a start should not wait it out.
func hopeless(err error) bool {
	return slices.ContainsFunc([]error{
		db.ErrInvalidConfig, db.ErrNotInstalled, db.ErrSchemaTooOld, db.ErrLibraryTooOld, db.ErrPermission, ErrClockGap,
	}, func(target error) bool { return errors.Is(err, target) })
}

// Fixed returns an engine that mints on one worker by the world's own clock,
// from the Unix millisecond after after on.
func Fixed(world World, layout snowflake.Layout, worker int, after int64) *Engine {
	e := newEngine(world, nil, db.Space{Layout: layout}, Config{})
	now := world.Now()
	e.wallGap = time.Duration(world.Wall().UnixNano()) - now
	e.counter.SetOffset(e.wallGap)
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

// stop ends minting for good, and only then reads how far each worker got.
func (e *Engine) stop(why error) {
	e.stopped = why
	e.giveUp(0)
	e.broadcast()
	e.wakeKeeper()
}

// giveUp stops minting on all but the keep oldest leases and lists them for release.
func (e *Engine) giveUp(keep int) {
	for _, l := range e.leases[keep:] {
		l.LastUsed = e.counter.Drop(l.Worker)
		e.unneeded = append(e.unneeded, l)
	}
	e.leases = e.leases[:keep]
}

// release gives the unneeded leases back. It tries a second time on a new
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
	if err != nil && e.world.Now()-began < e.cfg.Timeout {
		err = e.store.Release(ctx, leases)
	}
	return err
}

func (e *Engine) broadcast() {
	close(e.changed)
	e.changed = make(chan struct{})
}

func (e *Engine) wakeKeeper() {
	select {
	case e.kick <- struct{}{}:
	default:
	}
}
