package pgsnowtest

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/moby/moby/client"
	"github.com/testcontainers/testcontainers-go"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/idprovider"
	"github.com/pgsnow/pgsnow/internal/pg"
	"github.com/pgsnow/pgsnow/internal/pgimage"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
	"github.com/pgsnow/pgsnow/migrations"
	"github.com/pgsnow/pgsnow/snowflake"
)

func TestParallelTestsShareNothingAndMeetNoFence(t *testing.T) {
	t.Parallel()
	for i := range 6 {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			t.Parallel()
			d := New(t, Config{})
			if _, err := d.Pool.Exec(t.Context(), "CREATE TABLE mine ()"); err != nil {
				t.Error(err)
			}
			if _, err := d.IDs.Next(t.Context()); err != nil {
				t.Error(err)
			}
			space, err := db.ReadSpace(t.Context(), d.Pool, "")
			if err != nil || !space.Fence.IsZero() {
				t.Errorf("fence %v, %v; want none", space.Fence, err)
			}
		})
	}
}

func TestMigrateMayInstallTheSpace(t *testing.T) {
	t.Parallel()
	layout, err := snowflake.ParseLayout("javascript")
	if err != nil {
		t.Fatal(err)
	}
	script, _, err := migrations.Script(migrations.Config{Schema: "web", Layout: layout})
	if err != nil {
		t.Fatal(err)
	}
	d := New(t, Config{Migrate: execute(script), Provider: idprovider.Config{Schema: "web", Workers: 2}})
	if got, workers := d.IDs.Layout(), d.IDs.Stats().Workers; got != layout || len(workers) != 2 {
		t.Errorf("layout %v on workers %v, want %v on two", got, workers, layout)
	}
}

func TestEverythingEndsWithTheTest(t *testing.T) {
	t.Parallel()
	var d *Database
	t.Run("inner", func(t *testing.T) {
		d = New(t, Config{Migrate: execute("CREATE TABLE t (id bigint)")})
		// A connection of the test's own does not keep the database.
		if _, err := pgx.Connect(t.Context(), d.URL); err != nil {
			t.Error(err)
		}
	})
	if d == nil {
		return // the inner test has skipped or failed
	}
	if _, err := d.IDs.Next(t.Context()); !errors.Is(err, idprovider.ErrClosed) {
		t.Errorf("Next: %v, want ErrClosed", err)
	}
	if _, err := pgx.Connect(t.Context(), d.URL); pg.State(err) != pgerrcode.InvalidCatalogName {
		t.Errorf("Connect: %v, want no such database", err)
	}
}

func execute(sql string) func(context.Context, *pgxpool.Pool) error {
	return func(ctx context.Context, pool *pgxpool.Pool) error {
		_, err := pool.Exec(ctx, sql)
		return err
	}
}

const childVariable = "PGSNOW_TEST_CHILD"

func TestMain(m *testing.M) {
	if flag.Parse(); testing.Short() {
		return // every test here needs a server
	}
	if os.Getenv(childVariable) == "" {
		_ = os.Unsetenv(serverVariable) // the tests say which server they want
		// New skips without an engine, but rightly fails where an engine cannot get the image.
		if err := pgimage.Prepare(); errors.Is(err, pgimage.ErrNoImage) && os.Getenv("PGSNOW_TEST_NO_SKIP") != "1" {
			fmt.Println("skipped:", err)
			return
		}
	}
	os.Exit(pgtest.Main(m))
}

// TestChild is a user's test. Run as a child, it names its container and waits.
func TestChild(t *testing.T) {
	cfg := Config{Image: os.Getenv(childVariable + "_IMAGE"), Template: "child", Role: os.Getenv(childVariable + "_ROLE")}
	cfg.Migrate = execute(cmp.Or(os.Getenv(childVariable+"_SQL"), "SELECT"))
	New(t, cfg).IDs.MustNext()
	if os.Getenv(childVariable) != "" {
		srv, _ := serverFor(cfg)
		fmt.Println("container", srv.containerID)
		_, _ = io.Copy(io.Discard, os.Stdin)
	}
}

func child(t *testing.T, env ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestChild$", "-test.v")
	cmd.Env = append(append(os.Environ(), childVariable+"=1", "TESTCONTAINERS_RYUK_DISABLED=true"), env...)
	return cmd
}

// noRegistry returns the name of an image that can only be pulled from a local
// stand-in for a registry, and fails the test if that is tried.
func noRegistry(t *testing.T) (image string) {
	registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("an image was pulled: %s", r.URL)
		http.NotFound(w, r)
	}))
	t.Cleanup(registry.Close)
	return registry.Listener.Addr().String() + "/postgres:none"
}

// The child has no Ryuk, and gets no chance to clean up. Its config names the
// image, which outranks the variable.
func TestTheContainerGoesWithItsProcess(t *testing.T) {
	pgtest.Full(t)
	t.Parallel()
	New(t, Config{})
	image, err := pgimage.Resolve(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	cmd := child(t, childVariable+"_IMAGE="+image, "PGSNOW_TEST_IMAGE="+noRegistry(t))
	if _, err := cmd.StdinPipe(); err != nil {
		t.Fatal(err)
	}
	out, err := cmd.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	var id, said string
	for lines := bufio.NewScanner(out); id == "" && lines.Scan(); {
		said += lines.Text() + "\n"
		if rest, ok := strings.CutPrefix(lines.Text(), "container "); ok {
			id = rest
		}
	}
	engine, err := testcontainers.NewDockerClientWithOpts(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer engine.Close()
	exists := func() bool {
		list, err := engine.ContainerList(t.Context(), client.ContainerListOptions{All: true, Filters: client.Filters{}.Add("id", id)})
		if err != nil {
			t.Fatal(err)
		}
		return len(list.Items) > 0
	}
	if id == "" || !exists() {
		t.Fatalf("the child has no container:\n%s", said)
	}

	if err := cmd.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	// Until it is waited for, the child still counts as alive for other processes' sweeps.
	defer func() { _ = cmd.Wait() }()
	for deadline := time.Now().Add(patience); exists(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("container %s outlived its process", id)
		}
	}
}

// deadEngine returns a DOCKER_HOST at which nothing listens.
func deadEngine(t *testing.T) string { return "unix://" + filepath.Join(t.TempDir(), "no.sock") }

func TestAnEngineThatDoesNotAnswerIsNamed(t *testing.T) {
	t.Parallel()
	broken := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusInternalServerError)
	}))
	defer broken.Close()
	for _, host := range []string{deadEngine(t), "tcp://" + broken.Listener.Addr().String(), "nonsense"} {
		for noSkip, want := range map[string]string{"": "--- SKIP", "1": "--- FAIL"} {
			out, _ := child(t, "PGSNOW_TEST_NO_SKIP="+noSkip, "DOCKER_HOST="+host, "PGSNOW_TEST_IMAGE="+noRegistry(t),
				"HOME="+t.TempDir(), "USERPROFILE="+t.TempDir()).CombinedOutput()
			if !strings.Contains(string(out), want) || !strings.Contains(string(out), fmt.Sprintf("DOCKER_HOST is %q", host)) {
				t.Errorf("PGSNOW_TEST_NO_SKIP=%s: want %s and the name of %s, got %q", noSkip, want, host, out)
			}
		}
	}
}

// recorder keeps what New says, and ends its goroutine on a failure as a test would.
type recorder struct {
	testing.TB
	said strings.Builder
}

func (r *recorder) Log(args ...any) { fmt.Fprintln(&r.said, args...) }

func (r *recorder) Fatalf(format string, args ...any) {
	fmt.Fprintf(&r.said, "fatal: "+format, args...)
	runtime.Goexit()
}

// wantFailure checks that New fails the test, and says each of the words.
func wantFailure(t *testing.T, cfg Config, words ...string) (said string) {
	t.Helper()
	r := &recorder{TB: t}
	var wg sync.WaitGroup
	wg.Go(func() { New(r, cfg) })
	wg.Wait()
	for _, want := range append(words, "fatal: pgsnowtest: ") {
		if !strings.Contains(r.said.String(), want) {
			t.Errorf("%q is missing from %q", want, &r.said)
		}
	}
	return r.said.String()
}

func TestAFailedMigrationFailsTheTest(t *testing.T) {
	t.Parallel()
	New(t, Config{})
	for _, template := range []string{"", "broken", "broken"} {
		wantFailure(t, Config{Migrate: execute("SELECT pgsnow.next_id()"), Template: template},
			"Config.Migrate", `"pgsnow" does not exist`, "call migrations.Up")
	}
	wantFailure(t, Config{Migrate: execute("GRANT USAGE ON SCHEMA public TO unlisted")}, "Config.Roles")
}

func TestWithSynctest(t *testing.T) {
	t.Parallel()
	cfg := Config{ServerURL: pgtest.URL(t), Migrate: execute("CREATE TABLE t (id bigint)")}
	d := New(t, cfg)
	synctest.Test(t, func(t *testing.T) {
		wantFailure(t, cfg, "before synctest.Test")
		pool := pgtest.Connect(t, d.URL)
		time.Sleep(time.Hour)
		pgtest.Exec(t, pool, "INSERT INTO t VALUES ($1)", d.IDs.MustNext())
	})
	if !pgtest.Value[bool](t, d.Pool, "SELECT pgsnow.id_time(id) BETWEEN now() - interval '30 min' AND now() + interval '1 min' FROM t") {
		t.Error("the ID is not dated by the database's clock")
	}
}

// BenchmarkNew measures a call after the first, with its clean-up. It uses the
// server in PGSNOW_BENCH_SERVER_URL, or else a container.
func BenchmarkNew(b *testing.B) {
	hundredMigrations := func(ctx context.Context, pool *pgxpool.Pool) error {
		err := migrations.Up(ctx, pool, migrations.Config{Grant: []string{"bench_app"}})
		for i := 0; i < 100 && err == nil; i++ {
			_, err = pool.Exec(ctx, fmt.Sprintf("CREATE TABLE t%d (id bigint PRIMARY KEY DEFAULT pgsnow.next_id(), note text)", i))
		}
		return err
	}
	for _, c := range []struct {
		name string
		cfg  Config
	}{
		{"zero", Config{}},
		{"100-tables", Config{Migrate: hundredMigrations, Role: "bench_app"}},
		{"100-tables-template", Config{Migrate: hundredMigrations, Role: "bench_app", Template: "bench"}},
	} {
		b.Run(c.name, func(b *testing.B) {
			c.cfg.ServerURL = os.Getenv("PGSNOW_BENCH_SERVER_URL")
			New(b, c.cfg)
			for b.Loop() {
				s := &scoped{TB: b}
				New(s, c.cfg)
				for _, f := range slices.Backward(s.cleanups) {
					f()
				}
			}
		})
	}
}

// scoped collects clean-ups for its owner to run.
type scoped struct {
	testing.TB
	cleanups []func()
}

func (s *scoped) Cleanup(f func()) { s.cleanups = append(s.cleanups, f) }
