package doctor

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/internal/pg"
)

// value reads one value of the server's, outside any transaction of ours.
func value[T any](ctx context.Context, e *exam, sql string) (v T, err error) {
	err = e.pool.QueryRow(ctx, sql, pgx.QueryExecModeExec).Scan(&v)
	return v, err
}

func (e *exam) primary(ctx context.Context) ([]Finding, error) {
	// The check next_id reports a cached counter, so name a schema that cannot exist.
	if err := pg.CheckServer(ctx, e.pool, ""); errors.Is(err, db.ErrUnsupportedServer) {
		return problem(err.Error(), "Providers refuse to start here. Install the ID space on PostgreSQL."), nil
	}
	var standby, readOnly bool
	err := e.pool.QueryRow(ctx, "SELECT pg_is_in_recovery(), current_setting('transaction_read_only')::boolean",
		pgx.QueryExecModeExec).Scan(&standby, &readOnly)
	switch {
	case err != nil:
		return nil, err
	case standby:
		return problem("the server is a standby, which grants no lease",
			"Connect to the primary, or list every server in the URL and add target_session_attrs=read-write."), nil
	case readOnly:
		return problem("the server is a primary, but this role's transactions are read-only",
			"Turn default_transaction_read_only off for the role, the database or the server, wherever it is set."), nil
	}
	return ok("the server is a writable primary"), nil
}

func (e *exam) fsync(ctx context.Context) ([]Finding, error) {
	var on, neon bool
	err := e.pool.QueryRow(ctx, `SELECT current_setting('fsync')::boolean,
		concat(current_setting('neon.timeline_id', true), current_setting('neon.tenant_id', true)) <> ''`, pgx.QueryExecModeExec).Scan(&on, &neon)
	if err != nil {
		return nil, err
	}
	if !on && neon {
		return ok("fsync is off, but this is Neon, whose storage service makes each commit durable"), nil
	}
	if !on {
		return problem("fsync is off: a power cut can corrupt the record of leases, and IDs can then repeat",
			"As a superuser, run: ALTER SYSTEM SET fsync = on; then SELECT pg_reload_conf(); and drop -c fsync=off if the server's command line has it."), nil
	}
	return ok("fsync is on"), nil
}

// clock compares the two clocks over the quickest of a few round trips, and
// reports only a gap that the round trip cannot explain.
func (e *exam) clock(ctx context.Context) ([]Finding, error) {
	var ahead time.Duration
	trip := time.Duration(math.MaxInt64)
	for range 5 {
		sent := time.Now()
		micros, err := value[int64](ctx, e, "SELECT (extract(epoch FROM clock_timestamp()) * 1000000)::bigint")
		if err != nil {
			return nil, err
		}
		if took := time.Since(sent); took < trip {
			trip, ahead = took, time.UnixMicro(micros).Sub(sent.Add(took/2))
		}
	}
	gap := ahead.Abs().Round(time.Millisecond)
	if gap >= time.Minute {
		gap = gap.Round(time.Second)
	}
	const advice = "Find the wrong clock and keep both on NTP. Setting the database's clock back stops minting for as long; see 'pgsnow fence --help'."
	switch {
	case gap <= max(e.space.Skew, 2*time.Second)+trip/2:
		return ok(fmt.Sprintf("the database's clock is %s from this machine's", gap)), nil
	case ahead > 0:
		return problem(fmt.Sprintf("the database's clock is %s ahead of this machine's; beyond MaxClockGap (30s by default) a provider takes no lease", gap), advice), nil
	}
	return problem(fmt.Sprintf("the database's clock is %s behind this machine's; IDs carry the database's time", gap), advice), nil
}
