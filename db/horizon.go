package db

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/pgsnow/pgsnow/internal/pg"
)

// SetHorizon raises the horizon while providers run. From their next renewal they ride out an
// outage of about 80% of it. A horizon cannot be lowered: that is an [ErrInvalidConfig].
//
// It first lengthens the fences, waits until the connected standbys have stored that, and only
// then lengthens the leases. Where a standby stays behind it returns [ErrUnreachable]. However it
// fails or is interrupted, minting goes on, and calling it again finishes the change. Until a call has
// succeeded, promote no standby that was behind.
// The warning, for people, is empty unless the role may not see how far the standbys are.
//
// It needs the schema's owner and schema version 3. Programs built with pgsnow v0.2 or earlier
// no longer start if their migrations.Config names the old Horizon, so take that out first.
func SetHorizon(ctx context.Context, pool *pgxpool.Pool, schema string, horizon time.Duration) (warning string, err error) {
	if horizon%time.Millisecond != 0 {
		return "", fmt.Errorf("%w: horizon %s: want whole milliseconds", ErrInvalidConfig, horizon)
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	if _, err := operate(ctx, pool, schema, 3, "SELECT 0 FROM {{schema}}.announce_horizon($1)", horizon.Milliseconds()); err != nil {
		return "", err
	}
	if warning, err = awaitLongerFences(ctx, pool); err != nil {
		return "", err
	}
	if _, err := operate(ctx, pool, schema, 3, "SELECT 0 FROM {{schema}}.adopt_horizon($1)", horizon.Milliseconds()); err != nil {
		return "", err
	}
	return warning, nil
}

// awaitLongerFences keeps invariant 7: a standby that lacks the first commit would, once
// promoted, raise too short a fence for the longer leases.
func awaitLongerFences(ctx context.Context, pool *pgxpool.Pool) (warning string, err error) {
	s, err := pg.WatchStandbys(ctx, pg.OnPrimary(pool))
	switch {
	case err != nil:
		return "", fmt.Errorf("the horizon is not raised yet, because the standbys could not be checked: %w", pg.ExplainServer(err))
	case s.Behind > 0:
		return "", pg.Unavailable(fmt.Errorf("the horizon is not raised yet: %d of the %d standbys have not stored the change within %s; "+
			"promote none of those, and run this again once they have caught up", s.Behind, s.Connected, pg.StandbyPatience))
	case s.Hidden == 0:
		return "", nil
	}
	select {
	case <-ctx.Done():
		return "", ctx.Err()
	case <-time.After(pg.StandbyPatience):
		return fmt.Sprintf("Without pg_monitor, this role cannot see whether %d standbys have stored the change. They were given %s. "+
			"IDs can repeat if one is promoted without it.", s.Hidden, pg.StandbyPatience), nil
	}
}
