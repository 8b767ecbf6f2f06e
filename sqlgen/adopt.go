package sqlgen

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/internal/adopt"
	"github.com/pgsnow/pgsnow/internal/adopt/planfile"
)

// AdoptConfig configures [Adopt], [AdoptTables], [AdoptAll], [Plan] and
// [AdoptPlan]. The zero value is ready to use.
type AdoptConfig struct {
	// Schema holds the ID space, which must be installed. The default is pgsnow.
	Schema string

	// Online keeps the tables in use during the migration, which then runs in
	// many short transactions and can be resumed. Each widened column becomes
	// the last of its table.
	Online bool

	// Widen names columns that hold the keys but have no foreign key, as
	// table.column or schema.table.column. They may be arrays.
	Widen []string

	// WidenLikely also widens every column that "pgsnow plan" finds likely to hold the keys.
	WidenLikely bool

	// Accept names functions that the migration is certain to break, or that a
	// trigger runs and that are likely to break. Any other such function is refused.
	Accept []string

	// Except names tables whose keys AdoptAll leaves as they are. Their references
	// to other tables are widened all the same.
	Except []string

	// LockTimeout bounds each wait for a lock, during which other queries queue
	// behind the migration. The default is 5 s. With Online it bounds all the
	// waits of one attempt together, and the default is 500 ms.
	LockTimeout time.Duration

	// Pause slows an online migration down. Its backfill sleeps for this long
	// after each batch, which takes about 50 ms.
	Pause time.Duration

	// MaxLag makes an online backfill wait while a replica lags by more than
	// this. The default is 10 s. The lag is seen only if the role that applies
	// the migration is a member of pg_read_all_stats.
	MaxLag time.Duration
}

// Adopt returns a migration that moves a table's key to Snowflake IDs. The key
// is the column of the primary key that a sequence or another generator feeds.
// Existing rows keep their keys.
//
// The migration makes a bigint of the key and of every column that refers to
// it, however indirectly, in partitions and inheriting tables too. It restores
// the views, functions, policies, triggers and statistics that stand in the way,
// and lets the roles that may insert into the table mint IDs. Its Down works
// while every key fits the old types. For a table that takes IDs already, it
// only widens the columns that were forgotten.
//
// If something could not be restored, or is certain to break, the error is
// [ErrUnsupported] and names it.
func Adopt(ctx context.Context, pool *pgxpool.Pool, table string, cfg AdoptConfig) (string, error) {
	return AdoptTables(ctx, pool, []string{table}, cfg)
}

// AdoptTables is [Adopt] for several tables. The one migration rewrites each
// table once, however many of the keys it holds.
func AdoptTables(ctx context.Context, pool *pgxpool.Pool, tables []string, cfg AdoptConfig) (string, error) {
	if len(tables) == 0 {
		return "", fmt.Errorf("%w: no table is named; name one, or call AdoptAll", db.ErrInvalidConfig)
	}
	return adopt.Write(ctx, pool, adopt.Request{Config: adopt.Config(cfg), Tables: tables})
}

// AdoptAll is [AdoptTables] for every table that has a sequence for its key, in
// any schema. It leaves out the tables of extensions and of migration tools. The
// file's notes name the others that it passes over.
func AdoptAll(ctx context.Context, pool *pgxpool.Pool, cfg AdoptConfig) (string, error) {
	return adopt.Write(ctx, pool, adopt.Request{Config: adopt.Config(cfg)})
}

// Plan returns the text that "pgsnow plan --save" writes, for people to edit and
// for [AdoptPlan] to follow. It proposes to adopt the keys of the tables or, if
// none is named, of all tables.
//
// The text has a line for every key, for every integer column that no foreign key
// settles, and for every function that would break. It widens each column that
// may hold a key, and leaves out the keys that an obstacle blocks. Plan samples
// the rows, so call it on production or a standby. It needs no ID space.
func Plan(ctx context.Context, pool *pgxpool.Pool, tables []string, cfg AdoptConfig) (string, error) {
	plan, err := adopt.Make(ctx, pool, adopt.Request{Config: adopt.Config(cfg), Tables: tables, Propose: true, Survey: true})
	if err != nil {
		return "", err
	}
	return plan.Saved(), nil
}

// AdoptPlan is [AdoptTables] for the decisions in a text that [Plan] returned. It
// guesses nothing, so a copy of the schema without rows gives the same migration.
//
// A mistake in the plan, or a key or column that it does not cover, is a
// [db.ErrInvalidConfig] that names the line. So is a cfg that sets Widen,
// WidenLikely, Accept or Except, since the plan makes those decisions.
func AdoptPlan(ctx context.Context, pool *pgxpool.Pool, plan string, cfg AdoptConfig) (string, error) {
	lines, err := planfile.Read(strings.NewReader(plan))
	if err != nil {
		return "", err
	}
	return adopt.Write(ctx, pool, adopt.Request{Config: adopt.Config(cfg), Saved: lines})
}

// WidenConfig configures [Widen]. The zero value is ready to use, and each field
// is as in [AdoptConfig].
type WidenConfig struct {
	Online      bool
	Accept      []string
	LockTimeout time.Duration
	Pause       time.Duration
	MaxLag      time.Duration
}

// Widen returns a migration that makes a bigint of each column, named as
// table.column or schema.table.column, and of every column that refers to one.
// An array becomes bigint[]. Defaults stay, and the sequence of a serial or
// identity column is widened with it. For a column that is a bigint already, it
// widens a sequence that still ends earlier. It needs no ID space.
//
// Use it to mend a column that was forgotten, or to widen a key ahead of
// [Adopt], which then rewrites nothing. It restores and refuses as Adopt does.
func Widen(ctx context.Context, pool *pgxpool.Pool, columns []string, cfg WidenConfig) (string, error) {
	return adopt.Write(ctx, pool, adopt.Request{WidenOnly: true, Config: adopt.Config{
		Widen: columns, Online: cfg.Online, Accept: cfg.Accept, LockTimeout: cfg.LockTimeout, Pause: cfg.Pause, MaxLag: cfg.MaxLag,
	}})
}
