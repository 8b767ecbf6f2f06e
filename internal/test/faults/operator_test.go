//go:build unix

package faults

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
	"github.com/pgsnow/pgsnow/snowflake"
)

// The rows go back and the incarnation stays, as when a server is resumed from a snapshot of its memory.
// That is the case which the command is for.
func TestFenceCommand(t *testing.T) {
	t.Parallel()
	pg := newServer(t)
	sc := newScene(pg, space(t, 8, long))
	route := newProxy(t, pg)
	pg.exec(`CREATE TABLE saved AS TABLE pgsnow.worker`)
	old := sc.start(Spec{Name: "old", URL: route.url(), Busy: true})
	old.grows()

	route.set(partitioned)
	// A claim that is already past the proxy must not land on the restored rows.
	pg.pool.Reset()
	pg.await("the other sessions have ended", `
		SELECT count(pg_terminate_backend(pid)) = 0 FROM pg_stat_activity WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()`)
	pg.exec(`SET LOCAL pgsnow.own_write = on; LOCK pgsnow.worker; DELETE FROM pgsnow.worker; INSERT INTO pgsnow.worker TABLE saved`)
	earliest := time.Now().Add(long + skew).UnixMilli()
	out := pg.pgsnow("fence")
	if fence := pg.fence(); fence < earliest || !strings.Contains(out, time.UnixMilli(fence).UTC().Format("15:04:05.000")) {
		t.Errorf("the fence is at %d; want %d or later, and printed: %s", fence, earliest, out)
	}
	sc.outlast(pg, old, "newcomer").stop()
	route.set(passing)
	old.returns(pg)
}

func TestFenceAndResetUnderLiveMinting(t *testing.T) {
	t.Parallel()
	pg := newServer(t)
	cfg := space(t, 8, 2*short)
	cfg.Skew = time.Hour // only the reset can end this fence
	sc := newScene(pg, cfg)
	busy := sc.start(Spec{Name: "busy", URL: pg.url(), Busy: true})
	calm := sc.start(Spec{Name: "calm", URL: pg.url()})
	busy.grows()

	pg.pgsnow("fence")
	newcomer := sc.launch(Spec{Name: "newcomer", URL: pg.url(), Busy: true, Workers: 4})
	pg.await("the fence has held up every renewal", `SELECT NOT bool_or(held) FROM pgsnow.worker_status`)
	if newcomer.now().ids > 0 {
		t.Fatal("the newcomer minted behind the fence")
	}
	pg.pgsnow("fence", "--reset")
	busy.renews()
	calm.renews()
	if out := pg.pgsnow("fence", "--reset"); !strings.Contains(out, "Marks lowered: 0.") {
		t.Errorf("a reset should leave live leases alone; it printed %q", out)
	}
	together(busy, calm, newcomer)
}

func TestSetRangeUnderLiveMinting(t *testing.T) {
	t.Parallel()
	pg := newServer(t)
	sc := newScene(pg, space(t, 8, 2*short))
	route := newProxy(t, pg)
	busy := sc.start(Spec{Name: "busy", URL: pg.url(), Busy: true})
	busy.grows()
	unaware := sc.start(Spec{Name: "unaware", URL: route.url(), Busy: true})
	inSQL := &holder{name: "next_id()"}
	sc.mintInSQL(pg, inSQL)

	// The worker of next_id() becomes a leased one, and then a leased one becomes next_id()'s.
	route.set(partitioned)
	for _, r := range []struct {
		text        string
		first, last int
	}{{"8-16", 8, 16}, {"0-9", 0, 9}} {
		pg.pgsnow("set-range", r.text)
		if worker := sc.ledger.layout.Worker(sc.mintInSQL(pg, inSQL)); worker != r.last {
			t.Errorf("range %s: next_id() uses worker %d", r.text, worker)
		}
		busy.await("moved into the range "+r.text, func(s seen) bool {
			w := sc.ledger.layout.Worker(s.last)
			return s.Lost > 0 && r.first <= w && w < r.last && slices.Max(append(s.Workers, 0)) < r.last
		})
		greedy := sc.start(Spec{Name: "greedy in " + r.text, URL: pg.url(), Busy: true, Workers: 8})
		together(busy, greedy)
		greedy.stop()
	}
	route.set(passing)
	unaware.returns(pg)
}

// The second database is a clone, set apart as docs/beyond-one-machine.md describes.
func TestUnconnectedDatabasesMerge(t *testing.T) {
	t.Parallel()
	east, west := newServer(t), newServer(t)
	sc := newScene(east, space(t, 15, short))
	east.exec(`CREATE TABLE item (id bigint PRIMARY KEY DEFAULT pgsnow.next_id())`)
	inEast := sc.start(Spec{Name: "east", URL: east.url(), Busy: true})
	east.dump()(west)
	east.pgsnow("set-range", "0-7")
	west.pgsnow("set-range", "8-15")
	if identity := `SELECT identity::text FROM pgsnow.space`; east.text(identity) != west.text(identity) {
		t.Fatal("the second database is no clone")
	}
	inWest := sc.start(Spec{Name: "west", URL: west.url(), Busy: true})
	inEast.renews()
	inWest.grows()
	together(inEast, inWest)
	if used := slices.Sorted(maps.Keys(inWest.now().used)); used[0] < 8 || used[len(used)-1] >= 15 {
		t.Errorf("the clone minted on the workers %v", used)
	}

	const each = 2000
	for _, pg := range []*server{east, west} {
		var ids []snowflake.ID
		for _, line := range strings.Fields(pg.pgsnow("next", "-n", "2000")) {
			id, err := snowflake.Parse(line)
			must.OK(t, err)
			ids = append(ids, id)
		}
		sc.ledger.record(&holder{name: "pgsnow next"}, ToRuns(ids))
		pg.exec(`INSERT INTO item SELECT unnest($1::bigint[])`, snowflake.IDs(ids))
		pg.exec(`INSERT INTO item SELECT FROM generate_series(1, $1)`, each)
	}
	east.exec(`INSERT INTO item SELECT unnest($1::bigint[])`, pgtest.Value[[]int64](t, west.pool, `SELECT array_agg(id) FROM item`))
	if n := east.int(`SELECT count(*) FROM item`); n != 4*each {
		t.Errorf("the merged table has %d rows; want %d", n, 4*each)
	}
}

// mintInSQL records some IDs from next_id(), and returns the last.
func (sc *scene) mintInSQL(pg *server, h *holder) snowflake.ID {
	sc.t.Helper()
	rows, _ := pg.pool.Query(sc.t.Context(), `SELECT pgsnow.next_id() FROM generate_series(1, 1000)`) // CollectRows reports the error
	ids, err := pgx.CollectRows(rows, pgx.RowTo[snowflake.ID])
	must.OK(sc.t, err)
	sc.ledger.record(h, ToRuns(ids))
	return ids[len(ids)-1]
}
