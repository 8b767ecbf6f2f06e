package suspect_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/pgsnow/pgsnow/internal/adopt/suspect"
	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
)

const fleet = `
	CREATE TABLE ship (id serial PRIMARY KEY, name text, crew integer);
	CREATE TABLE call (vessel integer REFERENCES ship, days bigint);
	CREATE TABLE diary (a integer, b integer);`

// trigger returns a trigger f on ship.
func trigger(body string) string {
	return "CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS $f$ " + body + " RETURN NEW; END $f$;" +
		"CREATE TRIGGER f BEFORE INSERT OR UPDATE ON ship FOR EACH ROW EXECUTE FUNCTION f();"
}

func plpgsql(head, body string) string {
	return "CREATE FUNCTION " + head + " LANGUAGE plpgsql AS $f$ " + body + " END $f$;"
}

func sql(head, body string) string {
	return "CREATE FUNCTION " + head + " LANGUAGE sql AS $f$ " + body + " $f$;"
}

func TestCopies(t *testing.T) {
	play(t, fleet, "ship", []scene{
		{"by position", trigger("BEGIN INSERT INTO diary VALUES (NEW.crew, NEW.id);"), "diary.b"},
		{"by name", trigger("BEGIN IF true THEN INSERT INTO public.diary (b, a) SELECT 1, coalesce(NEW.id, OLD.id); END IF;"), "diary.a"},
		{"by update", trigger("BEGIN UPDATE diary SET a = a + 1, b = CASE WHEN a > 0 THEN NEW.id END;"), "diary.b"},
		{"by upsert", trigger("BEGIN INSERT INTO diary (a) VALUES (1) ON CONFLICT (a) DO UPDATE SET b = NEW.id;"), "diary.b"},
		{"by merge", trigger("BEGIN MERGE INTO diary d USING ship s ON d.a = 1 WHEN NOT MATCHED THEN INSERT (b) VALUES (s.id);"), "diary.b"},
		{"into its own row", trigger("BEGIN NEW.crew := NEW.id;"), "ship.crew"},
		{"through a record", trigger("DECLARE r record; BEGIN r := NEW; INSERT INTO diary (a) VALUES (r.id);"), "diary.a"},
		{"through JSON", trigger("BEGIN INSERT INTO diary (a) VALUES ((to_jsonb(NEW) ->> 'id')::bigint);"), "diary.a"},
		{"through a JSON variable", trigger("DECLARE r jsonb := to_jsonb(NEW); BEGIN INSERT INTO diary VALUES ((r ->> 'id')::bigint, (r ->> 'crew')::bigint);"), "diary.a"},
		{"through two of them", trigger("DECLARE q json; r jsonb; BEGIN SELECT row_to_json(NEW) INTO q; r := q::jsonb - 'name'; UPDATE diary SET b = r['id']::bigint;"), "diary.b"},
		{"through a helper", plpgsql("note(k bigint) RETURNS void", "BEGIN INSERT INTO diary (b) VALUES (k);") + trigger("BEGIN PERFORM note(NEW.id);"), "diary.b"},
		{"by EXECUTE", trigger("BEGIN EXECUTE format('INSERT INTO diary (a, b) VALUES (%s, $1)', NEW.crew) USING NEW.id;"), "diary.b"},
		{"from a transition table", plpgsql("f() RETURNS trigger", "BEGIN INSERT INTO diary (a) SELECT id FROM gone; RETURN NULL;") +
			"CREATE TRIGGER f AFTER DELETE ON ship REFERENCING OLD TABLE AS gone EXECUTE FUNCTION f()", "diary.a"},
		{"by a rule", "CREATE RULE r AS ON DELETE TO ship DO ALSO INSERT INTO diary (b) VALUES (OLD.id)", "diary.b"},
		{"joined in a view", "CREATE VIEW v AS SELECT s.name FROM ship s LEFT JOIN diary d ON d.b = s.id AND d.a > s.id", "diary.b"},
		{"no key", trigger("BEGIN INSERT INTO diary VALUES (NEW.id % 16, (SELECT count(id) FROM ship)); -- INSERT INTO diary VALUES (NEW.id);\n"), ""},
	})
}

func TestFunctions(t *testing.T) {
	pgtest.Full(t)
	play(t, fleet, "ship", []scene{
		{"a variable", trigger("DECLARE n integer := NEW.id; BEGIN"), "f"},
		{"INTO", plpgsql("f() RETURNS void", "DECLARE n int4; m text; BEGIN SELECT name, id INTO STRICT m, n FROM ship;"), "f"},
		{"RETURNING", plpgsql("f() RETURNS void", "DECLARE n int; BEGIN INSERT INTO ship DEFAULT VALUES RETURNING id INTO n;"), "f"},
		{"a loop", plpgsql("f() RETURNS void", "DECLARE r record; n int; BEGIN FOR r IN SELECT * FROM call LOOP n = r.vessel; END LOOP;"), "f"},
		{"a cursor", plpgsql("f() RETURNS void", "DECLARE c CURSOR FOR SELECT id FROM ship; n int; BEGIN OPEN c; FETCH c INTO n;"), "f"},
		{"a parameter", sql("f(int) RETURNS text", "SELECT name FROM ship WHERE id = $1"), "f"},
		{"an array", sql("f(some_ids int[]) RETURNS text", "SELECT name FROM ship WHERE id = ANY (some_ids)"), "f"},
		{"a stored parameter", sql("f(n int) RETURNS void", "INSERT INTO call (vessel) VALUES (n)"), "f"},
		{"a result", sql("f() RETURNS TABLE (n int)", "WITH c (v) AS (SELECT vessel FROM call) SELECT v FROM c"), "f"},
		{"a composite result", "CREATE TYPE pair AS (a text, b int);" + sql("f() RETURNS pair", "SELECT name, id FROM ship"), "f"},
		{"a parsed body", "CREATE FUNCTION f(n int) RETURNS text RETURN (SELECT name FROM ship WHERE id = n)", "f"},
		{"a cast", sql("f(t text) RETURNS text", "SELECT name FROM ship WHERE id = CAST(t AS integer)"), "f"},
		{"a temporary table", plpgsql("f() RETURNS void", "BEGIN CREATE TEMP TABLE x (n int); INSERT INTO x SELECT id FROM ship;"), "f"},
		{"a view's column", "CREATE VIEW v AS SELECT id AS n FROM ship;" + sql("f() RETURNS int", "SELECT max(n) FROM v"), "f"},
		{"a helper's result", sql("g(t text) RETURNS SETOF int", "SELECT t::int") + trigger("BEGIN PERFORM FROM ship WHERE id IN (SELECT g(NEW.name));"), "g"},
		{"a policy", "CREATE POLICY p ON call USING (vessel = current_setting('app.ship')::int)", "p on call"},
		{"lastval", plpgsql("f() RETURNS bigint", "BEGIN INSERT INTO ship DEFAULT VALUES; RETURN lastval();"), "f"},
		{"a computed table", trigger("BEGIN EXECUTE format('INSERT INTO %I(a) VALUES ($1)', TG_ARGV[0]) USING NEW.id;"), "f?"},
		{"a computed table, updated", trigger("BEGIN EXECUTE 'UPDATE log_' || TG_ARGV[0] || ' SET a = ' || NEW.id;"), "f?"},
		{"a computed table, and no key", trigger("BEGIN EXECUTE format('UPDATE %I SET a = $1 WHERE b = $2', TG_ARGV[0]) USING NEW.crew, NEW.id;"), ""},
		{"a computed field", trigger("DECLARE n integer; BEGIN EXECUTE format('SELECT ($1).%I', TG_ARGV[0]) INTO n USING NEW;"), "f"},
		{"that by joining", trigger("DECLARE n integer; BEGIN EXECUTE 'SELECT $1.' || TG_ARGV[0] INTO n USING OLD;"), "f"},
		{"a computed member", trigger("DECLARE n integer := to_jsonb(NEW) ->> TG_ARGV[0]; BEGIN"), "f"},
		{"a computed field, wide", trigger("DECLARE n bigint; BEGIN EXECUTE format('SELECT ($1).%I', TG_ARGV[0]) INTO n USING NEW;"), ""},
		{"mended too early", plpgsql("f() RETURNS TABLE (n bigint)", "BEGIN RETURN QUERY SELECT id FROM ship;"), "f?"},
		{"mended", plpgsql("f() RETURNS TABLE (n bigint)", "BEGIN RETURN QUERY SELECT id::bigint FROM ship;"), ""},
		{"its own table's sequence", trigger("BEGIN NEW.id := nextval(pg_get_serial_sequence(TG_TABLE_NAME, 'id'));"), "f!"},
		{"that with a schema", trigger("BEGIN NEW.id := nextval(pg_get_serial_sequence(format('%I.%I', TG_TABLE_SCHEMA, TG_TABLE_NAME), 'id'));"), "f!"},
		{"that by its name", trigger("BEGIN NEW.id := nextval(TG_TABLE_NAME || '_id_seq');"), "f!"},
		{"another column's sequence", "ALTER TABLE ship ADD n serial;" + trigger("BEGIN NEW.n := nextval(pg_get_serial_sequence(TG_TABLE_NAME, 'n'));"), ""},
		{"a key from another sequence", "CREATE SEQUENCE other;" + trigger("BEGIN NEW.id := nextval('other');"), "f"},
		{"a key after the highest", trigger("BEGIN SELECT coalesce(max(id), 0) + 1 INTO NEW.id FROM ship;"), "f"},
		{"a key that is kept", trigger("BEGIN IF TG_OP = 'UPDATE' THEN NEW.id := OLD.id; END IF;"), ""},
		{"a key that is minted", trigger("BEGIN NEW.id := coalesce(NEW.id, pgsnow.next_id());"), ""},
		{"only reachable", sql("h() RETURNS int", "SELECT 1") + sql("g() RETURNS bigint", "SELECT h()") + trigger("BEGIN PERFORM g();"), "h?"},
		{"a count", sql("f() RETURNS int", "SELECT count(id)::int FROM ship"), "f?"},
		{"a type that follows", trigger("DECLARE n ship.id%TYPE := NEW.id; m bigint := n; BEGIN"), ""},
		{"out of reach", sql("f(n int) RETURNS int", "SELECT a FROM diary WHERE b = n"), ""},
		{"dismissed", trigger("DECLARE n integer := NEW.id; BEGIN") + "COMMENT ON FUNCTION f IS 'pgsnow:ignore'", ""},
	})
}

// What is said to be certain is held to the server: f() must work before the
// keys are widened, and fail afterwards exactly if it was said to.
func TestCertainBreakage(t *testing.T) {
	base := fleet + "INSERT INTO ship DEFAULT VALUES;" + sql("g(n int) RETURNS bool", "SELECT true")
	scenes := []scene{
		{"a call", sql("f() RETURNS bool", "SELECT g(id) FROM ship"), "f! g"},
		{"a call by name", sql("f() RETURNS bool", "SELECT g(n => s.id + 1) FROM ship AS s"), "f! g"},
		{"a call in a condition", plpgsql("f() RETURNS void", "DECLARE r ship; BEGIN IF NOT g(r.id) THEN NULL; END IF;"), "f! g"},
		{"a call through a subquery", sql("f() RETURNS bool", "SELECT g(n) FROM (SELECT max(vessel) n FROM call) c"), "f! g"},
		{"the server's function", sql("f() RETURNS void", "SELECT pg_advisory_xact_lock(7, id) FROM ship"), "f!"},
		{"RETURN QUERY", plpgsql("f() RETURNS TABLE (n int)", "BEGIN RETURN QUERY SELECT id FROM ship;"), "f!"},
		{"the sequence", sql("f() RETURNS bigint", "SELECT nextval('ship_id_seq')"), "f!"},
		{"an overload", sql("g(n bigint) RETURNS bool", "SELECT true") + sql("f() RETURNS bool", "SELECT g(id) FROM ship"), "g?"},
		{"a cast", sql("f() RETURNS bool", "SELECT g(id::int) FROM ship"), "f g"},
		{"another column", sql("f() RETURNS bool", "SELECT g(crew) FROM ship"), "g?"},
		{"a nearer column", "CREATE TABLE dock (id serial);" + sql("f() RETURNS bool", "SELECT (SELECT g(id) FROM dock) FROM ship"), "g?"},
		{"a string", sql("f() RETURNS text", "SELECT 'g(id)' /* g(id) */ FROM ship"), ""},
	}
	t.Run("found", func(t *testing.T) { play(t, base, "ship", scenes) })

	tx := begin(t, base)
	call := func(setUp string) error { // each time anew, so that the server has no plan for f()
		inner := must.Get(tx.Begin(t.Context()))
		defer inner.Rollback(t.Context())
		must.Get(inner.Exec(t.Context(), setUp))
		_, err := inner.Exec(t.Context(), "SELECT f()", pgx.QueryExecModeSimpleProtocol)
		return err
	}
	const migration = "; ALTER TABLE ship ALTER id TYPE bigint, ALTER id DROP DEFAULT; ALTER TABLE call ALTER vessel TYPE bigint; DROP SEQUENCE ship_id_seq"
	for _, s := range scenes {
		must.OK(t, call(s.sql))
		if err := call(s.sql + migration); (err != nil) != strings.Contains(s.want, "!") {
			t.Errorf("%s: expected %q, but the server says: %v", s.name, s.want, err)
		}
	}
}

func TestPositions(t *testing.T) {
	play(t, fleet, "ship", []scene{
		{"no list of columns", trigger("BEGIN INSERT INTO call VALUES (NEW.id, 1);"), "f!online"},
		{"a whole row", "CREATE TABLE past (n bigint, name text, crew bigint);" + trigger("BEGIN INSERT INTO past SELECT NEW.*;"), "f!online"},
		{"a star into variables", plpgsql("f() RETURNS void", "DECLARE a bigint; b bigint; BEGIN SELECT * INTO a, b FROM call;"), "f!online"},
		{"a result by position", sql("f() RETURNS call", "SELECT vessel, days FROM call"), "f!online"},
		{"a row into a computed table", trigger("BEGIN EXECUTE format('INSERT INTO %I SELECT ($1).*', TG_TABLE_NAME || '_past') USING NEW;"), "f!online"},
		{"a row into an argument", trigger("BEGIN EXECUTE format('INSERT INTO %I.%I VALUES (($1).*)', TG_TABLE_SCHEMA, TG_ARGV[0]) USING NEW;"), "f!online"},
		{"a row into a name with a suffix", trigger("BEGIN EXECUTE 'INSERT INTO ' || TG_TABLE_NAME || '_past VALUES ($1.*)' USING NEW;"), "f!online"},
		{"a row into a name with a prefix", trigger("BEGIN EXECUTE 'INSERT INTO ship_' || to_char(now(), 'YYYY') || ' SELECT ($1::ship).*' USING NEW;"), "f!online"},
		{"a row into a table yet to come", trigger("BEGIN INSERT INTO past SELECT NEW.*;"), "f!online"},
		{"another row into a computed table", trigger("BEGIN EXECUTE format('INSERT INTO %I SELECT * FROM diary', TG_ARGV[0]);"), ""},
		{"a constant", trigger("BEGIN INSERT INTO call VALUES (1);"), "f!online"},
		{"no row", plpgsql("f() RETURNS call", "BEGIN RETURN NULL;"), ""},
		{"a row made by name", sql("f(j jsonb) RETURNS void", "INSERT INTO call SELECT * FROM jsonb_populate_record(NULL::call, j)"), ""},
		{"a list of columns", trigger("BEGIN INSERT INTO call (vessel, days) VALUES (NEW.id, 1);"), ""},
		{"a star into its own type", plpgsql("f() RETURNS SETOF call", "DECLARE r call; BEGIN SELECT * INTO r FROM call; RETURN NEXT r; RETURN QUERY SELECT * FROM call;"), ""},
		{"a key that is last already", "CREATE TABLE tag (name text, s int REFERENCES ship);" + trigger("BEGIN INSERT INTO tag VALUES ('x', NEW.id);"), ""},
	})
}

func TestAcceptingByName(t *testing.T) {
	const long = "a_name_so_long_that_only_the_last_type_tells_its_overloads_apart"
	const body = "SELECT nextval('ship_id_seq')"
	tx := begin(t, fleet+sql(`"Next"(a text, b text) RETURNS bigint`, body)+sql(long[:60]+"(int[], text) RETURNS bigint", body)+sql(long[:60]+"(int[], date) RETURNS bigint", body))
	req := adopting(t, tx, "ship")
	const next = `public."Next"(text,text)`
	for name, want := range map[string]string{
		"Next": next, `public."Next"`: next, `"Next"(text, text)`: next, next: next, "other.Next": "",
		long[:60] + "(integer[], date)": "public." + long[:60] + "(integer[],date)",
	} {
		req.Accept = []string{name}
		report := must.Get(suspect.Find(t.Context(), tx, req))
		var accepted string
		for _, f := range report.Functions {
			if f.Accepted {
				accepted += f.Name
			}
		}
		if accepted != want || (len(report.Unknown) > 0) != (want == "") {
			t.Errorf("accepting %s: got %q, and the unknown names %q", name, accepted, report.Unknown)
		}
	}
}

// The server need not have checked a body, so one may nest beyond anything that it would run.
func TestDeepBodiesAreNamedAndPassedOver(t *testing.T) {
	const n = 5000
	tx := begin(t, fleet+"SET LOCAL check_function_bodies = off;"+
		sql("a() RETURNS int", "SELECT "+strings.Repeat("(", 3_000_000))+
		sql("b() RETURNS int", "SELECT "+strings.Repeat("CASE WHEN x THEN ", n))+
		sql("c() RETURNS int", "SELECT "+strings.Repeat("x = ", n))+
		sql("d() RETURNS int", strings.Repeat("INSERT INTO t ", n)))
	report := must.Get(suspect.Find(t.Context(), tx, adopting(t, tx, "ship")))
	if want := "[Not looked into, because their expressions nest too deeply: public.a(), public.b(), public.c(), public.d().]"; fmt.Sprint(report.Unread) != want {
		t.Errorf("got %q", report.Unread)
	}
}
