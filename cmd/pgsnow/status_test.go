package main

import (
	"encoding/json"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/pgsnow/pgsnow/idprovider"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
)

// statusSpace installs a space in a database and returns the URL of a role that may only mint.
func statusSpace(t *testing.T, ownerURL string, flags ...string) (minterURL string) {
	t.Helper()
	role, minterURL := pgtest.Role(t, ownerURL)
	if out := cli(t, "", append([]string{"migrate", "--database-url", ownerURL, "--grant", role}, flags...)...); out.code != 0 {
		t.Fatalf("migrate: %+v", out)
	}
	return minterURL
}

func holdWorkers(t *testing.T, databaseURL, name string, workers int) *idprovider.Provider {
	t.Helper()
	ids, err := idprovider.Open(t.Context(), databaseURL, idprovider.Config{Name: name, Workers: workers})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = ids.Close() })
	return ids
}

func TestStatusShowsTheLayoutAndTheHolders(t *testing.T) {
	t.Parallel()
	owner := pgtest.URL(t)
	minter := statusSpace(t, owner, "--horizon", "1h")
	if out := cli(t, "", "status", "--database-url", minter, "--json"); !strings.Contains(out.stdout, `"fence":null,"retired":false,"workers":{"first":32,"last":1023,"held":0,"free":991,"quick":true,"bridging":0},"leases":[]}`) {
		t.Errorf("an idle space: %+v", out)
	}
	held := holdWorkers(t, minter, "api-1", 2).Stats().Workers
	if err := holdWorkers(t, minter, "api-gone", 1).Close(); err != nil {
		t.Fatal(err)
	}

	out := cli(t, "", "status", "--database-url", minter)
	for _, want := range []string{
		`layout +default \(41 bits of time, 10 of worker, 12 of sequence\)`, `epoch +2019-09-08T01:29:30.596Z`, `ends +2089-05-\S+`,
		`horizon +1h0m0s`, `workers +32-1023: 2 held, 989 free; next_id\(\) has 1023`,
		fmt.Sprintf(`%d +\S+ +\S+ +api-1\n%d +\S+ +\S+ +api-1`, held[0], held[1]),
	} {
		if out.code != 0 || !regexp.MustCompile("(?m)^"+want+"$").MatchString(out.stdout) || strings.Contains(out.stdout, "api-gone") {
			t.Errorf("want a line %s in %+v", want, out)
		}
	}

	cli(t, "", "fence", "--database-url", owner)
	var report struct {
		Now, Fence time.Time
		Layout     struct{ End time.Time }
		Leases     []struct {
			Worker       int
			Holder       string
			Since, Until time.Time
		}
	}
	out = cli(t, "", "status", "--database-url", minter, "--json")
	if err := json.Unmarshal([]byte(out.stdout), &report); err != nil || len(report.Leases) != 2 {
		t.Fatalf("%v in %+v", err, out)
	}
	lease := report.Leases[0]
	if lease.Worker != held[0] || lease.Holder != "api-1" || lease.Since.After(report.Now) || !lease.Until.After(report.Now) ||
		!report.Fence.After(report.Now) || report.Layout.End.Year() != 2089 {
		t.Errorf("got %s", out.stdout)
	}
}

func TestStatusAndDoctorPassNoControlCharacters(t *testing.T) {
	t.Parallel()
	const name = "a\x1b[2J\r\n\t\x7f\u009b\u202e\U000e0001é"
	owner := pgtest.URL(t)
	holdWorkers(t, statusSpace(t, owner), "", 1)
	pool := pgtest.Connect(t, owner)
	pgtest.Exec(t, pool, "UPDATE pgsnow.worker SET holder_name = $1", name)
	pgtest.Exec(t, pool, `CREATE TABLE "`+name+`" (id integer DEFAULT pgsnow.next_id())`)
	missing, _ := url.Parse(owner)
	missing.Path = "/" + name // the server quotes it in its error

	for _, command := range []string{"status", "doctor"} {
		for _, args := range [][]string{{"--database-url", owner}, {"--database-url", owner, "--json"}, {"--database-url", missing.String()}} {
			out := cli(t, "", append([]string{command}, args...)...)
			if all := out.stdout + out.stderr; strings.ContainsAny(all, "\x1b\r\t\x7f\u009b\u202e\U000e0001") || !strings.Contains(all, `a\u001b[2J`) {
				t.Errorf("%s %q printed %q", command, args[2:], all)
			}
		}
	}
	var report statusReport
	out := cli(t, "", "status", "--database-url", owner, "--json")
	if err := json.Unmarshal([]byte(out.stdout), &report); err != nil || report.Leases[0].Holder != name {
		t.Errorf("the name did not survive JSON: %v in %+v", err, out)
	}
}

func TestStatusAndDoctorFailuresShowNoPassword(t *testing.T) {
	t.Parallel()
	owner := pgtest.URL(t)
	u, _ := url.Parse(owner)
	right, _ := u.User.Password()
	u.User = url.UserPassword("postgres", "hunter2")
	for _, command := range []string{"status", "doctor"} {
		for _, c := range []struct {
			args []string
			code int
			want string
		}{
			{[]string{"--database-url", owner}, 1, "pgsnow migrate"},
			{[]string{"--database-url", u.String()}, 1, "authentication failed"},
			{[]string{"--database-url", "postgres://me:hunter2%zz@127.0.0.1/db"}, 2, "cannot be parsed"},
			{[]string{"--database-url", owner, "--schema", strings.Repeat("x", 64)}, 2, "longer than"},
		} {
			out := cli(t, "", append([]string{command}, c.args...)...)
			all := out.stdout + out.stderr
			if out.code != c.code || !strings.Contains(all, c.want) || strings.Contains(all, "hunter2") || strings.Contains(all, right) {
				t.Errorf("%s: want status %d, %q and no password; got %+v", command, c.code, c.want, out)
			}
		}
	}
}
