//go:build unix

package main

import (
	"bufio"
	"context"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/examples/orders/store"
	"github.com/pgsnow/pgsnow/idprovider"
	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/pgsnowtest"
)

// TestMain lets the test binary act as the service.
func TestMain(m *testing.M) {
	if os.Getenv("ORDERS_REPLICA") != "" {
		main()
		return
	}
	m.Run()
}

// replica is the service in a process of its own.
type replica struct {
	*exec.Cmd
	log *bufio.Scanner
}

func startReplica(t *testing.T, databaseURL string) replica {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	cmd := exec.CommandContext(ctx, os.Args[0], "-listen", "127.0.0.1:0")
	cmd.Env = append(os.Environ(), "ORDERS_REPLICA=1", "DATABASE_URL="+databaseURL, "PGSNOW_MASK_SECRET="+secret)
	stderr, err := cmd.StderrPipe()
	if err == nil {
		err = cmd.Start()
	}
	t.Cleanup(func() { cancel(); _ = cmd.Wait() })
	if err != nil {
		t.Fatal(err)
	}
	return replica{cmd, bufio.NewScanner(stderr)}
}

// await reads the log up to a message, and returns the rest of its line.
func (r replica) await(t *testing.T, message string) string {
	t.Helper()
	for r.log.Scan() {
		t.Log(r.log.Text())
		if _, rest, found := strings.Cut(r.log.Text(), message); found {
			return rest
		}
	}
	t.Fatalf("the replica ended before it logged %q", message)
	return ""
}

func TestTwoReplicas(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	database := pgsnowtest.New(t, pgsnowtest.Config{Provider: idprovider.Config{Timeout: time.Minute}})
	if err := database.IDs.Close(); err != nil { // leave the workers to the replicas
		t.Fatal(err)
	}
	// They start at once, with the same settings, and both migrate.
	a, b := startReplica(t, database.URL), startReplica(t, database.URL)
	urlA, urlB := "http://"+a.await(t, "listening address="), "http://"+b.await(t, "listening address=")
	call[struct{}](t, urlA+"/readyz", "", http.StatusOK)
	orders := newOrg(t, urlA)

	created := make([]store.OrderID, 200)
	var clients sync.WaitGroup
	for i, url := range []string{urlA, urlB, urlA, urlB} {
		clients.Go(func() {
			for n := range 50 {
				created[50*i+n] = call[order](t, url+orders, tea, http.StatusCreated).ID
			}
		})
	}
	clients.Wait()
	layout := database.IDs.Layout()
	workerA, workerB := layout.Worker(must.Get(created[0].ID())), layout.Worker(must.Get(created[50].ID()))
	if workerA == workerB {
		t.Errorf("both replicas mint on worker %d", workerA)
	}

	// A lock keeps one request under way while its replica is told to stop.
	tx, err := database.Pool.Begin(ctx)
	if err != nil {
		t.Fatal(err)
	}
	defer tx.Rollback(context.Background())
	if _, err := tx.Exec(ctx, "LOCK orders"); err != nil {
		t.Fatal(err)
	}
	clients.Go(func() { created = append(created, call[order](t, urlA+orders, tea, http.StatusCreated).ID) })
	for waiting, deadline := false, time.Now().Add(time.Minute); !waiting; time.Sleep(10 * time.Millisecond) {
		err := tx.QueryRow(ctx, "SELECT EXISTS (SELECT FROM pg_locks WHERE relation = 'orders'::regclass AND NOT granted)").Scan(&waiting)
		if err != nil || time.Now().After(deadline) {
			t.Fatalf("the request never reached the database: %v", err)
		}
	}
	if err := a.Process.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	a.await(t, "shutting down")
	if err := tx.Commit(ctx); err != nil {
		t.Fatal(err)
	}
	clients.Wait()
	if err := a.Wait(); err != nil {
		t.Errorf("the stopped replica: %v", err)
	}

	workers, err := db.ReadWorkers(ctx, database.Pool, "")
	if err != nil {
		t.Fatal(err)
	}
	for _, w := range workers {
		if w.Held != (w.Number == workerB) {
			t.Errorf("worker %d is held: %t; want only the running replica's, %d", w.Number, w.Held, workerB)
		}
	}

	// The other replica pages through every order, once and in order.
	var listed []store.OrderID
	for after := new(store.OrderID); after != nil; {
		p := call[page](t, urlB+orders+"?limit=30&after="+after.String(), "", http.StatusOK)
		for _, o := range p.Orders {
			listed = append(listed, o.ID)
		}
		after = p.Next
	}
	if slices.SortFunc(created, store.OrderID.Compare); !slices.Equal(listed, created) {
		t.Errorf("listed %d orders, which are not the %d created", len(listed), len(created))
	}
}
