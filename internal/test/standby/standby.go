// Package standby gives tests a primary with a streaming standby, and a stand-in for
// the poolers that split reads from writes. Both belong to the full tier.
package standby

import (
	"context"
	"net/url"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/pgsnow/pgsnow/internal/localpg"
	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
)

// Pair is two servers that last until the test ends.
type Pair struct {
	// Primary and Standby are the superuser's URLs for the database "postgres".
	Primary, Standby string
}

// NewPair starts an empty primary, and an asynchronous standby that streams from it.
func NewPair(t testing.TB) Pair {
	t.Helper()
	pgtest.Full(t)
	backup, postgres := pgtest.Tool(t, "pg_basebackup"), pgtest.Tool(t, "postgres")
	primary, err := localpg.Start(t.Context(), localpg.Options{Settings: map[string]string{"fsync": "off", "shared_buffers": "16MB"}})
	must.OK(t, err)
	t.Cleanup(func() { _ = primary.Stop() })

	address := must.Get(url.Parse(primary.URL()))
	address.Host = pgtest.Daemon(t, "sh", func(box *localpg.Sandbox, port int) []string {
		const script = `test -e "$4" || "$1" --dbname "$3" --pgdata "$4" --write-recovery-conf --checkpoint fast --no-sync --no-manifest
			exec "$2" -D "$4" -h 127.0.0.1 -p "$5"`
		return []string{"-ec", script, "sh", backup, postgres, primary.URL(), filepath.Join(box.Dir(), "data"), strconv.Itoa(port)}
	})
	p := Pair{Primary: primary.URL(), Standby: address.String()}
	pool := pgtest.Connect(t, p.Standby)
	defer pool.Close()
	must.Eventually(t, "the standby streams", func() (streams bool) {
		err := pool.QueryRow(context.Background(), `SELECT status = 'streaming' FROM pg_stat_wal_receiver`).Scan(&streams)
		return err == nil && streams
	})
	return p
}

// CatchUp waits until the standby shows every commit so far.
func (p Pair) CatchUp(t testing.TB) {
	t.Helper()
	primary, standby := pgtest.Connect(t, p.Primary), pgtest.Connect(t, p.Standby)
	defer primary.Close()
	defer standby.Close()
	position := pgtest.Value[string](t, primary, `SELECT pg_current_wal_flush_lsn()::text`)
	must.Eventually(t, "the standby has caught up", func() bool {
		return pgtest.Value[bool](t, standby, `SELECT pg_last_wal_replay_lsn() >= $1::pg_lsn`, position)
	})
}

// Freeze lets the standby catch up, and then stops its replay. It goes on storing the WAL, but
// shows no later commit, so a read that goes astray gives a wrong answer every time.
func (p Pair) Freeze(t testing.TB) {
	t.Helper()
	p.CatchUp(t)
	standby := pgtest.Connect(t, p.Standby)
	defer standby.Close()
	pgtest.Exec(t, standby, `SELECT pg_wal_replay_pause()`)
	must.Eventually(t, "its replay has stopped", func() bool {
		return pgtest.Value[bool](t, standby, `SELECT pg_get_wal_replay_pause_state() = 'paused'`)
	})
}
