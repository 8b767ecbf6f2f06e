//go:build citus

package citus

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
)

// cluster is a coordinator and its worker nodes. The role "owner" runs pgsnow and owns the
// tables, and "app" writes to them. Neither is a superuser.
type cluster struct {
	*server // the coordinator
	workers []*server
}

const ownersRights = `GRANT CREATE ON DATABASE app TO owner; GRANT CREATE ON SCHEMA public TO owner`

// newPlain returns a server whose database has the roles, and no Citus yet.
func newPlain(t testing.TB) *cluster {
	c := &cluster{server: newServer(t)}
	c.exec("postgres", `DROP EXTENSION citus`)
	for _, role := range []string{"owner", "app", "analyst", "late"} {
		c.exec("postgres", fmt.Sprintf(`CREATE ROLE %s LOGIN PASSWORD '%s'`, role, password))
	}
	c.exec("postgres", ownersRights)
	return c
}

// newCluster returns a cluster without pgsnow.
func newCluster(t testing.TB, workers int) *cluster {
	c := newPlain(t)
	c.becomeCitus(workers)
	return c
}

// newPrepared returns a cluster with pgsnow, for whose migrate command flags are further arguments, and with the table events.
func newPrepared(t testing.TB, workers int, flags ...string) *cluster {
	c := newCluster(t, workers)
	c.run(append([]string{"migrate", "--grant", "app"}, flags...)...)
	c.createEvents()
	return c
}

func (c *cluster) becomeCitus(workers int) {
	c.exec("postgres", `CREATE EXTENSION citus`)
	c.exec("postgres", fmt.Sprintf(`SELECT citus_set_coordinator_host('127.0.0.1', %d)`, c.port))
	for range workers {
		c.add(newServer(c.t))
	}
}

// grantOnNodes gives the nodes the roles and rights that are older than the cluster, which Citus
// does not. The tests' own statements need that, and pgsnow does not.
func (c *cluster) grantOnNodes() {
	for _, node := range c.workers {
		for _, role := range []string{"owner", "app"} {
			node.exec("postgres", fmt.Sprintf(`SET citus.enable_ddl_propagation = off;
				DO $$ BEGIN CREATE ROLE %s LOGIN PASSWORD '%s'; EXCEPTION WHEN duplicate_object THEN END $$`, role, password))
		}
		node.exec("postgres", `SET citus.enable_ddl_propagation = off; `+ownersRights)
	}
}

func (c *cluster) add(node *server) *server {
	c.t.Helper()
	c.exec("postgres", fmt.Sprintf(`SELECT citus_add_node('127.0.0.1', %d)`, node.port))
	c.workers = append(c.workers, node)
	return node
}

func (c *cluster) nodes() []*server { return append([]*server{c.server}, c.workers...) }

// createEvents makes a distributed table whose primary key would not stop a repeated ID.
func (c *cluster) createEvents() {
	c.exec("owner", `CREATE TABLE events (tenant integer, id bigint NOT NULL DEFAULT pgsnow.next_id(), serial uuid PRIMARY KEY DEFAULT gen_random_uuid())`)
	c.exec("owner", `SELECT create_distributed_table('events', 'serial')`)
	c.exec("owner", `GRANT ALL ON events TO app`)
}

func commandOn(databaseURL string, args ...string) *exec.Cmd {
	cmd := exec.Command(command, args...)
	cmd.Env = append(os.Environ(), "DATABASE_URL="+databaseURL)
	return cmd
}

// pgsnow runs today's command on a database, and returns all that it printed.
func pgsnow(databaseURL string, args ...string) (string, error) {
	out, err := commandOn(databaseURL, args...).CombinedOutput()
	if err != nil {
		err = fmt.Errorf("pgsnow %s: %w: %s", strings.Join(args, " "), err, out)
	}
	return string(out), err
}

// run runs the command as the owner, and ends the test if it fails.
func (s *server) run(args ...string) string {
	s.t.Helper()
	out, err := pgsnow(s.url("owner"), args...)
	must.OK(s.t, err)
	return out
}

// refuses runs the command as the owner, and wants an error with all of the words.
func (s *server) refuses(args []string, words ...string) {
	s.t.Helper()
	_, err := pgsnow(s.url("owner"), args...)
	wantError(s.t, err, words...)
}

func wantError(t testing.TB, err error, words ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want one that says %q", words)
	}
	wantText(t, err.Error(), words...)
}

func wantText(t testing.TB, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Fatalf("want %q in:\n%s", word, text)
		}
	}
}

// worker mints an ID as the application, and returns its worker.
func (s *server) worker() int {
	s.t.Helper()
	return value[int](s, "app", `SELECT pgsnow.id_worker(id) FROM pgsnow.next_id() AS id`)
}

// wantRefusal wants next_id() to fail here, and to name the way out.
func (s *server) wantRefusal() {
	s.t.Helper()
	wantError(s.t, s.try("app", `SELECT pgsnow.next_id()`), "run 'pgsnow migrate' on the coordinator")
}

// wantOwnWorkers wants every node to mint, each on a worker that no other has and that cannot be leased. It returns them.
func (c *cluster) wantOwnWorkers() (workers []int) {
	c.t.Helper()
	for _, node := range c.nodes() {
		worker := node.worker()
		if slices.Contains(workers, worker) {
			c.t.Fatalf("two nodes mint on worker %d", worker)
		}
		workers = append(workers, worker)
		if value[bool](c.server, "owner", `SELECT pgsnow.is_leasable($1, first_worker, last_worker) OR $1 NOT BETWEEN first_worker AND last_worker FROM pgsnow.space`, worker) {
			c.t.Fatalf("worker %d of a node can be leased, or lies outside the range", worker)
		}
	}
	return workers
}

// copyRows loads rows with COPY, and leaves all other columns to their defaults.
func (s *server) copyRows(role string, table pgx.Identifier, rows int) error {
	pool := pgtest.Connect(s.t, s.url(role))
	defer pool.Close()
	_, err := pool.CopyFrom(s.t.Context(), table, []string{"tenant"}, pgx.CopyFromSlice(rows, func(i int) ([]any, error) { return []any{i}, nil }))
	return err
}

// wantNoRepeat returns how many rows the table has.
func (s *server) wantNoRepeat(table string) int {
	s.t.Helper()
	counts := value[[]int](s, "owner", `SELECT ARRAY[count(*), count(DISTINCT id)] FROM (SELECT id FROM `+table+` OFFSET 0) AS ids`)
	if counts[0] != counts[1] || counts[0] == 0 {
		s.t.Fatalf("%s has %d rows and %d distinct IDs", table, counts[0], counts[1])
	}
	return counts[0]
}

// wantHealthy wants doctor to pass, apart from the fsync that these servers do without.
func (s *server) wantHealthy() {
	s.t.Helper()
	_, err := pgsnow(s.url("app"), "doctor", "--skip", "fsync")
	must.OK(s.t, err)
}

func (s *server) wantDiagnosis(words ...string) {
	s.t.Helper()
	s.refuses([]string{"doctor", "--skip", "fsync"}, words...)
}

// psql runs a script as a role, up to its first error.
func (s *server) psql(role, script string) error {
	cmd := exec.Command(pgtest.Tool(s.t, "psql"), "--no-psqlrc", "--quiet", "--set", "ON_ERROR_STOP=1", s.url(role))
	cmd.Stdin = strings.NewReader(script)
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("psql: %w: %s", err, out)
	}
	return nil
}

// restore loads a dump of another server's ID space.
func (s *server) restore(from *server) {
	s.t.Helper()
	dump := must.Get(exec.Command(pgtest.Tool(s.t, "pg_dump"), "--schema", "pgsnow", from.url("postgres")).Output())
	must.OK(s.t, s.psql("postgres", string(dump)))
}
