package pgsnowtest

import (
	"bufio"
	"math/rand/v2"
	"net/url"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pgsnow/pgsnow/internal/localpg"
	check "github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
)

// slowToVacuum makes a table in which autovacuum lingers for minutes, mostly asleep.
const slowToVacuum = `CREATE TABLE busy WITH (autovacuum_vacuum_cost_delay = 100, autovacuum_vacuum_cost_limit = 1, fillfactor = 10)
	AS SELECT generate_series(1, 5000)`

// Children that are no superusers make a template, a copy and two roles, and are killed: half of them
// once autovacuum is in one of their databases, and half at a random moment of their start.
// PGSNOW_TEST_KILLS sets their number, for .ci/soak.
func TestKilledTestsLeaveNothing(t *testing.T) {
	pgtest.Full(t)
	pgtest.Tool(t, "initdb")
	t.Parallel()
	const lanes = 4
	kills, err := strconv.Atoi(os.Getenv("PGSNOW_TEST_KILLS"))
	if err != nil {
		kills = 16
	}
	server := check.Get(localpg.Start(t.Context(), localpg.Options{Settings: map[string]string{
		"fsync": "off", "full_page_writes": "off", "autovacuum_naptime": "1s", "autovacuum_max_workers": "12",
	}}))
	t.Cleanup(func() { _ = server.Stop() })

	var killed, underVacuum atomic.Int32
	var running sync.WaitGroup
	for lane := range lanes {
		running.Go(func() {
			t.Run(strconv.Itoa(lane), func(t *testing.T) {
				g := guestAt(t, server.URL())
				random := rand.New(rand.NewPCG(1, uint64(lane)))
				var startUp time.Duration
				for i := range kills / lanes {
					began := time.Now()
					ready, kill := g.startChild(t)
					if i%2 == 0 {
						ready()
						startUp = time.Since(began)
						// Autovacuum sometimes overlooks a new database, so once it has met one child, others wait only briefly.
						pgtest.Exec(t, g.admin, "SELECT pg_reload_conf()") // has it list the databases anew
						check.Eventually(t, "autovacuum has come", func() bool {
							return g.vacuumed(t) || underVacuum.Load() > 0 && time.Since(began) > startUp+5*time.Second
						})
					} else {
						time.Sleep(time.Duration(random.Int64N(int64(startUp))))
					}
					if g.vacuumed(t) {
						underVacuum.Add(1)
					}
					kill()
					killed.Add(1)
					// A session that is still there may yet commit a database.
					check.Eventually(t, "the child's sessions have ended", func() bool {
						return pgtest.Value[bool](t, g.admin, "SELECT count(*) = 0 FROM pg_stat_activity WHERE usename = $1", g.name)
					})
					if left := g.made(t); left != "" {
						t.Fatalf("kill %d left %s", i, left)
					}
				}
			})
		})
	}
	running.Wait()
	if !t.Failed() {
		t.Logf("figure: %d killed test binaries left nothing; autovacuum was in the databases of %d", killed.Load(), underVacuum.Load())
	}
}

// startChild runs TestChild as the guest. ready waits until it has its database.
func (g guest) startChild(t *testing.T) (ready, kill func()) {
	cmd := child(t, serverVariable+"="+g.url, childVariable+"_ROLE="+g.name+"_app", childVariable+"_SQL="+slowToVacuum)
	check.Get(cmd.StdinPipe())
	lines := bufio.NewScanner(check.Get(cmd.StdoutPipe()))
	check.OK(t, cmd.Start())
	ready = func() {
		var said string
		for lines.Scan() {
			if strings.HasPrefix(lines.Text(), "container") {
				return
			}
			said += lines.Text() + "\n"
		}
		t.Fatalf("the child failed:\n%s", said)
	}
	return ready, func() {
		check.OK(t, cmd.Process.Kill())
		_ = cmd.Wait() // it reports the kill
	}
}

func (g guest) vacuumed(t *testing.T) bool {
	return pgtest.Value[bool](t, g.admin, `SELECT EXISTS (SELECT FROM pg_stat_activity JOIN pg_database ON pg_database.oid = datid
		WHERE backend_type = 'autovacuum worker' AND datdba = $1::text::regrole)`, g.name)
}

// Two packages' server URLs name different databases of one server, so no advisory lock keeps their tests apart.
func TestRolesAreRemovedAcrossDatabases(t *testing.T) {
	pgtest.Full(t)
	t.Parallel()
	g := newGuest(t)
	other := check.Get(url.Parse(g.url))
	other.Path = check.Get(url.Parse(pgtest.URL(t))).Path
	for range 5 {
		var drops sync.WaitGroup
		var made []*database
		for _, address := range []string{g.url, other.String()} {
			d := check.Get(check.Get(serverFor(Config{ServerURL: address})).createDatabase(nil, []string{g.name + "_app"}))
			check.Get(d.createLogin(t.Context(), pgtest.Connect(t, d.ownerURL), g.name+"_app"))
			made = append(made, d)
		}
		for _, d := range made {
			drops.Go(func() {
				if err := d.will.execute(); err != nil {
					t.Error(err)
				}
			})
		}
		drops.Wait()
		if left := g.made(t); left != "" {
			t.Fatalf("left on the server: %s", left)
		}
	}
}
