// Package buffer puts a bounded buffer before a remote [rolling.Store], so that
// adding an event costs a map update and the store gets few, large writes.
package buffer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/pgsnow/pgsnow/rolling"
	"github.com/pgsnow/pgsnow/rolling/internal/remote"
	"github.com/pgsnow/pgsnow/rolling/internal/rule"
	"github.com/pgsnow/pgsnow/scope"
)

var (
	// ErrClosed is returned by Add after Close.
	ErrClosed = errors.New("the buffered writer is closed")
	// ErrOverflow is returned by Add when the buffer is full and the store is
	// failing or too slow. It wraps the cause.
	ErrOverflow = errors.New("the buffer has no room for more events")
)

// Config configures a [Writer]. The zero value works.
type Config struct {
	// Size is the most events held, counting those being written. Repeats of an
	// ID in a scope count once. The default is 100,000.
	Size int

	// Interval is the time between writes, and between retries. A buffer that is
	// half full is written early. The default is one second.
	Interval time.Duration

	// Timeout bounds a flush, and the wait for room in Add. The default is 30 seconds.
	Timeout time.Duration

	// OnError, if set, is told of each background write that fails, and of events
	// that such a write or Count drops. It runs on the writer's goroutine and
	// must not call the writer.
	OnError func(error)
}

// A Writer is a [rolling.Store] that holds events and writes them to another
// in the background. What it holds is lost if the process ends without Close.
//
// Before a store of packages pgstore, redisstore or influxstore, it writes many
// scopes in each round trip. Any other store, even one that wraps those, gets a
// call of Add for each scope.
//
// Events that fail to be written are kept and tried again, until they expire.
// The exceptions are those that the store can never take: new IDs beyond its
// cap ([rolling.ErrFull]), and events left in the future by a clock that went
// back ([rolling.ErrFuture]). They are dropped, and the next Flush or Close says so.
type Writer struct {
	store rolling.Store
	bulk  *remote.Store // if set, writes many scopes of store at once
	rule  rule.Rule
	cfg   Config

	wake chan struct{} // asks for an early flush
	stop context.CancelFunc
	done chan struct{} // closed when the goroutine has ended

	mu       sync.Mutex
	pending  map[scope.Scope]latest // an event stays here until the store has taken it
	held     int                    // the events in pending
	flights  map[target]*flight     // the writes under way
	progress chan struct{}          // closed and replaced when there may be room, or never will
	failure  error                  // why the last flush left events behind
	dropped  error                  // why events were dropped, until Flush reports it
	untold   error                  // why Count dropped events, until OnError is told
	closed   bool
}

// latest is each key's latest time.
type latest map[rolling.Key]int64

// New returns a writer to store, and starts its goroutine. Call Close to end it.
func New(store rolling.Store, cfg Config) (*Writer, error) {
	if store == nil {
		return nil, fmt.Errorf("%w: the store is nil", rolling.ErrInvalidConfig)
	}
	if cfg.Size < 0 || cfg.Interval < 0 || cfg.Timeout < 0 {
		return nil, fmt.Errorf("%w: Size is %d, Interval %v and Timeout %v; make them positive, or zero for the defaults",
			rolling.ErrInvalidConfig, cfg.Size, cfg.Interval, cfg.Timeout)
	}
	r, err := rule.New(store.Policy())
	if err != nil {
		return nil, err
	}
	cfg.Size = cmp.Or(cfg.Size, 100_000)
	cfg.Interval = cmp.Or(cfg.Interval, time.Second)
	cfg.Timeout = cmp.Or(cfg.Timeout, 30*time.Second)
	ctx, stop := context.WithCancel(context.Background())
	w := &Writer{
		store: store, bulk: remote.Of(store), rule: r, cfg: cfg, stop: stop,
		wake: make(chan struct{}, 1), done: make(chan struct{}),
		pending: map[scope.Scope]latest{}, flights: map[target]*flight{}, progress: make(chan struct{}),
	}
	go w.run(ctx)
	return w, nil
}

// Policy returns the policy of the store.
func (w *Writer) Policy() rolling.Policy { return w.rule.Policy }

// Add checks events as the store would, and holds them. If the buffer is full
// it waits for room, within ctx and [Config.Timeout]; but while the store is
// failing it returns [ErrOverflow] at once.
func (w *Writer) Add(ctx context.Context, s scope.Scope, events ...rolling.Event) error {
	m, err := w.rule.Admit(s, events)
	if err != nil {
		return err
	}
	events, progress, err := w.hold(s, events, m)
	if err != nil || len(events) == 0 {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, w.cfg.Timeout)
	defer cancel()
	for err == nil && len(events) > 0 {
		select {
		case <-progress:
			events, progress, err = w.hold(s, events, m)
		case <-ctx.Done():
			err = w.overflow(len(events), ctx.Err())
		}
	}
	return err
}

// hold takes in as many of events as fit. It returns the rest, and a channel
// that is closed when it is worth trying again.
func (w *Writer) hold(s scope.Scope, events []rolling.Event, m rule.Moment) ([]rolling.Event, <-chan struct{}, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed {
		return nil, nil, ErrClosed
	}
	for ; len(events) > 0; events = events[1:] {
		if _, known := w.pending[s][events[0].Key]; !known && w.held >= w.cfg.Size {
			break
		}
		w.put(s, events[0].Key, m.Time(&events[0]))
	}
	if w.failure != nil {
		if len(events) > 0 {
			return nil, nil, w.overflow(len(events), w.failure)
		}
	} else if w.held*2 >= w.cfg.Size {
		select {
		case w.wake <- struct{}{}:
		default:
		}
	}
	return events, w.progress, nil
}

// put raises the pending time of key to t. The caller holds w.mu.
func (w *Writer) put(s scope.Scope, key rolling.Key, t int64) {
	times := w.pending[s]
	if times == nil {
		times = latest{}
		w.pending[s] = times
	}
	old, known := times[key]
	if !known {
		w.held++
	}
	if !known || t > old {
		times[key] = t
	}
}

func (w *Writer) overflow(left int, cause error) error {
	return fmt.Errorf("%w: it holds %d and left out the last %d of these; add them again later, or raise Size: %w",
		ErrOverflow, w.cfg.Size, left, cause)
}

// Count writes the events held for s, and then asks the store. It does not wait
// for the writing of other scopes.
func (w *Writer) Count(ctx context.Context, s scope.Scope, window time.Duration) (rolling.Result, error) {
	if _, err := w.rule.Window(window); err != nil {
		return rolling.Result{}, err
	}
	failed, dropped := w.write(ctx, target{scope: s})
	w.mu.Lock()
	w.untold = cmp.Or(w.untold, dropped)
	w.mu.Unlock()
	if failed != nil {
		return rolling.Result{}, failed
	}
	return w.store.Count(ctx, s, window)
}

// Flush writes every event that was added before it. If it returns nil, all of
// them are in the store.
func (w *Writer) Flush(ctx context.Context) error {
	err, _ := w.write(ctx, everything) // w.dropped holds the drops of every write
	w.mu.Lock()
	defer w.mu.Unlock()
	err, w.dropped = errors.Join(err, w.dropped), nil
	return err
}

// Close refuses further events, ends the goroutine and flushes. If that fails
// the events are still held, and Flush or Close can be called again. Close
// leaves the store open.
func (w *Writer) Close() error {
	w.mu.Lock()
	w.closed = true
	w.announce()
	w.mu.Unlock()
	w.stop()
	<-w.done
	return w.Flush(context.Background())
}

// announce wakes the callers that wait for room. The caller holds w.mu.
func (w *Writer) announce() {
	close(w.progress)
	w.progress = make(chan struct{})
}
