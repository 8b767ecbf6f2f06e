package leasedb

import (
	"context"
	_ "embed"
	"math/rand/v2"

	"github.com/jackc/pgx/v5"

	"github.com/pgsnow/pgsnow/internal/lease"
	"github.com/pgsnow/pgsnow/internal/pg"
)

// A provider's first claim guesses a worker that is idle, and usually guesses right. That halves the
// time that a short job spends in pgsnow. The SQL function decides, so a bad guess costs only a round trip.

//go:embed sql/claim_idle.sql
var claimIdleSQL string

// pickCandidate picks an ordinary worker at random. It returns nil if it meets only quick ones.
func pickCandidate(space lease.Space, quickWorkers bool) *int {
	for range 8 {
		if worker := space.FirstWorker + rand.IntN(max(space.LastWorker-space.FirstWorker, 1)); !quickWorkers || worker%4 != 3 {
			return &worker
		}
	}
	return nil
}

// claimIdle answers a session's first request, if that is for one worker and the candidate is idle.
// Otherwise it returns no answers.
func (s *Store) claimIdle(ctx context.Context, c *session, req lease.Request) (answers []lease.Answer, err error) {
	candidate := c.candidate
	c.candidate = nil
	if candidate == nil || !c.server.claimsIdle || req.Needed != 1 || req.Extras+req.BridgesWanted+len(req.Renew)+len(req.RenewBridges) > 0 {
		return nil, nil
	}
	err = c.commit(ctx, func(b *pgx.Batch) {
		b.Queue("SET LOCAL pgsnow.own_write = on") // spares the server a trigger that would change nothing
		b.Queue(s.statement(claimIdleSQL), req.Identity, pg.LibraryVersion, req.NotAfter, s.holder, *candidate).Query(func(rows pgx.Rows) error {
			now, grant := lease.Answer{Status: "now"}, lease.Answer{Status: lease.OK, Worker: *candidate}
			_, err := pgx.ForEachRow(rows, []any{&now.Lo, &grant.Token, &grant.Lo, &grant.Hi}, func() error {
				answers = []lease.Answer{now, grant}
				return nil
			})
			return err
		})
	})
	return answers, err
}
