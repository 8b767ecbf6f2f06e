package db

import (
	"context"
	_ "embed"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/pgsnow/pgsnow/internal/pg"
)

//go:embed workers.sql
var workersSQL string

// WorkerRange is the workers First to Last, both included. Last belongs to the
// SQL function next_id(), the others are leased, and workers outside the range
// are never used. In a config the zero value means "not set".
type WorkerRange struct {
	First, Last int
}

// ParseWorkerRange reads a range of two workers or more, such as "32-1023".
func ParseWorkerRange(s string) (WorkerRange, error) {
	from, to, _ := strings.Cut(s, "-")
	first, errFirst := strconv.ParseUint(strings.TrimSpace(from), 10, 31)
	last, errLast := strconv.ParseUint(strings.TrimSpace(to), 10, 31)
	if errFirst != nil || errLast != nil || first >= last {
		return WorkerRange{}, fmt.Errorf("%w: worker range %q: want two workers or more as FIRST-LAST, such as 32-1023", ErrInvalidConfig, s)
	}
	return WorkerRange{int(first), int(last)}, nil
}

// String returns the form that [ParseWorkerRange] reads.
func (r WorkerRange) String() string { return fmt.Sprintf("%d-%d", r.First, r.Last) }

// Worker is the state of one worker that can be leased.
type Worker struct {
	Number        int
	Held          bool
	Holder        string    // the provider's name, if held
	HeldSince     time.Time // zero unless held
	ReservedUntil time.Time // the last millisecond granted: where a lease ends unless it is renewed
	Bridging      bool      // held only to cover a gap in its holder's other leases, as after a restart
}

// ReadWorkers lists the workers that can be leased, in ascending order. It
// needs the minting role's rights and works on a standby.
func ReadWorkers(ctx context.Context, pool *pgxpool.Pool, schema string) ([]Worker, error) {
	if pool == nil {
		return nil, errNilPool
	}
	sql, schema, err := inSchema(workersSQL, schema)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	tx, err := pool.Begin(ctx) // so that a pooler asks the primary
	if err != nil {
		return nil, pg.ExplainServer(err)
	}
	defer tx.Rollback(ctx)
	rows, _ := tx.Query(ctx, sql, pgx.QueryExecModeExec) // CollectRows reports the error
	workers, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (w Worker, err error) {
		var since, until int64
		err = row.Scan(&w.Number, &w.Held, &w.Holder, &since, &until, &w.Bridging)
		w.ReservedUntil = time.UnixMilli(until).UTC()
		if w.Held {
			w.HeldSince = time.UnixMilli(since).UTC()
		}
		return w, err
	})
	return workers, pg.Explain(err, schema)
}
