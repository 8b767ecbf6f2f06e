package doctor

import (
	"context"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
)

func (e *exam) primary(context.Context) ([]Finding, error) {
	switch {
	case e.host.standby:
		return problem("the server is a standby, which grants no lease", "Connect to the primary, or list every server in the URL."), nil
	case e.host.readOnly:
		return problem("the server is a primary, but this role's transactions are read-only",
			"If another database has taken this one's place, connect to that one and leave this one as it is. "+
				"Otherwise turn default_transaction_read_only off for the role, the database or the server, wherever it is set."), nil
	}
	return ok("the server is a writable primary"), nil
}

// logged finds parts of the space that a crash or a failover would empty or reset.
func (e *exam) logged(context.Context) ([]Finding, error) {
	if e.site == nil {
		return skipped("there is no ID space"), nil
	}
	if len(e.site.Unlogged) == 0 {
		return ok("the space's tables and counter are logged"), nil
	}
	advice := "As the schema's owner, run on the primary:"
	for _, name := range e.site.Unlogged {
		kind := "TABLE"
		if strings.HasSuffix(name, ".counter") {
			kind = "SEQUENCE"
		}
		advice += fmt.Sprintf(" ALTER %s %s SET LOGGED;", kind, name)
	}
	return problem("a crash or a failover would lose what is unlogged: "+strings.Join(e.site.Unlogged, ", "), advice), nil
}

func (e *exam) fsync(ctx context.Context) ([]Finding, error) {
	var on, neon bool
	err := reading(ctx, e.pool, func(tx pgx.Tx) error {
		return rowOf(ctx, tx, `SELECT current_setting('fsync')::boolean,
			concat(current_setting('neon.timeline_id', true), current_setting('neon.tenant_id', true)) <> ''`).Scan(&on, &neon)
	})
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
	err := reading(ctx, e.pool, func(tx pgx.Tx) error {
		for range 5 {
			var micros int64
			sent := time.Now()
			if err := rowOf(ctx, tx, "SELECT (extract(epoch FROM clock_timestamp()) * 1000000)::bigint").Scan(&micros); err != nil {
				return err
			}
			if took := time.Since(sent); took < trip {
				trip, ahead = took, time.UnixMicro(micros).Sub(sent.Add(took/2))
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	gap := ahead.Abs().Round(time.Millisecond)
	if gap >= time.Minute {
		gap = gap.Round(time.Second)
	}
	const advice = "Find the wrong clock and keep both on NTP. Before you set the database's clock back, note the time that it shows. " +
		"Minting then stops until that time, and a restore or a failover before then needs 'pgsnow fence --until'."
	switch {
	case gap <= max(e.space.Skew, 2*time.Second)+trip/2:
		return ok(fmt.Sprintf("the database's clock is %s from this machine's", gap)), nil
	case ahead > 0:
		return problem(fmt.Sprintf("the database's clock is %s ahead of this machine's; beyond MaxClockGap (30s by default) a provider takes no lease", gap), advice), nil
	}
	return problem(fmt.Sprintf("the database's clock is %s behind this machine's; IDs carry the database's time", gap), advice), nil
}
