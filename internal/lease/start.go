package lease

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"github.com/pgsnow/pgsnow/internal/cause"
	"github.com/pgsnow/pgsnow/internal/mint"
)

// Start returns an engine that can mint. It takes over the store, and closes it
// on failure. The context bounds only the start.
func Start(ctx context.Context, world World, store Store, cfg Config) (*Engine, error) {
	began := world.Now()
	space, err := readSpace(ctx, world, store, cfg)
	if leased := space.LastWorker - space.FirstWorker; err == nil && cfg.Workers > leased {
		err = fmt.Errorf("%w: Workers is %d, but the range %s has only %d to lease", cause.ErrInvalidConfig, cfg.Workers, space.workerRange(), leased)
	}
	if err != nil {
		store.Close()
		return nil, err
	}
	if cfg.WaitForDatabase {
		began = world.Now() // that wait leaves the time for a fence untouched
	}
	e := newEngine(world, store, space, cfg)
	keeperCtx, cancel := context.WithCancel(context.Background())
	e.cancel, e.nextCall = cancel, began
	world.Go(func() { e.keep(keeperCtx) })
	if err := e.awaitFirstRange(ctx, began); err != nil {
		if ctx.Err() != nil {
			cancel() // the caller has no time left for a call in flight
		}
		_ = e.Close() // leases that were not released expire
		return nil, err
	}
	return e, nil
}

func readSpace(ctx context.Context, world World, store Store, cfg Config) (Space, error) {
	deadline := world.Now().Add(Patience)
	for failures := 1; ; failures++ {
		space, err := store.Space(ctx)
		if err == nil {
			return space, space.Layout.CanMint()
		}
		if cfg.waitsOut(err) {
			deadline = world.Now().Add(Patience)
			if failures == 1 {
				cfg.Logger.LogAttrs(ctx, slog.LevelInfo, "pgsnow: waiting for the database", slog.Any("reason", err))
			}
		}
		if left := deadline.Sub(world.Now()); ctx.Err() == nil && !cfg.failsAtOnce(err) && left > 0 {
			world.Sleep(ctx, min(backoff(world, failures, maxBackoff), left), nil)
		}
		if ctx.Err() != nil {
			return Space{}, interrupted(ctx, err)
		}
		if cfg.failsAtOnce(err) || world.Now() >= deadline {
			return Space{}, err
		}
	}
}

// awaitFirstRange waits, as a caller would, until the engine can mint.
func (e *Engine) awaitFirstRange(ctx context.Context, began Instant) error {
	w := waiter{began: began, deadline: e.world.Now().Add(Patience)}
	for {
		e.mu.Lock()
		now := e.world.Now()
		stall := mint.Stall{Reason: mint.NoRange} // no range is of use until the provider's clock is set
		if e.clock.set {
			stall = e.counter.Peek(now, e.harmlessGap(now))
		}
		var pause pause
		switch {
		case stall.Reason == mint.None || stall.Reason == mint.Full: // no pause
		case stall.Reason == mint.Gap:
			pause = e.pauseForBridge(ctx, now, stall, &w)
		case e.cfg.failsAtOnce(e.cause):
			pause.err = e.cause
		default:
			if e.cfg.waitsOut(e.cause) {
				w.began = now
			}
			pause = e.pauseForRange(ctx, now, stall, &w)
		}
		e.mu.Unlock()
		if pause.length <= 0 {
			return pause.err
		}
		e.world.Sleep(ctx, pause.length, pause.wake)
	}
}

// waitsOut says whether a start keeps trying after err until its context ends.
func (c Config) waitsOut(err error) bool {
	return c.WaitForDatabase && (cause.WorthWaiting(err) || isAny(err, cause.ErrNoDatabase, cause.ErrNotInstalled, cause.ErrSchemaTooOld))
}

// failsAtOnce says whether err needs a person, so that a start should not try again.
func (c Config) failsAtOnce(err error) bool {
	return !c.waitsOut(err) &&
		isAny(err, cause.ErrInvalidConfig, cause.ErrNotInstalled, cause.ErrSchemaTooOld, cause.ErrLibraryTooOld, cause.ErrPermission,
			cause.ErrUnsupportedServer, ErrClockGap)
}

func isAny(err error, targets ...error) bool {
	return slices.ContainsFunc(targets, func(target error) bool { return errors.Is(err, target) })
}
