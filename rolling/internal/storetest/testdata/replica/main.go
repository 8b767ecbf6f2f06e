// Command replica serves a store to a test, as JSON on its standard input and
// output. The test builds it against each release.
//
//	replica KIND ADDRESS
package main

import (
	"context"
	"encoding/json"
	"log"
	"os"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/redis/go-redis/v9"

	"github.com/pgsnow/pgsnow/rolling"
	"github.com/pgsnow/pgsnow/rolling/influxstore"
	"github.com/pgsnow/pgsnow/rolling/pgstore"
	"github.com/pgsnow/pgsnow/rolling/redisstore"
	"github.com/pgsnow/pgsnow/scope"
)

func get[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	ctx, kind, address := context.Background(), os.Args[1], os.Args[2]
	var now time.Time
	policy := rolling.Policy{Retention: 2 * time.Hour, Now: func() time.Time { return now }}
	var store rolling.Store
	switch kind {
	case "pgstore.Exact", "pgstore.Sketch":
		pool, cfg := get(pgxpool.New(ctx, address)), pgstore.Config{Policy: policy}
		get(0, pgstore.Up(ctx, pool, cfg))
		if store = get(pgstore.NewExact(pool, cfg)); kind == "pgstore.Sketch" {
			store = get(pgstore.NewSketch(pool, cfg))
		}
	case "Exact", "Bucketed", "Bitmap":
		client := redis.NewClient(&redis.Options{Addr: address, ReadTimeout: time.Minute})
		store = get(redisstore.NewExact(client, redisstore.ExactConfig{Policy: policy, Bucketed: kind == "Bucketed"}))
		if kind == "Bitmap" {
			store = get(redisstore.NewBitmap(client, redisstore.BitmapConfig{Policy: policy}))
		}
	default:
		influx := get(influxstore.New(address, influxstore.Config{Policy: policy, Database: kind}))
		get(0, influx.Setup(ctx))
		store = influx
	}

	for in, out := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout); in.More(); {
		var call struct {
			Now    time.Time
			Scope  scope.Scope
			Events []rolling.Event
			Window time.Duration
		}
		get(0, in.Decode(&call))
		now = call.Now
		var result rolling.Result
		if call.Window > 0 {
			result = get(store.Count(ctx, call.Scope, call.Window))
		} else {
			get(0, store.Add(ctx, call.Scope, call.Events...))
		}
		if pruner, ok := store.(interface {
			Prune(context.Context) (int64, error)
		}); ok {
			get(pruner.Prune(ctx))
		}
		get(0, out.Encode(result))
	}
}
