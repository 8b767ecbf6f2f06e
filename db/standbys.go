package db

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/pgsnow/pgsnow/internal/pg"
)

// awaitStandbys gives the connected physical standbys a few seconds to store what was just committed.
// It returns a sentence for people: a step once they all have it, or else a warning. Both are empty
// where there is no standby. The sentences call the database address, and the commit what.
func awaitStandbys(ctx context.Context, pool *pgxpool.Pool, address, what string) (step, warning string) {
	s, err := pg.WatchStandbys(ctx, pg.OnPrimary(pool))
	const risk = "IDs can repeat if one is promoted without it."
	switch {
	case err != nil:
		return "", fmt.Sprintf("Whether the standbys of %s have stored %s is unknown (%v). %s", address, what, err, risk)
	case s.Behind > 0:
		return "", fmt.Sprintf("%d of the %d standbys of %s have not stored %s within %s. %s", s.Behind, s.Connected, address, what, pg.StandbyPatience, risk)
	case s.Hidden > 0:
		return "", fmt.Sprintf("Without pg_monitor, this role cannot see whether %d standbys of %s have stored %s. %s", s.Hidden, address, what, risk)
	case s.Connected > 0:
		return fmt.Sprintf("Its standbys (%d connected) have stored %s.", s.Connected, what), ""
	}
	return "", ""
}
