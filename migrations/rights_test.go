package migrations_test

import (
	"testing"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/idprovider"
	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
	"github.com/pgsnow/pgsnow/migrations"
)

func TestReadingAndRevoking(t *testing.T) {
	t.Parallel()
	admin := pgtest.Pool(t)
	url := admin.Config().ConnString()
	reader, readerURL := pgtest.Role(t, url)
	former, formerURL := pgtest.Role(t, url)
	pgtest.Exec(t, admin, "ALTER DEFAULT PRIVILEGES REVOKE EXECUTE ON FUNCTIONS FROM PUBLIC")
	must.OK(t, migrations.Up(t.Context(), admin, migrations.Config{Grant: []string{former}}))
	mintOne(t, pgtest.Connect(t, formerURL), "")
	must.OK(t, migrations.Up(t.Context(), admin, migrations.Config{GrantReading: []string{reader}, Revoke: []string{former}}))

	for _, roleURL := range []string{readerURL, formerURL} {
		pool := pgtest.Connect(t, roleURL)
		pgtest.Exec(t, pool, `SELECT pgsnow.id_time(id), pgsnow.id_worker(id), pgsnow.id_sequence(id), pgsnow.max_id(now()),
			pgsnow.id_from_crockford(pgsnow.id_to_crockford(id)) FROM pgsnow.min_id(now()) AS id`)
		must.Get(db.ReadSpace(t.Context(), pool, ""))
		must.Get(db.ReadWorkers(t.Context(), pool, ""))
		_, err := idprovider.New(t.Context(), pool, idprovider.Config{})
		wantError(t, err, db.ErrPermission)
		if _, err := pool.Exec(t.Context(), "SELECT pgsnow.next_id()"); err == nil {
			t.Error("next_id() still works")
		}
	}

	pgtest.Exec(t, admin, "SELECT pgsnow.grant_minting($1)", reader)
	pgtest.Exec(t, admin, "GRANT "+reader+" TO "+former)
	wantError(t, migrations.Up(t.Context(), admin, migrations.Config{Revoke: []string{former}}), db.ErrInvalidConfig, "another role")
	wantError(t, migrations.Up(t.Context(), admin, migrations.Config{Revoke: []string{admin.Config().ConnConfig.User}}), db.ErrInvalidConfig, "owner")
	wantError(t, migrations.Up(t.Context(), admin, migrations.Config{Grant: []string{former}, Revoke: []string{former}}), db.ErrInvalidConfig, "both")
}

func TestInstallationTakesBackDefaultWriteRights(t *testing.T) {
	t.Parallel()
	for _, exported := range []bool{false, true} {
		pool := pgtest.Pool(t)
		anon, _ := pgtest.Role(t, pool.Config().ConnString())
		pgtest.Exec(t, pool, "ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO PUBLIC, "+anon+"; ALTER DEFAULT PRIVILEGES GRANT ALL ON SEQUENCES TO "+anon)
		if exported {
			up, _, err := migrations.Script(migrations.Config{})
			must.OK(t, err)
			pgtest.Exec(t, pool, up)
		} else {
			must.OK(t, migrations.Up(t.Context(), pool, migrations.Config{}))
		}
		if got := pgtest.Value[string](t, pool, `SELECT string_agg(privilege_type || ' on ' || relname, ', ') FROM pg_class, aclexplode(relacl)
			WHERE relnamespace = 'pgsnow'::regnamespace AND grantee <> relowner AND privilege_type <> 'SELECT'`); got != "USAGE on counter" {
			t.Errorf("others keep %s", got)
		}
	}
}
