package sqlgen

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/pgsnow/pgsnow/internal/adopt"
)

// An Interval is the span of time that one partition holds, in UTC.
type Interval string

// The intervals. A week starts on Monday.
const (
	Hourly  Interval = "hour"
	Daily   Interval = "day"
	Weekly  Interval = "week"
	Monthly Interval = "month"
)

// PartitionsConfig configures [Partitions]. The zero value is ready to use.
type PartitionsConfig struct {
	// Schema holds the ID space, which must be installed. The default is pgsnow.
	Schema string

	// Interval is the span of one partition. The default is Monthly.
	Interval Interval

	// Ahead is how many partitions to keep ready after the current one, at most
	// 1000. The default is 48 hours, 14 days, 4 weeks or 3 months.
	Ahead int

	// LockTimeout bounds each wait for a lock. The default is 5 s.
	LockTimeout time.Duration
}

// Partitions returns a migration that splits a table into ranges of its key,
// one for each hour, day, week or month.
//
// The table is either an ordinary one with a bigint key, which then becomes the
// first partition of a new table of its name, or one that was created with
// PARTITION BY RANGE on such a key and has no partitions yet. The first
// partition takes every older key. The migration also creates two functions to
// call on a schedule: TABLE_add_partitions makes later partitions, and
// TABLE_retire_partitions detaches or drops old ones. For a table that has the
// first function but not the second, the migration only adds that.
//
// If something could not be carried over, the error is [ErrUnsupported] and
// names it.
func Partitions(ctx context.Context, pool *pgxpool.Pool, table string, cfg PartitionsConfig) (string, error) {
	return adopt.Partitions(ctx, pool, table, adopt.PartitionsConfig{
		Schema: cfg.Schema, Interval: string(cfg.Interval), Ahead: cfg.Ahead, LockTimeout: cfg.LockTimeout,
	})
}
