package influxstore_test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pgsnow/pgsnow/internal/localpg"
	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
	"github.com/pgsnow/pgsnow/internal/test/released"
	"github.com/pgsnow/pgsnow/rolling"
	"github.com/pgsnow/pgsnow/rolling/influxstore"
	"github.com/pgsnow/pgsnow/rolling/internal/storetest"
	"github.com/pgsnow/pgsnow/scope"
)

var home scope.Scope

// serverConfig takes a folder, two ports, and whether to ask for passwords.
const serverConfig = `reporting-enabled = false
reporting-disabled = true
bind-address = "127.0.0.1:%[2]d"
[meta]
dir = "%[1]s/meta"
[data]
dir = "%[1]s/data"
wal-dir = "%[1]s/wal"
query-log-enabled = false
max-series-per-database = 6000
[coordinator]
write-timeout = "1m"
[monitor]
store-enabled = false
[http]
bind-address = "127.0.0.1:%[3]d"
auth-enabled = %[4]t
log-enabled = false
`

func startServer(t *testing.T, passwords bool) string { return startWith(t, serverConfig, passwords) }

func startWith(t *testing.T, template string, passwords bool) string {
	return "http://" + pgtest.Daemon(t, "influxd", func(box *localpg.Sandbox, port int) []string {
		config := fmt.Appendf(nil, template, box.Dir(), must.Get(localpg.FreePort()), port, passwords)
		return []string{"run", "-config", must.Get(box.WriteFile("influxdb.conf", config))}
	})
}

// query runs a statement, and returns the reply as CSV.
func query(t *testing.T, server, statement string) string {
	t.Helper()
	request := must.Get(http.NewRequestWithContext(t.Context(), http.MethodPost, server+"/query?q="+url.QueryEscape(statement), nil))
	request.Header.Set("Accept", "application/csv")
	response := must.Get(http.DefaultClient.Do(request))
	defer response.Body.Close()
	body := string(must.Get(io.ReadAll(response.Body)))
	if response.StatusCode != http.StatusOK {
		t.Fatal(response.Status, body)
	}
	return body
}

func setUp(t *testing.T, server string, cfg influxstore.Config) *influxstore.Store {
	t.Helper()
	store := must.Get(influxstore.New(server, cfg))
	if err := store.Setup(t.Context()); err != nil {
		t.Fatal(err)
	}
	return store
}

func TestServer(t *testing.T) {
	pgtest.Full(t)
	t.Parallel()
	server := startServer(t, false)

	t.Run("Conformance", func(t *testing.T) {
		storetest.Run(t, storetest.Subject{
			Accuracy: rolling.NearExact, Slice: time.Millisecond,
			New: func(t *testing.T, p rolling.Policy) (rolling.Store, error) {
				store, err := influxstore.New(server, influxstore.Config{Policy: p, Database: rand.Text()})
				if err != nil {
					return nil, err
				}
				return store, store.Setup(t.Context())
			},
		})
	})

	released.Each(t, func(t *testing.T, release *released.Release) {
		database := rand.Text()
		storetest.Deploy(t, release, storetest.Subject{
			Accuracy: rolling.NearExact, Slice: time.Millisecond,
			New: func(t *testing.T, p rolling.Policy) (rolling.Store, error) {
				return setUp(t, server, influxstore.Config{Policy: p, Database: database}), nil
			},
		}, database, server)
	})

	t.Run("RaisedRetention", func(t *testing.T) {
		const day = 24 * time.Hour
		clock := storetest.NewClock()
		cfg := influxstore.Config{Database: "raised", Policy: rolling.Policy{Now: clock.Now}}
		storetest.Add(t, setUp(t, server, cfg), home, rolling.Event{Key: 1}, rolling.Event{Key: 2, Time: clock.Now().Add(-2 * day)})
		cfg.Policy.Retention = 7 * day
		weekly, since := setUp(t, server, cfg), clock.Now().Add(-day)
		if got := storetest.Count(t, weekly, home, 7*day); got.Count != 1 || got.Accuracy != rolling.Partial || !got.CompleteAfter.Equal(since) {
			t.Errorf("a week, of which a day was kept: got %v", got)
		}
		stored := query(t, server, `SELECT * FROM raised.pgsnow_rolling."pgsnow_rolling.retention"`)
		if !strings.HasPrefix(stored, "name,tags,time,since\n") || !strings.HasSuffix(stored, fmt.Sprintf(",%d\n", since.UnixMicro())) {
			t.Errorf("the record is\n%s", stored)
		}
		clock.Advance(6 * day)
		if got := storetest.Count(t, weekly, home, 7*day); got.Count != 1 || got.Accuracy != rolling.NearExact {
			t.Errorf("six days later: got %v", got)
		}
	})

	t.Run("StoredFormNeverChanges", func(t *testing.T) {
		policy := rolling.Policy{Now: func() time.Time { return time.UnixMicro(4102444800_000001) }}
		store := setUp(t, server, influxstore.Config{Policy: policy})
		storetest.Add(t, store, scope.MustNew("shop", "a b", "eu"), rolling.Event{Key: rolling.Text("")})
		const want = "name,tags,time,app,bucket,group,id,namespace\n" +
			"pgsnow_rolling,,4102444800000595140,shop,e8,eu,-1205034819632174695,a%20b\n"
		if got := query(t, server, "SELECT * FROM pgsnow.pgsnow_rolling.pgsnow_rolling"); got != want {
			t.Errorf("got\n%swant\n%s", got, want)
		}
	})

	t.Run("LossAtOneInstant", func(t *testing.T) {
		const ids = 100_000
		store := setUp(t, server, influxstore.Config{Database: "instant"})
		storetest.Add(t, store, home, storetest.Events(0, ids, time.Now())...)
		got := storetest.Count(t, store, home, time.Hour)
		missed, foretold := float64(ids-got.Count), got.RelativeError*ids
		t.Logf("%v of %d missed; %.1f foretold", missed, ids, foretold)
		if missed < foretold/2 || missed > foretold*2 {
			t.Errorf("%v IDs were missed, and the result foretold %.1f", missed, foretold)
		}
	})

	t.Run("Setup", func(t *testing.T) {
		cfg := influxstore.Config{Database: `it's "my" db; DROP DATABASE pgsnow`, Name: "active-users"}
		store := must.Get(influxstore.New(server, cfg))
		_, countErr := store.Count(t.Context(), home, time.Hour)
		if err := store.Add(t.Context(), home, rolling.Event{}); !errors.Is(err, influxstore.ErrNotSetUp) || !errors.Is(countErr, influxstore.ErrNotSetUp) {
			t.Errorf("before Setup: got %v and %v", err, countErr)
		}
		var wg sync.WaitGroup
		for range 8 {
			wg.Go(func() {
				if err := store.Setup(t.Context()); err != nil {
					t.Error(err)
				}
			})
		}
		wg.Wait()

		cfg.Policy.Retention = 100 * time.Hour
		longer, old := must.Get(influxstore.New(server, cfg)), rolling.Event{Time: time.Now().Add(-99 * time.Hour)}
		if err := longer.Add(t.Context(), home, old); !errors.Is(err, rolling.ErrInvalidConfig) {
			t.Errorf("an event beyond the server's policy: got %v", err)
		}
		if got, err := longer.Count(t.Context(), home, 100*time.Hour); !errors.Is(err, rolling.ErrWindow) {
			t.Errorf("a window beyond the server's policy: got %v, %v", got, err)
		}
		if err := errors.Join(longer.Setup(t.Context()), store.Setup(t.Context())); err != nil {
			t.Fatal(err)
		}
		storetest.Add(t, longer, home, old)
		storetest.Expect(t, longer, home, 100*time.Hour, 1)

		cfg.Name = "other"
		other := must.Get(influxstore.New(server, cfg))
		_, countErr = other.Count(t.Context(), home, time.Hour)
		if err := other.Add(t.Context(), home, rolling.Event{}); !errors.Is(err, influxstore.ErrNotSetUp) || !errors.Is(countErr, influxstore.ErrNotSetUp) {
			t.Errorf("without its retention policy: got %v and %v", err, countErr)
		}
		storetest.Expect(t, setUp(t, server, cfg), home, 100*time.Hour, 0)
	})

	t.Run("TooManySeries", func(t *testing.T) {
		store := setUp(t, server, influxstore.Config{Database: "crowded"})
		var err error
		for n := 0; err == nil && n < 30; n++ {
			err = store.Add(t.Context(), scope.MustNew("", "", fmt.Sprint(n)), storetest.Events(0, 1000, time.Time{})...)
		}
		if !errors.Is(err, rolling.ErrFull) {
			t.Errorf("got %v", err)
		}
		storetest.Expect(t, store, scope.MustNew("", "", "0"), time.Hour, 1000)
	})
}

func TestExample(t *testing.T) {
	t.Setenv("INFLUX_URL", startServer(t, false))
	if got := storetest.Printed(t, Example); got != "1 (near-exact) <nil>\n" {
		t.Errorf("printed %q", got)
	}
}

func TestServerLimits(t *testing.T) {
	pgtest.Full(t)
	t.Parallel()
	limits := strings.NewReplacer("[coordinator]", "[coordinator]\nmax-select-series = 300", "[http]", "[http]\nmax-body-size = 50000")
	store := setUp(t, startWith(t, limits.Replace(serverConfig), false), influxstore.Config{})
	now := time.Now()
	for _, s := range []scope.Scope{home, scope.MustNew("", "other", "")} {
		storetest.Add(t, store, s, storetest.Events(0, 2000, now)...)
		storetest.Expect(t, store, s, time.Hour, 2000)
	}
	if got, err := store.Count(t.Context(), home.Global(), time.Hour); err == nil || !strings.Contains(err.Error(), "raise that limit") {
		t.Errorf("a count of too many series: got %v, %v", got, err)
	}
}

func TestPassword(t *testing.T) {
	pgtest.Full(t)
	t.Parallel()
	server := startServer(t, true)
	query(t, server, "CREATE USER ada WITH PASSWORD 'right-secret' WITH ALL PRIVILEGES")
	store := setUp(t, server, influxstore.Config{Username: "ada", Password: "right-secret"})
	storetest.Add(t, store, home, rolling.Event{})
	storetest.Expect(t, store, home, time.Hour, 1)

	query(t, strings.Replace(server, "//", "//ada:right-secret@", 1), "CREATE USER bob WITH PASSWORD 'reader'; GRANT READ ON pgsnow TO bob")
	storetest.Expect(t, must.Get(influxstore.New(server, influxstore.Config{Username: "bob", Password: "reader"})), home, time.Hour, 1)

	wrong := must.Get(influxstore.New(strings.Replace(server, "//", "//ada:wrong-secret@", 1), influxstore.Config{}))
	if err := wrong.Add(t.Context(), home, rolling.Event{}); err == nil || !strings.Contains(err.Error(), "401") || strings.Contains(err.Error(), "secret") {
		t.Errorf("a wrong password: got %v", err)
	}
}

func TestNotInfluxDB(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		if strings.HasPrefix(r.URL.Path, "/silent/") {
			<-r.Context().Done()
		}
		fmt.Fprint(w, "<html>Welcome</html>")
	}))
	defer server.Close()

	store := must.Get(influxstore.New(server.URL, influxstore.Config{}))
	_, countErr := store.Count(t.Context(), home, time.Hour)
	for _, err := range []error{countErr, store.Add(t.Context(), home, rolling.Event{}), store.Setup(t.Context())} {
		if err == nil || !strings.Contains(err.Error(), "check the URL") {
			t.Errorf("a web page: got %v", err)
		}
	}
	silent := must.Get(influxstore.New(server.URL+"/silent", influxstore.Config{Timeout: 50 * time.Millisecond}))
	if err := silent.Add(t.Context(), home, rolling.Event{}); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("no reply: got %v", err)
	}

	for _, cfg := range []influxstore.Config{{Name: "a b"}, {Database: "a\nb"}, {Timeout: -1}} {
		if _, err := influxstore.New(server.URL, cfg); !errors.Is(err, rolling.ErrInvalidConfig) {
			t.Errorf("%+v: got %v", cfg, err)
		}
	}
	for _, bad := range []string{"", strings.TrimPrefix(server.URL, "http://"), "http://ada:secret@%"} {
		if _, err := influxstore.New(bad, influxstore.Config{}); !errors.Is(err, rolling.ErrInvalidConfig) || strings.Contains(err.Error(), "secret") {
			t.Errorf("URL %q: got %v", bad, err)
		}
	}
	late := must.Get(influxstore.New(server.URL, influxstore.Config{Policy: rolling.Policy{Now: func() time.Time { return time.Now().AddDate(300, 0, 0) }}}))
	if err := late.Add(t.Context(), home, rolling.Event{}); !errors.Is(err, rolling.ErrInvalidConfig) {
		t.Errorf("a clock beyond InfluxDB's range: got %v", err)
	}
}

// These stand-ins send the headers that InfluxData documents, and accept everything else.
func TestLaterVersionsAreRefused(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ path, header, value, want string }{
		{"/ping", "X-Influxdb-Version", "v2.7.11", "is InfluxDB 2"},
		{"/query", "X-Influxdb-Version", "2.1.1", "is InfluxDB 2"}, // behind a proxy that answers pings
		{"/ping", "X-Influxdb-Version", "3.8.0", "is InfluxDB 3"},
		{"/ping", "X-Influxdb-Build", "Cloud", "is InfluxDB Cloud"},
		{"/ping", "X-Influxdb-Version", "v1.11.8", ""},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == c.path {
				w.Header().Set(c.header, c.value)
			}
			if r.URL.Path != "/query" {
				w.WriteHeader(http.StatusNoContent)
				return
			}
			fmt.Fprint(w, `{"results":[{}]}`)
		}))
		defer server.Close()
		store := must.Get(influxstore.New(server.URL, influxstore.Config{}))
		if c.want == "" {
			must.OK(t, store.Setup(t.Context()))
			continue
		}
		_, countErr := store.Count(t.Context(), home, time.Hour)
		errs := []error{countErr, store.Setup(t.Context())}
		if c.path == "/ping" {
			errs = append(errs, store.Add(t.Context(), home, rolling.Event{}))
		}
		for _, err := range errs {
			if !errors.Is(err, rolling.ErrInvalidConfig) || !strings.Contains(err.Error(), c.want) {
				t.Errorf("%s: got %v", c.value, err)
			}
		}
	}
}
