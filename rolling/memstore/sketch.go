package memstore

import (
	"context"
	"time"

	"github.com/pgsnow/pgsnow/rolling"
	"github.com/pgsnow/pgsnow/rolling/internal/hll"
	"github.com/pgsnow/pgsnow/scope"
)

// Sketch is a [rolling.Store] that keeps a sliding HyperLogLog for each scope.
// Any window up to the retention is counted with a standard error of 0.81%.
// A scope takes memory in step with its IDs at first, and levels off under 2 MB.
type Sketch struct {
	sketches counters[*hll.Sketch]
}

// NewSketch returns an empty store.
func NewSketch(cfg Config) (*Sketch, error) {
	k := new(Sketch)
	if err := k.sketches.init(cfg, func() *hll.Sketch { return new(hll.Sketch) }, func() {}); err != nil {
		return nil, err
	}
	return k, nil
}

// Policy implements [rolling.Store].
func (k *Sketch) Policy() rolling.Policy { return k.sketches.rule.Policy }

// Add implements [rolling.Store]. For a scope beyond [Config.MaxScopes] it
// returns [rolling.ErrFull].
func (k *Sketch) Add(_ context.Context, s scope.Scope, events ...rolling.Event) error {
	m, err := k.sketches.rule.Admit(s, events)
	if err != nil || !anyLive(events, m) {
		return err
	}
	k.sketches.mu.Lock()
	defer k.sketches.mu.Unlock()
	k.sketches.tidy(m)
	sketch, family, err := k.sketches.forWrite(s, m)
	if err != nil {
		return err
	}
	for i := range events {
		if t := m.Time(&events[i]); t > m.Expired {
			sketch.Add(events[i].Key, t)
			if family.hasUnion {
				family.union.Add(events[i].Key, t)
			}
		}
	}
	return nil
}

// Count implements [rolling.Store]. The result is [rolling.Estimated].
func (k *Sketch) Count(_ context.Context, s scope.Scope, window time.Duration) (rolling.Result, error) {
	var n int64
	w, err := k.sketches.read(s, window, func(sketch *hll.Sketch, start int64) { n = sketch.Count(start) })
	if err != nil {
		return rolling.Result{}, err
	}
	return w.Result(n, rolling.Estimated, hll.StandardError), nil
}

// Export returns the sketch of s, which may be global, in a versioned binary
// form that every later release can [Sketch.Merge]. The form does not name s.
func (k *Sketch) Export(s scope.Scope) []byte {
	k.sketches.mu.Lock()
	defer k.sketches.mu.Unlock()
	sketch, ok := k.sketches.forRead(s)
	if !ok {
		sketch = new(hll.Sketch)
	}
	return sketch.Encode()
}

// Merge adds an exported sketch to s, with the same outcome as adding the events
// behind it. Merging it twice does no harm. After an error, such as
// [rolling.ErrDamaged] or [rolling.ErrFuture], nothing has been added.
func (k *Sketch) Merge(s scope.Scope, exported []byte) error {
	m, err := k.sketches.rule.Admit(s, nil)
	if err != nil {
		return err
	}
	other, err := hll.Decode(exported)
	if err != nil {
		return err
	}
	if err := m.CheckTime(other.Latest()); err != nil {
		return err
	}
	if other.Expire(m.Expired) == 0 {
		return nil
	}
	k.sketches.mu.Lock()
	defer k.sketches.mu.Unlock()
	k.sketches.tidy(m)
	sketch, family, err := k.sketches.forWrite(s, m)
	if err != nil {
		return err
	}
	sketch.Merge(other)
	if family.hasUnion {
		family.union.Merge(other)
	}
	return nil
}
