package sqlgen_test

import (
	"testing"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
	"github.com/pgsnow/pgsnow/sqlgen"
)

func (d *database) widen(online bool, columns ...string) *migration {
	d.t.Helper()
	file, err := sqlgen.Widen(d.t.Context(), d.pool, columns, sqlgen.WidenConfig{Online: online})
	must.OK(d.t, err)
	return d.migration(file)
}

func TestWidenFirstAndAdoptLater(t *testing.T) {
	t.Parallel()
	bothForms(t, func(t *testing.T, cfg sqlgen.AdoptConfig) {
		d := newDatabase(t)
		d.exec(`CREATE TABLE a (id serial PRIMARY KEY);
			CREATE TABLE b (id integer GENERATED ALWAYS AS IDENTITY (INCREMENT 2) PRIMARY KEY, a integer REFERENCES a, others integer[] DEFAULT '{}');
			CREATE INDEX ON b USING gin (others); ALTER TABLE b ALTER others SET STORAGE MAIN;
			GRANT USAGE ON b_id_seq TO @reader;
			CREATE FUNCTION top() RETURNS bigint RETURN (SELECT max(a) FROM b);
			CREATE VIEW v AS SELECT id, top() FROM a;
			INSERT INTO a DEFAULT VALUES; INSERT INTO b (a, others) VALUES (1, '{1, NULL}'), (NULL, NULL)`)
		before, rows := d.snapshot(), d.rows()
		m := d.widen(cfg.Online, "a.id", "b.id", "public.b.others")
		m.up()
		wantSame(t, "after Up", d.rows(), rows)
		d.want(mintedKeys)
		d.want("SELECT concat_ws(' ', sequencename, max_value, last_value) FROM pg_sequences WHERE sequencename LIKE '__id_seq' ORDER BY 1",
			"a_id_seq 9223372036854775807 1", "b_id_seq 9223372036854775807 3")
		m.down()
		d.wantSnapshot("after Down", before)
		m.up()

		_, err := sqlgen.Widen(t.Context(), d.pool, []string{"a.id"}, sqlgen.WidenConfig{})
		wantError(t, err, sqlgen.ErrUnsupported, "public.a.id is a bigint already")
		const files = "SELECT relfilenode::text FROM pg_class WHERE relname IN ('a', 'b') ORDER BY 1"
		written := d.strings(files)
		m = d.adoptAll(cfg)
		m.version = "2"
		m.up()
		d.want(files, written...)
		d.exec("WITH new AS (INSERT INTO a DEFAULT VALUES RETURNING id) INSERT INTO b (a, others) SELECT id, ARRAY[id] FROM new")
	})
}

func TestAdoptMendsAForgottenColumn(t *testing.T) {
	pgtest.Full(t)
	t.Parallel()
	bothForms(t, func(t *testing.T, cfg sqlgen.AdoptConfig) {
		d := newDatabase(t)
		d.exec("CREATE TABLE t (id " + snowflakeKey + " PRIMARY KEY); CREATE TABLE log (what integer); CREATE VIEW v AS TABLE log")
		cfg.Widen = []string{"log.what"}
		m := d.adopt("t", cfg)
		m.up()
		d.exec("INSERT INTO v VALUES (pgsnow.next_id()); TRUNCATE log")
		m.down()
		d.want(mintedKeys, "t.id")
	})
}

func TestWidenMendsACappedSequence(t *testing.T) {
	t.Parallel()
	d := newDatabase(t)
	d.exec(`CREATE TABLE a (id serial); ALTER TABLE a ALTER id TYPE bigint;
		CREATE TABLE b (id bigint GENERATED ALWAYS AS IDENTITY (MAXVALUE 5000));
		CREATE TABLE c (id serial); ALTER SEQUENCE c_id_seq AS bigint MAXVALUE 2147483647;
		CREATE TABLE e (id serial); ALTER TABLE e ALTER id TYPE bigint; ALTER SEQUENCE e_id_seq MAXVALUE 99;
		CREATE TABLE ring (id bigint GENERATED ALWAYS AS IDENTITY (MAXVALUE 9 CYCLE))`)
	before := d.snapshot()
	for _, columns := range [][]string{{"a.id", "b.id", "e.id"}, {"a.id", "c.id"}} {
		m := d.widen(true, columns...)
		m.up()
		if n := d.count("SELECT count(*) FROM pg_sequences WHERE sequencename LIKE '__id_seq' AND max_value > 2^62"); n != int64(len(columns)) {
			t.Errorf("%q: %d sequences are wide", columns, n)
		}
		m.down()
		d.wantSnapshot("after Down", before)
	}
	_, err := sqlgen.Widen(t.Context(), d.pool, []string{"ring.id"}, sqlgen.WidenConfig{})
	wantError(t, err, sqlgen.ErrUnsupported, "a bigint already")
}

func TestWidenRejectsBadCalls(t *testing.T) {
	t.Parallel()
	for _, columns := range [][]string{nil, {"id"}, {"a.b.c.d"}} {
		_, err := sqlgen.Widen(t.Context(), nil, columns, sqlgen.WidenConfig{})
		wantError(t, err, db.ErrInvalidConfig)
	}
}
