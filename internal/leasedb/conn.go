package leasedb

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/jackc/pgerrcode"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/internal/lease"
	"github.com/pgsnow/pgsnow/internal/pg"
)

// timeout is longer at the start, when a database may have to wake up.
func (s *Store) timeout() time.Duration {
	if s.synced {
		return s.callTimeout
	}
	return max(s.callTimeout, lease.Patience)
}

// do makes a call on the store's connection, and decides what becomes of that:
//
//   - It is dropped at once if it is dead, or if its server is read-only or retired.
//   - It is kept after a lock or a slow call, which another connection would meet too.
//   - After any other error, and at the pool's MaxConnLifetime, it expires. The address may lead
//     elsewhere by then, so the store dials, but drops the old connection only once it has the new.
//   - A primary that waits in vain for its synchronous standby may have been replaced by that standby.
//     It still looks writable, so from then on a dial tries the URL's other hosts before it.
func do[T any](ctx context.Context, s *Store, timeout time.Duration, f work[T]) (result T, err error) {
	s.blocked = nil
	c, err := s.take(ctx)
	if err != nil {
		return result, err
	}
	result, err = run(ctx, c, timeout, f)
	if s.blocked = heldUp(err, s.schema); s.blocked != nil {
		err = s.blocked
	}
	if errors.Is(err, errNoStandby) && !slices.Contains(s.stuck, c.address) {
		s.stuck = append(s.stuck, c.address)
	}
	switch {
	case c.busy():
	case c.conn.IsClosed(), refusesWrites(err), s.pool.AfterRelease != nil && !s.pool.AfterRelease(c.conn):
		s.drop()
	case err != nil && !errors.Is(err, errLocked) && !errors.Is(err, errSlow):
		c.expires = time.Now()
	}
	return result, err
}

// refusesWrites reports whether err shows that the database is meant to take no more writes. Operators do that with
// default_transaction_read_only or ALLOW_CONNECTIONS. Neither affects a session that is open, so the store must close its own.
func refusesWrites(err error) bool {
	if errors.Is(err, db.ErrUnreachable) { // a standby beside a full primary does not count
		return pg.State(err) == pgerrcode.ObjectNotInPrerequisiteState
	}
	return errors.Is(err, db.ErrReadOnly) || errors.Is(err, pg.ErrRetired)
}

// take returns a connection that the pool's PrepareConn has accepted.
func (s *Store) take(ctx context.Context) (*session, error) {
	for range 2 {
		if err := s.connect(ctx); err != nil {
			return nil, err
		}
		valid, err := s.prepare(ctx, s.current.conn)
		if !valid {
			s.drop()
		}
		if valid || err != nil {
			return s.current, err
		}
	}
	return nil, errors.New("the pool's PrepareConn or BeforeAcquire hook refused a new connection")
}

// connect returns nil once the store has a connection that is free for a call.
func (s *Store) connect(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return pg.ExplainServer(err)
	}
	if s.current != nil && !s.current.busy() && s.current.conn.IsClosed() {
		s.drop()
	}
	usable := s.current != nil && !s.current.busy()
	if s.next == nil {
		if usable && time.Now().Before(s.current.expires) {
			return nil
		}
		s.next = s.startDial(ctx)
	}
	var goOn <-chan time.Time
	if usable { // a slow dial must not hold up a renewal
		goOn = time.After(moment(s.timeout()))
	}
	select {
	case <-s.next.done:
		return s.replace(ctx)
	case <-goOn:
		return nil
	case <-ctx.Done():
		return pg.ExplainServer(fmt.Errorf("connecting: %w", ctx.Err()))
	}
}

// replace takes the outcome of a dial. If that failed, the old connection stays for as long as it works.
func (s *Store) replace(ctx context.Context) error {
	fresh, err := s.next.session, s.next.err
	s.next = nil
	switch {
	case err == nil:
		s.drop()
		s.current = fresh
		if slices.Contains(s.stuck, fresh.address) { // there was no other, so each gets a new chance
			s.stuck = nil
		}
		return nil
	case refusesWrites(err):
		s.drop()
		return err
	case s.current == nil, s.current.busy(), s.current.conn.IsClosed():
		return err
	}
	s.Logger.LogAttrs(ctx, slog.LevelWarn, "pgsnow: cannot replace the provider's connection; the old one stays in use", slog.Any("error", err))
	s.current.expires = time.Now().Add(s.pool.HealthCheckPeriod)
	return nil
}

// drop closes the connection, so that the next call dials afresh.
func (s *Store) drop() {
	if s.current != nil {
		s.discard(s.current)
		s.current = nil
	}
}

func (s *Store) discard(c *session) {
	c.end()
	<-c.idle
	if s.pool.BeforeClose != nil {
		s.pool.BeforeClose(c.conn)
	}
	ctx, cancel := context.WithTimeout(context.Background(), s.timeout())
	defer cancel()
	_ = c.conn.Close(ctx) // the server ends the session either way
	s.closing = slices.DeleteFunc(append(s.closing, c.conn.PgConn().CleanupDone()), func(done chan struct{}) bool { return isClosed(done) })
}

// Close closes the connection and waits for the store's goroutines and pgx's.
func (s *Store) Close() {
	s.drop()
	if s.next != nil {
		s.next.cancel()
		if <-s.next.done; s.next.session != nil {
			s.discard(s.next.session)
		}
		s.next = nil
	}
	s.end()
	for _, done := range s.closing {
		<-done
	}
}
