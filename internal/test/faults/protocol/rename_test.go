package protocol

import (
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
