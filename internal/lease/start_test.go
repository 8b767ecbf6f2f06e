package lease_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/internal/lease"
	"github.com/pgsnow/pgsnow/internal/pg"
	"github.com/pgsnow/pgsnow/internal/test/sim"
)

func TestStartWaitsForTheDatabase(t *testing.T) {
	cfg := defaults()
	cfg.WaitForDatabase = true
	for _, cause := range []error{
		db.ErrUnreachable, db.ErrReadOnly, db.ErrRetired, db.ErrNotInstalled, db.ErrSchemaTooOld,
		pg.ExplainServer(&pgconn.PgError{Code: pgerrcode.InvalidCatalogName}),
	} {
		for _, sound := range []int{0, 1} { // it fails from the first call on, or only once the space is read
			t.Run(fmt.Sprint(cause, " ", sound), func(t *testing.T) {
				simulate(t, 1, settings(4), func(r rig) {
					failFor := func(d time.Duration) {
						calls, end := 0, r.Elapsed()+d
						r.Network = func(*sim.Process) sim.Fate {
							if calls++; calls > sound && r.Elapsed() < end {
								return sim.Fate{Refusal: cause}
							}
							return sim.Fate{}
						}
					}
					r.DB.Failover(0, 0)
					failFor(5 * time.Minute)
					r.wantTime(5*time.Minute+skew, 5*time.Minute+skew+500*ms, func() { r.start(cfg) })
				})
			})
		}
	}
}

func TestWaitForTheDatabaseEnds(t *testing.T) {
	cfg := defaults()
	cfg.WaitForDatabase = true
	simulate(t, 1, settings(1), func(r rig) {
		r.network(sim.Fate{Refusal: db.ErrNotInstalled})
		r.wantTime(time.Minute, time.Minute+ms, func() {
			if err := r.NewProcess(cfg).Start(r.WithTimeout(time.Minute)); !errors.Is(err, context.Canceled) || !errors.Is(err, db.ErrNotInstalled) {
				t.Errorf("got %v; want the context's error and the cause", err)
			}
		})
		r.wantTime(0, ms, func() { r.wantError(r.NewProcess(defaults()).Start(t.Context()), db.ErrNotInstalled) })

		r.network(sim.Fate{Refusal: db.ErrPermission})
		r.wantTime(0, ms, func() { r.wantError(r.NewProcess(cfg).Start(t.Context()), db.ErrPermission) })

		r.Network = nil
		r.start(cfg)
		r.wantTime(lease.Patience, lease.Patience+5*ms, func() { r.wantError(r.NewProcess(cfg).Start(t.Context()), lease.ErrNoWorker) })
	})
}
