package pgtest

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/pgsnow/pgsnow/internal/localpg"
)

// Tool returns the path of a PostgreSQL program, such as pg_dump, of the server's own version.
func Tool(t testing.TB, name string) string {
	t.Helper()
	NotShort(t)
	bin, err := localpg.Find(context.Background())
	if errors.Is(err, localpg.ErrNotInstalled) {
		Missing(t, err.Error())
	}
	if err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(bin.Path(name)); err != nil {
		Missing(t, name+" is not installed in "+bin.Dir)
	}
	return bin.Path(name)
}

// Daemon runs an installed server, such as redis-server, until the test ends, and returns its
// "127.0.0.1:port" once that accepts connections. The test skips if the program is not installed,
// and fails with the program's output if that ends before the test does.
//
// args returns the program's arguments, which must make it listen on that port of 127.0.0.1 and stay
// in the foreground. It may put files in box. A second port comes from localpg.FreePort. If the
// program fails to start, as when a port was just taken, args is called again.
func Daemon(t testing.TB, program string, args func(box *localpg.Sandbox, port int) []string) string {
	t.Helper()
	path := Program(t, program)
	box, err := localpg.NewSandbox()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := box.Close(); err != nil {
			t.Error(err)
		}
	})
	for attempt := 1; ; attempt++ {
		port, err := localpg.FreePort()
		if err != nil {
			t.Fatal(err)
		}
		process, err := box.Start(path, args(box, port)...)
		if err != nil {
			t.Fatal(err)
		}
		addr := net.JoinHostPort("127.0.0.1", strconv.Itoa(port))
		err = process.Await(context.Background(), func() bool {
			conn, err := net.DialTimeout("tcp", addr, time.Second)
			return err == nil && conn.Close() == nil
		})
		if err == nil {
			t.Cleanup(func() {
				if err := process.Ended(); err != nil {
					t.Error(err)
				}
			})
			return addr
		}
		if attempt == 3 || errors.Is(err, context.DeadlineExceeded) {
			t.Fatal(err)
		}
	}
}

// Program returns the path of a program on PATH, such as pgbouncer, and skips the test if there is
// none. A test calls it first for each program that it will start later.
func Program(t testing.TB, name string) string {
	t.Helper()
	NotShort(t)
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(t, name+" is not installed, or not on PATH")
	}
	return path
}

// bouncerConfig takes the server's host and port, and PgBouncer's port. It leaves prepared
// statements to PgBouncer's default, since versions before 1.21 know no setting for them.
const bouncerConfig = `[databases]
* = host=%s port=%s

[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %d
listen_backlog = 2000
unix_socket_dir =
auth_type = plain
auth_file = users.txt
pool_mode = transaction
default_pool_size = 5
max_client_conn = 2000
server_round_robin = 1
server_login_retry = 1
ignore_startup_parameters = extra_float_digits
log_connections = 0
log_disconnections = 0
`

// NeedPgBouncer puts a test in the full tier, and skips it if PgBouncer is not installed.
func NeedPgBouncer(t testing.TB) {
	t.Helper()
	Full(t)
	Program(t, "pgbouncer")
}

// PgBouncer returns databaseURL rewritten to go through a new PgBouncer in transaction mode, which
// admits that URL's user only and takes turns among at most five server connections.
// A test that uses it calls NeedPgBouncer first.
func PgBouncer(t testing.TB, databaseURL string) string {
	t.Helper()
	NeedPgBouncer(t)
	u := parse(t, databaseURL)
	password, _ := u.User.Password()
	quote := func(s string) string { return `"` + strings.ReplaceAll(s, `"`, `""`) + `"` }
	u.Host = Daemon(t, "pgbouncer", func(box *localpg.Sandbox, port int) []string {
		_, usersErr := box.WriteFile("users.txt", []byte(quote(u.User.Username())+" "+quote(password)+"\n"))
		config, configErr := box.WriteFile("pgbouncer.ini", fmt.Appendf(nil, bouncerConfig, u.Hostname(), u.Port(), port))
		if err := errors.Join(usersErr, configErr); err != nil {
			t.Fatal(err)
		}
		return []string{config}
	})
	return u.String()
}
