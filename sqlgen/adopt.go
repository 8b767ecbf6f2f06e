package sqlgen

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/pgsnow/pgsnow/internal/adopt"
)

// AdoptConfig configures [Adopt], [AdoptTables] and [AdoptAll]. The zero value
// is ready to use.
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

	// Accept names functions that the migration is certain to break, and that you
	// will mend yourself. Any other such function is refused.
	Accept []string

	// Except names tables whose keys AdoptAll leaves as they are. Their references
	// to other tables are widened all the same.
	Except []string

	// LockTimeout bounds each wait for a lock, during which other queries queue
	// behind the migration. The default is 5 s. With Online it bounds all the
	// waits of one attempt together, and the default is 500 ms.
	LockTimeout time.Duration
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
	return adopt.AdoptTables(ctx, pool, tables, adopt.AdoptConfig(cfg))
}

// AdoptAll is [AdoptTables] for every table that has a sequence for its key, in
// any schema. It leaves out the tables of extensions and of migration tools. The
// file's notes name the others that it passes over.
func AdoptAll(ctx context.Context, pool *pgxpool.Pool, cfg AdoptConfig) (string, error) {
	return adopt.AdoptAll(ctx, pool, adopt.AdoptConfig(cfg))
}

// WidenConfig configures [Widen]. The zero value is ready to use, and each field
// is as in [AdoptConfig].
type WidenConfig struct {
	Online      bool
	Accept      []string
	LockTimeout time.Duration
}

// Widen returns a migration that makes a bigint of each column, named as
// table.column or schema.table.column, and of every column that refers to one.
// An array becomes bigint[]. Defaults stay, and the sequence of a serial or
// identity column is widened with it. It needs no ID space.
//
// Use it to mend a column that was forgotten, or to widen a key ahead of
// [Adopt], which then rewrites nothing. It restores and refuses as Adopt does.
func Widen(ctx context.Context, pool *pgxpool.Pool, columns []string, cfg WidenConfig) (string, error) {
	return adopt.Widen(ctx, pool, columns, adopt.WidenConfig(cfg))
}
