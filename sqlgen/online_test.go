package sqlgen_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/pgsnow/pgsnow/internal/test/pgtest"
	"github.com/pgsnow/pgsnow/sqlgen"
)

var online = sqlgen.AdoptConfig{Online: true}

// family is a small schema for which the online form has every sort of step.
const family = `
	CREATE TABLE t (id serial PRIMARY KEY, touched integer DEFAULT 0);
	CREATE TABLE c (t integer REFERENCES t);
	CREATE VIEW v AS TABLE t;
	INSERT INTO t SELECT FROM generate_series(1, 1000);
	INSERT INTO c SELECT id FROM t WHERE id % 100 = 0;
	CREATE FUNCTION touch() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.touched := 1; RETURN NEW; END';
	CREATE TRIGGER touch BEFORE UPDATE ON t FOR EACH ROW EXECUTE FUNCTION touch()`

func (d *database) reset(sql string) {
	d.t.Helper()
	d.exec("DROP SCHEMA public CASCADE; CREATE SCHEMA public;" + sql)
}

// cuts returns the offsets in the file's Up at which a statement has just ended.
func cuts(file string) []int {
	var offsets []int
	offset, inBlock := 0, false
	for line := range strings.Lines(file) {
		offset += len(line)
		switch line {
		case "-- +goose Down\n":
			return offsets
		case "-- +goose StatementBegin\n":
			inBlock = true
		case "-- +goose StatementEnd\n":
			inBlock = false
			offsets = append(offsets, offset)
		default:
			if code, _, _ := strings.Cut(line, "--"); !inBlock && strings.HasSuffix(strings.TrimSpace(code), ";") {
				offsets = append(offsets, offset)
			}
		}
	}
	return offsets
}

// killAt applies the file as far as an offset, where its connection dies.
func (m *migration) killAt(offset int) {
	m.d.t.Helper()
	cut := m.d.migration(m.file[:offset] + "SELECT pg_terminate_backend(pg_backend_pid());\n" + m.file[offset:])
	wantError(m.d.t, cut.run(m.d.t.Context(), true), nil, "terminating connection")
}

// start applies the file in the background.
func (m *migration) start() <-chan error {
	done := make(chan error, 1)
	go func() { done <- m.run(m.d.t.Context(), true) }()
	return done
}

// await waits until a query returns true. An error counts as false.
func (d *database) await(sql string) {
	d.t.Helper()
	ctx, cancel := context.WithTimeout(d.t.Context(), 2*time.Minute)
	defer cancel()
	for {
		var ok bool
		err := d.admin.QueryRow(ctx, sql).Scan(&ok)
		if ok {
			return
		}
		if ctx.Err() != nil {
			d.t.Fatalf("never true: %s (last error: %v)", sql, err)
		}
		time.Sleep(5 * time.Millisecond)
	}
}

const gooseBackend = "FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'goose'"

func (d *database) kill(done <-chan error) {
	d.t.Helper()
	pgtest.Exec(d.t, d.admin, "SELECT pg_terminate_backend(pid) "+gooseBackend)
	wantError(d.t, <-done, nil)
}

// Each run gets one statement further than the last, and the table is written to in between.
func TestOnlineResumesAfterEveryStatement(t *testing.T) {
	pgtest.Full(t)
	t.Parallel()
	d := newDatabase(t)
	d.reset(family)
	d.adopt("t", sqlgen.AdoptConfig{}).up()
	want := d.schema()

	d.reset(family)
	m := d.adopt("t", online)
	offsets := cuts(m.file)
	if len(offsets) < 25 {
		t.Fatalf("found only %d statements", len(offsets))
	}
	for _, offset := range offsets {
		m.killAt(offset)
		d.exec("WITH new AS (INSERT INTO t DEFAULT VALUES RETURNING id) INSERT INTO c (t) TABLE new")
	}
	m.up()
	wantSame(t, "after the last run", d.schema(), want)
	if got := d.count("SELECT count(*) FROM t WHERE touched = 0"); got != int64(1000+len(offsets)) {
		t.Errorf("%d untouched rows, want %d", got, 1000+len(offsets))
	}
	if got := d.count("SELECT count(*) FROM c JOIN t ON t.id = c.t"); got != int64(10+len(offsets)) {
		t.Errorf("%d references, want %d", got, 10+len(offsets))
	}
}

func TestOnlineResumesInsideAStatement(t *testing.T) {
	pgtest.Full(t)
	t.Parallel()
	d := newDatabase(t)
	d.reset(family)
	d.adopt("t", sqlgen.AdoptConfig{}).up()
	want := d.snapshot()
	d.reset(family)
	m := d.adopt("t", online)

	// The backfill, held up by a locked row part of the way through the table.
	m.killAt(strings.Index(m.file, "CALL public.pgsnow_t_backfill('backfill public.t'"))
	release := d.hold("SELECT FROM t WHERE ctid = '(3,1)' FOR UPDATE")
	done := m.start()
	d.await("SELECT pages_done > 0 FROM pgsnow_t_progress WHERE step = 'backfill public.t'")
	d.kill(done)
	release()
	if d.count("SELECT count(*) FROM pgsnow_t_progress WHERE pages_done < pages AND started_at IS NOT NULL AND finished_at IS NULL") != 1 {
		t.Error("the progress does not show an unfinished backfill")
	}
	if d.count("SELECT count(*) FROM pg_trigger WHERE tgenabled = 'D'") != 0 {
		t.Error("a trigger was left disabled")
	}
	d.exec("CLUSTER t USING t_pkey; ALTER TABLE t SET WITHOUT CLUSTER") // moves unfilled rows onto pages that are done

	// The index build, held up by an old snapshot.
	release = d.hold("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SELECT 1")
	done = m.start()
	d.await("SELECT wait_event = 'virtualxid' " + gooseBackend)
	d.kill(done)
	release()
	if d.count("SELECT count(*) FROM pg_index WHERE NOT indisvalid") != 1 {
		t.Error("the build left no invalid index, so this tests nothing")
	}

	// The swap, held up by a reader. Other queries get through meanwhile.
	m.killAt(strings.Index(m.file, "-- The swap:"))
	release = d.hold("TABLE v")
	done = m.start()
	d.await("SELECT wait_event = 'relation' " + gooseBackend)
	d.exec("TABLE v; UPDATE c SET t = t")
	d.kill(done)

	done = m.start()
	d.await("SELECT wait_event = 'relation' " + gooseBackend)
	release()
	if err := <-done; err != nil {
		t.Fatal(err)
	}
	d.wantSnapshot("after the last run", want)
}

func TestOnlineKeepsANewerIndexAndCanBeAbandoned(t *testing.T) {
	t.Parallel()
	d := newDatabase(t)
	d.reset(family)
	m := d.adopt("t", online)
	d.exec("CREATE INDEX newer ON c (t)")
	before := d.snapshot()
	wantError(t, m.run(t.Context(), true), nil, "does not know index newer")

	_, err := sqlgen.Adopt(t.Context(), d.pool, "t", online)
	wantError(t, err, sqlgen.ErrUnsupported, "public.t.id_pgsnow exists already", "pgsnow_t_progress", "abandon")
	_, err = sqlgen.Adopt(t.Context(), d.pool, "t", sqlgen.AdoptConfig{})
	wantError(t, err, sqlgen.ErrUnsupported, "pgsnow_t_progress", "abandon")

	d.exec("CALL public.pgsnow_t_clean_up()")
	d.wantSnapshot("after abandoning", before)
	d.adopt("t", online).up()
}

// The swap rests on a proof that every shadow is equal, not on the record of progress.
func TestOnlineNeverSwapsInAWrongValue(t *testing.T) {
	pgtest.Full(t)
	t.Parallel()
	d := newDatabase(t)
	d.reset(family)
	m := d.adopt("t", online)
	m.killAt(strings.Index(m.file, "CALL public.pgsnow_t_backfill('backfill public.c'"))
	d.exec("UPDATE pgsnow_t_progress SET finished_at = now() WHERE step = 'backfill public.c'")
	wantError(t, m.run(t.Context(), true), nil, "pgsnow_t_equal")
	if got := d.count("SELECT count(t) FROM c"); got != 10 {
		t.Errorf("%d references are left, want 10", got)
	}
}

// The server prints these with lists of columns, which would name other columns once the key is the last.
func TestOnlineKeepsWhatReliesOnTheOrderOfColumns(t *testing.T) {
	t.Parallel()
	const table = `CREATE TABLE t (id serial PRIMARY KEY, n integer); INSERT INTO t VALUES (1, 2);
		CREATE FUNCTION every_t() RETURNS SETOF t LANGUAGE sql AS 'TABLE t';`
	d := newDatabase(t)
	for _, object := range []string{
		"VIEW x AS SELECT id FROM every_t()",
		"VIEW x AS SELECT a FROM t AS renamed (a, b)",
		`VIEW x AS SELECT id FROM jsonb_populate_record(NULL::t, '{"id": 1, "n": 2}')`,
		"VIEW x AS SELECT to_jsonb(ROW(id, n)::t) FROM t",
		"POLICY x ON t USING (id IN (SELECT id FROM every_t()))",
	} {
		d.reset(table + "CREATE " + object)
		rows := d.rows()
		m := d.adopt("t", online)
		m.says("The swap rewrites these small tables")
		m.up()
		wantSame(t, "after Up", d.rows(), rows)
	}

	d.reset(table + `CREATE VIEW by_name AS SELECT id, t AS whole, g FROM t, generate_series(1, 2) AS g;
		CREATE VIEW untouched AS SELECT n FROM every_t()`)
	rows := d.rows()
	d.adopt("t", online).up()
	wantSame(t, "after Up", d.rows(), rows)
}
