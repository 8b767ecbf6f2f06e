package main

import (
	"strings"
	"testing"
	"time"

	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
	"github.com/pgsnow/pgsnow/snowflake"
)

// wantStart checks that a command printed one entry, which starts at the first ID of from.
func wantStart(t *testing.T, got outcome, layout string, from time.Time) {
	t.Helper()
	start := must.Get(must.Get(snowflake.ParseLayout(layout)).MinID(from))
	if _, err := snowflake.ParseMask(testSecret + "," + got.stdout); err != nil || !strings.HasSuffix(got.stdout, "@"+start.String()+"\n") {
		t.Errorf("got %+v, %v; want an entry that starts at %d", got, err, start)
	}
}

func TestSecretStartsAtATimeInTheGivenLayout(t *testing.T) {
	t.Parallel()
	from := time.Now().Add(time.Hour).Truncate(time.Second)
	wantStart(t, cli(t, "", "secret", "--from", from.Format(time.RFC3339), "--layout", "discord"), "discord", from)
}

func TestSecretTakesItsLayoutFromTheDatabase(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	secret := func(from time.Time) outcome {
		return cli(t, "", "secret", "--database-url", url, "--from", from.Format(time.RFC3339))
	}
	from := time.Now().Add(time.Hour).Truncate(time.Second)
	if got := secret(from); got.code != 1 || got.stdout != "" || !strings.Contains(got.stderr, "--layout") {
		t.Errorf("without an ID space: %+v", got)
	}
	if got := cli(t, "", "migrate", "--database-url", url, "--layout", "twitter"); got.code != 0 {
		t.Fatal(got)
	}
	wantStart(t, secret(from), "twitter", from)
	if got := secret(time.Now().Add(10 * time.Second)); got.code != 2 || !strings.Contains(got.stderr, "may already exist") {
		t.Errorf("within the horizon: %+v", got)
	}
}

func TestSecretRefusesAStartThatCouldChangeKeys(t *testing.T) {
	t.Parallel()
	for line, want := range map[string]string{
		"--layout default --from 2025-01-01":                       "in the future",
		"--layout default --from now":                              "in the future",
		"--layout default --from=":                                 "--from: ",
		"--layout default --from 2999-01-01":                       "too late",
		"--layout default --from " + testSecret:                    "--from: ",
		"--layout= --from 2999-01-01":                              "--layout: ",
		"--layout default":                                         "is for --from",
		"--layout default --from 2999-01-01 --database-url=unused": "not both",
	} {
		got := cli(t, "", strings.Fields("secret "+line)...)
		if got.code != 2 || got.stdout != "" || !strings.Contains(got.stderr, want) || strings.Contains(got.stderr, testSecret) {
			t.Errorf("%s: got %+v, want %q", line, got, want)
		}
	}
}
