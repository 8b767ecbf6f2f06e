//go:build unix

package faults

import (
	"errors"
	"fmt"
	"net"
	"testing"

	"github.com/pgsnow/pgsnow/internal/localpg"
	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
)

// pgpoolConfig sends every read to the standby. It takes Pgpool-II's two ports and its folder,
// the superuser's password, and the host and port of the primary and of the standby.
const pgpoolConfig = `
backend_clustering_mode = 'streaming_replication'
load_balance_mode = on
listen_addresses = '127.0.0.1'
port = %[1]d
pcp_listen_addresses = '127.0.0.1'
pcp_port = %[2]d
socket_dir = '%[3]s'
unix_socket_directories = '%[3]s'
pcp_socket_dir = '%[3]s'
logdir = '%[3]s'
pid_file_name = '%[3]s/pgpool.pid'
pool_passwd = ''
allow_clear_text_frontend_auth = on
num_init_children = 12
failover_on_backend_error = off
sr_check_user = 'postgres'
sr_check_password = '%[4]s'
backend_hostname0 = '%[5]s'
backend_port0 = %[6]s
backend_weight0 = 0
backend_hostname1 = '%[7]s'
backend_port1 = %[8]s
backend_weight1 = 1
`

// pgpool returns the URL of a new Pgpool-II in front of two servers.
func pgpool(t *testing.T, primary, standby *server) string {
	t.Helper()
	host0, port0, err0 := net.SplitHostPort(primary.addr)
	host1, port1, err1 := net.SplitHostPort(standby.addr)
	must.OK(t, errors.Join(err0, err1))
	return databaseURL(pgtest.Daemon(t, "pgpool", func(box *localpg.Sandbox, port int) []string {
		config := fmt.Appendf(nil, pgpoolConfig, port, must.Get(localpg.FreePort()), box.Dir(), password, host0, port0, host1, port1)
		return []string{"--dont-detach", "--config-file", must.Get(box.WriteFile("pgpool.conf", config)), "--pcp-file", must.Get(box.WriteFile("pcp.conf", nil))}
	}))
}

func TestPgpoolWithAStandby(t *testing.T) {
	pgtest.Full(t)
	pgtest.Program(t, "pgpool")
	t.Parallel()
	primary := newServer(t)
	sc := newScene(primary, space(t, roomy, ample))
	url := pgpool(t, primary, primary.standby())
	if pgtest.Value[string](t, pgtest.Connect(t, url), `SHOW transaction_read_only`) != "on" {
		t.Fatal("reads do not go to the standby")
	}
	app := sc.launch(Spec{Name: "app", URL: url, Busy: true})
	if s := app.await("started", func(s seen) bool { return s.ids > 0 || s.errors > 1 }); s.ids == 0 {
		t.Fatalf("no start through Pgpool-II: %s", s.lastError.Err)
	}
	app.grows()

	// A call that fails leaves the session fit for the next.
	tx := must.Get(primary.pool.Begin(t.Context()))
	defer tx.Rollback(t.Context())
	must.Get(tx.Exec(t.Context(), `LOCK pgsnow.worker`))
	app.await("met the lock", func(s seen) bool { return s.Failures > 0 })
	must.OK(t, tx.Rollback(t.Context()))
	app.renews()
	app.stop()
	if primary.knows(app) {
		t.Error("the workers were not released")
	}
}
