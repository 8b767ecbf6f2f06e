package idprovider_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/idprovider"
	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
	"github.com/pgsnow/pgsnow/migrations"
	"github.com/pgsnow/pgsnow/snowflake"
)

// wantError checks err's cause and that its text has every one of parts.
func wantError(t *testing.T, err, cause error, parts ...string) {
	t.Helper()
	if !errors.Is(err, cause) {
		t.Errorf("got %v, want %v", err, cause)
		return
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("error %q lacks %q", err, part)
		}
	}
}

func TestStartFailures(t *testing.T) {
	t.Parallel()
	const shiftClock = `DO $$BEGIN
		EXECUTE replace(pg_get_functiondef('pgsnow.acquire_leases'::regproc) || ';' || pg_get_functiondef('pgsnow.claim_idle'::regproc),
		                'clock_timestamp()', '(clock_timestamp() + interval ''%s'')');
	END$$`
	cases := []struct {
		name, sql string
		cfg       idprovider.Config
		cause     error
		text      []string
	}{
		{"no schema", "", idprovider.Config{Schema: "elsewhere"}, db.ErrNotInstalled, []string{`"elsewhere"`, "pgsnow migrate"}},
		{"old schema", "ALTER FUNCTION pgsnow.next_id_slot RENAME TO other; ALTER FUNCTION pgsnow.acquire_leases RENAME TO other",
			idprovider.Config{}, db.ErrSchemaTooOld, []string{"pgsnow migrate"}},
		{"old library", "UPDATE pgsnow.space SET oldest_library = 99", idprovider.Config{}, db.ErrLibraryTooOld, []string{"99", "upgrade"}},
		{"all held", "UPDATE pgsnow.worker SET holder = gen_random_uuid(), reserved_until = 4000000000000 + worker", idprovider.Config{},
			idprovider.ErrNoWorker, []string{"32-1023", "2096-10-02T07:06:40.033Z", "widen"}},
		{"read-only", "DO $$BEGIN EXECUTE format('ALTER DATABASE %I SET default_transaction_read_only = on', current_database()); END$$",
			idprovider.Config{}, db.ErrReadOnly, []string{"primary"}},
		{"clock ahead", fmt.Sprintf(shiftClock, "1 day"), idprovider.Config{}, idprovider.ErrClockGap, []string{"24h", "MaxClockGap"}},
		{"clock set back", fmt.Sprintf(shiftClock, "-8 hours"), idprovider.Config{}, idprovider.ErrFenced, []string{"resumes at", "in 7h59m"}},
		{"layout used up", fmt.Sprintf(shiftClock, "100 years"), idprovider.Config{MaxClockGap: 101 * 366 * 24 * time.Hour},
			snowflake.ErrTimeRange, []string{"2089-05-14"}},
		{"more workers than there are", "", idprovider.Config{Workers: 992}, db.ErrInvalidConfig, []string{"991"}},
		{"fewer at most than at least", "", idprovider.Config{Workers: 4, MaxWorkers: 2}, db.ErrInvalidConfig, []string{"MaxWorkers"}},
		{"negative", "", idprovider.Config{MaxLead: -1}, db.ErrInvalidConfig, []string{"MaxLead"}},
	}
	results := make([]chan error, len(cases)) // some wait five seconds, so run them together
	for i, c := range cases {
		pool := installed(t, migrations.Config{})
		pgtest.Exec(t, pool, c.sql)
		results[i] = make(chan error, 1)
		go func() {
			_, err := idprovider.New(t.Context(), pool, c.cfg)
			results[i] <- err
		}()
	}
	for i, c := range cases {
		t.Run(c.name, func(t *testing.T) { wantError(t, <-results[i], c.cause, c.text...) })
	}
}

func TestNewInstallsNothingAndNeedsTheGrant(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	pool := pgtest.Connect(t, url)
	_, err := idprovider.New(t.Context(), pool, idprovider.Config{})
	wantError(t, err, db.ErrNotInstalled)
	if pgtest.Value[bool](t, pool, "SELECT to_regnamespace('pgsnow') IS NOT NULL") {
		t.Error("the provider made the schema")
	}
	if err := migrations.Up(t.Context(), pool, migrations.Config{}); err != nil {
		t.Fatal(err)
	}
	_, stranger := pgtest.Role(t, url)
	_, err = idprovider.Open(t.Context(), stranger, idprovider.Config{})
	wantError(t, err, db.ErrPermission, "--grant")
}

func TestServerThatNeverAnswers(t *testing.T) {
	t.Parallel()
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer silent.Close()
	url := "postgres://app:s3cret@" + silent.Addr().String() + "/app"
	_, err = idprovider.Open(t.Context(), url, idprovider.Config{})
	wantError(t, err, db.ErrUnreachable, "check the URL")

	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	_, short := idprovider.Open(ctx, url, idprovider.Config{})
	wantError(t, short, context.DeadlineExceeded)

	_, malformed := idprovider.Open(t.Context(), "postgres://app:s3cret@127.0.0.1:port/%zz", idprovider.Config{})
	wantError(t, malformed, db.ErrInvalidConfig, "URL")
	if all := errors.Join(err, short, malformed).Error(); strings.Contains(all, "s3cret") {
		t.Errorf("the password shows in %q", all)
	}
}

func TestStopsForGoodInAnotherSpace(t *testing.T) {
	t.Parallel()
	pool := installed(t, migrations.Config{Horizon: time.Second})
	p := provider(t, pool, idprovider.Config{})
	identity := pgtest.Value[string](t, pool, "SELECT identity::text FROM pgsnow.space")
	pgtest.Exec(t, pool, "UPDATE pgsnow.space SET identity = gen_random_uuid()")
	must.Eventually(t, "it notices", func() bool { return errors.Is(p.Ready(), idprovider.ErrSpaceReplaced) })
	pgtest.Exec(t, pool, "UPDATE pgsnow.space SET identity = $1", identity)
	_, err := p.Next(t.Context())
	wantError(t, err, idprovider.ErrSpaceReplaced, "restart")
	defer func() {
		err, _ := recover().(error)
		wantError(t, err, idprovider.ErrSpaceReplaced)
	}()
	p.MustNext()
}

func TestRecoversWhenTheSchemaServesItAgain(t *testing.T) {
	t.Parallel()
	pool := installed(t, migrations.Config{Horizon: 300 * time.Millisecond})
	p := provider(t, pool, idprovider.Config{})
	pgtest.Exec(t, pool, "UPDATE pgsnow.space SET oldest_library = 99")
	must.Eventually(t, "the lease runs out", func() bool { return errors.Is(p.Ready(), db.ErrLibraryTooOld) })
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	_, err := p.Next(ctx)
	wantError(t, err, context.DeadlineExceeded)
	wantError(t, err, db.ErrLibraryTooOld)
	pgtest.Exec(t, pool, "UPDATE pgsnow.space SET oldest_library = 1")
	next(t, p)
	if s := p.Stats(); s.Errors != 1 || s.Waits == 0 || s.Failures == 0 {
		t.Errorf("%+v", s)
	}
}
