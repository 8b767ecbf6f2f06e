package pgsnowtest

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/moby/moby/client"
	"github.com/testcontainers/testcontainers-go"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/idprovider"
	"github.com/pgsnow/pgsnow/internal/pg"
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
	if _, err := pgx.Connect(t.Context(), d.URL); pg.State(err) != "3D000" {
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

// TestChild is a user's test. Run as a child, it names its container and waits.
func TestChild(t *testing.T) {
	New(t, Config{}).IDs.MustNext()
	if os.Getenv(childVariable) != "" {
		srv, _ := sharedServer()
		fmt.Println("container", srv.containerID)
		_, _ = io.Copy(io.Discard, os.Stdin)
	}
}

func child(t *testing.T, env ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestChild$", "-test.v")
	cmd.Env = append(append(os.Environ(), childVariable+"=1", "TESTCONTAINERS_RYUK_DISABLED=true"), env...)
	return cmd
}

// The child has no TestMain and no Ryuk, and gets no chance to clean up.
func TestTheContainerGoesWithItsProcess(t *testing.T) {
	t.Parallel()
	New(t, Config{})
	cmd := child(t)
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

func TestWithoutAnEngine(t *testing.T) {
	t.Parallel()
	for noSkip, want := range map[string]string{"": "--- SKIP", "1": "--- FAIL"} {
		// It passes for an engine at first, so that testcontainers looks no further, and then fails.
		var calls atomic.Int32
		engine := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if strings.HasSuffix(r.URL.Path, "/info") && calls.Add(1) > 1 {
				w.WriteHeader(http.StatusInternalServerError)
			}
			fmt.Fprint(w, "{}")
		}))
		out, _ := child(t, "PGSNOW_TEST_NO_SKIP="+noSkip, "DOCKER_HOST=tcp://"+engine.Listener.Addr().String(),
			"HOME="+t.TempDir(), "USERPROFILE="+t.TempDir()).CombinedOutput()
		engine.Close()
		if !strings.Contains(string(out), want) || !strings.Contains(string(out), "start Docker") {
			t.Errorf("PGSNOW_TEST_NO_SKIP=%s: want %s and the reason, got %q", noSkip, want, out)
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

func TestAFailedMigrationFailsTheTest(t *testing.T) {
	t.Parallel()
	New(t, Config{})
	r := &recorder{TB: t}
	var wg sync.WaitGroup
	wg.Go(func() { New(r, Config{Migrate: execute("SELECT pgsnow.next_id()")}) })
	wg.Wait()
	for _, want := range []string{"fatal: pgsnowtest: Config.Migrate", `"pgsnow" does not exist`, "call migrations.Up"} {
		if !strings.Contains(r.said.String(), want) {
			t.Errorf("%q is missing from %q", want, &r.said)
		}
	}
}

// BenchmarkNew measures a call after the first, with its clean-up.
func BenchmarkNew(b *testing.B) {
	New(b, Config{})
	for b.Loop() {
		s := &scoped{TB: b}
		New(s, Config{})
		for _, f := range slices.Backward(s.cleanups) {
			f()
		}
	}
}

// scoped collects clean-ups for its owner to run.
type scoped struct {
	testing.TB
	cleanups []func()
}

func (s *scoped) Cleanup(f func()) { s.cleanups = append(s.cleanups, f) }
