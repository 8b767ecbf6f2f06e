//go:build unix

package localpg

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/pgsnow/pgsnow/internal/test/must"
)

const childVariable = "PGSNOW_TEST_CHILD"

func TestMain(m *testing.M) {
	if mode := os.Getenv(childVariable); mode != "" {
		child(mode)
		return
	}
	ClearEnv()
	os.Exit(m.Run())
}

// child starts a server, says so, and panics when its input ends.
func child(mode string) {
	ctx, places := context.Background(), UsualPlaces()
	if mode != "plain" {
		var stop context.CancelFunc
		ctx, stop = signal.NotifyContext(ctx, os.Interrupt)
		defer stop()
	}
	if mode == "download" {
		places = nil
	}
	if _, err := start(ctx, Options{Settings: map[string]string{"fsync": "off"}}, places); err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println("ready")
	_, _ = io.Copy(io.Discard, os.Stdin)
	panic("on purpose")
}

// owner is a child process in a process group of its own, as a shell would start it.
type owner struct {
	*exec.Cmd
	tmp    string
	stdin  io.Closer
	stdout *bufio.Reader
}

// openTempDir returns a folder that any user can enter.
func openTempDir(t *testing.T) string {
	t.Helper()
	dir, err := os.MkdirTemp(serverAccount().tempDir(), "localpg-test-")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	if err := os.Chmod(dir, 0o755); err != nil {
		t.Fatal(err)
	}
	return dir
}

func startOwner(t *testing.T, mode string, env ...string) *owner {
	t.Helper()
	o := &owner{Cmd: exec.CommandContext(t.Context(), os.Args[0]), tmp: openTempDir(t)}
	o.Env = append(append(os.Environ(), env...), childVariable+"="+mode, "TMPDIR="+o.tmp)
	o.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	stdin, stdinErr := o.StdinPipe()
	stdout, stdoutErr := o.StdoutPipe()
	if err := errors.Join(stdinErr, stdoutErr, o.Start()); err != nil {
		t.Fatal(err)
	}
	o.stdin, o.stdout = stdin, bufio.NewReader(stdout)
	return o
}

func (o *owner) signal(t *testing.T, s syscall.Signal) {
	t.Helper()
	if err := syscall.Kill(-o.Process.Pid, s); err != nil {
		t.Fatal(err)
	}
}

func (o *owner) expectLine(t *testing.T, want string) {
	t.Helper()
	if line, _ := o.stdout.ReadString('\n'); !strings.Contains(line, want) {
		t.Fatalf("the child said %q, want %q", line, want)
	}
}

// traces lists the files in dir and the processes whose arguments mention it.
func traces(t *testing.T, dir string) []string {
	t.Helper()
	found, _ := filepath.Glob(filepath.Join(dir, "*"))
	out, err := exec.Command("/bin/ps", "-A", "-ww", "-o", "args=").Output()
	if err != nil {
		missing(t, fmt.Errorf("ps: %w", err))
	}
	for line := range strings.Lines(string(out)) {
		if strings.Contains(line, dir) {
			found = append(found, line)
		}
	}
	return found
}

func (o *owner) expectNoTrace(t *testing.T) {
	t.Helper()
	_ = o.Wait()
	must.Eventually(t, "the files and processes to go", func() bool { return len(traces(t, o.tmp)) == 0 })
}

func TestNothingOutlivesTheOwner(t *testing.T) {
	fullTier(t)
	installed(t)
	t.Parallel()
	for name, end := range map[string]func(*testing.T, *owner){
		"Ctrl-C":  func(t *testing.T, o *owner) { o.signal(t, syscall.SIGINT) },
		"SIGKILL": func(t *testing.T, o *owner) { o.signal(t, syscall.SIGKILL) },
		"panic":   func(_ *testing.T, o *owner) { _ = o.stdin.Close() },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			o := startOwner(t, "plain")
			o.expectLine(t, "ready")
			if found := traces(t, o.tmp); len(found) < 3 {
				t.Fatalf("want a folder, a watchdog and a server; found %q", found)
			}
			end(t, o)
			o.expectNoTrace(t)
		})
	}
}

func TestNothingOutlivesAnInterruptedStart(t *testing.T) {
	fullTier(t)
	installed(t)
	t.Parallel()
	for mode, s := range map[string]syscall.Signal{"plain": syscall.SIGKILL, "handles Ctrl-C": syscall.SIGINT} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			o := startOwner(t, mode)
			must.Eventually(t, "initdb", func() bool {
				begun, _ := filepath.Glob(filepath.Join(o.tmp, "*", "data", "PG_VERSION"))
				return len(begun) > 0
			})
			o.signal(t, s)
			if s == syscall.SIGINT {
				// On a loaded machine start-up may win the race with the signal.
				if line, _ := o.stdout.ReadString('\n'); line != "ready\n" && !strings.Contains(line, context.Canceled.Error()) {
					t.Errorf("the child said %q", line)
				}
				_ = o.stdin.Close()
			}
			o.expectNoTrace(t)
		})
	}
}

func TestFailedStartSaysWhyAndLeavesNothing(t *testing.T) {
	installed(t)
	tmp := openTempDir(t)
	t.Setenv("TMPDIR", tmp)
	_, err := Start(t.Context(), Options{Settings: map[string]string{"no_such_setting": "1"}})
	if err == nil || !strings.Contains(err.Error(), "no_such_setting") {
		t.Errorf("error = %v, want the server's complaint", err)
	}
	if found := traces(t, tmp); len(found) > 0 {
		t.Errorf("left behind: %q", found)
	}
}

func TestSandboxInPrivateTempDir(t *testing.T) {
	tmp := filepath.Join(t.TempDir(), "it's private")
	if err := os.Mkdir(tmp, 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("TMPDIR", tmp)
	box, err := NewSandbox()
	if err != nil {
		t.Fatal(err)
	}
	defer box.Close()
	path, err := box.WriteFile("file", nil)
	if err == nil {
		err = box.run(t.Context(), "/bin/sh", "-ec", `cat "$0"; test "$(id -u)" != 0`, path)
	}
	if err != nil {
		t.Error(err)
	}
}

func TestFindTakesTheNewestSupportedServer(t *testing.T) {
	root := t.TempDir()
	for version, programs := range map[string]string{
		"9.6.24": "postgres initdb pg_ctl", "14.9": "postgres initdb pg_ctl", "15.1": "postgres initdb pg_ctl",
		"17beta1": "postgres initdb pg_ctl", "18.0": "postgres",
	} {
		dir := filepath.Join(root, version)
		err := os.Mkdir(dir, 0o755)
		for program := range strings.FieldsSeq(programs) {
			script := "#!/bin/sh\necho 'postgres (PostgreSQL) " + version + "'\n"
			err = errors.Join(err, os.WriteFile(filepath.Join(dir, program), []byte(script), 0o755))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	for _, c := range []struct {
		variable, path, places string
		major                  int
		err                    error
	}{
		{places: "*", major: 17},
		{path: "15.1", places: "*", major: 15},
		{path: "14.9", places: "*", major: 17},
		{path: "14.9", places: "9*", err: ErrNotInstalled},
		{variable: filepath.Join(root, "15.1"), path: "17beta1", places: "*", major: 15},
		{variable: filepath.Join(root, "14.9"), places: "*", err: ErrBinaries},
	} {
		t.Setenv(Variable, c.variable)
		t.Setenv("PATH", filepath.Join(root, c.path))
		if bin, err := FindIn(t.Context(), []string{filepath.Join(root, c.places)}); bin.Major != c.major || !errors.Is(err, c.err) {
			t.Errorf("%+v: found %+v, %v", c, bin, err)
		}
	}
}
