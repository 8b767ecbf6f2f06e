package sqlgen_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/pgsnow/pgsnow/internal/test/pgtest"
	"github.com/pgsnow/pgsnow/sqlgen"
)

// defaultPrivileges gives others more rights on whatever the owner makes, and the owner fewer.
const defaultPrivileges = `
	ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO PUBLIC;
	ALTER DEFAULT PRIVILEGES IN SCHEMA public GRANT ALL ON TABLES TO @reader WITH GRANT OPTION;
	ALTER DEFAULT PRIVILEGES GRANT ALL ON SEQUENCES TO @reader;
	ALTER DEFAULT PRIVILEGES REVOKE TRUNCATE ON TABLES FROM CURRENT_USER`

// rights returns every privilege on the user's tables, views and sequences, without the partitions.
func (d *database) rights() []string {
	d.t.Helper()
	return d.strings(`SELECT concat_ws(' ', relname, grantee::regrole, privilege_type, is_grantable) COLLATE "C"
		FROM pg_class, aclexplode(coalesce(relacl, acldefault(CASE relkind WHEN 'S' THEN 's' ELSE 'r' END::"char", relowner)))
		WHERE relnamespace = 'public'::regnamespace AND relkind IN ('r', 'p', 'v', 'S') AND NOT relispartition
			AND relname NOT LIKE 'goose%'
		ORDER BY 1`)
}

func TestAdoptIgnoresNewerDefaultPrivileges(t *testing.T) {
	pgtest.Full(t)
	t.Parallel()
	for _, key := range []string{"serial", "integer GENERATED ALWAYS AS IDENTITY"} {
		t.Run(key, func(t *testing.T) {
			t.Parallel()
			bothForms(t, func(t *testing.T, cfg sqlgen.AdoptConfig) {
				d := newDatabase(t)
				d.exec("CREATE TABLE t (id " + key + ` PRIMARY KEY);
					CREATE VIEW private AS TABLE t; CREATE VIEW shared AS TABLE t; GRANT SELECT ON shared TO @reader`)
				before := d.rights()
				m := d.adopt("t", cfg)
				d.exec(defaultPrivileges)
				m.up()
				wantSame(t, "after Up", d.rights(), slices.DeleteFunc(slices.Clone(before), func(right string) bool {
					return strings.HasPrefix(right, "t_id_seq ")
				}))
				m.down()
				wantSame(t, "after Down", d.rights(), before)
			})
		})
	}
}

func TestPartitionsIgnoreNewerDefaultPrivileges(t *testing.T) {
	pgtest.Full(t)
	t.Parallel()
	d := newDatabase(t)
	d.exec("CREATE TABLE t (id " + snowflakeKey + " PRIMARY KEY); CREATE VIEW v AS TABLE t")
	before := d.rights()
	m := d.partitions("t", sqlgen.PartitionsConfig{Ahead: 1})
	d.exec(defaultPrivileges)
	m.up()
	wantSame(t, "after Up", d.rights(), before)
	m.down()
	wantSame(t, "after Down", d.rights(), before)
}

// A role that makes backups reads the partitions by name, so it must keep its default right to.
func TestPartitionsGiveNoRightThatTheTableWithholds(t *testing.T) {
	pgtest.Full(t)
	t.Parallel()
	for name, create := range map[string]string{
		"ordinary":    "CREATE TABLE events (id " + snowflakeKey + " PRIMARY KEY)",
		"partitioned": partitioned,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := newDatabase(t)
			d.exec(create + "; GRANT SELECT ON events TO @reader;" + defaultPrivileges)
			d.partitions("events", sqlgen.PartitionsConfig{Ahead: 1}).up()
			d.exec("SELECT events_add_partitions(3)")
			for _, line := range d.bounds() {
				partition := strings.Fields(line)[0]
				wantSame(t, "on "+partition, d.strings(`SELECT concat_ws(' ', grantee::regrole, privilege_type, is_grantable) COLLATE "C"
					FROM pg_class, aclexplode(relacl) WHERE relname = '`+partition+`' AND grantee <> relowner ORDER BY 1`),
					[]string{d.reader + " SELECT f"})
			}
		})
	}
}

// No policy lets the owner see a row, so a check that obeyed row security would find nothing wrong.
func TestForcedRowSecurityHidesNothingFromAdopt(t *testing.T) {
	pgtest.Full(t)
	t.Parallel()
	const (
		force   = "ALTER TABLE t ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY"
		lift    = "ALTER TABLE t NO FORCE ROW LEVEL SECURITY"
		hidden  = `row-level security policy for table "t"`
		tooHigh = "CREATE TABLE t (id bigserial PRIMARY KEY); INSERT INTO t VALUES (9000000000000000000);"
	)
	t.Run("forced before the file is written", func(t *testing.T) {
		t.Parallel()
		d := newDatabase(t)
		d.reset(tooHigh + force)
		d.adopt("t", sqlgen.AdoptConfig{}).fails(true, "a future ID could equal")

		d.reset(family + ";" + force)
		m := d.adopt("t", sqlgen.AdoptConfig{})
		m.up()
		pgtest.Exec(t, d.admin, "INSERT INTO t DEFAULT VALUES")
		m.fails(false, "public.t.id holds keys that no longer fit")
		pgtest.Exec(t, d.admin, "UPDATE t SET id = 5000 WHERE id > 1000")
		m.down()
		if id := d.count("SELECT nextval('t_id_seq')"); id != 5001 {
			t.Errorf("the next key is %d, want 5001", id)
		}
	})
	bothForms(t, func(t *testing.T, cfg sqlgen.AdoptConfig) {
		d := newDatabase(t)
		d.reset("CREATE TABLE t (id bigserial PRIMARY KEY)")
		m := d.adopt("t", cfg)
		d.reset(tooHigh + force)
		wantError(t, m.run(t.Context(), true), nil, hidden)

		d.reset(family)
		m = d.adopt("t", cfg)
		if cfg.Online {
			const backfill = "CALL public.pgsnow_t_backfill("
			meanwhile := d.migration(strings.Replace(m.file, backfill, force+";\n"+backfill, 1))
			wantError(t, meanwhile.run(t.Context(), true), nil, hidden)
			d.exec(lift)
		}
		m.up()
		d.exec("INSERT INTO t (id) VALUES (5000);" + force)
		m.fails(false, hidden)
		d.exec(lift)
		m.down()
		if id := d.count("SELECT nextval('t_id_seq')"); id != 5001 {
			t.Errorf("the next key is %d, want 5001", id)
		}
	})
}

func TestAdoptDoesNotForceRowSecurityThatWasLifted(t *testing.T) {
	pgtest.Full(t)
	t.Parallel()
	d := newDatabase(t)
	d.exec("CREATE TABLE t (id serial PRIMARY KEY); ALTER TABLE t ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY")
	m := d.adopt("t", sqlgen.AdoptConfig{})
	lift := change{"ALTER TABLE t NO FORCE ROW LEVEL SECURITY", "row security on public.t"}
	m.stopsAt(true, lift)
	m.up()
	m.stopsAt(false, lift)
}
