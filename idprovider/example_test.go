package idprovider_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/pgsnow/pgsnow/idprovider"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
	"github.com/pgsnow/pgsnow/migrations"
	"github.com/pgsnow/pgsnow/snowflake"
)

func Example() {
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

	if err := migrations.Up(ctx, pool, migrations.Config{}); err != nil {
		log.Fatal(err)
	}
	ids, err := idprovider.New(ctx, pool, idprovider.Config{})
	if err != nil {
		log.Fatal(err)
	}
	defer ids.Close()

	first, err := ids.Next(ctx)
	if err != nil {
		log.Fatal(err)
	}
	batch := make([]snowflake.ID, 1000)
	if err := ids.Fill(ctx, batch); err != nil {
		log.Fatal(err)
	}
	fmt.Println(first < batch[0], ids.Stats().Minted)
	// Output: true 1001
}

func ExampleNewStatic() {
	ids, err := idprovider.NewStatic(idprovider.StaticConfig{Worker: 7})
	if err != nil {
		log.Fatal(err)
	}
	defer ids.Close()
	fmt.Println(ids.Layout().Worker(ids.MustNext()))
	// Output: 7
}

func ExampleNewFake() {
	now := time.Date(2026, 3, 1, 9, 0, 0, 0, time.UTC)
	ids, err := idprovider.NewFake(idprovider.FakeConfig{Now: func() time.Time { return now }})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(ids.MustNext(), ids.MustNext())

	now = now.Add(time.Hour)
	fmt.Println(ids.Layout().Time(ids.MustNext()))
	// Output:
	// 857523059546914816 857523059546914817
	// 2026-03-01 10:00:00 +0000 UTC
}
