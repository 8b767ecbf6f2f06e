package adopt

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/internal/adopt/catalog"
	"github.com/pgsnow/pgsnow/internal/sqltext"
)

// AdoptConfig is sqlgen.AdoptConfig, which documents it.
type AdoptConfig struct {
	Schema      string
	Online      bool
	Widen       []string
	WidenLikely bool
	Accept      []string
	Except      []string
	LockTimeout time.Duration
}

// AdoptTables is sqlgen.AdoptTables, which documents it.
func AdoptTables(ctx context.Context, pool *pgxpool.Pool, tables []string, cfg AdoptConfig) (string, error) {
	if len(tables) == 0 {
		return "", fmt.Errorf("%w: no table is named; name one, or call AdoptAll", db.ErrInvalidConfig)
	}
	return adoptKeys(ctx, pool, tables, cfg)
}

// AdoptAll is sqlgen.AdoptAll, which documents it.
func AdoptAll(ctx context.Context, pool *pgxpool.Pool, cfg AdoptConfig) (string, error) {
	return adoptKeys(ctx, pool, nil, cfg)
}

func adoptKeys(ctx context.Context, pool *pgxpool.Pool, tables []string, cfg AdoptConfig) (string, error) {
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
	if req.schema, err = SpaceSchema(cfg.Schema); err != nil {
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
		parts, err := sqltext.ParseName(name, 2, 3, "audit.order_id or sales.audit.order_id")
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
		if tables[i], err = sqltext.ParseTable(name); err != nil {
			return nil, err
		}
	}
	return tables, nil
}
