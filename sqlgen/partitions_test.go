package sqlgen_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
	"github.com/pgsnow/pgsnow/migrations"
	"github.com/pgsnow/pgsnow/snowflake"
	"github.com/pgsnow/pgsnow/sqlgen"
)

const partitioned = "CREATE TABLE events (id " + snowflakeKey + " PRIMARY KEY) PARTITION BY RANGE (id)"

func (d *database) partitions(table string, cfg sqlgen.PartitionsConfig) *migration {
	d.t.Helper()
	file, err := sqlgen.Partitions(d.t.Context(), d.pool, table, cfg)
	if err != nil {
		d.t.Fatal(err)
	}
	return d.migration(file)
}

// bounds returns each partition's name and range, in order of name.
func (d *database) bounds() []string {
	d.t.Helper()
	return d.strings(`SELECT relname || ' ' || pg_get_expr(relpartbound, oid) FROM pg_class WHERE relispartition AND relkind = 'r' ORDER BY relname`)
}

func TestPartitionBoundsAreInUTC(t *testing.T) {
	pgtest.Full(t)
	t.Parallel()
	for _, c := range []struct {
		interval     sqlgen.Interval
		format       string
		months, days int
	}{
		{sqlgen.Daily, "20060102", 0, 1},
		{sqlgen.Weekly, "20060102", 0, 7},
		{sqlgen.Monthly, "200601", 1, 0},
	} {
		t.Run(string(c.interval), func(t *testing.T) {
			t.Parallel()
			d := newDatabase(t)
			d.exec(partitioned + "; ALTER ROLE CURRENT_USER SET timezone = 'Pacific/Chatham'")
			d.pool.Reset()
			before := d.snapshot()
			m := d.partitions("events", sqlgen.PartitionsConfig{Interval: c.interval, Ahead: 2})
			m.up()
			d.exec("SELECT events_add_partitions(12)")
			got := d.bounds()

			// The start is read back, so that the test may run over midnight.
			start, err := time.Parse(c.format, strings.TrimPrefix(strings.Fields(got[0])[0], "events_"))
			if err != nil || time.Until(start) > 0 || time.Since(start.AddDate(0, c.months, c.days)) > time.Hour {
				t.Fatalf("the first partition is %s: %v", got[0], err)
			}
			if c.interval == sqlgen.Weekly && start.Weekday() != time.Monday {
				t.Errorf("a week starts on %v", start.Weekday())
			}
			bound := func(n int) snowflake.ID {
				id, err := snowflake.DefaultLayout().MinID(start.AddDate(0, n*c.months, n*c.days))
				if err != nil {
					t.Fatal(err)
				}
				return id
			}
			var want []string
			for n := range max(13, len(got)-1) {
				name := start.AddDate(0, n*c.months, n*c.days).Format(c.format)
				want = append(want, fmt.Sprintf("events_%s FOR VALUES FROM ('%d') TO ('%d')", name, bound(n), bound(n+1)))
			}
			wantSame(t, "in the partitions", got, append(want, fmt.Sprintf("events_old FOR VALUES FROM (MINVALUE) TO ('%d')", bound(0))))
			if n := d.count("SELECT count(*) FROM events_add_partitions()"); n != 0 {
				t.Errorf("a call with nothing to do made %d partitions", n)
			}

			d.exec("INSERT INTO events VALUES (-1), (1), (DEFAULT)")
			plan := strings.Join(d.strings(fmt.Sprintf("EXPLAIN SELECT FROM events WHERE id >= pgsnow.min_id('%s')", start.Format(time.RFC3339))), "\n")
			if strings.Contains(plan, "events_old") {
				t.Errorf("the old partition is not pruned:\n%s", plan)
			}
			m.fails(false, "holds rows")
			d.exec("TRUNCATE events")
			m.down()
			d.wantSnapshot("after Down", before)
		})
	}
}

func TestPartitionsLeaveNoGapAfterMissedCalls(t *testing.T) {
	t.Parallel()
	d := newDatabase(t)
	d.exec(partitioned)
	d.partitions("events", sqlgen.PartitionsConfig{Interval: sqlgen.Daily, Ahead: 1}).up()
	for _, line := range d.bounds() {
		d.exec("DROP TABLE " + strings.Fields(line)[0])
	}
	d.exec(`CREATE TABLE stale PARTITION OF events FOR VALUES FROM (MINVALUE) TO (pgsnow.min_id(date_trunc('day', now() - interval '5 days', 'UTC')));
		SELECT events_add_partitions();
		INSERT INTO events SELECT pgsnow.min_id(now() + hours * interval '1 hour') FROM generate_series(-200, 24) AS hours`)
	_, err := d.pool.Exec(t.Context(), "SELECT events_add_partitions(-1)")
	wantError(t, err, nil, "from 0 to 1000")
}

// This layout began an hour ago and ends within 13 days.
func TestPartitionsStayInsideTheLayout(t *testing.T) {
	t.Parallel()
	layout := snowflake.DefaultLayout()
	layout.TimeBits, layout.EpochMillis = 30, time.Now().Add(-time.Hour).UnixMilli()
	d := newDatabaseWith(t, migrations.Config{Layout: layout})
	d.exec(partitioned)
	d.partitions("events", sqlgen.PartitionsConfig{}).up()
	if got := strings.Join(d.bounds(), "\n"); strings.Count(got, "MAXVALUE") != 1 {
		t.Errorf("want one open partition, got:\n%s", got)
	}
	d.exec("SELECT events_add_partitions(1000); INSERT INTO events VALUES (-1), (0), (DEFAULT), (9223372036854775807)")
}

func TestPartitionsConvertATable(t *testing.T) {
	t.Parallel()
	d := newDatabase(t)
	d.load("shop.sql", snowflakeKey, "bigint")
	d.exec(`ALTER TABLE sales.orders ADD number serial, ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
		CREATE POLICY cheap ON sales.orders USING (total < 500);
		GRANT UPDATE (total) ON sales.orders TO @reader;
		INSERT INTO sales.orders (total) VALUES (1)`)
	schema, rows := d.schema(), d.rows()

	m := d.partitions("sales.orders", sqlgen.PartitionsConfig{})
	if !strings.Contains(m.file, "Storage parameters") {
		t.Error("no note of the key's fillfactor")
	}
	m.up()
	wantSame(t, "after Up", d.rows(), rows)
	after := d.schema()
	for _, line := range schema {
		kept := slices.Contains(after, line) || slices.Contains(after, strings.Replace(line, " ON ", " ON ONLY ", 1)) ||
			slices.Contains(after, strings.Replace(line, " ONLY ", " ", 1))
		if !kept && !strings.Contains(line, "fillfactor") {
			t.Errorf("lost in Up: %s", line)
		}
	}
	// The old partition holds the month of the newest row, which may have ended before the file was applied.
	want := 4 + d.count(`SELECT count(*) FROM goose_db_version WHERE version_id = 1
		AND pgsnow.min_id(date_trunc('month', tstamp::timestamptz, 'UTC')) > (SELECT max(id) FROM sales.orders_old)`)
	if n := int64(len(d.bounds())); n != want {
		t.Errorf("%d partitions, want %d: the old one, and the months up to 3 after this one", n, want)
	}

	d.exec(`WITH o AS (INSERT INTO sales.orders (id, parent_id, total) VALUES (pgsnow.min_id(now() + interval '40 days'), 1, 7) RETURNING id)
		INSERT INTO lines SELECT id, 1 FROM o`)
	if d.count("UPDATE sales.orders SET total = 8 WHERE parent_id = 1 AND id > 9999 RETURNING touched") != 1 {
		t.Error("the trigger does not fire in a new partition")
	}
	if d.count("SELECT count(*) FROM pg_class WHERE relispartition AND relkind = 'r' AND NOT relrowsecurity") != 0 {
		t.Error("a partition lacks row security")
	}
	_, err := d.pool.Exec(t.Context(), "INSERT INTO lines VALUES (pgsnow.min_id(now() + interval '41 days'), 1)")
	wantError(t, err, nil, "foreign key")

	rows = d.rows()
	m.down()
	wantSame(t, "after Down", d.rows(), rows)
	wantSame(t, "after Down", d.schema(), schema)
}

func TestPartitionsKeepOddTextAsText(t *testing.T) {
	pgtest.Full(t)
	t.Parallel()
	d := newDatabase(t)
	d.load("odd.sql", snowflakeKey, "bigint")
	before := d.snapshot()
	m := d.partitions(oddTable, sqlgen.PartitionsConfig{Ahead: 1})
	m.up()
	d.exec("BEGIN; INSERT INTO " + oddTable + " DEFAULT VALUES; ROLLBACK")
	m.down()
	d.wantSnapshot("after Down", before)
}

func TestPartitionsRefuseByName(t *testing.T) {
	pgtest.Full(t)
	t.Parallel()
	const table = "CREATE TABLE t (id bigint PRIMARY KEY, n integer);"
	d := newDatabase(t)
	for _, c := range []struct{ setUp, want string }{
		{"CREATE VIEW t AS SELECT 1", "not a permanent table"},
		{"CREATE TABLE t (id bigint)", "needs a primary key"},
		{"CREATE TABLE t (id bigserial PRIMARY KEY)", "adopt the table first"},
		{"CREATE TABLE t (id integer PRIMARY KEY)", "has the type integer"},
		{"CREATE TABLE t (id bigint PRIMARY KEY DEFAULT random() * 9)", "not to pgsnow.next_id()"},
		{"CREATE TABLE t (id bigint) PARTITION BY HASH (id)", "not by the range"},
		{"CREATE TABLE t (id bigint) PARTITION BY RANGE (id); CREATE TABLE p PARTITION OF t DEFAULT", "has partitions"},
		{table + "ALTER TABLE t SET UNLOGGED", "unlogged"},
		{table + "ALTER TABLE t REPLICA IDENTITY FULL", "replica identity"},
		{table + "ALTER TABLE t ADD UNIQUE (n)", "t_n_key is unique without id, which partitions cannot enforce. Adding the key to it ends that uniqueness"},
		{table + "ALTER TABLE t ADD EXCLUDE (n WITH =)", "t_n_excl is of a kind"},
		{table + "ALTER TABLE t ADD CHECK (n > 0) NOT VALID", "t_n_check on table public.t is not valid"},
		{table + "ALTER TABLE t ADD i integer GENERATED ALWAYS AS IDENTITY", "public.t.i is an identity"},
		{table + "CREATE FUNCTION f(t) RETURNS integer RETURN 1", "function public.f(public.t)"},
		{table + "CREATE RULE r AS ON DELETE TO t DO INSTEAD NOTHING", "rule r on table public.t"},
		{table + "CREATE PUBLICATION feed FOR TABLE t", "publication feed"},
		{table + "CREATE TABLE t_old ()", "table public.t_old has a name"},
		{table + "INSERT INTO t VALUES (9000000000000000000)", "lies in the future"},
	} {
		d.reset(c.setUp)
		_, err := sqlgen.Partitions(t.Context(), d.pool, "t", sqlgen.PartitionsConfig{})
		wantError(t, err, sqlgen.ErrUnsupported, c.want)
	}
	for _, cfg := range []sqlgen.PartitionsConfig{{Interval: "year"}, {Ahead: -1}, {Ahead: 1001}, {LockTimeout: time.Microsecond}} {
		_, err := sqlgen.Partitions(t.Context(), d.pool, "t", cfg)
		wantError(t, err, db.ErrInvalidConfig)
	}
	_, err := sqlgen.Partitions(t.Context(), d.pool, "missing", sqlgen.PartitionsConfig{})
	wantError(t, err, sqlgen.ErrNoTable, "missing")
}
