package main

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"os"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/spf13/cobra"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/internal/citus"
	"github.com/pgsnow/pgsnow/internal/pg"
)

// connectTimeout bounds each attempt to connect, unless the URL says otherwise.
const connectTimeout = 10 * time.Second

// databaseFlags are the flags of every command that uses a database.
type databaseFlags struct {
	url    string
	schema string
}

func (f *databaseFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.url, "database-url", "", "PostgreSQL `URL` (default $DATABASE_URL, else the PG* variables)")
	cmd.Flags().StringVar(&f.schema, "schema", db.DefaultSchema, "`name` of the schema that holds the ID space")
}

// connect returns a pool that has reached the database, and on Citus its coordinator. The caller closes it.
func (f *databaseFlags) connect(ctx context.Context) (*pgxpool.Pool, error) {
	if f.schema == "" {
		return nil, usageError{errors.New("--schema is empty")}
	}
	cfg, err := pgxpool.ParseConfig(cmp.Or(f.url, os.Getenv("DATABASE_URL")))
	if err != nil {
		return nil, usageError{pg.ExplainURL(err)}
	}
	cfg.ConnConfig.ConnectTimeout = cmp.Or(cfg.ConnConfig.ConnectTimeout, connectTimeout)
	pool, err := pgxpool.NewWithConfig(ctx, cfg)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, 3*cfg.ConnConfig.ConnectTimeout)
	defer cancel()
	coordinator, err := citus.Coordinator(ctx, pool)
	if coordinator == nil && err == nil {
		return pool, nil
	}
	pool.Close()
	return coordinator, err
}

// logger sends a provider's messages to standard error.
func logger(cmd *cobra.Command) *slog.Logger {
	return slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
}
