package buffer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/pgsnow/pgsnow/rolling"
	"github.com/pgsnow/pgsnow/rolling/internal/remote"
	"github.com/pgsnow/pgsnow/rolling/internal/rule"
	"github.com/pgsnow/pgsnow/scope"
)

// batchSize bounds one write, so that a flush which runs out of time has still made progress.
const batchSize = 20_000

// A target is what a write is for: everything, or the events that count in one scope.
type target struct {
	all   bool
	scope scope.Scope
}

var everything = target{all: true}

func (t target) covers(s scope.Scope) bool { return t.all || s == t.scope || s.Global() == t.scope }

// A flight is a copy of some pending events, on its way to the store. Flights for
// one target take turns. Those for different targets do not wait for each other:
// they may carry the same event, which does no harm.
type flight struct {
	scopes []scope.Scope
	landed chan struct{} // closed when the write has ended
}

func (f *flight) wait(ctx context.Context) error {
	select {
	case <-f.landed:
		return nil
	case <-ctx.Done():
		return fmt.Errorf("wait for the buffer's earlier write: %w", ctx.Err())
	}
}

// run flushes in the background until ctx ends.
func (w *Writer) run(ctx context.Context) {
	defer close(w.done)
	timer := time.NewTimer(w.cfg.Interval)
	defer timer.Stop()
	for wake := w.wake; ; timer.Reset(w.cfg.Interval) {
		select {
		case <-ctx.Done():
			return
		case <-timer.C:
		case <-wake:
		}
		failed, dropped := w.write(ctx, everything)
		if ctx.Err() != nil {
			return
		}
		if wake = w.wake; failed != nil {
			wake = nil // give the store a whole interval to recover
		}
		w.mu.Lock()
		dropped, w.untold = cmp.Or(dropped, w.untold), nil
		w.mu.Unlock()
		if err := errors.Join(failed, dropped); err != nil && w.cfg.OnError != nil {
			w.cfg.OnError(err)
		}
	}
}

// write sends the pending events of t to the store. It returns why some are
// still held, and why some were dropped.
func (w *Writer) write(caller context.Context, t target) (failed, dropped error) {
	ctx, cancel := context.WithTimeout(caller, w.cfg.Timeout)
	defer cancel()
	w.mu.Lock()
	scopes := w.scopes(t)
	w.mu.Unlock()
	for len(scopes) > 0 {
		batches, err := w.takeOff(ctx, t, scopes)
		if err != nil {
			failed = cmp.Or(failed, err)
			break
		}
		scopes = scopes[len(batches):]
		flightFailed, flightDropped := w.fly(ctx, t, batches)
		failed, dropped = cmp.Or(failed, flightFailed), cmp.Or(dropped, flightDropped)
	}

	if failed != nil {
		failed = fmt.Errorf("buffered events are held for another try: %w", failed)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if t.all && caller.Err() == nil { // one scope, or an impatient caller, says little of the store
		w.failure = failed
	}
	w.announce()
	return failed, dropped
}

// scopes returns those of t that have pending events. The caller holds w.mu.
func (w *Writer) scopes(t target) []scope.Scope {
	if !t.all && !t.scope.IsGlobal() {
		if w.pending[t.scope] == nil {
			return nil
		}
		return []scope.Scope{t.scope}
	}
	return slices.DeleteFunc(slices.Collect(maps.Keys(w.pending)), func(s scope.Scope) bool { return !t.covers(s) })
}

// takeOff waits for the turn of t, and starts a flight with a batch for each of the first few scopes.
func (w *Writer) takeOff(ctx context.Context, t target, scopes []scope.Scope) ([]remote.Batch, error) {
	w.mu.Lock()
	for earlier := w.flights[t]; earlier != nil; earlier = w.flights[t] {
		w.mu.Unlock()
		if err := earlier.wait(ctx); err != nil {
			return nil, err
		}
		w.mu.Lock()
	}
	defer w.mu.Unlock()
	var batches []remote.Batch
	size := 0
	for _, s := range scopes {
		entries := make([]rule.Entry, 0, len(w.pending[s]))
		for key, at := range w.pending[s] {
			entries = append(entries, rule.Entry{Key: key, Time: at})
		}
		batches = append(batches, remote.Batch{Scope: s, Entries: entries})
		if size += len(entries); size >= batchSize || w.bulk == nil {
			break
		}
	}
	w.flights[t] = &flight{scopes: scopes[:len(batches)], landed: make(chan struct{})}
	return batches, nil
}

// fly writes the batches of the flight for t, and ends it.
func (w *Writer) fly(ctx context.Context, t target, batches []remote.Batch) (failed, dropped error) {
	defer func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		close(w.flights[t].landed)
		delete(w.flights, t)
	}()
	m, err := w.rule.Moment()
	if err != nil {
		return err, nil
	}
	for i := range batches {
		b := &batches[i]
		b.Entries = slices.DeleteFunc(b.Entries, func(e rule.Entry) bool {
			err := m.CheckTime(e.Time)
			if err != nil {
				dropped = cmp.Or(dropped, w.noteDrop(err))
				w.release(remote.Batch{Scope: b.Scope, Entries: []rule.Entry{e}})
			}
			return err != nil
		})
	}
	for group := range remote.Pack(batches, batchSize, batchSize) {
		w.send(ctx, m, group)
		for i := range group {
			if b := &group[i]; errors.Is(b.Err, rolling.ErrFull) {
				dropped = cmp.Or(dropped, w.noteDrop(b.Err))
			} else if b.Err != nil { // held for another try, unless they have expired
				failed = cmp.Or(failed, b.Err)
				b.Entries = slices.DeleteFunc(b.Entries, func(e rule.Entry) bool { return e.Time > m.Expired })
			}
		}
		w.release(group...)
	}
	return failed, dropped
}

// noteDrop keeps why events are about to be dropped for the next Flush, and returns it.
func (w *Writer) noteDrop(cause error) error {
	err := fmt.Errorf("buffered events were dropped: %w", cause)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.dropped = cmp.Or(w.dropped, err)
	return err
}

// send writes batches, and sets the Err of each that fails.
func (w *Writer) send(ctx context.Context, m rule.Moment, batches []remote.Batch) {
	if w.bulk != nil && ctx.Err() == nil {
		w.bulk.Write(ctx, m, batches)
		return
	}
	for i, b := range batches {
		if batches[i].Err = ctx.Err(); batches[i].Err != nil {
			continue
		}
		events := make([]rolling.Event, len(b.Entries))
		for n, entry := range b.Entries {
			events[n] = rolling.Event{Key: entry.Key, Time: rule.Time(entry.Time)}
		}
		batches[i].Err = w.store.Add(ctx, b.Scope, events...)
	}
}

// release takes entries out of w.pending, except where a later event has come meanwhile.
func (w *Writer) release(batches ...remote.Batch) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, b := range batches {
		times := w.pending[b.Scope]
		for _, entry := range b.Entries {
			if times[entry.Key] == entry.Time {
				w.remove(b.Scope, entry.Key)
			}
		}
	}
	w.announce()
}

// remove takes key out of w.pending, if it is there. The caller holds w.mu.
func (w *Writer) remove(s scope.Scope, key rolling.Key) {
	times := w.pending[s]
	w.held -= len(times)
	delete(times, key)
	w.held += len(times)
	if len(times) == 0 {
		delete(w.pending, s)
	}
}
