package db

import (
	"context"
	_ "embed"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/pgsnow/pgsnow/internal/pg"
)

const standbyPatience = 5 * time.Second

//go:embed standbys.sql
var standbysSQL string

// awaitStandbys gives the connected physical standbys a few seconds to store what was just committed.
// It returns a sentence for people: a step once they all have it, or else a warning. Both are empty
// where there is no standby. The sentences call the database address, and the commit what.
func awaitStandbys(ctx context.Context, pool *pgxpool.Pool, address, what string) (step, warning string) {
	s, err := watchStandbys(ctx, pg.OnPrimary(pool))
	const risk = "IDs can repeat if one is promoted without it."
	switch {
	case err != nil:
		return "", fmt.Sprintf("Whether the standbys of %s have stored %s is unknown (%v). %s", address, what, err, risk)
	case s.behind > 0:
		return "", fmt.Sprintf("%d of the %d standbys of %s have not stored %s within %s. %s", s.behind, s.connected, address, what, standbyPatience, risk)
	case s.hidden > 0:
		return "", fmt.Sprintf("Without pg_monitor, this role cannot see whether %d standbys of %s have stored %s. %s", s.hidden, address, what, risk)
	case s.connected > 0:
		return fmt.Sprintf("Its standbys (%d connected) have stored %s.", s.connected, what), ""
	}
	return "", ""
}

// standbys counts those that are connected, and among them those that lack a commit and those that do not show.
type standbys struct{ connected, behind, hidden int }

// watchStandbys returns once no standby is behind, or its patience has run out. Each query must be
// a transaction of its own, since a transaction sees the statistics as they were at its first look.
func watchStandbys(ctx context.Context, primary Querier) (s standbys, err error) {
	var position *string
	count := func() error {
		return primary.QueryRow(ctx, standbysSQL, pgx.QueryExecModeExec, position).Scan(&s.connected, &s.behind, &s.hidden)
	}
	// Aurora refuses to tell the position, and has no standbys of this kind. So count them first.
	if err := count(); err != nil || s.connected == 0 {
		return s, err
	}
	if err := primary.QueryRow(ctx, "SELECT pg_current_wal_flush_lsn()::text", pgx.QueryExecModeExec).Scan(&position); err != nil {
		return s, err
	}
	for deadline := time.Now().Add(standbyPatience); ; time.Sleep(20 * time.Millisecond) {
		if err := count(); err != nil || s.behind == 0 || time.Now().After(deadline) {
			return s, err
		}
	}
}
