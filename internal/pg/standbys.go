package pg

import (
	"context"
	_ "embed"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
)

// StandbyPatience is how long [WatchStandbys] waits.
const StandbyPatience = 5 * time.Second

//go:embed standbys.sql
var standbysSQL string

// Standbys counts those that are connected, and among them those that lack a commit and those that do not show.
type Standbys struct{ Connected, Behind, Hidden int }

// WatchStandbys returns once no standby is behind, or its patience has run out. Each query must be
// a transaction of its own, since a transaction sees the statistics as they were at its first look.
func WatchStandbys(ctx context.Context, primary Querier) (s Standbys, err error) {
	position := "0/0"
	count := func() error {
		query := strings.ReplaceAll(standbysSQL, "$1", Literal(position)) // not every Querier takes parameters
		return primary.QueryRow(ctx, query, pgx.QueryExecModeExec).Scan(&s.Connected, &s.Behind, &s.Hidden)
	}
	// Aurora refuses to tell the position, and has no standbys of this kind. So count them first.
	if err := count(); err != nil || s.Connected == 0 {
		return s, err
	}
	if err := primary.QueryRow(ctx, "SELECT pg_current_wal_flush_lsn()::text", pgx.QueryExecModeExec).Scan(&position); err != nil {
		return s, err
	}
	for deadline := time.Now().Add(StandbyPatience); ; time.Sleep(20 * time.Millisecond) {
		if err := count(); err != nil || s.Behind == 0 || time.Now().After(deadline) {
			return s, err
		}
	}
}
