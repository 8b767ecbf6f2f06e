// Steady mints an ID every millisecond and prints it, until its standard input ends. Its arguments
// are a database URL and a schema. It is built against each release, and so uses nothing that came later.
package main

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"time"

	"github.com/pgsnow/pgsnow/idprovider"
)

func main() {
	ctx, stop := context.WithCancel(context.Background())
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin) // any end will do
		stop()
	}()
	for ; ctx.Err() == nil; time.Sleep(100 * time.Millisecond) { // as a supervisor would
		ids, err := idprovider.Open(ctx, os.Args[1], idprovider.Config{Schema: os.Args[2], Logger: slog.New(slog.DiscardHandler)})
		if err != nil {
			continue
		}
		for ; ctx.Err() == nil; time.Sleep(time.Millisecond) {
			if id, err := ids.Next(ctx); err == nil {
				fmt.Println(int64(id))
			}
		}
		_ = ids.Close() // where it fails, the lease expires
	}
}
