package pgtest_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/pgsnow/pgsnow/internal/test/pgtest"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

func TestEachDatabaseIsFresh(t *testing.T) {
	for i := range 4 {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			t.Parallel()
			pool := pgtest.Pool(t)
			pgtest.Exec(t, pool, "CREATE TABLE t (n int)")
			pgtest.Exec(t, pool, "INSERT INTO t VALUES ($1)", i)
			if got := pgtest.Value[[]int](t, pool, "SELECT array_agg(n) FROM t"); len(got) != 1 || got[0] != i {
				t.Errorf("rows = %v, want [%d]", got, i)
			}
		})
	}
}

func TestRoleHasNoRights(t *testing.T) {
	name, url := pgtest.Role(t, pgtest.URL(t))
	pool := pgtest.Connect(t, url)
	if got := pgtest.Value[string](t, pool, "SELECT current_user"); got != name {
		t.Errorf("connected as %s, want %s", got, name)
	}
	if _, err := pool.Exec(t.Context(), "CREATE SCHEMA s"); err == nil || !strings.Contains(err.Error(), "42501") {
		t.Errorf("CREATE SCHEMA: %v, want permission denied", err)
	}
}

func TestPgBouncerSharesServerConnections(t *testing.T) {
	pgtest.NeedPgBouncer(t)
	_, url := pgtest.Role(t, pgtest.URL(t))
	url = pgtest.PgBouncer(t, url) + "&default_query_exec_mode=exec"
	backends := map[int]bool{}
	for range 8 { // every client stays connected
		backends[pgtest.Value[int](t, pgtest.Connect(t, url), "SELECT pg_backend_pid()")] = true
	}
	if len(backends) > 5 {
		t.Errorf("8 clients used %d server connections, want at most 5", len(backends))
	}
}

func TestToolMatchesTheServer(t *testing.T) {
	out, err := exec.Command(pgtest.Tool(t, "pg_dump"), pgtest.URL(t)).CombinedOutput()
	if err != nil || !strings.Contains(string(out), "dump complete") {
		t.Errorf("pg_dump: %v\n%s", err, out)
	}
}

// verdict records how a helper ended a test.
type verdict struct {
	testing.TB
	ended chan string
}

func (v verdict) Skip(...any)           { v.ended <- "skipped"; runtime.Goexit() }
func (v verdict) Fatalf(string, ...any) { v.ended <- "failed"; runtime.Goexit() }

func TestMissingProgram(t *testing.T) {
	pgtest.NotShort(t)
	for noSkip, want := range map[string]string{"": "skipped", "1": "failed"} {
		t.Setenv("PGSNOW_TEST_NO_SKIP", noSkip)
		v := verdict{t, make(chan string)}
		go pgtest.Daemon(v, "pgsnow-no-such-program", nil)
		if got := <-v.ended; got != want {
			t.Errorf("with PGSNOW_TEST_NO_SKIP=%q the test %s, want %s", noSkip, got, want)
		}
	}
}

func ExampleNewDatabase() {
	ctx := context.Background()
	url, err := pgtest.NewDatabase(ctx)
	if err != nil {
		log.Panic(err)
	}
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		log.Panic(err)
	}
	defer conn.Close(ctx)
	var tables int
	err = conn.QueryRow(ctx, "SELECT count(*) FROM pg_stat_user_tables").Scan(&tables)
	fmt.Println(tables, err)
	// Output: 0 <nil>
}
