package doctor

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/internal/pg"
)

// nextID looks at the two parts of next_id() that lie outside the tables: the worker in its
// definition, which a restore of rows alone leaves behind, and its counter's cache.
func (e *exam) nextID(ctx context.Context) ([]Finding, error) {
	counter := pg.Ident(e.schema) + ".counter"
	cache, err := value[int64](ctx, e, "SELECT seqcache FROM pg_sequence WHERE seqrelid = $1::text::regclass", counter)
	if err != nil {
		return nil, err
	}
	if cache != 1 {
		return problem(fmt.Sprintf("the counter of next_id() caches %d values, so its IDs can repeat", cache),
			"As the schema's owner, run: ALTER SEQUENCE "+counter+" CACHE 1;"), nil
	}
	worker, workers := e.site.LastWorker, e.space.WorkerRange
	if worker == workers.Last {
		return ok(fmt.Sprintf("next_id() mints on worker %d", worker)), nil
	}
	detail := fmt.Sprintf("next_id() mints on worker %d, not on the last of the range %s: the tables hold another database's rows", worker, workers)
	if len(e.site.Subscriptions) > 0 || e.isClashing() {
		return problem(detail, "Change no range for this. Follow the advice of the checks 'subscriber' and 'spaces'."), nil
	}
	// Nothing here shows whether the rows' database still grants. If it does, their range is the wrong one.
	return problem(detail, fmt.Sprintf("Let nothing mint here for now. If that database still grants, follow '%s'. "+
		"Only if no other database grants these workers any more, take them, as the schema's owner: %s && %s",
		e.command("doctor --peer ITS_URL"), e.command("set-range "+workers.String()), e.command("fence"))), nil
}

// counter finds a next_id() that is further ahead of the clock than pgsnow ever puts it.
func (e *exam) counter(ctx context.Context) ([]Finding, error) {
	s := e.space
	if s.Retired {
		return skipped("the space is retired"), nil
	}
	// The counter is read before the clock, so an ID that is minted meanwhile cannot seem ahead.
	lead, err := value[int64](ctx, e, `SELECT (coalesce(pg_sequence_last_value($1::text::regclass), 0) >> 22) + $2::bigint
		- (extract(epoch FROM clock_timestamp()) * 1000)::bigint`,
		pg.Ident(e.schema)+".counter", pg.CounterEpoch(s.Layout.EpochMillis, s.Layout.TimeBits))
	if errors.Is(pg.Explain(err, e.schema), db.ErrPermission) {
		return skipped("this role cannot read the counter of next_id()"), nil
	} else if err != nil {
		return nil, err
	}
	ahead := time.Duration(lead) * time.Millisecond
	if ahead <= max(s.Horizon+s.Skew, s.Fence.Sub(s.Now))+time.Second {
		return ok("the counter of next_id() is not far ahead of the clock"), nil
	}
	return problem(fmt.Sprintf("the counter of next_id() is %s ahead of the clock, so its IDs are dated %s or later",
		ahead.Round(time.Second), s.Now.Add(ahead).Format(time.RFC3339)),
		"Correct the database's clock if it is wrong. Never set the counter back, or install the space again: those IDs would repeat. "+
			"They are unique as they are. Where their times matter, mint in Go until then."), nil
}
