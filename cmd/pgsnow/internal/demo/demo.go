// Package demo shows the main job from end to end: migrate, lease, mint, insert,
// and check what was stored.
package demo

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"golang.org/x/sync/errgroup"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/idprovider"
	"github.com/pgsnow/pgsnow/internal/pg"
	"github.com/pgsnow/pgsnow/migrations"
	"github.com/pgsnow/pgsnow/snowflake"
)

const (
	replicas  = 4
	batches   = 25
	batchSize = 400
	timeLimit = 5 * time.Minute
)

// Run shows the demo on out. It works in a new schema, which it drops again. If
// space names a schema, the ID space is that one instead, and stays.
func Run(ctx context.Context, pool *pgxpool.Pool, space string, out io.Writer) (err error) {
	ctx, cancel := context.WithTimeout(ctx, timeLimit)
	defer cancel()
	scratch := "pgsnow_demo_" + strings.ToLower(rand.Text()[:8])
	defer func() { // first, since a cancelled CREATE may yet have succeeded
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 15*time.Second)
		defer cancel()
		if _, dropErr := pool.Exec(ctx, "DROP SCHEMA IF EXISTS "+pg.Ident(scratch)+" CASCADE"); dropErr != nil && !errors.Is(err, db.ErrReadOnly) {
			err = errors.Join(err, fmt.Errorf("drop schema %s by hand: %w", scratch, dropErr))
		}
	}()
	if _, err := pool.Exec(ctx, "CREATE SCHEMA "+pg.Ident(scratch)); err != nil {
		return fmt.Errorf("the demo needs a schema of its own: %w", pg.ExplainServer(err))
	}
	d := demo{pool: pool, space: cmp.Or(space, scratch), out: out, orders: orders{pool, pg.Ident(scratch) + ".orders"}}
	defer func() {
		for _, r := range d.replicas {
			err = errors.Join(err, r.ids.Close())
		}
	}()
	return d.run(ctx)
}

type demo struct {
	pool     *pgxpool.Pool
	space    string
	out      io.Writer
	orders   orders
	replicas []*replica
}

type replica struct {
	number int
	ids    *idprovider.Provider
	minted snowflake.IDs
}

func (d *demo) run(ctx context.Context) error {
	if err := migrations.Up(ctx, d.pool, migrations.Config{Schema: d.space}); err != nil {
		return err
	}
	if err := d.orders.createTable(ctx); err != nil {
		return err
	}
	space, err := db.ReadSpace(ctx, d.pool, d.space)
	if err != nil {
		return err
	}
	fmt.Fprintf(d.out, "1. Migrated. The layout is %q and lasts until %s; the workers are %s.\n",
		space.Layout, space.Layout.End().Format(time.DateOnly), space.WorkerRange)

	fmt.Fprintf(d.out, "\n2. %d replicas start with the same empty config, and insert orders at once.\n", replicas)
	for range replicas {
		if err := d.start(ctx); err != nil {
			return err
		}
	}
	if err := d.insert(ctx, d.replicas); err != nil {
		return err
	}

	fmt.Fprintln(d.out, "\n3. Replica 1 is dropped without closing, so its worker stays held. A new one takes over.")
	if err := d.start(ctx); err != nil {
		return err
	}
	if err := d.insert(ctx, d.replicas[1:]); err != nil {
		return err
	}

	last, err := d.check(ctx)
	if err != nil {
		return err
	}
	fmt.Fprintf(d.out, "\n5. The anatomy of the last ID.\n%s", anatomy(space.Layout, last))
	return nil
}

func (d *demo) start(ctx context.Context) error {
	ids, err := idprovider.New(ctx, d.pool, idprovider.Config{Schema: d.space, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return err
	}
	d.replicas = append(d.replicas, &replica{number: len(d.replicas) + 1, ids: ids})
	fmt.Fprintf(d.out, "   replica %d leased worker %v\n", len(d.replicas), strings.Trim(fmt.Sprint(ids.Stats().Workers), "[]"))
	return nil
}

func (d *demo) insert(ctx context.Context, live []*replica) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, r := range live {
		group.Go(func() error {
			for range batches {
				keys, err := d.orders.add(ctx, r.ids, r.number, batchSize)
				if err != nil {
					return fmt.Errorf("replica %d: %w", r.number, err)
				}
				r.minted = append(r.minted, keys...)
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	fmt.Fprintf(d.out, "   inserted %d rows\n", len(live)*batches*batchSize)
	return nil
}

// check reads the rows in key order. Each replica's must be just those that it
// minted, in the order that it minted them.
func (d *demo) check(ctx context.Context) (last snowflake.ID, err error) {
	stored := map[int]snowflake.IDs{}
	rows := 0
	for {
		page, err := d.orders.after(ctx, last, 10_000)
		if err != nil {
			return 0, err
		}
		if len(page) == 0 {
			break
		}
		for _, o := range page {
			stored[o.Replica] = append(stored[o.Replica], o.ID)
		}
		rows, last = rows+len(page), page[len(page)-1].ID
	}
	for _, r := range d.replicas {
		if !slices.Equal(stored[r.number], r.minted) {
			return 0, fmt.Errorf("replica %d minted %d IDs, and its %d rows differ from them or from their order",
				r.number, len(r.minted), len(stored[r.number]))
		}
	}
	fmt.Fprintf(d.out, "\n4. Read back %d rows: no ID repeats, none is missing, and each replica's are in order.\n", rows)
	return last, nil
}

func anatomy(l snowflake.Layout, id snowflake.ID) string {
	ticks := l.Time(id).UnixMilli() - l.EpochMillis
	return fmt.Sprintf("   id        %d\n   time      %-*.*b  %s\n   worker    %-*.*b  %d\n   sequence  %-*.*b  %d\n", id,
		l.TimeBits, l.TimeBits, ticks, l.Time(id).UTC().Format("2006-01-02T15:04:05.000Z"),
		l.TimeBits, l.WorkerBits, l.Worker(id), l.Worker(id),
		l.TimeBits, l.SequenceBits, l.Sequence(id), l.Sequence(id))
}
