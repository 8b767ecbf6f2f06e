//go:build unix

package main

import (
	"bufio"
	"io"
	"net"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/pgsnow/pgsnow/internal/test/pgtest"
)

func userObjects(t *testing.T, url string) string {
	t.Helper()
	return pgtest.Value[string](t, pgtest.Connect(t, url), "SELECT string_agg(nspname, ' ' ORDER BY nspname) FROM pg_namespace WHERE nspname !~ '^(pg_|inf)'")
}

func TestDemoOnAGivenDatabase(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	cli(t, "", "demo", "--database-url", url).expect(t, 0, "Read back 80000 rows")
	if left := userObjects(t, url); left != "public" {
		t.Errorf("schemas after the demo: %s", left)
	}
}

func TestDemoCleansUp(t *testing.T) {
	t.Parallel()
	for _, interrupt := range []bool{false, true} {
		bystander := pgtest.URL(t)
		temp, err := os.MkdirTemp("", "demo")
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = os.RemoveAll(temp) })
		if err := os.Chmod(temp, 0o755); err != nil { // as root, the server runs as another user
			t.Fatal(err)
		}
		cmd := exec.CommandContext(t.Context(), os.Args[0], "demo")
		cmd.Env = append(os.Environ(), asCommand+"=1", "DATABASE_URL="+bystander, "TMPDIR="+temp)
		cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
		var stderr strings.Builder
		cmd.Stderr = &stderr
		pipe, err := cmd.StdoutPipe()
		if err != nil {
			t.Fatal(err)
		}
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		stdout := bufio.NewReader(pipe)
		first, _ := stdout.ReadString('\n')
		if interrupt { // a terminal sends Ctrl-C to the whole group
			if err := syscall.Kill(-cmd.Process.Pid, syscall.SIGINT); err != nil {
				t.Fatal(err)
			}
		}
		rest, _ := io.ReadAll(stdout)
		err = cmd.Wait()
		if !strings.HasPrefix(first, "1. Migrated") || !interrupt && (err != nil || !strings.Contains(string(rest), "sequence")) {
			t.Fatalf("%v\n%s%s%s", err, first, rest, &stderr)
		}

		address := regexp.MustCompile(`127\.0\.0\.1:\d+`).FindString(stderr.String())
		if conn, err := net.Dial("tcp", address); address == "" || err == nil {
			t.Errorf("interrupted %v: the server at %q is still there (%v)", interrupt, address, conn)
		}
		if left, err := os.ReadDir(temp); err != nil || len(left) > 0 {
			t.Errorf("interrupted %v: left %v (%v)", interrupt, left, err)
		}
		if left := userObjects(t, bystander); left != "public" {
			t.Errorf("the demo touched DATABASE_URL: %s", left)
		}
	}
}
