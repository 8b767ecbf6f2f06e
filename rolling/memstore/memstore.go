// Package memstore counts distinct IDs in the memory of one process.
//
// [Exact] holds every ID and can find or forget one. [Sketch] holds under
// 2 MB a scope however many IDs there are, is about 1% off, and can be saved and
// merged. Neither starts a goroutine or needs closing: they free what has
// expired in the course of other calls. Neither waits for I/O, so they ignore
// their contexts.
package memstore

import (
	"cmp"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/pgsnow/pgsnow/rolling"
	"github.com/pgsnow/pgsnow/rolling/internal/rule"
	"github.com/pgsnow/pgsnow/scope"
)

// Config configures a store. The zero value works.
type Config struct {
	// Policy sets the retention and the clock.
	Policy rolling.Policy

	// MaxIDs caps the IDs that an [Exact] holds, summed over its scopes.
	// The default is 10 million. A [Sketch] has no use for it.
	MaxIDs int

	// MaxScopes caps the scopes that hold anything. The default is 10,000.
	MaxScopes int
}

// A counter holds one scope's keys. C is the counter's own type.
type counter[C any] interface {
	// Expire forgets times up to t, and returns how much is left.
	Expire(t int64) (left int)
	// Merge adds everything in other.
	Merge(other C)
}

// A family is the counters of one app and group.
type family[C any] struct {
	namespaces map[string]C

	// union is built by the first global read of several namespaces and kept up
	// to date from then on, so that only those who ask for it pay for it.
	union    C
	hasUnion bool
}

// counters is the part of a store that does not depend on its kind of counter.
type counters[C counter[C]] struct {
	rule       rule.Rule
	maxScopes  int
	newCounter func() C
	catchUp    func() // brings the counters up to date, before a read or a sweep

	mu       sync.Mutex
	families map[scope.Scope]*family[C] // by their global scope
	scopes   int
	held     int   // the sum of what the last sweep left; Exact keeps it current
	swept    int64 // when that was

	// last spares a run of writes to one scope two map look-ups each.
	last struct {
		scope   scope.Scope
		family  *family[C]
		counter C
	}
}

func (cs *counters[C]) init(cfg Config, newCounter func() C, catchUp func()) (err error) {
	if cfg.MaxIDs < 0 || cfg.MaxScopes < 0 {
		return fmt.Errorf("%w: MaxIDs is %d and MaxScopes %d; make them positive, or zero for the defaults",
			rolling.ErrInvalidConfig, cfg.MaxIDs, cfg.MaxScopes)
	}
	cs.maxScopes = cmp.Or(cfg.MaxScopes, 10_000)
	cs.newCounter, cs.catchUp = newCounter, catchUp
	cs.families = map[scope.Scope]*family[C]{}
	cs.rule, err = rule.New(cfg.Policy)
	return err
}

// forWrite returns the counter of s, which it makes if need be, and its family.
func (cs *counters[C]) forWrite(s scope.Scope, m rule.Moment) (C, *family[C], error) {
	if cs.last.family != nil && cs.last.scope == s {
		return cs.last.counter, cs.last.family, nil
	}
	c, ok := cs.forRead(s)
	if !ok {
		if cs.scopes >= cs.maxScopes {
			cs.makeRoom(m)
		}
		if cs.scopes >= cs.maxScopes {
			return c, nil, fmt.Errorf("%w: %v would be one more than its %d scopes; raise MaxScopes",
				rolling.ErrFull, s, cs.maxScopes)
		}
		c = cs.create(s)
	}
	cs.last.scope, cs.last.counter, cs.last.family = s, c, cs.families[s.Global()]
	return c, cs.last.family, nil
}

func (cs *counters[C]) create(s scope.Scope) C {
	// The names may be slices of a whole request, which must not be kept alive.
	s = scope.MustNew(strings.Clone(s.App()), strings.Clone(s.Namespace()), strings.Clone(s.Group()))
	f := cs.families[s.Global()]
	if f == nil {
		f = &family[C]{namespaces: map[string]C{}}
		cs.families[s.Global()] = f
	}
	c := cs.newCounter()
	f.namespaces[s.Namespace()] = c
	cs.scopes++
	return c
}

// forRead returns the counter of s, which may be global, if there is one.
func (cs *counters[C]) forRead(s scope.Scope) (c C, ok bool) {
	f := cs.families[s.Global()]
	switch {
	case f == nil:
		return c, false
	case !s.IsGlobal():
		c, ok = f.namespaces[s.Namespace()]
		return c, ok
	case len(f.namespaces) == 1:
		for _, only := range f.namespaces {
			return only, true
		}
	case !f.hasUnion:
		f.union, f.hasUnion = cs.newCounter(), true
		for _, part := range f.namespaces {
			f.union.Merge(part)
		}
	}
	return f.union, true
}

// read checks a window, and calls do with the counter of s, if there is one, and the window's start.
func (cs *counters[C]) read(s scope.Scope, window time.Duration, do func(c C, start int64)) (rule.Window, error) {
	w, err := cs.rule.Window(window)
	if err != nil {
		return w, err
	}
	cs.mu.Lock()
	defer cs.mu.Unlock()
	cs.catchUp()
	cs.tidy(w.Moment)
	if c, ok := cs.forRead(s); ok {
		do(c, w.Start)
	}
	return w, nil
}

// tidy sweeps each time the clock has moved by an eighth of the retention.
func (cs *counters[C]) tidy(m rule.Moment) {
	if max(m.Now-cs.swept, cs.swept-m.Now) > (m.Now-m.Expired)/8 {
		cs.sweep(m)
	}
}

// makeRoom sweeps at most once a second, so that a full store stays quick.
func (cs *counters[C]) makeRoom(m rule.Moment) {
	if max(m.Now-cs.swept, cs.swept-m.Now) >= 1_000_000 {
		cs.sweep(m)
	}
}

// sweep forgets what has expired, and the scopes that this leaves empty.
func (cs *counters[C]) sweep(m rule.Moment) {
	cs.catchUp()
	var none C
	cs.swept, cs.held = m.Now, 0
	cs.last.counter, cs.last.family = none, nil
	for key, f := range cs.families {
		for namespace, c := range f.namespaces {
			left := c.Expire(m.Expired)
			cs.held += left
			if left == 0 {
				delete(f.namespaces, namespace)
				cs.scopes--
			}
		}
		switch {
		case len(f.namespaces) == 0:
			delete(cs.families, key)
		case len(f.namespaces) == 1:
			f.union, f.hasUnion = none, false
		case f.hasUnion:
			f.union.Expire(m.Expired)
		}
	}
}

// anyLive reports whether any of events has not expired.
func anyLive(events []rolling.Event, m rule.Moment) bool {
	for i := range events {
		if m.Time(&events[i]) > m.Expired {
			return true
		}
	}
	return false
}
