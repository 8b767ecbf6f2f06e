package main

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/pgsnow/pgsnow/internal/localpg"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
	"github.com/pgsnow/pgsnow/snowflake"
)

// expect checks the exit status, and that the stream which goes with it has part.
func (o outcome) expect(t *testing.T, code int, part string) {
	t.Helper()
	text := o.stdout
	if code != 0 {
		text = o.stderr
	}
	if o.code != code || !strings.Contains(text, part) || code != 0 && o.stdout != "" {
		t.Errorf("want status %d with %q, got %+v", code, part, o)
	}
}

func TestMigrateMintAndOperate(t *testing.T) {
	t.Parallel()
	databaseURL := pgtest.URL(t)
	role, roleURL := pgtest.Role(t, databaseURL)
	as := func(url string, args ...string) outcome {
		return cli(t, "", append(args, "--database-url", url, "--schema", "My IDs")...)
	}
	as(databaseURL, "next").expect(t, 1, "pgsnow migrate")
	as(databaseURL, "fence").expect(t, 1, "pgsnow migrate")
	as(databaseURL, "migrate", "--layout", "javascript", "--worker-range", "4-40", "--horizon", "10s", "--skew", "1s", "--grant", role).
		expect(t, 0, "layout javascript, workers 4-40, horizon 10s, skew 1s")
	as(roleURL, "migrate").expect(t, 0, "layout javascript")
	as(databaseURL, "migrate", "--horizon", "30s").expect(t, 1, "the horizon is 10s, not 30s")

	var ids []snowflake.ID
	for line := range strings.Lines(as(roleURL, "next", "-n", "10000").stdout + as(roleURL, "next", "-n", "0").stdout) {
		ids = append(ids, snowflake.MustParse(strings.TrimSuffix(line, "\n")))
	}
	if !slices.IsSorted(ids) || len(slices.Compact(ids)) != 10000 || ids[9999] >= 1<<53 {
		t.Errorf("%d IDs, want 10000 increasing ones of 53 bits", len(ids))
	}
	if n := pgtest.Value[int](t, pgtest.Connect(t, databaseURL), `SELECT count(*) FROM "My IDs".worker_status WHERE held`); n != 0 {
		t.Errorf("next left %d workers held", n)
	}

	as(roleURL, "fence").expect(t, 1, "owner")
	as(databaseURL, "fence").expect(t, 0, "The fence stands at")
	reset := as(databaseURL, "fence", "--reset")
	reset.expect(t, 0, "The fence is down")
	if !strings.Contains(reset.stderr, "minted again") {
		t.Errorf("the reset does not state its risk: %+v", reset)
	}
	as(databaseURL, "set-range", "4-64").expect(t, 2, "0-63")
	as(databaseURL, "set-range", "4-20").expect(t, 0, "next_id() has 20")
}

func TestWhereTheDatabaseComesFrom(t *testing.T) {
	urls := []string{pgtest.URL(t), pgtest.URL(t), pgtest.URL(t)}
	u, err := url.Parse(urls[0])
	if err != nil {
		t.Fatal(err)
	}
	password, _ := u.User.Password()
	for name, value := range map[string]string{"PGHOST": u.Hostname(), "PGPORT": u.Port(), "PGUSER": u.User.Username(), "PGPASSWORD": password, "PGDATABASE": u.Path[1:]} {
		t.Setenv(name, value)
	}
	// Each installation would be refused in either of the other databases.
	cli(t, "", "migrate", "--horizon", "1s").expect(t, 0, "horizon 1s")
	t.Setenv("DATABASE_URL", urls[1])
	cli(t, "", "migrate", "--horizon", "2s").expect(t, 0, "horizon 2s")
	cli(t, "", "migrate", "--horizon", "3s", "--database-url", urls[2]).expect(t, 0, "horizon 3s")
}

func TestWrongCalls(t *testing.T) {
	t.Parallel()
	for _, args := range []string{
		"frobnicate", "next extra", "next -n -1", "next -n many", "next --frobnicate", "next --schema=", "set-range", "set-range 9",
		"migrate --layout round", "migrate --layout sonyflake", "migrate --worker-range 9-1", "migrate --horizon 0", "migrate --skew 2",
		"sql install --horizon 1ms", "sql install --worker-range 0-5000", "demo --database-url=",
	} {
		cli(t, "", strings.Fields(args)...).expect(t, 2, "--help")
	}
}

func TestNoPasswordIsShown(t *testing.T) {
	t.Parallel()
	port, err := localpg.FreePort()
	if err != nil {
		t.Fatal(err)
	}
	for _, form := range []string{
		"postgres://app:s3cret@127.0.0.1:%d/app", "postgres://app@127.0.0.1:%d/app?password=s3cret&sslmode=maybe",
		"postgres://app:%%zzs3cret@127.0.0.1:%d/app", "host=127.0.0.1 port=%d password='s3cret", "host=127.0.0.1 port=%d password=a s3cret",
	} {
		for _, command := range []string{"migrate", "next", "fence", "demo", "status", "doctor"} {
			if got := cli(t, "", command, "--database-url", fmt.Sprintf(form, port)); got.code == 0 || strings.Contains(got.stdout+got.stderr, "s3cret") {
				t.Errorf("%s %s: %+v", command, form, got)
			}
		}
		// A URL where no argument belongs is not echoed either.
		for _, args := range [][]string{{"migrate"}, {}, {"set-range"}} {
			if got := cli(t, "", append(args, fmt.Sprintf(form, port))...); got.code != 2 || strings.Contains(got.stderr, "s3cret") {
				t.Errorf("%s %s: %+v", args, form, got)
			}
		}
	}
}

func TestHelpVersionAndCompletion(t *testing.T) {
	t.Parallel()
	eachCommand(newRootCommand(), func(cmd *cobra.Command) {
		cli(t, "", append(strings.Fields(cmd.CommandPath())[1:], "--help")...).expect(t, 0, "Examples:")
	})
	cli(t, "", "--version").expect(t, 0, "pgsnow version")
	cli(t, "", "completion", "bash").expect(t, 0, "__start_pgsnow")
	cli(t, "", "__complete", "migrate", "--layout", "").expect(t, 0, "javascript")
}
