// Package idprovider mints Snowflake IDs that never repeat.
//
// A [Provider] leases ranges of milliseconds on a worker from the ID space that
// package migrations installs, and mints in memory inside those ranges. No range
// is granted twice, so replicas need no settings of their own, and no pause,
// clock step, partition or failover makes an ID repeat. A provider renews in the
// background, replaces a worker that it loses, and takes more workers under load.
//
// Make one provider for a process, with [New] or [Open], and share it.
// [NewStatic] and [NewFake] make providers without a database, for tools and tests.
package idprovider

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/internal/lease"
	"github.com/pgsnow/pgsnow/internal/leasedb"
	"github.com/pgsnow/pgsnow/internal/pg"
	"github.com/pgsnow/pgsnow/snowflake"
)

// Errors of [New], [Provider.Next] and [Provider.Fill]; test for them with
// errors.Is. Those calls also return the errors of package db, such as
// [db.ErrNotInstalled], [db.ErrUnreachable] and [db.ErrRetired], and
// [snowflake.ErrTimeRange] once the layout is used up.
var (
	// ErrClosed reports use after Close.
	ErrClosed = lease.ErrClosed
	// ErrNoWorker reports that other providers hold every worker.
	ErrNoWorker = lease.ErrNoWorker
	// ErrClockGap reports that the database's clock is more than MaxClockGap
	// ahead of this machine's.
	ErrClockGap = lease.ErrClockGap
	// ErrFenced reports that the coming milliseconds may already have been used:
	// after a failover, or because the database's clock was set back. Its text
	// says when minting resumes.
	ErrFenced = lease.ErrFenced
	// ErrSpaceReplaced reports that the schema now holds another installation.
	// The provider has stopped for good.
	ErrSpaceReplaced = lease.ErrSpaceReplaced
)

// Provider mints IDs in strictly increasing order. It is safe for concurrent use.
// The zero value is not usable.
type Provider struct {
	engine *lease.Engine
}

// New leases a worker and returns a provider that can mint. It installs nothing.
//
// The provider opens one connection of its own and never borrows from the pool.
// The pool's settings, hooks and MaxConnLifetime apply to that connection, but it
// is closed for its age only once its replacement is open. Where the pool's URL lists
// several hosts, the provider passes over standbys and retired databases, and leaves
// a primary that waits in vain for its synchronous standby.
//
// The pool's PrepareConn or BeforeAcquire hook runs before each renewal, with the values
// of ctx. If it always fails there, perhaps because it needs a request's tenant, the
// provider logs that and goes on without it.
//
// The context bounds only the start. New waits for its first lease as [Provider.Next]
// does. Just after a restart of the database that takes the skew allowance, 2 s by
// default. See also [Config.WaitForDatabase].
func New(ctx context.Context, pool *pgxpool.Pool, cfg Config) (*Provider, error) {
	if pool == nil {
		return nil, fmt.Errorf("%w: the pool is nil", db.ErrInvalidConfig)
	}
	return start(ctx, pool.Config(), cfg)
}

// Open is [New] for a program without a pgx pool. It takes a URL or a
// keyword/value string, as pgx does; an empty one means the PG* variables.
func Open(ctx context.Context, url string, cfg Config) (*Provider, error) {
	poolCfg, err := pgxpool.ParseConfig(url)
	if err != nil {
		return nil, pg.ExplainURL(err)
	}
	return start(ctx, poolCfg, cfg)
}

func start(ctx context.Context, pool *pgxpool.Config, cfg Config) (*Provider, error) {
	cfg = cfg.withDefaults()
	if err := cfg.validate(); err != nil {
		return nil, err
	}
	store := leasedb.New(pool, cfg.Schema, cfg.Name, cfg.Timeout)
	store.Logger = cfg.Logger.With("schema", cfg.Schema)
	engine, err := lease.Start(ctx, lease.System(), store, lease.Config{
		Workers: cfg.Workers, MaxWorkers: cfg.MaxWorkers,
		MaxLead: cfg.MaxLead, MaxClockGap: cfg.MaxClockGap, Timeout: cfg.Timeout,
		WaitForDatabase: cfg.WaitForDatabase, Logger: store.Logger,
	})
	if errors.Is(err, db.ErrUnreachable) && store.Blocked() != nil {
		// The start may have given up before its last call could tell what held it up.
		if err = store.Blocked(); ctx.Err() != nil {
			err = fmt.Errorf("waiting to mint: %w: %w", ctx.Err(), err)
		}
	}
	if err != nil {
		return nil, err
	}
	return &Provider{engine}, nil
}

// Next returns a new ID. It allocates nothing and does no I/O.
//
// It waits for the next millisecond when this one is used up on every worker.
// When the leases have run out, it waits for a new one. If the database has said when
// that will start, Next waits until then, or returns [ErrFenced] at once if that is far
// off. Otherwise it waits five seconds, and then returns an error that names the cause.
// A later call may succeed. The context matters only while Next waits.
//
// After a restart of the database, the next range may lie far ahead of the clock.
// Next then waits for a quick worker, whose range starts sooner. It waits up to 2 s,
// or 4 s if the database has said when one will be ready, but never more than half
// of the context's time. If none comes, it returns an ID that leads the clock.
func (p *Provider) Next(ctx context.Context) (snowflake.ID, error) { return p.engine.Next(ctx) }

// MustNext is [Provider.Next] for callers that cannot return an error, such as
// an ORM's default value. It panics where Next would fail.
func (p *Provider) MustNext() snowflake.ID {
	id, err := p.engine.Next(context.Background())
	if err != nil {
		panic(err)
	}
	return id
}

// Fill fills dst with new IDs in increasing order, much faster than a loop of
// [Provider.Next], and waits as Next does. On an error it zeroes dst.
func (p *Provider) Fill(ctx context.Context, dst []snowflake.ID) error {
	return p.engine.Fill(ctx, dst)
}

// Layout returns the layout of the provider's IDs.
func (p *Provider) Layout() snowflake.Layout { return p.engine.Layout() }

// Ready returns nil if the provider can mint now, and otherwise why not. It does
// no I/O and suits a readiness probe: it stays nil through a database outage for
// as long as the lease lasts.
func (p *Provider) Ready() error { return p.engine.Ready() }

// Close stops minting, gives the workers back and closes the provider's own
// connection; the pool stays open. Calls that are waiting return [ErrClosed].
//
// Close waits a few times Config.Timeout at most. An error means only that the
// workers stay held until their leases end. Further calls return nil.
func (p *Provider) Close() error { return p.engine.Close() }
