package sqlgen_test

import (
	"testing"

	"github.com/pgsnow/pgsnow/internal/test/pgtest"
	"github.com/pgsnow/pgsnow/sqlgen"
)

// All that pgsnow asks of Citus here is one catalog table, so the test makes that itself.
func TestTablesOfCitusAreRefusedBeforeAnyChange(t *testing.T) {
	t.Parallel()
	d := newDatabase(t)
	d.exec(`CREATE TABLE a (id serial PRIMARY KEY); CREATE TABLE spread (a bigint REFERENCES a);
		CREATE TABLE local (id serial PRIMARY KEY); CREATE TABLE log (id ` + snowflakeKey + ` PRIMARY KEY)`)
	earlier := []*migration{d.adopt("a", sqlgen.AdoptConfig{}), d.adopt("a", online), d.partitions("log", sqlgen.PartitionsConfig{})}
	pgtest.Exec(t, d.admin, `BEGIN; SET LOCAL allow_system_table_mods = on;
		CREATE TABLE pg_catalog.pg_dist_partition AS SELECT unnest('{spread, log}'::regclass[]) AS logicalrelid;
		GRANT SELECT ON pg_dist_partition TO PUBLIC; COMMIT`)
	for _, m := range earlier {
		m.fails(true, "Citus manages the table", "distribute it")
	}

	_, err := sqlgen.Adopt(t.Context(), d.pool, "a", online)
	wantError(t, err, sqlgen.ErrUnsupported, "Citus manages the table public.spread", "undistribute_table('public.spread'")
	_, err = sqlgen.Partitions(t.Context(), d.pool, "log", sqlgen.PartitionsConfig{})
	wantError(t, err, sqlgen.ErrUnsupported, "Partition a table before you distribute it")
	plan := d.plan()
	wantDecisions(t, plan, "keep a.id, adopt local.id, adopt log.id")
	d.follow(plan, online).up()
}
