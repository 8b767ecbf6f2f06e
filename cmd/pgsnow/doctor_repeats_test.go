package main

// Each test here sets up two spaces that grant the same workers, and mints on both with every
// release's library. Then it follows doctor's advice to the letter, and sees the repeats end.

import (
	"encoding/json"
	"fmt"
	"net/url"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pgsnow/pgsnow/cmd/pgsnow/internal/doctor"
	"github.com/pgsnow/pgsnow/internal/localpg"
	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
	"github.com/pgsnow/pgsnow/internal/test/released"
)

// examine runs doctor, and returns its problems by check. It leaves out what a test's server
// or a small space would fail: fsync, free workers, and the clock of a loaded machine.
func examine(t *testing.T, databaseURL string, args ...string) map[string]doctor.Finding {
	t.Helper()
	out := cli(t, "", append([]string{"doctor", "--json", "--skip", "fsync,workers,clock", "--database-url", databaseURL}, args...)...)
	var report doctorReport
	if err := json.Unmarshal([]byte(out.stdout), &report); err != nil || report.Healthy != (out.code == 0) {
		t.Fatalf("%v in %+v", err, out)
	}
	if password, _ := must.Get(url.Parse(databaseURL)).User.Password(); strings.Contains(out.stdout+out.stderr, password) {
		t.Errorf("the password is in %+v", out)
	}
	problems := map[string]doctor.Finding{}
	for _, f := range report.Findings {
		if f.Status == doctor.Problem {
			problems[f.Check] = f
		}
	}
	return problems
}

func wantSound(t *testing.T, databaseURL string, args ...string) {
	t.Helper()
	if problems := examine(t, databaseURL, args...); len(problems) > 0 {
		t.Fatalf("want no problem, got %+v", problems)
	}
}

// wantFinding returns the problem that a check finds, whose texts must hold these words.
func wantFinding(t *testing.T, problems map[string]doctor.Finding, check string, words ...string) doctor.Finding {
	t.Helper()
	f, found := problems[check]
	if !found || slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(f.Detail+" "+f.Advice, word) }) {
		t.Fatalf("want a problem of %s with %q, got %+v", check, words, problems)
	}
	return f
}

// follow runs command lines from advice, for the owner of ownerURL. That is also the default database.
func follow(t *testing.T, ownerURL string, lines ...string) {
	t.Helper()
	owner := must.Get(url.Parse(ownerURL)).User.String()
	for _, line := range lines {
		args := strings.Fields(strings.Replace(line, "OWNER", owner, 1))[1:]
		if !strings.Contains(line, "--database-url") && args[0] != "cutover" {
			args = append(args, "--database-url", ownerURL)
		}
		var out outcome
		// As its error advises, try again where a transaction with next_id() was in the way.
		must.Poll(func() bool { out = cli(t, "", args...); return !strings.Contains(out.stderr, "try again") })
		if out.code != 0 {
			t.Fatalf("%s: %+v", line, out)
		}
	}
}

// quoted returns the command line in the advice that starts with this subcommand.
func quoted(t *testing.T, f doctor.Finding, subcommand string) string {
	t.Helper()
	match := regexp.MustCompile(`'(pgsnow ` + subcommand + `[^']*)'`).FindStringSubmatch(f.Advice)
	if match == nil {
		t.Fatalf("no %s in %q", subcommand, f.Advice)
	}
	return match[1]
}

// address returns the name that doctor gives a database.
func address(databaseURL string) string {
	u := must.Get(url.Parse(databaseURL))
	return u.Host + u.Path
}

// stopping returns the start of the advice to stop what mints on one space.
func stopping(databaseURL, schema string) string {
	return fmt.Sprintf("Stop what mints on schema %q of %s", schema, address(databaseURL))
}

func install(t *testing.T, ownerURL string, flags ...string) outcome {
	t.Helper()
	out := cli(t, "", append([]string{"migrate", "--database-url", ownerURL}, flags...)...)
	if out.code != 0 {
		t.Fatalf("migrate: %+v", out)
	}
	return out
}

func ownServer(t *testing.T, settings map[string]string) *localpg.Server {
	t.Helper()
	settings["fsync"] = "off"
	server, err := localpg.Start(t.Context(), localpg.Options{Settings: settings})
	must.OK(t, err)
	t.Cleanup(func() { _ = server.Stop() })
	return server
}

func TestDoctorSeparatesTwoSchemas(t *testing.T) {
	t.Parallel()
	pgtest.Full(t)
	owner := pgtest.URL(t)
	minter := statusSpace(t, owner, smallSpace("0-7")...) // it has no right on the second schema
	warning := install(t, owner, append(smallSpace("0-7"), "--schema", "second", "--horizon", "2s")...).stderr
	ids := newLedger(t)
	ids.mint(owner, "pgsnow")
	stopSecond := ids.mint(owner, "second")
	ids.wantRepeats()

	f := wantFinding(t, examine(t, minter), "spaces", stopping(owner, "second"))
	if !strings.HasSuffix(warning, "\n  "+strings.Join(f.Commands, "\n  ")+"\n") {
		t.Errorf("doctor advises %q, and migrate warned: %s", f.Commands, warning)
	}
	stopSecond()
	advised := time.Now()
	follow(t, owner, f.Commands...)
	ids.mint(owner, "second")
	ids.wantNoRepeatSince(advised)
	wantSound(t, minter)
}

func TestDoctorSeparatesShards(t *testing.T) {
	t.Parallel()
	pgtest.Full(t)
	// Three shards, one at each version of the schema.
	shards := []string{pgtest.URL(t), pgtest.URL(t), pgtest.URL(t)}
	install(t, shards[0], smallSpace("0-11")...)
	for i, release := range released.All {
		must.Get(release.Run(t, shards[i+1], append([]string{"migrate"}, smallSpace("0-11")...)...))
	}
	ids := newLedger(t)
	ids.mint(shards[1], "pgsnow")
	stop0, stop2 := ids.mint(shards[0], "pgsnow"), ids.mint(shards[2], "pgsnow")
	ids.wantRepeats()

	wantSound(t, shards[0]) // alone, it cannot know
	for i, shard := range shards[1:] {
		wantFinding(t, examine(t, shard, "--peer", shards[i]), "spaces", address(shard), address(shards[i]))
	}
	peers := []string{"--peer", shards[1], "--peer", shards[2]}
	f := wantFinding(t, examine(t, shards[0], peers...), "spaces", stopping(shards[2], "pgsnow")+` and schema "pgsnow" of `+address(shards[0]))
	stop0()
	stop2()
	advised := time.Now()
	follow(t, shards[0], f.Commands...)
	ids.mint(shards[0], "pgsnow")
	ids.mint(shards[2], "pgsnow")
	ids.wantNoRepeatSince(advised)
	wantSound(t, shards[0], peers...)
}

func TestDoctorEndsTwoPrimaries(t *testing.T) {
	t.Parallel()
	pgtest.Full(t)
	pgtest.Tool(t, "pg_basebackup")
	server := ownServer(t, map[string]string{})
	old := server.URL()
	install(t, old, smallSpace("0-7")...)
	promoted := copyOfServer(t, old, old, "--write-recovery-conf")
	// The standby comes first, and providers pass over it.
	both := must.Get(url.Parse(promoted))
	both.Host += "," + must.Get(url.Parse(old)).Host
	wantSound(t, both.String())
	wantSound(t, both.String()+"&target_session_attrs=read-write")
	wantSound(t, old, "--peer", promoted)

	ids := newLedger(t)
	stopOld := ids.mint(old, "pgsnow")
	pgtest.Exec(t, pgtest.Connect(t, promoted), "SELECT pg_promote()")
	stopPromoted := ids.mint(promoted, "pgsnow")
	ids.wantRepeats()

	const advice = "Stop the server that should not be the primary"
	wantFinding(t, examine(t, promoted, "--peer", old), "spaces", "one is a copy of the other", advice)
	f := wantFinding(t, examine(t, both.String()+"&target_session_attrs=read-write"), "hosts", address(old), address(promoted), advice, "restart every provider")
	must.OK(t, server.Stop())
	follow(t, promoted, quoted(t, f, "fence"))
	stopOld()
	stopPromoted()
	advised := time.Now()
	ids.mint(both.String(), "pgsnow")
	ids.wantNoRepeatSince(advised)
	wantSound(t, both.String()) // a host that is down is no problem
}

// regions are two databases with the table orders. The first publishes all its tables as "everything",
// and its own as "own".
type regions struct {
	t                     *testing.T
	publisher, subscriber string
}

func newRegions(t *testing.T, server *localpg.Server, name string) regions {
	r := regions{t: t}
	for side, databaseURL := range map[string]*string{"_publisher": &r.publisher, "_subscriber": &r.subscriber} {
		pgtest.Exec(t, pgtest.Connect(t, server.URL()), "CREATE DATABASE "+name+side+" TEMPLATE template0 STRATEGY file_copy")
		*databaseURL = strings.Replace(server.URL(), "/postgres?", "/"+name+side+"?", 1)
		pgtest.Exec(t, pgtest.Connect(t, *databaseURL), "CREATE TABLE orders (id bigint PRIMARY KEY)")
	}
	install(t, r.publisher, smallSpace("0-7")...)
	publisher := pgtest.Connect(t, r.publisher)
	pgtest.Exec(t, publisher, "CREATE PUBLICATION everything FOR ALL TABLES; CREATE PUBLICATION own FOR TABLES IN SCHEMA public")
	return r
}

func (r regions) subscribe(publication string) {
	// Within one server, CREATE SUBSCRIPTION would wait for itself if it made the slot.
	slot := pgtest.Value[string](r.t, pgtest.Connect(r.t, r.publisher), "SELECT slot_name::text FROM pg_create_logical_replication_slot(current_database(), 'pgoutput')")
	subscriber := pgtest.Connect(r.t, r.subscriber)
	pgtest.Exec(r.t, subscriber, fmt.Sprintf("CREATE SUBSCRIPTION other_region CONNECTION '%s' PUBLICATION %s WITH (create_slot = false, slot_name = %s)", r.publisher, publication, slot))
	must.Eventually(r.t, "the tables are copied", func() bool {
		return pgtest.Value[bool](r.t, subscriber, "SELECT bool_and(srsubstate = 'r') FROM pg_subscription_rel")
	})
}

// copySchema gives the subscriber pgsnow's schema without its rows.
func (r regions) copySchema() {
	dump := exec.CommandContext(r.t.Context(), pgtest.Tool(r.t, "pg_dump"), "--schema-only", "--schema", "pgsnow", r.publisher)
	restore := exec.CommandContext(r.t.Context(), pgtest.Tool(r.t, "psql"), "-X", "-v", "ON_ERROR_STOP=1", r.subscriber)
	restore.Stdin = strings.NewReader(string(must.Get(dump.Output())))
	must.Get(restore.Output())
}

// separate follows doctor on a subscriber where nothing mints, until it passes. Then it mints there.
func (r regions) separate(ids *ledger) {
	t := r.t
	advised := time.Now()
	f := wantFinding(t, examine(t, r.subscriber, "--peer", r.publisher), "spaces", "Stop what mints on")
	if !strings.Contains(f.Advice, stopping(r.subscriber, "pgsnow")) {
		t.Fatalf("the publisher should go on minting: %+v", f)
	}
	follow(t, r.subscriber, f.Commands...)
	wantSound(t, r.subscriber, "--peer", r.publisher)
	wantSound(t, r.publisher, "--peer", r.subscriber)
	ids.mint(r.subscriber, "pgsnow")
	ids.wantNoRepeatSince(advised)
}

func TestDoctorSeparatesRegions(t *testing.T) {
	t.Parallel()
	pgtest.Full(t)
	pgtest.Tool(t, "pg_dump")
	server := ownServer(t, map[string]string{
		"wal_level": "logical", "wal_retrieve_retry_interval": "100ms",
		"max_logical_replication_workers": "20", "max_worker_processes": "24", "max_replication_slots": "20", "max_wal_senders": "20",
	})

	t.Run("both publish all tables", func(t *testing.T) {
		t.Parallel()
		r := newRegions(t, server, "both")
		install(t, r.subscriber, smallSpace("8-15")...)
		wantSound(t, r.subscriber, "--peer", r.publisher)
		subscriber := pgtest.Connect(t, r.subscriber)
		pgtest.Exec(t, subscriber, "TRUNCATE pgsnow.space, pgsnow.worker, pgsnow.pgsnow_version") // or the first copy fails on duplicate keys
		r.subscribe("everything")
		ids := newLedger(t)
		stopSubscriber := ids.mint(r.subscriber, "pgsnow")
		// The publisher cannot see the subscriber's leases, so its next claims soon meet them.
		stopPublisher := func() {}
		must.Eventually(t, "both have minted in one millisecond of one worker", func() bool {
			stopPublisher()
			stopPublisher = ids.mint(r.publisher, "pgsnow")
			ids.mintOn()
			return ids.repeatsSince(time.Time{}) > 0
		})

		wantFinding(t, examine(t, r.publisher, "--peer", r.subscriber), "subscriber", address(r.subscriber))
		for _, args := range [][]string{nil, {"--peer", r.publisher}} {
			problems := examine(t, r.subscriber, args...)
			wantFinding(t, problems, "subscriber", "other_region", "Let nothing mint on the subscriber", "a publication without this schema", "doctor --peer")
			for _, f := range problems {
				if strings.Contains(f.Advice, "set-range") || f.Commands != nil {
					t.Errorf("the subscription would undo this advice: %+v", f)
				}
			}
		}
		stopSubscriber()
		pgtest.Exec(t, subscriber, "ALTER SUBSCRIPTION other_region SET PUBLICATION own")
		wantFinding(t, examine(t, r.subscriber), "next_id", "Let nothing mint here", "doctor --peer")
		r.separate(ids)
		if got := pgtest.Value[string](t, subscriber, "SELECT first_worker || '-' || last_worker FROM pgsnow.space"); got != "8-15" {
			t.Errorf("the subscriber has the range %s, and not its own back", got)
		}
	})

	t.Run("a copy of the schema", func(t *testing.T) {
		t.Parallel()
		r := newRegions(t, server, "copied")
		r.copySchema()
		r.subscribe("own")
		ids := newLedger(t)
		ids.mint(r.publisher, "pgsnow")
		f := wantFinding(t, examine(t, r.subscriber), "schema", "first stop what mints here", "doctor --peer")
		pgtest.Exec(t, pgtest.Connect(t, r.subscriber), statementIn(f.Advice))
		r.separate(ids)
	})

	t.Run("a move", func(t *testing.T) {
		t.Parallel()
		r := newRegions(t, server, "moved")
		r.copySchema()
		r.subscribe("everything")
		ids := newLedger(t)
		stopPublisher := ids.mint(r.publisher, "pgsnow")
		ids.mintOn()
		f := wantFinding(t, examine(t, r.subscriber), "subscriber", "If it is to replace the publisher")
		follow(t, r.subscriber, strings.NewReplacer("PUBLISHER_URL", r.publisher, "SUBSCRIBER_URL", r.subscriber).Replace(quoted(t, f, "cutover")))
		ids.mint(r.subscriber, "pgsnow")
		wantSound(t, r.subscriber, "--peer", r.publisher) // though the subscription still runs
		stopPublisher()
		ids.wantNoRepeatSince(time.Time{})
	})
}
