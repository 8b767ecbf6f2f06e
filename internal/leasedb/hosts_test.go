package leasedb_test

import (
	"net/url"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/idprovider"
	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
	"github.com/pgsnow/pgsnow/internal/test/standby"
)

// The synchronous standby stops confirming, and is then promoted. Nobody stops the old primary,
// which comes first in the URL and still looks writable.
func TestProviderLeavesAPrimaryThatCannotCommit(t *testing.T) {
	t.Parallel()
	pair := standby.NewPair(t)
	s := siteAt(t, pair.Primary)
	first, second := must.Get(url.Parse(pair.Primary)).Host, must.Get(url.Parse(pair.Standby)).Host
	s.pool = must.Get(pgxpool.ParseConfig(strings.Replace(s.url, first, first+","+second, 1)))
	running := s.start(0)
	pair.CatchUp(t)

	// While there is no other primary, the provider stays, says why it fails, and recovers.
	requireStandby := func(name string) {
		s.exec(`ALTER SYSTEM SET synchronous_standby_names = '` + name + `'`)
		s.exec(`SELECT pg_reload_conf()`)
	}
	requireStandby("absent")
	reports(t, running, db.ErrUnreachable, "synchronous standby")
	requireStandby("")
	renews(t, running)

	requireStandby("absent")
	reports(t, running, db.ErrUnreachable, "synchronous standby")
	promoted := pgtest.Connect(t, pair.Standby)
	pgtest.Exec(t, promoted, `SELECT pg_promote()`)
	renews(t, running)

	var newcomer *idprovider.Provider
	var err error
	for range 5 { // a loaded machine may use up the time of a start
		if newcomer, err = s.open(idprovider.Config{Name: "newcomer"}); err == nil {
			break
		}
	}
	must.OK(t, err)
	renews(t, newcomer)
	if !pgtest.Value[bool](t, promoted, `SELECT count(*) > 0 FROM pgsnow.worker WHERE holder_name = 'newcomer'`) {
		t.Error("the new provider has no lease from the promoted standby")
	}
}
