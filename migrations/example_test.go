package migrations_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/pressly/goose/v3"

	"github.com/pgsnow/pgsnow/internal/test/pgtest"
	"github.com/pgsnow/pgsnow/migrations"
)

func ExampleUp() {
	ctx := context.Background()
	url, err := pgtest.NewDatabase(ctx) // stands for your database
	if err != nil {
		log.Fatal(err)
	}
	pool, err := pgxpool.New(ctx, url)
	if err != nil {
		log.Fatal(err)
	}
	defer pool.Close()

	fmt.Println(migrations.Up(ctx, pool, migrations.Config{Horizon: time.Minute}))
	// A setting that is left out accepts the installed one; another value is an error.
	fmt.Println(migrations.Up(ctx, pool, migrations.Config{}))
	fmt.Println(errors.Is(migrations.Up(ctx, pool, migrations.Config{Horizon: time.Hour}), migrations.ErrSettingsDiffer))
	// Output:
	// <nil>
	// <nil>
	// true
}

func ExampleStep() {
	ctx := context.Background()
	url, err := pgtest.NewDatabase(ctx) // stands for your database
	if err != nil {
		log.Fatal(err)
	}
	handle, err := sql.Open("pgx", url)
	if err != nil {
		log.Fatal(err)
	}
	defer handle.Close()

	// Pass your own migration files in place of nil.
	provider, err := goose.NewProvider(goose.DialectPostgres, handle, nil,
		goose.WithGoMigrations(migrations.Step(7, migrations.Config{})), goose.WithDisableGlobalRegistry(true))
	if err != nil {
		log.Fatal(err)
	}
	if _, err := provider.Up(ctx); err != nil {
		log.Fatal(err)
	}
	fmt.Println(provider.GetDBVersion(ctx))
	// Output: 7 <nil>
}
