//go:build unix

package faults

import (
	"context"
	"log/slog"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/pgsnow/pgsnow/idprovider"
	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/migrations"
	"github.com/pgsnow/pgsnow/snowflake"
)

const (
	// followByKey is the documented recipe for following a table by its key.
	followByKey = `SELECT id FROM orders WHERE id > $1 AND id <= pgsnow.max_id(now() - $2::interval) ORDER BY id LIMIT 1000`
	// followByAge has the same lag, but takes it from another column. An ID that leads carries its cursor past others.
	followByAge = `SELECT id FROM orders WHERE id > $1 AND created_at <= now() - $2::interval ORDER BY id LIMIT 1000`
)

// The recipe misses no row that commits within the lag of its ID's time. That holds when commits
// come out of order and when IDs lead, as they do here after a restart, for want of quick workers.
func TestFollowingATableByItsKey(t *testing.T) {
	t.Parallel()
	const lag = 2 * time.Second
	pg := newServer(t)
	cfg := space(t, 8, 3*time.Second)
	must.OK(t, migrations.Up(t.Context(), pg.pool, cfg))
	pg.exec(`CREATE TABLE orders (id bigint PRIMARY KEY, created_at timestamptz DEFAULT now())`)

	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()
	var prompt sync.Map // the keys of the rows that committed within the lag
	write := func(next func() (snowflake.ID, error), commitAfter time.Duration) {
		running.Go(func() {
			for ; ctx.Err() == nil; time.Sleep(10 * time.Millisecond) {
				id, err := next()
				if err == nil { // errors come of the restart
					_, err = pg.pool.Exec(ctx, `WITH added AS (INSERT INTO orders VALUES ($1)) SELECT pg_sleep($2)`, id, commitAfter.Seconds())
				}
				if err == nil && time.Since(cfg.Layout.Time(id)) < lag {
					prompt.Store(id, true)
				}
			}
		})
	}
	provider := func() func() (snowflake.ID, error) {
		ids := must.Get(idprovider.New(ctx, pg.pool, idprovider.Config{Timeout: patience, WaitForDatabase: true, Logger: slog.New(slog.DiscardHandler)}))
		t.Cleanup(func() { _ = ids.Close() })
		return func() (snowflake.ID, error) { return ids.Next(ctx) }
	}
	write(provider(), 200*time.Millisecond)
	write(func() (id snowflake.ID, err error) {
		err = pg.pool.QueryRow(ctx, `SELECT pgsnow.next_id()`).Scan(&id)
		return id, err
	}, 0)
	byKey, byAge := &follower{pg: pg, query: followByKey, lag: lag}, &follower{pg: pg, query: followByAge, lag: lag}
	poll := func(what string, done func() bool) {
		await(t, what, func() bool { return byKey.poll() && byAge.poll() && done() })
	}

	pg.restart()
	write(provider(), 0)
	end := time.UnixMilli(pg.fence()).Add(lag)
	poll("the fence has passed", func() bool { return time.Now().After(end) })
	stop()
	running.Wait()
	last := snowflake.ID(pg.int(`SELECT max(id) FROM orders`))
	poll("the followers have reached the last row", func() bool { return byKey.cursor >= last && byAge.cursor >= last })

	var rows, missedByKey, missedByAge int
	for id := range prompt.Range {
		rows++
		if !byKey.seen[id.(snowflake.ID)] {
			missedByKey++
		}
		if !byAge.seen[id.(snowflake.ID)] {
			missedByAge++
		}
	}
	if missedByKey > 0 || missedByAge == 0 {
		t.Errorf("of %d rows the recipe missed %d; want none. A lag on created_at missed %d; want some", rows, missedByKey, missedByAge)
	}
	figure(t, "following %d rows through a restart, while IDs lead: the recipe missed %d, and a lag on created_at %d", rows, missedByKey, missedByAge)
}

// follower reads a table's new rows with a cursor on the key.
type follower struct {
	pg     *server
	query  string
	lag    time.Duration
	cursor snowflake.ID
	seen   map[snowflake.ID]bool
}

// poll reads one page, and reports whether it could.
func (f *follower) poll() bool {
	rows, _ := f.pg.pool.Query(f.pg.t.Context(), f.query, f.cursor, f.lag) // CollectRows reports the error
	ids, err := pgx.CollectRows(rows, pgx.RowTo[snowflake.ID])
	if f.seen == nil {
		f.seen = map[snowflake.ID]bool{}
	}
	for _, id := range ids {
		f.cursor, f.seen[id] = id, true
	}
	return err == nil
}
