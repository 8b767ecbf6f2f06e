package pgimage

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
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"
	"github.com/testcontainers/testcontainers-go"
	tcexec "github.com/testcontainers/testcontainers-go/exec"
	"github.com/testcontainers/testcontainers-go/modules/postgres"
	"github.com/testcontainers/testcontainers-go/wait"

	"github.com/pgsnow/pgsnow/internal/test/pgtest"
)

const childVariable = "PGSNOW_TEST_CHILD"

func TestMain(m *testing.M) {
	if os.Getenv(childVariable) == "" {
		os.Exit(pgtest.Main(m))
	}
	// As a child: start a container, name it, and wait to be killed.
	ctr, err := Run(context.Background())
	if err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
	fmt.Println(ctr.GetContainerID())
	_, _ = io.Copy(io.Discard, os.Stdin)
}

func needEngine(t *testing.T) *engine {
	t.Helper()
	pgtest.NotShort(t)
	if err := Prepare(); err != nil {
		pgtest.Missing(t, err.Error())
	}
	e, err := connect(t.Context(), "")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = e.Close() })
	return e
}

func run(t *testing.T, opts ...testcontainers.ContainerCustomizer) (ctr *postgres.PostgresContainer, url string) {
	t.Helper()
	ctr, err := Run(t.Context(), opts...)
	if err != nil {
		t.Fatal(err)
	}
	testcontainers.CleanupContainer(t, ctr)
	return ctr, ctr.MustConnectionString(t.Context(), "sslmode=disable")
}

func shell(t *testing.T, ctr *postgres.PostgresContainer, script string) {
	t.Helper()
	code, output, err := ctr.Exec(t.Context(), []string{"sh", "-ec", script}, tcexec.Multiplexed(), tcexec.WithUser("postgres"))
	if err != nil {
		t.Fatal(err)
	}
	if text, _ := io.ReadAll(output); code != 0 {
		t.Errorf("%s: exit status %d\n%s", script, code, text)
	}
}

func TestRun(t *testing.T) {
	pgtest.Full(t)
	e := needEngine(t)
	t.Parallel()
	script := filepath.Join(t.TempDir(), "init.sql")
	if err := os.WriteFile(script, []byte("CREATE TABLE t AS SELECT current_setting('pgsnow.note') AS note"), 0o644); err != nil {
		t.Fatal(err)
	}
	ctr, url := run(t, postgres.WithUsername("Ann"), postgres.WithDatabase(`my-db`), postgres.WithInitScripts(script),
		testcontainers.WithCmdArgs("-c", "pgsnow.note=it's $HOME"),
		// postgres.BasicWaitStrategies, without its limit of one minute.
		testcontainers.WithAdditionalWaitStrategyAndDeadline(patience,
			wait.ForLog("database system is ready to accept connections").WithOccurrence(2), wait.ForListeningPort("5432/tcp")))

	pool := pgtest.Connect(t, url)
	got := pgtest.Value[string](t, pool, "SELECT concat_ws('|', current_user, current_database(), note) FROM t")
	if want := "Ann|my-db|it's $HOME"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	pgtest.Exec(t, pool, "SET timezone = 'Asia/Kolkata'; DO $$ BEGIN END $$")

	if e.local {
		inspected, err := ctr.Inspect(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		for port, bindings := range inspected.NetworkSettings.Ports {
			if len(bindings) != 1 || !bindings[0].HostIP.IsLoopback() {
				t.Errorf("port %s is published on %v, want loopback only", port, bindings)
			}
		}
	}
	shell(t, ctr, `cd /tmp; mkdir d; touch d/a; cp d/a d/b; mv d/b d/c; chmod 600 d/c; chown postgres d/c; cat d/c
		env test -f d/c; sleep 0; kill -0 1; rm -r d
		pg_dump -U Ann -Fc -f dump my-db; pg_restore -U Ann -d postgres dump; psql -U Ann -c 'TABLE t' postgres
		pg_ctl status; pg_basebackup --version`)
}

func TestFaketimeMovesTheServersClock(t *testing.T) {
	pgtest.Full(t)
	needEngine(t)
	t.Parallel()
	ctr, url := run(t, testcontainers.WithEnv(map[string]string{"LD_PRELOAD": Faketime, "FAKETIME": "-8h"}))
	if code, _, err := ctr.Exec(t.Context(), []string{"test", "-f", Faketime}); err == nil && code != 0 {
		pgtest.Missing(t, "the image has no libfaketime")
	}
	lag := time.Since(pgtest.Value[time.Time](t, pgtest.Connect(t, url), "SELECT now()"))
	if lag.Round(time.Hour) != 8*time.Hour {
		t.Errorf("the server's clock is %v behind, want 8h", lag)
	}
}

func TestFailedStartSaysWhyAndLeavesNothing(t *testing.T) {
	pgtest.Full(t)
	e := needEngine(t)
	t.Parallel()
	mark := fmt.Sprint(os.Getpid(), time.Now().UnixNano())
	_, err := Run(t.Context(), postgres.WithPassword(""), testcontainers.WithLabels(map[string]string{"mark": mark}))
	if err == nil || !strings.Contains(err.Error(), "POSTGRES_PASSWORD") {
		t.Errorf("error = %v, want the container's complaint", err)
	}
	left, err := e.ContainerList(t.Context(), client.ContainerListOptions{All: true, Filters: client.Filters{}.Add("label", "mark="+mark)})
	if err != nil || len(left.Items) > 0 {
		t.Errorf("containers left: %d, %v", len(left.Items), err)
	}
}

func TestOnlyOrphansAreRemoved(t *testing.T) {
	pgtest.Full(t)
	e := needEngine(t)
	t.Parallel()
	child := exec.CommandContext(t.Context(), os.Args[0])
	child.Env = append(os.Environ(), childVariable+"=1", ryukVariable+"=true")
	_, stdinErr := child.StdinPipe()
	stdout, stdoutErr := child.StdoutPipe()
	if err := errors.Join(stdinErr, stdoutErr, child.Start()); err != nil {
		t.Fatal(err)
	}
	line, _ := bufio.NewReader(stdout).ReadString('\n')
	id := strings.TrimSpace(line)
	inspected, err := e.ContainerInspect(t.Context(), id, client.ContainerInspectOptions{})
	if err != nil {
		t.Fatalf("the child said %q: %v", line, err)
	}
	exists := func(id string) bool {
		_, err := e.ContainerInspect(t.Context(), id, client.ContainerInspectOptions{})
		return err == nil
	}
	foreign, err := e.ContainerCreate(t.Context(), client.ContainerCreateOptions{Config: &container.Config{
		Image:  inspected.Container.Image,
		Labels: map[string]string{machineLabel: "another", processLabel: fmt.Sprint(child.Process.Pid)},
	}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_, _ = e.ContainerRemove(context.Background(), foreign.ID, client.ContainerRemoveOptions{RemoveVolumes: true})
	})

	e.removeOrphans(t.Context())
	if !exists(id) {
		t.Error("a live process's container was removed")
	}
	_ = child.Process.Kill()
	_ = child.Wait()
	// Another process's Run may be in the middle of removing it.
	for deadline := time.Now().Add(2 * time.Minute); exists(id); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("a dead process's container stays")
		}
		e.removeOrphans(t.Context())
	}
	if !exists(foreign.ID) {
		t.Error("another machine's container was removed")
	}
}

func TestNamedImageComesFirst(t *testing.T) {
	needEngine(t)
	t.Setenv(imageVariable, "mine:1")
	if image, err := Resolve(t.Context()); image != "mine:1" || err != nil {
		t.Errorf("Resolve = %q, %v", image, err)
	}
}

func TestOfficialImageWhereNoneCanBeBuilt(t *testing.T) {
	needEngine(t)
	t.Setenv(imageVariable, "")
	t.Setenv("PATH", t.TempDir())
	if image, err := Resolve(t.Context()); image != officialImage || err != nil {
		t.Errorf("Resolve = %q, %v", image, err)
	}
}

func TestNoEngine(t *testing.T) {
	// An engine that passes for one at first, so that testcontainers looks no further, then fails.
	var calls atomic.Int32
	broken := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/info") && calls.Add(1) > 2 { // our own check asks first
			w.WriteHeader(http.StatusInternalServerError)
		}
		fmt.Fprint(w, "{}")
	}))
	defer broken.Close()
	child := exec.CommandContext(t.Context(), os.Args[0])
	child.Env = append(os.Environ(), childVariable+"=1", ryukVariable+"=true", "DOCKER_HOST=tcp://"+broken.Listener.Addr().String(),
		"HOME="+t.TempDir(), "USERPROFILE="+t.TempDir())
	out, _ := child.CombinedOutput()
	if !strings.HasPrefix(string(out), ErrNoEngine.Error()) {
		t.Errorf("the child said %q, want %q", out, ErrNoEngine)
	}
}
