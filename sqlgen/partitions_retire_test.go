package sqlgen_test

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
	"github.com/pgsnow/pgsnow/snowflake"
	"github.com/pgsnow/pgsnow/sqlgen"
)

func TestPartitionsByTheHour(t *testing.T) {
	t.Parallel()
	d := newDatabase(t)
	d.exec(partitioned + "; ALTER ROLE CURRENT_USER SET timezone = 'Asia/Kathmandu'")
	d.pool.Reset()
	d.partitions("events", sqlgen.PartitionsConfig{Interval: sqlgen.Hourly, Ahead: 25}).up()
	got := d.bounds()
	start := must.Get(time.Parse("events_2006010215", strings.Fields(got[0])[0]))
	if age := time.Since(start); age < 0 || age > 70*time.Minute || len(got) != 27 {
		t.Fatalf("%d partitions, from %s", len(got), got[0])
	}
	for n, line := range got[:26] {
		from := start.Add(time.Duration(n) * time.Hour)
		id := func(at time.Time) snowflake.ID { return must.Get(snowflake.DefaultLayout().MinID(at)) }
		if want := fmt.Sprintf("events_%s FOR VALUES FROM ('%d') TO ('%d')", from.Format("2006010215"), id(from), id(from.Add(time.Hour))); line != want {
			t.Errorf("got %s, want %s", line, want)
		}
	}
}

func TestPartitionsRetire(t *testing.T) {
	t.Parallel()
	d := newDatabase(t)
	d.exec("CREATE TABLE events (id " + snowflakeKey + " PRIMARY KEY, n serial); INSERT INTO events VALUES (7)")
	m := d.partitions("events", sqlgen.PartitionsConfig{Ahead: 1})
	m.up()
	retire := func(arguments, want string) {
		t.Helper()
		got := pgtest.Value[string](t, d.pool, "SELECT coalesce(string_agg(name, ' '), '') FROM events_retire_partitions("+arguments+") AS name")
		if got = strings.ReplaceAll(got, "public.", ""); got != want {
			t.Fatalf("with %s it retired %q, want %q", arguments, got, want)
		}
	}
	retire("'0 days'", "") // the serial key is a moment old, though its partition ended with last month

	// Make it look as if the migration had run 30 days ago.
	ago := func(days int) string { return fmt.Sprintf("pgsnow.min_id(current_date - %d)", days) }
	d.exec("ALTER TABLE events DETACH PARTITION events_old")
	for _, line := range d.bounds() {
		d.exec("DROP TABLE " + strings.Fields(line)[0])
	}
	d.exec(`ALTER TABLE events ATTACH PARTITION events_old FOR VALUES FROM (MINVALUE) TO (` + ago(30) + `);
		CREATE TABLE a PARTITION OF events FOR VALUES FROM (` + ago(30) + `) TO (` + ago(20) + `);
		CREATE TABLE "B" PARTITION OF events FOR VALUES FROM (` + ago(20) + `) TO (` + ago(10) + `);
		CREATE TABLE c PARTITION OF events FOR VALUES FROM (` + ago(10) + `) TO (MAXVALUE);
		INSERT INTO events VALUES (` + ago(25) + `), (` + ago(15) + `);
		CREATE TABLE notes (event bigint REFERENCES events); INSERT INTO notes VALUES (` + ago(25) + `)`)
	retire("'25 days', true", "")
	for call, want := range map[string]string{"'15 days', true": "foreign key", "'1 day ago'": "give an age"} {
		_, err := d.pool.Exec(t.Context(), "SELECT events_retire_partitions("+call+")")
		wantError(t, err, nil, want)
	}
	d.exec("DROP TABLE notes")
	retire("'15 days'", "events_old a")
	if kept, left := d.count("SELECT count(*) FROM (TABLE events_old UNION TABLE a) AS rows"), d.count("SELECT count(*) FROM events"); kept != 2 || left != 1 {
		t.Errorf("%d rows are in the detached tables and %d in the table, want 2 and 1", kept, left)
	}
	retire("older_than => '0 days', drop_tables => true", `"B"`)
	if d.count("SELECT count(*) FROM pg_class WHERE relname = 'B'") != 0 {
		t.Error("the partition was not dropped")
	}
	m.fails(false, "events_old has been retired")
	d.exec("DROP TABLE events_old; INSERT INTO events DEFAULT VALUES")
}

func TestPartitionsAddTheRetiringFunctionAlone(t *testing.T) {
	t.Parallel()
	d := newDatabase(t)
	d.exec(partitioned)
	d.partitions("events", sqlgen.PartitionsConfig{Ahead: 1}).up()
	whole := d.snapshot()
	d.exec("DROP FUNCTION events_retire_partitions")
	m := d.partitions("events", sqlgen.PartitionsConfig{})
	m.version = "2"
	m.up()
	d.wantSnapshot("after Up", whole)
	_, err := sqlgen.Partitions(t.Context(), d.pool, "events", sqlgen.PartitionsConfig{})
	wantError(t, err, sqlgen.ErrUnsupported, "has partitions")
}

func TestPartitionsRenameClashingForeignKeys(t *testing.T) {
	pgtest.Full(t)
	t.Parallel()
	d := newDatabase(t)
	d.exec(`CREATE TABLE lap (id bigint PRIMARY KEY, redo bigint REFERENCES lap);
		ALTER TABLE lap RENAME redo TO former;
		ALTER TABLE lap ADD redo bigint REFERENCES lap;
		CREATE TABLE "R" (a bigint REFERENCES lap REFERENCES lap, b bigint REFERENCES lap);
		COMMENT ON CONSTRAINT "R_a_fkey1" ON "R" IS 'a twin'`)
	before := d.snapshot()
	m := d.partitions("lap", sqlgen.PartitionsConfig{Ahead: 1})
	m.up()
	wantSame(t, "after Up", d.strings("SELECT conname::text FROM pg_constraint WHERE confrelid = 'lap'::regclass AND conparentid = 0 ORDER BY conname"),
		[]string{"R_a_fk", "R_a_fk1", "R_b_fkey", "lap_redo_fk", "lap_redo_fk1"})

	dump := must.Get(exec.CommandContext(t.Context(), pgtest.Tool(t, "pg_dump"), "--exclude-schema=pgsnow", "--dbname="+d.admin.Config().ConnString()).Output())
	restore := exec.CommandContext(t.Context(), pgtest.Tool(t, "psql"), "--quiet", "--set=ON_ERROR_STOP=1", "--dbname="+pgtest.URL(t))
	restore.Stdin = strings.NewReader(string(dump))
	if out, err := restore.CombinedOutput(); err != nil {
		t.Errorf("restoring a dump: %v\n%s", err, out)
	}
	m.down()
	d.wantSnapshot("after Down", before)
}

func TestPartitionsRemakeWhatReadsTheTable(t *testing.T) {
	pgtest.Full(t)
	t.Parallel()
	d := newDatabase(t)
	d.exec(`CREATE TABLE events (id bigint PRIMARY KEY); INSERT INTO events VALUES (1);
		CREATE MATERIALIZED VIEW total AS SELECT count(id) AS n FROM events; CREATE UNIQUE INDEX ON total (n);
		CREATE FUNCTION newest() RETURNS bigint RETURN (SELECT max(id) FROM events)`)
	before := d.schema()
	m := d.partitions("events", sqlgen.PartitionsConfig{Ahead: 1})
	m.up()
	d.exec("INSERT INTO events VALUES (pgsnow.next_id()); REFRESH MATERIALIZED VIEW CONCURRENTLY total")
	if d.count("SELECT n FROM total") != 2 || d.count("SELECT newest()") == 1 {
		t.Error("the view or the function reads only the first partition")
	}
	m.down()
	wantSame(t, "after Down", d.schema(), before)
}
