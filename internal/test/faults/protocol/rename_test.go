package protocol

import (
	"context"
	"testing"
	"time"

	"github.com/jackc/pgerrcode"

	"github.com/pgsnow/pgsnow/internal/pg"
	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
	"github.com/pgsnow/pgsnow/migrations"
)

func (s *space) fenceIsDue() bool {
	s.t.Helper()
	return pgtest.Value[bool](s.t, s.pool, `SELECT incarnation <> pgsnow.incarnation() FROM pgsnow.space`)
}

func TestSchemaThatWasRenamedAwayAndBackIsFenced(t *testing.T) {
	s := newSpace(t, 1, time.Hour)
	original := s.identity
	s.exec(`ALTER SCHEMA pgsnow RENAME TO original`)
	s.install()
	byTheCopy := s.granted(claim)

	s.exec(`ALTER SCHEMA pgsnow RENAME TO copy; ALTER SCHEMA original RENAME TO pgsnow`)
	s.identity = original
	follows(t, s.granted(claim), byTheCopy)
}

// A renaming waits for no lock, so it can fall between the check of the incarnation and the grant.
func TestGrantThatOverlapsARenamingIsRefused(t *testing.T) {
	s := newSpace(t, 1, time.Hour)
	held := s.granted(claim)
	var err error
	must.Eventually(t, "a renewal has waited out a renaming", func() bool {
		return s.behind(`SELECT FROM pgsnow.worker FOR UPDATE; ALTER SCHEMA pgsnow RENAME TO away; ALTER SCHEMA away RENAME TO pgsnow`, func() error {
			if _, err = s.call(s.store, renewal(held)); pg.State(err) == pgerrcode.LockNotAvailable {
				return err
			}
			return nil
		})
	})
	if pg.State(err) != pgerrcode.SerializationFailure {
		t.Errorf("the renewal went on after the renaming: %v", err)
	}
}

// Were the statement to go on moving the original's counter, it would mint the same IDs as the copy's.
func TestRunningStatementGoesOverToACopyThatIsSwappedIn(t *testing.T) {
	s := newSpace(t, 1, time.Hour)
	s.exec(`ALTER SCHEMA pgsnow RENAME TO copy`)
	s.install()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	ended := make(chan error, 1)
	go func() {
		_, err := s.pool.Exec(ctx, `SELECT FROM pgsnow.counter; -- from now on, no use of the counter takes a new lock
			SELECT count(pgsnow.next_id()) FROM (SELECT generate_series(1, 1e9::int)) AS x WHERE pg_sleep(0.002) IS NOT NULL`)
		ended <- err
	}()
	millisecondOf := func(schema string) int64 { return s.int(`SELECT last_value >> 22 FROM ` + schema + `.counter`) }
	awaitMoves := func() {
		for range 3 {
			before := millisecondOf("pgsnow")
			must.Eventually(t, "the statement moves the counter that has the name pgsnow", func() bool {
				if len(ended) > 0 {
					t.Fatalf("the statement ended: %v", <-ended)
				}
				return millisecondOf("pgsnow") != before
			})
		}
	}
	awaitMoves()

	s.exec(`ALTER SCHEMA pgsnow RENAME TO original; ALTER SCHEMA copy RENAME TO pgsnow`)
	swapped := s.int(`SELECT pgsnow.min_id(clock_timestamp()) >> 22`)
	must.Eventually(t, "a counter moves", func() bool { return max(millisecondOf("original"), millisecondOf("pgsnow")) > swapped })
	if late := millisecondOf("original") - swapped; late > 0 {
		t.Fatalf("the original's counter went on for %d ms after the swap", late)
	}
	awaitMoves()
}

// An application's migration may grant, and then go on for minutes.
func TestOpenGrantHoldsUpNoRenewal(t *testing.T) {
	s := newSpace(t, 1, time.Hour)
	held := s.granted(claim)
	role, _ := pgtest.Role(t, s.url)
	tx := must.Get(s.pool.Begin(t.Context()))
	defer tx.Rollback(context.Background())
	must.Get(tx.Exec(t.Context(), `SELECT pgsnow.grant_minting($1)`, role))
	s.granted(renewal(held))
	must.OK(t, tx.Commit(t.Context()))
	if s.fenceIsDue() {
		t.Error("our own grant counts as a restart")
	}
}

func TestWhatCountsAsARestart(t *testing.T) {
	s := newSpace(t, 1, time.Hour)
	grant := func() {
		role, _ := pgtest.Role(t, s.url)
		must.OK(t, migrations.Up(t.Context(), s.pool, migrations.Config{Grant: []string{role}}))
	}
	grant()
	s.exec(`VACUUM FREEZE pg_namespace, pg_database`)
	s.exec(`VACUUM FULL pg_namespace`)
	if s.fenceIsDue() {
		t.Fatal("our own grant, or a vacuum, counts as a restart")
	}
	s.exec(`GRANT USAGE ON SCHEMA pgsnow TO PUBLIC; REVOKE USAGE ON SCHEMA pgsnow FROM PUBLIC`)
	if grant(); !s.fenceIsDue() {
		t.Error("our own grant spent a fence that was due")
	}
}
