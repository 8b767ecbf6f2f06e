package memstore

import (
	"math"
	"math/bits"

	"github.com/pgsnow/pgsnow/rolling"
	"github.com/pgsnow/pgsnow/rolling/internal/rule"
)

// never is the time of a key that is not in a set.
const never = math.MinInt64

// forgotten is the time of a key that was removed, and the lowest floor.
const forgotten = never + 1

// A set maps each key to its latest time, and counts the times after any moment.
//
// The map is a table with linear probing, because a Go map needs two look-ups
// to replace a value and learn the old one. Expiry only raises floor: slots at
// or below it are stale until the next rebuild.
type set struct {
	slots []slot
	used  int // slots that are not empty, stale ones included
	floor int64
	seed  rolling.Key // so that nobody can choose keys that collide
	times timeline    // exactly the slots' times that are above floor
}

// A slot's zero value is empty, its time being never.
type slot struct {
	key    rolling.Key
	biased int64
}

func newSlot(key rolling.Key, t int64) slot { return slot{key, t ^ never} }
func (s slot) time() int64                  { return s.biased ^ never }

// newSet returns an empty set, all of whose random choices follow from seed.
func newSet(work *scratch, seed uint64) *set {
	s := &set{floor: forgotten, seed: rolling.Key(seed), times: newTimeline(work, seed)}
	s.rebuild()
	return s
}

// home returns the index at which the search for key starts.
func (s *set) home(key rolling.Key) int {
	i, _ := bits.Mul64(rule.Hash(key^s.seed), uint64(len(s.slots)))
	return int(i)
}

// touch loads the first few slots that a search for key would read.
func (s *set) touch(key rolling.Key) int64 {
	i := s.home(key)
	return s.slots[i].biased + s.slots[min(i+3, len(s.slots)-1)].biased
}

// find returns the slot that holds key, or else the empty one where it belongs.
func (s *set) find(key rolling.Key) *slot {
	for i := s.home(key); ; {
		if p := &s.slots[i]; p.key == key || p.time() == never {
			return p
		}
		if i++; i == len(s.slots) {
			i = 0
		}
	}
}

// latest returns the time of key, or never.
func (s *set) latest(key rolling.Key) int64 {
	if t := s.find(key).time(); t > s.floor {
		return t
	}
	return never
}

// add raises the time of key to t, and reports whether the key is new.
func (s *set) add(key rolling.Key, t int64) bool {
	// t is at or below the floor only if the clock went back.
	if t <= s.floor || s.used >= len(s.slots)/4*3 {
		s.rebuild()
	}
	p := s.find(key)
	old := p.time()
	if t <= old {
		return false
	}
	*p = newSlot(key, t)
	s.times.insert(t)
	if old > s.floor {
		s.times.remove(old)
		return false
	}
	if old == never {
		s.used++
	}
	return true
}

// remove makes the slot of key stale, and reports whether the key was there.
func (s *set) remove(key rolling.Key) bool {
	t := s.latest(key)
	if t != never {
		s.times.remove(t)
		*s.find(key) = newSlot(key, forgotten)
	}
	return t != never
}

// rebuild drops the stale slots, and leaves the table three eighths full.
func (s *set) rebuild() {
	old := s.slots
	s.slots = make([]slot, s.times.total*8/3+4)
	for _, o := range old {
		if o.time() > s.floor {
			*s.find(o.key) = o
		}
	}
	s.used, s.floor = s.times.total, forgotten
}

// Expire implements counter, returning the number of keys left.
func (s *set) Expire(t int64) int {
	if s.times.expire(t) {
		s.floor = max(s.floor, t)
		if s.times.total < len(s.slots)/4 {
			s.rebuild()
		}
	}
	return s.times.total
}

// Merge implements counter.
func (s *set) Merge(other *set) {
	for _, o := range other.slots {
		if o.time() > other.floor {
			s.add(o.key, o.time())
		}
	}
}
