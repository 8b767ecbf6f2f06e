//go:build unix

package faults

import (
	"strings"
	"testing"

	"github.com/pgsnow/pgsnow/internal/test/pgtest"
)

// The standby lacks the space, so doctor passes only if it has asked the primary.
func TestDoctorThroughPgpool(t *testing.T) {
	pgtest.Full(t)
	pgtest.Program(t, "pgpool")
	t.Parallel()
	primary := newServer(t)
	standby := primary.standby()
	standby.detachFrom(primary)
	primary.pgsnow("migrate")
	primary.exec(`CREATE TABLE orders (id bigint PRIMARY KEY DEFAULT pgsnow.next_id()); CREATE TABLE notes (n integer)`)
	out := primary.pgsnow("doctor", "--database-url", pgpool(t, primary, standby), "--skip", "fsync,clock")
	if strings.Count("\n"+out, "\nskipped ") != 2 {
		t.Errorf("got\n%s", out)
	}
}
