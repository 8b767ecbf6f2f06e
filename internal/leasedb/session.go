package leasedb

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pgsnow/pgsnow/internal/pg"
)

// Why a server that was reached gave no result.
var (
	errLocked    = errors.New("another transaction holds a lock")
	errSlow      = errors.New("the server is overloaded, or another transaction holds a lock")
	errNoStandby = errors.New("the commit waited in vain for a synchronous standby: start one, or correct synchronous_standby_names")
)

// session is one connection. A call on it runs in a goroutine of its own, since pgx
// closes a connection whose caller stops waiting, and a full server gives no other.
type session struct {
	life    context.Context // ends when the store drops the connection
	end     context.CancelFunc
	idle    chan struct{} // closed while no call runs
	expires time.Time     // when to replace it
	address string        // that was dialled

	// These belong to the call while one runs.
	conn        *pgx.Conn
	server      server
	candidate   *int // the worker to ask claim_idle for, until the first claim
	unconfirmed bool // the server stopped waiting for a synchronous standby
}

// work is a call on a session. It may leave a transaction open, to be rolled back.
type work[T any] func(context.Context, *session) (T, error)

// run makes a call that returns once ctx has ended, or a moment later. It then asks the server
// to cancel the call, which leaves nothing waiting there and tells what held the call up.
// If the server does not answer that either, the session stays busy.
func run[T any](ctx context.Context, c *session, timeout time.Duration, f work[T]) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var result, none T
	var err error
	idle := make(chan struct{})
	c.idle = idle
	go func() {
		defer close(idle)
		err = c.watch(ctx, timeout, func() (err error) {
			result, err = f(c.life, c)
			return err
		})
	}()
	select {
	case <-idle:
	case <-ctx.Done():
	}
	select {
	case <-idle:
		return result, err
	case <-time.After(moment(timeout)):
		return none, pg.ExplainServer(fmt.Errorf("no answer in time: %w", ctx.Err()))
	}
}

// moment is how long to wait for something that a healthy server does at once.
func moment(timeout time.Duration) time.Duration { return min(timeout/4, 500*time.Millisecond) }

// watch runs call, has the server cancel it if ctx ends first, and leaves no transaction open.
func (c *session) watch(ctx context.Context, timeout time.Duration, call func() error) error {
	server, requested := c.conn.PgConn(), make(chan struct{})
	inTime := context.AfterFunc(ctx, func() {
		defer close(requested)
		ctx, cancel := context.WithTimeout(c.life, timeout)
		defer cancel()
		_ = server.CancelRequest(ctx) // if it is lost, the session stays busy and is replaced
	})
	c.unconfirmed = false
	err := call()
	if !inTime() {
		<-requested // or it could hit the next statement
		// A cancel during the wait for a synchronous standby reports success.
		if err == nil {
			err = errSlow
		}
	}
	if c.unconfirmed {
		err = errNoStandby
	}
	if c.rollBack(c.life) != nil {
		_ = c.conn.Close(c.life) // the store notices, and dials
	}
	return err
}

// notice sees the warning that comes with a commit that no synchronous standby has confirmed.
// Its text is translated, and the routine's name is not.
func (c *session) notice(n *pgconn.Notice) {
	c.unconfirmed = c.unconfirmed || n.Routine == "SyncRepWaitForLSN"
}

// commit runs statements in a transaction of their own, in one round trip.
// It returns nil only once the commit is acknowledged.
func (c *session) commit(ctx context.Context, queue func(*pgx.Batch)) error {
	var batch pgx.Batch
	batch.Queue("BEGIN ISOLATION LEVEL READ COMMITTED")
	queue(&batch)
	batch.Queue("COMMIT")
	return c.conn.SendBatch(ctx, &batch).Close()
}

func (c *session) rollBack(ctx context.Context) error {
	if c.conn.IsClosed() || c.conn.PgConn().TxStatus() == 'I' {
		return nil
	}
	_, err := c.conn.Exec(ctx, "ROLLBACK")
	return err
}

// busy reports whether a call that timed out has still had no answer.
func (c *session) busy() bool { return !isClosed(c.idle) }

// heldUp explains err if it says that the server held the call up, and otherwise returns nil.
func heldUp(err error, schema string) error {
	switch state := pg.State(err); {
	case errors.Is(err, errNoStandby):
	case errors.Is(err, errSlow):
		err = fmt.Errorf("a call on schema %q took longer than Timeout: %w", schema, err)
	case state == pgerrcode.QueryCanceled:
		err = fmt.Errorf("a call on schema %q was cancelled for taking too long: %w (%w)", schema, errSlow, err)
	case state == pgerrcode.LockNotAvailable:
		err = fmt.Errorf("%w on schema %q, perhaps while it waits for a synchronous standby: find it in pg_locks, and end it (%w)", errLocked, schema, err)
	default:
		return nil
	}
	return pg.Unavailable(err)
}

func isClosed(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}
