package adopt

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/snowflake"
)

// WidenConfig is sqlgen.WidenConfig, which documents it.
type WidenConfig struct {
	Online      bool
	Accept      []string
	LockTimeout time.Duration
}

// Widen is sqlgen.Widen, which documents it.
func Widen(ctx context.Context, pool *pgxpool.Pool, columns []string, cfg WidenConfig) (string, error) {
	if len(columns) == 0 {
		return "", fmt.Errorf("%w: no column is named; name one as table.column", db.ErrInvalidConfig)
	}
	req, err := AdoptConfig{Widen: columns, Accept: cfg.Accept, LockTimeout: cfg.LockTimeout}.request(nil)
	if err != nil {
		return "", err
	}
	req.all, req.widenOnly, req.layout = false, true, snowflake.DefaultLayout()
	return req.write(ctx, pool, cfg.Online)
}
