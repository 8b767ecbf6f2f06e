package buffer

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/pgsnow/pgsnow/rolling"
	"github.com/pgsnow/pgsnow/rolling/internal/rule"
	"github.com/pgsnow/pgsnow/scope"
)

// Seen implements [rolling.Presence], as [Writer.SeenMany] does.
func (w *Writer) Seen(ctx context.Context, s scope.Scope, key rolling.Key, window time.Duration) (bool, error) {
	return rule.One(w.SeenMany(ctx, s, []rolling.Key{key}, window))
}

// SeenMany implements [rolling.Presence]. It looks among the events held and in
// the store, and writes nothing. If the store is no Presence, it returns
// [errors.ErrUnsupported].
func (w *Writer) SeenMany(ctx context.Context, s scope.Scope, keys []rolling.Key, window time.Duration) ([]bool, error) {
	store, ok := w.store.(rolling.Presence)
	if !ok {
		return nil, fmt.Errorf("%w: %T cannot say who was seen; use an exact store", errors.ErrUnsupported, w.store)
	}
	asked, err := w.rule.Window(window)
	if err != nil {
		return nil, err
	}
	// Look here first: an event leaves only once the store has it.
	held := make([]bool, len(keys))
	w.mu.Lock()
	for _, part := range w.scopes(target{scope: s}) {
		times := w.pending[part]
		for i, key := range keys {
			if at, ok := times[key]; ok && at > asked.Start {
				held[i] = true
			}
		}
	}
	w.mu.Unlock()
	seen, err := store.SeenMany(ctx, s, keys, window)
	for i := range seen {
		seen[i] = seen[i] || held[i]
	}
	return seen, err
}

// Forget implements [rolling.Forgetter], for the events held and for the store.
// An event that another process still holds is written later, and counts again.
// If the store is no Forgetter, it returns [errors.ErrUnsupported].
func (w *Writer) Forget(ctx context.Context, s scope.Scope, keys ...rolling.Key) error {
	store, ok := w.store.(rolling.Forgetter)
	if !ok {
		return fmt.Errorf("%w: %T cannot forget an ID; use an exact store", errors.ErrUnsupported, w.store)
	}
	t := target{scope: s}
	w.mu.Lock()
	for _, part := range w.scopes(t) {
		for _, key := range keys {
			w.remove(part, key)
		}
	}
	w.announce()
	flights := slices.Collect(maps.Values(w.flights))
	w.mu.Unlock()

	// A write under way would put the keys back.
	waitCtx, cancel := context.WithTimeout(ctx, w.cfg.Timeout)
	defer cancel()
	for _, f := range flights {
		if slices.ContainsFunc(f.scopes, t.covers) {
			if err := f.wait(waitCtx); err != nil {
				return err
			}
		}
	}
	return store.Forget(ctx, s, keys...)
}
