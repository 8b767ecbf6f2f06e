package protocol

import (
	"testing"
	"time"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
)

// None of these changes the incarnation. The sessions are ordinary ones, as pgcopydb's is.
func TestOldRowsFromAnyWriterLowerNothing(t *testing.T) {
	pgtest.Full(t)
	const update = `UPDATE pgsnow.worker AS w SET (holder, floor, reserved_until) = (SELECT holder, floor, reserved_until FROM saved_worker WHERE worker = w.worker)`
	for name, replay := range map[string]string{
		"UPDATE":            update,
		"DELETE and INSERT": `DELETE FROM pgsnow.worker; INSERT INTO pgsnow.worker TABLE saved_worker`,
		"an upsert":         `INSERT INTO pgsnow.worker TABLE saved_worker ON CONFLICT (worker) DO UPDATE SET reserved_until = excluded.reserved_until`,
		"a subscription":    `SET LOCAL session_replication_role = replica;` + update,
		"after our own functions, in their transaction": `SELECT pgsnow.initialize(), pgsnow.release('{}', '{}', '{}'), pgsnow.reset_fence(),
			pgsnow.set_worker_range(0, 1), pgsnow.start_quick_workers(0);` + update,
	} {
		t.Run(name, func(t *testing.T) {
			s := newSpace(t, 1, time.Hour)
			s.backUp()
			used := s.granted(claim)
			s.release(used, used.Hi)
			s.exec(replay)
			follows(t, s.granted(claim), used)
		})
	}
}

func TestOldSpaceRowLowersNeitherFenceNorHorizon(t *testing.T) {
	s := newSpace(t, 1, time.Minute)
	s.backUp()
	must.Get(db.SetHorizon(t.Context(), s.pool, "", time.Hour))
	fence := must.Get(db.Fence(t.Context(), s.pool, ""))

	s.exec(`UPDATE pgsnow.space SET (fence, horizon_ms) = (SELECT fence, horizon_ms FROM saved_space)`)
	if got := must.Get(db.ReadSpace(t.Context(), s.pool, "")); got.Fence.Before(fence) || got.Horizon != time.Hour {
		t.Errorf("an UPDATE lowered the fence to %s or the horizon to %s", got.Fence, got.Horizon)
	}
	s.exec(`DELETE FROM pgsnow.space; INSERT INTO pgsnow.space TABLE saved_space`)
	s.ask(claim)
	if got := must.Get(db.ReadSpace(t.Context(), s.pool, "")); got.Fence.Before(fence) || got.Horizon != time.Hour {
		t.Errorf("DELETE and INSERT lowered the fence to %s or the horizon to %s", got.Fence, got.Horizon)
	}
}

func TestFenceCoversOldRowsThatPassedTheGuards(t *testing.T) {
	s := newSpace(t, 1, time.Minute)
	s.backUp()
	must.Get(db.SetHorizon(t.Context(), s.pool, "", time.Hour))
	forgotten := s.granted(claim)
	s.exec(`ALTER TABLE pgsnow.space DISABLE TRIGGER ALL; ALTER TABLE pgsnow.worker DISABLE TRIGGER ALL;
		DELETE FROM pgsnow.space; INSERT INTO pgsnow.space TABLE saved_space;
		DELETE FROM pgsnow.worker; INSERT INTO pgsnow.worker TABLE saved_worker;
		ALTER TABLE pgsnow.space ENABLE TRIGGER ALL; ALTER TABLE pgsnow.worker ENABLE TRIGGER ALL`)
	must.Get(db.Fence(t.Context(), s.pool, ""))
	follows(t, s.granted(claim), forgotten)
}
