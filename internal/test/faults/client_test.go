//go:build unix

package faults

import (
	"bufio"
	"encoding/gob"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/pgsnow/pgsnow/idprovider"
	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/released"
	"github.com/pgsnow/pgsnow/snowflake"
)

// The values of Spec.Library.
var (
	today, v01, v02 = "", released.First.Name, released.Second.Name
	libraries       = []string{today, v01, v02}
)

// client is the test's end of a child process.
type client struct {
	t       *testing.T
	name    string
	library string
	cmd     *exec.Cmd
	stdin   io.Closer
	stderr  strings.Builder
	read    chan error // the end of its reports
	ended   bool

	mu   sync.Mutex
	seen seen
}

// seen is what a client has reported so far.
type seen struct {
	idprovider.Stats // the latest
	ids              int64
	last             snowflake.ID
	mintedFrom       time.Time // when the latest call that brought IDs began
	mintedAt         time.Time // and ended
	longestCall      time.Duration
	longestLead      time.Duration  // of an ID's time over this machine's clock
	firstLead        time.Duration  // the same, for the first call
	startedIn        time.Duration  // how long its slowest provider took to start
	used             map[int]bool   // workers
	bridged          int64          // IDs minted on a bridge
	renewals         map[int]uint64 // by provider
	errors           int
	lastError        Report
}

func startClient(t *testing.T, l *ledger, s Spec) *client {
	t.Helper()
	text, err := json.Marshal(s)
	must.OK(t, err)
	program := filepath.Join(binDir, "minter")
	for _, release := range released.All {
		if release.Name == s.Library {
			program = release.Program(t, "internal/test/faults/minter", "internal/test/faults")
		}
	}
	c := &client{t: t, name: s.Name, library: s.Library, cmd: exec.Command(program, string(text)), read: make(chan error, 1)}
	c.seen = seen{used: map[int]bool{}, renewals: map[int]uint64{}}
	c.cmd.Env = append(os.Environ(), "GORACE=halt_on_error=1 atexit_sleep_ms=0")
	c.cmd.Stderr = &c.stderr
	c.stdin, err = c.cmd.StdinPipe()
	must.OK(t, err)
	stdout, err := c.cmd.StdoutPipe()
	must.OK(t, err)
	must.OK(t, c.cmd.Start())
	go func() { c.read <- c.readReports(stdout, l) }()
	return c
}

func (c *client) readReports(from io.Reader, l *ledger) error {
	holders := map[int]*holder{}
	for reports := gob.NewDecoder(bufio.NewReader(from)); ; {
		var r Report
		if err := reports.Decode(&r); errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return nil
		} else if err != nil {
			return err
		}
		if holders[r.Provider] == nil {
			holders[r.Provider] = &holder{name: fmt.Sprintf("%s/%d", c.name, r.Provider)}
		}
		l.record(holders[r.Provider], r.Runs)
		c.mu.Lock()
		c.seen.add(r, l.layout)
		c.mu.Unlock()
	}
}

func (s *seen) add(r Report, layout snowflake.Layout) {
	s.Stats, s.longestCall = r.Stats, max(s.longestCall, r.Took)
	s.renewals[r.Provider] = r.Stats.Renewals
	s.startedIn = max(s.startedIn, r.StartedIn)
	for _, run := range r.Runs {
		s.longestLead = max(s.longestLead, layout.Time(run.Last()).Sub(r.Began.Add(r.Took)))
		if s.ids == 0 {
			s.firstLead = s.longestLead
		}
		if slices.Contains(r.Stats.Bridging, layout.Worker(run.First)) {
			s.bridged += run.Count
		}
		s.ids += run.Count
		s.last = run.Last()
		for id := run.First; id <= s.last; id = (id | snowflake.ID(layout.MaxSequence())) + 1 {
			s.used[layout.Worker(id)] = true
		}
	}
	if r.Err != "" {
		s.errors++
		s.lastError = r
	} else if len(r.Runs) > 0 {
		s.mintedFrom, s.mintedAt = r.Began, r.Began.Add(r.Took)
	}
}

func (c *client) now() seen {
	c.mu.Lock()
	defer c.mu.Unlock()
	s := c.seen
	s.used, s.renewals = maps.Clone(s.used), maps.Clone(s.renewals)
	return s
}

// await waits until the client has done what done looks for.
func (c *client) await(what string, done func(seen) bool) (s seen) {
	c.t.Helper()
	if !must.Poll(func() bool { s = c.now(); return done(s) || len(c.read) > 0 }) || !done(s) {
		c.t.Fatalf("%s never %s: it minted %d IDs, holds %v, and the last of its %d errors is %q",
			c.name, what, s.ids, s.Workers, s.errors, s.lastError.Err)
	}
	return s
}

// mints waits for IDs from a call that begins from now on.
func (c *client) mints() seen {
	c.t.Helper()
	from := time.Now()
	return c.await("minted", func(s seen) bool { return s.mintedFrom.After(from) })
}

// renews waits for a grant that was asked for from now on, and then for IDs.
func (c *client) renews() seen {
	c.t.Helper()
	from := c.mints().Renewals
	c.await("renewed", func(s seen) bool { return s.Renewals > from+1 })
	return c.mints()
}

func (c *client) grows() seen {
	c.t.Helper()
	return c.await("grew", func(s seen) bool { return len(s.Workers) > 1 && len(s.used) > 1 })
}

// fails waits for a new error with this cause, and returns its report.
func (c *client) fails(cause error) Report {
	c.t.Helper()
	from := c.now().errors
	return c.await(fmt.Sprintf("failed with %q", cause), func(s seen) bool {
		return s.errors > from && slices.Contains(s.lastError.Causes, slices.Index(Causes, cause))
	}).lastError
}

// allRenew waits until each of the client's providers has had this many grants.
func (c *client) allRenew(providers int, grants uint64) seen {
	c.t.Helper()
	return c.await("renewed on every provider", func(s seen) bool {
		return len(s.renewals) == providers && slices.Min(slices.Collect(maps.Values(s.renewals))) >= grants
	})
}

func (c *client) forgetErrors() seen {
	c.mu.Lock()
	c.seen.errors, c.seen.lastError, c.seen.longestCall = 0, Report{}, 0
	c.mu.Unlock()
	return c.now()
}

func (c *client) sawNoError() {
	c.t.Helper()
	if s := c.now(); s.errors > 0 {
		c.t.Errorf("%s saw %d errors, the last: %s", c.name, s.errors, s.lastError.Err)
	}
}

// takesOver waits until the client has minted on a worker that another has used.
func (c *client) takesOver(other *client) {
	c.t.Helper()
	c.await("minted on a worker of "+other.name, func(s seen) bool {
		return slices.ContainsFunc(slices.Collect(maps.Keys(other.now().used)), func(w int) bool { return s.used[w] })
	})
}

func (c *client) signal(s syscall.Signal) {
	c.t.Helper()
	must.OK(c.t, c.cmd.Process.Signal(s))
}

func (c *client) kill() {
	c.t.Helper()
	c.signal(syscall.SIGKILL)
	err := c.wait()
	if status, _ := c.cmd.ProcessState.Sys().(syscall.WaitStatus); status.Signal() != syscall.SIGKILL {
		c.t.Errorf("%s did not die of SIGKILL: %v\n%s", c.name, err, &c.stderr)
	}
}

// stop has the client close its providers, and fails if it then finds a leak.
func (c *client) stop() {
	c.t.Helper()
	if c.ended {
		return
	}
	_, _ = c.cmd.Process.Signal(syscall.SIGCONT), c.stdin.Close() // wait reports a process that is gone
	defer time.AfterFunc(2*patience, func() { _ = c.cmd.Process.Signal(syscall.SIGQUIT) }).Stop()
	if err := c.wait(); err != nil {
		c.t.Errorf("%s: %v\n%s", c.name, err, &c.stderr)
	}
}

func (c *client) wait() error {
	c.ended = true
	return errors.Join(<-c.read, c.cmd.Wait())
}
