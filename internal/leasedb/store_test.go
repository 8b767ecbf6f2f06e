package leasedb_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/internal/lease"
	"github.com/pgsnow/pgsnow/internal/leasedb"
	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
	"github.com/pgsnow/pgsnow/internal/test/released"
	"github.com/pgsnow/pgsnow/migrations"
)

// traffic counts what a connection sends: each query and each batch is one round trip.
type traffic struct{ trips, failed int }

func (c *traffic) ended(err error) {
	if c.trips++; err != nil {
		c.failed++
	}
}

func (*traffic) TraceQueryStart(ctx context.Context, _ *pgx.Conn, _ pgx.TraceQueryStartData) context.Context {
	return ctx
}

func (*traffic) TraceBatchStart(ctx context.Context, _ *pgx.Conn, _ pgx.TraceBatchStartData) context.Context {
	return ctx
}

func (*traffic) TraceBatchQuery(context.Context, *pgx.Conn, pgx.TraceBatchQueryData) {}

func (c *traffic) TraceQueryEnd(_ context.Context, _ *pgx.Conn, end pgx.TraceQueryEndData) {
	c.ended(end.Err)
}
func (c *traffic) TraceBatchEnd(_ context.Context, _ *pgx.Conn, end pgx.TraceBatchEndData) {
	c.ended(end.Err)
}

func TestOneConnectionThroughAnUpgradeAndItsLoss(t *testing.T) {
	t.Parallel()
	released.Each(t, upgradeUnderOneConnection)
}

func upgradeUnderOneConnection(t *testing.T, release *released.Release) {
	adminURL := pgtest.URL(t)
	admin := pgtest.Connect(t, adminURL)
	role, roleURL := pgtest.Role(t, adminURL)
	must.Get(release.Run(t, adminURL, "migrate", "--grant", role))
	var sent traffic
	pool := must.Get(pgxpool.ParseConfig(roleURL))
	pool.ConnConfig.Tracer = &sent
	store := leasedb.New(pool, db.DefaultSchema, "test", patience)
	defer store.Close()
	space := must.Get(store.Space(t.Context()))
	pgtest.Exec(t, admin, `ALTER ROLE `+role+` CONNECTION LIMIT 0`)

	// call asks for a worker and a bridge, and renews a bridge that it does not hold.
	call := func(when string, cost traffic, want ...lease.Status) {
		t.Helper()
		sent = traffic{}
		reply := must.Get(store.Acquire(t.Context(), lease.Request{
			Identity: space.Identity, NotAfter: time.Now().Add(time.Hour).UnixMilli(), Needed: 1,
			RenewBridges: []lease.Lease{{Worker: 35, Token: space.Identity}}, BridgesWanted: 1,
		}))
		var got []lease.Status
		for _, a := range reply.Answers {
			got = append(got, a.Status)
		}
		if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) || sent != cost {
			t.Errorf("%s: got %v for %+v; want %v for %+v", when, got, sent, want, cost)
		}
	}
	without := []lease.Status{lease.BridgeLost, lease.OK, lease.NoBridge}
	with := []lease.Status{lease.BridgeLost, lease.OK, lease.Bridge}
	oneTrip := traffic{trips: 1}

	before := with
	if release == released.First {
		before = without
	}
	call("on the release's schema", oneTrip, before...)
	must.OK(t, migrations.Upgrade(t.Context(), admin, migrations.Config{}))
	call("as it learns of the upgrade", oneTrip, before...)
	call("after the upgrade", oneTrip, with...)

	for _, loss := range []struct{ lose, restore string }{
		{`ALTER FUNCTION pgsnow.acquire_leases RENAME TO hidden;
		  DO $$ BEGIN EXECUTE replace(pg_get_functiondef('pgsnow.acquire'::regproc), 'acquire_leases', 'hidden'); END $$`,
			`ALTER FUNCTION pgsnow.hidden RENAME TO acquire_leases;
			 DO $$ BEGIN EXECUTE replace(pg_get_functiondef('pgsnow.acquire'::regproc), 'hidden', 'acquire_leases'); END $$`},
		{`REVOKE EXECUTE ON FUNCTION pgsnow.acquire_leases FROM ` + role, `GRANT EXECUTE ON FUNCTION pgsnow.acquire_leases TO ` + role},
	} {
		pgtest.Exec(t, admin, loss.lose)
		call("as it learns of the loss", traffic{trips: 3, failed: 1}, without...)
		call("after the loss", oneTrip, without...)
		pgtest.Exec(t, admin, loss.restore)
		call("as it learns of the return", oneTrip, without...)
		call("after the return", oneTrip, with...)
	}
}

func TestRetiredSpaceIsLeftAtOnce(t *testing.T) {
	old := newSite(t)
	ids := old.start(patience)
	old.exec(`SELECT pgsnow.retire(1, gen_random_uuid(), 'elsewhere')`)
	must.Eventually(t, "the lease runs out", func() bool { return errors.Is(ids.Ready(), db.ErrRetired) })
	must.Eventually(t, "the session ends", func() bool { return old.backend() == 0 })
	err := old.firstError()
	if !names(err, db.ErrRetired, "pgsnow cutover") || !strings.HasPrefix(err.Error(), db.ErrRetired.Error()) || errors.Is(err, db.ErrReadOnly) {
		t.Errorf("a new connection got %v", err)
	}
}
