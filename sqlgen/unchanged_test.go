package sqlgen_test

import (
	"strings"
	"testing"

	"github.com/pgsnow/pgsnow/internal/test/pgtest"
	"github.com/pgsnow/pgsnow/sqlgen"
)

// A change is made after a file was written, to an object that the file makes anew.
type change struct{ sql, object string }

// stopsAt checks that the file stops at each change. A change runs in the file's
// first transaction, so the failure undoes it.
func (m *migration) stopsAt(up bool, changes ...change) {
	m.d.t.Helper()
	marker := map[bool]string{true: "-- +goose Up\n", false: "-- +goose Down\n"}[up]
	before := m.d.snapshot()
	for _, c := range changes {
		sql := strings.ReplaceAll(c.sql, "@reader", m.d.reader)
		file := strings.Replace(m.file, "-- +goose NO TRANSACTION\n", "", 1)
		changed := m.d.migration(strings.Replace(file, marker, marker+sql+";\n", 1))
		wantError(m.d.t, changed.run(m.d.t.Context(), up), nil, "changed since this migration was written", c.object)
	}
	m.d.wantSnapshot("after the failures", before)
}

func TestAdoptStopsAtANewerDefinition(t *testing.T) {
	pgtest.Full(t)
	t.Parallel()
	const view = `view public."Beiträge"`
	changes := []change{
		{`CREATE OR REPLACE VIEW "Beiträge" AS SELECT p.id, u.id AS author FROM posts AS p, users AS u`, view},
		{`ALTER VIEW "Beiträge" SET (security_barrier)`, view},
		{`REVOKE SELECT ON "Beiträge" FROM @reader`, view},
		{`COMMENT ON COLUMN "Beiträge".id IS 'new'`, view},
		{`CREATE TRIGGER divert INSTEAD OF INSERT ON "Beiträge" FOR EACH ROW EXECUTE FUNCTION pass()`, view},
		{"ALTER POLICY own ON posts USING (coalesce(user_id, 0) = 1 AND (state IN ('a', 'b') OR id = 1))", "policy own"},
		{"ALTER POLICY own ON posts TO @reader", "policy own"},
		{"ALTER TABLE posts DISABLE TRIGGER moved", "trigger moved"},
		{"ALTER TABLE posts ALTER CONSTRAINT author NOT DEFERRABLE", "constraint author"},
		{"ALTER STATISTICS spread SET STATISTICS 7", "spread"},
	}
	bothForms(t, func(t *testing.T, cfg sqlgen.AdoptConfig) {
		d := newDatabase(t)
		d.load("blog.sql", "serial", "integer")
		m := d.adopt("users", cfg)
		const shards = "SELECT indexdef FROM pg_indexes WHERE indexname = 'shard'"
		shard := d.strings(shards)
		m.stopsAt(true, changes...)
		if cfg.Online {
			m.stopsAt(true,
				change{"ALTER TABLE posts ALTER user_id SET NOT NULL", "column user_id"},
				change{"DROP INDEX live; CREATE INDEX live ON posts (user_id) WHERE state = 'live'", "index public.live"},
				change{"ALTER TABLE posts DROP CONSTRAINT signed, ADD CONSTRAINT signed CHECK (user_id > 0)", "constraint signed"})

			m.killAt(strings.Index(m.file, "-- The swap:"))
			swap := d.migration(strings.Replace(m.file, "-- The swap:", "ALTER TABLE posts ALTER user_id SET DEFAULT 1;\n-- The swap:", 1))
			wantError(t, swap.run(t.Context(), true), nil, "was written: column user_id")
			d.exec("ALTER TABLE posts ALTER user_id DROP DEFAULT")
		}
		m.up()
		m.stopsAt(false, changes[0], changes[5])
		m.down()
		wantSame(t, "after Down", d.strings(shards), shard)
	})
}

// The files come from one database, and meet another that prints their expressions differently.
func TestFilesApplyToAnotherDatabase(t *testing.T) {
	pgtest.Full(t)
	t.Parallel()
	bothForms(t, func(t *testing.T, cfg sqlgen.AdoptConfig) {
		d := newDatabase(t)
		d.load("blog.sql", "serial", "integer")
		users, posts := d.adopt("users", cfg), d.adopt("posts", cfg)
		// From PostgreSQL 16 on, views are printed with fewer qualifiers.
		users.file = strings.ReplaceAll(users.file, "p.state", "state")

		d.reset("ALTER ROLE CURRENT_USER SET timezone = 'Asia/Tokyo'; REVOKE TEMP ON DATABASE " +
			d.pool.Config().ConnConfig.Database + " FROM PUBLIC, CURRENT_USER")
		d.load("blog.sql", "serial", "integer")
		rows := d.rows()
		users.up()
		d.exec("DELETE FROM goose_db_version WHERE version_id = 1") // both files have that number
		posts.up()
		wantSame(t, "after Up", d.rows(), rows)
		posts.down()
		d.exec("INSERT INTO goose_db_version (version_id, is_applied) VALUES (1, true)")
		users.down()
		wantSame(t, "after Down", d.rows(), rows)
	})
}

// Whatever the file does not know would stay with the first partition, or go with the parent.
func TestPartitionsStopAtANewerDependent(t *testing.T) {
	pgtest.Full(t)
	t.Parallel()
	d := newDatabase(t)
	d.load("blog.sql", snowflakeKey, "bigint")
	m := d.partitions("users", sqlgen.PartitionsConfig{Ahead: 1})
	const table = "table public.users"
	changes := []change{
		{"CREATE VIEW newer AS TABLE users", table},
		{"CREATE TABLE newer (id bigint REFERENCES users)", table},
		{"CREATE INDEX ON users (role)", table},
		{"CREATE TRIGGER newer BEFORE INSERT ON users FOR EACH ROW EXECUTE FUNCTION pass()", table},
		{"CREATE POLICY newer ON users USING (true)", table},
		{"ALTER TABLE users ENABLE ROW LEVEL SECURITY", table},
		{"GRANT SELECT ON users TO @reader", table},
	}
	m.stopsAt(true, changes...)
	m.up()
	m.stopsAt(false, changes...)
	m.down()
}
