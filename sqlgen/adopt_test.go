package sqlgen_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/pgsnow/pgsnow/internal/test/pgtest"
	"github.com/pgsnow/pgsnow/migrations"
	"github.com/pgsnow/pgsnow/snowflake"
	"github.com/pgsnow/pgsnow/sqlgen"
)

const (
	snowflakeKey = "bigint NOT NULL DEFAULT pgsnow.next_id()"
	oddTable     = `"My.Schema"."Or""ders; -- $$ +goose %s 'x' \"`
)

// adopted returns the snapshot of a fixture that had Snowflake keys from the start.
func adopted(t *testing.T, fixture string) []string {
	t.Helper()
	d := newDatabase(t)
	d.load(fixture, snowflakeKey, "bigint")
	return d.snapshot()
}

func TestAdoptRestoresEverything(t *testing.T) {
	t.Parallel()
	want := adopted(t, "shop.sql")
	for _, c := range []struct{ key, ref string }{
		{"serial", "integer"},
		{"smallserial", "smallint"},
		{"bigserial", "integer"},
		{"bigserial", "bigint"},
		{"integer GENERATED ALWAYS AS IDENTITY (START 10 MAXVALUE 99999 CACHE 5)", "integer"},
	} {
		t.Run(c.key+" and "+c.ref, func(t *testing.T) {
			t.Parallel()
			bothForms(t, func(t *testing.T, cfg sqlgen.AdoptConfig) {
				d := newDatabase(t)
				d.load("shop.sql", c.key, c.ref)
				d.exec("GRANT USAGE ON sales.orders_id_seq TO @reader; COMMENT ON SEQUENCE sales.orders_id_seq IS 'a sequence'")
				before := d.snapshot()

				m := d.adopt("Sales.Orders", cfg)
				m.up()
				d.wantSnapshot("after Up", want)
				if d.count("SELECT count(*) FROM pg_stats WHERE tablename = 'orders' AND attname = 'id'") != 1 {
					t.Error("the key has no statistics")
				}
				d.exec(`BEGIN;
					WITH o AS (INSERT INTO sales.orders (total) VALUES (-1) RETURNING id),
						l AS (INSERT INTO lines (order_id, number) SELECT id, 1 FROM o), s AS (INSERT INTO shipments (line, of_order) SELECT 1, id FROM o),
						i AS (INSERT INTO invoices SELECT id FROM o), p AS (INSERT INTO payments SELECT id FROM o)
					INSERT INTO sales.orders (parent_id) SELECT id FROM o;
					SET CONSTRAINTS ALL IMMEDIATE;
					SELECT 1 / count(*) FROM sales.orders WHERE total = -1 AND pgsnow.id_time(id) > now() - interval '1 hour';
					ROLLBACK`)

				m.down()
				d.wantSnapshot("after Down", before)
				if id := d.count("INSERT INTO sales.orders DEFAULT VALUES RETURNING id"); id != 651 {
					t.Errorf("the next key after Down is %d, want 651", id)
				}
			})
		})
	}
}

func TestAdoptKeepsOddTextAsText(t *testing.T) {
	pgtest.Full(t)
	t.Parallel()
	want := adopted(t, "odd.sql")
	bothForms(t, func(t *testing.T, cfg sqlgen.AdoptConfig) {
		d := newDatabase(t)
		d.load("odd.sql", "serial", "integer")
		before := d.snapshot()
		m := d.adopt(oddTable, cfg)
		m.up()
		d.wantSnapshot("after Up", want)
		m.down()
		d.wantSnapshot("after Down", before)
	})
}

func TestAdoptInAnotherSpace(t *testing.T) {
	pgtest.Full(t)
	t.Parallel()
	layout, err := snowflake.ParseLayout("javascript")
	if err != nil {
		t.Fatal(err)
	}
	bothForms(t, func(t *testing.T, cfg sqlgen.AdoptConfig) {
		cfg.Schema = `My "IDs" $$`
		d := newDatabaseWith(t, migrations.Config{Schema: cfg.Schema, Layout: layout})
		d.exec(`CREATE SCHEMA app; ALTER ROLE CURRENT_USER SET search_path = app;
			CREATE TABLE app.docs (tenant integer, id serial, PRIMARY KEY (tenant, id));
			CREATE TABLE app.pages (tenant integer, doc integer, FOREIGN KEY (tenant, doc) REFERENCES app.docs)`)
		d.pool.Reset()
		m := d.adopt("docs", cfg)
		m.up()
		id := d.count("WITH d AS (INSERT INTO docs (tenant) VALUES (1) RETURNING *) INSERT INTO pages (tenant, doc) TABLE d RETURNING doc")
		if age := time.Since(layout.Time(snowflake.ID(id))).Abs(); age > time.Hour {
			t.Errorf("the new key %d is %v from now", id, age)
		}
		if d.count("SELECT count(*) FROM information_schema.columns WHERE column_name = 'tenant' AND data_type = 'integer'") != 2 {
			t.Error("the other column of the composite key was changed")
		}
		_, err := sqlgen.Adopt(t.Context(), d.pool, "docs", cfg)
		wantError(t, err, sqlgen.ErrUnsupported, "already")
		d.exec("TRUNCATE docs, pages")
		m.down()
	})
}

func TestDownWorksWhileKeysFit(t *testing.T) {
	t.Parallel()
	bothForms(t, func(t *testing.T, cfg sqlgen.AdoptConfig) {
		d := newDatabase(t)
		d.exec("CREATE TABLE t (id serial PRIMARY KEY); CREATE VIEW v AS TABLE t; INSERT INTO t VALUES (-5), (0), (DEFAULT)")
		m := d.adopt("t", cfg)
		if !strings.Contains(m.file, "negative keys, down to -5") {
			t.Errorf("no note of the negative key:\n%s", m.file)
		}
		m.up()
		d.exec("INSERT INTO t VALUES (DEFAULT), (70)")
		m.fails(false, "public.t.id holds keys that no longer fit the type integer")
		d.exec("DELETE FROM t WHERE id > 70")
		m.down()
		if id := d.count("INSERT INTO t DEFAULT VALUES RETURNING id"); id != 71 {
			t.Errorf("the next key is %d, want 71", id)
		}
		m.up()
	})
}

func TestCachedStatementsRecoverAfterOneFailure(t *testing.T) {
	t.Parallel()
	d := newDatabase(t)
	d.exec("CREATE TABLE t (id serial PRIMARY KEY)")
	conn, err := d.pool.Acquire(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Release()
	var id int64
	insert := func() error { return conn.QueryRow(t.Context(), "INSERT INTO t DEFAULT VALUES RETURNING id").Scan(&id) }
	remove := func() error { _, err := conn.Exec(t.Context(), "DELETE FROM t WHERE id = $1", id); return err }
	if err := errors.Join(insert(), remove()); err != nil {
		t.Fatal(err)
	}
	d.adopt("t", sqlgen.AdoptConfig{}).up()
	for _, statement := range []func() error{insert, remove} {
		wantError(t, statement(), nil)
		if err := statement(); err != nil {
			t.Error(err)
		}
	}
}

func TestWritersCanStillInsert(t *testing.T) {
	t.Parallel()
	for name, grant := range map[string]string{
		"table":  "GRANT INSERT ON t TO @reader",
		"column": "GRANT INSERT (note) ON t TO @reader",
		"view":   "GRANT INSERT ON v TO @reader",
		"public": "GRANT INSERT ON t TO PUBLIC",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := newDatabase(t)
			d.exec("CREATE TABLE t (id integer GENERATED BY DEFAULT AS IDENTITY PRIMARY KEY, note text); CREATE VIEW v AS TABLE t")
			bystander, _ := pgtest.Role(t, d.admin.Config().ConnString())
			d.exec(grant + "; GRANT SELECT ON t TO " + bystander)
			d.adopt("t", sqlgen.AdoptConfig{Online: name == "view"}).up()
			target := map[bool]string{true: "v", false: "t"}[name == "view"]
			pgtest.Exec(t, pgtest.Connect(t, d.readerURL), "INSERT INTO "+target+" (note) VALUES ('new')")
			if mints := pgtest.Value[bool](t, d.pool, "SELECT has_schema_privilege($1, 'pgsnow', 'USAGE')", bystander); mints != (name == "public") {
				t.Errorf("a role that only reads may mint: %v", mints)
			}
		})
	}
}

func TestAdoptStopsIfAWriterCannotMint(t *testing.T) {
	pgtest.Full(t)
	t.Parallel()
	bothForms(t, func(t *testing.T, cfg sqlgen.AdoptConfig) {
		d := newDatabase(t)
		cfg.Schema = "theirs"
		if err := migrations.Up(t.Context(), d.admin, migrations.Config{Schema: cfg.Schema, Grant: []string{d.owner}}); err != nil {
			t.Fatal(err)
		}
		d.exec("CREATE TABLE t (id serial PRIMARY KEY); GRANT INSERT ON t TO @reader")
		wantError(t, d.adopt("t", cfg).run(t.Context(), true), nil, "pgsnow migrate --grant "+d.reader)
		if id := d.count("INSERT INTO t DEFAULT VALUES RETURNING *"); id != 1 {
			t.Errorf("the next key is %d, want 1", id)
		}
	})
}

func TestAdoptNotesWhatItCannotKnow(t *testing.T) {
	pgtest.Full(t)
	t.Parallel()
	bothForms(t, func(t *testing.T, cfg sqlgen.AdoptConfig) {
		d := newDatabase(t)
		d.exec(`CREATE TABLE companies (id serial PRIMARY KEY);
			CREATE TABLE audit (company_id integer, "lastCompanyId" integer UNIQUE, size integer);
			CREATE TABLE marks (of integer REFERENCES audit ("lastCompanyId"));
			CREATE TABLE other (id integer DEFAULT nextval('companies_id_seq'));
			CREATE POLICY tenant ON companies USING (id = current_setting('app.company')::integer);
			CREATE FUNCTION known(c integer) RETURNS bigint LANGUAGE sql AS 'SELECT count(*) FROM companies WHERE id = c';
			CREATE FUNCTION unrelated(c integer) RETURNS integer LANGUAGE sql AS 'SELECT c'`)
		cfg.Widen = []string{`audit."lastCompanyId"`}
		m := d.adopt("companies", cfg)
		header, _, _ := strings.Cut(m.file, "+goose")
		header = strings.Join(strings.Fields(strings.ReplaceAll(header, "\n--", "")), " ")
		for note, want := range map[string]bool{
			"--widen public.audit.company_id":                    true,
			"policy tenant on table public.companies has a cast": true,
			"function public.known(integer)":                     true,
			"public.companies_id_seq stays":                      true,
			"public.marks.of (integer)":                          true,
			`--widen public.audit."lastCompanyId"`:               false,
			"unrelated":                                          false,
			"size":                                               false,
		} {
			if strings.Contains(header, note) != want {
				t.Errorf("the header says %q: %v, want %v\n%s", note, !want, want, header)
			}
		}
		before := d.snapshot()
		m.up()
		d.exec(`INSERT INTO audit ("lastCompanyId") VALUES (pgsnow.next_id()); INSERT INTO marks SELECT "lastCompanyId" FROM audit;
			INSERT INTO other DEFAULT VALUES; TRUNCATE audit, marks, other`)
		m.down()
		d.wantSnapshot("after Down", before)
	})
}

// The database that a file is applied to need not be the one that it was written from.
func TestAdoptChecksAgainWhenApplied(t *testing.T) {
	pgtest.Full(t)
	t.Parallel()
	bothForms(t, func(t *testing.T, cfg sqlgen.AdoptConfig) {
		d := newDatabase(t)
		d.exec("CREATE TABLE t (id bigserial PRIMARY KEY)")
		m := d.adopt("t", cfg)
		d.exec("INSERT INTO t VALUES (pgsnow.min_id(now() + interval '1 day'))")
		m.fails(true, "public.t.id holds a key that a future ID could equal")
		d.exec("UPDATE t SET id = pgsnow.min_id(now() - interval '1 day'); CREATE TABLE late (t integer REFERENCES t)")
		m.fails(true, "late.t refers to the key")
		d.exec("DROP TABLE late")
		m.up()
	})
}

func TestANewerGrantOnAViewIsNotLost(t *testing.T) {
	pgtest.Full(t)
	t.Parallel()
	bothForms(t, func(t *testing.T, cfg sqlgen.AdoptConfig) {
		d := newDatabase(t)
		d.exec("CREATE TABLE t (id integer GENERATED BY DEFAULT AS IDENTITY (INCREMENT -1) PRIMARY KEY); CREATE VIEW v AS TABLE t")
		m := d.adopt("t", cfg)
		d.exec("INSERT INTO t VALUES (DEFAULT), (DEFAULT); GRANT SELECT (id) ON v TO @reader")
		wantError(t, m.run(t.Context(), true), nil, "was written: view public.v")
		d.exec("REVOKE ALL ON v FROM @reader")
		m.up()
		d.exec("GRANT SELECT ON v TO PUBLIC")
		m.fails(false, "was written: view public.v")
		d.exec("REVOKE ALL ON v FROM PUBLIC")
		m.down()
		if id := d.count("INSERT INTO t DEFAULT VALUES RETURNING id"); id != -3 {
			t.Errorf("the next key of a falling sequence is %d, want -3", id)
		}
	})
}

func TestAdoptInPlaceHandlesWhatOnlineRefuses(t *testing.T) {
	pgtest.Full(t)
	t.Parallel()
	d := newDatabase(t)
	d.exec(`CREATE TABLE t (id serial PRIMARY KEY, n integer, UNIQUE (id, n) DEFERRABLE, EXCLUDE (id WITH =));
		CREATE TABLE own_key (t integer GENERATED BY DEFAULT AS IDENTITY REFERENCES t);
		CREATE TABLE split (t bigint REFERENCES t, day date) PARTITION BY RANGE (day);
		CREATE TABLE split_all PARTITION OF split DEFAULT;
		INSERT INTO t VALUES (1, 0); INSERT INTO own_key VALUES (1); INSERT INTO split VALUES (1);
		ALTER TABLE t ADD CONSTRAINT someday CHECK (n > 0) NOT VALID;
		CREATE RULE tell AS ON UPDATE TO t DO ALSO NOTIFY changed;
		CREATE PUBLICATION feed FOR TABLE t;
		CREATE TRIGGER über BEFORE UPDATE ON t FOR EACH ROW EXECUTE FUNCTION suppress_redundant_updates_trigger();
		ALTER TABLE t ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY`)
	pgtest.Exec(t, d.admin, "ALTER TABLE t ALTER n SET DEFAULT 1; SELECT setval('t_id_seq', 1)"+ballast("t", 11)+ballast("split", 11))
	_, err := sqlgen.Adopt(t.Context(), d.pool, "t", sqlgen.AdoptConfig{Online: true})
	wantError(t, err, sqlgen.ErrUnsupported, "t_id_n_key", "t_id_excl", "public.split is partitioned",
		"check someday", "rule tell", "publication feed", "über", "row security hides rows of public.t")
	d.exec("ALTER TABLE t DROP ballast; ALTER TABLE split DROP ballast")

	before := d.snapshot()
	m := d.adopt("t", sqlgen.AdoptConfig{})
	if !strings.Contains(m.file, "public.t is published (feed)") {
		t.Errorf("no note of the publication:\n%s", m.file)
	}
	m.up()
	if d.count("SELECT count(*) FROM t") != 0 {
		t.Error("row security is no longer forced")
	}
	m.down()
	d.wantSnapshot("after Down", before)
}

func TestAdoptGivesUpOnALock(t *testing.T) {
	pgtest.Full(t)
	t.Parallel()
	d := newDatabase(t)
	d.exec("CREATE TABLE t (id serial PRIMARY KEY)")
	m := d.adopt("t", sqlgen.AdoptConfig{LockTimeout: 50 * time.Millisecond})
	defer d.hold("TABLE t")()
	m.fails(true, "lock timeout")
}

func TestWritingNamesALockedTable(t *testing.T) {
	pgtest.Full(t)
	t.Parallel()
	d := newDatabase(t)
	d.exec("CREATE TABLE t (id serial PRIMARY KEY); CREATE TABLE child (t_id integer REFERENCES t); CREATE INDEX ON child (t_id)")
	defer d.hold("LOCK child")()
	_, err := sqlgen.Adopt(t.Context(), d.admin, "t", sqlgen.AdoptConfig{})
	if want := "another transaction has locked public.child (process "; err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v; want an error with %q", err, want)
	}
}

// hold runs a statement in a transaction that stays open until release is called.
func (d *database) hold(sql string) (release func()) {
	d.t.Helper()
	tx, err := d.admin.Begin(d.t.Context())
	if err == nil {
		_, err = tx.Exec(d.t.Context(), sql)
	}
	if err != nil {
		d.t.Fatal(err)
	}
	release = func() { _ = tx.Rollback(context.Background()) }
	d.t.Cleanup(release) // or a failed test would wait forever to close its pool
	return release
}

func TestAdoptWritesTheSameFileThroughAPooler(t *testing.T) {
	pgtest.NeedPgBouncer(t)
	t.Parallel()
	d := newDatabase(t)
	d.load("shop.sql", "serial", "integer")
	pooled := pgtest.Connect(t, pgtest.PgBouncer(t, d.admin.Config().ConnString()))
	file, err := sqlgen.Adopt(t.Context(), pooled, "sales.orders", sqlgen.AdoptConfig{})
	if err != nil {
		t.Fatal(err)
	}
	if direct := d.adopt("sales.orders", sqlgen.AdoptConfig{}).file; file != direct {
		t.Errorf("through the pooler:\n%s\ndirectly:\n%s", file, direct)
	}
}

func TestAdoptAcceptsAFunctionOfTheWholeRow(t *testing.T) {
	pgtest.Full(t)
	t.Parallel()
	bothForms(t, func(t *testing.T, cfg sqlgen.AdoptConfig) {
		d := newDatabase(t)
		d.exec(`CREATE TABLE t (id serial PRIMARY KEY, name text); INSERT INTO t (name) VALUES ('a');
			CREATE FUNCTION label(t) RETURNS text LANGUAGE sql AS 'SELECT $1.name || $1.id';
			CREATE VIEW v AS SELECT id, label(t) FROM t`)
		rows := d.rows()
		d.adopt("t", cfg).up()
		wantSame(t, "after Up", d.rows(), rows)
	})
}
