package sqlgen

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/sqlgen/internal/catalog"
)

// AdoptConfig configures [Adopt], [AdoptTables], [AdoptAll] and [Analyze]. The
// zero value is ready to use.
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

	// WidenLikely also widens every column that [Analyze] finds likely to hold the keys.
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
	if len(tables) == 0 {
		return "", fmt.Errorf("%w: no table is named; name one, or call AdoptAll", db.ErrInvalidConfig)
	}
	return adopt(ctx, pool, tables, cfg)
}

// AdoptAll is [AdoptTables] for every table that has a sequence for its key, in
// any schema. It leaves out the tables of extensions and of migration tools. The
// file's notes name the others that it passes over.
func AdoptAll(ctx context.Context, pool *pgxpool.Pool, cfg AdoptConfig) (string, error) {
	return adopt(ctx, pool, nil, cfg)
}

func adopt(ctx context.Context, pool *pgxpool.Pool, tables []string, cfg AdoptConfig) (string, error) {
	req, err := cfg.request(tables)
	if err != nil {
		return "", err
	}
	space, err := db.ReadSpace(ctx, pool, req.schema)
	if err != nil {
		return "", err
	}
	req.layout = space.Layout
	return req.write(ctx, pool, cfg.Online)
}

// request applies the defaults and reads the names. No tables means all.
func (cfg AdoptConfig) request(tables []string) (req request, err error) {
	req.all, req.widenLikely, req.accept = len(tables) == 0, cfg.WidenLikely, cfg.Accept
	if len(cfg.Except) > 0 && !req.all {
		return req, fmt.Errorf("%w: tables can be excepted only from all tables; leave them out of those you name", db.ErrInvalidConfig)
	}
	if req.schema, err = spaceSchema(cfg.Schema); err != nil {
		return req, err
	}
	if req.tables, err = parseTables(tables); err != nil {
		return req, err
	}
	if req.except, err = parseTables(cfg.Except); err != nil {
		return req, err
	}
	if req.lockTimeout, err = lockTimeout(cfg.LockTimeout, defaultLockTimeout); err != nil {
		return req, err
	}
	if req.onlineTimeout, err = lockTimeout(cfg.LockTimeout, 500*time.Millisecond); err != nil {
		return req, err
	}
	for _, name := range cfg.Widen {
		parts, err := parseName(name, 2, 3, "audit.order_id or sales.audit.order_id")
		if err != nil {
			return req, err
		}
		last := len(parts) - 1
		req.widen = append(req.widen, columnName{ident(parts[:last]...), parts[last]})
	}
	return req, nil
}

func parseTables(names []string) ([]catalog.SQL, error) {
	tables := make([]catalog.SQL, len(names))
	for i, name := range names {
		var err error
		if tables[i], err = parseTable(name); err != nil {
			return nil, err
		}
	}
	return tables, nil
}
