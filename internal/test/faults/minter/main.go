// Minter is the application of the fault tests. It takes a [faults.Spec] as JSON,
// mints until its standard input ends, and writes each call's [faults.Report] to
// standard output. It fails if its providers leave a goroutine or a connection behind.
//
// It is built against every release too, and so uses nothing that came after v0.1.
package main

import (
	"cmp"
	"context"
	"encoding/gob"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgconn/ctxwatch"
	"github.com/jackc/pgx/v5/pgxpool"
	"go.uber.org/goleak"

	"github.com/pgsnow/pgsnow/idprovider"
	"github.com/pgsnow/pgsnow/internal/test/faults"
	"github.com/pgsnow/pgsnow/snowflake"
)

const patience = time.Minute

type app struct {
	faults.Spec
	pool    *pgxpool.Pool
	sockets atomic.Int64
	mu      sync.Mutex
	out     *gob.Encoder
}

func main() {
	a := &app{out: gob.NewEncoder(os.Stdout)}
	err := json.Unmarshal([]byte(os.Args[len(os.Args)-1]), &a.Spec)
	if err == nil {
		err = a.run()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func (a *app) run() error {
	before := goleak.IgnoreCurrent()
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin) // any end will do
		cancel()
	}()
	if err := a.connect(); err != nil {
		return err
	}
	release := func() {}
	if a.HogPool {
		conn, err := a.pool.Acquire(ctx)
		if err != nil {
			return err
		}
		release = conn.Release
		if s := a.pool.Stat(); s.AcquiredConns() != s.MaxConns() {
			return errors.New("the pool is not exhausted")
		}
	}
	var providers sync.WaitGroup
	for i := range max(a.Providers, 1) {
		providers.Go(func() { a.provide(ctx, i) })
	}
	providers.Wait()
	release()
	a.pool.Close()

	for deadline := time.Now().Add(patience); ; time.Sleep(10 * time.Millisecond) {
		leak := goleak.Find(before)
		if n := a.sockets.Load(); leak == nil && n != 0 {
			leak = fmt.Errorf("%d connections are still open", n)
		}
		if leak == nil || time.Now().After(deadline) {
			return leak
		}
	}
}

// connect makes the application's pool, and counts the sockets made with its settings.
func (a *app) connect() error {
	cfg, err := pgxpool.ParseConfig(a.URL)
	if err != nil {
		return err
	}
	cfg.MaxConns = 1
	if a.Cancels {
		cfg.ConnConfig.BuildContextWatcherHandler = func(conn *pgconn.PgConn) ctxwatch.Handler {
			return &pgconn.CancelRequestContextWatcherHandler{Conn: conn, DeadlineDelay: patience}
		}
	}
	dial := cfg.ConnConfig.DialFunc
	cfg.ConnConfig.DialFunc = func(ctx context.Context, network, addr string) (net.Conn, error) {
		conn, err := dial(ctx, network, addr)
		if err != nil {
			return nil, err
		}
		a.sockets.Add(1)
		return countedConn{conn, sync.OnceFunc(func() { a.sockets.Add(-1) })}, nil
	}
	a.pool, err = pgxpool.NewWithConfig(context.Background(), cfg)
	return err
}

type countedConn struct {
	net.Conn
	closed func()
}

func (c countedConn) Close() error {
	c.closed()
	return c.Conn.Close()
}

// provide starts a provider, trying again as a supervisor would, and closes it
// in the midst of its minting.
func (a *app) provide(ctx context.Context, number int) {
	cfg := idprovider.Config{Name: a.Name, Workers: a.Workers, Timeout: a.Timeout, MaxLead: a.MaxLead, Logger: slog.New(slog.DiscardHandler)}
	for ctx.Err() == nil {
		began := time.Now()
		ids, err := idprovider.New(ctx, a.pool, cfg)
		if err != nil {
			if ctx.Err() == nil {
				a.send(faults.Report{Provider: number, Began: began}, err)
			}
			continue
		}
		startedIn := time.Since(began)
		var minting sync.WaitGroup
		minting.Go(func() { a.mint(ids, number, startedIn) })
		<-ctx.Done()
		_ = ids.Close() // it fails where the server is out of reach, and the leases expire
		minting.Wait()
	}
}

func (a *app) mint(ids *idprovider.Provider, number int, startedIn time.Duration) {
	batch := make([]snowflake.ID, 8)
	if a.Busy {
		batch = make([]snowflake.ID, 64<<ids.Layout().SequenceBits)
	}
	for {
		r := faults.Report{Provider: number, Began: time.Now(), StartedIn: startedIn}
		var err error
		if batch[0], err = ids.Next(context.Background()); err == nil {
			r.Runs = faults.ToRuns(batch[:1])
			if err = ids.Fill(context.Background(), batch[1:]); err == nil {
				r.Runs = faults.ToRuns(batch)
			}
		}
		r.Stats = ids.Stats()
		if errors.Is(err, idprovider.ErrClosed) {
			a.send(r, nil)
			return
		}
		a.send(r, err)
		if !a.Busy {
			time.Sleep(cmp.Or(a.Pause, 5*time.Millisecond))
		}
	}
}

// send reports a call, and pauses after one that failed.
func (a *app) send(r faults.Report, err error) {
	r.Took, r.Stats.Err = time.Since(r.Began), nil
	if err != nil {
		defer time.Sleep(100 * time.Millisecond)
		r.Err = err.Error()
		for i, cause := range faults.Causes {
			if errors.Is(err, cause) {
				r.Causes = append(r.Causes, i)
			}
		}
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if err := a.out.Encode(r); err != nil {
		panic(err)
	}
}
