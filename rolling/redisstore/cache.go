package redisstore

import (
	"sync"

	"github.com/pgsnow/pgsnow/rolling"
	"github.com/pgsnow/pgsnow/rolling/internal/remote"
	"github.com/pgsnow/pgsnow/rolling/internal/rule"
	"github.com/pgsnow/pgsnow/scope"
)

const noOffset = -1

// A proof goes with cached offsets, for dictionary.lua to tell whether they
// still hold. The zero value vouches for no offsets.
type proof struct {
	generation string
	witness    rolling.Key // the ID with the highest of the offsets
	offset     int64
	entry      string // the witness's, as the dictionary has it
}

// covering returns the proof for the offsets of both p and q.
func (p proof) covering(q proof) proof {
	if q.generation != "" && q.offset != noOffset && (p.generation == "" || q.offset > p.offset) {
		return q
	}
	return p
}

// A cache remembers a bounded number of offsets. When it is full it forgets
// whole scopes, which unlike deleting from a map gives the memory back.
type cache struct {
	limit int

	mu    sync.Mutex
	views map[scope.Scope]*view
	size  int
}

// A view is part of one scope's dictionary.
type view struct {
	proof   proof
	offsets map[rolling.Key]uint32
}

// A lookup is a batch of entries and what is known of their offsets.
type lookup struct {
	*remote.Batch
	offsets []int64 // one an entry, or noOffset
	proof   proof
	view    *view // where they came from, or nil
}

func newCache(limit int) *cache { return &cache{limit: limit, views: map[scope.Scope]*view{}} }

// look fills in l afresh from what is cached.
func (c *cache) look(l *lookup) {
	c.mu.Lock()
	defer c.mu.Unlock()
	*l = lookup{Batch: l.Batch, offsets: make([]int64, len(l.Entries)), view: c.views[l.Scope]}
	var known map[rolling.Key]uint32
	if l.view != nil {
		known, l.proof = l.view.offsets, l.view.proof
	}
	for i, entry := range l.Entries {
		l.offsets[i] = noOffset
		if offset, ok := known[entry.Key]; ok {
			l.offsets[i] = int64(offset)
		}
	}
}

// keep remembers the offsets of l, unless its view was replaced meanwhile: the
// two may then describe different dictionaries.
func (c *cache) keep(l *lookup) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.views[l.Scope] != l.view || l.proof.generation == "" {
		return
	}
	if l.view == nil {
		l.view = &view{offsets: map[rolling.Key]uint32{}}
		c.views[l.Scope] = l.view
	}
	c.size -= len(l.view.offsets)
	for i, entry := range l.Entries {
		if l.offsets[i] != noOffset {
			l.view.offsets[entry.Key] = uint32(l.offsets[i])
		}
	}
	c.size += len(l.view.offsets)
	l.view.proof = l.view.proof.covering(l.proof)
	for s := range c.views {
		if c.size <= c.limit {
			break
		}
		c.drop(s)
	}
}

// forget drops the view that l came from.
func (c *cache) forget(l *lookup) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if l.view != nil && c.views[l.Scope] == l.view {
		c.drop(l.Scope)
	}
}

func (c *cache) drop(s scope.Scope) {
	c.size -= len(c.views[s].offsets)
	delete(c.views, s)
}

// found returns the entries that have an offset.
func (l *lookup) found() []rule.Entry {
	found := make([]rule.Entry, 0, len(l.Entries))
	for i, entry := range l.Entries {
		if l.offsets[i] != noOffset {
			found = append(found, entry)
		}
	}
	return found
}
