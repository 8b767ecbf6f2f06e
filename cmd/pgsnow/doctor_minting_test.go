package main

import (
	"bufio"
	"context"
	"log/slog"
	"os/exec"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/pgsnow/pgsnow/idprovider"
	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
	"github.com/pgsnow/pgsnow/internal/test/released"
	"github.com/pgsnow/pgsnow/snowflake"
)

// smallSpace are the flags for a space with so few workers that two such spaces are soon on the same
// ones, and with leases so short that a test outlasts them.
func smallSpace(workers string) []string {
	return []string{"--worker-range", workers, "--horizon", "1500ms", "--skew", "100ms"}
}

// leaseSpan is the longest horizon plus skew allowance in these tests.
const leaseSpan = 2100 * time.Millisecond

// A ledger records which space has minted in which millisecond of which worker. Two spaces in one
// such millisecond are a repeat, or would be at a higher rate.
type ledger struct {
	t *testing.T

	mu      sync.Mutex
	users   map[workerMillisecond]string // the space that came first
	repeats []time.Time
	running map[*minter]time.Time // the time of each one's latest ID
}

type workerMillisecond struct {
	worker int
	at     time.Time
}

// A minter is one provider, or one session that calls next_id().
type minter struct{ space string }

func newLedger(t *testing.T) *ledger {
	return &ledger{t: t, users: map[workerMillisecond]string{}, running: map[*minter]time.Time{}}
}

func (l *ledger) record(m *minter, id snowflake.ID) {
	layout := snowflake.DefaultLayout()
	key := workerMillisecond{layout.Worker(id), layout.Time(id)}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.running[m] = key.at
	if first, used := l.users[key]; !used {
		l.users[key] = m.space
	} else if first != m.space {
		l.repeats = append(l.repeats, key.at)
	}
}

// mint starts a provider of each release and of today's library on a space, and a session that calls next_id().
func (l *ledger) mint(databaseURL, schema string) (stop func()) {
	t := l.t
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	stop = func() { cancel(); running.Wait() }
	start := func(loop func(*minter)) {
		m := &minter{databaseURL + " " + schema}
		l.mu.Lock()
		defer l.mu.Unlock()
		l.running[m] = time.Time{}
		running.Go(func() {
			loop(m)
			l.mu.Lock()
			defer l.mu.Unlock()
			delete(l.running, m)
		})
	}
	steadily := func(m *minter, next func(context.Context) (snowflake.ID, error)) {
		for ; ctx.Err() == nil; time.Sleep(time.Millisecond) {
			if id, err := next(ctx); err == nil { // errors come of the test's own doings
				l.record(m, id)
			}
		}
	}
	pool := pgtest.Connect(t, databaseURL)
	t.Cleanup(stop)

	for _, release := range released.All {
		cmd := exec.CommandContext(ctx, release.Program(t, "cmd/pgsnow/testdata/steady"), databaseURL, schema)
		cmd.Cancel = must.Get(cmd.StdinPipe()).Close
		lines := bufio.NewScanner(must.Get(cmd.StdoutPipe()))
		must.OK(t, cmd.Start())
		start(func(m *minter) {
			for lines.Scan() {
				l.record(m, snowflake.ID(must.Get(strconv.ParseInt(lines.Text(), 10, 64))))
			}
			_ = cmd.Wait() // it reports the cancellation
		})
	}
	start(func(m *minter) {
		for ; ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
			if ids, err := idprovider.New(ctx, pool, idprovider.Config{Schema: schema, Logger: slog.New(slog.DiscardHandler)}); err == nil {
				steadily(m, ids.Next)
				_ = ids.Close() // where it fails, the lease expires
			}
		}
	})
	start(func(m *minter) {
		steadily(m, func(ctx context.Context) (id snowflake.ID, err error) {
			// A cancelled query could outlive its caller, so let it end.
			err = pool.QueryRow(context.WithoutCancel(ctx), "SELECT "+schema+".next_id()").Scan(&id)
			return id, err
		})
	})
	return stop
}

// mintOn returns once every running minter has minted beyond all that is granted now.
func (l *ledger) mintOn() {
	l.t.Helper()
	for _, until := range []func() time.Time{time.Now, func() time.Time { return time.Now().Add(leaseSpan) }} {
		end := until()
		must.Eventually(l.t, "every minter has minted", func() bool {
			l.mu.Lock()
			defer l.mu.Unlock()
			for _, latest := range l.running {
				if !latest.After(end) {
					return false
				}
			}
			return time.Now().After(end)
		})
	}
}

func (l *ledger) repeatsSince(start time.Time) (n int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, at := range l.repeats {
		if at.After(start) {
			n++
		}
	}
	return n
}

// wantRepeats shows that the situation is as bad as doctor is about to say.
func (l *ledger) wantRepeats() {
	l.t.Helper()
	l.mintOn()
	must.Eventually(l.t, "two spaces have minted in one millisecond of one worker", func() bool { return l.repeatsSince(time.Time{}) > 0 })
}

// wantNoRepeatSince lets the minters go on, and fails on any repeat that is dated after start.
func (l *ledger) wantNoRepeatSince(start time.Time) {
	l.t.Helper()
	l.mintOn()
	if n := l.repeatsSince(start); n > 0 {
		l.t.Errorf("two spaces minted %d IDs in the same milliseconds of the same workers", n)
	}
}
