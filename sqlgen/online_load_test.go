package sqlgen_test

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/pgsnow/pgsnow/internal/test/pgtest"
)

// A writer keeps changing rows of its own, and remembers what they should hold.
type writer struct {
	conn    *pgx.Conn
	random  *rand.Rand
	keys    []int64
	totals  map[int64]int64
	lines   map[int64]int64
	writes  int
	slowest time.Duration
}

// write makes one change. Between them the changes lock the two tables in both orders.
func (w *writer) write(ctx context.Context) (err error) {
	i := w.random.IntN(len(w.keys))
	key := w.keys[i]
	switch n := w.random.IntN(10); {
	case n < 4:
		err = w.conn.QueryRow(ctx, `WITH o AS (INSERT INTO orders (total) VALUES (0) RETURNING id)
			INSERT INTO lines (order_id) TABLE o RETURNING order_id`).Scan(&key)
		w.keys = append(w.keys, key)
		w.totals[key], w.lines[key] = 0, 1
	case n < 6:
		_, err = w.conn.Exec(ctx, "INSERT INTO lines (order_id) VALUES ($1)", key)
		w.lines[key]++
	case n < 9 || len(w.keys) == 1:
		_, err = w.conn.Exec(ctx, "UPDATE open_orders SET total = total + 1 WHERE id = $1", key)
		w.totals[key]++
	default:
		_, err = w.conn.Exec(ctx, "DELETE FROM orders WHERE id = $1", key)
		w.keys[i] = w.keys[len(w.keys)-1]
		w.keys = w.keys[:len(w.keys)-1]
		delete(w.totals, key)
	}
	return err
}

// watchLocks returns the longest time for which one transaction of the migration
// was seen to hold or await a lock that blocks writes to a table.
func watchLocks(ctx context.Context, d *database) time.Duration {
	var longest time.Duration
	var since time.Time
	var last string
	for ctx.Err() == nil {
		var holder string
		_ = d.admin.QueryRow(ctx, `SELECT virtualtransaction FROM pg_locks
			WHERE relation IN ('orders'::regclass, 'lines'::regclass, 'open_orders'::regclass)
			AND mode IN ('ShareLock', 'ShareRowExclusiveLock', 'ExclusiveLock', 'AccessExclusiveLock')
			AND pid IN (SELECT pid `+gooseBackend+")").Scan(&holder) // no row leaves it empty
		if holder == "" || holder != last {
			since = time.Now()
		}
		last, longest = holder, max(longest, time.Since(since))
		time.Sleep(5 * time.Millisecond)
	}
	return longest
}

// PGSNOW_TEST_ADOPT_ROWS sets the number of rows in each of the two tables.
func TestOnlineUnderLiveWrites(t *testing.T) {
	pgtest.Full(t)
	t.Parallel()
	rows, err := strconv.ParseInt(cmp.Or(os.Getenv("PGSNOW_TEST_ADOPT_ROWS"), "5000"), 10, 64)
	if err != nil || rows < 100 {
		t.Fatalf("PGSNOW_TEST_ADOPT_ROWS must be a number from 100: %v", err)
	}
	d := newDatabase(t)
	d.exec(fmt.Sprintf(`
		CREATE TABLE orders (id serial PRIMARY KEY, total bigint NOT NULL, changes bigint NOT NULL DEFAULT 0);
		CREATE TABLE lines (order_id integer NOT NULL);
		INSERT INTO orders (total) SELECT 0 FROM generate_series(1, %d);
		INSERT INTO lines SELECT id FROM orders;
		CREATE INDEX ON lines (order_id);
		ALTER TABLE lines ADD FOREIGN KEY (order_id) REFERENCES orders ON DELETE CASCADE;
		CREATE VIEW open_orders AS SELECT id, total FROM orders;
		CREATE FUNCTION count_change() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.changes := OLD.changes + 1; RETURN NEW; END';
		CREATE TRIGGER count_change BEFORE UPDATE ON orders FOR EACH ROW EXECUTE FUNCTION count_change();
		ANALYZE orders, lines`, rows))
	m := d.adopt("orders", online)

	writers := make([]*writer, 4)
	for i := range writers {
		cfg := d.pool.Config().ConnConfig
		cfg.DefaultQueryExecMode = pgx.QueryExecModeExec // a cached statement would fail once, at the swap
		w := &writer{random: rand.New(rand.NewPCG(1, uint64(i))), totals: map[int64]int64{}, lines: map[int64]int64{}}
		if w.conn, err = pgx.ConnectConfig(t.Context(), cfg); err != nil {
			t.Fatal(err)
		}
		defer w.conn.Close(t.Context())
		for key := int64(i + 1); key <= rows; key += int64(len(writers)) {
			w.keys = append(w.keys, key)
			w.totals[key], w.lines[key] = 0, 1
		}
		writers[i] = w
	}

	running, stop := context.WithCancel(t.Context())
	var group sync.WaitGroup
	defer group.Wait()
	defer stop()
	for _, w := range writers {
		group.Go(func() {
			for running.Err() == nil {
				began := time.Now()
				if err := w.write(t.Context()); err != nil {
					t.Errorf("a write failed: %v", err)
					return
				}
				w.writes, w.slowest = w.writes+1, max(w.slowest, time.Since(began))
				time.Sleep(2 * time.Millisecond)
			}
		})
	}
	var longestLock time.Duration
	group.Go(func() { longestLock = watchLocks(running, d) })

	d.await(fmt.Sprintf("SELECT max(id) > %d FROM orders", rows))
	began := time.Now()
	m.up()
	took := time.Since(began)
	d.await("SELECT count(*) > 10 FROM lines WHERE order_id > 2147483647")
	stop()
	group.Wait()

	want := map[int64][3]int64{}
	var writes int
	var slowest time.Duration
	for _, w := range writers {
		for key, total := range w.totals {
			want[key] = [3]int64{total, total, w.lines[key]}
		}
		writes, slowest = writes+w.writes, max(slowest, w.slowest)
	}
	var key int64
	var got [3]int64
	result, _ := d.pool.Query(t.Context(), "SELECT id, total, changes, count(order_id) FROM orders FULL JOIN lines ON order_id = id GROUP BY id")
	if _, err := pgx.ForEachRow(result, []any{&key, &got[0], &got[1], &got[2]}, func() error {
		if expected, ok := want[key]; !ok || got != expected {
			return fmt.Errorf("order %d has the total, changes and lines %v, want %v (known: %v)", key, got, expected, ok)
		}
		delete(want, key)
		return nil
	}); err != nil {
		t.Fatal(err)
	}
	if len(want) > 0 {
		t.Errorf("%d orders were lost", len(want))
	}
	t.Logf("%d rows a table in %v under %d writes; longest lock %v, slowest write %v",
		rows, took.Round(time.Millisecond), writes, longestLock.Round(time.Millisecond), slowest.Round(time.Millisecond))
}
