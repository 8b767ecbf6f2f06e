package protocol

import (
	"testing"
	"time"

	"github.com/jackc/pgerrcode"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/internal/pg"
	"github.com/pgsnow/pgsnow/internal/test/must"
)

// The library of v0.1 ignores a status that it does not know. Only an error makes it dial again.
func TestRetiredSpaceAnswersWithAnError(t *testing.T) {
	s := newSpace(t, 1, time.Hour)
	s.exec(`SELECT pgsnow.retire(1, gen_random_uuid(), 'elsewhere')`)
	_, err := s.pool.Exec(t.Context(), `SELECT pgsnow.acquire($1, 1, pgsnow.now_ms() + 3600000, 'released', '{}', '{}', 1, 0)`, s.identity)
	if pg.State(err) != pgerrcode.ReadOnlySQLTransaction {
		t.Errorf("got %v; want the error of a standby", err)
	}
}

func TestFenceMovesTheCounterBehindAnOpenTransaction(t *testing.T) {
	s := newSpace(t, 1, time.Hour)
	tx := must.Get(s.pool.Begin(t.Context()))
	defer tx.Rollback(t.Context())
	must.Get(tx.Exec(t.Context(), `SELECT pgsnow.next_id()`))
	fence, err := db.Fence(t.Context(), s.pool, "")
	if err != nil {
		t.Fatalf("the fence failed behind a transaction: %v", err)
	}
	if early := fence.Add(-s.cfg.Horizon).UnixMilli() - s.int(`SELECT (extract(epoch FROM pgsnow.id_time(pgsnow.next_id())) * 1000)::bigint`); early > 0 {
		t.Errorf("next_id() starts %d ms short of the skew allowance", early)
	}
}
