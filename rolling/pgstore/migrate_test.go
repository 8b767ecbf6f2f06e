package pgstore_test

import (
	"errors"
	"fmt"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pgsnow/pgsnow/internal/pg"
	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
	"github.com/pgsnow/pgsnow/rolling"
	"github.com/pgsnow/pgsnow/rolling/internal/storetest"
	"github.com/pgsnow/pgsnow/rolling/pgstore"
	"github.com/pgsnow/pgsnow/scope"
)

func TestUpAndDown(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	ctx, pool := t.Context(), pgtest.Connect(t, url)
	notInstalled := func() {
		t.Helper()
		for _, st := range both(pool, pgstore.Config{}) {
			_, countErr := st.Count(ctx, home, time.Hour)
			_, pruneErr := st.Prune(ctx)
			for _, err := range []error{countErr, pruneErr, st.Add(ctx, home, rolling.Event{})} {
				if !errors.Is(err, pgstore.ErrNotInstalled) {
					t.Errorf("%T: got %v", st, err)
				}
			}
		}
	}
	notInstalled()

	var wg sync.WaitGroup
	for range 8 {
		replica := pgtest.Connect(t, url+"&pool_max_conns=1")
		wg.Go(func() {
			if err := pgstore.Up(ctx, replica, pgstore.Config{}); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	for _, st := range both(pool, pgstore.Config{}) {
		storetest.Add(t, st, home, rolling.Event{})
		up(t, pool, pgstore.Config{})
		storetest.Expect(t, st, home, time.Hour, 1)
	}

	for range 2 {
		if err := pgstore.Down(ctx, pool, pgstore.Config{}); err != nil {
			t.Fatal(err)
		}
	}
	notInstalled()
	if pgtest.Value[bool](t, pool, "SELECT to_regnamespace('pgsnow_rolling') IS NOT NULL") {
		t.Error("Down left the schema")
	}
}

func TestDocumentedRightsSuffice(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	owner := pgtest.Connect(t, url)
	up(t, owner, pgstore.Config{})
	role, roleURL := pgtest.Role(t, url)
	pool := pgtest.Connect(t, roleURL)
	stores := both(pool, pgstore.Config{})
	if err := stores[0].Add(t.Context(), home, rolling.Event{}); !errors.Is(err, pg.ErrPermission) || !strings.Contains(err.Error(), "grant the role USAGE") {
		t.Errorf("with no rights: got %v", err)
	}
	pgtest.Exec(t, owner, fmt.Sprintf(documentedGrant, role))
	up(t, pool, pgstore.Config{})
	for _, st := range stores {
		storetest.Add(t, st, home, rolling.Event{})
		must.Get(st.Prune(t.Context()))
		storetest.Expect(t, st, home, time.Hour, 1)
	}
}

// restore returns the URL of a database that holds a dump.
func restore(t *testing.T, file string) string {
	t.Helper()
	url := pgtest.URL(t)
	psql := exec.CommandContext(t.Context(), pgtest.Tool(t, "psql"), "-X", "-v", "ON_ERROR_STOP=1", "-f", file, url)
	if out, err := psql.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return url
}

// Each dump was made by the release that brought its version, and must never be made again.
func TestStoredDumpsRestore(t *testing.T) {
	t.Parallel()
	for _, file := range []string{"version1.sql", "version2.sql"} {
		t.Run(file, func(t *testing.T) { checkDump(t, restore(t, "testdata/"+file), file != "version1.sql") })
	}
}

func checkDump(t *testing.T, url string, hasRetention bool) {
	end := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	pool, cfg := pgtest.Connect(t, url), pgstore.Config{Policy: rolling.Policy{Now: func() time.Time { return end }}}
	up(t, pool, cfg)

	east, west := scope.MustNew("shop", "East side", ""), scope.MustNew("shop", "west", "")
	for _, st := range both(pool, pgstore.Config{Policy: rolling.Policy{Retention: 48 * time.Hour, Now: cfg.Policy.Now}}) {
		if got := storetest.Count(t, st, east, 48*time.Hour); (got.Accuracy == rolling.Partial) != hasRetention {
			t.Errorf("two days, of which one was kept: got %v", got)
		}
	}
	for _, st := range both(pool, cfg) {
		known := func() {
			t.Helper()
			storetest.Expect(t, st, east, 24*time.Hour, 20)
			storetest.Expect(t, st, east, 5*time.Hour, 5)
			storetest.Expect(t, st, west, 24*time.Hour, 10)
			storetest.Expect(t, st, east.Global(), 24*time.Hour, 25)
		}
		known()
		// These are the events behind the dump. Each must meet its stored self.
		for n := range 20 {
			storetest.Add(t, st, east, rolling.Event{Key: storetest.Key(n), Time: end.Add(-time.Duration(n) * time.Hour)})
		}
		for n := range 5 {
			storetest.Add(t, st, west, rolling.Event{Key: storetest.Key(n)}, rolling.Event{Key: rolling.Text("user-" + strconv.Itoa(n))})
		}
		known()
	}
}
