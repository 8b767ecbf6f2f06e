//go:build unix

package faults

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgerrcode"

	causes "github.com/pgsnow/pgsnow/internal/pg"
	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/released"
	"github.com/pgsnow/pgsnow/migrations"
	"github.com/pgsnow/pgsnow/snowflake"
)

// These follow the recipes of docs/moving.md for a move by logical replication.

const (
	ordersTable = `CREATE TABLE public.orders (id bigint PRIMARY KEY DEFAULT pgsnow.next_id())`
	ownTables   = `pgsnow.space, pgsnow.worker, pgsnow.pgsnow_version`
)

// logicalPair starts a publisher, and a subscriber of the newer version whose clock can be set.
func logicalPair(t *testing.T) (old, next *server) {
	t.Helper()
	return newServer(t, "wal_level = logical"), allocate(t, newer, true).create()
}

// copySchemaFrom loads another server's schema without its rows.
func (s *server) copySchemaFrom(old *server) {
	s.t.Helper()
	s.sh(`pg_dump --schema-only --no-publications --file "$PGDATA.sql" "$1"; psql --quiet --set ON_ERROR_STOP=1 --file "$PGDATA.sql"`, old.conninfo())
}

// subscribeTo publishes tables, subscribes to them and waits for their first copy.
func (s *server) subscribeTo(old *server, tables string) {
	s.t.Helper()
	old.exec(`CREATE PUBLICATION move FOR ` + tables)
	s.exec(`CREATE SUBSCRIPTION move CONNECTION '` + old.conninfo() + `' PUBLICATION move`)
	s.await("the tables are copied", `SELECT bool_and(srsubstate = 'r') FROM pg_subscription_rel`)
}

// catchUpWith waits until the subscription has brought all that was committed so far.
func (s *server) catchUpWith(old *server) {
	s.t.Helper()
	s.await("the subscription has caught up", `SELECT EXISTS (SELECT FROM orders WHERE id = -$1::bigint)`,
		old.int(`INSERT INTO orders VALUES (-pg_current_xact_id()::text::bigint) RETURNING -id`))
}

func (s *server) pauseSubscription() {
	s.t.Helper()
	s.exec(`ALTER SUBSCRIPTION move DISABLE`)
	s.await("the subscription has stopped", `SELECT count(pid) = 0 FROM pg_stat_subscription`)
}

// placeOrders inserts rows with keys from next_id() until it is stopped or refused. It returns
// a function that stops it, and gives the error that ended it before then.
func (sc *scene) placeOrders(pg *server, h *holder) (stop func() error) {
	ctx, cancel := context.WithCancel(sc.t.Context())
	placed, ended := make(chan struct{}, 1), make(chan error, 1)
	go func() {
		defer close(placed)
		for ; ctx.Err() == nil; time.Sleep(5 * time.Millisecond) {
			var id snowflake.ID
			if err := pg.pool.QueryRow(sc.t.Context(), `INSERT INTO orders DEFAULT VALUES RETURNING id`).Scan(&id); err != nil {
				ended <- err
				return
			}
			sc.ledger.record(h, []Run{{id, 1}})
			if len(placed) == 0 {
				placed <- struct{}{}
			}
		}
		ended <- nil
	}()
	<-placed
	return func() error {
		cancel()
		return <-ended
	}
}

// The subscription lags through the cut-over, and the new clock is 1.9 s behind the old.
func TestLogicalUpgrade(t *testing.T) {
	t.Parallel()
	for name, prepare := range map[string]func(old, next *server, cfg migrations.Config){
		"by dump": func(old, next *server, _ migrations.Config) {
			next.copySchemaFrom(old)
			next.subscribeTo(old, "ALL TABLES")
		},
		"migrated beforehand": func(old, next *server, cfg migrations.Config) {
			next.pgsnow(append([]string{"migrate"}, flags(cfg)...)...)
			next.exec(ordersTable)
			next.exec(`TRUNCATE ` + ownTables)
			next.subscribeTo(old, "ALL TABLES")
		},
		"migrated and not published": func(old, next *server, cfg migrations.Config) {
			next.pgsnow(append([]string{"migrate"}, flags(cfg)...)...)
			next.exec(ordersTable)
			next.subscribeTo(old, "TABLES IN SCHEMA public")
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			old, next := logicalPair(t)
			next.setClock(-1900 * time.Millisecond)
			cfg := space(t, roomy, ample)
			cfg.Skew = 2 * time.Second
			sc := newScene(old, cfg)
			old.exec(ordersTable)
			endpoint := newProxy(t, old)
			clients := sc.startAll("app", endpoint.url())
			inSQL := &holder{name: "next_id()"}
			stop := sc.placeOrders(old, inSQL)
			prepare(old, next, cfg)

			next.pauseSubscription()
			sc.sweep(old, Spec{Name: "old visitor"}) // which leaves a change to every worker's row on its way
			cutOver(old, next)
			// An insert that was waiting for the retirement to commit meets the counter's ceiling.
			if err := stop(); err != nil && !strings.Contains(err.Error(), "retired") && causes.State(err) != pgerrcode.SequenceGeneratorLimitExceeded {
				t.Errorf("an insert failed with %v", err)
			}
			stop = sc.placeOrders(next, inSQL)
			must.OK(t, sc.ledger.err())
			if !old.isRetired() {
				t.Fatal("the old database still grants")
			}
			endpoint.redirect(next)
			follow(next, clients...)

			sc.outrunTheSubscription(old, next)
			must.OK(t, stop())
			follow(next, clients...)
			if lost := next.int(`SELECT cardinality($1::text::bigint[]) - count(*) FROM orders WHERE id = ANY ($1::text::bigint[])`,
				old.text(`SELECT array_agg(id)::text FROM orders`)); lost > 0 {
				t.Errorf("%d orders did not arrive", lost)
			}
			figure(t, "a logical upgrade from PostgreSQL %s to %s under live minting, the subscriber %s: %d IDs", old.release(), next.release(), name, sc.minted())
		})
	}
}

// outrunTheSubscription lets the old database's last rows arrive while a holder that is
// out of reach mints on what the new one has granted.
func (sc *scene) outrunTheSubscription(old, next *server) {
	sc.t.Helper()
	route := newProxy(sc.t, next)
	early := sc.start(Spec{Name: "early", URL: route.url(), Busy: true, Workers: roomy / 2, Library: v01})
	route.set(partitioned)
	next.exec(`CREATE TABLE granted AS SELECT worker, reserved_until FROM pgsnow.worker WHERE holder_name = 'early'`)
	fence := next.fence()

	next.exec(`ALTER SUBSCRIPTION move ENABLE`)
	next.catchUpWith(old)
	if fell := next.int(`SELECT count(*) FROM pgsnow.worker w JOIN granted g USING (worker) WHERE w.reserved_until < g.reserved_until`); fell > 0 || next.fence() < fence {
		sc.t.Errorf("the subscription lowered %d marks, and the fence by %d ms", fell, max(0, fence-next.fence()))
	}
	sc.sweep(next, Spec{Name: "new visitor", Library: v02})
	early.kill()
}

// A platform keeps green read-only, stops blue's writes itself and moves the endpoint. The command comes last.
func TestBlueGreenSwitch(t *testing.T) {
	t.Parallel()
	blue, green := logicalPair(t)
	sc := newScene(blue, space(t, roomy, ample))
	blue.exec(ordersTable)
	endpoint := newProxy(t, blue)
	clients := sc.startAll("app", endpoint.url())
	inSQL := &holder{name: "next_id()"}
	stop := sc.placeOrders(blue, inSQL)
	green.copySchemaFrom(blue)
	green.subscribeTo(blue, "ALL TABLES")
	green.setReadOnly(true)
	if _, err := green.tryPgsnow("cutover", "--from", blue.url(), "--to", green.url()); err == nil || blue.isRetired() {
		t.Fatalf("a cut-over to a read-only database should be refused, with nothing changed: %v", err)
	}

	must.OK(t, stop())
	green.catchUpWith(blue)
	blue.setReadOnly(true)
	green.setReadOnly(false)
	green.pauseSubscription()
	endpoint.redirect(green)
	follow(green, clients...) // before the command, which is for next_id() and for a fence that was spent

	green.setClock(-skew * 9 / 10)
	green.pgsnow("cutover", "--to", green.url())
	stop = sc.placeOrders(green, inSQL)
	sc.sweep(green, Spec{Name: "visitor"})
	follow(green, clients...)
	must.OK(t, stop())
}

// setReadOnly changes the database's default, and ends the sessions that would not heed it.
func (s *server) setReadOnly(on bool) {
	s.t.Helper()
	s.exec(fmt.Sprintf(`BEGIN READ WRITE; ALTER DATABASE postgres SET default_transaction_read_only = %t; COMMIT`, on))
	s.exec(`SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()`)
	s.pool.Reset()
}

// Logical replication carries the version's row and not the DDL, so subscribers are migrated first.
func TestSchemaUpgradeUnderASubscription(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		order string
		from  *released.Release
	}{{"subscriber first", released.First}, {"publisher first", released.First}, {"subscriber first", released.Second}, {"publisher first", released.Second}} {
		t.Run(c.order+" from "+c.from.Name, func(t *testing.T) {
			t.Parallel()
			old, next := logicalPair(t)
			sc := newReleasedScene(old, c.from, space(t, 8, ample)) // too small for quick workers, whose start would write to the table space anyway
			old.exec(ordersTable)
			next.copySchemaFrom(old)
			next.subscribeTo(old, "ALL TABLES")
			endpoint := newProxy(t, old)
			clients := sc.startAll("app", endpoint.url())

			if c.order == "publisher first" {
				for _, app := range clients { // so that the upgrade is the first transaction that the subscriber cannot take
					app.stop()
				}
				old.pgsnow("migrate")
				next.await("the subscriber has met the upgrade", `
					SELECT apply_error_count > 0 OR (SELECT max(version_id) FROM pgsnow.pgsnow_version) > $1 FROM pg_stat_subscription_stats`, c.from.Schema)
				if next.version() != int64(c.from.Schema) {
					t.Fatalf("the subscriber reports version %d without its DDL", c.from.Schema+1)
				}
				clients = sc.startAll("later app", endpoint.url())
			}
			next.pgsnow("migrate")
			old.pgsnow("migrate")
			next.catchUpWith(old)
			if old.version() != causes.LibraryVersion || next.version() != causes.LibraryVersion {
				t.Fatalf("the versions are %d and %d", old.version(), next.version())
			}
			cutOver(old, next)
			endpoint.redirect(next)
			follow(next, clients...)
		})
	}
}
