package main

import (
	"encoding/json"
	"fmt"
	"net/url"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/pgsnow/pgsnow/cmd/pgsnow/internal/doctor"
	"github.com/pgsnow/pgsnow/internal/localpg"
	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
	"github.com/pgsnow/pgsnow/internal/test/released"
)

// wantProblem requires that doctor exits 1 for one problem, of this check, and
// prints these words. The tests' shared server has fsync off, so other checks skip that.
func wantProblem(t *testing.T, databaseURL, check string, words ...string) {
	t.Helper()
	args := []string{"doctor", "--database-url", databaseURL}
	if check != "fsync" {
		args = append(args, "--skip", "fsync")
	}
	out := cli(t, "", args...)
	if out.code != 1 || out.stderr != "pgsnow: found 1 problem\n" {
		t.Fatalf("want one problem, got %+v", out)
	}
	for _, want := range append(words, "PROBLEM  "+check) {
		if !strings.Contains(out.stdout, want) {
			t.Errorf("%q is missing from\n%s", want, out.stdout)
		}
	}

	out = cli(t, "", append(args, "--json")...)
	var report doctorReport
	if err := json.Unmarshal([]byte(out.stdout), &report); err != nil || out.code != 1 || report.Healthy {
		t.Fatalf("%v in %+v", err, out)
	}
	for _, f := range report.Findings {
		if (f.Status == doctor.Problem) != (f.Check == check) || (f.Advice != "") != (f.Check == check) {
			t.Errorf("unexpected finding %+v", f)
		}
	}
}

func wantNoProblem(t *testing.T, databaseURL string) {
	t.Helper()
	if out := cli(t, "", "doctor", "--database-url", databaseURL, "--skip", "fsync"); out.code != 0 {
		t.Errorf("want no problem, got %+v", out)
	}
}

func TestDoctorFindsWhatIsWrongInADatabase(t *testing.T) {
	pgtest.Full(t)
	t.Parallel()
	for _, c := range []struct {
		name, sql, check string
		words            []string
	}{
		{"fsync off", "", "fsync", []string{"fsync is off", "ALTER SYSTEM SET fsync = on"}},
		{"read-only", "DO $$ BEGIN EXECUTE format('ALTER DATABASE %I SET default_transaction_read_only = on', current_database()); END $$",
			"primary", []string{"default_transaction_read_only"}},
		{"not installed", "DROP SCHEMA pgsnow CASCADE", "schema", []string{"holds no ID space", "pgsnow migrate"}},
		{"older schema", "DELETE FROM pgsnow.pgsnow_version WHERE version_id > 0", "schema", []string{"older version", "pgsnow migrate"}},
		{"no space row", "TRUNCATE pgsnow.space", "schema", []string{`"pgsnow".space is empty`, "initialize()"}},
		{"no worker rows", "TRUNCATE pgsnow.worker", "schema", []string{`"pgsnow".worker is empty`, "initialize()"}},
		{"retired", "SELECT pgsnow.retire(1, gen_random_uuid(), 'green:5432/app')", "retired", []string{"green:5432/app", "pgsnow cutover --from"}},
		{"a writer", "GRANT ALL ON pgsnow.worker, pgsnow.counter TO PUBLIC",
			"writers", []string{"REVOKE UPDATE ON pgsnow.counter FROM PUBLIC;", "TRUNCATE, UPDATE ON pgsnow.worker FROM PUBLIC;"}},
		{"newer schema", "INSERT INTO pgsnow.pgsnow_version (version_id, is_applied) VALUES (99, true)",
			"schema", []string{"version 99", "still serves", "Upgrade pgsnow"}},
		{"much newer schema", "UPDATE pgsnow.space SET oldest_library = 99", "schema", []string{"no longer serves", "Upgrade pgsnow"}},
		{"clock set back", "UPDATE pgsnow.worker SET reserved_until = pgsnow.now_ms() + 8 * 3600000 WHERE worker = 40",
			"fence", []string{"set back", "Otherwise wait", "pgsnow fence --reset"}},
		{"counter ahead", "SELECT setval('pgsnow.counter', pgsnow.min_id(now() + interval '3 years'))", "counter", []string{"ahead of the clock", "Never set the counter back"}},
		{"key minted in SQL", `CREATE TABLE orders (id bigint PRIMARY KEY DEFAULT pgsnow.next_id());
			CREATE TABLE lines (parent integer REFERENCES orders)`,
			"columns", []string{"public.lines.parent is integer", "public.orders.id", "ALTER TABLE public.lines ALTER COLUMN parent TYPE bigint;"}},
		{"key minted in Go", `CREATE TABLE orders (id bigint PRIMARY KEY); INSERT INTO orders VALUES (175928847299117063);
			CREATE TABLE lines (parent integer REFERENCES orders)`,
			"columns", []string{"public.lines.parent is integer", "ALTER TABLE public.lines ALTER COLUMN parent TYPE bigint;"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			owner := pgtest.URL(t)
			minter := statusSpace(t, owner)
			pgtest.Exec(t, pgtest.Connect(t, owner), c.sql)
			wantProblem(t, minter, c.check, c.words...)
		})
	}
}

func TestDoctorFindsMissingRights(t *testing.T) {
	t.Parallel()
	owner := pgtest.URL(t)
	statusSpace(t, owner)
	role, stranger := pgtest.Role(t, owner)
	wantProblem(t, stranger, "rights", "lacks USAGE on schema pgsnow", "pgsnow migrate --grant "+role)
	cli(t, "", "migrate", "--database-url", owner, "--grant", role)
	wantNoProblem(t, stranger)
}

func TestDoctorFindsARoleThatCannotRunADefault(t *testing.T) {
	pgtest.Full(t)
	t.Parallel()
	owner := pgtest.URL(t)
	minter := statusSpace(t, owner)
	role, _ := pgtest.Role(t, owner)
	pgtest.Exec(t, pgtest.Connect(t, owner), fmt.Sprintf(`CREATE TABLE orders (id bigint PRIMARY KEY DEFAULT pgsnow.next_id());
		CREATE ROLE %[1]s_group ROLE %[1]s; GRANT INSERT ON orders TO %[1]s_group`, role))
	wantProblem(t, minter, "defaults", "may insert into public.orders", "pgsnow migrate --grant "+role+"\n")
	cli(t, "", "migrate", "--database-url", owner, "--grant", role)
	wantNoProblem(t, minter)
}

func TestDoctorFindsADefaultOnADomain(t *testing.T) {
	pgtest.Full(t)
	t.Parallel()
	owner := pgtest.URL(t)
	minter := statusSpace(t, owner)
	role, _ := pgtest.Role(t, owner)
	pgtest.Exec(t, pgtest.Connect(t, owner), `CREATE DOMAIN minted AS bigint DEFAULT pgsnow.next_id();
		CREATE TABLE orders (id minted PRIMARY KEY); GRANT INSERT ON orders TO `+role)
	wantProblem(t, minter, "defaults", role, "public.orders")

	cli(t, "", "migrate", "--database-url", owner, "--grant", "public")
	wantNoProblem(t, minter)
	cli(t, "", "migrate", "--database-url", owner, "--revoke", "public")
	wantProblem(t, minter, "defaults", role, "public.orders")
}

func TestDoctorSaysWhyASchemaWasNotUpgraded(t *testing.T) {
	t.Parallel()
	released.Each(t, doctorSaysWhyNotUpgraded)
}

func doctorSaysWhyNotUpgraded(t *testing.T, release *released.Release) {
	owner := pgtest.URL(t)
	role, minter := pgtest.Role(t, owner)
	must.Get(release.Run(t, owner, "migrate", "--grant", role))
	wantProblem(t, minter, "schema", "older version", "not its owner")
	if out := cli(t, "", "migrate", "--database-url", minter); out.code != 1 || !strings.Contains(out.stderr, "needs its owner") {
		t.Errorf("migrate as a role that can only mint: %+v", out)
	}
	pgtest.Exec(t, pgtest.Connect(t, owner), "CREATE PUBLICATION everything FOR ALL TABLES")
	wantProblem(t, minter, "schema", "published in everything", "every subscriber")
	cli(t, "", "migrate", "--database-url", owner)
	wantNoProblem(t, minter)
}

func TestDoctorAcceptsNeonWithoutFsync(t *testing.T) {
	t.Parallel()
	asNeon := statusSpace(t, pgtest.URL(t)) + "&neon.timeline_id=de200bd42b49cc1814412c7e592dd6e9"
	if out := cli(t, "", "doctor", "--database-url", asNeon); out.code != 0 || !strings.Contains(out.stdout, "this is Neon") {
		t.Errorf("got %+v", out)
	}
}

func TestDoctorFindsANearlyFullPool(t *testing.T) {
	t.Parallel()
	minter := statusSpace(t, pgtest.URL(t), "--worker-range", "0-8")
	holdWorkers(t, minter, "", 5)
	wantNoProblem(t, minter)
	holdWorkers(t, minter, "", 1)
	wantProblem(t, minter, "workers", "6 of 8 workers are held", "pgsnow set-range")
}

func TestDoctorFindsALayoutNearItsEnd(t *testing.T) {
	t.Parallel()
	layout := fmt.Sprintf("epoch=%d,time=34,worker=10,sequence=12", time.Now().Add(-time.Hour).UnixMilli()) // 199 days
	wantProblem(t, statusSpace(t, pgtest.URL(t), "--layout", layout), "layout", "within a year", "second ID space")
}

func TestDoctorRefusesAnUnknownCheck(t *testing.T) {
	t.Parallel()
	if out := cli(t, "", "doctor", "--skip", "fsink"); out.code != 2 || !strings.Contains(out.stderr, "fsync") {
		t.Errorf("got %+v", out)
	}
	help := cli(t, "", "doctor", "--help").stdout
	for _, name := range doctor.Names() {
		if !strings.Contains(help, "\n  "+name+" ") {
			t.Errorf("the help lacks the check %s", name)
		}
	}
}

func TestDoctorOnServersOfTheirOwn(t *testing.T) {
	pgtest.NeedPgBouncer(t)
	t.Parallel()
	pgtest.Tool(t, "pg_basebackup")
	server, err := localpg.Start(t.Context(), localpg.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Stop() })
	minter := statusSpace(t, server.URL())

	t.Run("healthy", func(t *testing.T) {
		pool := pgtest.Connect(t, server.URL())
		pgtest.Exec(t, pool, `ALTER SYSTEM SET autovacuum = off`)
		pgtest.Exec(t, pool, `SELECT pg_reload_conf();
			CREATE TABLE orders (id bigint PRIMARY KEY DEFAULT pgsnow.next_id());
			CREATE TABLE lines (order_id bigint REFERENCES orders)`)
		// Every write takes a transaction ID.
		const nextTransaction = "SELECT pg_snapshot_xmax(pg_current_snapshot())::text"
		before := pgtest.Value[string](t, pool, nextTransaction)
		for _, databaseURL := range []string{minter, server.URL(), pgtest.PgBouncer(t, minter)} {
			out := cli(t, "", "doctor", "--database-url", databaseURL)
			if out.code != 0 || out.stderr != "" || strings.Count("\n"+out.stdout, "\nok ") != len(doctor.Names()) {
				t.Errorf("got %+v", out)
			}
			if out := cli(t, "", "doctor", "--database-url", databaseURL, "--json"); out.code != 0 || !strings.HasPrefix(out.stdout, `{"healthy":true,`) {
				t.Errorf("got %+v", out)
			}
		}
		if after := pgtest.Value[string](t, pool, nextTransaction); after != before {
			t.Errorf("doctor wrote: the next transaction was %s and is %s", before, after)
		}
	})
	t.Run("standby", func(t *testing.T) {
		standby := copyOfServer(t, server.URL(), minter, "--write-recovery-conf")
		wantProblem(t, standby, "primary", "is a standby", "Connect to the primary")
		if out := cli(t, "", "status", "--database-url", standby); out.code != 0 {
			t.Errorf("status on a standby: %+v", out)
		}
	})
	t.Run("clock gap", func(t *testing.T) {
		library, _ := filepath.Glob("/usr/lib/*/faketime/libfaketime.so.1")
		if len(library) == 0 {
			pgtest.Missing(t, "libfaketime is not installed")
		}
		ahead := copyOfServer(t, server.URL(), minter, "", "LD_PRELOAD="+library[0], "FAKETIME=+8h", "FAKETIME_DONT_FAKE_MONOTONIC=1")
		wantProblem(t, ahead, "clock", "8h0m0s ahead of this machine's", "NTP")
	})
}

// copyOfServer starts a base backup of a server, with env, and returns roleURL rewritten for it.
func copyOfServer(t *testing.T, ownerURL, roleURL, backupFlag string, env ...string) string {
	t.Helper()
	const script = `rm -rf data && "$0" --dbname "$1" --pgdata data --checkpoint fast --no-sync --no-manifest $2 && shift 2 && exec env "$@"`
	u, err := url.Parse(roleURL)
	if err != nil {
		t.Fatal(err)
	}
	u.Host = pgtest.Daemon(t, "sh", func(_ *localpg.Sandbox, port int) []string {
		args := append([]string{"-c", script, pgtest.Tool(t, "pg_basebackup"), ownerURL, backupFlag}, env...)
		return append(args, pgtest.Tool(t, "postgres"), "-D", "data", "-h", "127.0.0.1", "-p", strconv.Itoa(port), "-c", "fsync=off")
	})
	pool := pgtest.Connect(t, u.String())
	defer pool.Close()
	must.Eventually(t, "the copy has started", func() bool { return pool.Ping(t.Context()) == nil })
	return u.String()
}
