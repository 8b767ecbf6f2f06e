package localpg

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

// Sandbox is a temporary folder and the programs started in it. Both go away at Close, or when this
// process ends in any way, SIGKILL included: a small watchdog process sees to that.
//
// For root the programs run as the user "nobody", because database servers refuse to run as root.
// A Sandbox is no security boundary.
type Sandbox struct {
	dir   string
	user  account
	guard *guard

	mu     sync.Mutex
	closed bool
}

// NewSandbox creates an empty Sandbox.
func NewSandbox() (*Sandbox, error) { return newSandbox(terminate) }

// newSandbox takes the name of the signal that makes the programs exit promptly.
func newSandbox(signal string) (*Sandbox, error) {
	user := serverAccount()
	parent, err := filepath.Abs(user.tempDir())
	if err != nil {
		return nil, err
	}
	// The watchdog comes first, so that the folder is never unguarded.
	b := &Sandbox{dir: filepath.Join(parent, "pgsnow-"+strings.ToLower(rand.Text())), user: user}
	if b.guard, err = startGuard(b.dir, signal); err != nil {
		return nil, fmt.Errorf("start the clean-up watchdog: %w", err)
	}
	if err = os.Mkdir(b.dir, 0o700); err == nil {
		err = user.own(b.dir)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("make a temporary folder (TMPDIR says where): %w", err), b.Close())
	}
	return b, nil
}

// Dir returns the folder, which is also the programs' working directory.
func (b *Sandbox) Dir() string { return b.dir }

// WriteFile writes a file in the folder that only the programs can read, and returns its path.
func (b *Sandbox) WriteFile(name string, data []byte) (string, error) {
	path := filepath.Join(b.dir, name)
	if err := os.WriteFile(path, data, 0o600); err != nil {
		return "", err
	}
	return path, b.user.own(path)
}

// Start starts a program, which must stay in the foreground. It sees no PG* variables.
func (b *Sandbox) Start(program string, args ...string) (*Process, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.closed {
		return nil, ErrStopped
	}
	log, err := os.CreateTemp(b.dir, filepath.Base(program)+"-*.log")
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = b.dir, ChildEnv(), log, log
	if err := b.guard.start(cmd, b.user); err != nil {
		return nil, err
	}
	p := &Process{cmd: cmd, log: log.Name(), done: make(chan struct{})}
	go func() {
		p.err = cmd.Wait()
		close(p.done)
	}()
	return p, nil
}

// run runs a program to its end. If ctx ends first, the program lives until Close.
func (b *Sandbox) run(ctx context.Context, program string, args ...string) error {
	p, err := b.Start(program, args...)
	if err != nil {
		return err
	}
	if err := p.wait(ctx); err != nil {
		return err
	}
	if p.err != nil {
		return p.failure(p.err)
	}
	return nil
}

// Close ends the programs, waits for them and removes the folder. Further calls do nothing.
func (b *Sandbox) Close() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.closed {
		return nil
	}
	b.closed = true
	b.guard.release()
	return os.RemoveAll(b.dir) // the watchdog has done it, unless that failed
}

// Process is a program started in a Sandbox.
type Process struct {
	cmd  *exec.Cmd
	log  string
	done chan struct{}
	err  error // set before done is closed
}

// Await polls until ready reports true. If the program exits, ctx ends or two minutes pass first,
// it returns an error with the end of the program's output.
func (p *Process) Await(ctx context.Context, ready func() bool) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for !ready() {
		select {
		case <-p.done:
			return p.failure(fmt.Errorf("ended before it was ready (%s)", p.cmd.ProcessState))
		case <-ctx.Done():
			return p.failure(ctx.Err())
		case <-time.After(10 * time.Millisecond):
		}
	}
	return nil
}

// Ended returns nil while the program runs, and afterwards an error with the end of its output.
func (p *Process) Ended() error {
	select {
	case <-p.done:
		return p.failure(fmt.Errorf("ended by itself (%s)", p.cmd.ProcessState))
	default:
		return nil
	}
}

// wait waits for the program to exit, with whatever status.
func (p *Process) wait(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	select {
	case <-p.done:
		return nil
	case <-ctx.Done():
		return p.failure(ctx.Err())
	}
}

func (p *Process) failure(cause error) error {
	name := filepath.Base(p.cmd.Path)
	out, err := os.ReadFile(p.log)
	if err != nil || len(out) == 0 || errors.Is(cause, context.Canceled) {
		return fmt.Errorf("%s: %w", name, cause)
	}
	return fmt.Errorf("%s: %w:\n%s", name, cause, strings.TrimSpace(string(out[max(0, len(out)-2000):])))
}
