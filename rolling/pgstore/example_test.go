package pgstore_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/pgsnow/pgsnow/internal/test/pgtest"
	"github.com/pgsnow/pgsnow/rolling"
	"github.com/pgsnow/pgsnow/rolling/pgstore"
	"github.com/pgsnow/pgsnow/scope"
)

func Example() {
	ctx := context.Background()
	databaseURL, err := pgtest.NewDatabase(ctx) // stands in for your own
	if err != nil {
		log.Fatal(err)
	}
	pool, err := pgxpool.New(ctx, databaseURL)
	if err != nil {
		log.Fatal(err)
	}
	defer pool.Close()

	cfg := pgstore.Config{Policy: rolling.Policy{Retention: 7 * 24 * time.Hour}}
	if err := pgstore.Up(ctx, pool, cfg); err != nil {
		log.Fatal(err)
	}
	store, err := pgstore.NewExact(pool, cfg)
	if err != nil {
		log.Fatal(err)
	}
	tenant := scope.MustNew("shop", "acme", "")
	err = store.Add(ctx, tenant,
		rolling.Event{Key: rolling.Text("ada")},
		rolling.Event{Key: rolling.Text("bob"), Time: time.Now().Add(-48 * time.Hour)},
	)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(store.Count(ctx, tenant, 24*time.Hour))
	fmt.Println(store.Count(ctx, tenant, 7*24*time.Hour))
	fmt.Println(store.Prune(ctx))
	// Output:
	// 1 (exact) <nil>
	// 2 (exact) <nil>
	// 0 <nil>
}
