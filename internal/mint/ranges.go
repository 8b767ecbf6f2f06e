package mint

import (
	"cmp"
	"slices"
	"time"
)

// span is the milliseconds (lo, hi].
type span struct{ lo, hi int64 }

type worker struct {
	number   int
	spans    []span // a list, since a lost reply or a fence leaves a gap
	lastUsed int64  // the millisecond of its latest ID, or 0
}

func (c *Counter) find(number int) (int, bool) {
	return slices.BinarySearchFunc(c.workers, number, func(w worker, n int) int { return cmp.Compare(w.number, n) })
}

// Grant adds the Unix milliseconds (lo, hi] on a worker, and forgets that
// worker's ranges that have passed.
func (c *Counter) Grant(now Instant, number int, lo, hi int64) {
	i, held := c.find(number)
	if !held {
		c.workers = slices.Insert(c.workers, i, worker{number: number})
	}
	w := &c.workers[i]
	if n := len(w.spans); n > 0 && w.spans[n-1].hi == lo {
		w.spans[n-1].hi = hi
	} else {
		w.spans = append(w.spans, span{lo, hi})
	}
	clock := c.Millis(now)
	w.spans = slices.DeleteFunc(w.spans, func(s span) bool { return s.hi < clock })
}

// Drop stops minting on a worker and returns the last millisecond used on it,
// or 0. Once it has returned, no ID is minted on that worker.
func (c *Counter) Drop(number int) (lastUsed int64) {
	i, held := c.find(number)
	if !held {
		return 0
	}
	if c.worker == number {
		c.seal()
	}
	lastUsed = c.workers[i].lastUsed
	c.workers = slices.Delete(c.workers, i, i+1)
	return lastUsed
}

// End returns the last millisecond held on any worker, or 0.
func (c *Counter) End() (end int64) {
	for _, w := range c.workers {
		for _, s := range w.spans {
			end = max(end, s.hi)
		}
	}
	return end
}

// Unused returns the most milliseconds that any worker holds and that can still
// be minted in. Gaps between ranges do not count.
func (c *Counter) Unused(now Instant) (most int64) {
	from := c.Position(now)
	for _, w := range c.workers {
		var sum int64
		for _, s := range w.spans {
			sum += max(0, s.hi-max(s.lo, from))
		}
		most = max(most, sum)
	}
	return most
}

// UntilGap returns how long the clock takes to reach the next gap in the ranges
// of the workers that count, or their end. Gaps of up to ignore are passed over.
func (c *Counter) UntilGap(now Instant, ignore time.Duration, counts func(worker int) bool) time.Duration {
	heldTo := c.Position(now) - 1
	for extended := true; extended; {
		extended = false
		for _, w := range c.workers {
			for _, s := range w.spans {
				if s.hi > heldTo && s.lo-heldTo <= ignore.Milliseconds() && counts(w.number) {
					heldTo, extended = s.hi, true
				}
			}
		}
	}
	return time.Duration(min(heldTo+1-c.Millis(now), AnyGap.Milliseconds())) * time.Millisecond
}

// holderAbove returns the lowest worker above number that holds ms, or nil.
func (c *Counter) holderAbove(number int, ms int64) *worker {
	for i, _ := c.find(number + 1); i < len(c.workers); i++ {
		for _, s := range c.workers[i].spans {
			if s.lo < ms && ms <= s.hi {
				return &c.workers[i]
			}
		}
	}
	return nil
}

// earliest returns the first millisecond from from on that is held, with its
// lowest worker, or nil.
func (c *Counter) earliest(from int64) (ms int64, holder *worker) {
	for i := range c.workers {
		for _, s := range c.workers[i].spans {
			if t := max(from, s.lo+1); t <= s.hi && (holder == nil || t < ms) {
				ms, holder = t, &c.workers[i]
			}
		}
	}
	return ms, holder
}
