package protocol

import (
	"testing"
	"time"

	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/migrations"
)

// Two databases that both grant cannot know of each other. These tests hold what makes a repeat rare all the same.

// On a promoted standby, the holders that still renew on the old primary look as if they had lapsed.
func TestClaimsAvoidWorkersWhoseHolderHasJustLapsed(t *testing.T) {
	s := newSpace(t, 8, time.Hour)
	s.exec(`UPDATE pgsnow.worker SET holder = gen_random_uuid() WHERE worker < 7`)
	for range 10 {
		a := s.granted(claim)
		if a.Worker != 7 {
			t.Fatalf("worker %d was picked before one that nobody has held", a.Worker)
		}
		s.release(a, 0)
	}
}

func TestTwoSpacesStartAMillisecondAtDifferentPlaces(t *testing.T) {
	s := newSpace(t, 1, time.Hour)
	other := s.cfg
	other.Schema = "other"
	must.OK(t, migrations.Up(t.Context(), s.pool, other))
	s.exec(`CREATE TABLE pairs AS SELECT pg_sleep(0.011)::text, pgsnow.next_id() AS a, other.next_id() AS b FROM generate_series(1, 100)`)
	if n := s.int(`SELECT count(*) FROM pairs WHERE a = b`); n > 3 {
		t.Errorf("%d of 100 IDs are the same in both spaces", n)
	}
	if n := s.int(`SELECT count(DISTINCT id % 4096 / 1024) FROM pairs, LATERAL (VALUES (a), (b)) AS ids (id)`); n != 4 {
		t.Errorf("the IDs fall into %d of the four quarters of a millisecond", n)
	}
}
