//go:build unix

package faults

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/pgsnow/pgsnow/idprovider"
	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
	"github.com/pgsnow/pgsnow/migrations"
	"github.com/pgsnow/pgsnow/snowflake"
)

// followByAge takes its delay from another column than the key. An ID that leads carries its cursor past others.
const followByAge = `SELECT id FROM orders WHERE id > $1 AND created_at <= now() - $2::interval ORDER BY id LIMIT 1000`

// recipes is the SQL of docs/following.md, which these tests run as it stands there.
type recipes struct{ setUp, place, next, advance, afterMove, byTime string }

func readRecipes(t *testing.T) recipes {
	t.Helper()
	page := string(must.Get(os.ReadFile("../../../docs/following.md")))
	b := regexp.MustCompile("(?s)```sql\n(.*?)```").FindAllStringSubmatch(page, -1)
	if len(b) != 6 {
		t.Fatalf("the page has %d blocks of SQL", len(b))
	}
	return recipes{b[0][1], b[1][1], b[2][1], b[3][1], b[4][1], strings.Replace(b[5][1], "interval '10 s'", "$2::interval", 1)}
}

// round is one round of the recipe by transaction ID. It handles a row by copying its key into the table handled.
func (r recipes) round(ctx context.Context, pool *pgxpool.Pool) error {
	return pgx.BeginFunc(ctx, pool, func(tx pgx.Tx) error {
		var txid string
		var id int64
		var ids []int64
		if err := tx.QueryRow(ctx, r.place, "search").Scan(&txid, &id); err != nil {
			return err
		}
		rows, _ := tx.Query(ctx, r.next, txid, id) // ForEachRow reports the error
		_, err := pgx.ForEachRow(rows, []any{&txid, &id, nil}, func() error { ids = append(ids, id); return nil })
		if err != nil || ids == nil {
			return err
		}
		if _, err := tx.Exec(ctx, `INSERT INTO handled SELECT unnest($1::bigint[])`, ids); err != nil {
			return err
		}
		_, err = tx.Exec(ctx, r.advance, "search", txid, id)
		return err
	})
}

// catchUp follows until every row of a server has been handled. The key of handled refuses a row that comes twice.
func (r recipes) catchUp(pg *server) {
	pg.t.Helper()
	await(pg.t, "every row has been handled", func() bool {
		must.OK(pg.t, r.round(pg.t.Context(), pg.pool))
		return pg.is(`SELECT NOT EXISTS (SELECT id FROM orders EXCEPT SELECT id FROM handled)`)
	})
}

func newFollowedServer(t *testing.T) (*server, recipes) {
	pg, r := newServer(t), readRecipes(t)
	must.OK(t, migrations.Up(t.Context(), pg.pool, migrations.Config{}))
	pg.exec(`CREATE TABLE orders (id bigint PRIMARY KEY DEFAULT pgsnow.next_id(), total numeric);
		CREATE TABLE handled (id bigint PRIMARY KEY);
		INSERT INTO orders SELECT FROM generate_series(1, 2500)`) // from before the column, and more than one page
	pg.exec(r.setUp)
	return pg, r
}

// A transaction that outlasts the delay loses its row to the recipe by time, and not to the one by transaction ID.
func TestFollowingPastALongTransaction(t *testing.T) {
	t.Parallel()
	pg, r := newFollowedServer(t)
	r.catchUp(pg)
	byTime := &follower{pg: pg, query: r.byTime, lag: 100 * time.Millisecond}

	long := must.Get(pg.pool.Begin(t.Context()))
	defer long.Rollback(t.Context())
	var late snowflake.ID
	must.Get(long.Exec(t.Context(), `SAVEPOINT nested`))
	must.OK(t, long.QueryRow(t.Context(), `INSERT INTO orders DEFAULT VALUES RETURNING id`).Scan(&late))
	prompt := snowflake.ID(pg.int(`INSERT INTO orders DEFAULT VALUES RETURNING id`))
	await(t, "the recipe by time has read the later row", func() bool {
		must.OK(t, r.round(t.Context(), pg.pool))
		return byTime.poll() && byTime.seen[prompt]
	})
	must.OK(t, long.Commit(t.Context()))
	pg.exec(`INSERT INTO orders VALUES (7)`) // as a backdated key
	r.catchUp(pg)
	if !byTime.poll() || byTime.seen[late] {
		t.Error("the recipe by time should have lost the row, as its page warns")
	}
}

// Writers commit in any order, two replicas of the follower take turns, and a failover loses commits.
func TestFollowingThroughAFailover(t *testing.T) {
	t.Parallel()
	pg, r := newFollowedServer(t)
	busy := func(pg *server) {
		var writers, followers sync.WaitGroup
		var written atomic.Bool
		for writer := range 3 {
			writers.Go(func() {
				for i := range 30 {
					_, err := pg.pool.Exec(t.Context(), `WITH added AS (INSERT INTO orders DEFAULT VALUES RETURNING id) SELECT pg_sleep($1) FROM added`,
						float64(i%4*writer)/200)
					if err != nil {
						t.Error(err)
					}
				}
			})
		}
		for range 2 {
			pool := pgtest.Connect(t, pg.url())
			followers.Go(func() {
				for ; !written.Load(); time.Sleep(5 * time.Millisecond) {
					if err := r.round(t.Context(), pool); err != nil {
						t.Error(err)
					}
				}
			})
		}
		writers.Wait()
		written.Store(true)
		followers.Wait()
		r.catchUp(pg)
	}
	standby := pg.standby()
	busy(pg)
	standby.detachFrom(pg)
	busy(pg)
	pg.crash()
	standby.promote()
	busy(standby)
}

// On another server the follower refuses to go on until the page's repair has run, and then misses nothing.
// It runs alone, because initdb starves beside the other scenarios.
func TestFollowingAfterADumpAndRestore(t *testing.T) {
	old, r := newFollowedServer(t)
	old.exec(`DO $$ BEGIN FOR i IN 1 .. 2000 LOOP PERFORM pg_current_xact_id(); COMMIT; END LOOP; END $$`) // gets far ahead of a new server
	old.exec(`INSERT INTO orders DEFAULT VALUES`)
	r.catchUp(old)
	old.exec(`INSERT INTO orders DEFAULT VALUES`) // still unread at the move

	// newServer copies one template, so only initdb gives a server an identifier of its own.
	moved := allocate(t, usual, false)
	moved.startAfter(`echo "$1" >"$PGDATA.password"; initdb --no-sync --wal-segsize 1 --username postgres --pwfile "$PGDATA.password"
		cp template/*.conf "$PGDATA"; echo "$2" >>"$PGDATA/postgresql.conf"`, password, baseSettings)
	old.dump()(moved)
	if err := r.round(t.Context(), moved.pool); !errors.Is(err, pgx.ErrNoRows) {
		t.Fatalf("on another server: %v", err)
	}
	moved.exec(r.afterMove)
	moved.exec(`INSERT INTO orders DEFAULT VALUES`)
	r.catchUp(moved)
}

// The recipe by time misses no row that commits within the lag of its ID's time. That holds when commits
// come out of order and when IDs lead, as they do here after a restart, for want of quick workers.
func TestFollowingATableByItsKey(t *testing.T) {
	t.Parallel()
	pg := newServer(t)
	cfg := space(t, 8, 3*time.Second)
	must.OK(t, migrations.Up(t.Context(), pg.pool, cfg))
	pg.exec(`CREATE TABLE orders (id bigint PRIMARY KEY, created_at timestamptz DEFAULT now())`)

	// A round proves something only if the wrong recipe loses a row in it, and on a starved machine it may not.
	await(t, "a lag on created_at misses a row", func() bool {
		rows, missedByKey, missedByAge := followThroughARestart(t, pg, cfg.Layout)
		if missedByKey > 0 {
			t.Fatalf("the recipe missed %d of %d rows", missedByKey, rows)
		}
		figure(t, "following %d rows through a restart, while IDs lead: the recipe missed none, and a lag on created_at %d", rows, missedByAge)
		return missedByAge > 0
	})
}

// followThroughARestart counts the rows that committed within the lag, and those of them that each recipe missed.
func followThroughARestart(t *testing.T, pg *server, layout snowflake.Layout) (rows, missedByKey, missedByAge int) {
	const lag = 2 * time.Second
	pg.exec(`TRUNCATE orders`)
	var providers []*idprovider.Provider
	defer func() {
		for _, ids := range providers {
			_ = ids.Close() // a lease that is not released expires
		}
	}()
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
				if err == nil && time.Since(layout.Time(id)) < lag {
					prompt.Store(id, true)
				}
			}
		})
	}
	provider := func() func() (snowflake.ID, error) {
		ids := must.Get(idprovider.New(ctx, pg.pool, idprovider.Config{Timeout: patience, WaitForDatabase: true, Logger: slog.New(slog.DiscardHandler)}))
		providers = append(providers, ids)
		return func() (snowflake.ID, error) { return ids.Next(ctx) }
	}
	write(provider(), 200*time.Millisecond)
	write(func() (id snowflake.ID, err error) {
		err = pg.pool.QueryRow(ctx, `SELECT pgsnow.next_id()`).Scan(&id)
		return id, err
	}, 0)
	byKey, byAge := &follower{pg: pg, query: readRecipes(t).byTime, lag: lag}, &follower{pg: pg, query: followByAge, lag: lag}
	poll := func(what string, done func() bool) {
		await(t, what, func() bool { return byKey.poll() && byAge.poll() && done() })
	}

	pg.restart()
	write(provider(), 0)
	end := time.UnixMilli(pg.fence()).Add(lag)
	poll("the fence has passed", func() bool { return time.Now().After(end) })
	stop()
	running.Wait()
	last := snowflake.ID(pg.int(`SELECT coalesce(max(id), 0) FROM orders`))
	poll("the followers have reached the last row", func() bool { return byKey.cursor >= last && byAge.cursor >= last })

	for id := range prompt.Range {
		rows++
		if !byKey.seen[id.(snowflake.ID)] {
			missedByKey++
		}
		if !byAge.seen[id.(snowflake.ID)] {
			missedByAge++
		}
	}
	return rows, missedByKey, missedByAge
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
