package sqlgen_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/pgsnow/pgsnow/sqlgen"
)

func ExampleTable() {
	file, err := sqlgen.Table("sales.orders", sqlgen.TableConfig{})
	if err != nil {
		log.Fatal(err)
	}
	files, err := sqlgen.Convert(file, sqlgen.Tern) // for goose, use file as it is
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(files[0].Text)
	// Output:
	// CREATE TABLE sales.orders (
	//     -- The check catches an ID that the application forgot to set: Go sends that as 0.
	//     id bigint PRIMARY KEY DEFAULT pgsnow.next_id() CHECK (id > 0)
	// );
	//
	// ---- create above / drop below ----
	//
	// DROP TABLE sales.orders;
}

func ExampleAdopt() {
	ctx := context.Background()
	pool, err := pgxpool.New(ctx, os.Getenv("DATABASE_URL"))
	if err != nil {
		log.Fatal(err)
	}
	defer pool.Close()

	file, err := sqlgen.Adopt(ctx, pool, "orders", sqlgen.AdoptConfig{Online: true})
	switch {
	case errors.Is(err, sqlgen.ErrUnsupported):
		fmt.Println("change the schema first:", err)
	case err != nil:
		fmt.Println(err)
	default:
		fmt.Print(file)
	}
}

func ExamplePartitions() {
	ctx := context.Background()
	pool, err := pgxpool.New(ctx, os.Getenv("DATABASE_URL"))
	if err != nil {
		log.Fatal(err)
	}
	defer pool.Close()

	file, err := sqlgen.Partitions(ctx, pool, "events", sqlgen.PartitionsConfig{Interval: sqlgen.Daily, Ahead: 30})
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Print(file)
}
