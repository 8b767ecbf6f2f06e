// Orders is a small service with masked keys, and row security between its
// tenants. Any number of replicas run with the same settings:
//
//	export PGSNOW_MASK_SECRET=$(pgsnow secret) # keep it: links depend on it
//	DATABASE_URL=postgres://localhost/shop go run . -listen 127.0.0.1:8080
//
//	POST /orgs                      {"name": "acme"}
//	POST /orgs/{org}/orders         {"item": "tea", "quantity": 2, "replaces": null}
//	GET  /orgs/{org}/orders/{id}
//	GET  /orgs/{org}/orders?after=KEY&limit=N
//	POST /orgs/{org}/orders/lookup  ["ord_...", "ord_..."]
//	GET  /readyz
//
// The first start creates the role orders_tenant. If the database user may not
// create roles, make that role beforehand and grant it to the user.
package main

import (
	"context"
	"flag"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/pgsnow/pgsnow/examples/orders/store"
	"github.com/pgsnow/pgsnow/idprovider"
	"github.com/pgsnow/pgsnow/snowflake"
)

func main() {
	listen := flag.String("listen", "127.0.0.1:8080", "`address` to serve on")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	if err := run(ctx, *listen, os.Getenv("DATABASE_URL"), os.Getenv("PGSNOW_MASK_SECRET")); err != nil {
		slog.Error("stopped", "error", err)
		os.Exit(1)
	}
}

// run serves until ctx ends. It then finishes the requests under way, gives
// its worker back and closes the pool, in that order.
func run(ctx context.Context, address, databaseURL, secrets string) (err error) {
	if store.Mask, err = snowflake.ParseMask(secrets); err != nil {
		return fmt.Errorf("PGSNOW_MASK_SECRET: %w", err)
	}
	pool, err := pgxpool.New(ctx, databaseURL)
	if err != nil {
		return err
	}
	defer pool.Close()
	if err := migrate(ctx, pool); err != nil {
		return err
	}
	ids, err := idprovider.New(ctx, pool, idprovider.Config{})
	if err != nil {
		return err
	}
	defer ids.Close()

	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	server := &http.Server{
		Handler:     http.TimeoutHandler(newAPI(pool, ids), 20*time.Second, `{"error":"timed out"}`),
		ReadTimeout: 20 * time.Second,
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	slog.Info("listening", "address", listener.Addr())

	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	slog.Info("shutting down")
	grace, cancel := context.WithTimeout(context.Background(), 25*time.Second)
	defer cancel()
	return server.Shutdown(grace)
}
