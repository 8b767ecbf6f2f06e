package suspect_test

import (
	"testing"

	"github.com/pgsnow/pgsnow/internal/test/pgtest"
)

func TestNames(t *testing.T) {
	pgtest.Full(t)
	play(t, "CREATE TABLE companies (id serial PRIMARY KEY);", "companies", []scene{
		{"spellings", `CREATE TABLE t (company_id int, "CompanyID" int, companyid smallint, id_company int, company_ids int[], company2_id int)`,
			`t."CompanyID" t.company2_id t.company_id t.company_ids t.companyid t.id_company`},
		{"roles", "CREATE TABLE t (paying_company_id int, parentcompanyid int, paying_company int, company_no int)",
			"t.company_no? t.parentcompanyid? t.paying_company? t.paying_company_id"},
		{"bare", "CREATE TABLE t (company int); CREATE TABLE u (companies int[])", "t.company u.companies"},
		{"counts", "CREATE TABLE t (companies int, company_count int, max_companies int, id int PRIMARY KEY)", ""},
		{"wide", "CREATE TABLE t (company_id bigint, company text, company_ids bigint[])", ""},
		{"domains", "CREATE DOMAIN ref AS int; CREATE DOMAIN refs AS ref[]; CREATE TABLE t (company_id ref, company_ids refs)", "t.company_id t.company_ids"},
		{"no table's name", "CREATE TABLE t (signer_id int, approved_by int, reports_to int, copy_of int)", "t.approved_by? t.copy_of? t.reports_to? t.signer_id?"},
		{"glued words", "CREATE TABLE t (lastupdatedby int, create_uid int, company_id_old int, lobby int)", "t.company_id_old? t.create_uid? t.lastupdatedby?"},
		{"a check that lets no ID in", "CREATE TABLE t (company int CHECK (company IN (-1, 0, 1))); CREATE TABLE u (company int CHECK (company > 0) CHECK (company < 9))", ""},
		{"a check that lets some in", "CREATE TABLE t (company int CHECK (company % 8 = 2))", "t.company"},
		{"another table's name", "CREATE TABLE shell_companies (id int PRIMARY KEY); CREATE TABLE t (shell_company_id int)", ""},
		{"another foreign key", "CREATE TABLE firms (id int PRIMARY KEY); CREATE TABLE t (company_id int REFERENCES firms)", ""},
		{"another schema", "CREATE SCHEMA a; CREATE TABLE a.t (company_id int)", "a.t.company_id"},
		{"a nearer table", "CREATE SCHEMA a; CREATE TABLE a.companies (); CREATE TABLE a.t (company_id int)", ""},
		{"twins", "CREATE TABLE t (made_by int REFERENCES companies); CREATE TABLE u (made_by int)", "u.made_by"},
		{"a tree", "ALTER TABLE companies ADD parent_id int", "companies.parent_id"},
		{"an archive", "CREATE TABLE companies_archive (id int PRIMARY KEY, staff int)", "companies_archive.id"},
		{"partitions", "CREATE TABLE t (company_id int) PARTITION BY HASH (company_id); CREATE TABLE p PARTITION OF t FOR VALUES WITH (MODULUS 1, REMAINDER 0)", "t.company_id"},
		{"what refers to a suspect", "CREATE TABLE t (company_id int UNIQUE); CREATE TABLE u (x int REFERENCES t (company_id))", "t.company_id u.x"},
		{"dismissed", "CREATE TABLE t (company_id int); COMMENT ON COLUMN t.company_id IS 'From the registry. pgsnow:ignore'", ""},
		{"odd text", `CREATE TABLE "a%s ""b" ("company id" int); INSERT INTO "a%s ""b" VALUES (1)`, `"a%s ""b"."company id"`},
	})
}

func TestNamesWithoutTheirPrefix(t *testing.T) {
	play(t, "CREATE TABLE ci_runners (id serial PRIMARY KEY);", "ci_runners", []scene{
		{"a shared prefix", "CREATE TABLE ci_builds (runner_id int)", "ci_builds.runner_id"},
		{"another table", "CREATE TABLE races (runner_id int)", "races.runner_id?"},
	})
}

func TestTypeColumns(t *testing.T) {
	play(t, "CREATE TABLE line_items (id serial PRIMARY KEY); CREATE TABLE posts ();", "line_items", []scene{
		{"a class", "CREATE TABLE t (on_type text, on_id int); INSERT INTO t VALUES ('Post', 1), ('Shop::LineItem', 1)", "t.on_id"},
		{"a table", "CREATE TABLE t (table_name name, row_id int); INSERT INTO t VALUES ('public.line_items', 1)", "t.row_id"},
		{"an enum", "CREATE TYPE k AS ENUM ('line_item'); CREATE TABLE t (on_kind k, on_id int)", "t.on_id"},
		{"no rows yet", "CREATE TABLE t (on_type text, on_id int)", "t.on_id"},
		{"other tables so far", "CREATE TABLE t (on_type text, on_id int); INSERT INTO t VALUES ('Post', 1)", "t.on_id?"},
	})
}

func TestValues(t *testing.T) {
	const keys = "CREATE TABLE people (id serial PRIMARY KEY); INSERT INTO people SELECT FROM generate_series(1, 6000);"
	filled := func(column, expression string) string {
		return "CREATE TABLE t AS SELECT " + expression + " AS " + column + " FROM generate_series(1, 300) AS n"
	}
	play(t, keys, "people", []scene{
		{"far from zero", filled("x", "4000 + n"), "t.x"},
		{"all over", filled("x", "n * 19"), "t.x"},
		{"with a mark for none", filled("x", "(4000 + n) * (n % 2)"), "t.x"},
		{"an array", filled("x", "ARRAY[4000 + n, 5000]"), "t.x"},
		{"a role", filled("signer_id", "n"), "t.signer_id"},
		{"some deleted", filled("x", "4000 + n") + "; DELETE FROM people WHERE id % 10 = 0", "t.x?"},
		{"small numbers", filled("x", "n"), ""},
		{"a few codes", filled("status_id", "n % 3"), "t.status_id?"},
		{"years", filled("x", "1950 + n % 70"), ""},
		{"round numbers", filled("x", "1000 + n % 40 * 100"), ""},
		{"beyond the keys", filled("x", "5900 + n"), ""},
		{"between the keys", filled("x", "4001 + 2 * n") + "; DELETE FROM people WHERE id % 2 = 1", ""},
		{"a name that the values refute", filled("person", "90000 + n"), "t.person?"},
		{"somebody else's key", filled("crm_person_id", "90000 + n"), "t.crm_person_id?"},
		{"keys that start far out", "DELETE FROM people; INSERT INTO people VALUES (700001), (700002);" + filled("x", "700002"), "t.x"},
		{"a key of its own", filled("x", "n * 19") + "; ALTER TABLE t ADD PRIMARY KEY (x)", ""},
		{"a borrowed key", filled("x", "4000 + n") + "; ALTER TABLE t ADD PRIMARY KEY (x)", "t.x"},
		{"more rows than are read", "CREATE TABLE t AS SELECT 1000 + n % 5000 AS x FROM generate_series(1, 40000) AS n", "t.x"},
	})
}
