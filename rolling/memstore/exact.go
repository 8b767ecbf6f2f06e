package memstore

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/pgsnow/pgsnow/rolling"
	"github.com/pgsnow/pgsnow/rolling/internal/rule"
	"github.com/pgsnow/pgsnow/scope"
)

// Exact is a [rolling.Store] that keeps the latest time of every ID, in under
// 100 bytes each. Counting does not visit them.
//
// The first read of a global scope with several namespaces builds their union.
// It is kept up to date from then on, which takes up to as much memory again,
// beyond [Config.MaxIDs].
type Exact struct {
	sets        counters[*set]
	maxIDs      int
	systemClock bool // an injected one may jump, so it is read every time

	// The rest is guarded by sets.mu.

	// queue holds events that have been accepted, and for which there is room,
	// but that are not yet in their sets. Whatever reads a set drains it first.
	queue   []queued
	fetched int64 // keeps the compiler from dropping drain's early loads

	recent rule.Moment // the clock as Add last read it
}

// queueSize is enough events to overlap their cache misses.
const queueSize = 64

type queued struct {
	set    *set
	family *family[*set]
	rule.Entry
}

// NewExact returns an empty store.
func NewExact(cfg Config) (*Exact, error) {
	e := &Exact{maxIDs: cmp.Or(cfg.MaxIDs, 10_000_000), systemClock: cfg.Policy.Now == nil}
	work := new(scratch)
	if err := e.sets.init(cfg, func() *set { return newSet(work, rand.Uint64()) }, e.drain); err != nil {
		return nil, err
	}
	return e, nil
}

// Policy implements [rolling.Store].
func (e *Exact) Policy() rolling.Policy { return e.sets.rule.Policy }

// Add implements [rolling.Store]. At a cap it returns [rolling.ErrFull].
func (e *Exact) Add(_ context.Context, s scope.Scope, events ...rolling.Event) error {
	if len(events) == 1 && e.addQuickly(&s, &events[0]) {
		return nil
	}
	m, err := e.sets.rule.Admit(s, events)
	if err != nil || !anyLive(events, m) {
		return err
	}
	e.sets.mu.Lock()
	defer e.sets.mu.Unlock()
	e.recent = m
	e.sets.tidy(m)
	if len(events) > e.room() {
		e.sets.makeRoom(m)
	}
	set, family, err := e.sets.forWrite(s, m)
	if err != nil {
		return err
	}
	refused := 0
	for i := range events {
		entry := rule.Entry{Key: events[i].Key, Time: m.Time(&events[i])}
		if entry.Time <= m.Expired {
			continue
		}
		if len(e.queue) == queueSize || e.room() <= 0 {
			e.drain()
		}
		if e.room() <= 0 && set.latest(entry.Key) == never {
			refused++
			continue
		}
		e.queue = append(e.queue, queued{set, family, entry})
	}
	if refused > 0 {
		return fmt.Errorf("%w: it holds %d IDs and left out %d of these events; raise MaxIDs, shorten the retention or use a Sketch",
			rolling.ErrFull, e.maxIDs, refused)
	}
	return nil
}

// addQuickly queues an event without reading the clock, which would cost as much
// as all the rest. It can if a recent reading already admits the event.
func (e *Exact) addQuickly(s *scope.Scope, event *rolling.Event) bool {
	if !e.systemClock || event.Time.IsZero() {
		return false
	}
	e.sets.mu.Lock()
	last, t := &e.sets.last, e.recent.Time(event)
	ok := t > e.recent.Expired && t <= e.recent.Limit &&
		len(e.queue) < queueSize && e.room() > 0 && last.family != nil && last.scope == *s
	if ok {
		e.queue = append(e.queue, queued{last.counter, last.family, rule.Entry{Key: event.Key, Time: t}})
	}
	e.sets.mu.Unlock()
	return ok
}

// room returns how many more IDs are sure to fit.
func (e *Exact) room() int { return e.maxIDs - e.sets.held - len(e.queue) }

// drain moves the queue into the sets. In a large set every slot is a cache
// miss, so it first touches them all, which lets the processor fetch them together.
func (e *Exact) drain() {
	var fetched int64
	for i := range e.queue {
		set := e.queue[i].set
		fetched += set.touch(e.queue[i].Key)
	}
	e.fetched = fetched
	for i := range e.queue {
		q := &e.queue[i]
		if q.set.add(q.Key, q.Time) {
			e.sets.held++
		}
		if q.family.hasUnion {
			q.family.union.add(q.Key, q.Time)
		}
	}
	clear(e.queue)
	e.queue = e.queue[:0]
}

// Count implements [rolling.Store]. The result is [rolling.Exact].
func (e *Exact) Count(_ context.Context, s scope.Scope, window time.Duration) (rolling.Result, error) {
	n := 0
	w, err := e.sets.read(s, window, func(set *set, start int64) { n = set.times.after(start) })
	if err != nil {
		return rolling.Result{}, err
	}
	return w.Result(int64(n), rolling.Exact, 0), nil
}

// Seen implements [rolling.Presence].
func (e *Exact) Seen(_ context.Context, s scope.Scope, key rolling.Key, window time.Duration) (bool, error) {
	seen := false
	_, err := e.sets.read(s, window, func(set *set, start int64) { seen = set.latest(key) > start })
	return seen, err
}

// SeenMany implements [rolling.Presence].
func (e *Exact) SeenMany(_ context.Context, s scope.Scope, keys []rolling.Key, window time.Duration) ([]bool, error) {
	seen := make([]bool, len(keys))
	_, err := e.sets.read(s, window, func(set *set, start int64) {
		for i, key := range keys {
			seen[i] = set.latest(key) > start
		}
	})
	if err != nil {
		return nil, err
	}
	return seen, nil
}

// Forget implements [rolling.Forgetter]. It frees the keys' room under [Config.MaxIDs].
func (e *Exact) Forget(_ context.Context, s scope.Scope, keys ...rolling.Key) error {
	e.sets.mu.Lock()
	defer e.sets.mu.Unlock()
	e.drain()
	f := e.sets.families[s.Global()]
	if f == nil {
		return nil
	}
	for _, key := range keys {
		elsewhere := int64(never)
		for namespace, set := range f.namespaces {
			if !s.IsGlobal() && namespace != s.Namespace() {
				elsewhere = max(elsewhere, set.latest(key))
			} else if set.remove(key) {
				e.sets.held--
			}
		}
		if f.hasUnion && f.union.remove(key) && elsewhere != never {
			f.union.add(key, elsewhere)
		}
	}
	return nil
}
