package pgsnowtest_test

import (
	"context"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/pgsnow/pgsnow/migrations"
	"github.com/pgsnow/pgsnow/pgsnowtest"
	"github.com/pgsnow/pgsnow/snowflake"
)

// migrate stands for the application's own migrations.
func migrate(ctx context.Context, pool *pgxpool.Pool) error {
	if err := migrations.Up(ctx, pool, migrations.Config{}); err != nil {
		return err
	}
	_, err := pool.Exec(ctx, "CREATE TABLE orders (id bigint PRIMARY KEY DEFAULT pgsnow.next_id())")
	return err
}

func TestInsert(t *testing.T) {
	t.Parallel()
	db := pgsnowtest.New(t, pgsnowtest.Config{Migrate: migrate})

	id := db.IDs.MustNext()
	var stored snowflake.ID
	err := db.Pool.QueryRow(t.Context(), "INSERT INTO orders VALUES ($1) RETURNING id", id).Scan(&stored)
	if err != nil || stored != id {
		t.Fatalf("stored %v, %v; want %v", stored, err, id)
	}
}

// deploy stands for migrations that give the application's role its rights.
func deploy(ctx context.Context, pool *pgxpool.Pool) error {
	if err := migrate(ctx, pool); err != nil {
		return err
	}
	_, err := pool.Exec(ctx, "SELECT pgsnow.grant_minting('app'); GRANT INSERT ON orders TO app; GRANT SELECT ON orders TO reader")
	return err
}

func TestAsTheApplication(t *testing.T) {
	t.Parallel()
	db := pgsnowtest.New(t, pgsnowtest.Config{
		Migrate:  deploy,
		Template: "shop",
		Role:     "app",
		Roles:    []string{"reader"},
	})

	if _, err := db.Pool.Exec(t.Context(), "INSERT INTO orders DEFAULT VALUES"); err != nil {
		t.Error(err)
	}
	if _, err := db.Pool.Exec(t.Context(), "DELETE FROM orders"); err == nil {
		t.Error("app may delete orders")
	}
}
