package sqlgen_test

import (
	"testing"
	"time"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
	"github.com/pgsnow/pgsnow/sqlgen"
)

func TestAdoptRefusesByName(t *testing.T) {
	pgtest.Full(t)
	t.Parallel()
	const table = "CREATE TABLE t (id serial PRIMARY KEY, n integer);"
	const narrow = "CREATE FUNCTION f(integer) RETURNS integer IMMUTABLE RETURN 1;"
	const twin = "CREATE TABLE other.t (ref integer REFERENCES t);"
	d := newDatabase(t)
	for _, c := range []struct{ setUp, want string }{
		{"CREATE VIEW t AS SELECT 1", "view public.t is not a permanent table"},
		{"CREATE TABLE t (id serial)", "no primary key"},
		{"CREATE TABLE t (id uuid PRIMARY KEY)", "no serial, bigserial or identity"},
		{"CREATE TABLE t (a serial, b serial, PRIMARY KEY (a, b))", "public.t.a, public.t.b"},
		{"CREATE TABLE t (id integer PRIMARY KEY DEFAULT 1)", "nor an integer that a default generates"},
		{"CREATE TABLE t (id serial PRIMARY KEY) PARTITION BY HASH (id)", "public.t.id is in its table's partition key"},
		{table + "CREATE TABLE r (t integer REFERENCES t) PARTITION BY LIST ((t % 2))", "public.r.t is in its table's partition key"},
		{"CREATE TABLE t (id bigserial PRIMARY KEY) PARTITION BY RANGE (id); CREATE TABLE low PARTITION OF t FOR VALUES FROM (0) TO (1000)",
			"the partitioning of public.t would reject"},
		{table + "CREATE TABLE p (id integer); CREATE TABLE child () INHERITS (t, p)", "public.child.id is inherited from both"},
		{table + "CREATE TYPE shape AS (t integer); CREATE TABLE r OF shape (t REFERENCES t)", "public.r is a typed table"},
		{table + "CREATE DOMAIN ref AS integer; CREATE TABLE r (t ref REFERENCES t)", "public.r.t has the type public.ref"},
		{table + "CREATE TABLE r (n integer, t integer GENERATED ALWAYS AS (n) STORED REFERENCES t)", "public.r.t is a generated column"},
		{table + "ALTER TABLE t ADD g bigint GENERATED ALWAYS AS (id + 1) STORED", "generated column g of table public.t"},
		{table + narrow + "CREATE MATERIALIZED VIEW m AS SELECT f(id) FROM t", "materialized view public.m would not work"},
		{table + "CREATE RULE keep AS ON DELETE TO t WHERE OLD.id = 1 DO INSTEAD NOTHING", "rule keep on table public.t"},
		{table + "CREATE VIEW v AS TABLE t; CREATE RULE keep AS ON DELETE TO v DO INSTEAD NOTHING", "rule keep on view public.v"},
		{table + narrow + "CREATE FUNCTION top(low text) RETURNS bigint RETURN (SELECT f(id) FROM t WHERE low < 'a')",
			"function public.top(text) would not work"},
		{table + "CREATE FUNCTION due(date) RETURNS date BEGIN ATOMIC SELECT 1; SELECT $1 + id FROM t; END", "function public.due(date) would not work"},
		{table + "CREATE VIEW v AS TABLE t; CREATE FUNCTION vs() RETURNS SETOF v LANGUAGE sql AS 'TABLE v'", "function public.vs()"},
		{table + "CREATE TABLE history (was t[])", "column was of table public.history"},
		{table + "CREATE PUBLICATION feed FOR TABLE t WHERE (id > 1)", "publication feed"},
		{table + "CREATE TEMPORARY VIEW v AS TABLE t", "is temporary"},
		{table + "CREATE INDEX i ON t USING brin (id int4_bloom_ops)", "int4_bloom_ops"},
		{table + "ALTER TABLE t ADD CONSTRAINT small CHECK (id < 1000000)", "constraint small on table public.t would reject"},
		{table + "CREATE TABLE p (id integer PRIMARY KEY); ALTER TABLE t ADD FOREIGN KEY (id) REFERENCES p", "values from public.p.id"},
		{table + narrow + "CREATE INDEX i ON t (f(id))", "index public.i would not work with a bigint"},
		{table + narrow + "CREATE POLICY p ON t USING (f(id) = 1)", "policy p on table public.t would not work"},
		{table + "CREATE VIEW v AS TABLE t; CREATE VIEW w AS SELECT current_date + id FROM v", "view public.w would not work"},
		{table + narrow + "CREATE TRIGGER g BEFORE UPDATE ON t FOR EACH ROW WHEN (f(NEW.id) = 1) EXECUTE FUNCTION suppress_redundant_updates_trigger()",
			"trigger g on table public.t would not work"},
		{table + narrow + twin + "CREATE INDEX i ON t (f(id))", "index public.i would not work"},
		{table + narrow + twin + "CREATE VIEW v AS SELECT f(other.t.ref) FROM public.t, other.t", "view public.v would not work"},
		{table + narrow + twin + "CREATE POLICY p ON t USING (EXISTS (SELECT FROM other.t WHERE f(ref) = id))", "policy p on table public.t would not work"},
		{table + narrow + "CREATE VIEW other.t AS TABLE t; CREATE VIEW v AS SELECT f(id) FROM other.t", "view public.v would not work"},
		{table + narrow + "CREATE VIEW v AS WITH t AS (SELECT 1) SELECT f(id) FROM public.t", "view public.v would not work"},
		{table + "CREATE FUNCTION t(integer) RETURNS integer RETURN 1; CREATE VIEW v AS SELECT t(id) FROM t", "view public.v would not work"},
		{table + narrow + "CREATE VIEW v AS SELECT (NULL::t).n, f(id) FROM t", "view public.v would not work"},
		{table + "CREATE VIEW v AS TABLE t; GRANT SELECT ON v TO @reader WITH GRANT OPTION; GRANT USAGE ON SCHEMA public TO @reader;" +
			"SET ROLE @reader; GRANT SELECT ON v TO PUBLIC; RESET ROLE", "view public.v has a grant made by"},
		{"CREATE TABLE t (id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY); CREATE TABLE o (n bigint DEFAULT nextval('t_id_seq'))",
			"column n of table public.o uses public.t_id_seq"},
		{table + "ALTER TABLE t ADD no text DEFAULT 'N' || currval('t_id_seq')", "the default of public.t.no calls currval() on public.t_id_seq"},
		{table + "CREATE TABLE r (t integer DEFAULT currval('t_id_seq'))", "the default of public.r.t calls currval()"},
		{table + "CREATE TABLE r (t integer DEFAULT currval('t_id_seq'::text))", "the default of public.r.t calls currval()"},
		{table + "CREATE TABLE r (n bigint DEFAULT nextval('t_id_seq'), t integer DEFAULT currval('t_id_seq') REFERENCES t)",
			"the default of public.r.t calls currval()"},
		{"CREATE TABLE t (id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY); CREATE TABLE r (t bigint DEFAULT currval(pg_get_serial_sequence('t', 'id')))",
			"the default of public.r.t calls currval()"},
		{"CREATE TABLE t (id bigserial PRIMARY KEY); INSERT INTO t VALUES (9000000000000000000)", "the key 9000000000000000000"},
	} {
		d.exec("DROP PUBLICATION IF EXISTS feed; DROP SCHEMA IF EXISTS public, other CASCADE; CREATE SCHEMA public; CREATE SCHEMA other;" + c.setUp)
		for _, online := range []bool{false, true} {
			file, err := sqlgen.Adopt(t.Context(), d.pool, "t", sqlgen.AdoptConfig{Online: online})
			if err == nil || file != "" {
				t.Errorf("%s: got a file", c.setUp)
				continue
			}
			wantError(t, err, sqlgen.ErrUnsupported, c.want)
		}
	}
}

func TestAdoptRejectsBadCalls(t *testing.T) {
	t.Parallel()
	d := newDatabase(t)
	d.exec(`CREATE TABLE "Orders" (id serial PRIMARY KEY, related text[])`)
	for _, c := range []struct {
		table  string
		cfg    sqlgen.AdoptConfig
		target error
		word   string
	}{
		{"Orders", sqlgen.AdoptConfig{}, sqlgen.ErrNoTable, "orders"},
		{"nowhere.orders", sqlgen.AdoptConfig{}, sqlgen.ErrNoTable, "nowhere.orders"},
		{"orders; DROP TABLE x", sqlgen.AdoptConfig{}, db.ErrInvalidConfig, "not a name"},
		{`"Orders"`, sqlgen.AdoptConfig{LockTimeout: -time.Second}, db.ErrInvalidConfig, "lock timeout"},
		{`"Orders"`, sqlgen.AdoptConfig{Widen: []string{"id"}}, db.ErrInvalidConfig, "audit.order_id"},
		{`"Orders"`, sqlgen.AdoptConfig{Widen: []string{`"Orders".nothing`}}, sqlgen.ErrUnsupported, "nothing is not a column"},
		{`"Orders"`, sqlgen.AdoptConfig{Widen: []string{`"Orders".related`}}, sqlgen.ErrUnsupported, "has the type text[]"},
		{`"Orders"`, sqlgen.AdoptConfig{Schema: "missing"}, db.ErrNotInstalled, "missing"},
	} {
		_, err := sqlgen.Adopt(t.Context(), d.pool, c.table, c.cfg)
		wantError(t, err, c.target, c.word)
	}
}
