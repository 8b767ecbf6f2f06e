package sqlgen

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/snowflake"
)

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
