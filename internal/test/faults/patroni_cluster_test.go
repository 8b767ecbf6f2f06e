//go:build unix && realtools

package faults

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/pgsnow/pgsnow/internal/localpg"
	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
)

// patroniConfig takes the node's name, the port of its REST API, etcd's address, the timings,
// PostgreSQL's port, the node's folder, the folder of PostgreSQL's programs, and the password.
const patroniConfig = `
scope: test
name: %[1]s
restapi: {listen: "127.0.0.1:%[2]d", connect_address: "127.0.0.1:%[2]d"}
etcd3: {host: "%[3]s"}
watchdog: {mode: "off"}
bootstrap:
  dcs: {%[4]s}
  initdb: [no-sync, no-locale, {encoding: UTF8}]
  pg_hba: ["host all all 127.0.0.1/32 md5", "host replication all 127.0.0.1/32 md5"]
postgresql:
  listen: 127.0.0.1:%[5]d
  connect_address: 127.0.0.1:%[5]d
  data_dir: %[6]s/data
  pgpass: %[6]s/pgpass
  bin_dir: %[7]s
  basebackup: [no-sync, {checkpoint: fast}]
  parameters: {unix_socket_directories: "", shared_buffers: 16MB}
  authentication:
    superuser: {username: postgres, password: "%[8]s"}
    replication: {username: replicator, password: "%[8]s"}
`

// cluster is a Patroni leader and its standby, on loopback.
type cluster struct {
	t               *testing.T
	leader, standby *node
}

// node is a Patroni agent and its PostgreSQL.
type node struct {
	*server
	box    *localpg.Sandbox
	api    int
	config string
}

// newCluster starts etcd and two nodes. timings are Patroni's ttl and the like, as YAML.
func newCluster(t *testing.T, timings string) *cluster {
	t.Helper()
	pgtest.Full(t)
	for _, program := range []string{"etcd", "haproxy", "patroni", "patronictl"} {
		pgtest.Program(t, program)
	}
	must.OK(t, buildPrograms())
	etcd := pgtest.Daemon(t, "etcd", func(box *localpg.Sandbox, port int) []string {
		clients, peers := fmt.Sprint("http://127.0.0.1:", port), fmt.Sprint("http://127.0.0.1:", must.Get(localpg.FreePort()))
		return []string{
			"--name", "etcd", "--data-dir", filepath.Join(box.Dir(), strconv.Itoa(port)), "--listen-client-urls", clients, "--advertise-client-urls", clients,
			"--listen-peer-urls", peers, "--initial-advertise-peer-urls", peers, "--initial-cluster", "etcd=" + peers,
		}
	})
	c := &cluster{t: t, leader: startNode(t, "db1", etcd, timings)}
	c.leader.becomes("primary")
	c.standby = startNode(t, "db2", etcd, timings)
	c.standby.becomes("replica")
	return c
}

func startNode(t *testing.T, name, etcd, timings string) *node {
	t.Helper()
	number := must.Get(localpg.FreePort())
	n := &node{server: localServer(t, number), box: must.Get(localpg.NewSandbox()), api: must.Get(localpg.FreePort())}
	t.Cleanup(func() {
		if t.Failed() {
			for _, log := range must.Get(filepath.Glob(filepath.Join(n.box.Dir(), "*.log"))) {
				text := must.Get(os.ReadFile(log))
				t.Logf("the log of %s ends:\n%s", name, text[max(0, len(text)-3000):])
			}
		}
		// Patroni starts PostgreSQL in a session of its own, where the sandbox does not reach it.
		n.killAgent()
		n.killServer()
		must.OK(t, n.box.Close())
	})
	programs := filepath.Dir(pgtest.Tool(t, "pg_ctl"))
	n.config = must.Get(n.box.WriteFile("patroni.yml", fmt.Appendf(nil, patroniConfig, name, n.api, etcd, timings, number, n.box.Dir(), programs, password)))
	must.Get(n.box.Start("sh", "-c", `echo $$ >agent.pid; exec patroni "$1"`, "sh", n.config))
	return n
}

// signal sends a signal, once, to the process whose ID starts a file of the node's.
func (n *node) signal(pidFile string, signal syscall.Signal) {
	n.t.Helper()
	path := filepath.Join(n.box.Dir(), pidFile)
	text, err := os.ReadFile(path)
	if errors.Is(err, os.ErrNotExist) {
		return
	}
	must.OK(n.t, errors.Join(err, os.Remove(path)))
	first, _, _ := strings.Cut(string(text), "\n")
	if err := syscall.Kill(must.Get(strconv.Atoi(first)), signal); !errors.Is(err, syscall.ESRCH) {
		must.OK(n.t, err)
	}
}

func (n *node) killAgent()  { n.signal("agent.pid", syscall.SIGKILL) }
func (n *node) killServer() { n.signal("data/postmaster.pid", syscall.SIGQUIT) }

// becomes waits until the node's REST API confirms a role.
func (n *node) becomes(role string) {
	n.t.Helper()
	api := http.Client{Timeout: 10 * time.Second}
	await(n.t, "the node is a "+role, func() bool {
		time.Sleep(250 * time.Millisecond) // each request costs Patroni a query
		response, err := api.Get(fmt.Sprintf("http://127.0.0.1:%d/%s", n.api, role))
		return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
	})
}

// hosts returns the URL that lists both nodes.
func (c *cluster) hosts() string { return databaseURL(c.leader.addr, c.standby.addr) }

// followThePage runs the page's commands.
func (c *cluster) followThePage() {
	c.t.Helper()
	edit := exec.CommandContext(c.t.Context(), "sh", "-ec", fromPage(c.t, "patroni.md", "patronictl edit-config"))
	edit.Env = append(os.Environ(), "PATRONICTL_CONFIG_FILE="+c.leader.config)
	if out, err := edit.CombinedOutput(); err != nil {
		c.t.Fatalf("patronictl: %v\n%s", err, out)
	}
	c.leader.pgsnow(strings.Fields(fromPage(c.t, "patroni.md", "pgsnow set-horizon"))[1:]...)
	c.standby.becomes("synchronous")
}

// haproxy starts HAProxy with the page's configuration, less the given words, and returns its URL.
func (c *cluster) haproxy(without ...string) string {
	c.t.Helper()
	url := databaseURL(pgtest.Daemon(c.t, "haproxy", func(box *localpg.Sandbox, port int) []string {
		edits := []string{"haproxy.internal:5000", fmt.Sprint("127.0.0.1:", port)}
		for name, n := range map[string]*node{"db1": c.leader, "db2": c.standby} {
			edits = append(edits, name+".internal:5432 check port 8008", fmt.Sprint(n.addr, " check port ", n.api))
		}
		for _, words := range without {
			edits = append(edits, words, "")
		}
		config := strings.NewReplacer(edits...).Replace(fromPage(c.t, "patroni.md", "httpchk"))
		if strings.Contains(config, ".internal") {
			c.t.Fatalf("the page names a host that the test does not replace:\n%s", config)
		}
		return []string{"-db", "-f", must.Get(box.WriteFile("haproxy.cfg", []byte(config)))}
	}))
	pool, inARow := pgtest.Connect(c.t, url), 0
	defer pool.Close()
	await(c.t, "HAProxy has marked the standby down", func() bool {
		defer pool.Reset()
		var primary bool
		if inARow++; pool.QueryRow(c.t.Context(), `SELECT NOT pg_is_in_recovery()`).Scan(&primary) != nil || !primary {
			inARow = 0
		}
		return inARow > 3
	})
	return url
}
