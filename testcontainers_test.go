// The product end to end, on PostgreSQL in a container.

package pgsnow_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/testcontainers/testcontainers-go"

	"github.com/pgsnow/pgsnow/idprovider"
	"github.com/pgsnow/pgsnow/internal/pgimage"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
	"github.com/pgsnow/pgsnow/migrations"
	"github.com/pgsnow/pgsnow/snowflake"
)

const (
	// replicaURL makes the test binary act as one replica of a service.
	replicaURL  = "PGSNOW_TEST_REPLICA_URL"
	rowsPerCopy = 20_000
)

func TestMain(m *testing.M) {
	if url := os.Getenv(replicaURL); url != "" {
		if err := replica(url); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		return
	}
	os.Exit(pgtest.Main(m))
}

// replica waits for the end of its input, then migrates, starts a provider and loads rows.
func replica(url string) error {
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	defer cancel()
	pool, err := pgxpool.New(ctx, url)
	if err != nil {
		return err
	}
	defer pool.Close()
	fmt.Print("ready")
	if _, err := io.Copy(io.Discard, os.Stdin); err != nil {
		return err
	}

	if err := migrations.Up(ctx, pool, migrations.Config{}); err != nil {
		return err
	}
	// The replicas crowd the machine, and a call that times out can leave a worker held.
	ids, err := idprovider.New(ctx, pool, idprovider.Config{Timeout: time.Minute})
	if err != nil {
		return err
	}
	keys := make([]snowflake.ID, rowsPerCopy)
	if err := ids.Fill(ctx, keys); err != nil {
		return err
	}
	_, err = pool.CopyFrom(ctx, pgx.Identifier{"orders"}, []string{"id", "replica"},
		pgx.CopyFromSlice(len(keys), func(i int) ([]any, error) { return []any{keys[i], os.Getpid()}, nil }))
	return errors.Join(err, ids.Close())
}

func TestOnAContainer(t *testing.T) {
	pgtest.NotShort(t)
	if err := pgimage.Prepare(); err != nil {
		pgtest.Missing(t, err.Error())
	}
	container, err := pgimage.Run(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	testcontainers.CleanupContainer(t, container)
	url, err := container.ConnectionString(t.Context(), "sslmode=disable")
	if err != nil {
		t.Fatal(err)
	}
	pool := pgtest.Connect(t, url)
	t.Log(pgtest.Value[string](t, pool, "SELECT version()"))

	t.Run("16 processes start at once", func(t *testing.T) {
		pgtest.Exec(t, pool, "CREATE TABLE orders (id bigint PRIMARY KEY, replica integer NOT NULL)")
		runReplicas(t, url, 16)
		got := pgtest.Value[string](t, pool, `
			SELECT format('%s rows of %s replicas, %s shared milliseconds, %s held', count(*), count(DISTINCT replica),
			              (SELECT count(*) FROM (SELECT FROM orders GROUP BY id >> 12 HAVING min(replica) <> max(replica)) AS shared),
			              (SELECT count(*) FROM pgsnow.worker_status WHERE held))
			  FROM orders`)
		if want := fmt.Sprintf("%d rows of 16 replicas, 0 shared milliseconds, 0 held", 16*rowsPerCopy); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	})

	t.Run("Go and SQL fill one table", func(t *testing.T) {
		if err := migrations.Up(t.Context(), pool, migrations.Config{}); err != nil {
			t.Fatal(err)
		}
		ids, err := idprovider.New(t.Context(), pool, idprovider.Config{})
		if err != nil {
			t.Fatal(err)
		}
		defer ids.Close()
		pgtest.Exec(t, pool, "CREATE TABLE events (id bigint PRIMARY KEY DEFAULT pgsnow.next_id())")
		var keys snowflake.IDs
		for range 100 {
			keys = append(keys,
				pgtest.Value[snowflake.ID](t, pool, "INSERT INTO events VALUES ($1) RETURNING id", ids.MustNext()),
				pgtest.Value[snowflake.ID](t, pool, "INSERT INTO events DEFAULT VALUES RETURNING id"))
		}
		slices.Sort(keys)
		found := pgtest.Value[snowflake.IDs](t, pool,
			"SELECT array_agg(id ORDER BY id) FROM events WHERE id = ANY($1) AND id BETWEEN pgsnow.min_id($2) AND pgsnow.max_id($3)",
			keys, ids.Layout().Time(keys[0]), ids.Layout().Time(keys[len(keys)-1]))
		if !slices.Equal(found, keys) {
			t.Errorf("found %d of %d keys by their times", len(found), len(keys))
		}
	})

	t.Run("the demo", func(t *testing.T) {
		out, err := exec.CommandContext(t.Context(), "go", "run", "./cmd/pgsnow", "demo", "--database-url", url).CombinedOutput()
		if err != nil || !strings.Contains(string(out), "80000 rows: no ID repeats") {
			t.Errorf("%v\n%s", err, out)
		}
	})
}

// runReplicas starts n processes, lets them go at the same moment and waits for them.
func runReplicas(t *testing.T, url string, n int) {
	gate, open, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer gate.Close()
	defer open.Close()
	var replicas []*exec.Cmd
	for range n {
		cmd := exec.CommandContext(t.Context(), os.Args[0])
		cmd.Env, cmd.Stdin, cmd.Stderr = append(os.Environ(), replicaURL+"="+url), gate, new(bytes.Buffer)
		ready, err := cmd.StdoutPipe()
		if err != nil {
			t.Fatal(err)
		}
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		if _, err := io.ReadFull(ready, make([]byte, len("ready"))); err != nil {
			t.Fatal(errors.Join(err, cmd.Wait()), cmd.Stderr)
		}
		replicas = append(replicas, cmd)
	}
	if err := open.Close(); err != nil {
		t.Fatal(err)
	}
	for _, cmd := range replicas {
		if err := cmd.Wait(); err != nil {
			t.Errorf("a replica failed: %v\n%s", err, cmd.Stderr)
		}
	}
}
